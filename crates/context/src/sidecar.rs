//! The JSON file that describes a log's run and deployment.

use std::io;
use std::path::{Path, PathBuf};

use hound_engine::CommandExit;
use hound_ingest::read_text;
use hound_model::{Context, Deployment, RunContext};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::ci::CiJob;

const MAX_MIB: u64 = 1;
/// The part of `schema_version` before its dot. What follows only counts added fields.
const VERSION: f64 = 1.0;

#[derive(Debug, thiserror::Error)]
pub enum SidecarError {
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("is not valid JSON: {0}")]
    Syntax(serde_json::Error),
    #[error("has none of the fields of a context file, such as `run` or `deployment`")]
    Unrelated,
    #[error("has a `schema_version` that needs a newer Hound")]
    Newer,
    /// The log beside it must not pass for green.
    #[error("has an exit code, but {0}")]
    HidesExitCode(Box<Self>),
}

#[derive(Debug, Clone, Default)]
pub struct Sidecar {
    run: RunContext,
    deployment: Deployment,
    /// How the command that wrote the log ended.
    pub exit_code: Option<i64>,
    /// That command, if `hound log` ran it.
    pub command: Option<String>,
    /// The length of the log when the command ended.
    stored_bytes: Option<u64>,
    pub started_at: String,
    /// The log was fetched from the CI service.
    is_fetched: bool,
}

/// `<stem>.json` beside the log, if it exists.
pub fn beside(log: &Path) -> Option<PathBuf> {
    let unpacked = if log.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
        &log.with_extension("")
    } else {
        log
    };
    Some(unpacked.with_extension("json")).filter(|path| path != unpacked && path.is_file())
}

impl Sidecar {
    /// For a log that its CI service describes.
    pub fn of_run(run: RunContext) -> Self {
        Self { run, is_fetched: true, ..Self::default() }
    }

    pub fn load(path: &Path) -> Result<Self, SidecarError> {
        Self::parse(&read_text(path, MAX_MIB).map_err(SidecarError::Unreadable)?)
    }

    /// For a file that nobody named: it is often a test report that only shares the log's stem.
    pub fn load_if_one(path: &Path) -> Result<Option<Self>, SidecarError> {
        let text = match read_text(path, MAX_MIB) {
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => return Ok(None),
            text => text.map_err(SidecarError::Unreadable)?,
        };
        let has = |key: &str| text.contains(&format!("\"{key}\":"));
        // JSON lines are a stream of events, whatever their keys.
        let is_stream =
            || serde_json::Deserializer::from_str(&text).into_iter::<Value>().take(2).flatten().count() > 1;
        match Self::parse(&text) {
            Ok(sidecar) => Ok(Some(sidecar)),
            Err(SidecarError::Unrelated) => Ok(None),
            Err(error) if has("exit_code") && !is_stream() => Err(SidecarError::HidesExitCode(error.into())),
            Err(error) if ["run", "run_id", "deployment"].into_iter().any(has) => Err(error),
            Err(_) => Ok(None),
        }
    }

    fn parse(text: &str) -> Result<Self, SidecarError> {
        let document: Value = serde_json::from_str(text).map_err(SidecarError::Syntax)?;
        let git =
            serde_json::json!({ "branch": document["git"]["branch"], "commit_sha": document["git"]["head"] });
        let sidecar = Self {
            run: filled(&RunContext::default(), &[&document["run"], &document, &git]),
            deployment: filled(&Deployment::default(), &[&document["deployment"]]),
            exit_code: number(&document["exit_code"]).map(|code| code as i64),
            command: command(&document),
            stored_bytes: document["stored_bytes"].as_u64(),
            started_at: document["started_at"].as_str().unwrap_or_default().to_owned(),
            is_fetched: false,
        };
        let has_section = document["run"].is_object() || document["deployment"].is_object();
        let awaits_code = sidecar.command.is_some() && document.get("exit_code").is_some();
        let says_nothing =
            sidecar.run == RunContext::default() && sidecar.exit_code.is_none() && !awaits_code;
        if says_nothing && !has_section {
            Err(SidecarError::Unrelated)
        } else if number(&document["schema_version"]).is_some_and(|version| version.trunc() > VERSION) {
            Err(SidecarError::Newer)
        } else {
            Ok(sidecar)
        }
    }

    /// The CI service's word for how the job ended, or nothing.
    pub fn conclusion(&self) -> &str {
        &self.run.conclusion
    }

    pub fn command_exit(&self) -> Option<CommandExit> {
        // Windows reports crashes as unsigned 32-bit codes.
        Some(CommandExit { command: self.command.clone()?, code: self.exit_code? as i32 })
    }

    /// Like [`Self::command_exit`], but an old code 0 does not vouch for a log that something else has written since.
    pub fn exit_for(&self, log: &Path, size: Option<u64>) -> Option<CommandExit> {
        let is_same = log.extension().is_some_and(|extension| extension == "gz")
            || self.stored_bytes.is_none_or(|bytes| Some(bytes) == size);
        self.command_exit().filter(|exit| is_same || exit.code != 0)
    }

    /// The command is still running, or Hound was killed before it could record the end.
    pub fn is_unfinished(&self) -> bool {
        self.command.is_some() && self.exit_code.is_none()
    }

    /// The sidecar's facts, with the gaps filled from the job that Hound runs in.
    pub fn into_context(self, job: &CiJob) -> Context {
        let Self { mut run, mut deployment, is_fetched, .. } = self;
        // A sidecar that names another run must not borrow this run's link and commit.
        let is_this_run = run.run_id.is_empty() || run.run_id == job.run.run_id;
        if !job.run.provider.is_empty() && is_this_run {
            run = filled(&run, &[&serde_json::json!(job.run)]);
        }
        if !is_fetched && (is_this_run || job.run.run_id.is_empty()) {
            run.leg.clone_from(&job.leg);
        }
        if deployment.environment.is_empty() {
            deployment.environment.clone_from(&job.environment);
        }
        Context { run, deployment, ..Context::default() }
    }
}

/// A shell script writes `"exit_code": "$?"`.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

/// Hound Tracer stores the words, and no `step_name`.
fn command(document: &Value) -> Option<String> {
    let words: Vec<_> = document["command"].as_array()?.iter().filter_map(Value::as_str).collect();
    (!words.is_empty()).then(|| document["step_name"].as_str().map_or_else(|| words.join(" "), str::to_owned))
}

/// Gives each empty field the first value that a source has for it. People write ids as numbers and
/// counts as strings, so either is taken for both.
fn filled<T: Serialize + DeserializeOwned + Clone>(record: &T, sources: &[&Value]) -> T {
    let mut fields = serde_json::json!(record);
    for (name, field) in fields.as_object_mut().into_iter().flatten() {
        let mut texts = sources.iter().filter_map(|source| match &source[name] {
            Value::String(text) if !text.trim().is_empty() => Some(text.trim().to_owned()),
            Value::Number(number) => Some(number.to_string().trim_end_matches(".0").to_owned()),
            _ => None,
        });
        if field.is_null() {
            *field =
                texts.find_map(|text| text.parse::<f64>().ok()).map(|number| number.round() as u64).into();
        } else if *field == "" {
            *field = texts.next().unwrap_or_default().into();
        }
    }
    serde::Deserialize::deserialize(&fields).unwrap_or_else(|_| record.clone())
}
