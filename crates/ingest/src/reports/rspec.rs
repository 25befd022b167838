//! RSpec's JSON formatter.

use hound_model::{Problem, TestCase, TestOutcome};

use super::collector::{Collector, problem};
use super::json::{ELEMENT, JsonReader, Place, ROOT, Route};
use super::json_value::Json;
use super::limits::PROBLEMS_PER_CASE;
use super::text;

#[derive(Default)]
pub struct Rspec {
    /// Errors outside examples are only told as messages.
    errors: Vec<String>,
    error_count: u64,
}

fn case_of(example: &Json) -> TestCase {
    let (name, full, error) =
        (example["description"].text(), example["full_description"].text(), &example["exception"]);
    let outcome = match example["status"].str() {
        "passed" => TestOutcome::Passed,
        "failed" => TestOutcome::Failed,
        "pending" => TestOutcome::Skipped,
        _ => TestOutcome::Inconclusive,
    };
    let problem = || Problem {
        message: error["message"].text(),
        type_name: error["class"].text(),
        details: error["backtrace"].joined("\n"),
        ..Problem::default()
    };
    TestCase {
        suite: full.strip_suffix(&name).unwrap_or(&full).trim_end().to_owned(),
        name,
        file: example["file_path"].text(),
        line: example["line_number"].position(),
        outcome,
        duration: text::seconds(example["run_time"].number()),
        problems: outcome.is_failure().then(problem).into_iter().collect(),
        ..TestCase::default()
    }
}

impl JsonReader for Rspec {
    fn route(&mut self, parent: Place, key: &str) -> Route {
        match (parent, key) {
            (ROOT, "examples") => Route::Enter("examples"),
            (ROOT, "messages") => Route::Enter("messages"),
            (ROOT, "summary") => Route::Take("summary"),
            ("examples" | "messages", ELEMENT) => Route::Take(parent),
            _ => Route::Skip,
        }
    }

    fn take(&mut self, place: Place, value: Json, out: &mut Collector) {
        match place {
            "examples" => out.case(case_of(&value)),
            "summary" => {
                out.declare(value["example_count"].count(), value["failure_count"].count());
                self.error_count = value["errors_outside_of_examples_count"].count().unwrap_or(0);
            }
            _ if value.str().contains("error occurred") || value.str().contains("While loading") => {
                if self.errors.len() < PROBLEMS_PER_CASE {
                    self.errors.push(value.text());
                } else {
                    out.warn(format!("only the first {PROBLEMS_PER_CASE} errors outside examples are kept"));
                }
            }
            _ => out.stray.push_line(value.str()),
        }
    }

    fn leave(&mut self, place: Place, out: &mut Collector) {
        if place == ROOT {
            if self.errors.is_empty() && self.error_count > 0 {
                self.errors.push(format!("errors outside of examples: {}", self.error_count));
            }
            self.errors.drain(..).for_each(|error| out.suite_failure("", problem(error)));
        }
    }
}
