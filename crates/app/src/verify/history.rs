//! The commits that may be to blame.

use std::collections::HashMap;

use hound_context::base_branch::BaseBranch;
use hound_context::checkout::{Search, tested};
use hound_context::ci::CiJob;
use hound_context::git::{Commit, Id, Repository};
use hound_model::{BaseSource, Report};

use super::{UNCOMMITTED, VerifyError};

const MAX_COMMITS: usize = 100_000;

#[derive(Default)]
pub struct History {
    pub head: Id,
    pub base: Id,
    /// No branch marks off the change, so the base is merely where the search ends.
    pub is_base_guessed: bool,
    /// The uncommitted changes lie on top of `head`.
    pub is_checked_out: bool,
    /// The commit that the user has checked out.
    pub checked_out: Id,
    /// Of each commit that `head` has and `base` lacks, and of the uncommitted changes.
    pub parents: HashMap<Id, Vec<Id>>,
    pub summaries: HashMap<Id, String>,
    pub notes: Vec<String>,
}

impl History {
    /// The range that the report examined, or else the one that `analyze` would find now.
    pub fn read(
        repository: &Repository,
        report: &Report,
        baseline_ref: Option<&str>,
    ) -> Result<Self, VerifyError> {
        let missing = |name: &str| {
            VerifyError::Refused(format!(
                "{name} is not in this repository; fetch it with `git fetch origin {name}`"
            ))
        };
        let checked_out = repository.resolve("HEAD");
        let checked_out =
            checked_out.ok_or(VerifyError::Refused("the repository has no commit yet".to_owned()))?;
        let (run, git) = (&report.context.run, report.context.git.clone().unwrap_or_default());
        let head = match run.head_sha.is_empty() && run.commit_sha.is_empty() && !git.head_sha.is_empty() {
            true => repository.resolve(&git.head_sha).ok_or_else(|| missing(&git.head_sha))?,
            false => tested(repository, &checked_out, run).map_err(missing)?,
        };
        let mut notes = Vec::new();
        let stored = git.base_source.filter(|_| baseline_ref.is_none() && head.id == git.head_sha);
        let (base, source) = stored
            .and_then(|stored| Some((repository.resolve(&git.base_sha)?, stored)))
            .unwrap_or_else(|| {
                let (job, branch) = (&CiJob::detect(), &BaseBranch::default());
                let base = Search { repository, head: &head, job, branch, notes: &mut notes }
                    .base(baseline_ref, run);
                (base.commit, base.source)
            });
        // On a branch with no commit of its own yet, the uncommitted work is the whole change.
        let base_branch = BaseBranch::default().find_in(&CiJob::detect(), repository);
        let is_on_base = repository
            .branch_tip(&base_branch)
            .and_then(|tip| repository.merge_base(&head, &tip))
            .is_some_and(|shared| shared.id == head.id);
        let is_branched = head.id == checked_out.id
            && hound_context::head::branch(repository.root()).is_some_and(|own| own != base_branch);
        let (base, source) = match source {
            BaseSource::RecentCommits if is_on_base && is_branched => {
                (head.clone(), BaseSource::DefaultBranch)
            }
            _ => (base, source),
        };
        if let Some(name) = baseline_ref.filter(|_| source != BaseSource::Flag) {
            return Err(missing(name));
        }
        let commits = repository.range(&base, &head, MAX_COMMITS + 1)?;
        if commits.len() > MAX_COMMITS {
            let why =
                format!("the change has over {MAX_COMMITS} commits; name a nearer base with --baseline-ref");
            return Err(VerifyError::Refused(why));
        }
        let mut history = Self {
            head: head.id.clone(),
            base: base.id.clone(),
            is_base_guessed: source == BaseSource::RecentCommits,
            is_checked_out: head.id == checked_out.id,
            checked_out: checked_out.id.clone(),
            parents: HashMap::from([(UNCOMMITTED.to_owned(), vec![head.id.clone()])]),
            summaries: HashMap::from([(UNCOMMITTED.to_owned(), "Uncommitted changes".to_owned())]),
            notes,
        };
        [&base, &head].into_iter().for_each(|commit| history.name(commit));
        commits.iter().for_each(|commit| history.add(repository, commit));
        Ok(history)
    }

    fn add(&mut self, repository: &Repository, commit: &Commit) {
        self.name(commit);
        commit.parents.iter().filter_map(|id| repository.commit(id)).for_each(|parent| self.name(&parent));
        self.parents.insert(commit.id.clone(), commit.parents.clone());
    }

    fn name(&mut self, commit: &Commit) {
        self.summaries.entry(commit.id.clone()).or_insert_with(|| commit.summary.clone());
    }

    /// Empty for a commit that is no part of the change.
    pub fn parents_of(&self, commit: &str) -> &[Id] {
        self.parents.get(commit).map_or(&[], Vec::as_slice)
    }

    /// From `tip` along the first parents, to the first commit that is no part of the change.
    pub fn line<'a>(&'a self, tip: &'a str) -> Vec<&'a str> {
        std::iter::successors(Some(tip), |commit| Some(self.parents_of(commit).first()?.as_str())).collect()
    }
}
