//! Why it failed: evidence, and the hypotheses that cite it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Completion, Confidence, Failure, Note, Outage, Shortfall};

/// What the engine concludes about one run, before context and history are added.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Diagnosis {
    /// Has kind `none` when nothing failed.
    pub failure: Failure,
    pub completion: Completion,
    pub root_cause: RootCause,
    pub analysis: Analysis,
    /// `incident-v2:<sha256>`; empty when nothing failed.
    pub dedup_key: String,
    /// A plain rerun is likely to pass.
    pub retry_advised: bool,
    /// The fault of a runner or a service that caused the main failure, if one did.
    pub infrastructure: Option<Outage>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RootCause {
    pub hypothesis: String,
    pub confidence: Confidence,
    pub evidence: Vec<String>,
    pub fix_suggestion: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Analysis {
    #[schemars(with = "Vec<String>")]
    pub missing_information: Vec<Note>,
    pub recommended_checks: Vec<String>,
    pub observed_facts: Vec<Fact>,
    pub evidence: Vec<Evidence>,
    /// Likeliest first.
    pub hypotheses: Vec<Hypothesis>,
    /// The lines of the log that ranked highest, best first, each with the signals that make up its score.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<ScoredLine>,
    /// The run may have failures that are listed neither as such nor as failed tests.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// Why, if the log itself shows it.
    #[serde(skip)]
    pub shortfall: Option<Shortfall>,
}

impl Analysis {
    /// Notes that failures may be missing, and why.
    pub fn fall_short(&mut self, shortfall: Option<Shortfall>) {
        if let Some(shortfall) = shortfall.filter(|_| self.shortfall.is_none()) {
            self.missing_information.push(Note::Shortfall(shortfall.clone()));
            (self.partial, self.shortfall) = (true, Some(shortfall));
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Fact {
    /// `fact-NNN`
    pub id: String,
    pub kind: String,
    pub value: Value,
    pub evidence_refs: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Evidence {
    /// `ev-NNN`
    pub id: String,
    pub kind: String,
    pub value: Value,
    pub provenance: Provenance,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Provenance {
    pub source_type: String,
    pub artifact: String,
    pub locator: String,
    pub collector: String,
    pub observed_at: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hypothesis {
    /// `hyp-NNN`
    pub id: String,
    pub statement: String,
    pub source: HypothesisSource,
    pub support_status: Support,
    pub supporting_evidence_refs: Vec<String>,
    pub contradicting_evidence_refs: Vec<String>,
    pub confidence: Certainty,
    pub missing_information: Vec<String>,
    pub recommended_checks: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HypothesisSource {
    #[default]
    Deterministic,
    Llm,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Support {
    Supported,
    Unsupported,
    #[default]
    InsufficientEvidence,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Certainty {
    pub band: Confidence,
    /// 0 to 1.
    pub score: f64,
    pub reasons: Vec<String>,
}

/// A line that could be the cause.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ScoredLine {
    pub line: u64,
    pub text: String,
    pub rule: Option<String>,
    pub stream: Option<String>,
    /// The sum of its signals' points.
    pub score: i32,
    pub signals: Vec<ScoredSignal>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ScoredSignal {
    pub name: String,
    pub points: i32,
    pub reason: String,
}
