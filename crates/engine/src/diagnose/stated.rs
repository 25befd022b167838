//! A failure that no input shows, and that only the CI service or an exit code tells of.

use hound_model::{Certainty, Confidence, Diagnosis, Failure, Kind};
use hound_redact::Redactor;

use super::failures::finish;
use super::fingerprint::hash;
use super::hypotheses::AnalysisBuilder;
use super::log::MAX_OTHERS;

#[derive(Debug, Clone, Default)]
pub struct StatedFailure {
    /// `Unknown`, unless the service gives the cause.
    pub kind: Kind,
    /// Such as `GitHub says that the step "Run make" failed`.
    pub claim: String,
    pub step: Option<String>,
}

/// Puts the stated failure before whatever the input `artifact` shows.
pub fn with_stated(
    shown: Diagnosis,
    stated: &StatedFailure,
    artifact: &str,
    redactor: &mut Redactor,
) -> Diagnosis {
    let (kind, message) = (stated.kind, redactor.scrub(&stated.claim));
    let step = stated.step.as_deref().map(|name| redactor.scrub(name)).or(shown.failure.step.clone());
    let has_cause = kind != Kind::Unknown;
    let (summary, fix) = match kind {
        Kind::Timeout => (
            message.clone(),
            "See where the job was. If it hung there, mend that; if it was only slow, raise its time limit.",
        ),
        Kind::RunnerLost => (
            message.clone(),
            "Rerun the job. If it dies at the same place again, that step probably uses up the machine.",
        ),
        _ => (
            format!("{message}, but nothing that Hound read shows why"),
            "Give Hound the output of the step that failed. If that is silent, make it say what it checks, for example with `set -x`.",
        ),
    };
    let fingerprint = hash(&["stated", kind.as_str(), step.as_deref().unwrap_or(artifact)]);
    let failure = Failure {
        kind,
        summary,
        message,
        step,
        fingerprint,
        fix: fix.to_owned(),
        count: 1,
        ..Failure::default()
    };
    let mut failure = finish(failure, false);

    let mut builder = AnalysisBuilder::new("ci_service", artifact);
    let supporting = builder.failure(&failure);
    let (band, score) = if has_cause { (Confidence::High, 0.9) } else { (Confidence::Low, 0.1) };
    let reasons = vec!["it is stated from outside the inputs".to_owned()];
    builder.hypothesis(&failure, Certainty { band, score, reasons }, supporting, Vec::new());
    let root_cause = builder.root_cause(&failure);
    // Two failures that say nothing are not known to be the same, so one must never excuse the other.
    builder.analysis.partial = !has_cause;

    let mut earlier = shown.failure;
    failure.flaky_tests = std::mem::take(&mut earlier.flaky_tests);
    failure.others = std::mem::take(&mut earlier.others);
    if matches!(earlier.kind, Kind::None | Kind::Cancelled) {
        // The runner's notice that it stopped the job. The lines before it show where the job was.
        failure.excerpt = earlier.excerpt;
    } else {
        failure.others.insert(0, earlier);
        failure.others.truncate(MAX_OTHERS);
    }
    builder.analysis.partial |= !failure.others.is_empty();
    let retry_advised = has_cause && failure.others.is_empty();
    Diagnosis {
        root_cause,
        analysis: builder.analysis,
        dedup_key: format!("incident-v2:{}", failure.fingerprint),
        infrastructure: super::outage(&failure, None).filter(|_| retry_advised),
        retry_advised,
        failure,
        ..shown
    }
}
