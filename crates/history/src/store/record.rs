//! Writes runs, their failures and their test results.

use std::collections::HashSet;
use std::io;

use hound_model::{KnownTest, Origin, RunRecord, TestId, TestResult};
use hound_redact::{Policy, Redacted, Redactor};

use super::db::Value;
use super::error::{Fault, Result, StoreError};
use super::history::{StoredRun, to_json, word_of};
use super::{DAY, Recorder, Store, pages};

pub const WEEK: i64 = 7 * DAY;
/// Names in one transaction, so that a large new suite does not keep other writers waiting.
pub const NAMES_AT_ONCE: usize = 1 << 16;

#[derive(Debug, thiserror::Error)]
enum NamesError {
    #[error("the tests' names could not be kept in a temporary file: {0}")]
    Spool(#[from] io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

fn tests_run(run: &RunRecord) -> Value {
    i64::try_from(run.tests_run).unwrap_or(i64::MAX).into()
}

impl Store {
    /// Records a run, whole or not at all. False if the store had it already. `policy` redacts the tests' names.
    pub fn record(&self, run: &Redacted<RunRecord>, mut tests: Recorder, policy: &Policy) -> Result<bool> {
        pages::settle(&mut tests.results);
        self.learn_names(&run.origin, &mut tests, policy).map_err(|error| match error {
            NamesError::Store(error) => error,
            error => self.db.error(Fault::Unusable(error.to_string())),
        })?;
        self.write_run(run, &tests.results)
    }

    /// A run that is known gains only what it lacks: a log may be analyzed again with its report.
    pub(super) fn write_run(&self, run: &Redacted<RunRecord>, results: &[TestResult]) -> Result<bool> {
        self.db.write(|| {
            let known = self.run(&run.origin.id)?;
            let number = match &known {
                Some(known) => known.number,
                None => self.insert_run(run)?,
            };
            self.insert_failures(number, run)?;
            if !results.is_empty() && known.as_ref().is_none_or(|known| known.tests == 0) {
                let pages = pages::pack(results)
                    .map(|(page, bytes)| [number.into(), page.into(), Value::Bytes(bytes)]);
                self.db.insert("hound_results (run, page, results)", pages, "")?;
                let outline = pages::outline(results).map(|bytes| [number.into(), Value::Bytes(bytes)]);
                self.db.insert("hound_outlines (run, digests)", outline, "")?;
                let parameters = [(results.len() as i64).into(), number.into()];
                self.db.execute("UPDATE hound_runs SET tests = ?1 WHERE number = ?2", &parameters)?;
            }
            if known.as_ref().is_some_and(|known| known.tests_run < run.tests_run) {
                let parameters = [tests_run(run), number.into()];
                self.db.execute("UPDATE hound_runs SET tests_run = ?1 WHERE number = ?2", &parameters)?;
            }
            if known.as_ref().is_some_and(|known| known.outcome < run.outcome) {
                let parameters = [run.outcome.as_str().into(), number.into()];
                self.db.execute("UPDATE hound_runs SET outcome = ?1 WHERE number = ?2", &parameters)?;
            }
            Ok(known.is_none())
        })
    }

    fn insert_run(&self, run: &RunRecord) -> Result<i64> {
        let number = self.db.number("SELECT COALESCE(MAX(number), 0) + 1 FROM hound_runs", &[])?;
        let origin = &run.origin;
        let row = [
            number.into(),
            (&origin.id).into(),
            (&origin.execution_id).into(),
            origin.recorded_at.into(),
            (&origin.run_id).into(),
            i64::from(origin.attempt).into(),
            (&origin.job).into(),
            (&origin.input_file).into(),
            (&origin.commit).into(),
            (&origin.branch).into(),
            (&origin.environment).into(),
            (&origin.url).into(),
            run.outcome.as_str().into(),
            0.into(),
            to_json(origin.leg.as_ref()),
            tests_run(run),
        ];
        self.db
            .insert(&format!("hound_runs ({}, leg, tests_run)", StoredRun::COLUMNS), [row], "")
            .map(|()| number)
    }

    fn insert_failures(&self, number: i64, run: &RunRecord) -> Result<()> {
        let rows = run.failures.iter().map(|failure| {
            [
                number.into(),
                (&failure.fingerprint).into(),
                failure.role.as_str().into(),
                (&failure.incident_fingerprint).into(),
                failure.test_id.map_or(0, |id| id.0).into(),
                failure.kind.as_str().into(),
                failure.severity.as_str().into(),
                (&failure.component).into(),
                (&failure.summary).into(),
                i64::from(failure.count).into(),
                to_json(failure.wording.as_ref()),
            ]
        });
        let into = "hound_failures (run, fingerprint, role, incident, test, kind, severity, component, summary, \
            places, wording)";
        self.db.insert(into, rows, "ON CONFLICT DO NOTHING")
    }

    /// Stores the names that the job's last run this week did not have.
    fn learn_names(&self, origin: &Origin, tests: &mut Recorder, policy: &Policy) -> Result<(), NamesError> {
        if tests.results.is_empty() {
            return Ok(());
        }
        let week = origin.recorded_at / WEEK;
        let known = self.tests_of_last_run(origin, week)?;
        let mut known = known.iter().peekable();
        let is_new = |id: &TestId| {
            while known.next_if(|other| *other < id).is_some() {}
            known.peek() != Some(&id)
        };
        let mut unknown: HashSet<_> = tests.results.iter().map(|result| result.test).filter(is_new).collect();
        if unknown.is_empty() {
            return Ok(());
        }
        let mut waiting = Vec::new();
        tests.each_name(
            |id| unknown.remove(&id),
            |test| {
                waiting.push((test, week));
                if waiting.len() == NAMES_AT_ONCE {
                    self.write_names(&mut waiting, policy)?;
                }
                Ok::<_, NamesError>(())
            },
        )?;
        Ok(self.write_names(&mut waiting, policy)?)
    }

    /// In order.
    fn tests_of_last_run(&self, origin: &Origin, week: i64) -> Result<Vec<TestId>> {
        let last = self.select_runs(
            "job = ?1 AND recorded_at >= ?2 AND tests > 0 ORDER BY input_file = ?3 DESC, recorded_at DESC LIMIT 1",
            &[(&origin.job).into(), (week * WEEK).into(), (&origin.input_file).into()],
        )?;
        let mut tests = Vec::new();
        self.each_result(&last, |_, result| tests.push(result.test))?;
        Ok(tests)
    }

    /// Redacts and stores the tests, each with the week in which it ran, and empties the list.
    pub(super) fn write_names(&self, tests: &mut Vec<(KnownTest, i64)>, policy: &Policy) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }
        // PostgreSQL refuses to update one row twice in a statement.
        tests.sort_unstable_by_key(|(test, week)| (test.id, std::cmp::Reverse(*week)));
        tests.dedup_by_key(|(test, _)| test.id);
        let row = |(test, week): (KnownTest, i64)| {
            let mut redactor = Redactor::new(policy);
            let [suite, name, file] = [test.suite, test.name, test.file].map(|text| redactor.scrub(&text));
            [
                test.id.0.into(),
                (&suite).into(),
                (&name).into(),
                (&file).into(),
                word_of(&name).into(),
                week.into(),
            ]
        };
        let rows: Vec<_> = tests.drain(..).map(row).collect();
        let conflict = "ON CONFLICT (id) DO UPDATE SET week = excluded.week, file = excluded.file \
             WHERE hound_tests.week < excluded.week";
        self.db.write(|| self.db.insert("hound_tests (id, suite, name, file, word, week)", rows, conflict))
    }
}
