//! Finds out how the work went whose files `hound ci` was given: from flags, the job's variables and the forge's API.

use std::time::Duration;

use hound_context::ci::{CiJob, var};
use hound_context::config::Config;
use hound_context::forge::{Client, Forge, Job, JobState};
use hound_engine::{StatedFailure, Statement, status_of};
use hound_model::{Kind, RunStatus};

use crate::render::some_of;

/// The diagnosis does not need the answer, so it does not wait long for one.
const TIMEOUT: Duration = Duration::from_secs(10);
const LISTED_NAMES: usize = 5;

/// What the workflow passes on, in the service's own words.
pub struct Told<'a> {
    pub job_status: Option<&'a str>,
    /// Of the steps that wrote the inputs.
    pub outcomes: &'a [String],
    /// Under a gate the tests run with `continue-on-error`, so the job's success says nothing of them.
    pub has_gate: bool,
}

/// What the API adds.
#[derive(Default)]
struct Listed {
    /// The steps of this job that have failed or, for a job that reports on a whole pipeline, its jobs.
    failed: Vec<String>,
    /// Set where the service stopped the job.
    cause: Option<StatedFailure>,
    /// Of the pipeline's other jobs, for a job that reports on them.
    status: Option<RunStatus>,
    /// A job that ended before this one began did not pass, and the inputs may be its artifacts.
    follows_trouble: bool,
}

/// The worst that anyone says. `None` if nobody says anything.
pub fn statement(job: &CiJob, told: &Told, config: &Config) -> Option<Statement> {
    let forge = Forge::of(job);
    let speaker = forge.map_or("The CI service".to_owned(), |forge| forge.to_string());
    // A follow-up's own status says nothing of the run that it reports on.
    let conclusion = told.job_status.filter(|_| !job.is_follow_up).unwrap_or(&job.run.conclusion);
    let (subject, status) = (if job.is_follow_up { "the run" } else { "the job" }, status_of(conclusion));
    let listed = forge.and_then(|forge| ask(forge, job, status, config)).unwrap_or_default();
    let outcomes = || told.outcomes.iter().filter_map(|word| status_of(word));
    let (outcome, failed_steps) =
        (outcomes().min(), outcomes().filter(|&one| one == RunStatus::Failed).count());

    let success_is_telling = !told.has_gate && !listed.follows_trouble;
    let of_service = status.into_iter().chain(listed.status).min();
    let of_service = of_service.filter(|&status| status != RunStatus::Passed || success_is_telling);
    let has_failed = !listed.failed.is_empty() || listed.cause.is_some();
    Some(
        match outcome.into_iter().chain(of_service).chain(has_failed.then_some(RunStatus::Failed)).min()? {
            RunStatus::Passed => Statement::Passed,
            RunStatus::Failed => {
                let noun = if forge == Some(Forge::GitLab) { "job" } else { "step" };
                let quoted: Vec<_> = listed.failed.iter().map(|name| format!("\"{name}\"")).collect();
                let culprit = match quoted.len() {
                    0 if failed_steps > 0 => "a step".to_owned(),
                    0 => subject.to_owned(),
                    1 => format!("the {noun} {}", quoted[0]),
                    _ => format!("the {noun}s {}", some_of(&quoted, LISTED_NAMES)),
                };
                let (claim, step) =
                    (format!("{speaker} says that {culprit} failed"), listed.failed.first().cloned());
                Statement::Failed {
                    failure: listed.cause.unwrap_or(StatedFailure { kind: Kind::Unknown, claim, step }),
                    count: listed.failed.len().max(failed_steps),
                    is_elsewhere: outcome == Some(RunStatus::Passed),
                }
            }
            _ if status == Some(RunStatus::Unfinished) => {
                Statement::of_conclusion(&speaker, subject, conclusion)?
            }
            _ => Statement::Unfinished(format!(
                "{speaker} says that a step or a job was skipped, cancelled or has not ended"
            )),
        },
    )
}

/// `None` without a token that may list the run's jobs.
fn ask(forge: Forge, job: &CiJob, status: Option<RunStatus>, config: &Config) -> Option<Listed> {
    // In GitLab's `after_script` the job's own status is known, and a job of any other stage may have run the tests itself.
    let reports_on_pipeline = status.is_none() && ["", ".post"].contains(&&*var("CI_JOB_STAGE"));
    if job.is_follow_up || job.from_fork || forge == Forge::GitLab && !reports_on_pipeline {
        return None;
    }
    let client = Client::of_own_run(forge, config).ok()?.with_timeout(TIMEOUT);
    client.require_token().ok()?;
    let jobs = client.jobs(job.run.run_id.parse().ok()?).ok()?;
    match forge {
        Forge::GitHub => of_own_steps(&client, &jobs, job, status),
        Forge::GitLab => Some(of_other_jobs(&jobs, job)),
    }
}

fn of_own_steps(client: &Client, jobs: &[Job], job: &CiJob, status: Option<RunStatus>) -> Option<Listed> {
    let own = &jobs[Job::position_of_own(jobs, job)?];
    let was_stopped = status == Some(RunStatus::Unfinished);
    Some(Listed {
        failed: own.failed_steps.clone(),
        cause: was_stopped.then(|| client.reason(own).ok()??.stated(client.forge(), own)).flatten(),
        status: None,
        follows_trouble: jobs.iter().any(|other| {
            matches!(other.state, JobState::Failed | JobState::Cancelled) && other.ended_before(own)
        }),
    })
}

fn of_other_jobs(jobs: &[Job], job: &CiJob) -> Listed {
    let others = || jobs.iter().filter(|other| other.id.to_string() != job.run.job_id);
    let has = |state| others().any(|other| other.state == state);
    let failed: Vec<_> = others().filter(|other| other.state == JobState::Failed).collect();
    let has_passed = has(JobState::Passed) && !has(JobState::Tolerated) && !has(JobState::Unfinished);
    Listed {
        cause: failed.iter().find_map(|other| other.reason.as_ref()?.stated(Forge::GitLab, other)),
        failed: failed.iter().map(|other| other.name.clone()).collect(),
        status: has(JobState::Cancelled)
            .then_some(RunStatus::Unfinished)
            .or(has_passed.then_some(RunStatus::Passed)),
        follows_trouble: false,
    }
}
