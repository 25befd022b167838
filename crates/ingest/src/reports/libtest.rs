//! The JSON event stream of Rust's test harness, and of cargo-nextest.

use std::collections::BTreeSet;

use hound_model::{Problem, TestCase, TestOutcome};

use super::Stop;
use super::collector::{Collector, problem};
use super::json_value::Json;
use super::limits::PROBLEMS_PER_CASE;
use super::lines::{self, LineReader};
use super::text;

#[derive(Default)]
pub struct Libtest {
    running: BTreeSet<String>,
    open_suites: u64,
    planned: u64,
    results: u64,
}

/// nextest writes `crate::binary$module::test`, and adds `#3` to a test that took three attempts.
fn split_attempts(name: &str) -> (&str, usize) {
    let split = name.rsplit_once('#').filter(|_| name.contains('$'));
    split.and_then(|(name, attempts)| Some((name, attempts.parse().ok()?))).unwrap_or((name, 1))
}

fn named(full: &str, outcome: TestOutcome) -> TestCase {
    let full = text::bounded(full);
    let mut case = TestCase { outcome, ..TestCase::default() };
    // A documentation test: `src/lib.rs - add (line 7)`.
    if let Some(((file, _), (_, line))) = full.split_once(" - ").zip(full.rsplit_once("(line ")) {
        case.file = file.to_owned();
        case.line = line.split(')').next().and_then(|line| line.parse().ok());
    }
    let (suite, name) = full.split_once('$').unwrap_or(("", &full));
    TestCase { suite: suite.to_owned(), name: name.to_owned(), ..case }
}

/// The panic's message and place, from `thread 't' panicked at src/lib.rs:4:5:` and the lines after it.
fn panic_in(output: &str) -> Option<Problem> {
    let (_, rest) = output.split_once(" panicked at ")?;
    let (first, after) = rest.split_once('\n').unwrap_or((rest, ""));
    let place = first.strip_suffix(':');
    let body = if place.is_some() { after } else { rest };
    let is_message = |line: &&str| !line.starts_with("note: ") && !line.starts_with("stack backtrace:");
    let message: Vec<_> = body.lines().take_while(is_message).collect();
    let side =
        |label| message.iter().find_map(|line| Some(line.trim_start().strip_prefix(label)?.to_owned()));
    let location = place.and_then(|place| {
        let mut parts = place.rsplitn(3, ':');
        let (column, line) = (parts.next()?.parse().ok(), parts.next()?.parse().ok());
        text::location(parts.next()?.to_owned(), line, column)
    });
    let (actual, expected) = (side("left: "), side("right: "));
    Some(Problem {
        message: text::bounded(&message.join("\n")),
        expected,
        actual,
        location,
        ..Problem::default()
    })
}

impl Libtest {
    fn test(&mut self, event: &Json, out: &mut Collector) {
        let (name, attempts) = split_attempts(event["name"].str());
        let outcome = match event["event"].str() {
            "started" => {
                self.running.insert(name.to_owned());
                return;
            }
            // Only a notice that the test is slow.
            "timeout" => return,
            "failed" => TestOutcome::Failed,
            "ignored" | "allowed_failure" => TestOutcome::Skipped,
            _ => TestOutcome::Passed,
        };
        self.running.remove(name);
        self.results += 1;
        let mut case = named(name, outcome);
        let time = &event["exec_time"];
        case.duration = text::seconds(time.number().or_else(|| text::decimal(time.str().strip_suffix('s')?)));
        case.retries = vec![Problem::default(); attempts.saturating_sub(1).min(PROBLEMS_PER_CASE + 1)];
        case.output = event["stdout"].text();
        if outcome.is_failure() {
            let stated = event["message"].or(&event["reason"]).shown().map(problem);
            case.problems.extend(stated.into_iter().chain(panic_in(&case.output)));
        }
        out.case(case);
    }

    fn abandon_running(&mut self, out: &mut Collector) {
        std::mem::take(&mut self.running)
            .iter()
            .for_each(|name| out.case(named(name, TestOutcome::Unfinished)));
    }
}

impl LineReader for Libtest {
    fn line(&mut self, line: &str, out: &mut Collector) -> Result<(), Stop> {
        let key = if line.starts_with("{\"reason\":") { "reason" } else { "type" };
        let Some(event) = lines::event(line, key, out) else {
            // Cargo's own last words, when a binary died after its tests or did not build.
            if ["error: test failed", "error: could not compile"].iter().any(|start| line.starts_with(start))
            {
                out.ended_badly("Cargo reports an error");
            }
            return Ok(());
        };
        match (event[key].str(), event["event"].str()) {
            ("suite", "started") => {
                self.open_suites += 1;
                // nextest may announce one binary twice, and counts tests that a filter then leaves out.
                if event["nextest"].is_null() {
                    self.planned = self.planned.saturating_add(event["test_count"].count().unwrap_or(0));
                }
            }
            ("suite", "ok" | "failed") => {
                self.open_suites = self.open_suites.saturating_sub(1);
                if event["event"].str() == "failed" || event["failed"].count() > Some(0) {
                    out.ended_badly("the test binary reports that it failed");
                }
            }
            ("test" | "bench", _) => self.test(&event, out),
            // Cargo's own messages share the stream under `--message-format json`.
            ("build-finished", _) if event["success"].is_false() => out.ended_badly("the build failed"),
            ("compiler-message", _) if event["message"]["level"].str() == "error" => {
                out.suite_failure(
                    &event["target"]["name"].text(),
                    problem(event["message"]["rendered"].text()),
                );
            }
            _ => {}
        }
        lines::check_running(self.running.len())
    }

    fn finish(&mut self, out: &mut Collector) -> Result<(), Stop> {
        self.abandon_running(out);
        out.check_planned(self.planned, self.results);
        if self.open_suites == 0 { Ok(()) } else { Err(Stop::CutOff("before a suite's result".to_owned())) }
    }
}
