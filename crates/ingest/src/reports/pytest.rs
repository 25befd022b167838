//! The JSON of pytest-json-report, and of the older pytest-json.

use hound_model::{Problem, TestCase, TestOutcome};

use super::collector::{Collector, problem};
use super::json::{ELEMENT, JsonReader, Place, ROOT, Route};
use super::json_value::Json;
use super::text::{self, append};

#[derive(Default)]
pub struct Pytest {
    exit_code: Option<u64>,
}

/// Splits `path::Class::test[a::b]`. pytest counts lines from 0.
pub fn named(node_id: &str, line: &Json) -> TestCase {
    let id = text::bounded(node_id);
    let split = id[..id.find('[').unwrap_or(id.len())].rfind("::");
    let (suite, name) = split.map_or(("", id.as_str()), |at| (&id[..at], &id[at + 2..]));
    TestCase {
        suite: suite.to_owned(),
        name: name.to_owned(),
        file: id.split("::").next().unwrap_or_default().to_owned(),
        line: text::position(line.number().map(|line| line + 1.0)),
        ..TestCase::default()
    }
}

/// From the place and message of the crash, if pytest gives them, and the traceback as it prints it.
pub fn problem_of(crash: &Json, details: String) -> Problem {
    let mut message = crash["message"].text();
    if message.is_empty() {
        let raised = details.lines().rev().find_map(|line| line.strip_prefix("E "));
        text::first_line(raised.unwrap_or(&details)).clone_into(&mut message);
    }
    let location = text::location(crash["path"].text(), crash["lineno"].position(), None);
    Problem { message, details, location, ..Problem::default() }
}

pub fn check_exit_code(code: Option<u64>, out: &mut Collector) {
    match code {
        // 5 means that no test was collected, which the empty report shows by itself.
        None | Some(0 | 5) => {}
        Some(2) => out.stopped_early("pytest was interrupted"),
        Some(code) => {
            let verdict = format!("pytest exited with code {code}");
            out.ended_badly(&verdict);
            if code != 1 {
                out.stopped_early(&verdict);
            }
        }
    }
}

fn case_of(test: &Json) -> TestCase {
    let mut case = named(test["nodeid"].or(&test["name"]).str(), &test["lineno"]);
    let stages = ["setup", "call", "teardown"].map(|stage| &test[stage]);
    case.duration =
        text::seconds(stages.iter().filter_map(|stage| stage["duration"].number()).reduce(|a, b| a + b));
    for stage in stages {
        if matches!(stage["outcome"].str(), "failed" | "error") {
            case.problems.push(problem_of(&stage["crash"], stage["longrepr"].text()));
        }
        append(&mut case.output, &stage["stdout"].text());
        append(&mut case.output, &stage["stderr"].text());
    }
    case.outcome = match test["outcome"].str() {
        "failed" | "error" => TestOutcome::Failed,
        "skipped" | "xfailed" => TestOutcome::Skipped,
        // pytest-rerunfailures leaves this outcome behind; the stages are those of the last attempt.
        "rerun" => {
            case.retries.push(problem(String::new()));
            if case.problems.is_empty() { TestOutcome::Passed } else { TestOutcome::Failed }
        }
        // A test that was interrupted keeps the outcome of its set-up.
        _ if case.problems.is_empty() && !test["setup"].is_null() && test["call"].is_null() => {
            TestOutcome::Inconclusive
        }
        _ if case.problems.is_empty() => TestOutcome::Passed,
        _ => TestOutcome::Failed,
    };
    case
}

impl JsonReader for Pytest {
    fn route(&mut self, parent: Place, key: &str) -> Route {
        match (parent, key) {
            (ROOT, "report") => Route::Enter("report"),
            (ROOT, "exitcode") => Route::Take("exit code"),
            (ROOT | "report", "summary") => Route::Take("summary"),
            (ROOT | "report", "tests") => Route::Enter("tests"),
            (ROOT, "collectors") => Route::Enter("collectors"),
            ("tests" | "collectors", ELEMENT) => Route::Take(parent),
            _ => Route::Skip,
        }
    }

    fn take(&mut self, place: Place, value: Json, out: &mut Collector) {
        match place {
            "exit code" => self.exit_code = value.count(),
            "summary" => {
                let failed = ["failed", "error"].into_iter().filter_map(|key| value[key].count());
                out.declare(value["total"].count(), failed.reduce(u64::saturating_add));
                let count = |key: &str| value[key].count().unwrap_or(0);
                out.check_planned(count("collected").saturating_sub(count("deselected")), count("total"));
            }
            "tests" => {
                let case = case_of(&value);
                if case.outcome == TestOutcome::Inconclusive {
                    out.stopped_early("a test was set up and never ended");
                }
                out.case(case);
            }
            _ if value["outcome"].str() == "failed" => {
                out.suite_failure(&value["nodeid"].text(), problem_of(&Json::Null, value["longrepr"].text()));
            }
            _ => {}
        }
    }

    fn leave(&mut self, place: Place, out: &mut Collector) {
        if place == ROOT {
            check_exit_code(self.exit_code, out);
        }
    }

    fn unused(&self) -> &'static [&'static str] {
        &["keywords", "result", "log", "traceback", "metadata"]
    }
}
