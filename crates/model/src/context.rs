//! The circumstances of a run: the `context` object of a report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Confidence, ConnectorAudit, GitContext, Location, SourceEvidence};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Context {
    pub run: RunContext,
    pub deployment: Deployment,
    /// From CODEOWNERS.
    pub owners: Vec<String>,
    pub request: RequestContext,
    /// Every call that `--enrich` made.
    pub connector_audits: Vec<ConnectorAudit>,
    /// Filled with `--source-context`.
    pub source_evidence: Vec<SourceEvidence>,
    /// Null unless a repository has to do with the failure.
    pub git: Option<GitContext>,
    /// Likeliest first.
    pub suspects: Vec<Suspect>,
    /// Those that the failure names first, then tool chains, actions and images.
    pub drift: Vec<Drift>,
    /// Filled with `--baseline-log`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<BaselineContext>,
}

/// The CI job that wrote the log.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunContext {
    pub provider: String,
    pub run_id: String,
    pub run_url: String,
    pub job_id: String,
    pub job_name: String,
    /// The job's system and matrix values, such as `Linux X64 node=22`. Absent for a log that was fetched, whose
    /// `job_name` is the forge's.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub leg: String,
    pub workflow: String,
    pub branch: String,
    pub commit_sha: String,
    pub step_name: String,
    pub conclusion: String,
    pub pr_number: String,
    pub base_sha: String,
    pub head_sha: String,
    pub attempt: Option<u64>,
    pub duration_ms: Option<u64>,
}

/// The release that the job was rolling out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Deployment {
    pub platform: String,
    pub environment: String,
    pub cluster: String,
    pub target: String,
    pub namespace: String,
    pub release: String,
    pub artifact: String,
    pub strategy: String,
    pub started_at: String,
    pub finished_at: String,
    pub outcome: String,
    pub recovery: String,
    pub service: String,
    pub workload: String,
    pub customer_impact: String,
    pub slo_target: String,
    pub error_budget_remaining: String,
    pub runbook_url: String,
    pub revision: String,
    pub previous_revision: String,
    pub commit: String,
    pub previous_commit: String,
    pub image_digest: String,
    pub previous_image_digest: String,
    pub manifest_digest: String,
    pub previous_manifest_digest: String,
    pub resource_fingerprint: String,
    pub previous_resource_fingerprint: String,
    pub migration_version: String,
    pub previous_migration_version: String,
    pub runtime_version: String,
    pub previous_runtime_version: String,
    pub dependency_fingerprint: String,
    pub previous_dependency_fingerprint: String,
    pub feature_flag_version: String,
    pub previous_feature_flag_version: String,
}

/// The request that a service was handling when it failed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RequestContext {
    pub request_id: String,
    pub trace_id: String,
    pub session_id: String,
    pub user_id: String,
    pub users: Vec<String>,
    pub method: String,
    pub path: String,
}

/// A commit that may have caused the failure.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Suspect {
    /// The full hash; empty for the uncommitted changes.
    pub commit: String,
    pub summary: String,
    pub reasons: Vec<String>,
    /// `high` if the code links it to the failure and no other commit comes near, or if it is proven.
    pub confidence: Confidence,
    /// The line that it changed in code that the failure involves, if that is its strongest link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

/// A version that differs from the last green run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Drift {
    pub name: String,
    /// Empty for a package that the green run does not mention.
    pub before: String,
    pub after: String,
}

impl std::fmt::Display for Drift {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, before, after } = self;
        match before.is_empty() {
            true => write!(formatter, "{name} {after} is new"),
            false => write!(formatter, "{name} went from {before} to {after}"),
        }
    }
}

/// The comparison with a passing log of the same job.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BaselineContext {
    pub log_file: String,
    /// States the first entry of `drift`, if the error names it.
    pub lead: Option<String>,
    /// How many more versions differ than `drift` lists.
    pub omitted: u64,
}
