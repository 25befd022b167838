//! An input that has been found but not yet opened.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::archive::Member;
use super::select::Hint;
use super::stream::{Budget, Joined, Stream};

/// Why an input is not used. The caller puts its name in front.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("is empty")]
    Empty,
    #[error("is {0}, not a log or report")]
    Binary(&'static str),
    #[error("{0}")]
    Damaged(String),
    #[error("holds no logs or reports")]
    NothingInside,
    #[error("{0}")]
    Skipped(Skip),
}

impl From<io::Error> for InputError {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error)
    }
}

/// Why a file that was read without trouble is left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Skip {
    /// One of the many files in a directory that nobody takes for a log; not worth a word.
    #[error("is not a log")]
    Unrelated,
    #[error("is an XML, HTML or JSON document, but no report that Hound knows")]
    NotAReport,
    #[error("is a symbolic link")]
    Symlink,
}

pub struct Input {
    /// The name to show.
    pub name: String,
    pub(super) hint: Hint,
    /// The user named this very file, rather than a directory or archive that holds it.
    pub(super) named: bool,
    /// Read one after the other. Several only for the steps of one GitHub job.
    pub(super) parts: Vec<Part>,
    pub(super) budget: Budget,
}

pub(super) enum Part {
    File { path: PathBuf, size: u64 },
    Member(Member),
    Pipe(Stream),
}

impl Input {
    /// A log that is not a file.
    pub fn of_stream(name: String, log: impl Read + Send + 'static) -> Self {
        let parts = vec![Part::Pipe(Box::new(log))];
        Self { name, hint: Hint::Log, named: true, parts, budget: Budget::default() }
    }

    /// The file, if the input is a file of its own.
    pub fn path(&self) -> Option<&Path> {
        match self.parts.as_slice() {
            [Part::File { path, .. }] => Some(path),
            _ => None,
        }
    }

    /// The bytes that opening and reading it will count as progress; unknown for a pipe.
    pub fn size(&self) -> Option<u64> {
        self.parts.iter().map(Part::size).sum()
    }
}

impl Part {
    fn size(&self) -> Option<u64> {
        match self {
            Self::File { size, .. } => Some(*size),
            Self::Member(member) => Some(member.size),
            Self::Pipe(_) => None,
        }
    }

    fn open(self) -> io::Result<Stream> {
        match self {
            Self::File { path, .. } => Ok(Box::new(File::open(path)?)),
            Self::Member(member) => member.open(),
            Self::Pipe(stream) => Ok(stream),
        }
    }

    pub(super) fn open_all(mut parts: Vec<Self>) -> io::Result<Box<dyn Read + Send>> {
        match parts.len() {
            1 => parts.remove(0).open(),
            _ => Ok(Box::new(Joined::new(parts.into_iter().map(Self::open)))),
        }
    }
}
