//! `hound_check_gate`

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::bail;
use hound_app::gate::{self, GateRequest};
use hound_app::pipeline::Progress;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Effect, Tool, Workspace, default_output, drop_field, here};

const FALLBACK_POLICY: &str = "{version: '1.0', rules: {new_failure: block}}";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckGate {
    /// The change's test reports or logs: a file, a directory or an archive
    source_path: PathBuf,
    /// The branch or commit that the change is held against
    #[serde(default = "parent")]
    baseline: String,
    /// The change
    #[serde(default = "head")]
    head: String,
    /// The Git repository, or a project's folder in it
    #[serde(default = "here")]
    repo_path: PathBuf,
    /// By default the baseline's .hound/gate.yml, or else a policy that blocks new failures
    policy_path: Option<PathBuf>,
    /// The change's coverage reports
    #[serde(default)]
    coverage_paths: Vec<PathBuf>,
    /// The change's SARIF files
    #[serde(default)]
    sarif_paths: Vec<PathBuf>,
    /// Only copied to the answer; policy_outcome is the same either way
    #[serde(default)]
    enforced: bool,
    /// The SQLite store, if it is not the usual one
    history_store: Option<PathBuf>,
    /// Where the history is stored
    #[serde(default = "default_output")]
    output_dir: PathBuf,
}

fn parent() -> String {
    "HEAD~1".to_owned()
}

fn head() -> String {
    "HEAD".to_owned()
}

impl Tool for CheckGate {
    const NAME: &str = "hound_check_gate";
    const DESCRIPTION: &str = "Judge a committed change by its test results, coverage and findings. \
        policy_outcome is pass, warn or block, with the reasons; failures that history shows to be flaky or \
        already broken are excused.";
    const EFFECT: Effect = Effect::Reads;
    const FLAGS: &[(&str, &str)] = &[
        ("--baseline-ref", "baseline"),
        ("--candidate-ref", "head"),
        ("--repo-dir", "repo_path"),
        ("--coverage", "coverage_paths"),
        ("--sarif", "sarif_paths"),
    ];

    fn call(self, workspace: &Workspace, _: &AtomicBool) -> anyhow::Result<Value> {
        let repo_dir = workspace.directory(&self.repo_path)?;
        if let Some(why) = workspace.repository_beyond(&repo_dir) {
            bail!(why);
        }
        let request = GateRequest {
            paths: workspace.inputs(&[self.source_path])?,
            repo_dir,
            baseline_ref: self.baseline,
            candidate_ref: self.head,
            policy: self.policy_path.map(|path| workspace.existing(&path)).transpose()?,
            fallback_policy: Some(FALLBACK_POLICY),
            coverage: workspace.inputs(&self.coverage_paths)?,
            sarif: workspace.inputs(&self.sarif_paths)?,
            state: workspace.store_flag(self.history_store.as_deref())?,
            output_dir: workspace.store_home(&self.output_dir)?,
            report_only: !self.enforced,
            ..GateRequest::default()
        };
        let gated = gate::run(&request, &Progress::default())?;
        let mut answer = json!(gated.value);
        // These repeat the citations.
        drop_field(&mut answer, "defect_draft");
        answer["reasons"].as_array_mut().into_iter().flatten().for_each(|it| drop_field(it, "evidence"));
        answer["warnings"] = json!(gated.warnings);
        Ok(answer)
    }
}
