//! Runs one command and keeps its capture. The command line, the MCP server and the console all come here.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use hound_redact::{Policy, Redactor};
use hound_util::sync::lock;

use super::command_line::CommandLine;
use super::folder::Destination;
use super::fresh_reports::{FreshReports, fresh_reports};
use super::relay::{Echo, Output};
use super::runner::{Ending, Finished, Limits, Runner};
use super::shorten::Cap;
use super::store::{Capture, Stored, Subject};

const SIGPIPE: i32 = 13;

pub struct Wrapper<'a> {
    /// The program and its arguments. Without any, Hound's standard input is captured.
    pub words: Vec<OsString>,
    /// Where it runs, if not where Hound does.
    pub directory: Option<&'a Path>,
    pub name: Option<String>,
    pub destination: Destination,
    pub cap: Cap,
    pub limits: Limits,
    pub policy: &'a Policy,
    pub attachment: Attachment<'a>,
}

pub enum Attachment<'a> {
    /// The command has Hound's input, outputs and terminal.
    Foreground(Echo),
    /// It has none of them, and setting `cancelled` stops it. The `watcher` gets what the log gets.
    Background { cancelled: &'a AtomicBool, watcher: Option<Arc<Mutex<dyn Write + Send>>> },
}

/// A command that has ended, and whose log is yet to be completed.
pub struct Ended {
    pub finished: Finished,
    /// What a shell would say of a command that could not be started. The log has it too.
    pub not_started: Option<String>,
    capture: Capture,
    redactor: Redactor,
    directory: PathBuf,
    wants_passing_log: bool,
    words: Vec<OsString>,
}

pub struct Captured {
    pub finished: Finished,
    pub stored: Stored,
    /// The values that the command named as secret. Its reports may hold them too.
    pub secrets: Vec<String>,
    directory: PathBuf,
    started: SystemTime,
}

impl Wrapper<'_> {
    /// Fails only if standard input is to be captured and cannot be read.
    pub fn run(self, runner: &Runner) -> io::Result<Ended> {
        let mut redactor = Redactor::new(self.policy);
        let directory = self.directory.unwrap_or(Path::new(".")).to_owned();
        let subject = Subject {
            command: CommandLine::redacted(&self.words, &mut redactor),
            name: self.name,
            directory: std::path::absolute(&directory).unwrap_or_default(),
        };
        let cap = Cap { interruption: runner.interruption(), ..self.cap };
        let capture = Capture::start(subject, self.destination.clone(), cap, &redactor);
        let (echo, cancelled, watcher) = match self.attachment {
            // After `-o build.log >build.log`, the log is all that the file can hold.
            Attachment::Foreground(_) if self.destination.is_own_output() => (Echo::Nothing, None, None),
            Attachment::Foreground(echo) => (echo, None, None),
            Attachment::Background { cancelled, watcher } => (Echo::Nothing, Some(cancelled), watcher),
        };
        let log: Arc<Mutex<dyn Write + Send>> = Arc::new(Mutex::new(Tee { log: capture.log(), watcher }));
        let output = Output { redactor: redactor.clone(), echo, log: Arc::clone(&log) };

        let mut not_started = None;
        let finished = match self.words.split_first() {
            None => runner.read_stdin(output)?,
            Some((program, arguments)) => {
                let mut command = Command::new(program);
                command.args(arguments);
                if let Some(directory) = self.directory {
                    command.current_dir(directory);
                }
                if cancelled.is_some() {
                    command.stdin(Stdio::null());
                }
                runner.run_until(command, self.limits, output, cancelled).unwrap_or_else(|error| {
                    let (ending, message) = capture.not_started(&error);
                    let _ = writeln!(lock(&log), "{message}");
                    not_started = Some(message);
                    Finished { ending, own_ending: ending, relayed: Default::default() }
                })
            }
        };
        let wants_passing_log = cancelled.is_some() || self.words.is_empty();
        Ok(Ended {
            finished,
            not_started,
            capture,
            redactor,
            directory,
            wants_passing_log,
            words: self.words,
        })
    }
}

impl Ended {
    /// Brings the log within its cap, which can take a while, and completes the sidecar.
    pub fn store(self) -> Captured {
        let Self { finished, capture, mut redactor, directory, wants_passing_log, words, .. } = self;
        let is_needed = (wants_passing_log || finished.ending.code() != 0) && !finished.is_cancelled();
        let started = capture.started_on_disk;
        let stored = capture.finish(&finished, is_needed);
        let CommandLine(shown) = CommandLine::redacted(&words, &mut redactor);
        let has_no_secret = !words.is_empty() && words.iter().eq(shown.iter().map(String::as_str));
        if let Some(log) = stored.log.as_ref().filter(|_| has_no_secret && finished.ending.code() != 0) {
            super::commands::remember(shown, &directory, log);
        }
        Captured { finished, stored, secrets: redactor.learnt_values(), directory, started }
    }
}

impl Finished {
    /// Someone had had enough of it, so there is nothing to explain.
    pub fn is_cancelled(&self) -> bool {
        matches!(self.ending, Ending::Interrupted(_))
            || self.relayed.reader_left && self.ending.code() == 128 + SIGPIPE
    }
}

impl Captured {
    /// What to analyze: the log, and the reports that the command wrote. None if the log was lost.
    pub fn inputs(&self) -> Option<FreshReports> {
        let log = self.stored.log.as_ref()?;
        let mut inputs = fresh_reports(&self.directory, self.started);
        inputs.paths.retain(|path| path.canonicalize().ok() != log.canonicalize().ok());
        inputs.paths.insert(0, log.clone());
        Some(inputs)
    }

    /// What went wrong in keeping the log.
    pub fn warnings(&self) -> Vec<String> {
        let Stored { log, problem, unsearched, .. } = &self.stored;
        let mut warnings = Vec::new();
        if *unsearched > 0 && self.finished.ending.code() != 0 {
            warnings.push(format!(
                "{} MiB of the log's middle were dropped unread, since the search for causes took too long; \
                 raise --max-log-mib to keep them",
                unsearched.div_ceil(1 << 20)
            ));
        }
        if let Some(problem) = problem {
            let instead = log.as_ref().map(|log| format!("; it is in {}", log.display()));
            warnings.push(format!("{problem}{}", instead.unwrap_or_default()));
        }
        warnings
    }
}

struct Tee {
    log: Arc<Mutex<dyn Write + Send>>,
    watcher: Option<Arc<Mutex<dyn Write + Send>>>,
}

impl Write for Tee {
    fn write(&mut self, redacted: &[u8]) -> io::Result<usize> {
        if let Some(watcher) = &self.watcher {
            let _ = lock(watcher).write_all(redacted);
        }
        lock(&self.log).write_all(redacted).map(|()| redacted.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        lock(&self.log).flush()
    }
}
