//! What the repository says about a failure, in the words that every format shares.

use hound_model::{Confidence, Drift, Report, Suspect};

use super::escape::clip;

const SHORT_HASH: usize = 7;
const SUMMARY_CHARS: usize = 72;

/// `a1b2c3d`; `None` for the uncommitted changes.
pub fn short_commit(commit: &str) -> Option<&str> {
    (!commit.is_empty()).then(|| commit.get(..SHORT_HASH).unwrap_or(commit))
}

/// `a1b2c3d "Apply the discount" changed src/cart.py:41, the failing line`
pub fn suspect(suspect: &Suspect) -> String {
    let reason = suspect.reasons.first().map_or("", String::as_str);
    format!("{} {reason}", commit_name(&suspect.commit, &suspect.summary))
}

/// What the first suspect may be called.
pub fn standing(report: &Report) -> &'static str {
    match report.context.suspects.first() {
        _ if super::proof::is_confirmed(report) => "culprit",
        Some(suspect) if suspect.confidence == Confidence::High => "suspect",
        _ => "candidate",
    }
}

/// [`standing`], as a heading.
pub fn title(report: &Report) -> &'static str {
    match standing(report) {
        "culprit" => "Culprit",
        "suspect" => "Suspect",
        _ => "Candidate",
    }
}

/// The first suspect with its reason or, once it is proven, with its lines.
pub fn first_suspect(report: &Report) -> Option<String> {
    let first = report.context.suspects.first()?;
    let proven =
        |(places, shown)| format!("{}, {places}. {shown}", commit_name(&first.commit, &first.summary));
    Some(super::proof::lines(report).map_or_else(|| suspect(first), proven))
}

/// The command that would turn a mere candidate into a culprit, or clear it.
pub fn how_to_prove(report: &Report) -> Option<String> {
    let is_open = !report.context.suspects.is_empty()
        && standing(report) == "candidate"
        && !report.triage.verdict.excuses()
        && report.verification.is_none();
    let command = report.failure.rerun.as_deref().unwrap_or("COMMAND");
    let command = if command.contains(" && ") {
        format!("sh -c {}", shlex::try_quote(command).ok()?)
    } else {
        command.to_owned()
    };
    is_open.then(|| format!("hound log --prove -- {command}"))
}

/// `a1b2c3d "Apply the discount"`
pub fn commit_name(commit: &str, summary: &str) -> String {
    match short_commit(commit) {
        Some(commit) => format!("{commit} \"{}\"", clip(summary, SUMMARY_CHARS)),
        None => "uncommitted work".to_owned(),
    }
}

/// The version change that the error names.
pub fn lead(report: &Report) -> Option<&str> {
    report.context.baseline.as_ref()?.lead.as_deref()
}

/// Up to `most` of the other version changes, then how many more there are.
pub fn drift(report: &Report, most: usize) -> Vec<String> {
    let others = report.context.drift.iter().skip(usize::from(lead(report).is_some()));
    let omitted = report.context.baseline.as_ref().map_or(0, |baseline| baseline.omitted as usize);
    let more = others.len().saturating_sub(most).saturating_add(omitted);
    others.take(most).map(Drift::to_string).chain((more > 0).then(|| format!("and {more} more"))).collect()
}

/// What could not be examined.
pub fn notes(report: &Report) -> impl Iterator<Item = &str> {
    report.context.git.iter().flat_map(|git| &git.notes).map(String::as_str)
}
