//! A failure that awaits its verdict, and what other runs show of it.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Kind, Origin, TestId};

/// A failure to be judged: a failed test, or a failure outside the tests.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Subject {
    pub fingerprint: String,
    /// The test under each name that history may know it by; empty outside the tests.
    pub tests: Vec<TestId>,
    /// Outside the tests, the number of places that show it. History with fewer does not match.
    pub count: u32,
    /// The line says too little to tell one cause from another.
    pub generic: bool,
    /// For a test whose message has numbers.
    pub wording: Option<Wording>,
    /// Where the test's code is; `None` outside the tests.
    pub place: Option<TestPlace>,
    /// Its kind, if a rule says that such a failure often goes away on a rerun.
    pub transient: Option<Kind>,
    pub infrastructure: Option<Outage>,
}

/// A fault of a runner or a service, which no change can cause.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outage {
    pub summary: String,
    /// The hosts that the failure names.
    pub hosts: Vec<String>,
}

/// What a failure says of its test's files, as the tool printed it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct TestPlace {
    pub name: String,
    pub suite: String,
    pub file: String,
    /// The project's files in the stack.
    pub stack: Vec<String>,
}

/// A failed test's message, with its numbers set apart so that measurements can be recognised.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Wording {
    /// A digest of the message without its numbers.
    pub text: String,
    pub numbers: Vec<String>,
    /// A digest of the failing statement, where the tool quotes it.
    pub statement: Option<String>,
    pub line: Option<u32>,
}

impl Wording {
    /// One statement gave both messages, and they differ in their numbers at most.
    pub fn is_variant_of(&self, other: &Self) -> bool {
        let same_statement = match (&self.statement, &other.statement) {
            (Some(own), Some(its)) => own == its,
            _ => self.line == other.line,
        };
        same_statement && self.text == other.text && self.numbers.len() == other.numbers.len()
    }
}

/// What an earlier run shows of a subject. Among the artifacts of one execution, the later of these stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Seen {
    /// The run has nothing to do with it.
    Unrelated,
    /// The job was green, though nothing shows that it did the same work.
    Green,
    /// The job shows neither this failure nor a pass.
    Absent,
    /// The job ran its tests, and this one is not among those that it names.
    Unlisted,
    Passed,
    /// It failed in this way, and passed on a retry within the run.
    Recovered,
    FailedOtherwise,
    /// It failed in this way, in what may be another leg.
    FailedInSomeLeg,
    /// It failed in this way.
    FailedAlike,
}

#[derive(Debug, Clone)]
pub struct Sighting {
    pub run: Rc<Origin>,
    pub seen: Seen,
    /// The failure had another fingerprint, but the same statement with these numbers. For a transient failure
    /// outside the tests, it had the same kind. The verdict decides whether that is the same way.
    pub variant: Option<Vec<String>>,
}

/// What other runs in the same environment show of one subject. Each execution is one sighting, and each list
/// has the newest first. Runs that are known to be of another leg are left out.
#[derive(Debug, Clone, Default)]
pub struct History {
    pub base_branch: String,
    pub on_base: Vec<Sighting>,
    /// Runs of the subject's own commit, and of others on which it failed alike.
    pub repeats: Vec<Sighting>,
    /// The job's other attempts at this commit and, off the base branch, at earlier commits of the branch.
    pub attempts: Vec<Sighting>,
    /// A run in which the test failed with another fingerprint.
    pub other_way: Option<Rc<Origin>>,
}
