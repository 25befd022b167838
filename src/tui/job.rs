//! A command that runs in the background, and is stored as `hound log` would store it.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use hound_app::capture::{
    self, Attachment, Cap, Captured, CommandLine, Destination, Ending, Limits, Wrapper,
};
use hound_app::render::escape;
use hound_engine::Cleaner;
use hound_redact::Redactor;
use hound_util::sync::lock;

use super::session::Session;
use super::task::Task;

const GRACE: Duration = Duration::from_secs(3);
/// For the command to be killed and its log to be stored, when the console ends.
const LAST_WAIT: Duration = Duration::from_secs(10);
const KEPT_LINES: usize = 5000;
const LINE_CHARS: usize = 1000;
/// Of a line that goes on, only the end is kept: a progress bar redraws itself.
const OPEN_LINE_BYTES: usize = 64 * 1024;

pub struct Job {
    /// Redacted.
    pub command: String,
    pub started: Instant,
    pub task: Task<Ran>,
    tail: Arc<Mutex<Tail>>,
}

pub struct Ran {
    pub ending: Ending,
    /// The log, and the reports that the command wrote. None if it has nothing to explain.
    pub inputs: Vec<PathBuf>,
    /// What the command named as secret.
    pub secrets: Vec<String>,
    pub warnings: Vec<String>,
}

impl Job {
    /// `words` is not empty.
    pub fn start(words: Vec<String>, session: &Session) -> Self {
        let command = CommandLine::redacted(&words, &mut Redactor::new(&session.policy)).to_string();
        let tail = Arc::<Mutex<Tail>>::default();
        let (policy, watcher) = (session.policy.clone(), Arc::clone(&tail));
        let destination = Destination::folder(session.capture_dir.clone());
        let cap = Cap::of_mib(Cap::USUAL_MIB, session.rules.clone());
        let runner = Arc::clone(&session.runner);
        let task = session.activity.start(move |cancelled| {
            let wrapper = Wrapper {
                words: words.into_iter().map(OsString::from).collect(),
                directory: None,
                name: None,
                destination,
                cap,
                limits: Limits { timeout: None, grace: Some(GRACE) },
                policy: &policy,
                attachment: Attachment::Background { cancelled, watcher: Some(watcher) },
            };
            Ok(Ran::of(wrapper.run(&lock(&runner))?.store()))
        });
        Self { command, started: Instant::now(), task, tail }
    }

    pub fn tail(&self) -> MutexGuard<'_, Tail> {
        lock(&self.tail)
    }
}

/// However the console ends, the command does not outlive it.
impl Drop for Job {
    fn drop(&mut self) {
        self.task.stop_and_wait(LAST_WAIT);
    }
}

pub fn wanted_terminal(ending: Ending) -> bool {
    let name = |signal| capture::signal_name(signal).unwrap_or_default();
    matches!(ending, Ending::Killed(signal) if ["SIGTTIN", "SIGTTOU"].contains(&name(signal).as_str()))
}

impl Ran {
    fn of(captured: Captured) -> Self {
        let (ending, mut warnings) = (captured.finished.ending, captured.warnings());
        warnings.extend(
            captured.finished.relayed.error.iter().map(|error| format!("some output was lost: {error}")),
        );
        let has_own_ending = !captured.finished.is_cancelled() && !wanted_terminal(ending);
        let inputs = has_own_ending.then(|| captured.inputs()).flatten().unwrap_or_default();
        if let Some(log) = inputs.paths.first().filter(|_| captured.stored.is_shortened) {
            warnings.push(format!("{} lacks part of its middle", log.display()));
        }
        warnings.extend(inputs.warning);
        Self { ending, inputs: inputs.paths, secrets: captured.secrets, warnings }
    }
}

/// The last lines of the output.
#[derive(Default)]
pub struct Tail {
    lines: VecDeque<String>,
    /// How many came before them.
    pub dropped: usize,
    open_line: Vec<u8>,
    cleaner: Cleaner,
}

impl Write for Tail {
    fn write(&mut self, redacted: &[u8]) -> io::Result<usize> {
        self.add(redacted);
        Ok(redacted.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Tail {
    fn add(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if !self.open_line.is_empty() {
                self.lines.pop_back();
            }
            self.open_line.extend_from_slice(piece);
            let shown = String::from_utf8_lossy(self.cleaner.clean(&self.open_line).text);
            self.lines.push_back(escape::clip(&shown, LINE_CHARS).into_owned());
            let kept = if piece.ends_with(b"\n") { 0 } else { OPEN_LINE_BYTES };
            self.open_line.drain(..self.open_line.len().saturating_sub(kept));
            if self.lines.len() > KEPT_LINES {
                self.lines.pop_front();
                self.dropped += 1;
            }
        }
    }

    /// How many lines there have been.
    pub fn end(&self) -> usize {
        self.dropped + self.lines.len()
    }

    /// The lines before the one with this index, last first.
    pub fn before(&self, end: usize) -> impl Iterator<Item = &String> {
        self.lines.iter().take(end.saturating_sub(self.dropped)).rev()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_shows_unfinished_lines_and_forgets_old_ones() {
        let mut tail = Tail::default();
        for bytes in ["one\n\x1b[31m..", ".\x1b[0m\n10%", "\r90%"] {
            tail.add(bytes.as_bytes());
        }
        assert_eq!(tail.before(tail.end()).collect::<Vec<_>>(), ["90%", "...", "one"]);
        tail.add("\n".repeat(KEPT_LINES).as_bytes());
        assert_eq!((tail.dropped, tail.lines.len()), (2, KEPT_LINES));
    }
}
