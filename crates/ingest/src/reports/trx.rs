//! Visual Studio's TRX, as `dotnet test` and MSTest write it.

use std::collections::HashMap;
use std::time::Duration;

use hound_model::{Problem, TestCase, TestOutcome};

use super::collector::{Collector, add_problem, problem, weight};
use super::limits::WAITING_BYTES;
use super::text::{self, append};
use super::xml::{End, Tag, XmlReader};

#[derive(Default)]
pub struct Trx {
    open: Vec<TestResult>,
    /// Results usually come before the definitions that name their classes.
    waiting: Vec<TestResult>,
    waiting_bytes: usize,
    classes: HashMap<String, String>,
    class_bytes: usize,
    definition: String,
    /// The parents of rows, and those of them that failed. The counters include them.
    parents: u64,
    failed_parents: u64,
    counted: (Option<u64>, Option<u64>),
    run_outcome: String,
    in_run_error: bool,
    run_errors: String,
}

#[derive(Default)]
struct TestResult {
    id: String,
    case: TestCase,
    /// A data-driven or ordered test, whose rows are the cases.
    has_rows: bool,
    has_failed_row: bool,
}

fn is_result(name: &str, parent: &str) -> bool {
    matches!(parent, "Results" | "InnerResults")
        && (name.ends_with("TestResult") || name == "TestResultAggregation")
}

fn outcome_of(outcome: &str) -> TestOutcome {
    match outcome {
        "Passed" | "PassedButRunAborted" | "Completed" | "Warning" => TestOutcome::Passed,
        // The schema's default is `Error`, so the attribute is left out for it.
        "Failed" | "Error" | "Timeout" | "Aborted" | "NotRunnable" | "" => TestOutcome::Failed,
        "InProgress" | "Disconnected" => TestOutcome::Unfinished,
        "NotExecuted" | "Skipped" | "Pending" => TestOutcome::Skipped,
        _ => TestOutcome::Inconclusive,
    }
}

/// `hh:mm:ss.fffffff`
fn clock_time(time: &str) -> Option<Duration> {
    text::seconds(time.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + text::decimal(part)?)))
}

impl Trx {
    fn close_result(&mut self, out: &mut Collector) {
        let Some(result) = self.open.pop() else { return };
        let failed = result.case.outcome.is_failure();
        if let Some(parent) = self.open.last_mut() {
            parent.has_rows = true;
            parent.has_failed_row |= failed;
        }
        if result.has_rows && (result.has_failed_row || !failed) {
            self.parents += 1;
            self.failed_parents += u64::from(failed);
            return;
        }
        // Failed tests may use the last quarter of the room, since their names matter most.
        let room = if failed { WAITING_BYTES } else { WAITING_BYTES / 4 * 3 };
        if self.waiting_bytes < room {
            self.waiting_bytes += weight(&result.case) + result.id.len();
            self.classes.entry(result.id.clone()).or_default();
            self.waiting.push(result);
        } else {
            out.warn("the report is too large to give every test its class name");
            self.emit(result, out);
        }
    }

    fn define(&mut self, class: &str) {
        // Older files give the assembly-qualified name.
        let class = class.split(", ").next().unwrap_or_default();
        if self.classes.contains_key(&self.definition) || self.class_bytes < WAITING_BYTES / 4 {
            self.class_bytes += self.definition.len() + class.len() + 2 * size_of::<String>();
            self.classes.insert(std::mem::take(&mut self.definition), class.to_owned());
        }
    }

    fn emit(&self, TestResult { id, mut case, .. }: TestResult, out: &mut Collector) {
        case.suite = self.classes.get(&id).cloned().unwrap_or_default();
        if let Some(short) = case.name.strip_prefix(&case.suite).and_then(|rest| rest.strip_prefix('.')) {
            case.name = short.to_owned();
        }
        out.case(case);
    }

    fn close_run(&mut self, out: &mut Collector) {
        for result in std::mem::take(&mut self.waiting) {
            self.emit(result, out);
        }
        let (total, failed) = self.counted;
        out.declare(
            total.map(|total| total.saturating_sub(self.parents)),
            failed.map(|failed| failed.saturating_sub(self.failed_parents)),
        );
        let (outcome, errors) = (std::mem::take(&mut self.run_outcome), std::mem::take(&mut self.run_errors));
        if ["test run was aborted", "Aborting test run", "test run was canceled"]
            .iter()
            .any(|words| errors.contains(words))
        {
            out.stopped_early("the test run was aborted");
        }
        if matches!(&*outcome, "Aborted" | "Timeout" | "PassedButRunAborted" | "InProgress" | "Disconnected")
        {
            out.stopped_early(&format!("its outcome is {outcome}"));
        }
        if !errors.is_empty() {
            out.suite_failure("", problem(errors));
        } else if matches!(&*outcome, "Failed" | "Error" | "Timeout") {
            out.ended_badly(&format!("the test run's outcome is {outcome}"));
        }
    }
}

impl XmlReader for Trx {
    fn open(&mut self, tag: &Tag, out: &mut Collector) -> bool {
        match tag.name {
            name if is_result(name, tag.parent) => {
                let case = TestCase {
                    name: tag.text("testName"),
                    outcome: outcome_of(&tag.text("outcome")),
                    duration: clock_time(&tag.text("duration")),
                    ..TestCase::default()
                };
                self.open.push(TestResult { id: tag.text("testId"), case, ..TestResult::default() });
            }
            "ErrorInfo" => {
                if let Some(result) = self.open.last_mut() {
                    add_problem(&mut result.case.problems, Problem::default());
                }
            }
            "UnitTest" => self.definition = tag.text("id"),
            "TestMethod" => self.define(&tag.text("className")),
            "ResultSummary" => self.run_outcome = tag.text("outcome"),
            "Counters" => {
                self.counted = (tag.count("total"), tag.sum(&["failed", "error", "timeout", "aborted"]));
                if tag.sum(&["aborted", "passedButRunAborted", "inProgress", "disconnected", "pending"])
                    > Some(0)
                {
                    out.stopped_early("it counts tests that were aborted or never ended");
                }
            }
            "RunInfo" => self.in_run_error = outcome_of(&tag.text("outcome")).is_failure(),
            "Text" => return self.in_run_error,
            "Message" | "StackTrace" | "StdOut" | "StdErr" => return !self.open.is_empty(),
            _ => {}
        }
        false
    }

    fn close(&mut self, end: End, out: &mut Collector) {
        match (end.name, self.open.last_mut()) {
            (name, _) if is_result(name, end.parent) => self.close_result(out),
            ("Message" | "StackTrace", Some(result)) if end.parent == "ErrorInfo" => {
                if let Some(problem) = result.case.problems.last_mut() {
                    *(if end.name == "Message" { &mut problem.message } else { &mut problem.details }) =
                        end.text;
                }
            }
            ("Message" | "StdOut" | "StdErr", Some(result)) => append(&mut result.case.output, &end.text),
            // xUnit repeats each failed test's name here.
            ("Text", _) if !end.text.ends_with("[FAIL]") => append(&mut self.run_errors, &end.text),
            _ if end.parent.is_empty() => self.close_run(out),
            _ => {}
        }
    }
}
