//! Holds runs against the store as `analyze` does, and records nothing.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use hound_history::insights::{
    self, Assessment, BASELINE_SAMPLES, Gap, MIN_SAMPLES, SlowTest, Slowdown, TestClass, milliseconds, title,
};
use hound_history::store::{self, DAY, RunFilter, Store, StoreError, StoredRun};
use hound_history::triage::{self, Change, FailureList, MissingTests};
use hound_model::{History, Judgement, Origin, Report, Seen, TestId, TestResult, TestStatus, Verdict};
use hound_util::sort::Order;

use super::test_count::{TestCount, tests_run};
use super::trace::TestIds;
use super::{RunRecorder, discount_lone_passes, identify, proofs};

/// As for verdicts.
const BASELINE_DAYS: i64 = 30;
const SHORTEST_HASH: usize = 7;

pub struct HistoryCheck<'a> {
    recorder: RunRecorder,
    /// The commits of the change itself. Their runs are no part of the base, whatever branch they name.
    own_commits: &'a [String],
    base_branch: String,
    /// Runs before this do not count.
    since: i64,
    runs: Vec<Examined>,
}

struct Examined {
    origin: Origin,
    artifact: String,
    tests_run: u64,
    change: Rc<dyn Change>,
    missing_tests: Option<MissingTests>,
    results: Vec<TestResult>,
}

/// What history makes of one entry of a failure list.
pub struct ClassifiedVerdict {
    pub judgement: Judgement,
    pub class: TestClass,
    pub passed_on_base: bool,
}

impl<'a> HistoryCheck<'a> {
    pub fn new(recorder: RunRecorder, own_commits: &'a [String], days: Option<u32>) -> Self {
        let recorder = recorder.read_only();
        let base_branch = recorder.base_branch.clone();
        let since = store::now() - days.map_or(BASELINE_DAYS, i64::from).min(BASELINE_DAYS) * DAY;
        Self { recorder, own_commits, base_branch, since, runs: Vec::new() }
    }

    /// A verdict for each entry.
    pub fn examine(&mut self, report: &Report, failure_list: &mut FailureList) -> Vec<ClassifiedVerdict> {
        let recorder = &self.recorder;
        let traces: Vec<_> = report
            .sources
            .iter()
            .filter_map(|source| recorder.traces.borrow_mut().remove(&source.path))
            .collect();
        let origin = traces.first().map(|first| recorder.origins.of(report, first)).unwrap_or_default();
        let states_commit = traces.first().is_some_and(|first| recorder.origins.states_commit(report, first));
        let mut ids = TestIds::default();
        traces.iter().for_each(|trace| ids.learn(trace));
        let found = report.failed().then(|| {
            recorder.worker.ask(|store| {
                identify(store, failure_list, &ids)?;
                let subjects: Vec<_> =
                    failure_list.entries.iter().map(|entry| entry.subject.clone()).collect();
                let tests: Vec<_> = subjects.iter().flat_map(|subject| subject.tests.clone()).collect();
                let mut histories = store.histories(&origin, &self.base_branch, &subjects)?;
                // With no run id to go by, the latest attempt on record may be this very one.
                if origin.run_id.is_empty() && store.run(&origin.id)?.is_none() {
                    for History { attempts, .. } in &mut histories {
                        if attempts.first().is_some_and(|latest| latest.seen >= Seen::FailedOtherwise) {
                            attempts.remove(0);
                        }
                    }
                }
                let proofs = proofs::find(store, &origin.commit, report, failure_list)?;
                Ok((histories, store.passed_elsewhere(&origin, &tests)?, proofs))
            })
        });
        let (mut histories, elsewhere, mut proofs) = found.flatten().unwrap_or_default();
        histories.resize(failure_list.entries.len(), History::default());
        proofs.resize(histories.len(), None);
        let change = recorder.changes.of(&report.context.run);
        let verdicts =
            failure_list.entries.iter().zip(histories).zip(proofs).map(|((entry, mut history), proven)| {
                history.on_base.retain(|it| it.run.recorded_at >= self.since && !self.is_own(&it.run));
                history.repeats.retain(|repeat| repeat.run.recorded_at >= self.since);
                if !states_commit {
                    discount_lone_passes(&mut history, &origin);
                }
                let is_proven_new =
                    proven.as_ref().is_some_and(|proven| proven.judgement.verdict == Verdict::New);
                let judgement = proven.map_or_else(
                    || triage::judge(&entry.subject, &origin, &history, &*change),
                    |proven| proven.judgement,
                );
                let passes_elsewhere = entry.subject.tests.iter().any(|test| elsewhere.contains(test));
                let (class, passed_on_base) =
                    insights::classify(judgement.verdict, &history, passes_elsewhere);
                let (class, passed_on_base) =
                    if is_proven_new { (TestClass::LikelyRegression, true) } else { (class, passed_on_base) };
                ClassifiedVerdict { judgement, class, passed_on_base }
            });
        let verdicts = verdicts.collect();
        let results: Vec<_> = traces.iter().flat_map(|trace| trace.tests.results()).copied().collect();
        let artifact = report
            .sources
            .iter()
            .find(|source| source.tests.is_some() && !source.is_log())
            .unwrap_or(&report.sources[0])
            .path
            .clone();
        // Passing reports are counted together, since tests move between shards.
        let count =
            TestCount::of_run(report, &origin, &results).filter(|_| report.failed() || results.is_empty());
        let missing_tests = count.and_then(|count| self.missing_tests(&count, &*change));
        let tests_run = tests_run(report).unwrap_or(0);
        self.runs.push(Examined { origin, artifact, tests_run, change, missing_tests, results });
        verdicts
    }

    fn missing_tests(&self, count: &TestCount, change: &dyn Change) -> Option<MissingTests> {
        self.recorder.worker.ask(|store| {
            let mut base = store.base_runs(count.origins[0], &self.base_branch)?;
            base.retain(|run| run.origin.recorded_at >= self.since && !self.is_own(&run.origin));
            count.missing_tests(store, &base, change)
        })?
    }

    fn is_own(&self, run: &Origin) -> bool {
        run.commit.len() >= SHORTEST_HASH && self.own_commits.iter().any(|id| id.starts_with(&run.commit))
    }

    /// Adds what only all the runs together show.
    pub fn finish(self, with_durations: bool, assessment: &mut Assessment) {
        self.note_missing_tests(assessment);
        if let Some(own) = self.runs.iter().find(|run| with_durations && !run.results.is_empty()) {
            let base =
                self.recorder.worker.ask(|store| self.base_runs(store, &own.origin)).unwrap_or_default();
            assessment.duration_gap = self.duration_gap(&base);
            let slow = self.recorder.worker.ask(|store| self.slow_tests(store, &base));
            assessment.duration_regressions = slow.unwrap_or_default();
        }
        assessment.base_branch = self.base_branch;
        assessment.history_store = Some(self.recorder.state.location.to_string());
        assessment.history_error = self.recorder.finish().wait().map(|error| error.fault.to_string());
    }

    /// The latest executions with tests on the base branch: the same job's, if it has any.
    fn base_runs(&self, store: &Store, own: &Origin) -> Result<Vec<StoredRun>, StoreError> {
        let (branch, environment) = (Some(self.base_branch.clone()), Some(own.environment.clone()));
        let mut runs = store.runs(&RunFilter { since: self.since, branch, environment })?;
        let examined: HashSet<_> = self.runs.iter().map(|run| &run.origin.id).collect();
        runs.retain(|run| run.tests > 0 && !examined.contains(&run.origin.id) && !self.is_own(&run.origin));
        runs.retain(|run| !own.leg_differs_from(&run.origin));
        if runs.iter().any(|run| run.origin.job == own.job) {
            runs.retain(|run| run.origin.job == own.job);
        }
        let mut executions = HashSet::new();
        runs.retain(|StoredRun { origin, .. }| {
            executions.contains(&origin.execution_id)
                || (executions.len() < BASELINE_SAMPLES && executions.insert(origin.execution_id.clone()))
        });
        Ok(runs)
    }

    fn note_missing_tests(&self, assessment: &mut Assessment) {
        let mut is_noted = false;
        for (run, missing) in self.runs.iter().filter_map(|run| Some((run, run.missing_tests.as_ref()?))) {
            is_noted |= missing.is_grave();
            let list = if missing.is_grave() { &mut assessment.gaps } else { &mut assessment.missing_tests };
            list.push(Gap::new(&run.artifact, missing.to_string()));
        }
        let reports: Vec<_> = self.runs.iter().filter(|run| !run.results.is_empty()).collect();
        let Some(first) = reports.first().filter(|_| !is_noted) else { return };
        let results: Vec<_> = reports.iter().flat_map(|run| &run.results).copied().collect();
        let all = TestCount {
            origins: reports.iter().map(|run| &run.origin).collect(),
            results: &results,
            ran: reports.iter().map(|run| run.tests_run).sum(),
            is_whole_job: true,
        };
        let missing = self.missing_tests(&all, &*first.change).filter(MissingTests::is_grave);
        assessment.gaps.extend(missing.map(|missing| Gap::new(&first.artifact, missing.to_string())));
    }

    /// The passes that took long enough to be a slowdown.
    fn long_passes(&self) -> impl Iterator<Item = (TestId, f64, &str)> {
        self.runs.iter().flat_map(|run| {
            run.results.iter().filter(|result| result.status == TestStatus::Passed).filter_map(|result| {
                let duration = result.duration.filter(|&duration| insights::could_be_slow(duration))?;
                Some((result.test, milliseconds(duration), run.artifact.as_str()))
            })
        })
    }

    fn duration_gap(&self, base: &[StoredRun]) -> Option<String> {
        if self.runs.iter().flat_map(|run| &run.results).all(|it| it.duration.is_none()) {
            return Some("the reports give no durations to compare with it".to_owned());
        }
        let known = base.iter().map(|run| &run.origin.execution_id).collect::<HashSet<_>>().len();
        (known < MIN_SAMPLES && self.long_passes().next().is_some()).then(|| {
            format!(
                "comparing durations needs {MIN_SAMPLES} runs on {}, and it has {known}",
                self.base_branch
            )
        })
    }

    fn slow_tests(&self, store: &Store, base: &[StoredRun]) -> Result<Vec<SlowTest>, StoreError> {
        let mut earlier: HashMap<TestId, Vec<f64>> =
            self.long_passes().map(|(test, ..)| (test, Vec::new())).collect();
        store.each_result_of(base, &earlier.keys().copied().collect::<Vec<_>>(), &mut |_, result| {
            let duration = result.duration.filter(|_| result.status == TestStatus::Passed);
            earlier.entry(result.test).or_default().extend(duration.map(milliseconds));
        })?;
        let slowed = |(test, ms, artifact)| Some((test, (Slowdown::of(ms, &earlier[&test])?, artifact)));
        let slow: HashMap<_, (_, &str)> = self.long_passes().filter_map(slowed).collect();
        let named = store.tests_with_ids(slow.keys().copied())?.into_iter().map(|test| {
            let (slowdown, artifact) = slow[&test.id];
            SlowTest { test: title(&test.suite, &test.name), artifact: artifact.to_owned(), slowdown }
        });
        let mut named: Vec<_> = named.collect();
        let lost = |it: &SlowTest| it.slowdown.duration_ms - it.slowdown.median_ms;
        named
            .order_by(|one, other| lost(other).total_cmp(&lost(one)).then_with(|| one.test.cmp(&other.test)));
        Ok(named)
    }
}
