//! Tests sixteen bytes at once.
//!
//! The release build is optimised for size, so the compiler turns no loop into vector code by itself. A test takes
//! a [`Bytes`] and gives one in which each byte that passed has all its bits set:
//!
//! ```
//! use hound_util::simd;
//!
//! assert_eq!(simd::position(b"line 41", |bytes| simd::within(bytes, b'0', b'9')), Some(5));
//! ```

pub use wide::u8x16 as Bytes;

#[inline(always)]
pub fn equal(bytes: Bytes, byte: u8) -> Bytes {
    bytes.simd_eq(Bytes::splat(byte))
}

#[inline(always)]
pub fn within(bytes: Bytes, first: u8, last: u8) -> Bytes {
    equal((bytes - Bytes::splat(first)).saturating_sub(Bytes::splat(last - first)), 0)
}

/// The sixteen bytes from `at`, with zeros for any past the end.
#[inline(always)]
pub fn load(text: &[u8], at: usize) -> Bytes {
    let rest = text.get(at..).unwrap_or_default();
    rest.first_chunk().map_or_else(|| padded(rest), |bytes| Bytes::from_array(*bytes))
}

#[cold]
fn padded(rest: &[u8]) -> Bytes {
    let mut bytes = [0; 16];
    bytes[..rest.len()].copy_from_slice(rest);
    Bytes::from_array(bytes)
}

/// The offset of the first byte that passes `test`.
#[inline(always)]
pub fn position(text: &[u8], test: impl Fn(Bytes) -> Bytes) -> Option<usize> {
    let (last, mut at) = (text.len().saturating_sub(16), 0);
    loop {
        let found = test(load(text, at)).to_bitmask();
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize).filter(|&at| at < text.len());
        }
        if at == last {
            return None;
        }
        // The last sixteen overlap those before, which spares the padding.
        at = last.min(at + 16);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_at_every_offset_and_never_in_the_padding() {
        for length in 0..50 {
            let mut text = vec![b'a'; length];
            assert_eq!(position(&text, |bytes| within(bytes, 0, 31)), None);
            for at in (0..length).rev() {
                text[at] = 31;
                assert_eq!(position(&text, |bytes| within(bytes, 0, 31)), Some(at));
            }
        }
    }
}
