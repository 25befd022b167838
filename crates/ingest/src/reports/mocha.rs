//! Mocha's JSON reporter, and mochawesome's.

use hound_model::{Problem, TestCase, TestOutcome};

use super::collector::Collector;
use super::json::{ELEMENT, JsonReader, Place, ROOT, Route};
use super::json_value::Json;
use super::limits::PROBLEMS_PER_CASE;
use super::text;

/// Mocha lists each test twice: under `tests`, and then under its outcome. Only the second tells a pending
/// test from a passed one, so the first serves to recover failures from a file that is cut off.
#[derive(Default)]
pub struct Mocha {
    early_failures: Vec<TestCase>,
    has_failure_list: bool,
    file: String,
}

fn case_of(test: &Json, outcome: TestOutcome) -> TestCase {
    let (name, full, error) = (test["title"].text(), test["fullTitle"].text(), &test["err"]);
    let problem = || Problem {
        message: error["message"].text(),
        type_name: error["name"].text(),
        details: error["stack"].or(&error["estack"]).text(),
        expected: error["expected"].shown(),
        actual: error["actual"].shown(),
        location: None,
    };
    let retries = (test["currentRetry"].count().unwrap_or(0) as usize).min(PROBLEMS_PER_CASE + 1);
    TestCase {
        suite: full.strip_suffix(&name).unwrap_or_default().trim_end().to_owned(),
        name,
        file: test["file"].text(),
        outcome,
        duration: text::millis(test["duration"].number()),
        problems: outcome.is_failure().then(problem).into_iter().collect(),
        retries: vec![Problem::default(); retries],
        ..TestCase::default()
    }
}

fn add_failure(case: TestCase, out: &mut Collector) {
    let is_hook =
        ["\"before all\" hook", "\"before each\" hook", "\"after all\" hook", "\"after each\" hook"];
    if is_hook.iter().any(|start| case.name.starts_with(start)) {
        let suite = format!("{} {}", case.suite, case.name).trim_start().to_owned();
        out.failed_suite(TestCase { suite, name: String::new(), ..case });
    } else {
        out.case(case);
    }
}

impl Mocha {
    fn add_awesome(&self, test: &Json, is_hook: bool, out: &mut Collector) {
        let case = |outcome| TestCase { file: self.file.clone(), ..case_of(test, outcome) };
        match test["state"].str() {
            "failed" => add_failure(case(TestOutcome::Failed), out),
            _ if is_hook => {}
            "passed" => out.case(case(TestOutcome::Passed)),
            _ => out.case(case(TestOutcome::Skipped)),
        }
    }
}

impl JsonReader for Mocha {
    fn route(&mut self, parent: Place, key: &str) -> Route {
        match (parent, key) {
            (ROOT, "stats") => Route::Take("stats"),
            (ROOT, "tests") => Route::Enter("all"),
            (ROOT, "passes") => Route::Enter("passes"),
            (ROOT, "pending") => Route::Enter("pending"),
            (ROOT, "failures") => Route::Enter("failures"),
            (ROOT, "results") | ("suite", "suites") => Route::Enter("suites"),
            ("suites", ELEMENT) => Route::Enter("suite"),
            ("suite", "file") => Route::Take("file"),
            ("suite", "tests") => Route::Enter("tests"),
            ("suite", "beforeHooks" | "afterHooks") => Route::Enter("hooks"),
            ("all" | "passes" | "pending" | "failures" | "tests" | "hooks", ELEMENT) => Route::Take(parent),
            _ => Route::Skip,
        }
    }

    fn take(&mut self, place: Place, value: Json, out: &mut Collector) {
        match place {
            "stats" => {
                out.declare(value["testsRegistered"].or(&value["tests"]).count(), value["failures"].count());
                // mochawesome's word for tests that never got their turn. A filter leaves such tests too.
                if value["skipped"].count() > Some(0) && value["failures"].count() > Some(0) {
                    out.stopped_early("some tests did not run");
                }
            }
            "all" if !value["err"].fields().is_empty() && self.early_failures.len() < PROBLEMS_PER_CASE => {
                self.early_failures.push(case_of(&value, TestOutcome::Failed));
            }
            "passes" => out.case(case_of(&value, TestOutcome::Passed)),
            "pending" => out.case(case_of(&value, TestOutcome::Skipped)),
            "failures" => {
                self.has_failure_list = true;
                add_failure(case_of(&value, TestOutcome::Failed), out);
            }
            "file" if !value.str().is_empty() => self.file = value.text(),
            "tests" | "hooks" => self.add_awesome(&value, place == "hooks", out),
            _ => {}
        }
    }

    fn leave(&mut self, place: Place, out: &mut Collector) {
        if place == ROOT && !self.has_failure_list {
            self.early_failures.drain(..).for_each(|case| out.case(case));
        }
    }

    fn unused(&self) -> &'static [&'static str] {
        &["context"]
    }
}
