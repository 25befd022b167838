//! What failed: the `failure` object of a report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Quarantined, Stage, Verdict};

/// Failures of one run that are told apart by more than their fingerprint still share this many of its digits.
pub const SHARED_DIGITS: usize = 48;

/// The store keeps a test's failure under its fingerprint, a dot, and what tells the test from its namesakes.
pub fn fingerprint_in(key: &str) -> &str {
    key.split_once('.').map_or(key, |(fingerprint, _)| fingerprint)
}

/// One failure, with the lines that show it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Failure {
    pub stage: Stage,
    pub kind: Kind,
    /// No rule knows the message, and the kind comes from its words or from the step's name.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_kind_hinted: bool,
    /// One line that names the specifics.
    pub summary: String,
    /// The cause's line, cleaned and redacted.
    pub message: String,
    /// 1-based line of `message` in the log, counting `\n` only.
    pub line: Option<u64>,
    /// The cause's block, at most 30 lines.
    pub excerpt: Vec<ExcerptLine>,
    /// Lines outside the excerpt that could have been the cause, and ranked lower.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runners_up: Vec<ExcerptLine>,
    /// The name of the step that failed.
    pub step: Option<String>,
    /// The end of the step's script, where the runner echoed one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The task, package or service within the step that printed the cause, by the prefix of its lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream: Option<String>,
    /// The step's exit code, where the log or the wrapper gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The cause's line, then each notice that passed the failure on, from the innermost program to the job.
    pub chain: Vec<ExcerptLine>,
    /// A command that repeats only this failure.
    pub rerun: Option<String>,
    /// The place in the project's files that the failure points at.
    pub location: Option<Location>,
    /// The id of the rule that recognised the cause.
    pub rule: Option<String>,
    /// What to do about this failure.
    pub fix: String,
    /// Identifies the cause across runs.
    pub fingerprint: String,
    /// What the first release computed, if that differs. A stored correction may refer to it.
    #[serde(skip)]
    pub former_fingerprint: Option<String>,
    /// How many times this one cause was seen: tests that died of it, or repeats of the diagnostic.
    pub count: u64,
    /// Innermost frame first.
    pub stacktrace: Vec<Frame>,
    pub failed_tests: Vec<FailedTest>,
    /// Tests that failed and then passed on a retry. They make no run red.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky_tests: Vec<FailedTest>,
    /// The two values of a failed assertion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    /// The path of the test or SARIF report that explains this failure, if the log does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The cause, then its consequences.
    pub events: Vec<Event>,
    /// Whether the change is to blame for this failure, its `others` aside. Absent when no history was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub verdict_reason: String,
    /// Further independent failures.
    pub others: Vec<Failure>,
}

impl Failure {
    /// No rule says what kind of failure it is.
    pub fn is_unrecognised(&self) -> bool {
        self.kind == Kind::Unknown || self.is_kind_hinted
    }

    /// `other` is a further diagnostic of the same list, which this one's excerpt has on it already.
    pub fn shows(&self, other: &Failure) -> bool {
        let is_diagnostic = |failure: &Failure| failure.failed_tests.is_empty() && failure.source.is_none();
        is_diagnostic(self)
            && is_diagnostic(other)
            && (self.kind, &self.step) == (other.kind, &other.step)
            && self.excerpt.iter().any(|line| Some(line.line) == other.line)
    }

    /// The further failures that a reader of the excerpt has not seen.
    pub fn others_unshown(&self) -> impl Iterator<Item = &Failure> {
        self.others.iter().filter(|other| !self.shows(other))
    }
}

/// A line of the log under its original number.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ExcerptLine {
    /// 0 for a line of a report's message.
    pub line: u64,
    pub text: String,
}

impl ExcerptLine {
    pub const UNNUMBERED: u64 = 0;
}

/// Expected against actual.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Comparison {
    pub expected: String,
    pub actual: String,
    /// What the tool calls the two: `expected` and `actual`, or `right` and `left`.
    pub labels: [String; 2],
    /// Lines that start with `-` for the expected value, `+` for the actual one, or a space for both.
    pub diff: Vec<String>,
}

/// A place in a source file, with the path as the tool printed it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Location {
    pub file: String,
    /// `file` from the root of the repository, if it is a file that Git tracks.
    pub repo_path: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

/// One frame of a stack trace, or the place of a diagnostic.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Frame {
    pub file: String,
    /// `file` from the root of the repository, if it is a file that Git tracks.
    pub repo_path: Option<String>,
    /// 0 when the tool gave none.
    pub line: u32,
    pub function: Option<String>,
    /// The source line, where the tool printed it.
    pub code: String,
    /// True for a dependency, the standard library or the test runner.
    pub library: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FailedTest {
    pub name: String,
    /// Class, module or describe path.
    pub suite: String,
    /// The package, crate, module or build task that ran it, where the output names one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub project: String,
    /// What else the runner files it under: a browser, a test binary, a parameterised method.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub group: String,
    pub file: String,
    /// `file` from the root of the repository, if it is a file that Git tracks.
    pub repo_path: Option<String>,
    pub line: Option<u32>,
    pub assertion: String,
    /// Identifies this test failing in this way.
    pub fingerprint: String,
    /// What the first release computed, if that differs. A quarantine may refer to it.
    #[serde(skip)]
    pub former_fingerprint: Option<String>,
    /// Whether the change is to blame for this test. Absent when no history was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub verdict_reason: String,
    /// Its entry in the quarantine, if that has not expired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quarantine: Option<Quarantined>,
}

impl FailedTest {
    /// Its project and its group, where they say more than its suite. A report's folder is left out, as no log has it.
    pub fn projects(&self) -> Vec<String> {
        let says_more =
            |name: &&String| !name.is_empty() && **name != self.suite && !name.ends_with(['/', '.']);
        [&self.project, &self.group].into_iter().filter(says_more).cloned().collect()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventRole {
    #[default]
    Primary,
    Downstream,
}

/// Something that went wrong, in the order of the log.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Event {
    pub stage: Stage,
    pub kind: Kind,
    pub message: String,
    pub role: EventRole,
    pub event_id: String,
    pub service: String,
    pub trace_id: String,
    pub span_id: String,
    pub parent_span_id: Option<String>,
    pub timestamp: String,
    pub timestamp_ns: Option<i64>,
    pub sequence: Option<u64>,
}
