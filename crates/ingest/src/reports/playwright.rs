//! Playwright's JSON reporter. Each project's run of a spec is one test.

use hound_model::{Problem, TestCase, TestOutcome};

use super::collector::{Collector, problem};
use super::json::{ELEMENT, JsonReader, Place, ROOT, Route};
use super::json_value::Json;
use super::text::{self, Bounded};

#[derive(Default)]
pub struct Playwright {
    /// The file, then its `describe` blocks.
    titles: Vec<String>,
}

fn problem_of(error: &Json) -> Problem {
    let at = &error["location"];
    Problem {
        message: error["message"].or(&error["value"]).text(),
        details: error["stack"].text(),
        expected: error["matcherResult"]["expected"].shown(),
        actual: error["matcherResult"]["actual"].shown(),
        location: text::location(at["file"].text(), at["line"].position(), at["column"].position()),
        ..Problem::default()
    }
}

/// Never empty. `error` is the first of `errors`, with its stack apart from its message.
fn problems_of(attempt: &Json) -> Vec<Problem> {
    let errors = attempt["errors"].items();
    match attempt["error"].or(attempt["errors"].first()) {
        Json::Null if attempt["status"].str() == "passed" => {
            vec![problem("Expected to fail, but passed.".to_owned())]
        }
        first => std::iter::once(first).chain(errors.iter().skip(1)).map(problem_of).collect(),
    }
}

/// Playwright calls a test skipped also when it was interrupted, or when the run stopped before its turn.
fn note_stop(test: &Json, out: &mut Collector) {
    if test["results"].items().iter().any(|attempt| attempt["status"].str() == "interrupted") {
        out.stopped_early("it was interrupted");
    } else if test["status"].str() == "skipped" && matches!(test["expectedStatus"].str(), "passed" | "failed")
    {
        out.stopped_early("some tests did not run");
    }
}

impl Playwright {
    fn case_of(&self, spec: &Json, test: &Json) -> TestCase {
        let (last, earlier) = test["results"].items().split_last().unwrap_or((&Json::Null, &[]));
        let outcome = match test["status"].str() {
            "expected" | "flaky" => TestOutcome::Passed,
            "unexpected" => TestOutcome::Failed,
            "skipped" => TestOutcome::Skipped,
            _ => TestOutcome::Inconclusive,
        };
        let mut output = Bounded::default();
        for chunk in last["stdout"].items().iter().chain(last["stderr"].items()) {
            output.push(chunk["text"].str().as_bytes());
        }
        let project = test["projectName"].text();
        let project = (!project.is_empty()).then(|| format!("[{project}]"));
        let path: Vec<_> =
            project.iter().chain(&self.titles).map(String::as_str).filter(|t| !t.is_empty()).collect();
        // In a serial group, tests that passed or were skipped run again along with the one that failed.
        let went_wrong = |attempt: &&Json| {
            attempt["status"] != test["expectedStatus"] && attempt["status"].str() != "skipped"
        };
        TestCase {
            suite: path.join(" > "),
            name: spec["title"].text(),
            file: spec["file"].text(),
            line: spec["line"].position(),
            outcome,
            duration: text::millis(last["duration"].number()),
            problems: if outcome.is_failure() { problems_of(last) } else { Vec::new() },
            retries: earlier
                .iter()
                .filter(went_wrong)
                .map(|attempt| problems_of(attempt).swap_remove(0))
                .collect(),
            output: output.finish(),
        }
    }
}

impl JsonReader for Playwright {
    fn route(&mut self, parent: Place, key: &str) -> Route {
        match (parent, key) {
            (ROOT | "suite", "suites") => Route::Enter("suites"),
            (ROOT, "errors") => Route::Enter("errors"),
            (ROOT, "stats") => Route::Take("stats"),
            ("suites", ELEMENT) => {
                self.titles.push(String::new());
                Route::Enter("suite")
            }
            ("suite", "title") => Route::Take("title"),
            ("suite", "specs") => Route::Enter("specs"),
            ("specs" | "errors", ELEMENT) => Route::Take(parent),
            _ => Route::Skip,
        }
    }

    fn take(&mut self, place: Place, value: Json, out: &mut Collector) {
        match (place, self.titles.last_mut()) {
            ("title", Some(title)) => *title = value.text(),
            ("stats", _) => {
                let counts = ["expected", "unexpected", "flaky", "skipped"].map(|key| value[key].count());
                out.declare(
                    counts.into_iter().flatten().reduce(u64::saturating_add),
                    value["unexpected"].count(),
                );
            }
            ("errors", _) if value["message"].str().contains("Testing stopped early after") => {
                out.stopped_early("it reached its maximum of failures");
                out.ended_badly("the runner reached its maximum of failures");
            }
            ("errors", _) => out.suite_failure("", problem_of(&value)),
            _ => {
                for test in value["tests"].items() {
                    note_stop(test, out);
                    out.case(self.case_of(&value, test));
                }
            }
        }
    }

    fn leave(&mut self, place: Place, _: &mut Collector) {
        if place == "suite" {
            self.titles.pop();
        }
    }

    fn unused(&self) -> &'static [&'static str] {
        &["attachments", "steps", "snippet", "annotations"]
    }
}
