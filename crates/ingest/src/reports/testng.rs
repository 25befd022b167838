//! TestNG's `testng-results.xml`, which also has the set-up and tear-down methods that its totals leave out.

use std::collections::HashMap;

use hound_model::{Problem, RunSummary, SummaryRunner, TestCase, TestOutcome};

use super::collector::{Collector, add_problem};
use super::limits::KEPT_CASES;
use super::text::{self, append};
use super::xml::{End, Tag, XmlReader};

#[derive(Default)]
pub struct Testng {
    class: String,
    method: Option<Method>,
    /// The attempts of this class's tests that a retry will follow, by the test's name.
    retried: HashMap<String, Vec<Problem>>,
}

struct Method {
    case: TestCase,
    parameters: String,
    is_config: bool,
    is_retried: bool,
}

impl Testng {
    fn close_method(&mut self, out: &mut Collector) {
        let Some(Method { mut case, parameters, is_config, is_retried }) = self.method.take() else { return };
        if !parameters.is_empty() {
            case.name = format!("{}[{}]", case.name, parameters.replace('\n', ", "));
        }
        if is_config {
            if case.outcome.is_failure() {
                let suite = format!("{}.{}", case.suite, case.name);
                out.failed_suite(TestCase { suite, name: String::new(), ..case });
            }
        } else if is_retried && self.retried.len() < KEPT_CASES {
            add_problem(self.retried.entry(case.name).or_default(), case.problems.pop().unwrap_or_default());
        } else {
            case.retries = self.retried.remove(&case.name).unwrap_or_default();
            // A skip and an expected exception have an `exception` element too.
            if !case.outcome.is_failure() {
                case.problems.clear();
            }
            out.case(case);
        }
    }
}

impl XmlReader for Testng {
    fn open(&mut self, tag: &Tag, out: &mut Collector) -> bool {
        match (tag.name, &mut self.method) {
            ("testng-results", _) => out.declare(None, tag.count("failed")),
            ("class", _) => {
                self.class = tag.text("name");
                self.retried.clear();
            }
            ("test-method", _) => {
                let outcome = match &*tag.text("status") {
                    "PASS" => TestOutcome::Passed,
                    "FAIL" => TestOutcome::Failed,
                    "SKIP" => TestOutcome::Skipped,
                    _ => TestOutcome::Inconclusive,
                };
                let (suite, name) = (self.class.clone(), tag.text("name"));
                let duration = text::millis(tag.number("duration-ms"));
                self.method = Some(Method {
                    case: TestCase { suite, name, outcome, duration, ..TestCase::default() },
                    parameters: String::new(),
                    is_config: tag.text("is-config") == "true",
                    is_retried: tag.text("retried") == "true",
                });
            }
            ("exception", Some(method)) => add_problem(
                &mut method.case.problems,
                Problem { type_name: tag.text("class"), ..Problem::default() },
            ),
            ("message" | "full-stacktrace" | "value" | "line", Some(_)) => return true,
            _ => {}
        }
        false
    }

    fn close(&mut self, end: End, out: &mut Collector) {
        if end.parent.is_empty() {
            out.summary = Some(RunSummary { runner: SummaryRunner::Maven, failed: out.failures() });
        }
        let Some(method) = &mut self.method else { return };
        match (end.name, method.case.problems.last_mut()) {
            ("message", Some(problem)) => problem.message = end.text.trim_start().to_owned(),
            ("full-stacktrace", Some(problem)) => problem.details = end.text.trim_start().to_owned(),
            ("value", _) => append(&mut method.parameters, &end.text),
            ("line", _) => append(&mut method.case.output, &end.text),
            ("test-method", _) => self.close_method(out),
            _ => {}
        }
    }
}
