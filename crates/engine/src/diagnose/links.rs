//! Follows the best candidate to what explains it.
//!
//! The line that scores best is often a notice of a failure that is stated elsewhere. Each link leads from one such
//! notice to its explanation, which takes over its score. The answer is where no link leads further:
//!
//! ```text
//! FATAL ERROR: JavaScript heap out of memory      the answer
//! …
//! Caused by: Error: Worker exited unexpectedly    scores best, and says only that a child failed
//! ```

use std::cmp::Reverse;

use hound_model::Kind;
use hound_util::sort::Order;

use super::candidate::{BURST_GAP, Candidate, kind};
use super::described::description;
use super::signals::Signal;
use crate::rules::{Role, Strength};
use crate::scan::Block;

/// Where among the candidates the best one's explanation is.
type Link = fn(&[Candidate], &Candidate) -> Option<usize>;

/// In the order in which they are followed.
const LINKS: [(Signal, Link); 5] = [
    (Signal::FirstOfItsSort, first_of_its_sort),
    (Signal::OutageBefore, outage_before),
    (Signal::Description, description),
    (Signal::CapturedOutput, captured_output),
    (Signal::EarlierOutput, earlier_output),
];

/// Moves the end of the best candidate's chain to the front.
pub fn follow(ranked: &mut [Candidate]) {
    for (signal, link) in LINKS {
        let Some(&best) = ranked.first() else { return };
        let Some(at) = link(ranked, &best) else { continue };
        let end = &mut ranked[at];
        end.signals.extend([signal]);
        end.score = best.score;
        let takes_over = match signal {
            Signal::Description => best.block.role == Role::Test && end.block.role != Role::Test,
            other => matches!(other, Signal::CapturedOutput | Signal::EarlierOutput),
        };
        end.explains = takes_over.then_some(best.block);
        ranked[..=at].rotate_right(1);
    }
}

/// `other` could say why the child process failed, of which `best` says only that it did.
fn could_be_childs(other: &Candidate, best: &Candidate) -> bool {
    let block = other.block;
    best.block.is_messenger()
        && other.shares_step(best)
        && matches!(block.role, Role::Cause | Role::Condition)
        && block.strength >= Strength::Likely
        && !block.is_messenger()
}

/// A test runner prints what a test's children wrote below the test's failure.
fn captured_output(ranked: &[Candidate], best: &Candidate) -> Option<usize> {
    let later = &best.stream.blocks[best.index + 1..];
    let end = later
        .iter()
        .find(|block| matches!(block.role, Role::Test | Role::Summary))
        .filter(|_| best.block.role == Role::Test)?;
    let is_captured = |other: &Candidate| {
        could_be_childs(other, best) && (best.block.anchor..end.anchor).contains(&other.block.anchor)
    };
    let found = (0..ranked.len()).filter(|&at| is_captured(&ranked[at]));
    found.min_by_key(|&at| (Reverse(ranked[at].block.strength), ranked[at].block.anchor))
}

/// A child that shares its parent's output wrote the last errors before the notice.
fn earlier_output(ranked: &[Candidate], best: &Candidate) -> Option<usize> {
    // An error above another test's failure may be that test's.
    let is_described_test = |block: &&Block| block.role == Role::Test && block.headline != block.anchor;
    let start =
        best.stream.blocks[..best.index].iter().rfind(is_described_test).map_or(0, |test| test.anchor);
    let came_before = |other: &Candidate| {
        let is_just_above =
            other.shares_stream(best) && other.block.span.end + BURST_GAP >= best.block.span.start;
        let is_fatal =
            other.block.condition.is_some_and(|rule| matches!(rule.kind, Kind::OomKilled | Kind::Crash));
        let is_sure = (is_fatal || other.block.strength == Strength::Certain)
            && !other.signals.has(Signal::SuitePassed);
        could_be_childs(other, best)
            && (start..best.block.anchor).contains(&other.block.anchor)
            && (is_sure || is_just_above)
    };
    let found = (0..ranked.len()).filter(|&at| came_before(&ranked[at]));
    let last = found.max_by_key(|&at| (ranked[at].block.strength, ranked[at].block.anchor))?;
    first_of_its_sort(ranked, &ranked[last]).or(Some(last))
}

/// A tool reports its first error first, so the best block yields to an earlier one of the same sort.
fn first_of_its_sort(ranked: &[Candidate], best: &Candidate) -> Option<usize> {
    let mut earlier: Vec<usize> = (0..ranked.len())
        .filter(|&at| ranked[at].shares_stream(best) && ranked[at].index < best.index)
        .filter(|&at| {
            let other = ranked[at].block;
            other.rule == best.block.rule
                && other.strength >= best.block.strength
                && (!ranked[at].is_forgiven() || best.is_forgiven())
        })
        .filter(|&at| {
            !best.block.is_lead && (best.block.condition.is_none() || ranked[at].block.condition.is_some())
        })
        .collect();
    earlier.order_by_key(|&at| Reverse(ranked[at].index));
    let mut start = best.block.span.start;
    let adjoins = |&at: &usize| {
        let span = &ranked[at].block.span;
        let near = std::mem::replace(&mut start, span.start).saturating_sub(span.end) <= BURST_GAP;
        (near && (best.is_sure() || ranked[at].pass.is_none()))
            || (best.block.rule.is_some() && repeats(best.block, ranked[at].block))
            || (best.is_sure()
                && (ranked[at].is_confirmed()
                    || ranked[at].closer.map(|closer| closer.anchor)
                        == best.closer.map(|closer| closer.anchor)))
    };
    earlier.into_iter().take_while(adjoins).last()
}

/// The two say the same, give or take a prefix.
pub fn repeats(one: &Block, other: &Block) -> bool {
    let (one, other) = (one.text(one.headline).trim(), other.text(other.headline).trim());
    one.ends_with(other) || other.ends_with(one)
}

/// A package manager that cannot reach its index goes on to say that the package does not exist.
fn outage_before(ranked: &[Candidate], best: &Candidate) -> Option<usize> {
    let just_before = |other: &Candidate| {
        let gap = best.block.span.start.checked_sub(other.block.span.end);
        other.shares_stream(best) && gap.is_some_and(|gap| gap <= 12) && other.pass.is_none()
    };
    let is_outage = |other: &Candidate| {
        other.strength() >= Strength::Likely
            && other.block.condition.is_some_and(|rule| rule.kind == Kind::NetworkFailure)
    };
    let unresolved = kind(best.block) == Kind::DependencyResolution && best.block.condition.is_none();
    ranked.iter().position(|other| unresolved && just_before(other) && is_outage(other))
}
