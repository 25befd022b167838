//! Proves which commit caused a failure, by running the user's command on it and on its parent.
//! See `docs/verify.md`.

mod conclusion;
mod history;
mod search;
mod trial_runner;
mod workspace;

use std::ffi::OsString;
use std::io;
use std::path::Path;

use hound_context::git::{self, GitError, Repository};
use hound_engine::Engine;
use hound_model::{Attempt, Report, Verification};
use hound_redact::Redactor;
use jiff::Timestamp;

pub use conclusion::Conclusion;

use crate::capture::{CommandLine, Limits, Runner};
use history::History;
use search::Search;
use trial_runner::CommandTrials;
use workspace::Workspace;

/// Stands for the uncommitted changes where a commit's hash would, as in `context.suspects`.
const UNCOMMITTED: &str = "";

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
}

pub struct Request<'a> {
    /// Never empty, and never from a log or a report.
    pub command: &'a [OsString],
    /// A folder of the user's checkout. The command runs in the same folder of each temporary one.
    pub directory: &'a Path,
    pub baseline_ref: Option<&'a str>,
    /// How often each deciding commit is run.
    pub repeat: usize,
    pub limits: Limits,
    pub engine: &'a Engine,
    /// Hears of each run, and of what may spoil the result. The text is redacted.
    pub progress: &'a dyn Fn(&str),
}

/// Whatever it returns, the temporary checkouts are gone.
pub fn verify(report: &Report, request: &Request) -> Result<Conclusion, VerifyError> {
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
    history
        .notes
        .iter()
        .for_each(|note| (request.progress)(&Redactor::new(&request.engine.policy).scrub(note)));

    // Made first and dropped last, so that no signal comes between a checkout and its removal.
    let runner = Runner::new()?;
    let workspace = Workspace::new(&root, history.is_checked_out)?;
    if root.join(".gitmodules").is_file() {
        (request.progress)("submodules stay empty in the temporary checkouts");
    }
    let suspect = report.context.suspects.first().map(|suspect| suspect.commit.as_str());
    let command =
        CommandLine::redacted(request.command, &mut Redactor::new(&request.engine.policy)).to_string();
    let trial_runner =
        CommandTrials { request, report, command: &command, workspace: &workspace, runner: &runner };
    let mut search = Search::new(&history, &trial_runner, request.repeat);
    let finding = search.run(suspect, workspace.has_uncommitted())?;

    let verified_at = format!("{:.6}", Timestamp::now());
    let trials = search.trials;
    // A mistyped command must not replace an earlier proof.
    if trials.iter().all(|trial| trial.always(Attempt::NotRun)) {
        return Err(refused(&Redactor::new(&request.engine.policy).scrub(&trials[0].detail)));
    }
    let verification =
        Verification { command: command.clone(), verified_at, trials, ..Verification::default() };
    Ok(Conclusion::new(&finding, &history, verification))
}
