//! A capture: the log of one command, and the sidecar that says how it ended.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Instant, SystemTime};

use hound_redact::Redactor;
use hound_util::atomic;
use hound_util::sync::lock;
use jiff::Timestamp;

use super::command_line::CommandLine;
use super::folder::Destination;
use super::log_file::LogFile;
use super::runner::{Ending, Finished};
use super::shorten::Cap;
use super::sidecar::{Git, SCHEMA_VERSION, Sidecar, is_sidecar};

/// What is captured.
pub struct Subject {
    /// Redacted. Empty for standard input.
    pub command: CommandLine,
    pub name: Option<String>,
    /// Where it runs.
    pub directory: PathBuf,
}

pub struct Capture {
    destination: Destination,
    path: PathBuf,
    log: Arc<Mutex<LogFile>>,
    sidecar: Sidecar,
    redactor: Redactor,
    started: Instant,
    /// By the file system's clock, which is coarser than the system's and may be another machine's.
    pub started_on_disk: SystemTime,
}

pub struct Stored {
    /// The log, with its sidecar beside it.
    pub log: Option<PathBuf>,
    /// Why it is not where it should be.
    pub problem: Option<String>,
    pub is_shortened: bool,
    /// Bytes that were dropped without a search for causes.
    pub unsearched: u64,
}

impl Capture {
    /// Never fails: what goes wrong is told by [`Self::finish`].
    pub fn start(subject: Subject, destination: Destination, cap: Cap, redactor: &Redactor) -> Self {
        let (Subject { command, name, directory }, mut redactor) = (subject, redactor.clone());
        let name = redactor.scrub(name.as_deref().or(command.program()).unwrap_or("stdin"));
        let (git, now) = (Git::around(&directory, &mut redactor), Timestamp::now());
        let (path, prepared) = destination.first_path(&name, now);
        let log = LogFile::create(&path, prepared, cap);
        let created =
            path.metadata().and_then(|metadata| metadata.modified()).ok().filter(|_| log.is_sound());
        let sidecar = Sidecar {
            schema_version: SCHEMA_VERSION,
            source: if command.0.is_empty() { "stdin" } else { "command" },
            step_name: command.to_string(),
            started_at: format!("{now:.6}"),
            cwd: redactor.scrub(&directory.to_string_lossy()),
            redacted: redactor.policy().is_enabled(),
            name,
            command,
            git,
            ..Sidecar::default()
        };
        let is_sound = log.is_sound();
        let (log, started_on_disk) = (Arc::new(Mutex::new(log)), created.unwrap_or_else(SystemTime::now));
        let mut capture =
            Self { destination, path, log, sidecar, redactor, started: Instant::now(), started_on_disk };
        if is_sound {
            let _ = capture.write_sidecar();
        }
        capture
    }

    pub fn log(&self) -> Arc<Mutex<dyn Write + Send>> {
        self.log.clone()
    }

    /// What a shell would say of a command that cannot be started, with a shell's code.
    pub fn not_started(&self, error: &io::Error) -> (Ending, String) {
        let program = self.sidecar.command.0.first().map_or("", String::as_str);
        let is_script = program.contains('/') && Path::new(&self.sidecar.cwd).join(program).is_file();
        let (code, message) = match error.kind() {
            ErrorKind::NotFound if is_script => {
                (127, format!("{program}: bad interpreter: No such file or directory"))
            }
            ErrorKind::NotFound => (127, format!("{program}: command not found")),
            _ => (126, format!("{program}: {error}")),
        };
        (Ending::Exited(code), message)
    }

    /// If the destination has failed and the log is `needed`, it goes to the system's temporary folder.
    pub fn finish(mut self, finished: &Finished, needed: bool) -> Stored {
        self.sidecar.conclude(finished, self.started);
        // The command may have named one of its own words as secret.
        if !self.redactor.learnt_values().is_empty() {
            self.sidecar.command = CommandLine::redacted(&self.sidecar.command.0, &mut self.redactor);
            self.sidecar.step_name = self.sidecar.command.to_string();
        }
        // Shortening a large log takes a while, and a runner that cancels a job does not wait for it.
        if self.file().is_sound() {
            let _ = self.write_sidecar();
        }
        let passed = self.sidecar.exit_code == Some(0);
        let settled = self.file().finish(passed, || self.destination.prepare());
        let settled = match self.destination.last_path(&self.path) {
            Some(path) => self.destination.prepare().and_then(|()| self.move_to(path)),
            None => settled,
        };
        let problem = settled.and_then(|()| self.write_sidecar()).err();
        let problem =
            problem.map(|error| format!("cannot store the log as {}: {error}", self.path.display()));
        let is_stored = problem.is_none() || (needed && self.rescue().is_ok());
        let is_shortened = self.file().is_shortened;
        let unsearched = self.file().unsearched;
        Stored { log: is_stored.then_some(self.path), problem, is_shortened, unsearched }
    }

    fn move_to(&mut self, path: PathBuf) -> io::Result<()> {
        let first = std::mem::replace(&mut self.path, path);
        self.file().move_to(&self.path)?;
        let _ = [first.with_extension("json"), first].map(fs::remove_file);
        Ok(())
    }

    fn rescue(&mut self) -> io::Result<()> {
        let folder = tempfile::Builder::new().prefix("hound-").tempdir()?;
        self.path = folder.path().join("command.log");
        self.file().move_to(&self.path)?;
        self.write_sidecar()?;
        let _ = folder.keep();
        Ok(())
    }

    fn file(&self) -> MutexGuard<'_, LogFile> {
        lock(&self.log)
    }

    fn write_sidecar(&mut self) -> io::Result<()> {
        let path = self.path.with_extension("json");
        if path.exists() && !is_sidecar(&path) {
            return Err(io::Error::other(format!("its sidecar would replace {}", path.display())));
        }
        let (received, is_shortened, unsearched) = {
            let file = self.file();
            (file.received, file.is_shortened, file.unsearched)
        };
        (self.sidecar.captured_bytes, self.sidecar.output_truncated) = (received, is_shortened);
        self.sidecar.unsearched_bytes = unsearched;
        self.sidecar.stored_bytes = self.path.metadata()?.len();
        self.sidecar.log_file = self.redactor.scrub(&self.path.to_string_lossy());
        atomic::write(&path, (serde_json::to_string_pretty(&self.sidecar)? + "\n").as_bytes())
    }
}
