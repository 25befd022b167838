//! The flags that describe an analysis, and the request that they make.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hound_app::llm::Choice;
use hound_app::pipeline::Request;
use hound_context::config::{Config, Project};
use hound_model::SourceClass;
use hound_redact::SHORTEST_CREDENTIAL;

use super::model_args::{self, ModelArgs};
use super::options::{CheckoutArgs, ConfigArgs, RuleArgs};
use super::state_args::HistoryArgs;

/// The flags of every command that analyses.
#[derive(clap::Args)]
pub struct AnalysisArgs {
    /// A passing log of the same job: its lines are not causes, and versions that differ are listed
    #[arg(long, value_name = "FILE")]
    pub baseline_log: Option<PathBuf>,

    /// A JSON file that describes the run and the deployment [default: <log's stem>.json]
    #[arg(long, value_name = "FILE")]
    pub context: Option<PathBuf>,

    /// Ask the configured cluster, Prometheus and Tempo why a deployment failed
    #[arg(long)]
    enrich: bool,

    #[command(flatten)]
    pub config: ConfigArgs,

    #[command(flatten)]
    pub rules: RuleArgs,

    #[command(flatten)]
    pub checkout: CheckoutArgs,

    /// Where the input comes from; fork_pr keeps redaction on
    #[arg(long, value_name = "CLASS", value_parser = source_class())]
    pub source_class: Option<SourceClass>,

    /// Leave secrets in the answer, the runs' files and stored logs; the history and all that is sent stay redacted
    #[arg(long)]
    pub allow_unredacted: bool,

    #[command(flatten)]
    pub model: ModelArgs,

    /// Exit with 3 if the model is asked and gives no usable answer
    #[arg(long, conflicts_with = "offline", help_heading = model_args::HEADING)]
    require_llm: bool,

    /// Write the model's request to llm-preview.json in each run, and send nothing
    #[arg(long, help_heading = model_args::HEADING)]
    llm_preview: bool,

    #[command(flatten)]
    pub history: HistoryArgs,
}

impl AnalysisArgs {
    /// A request without paths. Runs go to `--output-dir`, or else to `default_output`.
    pub fn request(
        self,
        output_dir: Option<PathBuf>,
        default_output: PathBuf,
        config: &Config,
        project: &Project,
    ) -> anyhow::Result<Request> {
        let (state, labels) = self.history.resolve(output_dir.as_deref(), config)?;
        let llm = Choice::from(self.model);
        Ok(Request {
            output_dir: output_dir.unwrap_or(default_output),
            state,
            labels,
            rules: self.rules.paths(project)?,
            context: self.context,
            enrich: self.enrich,
            baseline_log: self.baseline_log,
            checkout: self.checkout.options(&self.config),
            source_class: self.source_class,
            allow_unredacted: self.allow_unredacted,
            secrets: llm.api_key.iter().filter(|key| key.len() >= SHORTEST_CREDENTIAL).cloned().collect(),
            llm,
            require_llm: self.require_llm,
            llm_preview: self.llm_preview,
            ..Request::default()
        })
    }
}

pub fn source_class() -> impl TypedValueParser<Value = SourceClass> {
    let classes = [SourceClass::LocalArtifact, SourceClass::TrustedBranch, SourceClass::ForkPr];
    PossibleValuesParser::new(classes.map(SourceClass::as_str))
        .try_map(|name| serde_json::from_value(name.into()))
}
