//! What the project's checkout adds to a report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

vocabulary! {
    /// How the start of the change was found.
    BaseSource {
        Flag = "flag",
        ContextFile = "context_file",
        Ci = "ci",
        DefaultBranch = "default_branch",
        /// No branch marks off a change, so the last commits stand in for one.
        RecentCommits = "recent_commits",
    }
}

/// The commits that were compared.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GitContext {
    pub head_sha: String,
    pub base_sha: String,
    /// Null when the repository could not be read.
    pub base_source: Option<BaseSource>,
    /// The failure's own files that differ from the base.
    pub changed_files: Vec<String>,
    /// What could not be examined, and how to get it.
    pub notes: Vec<String>,
}

/// The source at one place of the failure.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SourceEvidence {
    /// From the root of the repository.
    pub file: String,
    pub line: u32,
    pub symbol: Symbol,
    /// The file differs from the base.
    pub changed: bool,
    pub owners: Vec<String>,
    /// The commit of `blame`, or empty.
    pub commit: String,
    /// Null when `uncertainty` says why.
    pub blame: Option<Blame>,
    pub related_tests: Vec<String>,
    /// `outline` for a programming language that Hound knows, else `text`.
    pub language_mode: String,
    pub uncertainty: String,
    pub send_to_llm: bool,
}

/// The definition around a line.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Symbol {
    /// Empty when the line lies in no definition.
    pub name: String,
    /// The first line of `snippet`.
    pub start_line: u32,
    pub end_line: u32,
    pub snippet: String,
}

/// The commit that last changed a line.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Blame {
    pub commit: String,
    pub author: String,
    /// RFC 3339, in UTC.
    pub author_time: String,
    pub summary: String,
}

/// The tests that are likely to be affected by the code behind the failure.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TestImpact {
    /// The list is no reason to skip other tests.
    pub advisory: bool,
    pub language: String,
    pub max_depth: u32,
    /// No coverage data went into it.
    pub missing_coverage: bool,
    pub call_graph: Vec<Call>,
    /// Likeliest first.
    pub recommendations: Vec<Recommendation>,
    pub uncertainty: String,
    /// Kept as found in a report that Hound Tracer stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_trace_contract: Option<Value>,
}

/// A definition that the failing code uses.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Call {
    pub from: String,
    pub to: String,
    /// Where `to` is defined.
    pub file: String,
    pub depth: u32,
    pub label: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Recommendation {
    /// A test file.
    pub test: String,
    pub score: u32,
    pub reasons: Vec<String>,
}
