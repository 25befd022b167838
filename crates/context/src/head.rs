//! The commit and branch that are checked out.

use std::fs;
use std::path::Path;

use super::git::{self, Repository};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Head {
    pub commit: String,
    /// Empty when no branch is checked out.
    pub branch: String,
}

impl Head {
    /// `None` outside a repository, and with uncommitted changes: what ran then was no commit.
    pub fn of_clean_checkout(directory: &Path) -> Option<Self> {
        let root = git::checkout_around(directory)?;
        let repository = Repository::open(&root).ok()?;
        let commit = repository.resolve("HEAD")?.id.clone();
        repository
            .touched()
            .ok()?
            .is_empty()
            .then(|| Self { commit, branch: branch(&root).unwrap_or_default() })
    }
}

/// `None` when no branch is checked out.
pub fn branch(root: &Path) -> Option<String> {
    let dot_git = root.join(".git");
    let elsewhere = fs::read_to_string(&dot_git).ok();
    let elsewhere = elsewhere.and_then(|text| Some(root.join(text.strip_prefix("gitdir:")?.trim())));
    let head = fs::read_to_string(elsewhere.unwrap_or(dot_git).join("HEAD")).ok()?;
    // A repository that keeps its references in a table leaves this stand-in.
    head.trim().strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid").map(str::to_owned)
}
