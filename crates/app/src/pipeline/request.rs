//! What to analyze, and how.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use hound_context::checkout;
use hound_context::ci::CiJob;
use hound_context::config::Config;
use hound_engine::Statement;
use hound_history::store::Access;
use hound_model::SourceClass;

use crate::consult::SecondOpinions;
use crate::history::{RunLabels, State};
use crate::llm::{Budget, Choice, Limits, SettingsError};
use crate::remote::Selection;
use crate::trust::TrustPolicy;

#[derive(Clone, Default)]
pub struct Request {
    /// Files, directories, archives, and the URLs of CI runs and jobs; `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// Also fetch the failed jobs' logs of the CI run that Hound is in, or that triggered it.
    pub own_run: bool,
    /// Jobs on a forge that the caller has listed itself.
    pub selected: Vec<Selection>,
    /// Keeps the lines around each cause of a fetched log, which cannot be read again later.
    pub keeps_surroundings: bool,
    /// How the work that wrote the inputs ended, as the CI service or an exit code tells it.
    pub statement: Option<Statement>,
    pub output_dir: PathBuf,
    /// A directory that is left out of the inputs' names.
    pub unnamed_root: Option<PathBuf>,
    /// Files and directories of rules, beyond those built in.
    pub rules: Vec<PathBuf>,
    /// A passing log of the same job.
    pub baseline_log: Option<PathBuf>,
    /// Describes every run, in place of the sidecars beside the logs.
    pub context: Option<PathBuf>,
    pub checkout: checkout::Options,
    /// Asks the configured cluster, Prometheus and Tempo about a failed deployment.
    pub enrich: bool,
    /// `None` reads and writes no history.
    pub state: Option<State>,
    pub labels: RunLabels,
    pub source_class: Option<SourceClass>,
    pub allow_unredacted: bool,
    /// Values to mask wherever they appear, beyond what redaction finds by itself.
    pub secrets: Vec<String>,
    /// How many inputs are read at once; `None` is one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// Which model gives a second opinion, beyond what the configuration and the environment say.
    pub llm: Choice,
    /// For requests that share their caps; see [`Request::budget`].
    pub shared_budget: Option<Arc<Budget>>,
    /// A failure without a model's answer is one of the `internal_errors`.
    pub require_llm: bool,
    /// Writes each request into its runs, and sends none.
    pub llm_preview: bool,
    /// Keeps to the ways of `hound batch`: no subdirectories, and runs that count from 1.
    pub is_batch: bool,
}

impl Request {
    /// The shared budget, or else a new one with the caps of `llm` and the configuration.
    pub fn budget(&self, config: &Config) -> Result<Arc<Budget>, SettingsError> {
        if let Some(shared) = &self.shared_budget {
            return Ok(shared.clone());
        }
        let open_store = self.state.clone().map(|state| move || state.open(Access::Write));
        Budget::new(Limits::resolve(&self.llm, config)?, open_store).map(Arc::new)
    }

    /// Finds what `analyze` would refuse in the model's settings, for callers that must know early.
    pub fn check_model(&self, config: &Config) -> anyhow::Result<()> {
        let mut trust =
            TrustPolicy::resolve(self.source_class, self.allow_unredacted, config, &CiJob::detect())?;
        SecondOpinions::new(self, config, &mut trust, &mut Vec::new()).map(drop)
    }
}
