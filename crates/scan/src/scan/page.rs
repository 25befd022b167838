//! The stretch of a step's output that has not been searched yet.
//!
//! Output waits here until its step is known to matter, so a short step that passed is never searched.

use std::cell::OnceCell;
use std::ops::Range;

use hound_util::marks::Marks;

use super::row::{Emphasis, Row};
use super::search::overlap;
use super::windows::{self, Hit};
use crate::rules::RuleSet;

const MAX_LINES: usize = 8 * 1024;
const MAX_BYTES: usize = 2 * 1024 * 1024;

struct Entry {
    number: u64,
    start: u32,
    emphasis: Emphasis,
}

#[derive(Default)]
pub struct Page {
    text: Vec<u8>,
    entries: Vec<Entry>,
    hits: OnceCell<Vec<Hit>>,
    alarms: OnceCell<Vec<usize>>,
}

impl Page {
    pub fn push(&mut self, number: u64, text: &[u8], emphasis: Emphasis) {
        self.entries.push(Entry { number, start: self.text.len() as u32, emphasis });
        self.text.extend_from_slice(text);
    }

    /// Adds to the last line, if there is one and it has room.
    pub fn extend_last(&mut self, text: &[u8]) -> bool {
        let fits = self
            .entries
            .last()
            .is_some_and(|last| self.text.len() - (last.start as usize) < super::lines::MAX_LINE);
        if fits {
            self.text.extend_from_slice(text);
        }
        fits
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() >= MAX_LINES || self.text.len() >= MAX_BYTES
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    /// The memory that it holds.
    pub fn size(&self) -> usize {
        self.text.capacity() + self.entries.capacity() * size_of::<Entry>()
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Holds nothing but the lines of `full` from `first` on.
    pub fn restart_from(&mut self, full: &Page, first: usize) {
        self.forget(usize::MAX);
        let Some(&Entry { start, .. }) = full.entries.get(first) else { return };
        self.text.extend_from_slice(&full.text[start as usize..]);
        self.entries
            .extend(full.entries[first..].iter().map(|entry| Entry { start: entry.start - start, ..*entry }));
    }

    /// Forgets the first `lines` lines.
    pub fn forget(&mut self, lines: usize) {
        let bytes = self.entries.get(lines).map_or(self.text.len(), |entry| entry.start as usize);
        (self.hits, self.alarms) = Default::default();
        self.text.drain(..bytes);
        self.entries.drain(..lines.min(self.entries.len()));
        self.entries.iter_mut().for_each(|entry| entry.start -= bytes as u32);
    }

    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.lines_in(0..self.len())
    }

    pub fn lines_in(&self, indexes: Range<usize>) -> impl Iterator<Item = &[u8]> {
        indexes.map(|index| self.line(index))
    }

    pub fn number(&self, index: usize) -> u64 {
        self.entries[index].number
    }

    /// `text` is what the line has behind its prefixes.
    pub fn row<'a>(&self, index: usize, text: &'a [u8]) -> Row<'a> {
        let Entry { number, emphasis, .. } = self.entries[index];
        Row { number, emphasis, ..Row::new(text) }
    }

    /// Every line as it stands, for a text that is known to be one program's.
    pub fn rows(&self) -> Vec<Row<'_>> {
        self.lines().enumerate().map(|(index, text)| self.row(index, text)).collect()
    }

    /// Which of these lines of a full page are worth a look when it is skimmed, in order.
    pub fn alarms(&self, lines: Range<usize>, rules: &RuleSet) -> &[usize] {
        let all = self.alarms.get_or_init(|| {
            // The next page searches the rest.
            let stop = overlap(self.len()).end;
            let mut marks = Marks::new(&self.text[..self.end_of(stop - 1)], |text| rules.next_alarm(text));
            let is_alarm = |&index: &usize| {
                marks.are_before(self.end_of(index)) && rules.is_alarming(self.line(index))
                    || self.entries[index].emphasis == Emphasis::Flagged
            };
            (0..stop).filter(is_alarm).collect()
        });
        let [start, end] = [lines.start, lines.end].map(|line| all.partition_point(|&index| index < line));
        &all[start..end]
    }

    /// Those of them that may be landmarks.
    pub fn hits(&self, rules: &RuleSet) -> &[Hit] {
        self.hits.get_or_init(|| windows::hits(self, rules))
    }

    fn end_of(&self, index: usize) -> usize {
        self.entries.get(index + 1).map_or(self.text.len(), |next| next.start as usize)
    }

    pub fn line(&self, index: usize) -> &[u8] {
        &self.text[self.entries[index].start as usize..self.end_of(index)]
    }
}
