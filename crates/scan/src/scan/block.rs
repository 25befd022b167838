//! Blocks: the few stretches of a step's output that are kept for the diagnosis.

use std::ops::Range;

use hound_model::ExcerptLine;

use super::copy::{keep, surroundings};
use super::extent::extent;
use super::focus::{self, is_assertion};
use super::frames::looks_like_frame;
use super::headings;
use super::row::{Emphasis, Row};
use super::sign::{MatchedRows, Sign};
use crate::rules::{Field, Role, Rule, Shape, Strength};

/// How much unrecognised output before a failure's announcement is kept.
const LEAD_LINES: usize = 8;

#[derive(Debug, Clone)]
pub struct Block<'r> {
    /// What recognised the anchor. None where only its look or its place speaks for it.
    pub rule: Option<&'r Rule>,
    /// What recognised the headline, if that is another line.
    pub detail: Option<&'r Rule>,
    /// A condition that the headline quotes.
    pub condition: Option<&'r Rule>,
    pub role: Role,
    pub strength: Strength,
    pub emphasis: Emphasis,
    /// Nothing recognised it; it is merely the last output before a failure was announced.
    pub is_lead: bool,
    /// Unredacted, in the order of the log, without blank lines.
    pub lines: Vec<ExcerptLine>,
    /// The lines on either side of a block that may not tell the whole story.
    pub surroundings: Vec<ExcerptLine>,
    /// The lines that its rule's `under` finds above it, outermost first.
    pub headings: Vec<ExcerptLine>,
    /// The numbers of the line that was recognised, of the last line of its title, and of the one that says why.
    pub anchor: u64,
    pub title_end: u64,
    pub headline: u64,
    /// Where it lies among its stream's lines that are not blank.
    pub span: Range<u64>,
    /// The task, package or service that printed it, if its prefix names one. Unredacted.
    pub label: String,
}

impl Block<'_> {
    /// A wrapper that quotes a condition both announces a failure and explains it.
    pub fn is_candidate(&self) -> bool {
        self.role.is_candidate() || self.condition.is_some()
    }

    pub fn has_stack(&self) -> bool {
        self.lines.iter().any(|line| looks_like_frame(Row::new(line.text.as_bytes()).body))
    }

    /// It is about a failure, but its headline says only that a child process failed.
    pub fn is_messenger(&self) -> bool {
        self.condition.is_none() && self.detail.is_some_and(|rule| rule.role == Role::Wrapper)
    }

    pub fn line(&self, number: u64) -> Option<&ExcerptLine> {
        self.lines.iter().find(|line| line.line == number)
    }

    pub fn text(&self, number: u64) -> &str {
        self.line(number).map_or("", |line| &line.text)
    }
}

/// Appends the blocks that begin in `within`. Returns the row after the last one read.
pub fn read_blocks<'r>(
    output: &MatchedRows<'_, 'r>,
    within: Range<usize>,
    blocks: &mut Vec<Block<'r>>,
) -> usize {
    let mut index = within.start;
    while index < within.end {
        let anchor = index;
        index += 1;
        let Some(mut sign) = output.sign(anchor) else { continue };
        if sign.role == Role::Noise {
            if sign.rule.is_some_and(|rule| rule.until.is_some() || rule.block == Shape::Paragraph) {
                index = extent(output, anchor, sign).end;
            }
            continue;
        }
        // What a test printed is one faint block, unless the test failed because a child process did.
        let is_printout =
            sign.strength == Strength::Faint && sign.rule.is_some_and(|rule| rule.until.is_some());
        if is_printout
            && blocks
                .iter()
                .rev()
                .take(50)
                .find(|block| block.role == Role::Test)
                .is_some_and(Block::is_messenger)
        {
            continue;
        }
        // A heading over nothing but another command's exit passes a failure on.
        let passes_on = |next: usize| {
            output.sign(next).is_some_and(|it| it.role.reports_failure() && it.condition.is_none())
        };
        if sign.role == Role::Cause
            && sign.rule.is_some_and(|rule| rule.heading && rule.block == Shape::Auto)
            && output.next_text(anchor).is_some_and(passes_on)
        {
            sign.role = Role::Wrapper;
        }
        if sign.role == Role::Passed {
            // A thousand passing tests say no more than the strongest of them.
            match blocks.last() {
                Some(last) if last.role == Role::Passed && last.strength >= sign.strength => {}
                _ => blocks.push(assemble(output, anchor, sign, anchor..index)),
            }
            continue;
        }
        if sign.role.reports_failure() && sign.condition.is_none() {
            push_lead(output, anchor, blocks);
        }
        let mut rows =
            if sign.role == Role::Recovered { anchor..index } else { extent(output, anchor, sign) };
        if sign.role == Role::Test && rows == (anchor..index) {
            rows = error_just_above(output, anchor, blocks).unwrap_or(rows);
        }
        if rows.start < anchor {
            let taken = output.rows[rows.start].number..=output.rows[rows.end - 1].number;
            let recent = blocks.split_off(blocks.len().saturating_sub(50));
            blocks.extend(recent.into_iter().filter(|block| !taken.contains(&block.anchor)));
        }
        index = index.max(rows.end);
        let headings =
            sign.rule.map(|rule| headings::above(output, anchor, rule, blocks)).unwrap_or_default();
        let block = Block { headings, ..assemble(output, anchor, sign, rows.clone()) };
        match childs_exit(output, &block, rows) {
            Some(exit) => blocks.extend([
                Block { strength: Strength::Faint, headline: exit.anchor, detail: None, ..block.clone() },
                Block { span: block.span, ..exit },
            ]),
            None => blocks.push(block),
        }
    }
    index
}

/// The last line of a traceback, if it says only that a child process failed. What the child printed says why.
fn childs_exit<'r>(output: &MatchedRows<'_, 'r>, block: &Block, mut rows: Range<usize>) -> Option<Block<'r>> {
    block.rule.filter(|rule| rule.block == Shape::Traceback && block.condition.is_none())?;
    let last = rows.rfind(|&index| !output.rows[index].is_blank())?;
    let is_known = |sign: &Sign| sign.rule.is_some_and(|rule| !rule.generic);
    let sign = output.sign(last).filter(|sign| sign.role == Role::Wrapper).filter(is_known)?;
    Some(assemble(output, last, sign, last..last + 1))
}

/// Some runners print a test's error first, and its name and verdict under it.
fn error_just_above(output: &MatchedRows, anchor: usize, blocks: &[Block]) -> Option<Range<usize>> {
    let adjoins = |block: &&Block| block.span.end == output.rows[anchor].position && !block.is_lead;
    let error = blocks
        .last()
        .filter(adjoins)
        .filter(|block| block.role == Role::Cause && block.strength >= Strength::Likely)?;
    Some(output.rows[..anchor].iter().rposition(|row| row.number == error.anchor)?..anchor)
}

/// Keeps the output just before the row `end`, unless it is part of a block already.
pub fn push_lead<'r>(output: &MatchedRows<'_, 'r>, end: usize, blocks: &mut Vec<Block<'r>>) {
    let taken = blocks
        .iter()
        .rfind(|block| !matches!(block.role, Role::Passed | Role::Advice))
        .map_or(0, |block| block.span.end);
    let free = |&index: &usize| output.rows[index].position >= taken;
    let says_something = |&index: &usize| {
        let row = &output.rows[index];
        output.sign(index).is_none()
            && row.emphasis != Emphasis::Familiar
            && row.body.iter().any(u8::is_ascii_alphabetic)
    };
    let mut above =
        (end.saturating_sub(12)..end).rev().take_while(|&index| output.role(index) != Some(Role::Passed));
    let Some(last) = above.find(says_something).filter(free) else { return };
    let paragraph =
        (last.saturating_sub(LEAD_LINES - 1)..=last).rev().take_while(says_something).take_while(free);
    let first = paragraph.last().unwrap_or(last);
    let sign = Sign { rule: None, role: Role::Cause, strength: Strength::Faint, condition: None };
    blocks.push(Block { is_lead: true, ..assemble(output, last, sign, first..last + 1) });
}

/// One row as a cause, in the words of `rule`.
pub fn of_line<'r>(output: &MatchedRows<'_, 'r>, index: usize, rule: &'r Rule) -> Block<'r> {
    let sign = Sign { rule: Some(rule), role: Role::Cause, strength: Strength::Certain, condition: None };
    assemble(output, index, sign, index..index + 1)
}

/// The whole output as what one failed test printed.
pub fn test_output<'r>(output: &MatchedRows<'_, 'r>) -> Option<Block<'r>> {
    let rows = 0..output.rows.len();
    let first = focus::statement(output, rows.clone())
        .or_else(|| rows.clone().find(|&at| !output.rows[at].is_blank()))?;
    let sign = Sign { rule: None, role: Role::Cause, strength: Strength::Certain, condition: None };
    let headline = focus::headline(output, first, sign, first..rows.end).unwrap_or(first);
    let block = Block { role: Role::Test, ..assemble(output, headline, sign, headline..headline + 1) };
    let (detail, condition) = (output.rule(headline), quoted_condition(output, headline));
    Some(Block { detail, condition, lines: keep(output, rows.collect(), [first, headline]), ..block })
}

fn assemble<'r>(
    output: &MatchedRows<'_, 'r>,
    anchor: usize,
    sign: Sign<'r>,
    rows: Range<usize>,
) -> Block<'r> {
    let title_end =
        if rows.contains(&anchor) { focus::end_of_title(output, anchor, rows.end) } else { anchor };
    let mut body = if rows.start < anchor { rows.clone() } else { title_end + 1..rows.end };
    if sign.role == Role::Test && sign.rule.is_some_and(|rule| rule.can_capture(Field::Then, "test")) {
        body.start = output.next_text(anchor).map_or(body.start, |name| name + 1);
    }
    let found = if sign.role.is_candidate() { focus::headline(output, anchor, sign, body) } else { None };
    let headline = found.unwrap_or(anchor);
    let inner = output.sign(headline).filter(|_| headline != anchor);
    let strength = match sign.role {
        // A shape that could be any list needs an assertion or an exception to be a failed test.
        Role::Test if rows.start == anchor && inner.is_some_and(|inner| inner.explains()) => {
            Strength::Certain
        }
        Role::Test if found.is_none() => sign.strength.min(Strength::Likely),
        Role::Cause | Role::Condition => {
            sign.strength.max(inner.filter(Sign::explains).map_or(Strength::Faint, |inner| inner.strength))
        }
        _ => sign.strength,
    };
    let before = (0..anchor).rev().take(100).filter(|&index| !output.rows[index].is_blank());
    let before = before.take(sign.rule.map_or(0, |rule| rule.before.into()));
    let mut kept: Vec<usize> =
        before.chain(file_heading(output, anchor, sign)).chain(rows.clone()).chain([anchor]).collect();
    kept.sort_unstable();
    kept.dedup();
    let doubtful = sign.role.is_candidate() && strength < Strength::Certain;
    let last = &output.rows[anchor.max(rows.end - 1)];
    Block {
        rule: sign.rule,
        detail: inner.and_then(|inner| inner.rule),
        condition: quoted_condition(output, headline),
        role: sign.role,
        strength,
        emphasis: output.rows
            [if output.rows[anchor].emphasis == Emphasis::Familiar { headline } else { anchor }]
        .emphasis,
        is_lead: false,
        lines: keep(output, kept, [anchor, headline]),
        surroundings: if doubtful {
            surroundings(output, anchor.min(rows.start)..rows.end.max(anchor + 1))
        } else {
            Vec::new()
        },
        headings: Vec::new(),
        label: String::from_utf8_lossy(output.rows[anchor].label).into_owned(),
        anchor: output.rows[anchor].number,
        title_end: output.rows[title_end].number,
        headline: output.rows[headline].number,
        span: output.rows[anchor.min(rows.start)].position..last.position + u64::from(!last.is_blank()),
    }
}

fn quoted_condition<'r>(output: &MatchedRows<'_, 'r>, index: usize) -> Option<&'r Rule> {
    let sign = output.sign(index)?;
    let about_source = sign.rule.is_some_and(|rule| focus::is_about_source(rule.kind));
    let condition = sign.condition.filter(|rule| !about_source || rule.strength == Strength::Certain)?;
    (!is_assertion(&output.rows[index])).then_some(condition)
}

/// Linters name a file once, above its findings.
fn file_heading(output: &MatchedRows, anchor: usize, sign: Sign) -> Option<usize> {
    let rule = sign.rule.filter(|_| sign.role == Role::Cause)?;
    if !rule.can_capture(Field::Pattern, "line") || rule.can_capture(Field::Pattern, "file") {
        return None;
    }
    let above =
        (anchor.saturating_sub(200)..anchor).rev().take_while(|&index| !output.rows[index].is_blank());
    above.last().filter(|&index| !output.rows[index].body.contains(&b' '))
}
