//! Reads runs, tests and their results.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use hound_model::{
    FailureRecord, FailureRole, KnownTest, Origin, RunOutcome, TestId, TestResult, TestStatus,
};
use hound_util::sort::Order;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use super::db::{Row, Value, numbers};
use super::error::Result;
use super::pages::{self, Page};

/// Tests, or pages of results, that one query fetches.
const READ_AT_ONCE: usize = 8192;

#[derive(Debug, Clone)]
pub struct StoredRun {
    pub(super) number: i64,
    pub origin: Rc<Origin>,
    pub outcome: RunOutcome,
    /// How many test results it has; 0 for a log alone.
    pub tests: u64,
    /// See [`RunRecord::tests_run`](hound_model::RunRecord::tests_run).
    pub tests_run: u64,
}

impl StoredRun {
    pub(super) const COLUMNS: &str = "number, id, execution_id, recorded_at, run_id, attempt, job, input_file, \
        commit_sha, branch, environment, url, outcome, tests";

    fn read(row: &mut Row) -> Option<Self> {
        let number = row.int()?;
        let mut origin = Origin {
            id: row.text()?,
            execution_id: row.text()?,
            recorded_at: row.int()?,
            run_id: row.text()?,
            attempt: row.int()?.try_into().ok()?,
            job: row.text()?,
            leg: None,
            input_file: row.text()?,
            commit: row.text()?,
            branch: row.text()?,
            environment: row.text()?,
            url: row.text()?,
        };
        let (outcome, tests) = (row.word()?, row.int()?.try_into().ok()?);
        origin.leg = from_json(&row.text()?);
        Some(Self { number, origin: origin.into(), outcome, tests, tests_run: row.int()?.try_into().ok()? })
    }
}

/// The default takes every run.
#[derive(Debug, Clone, Default)]
pub struct RunFilter {
    /// In microseconds since 1970.
    pub since: i64,
    pub branch: Option<String>,
    pub environment: Option<String>,
}

/// One test in one run.
#[derive(Debug, Clone)]
pub struct TestRun {
    pub run: Rc<Origin>,
    pub result: TestResult,
    /// How it failed, or how it failed before a retry passed, where that was diagnosed.
    pub failure: Option<FailureRecord>,
}

impl Store {
    /// Newest first.
    pub fn runs(&self, filter: &RunFilter) -> Result<Vec<StoredRun>> {
        let (mut condition, mut parameters) = ("recorded_at >= ?1".to_owned(), vec![filter.since.into()]);
        for (column, value) in [("branch", &filter.branch), ("environment", &filter.environment)] {
            if let Some(value) = value {
                parameters.push(value.into());
                condition += &format!(" AND {column} = ?{}", parameters.len());
            }
        }
        self.select_runs(&format!("{condition} ORDER BY recorded_at DESC, number DESC"), &parameters)
    }

    /// The run with this [`Origin::id`].
    pub fn run(&self, id: &str) -> Result<Option<StoredRun>> {
        Ok(self.select_runs("id = ?1", &[id.into()])?.pop())
    }

    pub(super) fn select_runs(&self, condition: &str, parameters: &[Value]) -> Result<Vec<StoredRun>> {
        let (leg, tests_run) =
            (self.column_or("leg", "''"), self.column_or("tests_run", "CAST(0 AS BIGINT)"));
        let sql =
            format!("SELECT {}, {leg}, {tests_run} FROM hound_runs WHERE {condition}", StoredRun::COLUMNS);
        self.db.query(&sql, parameters, StoredRun::read)
    }

    /// Every test that has a result, in the order of the ids.
    pub fn each_test(&self, mut each: impl FnMut(KnownTest)) -> Result<()> {
        self.each_test_and_week(|test, _| {
            each(test);
            Ok(())
        })
    }

    pub(super) fn each_test_and_week<E: From<super::StoreError>>(
        &self,
        mut each: impl FnMut(KnownTest, i64) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut after = 0;
        loop {
            let tests = self.select_tests(&format!("id > {after} ORDER BY id LIMIT {READ_AT_ONCE}"))?;
            let Some((last, _)) = tests.last() else { return Ok(()) };
            after = last.id.0;
            tests.into_iter().try_for_each(|(test, week)| each(test, week))?;
        }
    }

    /// The tests whose name ends in the same word as one of these: all that could be another spelling of one.
    pub fn tests_like<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Vec<KnownTest>> {
        let tests = self.select_tests(&format!("word IN ({})", numbers(names.into_iter().map(word_of))))?;
        Ok(tests.into_iter().map(|(test, _)| test).collect())
    }

    pub(super) fn select_tests(&self, condition: &str) -> Result<Vec<(KnownTest, i64)>> {
        let sql = format!("SELECT id, suite, name, file, week FROM hound_tests WHERE {condition}");
        self.db.query(&sql, &[], |row| {
            let test = KnownTest {
                id: TestId(row.int()?),
                suite: row.text()?,
                name: row.text()?,
                file: row.text()?,
            };
            Some((test, row.int()?))
        })
    }

    /// Every result of these runs: run by run as given, and within one in the order of the ids.
    pub fn each_result(
        &self,
        runs: &[StoredRun],
        mut each: impl FnMut(&StoredRun, TestResult),
    ) -> Result<()> {
        for run in runs.iter().filter(|run| run.tests > 0) {
            let sql = "SELECT results FROM hound_results WHERE run = ?1 ORDER BY page";
            for page in self.db.query(sql, &[run.number.into()], |row| Page::new(row.bytes()?))? {
                page.results().for_each(|result| each(run, result));
            }
        }
        Ok(())
    }

    /// The results of these tests in these runs, in no order. Reads only the pages that hold them.
    pub fn each_result_of(
        &self,
        runs: &[StoredRun],
        tests: &[TestId],
        each: &mut dyn FnMut(&StoredRun, TestResult),
    ) -> Result<()> {
        let mut by_size: BTreeMap<u32, Vec<&StoredRun>> = BTreeMap::new();
        for run in runs.iter().filter(|run| run.tests > 0 && !tests.is_empty()) {
            by_size.entry(pages::bits(run.tests)).or_default().push(run);
        }
        for (bits, runs) in by_size {
            let mut wanted: BTreeMap<i64, Vec<TestId>> = BTreeMap::new();
            tests.iter().for_each(|&test| wanted.entry(pages::page_of(test, bits)).or_default().push(test));
            for runs in runs.chunks(READ_AT_ONCE.div_ceil(wanted.len())) {
                let runs: HashMap<_, _> = runs.iter().map(|&run| (run.number, run)).collect();
                let (in_runs, in_pages) = (numbers(runs.keys().copied()), numbers(wanted.keys().copied()));
                let sql = format!(
                    "SELECT run, page, results FROM hound_results WHERE run IN ({in_runs}) AND page IN ({in_pages})"
                );
                self.db.query(&sql, &[], |row| {
                    let (run, tests) = (runs.get(&row.int()?)?, wanted.get(&row.int()?)?);
                    let page = Page::new(row.bytes()?)?;
                    tests.iter().filter_map(|&test| page.find(test)).for_each(|result| each(run, result));
                    Some(())
                })?;
            }
        }
        Ok(())
    }

    /// Like [`Self::each_result_of`] without the durations, which lets it read a page once for all runs that share it.
    pub(super) fn each_status_of(
        &self,
        runs: &[StoredRun],
        tests: &[TestId],
        mut each: impl FnMut(&StoredRun, TestId, TestStatus),
    ) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }
        let sql = format!(
            "SELECT run, digests FROM hound_outlines WHERE run IN ({})",
            numbers(runs.iter().map(|run| run.number))
        );
        let outlines: HashMap<_, _> =
            self.db.query(&sql, &[], |row| Some((row.int()?, row.bytes()?)))?.into_iter().collect();
        let (outlined, small): (Vec<_>, Vec<_>) =
            runs.iter().cloned().partition(|run| outlines.contains_key(&run.number));
        self.each_result_of(&small, tests, &mut |run, result| each(run, result.test, result.status))?;
        let mut known: HashMap<_, Option<TestStatus>> = HashMap::new();
        for run in &outlined {
            let (outline, bits) = (&outlines[&run.number], pages::bits(run.tests));
            let key = |test| (test, pages::digest_in(outline, pages::page_of(test, bits)).ok_or(run.number));
            let unread: Vec<_> =
                tests.iter().copied().filter(|&test| !known.contains_key(&key(test))).collect();
            known.extend(unread.iter().map(|&test| (key(test), None)));
            self.each_result_of(std::slice::from_ref(run), &unread, &mut |_, result| {
                known.insert(key(result.test), Some(result.status));
            })?;
            for &test in tests {
                known[&key(test)].into_iter().for_each(|status| each(run, test, status));
            }
        }
        Ok(())
    }

    /// One test's results in these runs, newest first.
    pub fn test_history(&self, test: TestId, runs: &[StoredRun]) -> Result<Vec<TestRun>> {
        let mut failures: HashMap<_, _> = self
            .select_failures(
                "test = ?1 AND role <> ?2",
                &[test.0.into(), FailureRole::Incident.as_str().into()],
            )?
            .into_iter()
            .collect();
        let mut history = Vec::new();
        self.each_result_of(runs, &[test], &mut |run, result| {
            history.push(TestRun { run: run.origin.clone(), result, failure: failures.remove(&run.number) });
        })?;
        history.order_by_key(|it| std::cmp::Reverse(it.run.recorded_at));
        Ok(history)
    }

    /// Each with its run's number.
    pub(super) fn select_failures(
        &self,
        condition: &str,
        parameters: &[Value],
    ) -> Result<Vec<(i64, FailureRecord)>> {
        let sql = format!(
            "SELECT run, role, fingerprint, incident, test, kind, severity, component, summary, places, {} \
             FROM hound_failures WHERE {condition}",
            self.column_or("wording", "''")
        );
        self.db.query(&sql, parameters, |row| {
            let run = row.int()?;
            let failure = FailureRecord {
                role: row.word()?,
                fingerprint: row.text()?,
                incident_fingerprint: row.text()?,
                test_id: Some(TestId(row.int()?)).filter(|id| id.0 != 0),
                kind: row.word()?,
                severity: row.word()?,
                component: row.text()?,
                summary: row.text()?,
                count: row.int()?.try_into().ok()?,
                wording: from_json(&row.text()?),
            };
            Some((run, failure))
        })
    }
}

/// A column of JSON is empty where there is no value.
pub(super) fn from_json<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(text).ok()
}

pub(super) fn to_json(value: Option<&impl Serialize>) -> Value {
    Value::Text(value.and_then(|value| serde_json::to_string(value).ok()).unwrap_or_default())
}

pub(super) fn word_of(name: &str) -> i64 {
    let mut words = name.rsplit(|char: char| !char.is_alphanumeric() && char != '_' && char != '-');
    TestId::of("", words.find(|word| !word.is_empty()).unwrap_or_default()).0
}
