//! How far the winner can be trusted, and why.

use hound_model::{Certainty, Confidence};

use super::rank::{self, Candidate};
use crate::rules::{Role, Shape, Strength};
use crate::scan::Emphasis;

/// A candidate this close to the winner could as well be the cause.
const CLOSE_SCORE: i32 = 12;

/// The best candidate that tells another story, if it comes close.
pub fn rival<'a, 'b>(ranked: &'b [Candidate<'a>]) -> Option<&'b Candidate<'a>> {
    let (winner, rest) = ranked.split_first()?;
    let another_story = |other: &&Candidate| {
        let apart = other.block.span.start.abs_diff(winner.block.span.end) > 5
            || !std::ptr::eq(other.step, winner.step);
        let same_sort = other.block.rule == winner.block.rule && winner.block.strength == Strength::Certain;
        let both_tests = other.block.role == Role::Test && winner.block.role == Role::Test;
        apart && !same_sort && !both_tests && !other.block.is_lead
    };
    rest.iter().take_while(|other| other.score >= winner.score - CLOSE_SCORE).find(another_story)
}

/// `stated` says that a runner, and not just the output, shows that the run failed.
pub fn certainty(winner: &Candidate, contested: bool, stated: bool) -> Certainty {
    let block = winner.block;
    let by_tool_rule = [block.rule, block.condition].into_iter().flatten().any(|rule| !rule.generic);
    let (mut points, reason) = match block.strength {
        Strength::Certain => (70, "the tool always fails when it prints this"),
        Strength::Likely => (50, "this usually ends a command, though programs also log it and carry on"),
        Strength::Possible => (35, "it reads like an error, but no rule knows the message"),
        Strength::Faint if block.is_lead => {
            (15, "nothing reads like an error; this is the last output before the failure")
        }
        Strength::Faint if block.rule.is_some_and(|rule| rule.block == Shape::Traceback) => {
            (20, "it says only that a child process failed")
        }
        Strength::Faint => (20, "it is only a warning, or only shown in red"),
    };
    let mut reasons = vec![reason.to_owned()];
    let quotes_failure = block.role.reports_failure();
    let elsewhere = winner.step.passed;
    for (applies, change, reason) in [
        (winner.is_confirmed() || quotes_failure, 15, "the announcement of the failure agrees with it"),
        (
            by_tool_rule && rank::kind(block) != hound_model::Kind::Unknown,
            5,
            "a rule knows this tool's message",
        ),
        (by_tool_rule && !winner.is_sure() && winner.distance <= 1, 10, "the command printed nothing more"),
        (block.emphasis == Emphasis::Flagged, 10, "the runner marked it as an error"),
        (winner.is_forgiven(), -25, "a passing verdict follows it, or a passing run has it too"),
        (elsewhere, -25, "it is in a step that did not itself fail"),
        (contested, -15, "another part of the log could explain the failure as well"),
        (
            !stated && winner.closer.is_none() && winner.distance > 2,
            -10,
            "nothing in the log confirms that the command failed",
        ),
    ] {
        if applies {
            points += change;
            reasons.push(reason.to_owned());
        }
    }
    let band = match points {
        80.. => Confidence::High,
        50.. => Confidence::Medium,
        _ => Confidence::Low,
    };
    Certainty { band, score: f64::from(points.clamp(5, 95)) / 100.0, reasons }
}
