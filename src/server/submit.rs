//! `POST /analyze`. A named file and an upload both end as a redacted copy in the store, so any server can run the job.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use hound_app::history::digest;
use hound_app::trust::TrustPolicy;
use hound_context::ci::CiJob;
use hound_history::store::jobs::{Admission, Identity, NewJob};
use hound_ingest::unpack::Stream;
use hound_redact::Redactor;
use serde_json::{Value, json};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;

use super::error::{ApiError, Code};
use super::guard::RequestId;
use super::intake::{self, Intake};
use super::pack::{Packer, too_large};
use super::routes::{Answer, Asked, NoQuery, Shared, reply};
use super::submission::{Options, Submission, relative_name};
use super::{Level, Phase, Server, log_root, new_id};

const MAX_JSON_BYTES: usize = 1 << 20;
const MAX_KEY_BYTES: usize = 128;
/// Enough of a body to tell a request in JSON that does not say so.
const HEAD_BYTES: usize = 4096;
const UPLOAD_HINT: &str = "to upload a JSON report, send it as application/octet-stream";

/// A job, before its artifact is read.
struct Draft {
    server: Arc<Server>,
    id: String,
    key: String,
    request_id: String,
}

pub async fn submit(
    State(server): Shared,
    Extension(request_id): Extension<RequestId>,
    request: Request,
) -> Answer {
    let (parts, body) = request.into_parts();
    if server.phase() != Phase::Serving {
        return Err(Code::ServerShuttingDown.because("the server is stopping"));
    }
    let id = new_id();
    let key = key(&parts.headers)?.unwrap_or_else(|| id.clone());
    let draft = Draft { server: server.clone(), id: id.clone(), key, request_id: request_id.0.clone() };
    let header = |name| parts.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let media = header(CONTENT_TYPE).split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let limit_mib = server.settings.max_artifact_mib;
    let mut intake = Intake::new(body, server.settings.io_timeout);

    let admission = if media == "application/json" {
        NoQuery::parse(&parts.uri)
            .map_err(|error| error.code.because(format!("{}; {UPLOAD_HINT}", error.message)))?;
        draft.named(parse(&intake.head(MAX_JSON_BYTES).await?)?).await?
    } else if media.starts_with("multipart/") {
        return Err(Code::InvalidRequest.because("send the file itself as the body, not a form"));
    } else if header(CONTENT_LENGTH).parse().is_ok_and(|length: u64| length > u64::from(limit_mib) << 20) {
        return Err(too_large(limit_mib));
    } else {
        let (Asked(submission), head) = (Asked::parse(&parts.uri)?, intake.head(HEAD_BYTES).await?);
        // `curl -d` calls JSON a form. Taken for a log, it would be a green one.
        let names_a_log = || serde_json::from_slice::<Value>(&head).is_ok_and(|it| it["log"].is_string());
        if parts.uri.query().is_none() && names_a_log() {
            draft.named(parse(&head)?).await?
        } else {
            draft.uploaded(submission, head, intake).await?
        }
    };
    let job = match admission {
        Admission::Job(job) => job,
        Admission::KeyReused => {
            return Err(Code::IdempotencyKeyReused.because("another request has used this key"));
        }
        Admission::Full => {
            let why = format!("{} jobs are queued or running (--max-queue)", server.settings.max_queue);
            return Err(Code::QueueFull.because(why));
        }
    };
    let mut body = json!({ "accepted": true, "job_id": job });
    if job == id {
        server.log.write(Level::Info, "job_accepted", json!({ "job_id": job, "request_id": request_id.0 }));
        server.workers.wake_one();
    } else {
        body["replayed"] = true.into();
    }
    // Relative, so that it holds behind a proxy's prefix.
    Ok((StatusCode::ACCEPTED, [(LOCATION, format!("jobs/{job}"))], reply(&body)).into_response())
}

fn key(headers: &HeaderMap) -> Result<Option<String>, ApiError> {
    let keys: Vec<_> = headers.get_all("idempotency-key").iter().map(|key| key.to_str()).collect();
    match keys[..] {
        [] => Ok(None),
        [Ok(key)] if (1..=MAX_KEY_BYTES).contains(&key.len()) => Ok(Some(digest(&[key]))),
        _ => Err(Code::InvalidIdempotencyKey
            .because(format!("Idempotency-Key must be one value of 1 to {MAX_KEY_BYTES} ASCII characters"))),
    }
}

fn parse(body: &[u8]) -> Result<Submission, ApiError> {
    let invalid = |why: String| Code::InvalidRequest.because(format!("{why}; {UPLOAD_HINT}"));
    if body.len() > MAX_JSON_BYTES {
        return Err(invalid(format!("the JSON is larger than {} MiB", MAX_JSON_BYTES >> 20)));
    }
    serde_json::from_slice(body).map_err(|error| invalid(format!("the body is no valid request: {error}")))
}

impl Draft {
    async fn named(self, submission: Submission) -> Result<Admission, ApiError> {
        submission.check(&self.server.settings.request)?;
        let (Some(log), None) = (&submission.log, &submission.name) else {
            return Err(
                Code::InvalidRequest.because("the JSON must have log, a path in the log root, and no name")
            );
        };
        let root = self.server.settings.log_root.clone().ok_or_else(|| {
            Code::InvalidInput
                .because("this server reads no path, since it has no --log-root; upload the file")
        })?;
        let name = relative_name(log)
            .ok_or_else(|| Code::InvalidInput.because("log must be a relative path inside the log root"))?;
        // A repeated request gets its job, even if the file is gone by now.
        if let Some(settled) = self.foresee(self.identity(&submission)).await? {
            return Ok(settled);
        }
        let file = name.clone();
        let opened = spawn_blocking(move || (log_root::open(&root, &file), log_root::sidecar(&root, &file)));
        let (file, sidecar) = opened.await?;
        let (file, (sidecar, warning)) = (file?, sidecar?);
        let options =
            Options { sidecar, warnings: warning.into_iter().collect(), ..Options::new(submission) };
        let job = self.pack(name, options, Box::new(file)).await?.await??;
        self.enqueue(job).await
    }

    async fn uploaded(
        self,
        submission: Submission,
        head: Vec<u8>,
        intake: Intake,
    ) -> Result<Admission, ApiError> {
        submission.check(&self.server.settings.request)?;
        if submission.log.is_some() {
            return Err(Code::UnsupportedQuery.because("log belongs in a JSON body; an upload has a name"));
        }
        let name = relative_name(submission.name.as_deref().unwrap_or("upload"))
            .ok_or_else(|| Code::InvalidInput.because("name must be a file's name or a relative path"))?;
        let described = self.identity(&submission);
        // Only the content can tell a repeat from a reused key.
        if let Some(full @ Admission::Full) = self.foresee(described.clone()).await? {
            return Ok(full);
        }
        let ((sender, reader), limit_mib) = (intake::pipe(), self.server.settings.max_artifact_mib);
        let packing = self.pack(name, Options::new(submission), reader).await?;
        let hash = intake
            .pump(head, sender, (limit_mib as usize) << 20)
            .await?
            .ok_or_else(|| too_large(limit_mib))?;
        let identity = Identity { digest: digest(&[&described.digest, &hash]), ..described };
        self.enqueue(NewJob { identity, ..packing.await?? }).await
    }

    fn identity(&self, submission: &Submission) -> Identity {
        Identity { key: self.key.clone(), digest: digest(&[json!(submission).to_string()]) }
    }

    /// What can be said without reading the artifact, so that refusing is cheap.
    async fn foresee(&self, identity: Identity) -> Result<Option<Admission>, ApiError> {
        let capacity = self.server.settings.max_queue.into();
        self.server.ask(move |store| store.refusal(&identity, capacity)).await
    }

    /// Starts to redact, once there is room to.
    async fn pack(
        &self,
        name: String,
        mut options: Options,
        raw: Stream,
    ) -> Result<JoinHandle<Result<NewJob, ApiError>>, ApiError> {
        let settings = &self.server.settings;
        let room = timeout(settings.io_timeout, self.server.intakes.clone().acquire_owned()).await;
        let room = room.map_err(|_| Code::QueueFull.because("too many artifacts are arriving at once"))?;
        let mut request = settings.request.clone();
        options.submission.apply(&mut request);
        let trust = TrustPolicy::resolve(
            request.source_class,
            request.allow_unredacted,
            &settings.config,
            &CiJob::default(),
        );
        let policy = trust.map_err(|error| Code::InternalError.because(error))?.policy;
        let mut redactor = Redactor::new(&policy.with_values(&request.secrets));
        let mut packer = Packer::new(redactor.clone(), settings.max_artifact_mib);
        let Submission { command, exit_code, .. } = &options.submission;
        if command.is_some() || exit_code.is_some() {
            let sidecar = options.sidecar.get_or_insert_default();
            sidecar["command"] = json!([command.as_ref().unwrap_or(&name)]);
            sidecar["exit_code"] = exit_code.map_or(sidecar["exit_code"].take(), Value::from);
        }
        let has_exit_code = options.sidecar.as_ref().is_some_and(|sidecar| sidecar["exit_code"].is_i64());
        let (id, identity) = (self.id.clone(), self.identity(&options.submission));
        let request_id = redactor.text(&self.request_id);
        Ok(spawn_blocking(move || {
            let _room = room;
            let content = packer.pack(&name, raw, has_exit_code)?;
            let options = redactor.seal(options).map(|options| json!(options).to_string());
            Ok(NewJob { id, identity, request_id, name: packer.name(name), options, content })
        }))
    }

    async fn enqueue(&self, job: NewJob) -> Result<Admission, ApiError> {
        let capacity = self.server.settings.max_queue.into();
        self.server.ask(move |store| store.enqueue(&job, capacity)).await
    }
}
