//! Judges each run by the store, and then records it there.

pub mod assess;
mod change;
mod examine;
mod leg;
mod origin;
pub(crate) mod proofs;
mod settings;
#[cfg(test)]
mod simulation;
mod test_count;
mod test_keys;
mod trace;
mod worker;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use hound_context::ci::CiJob;
use hound_context::config::Config;
use hound_history::store::{self, Access, Recorder, Store, StoreError};
use hound_history::triage::{self, Change, FailureList, UnseenChange};
use hound_model::{
    FailureRecord, FailureRole, History, Kind, Origin, Report, RunOutcome, RunRecord, RunStatus, Seen,
    Severity, Sighting, SourceClass, TestResult, fingerprint_in,
};
use hound_redact::Redactor;

pub use change::GitChange;
pub use examine::{ClassifiedVerdict, HistoryCheck};
pub use origin::{Origins, digest};
pub use settings::{RunLabels, State};
pub use trace::{Summing, Trace};
pub use worker::Closing;

use crate::pipeline::Request;
use change::{Changes, Source};
use test_count::{TestCount, tests_run};
use test_keys::TestKeys;
use trace::TestIds;
use worker::StoreWorker;

const RECURRENCE_THRESHOLD: u64 = 3;
const FREQUENT: u64 = 100;

pub struct RunRecorder {
    state: State,
    access: Access,
    base_branch: String,
    recurrence_threshold: u64,
    origins: Origins,
    changes: Changes,
    /// By the path of each source.
    traces: RefCell<HashMap<String, Trace>>,
    worker: StoreWorker,
    /// The execution of the last run, and how many of its runs have come in a row.
    execution: RefCell<(String, usize)>,
    /// How many runs have each incident, where that is too many to count again for each run.
    frequent: RefCell<HashMap<String, u64>>,
}

impl RunRecorder {
    /// Opens nothing yet.
    pub fn new(
        state: State,
        request: &Request,
        config: &Config,
        source_class: SourceClass,
        job: &CiJob,
        traces: HashMap<String, Trace>,
    ) -> Self {
        let directory = request.checkout.repo_dir.clone().unwrap_or_else(|| ".".into());
        let directory = (!request.checkout.is_off_limits).then_some(directory);
        let baseline = request.checkout.baseline_ref.as_deref();
        let base_branch = request.labels.base(config).find_for_baseline(baseline, job, directory.as_deref());
        let state = State { policy: state.policy.with_values(&request.secrets), ..state };
        let access = if source_class == SourceClass::ForkPr { Access::Read } else { Access::Write };
        let in_checkout = |directory| {
            let (baseline_ref, branch) = (request.checkout.baseline_ref.clone(), request.labels.base(config));
            Changes::in_checkout(Source { directory, baseline_ref, job: job.clone(), branch })
        };
        Self {
            changes: directory.clone().map_or_else(|| Changes::Given(Rc::new(UnseenChange)), in_checkout),
            worker: StoreWorker::new(state.clone(), access),
            state,
            access,
            base_branch,
            recurrence_threshold: config
                .number("policy.recurrence_threshold")
                .map_or(RECURRENCE_THRESHOLD, |it| it as u64),
            origins: Origins::new(traces.values(), &job.run, directory, request.labels.commit.is_some()),
            traces: traces.into(),
            execution: RefCell::default(),
            frequent: RefCell::default(),
        }
    }

    /// For a caller that knows better than the runs what the change under test is.
    pub fn with_change(self, change: Rc<dyn Change>) -> Self {
        Self { changes: Changes::Given(change), ..self }
    }

    fn read_only(self) -> Self {
        Self { access: Access::Read, worker: StoreWorker::new(self.state.clone(), Access::Read), ..self }
    }

    /// Opens the store while the inputs are diagnosed.
    pub fn open_ahead(&self) {
        if !self.traces.borrow().is_empty() {
            self.worker.assign(|_| Ok(()));
        }
    }

    /// Gives the report its verdicts, its recurrence and any correction, and records the run.
    pub fn consult(&self, report: &mut Report, mut failure_list: FailureList) {
        let traces: Vec<_> = report
            .sources
            .iter()
            .filter_map(|source| self.traces.borrow_mut().remove(&source.path))
            .collect();
        let Some(first) = traces.first() else { return judge_alone(report, &failure_list) };
        let (origin, states_commit) =
            (self.origins.of(report, first), self.origins.states_commit(report, first));
        let (mut results, mut ids) = (Recorder::default(), TestIds::default());
        for trace in traces {
            ids.learn(&trace);
            results.merge(trace.tests);
        }
        let recorded = self.worker.ask(|store| {
            self.bound_evidence(store, &origin)?;
            identify(store, &mut failure_list, &ids)?;
            let own = Redactor::new(&self.state.policy).seal(origin.clone());
            let flaky: Vec<_> = report.failure.flaky_tests.iter().collect();
            let record = record(report, origin, &failure_list, &TestKeys::read(store, &flaky, &ids)?);
            if report.failed() {
                self.judge(store, report, &mut failure_list, (&own, results.results()), states_commit)?;
            }
            Ok(record)
        });
        match recorded {
            Some(record) => self.record(record, results),
            None => judge_alone(report, &failure_list),
        }
    }

    fn bound_evidence(&self, store: &Store, own: &Origin) -> Result<(), StoreError> {
        let (execution, runs) = &mut *self.execution.borrow_mut();
        *runs = if *execution == own.execution_id { *runs + 1 } else { 1 };
        execution.clone_from(&own.execution_id);
        match *runs {
            1 => store.thaw_evidence(),
            2 => store.freeze_evidence()?,
            _ => {}
        }
        Ok(())
    }

    fn other_occurrences(&self, store: &Store, key: &str, own: &Origin) -> Result<u64, StoreError> {
        let mut frequent = self.frequent.borrow_mut();
        let others = match frequent.get(key) {
            Some(all) => all - u64::from(store.run(&own.id)?.is_some()),
            None => store.other_occurrences(key, &own.id)?,
        };
        frequent.extend(
            (others >= FREQUENT && self.access == Access::Write).then(|| (key.to_owned(), others + 1)),
        );
        Ok(others)
    }

    /// Records a job of which only the verdict is known.
    pub fn note_pass(&self, report: &Report, ended_at: Option<i64>) {
        let origin = self.origins.of(report, &Trace { from_runner: true, ended_at, ..Trace::default() });
        self.record(
            RunRecord { origin, outcome: RunOutcome::Passed, failures: Vec::new(), tests_run: 0 },
            Recorder::default(),
        );
    }

    fn record(&self, record: RunRecord, results: Recorder) {
        if self.access == Access::Write {
            let policy = self.state.policy.clone();
            self.worker.assign(move |store| {
                store.record(&Redactor::new(&policy).seal(record), results, &policy).map(drop)
            });
        }
    }

    /// Starts to apply the retention and to close the store.
    pub fn finish(self) -> Closing {
        let retention = (self.access == Access::Write).then_some(self.state.retention);
        self.worker.close(move |store| {
            retention.map_or(Ok(0), |retention| store.prune(retention, store::now())).map(drop)
        })
    }

    fn judge(
        &self,
        store: &Store,
        report: &mut Report,
        failure_list: &mut FailureList,
        (own, results): (&Origin, &[TestResult]),
        states_commit: bool,
    ) -> Result<(), StoreError> {
        let subjects: Vec<_> = failure_list.entries.iter().map(|entry| entry.subject.clone()).collect();
        let mut histories = store.histories(own, &self.base_branch, &subjects)?;
        if !states_commit {
            histories.iter_mut().for_each(|history| discount_lone_passes(history, own));
        }
        let others = self.other_occurrences(store, &report.triage.dedup_key, own)?;
        report.triage.correction = store.correction(&report.triage.dedup_key)?;
        if let (None, Some(former)) = (&report.triage.correction, &report.failure.former_fingerprint) {
            report.triage.correction = store.correction(&format!("incident-v2:{former}"))?;
        }
        triage::recur(&mut report.triage, others, self.recurrence_threshold);
        let change = self.changes.of(&report.context.run);
        let judge = |(subject, history)| triage::judge(subject, own, history, &*change);
        let mut judgements: Vec<_> = subjects.iter().zip(&histories).map(judge).collect();
        for (at, proven) in proofs::find(store, &own.commit, report, failure_list)?.into_iter().enumerate() {
            let Some(proven) = proven else { continue };
            judgements[at] = proven.judgement;
            if at == 0 {
                proofs::show(report, proven.verification);
            }
        }
        let is_excused = judgements.iter().all(|judgement| judgement.verdict.excuses());
        if let Some(count) = TestCount::of_run(report, own, results).filter(|_| is_excused) {
            failure_list.missing_tests =
                count.missing_tests(store, &store.base_runs(own, &self.base_branch)?, &*change)?;
        }
        failure_list.conclude(report, &judgements, true);
        Ok(())
    }
}

/// A checkout's commit does not show untracked files or installed packages. So a pass on it does not excuse a
/// failure that it never had before.
fn discount_lone_passes(history: &mut History, own: &Origin) {
    let on_own_commit = |it: &Sighting, seen| it.run.commit == own.commit && it.seen == seen;
    if !history.repeats.iter().any(|repeat| on_own_commit(repeat, Seen::FailedAlike)) {
        history.repeats.retain(|repeat| !on_own_commit(repeat, Seen::Passed));
    }
}

/// The verdict without any history.
pub fn judge_alone(report: &mut Report, failure_list: &FailureList) {
    let (own, history) = (Origin::default(), History::default());
    let judgements: Vec<_> = failure_list
        .entries
        .iter()
        .map(|entry| triage::judge(&entry.subject, &own, &history, &UnseenChange))
        .collect();
    failure_list.conclude(report, &judgements, false);
}

/// Gives each test's subject the ids and the key by which the store knows it.
fn identify(store: &Store, failure_list: &mut FailureList, own: &TestIds) -> Result<(), StoreError> {
    let (tests, subjects): (Vec<_>, Vec<_>) = failure_list
        .entries
        .iter_mut()
        .filter_map(|entry| Some((entry.test.as_ref()?, &mut entry.subject)))
        .unzip();
    let keys = TestKeys::read(store, &tests, own)?;
    for (test, subject) in tests.iter().zip(subjects) {
        (subject.tests, subject.fingerprint) = (keys.ids(test), keys.key(test, &subject.fingerprint));
    }
    Ok(())
}

fn record(report: &Report, origin: Origin, failure_list: &FailureList, flaky: &TestKeys) -> RunRecord {
    let incidents: Vec<_> = triage::failures(report).collect();
    let listed = failure_list.entries.iter().enumerate().map(|(at, entry)| {
        let (incident, is_incident) = (entry.failure.map(|at| incidents[at]), at < incidents.len());
        let test = entry.test.as_ref().filter(|_| !is_incident);
        let is_main = entry.failure == Some(0);
        FailureRecord {
            role: if is_incident { FailureRole::Incident } else { FailureRole::Test },
            fingerprint: incident
                .filter(|_| is_incident)
                .map_or(&entry.subject.fingerprint, |incident| &incident.fingerprint)
                .clone(),
            incident_fingerprint: incident
                .map_or(fingerprint_in(&entry.subject.fingerprint), |incident| &incident.fingerprint)
                .to_owned(),
            test_id: test.and(entry.subject.tests.first().copied()),
            kind: incident.map_or(Kind::TestFailure, |incident| incident.kind),
            severity: if is_main {
                report.triage.severity
            } else {
                incident.map_or(Severity::Medium, |incident| triage::severity_of(incident, &report.context))
            },
            component: if is_main { report.triage.component.clone() } else { String::new() },
            summary: test
                .map(|test| &test.assertion)
                .or(incident.map(|incident| &incident.summary))
                .cloned()
                .unwrap_or_default(),
            count: entry.subject.count,
            wording: test.and_then(|_| entry.subject.wording.clone()),
        }
    });
    let retried = report.failure.flaky_tests.iter().map(|test| FailureRecord {
        role: FailureRole::Retried,
        fingerprint: flaky.key(test, &test.fingerprint),
        incident_fingerprint: test.fingerprint.clone(),
        test_id: flaky.ids(test).first().copied(),
        kind: Kind::Flaky,
        severity: Severity::Low,
        component: String::new(),
        summary: test.assertion.clone(),
        count: 0,
        wording: triage::wording_of(test, None),
    });
    let outcome = match report.status() {
        RunStatus::Failed => RunOutcome::Failed,
        RunStatus::Unfinished | RunStatus::NoFailureSeen => RunOutcome::Incomplete,
        RunStatus::Passed => RunOutcome::Passed,
    };
    RunRecord {
        origin,
        outcome,
        failures: listed.chain(retried).collect(),
        tests_run: tests_run(report).unwrap_or(0),
    }
}
