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

/// `by @shop/qa until 2027-03-31: the sandbox times out`, if any failed test is quarantined.
pub(super) fn quarantine(report: &Report) -> Option<String> {
    let tests = &report.failure.failed_tests;
    let held: Vec<_> = tests.iter().filter_map(|test| Some((test, test.quarantine.as_ref()?))).collect();
    let (test, entry) = held.first()?;
    let which = match held.len() {
        _ if held.len() == tests.len() => String::new(),
        1 => format!("{} is ", super::excerpt::test_name(test)),
        several => format!("{several} of the tests are "),
    };
    let reason = if entry.reason.is_empty() { String::new() } else { format!(": {}", entry.reason) };
    let pending =
        if entry.is_in_force { "" } else { " (the gate counts this once it is on the base branch)" };
    Some(format!("{which}quarantined by {} until {}{reason}{pending}", entry.owner, entry.expires))
}
