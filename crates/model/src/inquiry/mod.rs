//! The report of `hound investigate`, and its parts.

mod graph;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use graph::*;

use super::Confidence;

/// Of the report and of what the store keeps. Adding a field does not change it.
pub const VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inquiry {
    pub version: u32,
    pub dedup_key: String,
    pub run_id: String,
    /// The commit whose files were read; empty without a repository.
    pub commit: String,
    pub symptom: String,
    pub progress: Progress,
    /// Why a partial inquiry is not complete.
    pub stopped: String,
    /// Likeliest first.
    pub hypotheses: Vec<Hypothesis>,
    pub intent: Vec<Intent>,
    pub disagreements: Vec<Disagreement>,
    pub plans: Vec<Plan>,
    pub remarks: Vec<Remark>,
    pub models: Vec<ModelAccount>,
    /// Of every run of this inquiry.
    pub cost: Cost,
    /// What was not examined, and why.
    pub notes: Vec<String>,
    #[serde(flatten)]
    #[serde(rename = "atlas")]
    pub graph: EvidenceGraph,
}

impl Inquiry {
    /// The likeliest hypothesis that still stands.
    pub fn lead(&self) -> Option<&Hypothesis> {
        self.hypotheses.iter().find(|hypothesis| hypothesis.stands())
    }
}

vocabulary! {
    Progress {
        Offline = "offline",
        Partial = "partial",
        Complete = "complete",
    }
}

/// A line that Hound has found where it is said to be.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    pub card_id: String,
    pub kind: CardKind,
    pub file: String,
    pub line: u32,
    /// The whole line, trimmed.
    pub quote: String,
    /// What it is cited for.
    pub note: String,
}

impl Citation {
    pub fn place(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }
}

vocabulary! {
    /// The best standing first.
    Status {
        Confirmed = "confirmed",
        Supported = "supported",
        Investigating = "investigating",
        Proposed = "proposed",
        Rejected = "rejected",
        Refuted = "refuted",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Hypothesis {
    pub id: String,
    pub statement: String,
    pub status: Status,
    pub confidence: Confidence,
    /// It was raised at another commit, and what it rests on is gone.
    pub outdated: bool,
    /// The commit that it blames, or that wrote the line that it blames.
    pub commit: String,
    /// From the symptom to the cause.
    pub chain: Vec<Citation>,
    pub fix: String,
    pub would_confirm: String,
    pub would_refute: String,
    pub standing: Standing,
    /// Every time that it was found. Agreeing with it is not finding it.
    pub detections: Vec<Detection>,
    /// The evidence for it and against it, from the challenges and the finalizer.
    pub reviews: Vec<Review>,
}

impl Hypothesis {
    pub fn stands(&self) -> bool {
        !self.outdated && self.status <= Status::Proposed
    }

    pub fn is_of_model(&self) -> bool {
        self.detections.iter().any(|detection| detection.lane.is_some())
    }

    /// Nothing has settled it.
    pub fn is_open(&self) -> bool {
        self.stands() && self.status != Status::Confirmed
    }
}

/// Each is null until its kind of judge has spoken.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Standing {
    /// By models.
    pub reasoned: Option<Opinion>,
    /// By `hound verify`.
    pub reproduced: Option<Opinion>,
    /// By a person, through `hound feedback`.
    pub accepted: Option<Opinion>,
}

vocabulary! {
    Stance {
        For = "for",
        Against = "against",
        Undecided = "undecided",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opinion {
    pub stance: Stance,
    pub by: String,
    pub reason: String,
}

vocabulary! {
    /// Whether a model was told what the rules concluded.
    Lane {
        Blind = "blind",
        Informed = "informed",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Detection {
    /// A model's name, or `rules`, `suspects`, `graph`, `drift`, `history` or `feedback`.
    pub by: String,
    /// Null unless a model found it.
    pub lane: Option<Lane>,
    pub round: u32,
    pub statement: String,
    pub reasoning: String,
    pub citations: Vec<Citation>,
}

vocabulary! {
    Role {
        Intent = "intent",
        Strategist = "strategist",
        Scout = "scout",
        Merger = "merger",
        Challenger = "challenger",
        Finalizer = "finalizer",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Review {
    pub role: Role,
    #[serde(flatten)]
    pub opinion: Opinion,
    pub citations: Vec<Citation>,
}

vocabulary! {
    /// Where a statement of intent was derived from.
    Framing {
        Team = "team",
        Test = "test",
        Code = "code",
    }
}

/// Something that the failing test or its code is meant to guarantee.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Intent {
    pub id: String,
    pub framing: Framing,
    pub statement: String,
    pub citation: Citation,
    /// The line of `.hound/context.md` that says otherwise.
    pub overruled_by: Option<Citation>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disagreement {
    /// The ids of statements of intent, or of a hypothesis.
    pub about_refs: Vec<String>,
    pub text: String,
}

vocabulary! {
    Phase {
        Coverage = "coverage",
        Contradictions = "contradictions",
    }
}

/// One question that a strategist put to a scout.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub id: String,
    pub model: String,
    pub lane: Lane,
    pub phase: Phase,
    pub question: String,
    pub reason: String,
    pub exit_criterion: String,
    pub node_refs: Vec<String>,
    /// Null until it has ended.
    pub outcome: Option<String>,
}

vocabulary! {
    RemarkKind {
        Observation = "observation",
        Assumption = "assumption",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Remark {
    pub kind: RemarkKind,
    pub model: String,
    pub lane: Lane,
    pub node_refs: Vec<String>,
    pub text: String,
    /// An observation has at least one.
    pub citations: Vec<Citation>,
}

/// What one model did on this commit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelAccount {
    pub model: String,
    pub cost: Cost,
    /// The cards that it was shown.
    pub read_refs: Vec<String>,
    pub unread_refs: Vec<String>,
    /// The work for which it has given no usable answer, and why.
    pub failed: Vec<String>,
    /// Citations of lines that are not there.
    pub dropped_citations: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub calls: u64,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// Of the calls whose price is known.
    pub usd: f64,
    pub unpriced_calls: u64,
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, it| Self {
            calls: sum.calls + it.calls,
            prompt_tokens: sum.prompt_tokens.saturating_add(it.prompt_tokens),
            completion_tokens: sum.completion_tokens.saturating_add(it.completion_tokens),
            usd: sum.usd + it.usd,
            unpriced_calls: sum.unpriced_calls + it.unpriced_calls,
        })
    }
}
