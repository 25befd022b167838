//! `hound_record_feedback`

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::anyhow;
use hound_app::feedback::{about, summary};
use hound_history::store::{Access, Answer, Feedback, FeedbackOutcome, Usefulness};
use hound_redact::Redactor;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Effect, Tool, Workspace, default_output, report};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordFeedback {
    /// A run's id, its directory or its report.json
    run_id: PathBuf,
    /// How much the diagnosis helped
    #[serde(default)]
    usefulness: Usefulness,
    /// What came of it
    #[serde(default)]
    actual_outcome: FeedbackOutcome,
    /// Whether the kind was right
    #[serde(default)]
    kind_correct: Answer,
    /// The right kind, such as test_failure or network_failure
    actual_kind: Option<String>,
    /// The real cause, in your words
    root_cause_correction: Option<String>,
    /// The lines of the log that show the real cause
    #[serde(default)]
    #[schemars(inner(range(min = 1)))]
    cause_lines: Vec<u64>,
    /// Anything else
    notes: Option<String>,
    /// Where the runs and the history are stored
    #[serde(default = "default_output")]
    output_dir: PathBuf,
}

impl Tool for RecordFeedback {
    const NAME: &str = "hound_record_feedback";
    const DESCRIPTION: &str = "Once you know the real cause of a run's failure, confirm or correct its \
        diagnosis. The record is pending: it changes no later answer.";
    const EFFECT: Effect = Effect::Records;
    const FLAGS: &[(&str, &str)] = &[("--cause-line", "cause_lines")];

    fn call(self, workspace: &Workspace, _: &AtomicBool) -> anyhow::Result<Value> {
        let run = report::find(workspace, &self.output_dir, &self.run_id)?;
        let kind = self.actual_kind.map(|name| serde_json::from_value(name.into())).transpose();
        // It stays pending, or a log that has misled an agent could put words into later reports.
        let said = Feedback {
            usefulness: self.usefulness,
            actual_outcome: self.actual_outcome,
            kind_correct: self.kind_correct,
            actual_kind: kind.map_err(|error| anyhow!("actual_kind: {error}"))?,
            root_cause_correction: self.root_cause_correction.unwrap_or_default(),
            cause_lines: self.cause_lines,
            notes: self.notes.unwrap_or_default(),
            ..Feedback::default()
        };
        let (feedback, warning) = about(&run, said, |log| workspace.admit(log).is_ok())?;
        let config = workspace.config()?;
        let state = workspace.state(None, &self.output_dir, &config)?;
        let feedback = Redactor::new(&state.policy).seal(feedback);
        state.open_guarded(Access::Write, &config)?.add_feedback(&feedback)?;
        let mut answer = summary(feedback.into_inner());
        answer["warnings"] = warning.into_iter().collect();
        Ok(answer)
    }
}
