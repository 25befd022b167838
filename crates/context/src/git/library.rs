//! Reading through libgit2.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use git2::{BranchType, DiffOptions, Index, IndexEntryExtendedFlag, Oid, RepositoryOpenFlags, Sort};

use super::command::Git;
use super::{Absent, Backend, FIRST_COMMIT, GitError, Id, is_regular};

pub struct Library {
    repository: git2::Repository,
    root: PathBuf,
}

impl From<git2::Error> for GitError {
    fn from(error: git2::Error) -> Self {
        Self::Unreadable(error.message().to_owned())
    }
}

impl Library {
    pub fn open(root: &Path) -> Result<Self, git2::Error> {
        let repository = git2::Repository::open_ext(root, RepositoryOpenFlags::NO_SEARCH, [""; 0])?;
        Ok(Self { repository, root: root.to_owned() })
    }

    /// libgit2 cannot read a sparse or split index, so the command is asked about those.
    fn with_index(
        &self,
        own: impl FnOnce(Index) -> Result<Vec<String>, GitError>,
        by_command: impl FnOnce(&Git) -> Result<Vec<String>, GitError>,
    ) -> Result<Vec<String>, GitError> {
        match self.repository.index() {
            Ok(index) => own(index),
            Err(refusal) => by_command(&Git::at(&self.root)).map_err(|error| match error {
                GitError::NeedsCommand(_) => GitError::NeedsCommand(refusal.message().to_owned()),
                error => error,
            }),
        }
    }

    fn differing(&self, index: &Index) -> Result<Vec<String>, GitError> {
        let head = self.repository.head()?.peel_to_tree()?;
        let mut options = DiffOptions::new();
        options.ignore_submodules(true).skip_binary_check(true);
        let staged = self.repository.diff_tree_to_index(Some(&head), Some(index), Some(&mut options))?;
        let edited = self.repository.diff_index_to_workdir(Some(index), Some(&mut options))?;
        // libgit2 takes the files that a sparse checkout leaves out for deleted.
        let is_left_out = |flags| IndexEntryExtendedFlag::from_bits_truncate(flags).is_skip_worktree();
        let left_out: HashSet<_> =
            index.iter().filter(|it| is_left_out(it.flags_extended)).map(|it| it.path).collect();
        let deltas = staged.deltas().chain(edited.deltas());
        let paths = deltas.filter_map(|delta| delta.new_file().path_bytes().map(<[u8]>::to_vec));
        Ok(paths
            .filter(|path| !left_out.contains(path))
            .filter_map(|path| String::from_utf8(path).ok())
            .collect())
    }
}

impl Backend for Library {
    fn origin(&self) -> Option<String> {
        self.repository.config().ok()?.get_string("remote.origin.url").ok()
    }

    fn resolve(&self, revision: &str) -> Option<Id> {
        Some(self.repository.revparse_single(revision).ok()?.peel_to_commit().ok()?.id().to_string())
    }

    fn object(&self, id: &str, most_bytes: usize) -> Result<Vec<u8>, Absent> {
        let read = || -> Result<_, git2::Error> {
            let (store, id) = (self.repository.odb()?, Oid::from_str(id)?);
            if store.read_header(id)?.0 > most_bytes {
                return Ok(Err(Absent::TooLarge));
            }
            Ok(Ok(store.read(id)?.data().to_vec()))
        };
        read().unwrap_or(Err(Absent::NotFetched))
    }

    fn merge_base(&self, one: &str, other: &str) -> Option<Id> {
        let base = self.repository.merge_base(Oid::from_str(one).ok()?, Oid::from_str(other).ok()?);
        base.ok().map(|id| id.to_string())
    }

    fn symbolic_target(&self, name: &str) -> Option<String> {
        let reference = self.repository.find_reference(name).ok()?;
        String::from_utf8(reference.symbolic_target_bytes()?.to_vec()).ok()
    }

    fn root_branches(&self) -> Vec<(i64, String)> {
        let began = |(branch, _): (git2::Branch, _)| {
            let name = branch.name().ok()??.to_owned();
            let reflog = self.repository.reflog(&format!("refs/heads/{name}")).ok()?;
            let oldest = reflog.iter().next_back()?;
            let time = oldest.committer().when().seconds();
            oldest.message_bytes()?.starts_with(FIRST_COMMIT.as_bytes()).then_some((time, name))
        };
        let branches = self.repository.branches(Some(BranchType::Local));
        branches.into_iter().flatten().flatten().filter_map(began).collect()
    }

    fn range(&self, base: &str, head: &str, most: usize) -> Result<Vec<Id>, GitError> {
        let mut walk = self.repository.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::TIME)?;
        walk.push(Oid::from_str(head)?)?;
        walk.hide(Oid::from_str(base)?)?;
        walk.take(most).map(|id| Ok(id?.to_string())).collect()
    }

    fn indexed(&self) -> Result<Vec<String>, GitError> {
        let own = |index: Index| {
            let files = index.iter().filter(|entry| is_regular(entry.mode));
            Ok(files.filter_map(|entry| String::from_utf8(entry.path).ok()).collect())
        };
        self.with_index(own, Git::indexed)
    }

    fn touched(&self) -> Result<Vec<String>, GitError> {
        self.with_index(|index| self.differing(&index), Git::touched)
    }
}
