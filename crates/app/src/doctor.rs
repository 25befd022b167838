//! Checks that Hound can work here.

use std::path::Path;

use anyhow::{Context, ensure};
use hound_context::ci::CiJob;
use hound_context::config::{Config, Project, rule_files};
use hound_history::store::Access;
use hound_model::{SCHEMA_VERSION, Trust};
use hound_redact::Redactor;
use serde::Serialize;

use crate::history::State;
use crate::llm::Settings;
use crate::pipeline::Request;
use crate::render;
use crate::trust::TrustPolicy;

#[derive(Serialize)]
pub struct DoctorReport {
    schema_version: &'static str,
    pub ok: bool,
    pub checks: Vec<Check>,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
}

impl Check {
    fn new(name: &'static str, result: anyhow::Result<String>) -> Self {
        let ok = result.is_ok();
        Self { name, ok, detail: result.unwrap_or_else(|error| Redactor::complaint(&format!("{error:#}"))) }
    }
}

/// What could not be loaded is a failed check, and the others still run.
pub fn examine(
    config: anyhow::Result<Config>,
    project: anyhow::Result<Project>,
    output_dir: &Path,
    state: impl Fn(&Config) -> anyhow::Result<State>,
) -> DoctorReport {
    let (files, config) = match config {
        Ok(config) => (Ok(config_files(&config)), config),
        Err(error) => (Err(error), Config::default()),
    };
    let job = CiJob::detect();
    let provider = if job.run.provider.is_empty() { "none detected" } else { &job.run.provider };
    let checks = vec![
        Check::new("hound", Ok(env!("CARGO_PKG_VERSION").to_owned())),
        Check::new("config", files),
        Check::new("rules", project.and_then(|project| rules(&project))),
        Check::new("output", writable(output_dir)),
        Check::new("state", state(&config).and_then(store)),
        Check::new("ci", Ok(provider.to_owned())),
        Check::new("trust", trust(&config, &job)),
        Check::new("model", model(state(&config).ok(), &config, &job)),
    ];
    DoctorReport { schema_version: SCHEMA_VERSION, ok: checks.iter().all(|check| check.ok), checks }
}

fn config_files(config: &Config) -> String {
    let names: Vec<_> = config.files.iter().map(|file| file.path.display().to_string()).collect();
    if names.is_empty() { "no file; the defaults apply".to_owned() } else { names.join(", ") }
}

fn rules(project: &Project) -> anyhow::Result<String> {
    let directories = project.rule_directories();
    let count = rule_files::load(&directories)?.iter().count();
    let own =
        directories.first().map(|directory| format!(" and from {}", directory.display())).unwrap_or_default();
    Ok(format!("{count}, built in{own}"))
}

/// Tries a write where the directory is or would be created, and leaves nothing behind.
fn writable(directory: &Path) -> anyhow::Result<String> {
    let nearest = directory.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    ensure!(nearest.is_dir(), "{} is not a directory", nearest.display());
    tempfile::tempfile_in(nearest).with_context(|| format!("cannot write in {}", nearest.display()))?;
    Ok(format!("{} can be written", directory.display()))
}

fn store(state: State) -> anyhow::Result<String> {
    let (version, runs) = state.open(Access::Read)?.size()?;
    Ok(format!("{}: version {version}, {}", state.location, render::count(runs as usize, "run")))
}

fn trust(config: &Config, job: &CiJob) -> anyhow::Result<String> {
    let trust = TrustPolicy::resolve(None, false, config, job)?;
    Ok(format!("{}; {}", trust.source_class, trust.warning.as_deref().unwrap_or("redaction is on")))
}

/// Sends nothing.
fn model(state: Option<State>, config: &Config, job: &CiJob) -> anyhow::Result<String> {
    if !Trust::from(TrustPolicy::resolve(None, false, config, job)?.source_class).llm {
        return Ok("none, since the input comes from a fork".to_owned());
    }
    let request = Request { state, ..Request::default() };
    request.check_model(config)?;
    let Some(settings) = Settings::resolve(&request.llm, config)? else {
        return Ok("none; the rules answer alone".to_owned());
    };
    let model = settings.models()?.remove(0);
    model.endpoint.check_key()?;
    let key =
        model.endpoint.key.source().map_or("no key".to_owned(), |source| format!("the key in {source}"));
    Ok(format!("{} at {}, with {key}", model.id(), model.endpoint.url.host()))
}
