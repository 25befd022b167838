//! The document that `hound gate` prints.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Decision;
use crate::insights::{Judged, TestClass};

/// Adding a field does not change it.
pub const SCHEMA_VERSION: &str = "1.0";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateReport {
    pub gate_schema_version: String,
    pub analysis_status: Status,
    pub policy_outcome: Decision,
    /// False with `--report-only`.
    pub enforced: bool,
    /// Only for a block.
    pub defect_draft: Option<DefectDraft>,
    /// Blocks first.
    pub reasons: Vec<Reason>,
    /// The failures that history or the quarantine excuses.
    pub excused: Vec<Excused>,
    /// What does not bear on the outcome, but should be known.
    pub notes: Vec<String>,
    pub summary: Summary,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Succeeded,
    InsufficientEvidence,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DefectDraft {
    pub title: String,
    pub body_md: String,
}

/// A broken rule, or evidence that a rule lacks.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reason {
    pub evidence_id: String,
    pub rule: String,
    pub outcome: Decision,
    pub message: String,
    /// The evidence, for people.
    pub citations: Vec<Citation>,
    /// The evidence, for programs.
    pub evidence: Value,
    /// The files and stores that the evidence comes from.
    pub provenance: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Citation {
    /// A test, or a place in a file.
    pub subject: String,
    pub detail: String,
    /// What history or the quarantine has to say about it.
    pub remarks: Vec<String>,
}

impl Citation {
    pub fn new(subject: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { subject: subject.into(), detail: detail.into(), remarks: Vec::new() }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Excused {
    /// `flaky`, `broken_on_base` or `quarantine`.
    pub excused_by: String,
    pub excuse: String,
    #[serde(flatten)]
    pub failure: Judged,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    pub environment: String,
    pub tests_analyzed: u64,
    pub classification_counts: BTreeMap<TestClass, u64>,
    /// This and the next three are fractions of 1.
    pub coverage: Option<f64>,
    pub baseline_coverage: Option<f64>,
    pub coverage_delta: Option<f64>,
    pub changed_line_coverage: Option<f64>,
    pub changed_lines: Option<ChangedLines>,
    pub sarif: Option<FindingCounts>,
    /// The refs as they were given.
    pub baseline: String,
    pub head: String,
    pub baseline_commit: String,
    pub head_commit: String,
    pub repository: String,
    pub policy_file: String,
    pub quarantine_file: Option<String>,
    pub source_artifacts: Vec<String>,
    pub history_store: Option<String>,
}

/// The coverage of the lines that a change adds or edits.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ChangedLines {
    /// The changed lines that a report lists as code.
    pub measured: u64,
    pub covered: u64,
    pub uncovered: Vec<FileLines>,
    /// In source files that no report lists.
    pub unmapped: Vec<FileLines>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FileLines {
    pub file: String,
    pub lines: Vec<u32>,
}

/// Findings that nobody has suppressed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FindingCounts {
    pub critical: usize,
    pub error: usize,
    pub warning: usize,
    pub note: usize,
}
