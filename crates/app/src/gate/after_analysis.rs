//! The gate of `hound ci --policy`.

use std::path::PathBuf;

use anyhow::Context;
use hound_context::ci::CiJob;
use hound_context::config::Config;
use hound_history::gate::GateReport;
use hound_redact::{Redacted, Redactor};

use super::GateRequest;
use crate::pipeline::{Analyzed, Gathered, Progress, Request};
use crate::publish;
use crate::runs::folders;

/// Holds the inputs of an analysis against `gate`, which names only the policy, the configuration and the store.
pub fn after_analysis(
    gate: GateRequest,
    request: &Request,
    config: &Config,
    job: &CiJob,
    analyzed: &Analyzed,
    gathered: Gathered,
) -> anyhow::Result<Redacted<GateReport>> {
    let repo_dir = request.checkout.repo_dir.clone().unwrap_or_else(|| ".".into());
    let branch = request.labels.base(config);
    let sources = analyzed.runs.iter().flat_map(|run| &run.report.sources).filter(|it| it.coverage.is_some());
    let gate = GateRequest {
        paths: request.paths.clone(),
        coverage: sources.map(|source| PathBuf::from(&source.path)).filter(|path| path.is_file()).collect(),
        baseline_ref: request
            .checkout
            .baseline_ref
            .clone()
            .unwrap_or_else(|| publish::gate_base(job, &branch, &repo_dir)),
        candidate_ref: "HEAD".to_owned(),
        output_dir: folders::with_store(Some(&request.output_dir)).to_owned(),
        labels: request.labels.clone(),
        statement: request.statement.clone(),
        repo_dir,
        ..gate
    };
    let report =
        super::run_with(&gate, Some(gathered), &Progress::default()).context("the gate could not run")?.value;
    let mut redactor = Redactor::new(&config.redaction_policy()?.with_values(&request.secrets));
    Ok(redactor.seal(report.into_inner()))
}
