//! What running a command on the commits of a change showed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

vocabulary! {
    /// What `hound verify` concluded.
    #[derive(Default)]
    Proof {
        /// The culprit's parents pass, and it fails as the run did.
        Confirmed = "confirmed",
        /// One commit gave different results.
        Flaky = "flaky",
        BrokenOnBase = "broken_on_base",
        NotReproduced = "not_reproduced",
        #[default]
        Inconclusive = "inconclusive",
    }
}

vocabulary! {
    /// How one run of the command ended.
    Attempt {
        Passed = "passed",
        SameFailure = "same_failure",
        OtherFailure = "other_failure",
        /// The commit could not be checked out, or the command could not be started.
        NotRun = "not_run",
    }
}

/// The result of the last `hound verify`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Verification {
    pub outcome: Proof,
    /// One sentence that says it all.
    pub summary: String,
    /// The full hash, or empty for the uncommitted changes. Null unless the outcome is `confirmed`.
    pub culprit: Option<String>,
    pub command: String,
    /// RFC 3339, in UTC.
    pub verified_at: String,
    /// In the order in which they were first run.
    pub trials: Vec<Trial>,
}

/// The runs on one commit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Trial {
    /// The full hash; empty for the uncommitted changes.
    pub commit: String,
    pub summary: String,
    pub results: Vec<Attempt>,
    /// The other failure, or why the command was not run.
    pub detail: String,
}

impl Trial {
    pub fn always(&self, result: Attempt) -> bool {
        self.results.iter().all(|&it| it == result)
    }

    pub fn is_mixed(&self) -> bool {
        self.results.windows(2).any(|pair| pair[0] != pair[1])
    }
}
