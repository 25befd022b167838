//! What the views share: the settings, the analyses under way and the messages.

use std::collections::{HashMap, VecDeque};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Context;
use hound_app::capture::Runner;
use hound_app::gate::GateRequest;
use hound_app::history::State;
use hound_app::llm::Choice;
use hound_app::pipeline::{self, Analyzed, Progress, Request};
use hound_app::render::{Run, count};
use hound_app::trust::TrustPolicy;
use hound_context::ci::CiJob;
use hound_context::config::Config;
use hound_history::store::Location;
use hound_model::SourceClass;
use hound_redact::{Policy, Redactor};
use hound_util::sync::lock;
use jiff::Timestamp;
use ratatui::style::Style;

use super::input::Input;
use super::stored::Analysed;
use super::task::{Activity, Task};
use super::text::{PLAIN, RED, YELLOW};

const KEPT_MESSAGES: usize = 1000;

/// What the command line has decided.
pub struct Setup {
    /// For every analysis, without its paths.
    pub request: Request,
    pub config: Config,
    /// `--config`
    pub config_file: Option<PathBuf>,
    /// Only the runs of these are listed, and they are analysed at once if need be.
    pub logs: Option<PathBuf>,
    /// The folders of stored runs.
    pub run_roots: Vec<PathBuf>,
    pub capture_dir: Option<PathBuf>,
    /// Otherwise the console starts offline.
    pub online: bool,
    /// Replaces a file in one step.
    pub write_file: fn(&Path, &str) -> anyhow::Result<()>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Failures,
    Artifacts,
    Run,
    Quality,
    Settings,
}

pub struct Message {
    pub text: String,
    pub style: Style,
}

/// What the user may change while the console runs.
#[derive(Clone)]
pub struct Choices {
    pub llm: Choice,
    pub source_class: SourceClass,
}

pub struct Session {
    pub tab: Tab,
    pub input: Option<Input>,
    pub messages: VecDeque<Message>,
    /// How many have come since the last key.
    pub unread: usize,
    /// Something else may have written on the screen.
    pub is_smudged: bool,
    pub activity: Activity,
    pub started: Timestamp,

    pub config: Arc<Config>,
    pub config_file: Option<PathBuf>,
    pub logs: Option<PathBuf>,
    pub run_roots: Vec<PathBuf>,
    pub capture_dir: Option<PathBuf>,
    pub write_file: fn(&Path, &str) -> anyhow::Result<()>,
    pub rules: Vec<PathBuf>,
    pub state: Option<State>,
    pub choices: Choices,
    /// `--offline`, and a fork that was detected or given, hold for the whole session.
    pub must_stay_offline: bool,
    pub must_stay_fork: bool,
    /// What is shown goes through this.
    pub policy: Policy,

    /// Goes up whenever what was read from disk may be out of date.
    pub generation: u64,
    /// By an input's name. `None` until the stored runs are read.
    pub analysed: Option<HashMap<String, Analysed>>,
    /// The runs of the last analysis, until the list has moved to them.
    pub fresh: Vec<String>,
    /// Runs that could not be written.
    pub unstored: Vec<Run>,
    /// Of the last analysis. While there are any, the list is not the whole story.
    pub bad_inputs: usize,
    /// A command that the user is to confirm.
    pub proposal: Option<String>,

    /// Lives as long as the console, so that no signal ends Hound before the terminal is restored.
    pub runner: Arc<Mutex<Runner>>,
    interruption: Arc<OnceLock<i32>>,
    pub gate: Arc<dyn Fn() -> GateRequest + Send + Sync>,
    allow_unredacted: bool,
    secrets: Vec<String>,
    /// An analysis holds the lock, so they take turns.
    request: Arc<Mutex<Request>>,
    analyses: Vec<(Task<Analyzed>, Arc<Progress>)>,
}

impl Session {
    pub fn new(setup: Setup) -> anyhow::Result<Self> {
        let Setup { request, config, config_file, logs, run_roots, capture_dir, online, write_file } = setup;
        let trust =
            TrustPolicy::resolve(request.source_class, request.allow_unredacted, &config, &CiJob::detect())?;
        let runner = Runner::new().context("cannot listen for signals")?;
        let llm = Choice { offline: !online, ..request.llm.clone() };
        let mut warnings = config.warnings();
        let is_unused = !online && !request.llm.offline && (llm.provider.is_some() || !llm.models.is_empty());
        warnings.extend(is_unused.then(|| "no model is asked without --online; 5 changes that".to_owned()));
        let mut session = Self {
            tab: Tab::Failures,
            input: None,
            messages: VecDeque::new(),
            unread: 0,
            is_smudged: false,
            activity: Activity::default(),
            started: Timestamp::now(),
            gate: gate_requests(&request, &config, config_file.clone()),
            config: Arc::new(config),
            config_file,
            logs,
            run_roots,
            capture_dir,
            write_file,
            rules: request.rules.clone(),
            state: request.state.clone(),
            choices: Choices { llm, source_class: trust.source_class },
            must_stay_offline: request.llm.offline,
            must_stay_fork: trust.source_class == SourceClass::ForkPr,
            policy: trust.policy.with_values(&request.secrets),
            generation: 1,
            analysed: None,
            fresh: Vec::new(),
            unstored: Vec::new(),
            bad_inputs: 0,
            proposal: None,
            interruption: runner.interruption(),
            runner: Arc::new(Mutex::new(runner)),
            allow_unredacted: request.allow_unredacted,
            secrets: request.secrets.clone(),
            request: Arc::new(Mutex::new(request)),
            analyses: Vec::new(),
        };
        warnings.iter().chain(&trust.warning).for_each(|warning| session.warn(warning));
        Ok(session)
    }

    pub fn signal(&self) -> Option<i32> {
        self.interruption.get().copied()
    }

    pub fn is_busy(&self) -> bool {
        self.activity.is_busy()
    }

    pub fn is_offline(&self) -> bool {
        self.choices.llm.offline || self.choices.source_class == SourceClass::ForkPr
    }

    pub fn trust(&mut self, class: SourceClass) -> anyhow::Result<()> {
        let trust = TrustPolicy::resolve(Some(class), self.allow_unredacted, &self.config, &CiJob::detect())?;
        self.choices.source_class = trust.source_class;
        self.policy = trust.policy.with_values(&self.secrets);
        self.generation += 1;
        Ok(())
    }

    /// Masks these values for the rest of the session.
    pub fn keep_secret(&mut self, values: Vec<String>) {
        self.policy = self.policy.clone().with_values(&values);
        self.secrets.extend(values);
    }

    /// The view that is shown gets the answer.
    pub fn ask(&mut self, label: &str, text: &str) -> &mut Input {
        self.input.insert(Input::new(label, text))
    }

    pub fn say(&mut self, message: impl Display) {
        self.tell(message, PLAIN);
    }

    pub fn warn(&mut self, message: impl Display) {
        self.tell(format_args!("warning: {message}"), YELLOW);
    }

    pub fn complain(&mut self, error: impl Display) {
        self.tell(format_args!("error: {error:#}"), RED);
    }

    fn tell(&mut self, message: impl Display, style: Style) {
        if self.messages.len() == KEPT_MESSAGES {
            self.messages.pop_front();
        }
        self.messages.push_back(Message { text: self.scrub(&message.to_string()), style });
        self.unread += 1;
    }

    pub fn scrub(&self, text: &str) -> String {
        Redactor::new(&self.policy).scrub(text)
    }

    /// The result of a task, if it has just come. An error becomes a message.
    pub fn take<T>(&mut self, task: &mut Task<T>) -> Option<T> {
        task.poll()?.map_err(|error| self.complain(error)).ok()
    }

    pub fn analyze(&mut self, paths: Vec<PathBuf>) {
        let (request, config, choices) = (self.request.clone(), self.config.clone(), self.choices.clone());
        let (progress, is_offline) = (Arc::<Progress>::default(), self.is_offline());
        let (shown, secrets) = (Arc::clone(&progress), self.secrets.clone());
        let task = self.activity.start(move |_| {
            let mut request = lock(&request);
            (request.paths, request.llm, request.source_class) =
                (paths, choices.llm, Some(choices.source_class));
            request.secrets = secrets;
            if !is_offline {
                // The caps are for the whole session.
                request.shared_budget = Some(request.budget(&config)?);
            }
            pipeline::analyze(&request, &config, &progress)
        });
        self.analyses.push((task, shown));
    }

    /// What the analysis under way has come to.
    pub fn analysis(&self) -> Option<String> {
        let (_, progress) = self.analyses.first()?;
        let percent =
            progress.bytes_total().and_then(|total| (100 * progress.bytes_read()).checked_div(total));
        Some(percent.map_or("analyzing".to_owned(), |percent| format!("analyzing {}%", percent.min(100))))
    }

    pub fn tick(&mut self) {
        for (mut task, progress) in std::mem::take(&mut self.analyses) {
            if let Some(analyzed) = self.take(&mut task) {
                self.conclude(analyzed);
            } else if task.is_running() {
                self.analyses.push((task, progress));
            }
        }
    }

    fn conclude(&mut self, analyzed: Analyzed) {
        let failed = analyzed.runs.iter().filter(|run| run.report.failed()).count();
        if !analyzed.runs.is_empty() {
            let hint = if self.tab == Tab::Failures { "" } else { "; 1 shows the result" };
            self.say(format_args!(
                "analyzed {}, {failed} with a failure{hint}",
                count(analyzed.runs.len(), "run")
            ));
        }
        analyzed.warnings.iter().for_each(|warning| self.warn(warning));
        analyzed.bad_inputs.iter().chain(&analyzed.internal_errors).for_each(|error| self.complain(error));
        self.bad_inputs = analyzed.bad_inputs.len();
        self.fresh = analyzed.runs.iter().map(|run| run.id.clone()).collect();
        self.unstored.extend(analyzed.runs.into_iter().filter(|run| run.directory.is_none()));
        self.generation += 1;
    }
}

/// Makes gate requests for the same repository and store as the analyses, without their paths.
fn gate_requests(
    request: &Request,
    config: &Config,
    config_file: Option<PathBuf>,
) -> Arc<dyn Fn() -> GateRequest + Send + Sync> {
    let (checkout, labels, output_dir) =
        (request.checkout.clone(), request.labels.clone(), request.output_dir.clone());
    let directory = checkout.repo_dir.unwrap_or(".".into());
    let base =
        checkout.baseline_ref.unwrap_or_else(|| labels.base(config).find(&CiJob::detect(), Some(&directory)));
    let state = request.state.as_ref().map(|state| match &state.location {
        Location::File(path) => path.display().to_string(),
        Location::Postgres(url) => url.clone(),
    });
    Arc::new(move || GateRequest {
        repo_dir: directory.clone(),
        baseline_ref: base.clone(),
        candidate_ref: "HEAD".to_owned(),
        config: config_file.clone(),
        state: state.clone(),
        output_dir: output_dir.clone(),
        labels: labels.clone(),
        ..GateRequest::default()
    })
}
