//! The document that a run stores as `report.json`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Analysis, Context, Correction, Devops, Failure, Kind, RootCause, RunLink, RunStatus, SecondOpinion,
    Severity, Source, TestImpact, Timeline, Verification,
};

/// The version of the report's format. Adding a field does not change it.
pub const SCHEMA_VERSION: &str = "2.0";

/// Hound's answer for one run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Report {
    pub schema_version: String,
    pub meta: Meta,
    pub failure: Failure,
    pub context: Context,
    pub root_cause: RootCause,
    /// Filled when a model was asked, and some of its answer passed the checks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_opinion: Option<SecondOpinion>,
    pub analysis: Analysis,
    pub triage: Triage,
    pub ticket: Ticket,
    /// The inputs that were read for this run.
    pub sources: Vec<Source>,
    /// Filled when the run is about a deployment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeline: Option<Timeline>,
    /// Filled when the run is about a deployment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub devops: Option<Devops>,
    /// Filled with `--source-context`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_impact: Option<TestImpact>,
    /// Filled by `hound verify`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<Verification>,
}

impl Report {
    pub fn failed(&self) -> bool {
        self.failure.kind != Kind::None
    }

    pub fn status(&self) -> RunStatus {
        match self.meta.status {
            _ if self.failed() => RunStatus::Failed,
            _ if self.meta.incomplete => RunStatus::Unfinished,
            // A report without a status does not say on what grounds it found no failure.
            status => status.unwrap_or(RunStatus::NoFailureSeen),
        }
    }

    /// The quarantine holds every test that failed, and nothing else went wrong.
    pub fn is_quarantined(&self) -> bool {
        let is_held =
            |test: &super::FailedTest| test.quarantine.as_ref().is_some_and(|entry| entry.is_in_force);
        let mut failures = [&self.failure].into_iter().chain(&self.failure.others);
        let is_whole = !self.analysis.partial && !self.meta.incomplete;
        is_whole
            && failures
                .all(|failure| !failure.failed_tests.is_empty() && failure.failed_tests.iter().all(is_held))
    }

    /// What to do about the main failure. Empty where the error says all that there is to say.
    pub fn fix(&self) -> &str {
        if self.is_hound_tracers() { &self.root_cause.fix_suggestion } else { &self.failure.fix }
    }

    /// Hound Tracer's reports name no version of Hound, and have their advice only in `root_cause`.
    pub fn is_hound_tracers(&self) -> bool {
        self.meta.hound_version.is_empty() && self.failure.fix.is_empty()
    }
}

/// How the report was made.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Meta {
    pub engine: Engine,
    pub model: Option<String>,
    pub log_file: String,
    /// RFC 3339, in UTC.
    pub generated_at: String,
    pub hound_version: String,
    pub redacted: bool,
    /// Whether the run passed. A failure of kind `none` does not say that it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RunStatus>,
    /// The run did not come to its end, or an input is damaged, so failures may be missing.
    pub incomplete: bool,
    pub reused: bool,
    pub reused_from_key: Option<String>,
    pub usage: Usage,
    pub llm: LlmCall,
    pub trust: Trust,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    /// The rules were unsure, and `root_cause` is a model's.
    Llm,
    /// The rules alone.
    #[default]
    Fallback,
    /// `root_cause` is the rules', and a model's opinion stands beside it.
    Merged,
}

/// Tokens spent on a model; empty when none was called.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completion_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_tokens: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LlmCall {
    pub status: LlmStatus,
    pub fallback_reason: Option<String>,
    /// What went wrong, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// A cap on calls or cost kept the model from answering.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub budget_skipped: bool,
    /// At the prices in `llm.pricing`. A request that reported no usage counts at its worst.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LlmStatus {
    Succeeded,
    Failed,
    #[default]
    NotRequested,
    Reused,
}

vocabulary! {
    /// Where the input came from, which decides how far it is trusted.
    #[derive(Default)]
    SourceClass {
        #[default]
        LocalArtifact = "local_artifact",
        TrustedBranch = "trusted_branch",
        ForkPr = "fork_pr",
    }
}

/// What the input's origin allows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Trust {
    pub source_class: SourceClass,
    pub source_context: bool,
    pub enrichment: bool,
    pub llm: bool,
    pub delivery: bool,
}

impl From<SourceClass> for Trust {
    fn from(source_class: SourceClass) -> Self {
        let allowed = source_class != SourceClass::ForkPr;
        Self { source_class, source_context: allowed, enrichment: allowed, llm: allowed, delivery: allowed }
    }
}

vocabulary! {
    /// Whether the change under test is to blame.
    #[derive(Default)]
    Verdict {
        Flaky = "flaky",
        BrokenOnBase = "broken_on_base",
        Infrastructure = "infrastructure",
        New = "new",
        #[default]
        Unknown = "unknown",
    }
}

/// How urgent the failure is, and whose it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Triage {
    pub severity: Severity,
    pub component: String,
    /// 1 (critical) to 4 (low).
    pub priority: u8,
    /// Names the incident; empty when nothing failed.
    pub dedup_key: String,
    pub is_duplicate_of: Option<String>,
    pub flaky_suspect: bool,
    pub recurring_incident: bool,
    pub occurrence_count: u64,
    pub verdict: Verdict,
    pub verdict_reason: String,
    /// The pages of the runs that `verdict_reason` cites.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub verdict_links: Vec<RunLink>,
    /// A plain rerun is likely to pass.
    pub retry_advised: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correction: Option<Correction>,
}

impl Triage {
    /// The component of a failure that points at no project file.
    pub const UNOWNED: &str = "unowned";
}

impl Default for Triage {
    fn default() -> Self {
        Self {
            severity: Severity::Low,
            component: Self::UNOWNED.to_owned(),
            priority: 4,
            dedup_key: String::new(),
            is_duplicate_of: None,
            flaky_suspect: false,
            recurring_incident: false,
            occurrence_count: 0,
            verdict: Verdict::Unknown,
            verdict_reason: String::new(),
            verdict_links: Vec::new(),
            retry_advised: false,
            correction: None,
        }
    }
}

/// A draft for an issue tracker; empty when nothing failed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ticket {
    pub title: String,
    pub body_md: String,
    pub labels: Vec<String>,
}
