//! Which branch a change is held against.
//!
//! A failure on the base branch excuses the same failure in a change, so the wrong branch gives wrong excuses: a
//! project that merges into `develop` may well have a stale, red `main`. Hound therefore asks those who know, in turn.

use std::path::Path;

use super::ci::CiJob;
use super::git::{self, Repository};

/// The default of `state.base_branch`, for when neither the CI service nor Git names a branch.
const DEFAULT: &str = "main";

/// What the user says of the base branch.
#[derive(Debug, Clone, Default)]
pub struct BaseBranch {
    /// `--base-branch`
    pub flag: Option<String>,
    /// `state.base_branch`
    pub setting: Option<String>,
}

impl BaseBranch {
    /// `directory` is in the checkout, which is opened only if nobody else names the branch.
    pub fn find(&self, job: &CiJob, directory: Option<&Path>) -> String {
        self.named(job, || open(directory?)?.default_branch())
    }

    pub fn find_in(&self, job: &CiJob, repository: &Repository) -> String {
        self.named(job, || repository.default_branch())
    }

    /// Like [`Self::find`], but `--baseline-ref` names the base if it is a branch, rather than a tag or a commit.
    pub fn find_for_baseline(&self, baseline: Option<&str>, job: &CiJob, directory: Option<&Path>) -> String {
        let is_branch = |name: &&str| match directory.and_then(open) {
            Some(repository) => repository.branch_tip(name).is_some(),
            None => !name.bytes().all(|byte| byte.is_ascii_hexdigit()),
        };
        let is_plain =
            |name: &&str| *name != "HEAD" && !name.contains(['~', '^', ':']) && !name.contains("@{");
        let branch =
            baseline.filter(|_| self.flag.is_none()).map(branch_name).filter(is_plain).filter(is_branch);
        branch.map_or_else(|| self.find(job, directory), str::to_owned)
    }

    /// As the user or the CI service names it.
    pub fn stated(&self, job: &CiJob) -> Option<String> {
        [&self.flag, &job.target_branch, &self.setting, &job.default_branch]
            .into_iter()
            .find_map(Clone::clone)
    }

    fn named(&self, job: &CiJob, by_git: impl FnOnce() -> Option<String>) -> String {
        let name = self.stated(job).or_else(by_git);
        name.as_deref().map_or(DEFAULT, branch_name).to_owned()
    }
}

fn open(directory: &Path) -> Option<Repository> {
    Repository::open(&git::checkout_around(directory)?).ok()
}

pub fn branch_name(reference: &str) -> &str {
    let prefixes = ["refs/heads/", "refs/remotes/origin/", "origin/"];
    prefixes.iter().find_map(|prefix| reference.strip_prefix(prefix)).unwrap_or(reference)
}
