//! What `--prove` does, for `hound log`, `hound run` and `hound ci`.

use std::path::Path;
use std::time::Duration;

use hound_app::{pipeline, verify};
use hound_context::config::{Config, rule_files};
use hound_engine::Engine;

use super::console;

pub struct ProofJob {
    command: Vec<String>,
    timeout: Option<Duration>,
    budget: Duration,
    install: Option<String>,
}

impl ProofJob {
    pub fn new(
        command: Vec<String>,
        timeout: Option<Duration>,
        budget: Option<Duration>,
        install: Option<String>,
        config: &Config,
    ) -> Self {
        Self {
            command,
            timeout,
            budget: budget.unwrap_or(verify::USUAL_BUDGET),
            install: install.or_else(|| config.text("verify.install")),
        }
    }

    /// `analysis` is the one that found the failure.
    pub fn with_request(
        &self,
        analysis: &pipeline::Request,
        config: &Config,
        prove: impl FnOnce(&verify::Request) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let policy = config.redaction_policy()?.with_values(&analysis.secrets);
        prove(&verify::Request {
            command: &self.command,
            directory: Path::new("."),
            baseline_ref: analysis.checkout.baseline_ref.as_deref(),
            is_witnessed: true,
            install: self.install.clone(),
            repeat: verify::USUAL_REPEAT.into(),
            timeout: self.timeout,
            budget: Some(self.budget).filter(|budget| !budget.is_zero()),
            cancelled: None,
            engine: &Engine { policy, rules: rule_files::load(&analysis.rules)? },
            progress: &|text| console::progress(&format!("hound: {text}")),
        })
    }
}
