//! The small files in which runners sum up a run, beside the reports that list its tests.
//!
//! They list no test. A crash or an interruption that they tell of is reported here. Their count of failures
//! goes into a [`RunSummary`], since only the pipeline sees whether the reports beside them show those.

use hound_model::{Problem, RunSummary, SummaryRunner};

use super::collector::{Collector, problem};
use super::json::{JsonReader, Place, ROOT, Route};
use super::json_value::Json;
use super::xml::{End, Tag, XmlReader};

/// `failsafe-summary.xml`
#[derive(Default)]
pub struct Failsafe {
    failed: u64,
    says_failed: bool,
}

/// Failsafe's `result` for a failed run. 254 means that it found no test.
const FAILSAFE_FAILURE: u64 = 255;

impl XmlReader for Failsafe {
    fn open(&mut self, tag: &Tag, out: &mut Collector) -> bool {
        if tag.parent.is_empty() {
            self.says_failed = tag.count("result") == Some(FAILSAFE_FAILURE);
            if tag.text("timeout") == "true" {
                let (type_name, message) =
                    ("timeout".to_owned(), "Failsafe's forked JVM timed out".to_owned());
                out.suite_failure("", Problem { type_name, message, ..Problem::default() });
                out.stopped_early("it timed out");
            }
        }
        matches!(tag.name, "errors" | "failures" | "failureMessage")
    }

    fn close(&mut self, end: End, out: &mut Collector) {
        match end.name {
            "errors" | "failures" => self.failed = self.failed.saturating_add(end.text.parse().unwrap_or(0)),
            // The exception that ended the plugin, such as the death of its forked JVM.
            "failureMessage" if !end.text.is_empty() => {
                out.suite_failure("", problem(end.text));
                out.stopped_early("Failsafe could not run its tests to their end");
            }
            _ if end.parent.is_empty() => {
                let failed = self.failed.max((self.says_failed && out.failures() == 0).into());
                out.summary = Some(RunSummary { runner: SummaryRunner::Maven, failed });
            }
            _ => {}
        }
    }
}

/// `test-results/.last-run.json`. Its `failedTests` are opaque ids, and include tests that did not run.
pub struct PlaywrightLastRun;

impl JsonReader for PlaywrightLastRun {
    fn route(&mut self, parent: Place, key: &str) -> Route {
        if (parent, key) == (ROOT, "status") { Route::Take("status") } else { Route::Skip }
    }

    fn take(&mut self, _: Place, status: Json, out: &mut Collector) {
        let failed = matches!(status.str(), "failed" | "timedout").into();
        out.summary = Some(RunSummary { runner: SummaryRunner::Playwright, failed });
        match status.str() {
            "timedout" => out.stopped_early("it reached its global timeout"),
            "interrupted" => out.stopped_early("it was interrupted"),
            _ => {}
        }
    }
}

/// The `Sequence_*.xml` that `dotnet test --blame` leaves when the test host crashes or hangs.
pub struct VstestSequence;

impl XmlReader for VstestSequence {
    fn open(&mut self, tag: &Tag, out: &mut Collector) -> bool {
        out.summary = Some(RunSummary { runner: SummaryRunner::Vstest, failed: 0 });
        if tag.name == "Test" && tag.text("Completed").eq_ignore_ascii_case("false") {
            out.suite_failure("", problem(format!("the test host crashed or hung in {}", tag.text("Name"))));
            out.stopped_early("a test started and never ended");
        }
        false
    }
}
