//! The result of `hound verify`, in the words that every format shares.

use hound_model::{Attempt, Proof, Report, Verification};

use super::escape;
use super::{Run, change, some_of};
use crate::verify::PatchCheck;

const LISTED_OTHERS: usize = 5;

/// `passed 3 times`, `failed in the same way, then passed`
pub fn attempts(results: &[Attempt], detail: &str) -> String {
    let streak = |streak: &[Attempt]| {
        let times = if streak.len() > 1 { format!(" {} times", streak.len()) } else { String::new() };
        match streak[0] {
            Attempt::Passed => format!("passed{times}"),
            Attempt::SameFailure => format!("failed in the same way{times}"),
            Attempt::OtherFailure => format!("failed in another way{times} ({detail})"),
            Attempt::Absent => "does not have the test".to_owned(),
            Attempt::NotRun => format!("could not be run ({detail})"),
        }
    };
    results.chunk_by(PartialEq::eq).map(streak).collect::<Vec<_>>().join(", then ")
}

pub fn proof(report: &Report) -> Option<String> {
    let Verification { outcome, summary, .. } = report.verification.as_ref()?;
    let lines =
        lines(report).map(|(places, _)| format!("; undoing {places} makes it pass")).unwrap_or_default();
    Some(format!("{outcome}: {summary}{lines}"))
}

/// The verdict and the culprit say all that the proof would.
pub fn is_told(report: &Report) -> bool {
    let is_settled =
        |it: &Verification| it.verdict == Some(report.triage.verdict) && it.outcome != Proof::Inconclusive;
    report.verification.as_ref().is_some_and(is_settled)
}

/// `src/cart.py:41-43`, and a sentence on what was shown of those lines.
pub fn lines(report: &Report) -> Option<(String, String)> {
    let places: Vec<_> = report.verification.as_ref()?.hunks.iter().map(ToString::to_string).collect();
    let subject = if report.failure.failed_tests.is_empty() { "command" } else { "test" };
    (!places.is_empty())
        .then(|| (some_of(&places, 4), format!("With only these lines undone, the {subject} passes.")))
}

pub fn is_confirmed(report: &Report) -> bool {
    report.verification.as_ref().is_some_and(|verification| verification.culprit.is_some())
}

/// What `hound verify --patch` prints.
pub fn patch_check(check: &PatchCheck) -> String {
    let first = match check.is_fixed {
        true => format!("fixed: {} now passes, and nothing else fails", some_of(&check.fixed, 3)),
        false => "not fixed:".to_owned(),
    };
    let edits =
        check.edited_tests.iter().map(|file| format!("note: the patch edits {file}, which holds tests"));
    let lines =
        [first].into_iter().chain(check.problems.iter().map(|problem| format!("  {problem}"))).chain(edits);
    lines.map(|line| escape::line(&line) + "\n").collect()
}

/// What `hound verify` prints.
pub fn verification(run: &Run) -> String {
    let Some(verification) = &run.report.verification else { return String::new() };
    let mut lines = vec![format!("{}: {}", verification.outcome, verification.summary), String::new()];
    lines.extend(verification.trials.iter().map(|trial| {
        let name = change::commit_name(&trial.commit, &trial.summary);
        format!("  {name} {}", attempts(&trial.results, &trial.detail))
    }));
    if let Some((places, shown)) = self::lines(&run.report) {
        lines.extend([String::new(), format!("  {places}"), format!("  {shown}")]);
    }
    for other in verification.others.iter().take(LISTED_OTHERS) {
        lines.extend([
            String::new(),
            other.target.clone(),
            format!("  {}: {}", other.outcome, other.summary),
        ]);
    }
    let unlisted = verification.others.len().saturating_sub(LISTED_OTHERS);
    lines.extend((unlisted > 0).then(|| format!("and {unlisted} more in the report")));
    lines.extend(
        run.file(Run::REPORT_MD).into_iter().flat_map(|it| [String::new(), format!("  report    {it}")]),
    );
    lines.iter().map(|line| escape::line(line) + "\n").collect()
}
