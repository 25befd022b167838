//! Finds the longer literals.
//!
//! An Aho-Corasick automaton over thousands of literals takes longer to build than a typical log takes
//! to analyse, and then reads every byte. Hashes need little building, and let the search stride over the line.
//!
//! A literal is found by its stretch, the part that is least likely to be in a log. A stretch of nine bytes has four
//! overlapping pieces of six, and one of them starts at a multiple of four, wherever the stretch stands:
//!
//! ```text
//! no space left on device      the literal
//!            ft on dev         its stretch
//!            ft on             its pieces, of which a look at every fourth byte of a line meets one
//!             t on d
//!               on de
//!               on dev
//! ```

use std::ops::Range;

use hound_util::simd;

use crate::rules::packed::{self, STRETCHES};

const BUCKETS: usize = 1 << 14;
/// How many bytes must follow a line, so that as many can be read at once anywhere in it.
pub const PADDING: usize = 16;

/// For the stretches of one length.
#[derive(Clone, Copy)]
struct Lane {
    span: usize,
    stride: usize,
}

impl Lane {
    const fn piece_width(self) -> usize {
        self.span + 1 - self.stride
    }
}

const LANES: [Lane; 2] = [Lane { span: STRETCHES[0], stride: 4 }, Lane { span: STRETCHES[1], stride: 2 }];

struct Literal {
    /// Its first eight bytes, which dismiss most lines.
    head: u64,
    bytes: Range<u32>,
    /// Where its stretch starts.
    offset: u8,
    trigger: u32,
    /// In the same bucket. Links count from 1, and 0 ends a chain.
    next: u32,
}

pub struct Long {
    pieces: Bloom,
    stretches: Bloom,
    /// By the hash of a stretch, the last literal that has it.
    buckets: Vec<u32>,
    literals: Vec<Literal>,
    text: Vec<u8>,
}

impl Default for Long {
    fn default() -> Self {
        Self {
            pieces: Bloom::default(),
            stretches: Bloom::default(),
            buckets: vec![0; BUCKETS],
            literals: Vec::with_capacity(BUCKETS / 2),
            text: Vec::with_capacity(16 * BUCKETS),
        }
    }
}

impl Long {
    /// The literal is too long for [`super::short`].
    pub fn add(&mut self, packed::Literal { bytes, stretch: offset }: packed::Literal, trigger: usize) {
        let (start, lane) = (self.text.len(), LANES[usize::from(bytes.len() < LANES[0].span)]);
        self.text.extend_from_slice(bytes);
        self.text.extend_from_slice(&[0; PADDING]);
        let stretch = start + usize::from(offset);
        for shift in 0..lane.stride {
            self.pieces.add(hash(word_at(&self.text, stretch + shift, lane.piece_width())));
        }
        let (hash, head) =
            (hash(word_at(&self.text, stretch, lane.span)), word_at(&self.text, start, bytes.len()));
        self.text.truncate(start + bytes.len());
        self.stretches.add(hash);
        let next = std::mem::replace(&mut self.buckets[bucket(hash)], self.literals.len() as u32 + 1);
        let bytes = start as u32..self.text.len() as u32;
        self.literals.push(Literal { head, bytes, offset, trigger: trigger as u32, next });
    }

    /// Calls `found` with the trigger of each literal in `line`, which is folded and ends with [`PADDING`].
    pub fn search(&self, line: &[u8], mut found: impl FnMut(usize)) {
        self.search_lane::<0>(line, &mut found);
        self.search_lane::<1>(line, &mut found);
    }

    fn search_lane<const LANE: usize>(&self, line: &[u8], found: &mut impl FnMut(usize)) {
        let (Lane { span, stride }, width) = (LANES[LANE], LANES[LANE].piece_width());
        let end = (line.len() + 1).saturating_sub(width + PADDING);
        for first in (0..end).step_by(64 * stride) {
            // Hits are gathered without a branch, since no processor could predict it.
            let (mut hits, looks) = (0, (end - first).div_ceil(stride).min(64));
            for look in (0..looks).rev() {
                let is_hit = self.pieces.may_hold(hash(word_at(line, first + look * stride, width)));
                hits = hits << 1 | u64::from(is_hit);
            }
            for piece in simd::bits(hits).map(|look| first + look * stride) {
                for start in (0..stride).filter_map(|shift| piece.checked_sub(shift)) {
                    let hash = hash(word_at(line, start, span));
                    if self.stretches.may_hold(hash) {
                        self.confirm(hash, line, start, found);
                    }
                }
            }
        }
    }

    /// Tries the literals whose stretch may be the one at `stretch`.
    #[inline(never)]
    fn confirm(&self, hash: u64, line: &[u8], stretch: usize, found: &mut impl FnMut(usize)) {
        let linked = |link: u32| self.literals.get((link as usize).wrapping_sub(1));
        for literal in std::iter::successors(linked(self.buckets[bucket(hash)]), |last| linked(last.next)) {
            let bytes = literal.bytes.start as usize..literal.bytes.end as usize;
            if let Some(start) = stretch.checked_sub(literal.offset.into())
                && word_at(line, start, bytes.len()) == literal.head
                && (bytes.len() <= 8 || line[start..].starts_with(&self.text[bytes]))
            {
                found(literal.trigger as usize);
            }
        }
    }
}

/// A set of hashes that is small enough to stay in the processor's cache. Each sets two bits of one word.
struct Bloom(Box<[u64; 1 << 12]>);

impl Default for Bloom {
    fn default() -> Self {
        Self(Box::new([0; _]))
    }
}

impl Bloom {
    fn add(&mut self, hash: u64) {
        let (word, bits) = Self::place(hash);
        self.0[word] |= bits;
    }

    #[inline(always)]
    fn may_hold(&self, hash: u64) -> bool {
        let (word, bits) = Self::place(hash);
        self.0[word] & bits == bits
    }

    #[inline(always)]
    fn place(hash: u64) -> (usize, u64) {
        ((hash >> 52) as usize, 1 << (hash >> 46 & 63) | 1 << (hash >> 40 & 63))
    }
}

/// The `width` bytes from `at`, up to eight.
#[inline]
fn word_at(text: &[u8], at: usize, width: usize) -> u64 {
    let word = text[at..].first_chunk().expect("the text is padded");
    u64::from_le_bytes(*word) & u64::MAX >> (64 - 8 * width.min(8))
}

/// Only its high bits depend on all of `word`.
#[inline]
fn hash(word: u64) -> u64 {
    word.wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn bucket(hash: u64) -> usize {
    (hash >> (64 - BUCKETS.ilog2())) as usize
}
