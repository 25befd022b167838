//! What happened during a deployment, in order: the `timeline` object of a report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Its words are open-ended text, since Hound Tracer's stored reports have more of them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Timeline {
    pub entries: Vec<TimelineEntry>,
    /// `pipeline` for the job's own events alone, `mixed` with the cluster's or a trace's.
    pub grouping: String,
    /// `timestamp`, `log_order`, or `mixed` when only some entries have a time.
    pub ordering_basis: String,
    /// The parent links of a trace's spans form a circle.
    pub has_cycles: bool,
    pub cycle_warning: String,
    /// The cause; empty when nothing failed.
    pub primary_event_id: String,
    pub downstream_event_ids: Vec<String>,
    pub recovery_event_ids: Vec<String>,
    /// `unknown`, `none`, `degraded` or `outage`.
    pub customer_impact: String,
    /// Null when nothing is known of the release before.
    pub release_changed: Option<bool>,
    pub release_changed_fields: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TimelineEntry {
    pub event_id: String,
    /// From 0.
    pub position: u64,
    /// RFC 3339; empty when the source has no clock.
    pub timestamp: String,
    pub timestamp_ns: Option<i64>,
    /// The line of the log.
    pub sequence: Option<u64>,
    pub stage: String,
    pub kind: String,
    /// `primary`, `downstream`, `recovery` or `context`.
    pub role: String,
    pub message: String,
    pub service: String,
    pub trace_id: String,
    pub span_id: String,
    pub parent_span_id: Option<String>,
    /// `failure_event`, `deployment`, `kubernetes`, `helm`, `prometheus` or `tempo`.
    pub source: String,
    /// `timestamp` or `log_order`.
    pub ordering_basis: String,
    pub uncertainty: String,
}
