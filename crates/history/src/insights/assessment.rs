//! A run's results, held against history.

use std::collections::BTreeMap;
use std::ops::Range;

use hound_model::{History, Kind, Seen, Severity, Verdict};
use serde::{Deserialize, Serialize};

use super::names::Spellings;
use super::{MIN_SAMPLES, Slowdown};

/// The share of failures on the base branch, in percent, of a test that is flaky there.
const FLAKY_PERCENT: Range<usize> = 5..80;

/// What `insights analyze` prints, and what the gate's rules on tests look at.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Assessment {
    pub base_branch: String,
    pub tests_analyzed: u64,
    pub classification_counts: BTreeMap<TestClass, u64>,
    /// Tests that passed on a retry included.
    pub failures: Vec<Judged>,
    pub duration_regressions: Vec<SlowTest>,
    /// Why durations could not be compared, where any could have been a slowdown.
    pub duration_gap: Option<String>,
    /// Red runs with fewer tests than on the base branch: the runner may have stopped at a failure.
    pub missing_tests: Vec<Gap>,
    /// Why the results may not be the whole story.
    pub gaps: Vec<Gap>,
    pub artifacts: Vec<String>,
    pub history_store: Option<String>,
    /// Why the store could not be read.
    pub history_error: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gap {
    pub artifact: String,
    pub problem: String,
}

impl Gap {
    pub fn new(artifact: &str, problem: impl Into<String>) -> Self {
        Self { artifact: artifact.to_owned(), problem: problem.into() }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SlowTest {
    pub test: String,
    pub artifact: String,
    #[serde(flatten)]
    pub slowdown: Slowdown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestClass {
    LikelyRegression,
    NewFailure,
    EnvironmentSpecific,
    InsufficientHistory,
    KnownFailure,
    HistoricallyFlaky,
    FlakySuspect,
    RetryRecovered,
    Passed,
}

impl TestClass {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::LikelyRegression => "likely_regression",
            Self::NewFailure => "new_failure",
            Self::EnvironmentSpecific => "environment_specific",
            Self::InsufficientHistory => "insufficient_history",
            Self::KnownFailure => "known_failure",
            Self::HistoricallyFlaky => "historically_flaky",
            Self::FlakySuspect => "flaky_suspect",
            Self::RetryRecovered => "retry_recovered",
            Self::Passed => "passed",
        }
    }
}

/// A failed test, or a failure outside the tests, with its verdict.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Judged {
    /// The test in one line; outside the tests, the kind of failure.
    pub test: String,
    pub suite: String,
    /// Empty outside the tests.
    pub name: String,
    pub file: String,
    pub message: String,
    pub fingerprint: String,
    /// See `FailedTest`.
    #[serde(skip)]
    pub former_fingerprint: Option<String>,
    #[serde(skip)]
    pub projects: Vec<String>,
    pub kind: Kind,
    pub severity: Severity,
    pub class: TestClass,
    pub verdict: Verdict,
    pub verdict_reason: String,
    /// The runs behind the verdict.
    pub runs: Vec<String>,
    /// The base branch's latest word on it is a pass.
    pub passed_on_base: bool,
    /// It is a test that started and never ended, or a failure that ended the job.
    pub unfinished: bool,
    /// The report or the log that shows it, and the line of a log.
    pub artifact: String,
    pub line: Option<u64>,
}

impl Judged {
    pub fn spellings(&self) -> Spellings<'_> {
        Spellings::new(&self.suite, &self.name, &self.file)
    }

    pub fn place(&self) -> String {
        self.line.map_or_else(|| self.artifact.clone(), |line| format!("{}:{line}", self.artifact))
    }
}

/// A failure's class, and whether it last passed on the base branch. The class refines the verdict, and
/// never excuses what the verdict does not.
pub fn classify(verdict: Verdict, history: &History, passes_elsewhere: bool) -> (TestClass, bool) {
    let seen: Vec<_> = history.on_base.iter().map(|it| it.seen).filter(|&it| it != Seen::Unrelated).collect();
    let latest = seen.iter().find(|seen| !matches!(seen, Seen::Absent | Seen::Unlisted));
    let passed_on_base = matches!(latest, Some(Seen::Passed | Seen::Green | Seen::Recovered));
    let failures = seen.iter().filter(|it| matches!(it, Seen::FailedAlike | Seen::Recovered)).count();
    let has_record = seen.len() >= MIN_SAMPLES && FLAKY_PERCENT.contains(&(100 * failures / seen.len()));
    let class = match verdict {
        Verdict::Flaky if has_record => TestClass::HistoricallyFlaky,
        Verdict::Flaky => TestClass::FlakySuspect,
        Verdict::BrokenOnBase => TestClass::KnownFailure,
        _ if passes_elsewhere => TestClass::EnvironmentSpecific,
        _ if passed_on_base => TestClass::LikelyRegression,
        _ if history.on_base.iter().all(|sighting| sighting.seen == Seen::Absent) => {
            TestClass::InsufficientHistory
        }
        _ => TestClass::NewFailure,
    };
    (class, passed_on_base)
}
