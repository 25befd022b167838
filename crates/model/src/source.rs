//! What was read: the `sources` list of a report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One input of a run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Source {
    pub path: String,
    /// `log`, or the name of a report format.
    pub format: String,
    /// Damage and limits that were met while reading.
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestTotals>,
    /// The number of findings read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<CoverageTotals>,
}

impl Source {
    pub fn is_log(&self) -> bool {
        self.format == "log"
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TestTotals {
    pub total: u64,
    pub failed: u64,
    pub skipped: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CoverageTotals {
    pub lines_total: u64,
    pub lines_covered: u64,
}
