//! Finds the punctuation of addresses and URLs.

use hound_util::simd::{self, Bytes, equal, within};

/// Of a window of 64 bytes, these many at its ends are looked at only as neighbours.
const BEFORE: usize = 4;
const AFTER: usize = 8;

/// Calls `visit` with each `@`, and with each `.` and `:` whose neighbours fit an address or a URL. Every line's
/// timestamp and most of its paths have some that do not.
#[inline]
pub fn for_each(text: &[u8], mut visit: impl FnMut(usize)) {
    (0..text.len().min(BEFORE)).filter(|&at| b".:@".contains(&text[at])).for_each(&mut visit);
    for start in (0..text.len().saturating_sub(BEFORE)).step_by(64 - BEFORE - AFTER) {
        let found = candidates(&simd::window(text, start)) >> BEFORE << (BEFORE + AFTER) >> AFTER;
        simd::bits(found).for_each(|at| visit(start + at));
    }
}

/// Each mask has a bit for each byte, so `mask >> 1` speaks of the next byte and `mask << 1` of the one before.
#[inline(always)]
fn candidates(window: &[u8; 64]) -> u64 {
    let digits = simd::bitmask(window, |bytes| within(bytes, b'0', b'9'));
    let hex = digits | simd::bitmask(window, |bytes| within(bytes | Bytes::splat(0x20), b'a', b'f'));
    let dots = simd::bitmask(window, |bytes| equal(bytes, b'.')) & digits << 1;
    let before_number_and = |next: u64| dots & digits >> 1 & (next >> 2 | next >> 3 | next >> 4);
    let ipv4 = before_number_and(before_number_and(dots));
    let after_group = hex << 1 & hex << 2 & hex << 3 & hex << 4;
    let before_scheme = simd::bitmask(window, |bytes| equal(bytes, b'/') | equal(bytes, b't')) >> 1;
    let colons = simd::bitmask(window, |bytes| equal(bytes, b':')) & (after_group | before_scheme);
    ipv4 | colons | simd::bitmask(window, |bytes| equal(bytes, b'@'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_kind_is_found_at_every_offset() {
        for (text, mark) in
            [("203.200.113.9", 3), ("1.2.3.4", 1), ("2001:db8::1", 4), ("ftp://a", 3), ("a@b", 1)]
        {
            for start in 4..140 {
                let mut found = Vec::new();
                super::for_each(format!("{}{text}", "~".repeat(start)).as_bytes(), |at| found.push(at));
                assert_eq!(found, [start + mark], "{text}");
            }
        }
    }
}
