//! The Common Test Report Format.

use hound_model::{Problem, TestCase, TestOutcome};

use super::collector::Collector;
use super::json::{ELEMENT, JsonReader, Place, ROOT, Route};
use super::json_value::Json;
use super::limits::PROBLEMS_PER_CASE;
use super::text;

pub struct Ctrf;

fn problem_of(attempt: &Json) -> Problem {
    Problem { message: attempt["message"].text(), details: attempt["trace"].text(), ..Problem::default() }
}

/// Jest's reporter gives the suite as `FILE > describe`, and repeats its `describe` blocks in the name.
fn own_name(name: String, suite: &str, file: &str) -> String {
    let blocks = suite.split_once(" > ").filter(|(first, _)| file.ends_with(first));
    let own = blocks.and_then(|(_, blocks)| name.strip_prefix(&(blocks.replace(" > ", " ") + " ")));
    own.map(str::to_owned).unwrap_or(name)
}

fn case_of(test: &Json) -> TestCase {
    let outcome = match test["status"].str() {
        "passed" => TestOutcome::Passed,
        "failed" => TestOutcome::Failed,
        "skipped" | "pending" => TestOutcome::Skipped,
        _ => TestOutcome::Inconclusive,
    };
    let attempts = test["retryAttempts"].items().iter().filter(|attempt| attempt["status"].str() == "failed");
    let mut retries: Vec<_> = attempts.map(problem_of).collect();
    if retries.is_empty() {
        let count = test["retries"].count().unwrap_or(0).max(test["flaky"].is_true().into());
        retries.resize((count as usize).min(PROBLEMS_PER_CASE + 1), Problem::default());
    }
    let mut output = test["stdout"].joined("\n");
    text::append(&mut output, &test["stderr"].joined("\n"));
    let (suite, file) = (test["suite"].joined(" > "), test["filePath"].or(&test["filepath"]).text());
    TestCase {
        name: own_name(test["name"].text(), &suite, &file),
        suite,
        file,
        line: test["line"].position(),
        outcome,
        duration: text::millis(test["duration"].number()),
        problems: outcome.is_failure().then(|| problem_of(test)).into_iter().collect(),
        retries,
        output,
    }
}

impl JsonReader for Ctrf {
    fn route(&mut self, parent: Place, key: &str) -> Route {
        match (parent, key) {
            (ROOT, "results") => Route::Enter("results"),
            ("results", "summary") => Route::Take("summary"),
            ("results", "tests") => Route::Enter("tests"),
            ("tests", ELEMENT) => Route::Take("test"),
            _ => Route::Skip,
        }
    }

    fn take(&mut self, place: Place, value: Json, out: &mut Collector) {
        match place {
            "summary" => out.declare(value["tests"].count(), value["failed"].count()),
            _ => out.case(case_of(&value)),
        }
    }

    fn unused(&self) -> &'static [&'static str] {
        &["screenshot", "attachments", "steps", "extra", "insights"]
    }
}
