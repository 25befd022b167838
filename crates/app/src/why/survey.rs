//! Every run and check on one commit, as the forge lists them now.

use std::collections::HashSet;

use hound_context::config::Config;
use hound_context::forge::{
    Check, CiRun, Client, Forge, ForgeError, Job, JobState, Project, Proposal, RunQuery, Subject,
};
use hound_model::RunStatus;

use super::{Overview, Unexplained};
use crate::pipeline::Analyzed;
use crate::render::count;

const MAX_RUNS: usize = 300;
/// Runs of these events are filed under the default branch's latest commit, which they do not test.
const UNRELATED_EVENTS: [&str; 7] =
    ["issue_comment", "issues", "workflow_run", "watch", "fork", "discussion", "dynamic"];

pub struct Survey {
    pub proposal: Option<Proposal>,
    branch: String,
    pub commit: String,
    /// Each with the latest attempt at each job, and beside it the jobs of all attempts.
    pub runs: Vec<(CiRun, Vec<Job>)>,
    checks: Vec<Check>,
    notes: Vec<String>,
    forge: Forge,
}

impl Survey {
    pub fn take(client: &Client, subject: &Subject) -> Result<Self, ForgeError> {
        let (forge, mut notes) = (client.forge(), Vec::new());
        let (proposal, branch) = match subject {
            Subject::Proposal(number) => (Some(client.proposal(*number)?), ""),
            Subject::Branch { owner, name } => (client.proposal_of(owner, name)?, name.as_str()),
            Subject::Run(target) => {
                let run = client.run(*target)?;
                let (commit, jobs) = (run.context.commit_sha.clone(), run.jobs.clone());
                return Ok(Self {
                    proposal: None,
                    branch: String::new(),
                    commit,
                    runs: vec![(run, jobs)],
                    checks: Vec::new(),
                    notes,
                    forge,
                });
            }
        };
        let (commit, listed) = latest_runs(client, proposal.as_ref(), branch)?;
        let mut runs = Vec::new();
        for mut run in listed {
            let all_jobs = client.jobs_of_all_attempts(run.id)?;
            // Two jobs of one attempt may have one name.
            let is_replaced = |job: &Job| {
                all_jobs.iter().any(|other| {
                    other.name == job.name
                        && (other.attempt > job.attempt
                            || (job.attempt.is_none() && forge == Forge::GitLab && other.id > job.id))
                })
            };
            run.jobs = all_jobs.iter().filter(|job| !is_replaced(job)).cloned().collect();
            if let Some(proposal) = &proposal {
                (run.context.branch, run.context.pr_number) =
                    (proposal.branch.clone(), proposal.number.to_string());
                (run.context.base_sha, run.context.head_sha) =
                    (proposal.base_commit.clone(), proposal.commit.clone());
                (run.target_branch, run.from_fork) =
                    (Some(proposal.base_branch.clone()), proposal.is_from_fork);
            }
            runs.push((run, all_jobs));
        }
        let own: Vec<_> = runs.iter().flat_map(|(_, jobs)| jobs).map(|job| job.id).collect();
        let checks = if commit.is_empty() { Ok(Vec::new()) } else { client.other_checks(&commit, &own) };
        let checks = checks.unwrap_or_else(|error| {
            notes.push(format!("other services' checks are not listed: {error}"));
            Vec::new()
        });
        Ok(Self { proposal, branch: branch.to_owned(), commit, runs, checks, notes, forge })
    }

    fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.runs.iter().flat_map(|(run, _)| &run.jobs)
    }

    fn states(&self) -> impl Iterator<Item = JobState> {
        let of_runs = self.runs.iter().map(|(run, _)| run.state);
        self.jobs().map(|job| job.state).chain(self.checks.iter().map(|check| check.state)).chain(of_runs)
    }

    pub fn has(&self, state: JobState) -> bool {
        self.states().any(|other| other == state)
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.checks.is_empty()
    }

    /// Something will change without anyone's doing, unlike a run that awaits approval.
    pub fn may_go_on(&self) -> bool {
        let is_held = |run: &CiRun| ["action_required", "manual"].contains(&run.context.conclusion.as_str());
        self.runs.iter().any(|(run, _)| run.state == JobState::Unfinished && !is_held(run))
            || self.checks.iter().any(|check| check.state == JobState::Unfinished)
    }

    pub fn logs_need_login(&self) -> bool {
        self.forge == Forge::GitHub
    }

    pub fn progress(&self) -> String {
        let ended =
            self.jobs().filter(|job| !matches!(job.state, JobState::Unfinished | JobState::Failing)).count();
        match self.is_empty() {
            true => "waiting for a run to start".to_owned(),
            false => format!("waiting: {ended} of {} ended", count(self.jobs().count(), "job")),
        }
    }

    pub fn base_branch(&self, client: &Client, config: &Config) -> Option<String> {
        let of_run =
            self.runs.iter().find_map(|(run, _)| run.target_branch.clone()).filter(|name| !name.is_empty());
        of_run.or_else(|| config.base_branch()).or_else(|| client.default_branch().ok())
    }

    pub fn overview(&self, project: &Project) -> Overview {
        let noun = if self.forge == Forge::GitHub { "pull request" } else { "merge request" };
        let first_url = self.runs.first().map(|(run, _)| run.context.run_url.clone()).unwrap_or_default();
        let (subject, url) = match (&self.proposal, self.runs.first()) {
            (Some(proposal), _) => {
                (format!("{noun} {} \"{}\"", proposal.number, proposal.title), proposal.url.clone())
            }
            (None, Some((run, _))) if self.branch.is_empty() => (format!("run {}", run.id), first_url),
            (None, _) => (format!("branch {}", self.branch), first_url),
        };
        let mut overview = Overview {
            subject: format!("{} {subject}", project.name),
            url,
            commit: self.commit.clone(),
            status: Some(self.status()),
            jobs: self.jobs().count(),
            failed_jobs: self.jobs().filter(|job| job.state == JobState::Failed).count(),
            notes: self.notes.clone(),
            ..Overview::default()
        };
        let item = |name: &str, url: &str, why: &str| Unexplained {
            name: name.to_owned(),
            url: url.to_owned(),
            why: why.to_owned(),
        };
        for (run, _) in &self.runs {
            let name = if run.context.workflow.is_empty() {
                format!("run {}", run.id)
            } else {
                run.context.workflow.clone()
            };
            let has = |states: &[JobState]| run.jobs.iter().any(|job| states.contains(&job.state));
            let why = run.reason.clone().unwrap_or_else(|| {
                format!("it ended as `{}`, and none of its jobs failed", run.context.conclusion)
            });
            match run.state {
                JobState::Failed | JobState::Cancelled if !has(&[JobState::Failed, JobState::Cancelled]) => {
                    overview.unread.push(item(&name, &run.context.run_url, &why))
                }
                JobState::Unfinished if !has(&[JobState::Unfinished, JobState::Failing]) => {
                    overview.running.push(item(
                        &name,
                        &run.context.run_url,
                        run.reason.as_deref().unwrap_or_default(),
                    ));
                }
                _ => {}
            }
        }
        for job in self.jobs().filter(|job| matches!(job.state, JobState::Unfinished | JobState::Failing)) {
            let why = job
                .failed_steps
                .first()
                .map(|step| format!("its step \"{step}\" has failed, and it has no log until it ends"));
            overview.running.push(item(&job.name, &job.url, &why.unwrap_or_default()));
        }
        for Check { name, url, state } in &self.checks {
            match state {
                JobState::Failed | JobState::Cancelled => {
                    overview.unread.push(item(name, url, "another service ran it, and keeps its log"))
                }
                JobState::Unfinished => overview.running.push(item(name, url, "")),
                _ => {}
            }
        }
        overview.notes.extend(
            self.is_empty().then(|| "it has no run yet; push it, or add --watch to wait for one".to_owned()),
        );
        overview
    }

    fn status(&self) -> RunStatus {
        if self.has(JobState::Failed) || self.has(JobState::Failing) {
            RunStatus::Failed
        } else if self.has(JobState::Unfinished)
            || self.has(JobState::Cancelled)
            || !self.has(JobState::Passed)
        {
            RunStatus::Unfinished
        } else {
            RunStatus::Passed
        }
    }

    /// Lists each failed job that has no diagnosis, and keeps only the runs that explain one.
    pub fn account_for(&self, analyzed: &mut Analyzed, overview: &mut Overview) {
        analyzed.runs.retain(|run| run.report.failed());
        let mut problems: Vec<_> =
            analyzed.bad_inputs.drain(..).map(|problem| problem.into_inner()).collect();
        let explained: HashSet<_> =
            analyzed.runs.iter().map(|run| run.report.context.run.job_id.as_str()).collect();
        for job in self.jobs().filter(|job| matches!(job.state, JobState::Failed | JobState::Cancelled)) {
            let names = [format!("{} (job {}): ", job.name, job.id), format!("{}: ", job.name)];
            let found = names.iter().find_map(|name| {
                Some((problems.iter().position(|problem| problem.starts_with(name))?, name.len()))
            });
            let has_cause = explained.contains(job.id.to_string().as_str());
            let why = found.filter(|_| !has_cause).map(|(at, length)| problems.remove(at).split_off(length));
            let why = why.or_else(|| {
                (!has_cause && job.state == JobState::Failed).then(|| "its log is not read".to_owned())
            });
            overview.unread.extend(why.map(|why| Unexplained {
                name: job.name.clone(),
                url: job.url.clone(),
                why,
            }));
        }
        overview.notes.extend(problems);
        // A job that ran out of time is listed as cancelled.
        if analyzed.runs.iter().any(|run| run.report.failure.kind != hound_model::Kind::Cancelled) {
            overview.status = Some(RunStatus::Failed);
        }
    }
}

/// The commit, and the latest run of each workflow on it.
fn latest_runs(
    client: &Client,
    proposal: Option<&Proposal>,
    branch: &str,
) -> Result<(String, Vec<CiRun>), ForgeError> {
    let is_related = |run: &CiRun| !UNRELATED_EVENTS.contains(&run.event.as_str());
    let (commit, mut runs) = match proposal {
        Some(Proposal { number, commit, .. }) if client.forge() == Forge::GitLab => {
            let mut runs =
                client.runs(RunQuery { merge_request: Some(*number), ..RunQuery::default() }, 1)?;
            runs.retain(|run| {
                run.context.commit_sha == *commit
                    || !run.context.branch.ends_with("/head") && !run.context.pr_number.is_empty()
            });
            let of_commit = || client.runs(RunQuery { commit: Some(commit), ..RunQuery::default() }, 1);
            (commit.clone(), if runs.is_empty() { of_commit()? } else { runs })
        }
        Some(Proposal { commit, .. }) => {
            (commit.clone(), client.runs(RunQuery { commit: Some(commit), ..RunQuery::default() }, MAX_RUNS)?)
        }
        None => {
            let mut runs = client.runs(RunQuery { branch: Some(branch), ..RunQuery::default() }, 100)?;
            // A fork's branch may have the same name.
            runs.retain(|run| is_related(run) && !(run.from_fork && run.event.starts_with("pull_request")));
            (runs.first().map(|run| run.context.commit_sha.clone()).unwrap_or_default(), runs)
        }
    };
    let mut seen = HashSet::new();
    let is_on_commit = |run: &CiRun| {
        run.context.commit_sha == commit || (proposal.is_some() && client.forge() == Forge::GitLab)
    };
    runs.retain(|run| {
        is_related(run)
            && is_on_commit(run)
            && seen.insert((run.workflow_id, run.workflow_id.map(|_| run.event.clone())))
    });
    runs.reverse();
    Ok((commit, runs))
}
