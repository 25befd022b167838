//! NUnit 2 and 3 XML, which Pester and Unity write too.

use hound_model::{Problem, TestCase, TestOutcome};

use super::collector::{Collector, add_problem, problem};
use super::text::{self, append};
use super::xml::{End, Tag, XmlReader};

#[derive(Default)]
pub struct Nunit {
    /// The open suites, then the open case.
    open: Vec<Node>,
}

struct Node {
    case: TestCase,
    /// The failure is in the suite's own set-up or tear-down.
    own_fault: bool,
    failures_before: u64,
}

fn outcome_of(tag: &Tag) -> TestOutcome {
    let is_false = |name| tag.text(name).eq_ignore_ascii_case("false");
    match tag.text("result").to_ascii_lowercase().as_str() {
        "passed" | "success" | "warning" => TestOutcome::Passed,
        "failed" | "failure" | "error" | "cancelled" | "notrunnable" => TestOutcome::Failed,
        "skipped" | "ignored" | "explicit" => TestOutcome::Skipped,
        "inconclusive" => TestOutcome::Inconclusive,
        _ if is_false("executed") => TestOutcome::Skipped,
        _ if is_false("success") => TestOutcome::Failed,
        _ => TestOutcome::Passed,
    }
}

/// What the run or a suite says of itself.
fn note_result(tag: &Tag, out: &mut Collector) {
    let result = tag.text("result");
    if result == "Cancelled" || tag.text("label") == "Cancelled" {
        out.stopped_early("it was cancelled");
    } else if result.starts_with("Fail") || result == "Error" {
        out.ended_badly(&format!("the run's result is {result}"));
    }
}

/// NUnit 2 gives only the full name, whose arguments may hold dots.
fn split_name(full: &str) -> Option<(&str, &str)> {
    let dot = full[..full.find(['(', ' ']).unwrap_or(full.len())].rfind('.')?;
    Some((&full[..dot], &full[dot + 1..]))
}

impl Nunit {
    fn names(&self, tag: &Tag) -> (String, String) {
        if tag.name == "test-suite" {
            return (tag.any_text(&["fullname", "name"]), String::new());
        }
        let (class, name) = (tag.text("classname"), tag.text("name"));
        match split_name(&name) {
            _ if !class.is_empty() => (class, name),
            Some((class, name)) => (class.to_owned(), name.to_owned()),
            None => (self.open.last().map(|suite| suite.case.suite.clone()).unwrap_or_default(), name),
        }
    }
}

impl XmlReader for Nunit {
    fn open(&mut self, tag: &Tag, out: &mut Collector) -> bool {
        if matches!(tag.name, "test-run" | "test-suite") {
            note_result(tag, out);
        }
        match (tag.name, self.open.last_mut()) {
            ("test-run", _) => out.declare(tag.count("total"), tag.count("failed")),
            ("test-results", _) => out.declare(None, tag.sum(&["failures", "errors", "invalid"])),
            ("test-suite" | "test-case", _) => {
                let (suite, name) = self.names(tag);
                let duration = text::seconds(tag.number("duration").or_else(|| tag.number("time")));
                let case =
                    TestCase { suite, name, duration, outcome: outcome_of(tag), ..TestCase::default() };
                let own_fault =
                    tag.name == "test-suite" && matches!(&*tag.text("site"), "SetUp" | "TearDown");
                self.open.push(Node { case, own_fault, failures_before: out.failures() });
            }
            ("failure", Some(node)) => {
                if tag.parent == "test-case" && node.case.outcome == TestOutcome::Passed {
                    node.case.outcome = TestOutcome::Failed;
                }
                add_problem(&mut node.case.problems, Problem::default());
            }
            ("message" | "stack-trace" | "output", _) => return true,
            _ => {}
        }
        false
    }

    fn close(&mut self, end: End, out: &mut Collector) {
        let Some(node) = self.open.last_mut() else { return };
        match (end.name, end.parent, node.case.problems.last_mut()) {
            ("message", "failure", Some(problem)) => problem.message = end.text,
            ("stack-trace", "failure", Some(problem)) => problem.details = end.text,
            ("message", "reason", None) if node.case.outcome.is_failure() => {
                node.case.problems.push(problem(end.text))
            }
            ("output", ..) => append(&mut node.case.output, &end.text),
            ("test-case" | "test-suite", ..) => {
                let Some(Node { case, own_fault, failures_before }) = self.open.pop() else { return };
                let unexplained = out.failures() == failures_before && !end.cut && !case.problems.is_empty();
                if end.name == "test-case" {
                    out.case(case);
                } else if case.outcome.is_failure() && (own_fault || unexplained) {
                    out.failed_suite(case);
                }
            }
            _ => {}
        }
    }
}
