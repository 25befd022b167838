//! How urgent a failure is, whose it is, and whether the change is to blame. No I/O.

mod assertion;
mod component;
mod failure_list;
mod missing_tests;
mod severity;
mod track_record;
mod verdict;
mod wording;

use hound_model::{Context, Diagnosis, Kind, Severity, Triage};

pub use component::Components;
pub use failure_list::{FailureList, Transience, failures};
pub use missing_tests::MissingTests;
pub use severity::{of as severity_of, priority};
pub use verdict::{Bearing, Change, UnseenChange, judge};
pub use wording::wording_of;

/// All but the verdict, which a [`FailureList`] adds.
/// `severity_override` is what the configuration gives this kind of failure in this environment.
pub fn triage(
    diagnosis: &Diagnosis,
    context: &Context,
    components: &Components,
    severity_override: Option<Severity>,
) -> Triage {
    let failure = &diagnosis.failure;
    let flaky_suspect = failure.kind == Kind::Flaky || !failure.flaky_tests.is_empty();
    if failure.kind == Kind::None {
        return Triage { flaky_suspect, ..Triage::default() };
    }
    let severity = severity_override.unwrap_or_else(|| severity::of(failure, context));
    Triage {
        severity,
        priority: severity::priority(severity),
        component: components.of(failure).unwrap_or_else(|| Triage::UNOWNED.to_owned()),
        dedup_key: diagnosis.dedup_key.clone(),
        flaky_suspect,
        occurrence_count: 1,
        ..Triage::default()
    }
}

/// `others` is the number of other runs that had the incident.
pub fn recur(triage: &mut Triage, others: u64, threshold: u64) {
    triage.occurrence_count = others + 1;
    triage.is_duplicate_of = (others > 0).then(|| triage.dedup_key.clone());
    triage.recurring_incident = triage.occurrence_count >= threshold;
}
