//! Where Hound's own outputs lead, and so who reads what is passed on.

use std::io::{self, ErrorKind, Write};
use std::thread;
use std::time::Duration;

use hound_context::ci;
use serde::{Deserialize, Serialize};

use crate::capture::process;

/// Which of the command's outputs take one way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Streams {
    Output,
    Error,
    /// As on a terminal, or after `2>&1`. The command gets one descriptor for both, which keeps their order.
    Both,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    Terminal,
    /// Or a socket.
    Pipe,
    /// Or a device such as `/dev/null`.
    File,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    /// It may want data, which a mask would corrupt.
    Program,
    Log,
    Person,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Outlet {
    pub streams: Streams,
    pub target: Target,
}

impl Outlet {
    /// Standard output comes first.
    pub fn all() -> Vec<Self> {
        match process::outputs_are_one_file() {
            true => vec![Self::of(Streams::Both)],
            false => vec![Self::of(Streams::Output), Self::of(Streams::Error)],
        }
    }

    /// What is piped in is a log, so a file gets it masked.
    pub fn for_standard_input() -> Self {
        match Self::all()[0] {
            file @ Self { target: Target::File, .. } => Self { streams: Streams::Both, ..file },
            other => other,
        }
    }

    fn of(streams: Streams) -> Self {
        Self { streams, target: process::target_of(streams) }
    }

    /// None for standard output that goes by itself to a file: that is the command's product, not its log.
    pub fn reader(self) -> Option<Reader> {
        match (self.target, self.streams) {
            (Target::File, Streams::Output) => None,
            (Target::Pipe, Streams::Output) => Some(Reader::Program),
            (Target::Terminal, _) => Some(Reader::Person),
            _ => Some(Reader::Log),
        }
    }

    /// Whether a runner that obeys `::add-mask::` reads this. No runner reads a file.
    pub fn leads_to_runner(self) -> bool {
        self.target != Target::File && ci::var("GITHUB_ACTIONS") == "true"
    }

    pub fn write(self, bytes: &[u8]) -> io::Result<()> {
        match self.streams {
            Streams::Error => write_patiently(io::stderr(), bytes),
            Streams::Output | Streams::Both => write_patiently(io::stdout(), bytes),
        }
    }
}

fn write_patiently(mut sink: impl Write, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match patiently(|| sink.write(bytes))? {
            0 => return Err(ErrorKind::WriteZero.into()),
            written => bytes = &bytes[written..],
        }
    }
    patiently(|| sink.flush())
}

/// Node.js and others leave the descriptors that they share with Hound non-blocking.
fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(Duration::from_millis(2)),
            result => return result,
        }
    }
}
