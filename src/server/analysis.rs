//! Runs one job through the pipeline.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use flate2::read::GzDecoder;
use hound_app::pipeline::{self, Analyzed, Request};
use hound_app::render::{self, Run};
use hound_engine::Statement;
use hound_history::store::jobs::{Claim, JobResult};
use hound_ingest::unpack::{self, is_zip};
use hound_model::RunStatus;
use hound_redact::Redacted;
use hound_util::sort::Order;

use super::submission::{Options, relative_name};
use super::{Server, folders};

const MAX_WARNINGS: usize = 20;

pub struct Ending {
    pub result: JobResult,
    /// The most urgent first.
    pub runs: Vec<Run>,
}

#[derive(Clone, Copy)]
pub enum Fault {
    Input,
    Settings,
    /// Of the store, the disk or a model that was required.
    Machine,
    WorkerLost,
    Bug,
}

impl Ending {
    pub fn failed(fault: Fault, error: String) -> Self {
        Self { result: JobResult::default(), runs: Vec::new() }.spoiled_by(fault, error)
    }

    fn spoiled_by(mut self, fault: Fault, error: String) -> Self {
        let (code, category, retryable) = match fault {
            Fault::Input => ("invalid_input", "input", false),
            Fault::Settings => ("invalid_configuration", "configuration", false),
            Fault::Machine => ("analysis_failed", "infrastructure", true),
            Fault::WorkerLost => ("worker_lost", "infrastructure", true),
            Fault::Bug => ("internal_error", "internal", false),
        };
        let (error_code, error_category) = (Some(code.to_owned()), Some(category.to_owned()));
        self.result = JobResult { error: Some(error), error_code, error_category, retryable, ..self.result };
        self
    }
}

pub fn run(server: &Server, claim: &Claim) -> Ending {
    if Options::is_newer(&claim.options) {
        // Tried again, since the newer server may take it then.
        return Ending::failed(
            Fault::Machine,
            "a newer Hound queued this job; upgrade this server".to_owned(),
        );
    }
    let (Ok(options), Some(name)) =
        (serde_json::from_str::<Options>(&claim.options), relative_name(&claim.name))
    else {
        return Ending::failed(
            Fault::Input,
            "the store does not hold this job's input; submit it again".to_owned(),
        );
    };
    let laid_out = folders::scratch(server).and_then(|scratch| {
        let root = scratch.path().join("in");
        Ok((lay_out(&root.join(&name), &claim.content, &options)?, root, scratch))
    });
    let (statement, root, _scratch) = match laid_out {
        Ok(laid_out) => laid_out,
        Err(error) => {
            return Ending::failed(Fault::Machine, format!("cannot write to the output directory: {error}"));
        }
    };
    let mut request = Request {
        paths: vec![root.join(name)],
        statement,
        unnamed_root: Some(root),
        ..server.settings.request.clone()
    };
    options.submission.apply(&mut request);
    match pipeline::answer(&request, &server.settings.config) {
        Ok(outcome) => ending(&claim.lease.job, outcome, options),
        Err(error) => Ending::failed(Fault::Settings, format!("{error:#}")),
    }
}

/// Writes the artifact to `path`, and gives what is known of its command and could not be put beside it.
fn lay_out(path: &Path, content: &[u8], options: &Options) -> io::Result<Option<Statement>> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let plain = if path.extension().is_some_and(|extension| extension == "gz") {
        &path.with_extension("")
    } else {
        path
    };
    let takes_sidecar = !is_zip(content) && plain.extension().is_none_or(|extension| extension != "json");
    if let Some(sidecar) = options.sidecar.as_ref().filter(|_| takes_sidecar) {
        fs::write(plain.with_extension("json"), sidecar.to_string())?;
        // A command's log may be read again as it lies there.
        io::copy(&mut GzDecoder::new(content), &mut File::create(path)?)?;
        return Ok(None);
    }
    if options.is_folder() && is_zip(content) {
        unzip(content, path)?;
    } else {
        fs::write(path, content)?;
    }
    Ok(options.statement())
}

/// A context file counts only beside a log on disk, not in an archive.
fn unzip(content: &[u8], folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for (name, member) in unpack::members(content.to_vec()).map_err(io::Error::other)? {
        let name = relative_name(&name)
            .ok_or_else(|| io::Error::other(format!("{name} leads out of its folder")))?;
        let path = folder.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        io::copy(&mut member?, &mut File::create(path)?)?;
    }
    Ok(())
}

fn ending(job: &str, outcome: Analyzed, options: Options) -> Ending {
    let Analyzed { mut runs, warnings, bad_inputs, internal_errors, .. } = outcome;
    let urgent = render::incidents(&runs).first().map(|incident| incident.runs[0].id.clone());
    runs.order_by_key(|run| (Some(&run.id) != urgent.as_ref(), run.report.status()));
    for (number, run) in runs.iter_mut().enumerate() {
        run.id = folders::run_id(job, number);
    }
    let is_whole = bad_inputs.is_empty() && internal_errors.is_empty();
    let outcome = (!runs.is_empty()).then(|| match render::status(&runs, is_whole) {
        RunStatus::Failed => "red",
        RunStatus::Unfinished => "incomplete",
        RunStatus::NoFailureSeen => "no_failure_seen",
        RunStatus::Passed => "green",
    });
    let texts = |texts: Vec<Redacted>| texts.into_iter().map(Redacted::into_inner).collect::<Vec<_>>();
    let (bad_inputs, internal_errors) = (texts(bad_inputs), texts(internal_errors));
    let mut warnings = [bad_inputs.clone(), options.warnings, texts(warnings)].concat();
    if warnings.len() > MAX_WARNINGS {
        let more = warnings.split_off(MAX_WARNINGS).len();
        warnings.push(format!("and {more} more"));
    }
    let result =
        JobResult { outcome: outcome.map(str::to_owned), runs: runs.len(), warnings, ..JobResult::default() };
    let ending = Ending { result, runs };
    if !internal_errors.is_empty() {
        ending.spoiled_by(Fault::Machine, render::some_of(&internal_errors, MAX_WARNINGS))
    } else if ending.runs.is_empty() {
        ending.spoiled_by(Fault::Input, render::some_of(&bad_inputs, MAX_WARNINGS))
    } else {
        ending
    }
}
