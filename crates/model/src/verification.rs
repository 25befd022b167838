//! What running a command on the commits of a change showed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Verdict;

vocabulary! {
    /// What `hound verify` concluded.
    #[derive(Default)]
    Proof {
        /// The culprit's parents pass, and it fails as the run did.
        Confirmed = "confirmed",
        /// One commit gave different results.
        Flaky = "flaky",
        /// It passes by itself, and fails after another test.
        OrderDependent = "order_dependent",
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
        /// The commit does not have the test.
        Absent = "absent",
        /// Nothing shows that the test ran on that commit's code, so the run counts for nothing.
        NotRun = "not_run",
    }
}

/// The result of the last proof. The fields up to `trials` are about the main failure.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Verification {
    pub outcome: Proof,
    /// One sentence that says it all.
    pub summary: String,
    /// What it shows about the change, if anything.
    pub verdict: Option<Verdict>,
    /// The full hash, or empty for the uncommitted changes. Null unless that commit is confirmed.
    pub culprit: Option<String>,
    /// The fewest of the culprit's changes whose undoing makes it pass.
    pub hunks: Vec<HunkPlace>,
    /// The first 200 lines of those changes, as the culprit made them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<String>,
    /// The test after which it fails.
    pub polluter: Option<String>,
    /// Where the base's dependencies could not be had: the packages that differ.
    pub changed_packages: Vec<String>,
    pub command: String,
    /// RFC 3339, in UTC.
    pub verified_at: String,
    /// In the order in which they were first run.
    pub trials: Vec<Trial>,
    /// The test or the failure that was tried.
    pub target: String,
    /// The run's other failed tests and failures, in the same shape.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Verification>,
}

/// Lines of a file as the tested commit has it. For lines that were removed, the one after them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HunkPlace {
    pub file: String,
    pub start: u32,
    pub end: u32,
}

impl std::fmt::Display for HunkPlace {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.start)?;
        if self.end > self.start { write!(out, "-{}", self.end) } else { Ok(()) }
    }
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

    /// The failure is not there.
    pub fn is_clear(&self) -> bool {
        self.always(Attempt::Passed) || self.always(Attempt::Absent)
    }

    pub fn is_mixed(&self) -> bool {
        self.results.windows(2).any(|pair| pair[0] != pair[1])
    }
}
