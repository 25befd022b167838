//! The temporary checkout of the user's repository.
//!
//! It is a repository of its own that borrows the user's objects. Unlike `git worktree`, that writes nothing to the
//! user's repository, so not even SIGKILL leaves a trace there; and whatever the command does with Git stays inside.
//! It has no remote, so nothing can be fetched.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use hound_context::git::{Git, GitError, Id, Repository};
use tempfile::TempDir;

use super::dependencies::Untracked;
use super::{UNCOMMITTED, VerifyError};

/// A commit, with some files replaced or, for `None`, removed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Version {
    pub commit: Id,
    pub edits: Vec<(String, Option<Vec<u8>>)>,
}

impl Version {
    pub fn of(commit: &str) -> Self {
        Self { commit: commit.to_owned(), edits: Vec::new() }
    }
}

pub struct Workspace {
    scratch: TempDir,
    /// The top of the user's checkout.
    pub origin: PathBuf,
    /// The same for every commit, and named like `origin`, since tools print and use that name.
    pub tree: PathBuf,
    pub untracked: Untracked,
    /// Files that Git tracks have uncommitted changes.
    pub has_edits: bool,
    /// The commit that holds the uncommitted changes, if there are any.
    snapshot: Option<Id>,
}

impl Workspace {
    pub fn new(origin: &Path, with_uncommitted: bool) -> Result<Self, VerifyError> {
        let scratch = tempfile::Builder::new().prefix("hound-verify-").tempdir()?;
        // Tools print the path without its links. Windows would make it one that they cannot use.
        let real = if cfg!(unix) { scratch.path().canonicalize()? } else { scratch.path().to_owned() };
        let tree = real.join("tree").join(origin.file_name().unwrap_or("checkout".as_ref()));
        let list = |flags: &[&str]| {
            let paths =
                git(origin, &[&["ls-files", "-z", "--others", "--exclude-standard"], flags].concat())?;
            Ok::<_, GitError>(paths.split_terminator('\0').map(str::to_owned).collect())
        };
        let untracked = Untracked::sort(origin, list(&[])?, list(&["--ignored", "--directory"])?);
        let mut workspace =
            Self { scratch, origin: origin.to_owned(), tree, untracked, has_edits: false, snapshot: None };
        workspace.borrow(origin, &workspace.tree)?;
        if with_uncommitted {
            workspace.snapshot = workspace.commit_uncommitted()?;
        }
        Ok(workspace)
    }

    /// Makes `copy` an empty repository with the objects and the tags of `original`.
    fn borrow(&self, original: &Path, copy: &Path) -> Result<(), VerifyError> {
        let fact = |args: &[&str]| git(original, &[&["rev-parse", "--path-format=absolute"], args].concat());
        fs::create_dir_all(copy)?;
        git(
            copy,
            &[
                "init",
                "--quiet",
                "--template=",
                &format!("--object-format={}", fact(&["--show-object-format"])?),
            ],
        )?;
        fs::write(copy.join(".git/objects/info/alternates"), fact(&["--git-path", "objects"])?)?;
        let shallow = fact(&["--git-path", "shallow"])?;
        if Path::new(&shallow).is_file() {
            fs::copy(shallow, copy.join(".git/shallow"))?;
        }
        // Build tools take their version from `git describe`. A partial clone may lack what a tag points at.
        let tags = git(original, &["for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags"])?;
        let _ = self.git_with(copy, &["update-ref", "--stdin"], (tags + "\n").as_bytes());
        Ok(())
    }

    fn commit_uncommitted(&mut self) -> Result<Option<Id>, VerifyError> {
        let patch = output(
            &self.origin,
            &["diff-index", "--patch", "--binary", "--ignore-submodules=dirty", "HEAD", "--"],
            Stdio::null(),
        )?;
        let head = git(&self.origin, &["rev-parse", "HEAD"])?;
        self.has_edits = !patch.is_empty();
        if (patch.is_empty() && self.untracked.work.is_empty())
            || self.check_out(&Version::of(&head), &[])?.is_err()
        {
            return Ok(None);
        }
        if !patch.is_empty() {
            self.git_with(&self.tree, &["apply", "--index", "--whitespace=nowarn"], &patch)?;
        }
        for path in &self.untracked.work {
            write(&self.tree.join(path), &fs::read(self.origin.join(path))?)?;
            fs::set_permissions(self.tree.join(path), self.origin.join(path).metadata()?.permissions())?;
        }
        let paths = self.untracked.work.join("\0");
        self.git_with(&self.tree, &["update-index", "--add", "-z", "--stdin"], paths.as_bytes())?;
        self.commit_index(&head).map(Some)
    }

    /// A commit of `commit` with the patch applied. The inner error says why it does not apply.
    pub fn patched(
        &self,
        commit: &str,
        patch: &[u8],
        flags: &[&str],
    ) -> Result<Result<Id, String>, VerifyError> {
        git(&self.tree, &["read-tree", self.id(commit)])?;
        let apply =
            [&["apply", "--cached", "--whitespace=nowarn", "--ignore-whitespace", "--recount"], flags]
                .concat();
        let patched = match self.git_with(&self.tree, &apply, patch) {
            Ok(()) => Ok(self.commit_index(self.id(commit))?),
            Err(VerifyError::Git(GitError::Unreadable(why))) => Err(why),
            Err(error) => return Err(error),
        };
        // The next checkout must not take the files for those of this index.
        git(&self.tree, &["read-tree", "--empty"])?;
        Ok(patched)
    }

    fn commit_index(&self, parent: &str) -> Result<Id, VerifyError> {
        let tree = git(&self.tree, &["write-tree"])?;
        let commit = ["commit-tree", "--no-gpg-sign", "-p", parent, "-m", "Uncommitted changes", &tree];
        Ok(git(
            &self.tree,
            &[&["-c", "user.name=Hound", "-c", "user.email=hound@localhost"], &commit[..]].concat(),
        )?)
    }

    pub fn has_uncommitted(&self) -> bool {
        self.snapshot.is_some()
    }

    /// The hash by which [`Self::repository`] knows the commit.
    pub fn id<'a>(&'a self, commit: &'a str) -> &'a str {
        self.snapshot.as_deref().filter(|_| commit == UNCOMMITTED).unwrap_or(commit)
    }

    /// It has the user's commits, and the one of the uncommitted changes.
    pub fn repository(&self) -> Result<Repository, GitError> {
        Repository::open(&self.tree)
    }

    /// A place for a file that the command does not see.
    pub fn file(&self, name: &str) -> PathBuf {
        self.tree.ancestors().nth(2).unwrap_or(self.scratch.path()).join(name)
    }

    /// Leaves nothing of an earlier run but what the patterns in `kept` match. Files that are the same are not
    /// touched, so builds stay incremental. The inner error says why this version cannot be had.
    pub fn check_out(&self, version: &Version, kept: &[String]) -> Result<Result<(), String>, VerifyError> {
        remove(&self.tree.join(".git/refs/heads"))?;
        fs::create_dir_all(self.tree.join(".git/refs/heads"))?;
        if let Err(why) = self.switch(&self.origin, &self.tree, self.id(&version.commit), kept)? {
            return Ok(Err(why));
        }
        for (path, content) in &version.edits {
            let path = self.tree.join(path);
            match content {
                Some(content) => write(&path, content)?,
                None if path.symlink_metadata().is_ok() => fs::remove_file(path)?,
                None => {}
            }
        }
        Ok(Ok(()))
    }

    /// Also for each submodule that the user has checked out.
    fn switch(
        &self,
        original: &Path,
        copy: &Path,
        commit: &str,
        kept: &[String],
    ) -> Result<Result<(), String>, VerifyError> {
        // A checkout may report success although files are missing.
        if git(copy, &["rev-list", "--objects", "--no-walk", "--quiet", commit, "--"]).is_err() {
            return Ok(Err(
                "this shallow or partial clone lacks its files, which Hound does not fetch".to_owned()
            ));
        }
        let clean: Vec<_> =
            ["clean", "-ffdxq"].into_iter().chain(kept.iter().flat_map(|pattern| ["-e", pattern])).collect();
        let switch = || {
            git(copy, &["checkout", "--quiet", "--force", "--detach", commit, "--"])
                .and_then(|_| git(copy, &clean))
        };
        if let Err(error) = switch().or_else(|error| unlock(copy).map_err(|_| error).and_then(|()| switch()))
        {
            return Ok(Err(error.to_string()));
        }
        let entries = if copy.join(".gitmodules").is_file() {
            git(copy, &["ls-files", "--stage", "-z"])?
        } else {
            String::new()
        };
        for (about, path) in
            entries.split('\0').filter_map(|entry| entry.strip_prefix("160000 ")?.split_once('\t'))
        {
            let (original, copy) = (original.join(path), copy.join(path));
            if !original.join(".git").exists() {
                continue;
            }
            if !copy.join(".git").exists() {
                self.borrow(&original, &copy)?;
            }
            if let Err(why) =
                self.switch(&original, &copy, about.split(' ').next().unwrap_or_default(), kept)?
            {
                return Ok(Err(format!("the submodule {path}: {why}")));
            }
        }
        Ok(Ok(()))
    }

    fn git_with(&self, directory: &Path, args: &[&str], input: &[u8]) -> Result<(), VerifyError> {
        fs::write(self.file("input"), input)?;
        Ok(output(directory, args, File::open(self.file("input"))?.into()).map(drop)?)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _ = remove(self.scratch.path());
    }
}

fn git(directory: &Path, args: &[&str]) -> Result<String, GitError> {
    Ok(String::from_utf8_lossy(&output(directory, args, Stdio::null())?).trim_end_matches('\n').to_owned())
}

fn output(directory: &Path, args: &[&str], input: Stdio) -> Result<Vec<u8>, GitError> {
    let mut command = Git::at(directory).command(&[&["-c", "core.hooksPath=/dev/null"], args].concat());
    command.stdin(input).env("GIT_LFS_SKIP_SMUDGE", "1");
    // Ctrl-C is for Hound, which would take Git's death for a fault of the commit.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    Git::output(command)
}

/// Never through a link, which may lead into the user's checkout.
fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    fs::write(path, content)
}

pub fn remove(directory: &Path) -> io::Result<()> {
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
