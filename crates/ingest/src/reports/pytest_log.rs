//! The event stream of pytest-reportlog.

use std::collections::BTreeMap;

use hound_model::{Problem, TestCase, TestOutcome};

use super::Stop;
use super::collector::{Collector, add_problem};
use super::json_value::Json;
use super::lines::{self, LineReader};
use super::pytest::{check_exit_code, named, problem_of};
use super::text::{self, Bounded};

#[derive(Default)]
pub struct PytestLog {
    running: BTreeMap<String, TestCase>,
    finished: bool,
}

/// Puts the traceback together again as pytest prints it.
fn problem_in(report: &Json) -> Problem {
    let long = &report["longrepr"];
    let mut details = Bounded::default();
    details.push_line(long.str());
    for entry in long["reprtraceback"]["reprentries"].items() {
        let (entry, at) = (&entry["data"], &entry["data"]["reprfileloc"]);
        entry["lines"].items().iter().for_each(|line| details.push_line(line.str()));
        if let Some(line) = at["lineno"].position() {
            details.push_line(&format!("{}:{line}: {}", at["path"].str(), at["message"].str()));
        }
    }
    problem_of(&long["reprcrash"], details.finish())
}

impl PytestLog {
    fn stage(&mut self, report: &Json, out: &mut Collector) {
        let id = report["nodeid"].str();
        let line = report["location"].items().get(1).unwrap_or(&Json::Null);
        let mut case = self.running.remove(id).unwrap_or_else(|| named(id, line));
        if let Some(spent) = text::seconds(report["duration"].number()) {
            case.duration = case.duration.unwrap_or_default().checked_add(spent);
        }
        let when = report["when"].str();
        match report["outcome"].str() {
            "failed" => {
                case.outcome = TestOutcome::Failed;
                add_problem(&mut case.problems, problem_in(report));
            }
            "rerun" => {
                case.outcome = TestOutcome::Unfinished;
                add_problem(&mut case.retries, problem_in(report));
            }
            "skipped" if case.outcome != TestOutcome::Failed => case.outcome = TestOutcome::Skipped,
            "passed" if when == "setup" => case.outcome = TestOutcome::Unfinished,
            "passed" if when == "call" && case.outcome == TestOutcome::Unfinished => {
                case.outcome = TestOutcome::Passed
            }
            _ => {}
        }
        if when == "teardown" && case.outcome != TestOutcome::Unfinished {
            let sections = report["sections"].items().iter().filter_map(|section| section.items().get(1));
            sections.for_each(|section| text::append(&mut case.output, &section.text()));
            out.case(case);
        } else {
            self.running.insert(id.to_owned(), case);
        }
    }
}

impl LineReader for PytestLog {
    fn line(&mut self, line: &str, out: &mut Collector) -> Result<(), Stop> {
        let Some(event) = lines::event(line, "$report_type", out) else { return Ok(()) };
        match event["$report_type"].str() {
            "SessionStart" => self.finished = false,
            "TestReport" => self.stage(&event, out),
            "CollectReport" if event["outcome"].str() == "failed" => {
                out.suite_failure(&event["nodeid"].text(), problem_in(&event));
            }
            "SessionFinish" => {
                self.finished = true;
                // The session outlived these tests, so they were interrupted and did not crash.
                for case in self
                    .running
                    .values_mut()
                    .filter(|case| case.outcome == TestOutcome::Unfinished && case.retries.is_empty())
                {
                    case.outcome = TestOutcome::Inconclusive;
                    out.stopped_early("pytest was interrupted");
                }
                check_exit_code(event["exitstatus"].count(), out);
            }
            _ => {}
        }
        lines::check_running(self.running.len())
    }

    fn finish(&mut self, out: &mut Collector) -> Result<(), Stop> {
        std::mem::take(&mut self.running).into_values().for_each(|case| out.case(case));
        if self.finished { Ok(()) } else { Err(Stop::CutOff("before the end of the session".to_owned())) }
    }
}
