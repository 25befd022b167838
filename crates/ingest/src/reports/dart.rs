//! The JSON event stream of `dart test` and `flutter test`.

use std::collections::{BTreeMap, HashMap};

use hound_model::{Problem, TestCase, TestOutcome};

use super::Stop;
use super::collector::{Collector, add_problem};
use super::json_value::Json;
use super::limits::RUNNING_TESTS;
use super::lines::{self, LineReader};
use super::text::{self, Bounded};

#[derive(Default)]
pub struct Dart {
    files: HashMap<Option<u64>, String>,
    groups: HashMap<Option<u64>, String>,
    running: BTreeMap<Option<u64>, Running>,
    /// The tests that the files declare, and the results so far.
    planned: u64,
    results: u64,
    done: bool,
}

struct Running {
    case: TestCase,
    started: Option<f64>,
    output: Bounded,
}

fn problem_of(event: &Json) -> Problem {
    Problem { message: event["error"].text(), details: event["stackTrace"].text(), ..Problem::default() }
}

fn remember(names: &mut HashMap<Option<u64>, String>, id: &Json, name: &Json, out: &mut Collector) {
    if names.len() < RUNNING_TESTS {
        names.insert(id.count(), name.text());
    } else {
        out.warn("the report is too large to give every test its file and group");
    }
}

impl Dart {
    fn start(&mut self, test: &Json, started: Option<f64>) {
        let group = test["groupIDs"].items().last().and_then(|id| self.groups.get(&id.count()));
        let (suite, name) = (group.cloned().unwrap_or_default(), test["name"].text());
        let case = TestCase {
            name: name.strip_prefix(&format!("{suite} ")).unwrap_or(&name).to_owned(),
            suite,
            file: self.files.get(&test["suiteID"].count()).cloned().unwrap_or_default(),
            // With `testWidgets`, `line` is in Flutter's own code.
            line: test["root_line"].or(&test["line"]).position(),
            outcome: TestOutcome::Unfinished,
            ..TestCase::default()
        };
        self.running.insert(test["id"].count(), Running { case, started, output: Bounded::default() });
    }

    fn end(&mut self, event: &Json, out: &mut Collector) {
        let Some(Running { mut case, started, output }) = self.running.remove(&event["testID"].count())
        else {
            return;
        };
        case.outcome = match event["result"].str() {
            "success" if event["skipped"].is_true() => TestOutcome::Skipped,
            "success" => TestOutcome::Passed,
            _ => TestOutcome::Failed,
        };
        case.duration = text::millis(event["time"].number().zip(started).map(|(end, start)| end - start));
        case.output = output.finish();
        if case.outcome == TestOutcome::Passed {
            case.retries.append(&mut case.problems);
        }
        // Loading a file, `setUpAll` and `tearDownAll` are hidden tests unless they fail.
        if !event["hidden"].is_true() || case.outcome.is_failure() {
            self.results += 1;
            out.case(case);
        }
    }
}

impl LineReader for Dart {
    fn line(&mut self, line: &str, out: &mut Collector) -> Result<(), Stop> {
        let Some(event) = lines::event(line, "type", out) else { return Ok(()) };
        match (event["type"].str(), self.running.get_mut(&event["testID"].count())) {
            ("start", _) => self.done = false,
            ("suite", _) => remember(&mut self.files, &event["suite"]["id"], &event["suite"]["path"], out),
            ("group", _) => {
                let group = &event["group"];
                remember(&mut self.groups, &group["id"], &group["name"], out);
                if group["parentID"].is_null() {
                    self.planned = self.planned.saturating_add(group["testCount"].count().unwrap_or(0));
                }
            }
            ("testStart", _) => self.start(&event["test"], event["time"].number()),
            ("print", Some(test)) => test.output.push_line(event["message"].str()),
            ("error", Some(test)) => add_problem(&mut test.case.problems, problem_of(&event)),
            // An asynchronous error can arrive after its test is done.
            ("error", None) => out.suite_failure("", problem_of(&event)),
            ("testDone", _) => self.end(&event, out),
            ("done", _) => {
                self.done = true;
                if event["success"].is_false() {
                    out.ended_badly("the runner reports that the run failed");
                    out.check_planned(self.planned, self.results);
                } else if !event["success"].is_true() {
                    out.stopped_early("it was interrupted");
                    for test in self.running.values_mut().filter(|test| test.case.problems.is_empty()) {
                        test.case.outcome = TestOutcome::Inconclusive;
                    }
                }
            }
            _ => {}
        }
        lines::check_running(self.running.len())
    }

    fn finish(&mut self, out: &mut Collector) -> Result<(), Stop> {
        for Running { case, output, .. } in std::mem::take(&mut self.running).into_values() {
            out.case(TestCase { output: output.finish(), ..case });
        }
        if self.done { Ok(()) } else { Err(Stop::CutOff("before the run's last event".to_owned())) }
    }
}
