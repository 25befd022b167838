//! Finds the places where a matcher has something to look at, by hashing every three bytes.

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
