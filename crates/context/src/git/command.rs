//! Reading through the `git` command, for reftable, SHA-256 and the index formats that libgit2 lacks.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::{Absent, Backend, FIRST_COMMIT, GitError, Id, is_regular};
use crate::ci::variable;

/// A hook sets these for its own repository, which need not be the one that is read.
pub const LOCATING_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

pub struct Git {
    root: PathBuf,
    /// One `git cat-file --batch` serves every object.
    batch: RefCell<Option<Batch>>,
}

struct Batch(Child);

impl Drop for Batch {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

impl Batch {
    fn read(&mut self, id: &str, most_bytes: usize) -> Option<Result<Vec<u8>, Absent>> {
        self.0.stdin.as_mut()?.write_all(format!("{id}\n").as_bytes()).ok()?;
        // Git writes nothing past this answer, so the buffer swallows none of the next.
        let mut output = BufReader::new(self.0.stdout.as_mut()?);
        let mut header = String::new();
        output.read_line(&mut header).ok().filter(|&length| length > 0)?;
        let Some(Ok(size)) = header.split_whitespace().nth(2).map(str::parse::<usize>) else {
            return Some(Err(Absent::NotFetched));
        };
        if size > most_bytes {
            io::copy(&mut output.take(size as u64 + 1), &mut io::sink()).ok()?;
            return Some(Err(Absent::TooLarge));
        }
        let mut content = vec![0; size + 1];
        output.read_exact(&mut content).ok()?;
        content.pop();
        Some(Ok(content))
    }
}

impl Git {
    pub fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), batch: RefCell::default() }
    }

    pub fn open(root: &Path) -> Result<Self, GitError> {
        let git = Self::at(root);
        git.run(&["rev-parse", "--git-dir"])?;
        Ok(git)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.root).args(["-c", "core.fsmonitor=false"]);
        if is_runners_checkout(&self.root) {
            command.arg("-c").arg(format!("safe.directory={}", self.root.display()));
        }
        command.args(args);
        // A partial clone fetches what it lacks. Git before 2.45 knows only the second way to stop that.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_REPLACE_OBJECTS", "1");
        command.envs(self.root.parent().map(|parent| ("GIT_CEILING_DIRECTORIES", parent)));
        for name in LOCATING_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    fn run(&self, args: &[&str]) -> Result<String, GitError> {
        Ok(String::from_utf8_lossy(&Self::output(self.command(args))?).into_owned())
    }

    pub fn output(mut command: Command) -> Result<Vec<u8>, GitError> {
        let output = command.output().map_err(|error| GitError::NeedsCommand(error.to_string()))?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(GitError::Unreadable(complaint.lines().next().unwrap_or("git failed").to_owned()));
        }
        Ok(output.stdout)
    }

    fn one_id(&self, args: &[&str]) -> Option<Id> {
        self.run(args).ok()?.lines().next().map(str::to_owned)
    }
}

/// In a job's container the checkout has another owner. The job is there to run its code, so that is no reason to
/// distrust it.
fn is_runners_checkout(root: &Path) -> bool {
    let folders = [["GITHUB_ACTIONS", "GITHUB_WORKSPACE"], ["GITLAB_CI", "CI_PROJECT_DIR"]].into_iter();
    let mut folders = folders.filter_map(|[service, folder]| {
        Path::new(&variable(service).and(variable(folder))?).canonicalize().ok()
    });
    folders.any(|folder| root.starts_with(folder))
}

impl Backend for Git {
    fn origin(&self) -> Option<String> {
        Some(self.run(&["config", "--get", "remote.origin.url"]).ok()?.trim().to_owned())
    }

    fn resolve(&self, revision: &str) -> Option<Id> {
        self.one_id(&["rev-parse", "--quiet", "--verify", &format!("{revision}^{{commit}}")])
    }

    fn object(&self, id: &str, most_bytes: usize) -> Result<Vec<u8>, Absent> {
        let mut batch = self.batch.borrow_mut();
        if batch.is_none() {
            let mut command = self.command(&["cat-file", "--batch"]);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
            *batch = command.spawn().ok().map(Batch);
        }
        batch.as_mut().and_then(|batch| batch.read(id, most_bytes)).unwrap_or_else(|| {
            // Some versions exit when they may not fetch an object.
            *batch = None;
            Err(Absent::NotFetched)
        })
    }

    fn merge_base(&self, one: &str, other: &str) -> Option<Id> {
        self.one_id(&["merge-base", one, other])
    }

    fn symbolic_target(&self, name: &str) -> Option<String> {
        self.one_id(&["symbolic-ref", "--quiet", name])
    }

    fn root_branches(&self) -> Vec<(i64, String)> {
        let began = |entry: &str| {
            let (time, rest) = entry.split_once(' ')?;
            let (selector, message) = rest.split_once(' ')?;
            let name = selector.rsplit_once("@{")?.0.trim_start_matches("refs/heads/");
            message.starts_with(FIRST_COMMIT).then_some((time.parse().ok()?, name.to_owned()))
        };
        let entries = self.run(&["log", "--walk-reflogs", "--branches", "--format=%ct %gD %gs", "--"]);
        entries.unwrap_or_default().lines().filter_map(began).collect()
    }

    fn range(&self, base: &str, head: &str, most: usize) -> Result<Vec<Id>, GitError> {
        let (most, range) = (format!("--max-count={most}"), format!("{base}..{head}"));
        Ok(self.run(&["rev-list", "--date-order", &most, &range, "--"])?.lines().map(str::to_owned).collect())
    }

    fn indexed(&self) -> Result<Vec<String>, GitError> {
        let file = |entry: &str| {
            let mode = u32::from_str_radix(entry.split_once(' ')?.0, 8).ok()?;
            is_regular(mode).then_some(entry.split_once('\t')?.1.to_owned())
        };
        Ok(self.run(&["ls-files", "--stage", "-z"])?.split_terminator('\0').filter_map(file).collect())
    }

    fn touched(&self) -> Result<Vec<String>, GitError> {
        let paths = self.run(&["diff-index", "--name-only", "--ignore-submodules", "-z", "HEAD", "--"])?;
        Ok(paths.split_terminator('\0').map(str::to_owned).collect())
    }
}
