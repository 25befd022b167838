//! What the release changed and what the services saw: the `devops` object of a report.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Devops {
    pub release_changes: Vec<ReleaseChange>,
    pub metric_samples: Vec<MetricSample>,
    pub trace_spans: Vec<TraceSpan>,
    /// The services that the spans pass through, in the order in which they start.
    pub service_boundaries: Vec<String>,
    pub service_versions: BTreeMap<String, String>,
    pub critical_path: CriticalPath,
    pub slo: Slo,
    /// The severity of the failure by itself.
    pub static_severity: String,
    /// The same as `triage.severity`.
    pub effective_severity: String,
    pub severity_reasons: Vec<String>,
    pub runbook: Runbook,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReleaseChange {
    pub field: String,
    pub current: String,
    pub previous: String,
    /// `changed`, `unchanged`, or `unknown` when only one side is known.
    pub status: String,
}

impl ReleaseChange {
    /// `None` when neither side is known.
    pub fn between(field: &str, previous: &str, current: &str) -> Option<Self> {
        let status = match (previous, current) {
            ("", "") => return None,
            ("", _) | (_, "") => "unknown",
            _ if previous == current => "unchanged",
            _ => "changed",
        };
        Some(Self {
            field: field.into(),
            current: current.into(),
            previous: previous.into(),
            status: status.into(),
        })
    }

    pub fn is_changed(&self) -> bool {
        self.status == "changed"
    }

    pub fn is_known(&self) -> bool {
        self.status != "unknown"
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MetricSample {
    pub metric: String,
    pub value: f64,
    pub timestamp: String,
    pub source: String,
    pub window_start: String,
    pub window_end: String,
    pub uncertainty: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TraceSpan {
    pub trace_id: String,
    pub span_id: String,
    /// Empty for a root.
    pub parent_span_id: String,
    pub service: String,
    pub name: String,
    /// `error`, `ok` or `unset`.
    pub status: String,
    pub version: String,
    pub source: String,
    pub uncertainty: String,
    pub start_ns: i64,
    pub end_ns: i64,
    pub duration_ns: i64,
}

/// In the first trace: from its root, each time to the child that ends last.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CriticalPath {
    pub span_ids: Vec<String>,
    pub services: Vec<String>,
    pub duration_ns: i64,
    pub cycle_detected: bool,
    pub uncertainty: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Slo {
    pub target: String,
    pub error_budget_remaining: Option<f64>,
    /// `unknown`, `none`, `degraded` or `outage`.
    pub customer_impact: String,
    pub uncertainty: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Runbook {
    pub service: String,
    pub url: String,
    /// `config`, `deployment` or `missing`.
    pub source: String,
}

/// One call that `--enrich` made.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ConnectorAudit {
    /// `kubernetes`, `helm`, `prometheus` or `tempo`.
    pub connector: String,
    pub operation: String,
    pub resource: String,
    pub namespace: String,
    /// `succeeded`, `failed`, `timed_out`, or `skipped` for want of a name or of time.
    pub status: String,
    pub observed_at: String,
    pub duration_ms: u64,
    pub output_bytes: u64,
    /// The exit code, or the HTTP status.
    pub returncode: Option<i64>,
    pub error: String,
}
