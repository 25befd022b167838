//! Test results, in one shape for every report format.

use std::time::Duration;

use super::Location;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TestOutcome {
    #[default]
    Passed,
    Failed,
    /// Started and never ended: suspect a crash or a timeout. Counts as failed.
    Unfinished,
    /// Includes to-do tests and expected failures.
    Skipped,
    /// Neither passed nor failed.
    Inconclusive,
}

impl TestOutcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Unfinished)
    }
}

/// One test's final result. Its text is cleaned of escape codes, but not yet redacted.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TestCase {
    /// Class, module, package or describe path.
    pub suite: String,
    /// Empty for a failure of the whole suite.
    pub name: String,
    pub file: String,
    pub line: Option<u32>,
    pub outcome: TestOutcome,
    pub duration: Option<Duration>,
    /// What went wrong in the last attempt.
    pub problems: Vec<Problem>,
    /// What went wrong in the other attempts, one entry for each.
    pub retries: Vec<Problem>,
    /// What the test printed.
    pub output: String,
}

impl TestCase {
    /// Passed, though another attempt failed.
    pub fn is_flaky(&self) -> bool {
        self.outcome == TestOutcome::Passed && !self.retries.is_empty()
    }
}

/// A failed assertion or an exception. Any part may be missing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Problem {
    pub message: String,
    /// The exception's class, or the tool's own word for the failure.
    pub type_name: String,
    /// The stack trace or the long form of the message.
    pub details: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub location: Option<Location>,
}

/// Counts of the cases in a report. Suite-level failures are not cases.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TestCounts {
    pub total: u64,
    pub failed: u64,
    pub skipped: u64,
    pub inconclusive: u64,
    pub flaky: u64,
}

impl TestCounts {
    /// The tests that passed or failed.
    pub fn ran(self) -> u64 {
        self.total - self.skipped - self.inconclusive
    }
}

/// What is kept of a test report: every count, and the first cases that need explaining.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TestResults {
    pub totals: TestCounts,
    pub failed: Vec<TestCase>,
    pub flaky: Vec<TestCase>,
    /// Failures outside any test: a file that did not load, a build error, a hook, a crashed runner.
    pub suite_failures: Vec<TestCase>,
    /// Text between a stream's events, such as the compiler's.
    pub stray_output: String,
}

impl TestResults {
    /// Failed tests, and failures outside tests.
    pub fn failures(&self) -> u64 {
        self.totals.failed + self.suite_failures.len() as u64
    }
}
