//! Keeps what running a failure has proven, for whatever judges the same commit later.

use hound_engine::Identity;
use hound_history::store::{Store, StoreError};
use hound_history::triage::FailureList;
use hound_model::{
    Confidence, FailedTest, Judgement, Location, Proof, Report, SHARED_DIGITS, Suspect, Verdict,
    Verification, fingerprint_in,
};
use hound_redact::{Policy, Redactor};
use serde::{Deserialize, Serialize};

use super::digest;

/// The verdict on one test, or on one failure outside the tests.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proven {
    pub fingerprint: String,
    pub test: Option<FailedTest>,
    pub judgement: Judgement,
    pub verification: Verification,
}

/// A proof holds for one job and leg.
fn id(commit: &str, report: &Report, fingerprint: &str) -> String {
    let (run, shared) = (&report.context.run, fingerprint.get(..SHARED_DIGITS).unwrap_or(fingerprint));
    digest(&["proof", commit, &run.job_name, &run.leg, shared])
}

pub fn keep(
    store: &Store,
    commit: &str,
    report: &Report,
    all: &[Proven],
    policy: &Policy,
) -> Result<(), StoreError> {
    let id = |proven: &Proven| id(commit, report, &proven.fingerprint);
    all.iter().try_for_each(|proven| {
        let namesakes: Vec<_> = all.iter().filter(|other| id(other) == id(proven)).cloned().collect();
        store.keep_answer(&id(proven), &report.triage.dedup_key, &Redactor::new(policy).seal(namesakes))
    })
}

/// For each entry of the list.
pub fn find(
    store: &Store,
    commit: &str,
    report: &Report,
    list: &FailureList,
) -> Result<Vec<Option<Proven>>, StoreError> {
    let of_entry = |fingerprint: &str, test: Option<&FailedTest>| {
        let json = if commit.is_empty() { None } else { store.answer(&id(commit, report, fingerprint))? };
        let kept: Vec<Proven> = json.and_then(|json| hound_util::json::parse(&json).ok()).unwrap_or_default();
        let agrees = |proven: &Proven| {
            proven
                .test
                .as_ref()
                .zip(test)
                .is_none_or(|(one, other)| Identity::of_failed(one).agrees(&Identity::of_failed(other)))
        };
        Ok(kept.into_iter().find(agrees))
    };
    list.entries
        .iter()
        .map(|entry| of_entry(fingerprint_in(&entry.subject.fingerprint), entry.test.as_ref()))
        .collect()
}

/// Puts the main failure's proof in the report, in place of any guesses.
pub fn show(report: &mut Report, verification: Verification) {
    let suspects = &mut report.context.suspects;
    if let Some(culprit) = &verification.culprit {
        let trial = verification.trials.iter().find(|trial| trial.commit == *culprit);
        let guess =
            suspects.drain(..).find(|suspect| suspect.commit == *culprit).unwrap_or_else(|| Suspect {
                commit: culprit.clone(),
                summary: trial.map(|trial| trial.summary.clone()).unwrap_or_default(),
                reasons: vec!["brought the failure in".to_owned()],
                ..Suspect::default()
            });
        let location = verification.hunks.first().map(|hunk| Location {
            file: hunk.file.clone(),
            repo_path: Some(hunk.file.clone()),
            line: Some(hunk.start),
            column: None,
        });
        suspects.push(Suspect {
            confidence: Confidence::High,
            location: location.or(guess.location.clone()),
            ..guess
        });
    } else if verification.outcome == Proof::BrokenOnBase
        || verification.verdict == Some(Verdict::BrokenOnBase)
    {
        suspects.clear();
    }
    report.verification = Some(verification);
}
