//! Inputs that lie on a forge: which jobs' logs a URL, or the run that Hound is in, stands for.

mod read;
mod reports;

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use anyhow::{Context, anyhow};
use hound_context::ci::CiJob;
use hound_context::config::Config;
use hound_context::forge::{Artifact, CiRun, Client, Forge, ForgeError, Job, JobState, Link, Target, is_url};
use hound_context::sidecar::Sidecar;
use hound_model::{Kind, RunContext};
use hound_util::sync::lock;

use crate::pipeline::Request;
use crate::render::{count, some_of};

/// GitHub's limit for a matrix. Each log takes a request, and its baseline another.
const MAX_LOGS: usize = 256;
const LISTED_JOBS: usize = 5;

#[derive(Default)]
pub struct Remote {
    origins: Vec<Origin>,
    /// The reports from artifacts, by name: each with the position of its origin, and its job if that is known.
    reports: Mutex<HashMap<String, (usize, Option<u64>)>>,
}

/// Jobs of one run.
#[derive(Clone)]
pub struct Selection {
    pub client: Client,
    /// Those of its jobs that passed are recorded so, unread.
    pub run: CiRun,
    pub jobs: Jobs,
    pub artifacts: Vec<Artifact>,
}

/// Whose logs are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jobs {
    /// Those that made the run red, time-outs and cancellations included.
    Red,
    Failed,
}

/// One run, and what is to be read of it.
struct Origin {
    client: Client,
    run: CiRun,
    /// Stands for the run as a whole.
    name: String,
    logs: Vec<Log>,
    /// Hound is a part of this run, which therefore cannot have ended.
    is_own: bool,
    /// The caller says what became of the jobs that give no reading.
    is_selected: bool,
    artifacts: Vec<Artifact>,
    notes: Vec<String>,
}

struct Log {
    /// The job's, unless another log has it.
    name: String,
    job: Job,
    green: Option<Job>,
}

impl Remote {
    /// Lists the jobs, and fetches no log yet. A run from a fork makes all of `job` a fork's.
    pub fn find(request: &Request, config: &Config, job: &mut CiJob) -> anyhow::Result<Self> {
        let mut wanted = Vec::new();
        for path in request.paths.iter().filter(|path| is_url(path)) {
            let link = Link::parse(&path.to_string_lossy())?;
            wanted.push((link.client(config)?, link.target, false));
        }
        if request.own_run {
            let (client, target) = own_run(job, config)?;
            wanted.push((client, target, !job.is_follow_up));
        }
        let (mut origins, mut seen) = (Vec::new(), HashSet::new());
        for (client, target, is_own) in wanted {
            let mut origin = Origin::open(client, target, is_own.then_some(job))?;
            let is_explained = !origin.logs.is_empty();
            origin.logs.retain(|log| seen.insert((origin.client.host(), log.job.id)));
            if is_explained && origin.logs.is_empty() {
                continue;
            }
            job.from_fork |= origin.run.from_fork && !is_own;
            job.target_branch = origin.run.target_branch.clone().or(job.target_branch.take());
            let base = request.labels.base(config);
            if !origin.logs.is_empty() && base.stated(job).is_none() {
                job.default_branch = origin.client.default_branch().ok();
            }
            if request.baseline_log.is_none() {
                origin.find_baselines(&base.find(job, None));
            }
            origins.push(origin);
        }
        for Selection { client, run, jobs, artifacts } in request.selected.iter().cloned() {
            job.from_fork |= run.from_fork;
            job.target_branch = run.target_branch.clone().or(job.target_branch.take());
            let name = if run.context.workflow.is_empty() {
                format!("run {}", run.id)
            } else {
                run.context.workflow.clone()
            };
            let mut origin = Origin { is_selected: true, artifacts, ..Origin::new(client, run, name) };
            let chosen = if jobs == Jobs::Red { origin.red_jobs() } else { origin.jobs(&[JobState::Failed]) };
            origin.logs =
                chosen.into_iter().filter(|job| job.state != JobState::Failing).map(Log::of).collect();
            origins.push(origin);
        }
        let mut names = HashSet::new();
        for log in origins.iter_mut().flat_map(|origin| &mut origin.logs) {
            if !names.insert(log.name.clone()) {
                log.name += &format!(" (job {})", log.job.id);
            }
        }
        Ok(Self { origins, reports: Mutex::default() })
    }

    /// What the forge says of the input with this name.
    pub fn describe(&self, name: &str) -> Option<Sidecar> {
        let whole =
            || self.origins.iter().find(|origin| origin.name == name).map(|origin| (&origin.run, None));
        let (run, job) = self.source_of(name).or_else(whole)?;
        Some(Sidecar::of_run(job.map_or_else(|| run.context.clone(), |job| context_of(run, job))))
    }

    /// The run that a log or a report comes from, and its job if that is known.
    fn source_of(&self, name: &str) -> Option<(&CiRun, Option<&Job>)> {
        if let Some(&(at, id)) = lock(&self.reports).get(name) {
            let run = &self.origins[at].run;
            return Some((run, run.jobs.iter().find(|job| Some(job.id) == id)));
        }
        self.origins.iter().find_map(|Origin { run, logs, .. }| {
            Some((run, Some(&logs.iter().find(|log| log.name == name)?.job)))
        })
    }

    /// The job of this input, if that job has reports of its own. Those must not join another job's log.
    pub fn job_with_reports(&self, name: &str) -> Option<u64> {
        let id = self.source_of(name)?.1?.id;
        self.origins
            .iter()
            .flat_map(|origin| &origin.artifacts)
            .any(|artifact| artifact.job == Some(id))
            .then_some(id)
    }

    /// The jobs that passed and whose logs were not read, each with the time at which it ended.
    pub fn passes(&self) -> impl Iterator<Item = (Sidecar, Option<i64>)> {
        self.origins.iter().flat_map(|origin| {
            let is_unread = |job: &&Job| origin.logs.iter().all(|log| log.job.id != job.id);
            let passed = origin.run.jobs.iter().filter(|job| job.state == JobState::Passed).filter(is_unread);
            passed.map(|job| (Sidecar::of_run(context_of(&origin.run, job)), origin.time_of(job)))
        })
    }

    pub fn runs(&self) -> Vec<CiRun> {
        self.origins.iter().map(|origin| origin.run.clone()).collect()
    }
}

impl Log {
    fn of(job: Job) -> Self {
        Self { name: job.name.clone(), job, green: None }
    }
}

pub(crate) fn context_of(run: &CiRun, job: &Job) -> RunContext {
    RunContext {
        run_url: if job.url.is_empty() { run.context.run_url.clone() } else { job.url.clone() },
        job_id: job.id.to_string(),
        job_name: job.name.clone(),
        conclusion: job.conclusion.clone(),
        attempt: job.attempt.or(run.context.attempt),
        ..run.context.clone()
    }
}

fn own_run(job: &CiJob, config: &Config) -> anyhow::Result<(Client, Target)> {
    let (forge, id) = Forge::of(job).zip(job.run.run_id.parse().ok()).context(
        "name a log, a report or a directory; only in GitHub Actions and GitLab CI can Hound fetch a run's logs itself",
    )?;
    // The run may have been started again since it triggered this one.
    let attempt = job.run.attempt.filter(|_| job.is_follow_up);
    Ok((Client::of_own_run(forge, config)?, Target::Run { id, attempt }))
}

impl Origin {
    fn new(client: Client, run: CiRun, name: String) -> Self {
        Self {
            client,
            run,
            name,
            logs: Vec::new(),
            is_own: false,
            is_selected: false,
            artifacts: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Jobs that are listed after the fact take their place in the history by when they ran.
    fn time_of(&self, job: &Job) -> Option<i64> {
        self.run.time_of(job).filter(|_| self.is_selected)
    }

    /// `own` is the job that Hound is in, if it is one of the run's.
    fn open(client: Client, target: Target, own: Option<&CiJob>) -> anyhow::Result<Self> {
        let name = match (target, client.forge()) {
            (Target::Job(id), _) => format!("job {id}"),
            (Target::Run { id, .. }, Forge::GitHub) => format!("run {id}"),
            (Target::Run { id, .. }, Forge::GitLab) => format!("pipeline {id}"),
        };
        let mut run = client
            .run(target)
            .map_err(|error| anyhow!("cannot fetch {name}: {}", advised(&client, &error)))?;
        if let Some(own) = own {
            settle_own_job(&mut run.jobs, own);
        }
        let mut origin = Self { is_own: own.is_some(), ..Self::new(client, run, name) };
        let jobs = if matches!(target, Target::Job(_)) { origin.run.jobs.clone() } else { origin.red_jobs() };
        origin.logs = jobs.into_iter().map(Log::of).collect();
        Ok(origin)
    }

    /// Beside a job that failed or timed out, the other cancelled ones are its victims, and are not read.
    fn red_jobs(&mut self) -> Vec<Job> {
        if self.run.state == JobState::Passed {
            return Vec::new();
        }
        let (mut red, mut cancelled) =
            (self.jobs(&[JobState::Failed, JobState::Failing]), self.jobs(&[JobState::Cancelled]));
        for job in cancelled.iter_mut().take(MAX_LOGS) {
            match self.client.reason(job) {
                Ok(reason) => job.reason = reason,
                Err(error) if error.status() == Some(404) => {}
                Err(error) => {
                    let advice = if error.status() == Some(403) {
                        "; the token needs the permission `checks: read`"
                    } else {
                        ""
                    };
                    self.notes
                        .push(format!("cannot tell whether a cancelled job timed out: {error}{advice}"));
                    break;
                }
            }
        }
        red.extend(
            cancelled
                .extract_if(.., |job| job.reason.as_ref().is_some_and(|reason| reason.kind != Kind::Unknown)),
        );
        if red.is_empty() {
            red = cancelled;
        } else if !cancelled.is_empty() {
            self.notes.push(format!(
                "{} not read: {}",
                count(cancelled.len(), "cancelled job"),
                names(&cancelled)
            ));
        }
        if red.len() > MAX_LOGS {
            self.notes.push(format!("only the first {MAX_LOGS} of {} failed jobs are read", red.len()));
            red.truncate(MAX_LOGS);
        }
        red
    }

    fn jobs(&self, states: &[JobState]) -> Vec<Job> {
        self.run.jobs.iter().filter(|job| states.contains(&job.state)).cloned().collect()
    }

    fn find_baselines(&mut self, branch: &str) {
        let red = self.logs.iter().filter(|log| log.job.state != JobState::Passed);
        let names: Vec<_> = red.map(|log| log.job.name.as_str()).collect();
        if names.is_empty() {
            return;
        }
        match self.client.last_green(&self.run, branch, &names) {
            Ok(green) => {
                for log in &mut self.logs {
                    log.green = green.iter().find(|job| job.name == log.job.name).cloned();
                }
            }
            Err(error) => self.notes.push(format!("no passing run to compare with: {error}")),
        }
    }
}

/// The job that asks is not what the run waits for, but in GitLab's `after_script` it may have failed.
fn settle_own_job(jobs: &mut [Job], own: &CiJob) {
    if let Some(at) = Job::position_of_own(jobs, own).filter(|&at| jobs[at].state == JobState::Unfinished) {
        jobs[at].state = if own.run.conclusion == "failed" { JobState::Failing } else { JobState::Own };
    }
}

fn names(jobs: &[Job]) -> String {
    some_of(&jobs.iter().map(|job| &job.name).collect::<Vec<_>>(), LISTED_JOBS)
}

/// Both forges say 404 for what a token may not see.
pub(crate) fn advised(client: &Client, error: &ForgeError) -> String {
    let advice = match (error.status(), client.require_token(), client.forge()) {
        (Some(401 | 403 | 404), Err(_), forge) => format!("; set {}", forge.token_variables()),
        (Some(403 | 404), _, Forge::GitHub) => "; the token needs the permission `actions: read`".to_owned(),
        (Some(403 | 404), _, Forge::GitLab) => "; the token needs the scope `read_api`".to_owned(),
        _ => String::new(),
    };
    format!("{error}{advice}")
}
