//! Temporary checkouts of the user's repository.
//!
//! Each is a repository of its own that borrows the user's objects. Unlike `git worktree`, that writes
//! nothing to the user's repository, so not even SIGKILL leaves a trace there; and whatever the command does
//! with Git stays inside. It has no remote, so nothing can be fetched.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use hound_context::git::{Git, GitError};
use tempfile::TempDir;

use super::{UNCOMMITTED, VerifyError};

const PATCH: &str = "uncommitted.patch";
const TAGS: &str = "tags";

pub struct Workspace {
    scratch: TempDir,
    /// The top of the user's checkout.
    pub origin: PathBuf,
    /// The same for every commit, and named like `origin`, since tools print and use that name.
    pub tree: PathBuf,
    objects: String,
    shallow: PathBuf,
    object_format: String,
    /// The commit under the uncommitted changes, if there are any.
    patched: Option<String>,
}

impl Workspace {
    pub fn new(origin: &Path, with_uncommitted: bool) -> Result<Self, VerifyError> {
        let scratch = tempfile::Builder::new().prefix("hound-verify-").tempdir()?;
        let ask = |args: &[&str]| git(origin, args, Stdio::null());
        let fact = |args: &[&str]| {
            ask(&[&["rev-parse"], args].concat()).map(|it| String::from_utf8_lossy(&it).trim_end().to_owned())
        };
        // Build tools take their version from `git describe`.
        fs::write(
            scratch.path().join(TAGS),
            ask(&["for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags"])?,
        )?;
        let diff = ["diff-index", "--patch", "--binary", "--ignore-submodules", "HEAD", "--"];
        let patch = if with_uncommitted { ask(&diff)? } else { Vec::new() };
        fs::write(scratch.path().join(PATCH), &patch)?;
        // Tools print the path without its links. Windows would make it one that they cannot use.
        let real = if cfg!(unix) { scratch.path().canonicalize()? } else { scratch.path().to_owned() };
        Ok(Self {
            tree: real.join("tree").join(origin.file_name().unwrap_or("checkout".as_ref())),
            origin: origin.to_owned(),
            objects: fact(&["--path-format=absolute", "--git-path", "objects"])?,
            shallow: fact(&["--path-format=absolute", "--git-path", "shallow"])?.into(),
            object_format: fact(&["--show-object-format"])?,
            patched: (!patch.is_empty()).then(|| fact(&["HEAD"])).transpose()?,
            scratch,
        })
    }

    pub fn has_uncommitted(&self) -> bool {
        self.patched.is_some()
    }

    /// A place for a file that the command does not see.
    pub fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Makes `tree` anew, so that no run sees what another left. The inner error says why this commit
    /// cannot be had.
    pub fn check_out(&self, commit: &str) -> Result<Result<(), String>, VerifyError> {
        self.reset()?;
        let patched = self.patched.as_deref().filter(|_| commit == UNCOMMITTED);
        let (commit, run) = (patched.unwrap_or(commit), |args: &[&str]| git(&self.tree, args, Stdio::null()));
        // A checkout may report success although files are missing.
        if run(&["rev-list", "--objects", "--no-walk", "--quiet", commit, "--"]).is_err() {
            return Ok(Err(
                "this shallow or partial clone lacks its files, which Hound does not fetch".to_owned()
            ));
        }
        let mut done = run(&["checkout", "--quiet", "--detach", commit, "--"]);
        if done.is_ok() && patched.is_some() {
            let patch = File::open(self.file(PATCH))?.into();
            done = git(&self.tree, &["apply", "--index", "--whitespace=nowarn"], patch);
        }
        Ok(done.map(drop).map_err(|error| error.to_string()))
    }

    fn reset(&self) -> Result<(), VerifyError> {
        remove(&self.tree)?;
        fs::create_dir_all(&self.tree)?;
        let format = format!("--object-format={}", self.object_format);
        git(&self.tree, &["init", "--quiet", "--template=", &format], Stdio::null())?;
        fs::write(self.tree.join(".git/objects/info/alternates"), &self.objects)?;
        if self.shallow.is_file() {
            fs::copy(&self.shallow, self.tree.join(".git/shallow"))?;
        }
        // A partial clone may lack what a tag points at, and few commands need any.
        let _ = git(&self.tree, &["update-ref", "--stdin"], File::open(self.file(TAGS))?.into());
        Ok(())
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _ = remove(self.scratch.path());
    }
}

fn git(directory: &Path, args: &[&str], input: Stdio) -> Result<Vec<u8>, GitError> {
    let mut command = Git::at(directory).command(&[&["-c", "core.hooksPath=/dev/null"], args].concat());
    command.stdin(input).env("GIT_LFS_SKIP_SMUDGE", "1");
    // Ctrl-C is for Hound, which would take Git's death for a fault of the commit.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    Git::output(command)
}

fn remove(directory: &Path) -> io::Result<()> {
    match fs::remove_dir_all(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(_) => unlock(directory).and_then(|()| fs::remove_dir_all(directory)),
        done => done,
    }
}

/// Go's module cache and Bazel's outputs are read-only.
fn unlock(directory: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(directory, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            unlock(&entry.path())?;
        }
    }
    Ok(())
}
