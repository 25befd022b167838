//! What a client says about an artifact, and what that changes in the request to the pipeline.

use std::path::{Component, Path};

use hound_app::pipeline::Request;
use hound_engine::Statement;
use hound_model::SourceClass;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::{ApiError, Code};

/// Of [`Options`]. Servers of two releases may share a queue, so a new field of a submission changes it.
const VERSION: u64 = 1;
const MAX_TEXT_BYTES: usize = 1024;
/// What file systems allow, less room for a sidecar's extension.
const MAX_FILE_NAME_BYTES: usize = 240;

/// The JSON body, or an upload's query.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    /// A file under the log root. Only in JSON.
    pub log: Option<String>,
    /// An upload's file name. One that ends in `/` makes a zip file stand for a folder.
    pub name: Option<String>,
    pub offline: Option<bool>,
    pub repo: Option<String>,
    pub source_class: Option<SourceClass>,
    pub run_id: Option<String>,
    pub attempt: Option<u64>,
    pub job_name: Option<String>,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub environment: Option<String>,
    pub base_branch: Option<String>,
    /// The command that wrote the log, and how it ended. A command without a code has not ended.
    pub command: Option<String>,
    pub exit_code: Option<i64>,
}

/// What waits in the store beside the artifact.
#[derive(Serialize, Deserialize)]
pub struct Options {
    pub version: u64,
    pub submission: Submission,
    pub sidecar: Option<Value>,
    pub warnings: Vec<String>,
}

impl Options {
    pub fn new(submission: Submission) -> Self {
        Self { version: VERSION, submission, sidecar: None, warnings: Vec::new() }
    }

    /// How the command that wrote the artifact ended, for an artifact that can have no context file beside it.
    pub fn statement(&self) -> Option<Statement> {
        let sidecar = self.sidecar.as_ref()?;
        let code = &sidecar["exit_code"];
        match code.as_i64().or_else(|| code.as_str()?.trim().parse().ok()) {
            // A code that lies beside a file may be older than the file.
            Some(0) => self.submission.exit_code.map(|_| Statement::Passed),
            Some(code) => Some(Statement::failed(format!("The command exited with {code}"))),
            None => (!sidecar["command"].is_null())
                .then(|| Statement::Unfinished("the command has no exit code".to_owned())),
        }
    }

    pub fn is_folder(&self) -> bool {
        self.submission.name.as_ref().is_some_and(|name| name.ends_with('/'))
    }

    pub fn is_newer(stored: &str) -> bool {
        serde_json::from_str::<Value>(stored).is_ok_and(|it| it["version"].as_u64() > Some(VERSION))
    }
}

impl Submission {
    pub(super) fn check(&self, server: &Request) -> Result<(), ApiError> {
        let refuse = |why: &str| Err(Code::InvalidRequest.because(why));
        let fields = serde_json::json!(self);
        let is_long =
            |(_, value): &(&String, &Value)| value.as_str().is_some_and(|it| it.len() > MAX_TEXT_BYTES);
        if let Some((field, _)) = fields.as_object().into_iter().flatten().find(is_long) {
            return refuse(&format!("{field} is longer than {MAX_TEXT_BYTES} bytes"));
        }
        match self.repo.as_deref() {
            Some(".") if server.checkout.repo_dir.is_none() => refuse("repo needs a server with --repo-root"),
            Some(".") | None => Ok(()),
            Some(_) => refuse("repo can only be \".\", the server's --repo-root"),
        }
    }

    /// A client can ask for less than the server allows, never for more.
    pub(super) fn apply(&self, request: &mut Request) {
        request.llm.offline |= self.offline == Some(true);
        request.checkout.is_off_limits = self.repo.is_none();
        if self.source_class == Some(SourceClass::ForkPr) {
            request.source_class = self.source_class;
        }
        let labels = &mut request.labels;
        labels.attempt = self.attempt.or(labels.attempt);
        for (given, label) in [
            (&self.run_id, &mut labels.run_id),
            (&self.job_name, &mut labels.job_name),
            (&self.commit, &mut labels.commit),
            (&self.branch, &mut labels.branch),
            (&self.environment, &mut labels.environment),
            (&self.base_branch, &mut labels.base_branch),
        ] {
            // A script passes an unset variable as empty text.
            *label = given.clone().filter(|text| !text.trim().is_empty()).or(label.take());
        }
    }
}

/// The path without its `.` parts, if it cannot lead out of the directory that it is joined to.
pub fn relative_name(path: &str) -> Option<String> {
    let parts =
        Path::new(path).components().filter(|part| *part != Component::CurDir).map(|part| match part {
            Component::Normal(name) => name.to_str().filter(|name| name.len() <= MAX_FILE_NAME_BYTES),
            _ => None,
        });
    let name = parts.collect::<Option<Vec<_>>>()?.join("/");
    (!name.is_empty() && !name.contains(char::is_control)).then_some(name)
}
