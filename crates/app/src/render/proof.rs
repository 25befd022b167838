//! The result of `hound verify`, in the words that every format shares.

use hound_model::{Attempt, Proof, Report, Verdict, Verification};

use super::escape;
use super::{Run, change};

/// `passed 3 times`, `failed in the same way, then passed`
pub fn attempts(results: &[Attempt], detail: &str) -> String {
    let streak = |streak: &[Attempt]| {
        let times = if streak.len() > 1 { format!(" {} times", streak.len()) } else { String::new() };
        match streak[0] {
            Attempt::Passed => format!("passed{times}"),
            Attempt::SameFailure => format!("failed in the same way{times}"),
            Attempt::OtherFailure => format!("failed in another way{times} ({detail})"),
            Attempt::NotRun => format!("could not be run ({detail})"),
        }
    };
    results.chunk_by(PartialEq::eq).map(streak).collect::<Vec<_>>().join(", then ")
}

/// Says only where the proof is, if the verdict has said the rest.
pub fn proof(report: &Report) -> Option<String> {
    let Verification { outcome, summary, command, .. } = report.verification.as_ref()?;
    let is_told = report.triage.verdict != Verdict::Unknown && report.triage.verdict_reason == *summary;
    Some(if is_told { format!("{outcome}, by running {command}") } else { format!("{outcome}: {summary}") })
}

pub fn is_confirmed(report: &Report) -> bool {
    report.verification.as_ref().is_some_and(|verification| verification.outcome == Proof::Confirmed)
}

/// What `hound verify` prints.
pub fn verification(run: &Run) -> String {
    let Some(verification) = &run.report.verification else { return String::new() };
    let mut lines = vec![format!("{}: {}", verification.outcome, verification.summary), String::new()];
    lines.extend(verification.trials.iter().map(|trial| {
        let name = change::commit_name(&trial.commit, &trial.summary);
        format!("  {name} {}", attempts(&trial.results, &trial.detail))
    }));
    lines.extend(
        run.file(Run::REPORT_MD).into_iter().flat_map(|it| [String::new(), format!("  report    {it}")]),
    );
    lines.iter().map(|line| escape::line(line) + "\n").collect()
}
