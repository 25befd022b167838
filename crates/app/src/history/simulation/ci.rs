//! The CI of a simulated project: hands each job's output to the real readers, store, verdicts and gate.

use std::collections::HashMap;
use std::io::Cursor;
use std::rc::Rc;
use std::sync::Arc;

use hound_context::checkout;
use hound_context::ci::CiJob;
use hound_context::config::Config;
use hound_engine::{Engine, Log, Reading};
use hound_history::gate::{self, Decision, GateInputs, Policy, Summary};
use hound_history::store::{Access, Store};
use hound_history::triage::{Bearing, Change, Components, FailureList, Transience};
use hound_ingest::Input;
use hound_model::{Context, KnownTest, RunContext, SourceClass, Subject};
use hound_redact::Redactor;
use jiff::civil::Date;
use tempfile::TempDir;

use super::super::test_keys::TestKeys;
use super::super::trace::TestIds;
use super::super::{RunLabels, RunRecorder, State, Trace, identify, record};
use crate::history::assess::Assessor;
use crate::pipeline::{DraftRun, Request, draft, read};

/// What one leg of one attempt wrote.
pub struct Job {
    pub run: RunContext,
    pub file: &'static str,
    pub content: String,
}

/// A change, as far as Git would show it.
pub struct PullRequest {
    pub base_commit: String,
    /// The tests whose code it is seen to touch.
    pub touched: Vec<String>,
}

impl Change for PullRequest {
    fn bearing_on(&self, subject: &Subject) -> Bearing {
        match &subject.place {
            Some(place) if !self.touched.contains(&place.name) => Bearing::Unrelated,
            _ => Bearing::Touches("shop.py".to_owned()),
        }
    }

    fn starts_from(&self, commit: &str) -> bool {
        commit == self.base_commit
    }

    fn file_that_adds(&self, _: &str) -> Option<String> {
        None
    }

    fn removes(&self, _: &KnownTest) -> bool {
        false
    }

    fn removed_tests(&self) -> u64 {
        0
    }
}

pub struct Ci<'a> {
    engine: &'a Engine,
    config: Config,
    policy: Policy,
    state: State,
    store: Store,
    _folder: TempDir,
}

impl<'a> Ci<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        let (folder, config) = (TempDir::new().unwrap(), Config::default());
        let path = folder.path().join("state.db");
        let state = State::resolve(path.to_str(), folder.path(), &config).unwrap();
        let state = State { policy: engine.policy.clone(), ..state };
        let policy = Policy::parse("version: 1\nrules: {new_failure: block, flaky: warn}", "").unwrap();
        Self { engine, config, policy, store: state.open(Access::Write).unwrap(), state, _folder: folder }
    }

    /// As `hound analyze` records it.
    pub fn record(&self, job: &Job) {
        let (DraftRun { report, mut failure_list, .. }, trace) = self.read(job);
        let origin = self.recorder(HashMap::new()).origins.of(&report, &trace);
        let mut ids = TestIds::default();
        ids.learn(&trace);
        identify(&self.store, &mut failure_list, &ids).unwrap();
        let flaky = TestKeys::read(&self.store, &[], &ids).unwrap();
        let run = Redactor::new(&self.engine.policy).seal(record(&report, origin, &failure_list, &flaky));
        self.store.record(&run, trace.tests, &self.engine.policy).unwrap();
    }

    /// Whether `hound gate` lets it through.
    pub fn passes_gate(&self, job: &Job, change: &Rc<PullRequest>) -> bool {
        let (run, trace) = self.read(job);
        let recorder = self.recorder([(job.file.to_owned(), trace)].into()).with_change(change.clone());
        let assessor = Assessor {
            config: &self.config,
            own_commits: &[],
            is_changed: &|_| false,
            with_durations: false,
            window_days: None,
        };
        let evidence = GateInputs { tests: assessor.assess(vec![run], recorder), ..GateInputs::default() };
        assert_eq!(evidence.tests.history_error, None);
        gate::evaluate(&self.policy, &evidence, Date::ZERO, Summary::default()).policy_outcome
            != Decision::Block
    }

    fn recorder(&self, traces: HashMap<String, Trace>) -> RunRecorder {
        let request = Request {
            checkout: checkout::Options { is_off_limits: true, ..checkout::Options::default() },
            labels: RunLabels { base_branch: Some("main".to_owned()), ..RunLabels::default() },
            ..Request::default()
        };
        RunRecorder::new(
            self.state.clone(),
            &request,
            &self.config,
            SourceClass::default(),
            &CiJob::default(),
            traces,
        )
    }

    fn read(&self, job: &Job) -> (DraftRun, Trace) {
        let input = Input::of_stream(job.file.to_owned(), Cursor::new(job.content.clone()));
        let mut trace = Trace::default();
        let opened = input.open(&Arc::default()).unwrap();
        let part = read::read(opened, Log::named(job.file), self.engine, Some(&mut trace)).unwrap();
        let Reading { sources, diagnosis, reports: files, redactor, .. } =
            self.engine.runs(vec![part], &|_| None, None).readings.remove(0);
        let (transience, context) =
            (Transience::of(&diagnosis), Context { run: job.run.clone(), ..Context::default() });
        let report = draft::report(diagnosis, context, sources, &Components::new(Vec::new()).unwrap(), None);
        (
            DraftRun {
                failure_list: FailureList::new(&report, &transience, &self.engine.rules),
                report,
                files,
                redactor,
            },
            trace,
        )
    }
}
