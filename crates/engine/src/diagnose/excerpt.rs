//! Chooses the lines that a reader needs to see.

use hound_model::{ExcerptLine, FailedTest};
use hound_util::sort::Order;
use hound_util::text::start_of;

use super::candidate::Candidate;
use super::cause::Cause;
use crate::rules::{Role, Strength};
use crate::scan::{Block, Row, frames, names_something};

pub const MAX_LINES: usize = 30;
/// How many other candidates are shown beside a cause that is in doubt, and how far behind it they may score.
const RUNNERS_UP: usize = 5;
const RUNNER_UP_MARGIN: i32 = 45;
const MAX_PASSED_OVER: usize = 12;
const MAX_LINE_CHARS: usize = 500;

/// The cause's block, then as many of the `further` groups of lines as fit whole, in the order of the log.
pub fn excerpt<'a>(cause: &Cause, further: impl Iterator<Item = &'a [ExcerptLine]>) -> Vec<ExcerptLine> {
    let mut lines = trimmed(cause);
    for group in further {
        let new: Vec<_> =
            group.iter().filter(|line| lines.iter().all(|it| it.line != line.line)).cloned().collect();
        if lines.len() + new.len() > MAX_LINES {
            break;
        }
        lines.extend(new);
    }
    lines.order_by_key(|line| line.line);
    shortened(lines)
}

pub fn shortened(mut lines: Vec<ExcerptLine>) -> Vec<ExcerptLine> {
    lines.iter_mut().for_each(|line| line.text = start_of(&line.text, MAX_LINE_CHARS));
    lines
}

/// Of a long block: its title, and what stands nearest to the headline, with library frames last.
fn trimmed(cause: &Cause) -> Vec<ExcerptLine> {
    let block = cause.block;
    let headline = cause.lines.iter().position(|line| line.line == block.headline).unwrap_or(0);
    let mut order: Vec<usize> = (0..cause.lines.len()).collect();
    order.order_by_key(|&index| {
        let line = &cause.lines[index];
        let foreign = frames::looks_like_frame(Row::new(line.text.as_bytes()).body)
            && frames::is_library_path(&line.text);
        let is_title = (block.anchor..=block.title_end).contains(&line.line);
        if is_title { 0 } else { index.abs_diff(headline) + if foreign { MAX_LINES } else { 0 } }
    });
    order.truncate(MAX_LINES);
    order.sort_unstable();
    order.into_iter().map(|index| cause.lines[index].clone()).collect()
}

/// The rest of the list that the candidate opens: further diagnostics, with nothing much between them.
pub fn siblings<'a>(candidate: &Candidate<'a>) -> impl Iterator<Item = &'a Block<'a>> {
    let first = candidate.block;
    let mut end = first.span.end;
    let alike = move |block: &&Block| {
        let gap = block.span.start.saturating_sub(std::mem::replace(&mut end, block.span.end));
        let same_rule = block.rule == first.rule && gap <= 3;
        let same_burst = gap == 0 && block.strength >= first.strength.min(Strength::Possible);
        block.role.is_candidate() && !block.is_lead && (same_rule || same_burst)
    };
    candidate.stream.blocks[candidate.index + 1..].iter().take(MAX_LINES).take_while(alike)
}

/// The less sure the cause, the more a reader needs: what else it could be, what is around it, how the step ended.
pub fn context<'a>(candidate: &Candidate<'a>, ranked: &[Candidate<'a>]) -> Vec<&'a [ExcerptLine]> {
    let (block, stream) = (candidate.block, candidate.stream);
    let sure = block.strength == Strength::Certain && candidate.is_confirmed();
    let known = sure || [block.rule, block.condition].into_iter().flatten().any(|rule| !rule.generic);
    let thin = candidate.strength() < Strength::Likely;
    let close = ranked.iter().filter(|other| {
        // Beside a sure cause, more of the same and further failed tests are listed elsewhere.
        let same_story =
            other.block.rule == block.rule || (other.block.role, block.role) == (Role::Test, Role::Test);
        let worth_a_line = !sure || !same_story || !other.shares_stream(candidate);
        worth_a_line
            && other.score >= candidate.score - RUNNER_UP_MARGIN
            && (thin || other.strength() > Strength::Faint)
    });
    let mut sorts = Vec::new();
    let first_of_sort = close.filter(|other| {
        let sort = (other.block.rule, other.closer.map(|closer| closer.anchor), other.distance);
        !sorts.contains(&sort) && {
            sorts.push(sort);
            true
        }
    });
    let others = first_of_sort.take(1 + RUNNERS_UP).flat_map(|other| other.block.line(other.block.headline));
    let around = block.surroundings.iter().filter(|_| thin || !known);
    let end = stream.tail.iter().rev().take(if thin {
        stream.tail.len()
    } else if known {
        0
    } else {
        4
    });
    let announces = |line: &ExcerptLine| {
        stream.blocks.iter().any(|block| block.role == Role::Wrapper && block.anchor == line.line)
    };
    let lines = others.chain(around).chain(end).filter(|line| !announces(line));
    lines.chain(failed_command(candidate)).map(std::slice::from_ref).collect()
}

/// A script's own report, right after the cause, of which of its commands failed. The step's name does not tell that.
fn failed_command<'a>(candidate: &Candidate<'a>) -> Option<&'a ExcerptLine> {
    let closer =
        candidate.closer.filter(|closer| closer.role == Role::Wrapper && candidate.is_announced())?;
    let line = closer.line(closer.anchor)?;
    let is_home_made = closer.rule.is_some_and(|rule| rule.generic);
    (is_home_made && names_something(&line.text)).then_some(line)
}

/// The headlines of the best candidates that `shown` lacks, one of each sort before a second of any.
/// A recap of the first of the failed `tests` is no other candidate.
pub fn passed_over(ranked: &[Candidate], shown: &[ExcerptLine], tests: &[FailedTest]) -> Vec<ExcerptLine> {
    let repeats = |block: &Block| {
        let names = |test: &FailedTest| block.text(block.anchor).contains(&test.name);
        block.role == Role::Test && block.headline == block.anchor && tests.first().is_some_and(names)
    };
    let mut sorts = Vec::new();
    let mut lines: Vec<_> =
        (ranked.iter().take(10 * MAX_PASSED_OVER).filter(|it| !it.is_familiar() && !repeats(it.block)))
            .filter_map(|Candidate { block, stream, .. }| {
                let sort = (block.rule, std::ptr::from_ref(*stream));
                sorts.push(sort);
                let line = block.line(block.headline)?;
                Some((sorts.iter().filter(|&&other| other == sort).count(), line))
            })
            .filter(|(_, line)| shown.iter().all(|it| it.line != line.line))
            .collect();
    lines.order_by_key(|&(nth, _)| nth);
    lines.truncate(MAX_PASSED_OVER);
    lines.order_by_key(|(_, line)| line.line);
    lines.into_iter().map(|(_, line)| line.clone()).collect()
}
