//! Pipelines and their jobs on GitLab.

use hound_model::{Kind, RunContext};
use hound_util::sort::Order;
use serde::Deserialize;

use super::run::{BASELINE_RUNS, LISTED_RUNS};
use super::{CiRun, Client, ForgeError, Job, JobState, Reason, Target};
use crate::ci::GITLAB;
use crate::http::encode;

/// GitLab nests child pipelines no deeper.
const CHILD_LEVELS: usize = 2;

#[derive(Deserialize)]
pub struct Pipeline {
    id: u64,
    project_id: Option<u64>,
    #[serde(default)]
    status: String,
    #[serde(default, rename = "ref")]
    reference: String,
    #[serde(default)]
    sha: String,
    name: Option<String>,
    web_url: Option<String>,
    created_at: Option<String>,
    yaml_errors: Option<String>,
    #[serde(default)]
    source: String,
}

#[derive(Deserialize)]
struct ListedJob {
    id: u64,
    name: String,
    status: String,
    web_url: Option<String>,
    allow_failure: Option<bool>,
    failure_reason: Option<String>,
    pipeline: Option<Pipeline>,
    started_at: Option<String>,
    finished_at: Option<String>,
    artifacts_file: Option<serde_json::Value>,
    /// Only for a trigger job.
    downstream_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct MergeRequest {
    source_branch: String,
    target_branch: String,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
}

pub fn run(client: &Client, target: Target) -> Result<CiRun, ForgeError> {
    let (id, only) = match target {
        Target::Run { id, .. } => (id, None),
        Target::Job(id) => {
            let job: ListedJob = client.get(&client.in_repository(&format!("/jobs/{id}"))?)?;
            let pipeline = job.pipeline.as_ref().ok_or_else(|| client.unusable("names no pipeline"))?;
            (pipeline.id, Some(Job::from(job)))
        }
    };
    let pipeline: Pipeline = client.get(&client.in_repository(&format!("/pipelines/{id}"))?)?;
    let number = merge_request_of(&pipeline.reference);
    let request = number.and_then(|number| {
        client.get::<MergeRequest>(&client.in_repository(&format!("/merge_requests/{number}")).ok()?).ok()
    });
    // A pipeline that runs in the fork has a number that means nothing, or something else, there.
    let is_own =
        |it: &MergeRequest| it.source_project_id.is_some() && it.source_project_id == it.target_project_id;
    let mut run = CiRun {
        from_fork: number.is_some() && !request.as_ref().is_some_and(is_own),
        target_branch: request.as_ref().map(|request| request.target_branch.clone()),
        jobs: only.map_or_else(|| jobs(client, id), |job| Ok(vec![job]))?,
        ..CiRun::from(pipeline)
    };
    run.context.branch = request.map_or(run.context.branch, |request| request.source_branch);
    Ok(run)
}

/// Without its jobs, and without what only its merge request knows.
impl From<Pipeline> for CiRun {
    fn from(pipeline: Pipeline) -> Self {
        let number = merge_request_of(&pipeline.reference);
        Self {
            id: pipeline.id,
            // A manual job is optional, but a pipeline is `manual` only while it waits for one.
            state: if pipeline.status == "manual" { JobState::Unfinished } else { state(&pipeline.status) },
            from_fork: number.is_some(),
            target_branch: None,
            jobs: Vec::new(),
            context: RunContext {
                provider: GITLAB.to_owned(),
                run_id: pipeline.id.to_string(),
                run_url: pipeline.web_url.unwrap_or_default(),
                workflow: pipeline.name.unwrap_or_default(),
                branch: pipeline.reference,
                head_sha: pipeline.sha.clone(),
                commit_sha: pipeline.sha,
                conclusion: pipeline.status,
                pr_number: number.map(|number| number.to_string()).unwrap_or_default(),
                ..RunContext::default()
            },
            reason: pipeline.yaml_errors,
            created_at: pipeline.created_at,
            workflow_id: None,
            event: pipeline.source,
        }
    }
}

/// Those of child pipelines too, as `trigger job / job`.
pub fn jobs(client: &Client, pipeline: u64) -> Result<Vec<Job>, ForgeError> {
    jobs_below(client, pipeline, CHILD_LEVELS, "jobs")
}

pub fn jobs_with_retried(client: &Client, pipeline: u64) -> Result<Vec<Job>, ForgeError> {
    jobs_below(client, pipeline, CHILD_LEVELS, "jobs?include_retried=true")
}

fn jobs_below(client: &Client, pipeline: u64, levels: usize, which: &str) -> Result<Vec<Job>, ForgeError> {
    let list = |what: &str| -> Result<Vec<ListedJob>, ForgeError> {
        client.list(&client.in_repository(&format!("/pipelines/{pipeline}/{what}"))?).collect()
    };
    let mut jobs: Vec<_> = list(which)?.into_iter().map(Job::from).collect();
    jobs.order_by_key(|job| job.id);
    let triggers = match list("bridges") {
        Err(error) if error.status() == Some(404) => Vec::new(),
        triggers => triggers?,
    };
    for mut trigger in triggers {
        let (own, started) = (trigger.pipeline.take(), trigger.downstream_pipeline.take());
        let mut trigger = Job::from(trigger);
        let is_child =
            |it: &&Pipeline| levels > 0 && own.as_ref().is_some_and(|own| own.project_id == it.project_id);
        let mut children = started
            .as_ref()
            .filter(is_child)
            .map_or(Ok(Vec::new()), |started| jobs_below(client, started.id, levels - 1, which))?;
        for child in &mut children {
            child.name = format!("{} / {}", trigger.name, child.name);
            if trigger.state == JobState::Tolerated && child.state == JobState::Failed {
                child.state = JobState::Tolerated;
            }
        }
        if trigger.state == JobState::Failed && children.iter().all(|child| child.state != JobState::Failed) {
            let elsewhere = started
                .and_then(|started| started.web_url)
                .map(|url| Reason { kind: Kind::Unknown, text: format!("it started {url}") });
            trigger.reason = elsewhere.or(trigger.reason);
            jobs.push(trigger);
        }
        jobs.append(&mut children);
    }
    Ok(jobs)
}

/// Newest first.
pub fn earlier_runs(
    client: &Client,
    run: &CiRun,
    branch: &str,
    passed_only: bool,
) -> Result<Vec<u64>, ForgeError> {
    let outcome = if passed_only { "status=success" } else { "scope=finished" };
    let until = run.created_at.as_ref().map(|time| format!("&updated_before={}", encode(time)));
    let path = format!("/pipelines?ref={}&{outcome}{}", encode(branch), until.unwrap_or_default());
    let listed = client.list::<Pipeline>(&client.in_repository(&path)?).take(LISTED_RUNS);
    let earlier_id = |listed: Pipeline| Some(listed.id).filter(|&id| id < run.id);
    listed.filter_map(|it| it.map(earlier_id).transpose()).take(BASELINE_RUNS).collect()
}

/// The number in `refs/merge-requests/12/head`.
fn merge_request_of(reference: &str) -> Option<u64> {
    reference.strip_prefix("refs/merge-requests/")?.split('/').next()?.parse().ok()
}

pub fn state(status: &str) -> JobState {
    match status {
        "success" => JobState::Passed,
        "failed" => JobState::Failed,
        "canceled" | "canceling" => JobState::Cancelled,
        "skipped" | "manual" => JobState::Skipped,
        _ => JobState::Unfinished,
    }
}

/// `runner_system_failure` is left out, since a change can cause it, as with an image that does not exist.
fn kind_of(failure_reason: &str) -> Kind {
    if failure_reason == "job_execution_timeout" { Kind::Timeout } else { Kind::Unknown }
}

impl From<ListedJob> for Job {
    fn from(job: ListedJob) -> Self {
        let is_tolerated = job.allow_failure == Some(true) && job.status == "failed";
        Self {
            id: job.id,
            name: job.name,
            url: job.web_url.unwrap_or_default(),
            state: if is_tolerated { JobState::Tolerated } else { state(&job.status) },
            conclusion: job.status,
            attempt: None,
            runner: String::new(),
            reason: job
                .failure_reason
                .map(|code| Reason { kind: kind_of(&code), text: code.replace('_', " ") }),
            failed_steps: Vec::new(),
            stopped_step: None,
            started_at: job.started_at.and_then(|time| time.parse().ok()),
            ended_at: job.finished_at.and_then(|time| time.parse().ok()),
            archive_bytes: job.artifacts_file.and_then(|file| file["size"].as_u64()),
        }
    }
}
