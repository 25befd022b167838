//! The files that the change under test adds, edits or deletes, uncommitted work included.

use std::path::Path;
use std::rc::Rc;

use hound_model::{BaseSource, RunContext};

use super::base::{Search, tested};
use super::snapshot::{Snapshot, Text};
use crate::base_branch::{BaseBranch, branch_name};
use crate::ci::CiJob;
use crate::git::{self, Commit, FileChange, Repository};

const SHORTEST_HASH: usize = 7;

pub struct Diff {
    pub(super) snapshot: Snapshot,
    base: Rc<Commit>,
    /// Sorted. A moved file is here under both its paths.
    pub(super) paths: Vec<String>,
    /// The old paths of moved files.
    pub(super) moved: Vec<String>,
}

impl Diff {
    /// What `head` changes since it left `baseline`. In a shallow clone that is all that differs between the two.
    pub fn since(repository: Rc<Repository>, baseline: &Rc<Commit>, head: Rc<Commit>) -> Option<Self> {
        let base = repository.merge_base(baseline, &head).unwrap_or_else(|| baseline.clone());
        let (mut paths, mut moved) = (repository.changed_links(&base, &head).ok()?, Vec::new());
        for FileChange { path, old_path, .. } in repository.changes(&base, &head).ok()? {
            moved.extend((path != old_path).then(|| old_path.clone()));
            paths.extend([path, old_path]);
        }
        let is_checked_out = repository.resolve("HEAD").is_some_and(|commit| commit.id == head.id);
        if is_checked_out {
            paths.extend(repository.touched().ok()?);
        }
        paths.sort_unstable();
        paths.dedup();
        Some(Self { snapshot: Snapshot::new(repository, head, is_checked_out).ok()?, base, paths, moved })
    }

    /// The change that a run tested. `None` unless the checkout around `directory` has both its ends.
    pub fn of_run(
        directory: &Path,
        run: &RunContext,
        baseline_ref: Option<&str>,
        job: &CiJob,
        branch: &BaseBranch,
    ) -> Option<Self> {
        let repository = Rc::new(Repository::open(&git::checkout_around(directory)?).ok()?);
        let head = tested(&repository, &repository.resolve("HEAD")?, run).ok()?;
        let found = Search { repository: &repository, head: &head, job, branch, notes: &mut Vec::new() }
            .base(baseline_ref, run);
        let base_branch = branch.find_in(job, &repository);
        let is_on_base = branch_name(&run.branch) == base_branch
            || repository.branch_tip(&base_branch).is_some_and(|tip| tip.id == head.id);
        let base = match found.source {
            // On the base branch itself, the change is the last commit, or else the work on top of it.
            BaseSource::RecentCommits if is_on_base && repository.touched().ok()?.is_empty() => {
                repository.commit(head.parents.first()?)?
            }
            BaseSource::RecentCommits if is_on_base => head.clone(),
            BaseSource::RecentCommits if found.commit.id == head.id => return None,
            _ => found.commit,
        };
        Self::since(repository, &base, head)
    }

    /// `commit` may be abbreviated.
    pub fn starts_from(&self, commit: &str) -> bool {
        commit.len() >= SHORTEST_HASH && self.base.id.starts_with(commit)
    }

    /// A changed file before and after. A side that is missing or cannot be read is empty.
    pub(super) fn texts(&self, path: &str) -> (Rc<Text>, Rc<Text>) {
        let repository = &self.snapshot.repository;
        let old =
            repository.file_at(&self.base, path).ok().flatten().and_then(|id| repository.blob(&id).ok());
        let new = if self.deletes(path) { None } else { self.snapshot.text(path) };
        (Text::new(old.unwrap_or_default()), new.unwrap_or_default())
    }

    pub(super) fn deletes(&self, path: &str) -> bool {
        let snapshot = &self.snapshot;
        !snapshot.tracks(path)
            || (snapshot.is_checked_out && snapshot.repository.working_file(path).is_none())
    }

    /// A file, other than prose, that has `text` now and did not have it before.
    pub fn file_that_adds(&self, text: &str) -> Option<&str> {
        let adds = |path: &&str| {
            let (old, new) = self.texts(path);
            new.content.contains(text) && !old.content.contains(text)
        };
        self.paths.iter().map(String::as_str).filter(|path| !super::bearing::is_prose(path)).find(adds)
    }
}
