//! `hound_analyze`, and the analysis that `hound_log_command` shares.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::ensure;
use hound_app::llm::Choice;
use hound_app::pipeline::{self, Analyzed, Progress, Request};
use hound_app::render::{self, Run, escape};
use hound_context::checkout;
use hound_context::config::Config;
use hound_model::RunStatus;
use hound_util::sort::Order;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Effect, Tool, Workspace, default_output, here, number, redacted, yes};

pub const DIGEST_BYTES: u32 = 8000;
const SUMMARY_CHARS: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Analyze {
    /// A log, a test report, a SARIF file, a .gz or .zip file, or a directory of them
    artifact_path: PathBuf,
    /// Where the runs and the history are stored
    #[serde(default = "default_output")]
    output_dir: PathBuf,
    /// False lets the model that the user has configured give a second opinion
    #[serde(default = "yes")]
    offline: bool,
    /// Add the failure's source lines, their blame and the affected tests to the stored report
    #[serde(default)]
    source_context: bool,
    /// Ask the cluster, Prometheus and Tempo that the user has configured why a deployment failed
    #[serde(default)]
    enrich: bool,
    /// The project that the log is about
    #[serde(default = "here")]
    repo_dir: PathBuf,
    /// A JSON file that describes the CI run and the deployment
    context_path: Option<PathBuf>,
    /// A passing log of the same job, to see what differs
    baseline_log: Option<PathBuf>,
    /// The size of the digest
    #[serde(default = "number::<DIGEST_BYTES>")]
    #[schemars(range(min = 256, max = 40_000))]
    max_bytes: u32,
}

impl Tool for Analyze {
    const NAME: &str = "hound_analyze";
    const DESCRIPTION: &str = "Find why a build, a test run or a CI job failed, from logs and reports of any \
        size. Gives a digest with the cause's lines, the likely commit, a fix and a command to rerun. `status` \
        is failed, passed, or inconclusive when some input could not be read whole.";
    const EFFECT: Effect = Effect::Records;
    const FLAGS: &[(&str, &str)] = &[("--baseline-log", "baseline_log")];

    fn call(self, workspace: &Workspace, _: &AtomicBool) -> anyhow::Result<Value> {
        let mut analysis = Analysis::prepare(workspace, &self.repo_dir, &self.output_dir)?;
        let request = &mut analysis.request;
        request.paths = workspace.inputs(&[self.artifact_path])?;
        request.context = self.context_path.map(|path| workspace.existing(&path)).transpose()?;
        request.baseline_log =
            self.baseline_log.map(|path| workspace.inputs(&[path])).transpose()?.and_then(|mut it| it.pop());
        request.checkout.source_context = self.source_context;
        request.llm.offline = self.offline;
        request.enrich = self.enrich;
        analysis.run(self.max_bytes)
    }
}

/// A request that lacks only its paths.
pub struct Analysis {
    pub request: Request,
    pub config: Config,
    pub warnings: Vec<String>,
}

impl Analysis {
    pub fn prepare(workspace: &Workspace, repo_dir: &Path, output_dir: &Path) -> anyhow::Result<Self> {
        let directory = workspace.directory(repo_dir)?;
        let project = workspace.project(&directory)?;
        let config = Config::load(None, &project)?;
        let beyond = workspace.repository_beyond(&directory);
        let request = Request {
            output_dir: workspace.output(output_dir)?,
            state: Some(workspace.state(None, output_dir, &config)?),
            rules: project.rule_directories(),
            checkout: checkout::Options {
                // Naming a repository vouches that the log is about it.
                repo_dir: (directory != here()).then_some(directory),
                is_off_limits: beyond.is_some(),
                ..Default::default()
            },
            llm: Choice { offline: true, ..Choice::default() },
            ..Request::default()
        };
        let mut warnings: Vec<_> = config.warnings().iter().map(|it| redacted(it)).collect();
        warnings.extend(beyond.map(|why| format!("there are no suspects, owners or source lines: {why}")));
        Ok(Self { request, config, warnings })
    }

    pub fn run(self, max_bytes: u32) -> anyhow::Result<Value> {
        self.run_and(max_bytes, |_, _| Ok(()))
    }

    /// `prove` may add to the runs before they are summed up.
    pub fn run_and(
        mut self,
        max_bytes: u32,
        prove: impl FnOnce(&mut [Run], &Self) -> anyhow::Result<()>,
    ) -> anyhow::Result<Value> {
        let Analyzed { mut runs, warnings, bad_inputs, internal_errors, .. } =
            pipeline::analyze(&self.request, &self.config, &Progress::default())?;
        let errors: Vec<_> = bad_inputs.iter().chain(&internal_errors).map(|input| input.as_str()).collect();
        ensure!(!runs.is_empty(), "nothing could be analyzed: {}", errors.join("\n"));
        let unproven = prove(&mut runs, &self).err();
        self.warnings.extend(unproven.map(|error| redacted(&format!("no proof: {error:#}"))));
        // If the list has to be cut, it is the green runs that go.
        runs.order_by_key(|run| run.report.status());
        let mut answer = overview(&runs, max_bytes, errors.is_empty());
        answer["errors"] = json!(errors);
        answer["warnings"] = self
            .warnings
            .iter()
            .chain(warnings.iter().map(|warning| &**warning))
            .map(String::as_str)
            .collect();
        Ok(answer)
    }
}

/// `is_all` is false if some input gave no run.
pub fn overview(runs: &[Run], max_bytes: u32, is_all: bool) -> Value {
    let status = match render::status(runs, is_all) {
        RunStatus::Failed => "failed",
        RunStatus::Unfinished | RunStatus::NoFailureSeen => "inconclusive",
        RunStatus::Passed => "passed",
    };
    let mut digest = render::digest(runs, max_bytes as usize);
    if let Some(rest) = digest.strip_suffix("--max-bytes]\n") {
        digest = format!("{rest}max_bytes]\n");
    }
    let entry = |run: &Run| {
        let failure = &run.report.failure;
        json!({
            "run_id": run.id,
            "log_file": run.report.meta.log_file,
            "kind": failure.kind,
            "line": failure.line,
            "summary": escape::clip(&failure.summary, SUMMARY_CHARS),
        })
    };
    json!({ "status": status, "digest": digest, "runs": runs.iter().map(entry).collect::<Vec<_>>() })
}
