//! Workflow runs and their jobs on GitHub.

use hound_model::Kind;
use hound_util::sync::lock;
use serde::Deserialize;
use serde_json::Value;

use super::run::{BASELINE_RUNS, LISTED_RUNS};
use super::{CiRun, Client, ForgeError, Job, JobState, Reason, Target};
use crate::ci::CiJob;
use crate::http::encode;

/// The runner keeps 50 of a job's own annotations, and the service adds a few.
const MAX_ANNOTATIONS: usize = 100;

#[derive(Deserialize)]
struct ListedJob {
    id: u64,
    name: String,
    run_id: Option<u64>,
    run_attempt: Option<u64>,
    html_url: Option<String>,
    conclusion: Option<String>,
    runner_name: Option<String>,
    started_at: Option<String>,
    completed_at: Option<String>,
    steps: Option<Vec<Step>>,
}

#[derive(Deserialize)]
struct Step {
    #[serde(default)]
    name: String,
    conclusion: Option<String>,
}

pub fn run(client: &Client, target: Target) -> Result<CiRun, ForgeError> {
    let (id, attempt, only) = match target {
        Target::Run { id, attempt } => (id, attempt, None),
        Target::Job(id) => {
            let job: ListedJob = client.get(&client.in_repository(&format!("/actions/jobs/{id}"))?)?;
            (job.run_id.ok_or_else(|| client.unusable("names no run"))?, None, Some(Job::from(job)))
        }
    };
    let path = format!("/actions/runs/{id}")
        + &attempt.map(|attempt| format!("/attempts/{attempt}")).unwrap_or_default();
    let run: Value = client.get(&client.in_repository(&path)?)?;
    let jobs = only.map_or_else(|| jobs(client, &path), |job| Ok(vec![job]))?;
    Ok(CiRun { id, jobs, ..described(client, &run) })
}

/// A run as the API gives it, without its jobs.
pub fn described(client: &Client, run: &Value) -> CiRun {
    let CiJob { run: mut context, from_fork, target_branch, event, .. } = CiJob::of_workflow_run(run);
    context.workflow = workflow_name(client, run).unwrap_or(context.workflow);
    CiRun {
        id: run["id"].as_u64().unwrap_or_default(),
        event,
        state: state(run["conclusion"].as_str()),
        reason: match context.conclusion.as_str() {
            "startup_failure" => Some("its workflow could not start".to_owned()),
            "action_required" => Some("it awaits approval".to_owned()),
            _ => None,
        },
        context,
        target_branch,
        from_fork,
        jobs: Vec::new(),
        created_at: run["created_at"].as_str().map(str::to_owned),
        workflow_id: run["workflow_id"].as_u64(),
    }
}

/// A run's `name` is its `run-name`, which may differ each time.
fn workflow_name(client: &Client, run: &Value) -> Option<String> {
    let id = run["workflow_id"].as_u64().filter(|_| run["path"].is_string())?;
    let ask = || {
        let workflow: Value =
            client.get(&client.in_repository(&format!("/actions/workflows/{id}")).ok()?).ok()?;
        workflow["name"].as_str().map(str::to_owned)
    };
    lock(&client.workflows).entry(id).or_insert_with(ask).clone()
}

/// `run` is the path of a run or of one attempt at it.
pub fn jobs(client: &Client, run: &str) -> Result<Vec<Job>, ForgeError> {
    list_jobs(client, &format!("{run}/jobs"))
}

pub fn list_jobs(client: &Client, path: &str) -> Result<Vec<Job>, ForgeError> {
    let listed = client.list::<ListedJob>(&client.in_repository(path)?).within("jobs");
    listed.map(|job| job.map(Job::from)).collect()
}

/// Newest first.
pub fn earlier_runs(
    client: &Client,
    run: &CiRun,
    branch: &str,
    passed_only: bool,
) -> Result<Vec<u64>, ForgeError> {
    let Some(workflow) = run.workflow_id else { return Ok(Vec::new()) };
    let status = if passed_only { "success" } else { "completed" };
    let until = run.created_at.as_ref().map(|time| format!("&created={}", encode(&format!("<={time}"))));
    let query = format!("branch={}&status={status}{}", encode(branch), until.unwrap_or_default());
    let path = client.in_repository(&format!("/actions/workflows/{workflow}/runs?{query}"))?;
    // The filter also finds pull requests from a fork's branch of the same name.
    let earlier_id = |listed: Value| {
        let is_proposal = listed["event"].as_str().is_some_and(|event| event.starts_with("pull_request"));
        listed["id"].as_u64().filter(|&id| id < run.id && !is_proposal)
    };
    let listed = client.list(&path).within("workflow_runs").take(LISTED_RUNS);
    listed.filter_map(|it| it.map(earlier_id).transpose()).take(BASELINE_RUNS).collect()
}

/// A job that hit `timeout-minutes` is listed as cancelled, and one that lost its runner has no log. Only an annotation
/// says what happened. A job's id is also that of its check run.
pub fn reason(client: &Client, job: &Job) -> Result<Option<Reason>, ForgeError> {
    let path = client.in_repository(&format!("/check-runs/{}/annotations", job.id))?;
    let annotations: Vec<Value> = client.list(&path).take(MAX_ANNOTATIONS).collect::<Result<_, _>>()?;
    let failures = annotations.iter().filter(|annotation| annotation["annotation_level"] == "failure");
    let reasons = failures.filter_map(|annotation| annotation["message"].as_str()?.lines().next());
    let reasons = reasons.map(|text| Reason { kind: kind_of(text), text: text.to_owned() });
    Ok(reasons.min_by_key(|reason| reason.kind == Kind::Unknown))
}

fn kind_of(annotation: &str) -> Kind {
    if annotation.starts_with("The job ") && annotation.contains("has exceeded the maximum execution time") {
        Kind::Timeout
    } else if annotation.starts_with("The ") && annotation.contains("lost communication with the server") {
        Kind::RunnerLost
    } else {
        Kind::Unknown
    }
}

pub fn state(conclusion: Option<&str>) -> JobState {
    match conclusion {
        None | Some("action_required") => JobState::Unfinished,
        Some("success") => JobState::Passed,
        Some("skipped" | "neutral") => JobState::Skipped,
        Some("cancelled" | "stale") => JobState::Cancelled,
        Some(_) => JobState::Failed,
    }
}

impl From<ListedJob> for Job {
    fn from(job: ListedJob) -> Self {
        let steps_in = |wanted: JobState| {
            let steps =
                job.steps.iter().flatten().filter(move |step| state(step.conclusion.as_deref()) == wanted);
            steps.map(|step| step.name.clone())
        };
        let failed_steps: Vec<_> = steps_in(JobState::Failed).collect();
        let stopped_step = steps_in(JobState::Cancelled).next();
        let state = match state(job.conclusion.as_deref()) {
            JobState::Unfinished if !failed_steps.is_empty() => JobState::Failing,
            state => state,
        };
        let timed_out = job.conclusion.as_deref() == Some("timed_out");
        Self {
            id: job.id,
            name: job.name,
            url: job.html_url.unwrap_or_default(),
            state,
            conclusion: job.conclusion.unwrap_or_default(),
            attempt: job.run_attempt,
            runner: job.runner_name.unwrap_or_default(),
            reason: timed_out
                .then(|| Reason { kind: Kind::Timeout, text: "it ended as `timed_out`".to_owned() }),
            failed_steps,
            stopped_step,
            archive_bytes: None,
            started_at: job.started_at.and_then(|time| time.parse().ok()),
            ended_at: job.completed_at.and_then(|time| time.parse().ok()),
        }
    }
}
