//! Tells whether a built-in rule's pattern matches a line, without compiling it.
//!
//! A typical log has literals of some sixty rules, and only a few of those match. Compiling them all would take longer
//! than the rest of the analysis. So the pattern's [tree](super::bytecode) is walked instead, with the set of all places
//! in the line that a match may have reached, one bit for each:
//!
//! ```text
//!              e x i t   4 2
//! at first     1 1 1 1 1 1 1 1
//! `exit `      . . . . . 1 . .
//! `\d+`        . . . . . . 1 1
//! `$`          . . . . . . . 1    not empty, so it matches
//! ```

use std::array;

use hound_util::simd::{self, Bytes};

use super::bytecode::*;

static TABLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/patterns.bin"));

/// Repeats within repeats could take longer than compiling.
const MAX_STEPS: u32 = 20_000;
const WORD: &[u8] = b"09AZ__az";

/// `root` is the pattern's place in the table. None if the line is too long for this way.
pub fn is_match(root: u32, line: &[u8]) -> Option<bool> {
    match line.len() {
        ..128 => Walk::<2>::is_match(root, line),
        128..1024 => Walk::<16>::is_match(root, line),
        _ => None,
    }
}

/// A bit for the place before each byte, and one for the end.
type Places<const N: usize> = [u64; N];

struct Walk<'a, const N: usize> {
    line: &'a [u8],
    /// The same, with zeros after it.
    blocks: [[u8; 64]; N],
    steps: u32,
}

impl<'a, const N: usize> Walk<'a, N> {
    fn is_match(root: u32, line: &'a [u8]) -> Option<bool> {
        let mut walk = Self { line, blocks: [[0; _]; _], steps: 0 };
        walk.blocks.as_flattened_mut()[..line.len()].copy_from_slice(line);
        let everywhere = array::from_fn(|word| below(line.len() + 1, word));
        let reached = walk.after(&root.to_le_bytes(), everywhere);
        (walk.steps <= MAX_STEPS).then_some(!is_empty(&reached))
    }

    /// Where the node that `link` names can end, if it starts at one of the places `from`.
    fn after(&mut self, link: &[u8], from: Places<N>) -> Places<N> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return [0; N];
        }
        let node = &TABLE[u32::from_le_bytes([link[0], link[1], link[2], 0]) as usize..];
        let rest = &node[2..][..node[1].into()];
        match node[0] {
            LITERAL => self.after_literal(rest, from),
            CLASS => shifted(array::from_fn(|word| self.among(rest, word, from[word]))),
            RUN => self.after_run(rest, from),
            SEQUENCE => {
                let next = |from, link| Some(self.after(link, from)).filter(|to| !is_empty(to));
                rest.chunks(LINK).try_fold(from, next).unwrap_or([0; N])
            }
            CHOICE => {
                rest.chunks(LINK).fold([0; N], |all, link| each(all, self.after(link, from), |a, b| a | b))
            }
            REPEAT => self.after_repeat(rest[0], rest[1], &rest[2..], from),
            START => each(from, only(0), |a, b| a & b),
            END => each(from, only(self.line.len()), |a, b| a & b),
            WORD_BOUNDARY => {
                let words = array::from_fn(|word| self.among(WORD, word, u64::MAX));
                each(from, each(words, shifted(words), |a, b| a ^ b), |a, b| a & b)
            }
            kind => unreachable!("the build script writes no node of kind {kind}"),
        }
    }

    fn after_literal(&self, literal: &[u8], from: Places<N>) -> Places<N> {
        let Some(&first) = literal.first() else { return from };
        let mut to = [0; N];
        for (word, &places) in from.iter().enumerate() {
            for start in simd::bits(self.among(&[first, first], word, places)).map(|bit| 64 * word + bit) {
                let end = start + literal.len();
                if self.line.get(start..end) == Some(literal) {
                    to[end / 64] |= 1 << (end % 64);
                }
            }
        }
        to
    }

    /// Adding a place's bit to those of the run that it stands in carries it to that run's end.
    fn after_run(&self, ranges: &[u8], from: Places<N>) -> Places<N> {
        let mut carry = false;
        array::from_fn(|word| {
            let members = if carry || from[word] != 0 { self.among(ranges, word, u64::MAX) } else { 0 };
            let sum;
            (sum, carry) = (from[word] & members).carrying_add(members, carry);
            sum ^ members | from[word]
        })
    }

    fn after_repeat(&mut self, least: u8, most: u8, link: &[u8], from: Places<N>) -> Places<N> {
        let mut newest = (0..least).fold(from, |from, _| self.after(link, from));
        let (mut all, mut times) = (newest, least);
        while times < most && !is_empty(&newest) {
            newest = each(self.after(link, newest), all, |new, old| new & !old);
            all = each(all, newest, |a, b| a | b);
            times += u8::from(most != u8::MAX);
        }
        all
    }

    /// Those of the 64 `places` that stand before a byte in one of the `ranges`.
    #[inline]
    fn among(&self, ranges: &[u8], word: usize, places: u64) -> u64 {
        let (places, ranges) = (places & below(self.line.len(), word), ranges.as_chunks().0);
        if places == 0 {
            0
        } else if places.is_power_of_two() {
            let byte = self.blocks[word][places.trailing_zeros() as usize];
            if ranges.iter().any(|&[first, last]| (first..=last).contains(&byte)) { places } else { 0 }
        } else {
            places
                & simd::bitmask(&self.blocks[word], |bytes| {
                    ranges
                        .iter()
                        .fold(Bytes::ZERO, |all, &[first, last]| all | simd::within(bytes, first, last))
                })
        }
    }
}

/// One word of the places before `end`.
#[inline]
fn below(end: usize, word: usize) -> u64 {
    !u64::MAX.unbounded_shl(end.saturating_sub(64 * word) as u32)
}

fn only<const N: usize>(place: usize) -> Places<N> {
    array::from_fn(|word| u64::from(word == place / 64) << (place % 64))
}

#[inline]
fn is_empty(places: &[u64]) -> bool {
    places.iter().fold(0, |all, word| all | word) == 0
}

#[inline]
fn shifted<const N: usize>(places: Places<N>) -> Places<N> {
    array::from_fn(|word| places[word] << 1 | word.checked_sub(1).map_or(0, |lower| places[lower] >> 63))
}

#[inline]
fn each<const N: usize>(one: Places<N>, other: Places<N>, join: impl Fn(u64, u64) -> u64) -> Places<N> {
    array::from_fn(|word| join(one[word], other[word]))
}

#[cfg(test)]
mod tests {
    use crate::rules::RuleSet;
    use crate::rules::pattern::compile;

    /// The line with a byte changed, a part cut out, or a part repeated, which moves the rest into later words.
    fn changed(line: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
        let start = random.usize(..=line.len());
        let end = random.usize(start..=line.len().min(start + 6));
        let middle = match random.u8(..4) {
            0 => Vec::new(),
            1 => vec![*random.choice(b" :/.-_0aZ(\t\0\xe2").unwrap()],
            _ => line[start..end].repeat(random.usize(2..60)),
        };
        [&line[..start], &middle, &line[end..]].concat()
    }

    #[test]
    fn it_agrees_with_the_compiled_patterns() {
        let (rules, mut random) = (RuleSet::built_in(), fastrand::Rng::with_seed(7));
        let (mut matched, mut rejected, mut left) = (0, 0, 0);
        for rule in rules.iter() {
            let examples = rule.matches.iter().chain(&rule.rejects).flat_map(|example| example.lines());
            let mut lines: Vec<Vec<u8>> = examples.map(|line| line.trim_start().into()).collect();
            lines.extend(
                lines.iter().cycle().take(12).map(|line| changed(line, &mut random)).collect::<Vec<_>>(),
            );
            for (pattern, root) in rule.patterns().into_iter().zip(rule.bytecode) {
                let Some(regex) = pattern.map(|pattern| compile(pattern).unwrap()) else { continue };
                for line in &lines {
                    let found = root.and_then(|root| super::is_match(root, line));
                    let is_right = found.is_none_or(|found| found == regex.is_match(line));
                    assert!(is_right, "{pattern:?} on {}", line.escape_ascii());
                    *found.map_or(&mut left, |found| if found { &mut matched } else { &mut rejected }) += 1;
                }
            }
        }
        assert!(matched > 10 * left && rejected > 10 * left, "{matched}, {rejected} and {left}");
    }
}
