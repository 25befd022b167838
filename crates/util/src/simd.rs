//! Tests sixteen bytes at once.
//!
//! The compiler does not vectorise loops that end early, or code that is optimised for size, so it is done by
//! hand here. A `test` function takes a [`Bytes`], and returns one with all bits set in each byte that matched:
//!
//! ```
//! use hound_util::simd;
//!
//! assert_eq!(simd::position(b"line 41", |bytes| simd::within(bytes, b'0', b'9')), Some(5));
//! ```

pub use wide::{u8x16 as Bytes, u16x8 as Pairs};

/// Each two bytes as a number, the first in its low half.
#[inline(always)]
pub fn pairs(bytes: Bytes) -> Pairs {
    let pairs: Pairs = wide::bytemuck::cast(bytes);
    if cfg!(target_endian = "little") { pairs } else { pairs << 8 | pairs >> 8 }
}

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
    Bytes::from_array(if let Some(bytes) = rest.first_chunk() { *bytes } else { padded(rest) })
}

/// `rest` is no longer than `N`, and is followed by zeros.
#[cold]
pub fn padded<const N: usize>(rest: &[u8]) -> [u8; N] {
    let mut bytes = [0; N];
    bytes[..rest.len()].copy_from_slice(rest);
    bytes
}

/// Like [`load`], for 64 bytes.
#[inline(always)]
pub fn window(text: &[u8], at: usize) -> [u8; 64] {
    let rest = text.get(at..).unwrap_or_default();
    if let Some(bytes) = rest.first_chunk() { *bytes } else { padded(rest) }
}

/// A bit for each byte that passes `test`.
#[inline(always)]
pub fn bitmask(window: &[u8; 64], test: impl Fn(Bytes) -> Bytes) -> u64 {
    let part = |at: usize| u64::from(test(load(window, at)).to_bitmask()) << at;
    part(0) | part(16) | part(32) | part(48)
}

/// The places of the bits that are set, lowest first.
#[inline(always)]
pub fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lowest)
    })
}

/// Calls `visit` with the offset of each byte that passes `test`. Where there are many, as line feeds are, this is
/// faster than a search for each.
#[inline(always)]
pub fn for_each(text: &[u8], test: impl Fn(Bytes) -> Bytes, mut visit: impl FnMut(usize)) {
    for start in (0..text.len()).step_by(64) {
        for at in bits(bitmask(&window(text, start), &test)).map(|bit| start + bit) {
            if at < text.len() {
                visit(at);
            }
        }
    }
}

/// Whether `test` holds at one of the offsets before `end` that `sieve` lets through. That is given an offset, and
/// judges the sixteen from there.
#[inline(always)]
pub fn any(end: usize, sieve: impl Fn(usize) -> Bytes, test: impl Fn(usize) -> bool) -> bool {
    // The last sixteen overlap those before, which spares the padding.
    let mut starts = (0..end).step_by(16).map(|start| start.min(end.saturating_sub(16)));
    starts.any(|start| bits(sieve(start).to_bitmask().into()).any(|at| start + at < end && test(start + at)))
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

/// Like [`position`], for a byte that is seldom near.
#[inline(always)]
pub fn far_position(text: &[u8], test: impl Fn(Bytes) -> Bytes) -> Option<usize> {
    let has_none = |window: &&[u8; 64]| {
        let part = |at: usize| test(load(*window, at));
        (part(0) | part(16) | part(32) | part(48)).to_bitmask() == 0
    };
    let skipped = 64 * text.as_chunks().0.iter().take_while(has_none).count();
    position(&text[skipped..], test).map(|at| skipped + at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_at_every_offset_and_never_in_the_padding() {
        for length in 0..150 {
            let mut text = vec![b'a'; length];
            assert_eq!(position(&text, |bytes| within(bytes, 0, 31)), None);
            for at in (0..length).rev() {
                text[at] = 31;
                assert_eq!(position(&text, |bytes| within(bytes, 0, 31)), Some(at));
                assert_eq!(far_position(&text, |bytes| within(bytes, 0, 31)), Some(at));
            }
        }
    }
}
