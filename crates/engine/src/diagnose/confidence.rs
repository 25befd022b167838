//! How far the winner can be trusted: its score, and its margin over the best candidate that tells another story.

use hound_model::{Certainty, Confidence};

use super::candidate::Candidate;
use super::signals::Signal;
use crate::rules::{Role, Rule, Strength};

/// A candidate this close to the winner could as well be the cause.
const CLOSE_SCORE: i32 = 12;
const HIGH_SCORE: i32 = 90;
const MEDIUM_SCORE: i32 = 62;

/// The best candidate that tells another story, if it comes close.
pub fn rival<'a, 'b>(ranked: &'b [Candidate<'a>]) -> Option<&'b Candidate<'a>> {
    let (winner, rest) = ranked.split_first()?;
    let another_story = |other: &&Candidate| {
        let (block, own) = (other.block, winner.block);
        let apart = block.span.start.abs_diff(own.span.end) > 5 || !other.shares_stream(winner);
        let same_sort = block.rule == own.rule && own.strength == Strength::Certain;
        let both_tests = block.role == Role::Test && own.role == Role::Test;
        let is_explained = winner.explains.is_some_and(|notice| notice.anchor == block.anchor);
        apart
            && !same_sort
            && !both_tests
            && !is_explained
            && !block.is_lead
            && !super::links::repeats(block, own)
    };
    rest.iter().filter(|other| other.score >= winner.score - CLOSE_SCORE).find(another_story)
}

/// `stated` says that a runner, and not just the output, shows that the run failed.
pub fn certainty(winner: &Candidate, contested: bool, stated: bool) -> Certainty {
    let (block, signals) = (winner.block, winner.signals);
    let rules: Vec<&Rule> = [block.rule, block.detail, block.condition].into_iter().flatten().collect();
    let is_backed = winner.verdict_agrees() || winner.distance <= 1 || signals.has(Signal::Flagged);
    let is_bare_name =
        block.role == Role::Test && block.headline == block.anchor && rules.iter().all(|rule| rule.generic);
    let doubts = [
        (contested, "another part of the log could explain the failure as well"),
        (is_bare_name, "it names a failed test, but not why it failed"),
        (
            signals.has(Signal::EarlierOutput),
            "only its place in the log ties it to the child process that failed",
        ),
        (block.is_messenger(), "it says only that a child process failed, and the log does not show why"),
        (
            !stated && winner.closer.is_none() && winner.distance > 2,
            "nothing in the log confirms that the command failed",
        ),
        (
            !rules.iter().any(|rule| rule.is_tested) && !is_backed,
            "its rule has not been tried on the tool's real output",
        ),
    ];
    let doubts: Vec<_> =
        doubts.into_iter().filter(|(applies, _)| *applies).map(|(_, reason)| reason).collect();
    let band = match winner.score {
        HIGH_SCORE.. if doubts.is_empty() => Confidence::High,
        score if score - CLOSE_SCORE * i32::from(contested) >= MEDIUM_SCORE => Confidence::Medium,
        _ => Confidence::Low,
    };
    // The number stays within its band.
    let (least, most) = match band {
        Confidence::High => (80, 95),
        Confidence::Medium => (50, 75),
        Confidence::Low => (5, 45),
    };
    let score = f64::from((winner.score * 4 / 5).clamp(least, most)) / 100.0;
    Certainty {
        band,
        score,
        reasons: signals.iter().map(Signal::reason).chain(doubts).map(str::to_owned).collect(),
    }
}
