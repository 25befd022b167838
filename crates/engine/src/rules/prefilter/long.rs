//! Finds the longer literals.
//!
//! An Aho-Corasick automaton over thousands of literals takes longer to build than a typical log takes
//! to analyse, and then reads every byte. Hashing a few overlapping pieces of each literal needs
//! little building, and lets the search stride over the line.

use std::ops::Range;

use crate::rules::packed::{self, STRETCHES};

const HASH_BITS: u32 = 17;
const BUCKETS: usize = 1 << 14;
/// How many bytes must follow a line, so that as many can be read at once anywhere in it.
pub const PADDING: usize = 16;

/// A stretch of `width + stride - 1` bytes can be found by looking at every `stride`th piece.
#[derive(Clone, Copy)]
struct Lane {
    width: usize,
    stride: usize,
}

impl Lane {
    const fn new(span: usize, stride: usize) -> Self {
        Self { width: span + 1 - stride, stride }
    }

    const fn span(self) -> usize {
        self.width + self.stride - 1
    }
}

const LANES: [Lane; 2] = [Lane::new(STRETCHES[0], 4), Lane::new(STRETCHES[1], 2)];

/// The rarest part of a literal. Hundreds of them hold "error: ", and one comparison should dismiss them all.
struct Stretch {
    /// Its pieces hold the first eight bytes.
    ninth: Option<u8>,
    /// The last literal that has it. This and all other links count from 1, and 0 ends a chain.
    literal: u32,
}

struct Piece {
    /// The start of its stretch.
    word: u64,
    /// The index of that stretch, times four, plus how far into it the piece starts.
    place: u32,
    /// In the same bucket.
    next: u32,
}

struct Literal {
    bytes: Range<u32>,
    /// Its first and its last byte, which dismiss most lines.
    ends: [u8; 2],
    /// Where its stretch starts.
    offset: u8,
    rule: u32,
    /// With the same stretch.
    next: u32,
}

pub struct Long {
    /// For each lane, a bit for each hash: small enough to stay in the processor's cache.
    known: Box<[[u64; 1 << (HASH_BITS - 6)]; LANES.len()]>,
    buckets: Vec<u32>,
    pieces: Vec<Piece>,
    stretches: Vec<Stretch>,
    literals: Vec<Literal>,
    text: Vec<u8>,
}

impl Default for Long {
    fn default() -> Self {
        Self {
            known: Box::new([[0; _]; _]),
            buckets: vec![0; BUCKETS],
            pieces: Vec::with_capacity(2 * BUCKETS),
            stretches: Vec::with_capacity(BUCKETS / 2),
            literals: Vec::with_capacity(BUCKETS / 2),
            text: Vec::with_capacity(16 * BUCKETS),
        }
    }
}

impl Long {
    /// The literal is too long for [`super::short`].
    pub fn add(&mut self, packed::Literal { bytes: literal, stretch: offset }: packed::Literal, rule: usize) {
        let (start, lane) = (self.text.len(), usize::from(literal.len() < LANES[0].span()));
        self.text.extend_from_slice(literal);
        let mut stretch = [0; PADDING];
        stretch[..LANES[lane].span()].copy_from_slice(&literal[offset.into()..][..LANES[lane].span()]);
        let stretch = self.stretch(&stretch, lane);
        let next = std::mem::replace(&mut self.stretches[stretch].literal, self.literals.len() as u32 + 1);
        let bytes = start as u32..self.text.len() as u32;
        let ends = [literal[0], literal[literal.len() - 1]];
        self.literals.push(Literal { bytes, ends, offset, rule: rule as u32, next });
    }

    /// The index of the stretch, which is added unless it is there.
    fn stretch(&mut self, bytes: &[u8], lane: usize) -> usize {
        let Lane { width, stride } = LANES[lane];
        let (word, ninth) = (word_at(bytes, 0, 8), (lane == 0).then_some(bytes[8]));
        let is_it =
            |piece: &&Piece| piece.word == word && self.stretches[piece.place as usize / 4].ninth == ninth;
        if let Some(piece) = self.pieces_of(hash(word_at(bytes, 0, width))).find(is_it) {
            return piece.place as usize / 4;
        }
        for shift in 0..stride {
            let hash = hash(word_at(bytes, shift, width));
            self.known[lane][hash / 64] |= 1 << (hash % 64);
            let next = std::mem::replace(&mut self.buckets[hash % BUCKETS], self.pieces.len() as u32 + 1);
            self.pieces.push(Piece { word, place: (4 * self.stretches.len() + shift) as u32, next });
        }
        self.stretches.push(Stretch { ninth, literal: 0 });
        self.stretches.len() - 1
    }

    fn pieces_of(&self, hash: usize) -> impl Iterator<Item = &Piece> {
        chain(&self.pieces, self.buckets[hash % BUCKETS], |piece| piece.next)
    }

    /// Calls `found` with the rule of each literal in `line`, which is folded and ends with [`PADDING`].
    pub fn search(&self, line: &[u8], mut found: impl FnMut(usize)) {
        self.search_lane::<0>(line, &mut found);
        self.search_lane::<1>(line, &mut found);
    }

    fn search_lane<const LANE: usize>(&self, line: &[u8], found: &mut impl FnMut(usize)) {
        let (Lane { width, stride }, mut at) = (LANES[LANE], 0);
        while at + width + PADDING <= line.len() {
            let hash = hash(word_at(line, at, width));
            if self.known[LANE][hash / 64] >> (hash % 64) & 1 != 0 {
                self.confirm(hash, LANES[LANE], line, at, found);
            }
            at += stride;
        }
    }

    #[cold]
    fn confirm(&self, hash: usize, lane: Lane, line: &[u8], at: usize, found: &mut impl FnMut(usize)) {
        for piece in self.pieces_of(hash) {
            let fits = |&start: &usize| word_at(line, start, lane.span()) == piece.word;
            let Some(start) = at.checked_sub(piece.place as usize % 4).filter(fits) else { continue };
            for literal in
                chain(&self.literals, self.stretches[piece.place as usize / 4].literal, |literal| {
                    literal.next
                })
            {
                let Range { start: first, end } = literal.bytes;
                let there = start
                    .checked_sub(literal.offset.into())
                    .and_then(|start| line[start..].get(..(end - first) as usize));
                let ends = |there: &&[u8]| [there[0], there[there.len() - 1]] == literal.ends;
                if there.filter(ends).is_some_and(|there| *there == self.text[first as usize..end as usize]) {
                    found(literal.rule as usize);
                }
            }
        }
    }
}

fn chain<T>(items: &[T], first: u32, next: impl Fn(&T) -> u32) -> impl Iterator<Item = &T> {
    let item = |link: u32| items.get((link as usize).wrapping_sub(1));
    std::iter::successors(item(first), move |last| item(next(last)))
}

/// The `width` bytes from `at`, up to eight.
#[inline]
fn word_at(text: &[u8], at: usize, width: usize) -> u64 {
    let word = text[at..].first_chunk().expect("the text is padded");
    u64::from_le_bytes(*word) & u64::MAX >> (64 - 8 * width.min(8))
}

#[inline]
fn hash(word: u64) -> usize {
    (word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - HASH_BITS)) as usize
}
