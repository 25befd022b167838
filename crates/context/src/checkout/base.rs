//! Which commit a run tested, and which commit its change starts from.

use std::rc::Rc;

use hound_model::{BaseSource, RunContext};

use crate::base_branch::BaseBranch;
use crate::ci::{CiJob, variable};
use crate::git::{Commit, Repository};

/// Commits along the first parents that count as the change where no branch marks one off.
pub const RECENT_COMMITS: usize = 20;

pub struct Base {
    pub commit: Rc<Commit>,
    pub source: BaseSource,
}

/// The commit that the run tested, or else the name of one that the repository lacks.
pub fn tested<'a>(
    repository: &Repository,
    head: &Rc<Commit>,
    run: &'a RunContext,
) -> Result<Rc<Commit>, &'a str> {
    let named = [&run.head_sha, &run.commit_sha].into_iter().find(|it| !it.is_empty());
    match named {
        Some(name) if !is_merge_of(head, name) && !head.id.starts_with(name.as_str()) => {
            repository.resolve(name).ok_or(name)
        }
        _ => Ok(head.clone()),
    }
}

/// A pull request is tested as a merge of its branch into its base.
fn is_merge_of(commit: &Commit, branch: &str) -> bool {
    !branch.is_empty() && commit.parents.get(1).is_some_and(|parent| parent.starts_with(branch))
}

pub struct Search<'a> {
    pub repository: &'a Repository,
    pub head: &'a Rc<Commit>,
    /// The CI job that Hound runs in.
    pub job: &'a CiJob,
    pub branch: &'a BaseBranch,
    pub notes: &'a mut Vec<String>,
}

impl Search<'_> {
    /// `run` may have come from the job or from a context file.
    pub fn base(&mut self, flag: Option<&str>, run: &RunContext) -> Base {
        let from_job = run.base_sha == self.job.run.base_sha;
        let given = flag.and_then(|name| self.named(name, BaseSource::Flag));
        let given =
            given.or_else(|| (!from_job).then(|| self.named(&run.base_sha, BaseSource::ContextFile))?);
        given
            .or_else(|| self.of_job(run))
            .or_else(|| self.of_default_branch())
            .unwrap_or_else(|| self.recent())
    }

    fn of_job(&mut self, run: &RunContext) -> Option<Base> {
        // The event's base is as old as the pull request's last push; the merge's own parent is current.
        if is_merge_of(self.head, &run.head_sha)
            && let Some(commit) = self.repository.commit(&self.head.parents[0])
        {
            return Some(Base { commit, source: BaseSource::Ci });
        }
        let last_green = || variable("GIT_PREVIOUS_SUCCESSFUL_COMMIT");
        let target = self.job.target_branch.clone().or_else(last_green);
        // The commit before a push hides what earlier pushes to the branch broke.
        if run.pr_number.is_empty()
            && target.is_none()
            && let Some(base) = self.of_default_branch()
        {
            return Some(base);
        }
        let base = self.named(&run.base_sha, BaseSource::Ci).or_else(|| self.named(&target?, BaseSource::Ci));
        base.filter(|base| base.commit.id != self.head.id)
    }

    fn named(&mut self, name: &str, source: BaseSource) -> Option<Base> {
        if name.is_empty() {
            return None;
        }
        let branch = name.trim_start_matches("refs/heads/");
        let Some(tip) =
            self.repository.resolve(name).or_else(|| self.repository.resolve(&format!("origin/{branch}")))
        else {
            let note = format!(
                "the base {name} is not in this repository; fetch it with `git fetch origin {branch}`"
            );
            self.notes.extend((!self.notes.contains(&note)).then_some(note));
            return None;
        };
        // With no common ancestor in sight, the history is cut off, which the walk will find and say.
        Some(Base { commit: self.repository.merge_base(self.head, &tip).unwrap_or(tip), source })
    }

    /// `None` on the default branch itself.
    fn of_default_branch(&self) -> Option<Base> {
        let tip = self.repository.branch_tip(&self.branch.find_in(self.job, self.repository))?;
        let commit = self.repository.merge_base(self.head, &tip).filter(|it| it.id != self.head.id)?;
        Some(Base { commit, source: BaseSource::DefaultBranch })
    }

    fn recent(&self) -> Base {
        let parent = |commit: &Rc<Commit>| self.repository.commit(commit.parents.first()?);
        let line = std::iter::successors(Some(self.head.clone()), parent).take(RECENT_COMMITS + 1);
        Base { commit: line.last().unwrap_or_else(|| self.head.clone()), source: BaseSource::RecentCommits }
    }
}
