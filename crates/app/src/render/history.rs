//! What the store adds to a report, as plain text.

use hound_model::{Correction, Report, Triage, Verdict};

/// An `unknown` is shown for what it says would settle it, unless no history was asked and it has nothing to add.
pub(super) fn shows_verdict(report: &Report) -> bool {
    let triage = &report.triage;
    let has_grounds = report.failure.verdict.is_some() || triage.retry_advised;
    triage.verdict != Verdict::Unknown || (has_grounds && !triage.verdict_reason.is_empty())
}

/// `the fixture leaks a port; kind flaky (reviewed by Ana on 2026-03-01)`
pub fn correction(correction: &Correction) -> String {
    let text = |label: &str, text: &str| (!text.is_empty()).then(|| format!("{label}{text}"));
    let parts = [
        text("", &correction.root_cause),
        correction.kind.map(|kind| format!("kind {kind}")),
        correction.severity.map(|severity| format!("severity {severity}")),
        text("owner ", &correction.owner),
    ];
    let day = correction.recorded_at.split('T').next().unwrap_or_default();
    let review: String =
        [text(" by ", &correction.reviewer), text(" on ", day)].into_iter().flatten().collect();
    format!("{} (reviewed{review})", parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
}

pub(super) fn recurrence(triage: &Triage) -> Option<String> {
    triage.recurring_incident.then(|| format!("in {} runs", triage.occurrence_count))
}
