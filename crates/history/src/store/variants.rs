//! Finds the failures that may be a subject's under another fingerprint.

use std::collections::HashMap;

use hound_engine::Identity;
use hound_model::{Subject, TestId, Wording};

use super::Store;
use super::db::numbers;
use super::error::Result;
use super::history::{StoredRun, from_json};

/// The latest variants are searched for: this many of one subject, and no more of all than one query can take.
const MAX_OF_ONE: usize = 50;
const MAX_OF_ALL: usize = 10_000;

/// A fingerprint, with the numbers of its message.
pub type Variant = (String, Vec<String>);

impl Store {
    /// For a test, the failures of its statement with other numbers. For a transient failure outside the tests,
    /// those of its kind in `attempts`, since a time-out's words name the runner or whatever was running.
    pub(super) fn variants(&self, subjects: &[Subject], attempts: &[StoredRun]) -> Result<Vec<Vec<Variant>>> {
        let tests =
            subjects.iter().filter(|subject| subject.wording.is_some()).flat_map(|subject| &subject.tests);
        let mut by_test: HashMap<TestId, Vec<(String, Wording)>> = HashMap::new();
        if !self.is_version_1 {
            let sql = format!(
                "SELECT test, fingerprint, wording FROM hound_failures WHERE test IN ({}) AND wording <> ''
                 GROUP BY test, fingerprint, wording ORDER BY MAX(run) DESC",
                numbers(tests.map(|test| test.0))
            );
            self.db.query(&sql, &[], |row| {
                let (known, fingerprint) = (by_test.entry(TestId(row.int()?)).or_default(), row.text()?);
                known.extend(from_json(&row.text()?).map(|wording| (fingerprint, wording)));
                Some(())
            })?;
        }
        let incidents = match subjects.iter().any(|subject| subject.transient.is_some()) {
            true => {
                let runs = numbers(attempts.iter().map(|run| run.number));
                self.select_failures(&format!("role = 'incident' AND run IN ({runs})"), &[])?
            }
            false => Vec::new(),
        };
        let most = MAX_OF_ONE.min(MAX_OF_ALL / subjects.len().max(1));
        let of_subject = |subject: &Subject| {
            let failures = subject.tests.iter().filter_map(|test| by_test.get(test)).flatten();
            let reworded = failures
                .filter(|(key, _)| is_of_one_test(key, &subject.fingerprint))
                .filter(|(_, other)| subject.wording.as_ref().is_some_and(|own| own.is_variant_of(other)))
                .map(|(fingerprint, wording)| (fingerprint.clone(), wording.numbers.clone()));
            let of_its_kind = incidents
                .iter()
                .filter(|(_, incident)| subject.tests.is_empty() && Some(incident.kind) == subject.transient)
                .map(|(_, incident)| (incident.fingerprint.clone(), Vec::new()));
            let all = reworded.chain(of_its_kind);
            all.filter(|(fingerprint, _)| *fingerprint != subject.fingerprint).take(most).collect()
        };
        Ok(subjects.iter().map(of_subject).collect())
    }
}

/// Namesakes may share an id, but their keys end in what tells them apart.
fn is_of_one_test(key: &str, other: &str) -> bool {
    let identity = |key: &str| Identity::parse(key.split_once('.')?.1);
    identity(key).zip(identity(other)).is_none_or(|(one, other)| one.agrees(&other))
}
