//! What the connectors found out about a rollout, on its way to the diagnosis. Not part of the report.

use jiff::Timestamp;

use super::{Kind, TraceSpan};

/// What kept a pod of the failed rollout from becoming ready. Its text is redacted.
#[derive(Debug, Clone)]
pub struct Trouble {
    pub kind: Kind,
    pub namespace: String,
    /// `deployment/cart`
    pub workload: String,
    /// Empty when no pod could be created.
    pub pod: String,
    /// Empty for a trouble of the whole pod.
    pub container: String,
    /// What follows the pod's name in a sentence: `was OOM-killed at its 64Mi memory limit`.
    pub what: String,
    /// What the rollout changed that bears on it, as a sentence.
    pub change: Option<String>,
    pub since: Timestamp,
    /// Why it may not be what held the rollout back.
    pub doubt: Option<&'static str>,
    /// The pod has been deleted, so only its events tell of it.
    pub is_gone: bool,
}

impl Trouble {
    pub fn sentence(&self) -> String {
        let Self { workload, pod, container, what, .. } = self;
        match (pod.as_str(), container.as_str()) {
            ("", _) => format!("{workload} {what}"),
            (_, "") => format!("pod {pod} {what}"),
            _ => format!("container {container} of pod {pod} {what}"),
        }
    }
}

/// The innermost span that failed in a trace.
#[derive(Debug, Clone)]
pub struct FailedSpan {
    pub span: TraceSpan,
    /// The failure's own lines name the trace, so it is no mere neighbour in time.
    pub is_named: bool,
}

impl FailedSpan {
    pub fn sentence(&self) -> String {
        let TraceSpan { trace_id, service, name, .. } = &self.span;
        format!("trace {trace_id} fails in {service}, at {name}")
    }
}

/// A lasting rise in the share of failed requests, once the deployment had begun.
#[derive(Debug, Clone, Copy)]
pub struct Surge {
    pub before: f64,
    pub after: f64,
    pub since: Timestamp,
}

impl Surge {
    pub fn customer_impact(&self) -> &'static str {
        if self.after >= 0.5 { "outage" } else { "degraded" }
    }

    pub fn sentence(&self) -> String {
        format!("failed requests rose from {:.1}% to {:.1}%", self.before * 100.0, self.after * 100.0)
    }
}
