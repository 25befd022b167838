//! What a command's outputs are connected to, and how Hound reads its end without blocking.

use std::fs::{File, Metadata};
use std::io::{self, IsTerminal, Read, Seek};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::read;
use rustix::fs::{OFlags, fcntl_getfl};

use super::pty::{PseudoTerminal, Terminals};
use crate::capture::relay::{Outlet, Streams, Target};

pub enum Source {
    Pipe(File),
    StandardInput(File),
    Terminal(Arc<PseudoTerminal>),
    /// The command writes to this file itself, and may seek in it, as `pg_dump -Fc` does. Hound only reads along.
    Followed(File),
}

/// Sets the outputs of `command`, and gives a source for each outlet.
pub fn connect(command: &mut Command, outlets: &[Outlet]) -> io::Result<(Vec<Source>, Terminals)> {
    let (mut sources, mut terminals) = (Vec::new(), Terminals::default());
    for &outlet in outlets {
        let special = match outlet.target {
            Target::Terminal => duplicate(outlet.streams)
                .and_then(|real| terminals.open(real))
                .map(|(terminal, device)| (Source::Terminal(terminal), device))
                .ok(),
            Target::File if outlet.streams == Streams::Output => follow_output(),
            Target::File | Target::Pipe => None,
        };
        let (source, writer) = special.map_or_else(pipe, Ok)?;
        match outlet.streams {
            Streams::Output => command.stdout(writer),
            Streams::Error => command.stderr(writer),
            Streams::Both => command.stdout(writer.try_clone()?).stderr(writer),
        };
        sources.push(source);
    }
    Ok((sources, terminals))
}

fn pipe() -> io::Result<(Source, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    // A flood then arrives in turns that two threads can share. The usual size works too.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&reader, 512 * 1024);
    Ok((Source::of_descriptor(reader.into()), writer.into()))
}

/// Standard output is open for writing only, and only Linux can open it anew.
fn follow_output() -> Option<(Source, OwnedFd)> {
    let mut output = duplicate(Streams::Output).ok()?;
    let length = output.metadata().ok().filter(Metadata::is_file)?.len();
    let appends =
        fcntl_getfl(&output).ok()?.contains(OFlags::APPEND) || output.stream_position().ok()? == length;
    let mut file = File::open("/proc/self/fd/1").ok().filter(|_| appends && cfg!(target_os = "linux"))?;
    file.seek(io::SeekFrom::Start(length)).ok()?;
    Some((Source::Followed(file), output.into()))
}

impl Source {
    pub fn of_descriptor(descriptor: OwnedFd) -> Self {
        Self::Pipe(descriptor.into())
    }

    pub fn of_standard_input() -> io::Result<Self> {
        Ok(Self::StandardInput(io::stdin().as_fd().try_clone_to_owned()?.into()))
    }

    /// None if there is nothing for now, and 0 at the end.
    pub fn read(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        if let Self::Followed(file) = self {
            let length = file.read(buffer)?;
            // `> /dev/stdout` empties the file.
            if length == 0 && file.metadata()?.len() < file.stream_position()? {
                file.rewind()?;
                return file.read(buffer).map(|length| (length > 0).then_some(length));
            }
            return Ok((length > 0).then_some(length));
        }
        let descriptor = (*self).as_fd();
        let ready = poll(&mut [PollFd::new(descriptor, PollFlags::POLLIN)], PollTimeout::ZERO);
        match ready.and_then(|count| if count == 0 { Err(Errno::EAGAIN) } else { read(descriptor, buffer) }) {
            Ok(length) => Ok(Some(length)),
            Err(Errno::EAGAIN) => Ok(None),
            Err(Errno::EINTR) => self.read(buffer),
            // How a pseudo-terminal ends.
            Err(Errno::EIO) if !self.is_standard_input() => Ok(Some(0)),
            Err(error) => Err(error.into()),
        }
    }

    pub fn follows_file(&self) -> bool {
        matches!(self, Self::Followed(_))
    }

    /// How much of a followed file is yet to be read.
    pub fn unread_of_file(&self) -> u64 {
        let Self::Followed(file) = self else { return 0 };
        let mut file: &File = file;
        let length = file.metadata().map_or(0, |metadata| metadata.len());
        length.saturating_sub(file.stream_position().unwrap_or(length))
    }

    pub fn is_standard_input(&self) -> bool {
        matches!(self, Self::StandardInput(_))
    }

    /// To be called before output is passed on, which may count on modes that the command has just set.
    pub fn prepare_terminal(&self) {
        if let Self::Terminal(terminal) = self {
            terminal.copy_modes();
        }
    }

    /// Whether the command has turned the terminal's line editing off, as an editor or a REPL does.
    pub fn echoes_keys(&self) -> bool {
        matches!(self, Self::Terminal(terminal) if terminal.is_read_by_key())
    }

    /// Leaves it with a reader that outlives Hound, and ends when the writers do.
    pub fn discard_rest(self) {
        let Ok(descriptor) = self.as_fd().try_clone_to_owned() else { return };
        let mut reader = Command::new("cat");
        reader
            .stdin(descriptor)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .current_dir("/")
            .process_group(0);
        let _ = reader.spawn();
    }
}

impl AsFd for Source {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Pipe(file) | Self::StandardInput(file) | Self::Followed(file) => file.as_fd(),
            Self::Terminal(terminal) => terminal.as_fd(),
        }
    }
}

/// Waits until a source may have something. Gives the one of Hound's own `pipes` whose reader has left, if any.
pub fn wait(sources: &[&Source], pipes: &[Streams], timeout: Duration) -> Option<Streams> {
    let (stdout, stderr) = (io::stdout(), io::stderr());
    let own = |&streams: &Streams| if streams == Streams::Error { stderr.as_fd() } else { stdout.as_fd() };
    let mut watched: Vec<_> = pipes.iter().map(|pipe| PollFd::new(own(pipe), PollFlags::empty())).collect();
    let readable = sources.iter().filter(|source| !source.follows_file());
    watched.extend(readable.map(|source| PollFd::new(source.as_fd(), PollFlags::POLLIN)));
    poll(&mut watched, PollTimeout::try_from(timeout).unwrap_or(PollTimeout::MAX)).ok()?;
    pipes.iter().zip(&watched).find(|(_, watched)| watched.any() == Some(true)).map(|(&pipe, _)| pipe)
}

fn duplicate(streams: Streams) -> io::Result<File> {
    match streams {
        Streams::Error => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        Streams::Output | Streams::Both => io::stdout().as_fd().try_clone_to_owned().map(File::from),
    }
}

pub fn target_of(streams: Streams) -> Target {
    let Ok(output) = duplicate(streams) else { return Target::Pipe };
    match output.metadata().map(|metadata| metadata.file_type()) {
        _ if output.is_terminal() => Target::Terminal,
        Ok(kind) if !kind.is_fifo() && !kind.is_socket() => Target::File,
        _ => Target::Pipe,
    }
}

fn identity(metadata: io::Result<Metadata>) -> Option<(u64, u64)> {
    metadata.ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

fn identity_of(streams: Streams) -> Option<(u64, u64)> {
    identity(duplicate(streams).and_then(|output| output.metadata()))
}

/// As on a terminal, or after `2>&1`.
pub fn outputs_are_one_file() -> bool {
    identity_of(Streams::Output).is_some_and(|output| Some(output) == identity_of(Streams::Error))
}

/// Whether standard output goes to this regular file.
pub fn is_own_output(path: &Path) -> bool {
    path.is_file() && identity(path.metadata()) == identity_of(Streams::Output)
}
