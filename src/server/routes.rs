//! The routes, and the handlers of those that are about the server itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Router, middleware};
use hound_app::render;
use hound_history::store::Store;
use hound_history::store::jobs::JobStatus;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::error::{ApiError, Code};
use super::{Phase, Server, guard, jobs, submit};

pub type Shared = State<Arc<Server>>;
pub type Answer = Result<Response, ApiError>;

pub fn router(server: &Arc<Server>) -> Router {
    Router::new()
        .route("/health", get(async |_: NoQuery| reply(&json!({ "status": "ok" }))))
        .route("/ready", get(ready))
        .route("/analyze", post(submit::submit))
        .route("/jobs", get(jobs::list))
        .route("/jobs/{id}", get(jobs::inspect).delete(jobs::cancel))
        .route("/jobs/{id}/report", get(jobs::report))
        .route("/stats", get(stats))
        .route("/metrics", get(metrics))
        .route("/openapi.json", get(async |_: NoQuery| reply(&openapi())))
        .fallback(async || Code::NotFound.because("there is no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || Code::MethodNotAllowed.because("the route has no such method"))
        .layer(middleware::from_fn_with_state(server.clone(), guard::guard))
        .with_state(server.clone())
}

/// The route that a path belongs to, without its id.
pub fn pattern(path: &str) -> &'static str {
    let fixed = ["/health", "/ready", "/analyze", "/jobs", "/stats", "/metrics", "/openapi.json"];
    match path.split('/').collect::<Vec<_>>()[..] {
        ["", "jobs", _] => "/jobs/{id}",
        ["", "jobs", _, "report"] => "/jobs/{id}/report",
        _ => fixed.into_iter().find(|route| *route == path).unwrap_or("other"),
    }
}

pub fn reply(body: &impl Serialize) -> Response {
    ([(CONTENT_TYPE, "application/json")], render::json(body)).into_response()
}

/// A query that holds nothing but what `T` knows.
pub struct Asked<T>(pub T);
pub type NoQuery = Asked<Nothing>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

impl<T: DeserializeOwned> Asked<T> {
    pub fn parse(uri: &Uri) -> Result<Self, ApiError> {
        let query =
            Query::try_from_uri(uri).map_err(|error| Code::UnsupportedQuery.because(error.body_text()));
        Ok(Self(query?.0))
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Asked<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Self::parse(&parts.uri)
    }
}

async fn ready(State(server): Shared, _: NoQuery) -> Response {
    if server.phase() == Phase::Serving && server.ask(Store::open_jobs).await.is_ok() {
        reply(&json!({ "status": "ready" }))
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, reply(&json!({ "status": "not_ready" }))).into_response()
    }
}

#[derive(Default)]
struct Tally {
    statuses: BTreeMap<&'static str, i64>,
    engines: BTreeMap<String, i64>,
    fallback_reasons: BTreeMap<String, i64>,
}

async fn tally(server: &Arc<Server>) -> Result<Tally, ApiError> {
    let mut tally = Tally { statuses: JobStatus::ALL.map(|it| (it.as_str(), 0)).into(), ..Tally::default() };
    for (status, engine, reason, count) in server.ask(Store::job_counts).await? {
        *tally.statuses.entry(status.as_str()).or_default() += count;
        for (counts, name) in [(&mut tally.engines, engine), (&mut tally.fallback_reasons, reason)] {
            if !name.is_empty() {
                *counts.entry(name).or_default() += count;
            }
        }
    }
    Ok(tally)
}

async fn stats(State(server): Shared, _: NoQuery) -> Answer {
    let (Tally { statuses, engines, fallback_reasons }, settings) = (tally(&server).await?, &server.settings);
    Ok(reply(&json!({
        "jobs": statuses,
        "analysis": { "engines": engines, "fallback_reasons": fallback_reasons },
        "hound": { "version": env!("CARGO_PKG_VERSION"), "workers": settings.workers, "max_queue": settings.max_queue },
    })))
}

async fn metrics(State(server): Shared, _: NoQuery) -> Response {
    let jobs = tally(&server).await.ok().map(|tally| tally.statuses);
    let text = server.metrics.text(&server.settings, jobs.as_ref());
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response()
}

/// With the report's schema, as its types have it.
fn openapi() -> Value {
    let mut document: Value =
        serde_saphyr::from_str(include_str!("openapi.yml")).expect("the document is YAML");
    let schema = render::SCHEMA.replace("#/$defs/", "#/components/schemas/");
    let mut report: serde_json::Map<_, _> = serde_json::from_str(&schema).expect("a schema is an object");
    report.remove("$schema");
    let definitions = report.remove("$defs").unwrap_or_default();
    let schemas = &mut document["components"]["schemas"];
    definitions.as_object().into_iter().flatten().for_each(|(name, it)| schemas[name] = it.clone());
    schemas["Report"] = report.into();
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    document
}
