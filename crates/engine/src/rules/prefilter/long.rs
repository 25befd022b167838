//! Finds the longer literals.
//!
//! An Aho-Corasick automaton over thousands of literals takes longer to build than a typical log takes
//! to analyse, and then reads every byte. Hashing a few overlapping pieces of each literal needs
//! little building, and lets the search stride over the line.

use std::ops::Range;

const HASH_BITS: u32 = 17;
const BUCKETS: usize = 1 << 14;
/// How many bytes must follow a line, so that as many can be read at once anywhere in it.
pub const PADDING: usize = 16;

/// Literals of at least `width + stride - 1` bytes can be found by looking at every `stride`th piece.
#[derive(Clone, Copy)]
struct Lane {
    width: usize,
    stride: usize,
}

impl Lane {
    const fn span(self) -> usize {
        self.width + self.stride - 1
    }
}

const LANES: [Lane; 2] = [Lane { width: 6, stride: 4 }, Lane { width: 4, stride: 2 }];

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
    stretch: u32,
    /// How far into the stretch it starts.
    shift: u8,
    /// In the same bucket.
    next: u32,
}

struct Literal {
    bytes: Range<u32>,
    /// Its first and its last byte, which dismiss most lines.
    ends: [u8; 2],
    /// Where its stretch starts.
    offset: u16,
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
    /// `literal` is folded, and too long for [`super::short`].
    pub fn add(&mut self, literal: &[u8], rule: usize) {
        let lane = usize::from(literal.len() < LANES[0].span());
        let (start, offset) =
            (self.text.len(), rarest(&literal[..literal.len().min(256)], LANES[lane].span()));
        self.text.extend_from_slice(literal);
        let mut stretch = [0; PADDING];
        stretch[..LANES[lane].span()].copy_from_slice(&literal[offset..][..LANES[lane].span()]);
        let stretch = self.stretch(&stretch, lane);
        let next = std::mem::replace(&mut self.stretches[stretch].literal, self.literals.len() as u32 + 1);
        let bytes = start as u32..self.text.len() as u32;
        let ends = [literal[0], literal[literal.len() - 1]];
        self.literals.push(Literal { bytes, ends, offset: offset as u16, rule: rule as u32, next });
    }

    /// The index of the stretch, which is added unless it is there.
    fn stretch(&mut self, bytes: &[u8], lane: usize) -> usize {
        let Lane { width, stride } = LANES[lane];
        let (word, ninth) = (word_at(bytes, 0, 8), (lane == 0).then_some(bytes[8]));
        let is_it =
            |piece: &&Piece| piece.word == word && self.stretches[piece.stretch as usize].ninth == ninth;
        if let Some(piece) = self.pieces_of(hash(word_at(bytes, 0, width))).find(is_it) {
            return piece.stretch as usize;
        }
        for shift in 0..stride {
            let hash = hash(word_at(bytes, shift, width));
            self.known[lane][hash / 64] |= 1 << (hash % 64);
            let next = std::mem::replace(&mut self.buckets[hash % BUCKETS], self.pieces.len() as u32 + 1);
            self.pieces.push(Piece { word, stretch: self.stretches.len() as u32, shift: shift as u8, next });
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
            let Some(start) = at.checked_sub(piece.shift.into()).filter(fits) else { continue };
            for literal in
                chain(&self.literals, self.stretches[piece.stretch as usize].literal, |literal| literal.next)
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

/// Where the stretch of `length` bytes starts that logs are least likely to hold.
fn rarest(literal: &[u8], length: usize) -> usize {
    let mut sum: u32 = literal[..length].iter().map(|&byte| commonness(byte)).sum();
    let mut best = (sum, 0);
    for (start, (&leaves, &enters)) in literal.iter().zip(&literal[length..]).enumerate() {
        sum = sum + commonness(enters) - commonness(leaves);
        best = best.min((sum, start + 1));
    }
    best.1
}

fn commonness(byte: u8) -> u32 {
    // A table, since a `match` on letters is mispredicted at every other one.
    static TABLE: [u8; 256] = {
        let (mut table, mut byte) = ([0; 256], 0);
        while byte < table.len() {
            table[byte] = match byte as u8 {
                b'0' => 9,
                b'e' | b't' | b's' | b'/' | b'.' | b'-' | b':' => 7,
                b'a' | b'i' | b'n' | b'o' | b'r' | b'c' | b'l' => 6,
                b' ' | b'd' | b'p' | b'm' | b'u' | b'g' | b'_' => 5,
                b'b' | b'f' | b'h' | b'k' | b'v' | b'w' | b'y' => 3,
                _ => 2,
            };
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)].into()
}
