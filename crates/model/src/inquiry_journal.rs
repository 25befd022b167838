//! What the store keeps of an inquiry: events that are only ever added, so that writers cannot undo each other.

use serde::{Deserialize, Serialize};

use super::inquiry::{
    Card, Citation, Cost, Detection, Disagreement, Edge, Framing, Intent, Lane, Node, Phase, Plan, Remark,
    Review,
};
use super::{Confidence, Verification};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// An entry replaces an earlier one with its id.
    pub id: String,
    /// The commit that was being read.
    pub commit: String,
    /// It may quote the project's files, so only a model that may read those is shown it.
    pub from_source: bool,
    pub event: Event,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// A run that was investigated, and that `hound verify` may have worked on since.
    Began {
        run_id: String,
    },
    Verified(Verification),
    Noted(String),
    Found(Box<Claim>),
    /// One fix would resolve both.
    Merged {
        hypothesis_id: String,
        into_id: String,
    },
    Reviewed {
        hypothesis_id: String,
        review: Review,
    },
    Cut(Card),
    Derived {
        framing: Framing,
        statements: Vec<Intent>,
    },
    Compared {
        disagreements: Vec<Disagreement>,
        overruled: Vec<Overruled>,
    },
    Planned {
        pass: Pass,
        phase: Phase,
        plans: Vec<Plan>,
    },
    Acted {
        pass: Pass,
        plan_id: String,
        actions: Vec<Action>,
        /// The cards that the scout was shown in this turn.
        read_refs: Vec<String>,
    },
    Ended {
        plan_id: String,
        outcome: String,
    },
    Remarked(Remark),
    Drew {
        model: String,
        lane: Lane,
        nodes: Vec<Node>,
        edges: Vec<Edge>,
    },
    Called(Call),
}

/// One finding of a hypothesis.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claim {
    pub hypothesis_id: String,
    pub basis: Basis,
    /// Orders hypotheses of equal standing, highest first.
    pub weight: u32,
    pub confidence: Confidence,
    pub commit: String,
    pub fix: String,
    pub would_confirm: String,
    pub would_refute: String,
    pub detection: Detection,
}

/// What is claimed, as far as `hound verify` or a person has a say in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Commit,
    Flaky,
    BrokenOnBase,
    /// Something outside the repository differs.
    Environment,
    Correction,
    Other,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Overruled {
    pub intent_id: String,
    pub citation: Citation,
}

/// One model's search in one lane.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass {
    pub model: String,
    pub lane: Lane,
    pub round: u32,
    /// How many notes the user had given. Another one starts the planning again.
    pub notes: usize,
}

impl Pass {
    pub fn is_in_lane(&self, model: &str, lane: Lane) -> bool {
        self.model == model && self.lane == lane
    }
}

/// What a scout did, and what it was told in return.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Action {
    pub summary: String,
    pub result: String,
    pub card_refs: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    pub model: String,
    pub task: String,
    pub cost: Cost,
    pub read_refs: Vec<String>,
    pub dropped_citations: u32,
    pub error: Option<String>,
}
