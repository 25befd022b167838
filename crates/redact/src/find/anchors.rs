//! Finds the places where one of a few hundred words may start, by the first four bytes of each and in any case.
//!
//! This is the shift-or algorithm on pairs of bytes. The words are dealt into 16 buckets. For each pair, a table has
//! three fields of one bit for each bucket, and clears the bit where a word of that bucket has the pair first, second or
//! third. The state moves up by a field at each byte, so a bit is still clear in its third field only after three
//! fitting pairs in a row: `pa`, `as`, `ss`. A text without anchors thus costs no branch that could be mispredicted.

use hound_util::simd::{self, Pairs};

use super::commands::{FLAGS, OPENERS, POSITIONS};
use super::names::STEMS;
use super::vendor_table::VENDORS;

/// The buckets of each class. The lowest is for its words of three bytes, after which anything may follow.
pub const FLAG: u16 = 0x0003;
pub const COMMAND: u16 = 0x001c;
pub const NAME: u16 = 0x00e0;
pub const VENDOR: u16 = 0xff00;

const BLOCK: usize = 128;
const SLOT_BITS: u32 = 12;
const WITHOUT_CASE: u16 = 0x5f5f;
const SPREAD: u16 = 0x9e35;

static TABLE: Table = Table::new();

/// By a hash of the pair.
struct Table([u64; 1 << SLOT_BITS]);

/// Calls `visit` with each offset that may be an anchor, and the buckets that it may belong to.
#[inline]
pub fn for_each(text: &[u8], mut visit: impl FnMut(usize, u16)) {
    let mut state = u64::MAX;
    for start in (0..text.len()).step_by(BLOCK) {
        let [even, odd] = slots(&text[start..]);
        let entry = |slot: u16| TABLE.0[usize::from(slot) % TABLE.0.len()];
        for (index, (even, odd)) in even.as_chunks::<4>().0.iter().zip(odd.as_chunks::<4>().0).enumerate() {
            // Two bytes at a time, for which the fourth field keeps the verdict on the first.
            let mut step = |at: usize| {
                state = state << 32 | (entry(even[at]) << 16 | entry(odd[at]));
                state
            };
            let states = [step(0), step(1), step(2), step(3)];
            if (states[0] & states[1] & states[2] & states[3]) >> 32 != u64::from(u32::MAX) {
                report(start + 8 * index, states, text.len(), &mut visit);
            }
        }
    }
}

/// `states` are those after each two of the eight pairs from `start` on.
#[cold]
fn report(start: usize, states: [u64; 4], length: usize, visit: &mut impl FnMut(usize, u16)) {
    let verdicts = |state: u64| u128::from(!((state >> 32) as u32).rotate_left(16));
    let mut buckets = verdicts(states[0])
        | verdicts(states[1]) << 32
        | verdicts(states[2]) << 64
        | verdicts(states[3]) << 96;
    while buckets != 0 {
        let pair = buckets.trailing_zeros() as usize / 16;
        if start + pair < length {
            // It is the anchor's third.
            visit(start + pair - 2, (buckets >> (16 * pair)) as u16);
        }
        buckets &= !(0xffff << (16 * pair));
    }
}

/// For the pairs that start at the even and at the odd offsets of a block.
#[inline(never)]
fn slots(text: &[u8]) -> [[u16; BLOCK / 2]; 2] {
    let block: &[u8; BLOCK + 1] = match text.first_chunk() {
        Some(block) => block,
        None => &simd::padded(text),
    };
    let mut slots = [[0; BLOCK / 2]; 2];
    for at in (0..BLOCK).step_by(16) {
        for (odd, slots) in slots.iter_mut().enumerate() {
            let pairs = simd::pairs(simd::load(block, at + odd));
            let hashes = ((pairs & Pairs::splat(WITHOUT_CASE)) * Pairs::splat(SPREAD)) >> (16 - SLOT_BITS);
            slots[at / 2..at / 2 + 8].copy_from_slice(hashes.as_array());
        }
    }
    slots
}

const fn slot(first: u8, second: u8) -> usize {
    ((u16::from_le_bytes([first, second]) & WITHOUT_CASE).wrapping_mul(SPREAD) >> (16 - SLOT_BITS)) as usize
}

const fn lowest(class: u16) -> u16 {
    class & class.wrapping_neg()
}

impl Table {
    const fn new() -> Self {
        let short = lowest(FLAG) | lowest(COMMAND) | lowest(NAME) | lowest(VENDOR);
        let mut table = Self([(!short as u64) << 32 | u32::MAX as u64; _]);
        let mut index = 0;
        while index < VENDORS.len() {
            table.add_all(VENDORS[index].prefixes, VENDOR);
            index += 1;
        }
        index = 0;
        while index < FLAGS.len() * OPENERS.len() {
            let (opener, flag) = (OPENERS[index % OPENERS.len()], FLAGS[index / OPENERS.len()].0.as_bytes());
            match *flag {
                [first, second, third, ..] => table.add(&[opener, first, second, third], FLAG),
                _ => table.add(&[opener, flag[0], flag[1]], FLAG),
            }
            index += 1;
        }
        table.add_all(&["cho ", "printf "], COMMAND);
        index = 0;
        while index < POSITIONS.len() {
            table.add(POSITIONS[index].0.as_bytes(), COMMAND);
            index += 1;
        }
        table.add_all(STEMS, NAME);
        table
    }

    const fn add_all(&mut self, mut words: &[&str], class: u16) {
        while let [word, others @ ..] = words {
            self.add(word.as_bytes(), class);
            words = others;
        }
    }

    const fn add(&mut self, word: &[u8], class: u16) {
        // Words with one second pair share a bucket, since the pairs of two words combine only where theirs meet.
        let (pairs, bucket) = match *word {
            [_, second, third, _, ..] => (3, 1 + slot(second, third) as u32 % (class.count_ones() - 1)),
            _ => (2, 0),
        };
        let mut pair = 0;
        while pair < pairs {
            self.0[slot(word[pair], word[pair + 1])] &= !(((lowest(class) as u64) << bucket) << (16 * pair));
            pair += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_is_found_wherever_it_stands() {
        let prefixes =
            VENDORS.iter().flat_map(|vendor| vendor.prefixes).map(|word| (word.to_string(), VENDOR));
        let stems = STEMS.iter().flat_map(|stem| [(stem.to_string(), NAME), (stem.to_uppercase(), NAME)]);
        let flags = FLAGS.iter().map(|(flag, ..)| (format!(" {flag}"), FLAG));
        let commands = POSITIONS.iter().map(|(words, ..)| (words.to_string(), COMMAND));
        for (word, class) in prefixes.chain(stems).chain(flags).chain(commands) {
            for start in (0..4).chain(BLOCK - 4..BLOCK + 2) {
                let mut is_found = false;
                for_each(format!("{}{word}", "~".repeat(start)).as_bytes(), |at, buckets| {
                    is_found |= at == start && buckets & class != 0;
                });
                assert!(is_found, "{word} at {start}");
            }
        }
    }
}
