//! Says which rules are worth trying on a line, from the literals that it holds.
//!
//! An Aho-Corasick automaton over thousands of literals takes longer to build than a typical log takes
//! to analyse, and then reads every byte. Hashing a few overlapping pieces of each literal needs
//! little building, and lets the search stride over the line.

use super::rule::Subject;
use super::trigger::{Leads, fold};

const HASH_BITS: u32 = 17;
const BUCKETS: usize = 1 << 14;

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

const LANES: [Lane; 3] =
    [Lane { width: 6, stride: 4 }, Lane { width: 4, stride: 2 }, Lane { width: 2, stride: 1 }];

struct Piece {
    /// The blurred first word of the stretch that the piece was taken from, and how far into it the piece starts.
    /// Comparing it rejects most false alarms without a look at the literal.
    stretch: u64,
    shift: u8,
    /// The bytes that a line of its rule may start with, folded into one word.
    leads: u32,
    literal: u32,
    /// Where in its literal the stretch starts.
    offset: u16,
    /// The next piece in the same bucket that has another stretch, and the next that has this one. Counted from 1.
    next: u32,
    twin: u32,
}

struct Literal {
    bytes: std::ops::Range<u32>,
    rule: u32,
}

pub struct Prefilter {
    /// For each lane that has a piece, a bit for each hash: small enough to stay in the processor's cache.
    known: [Option<Box<[u64; 1 << (HASH_BITS - 6)]>>; LANES.len()],
    /// The first piece of each bucket, counted from 1.
    buckets: Vec<u32>,
    pieces: Vec<Piece>,
    literals: Vec<Literal>,
    text: Vec<u8>,
    /// By rule.
    leads: Vec<Leads>,
    /// Rules without a literal.
    always: Vec<usize>,
}

impl Prefilter {
    pub fn new() -> Self {
        Self {
            known: Default::default(),
            buckets: vec![0; BUCKETS],
            pieces: Vec::with_capacity(BUCKETS),
            literals: Vec::new(),
            text: Vec::new(),
            leads: Vec::new(),
            always: Vec::new(),
        }
    }

    /// Rules are added in ascending order, with their folded literals.
    pub fn add(&mut self, rule: usize, literals: &[impl AsRef<[u8]>], leads: Leads) {
        self.leads.resize(rule + 1, leads);
        let folded = leads.iter().fold(0, |all, &word| all | word as u32 | (word >> 32) as u32);
        if literals.is_empty() {
            self.always.push(rule);
        }
        for literal in literals.iter().map(AsRef::as_ref) {
            let start = self.text.len() as u32;
            self.text.extend_from_slice(literal);
            self.literals.push(Literal { bytes: start..self.text.len() as u32, rule: rule as u32 });
            self.add_pieces(literal, folded);
        }
    }

    fn add_pieces(&mut self, literal: &[u8], leads: u32) {
        let Some((lane, known)) =
            LANES.iter().zip(&mut self.known).find(|(lane, _)| lane.span() <= literal.len())
        else {
            return;
        };
        let known = known.get_or_insert_with(|| Box::new([0; _]));
        let first = rarest(&literal[..literal.len().min(256)], lane.span());
        let stretch = blur(word_at(literal, first), lane.span());
        for shift in 0..lane.stride {
            let hash = hash(blur(word_at(literal, first + shift), lane.width));
            known[hash / 64] |= 1 << (hash % 64);
            let (literal, number) = (self.literals.len() as u32 - 1, self.pieces.len() as u32 + 1);
            let mut piece =
                Piece { stretch, shift: shift as u8, leads, literal, offset: first as u16, next: 0, twin: 0 };
            // Hundreds of literals hold "error: ", and one comparison should dismiss them all.
            let bucket = &mut self.buckets[hash % BUCKETS];
            let is_twin =
                |&at: &usize| (self.pieces[at].stretch, self.pieces[at].shift) == (stretch, piece.shift);
            let twin = chain(&self.pieces, *bucket, |it| it.next).find(is_twin);
            match twin {
                Some(at) => piece.twin = std::mem::replace(&mut self.pieces[at].twin, number),
                None => piece.next = std::mem::replace(bucket, number),
            }
            self.pieces.push(piece);
        }
    }

    /// Fills `rules` with those that may match `line`, in ascending order.
    pub fn candidates(&self, line: Subject, rules: &mut Vec<usize>) {
        rules.clone_from(&self.always);
        self.search::<0>(line, rules);
        self.search::<1>(line, rules);
        self.search::<2>(line, rules);
        rules.sort_unstable();
    }

    fn search<const LANE: usize>(&self, line: Subject, rules: &mut Vec<usize>) {
        let Some(known) = &self.known[LANE] else { return };
        let (lane, mut at) = (LANES[LANE], 0);
        while at + lane.width <= line.whole.len() {
            let hash = hash(blur(word_at(line.whole, at), lane.width));
            if known[hash / 64] >> (hash % 64) & 1 != 0 {
                self.confirm(self.buckets[hash % BUCKETS], lane, line, at, rules);
            }
            at += lane.stride;
        }
    }

    #[cold]
    fn confirm(&self, first: u32, lane: Lane, line: Subject, at: usize, rules: &mut Vec<usize>) {
        let lead = |text: &[u8]| text.first().map_or(0, |&byte| 1 << (byte % 32));
        let leads = lead(line.whole) | lead(line.body);
        for index in chain(&self.pieces, first, |it| it.next) {
            let Piece { stretch, shift, .. } = self.pieces[index];
            let fits = |&start: &usize| blur(word_at(line.whole, start), lane.span()) == stretch;
            let Some(start) = at.checked_sub(shift.into()).filter(fits) else { continue };
            let twins = chain(&self.pieces, index as u32 + 1, |it| it.twin).map(|twin| &self.pieces[twin]);
            for twin in twins.filter(|twin| twin.leads & leads != 0) {
                let (literal, start) =
                    (&self.literals[twin.literal as usize], start.checked_sub(twin.offset.into()));
                let rule = literal.rule as usize;
                if start.is_some_and(|start| self.holds(literal, line, start)) && !rules.contains(&rule) {
                    rules.push(rule);
                }
            }
        }
    }

    /// The line has the literal at `start`, and begins as the literal's rule needs.
    fn holds(&self, literal: &Literal, line: Subject, start: usize) -> bool {
        let leads = &self.leads[literal.rule as usize];
        let may_lead = |text: &[u8]| {
            text.first().is_some_and(|&byte| leads[usize::from(byte / 64)] >> (byte % 64) & 1 != 0)
        };
        let wanted = &self.text[literal.bytes.start as usize..literal.bytes.end as usize];
        let found = line.whole[start..].iter().take(wanted.len()).map(|&byte| fold(byte));
        (may_lead(line.body) || may_lead(line.whole)) && found.eq(wanted.iter().copied())
    }
}

/// The indexes of linked pieces. `first` and the links count from 1.
fn chain(pieces: &[Piece], first: u32, link: impl Fn(&Piece) -> u32) -> impl Iterator<Item = usize> {
    let index = |number: u32| (number as usize).checked_sub(1);
    std::iter::successors(index(first), move |&at| index(link(&pieces[at])))
}

/// Eight bytes from `at`, or as many as there are.
#[inline]
fn word_at(text: &[u8], at: usize) -> u64 {
    match (text[at..].first_chunk(), text.last_chunk()) {
        (Some(word), _) => u64::from_le_bytes(*word),
        (None, Some(last)) => u64::from_le_bytes(*last).unbounded_shr(8 * (at + 8 - text.len()) as u32),
        (None, None) => text[at..].iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// The first `width` bytes of `word`, without their letter case and the values of their digits.
#[inline]
fn blur(word: u64, width: usize) -> u64 {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    // Folds all bytes at once. Adding 6 tells the digits from `:` to `?`, which share their upper half.
    let beyond_nine = (word & (EACH_BYTE * 0x0f)) + EACH_BYTE * 6;
    let digits = !(word >> 6) & ((word & !beyond_nine) >> 4) & EACH_BYTE;
    (word & !(digits * 0x0f) | (EACH_BYTE * 0x20)) & u64::MAX >> (64 - 8 * width.min(8))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::trigger;

    #[test]
    fn finds_literals_of_every_length_at_every_offset() {
        let mut filter = Prefilter::new();
        for (rule, pattern) in ["no space left", r":\d", "space", r"\w+", "^left"].into_iter().enumerate() {
            let trigger = trigger::of(pattern).unwrap();
            filter.add(rule, &trigger.literals, trigger.leads);
        }
        let found = |text: &str| {
            let line = Subject { whole: text.as_bytes(), body: text.as_bytes() };
            let mut rules = Vec::new();
            filter.candidates(line, &mut rules);
            rules
        };
        for padding in 0..9 {
            assert_eq!(found(&format!("{}a.c:7 No Space Left", "x".repeat(padding))), [0, 1, 2, 3]);
        }
        assert_eq!(found("left space"), [2, 3, 4]);
    }
}
