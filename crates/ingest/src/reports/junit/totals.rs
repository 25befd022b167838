//! Holds what a suite's attributes count against what is listed inside it.

use crate::reports::xml::Tag;

/// A suite's own totals.
#[derive(Clone, Copy)]
pub struct Declared {
    pub tests: Option<u64>,
    pub failed: Option<u64>,
    pub skipped: Option<u64>,
}

impl Declared {
    pub fn of(suite: &Tag) -> Self {
        Self {
            tests: suite.count("tests"),
            failed: suite.sum(&["failures", "errors"]),
            skipped: suite.sum(&["skipped", "skips", "skip", "disabled", "ignored"]),
        }
    }
}

/// What a suite lists, at any depth.
#[derive(Clone, Copy, Default)]
pub struct Listed {
    pub cases: u64,
    pub failed_cases: u64,
    pub skipped_cases: u64,
    /// Each `failure`, `error` and failed attempt. Some tools count those, and others the failed cases.
    pub failures: u64,
    /// What the suites inside it declare, if they do.
    pub inner_tests: Option<u64>,
}

impl Listed {
    pub fn add_suite(&mut self, inner: Listed, declared: Declared) {
        self.cases += inner.cases;
        self.failed_cases += inner.failed_cases;
        self.skipped_cases += inner.skipped_cases;
        // What the inner suite counts without listing it has been reported there.
        self.failures = self.failures.saturating_add(inner.failures.max(declared.failed.unwrap_or(0)));
        if let Some(tests) = declared.tests.or(inner.inner_tests) {
            self.inner_tests = Some(self.inner_tests.unwrap_or(0).saturating_add(tests));
        }
    }

    /// Whether the totals count these many further cases as skipped, and not as failed.
    pub fn leaves_room_for_skips(&self, declared: Declared, skips: u64) -> bool {
        declared.failed.is_some_and(|failed| failed <= self.failed_cases)
            && declared.skipped >= Some(self.skipped_cases + skips)
    }

    /// The tests that the totals count and that should have a case. Tools leave skipped tests out of the list,
    /// Newman's root counts requests and Mocha's suites count filtered tests, so the lower level decides.
    pub fn planned(&self, declared: Declared) -> u64 {
        let tests = declared.tests.into_iter().chain(self.inner_tests).min().unwrap_or(0);
        let unlisted_skips = declared.skipped.unwrap_or(0).saturating_sub(self.skipped_cases);
        tests.saturating_sub(unlisted_skips)
    }
}
