//! Notices that a run has fewer tests than the base branch's runs of the same job.
//!
//! A sound report says nothing of the tests that it lacks: the runner may have stopped at its first failure, or
//! a changed setting may have kept it from finding them. Only the base branch shows how many there should be.

use std::collections::HashSet;

use hound_history::store::{Store, StoreError, StoredRun};
use hound_history::triage::{Change, MissingTests};
use hound_model::{Origin, Report, RunOutcome, TestId, TestResult, TestStatus};
use hound_util::sort::Order;

/// Executions of the base branch that are searched for one that passed.
const DEPTH: usize = 20;
/// Tests by which a suite is recognised in a report of another name.
const SAMPLE: usize = 16;

/// The tests of one run, or of all the reports that a gate is given.
pub struct TestCount<'a> {
    pub origins: Vec<&'a Origin>,
    /// In the order of the reports. Empty for a log alone.
    pub results: &'a [TestResult],
    /// How many ran, as the reports or the log's closing totals say.
    pub ran: u64,
    /// Every report of the job's attempt should be among these, not just the one of this name.
    pub is_whole_job: bool,
}

/// `None` if neither a report nor the log's totals say how many tests ran.
pub fn tests_run(report: &Report) -> Option<u64> {
    let sum = |of_logs: bool| {
        let sources = report.sources.iter().filter(|source| source.is_log() == of_logs);
        let counts =
            sources.filter_map(|source| source.tests).map(|tests| tests.total.saturating_sub(tests.skipped));
        counts.reduce(u64::saturating_add)
    };
    sum(false).or_else(|| sum(true))
}

impl<'a> TestCount<'a> {
    /// `None` if tests may have run that the run does not count.
    pub fn of_run(report: &Report, origin: &'a Origin, results: &'a [TestResult]) -> Option<Self> {
        let failed_before_tests = report.failed() && report.failure.failed_tests.is_empty();
        let ran = tests_run(report).or(failed_before_tests.then_some(0))?;
        Some(Self { origins: vec![origin], results, ran, is_whole_job: false })
    }

    /// `base` is newest first.
    pub fn missing_tests(
        &self,
        store: &Store,
        base: &[StoredRun],
        change: &dyn Change,
    ) -> Result<Option<MissingTests>, StoreError> {
        let reference = self.reference(store, base)?;
        let Some(first) = reference.first().filter(|_| size(&reference) > self.ran) else { return Ok(None) };
        let own: HashSet<_> =
            self.results.iter().filter(|result| has_run(result)).map(|result| result.test).collect();
        let mut before = HashSet::new();
        if !self.results.is_empty() {
            store.each_result(&reference, |_, result| {
                before.extend(has_run(&result).then_some(result.test))
            })?;
        }
        let (ran, expected) = if before.is_empty() {
            let largest = reference.iter().map(count).max().unwrap_or(0);
            (self.ran, largest.saturating_sub(change.removed_tests()))
        } else if own.len() < before.len() {
            let missing = store.tests_with_ids(before.difference(&own).copied())?;
            let removed = missing.iter().filter(|test| change.removes(test)).count();
            (own.len() as u64, (before.len() - removed) as u64)
        } else {
            return Ok(None);
        };
        let last = self.results.iter().rfind(|result| has_run(result));
        Ok((ran < expected).then(|| MissingTests {
            ran,
            expected,
            base_run: first.origin.label(),
            ends_on_failure: !self.is_whole_job && last.is_some_and(|last| last.status == TestStatus::Failed),
        }))
    }

    /// The comparable runs of one execution: the largest since the base last passed, since a red one may have
    /// stopped early too.
    fn reference(&self, store: &Store, base: &[StoredRun]) -> Result<Vec<StoredRun>, StoreError> {
        let own = self.origins[0];
        let mut runs: Vec<_> = base.iter().filter(|run| own.may_share_leg(&run.origin)).cloned().collect();
        let mut executions = Vec::new();
        for run in &runs {
            if executions.len() < DEPTH && !executions.contains(&run.origin.execution_id) {
                executions.push(run.origin.execution_id.clone());
            }
        }
        runs.retain(|run| count(run) > 0 && executions.contains(&run.origin.execution_id));
        let is_namesake =
            |run: &StoredRun| self.origins.iter().any(|own| own.input_file == run.origin.input_file);
        let sample: Vec<TestId> = self.results.iter().take(SAMPLE).map(|result| result.test).collect();
        let mut largest = Vec::new();
        for execution in &executions {
            let mut all: Vec<_> =
                runs.iter().filter(|run| run.origin.execution_id == *execution).cloned().collect();
            let mut alike: Vec<_> = all.iter().filter(|run| is_namesake(run)).cloned().collect();
            if alike.is_empty() {
                store.each_result_of(&all, &sample, &mut |run, _| alike.push(run.clone()))?;
            }
            // Reports of one name may be the shards of a suite.
            alike.order_by_key(count);
            let has_other_names =
                alike.is_empty() && self.results.is_empty() && !own.job.is_empty() && self.ran > 0;
            let chosen = match alike.pop() {
                Some(_) if self.is_whole_job => all,
                Some(run) => vec![run],
                None if has_other_names && all.len() == 1 => all.split_off(0),
                None => continue,
            };
            let passed = chosen.iter().all(|run| run.outcome == RunOutcome::Passed);
            if size(&chosen) > size(&largest) {
                largest = chosen;
            }
            if passed {
                break;
            }
        }
        Ok(largest)
    }
}

fn has_run(result: &TestResult) -> bool {
    result.status != TestStatus::Skipped
}

/// Version 1 of the store has only the number of results.
fn count(run: &StoredRun) -> u64 {
    if run.origin.leg.is_none() { run.tests } else { run.tests_run }
}

fn size(runs: &[StoredRun]) -> u64 {
    runs.iter().map(count).sum()
}
