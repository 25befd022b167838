//! Values known to be secret, in each form that a command may print them.
//!
//! A log may name a new value on any line, so adding one costs no more than its length. Two small tables
//! turn away nearly all of the text before anything is looked up.

mod escapes;
mod fragments;
mod trie;

use std::fmt;
use std::ops::Range;

use super::find::shape::is_word;
use super::find::{Span, kind, shortened};
use fragments::{Fragments, GRAM};
use trie::Trie;

/// Anything shorter would be found all over ordinary text.
const SHORTEST_VALUE: usize = 4;
/// For one line of a longer value.
const SHORTEST_LINE: usize = 8;
/// So much of a value's start is masked even if the rest differs. This also keeps the search linear.
const LONG_START: usize = 64;
/// Any [`GRAM`] bytes hold four that start at a multiple of this, so only those places are tried.
const STRIDE: usize = GRAM - 3;
const SLOTS: usize = 1 << 16;

#[derive(Clone, Default)]
pub struct KnownValues {
    given: Vec<String>,
    whole: Trie,
    fragments: Fragments,
    /// By a hash of any four bytes of a value or its base64. Empty while there is no value.
    quads: Vec<bool>,
    /// By the first two bytes of the values that `quads` may miss: short ones, and those with an early symbol.
    pairs: Vec<bool>,
}

impl KnownValues {
    pub fn insert(&mut self, value: &[u8]) {
        let value = value.trim_ascii();
        if value.len() < SHORTEST_VALUE || !self.whole.insert(value) {
            return;
        }
        self.given.push(String::from_utf8_lossy(value).into_owned());
        self.quads.resize(SLOTS, false);
        let mut mark =
            |form: &[u8]| (0..form.len().saturating_sub(3)).for_each(|at| self.quads[quad(form, at)] = true);
        mark(value);
        self.fragments.insert(value, mark);
        if value.len() < GRAM || !value[..GRAM].iter().all(|&byte| is_never_escaped(byte)) {
            self.mark_start(value[0], value[1]);
        }
        if value.contains(&b'\n') || value.contains(&b'\r') {
            let lines = value.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
            for line in lines.filter(|line| line.len() >= SHORTEST_LINE && !line.starts_with(b"-----")) {
                self.insert(line);
            }
        }
    }

    /// The values as text, to hand to another process.
    pub fn given(&self) -> &[String] {
        &self.given
    }

    fn mark_start(&mut self, first: u8, second: u8) {
        self.pairs.resize(SLOTS, false);
        let leads = if is_never_escaped(first) { &[] } else { escapes::LEADS };
        for next in 0..=u8::MAX {
            let is_alike = !(is_never_escaped(next) || is_never_escaped(first) && is_never_escaped(second));
            self.pairs[pair(first, next)] |= next == second || is_alike;
            leads.iter().for_each(|&lead| self.pairs[pair(lead, next)] = true);
        }
    }

    /// Adds the values that start in `part` of `text`.
    pub fn find(&self, text: &[u8], part: Range<usize>, spans: &mut Vec<Span>) {
        if self.quads.is_empty() {
            return;
        }
        let (quads, pairs) = (&self.quads[..], &self.pairs[..]);
        // Where the last finds ended: no stretch is read twice.
        let (mut whole_end, mut fragment_end) = (part.start, part.start);
        let mut at = part.start;
        while at + 4 <= part.end {
            if quads[quad(text, at)] {
                for start in at.saturating_sub(STRIDE - 1).max(part.start)..=at {
                    if start >= whole_end {
                        whole_end = self.add_whole(text, start, spans);
                    }
                    if start + GRAM > fragment_end
                        && start >= whole_end
                        && let Some((range, is_secret)) = self.fragments.at(text, start, fragment_end)
                    {
                        fragment_end = range.end;
                        spans.extend(is_secret.then(|| Span::new(range, kind::SECRET)));
                    }
                }
            }
            at += STRIDE;
        }
        // The start of a shortened value may be too short for the strides to land in it.
        for gap in shortened::gaps(&text[..part.end], part.start) {
            for start in gap.saturating_sub(GRAM - 1).max(part.start)..gap.saturating_sub(SHORTEST_VALUE - 1)
            {
                if quads[quad(text, start)] {
                    self.add_whole(text, start, spans);
                }
            }
        }
        let mut at = part.start;
        while !pairs.is_empty() && at + 2 <= part.end {
            at = if pairs[pair(text[at], text[at + 1])] {
                self.add_whole(text, at, spans).max(at + 1)
            } else {
                at + 1
            };
        }
    }

    /// Adds the value at `start`, or the start of one that was cut short. Returns where that ends.
    fn add_whole(&self, text: &[u8], start: usize, spans: &mut Vec<Span>) -> usize {
        let fit = self.whole.fit(text, start);
        let (length, end) = fit.longest;
        let is_shortened = length >= SHORTEST_VALUE
            && shortened::gap_end(text, end).is_some()
            && (length >= GRAM || text[end] == b'[' || !is_word(&text[start..end]));
        let end = if length >= LONG_START || is_shortened { Some(end).max(fit.whole) } else { fit.whole };
        spans.extend(end.map(|end| Span::new(start..end, kind::SECRET)));
        end.unwrap_or(start)
    }

    /// Where the longest end of `text` starts that more text could turn into one of the values.
    pub fn unfinished_start(&self, text: &[u8]) -> usize {
        let near = if self.quads.is_empty() { 0 } else { 4 * LONG_START };
        let mut starts = text.len().saturating_sub(near)..text.len();
        starts.find(|&start| self.whole.fit(text, start).is_unfinished).unwrap_or(text.len())
    }
}

/// Leaves out the values.
impl fmt::Debug for KnownValues {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("KnownValues").finish_non_exhaustive()
    }
}

fn is_never_escaped(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
}

#[inline(always)]
fn quad(text: &[u8], at: usize) -> usize {
    let bytes = &text[at..at + 4];
    (u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).wrapping_mul(0x9e37_79b1) >> 16) as usize
}

#[inline(always)]
fn pair(first: u8, second: u8) -> usize {
    (first as usize) << 8 | second as usize
}
