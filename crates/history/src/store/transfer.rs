//! Moves a store's contents as JSON lines, and merges stores.

use std::io::{self, BufRead, Read, Write};
use std::time::Duration;

use hound_model::{KnownTest, Origin, RunRecord, TestId, TestResult, TestStatus};
use hound_redact::{Policy, Redactor};
use hound_util::sort::Order;
use serde::{Deserialize, Serialize};

use super::error::{Result, StoreError};
use super::history::RunFilter;
use super::record::NAMES_AT_ONCE;
use super::{Delivery, Feedback, Store, pages};

const FORMAT: u32 = 1;
const RESULTS_IN_LINE: usize = 1000;
const MAX_LINE_MIB: u64 = 64;

/// One line. Results come before their run, so that a file that is cut off gives no run in part.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    HoundState(u32),
    Test(KnownTest, i64),
    /// The duration is in microseconds.
    Results(Vec<(TestId, TestStatus, Option<u64>)>),
    Run(Box<RunRecord>),
    Feedback(Box<Feedback>),
    Invalidation(String, i64),
    Delivery(Box<Delivery>),
    End {},
}

#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    Invalid(String),
}

/// What an export wrote, or an import added.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub runs: usize,
    pub results: usize,
    pub feedback: usize,
    pub deliveries: usize,
    /// Runs that the store had already.
    pub known_runs: usize,
}

impl Store {
    /// Writes the store as it is at one moment. Stores with the same contents give the same bytes.
    pub fn export(&self, out: &mut dyn Write) -> Result<Tally, TransferError> {
        let mut tally = Tally::default();
        self.each_entry(&mut |entry| {
            match &entry {
                Entry::Run(_) => tally.runs += 1,
                Entry::Results(results) => tally.results += results.len(),
                Entry::Feedback(_) => tally.feedback += 1,
                Entry::Delivery(_) => tally.deliveries += 1,
                _ => {}
            }
            serde_json::to_writer(&mut *out, &entry).map_err(io::Error::from)?;
            Ok(out.write_all(b"\n")?)
        })?;
        out.flush()?;
        Ok(tally)
    }

    /// Adds what an export holds, or several joined, redacting it again. After an error, whole runs remain.
    pub fn import(
        &self,
        input: &mut dyn BufRead,
        policy: &Policy,
        tally: &mut Tally,
    ) -> Result<(), TransferError> {
        let (mut merge, mut line, mut state) = (Merge::new(self, policy, tally), Vec::new(), None);
        for number in 1.. {
            line.clear();
            if input.take(MAX_LINE_MIB << 20).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let invalid = |why: &str| TransferError::Invalid(format!("line {number}: {why}"));
            if line.len() as u64 == MAX_LINE_MIB << 20 {
                return Err(invalid(&format!("is longer than {MAX_LINE_MIB} MiB")));
            }
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            let within = state == Some(true);
            match serde_json::from_slice(text) {
                _ if text.is_empty() => {}
                Ok(Entry::HoundState(_)) if within => return Err(invalid("the export before it is cut off")),
                Ok(Entry::HoundState(FORMAT)) => state = Some(true),
                Ok(Entry::HoundState(other)) => {
                    return Err(invalid(&format!("format {other} needs a newer Hound")));
                }
                _ if !within => return Err(invalid("this is not what `hound state export` writes")),
                Ok(entry) => {
                    state = Some(!matches!(entry, Entry::End {}));
                    merge.add(entry)?;
                }
                Err(error) if error.is_eof() => return Err(invalid("the file is cut off")),
                // The parser's message would quote the file, which is not redacted yet.
                Err(error) => return Err(invalid(&format!("is damaged at column {}", error.column()))),
            }
        }
        match state {
            Some(false) => Ok(()),
            Some(true) => Err(TransferError::Invalid("the file is cut off".to_owned())),
            None => Err(TransferError::Invalid("the file is empty".to_owned())),
        }
    }

    /// Adds what another store holds.
    pub fn merge(&self, other: &Self, policy: &Policy, tally: &mut Tally) -> Result<(), TransferError> {
        let mut merge = Merge::new(self, policy, tally);
        other.each_entry(&mut |entry| Ok(merge.add(entry)?))
    }

    fn each_entry(
        &self,
        each: &mut dyn FnMut(Entry) -> Result<(), TransferError>,
    ) -> Result<(), TransferError> {
        self.db.snapshot(|| {
            each(Entry::HoundState(FORMAT))?;
            self.each_test_and_week(|test, week| each(Entry::Test(test, week)))?;
            let mut runs = self.runs(&RunFilter { since: i64::MIN, ..RunFilter::default() })?;
            runs.order_by(|a, b| {
                (a.origin.recorded_at, &a.origin.id).cmp(&(b.origin.recorded_at, &b.origin.id))
            });
            for run in runs {
                let mut results = Vec::new();
                self.each_result(std::slice::from_ref(&run), |_, it| {
                    results.push((
                        it.test,
                        it.status,
                        it.duration.map(|duration| duration.as_micros() as u64),
                    ));
                })?;
                results.chunks(RESULTS_IN_LINE).try_for_each(|line| each(Entry::Results(line.to_vec())))?;
                let failures = self.select_failures("run = ?1", &[run.number.into()])?;
                let mut failures: Vec<_> = failures.into_iter().map(|(_, failure)| failure).collect();
                failures.order_by(|a, b| (a.role, &a.fingerprint).cmp(&(b.role, &b.fingerprint)));
                let origin = Origin::clone(&run.origin);
                each(Entry::Run(
                    RunRecord { origin, outcome: run.outcome, failures, tests_run: run.tests_run }.into(),
                ))?;
            }
            self.each_feedback(|feedback| each(Entry::Feedback(feedback.into())))?;
            self.all_deliveries()?.into_iter().try_for_each(|it| each(Entry::Delivery(it.into())))?;
            let sql =
                "SELECT incident, invalidated_at FROM hound_invalidations ORDER BY invalidated_at, incident";
            let invalidations =
                self.db.query(sql, &[], |row| Some(Entry::Invalidation(row.text()?, row.int()?)))?;
            invalidations.into_iter().chain([Entry::End {}]).try_for_each(each)
        })
    }
}

struct Merge<'a> {
    store: &'a Store,
    policy: &'a Policy,
    tally: &'a mut Tally,
    tests: Vec<(KnownTest, i64)>,
    results: Vec<TestResult>,
}

impl<'a> Merge<'a> {
    fn new(store: &'a Store, policy: &'a Policy, tally: &'a mut Tally) -> Self {
        Self { store, policy, tally, tests: Vec::new(), results: Vec::new() }
    }

    fn add(&mut self, entry: Entry) -> Result<()> {
        if self.tests.len() == NAMES_AT_ONCE || !matches!(entry, Entry::Test(..)) {
            self.store.write_names(&mut self.tests, self.policy)?;
        }
        let redactor = || Redactor::new(self.policy);
        match entry {
            Entry::HoundState(_) | Entry::End {} => self.results.clear(),
            Entry::Test(test, week) => self.tests.push((test, week)),
            Entry::Results(results) => {
                self.results.extend(results.into_iter().map(|(test, status, duration)| TestResult {
                    test,
                    status,
                    duration: duration.map(Duration::from_micros),
                }))
            }
            Entry::Run(run) => {
                let mut results = std::mem::take(&mut self.results);
                pages::settle(&mut results);
                if self.store.write_run(&redactor().seal(*run), &results)? {
                    self.tally.runs += 1;
                    self.tally.results += results.len();
                } else {
                    self.tally.known_runs += 1;
                }
            }
            Entry::Feedback(it) => {
                self.tally.feedback += usize::from(self.store.add_feedback(&redactor().seal(*it))?)
            }
            Entry::Delivery(it) => {
                self.tally.deliveries += usize::from(self.store.merge_delivery(&it, self.policy)?)
            }
            Entry::Invalidation(incident, time) => {
                self.store.invalidate(&redactor().text(&incident), time)?
            }
        }
        Ok(())
    }
}
