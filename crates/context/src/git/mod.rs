//! Reads a Git repository. Nothing here writes to it or uses the network.
//!
//! libgit2 does the reading. The `git` command stands in where libgit2 cannot open the repository or its index.

mod blame;
mod changes;
mod command;
mod diff;
mod library;
mod objects;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hound_redact::Redactor;

pub use blame::{IgnoredCommits, MAX_BLAME_COMMITS};
pub use changes::FileChange;
pub use command::{Git, LOCATING_VARIABLES};
pub use diff::{Hunk, hunks, trace_back};
pub use objects::Commit;

use objects::Tree;

/// Above the largest lockfiles in common use.
pub const MAX_FILE_MIB: usize = 8;
const MAX_FILE_BYTES: usize = MAX_FILE_MIB << 20;
const REMOTE_BRANCHES: &str = "refs/remotes/origin/";
/// How the reflog begins its entry for a commit without a parent. Git does not translate it.
const FIRST_COMMIT: &str = "commit (initial)";

/// An object's name in hexadecimal, of SHA-1 or SHA-256.
pub type Id = String;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error(
        "{0} belongs to another user, so Git refuses to read it; if you trust it, run \
         `git config --global --add safe.directory {0}`"
    )]
    OtherOwner(String),
    #[error("reading this repository needs the `git` command, which is not on the PATH ({0})")]
    NeedsCommand(String),
    #[error("the repository cannot be read: {0}")]
    Unreadable(String),
}

/// Why an object cannot be had.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Absent {
    /// A shallow or partial clone left it out.
    NotFetched,
    TooLarge,
}

/// What both ways of reading provide.
trait Backend {
    /// The commit that a revision names.
    fn resolve(&self, revision: &str) -> Option<Id>;
    fn object(&self, id: &str, most_bytes: usize) -> Result<Vec<u8>, Absent>;
    fn merge_base(&self, one: &str, other: &str) -> Option<Id>;
    /// The full name of the reference that a symbolic one points to.
    fn symbolic_target(&self, name: &str) -> Option<String>;
    /// The local branches whose reflog begins with a first commit, each with the time of that commit.
    fn root_branches(&self) -> Vec<(i64, String)>;
    /// The commits that `head` has and `base` lacks, children before parents.
    fn range(&self, base: &str, head: &str, most: usize) -> Result<Vec<Id>, GitError>;
    /// The regular files in the index.
    fn indexed(&self) -> Result<Vec<String>, GitError>;
    /// The tracked files that may differ from `HEAD`.
    fn touched(&self) -> Result<Vec<String>, GitError>;
    fn origin(&self) -> Option<String>;
}

pub struct Repository {
    root: PathBuf,
    backend: Box<dyn Backend>,
    commits: RefCell<HashMap<Id, Option<Rc<Commit>>>>,
    trees: RefCell<HashMap<Id, Rc<Tree>>>,
    redactor: Option<Redactor>,
}

/// The top of the checkout that holds `start`.
pub fn checkout_around(start: &Path) -> Option<PathBuf> {
    let start = start.canonicalize().ok()?;
    start.ancestors().find(|directory| directory.join(".git").exists()).map(Path::to_owned)
}

impl Repository {
    /// `root` comes from [`checkout_around`].
    pub fn open(root: &Path) -> Result<Self, GitError> {
        let backend: Box<dyn Backend> = match library::Library::open(root) {
            Ok(library) => Box::new(library),
            // Git applies its own check of ownership, with settings that libgit2 does not read.
            Err(refusal) => Box::new(command::Git::open(root).map_err(|error| match error {
                _ if refusal.code() == git2::ErrorCode::Owner => {
                    GitError::OtherOwner(root.display().to_string())
                }
                GitError::NeedsCommand(_) => GitError::NeedsCommand(refusal.message().to_owned()),
                error => error,
            })?),
        };
        Ok(Self {
            root: root.to_owned(),
            backend,
            commits: RefCell::default(),
            trees: RefCell::default(),
            redactor: None,
        })
    }

    /// Redacts each commit's summary as it is read, for a caller that shortens summaries.
    pub fn redacting(self, redactor: Redactor) -> Self {
        Self { redactor: Some(redactor), ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The commit that a branch, tag, hash or expression such as `HEAD~2` names.
    pub fn resolve(&self, revision: &str) -> Option<Rc<Commit>> {
        // Revisions come from files and variables, and must not be taken for options or for two requests.
        let plain =
            !revision.is_empty() && !revision.starts_with('-') && !revision.contains(char::is_control);
        self.commit(&self.backend.resolve(plain.then_some(revision)?)?)
    }

    /// The remote's branch comes first: a local one of that name may be stale, or be the change itself.
    pub fn branch_tip(&self, name: &str) -> Option<Rc<Commit>> {
        [REMOTE_BRANCHES, "refs/heads/"].iter().find_map(|prefix| self.resolve(&format!("{prefix}{name}")))
    }

    /// The branch that `origin/HEAD` points to or, in a repository that was not cloned, the one that it began on.
    pub fn default_branch(&self) -> Option<String> {
        let remote = self.backend.symbolic_target(&format!("{REMOTE_BRANCHES}HEAD"));
        let remote = remote.and_then(|target| Some(target.strip_prefix(REMOTE_BRANCHES)?.to_owned()));
        remote.or_else(|| self.backend.root_branches().into_iter().min().map(|(_, name)| name))
    }

    pub fn merge_base(&self, one: &Commit, other: &Commit) -> Option<Rc<Commit>> {
        self.commit(&self.backend.merge_base(&one.id, &other.id)?)
    }

    /// Up to `most` of the commits that `head` has and `base` lacks, newest first.
    pub fn range(&self, base: &Commit, head: &Commit, most: usize) -> Result<Vec<Rc<Commit>>, GitError> {
        Ok(self.backend.range(&base.id, &head.id, most)?.iter().filter_map(|id| self.commit(id)).collect())
    }

    /// The regular files that are committed or staged, without links and submodules.
    pub fn indexed(&self) -> Result<Vec<String>, GitError> {
        self.backend.indexed()
    }

    /// The tracked files that may have uncommitted changes.
    pub fn touched(&self) -> Result<Vec<String>, GitError> {
        self.backend.touched()
    }

    /// The URL of the remote `origin`. It may hold a token.
    pub fn origin(&self) -> Option<String> {
        self.backend.origin()
    }

    /// A file's text; empty for a binary file.
    pub fn blob(&self, id: &str) -> Result<String, Absent> {
        self.bytes(id).map(text)
    }

    /// A file exactly as it is stored.
    pub fn bytes(&self, id: &str) -> Result<Vec<u8>, Absent> {
        self.backend.object(id, MAX_FILE_BYTES)
    }

    /// A tracked file's text on disk. `None` unless a regular file is there, with no link on the way to it.
    pub fn working_file(&self, path: &str) -> Option<Result<String, Absent>> {
        let named = path.split('/').fold(self.root.clone(), |so_far, part| so_far.join(part));
        let real = named.canonicalize().ok().filter(|real| *real == named && real.starts_with(&self.root))?;
        let size = real.metadata().ok().filter(|metadata| metadata.is_file())?.len();
        if size > MAX_FILE_BYTES as u64 {
            return Some(Err(Absent::TooLarge));
        }
        std::fs::read(real).ok().map(text).map(Ok)
    }
}

fn text(bytes: Vec<u8>) -> String {
    if bytes.contains(&0) {
        return String::new();
    }
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

fn is_regular(mode: u32) -> bool {
    mode & 0o170_000 == 0o100_000
}
