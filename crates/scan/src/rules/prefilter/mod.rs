//! Says which rules are worth trying on a line, from the literals that it holds.

mod long;
mod short;

use std::borrow::Cow;

use hound_util::simd::{self, Bytes, within};
use hound_util::text::holds;

use super::packed::{Literal, pack, unpack};
use super::rule::Subject;
use super::trigger::{Leads, Trigger};
use long::Long;
use short::Short;

/// Triggers are numbered in the order in which they are added, which is that of their rules.
#[derive(Default)]
pub struct Prefilter {
    long: Long,
    short: Option<Short>,
    /// By trigger.
    needs: Vec<Needs>,
    /// Triggers without a literal.
    always: Vec<usize>,
}

/// What a trigger asks of a line beside a literal.
pub struct Needs {
    pub rule: usize,
    /// [Packed](super::packed).
    pub second_literals: Cow<'static, [u8]>,
    pub leads: Leads,
}

/// Memory that one search leaves for the next.
#[derive(Default)]
pub struct Scratch {
    folded: Vec<[u8; 16]>,
    triggers: Vec<usize>,
}

/// The triggers that have a literal in a line.
pub struct Candidates<'s> {
    needs: &'s [Needs],
    triggers: &'s [usize],
}

impl Candidates<'_> {
    /// The rules that may match this reading of the line, in ascending order.
    pub fn rules(&self, line: Subject) -> impl Iterator<Item = usize> {
        let met = self.triggers.iter().map(|&at| &self.needs[at]).filter(move |needs| needs.may_lead(line));
        let mut last = None;
        met.map(|needs| needs.rule).filter(move |&rule| last.replace(rule) != Some(rule))
    }
}

impl Needs {
    fn may_lead(&self, line: Subject) -> bool {
        let is_lead = |&byte: &u8| self.leads[usize::from(byte / 64)] >> (byte % 64) & 1 != 0;
        line.body.first().is_some_and(is_lead) || line.whole.first().is_some_and(is_lead)
    }
}

impl Prefilter {
    pub fn add<'a>(&mut self, literals: impl Iterator<Item = Literal<'a>>, needs: Needs) {
        let (trigger, mut literals) = (self.needs.len(), literals.peekable());
        self.needs.push(needs);
        if literals.peek().is_none() {
            self.always.push(trigger);
        }
        for literal in literals {
            if literal.bytes.len() <= short::LONGEST {
                self.short.get_or_insert_default().add(literal.bytes, trigger);
            } else {
                self.long.add(literal, trigger);
            }
        }
    }

    /// For a rule that the build script has not seen.
    pub fn add_own(&mut self, rule: usize, triggers: Vec<Trigger>) {
        for Trigger { literals, second_literals, leads } in triggers {
            let second_literals = pack(&second_literals).into();
            self.add(unpack(&pack(&literals)), Needs { rule, second_literals, leads });
        }
    }

    /// Searches the first `length` bytes of a line. Its `readings` are the whole of it, and then ends of it.
    pub fn search<'s>(
        &'s self,
        readings: &[Subject],
        length: usize,
        scratch: &'s mut Scratch,
    ) -> Candidates<'s> {
        let (line, Scratch { folded, triggers }) = (readings[0].whole, scratch);
        let mut leads: Leads = [0; _];
        for byte in readings.iter().flat_map(|it| [it.body.first(), it.whole.first()]).flatten() {
            leads[usize::from(byte / 64)] |= 1 << (byte % 64);
        }
        triggers.clone_from(&self.always);
        let mut found = |trigger: usize| {
            let shared =
                self.needs[trigger].leads.iter().zip(leads).fold(0, |all, (its, ours)| all | its & ours);
            if shared != 0 && !triggers.contains(&trigger) {
                triggers.push(trigger);
            }
        };
        if let Some(short) = &self.short {
            short.search(&line[..length], &mut found);
        }
        let folded = fold(&line[..length], folded);
        self.long.search(folded, &mut found);
        // Where only the start was searched, a second literal may stand in the rest.
        if length == line.len() {
            triggers.retain(|&trigger| {
                let second = &self.needs[trigger].second_literals;
                second.is_empty() || unpack(second).any(|it| holds(folded, it.bytes))
            });
        }
        triggers.sort_unstable();
        Candidates { needs: &self.needs, triggers }
    }
}

/// [`super::trigger::fold`] for a whole line, which is also padded.
fn fold<'a>(line: &[u8], blocks: &'a mut Vec<[u8; 16]>) -> &'a [u8] {
    let length = line.len() + long::PADDING;
    blocks.resize(length.div_ceil(16).max(blocks.len()), [0; _]);
    blocks.as_flattened_mut()[..line.len()].copy_from_slice(line);
    for block in &mut blocks[..line.len().div_ceil(16)] {
        let bytes = simd::load(block, 0);
        let case = within(bytes, b'A', b'Z') & Bytes::splat(0x20);
        let value = within(bytes, b'0', b'9') & Bytes::splat(0x0f);
        *block = ((bytes | case) & !value).to_array();
    }
    let padded = &mut blocks.as_flattened_mut()[..length];
    padded[line.len()..].fill(0);
    padded
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::trigger;

    fn filter_of(patterns: &[&str]) -> Prefilter {
        let mut filter = Prefilter::default();
        patterns.iter().enumerate().for_each(|(rule, it)| filter.add_own(rule, trigger::of(it).unwrap()));
        filter
    }

    fn found_within(filter: &Prefilter, text: &str, length: usize) -> Vec<usize> {
        let line = Subject { whole: text.as_bytes(), body: text.as_bytes() };
        filter.search(&[line], length, &mut Scratch::default()).rules(line).collect()
    }

    #[test]
    fn a_second_literal_is_needed_but_may_stand_past_what_is_searched() {
        let filter = filter_of(&[r"cannot be loaded.+docs"]);
        let found = |line, length| found_within(&filter, line, length).len();
        assert_eq!(
            [found("cannot be loaded; see the logs", 30), found("cannot be loaded; see the docs", 30)],
            [0, 1]
        );
        assert_eq!(found("cannot be loaded; see the docs", 20), 1);
    }

    #[test]
    fn finds_literals_of_every_length_at_every_offset() {
        let filter = filter_of(&["no space left", r":\d", "space", r"\w+", "^left"]);
        let found = |text: &str| found_within(&filter, text, text.len());
        for padding in 0..9 {
            assert_eq!(found(&format!("{}a.c:7 No Space Left", "x".repeat(padding))), [0, 1, 2, 3]);
        }
        assert_eq!(found("left space"), [2, 3, 4]);
        assert_eq!(found("a.c:7"), [1, 3]);
    }

    #[test]
    fn each_alternative_has_its_own_start() {
        let filter = filter_of(&[r"^all \w+ passed|, 0 failed"]);
        let lines = ["all tests passed", "test_tax passed", "9 tests, 0 failed", "all 9 passed, 0 failed"];
        assert_eq!(lines.map(|line| found_within(&filter, line, line.len()).len()), [1, 0, 1, 1]);
    }
}
