//! Proves whose fault a failure is, by running it on other versions of the code. See `docs/blame.md`.
//!
//! Each failed test, and each failure outside the tests, is a target. For all of them it settles the verdict first,
//! then the commit, then the lines, so that what matters most is known when time runs out:
//!
//! ```text
//! verdict   here: fails, fails, fails      merge base: passes, passes, passes      new
//! commit    bisects between the two        a1b2c3d fails, and its parent passes
//! lines     undoes parts of a1b2c3d        with src/cart.py:41-43 undone, it passes
//! ```
//!
//! The failed tests run together, and each run is kept, so a second target seldom costs another.

mod attempt;
mod case;
mod conclusion;
mod dependencies;
mod environment;
mod history;
mod hunks;
mod manifests;
mod patch;
mod polluter;
mod search;
mod target;
mod trials;
mod venv;
mod watch;
mod wording;
mod workspace;

use std::io;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Context;
use hound_context::git::{self, GitError, Repository};
use hound_engine::Engine;
use hound_model::Report;
use hound_redact::Redactor;

pub use conclusion::Conclusion;
pub use patch::{PatchCheck, check_patch};

use crate::capture::{Limits, Runner, commands};
use crate::history::State;
use crate::render::Run;
use case::Case;
use history::History;
use target::Target;
use trials::Trials;
use workspace::Workspace;

/// Stands for the uncommitted changes where a commit's hash would, as in `context.suspects`.
const UNCOMMITTED: &str = "";
pub const USUAL_BUDGET: Duration = Duration::from_secs(600);
pub const USUAL_REPEAT: u16 = 3;

#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error("cannot use a temporary checkout: {0}")]
    Io(#[from] io::Error),
    #[error("interrupted by signal {0}")]
    Interrupted(i32),
    #[error("the time ran out; raise --prove-budget")]
    OutOfTime,
}

pub struct Request<'a> {
    /// Never empty, and never from a log or a report.
    pub command: &'a [String],
    /// A folder of the user's checkout. The command runs in the same folder of the temporary one.
    pub directory: &'a Path,
    pub baseline_ref: Option<&'a str>,
    /// The command has just failed on the files that are in the checkout now.
    pub is_witnessed: bool,
    /// A shell command that installs a commit's dependencies.
    pub install: Option<String>,
    /// How often each deciding commit is run.
    pub repeat: usize,
    /// For each run.
    pub timeout: Option<Duration>,
    /// For all of them.
    pub budget: Option<Duration>,
    pub cancelled: Option<&'a AtomicBool>,
    pub engine: &'a Engine,
    /// Hears of each run, and of what may spoil the result. The text is redacted.
    pub progress: &'a dyn Fn(&str),
}

impl Request<'_> {
    fn say(&self, text: &str) {
        (self.progress)(&Redactor::new(&self.engine.policy).scrub(text));
    }

    fn limits(&self, left: Option<Duration>) -> Limits {
        const GRACE: Duration = Duration::from_secs(5);
        Limits { timeout: self.timeout.into_iter().chain(left).min(), grace: Some(GRACE) }
    }
}

/// Whatever it returns, the temporary checkout is gone.
pub fn verify(report: &Report, request: &Request) -> Result<Conclusion, VerifyError> {
    with_trials(report, request, |history, trials, targets| {
        let suspect = report.context.suspects.first().map(|suspect| suspect.commit.as_str());
        let mut cases: Vec<_> =
            targets.iter().map(|target| Case::new(target, targets, history, trials)).collect();
        let mut settle = || {
            cases.iter_mut().try_for_each(Case::settle_verdict)?;
            cases.iter_mut().try_for_each(|case| case.settle_commit(suspect))?;
            cases.iter_mut().filter(|case| case.target.leads).try_for_each(Case::settle_hunks)
        };
        match settle() {
            Ok(()) | Err(VerifyError::OutOfTime) => Conclusion::new(&cases, trials.shown_command()),
            Err(error) => Err(error),
        }
    })
}

/// Like [`prove`], for each run whose log `hound log` wrote on this machine. `request` gives all but the command.
pub fn prove_remembered(runs: &mut [Run], request: &Request, state: Option<&State>) -> anyhow::Result<()> {
    for run in runs.iter_mut().filter(|run| run.report.failed()) {
        let remembered = commands::that_wrote(Path::new(&run.report.meta.log_file));
        let remembered = remembered.with_context(|| {
            format!(
                "{} was not written here by `hound log`, or its command holds a secret",
                run.report.meta.log_file
            )
        })?;
        let (command, directory) = (&remembered.words, &remembered.directory);
        let request = Request {
            command,
            directory,
            is_witnessed: remembered.is_on_same_code(),
            install: request.install.clone(),
            ..*request
        };
        verify(&run.report, &request)?.conclude(run, request.engine, state)?;
    }
    Ok(())
}

/// Proves the failure of a command that has just run, and completes its run among `runs`.
pub fn prove(runs: &mut [Run], log: &Path, request: &Request, state: Option<&State>) -> anyhow::Result<()> {
    let is_own = |run: &&mut Run| run.report.failed() && log.ends_with(&run.report.meta.log_file);
    let Some(run) = runs.iter_mut().find(is_own) else { return Ok(()) };
    verify(&run.report, request)?.conclude(run, request.engine, state)
}

fn with_trials<T>(
    report: &Report,
    request: &Request,
    work: impl for<'a> FnOnce(&'a History, &'a Trials<'a>, &'a [Target]) -> Result<T, VerifyError>,
) -> Result<T, VerifyError> {
    let refused = |why: &str| VerifyError::Refused(why.to_owned());
    if !report.failed() {
        return Err(refused("this run has no failure to verify"));
    }
    if report.failure.fingerprint.is_empty() {
        return Err(refused("this run has no fingerprint to compare with; analyze its log again"));
    }
    let root = git::checkout_around(request.directory)
        .ok_or_else(|| refused("there is no Git repository here; name one with --repo-dir"))?;
    let repository = Repository::open(&root)?.redacting(Redactor::new(&request.engine.policy));
    let history = History::read(&repository, report, request.baseline_ref)?;
    history.notes.iter().for_each(|note| request.say(note));

    // Made first and dropped last, so that no signal comes between a checkout and its removal.
    let runner = Runner::new()?;
    let workspace = Workspace::new(&root, history.is_checked_out)?;
    let trials = Trials::new(request, report, &history, &workspace, &runner)?;
    work(&history, &trials, &Target::all(report, &request.engine.rules))
}
