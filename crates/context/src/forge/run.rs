//! A CI run and its jobs, in words that fit both forges.

use std::collections::HashSet;

use hound_engine::StatedFailure;
use hound_model::{Kind, RunContext};
use hound_util::sort::Order;
use jiff::Timestamp;

use super::{Client, Forge, ForgeError, github, gitlab};
use crate::ci::{CiJob, var};

/// Earlier runs whose jobs are listed in the search for passing ones: this many of any outcome, and then as
/// many that passed.
pub(super) const BASELINE_RUNS: usize = 5;
/// Entries of a list of runs that are looked at to find those.
pub(super) const LISTED_RUNS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// A workflow run or a pipeline. Without an attempt, the latest.
    Run {
        id: u64,
        attempt: Option<u64>,
    },
    Job(u64),
}

#[derive(Debug, Clone)]
pub struct CiRun {
    pub id: u64,
    /// All but the fields of a job.
    pub context: RunContext,
    pub state: JobState,
    /// The branch that its pull request is to be merged into.
    pub target_branch: Option<String>,
    /// Or from Dependabot, or of an origin that cannot be established.
    pub from_fork: bool,
    /// For a job's address, that job alone.
    pub jobs: Vec<Job>,
    /// The service's explanation of a run that never had a job.
    pub reason: Option<String>,
    pub created_at: Option<String>,
    /// On GitLab, `None`.
    pub workflow_id: Option<u64>,
    /// What started it, such as `push`.
    pub event: String,
}

#[derive(Debug, Clone)]
pub struct Job {
    pub id: u64,
    pub name: String,
    pub url: String,
    pub state: JobState,
    /// The service's own word for the state.
    pub conclusion: String,
    pub attempt: Option<u64>,
    pub failed_steps: Vec<String>,
    /// If the list of jobs gives it. [`Client::reason`] also asks for it.
    pub reason: Option<Reason>,
    /// The step that was running when the job was stopped.
    pub(super) stopped_step: Option<String>,
    pub(super) runner: String,
    pub(super) started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    /// On GitLab, the size of the archive that the job keeps.
    pub(super) archive_bytes: Option<u64>,
}

/// The service's explanation of a job that did not pass.
#[derive(Debug, Clone)]
pub struct Reason {
    /// `Unknown`, unless the job ran out of time or lost its runner.
    pub kind: Kind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JobState {
    Passed,
    Failed,
    /// A step has failed, and the job is still running.
    Failing,
    Cancelled,
    /// It failed, and was allowed to.
    Tolerated,
    /// It did not run, or gave no verdict.
    Skipped,
    /// The job that Hound itself runs in, which the run does not wait for.
    Own,
    Unfinished,
}

impl CiRun {
    /// When the job ended, in microseconds since 1970. Where the service gives no time, the run's start stands in.
    pub fn time_of(&self, job: &Job) -> Option<i64> {
        let of_run = || {
            Some(
                self.created_at.as_ref()?.parse::<Timestamp>().ok()?.as_microsecond()
                    + job.attempt.unwrap_or(0).min(1000) as i64,
            )
        };
        job.ended_at.map(Timestamp::as_microsecond).or_else(of_run)
    }
}

impl Job {
    /// Finds the job that Hound runs in. GitHub tells a job neither its id nor its name, but a runner has one job at a time.
    pub fn position_of_own(jobs: &[Self], own: &CiJob) -> Option<usize> {
        let runner = var("RUNNER_NAME");
        let running: Vec<_> = (0..jobs.len())
            .filter(|&at| matches!(jobs[at].state, JobState::Unfinished | JobState::Failing))
            .collect();
        let only = |fits: &dyn Fn(&Self) -> bool| {
            let mut fitting = running.iter().copied().filter(|&at| fits(&jobs[at]));
            fitting.next().filter(|_| fitting.next().is_none())
        };
        only(&|job| job.id.to_string() == own.run.job_id || !runner.is_empty() && job.runner == runner)
            .or_else(|| only(&|_| true).filter(|&at| runner.is_empty() || jobs[at].runner.is_empty()))
    }

    /// True also where the service gives no times.
    pub fn ended_before(&self, other: &Self) -> bool {
        self.ended_at.zip(other.started_at).is_none_or(|(end, start)| end <= start)
    }
}

impl Reason {
    /// `None` unless it names a cause.
    pub fn stated(&self, forge: Forge, job: &Job) -> Option<StatedFailure> {
        let what = match self.kind {
            Kind::Timeout => "ran out of time",
            Kind::RunnerLost => "lost its runner",
            _ => return None,
        };
        let claim = format!("{forge} says that the job \"{}\" {what}: {}", job.name, self.text);
        Some(StatedFailure { kind: self.kind, claim, step: job.stopped_step.clone() })
    }
}

impl Client {
    pub fn run(&self, target: Target) -> Result<CiRun, ForgeError> {
        match self.forge() {
            Forge::GitHub => github::run(self, target),
            Forge::GitLab => gitlab::run(self, target),
        }
    }

    /// For each name that has one, the last job that passed before `run` on `branch`.
    pub fn last_green(&self, run: &CiRun, branch: &str, names: &[&str]) -> Result<Vec<Job>, ForgeError> {
        let (mut found, mut seen) = (Vec::<Job>::new(), Vec::new());
        for passed_only in [false, true] {
            let earlier = match self.forge() {
                Forge::GitHub => github::earlier_runs(self, run, branch, passed_only)?,
                Forge::GitLab => gitlab::earlier_runs(self, run, branch, passed_only)?,
            };
            for id in earlier {
                if seen.contains(&id) {
                    continue;
                }
                seen.push(id);
                for job in self.jobs(id)? {
                    let is_wanted = names.contains(&&*job.name) && found.iter().all(|it| it.name != job.name);
                    found.extend((job.state == JobState::Passed && is_wanted).then_some(job));
                }
                if names.iter().all(|name| found.iter().any(|job| job.name == *name)) {
                    return Ok(found);
                }
            }
        }
        Ok(found)
    }

    pub fn reason(&self, job: &Job) -> Result<Option<Reason>, ForgeError> {
        match (&job.reason, self.forge()) {
            (None, Forge::GitHub) => github::reason(self, job),
            (known, _) => Ok(known.clone()),
        }
    }

    /// Of the run's latest attempt.
    pub fn jobs(&self, run: u64) -> Result<Vec<Job>, ForgeError> {
        match self.forge() {
            Forge::GitHub => github::jobs(self, &format!("/actions/runs/{run}")),
            Forge::GitLab => gitlab::jobs(self, run),
        }
    }

    /// Of every attempt at the run, oldest first. A job that was not run again is listed once.
    pub fn jobs_of_all_attempts(&self, run: u64) -> Result<Vec<Job>, ForgeError> {
        let mut jobs = match self.forge() {
            Forge::GitHub => github::list_jobs(self, &format!("/actions/runs/{run}/jobs?filter=all"))?,
            Forge::GitLab => gitlab::jobs_with_retried(self, run)?,
        };
        jobs.order_by_key(|job| (job.attempt, job.id));
        let mut seen = HashSet::new();
        jobs.retain(|job| {
            job.started_at.is_none()
                || job.attempt.is_none()
                || seen.insert((job.name.clone(), job.started_at, job.ended_at, job.conclusion.clone()))
        });
        Ok(jobs)
    }

    pub fn default_branch(&self) -> Result<String, ForgeError> {
        #[derive(serde::Deserialize)]
        struct Repository {
            default_branch: String,
        }
        Ok(self.get::<Repository>(&self.in_repository("")?)?.default_branch)
    }
}
