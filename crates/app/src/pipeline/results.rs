//! The runs as the gate and `hound insights` take them: with every failure, and no verdict yet.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use hound_context::checkout;
use hound_context::config::{Config, Project};
use hound_context::forge::is_url;
use hound_engine::ReportPart;
use hound_redact::Redactor;
use tracing::debug;

use super::join::Batch;
use super::setup::{Goal, Pipeline};
use super::{DraftRun, Gathered, Progress, Request, timed};
use crate::history::{RunLabels, RunRecorder, State};
use crate::trust::TrustPolicy;

/// Not yet redacted, beyond what a diagnosis does itself.
pub struct Results {
    pub trust: TrustPolicy,
    pub recorder: RunRecorder,
    pub runs: Vec<DraftRun>,
    /// SARIF and coverage files, which make no run.
    pub others: Vec<ReportPart>,
    pub warnings: Vec<String>,
}

pub fn request(
    paths: Vec<PathBuf>,
    project: Project,
    checkout: checkout::Options,
    state: State,
    labels: RunLabels,
) -> Request {
    Request {
        paths,
        rules: project.rule_directories(),
        checkout,
        state: Some(state),
        labels,
        ..Request::default()
    }
}

/// One input that cannot be read is an error, since a part of a run says too little.
///
/// `earlier` is what an analysis has read of the same paths. It stands in for reading them again, unless that would
/// use other settings: a change must not be judged by rules that it brings itself.
pub fn read(
    request: &Request,
    config: &Config,
    earlier: Option<Gathered>,
    progress: &Progress,
) -> anyhow::Result<Results> {
    ensure!(
        !request.paths.iter().any(|path| is_url(path)),
        "this reads files; a run's URL is for `hound analyze`"
    );
    let pipeline = Pipeline::new(Goal::Assess, request, config)?;
    let gathered = match earlier.filter(|earlier| earlier.settings == pipeline.settings) {
        Some(earlier) => {
            debug!("the inputs were read with the same settings, and are not read again");
            earlier
        }
        None => timed("gather", || pipeline.gather(progress)),
    };
    let joined = timed("join", || pipeline.join(gathered));
    let Batch { runs, other_reports, has_unseen_failure, recorder, problems } =
        timed("describe", || pipeline.describe(joined));

    // A step that failed early leaves an empty log or no report, and its failure is the answer.
    let errors = [problems.bad_inputs, problems.internal_errors].concat();
    ensure!(
        errors.is_empty() || has_unseen_failure,
        "{}",
        Redactor::new(&pipeline.trust.policy).text(&errors.join("\n"))
    );
    let recorder = recorder.context("this needs a store")?;
    Ok(Results { trust: pipeline.trust, recorder, runs, others: other_reports, warnings: problems.warnings })
}
