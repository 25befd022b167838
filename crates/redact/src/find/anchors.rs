//! Finds the places where a matcher has something to look at, by hashing every three bytes and by punctuation.

use hound_util::simd::{self, Bytes, equal, within};

use super::commands::{FLAGS, OPENERS, POSITIONS};
use super::names::STEMS;
use super::vendor_table::VENDORS;

pub const VENDOR: u8 = 1;
pub const NAME: u8 = 2;
pub const FLAG: u8 = 4;
pub const COMMAND: u8 = 8;

static TABLES: Tables = Tables::new();

struct Tables {
    /// By a hash of three bytes.
    classes: [u8; 1 << 16],
    /// For the same three, a bit for each [`fourth`] byte with which an anchor goes on. `path` is then no `pat=`.
    fourths: [u16; 1 << 12],
}

/// Calls `visit` with each offset that may be an anchor, and the classes that it may belong to.
#[inline]
pub fn for_each(text: &[u8], mut visit: impl FnMut(usize, u8)) {
    // Eight at a time, because nearly all blocks have none and then cost one branch.
    let mut start = 0;
    while let Some(block) = text[start..].first_chunk::<11>() {
        let class =
            |at: usize| TABLES.classes[slot([block[at], block[at + 1], block[at + 2], block[at + 3]])];
        let mut found = (0..8).fold(0, |found, at| found | u64::from(class(at)) << (at * 8));
        while found != 0 {
            let at = found.trailing_zeros() / 8;
            let four = &block[at as usize..];
            if TABLES.fourths[slot_of(four) >> 4] & fourth(four[3]) != 0 {
                visit(start + at as usize, (found >> (at * 8)) as u8);
            }
            found &= !(0xff << (at * 8));
        }
        start += 8;
    }
    for (at, three) in text[start..].windows(3).enumerate() {
        visit(start + at, TABLES.classes[slot_of(three)]);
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
        // One check of the bounds serves all nine loads.
        let (rest, mut padded) = (&text[start - BEFORE..], [0; 16 + 2 * BEFORE]);
        let window = rest.first_chunk().unwrap_or_else(|| {
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        let (before, after) =
            (|by: usize| simd::load(window, BEFORE - by), |by: usize| simd::load(window, BEFORE + by));
        let (dots, colons, mut found) = (equal(after(0), b'.'), equal(after(0), b':'), equal(after(0), b'@'));
        let has_next_dot = equal(after(2), b'.') | equal(after(3), b'.') | equal(after(4), b'.');
        found |= dots & is_digit(before(1)) & is_digit(after(1)) & has_next_dot;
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

/// The same for both cases of a letter.
const fn fourth(byte: u8) -> u16 {
    1 << (byte % 16)
}

impl Tables {
    const fn new() -> Self {
        let mut tables = Self { classes: [0; _], fourths: [0; _] };
        let mut index = 0;
        while index < VENDORS.len() {
            tables.mark_all(VENDORS[index].prefixes, VENDOR);
            index += 1;
        }
        index = 0;
        while index < FLAGS.len() * OPENERS.len() {
            let flag = FLAGS[index / OPENERS.len()].0.as_bytes();
            tables.mark([OPENERS[index % OPENERS.len()], flag[0], flag[1]], flag.split_at(2).1, FLAG);
            index += 1;
        }
        tables.mark_all(&["cho ", "printf "], COMMAND);
        index = 0;
        while index < POSITIONS.len() {
            tables.mark_all(&[POSITIONS[index].0], COMMAND);
            index += 1;
        }
        index = 0;
        while index < STEMS.len() {
            let (lower, rest) = STEMS[index].as_bytes().split_at(3);
            let upper =
                [lower[0].to_ascii_uppercase(), lower[1].to_ascii_uppercase(), lower[2].to_ascii_uppercase()];
            tables.mark([lower[0], lower[1], lower[2]], rest, NAME);
            tables.mark(upper, rest, NAME);
            tables.mark([upper[0], lower[1], lower[2]], rest, NAME);
            index += 1;
        }
        tables
    }

    const fn mark_all(&mut self, mut words: &[&str], class: u8) {
        while let [word, others @ ..] = words {
            let (start, rest) = word.as_bytes().split_at(3);
            self.mark([start[0], start[1], start[2]], rest, class);
            words = others;
        }
    }

    const fn mark(&mut self, start: [u8; 3], rest: &[u8], class: u8) {
        self.classes[slot_of(&start)] |= class;
        self.fourths[slot_of(&start) >> 4] |= if rest.is_empty() { u16::MAX } else { fourth(rest[0]) };
    }
}
