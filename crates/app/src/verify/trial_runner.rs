//! Runs the command on one commit, and compares its failure with the report's.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::iter;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use aho_corasick::AhoCorasick;
use hound_context::git::LOCATING_VARIABLES;
use hound_engine::CommandExit;
use hound_model::{Attempt, Failure, Report, Trial};
use hound_redact::Redactor;
use hound_util::sync::lock;

use super::search::TrialRunner;
use super::workspace::Workspace;
use super::{Request, VerifyError};
use crate::capture::{Echo, Ending, Output, Runner};
use crate::render;

const SIGINT: i32 = 2;
const LOG: &str = "output.log";
const MOVED_LOG: &str = "moved.log";
/// Where a CI runner might keep its checkouts.
const NEUTRAL_FOLDER: &str = "/builds";

pub struct CommandTrials<'a> {
    pub request: &'a Request<'a>,
    pub report: &'a Report,
    /// As it is shown.
    pub command: &'a str,
    pub workspace: &'a Workspace,
    pub runner: &'a Runner,
}

impl TrialRunner for CommandTrials<'_> {
    fn run(&self, trial: &Trial) -> Result<(Attempt, String), VerifyError> {
        let name = render::commit_name(&trial.commit, &trial.summary);
        let say =
            |text: &str| (self.request.progress)(&Redactor::new(&self.request.engine.policy).scrub(text));
        say(&format!("running on {name}"));
        let (result, detail) = match self.workspace.check_out(&trial.commit)? {
            Ok(()) => self.attempt()?,
            Err(why) => (Attempt::NotRun, why),
        };
        say(&format!("  {}", render::attempts(&[result], &detail)));
        Ok((result, detail))
    }
}

impl CommandTrials<'_> {
    fn attempt(&self) -> Result<(Attempt, String), VerifyError> {
        let log = Arc::new(Mutex::new(Log { file: File::create(self.workspace.file(LOG))?, error: None }));
        let output = Output {
            redactor: Redactor::new(&self.request.engine.policy),
            echo: Echo::Nothing,
            log: log.clone(),
        };
        let ending = match self.runner.run(self.child()?, self.request.limits, output) {
            Ok(finished) => finished.ending,
            Err(error) => return Ok((Attempt::NotRun, format!("cannot start {}: {error}", self.command))),
        };
        match ending {
            Ending::Exited(0) => return Ok((Attempt::Passed, String::new())),
            Ending::Interrupted(signal) | Ending::Killed(signal @ SIGINT) => {
                return Err(VerifyError::Interrupted(signal));
            }
            _ => {}
        }
        lock(&log).error.take().map_or(Ok(()), Err)?;
        self.compare(ending)
    }

    fn child(&self) -> io::Result<Command> {
        let Workspace { origin, tree, .. } = self.workspace;
        let directory = self.request.directory.canonicalize()?;
        let directory: PathBuf =
            tree.join(directory.strip_prefix(origin).unwrap_or(Path::new(""))).components().collect();
        let mut child = Command::new(&self.request.command[0]);
        child.args(&self.request.command[1..]).current_dir(&directory).env("PWD", &directory);
        child.stdin(Stdio::null());
        for name in LOCATING_VARIABLES {
            child.env_remove(name);
        }
        Ok(child)
    }

    /// The run may have been on a runner or in the user's checkout, so the output is read as from each.
    fn compare(&self, ending: Ending) -> Result<(Attempt, String), VerifyError> {
        let Workspace { origin, tree, .. } = self.workspace;
        let neutral = Path::new(NEUTRAL_FOLDER).join(tree.file_name().unwrap_or_default());
        let failure = self.failure_as_in(&neutral, ending)?;
        let in_origin = |file: &str| Path::new(file).starts_with(origin) && !neutral.starts_with(origin);
        if let Some(frame) = failure.stacktrace.iter().find(|it| !it.library && in_origin(&it.file)) {
            let why = format!("it ran {} from your checkout, not from the commit", frame.file);
            return Ok((Attempt::OtherFailure, why));
        }
        let target = &self.report.failure;
        if has_failure(&failure, target) || has_failure(&self.failure_as_in(origin, ending)?, target) {
            return Ok((Attempt::SameFailure, String::new()));
        }
        let detail =
            if ending == Ending::TimedOut { "stopped by --timeout".to_owned() } else { failure.summary };
        Ok((Attempt::OtherFailure, detail))
    }

    /// Diagnoses the output as if the checkout had been at `place`.
    fn failure_as_in(&self, place: &Path, ending: Ending) -> io::Result<Failure> {
        let path = self.workspace.file(MOVED_LOG);
        let mut moved = File::options().read(true).write(true).create(true).truncate(true).open(path)?;
        let tree = AhoCorasick::new([self.workspace.tree.as_os_str().as_encoded_bytes()])
            .map_err(io::Error::other)?;
        let (log, mut writer) = (File::open(self.workspace.file(LOG))?, BufWriter::new(&mut moved));
        tree.try_stream_replace_all(log, &mut writer, &[place.as_os_str().as_encoded_bytes()])?;
        writer.into_inner()?.rewind()?;

        let exit = CommandExit { command: self.command.to_owned(), code: ending.code() };
        let log = hound_engine::Log { name: &self.report.meta.log_file, exit: Some(&exit), baseline: None };
        Ok(self.request.engine.read_log(log, moved)?.0.diagnosis.failure)
    }
}

/// Which of several failures comes first depends on the command, so any may be the one.
fn has_failure(found: &Failure, target: &Failure) -> bool {
    let test = target.failed_tests.first().map(|test| &test.fingerprint).filter(|it| !it.is_empty());
    iter::once(found).chain(&found.others).any(|failure| {
        failure.fingerprint == target.fingerprint
            || failure.failed_tests.iter().any(|it| Some(&it.fingerprint) == test)
    })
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
