//! Finds the places where a matcher has something to look at, by hashing every three bytes and by punctuation.

use hound_util::simd::{self, Bytes, equal, within};

use super::commands::{FLAGS, OPENERS, POSITIONS};
use super::names::STEMS;
use super::vendor_table::VENDORS;

pub const VENDOR: u8 = 1;
pub const NAME: u8 = 2;
pub const FLAG: u8 = 4;
pub const COMMAND: u8 = 8;

static CLASSES: [u8; 1 << 16] = classes();

/// Calls `visit` with each offset that may be an anchor, and the classes that it may belong to.
#[inline]
pub fn for_each(text: &[u8], mut visit: impl FnMut(usize, u8)) {
    // Eight at a time, because nearly all blocks have none and then cost one branch.
    let mut start = 0;
    while let Some(block) = text[start..].first_chunk::<11>() {
        let class = |at: usize| CLASSES[slot([block[at], block[at + 1], block[at + 2], block[at + 3]])];
        let mut found = (0..8).fold(0, |found, at| found | u64::from(class(at)) << (at * 8));
        while found != 0 {
            let at = found.trailing_zeros() / 8;
            visit(start + at as usize, (found >> (at * 8)) as u8);
            found &= !(0xff << (at * 8));
        }
        start += 8;
    }
    for (at, three) in text[start..].windows(3).enumerate() {
        visit(start + at, CLASSES[slot_of(three)]);
    }
}

/// Calls `visit` with each `@`, and with each `.` and `:` whose neighbours fit an address or a URL. Every line's
/// timestamp and most of its paths have some that do not.
#[inline]
pub fn for_each_punctuation(text: &[u8], mut visit: impl FnMut(usize)) {
    const BEFORE: usize = 4;
    (0..text.len().min(BEFORE)).filter(|&at| b".:@".contains(&text[at])).for_each(&mut visit);
    let is_digit = |bytes| within(bytes, b'0', b'9');
    let is_hex = |bytes| is_digit(bytes) | within(bytes | Bytes::splat(0x20), b'a', b'f');
    for start in (BEFORE..text.len()).step_by(16) {
        let (before, after) =
            (|by: usize| simd::load(text, start - by), |by: usize| simd::load(text, start + by));
        let (dots, colons, mut found) = (equal(after(0), b'.'), equal(after(0), b':'), equal(after(0), b'@'));
        if (dots | colons | found).to_bitmask() == 0 {
            continue;
        }
        let has_next_dot = equal(after(2), b'.') | equal(after(3), b'.') | equal(after(4), b'.');
        found |= dots & is_digit(before(1)) & has_next_dot;
        let has_group = is_hex(before(1)) & is_hex(before(2)) & is_hex(before(3)) & is_hex(before(4));
        found |= colons & (has_group | equal(after(1), b'/') | equal(after(1), b't'));
        let mut found = found.to_bitmask();
        while found != 0 {
            visit(start + found.trailing_zeros() as usize);
            found &= found - 1;
        }
    }
}

/// Ignores the fourth byte, which is there to make the four one load.
const fn slot(bytes: [u8; 4]) -> usize {
    (u32::from_le_bytes(bytes).wrapping_mul(0x9e37_7900) >> 16) as usize
}

const fn slot_of(text: &[u8]) -> usize {
    slot([text[0], text[1], text[2], 0])
}

const fn classes() -> [u8; 1 << 16] {
    let mut table = [0; 1 << 16];
    let mut index = 0;
    while index < VENDORS.len() {
        mark(&mut table, VENDORS[index].prefixes, VENDOR);
        index += 1;
    }
    index = 0;
    while index < FLAGS.len() * OPENERS.len() {
        let flag = FLAGS[index / OPENERS.len()].0.as_bytes();
        table[slot_of(&[OPENERS[index % OPENERS.len()], flag[0], flag[1]])] |= FLAG;
        index += 1;
    }
    mark(&mut table, &["cho ", "printf "], COMMAND);
    index = 0;
    while index < POSITIONS.len() {
        table[slot_of(POSITIONS[index].0.as_bytes())] |= COMMAND;
        index += 1;
    }
    index = 0;
    while index < STEMS.len() {
        let lower = STEMS[index].as_bytes();
        let upper =
            [lower[0].to_ascii_uppercase(), lower[1].to_ascii_uppercase(), lower[2].to_ascii_uppercase()];
        table[slot_of(lower)] |= NAME;
        table[slot_of(&upper)] |= NAME;
        table[slot_of(&[upper[0], lower[1], lower[2]])] |= NAME;
        index += 1;
    }
    table
}

const fn mark(table: &mut [u8; 1 << 16], mut words: &[&str], class: u8) {
    while let [word, rest @ ..] = words {
        table[slot_of(word.as_bytes())] |= class;
        words = rest;
    }
}
