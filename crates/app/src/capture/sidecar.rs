//! The file beside a captured log, as it is written. `context::sidecar` reads it.

use std::path::Path;
use std::time::Instant;

use hound_ingest::read_text;
use hound_redact::Redactor;
use serde::Serialize;
use serde_json::Value;

use super::command_line::CommandLine;
use super::runner::{Ending, Finished};

pub const SCHEMA_VERSION: &str = "1.0";

#[derive(Serialize, Default)]
pub struct Sidecar {
    pub schema_version: &'static str,
    pub source: &'static str,
    pub name: String,
    pub command: CommandLine,
    pub step_name: String,
    /// Null for standard input, and for a command that is still running or whose Hound was killed.
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub timed_out: bool,
    pub cancelled: bool,
    pub started_at: String,
    pub duration_ms: Option<u128>,
    pub cwd: String,
    pub log_file: String,
    pub redacted: bool,
    pub output_truncated: bool,
    pub unsearched_bytes: u64,
    pub output_left_open: bool,
    pub captured_bytes: u64,
    /// Tells a later analysis that the log is still the one that this exit code belongs to.
    pub stored_bytes: u64,
    pub git: Git,
}

#[derive(Serialize, Default)]
pub struct Git {
    branch: String,
    head: String,
}

/// `--output package.log` must not cost the user `package.json`.
pub fn is_sidecar(path: &Path) -> bool {
    let document = read_text(path, 16).ok().and_then(|text| serde_json::from_str::<Value>(&text).ok());
    document.is_some_and(|document| {
        document.get("captured_bytes").is_some() && document.get("log_file").is_some()
    })
}

impl Sidecar {
    pub fn conclude(&mut self, finished: &Finished, started: Instant) {
        let ending = finished.ending;
        self.exit_code = (!self.command.0.is_empty()).then(|| ending.code());
        self.signal = match ending {
            Ending::Killed(signal) | Ending::Interrupted(signal) => Some(signal),
            Ending::Exited(_) | Ending::TimedOut => None,
        };
        self.timed_out = ending == Ending::TimedOut;
        self.cancelled = matches!(ending, Ending::Interrupted(_));
        self.output_left_open = finished.relayed.left_open;
        self.duration_ms = Some(started.elapsed().as_millis());
    }
}

impl Git {
    /// Empty outside a repository.
    pub fn around(directory: &Path, redactor: &mut Redactor) -> Self {
        let Ok(repository) = git2::Repository::discover(directory) else { return Self::default() };
        let Ok(head) = repository.head() else { return Self::default() };
        let branch = String::from_utf8_lossy(if head.is_branch() { head.shorthand_bytes() } else { b"" });
        Self {
            branch: redactor.scrub(&branch),
            head: head.target().map(|id| id.to_string()).unwrap_or_default(),
        }
    }
}
