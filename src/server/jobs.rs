//! `/jobs`

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{FromRequestParts, Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::IntoResponse;
use hound_app::render::{self, Run};
use hound_history::store::jobs::{Job, JobStatus};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::error::{ApiError, Code};
use super::routes::{Answer, Asked, NoQuery, Shared, reply};
use super::{Phase, Server, folders, is_id, micros};

const MAX_WAIT_SECONDS: f64 = 30.0;
const LISTED: usize = 100;
const MAX_LISTED: usize = 1000;
const DIGEST_BYTES: usize = 8000;

pub struct JobId(String);

impl<S: Send + Sync> FromRequestParts<S> for JobId {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let id = Path::<String>::from_request_parts(parts, state).await.ok().filter(|id| is_id(id));
        id.map(|id| Self(id.0)).ok_or_else(no_such_job)
    }
}

fn no_such_job() -> ApiError {
    Code::JobNotFound.because("there is no such job, or it has expired")
}

async fn find(server: &Arc<Server>, id: &str) -> Result<Job, ApiError> {
    let id = id.to_owned();
    server.ask(move |store| store.job(&id)).await?.ok_or_else(no_such_job)
}

fn shown(server: &Server, job: &Job) -> Value {
    let (seconds, result) = (|micros: i64| micros as f64 / 1e6, &job.result);
    json!({
        "id": job.id, "status": job.status, "created": seconds(job.created_at), "updated": seconds(job.updated_at),
        "report": folders::report_path(server, &job.id), "engine": Some(&job.engine).filter(|it| !it.is_empty()),
        "error": result.error, "error_code": result.error_code, "error_category": result.error_category,
        "retryable": result.retryable, "request_id": job.request_id, "name": job.name, "attempts": job.attempts,
        "outcome": result.outcome, "runs": result.runs, "warnings": result.warnings,
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiting {
    #[serde(default)]
    wait: f64,
}

pub async fn inspect(
    State(server): Shared,
    JobId(id): JobId,
    Asked(Waiting { wait }): Asked<Waiting>,
) -> Answer {
    if !(0.0..=MAX_WAIT_SECONDS).contains(&wait) {
        return Err(
            Code::UnsupportedQuery.because(format!("wait must be from 0 to {MAX_WAIT_SECONDS} seconds"))
        );
    }
    let (start, wait) = (Instant::now(), Duration::from_secs_f64(wait));
    let mut job = find(&server, &id).await?;
    while job.status.is_open() && start.elapsed() < wait && server.phase() != Phase::Closing {
        // Most jobs take milliseconds.
        let pause = (start.elapsed() / 4).clamp(Duration::from_millis(20), Duration::from_millis(500));
        tokio::time::sleep(pause.min(wait.saturating_sub(start.elapsed()))).await;
        job = find(&server, &id).await?;
    }
    if job.result.runs > 0 && folders::report_path(&server, &id).is_none() {
        let (runs, server) = (runs(&server, &id, None).await?, server.clone());
        spawn_blocking(move || folders::write(&server, &runs)).await?;
    }
    Ok(reply(&shown(&server, &job)))
}

pub async fn cancel(State(server): Shared, JobId(id): JobId, _: NoQuery) -> Answer {
    let (job, ttl) = (id.clone(), micros(server.settings.job_ttl));
    if server.ask(move |store| store.cancel(&job, ttl)).await? {
        return Ok(reply(&json!({ "canceled": true, "job_id": id })));
    }
    let status = find(&server, &id).await?.status.as_str();
    Err(Code::JobNotCancelable
        .because(format!("only a queued job can be canceled, and this one is {status}")))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    status: Option<JobStatus>,
    limit: Option<usize>,
    before: Option<String>,
}

pub async fn list(State(server): Shared, Asked(Listing { status, limit, before }): Asked<Listing>) -> Answer {
    let limit = limit.unwrap_or(LISTED);
    if !(1..=MAX_LISTED).contains(&limit) {
        return Err(Code::UnsupportedQuery.because(format!("limit must be from 1 to {MAX_LISTED}")));
    }
    let before = match before {
        Some(id) => Some(find(&server, &id).await?),
        None => None,
    };
    let jobs = server.ask(move |store| store.jobs(status, before.as_ref(), limit + 1)).await?;
    let next = (jobs.len() > limit).then(|| &jobs[limit - 1].id);
    let jobs: Vec<_> = jobs.iter().take(limit).map(|job| shown(&server, job)).collect();
    Ok(reply(&json!({ "jobs": jobs, "next": next })))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reading {
    #[serde(default)]
    format: Format,
    run: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Json,
    Text,
    Markdown,
    Digest,
}

pub async fn report(
    State(server): Shared,
    JobId(id): JobId,
    Asked(Reading { format, run }): Asked<Reading>,
) -> Answer {
    let job = find(&server, &id).await?;
    let status = job.status.as_str();
    if job.status.is_open() {
        return Err(Code::ReportNotReady.because(format!("the job is {status}")));
    }
    let runs = runs(&server, &id, run.or((format == Format::Json).then_some(0))).await?;
    if runs.is_empty() {
        let reports = render::count(job.result.runs, "report");
        return Err(Code::ReportNotFound.because(format!("the job is {status}, with {reports}")));
    }
    let plain = "text/plain; charset=utf-8";
    let rendered = spawn_blocking(move || match format {
        Format::Json => ("application/json", render::json(&runs[0].report)),
        Format::Text => (plain, anstream::adapter::strip_str(&render::terminal(&runs, None)).to_string()),
        Format::Markdown => ("text/markdown; charset=utf-8", render::markdown(&runs)),
        Format::Digest => (plain, render::digest(&runs, DIGEST_BYTES)),
    });
    let (content_type, text) = rendered.await?;
    Ok(([(CONTENT_TYPE, content_type)], text).into_response())
}

async fn runs(server: &Arc<Server>, id: &str, run: Option<u32>) -> Result<Vec<Run>, ApiError> {
    let id = id.to_owned();
    server.ask(move |store| Ok(folders::runs(&id, store.job_reports(&id, run)?))).await
}
