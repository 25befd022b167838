//! A command and its job object. The console gives Ctrl-C to every process, so nothing is passed on.

use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::Duration;

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};
use signal_hook::consts::SIGINT;
use signal_hook::{SigId, flag, low_level};
use winapi_util::{HandleRef, file};

use super::{Group, Received};
use crate::capture::relay::{Outlet, Streams, Target};
use crate::capture::runner::Ending;

const POLL: Duration = Duration::from_millis(50);
const READ_POLL: Duration = Duration::from_millis(2);
/// No larger than the buffer of whoever reads a [`Source`].
const CHUNK: usize = 64 * 1024;
const QUEUED_CHUNKS: usize = 8;
/// The code of a command whose status cannot be had.
const UNKNOWN_STATUS: i32 = 255;

pub struct Process(Box<dyn ChildWrapper>);

impl Process {
    pub fn spawn(command: Command, _group: Group) -> io::Result<Self> {
        CommandWrap::from(command).wrap(JobObject).spawn().map(Self)
    }

    pub fn poll(&mut self, _catch_up: impl FnOnce(&Self)) -> Option<Ending> {
        let status = self.0.try_wait().transpose()?;
        Some(Ending::Exited(status.ok().and_then(|status| status.code()).unwrap_or(UNKNOWN_STATUS)))
    }

    pub fn pass_on(&mut self, _received: Received) {}

    pub fn terminate(&mut self) {
        self.kill();
    }

    pub fn kill(&mut self) {
        let _ = self.0.start_kill();
    }

    pub fn is_gone(&mut self) -> bool {
        self.kill();
        true
    }
}

pub struct Signals(SigId);

impl Signals {
    pub fn listen(
        _shares_group: bool,
        mut on_signal: impl FnMut(Received) + Send + 'static,
    ) -> io::Result<Self> {
        let pressed = Arc::new(AtomicBool::new(false));
        let listening = Self(flag::register(SIGINT, Arc::clone(&pressed))?);
        thread::Builder::new().spawn(move || {
            while Arc::strong_count(&pressed) > 1 {
                if pressed.swap(false, Ordering::SeqCst) {
                    on_signal(Received { signal: SIGINT, is_from_key: true });
                }
                thread::sleep(POLL);
            }
        })?;
        Ok(listening)
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        low_level::unregister(self.0);
    }
}

pub fn asks_to_stop(signal: i32) -> bool {
    signal == SIGINT
}

pub fn signal_name(_signal: i32) -> Option<String> {
    None
}

pub fn end_as_interrupted() {}

pub fn is_at_terminal() -> bool {
    false
}

fn handle(streams: Streams) -> HandleRef {
    if streams == Streams::Error { HandleRef::stderr() } else { HandleRef::stdout() }
}

pub fn target_of(streams: Streams) -> Target {
    let is_terminal =
        if streams == Streams::Error { io::stderr().is_terminal() } else { io::stdout().is_terminal() };
    match file::typ(handle(streams)) {
        _ if is_terminal => Target::Terminal,
        Ok(kind) if kind.is_disk() => Target::File,
        _ => Target::Pipe,
    }
}

/// Pipes cannot be compared, and count as two.
pub fn outputs_are_one_file() -> bool {
    let identity = |streams| {
        file::information(handle(streams)).ok().map(|file| (file.volume_serial_number(), file.file_index()))
    };
    match [Streams::Output, Streams::Error].map(target_of) {
        [Target::Terminal, Target::Terminal] => true,
        // If that cannot be told, they count as one, whose text is masked.
        [Target::File, Target::File] => identity(Streams::Output) == identity(Streams::Error),
        _ => false,
    }
}

/// A shell here keeps others from opening the file that it redirects to.
pub fn is_own_output(_path: &Path) -> bool {
    false
}

/// The command writes to pipes, even at a console.
pub struct Terminals;

impl Terminals {
    pub fn attend(&mut self, _process: &Process) -> bool {
        false
    }
}

pub fn connect(command: &mut Command, outlets: &[Outlet]) -> io::Result<(Vec<Source>, Terminals)> {
    let mut sources = Vec::new();
    for outlet in outlets {
        let (reader, writer) = io::pipe()?;
        match outlet.streams {
            Streams::Output => command.stdout(writer),
            Streams::Error => command.stderr(writer),
            Streams::Both => command.stdout(writer.try_clone()?).stderr(writer),
        };
        sources.push(Source::start(reader, false)?);
    }
    Ok((sources, Terminals))
}

/// A pipe cannot be polled, so a thread reads it.
pub struct Source {
    chunks: Receiver<io::Result<Vec<u8>>>,
    is_standard_input: bool,
}

impl Source {
    fn start(mut reader: impl Read + Send + 'static, is_standard_input: bool) -> io::Result<Self> {
        let (queue, chunks) = mpsc::sync_channel(QUEUED_CHUNKS);
        thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; CHUNK];
            loop {
                let read = reader.read(&mut buffer).map(|length| buffer[..length].to_vec());
                let is_last = !read.as_ref().is_ok_and(|chunk| !chunk.is_empty());
                if queue.send(read).is_err() || is_last {
                    return;
                }
            }
        })?;
        Ok(Self { chunks, is_standard_input })
    }

    pub fn of_standard_input() -> io::Result<Self> {
        Self::start(io::stdin(), true)
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        match self.chunks.try_recv() {
            Ok(chunk) => chunk?.as_slice().read(buffer).map(Some),
            Err(TryRecvError::Empty) => Ok(None),
            Err(TryRecvError::Disconnected) => Ok(Some(0)),
        }
    }

    pub fn follows_file(&self) -> bool {
        false
    }

    pub fn unread_of_file(&self) -> u64 {
        0
    }

    pub fn is_standard_input(&self) -> bool {
        self.is_standard_input
    }

    pub fn prepare_terminal(&self) {}

    pub fn echoes_keys(&self) -> bool {
        false
    }

    /// Windows has no SIGPIPE, so whatever still writes to the pipe lives on.
    pub fn discard_rest(self) {}
}

pub fn wait(_sources: &[&Source], _pipes: &[Streams], timeout: Duration) -> Option<Streams> {
    thread::sleep(timeout.min(READ_POLL));
    None
}
