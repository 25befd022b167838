//! The CI of a simulated project: hands each job's output to the real readers, store, verdicts and gate.

use std::collections::HashMap;
use std::io::Cursor;
use std::rc::Rc;
use std::sync::Arc;

use jiff::civil::Date;
use tempfile::TempDir;

use super::super::test_keys::TestKeys;
use super::super::trace::TestIds;
use super::super::{Memory, RunLabels, State, Trace, identify, record};
use crate::config::Config;
use crate::context::checkout;
use crate::context::ci::CiJob;
use crate::gate::{self, Evidence, Outcome, Policy, Summary};
use crate::ingest::Input;
use crate::model::{Context, KnownTest, RunContext, SourceClass, Subject};
use crate::pipeline::assess::Assessor;
use crate::pipeline::read::{self, Engine, Part, Reading};
use crate::pipeline::results::ResultRun;
use crate::pipeline::{Request, draft, join};
use crate::redact::Redactor;
use crate::store::{Access, Store};
use crate::triage::{Bearing, Change, Components, Docket, Transience};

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
        let (ResultRun { report, mut docket, .. }, trace) = self.read(job);
        let origin = self.memory(HashMap::new()).origins.of(&report, &trace);
        let mut ids = TestIds::default();
        ids.learn(&trace);
        identify(&self.store, &mut docket, &ids).unwrap();
        let flaky = TestKeys::read(&self.store, &[], &ids).unwrap();
        let run = Redactor::new(&self.engine.policy).seal(record(&report, origin, &docket, &flaky));
        self.store.record(&run, trace.tests, &self.engine.policy).unwrap();
    }

    /// Whether `hound gate` lets it through.
    pub fn passes_gate(&self, job: &Job, change: &Rc<PullRequest>) -> bool {
        let (run, trace) = self.read(job);
        let memory = self.memory([(job.file.to_owned(), trace)].into()).with_change(change.clone());
        let assessor = Assessor {
            config: &self.config,
            own_commits: &[],
            is_changed: &|_| false,
            with_durations: false,
            window_days: None,
        };
        let evidence = Evidence { tests: assessor.assess(vec![run], memory), ..Evidence::default() };
        assert_eq!(evidence.tests.history_error, None);
        gate::evaluate(&self.policy, &evidence, Date::ZERO, Summary::default()).policy_outcome
            != Outcome::Block
    }

    fn memory(&self, traces: HashMap<String, Trace>) -> Memory {
        let request = Request {
            checkout: checkout::Options { is_off_limits: true, ..checkout::Options::default() },
            labels: RunLabels { base_branch: Some("main".to_owned()), ..RunLabels::default() },
            ..Request::default()
        };
        Memory::new(
            self.state.clone(),
            &request,
            &self.config,
            SourceClass::default(),
            &CiJob::default(),
            traces,
        )
    }

    fn read(&self, job: &Job) -> (ResultRun, Trace) {
        let input = Input::of_stream(job.file.to_owned(), Cursor::new(job.content.clone()));
        let mut trace = Trace::default();
        let part =
            read::read(input.open(&Arc::default()).unwrap(), None, self.engine, Some(&mut trace)).unwrap();
        let files = match &part {
            Part::Report(report) => vec![(job.file.to_owned(), report.file.clone())],
            Part::Log(..) => Vec::new(),
        };
        let Reading { sources, diagnosis, .. } = join::runs(vec![part], self.engine).remove(0);
        let (transience, context) =
            (Transience::of(&diagnosis), Context { run: job.run.clone(), ..Context::default() });
        let report = draft::report(diagnosis, context, sources, &Components::new(Vec::new()).unwrap(), None);
        (ResultRun { docket: Docket::new(&report, &transience, &self.engine.rules), report, files }, trace)
    }
}
