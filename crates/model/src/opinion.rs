//! What a language model makes of a failure.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Confidence, Kind};

/// A model's likeliest hypothesis, of those whose quotations are in the evidence. The rules' answer is `failure`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SecondOpinion {
    /// It gives the rules' kind, and quotes the rules' block first.
    pub agrees: bool,
    pub statement: String,
    pub kind: Kind,
    /// The model's own word for it.
    pub confidence: Confidence,
    /// The first line of this run's log that it quotes.
    pub line: Option<u64>,
    /// Not checked by running it. Empty if it named a URL, or a file that the evidence does not.
    pub fix: String,
    /// Why each of the model's other hypotheses was dropped.
    pub dropped: Vec<String>,
}
