//! Which failures are worth a model's time.

use hound_context::config::Config;
use hound_model::{Confidence, Report};

pub struct Routing {
    only_unsure: bool,
    skipped_kinds: Vec<String>,
}

impl Routing {
    pub fn new(config: &Config) -> Self {
        let routing = config.text("llm.routing").unwrap_or_default();
        let skipped_kinds = config.list("llm.skip_kinds").filter(|_| routing != "all").unwrap_or_default();
        Self { only_unsure: routing == "low-confidence", skipped_kinds }
    }

    /// The `fallback_reason`, if the model is not to be asked.
    pub fn excuse(&self, report: &Report) -> Option<&'static str> {
        let kind = report.failure.kind;
        let is_sure = report.root_cause.confidence == Confidence::High && !report.failure.is_unrecognised();
        if report.triage.correction.is_some() {
            Some("reviewed_feedback")
        } else if (self.only_unsure && is_sure) || self.skipped_kinds.iter().any(|it| it == kind.as_str()) {
            Some("routing_policy")
        } else {
            None
        }
    }
}
