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
pub use short::LONGEST as LONGEST_SHORT;
use short::Short;

#[derive(Default)]
pub struct Prefilter {
    long: Long,
    short: Option<Short>,
    /// By rule.
    leads: Vec<Leads>,
    second_literals: Vec<Cow<'static, [u8]>>,
    /// Rules without a literal.
    always: Vec<usize>,
}

/// Memory that one search leaves for the next.
#[derive(Default)]
pub struct Scratch {
    folded: Vec<[u8; 16]>,
    rules: Vec<usize>,
}

impl Prefilter {
    /// Rules are added in ascending order. `second_literals` are [packed](super::packed).
    pub fn add<'a>(
        &mut self,
        rule: usize,
        literals: impl Iterator<Item = Literal<'a>>,
        second_literals: Cow<'static, [u8]>,
        leads: Leads,
    ) {
        self.second_literals.resize(rule + 1, second_literals);
        self.leads.resize(rule + 1, leads);
        let mut literals = literals.peekable();
        if literals.peek().is_none() {
            self.always.push(rule);
        }
        for literal in literals {
            if literal.bytes.len() <= short::LONGEST {
                self.short.get_or_insert_default().add(literal.bytes, rule);
            } else {
                self.long.add(literal, rule);
            }
        }
    }

    /// For a rule that the build script has not seen.
    pub fn add_own(&mut self, rule: usize, Trigger { literals, second_literals, leads }: Trigger) {
        self.add(rule, unpack(&pack(&literals)), pack(&second_literals).into(), leads);
    }

    /// The rules that may match `line`, in ascending order.
    pub fn candidates<'s>(&self, line: Subject, scratch: &'s mut Scratch) -> &'s [usize] {
        self.search(line.whole, line.whole.len(), |rule| self.may_lead(rule, line), scratch)
    }

    /// Those that are `wanted` of the rules that have a literal in the first `length` bytes of `line`, or none at all.
    pub fn search<'s>(
        &self,
        line: &[u8],
        length: usize,
        wanted: impl Fn(usize) -> bool,
        scratch: &'s mut Scratch,
    ) -> &'s [usize] {
        let (text, Scratch { folded, rules }) = (&line[..length], scratch);
        rules.clone_from(&self.always);
        let mut found = |rule: usize| {
            if wanted(rule) && !rules.contains(&rule) {
                rules.push(rule);
            }
        };
        if let Some(short) = &self.short {
            short.search(text, &mut found);
        }
        let folded = fold(text, folded);
        self.long.search(folded, &mut found);
        // Where only the start was searched, a second literal may stand in the rest.
        if length == line.len() {
            rules.retain(|&rule| {
                self.second_literals[rule].is_empty()
                    || unpack(&self.second_literals[rule]).any(|it| holds(folded, it.bytes))
            });
        }
        rules.sort_unstable();
        rules
    }

    /// The line begins as the rule needs.
    pub fn may_lead(&self, rule: usize, line: Subject) -> bool {
        let is_lead = |&byte: &u8| self.leads[rule][usize::from(byte / 64)] >> (byte % 64) & 1 != 0;
        line.body.first().is_some_and(is_lead) || line.whole.first().is_some_and(is_lead)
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

    #[test]
    fn a_second_literal_is_needed_but_may_stand_past_what_is_searched() {
        let mut filter = Prefilter::default();
        filter.add_own(0, trigger::of(r"cannot be loaded.+docs").unwrap());
        let found = |line: &str, length| {
            filter.search(line.as_bytes(), length, |_| true, &mut Scratch::default()).len()
        };
        assert_eq!(
            [found("cannot be loaded; see the logs", 30), found("cannot be loaded; see the docs", 30)],
            [0, 1]
        );
        assert_eq!(found("cannot be loaded; see the docs", 20), 1);
    }

    #[test]
    fn finds_literals_of_every_length_at_every_offset() {
        let mut filter = Prefilter::default();
        for (rule, pattern) in ["no space left", r":\d", "space", r"\w+", "^left"].into_iter().enumerate() {
            filter.add_own(rule, trigger::of(pattern).unwrap());
        }
        let found = |text: &str| {
            let line = Subject { whole: text.as_bytes(), body: text.as_bytes() };
            filter.candidates(line, &mut Scratch::default()).to_vec()
        };
        for padding in 0..9 {
            assert_eq!(found(&format!("{}a.c:7 No Space Left", "x".repeat(padding))), [0, 1, 2, 3]);
        }
        assert_eq!(found("left space"), [2, 3, 4]);
        assert_eq!(found("a.c:7"), [1, 3]);
    }
}
