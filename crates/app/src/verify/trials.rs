//! Runs commands on versions of the code, and keeps what each run showed.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use aho_corasick::AhoCorasick;
use hound_context::checkout::imports::Language;
use hound_context::git::{Commit, Repository};
use hound_engine::CommandExit;
use hound_model::{Failure, Kind, Report, TestTotals};
use hound_redact::Redactor;
use hound_util::sync::lock;

use super::environment::Environment;
use super::history::History;
use super::watch::Watch;
use super::workspace::{Version, Workspace};
use super::{Request, UNCOMMITTED, VerifyError, dependencies, manifests};
use crate::capture::{CommandLine, Echo, Ending, Output, Runner};
use crate::render::commit_name;
use crate::rerun::Invocation;

const SIGINT: i32 = 2;
const LOG: &str = "output.log";
const MOVED_LOG: &str = "moved.log";
const MAX_LOG_MIB: u64 = 64;
/// Where a CI runner might keep its checkouts.
const NEUTRAL_FOLDER: &str = "/builds";
/// A command with one of these words installs its own dependencies.
const INSTALLERS: [&str; 5] = ["install", "ci", "sync", "tox", "nox"];

/// What one run of a command showed.
#[derive(Default)]
pub struct Observed {
    /// Why it shows nothing.
    pub obstacle: Option<String>,
    pub exited_with_zero: bool,
    /// Its failure as it reads on a runner, and as it reads in the user's checkout.
    pub failures: Vec<Failure>,
    /// It may have failures that are not listed.
    pub is_partial: bool,
    pub tests: Option<TestTotals>,
    /// The lines with which Go, which counts nothing, says that a test passed.
    pub passes: Vec<String>,
    /// The names of the TAP assertions that passed. Many have one name, such as `should be equal`.
    pub shared_names: HashSet<String>,
    /// A source file of the user's checkout that it used.
    pub leak: Option<String>,
}

type RunsOf = HashMap<(Version, Vec<String>), Vec<Rc<Observed>>>;

pub struct Trials<'a> {
    pub request: &'a Request<'a>,
    pub workspace: &'a Workspace,
    pub repository: Repository,
    /// None if the command cannot be narrowed.
    pub invocation: Option<Invocation>,
    /// The run that failed counted its tests.
    pub counts_tests: bool,
    history: &'a History,
    runner: &'a Runner,
    environment: Environment,
    /// The commit whose dependencies the user has.
    newest: Rc<Commit>,
    changed_sources: Vec<String>,
    deadline: Option<Instant>,
    runs: RefCell<RunsOf>,
    /// What the last run was on.
    announced: RefCell<Option<Version>>,
    /// The commit whose dependencies the temporary checkout has.
    installed: RefCell<Option<Rc<Commit>>>,
    with_leftovers: Cell<bool>,
}

impl<'a> Trials<'a> {
    pub fn new(
        request: &'a Request,
        report: &Report,
        history: &'a History,
        workspace: &'a Workspace,
        runner: &'a Runner,
    ) -> Result<Self, VerifyError> {
        let repository = workspace.repository()?;
        let newest =
            if workspace.has_uncommitted() { workspace.id(UNCOMMITTED) } else { &history.checked_out };
        let newest = repository
            .commit(newest)
            .ok_or_else(|| VerifyError::Refused(format!("{newest} cannot be read")))?;
        let changes =
            repository.commit(&history.base).and_then(|base| repository.changes(&base, &newest).ok());
        let changed_sources = changes
            .into_iter()
            .flatten()
            .map(|change| change.path)
            .filter(|path| Language::of(path).is_some());
        let files = repository.files_at(&newest).unwrap_or_default();
        Ok(Self {
            environment: Environment::new(workspace, request.directory, &files, request.install.is_some())?,
            invocation: Invocation::of(request.command, Some(request.directory)),
            counts_tests: report
                .sources
                .iter()
                .any(|source| source.is_log() && source.tests.is_some_and(|tests| tests.total > 0)),
            changed_sources: changed_sources.collect(),
            deadline: request.budget.and_then(|budget| Instant::now().checked_add(budget)),
            runs: RefCell::default(),
            announced: RefCell::default(),
            installed: RefCell::default(),
            with_leftovers: Cell::new(false),
            request,
            workspace,
            repository,
            history,
            runner,
            newest,
        })
    }

    pub fn shown_command(&self) -> String {
        CommandLine::redacted(self.request.command, &mut Redactor::new(&self.request.engine.policy))
            .to_string()
    }

    /// Where the command runs, from the top of the checkout.
    pub fn folder(&self) -> &Path {
        self.environment.directory.strip_prefix(&self.workspace.tree).unwrap_or(Path::new(""))
    }

    pub fn commit(&self, commit: &str) -> Option<Rc<Commit>> {
        self.repository.commit(self.workspace.id(commit))
    }

    /// The file as that commit has it.
    pub fn content(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        self.repository.bytes(&self.repository.file_at(&*self.commit(commit)?, path).ok()??).ok()
    }

    /// The packages of which a run on `commit` has other versions than it asks for.
    pub fn wrong_packages(&self, commit: &str) -> Vec<String> {
        let commit =
            self.commit(commit).filter(|_| self.request.install.is_none() && !self.command_installs());
        commit
            .map(|commit| manifests::changed_packages(&self.repository, &commit, &self.newest))
            .into_iter()
            .flatten()
            .collect()
    }

    fn command_installs(&self) -> bool {
        let mut words = self.request.command.iter().flat_map(|word| word.split([' ', '\n']));
        let is_script = self.request.command.windows(2).any(|pair| pair[0] == "run" || pair[0] == "make");
        !is_script && words.any(|word| INSTALLERS.contains(&word))
    }

    /// An ignored file that the runs have been given, and that may have been built from the change.
    pub fn leftover(&self) -> Option<&String> {
        self.workspace.untracked.leftovers.first().filter(|_| self.with_leftovers.get())
    }

    /// Starts afresh with copies of the checkout's ignored files. False if there are none, or it has them already.
    pub fn add_leftovers(&self) -> bool {
        let adds = !self.workspace.untracked.leftovers.is_empty() && !self.with_leftovers.replace(true);
        if adds {
            self.request.say("trying again with copies of the files that Git ignores");
            self.runs.borrow_mut().clear();
            self.installed.take();
        }
        adds
    }

    /// The `nth` run of the command on the version, counted from 0, and whether it was made for this call.
    pub fn run(
        &self,
        version: &Version,
        words: &[String],
        nth: usize,
    ) -> Result<(Rc<Observed>, bool), VerifyError> {
        let key = (version.clone(), words.to_vec());
        if let Some(known) = self.runs.borrow().get(&key).and_then(|runs| runs.get(nth)) {
            return Ok((known.clone(), false));
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(VerifyError::OutOfTime);
        }
        if self.announced.replace(Some(version.clone())).as_ref() != Some(version) {
            let name = match self.history.summaries.get(&version.commit) {
                Some(summary) => commit_name(&version.commit, summary),
                None => "the patched code".to_owned(),
            };
            let edits = if version.edits.is_empty() { "" } else { ", with some files changed" };
            self.request.say(&format!("running on {name}{edits}"));
        }
        let observed = Rc::new(match self.prepare(version)? {
            Ok(()) => self.observe(words)?,
            Err(why) => Observed { obstacle: Some(why), ..Observed::default() },
        });
        self.runs.borrow_mut().entry(key).or_default().push(observed.clone());
        Ok((observed, true))
    }

    /// What the command prints, for one that is run for that alone.
    pub fn output(&self, version: &Version, words: &[String]) -> Result<String, VerifyError> {
        let has_run = self.prepare(version)?.is_ok() && self.execute(words)?.is_ok();
        Ok(if has_run { self.last_output() } else { String::new() })
    }

    fn last_output(&self) -> String {
        hound_ingest::read_text(&self.workspace.file(LOG), MAX_LOG_MIB).unwrap_or_default()
    }

    fn prepare(&self, version: &Version) -> Result<Result<(), String>, VerifyError> {
        let (workspace, with_leftovers) = (self.workspace, self.with_leftovers.get());
        let own = self.commit(&version.commit).unwrap_or_else(|| self.newest.clone());
        let differ = |other: &Commit| {
            self.request
                .install
                .as_ref()
                .map(|_| manifests::changed_packages(&self.repository, &own, other))
                .unwrap_or_default()
        };
        let is_installed = self.installed.borrow().as_ref().is_some_and(|commit| differ(commit).is_empty());
        let targets = workspace.untracked.cargo_targets.iter().map(|path| format!("/{path}")).collect();
        let kept = if is_installed { workspace.untracked.kept(with_leftovers) } else { targets };
        let checked_out = workspace.check_out(version, &kept)?;
        if is_installed || checked_out.is_err() {
            return Ok(checked_out);
        }
        self.installed.take();
        let packages = differ(&self.newest);
        self.environment.reset()?;
        dependencies::lend(workspace, packages.is_empty() && !self.command_installs())?;
        if with_leftovers {
            dependencies::copy_all(&workspace.untracked.leftovers, workspace)?;
        }
        if let Some(install) = self.request.install.clone().filter(|_| !packages.is_empty()) {
            self.request.say("  installing its dependencies");
            let shell = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] }.map(str::to_owned);
            if self.execute(&[&shell[..], &[install]].concat())? != Ok(Ending::Exited(0)) {
                let output = self.last_output();
                return Ok(Err(format!(
                    "its dependencies could not be installed: {}",
                    output.trim_end().lines().last().unwrap_or_default()
                )));
            }
        }
        self.installed.replace(Some(own));
        Ok(Ok(()))
    }

    /// The inner error says why it could not be started.
    fn execute(&self, words: &[String]) -> Result<Result<Ending, String>, VerifyError> {
        let log = Arc::new(Mutex::new(Log { file: File::create(self.workspace.file(LOG))?, error: None }));
        let output = Output {
            redactor: Redactor::new(&self.request.engine.policy),
            echo: Echo::Nothing,
            log: log.clone(),
        };
        let limits = self
            .request
            .limits(self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())));
        let ending = match self.runner.run_until(
            self.environment.command(words),
            limits,
            output,
            self.request.cancelled,
        ) {
            Ok(finished) => finished.ending,
            Err(error) => return Ok(Err(format!("cannot start {}: {error}", words[0]))),
        };
        lock(&log).error.take().map_or(Ok(()), Err)?;
        match ending {
            Ending::Interrupted(signal) | Ending::Killed(signal @ SIGINT) => {
                Err(VerifyError::Interrupted(signal))
            }
            Ending::TimedOut if limits.timeout != self.request.timeout => Err(VerifyError::OutOfTime),
            ending => Ok(Ok(ending)),
        }
    }

    fn observe(&self, words: &[String]) -> Result<Observed, VerifyError> {
        let Workspace { origin, tree, .. } = self.workspace;
        let watch = Watch::start(origin, &self.changed_sources);
        let ending = match self.execute(words)? {
            Ok(ending) => ending,
            Err(why) => return Ok(Observed { obstacle: Some(why), ..Observed::default() }),
        };
        let mut observed = Observed {
            exited_with_zero: ending == Ending::Exited(0),
            leak: watch.opened(),
            ..Observed::default()
        };
        let neutral = Path::new(NEUTRAL_FOLDER).join(tree.file_name().unwrap_or_default());
        for place in [&neutral, origin] {
            let hound_engine::Reading { diagnosis, sources, .. } = self.read_as_in(place, ending)?;
            (observed.tests, observed.is_partial) = (sources[0].tests, diagnosis.analysis.partial);
            observed.failures.extend(Some(diagnosis.failure).filter(|failure| failure.kind != Kind::None));
        }
        if let Some(failure) = observed.failures.first_mut() {
            let is_users =
                |file: &&String| Path::new(file).starts_with(origin) && !neutral.starts_with(origin);
            let mut files = failure.stacktrace.iter().filter(|frame| !frame.library).map(|frame| &frame.file);
            observed.leak = observed.leak.or(files.find(is_users).cloned());
            if ending == Ending::TimedOut {
                "stopped by --timeout".clone_into(&mut failure.summary);
            }
        }
        let output = self.last_output();
        observed.passes = output
            .lines()
            .filter_map(|line| Some(line.split_once("--- PASS: ")?.1.split(' ').next()?.to_owned()))
            .collect();
        observed.shared_names = output
            .lines()
            .filter_map(|line| Some(line.strip_prefix("ok ")?.split_once(' ')?.1.to_owned()))
            .collect();
        Ok(observed)
    }

    /// Diagnoses the output as if the checkout had been at `place`.
    fn read_as_in(&self, place: &Path, ending: Ending) -> io::Result<hound_engine::Reading> {
        let mut moved = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .open(self.workspace.file(MOVED_LOG))?;
        let tree = AhoCorasick::new([self.workspace.tree.as_os_str().as_encoded_bytes()])
            .map_err(io::Error::other)?;
        let (log, mut writer) = (File::open(self.workspace.file(LOG))?, BufWriter::new(&mut moved));
        tree.try_stream_replace_all(log, &mut writer, &[place.as_os_str().as_encoded_bytes()])?;
        writer.into_inner()?.rewind()?;
        // The output of a pass is read like a bare log, for its totals and for any failure that a script let go.
        let exit = Some(CommandExit { command: self.shown_command(), code: ending.code() })
            .filter(|exit| exit.code != 0);
        let log = hound_engine::Log { name: LOG, exit: exit.as_ref(), baseline: None };
        Ok(self.request.engine.read_log(log, moved)?.0)
    }
}

/// Keeps its first error, since a log with a gap would be taken for another failure.
struct Log {
    file: File,
    error: Option<io::Error>,
}

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.error.is_none() {
            self.error = self.file.write_all(bytes).err();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
