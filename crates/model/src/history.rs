//! What is remembered of earlier runs, and what they say about a failure.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Leg, Severity, Verdict, Wording};

/// Which run this is. Whatever is unknown is empty, or 0.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The same whenever one artifact of one CI run is analyzed.
    pub id: String,
    /// Shared by the artifacts of one attempt at a job, such as its shards and matrix legs.
    pub execution_id: String,
    /// When it was first recorded, in microseconds since 1970.
    pub recorded_at: i64,
    pub run_id: String,
    pub attempt: u32,
    /// The workflow and the job.
    pub job: String,
    /// `None` for a run that version 1 of the store recorded. That told no legs apart, and took any log without
    /// a failure for a pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leg: Option<Leg>,
    /// The artifact's file name; empty where `job` alone says which artifact it is.
    pub input_file: String,
    pub commit: String,
    pub branch: String,
    pub environment: String,
    pub url: String,
}

impl Origin {
    /// How a verdict cites the run: `run 812 attempt 2`, or else by its artifact.
    pub fn label(&self) -> String {
        match (self.run_id.as_str(), self.attempt) {
            ("", _) => format!("run {}", self.id.chars().take(8).collect::<String>()),
            (id, 0 | 1) => format!("run {id}"),
            (id, attempt) => format!("run {id} attempt {attempt}"),
        }
    }

    pub fn has_commit_of(&self, other: &Self) -> bool {
        !self.commit.is_empty() && self.commit == other.commit
    }

    /// GitLab counts no attempts, but gives each its own address.
    pub fn is_attempt_of(&self, other: &Self) -> bool {
        let same_address = self.url == other.url || self.url.is_empty() || other.url.is_empty();
        self.run_id == other.run_id && self.attempt == other.attempt && same_address
    }

    /// The two are known to differ in their system or their matrix values.
    pub fn leg_differs_from(&self, other: &Self) -> bool {
        self.leg.as_ref().zip(other.leg.as_ref()).is_some_and(|(own, its)| own.differs_from(its))
    }

    /// Nothing shows the two to be of different jobs or legs. Pull requests may have a workflow of their own.
    pub fn may_share_leg(&self, other: &Self) -> bool {
        let [own, its] =
            [&self.job, &other.job].map(|job| job.split_once(" / ").map_or(&**job, |(_, name)| name));
        (own == its || own.is_empty() || its.is_empty()) && !self.leg_differs_from(other)
    }

    /// Whether `other` can speak for this run. A run from before legs were recorded cannot, where there are any.
    pub fn shares_leg(&self, other: &Self) -> bool {
        let has_legs = self.leg.as_ref().is_some_and(|leg| !leg.variables.is_empty());
        self.may_share_leg(other) && (other.leg.is_some() || !has_legs)
    }

    pub fn short_commit(&self) -> String {
        let is_hash = self.commit.len() >= 40;
        self.commit.chars().take(if is_hash { 7 } else { usize::MAX }).collect()
    }
}

vocabulary! {
    /// How a run ended.
    RunOutcome {
        Passed = "passed",
        Failed = "failed",
        /// No failure was found, and nothing shows that it passed.
        Incomplete = "incomplete",
    }
}

/// A run as the store takes it, apart from its test results.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunRecord {
    pub origin: Origin,
    pub outcome: RunOutcome,
    pub failures: Vec<FailureRecord>,
    /// Without the skipped ones; 0 if neither a report nor a log's closing totals say.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub tests_run: u64,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

vocabulary! {
    FailureRole {
        /// The run's failure, or one of its `others`.
        Incident = "incident",
        Test = "test",
        /// A test that failed and then passed within the run.
        Retried = "retried",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailureRecord {
    pub role: FailureRole,
    pub fingerprint: String,
    /// The incident that it belongs to.
    pub incident_fingerprint: String,
    pub test_id: Option<TestId>,
    pub kind: Kind,
    pub severity: Severity,
    pub component: String,
    pub summary: String,
    /// The number of places at which the run shows it.
    pub count: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wording: Option<Wording>,
}

/// Stands for a test's suite and name, as its report spells them. Always positive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct TestId(pub i64);

impl TestId {
    /// FNV-1a with a last stir, as results are filed by the leading bits. Stored data depends on it.
    pub fn of(suite: &str, name: &str) -> Self {
        let add = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        let hash = name.bytes().fold(add(suite.bytes().fold(0xcbf2_9ce4_8422_2325, add), 0xff), add);
        let stirred = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self(((stirred >> 1) as i64).max(1))
    }
}

impl From<TestId> for String {
    fn from(id: TestId) -> Self {
        format!("{:016x}", id.0)
    }
}

impl TryFrom<String> for TestId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        i64::from_str_radix(&text, 16).ok().filter(|&id| id > 0).map(Self).ok_or("not a test's id")
    }
}

/// A test, as its report spells it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownTest {
    pub id: TestId,
    pub suite: String,
    pub name: String,
    pub file: String,
}

vocabulary! {
    /// How a test ended. Where a run has one name twice, the later of these stands.
    TestStatus {
        Skipped = "skipped",
        Passed = "passed",
        /// Passed after a failed attempt in the same run.
        Retried = "retried",
        Failed = "failed",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TestResult {
    pub test: TestId,
    pub status: TestStatus,
    pub duration: Option<Duration>,
}

/// A verdict, with what it rests on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Judgement {
    pub verdict: Verdict,
    pub reason: String,
    /// The runs behind it, as `reason` names them.
    pub runs: Vec<String>,
    /// The first few of them that have a page.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<RunLink>,
    /// A plain rerun is likely to pass.
    pub retry_advised: bool,
}

/// An earlier run, and its page on the CI service.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunLink {
    pub label: String,
    pub url: String,
}

/// The quarantine's entry for a failed test.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Quarantined {
    pub owner: String,
    /// Its last day, as `2027-03-31`.
    pub expires: String,
    pub reason: String,
    /// The base branch has the entry too. Until then the gate does not count it.
    pub is_in_force: bool,
}

/// What a reviewer said of an earlier occurrence of this incident.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Correction {
    pub root_cause: String,
    pub kind: Option<Kind>,
    pub severity: Option<Severity>,
    pub owner: String,
    pub reviewer: String,
    /// RFC 3339, in UTC.
    pub recorded_at: String,
}

impl Verdict {
    /// The change under test is not to blame.
    pub fn excuses(self) -> bool {
        matches!(self, Self::Flaky | Self::BrokenOnBase | Self::Infrastructure)
    }
}
