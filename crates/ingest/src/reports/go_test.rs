//! The event stream of `go test -json`. Parent tests and subtests each count.

use std::collections::{BTreeMap, BTreeSet};

use hound_model::{Problem, TestCase, TestOutcome};

use super::Stop;
use super::collector::{Collector, add_problem, problem, weight};
use super::json_value::Json;
use super::limits::WAITING_BYTES;
use super::lines::{self, LineReader};
use super::text::{self, Bounded};

pub const PANICKED: &str = "a panic ended the tests of a package";

#[derive(Default)]
pub struct GoTest {
    /// Packages that have no result yet.
    packages: BTreeMap<String, Package>,
    /// Compiler output by package.
    builds: BTreeMap<String, Bounded>,
    /// The package that plain compiler text is about, from its `# path` heading.
    building: String,
    failed_builds: BTreeSet<String>,
    /// Failed tests wait for the end, since `gotestsum --rerun-fails` may run them again.
    failed: Vec<TestCase>,
    failed_index: BTreeMap<(String, String), usize>,
    failed_bytes: usize,
    /// The last event was a compiler's output, which a verdict or a test must follow.
    is_compiling: bool,
    /// The package and test of the last event, which plain text most likely belongs to.
    latest: (String, String),
    /// A panic in plain text, from its first line on. It names no package, so it waits for one that fails.
    plain_panic: Option<Bounded>,
}

#[derive(Default)]
struct Package {
    running: BTreeMap<String, Running>,
    output: Bounded,
    /// Failed in this run of the package, with their place in `GoTest::failed`.
    failed: BTreeMap<String, Option<usize>>,
    /// A panic, from its first line on, in the output of a test that did not fail.
    panic: Option<Bounded>,
}

#[derive(Default)]
struct Running {
    output: Bounded,
    paused: bool,
}

pub fn is_panic(line: &str) -> bool {
    line.starts_with("panic: ") || line.starts_with("fatal error: ")
}

/// The lines with which `go test` frames a test's own output.
fn is_frame(line: &str) -> bool {
    let starts = ["=== RUN", "=== PAUSE", "=== CONT", "=== NAME", "--- PASS", "--- FAIL", "--- SKIP"];
    starts.iter().any(|start| line.trim_start().starts_with(start))
}

/// Takes the panic if there is one, or else the last `file.go:12: message`: earlier ones may be mere logs.
fn problem_in(output: String) -> Problem {
    let logged = |line: &str| {
        let (file, rest) = line.trim_start().split_once(".go:").filter(|(file, _)| !file.contains(' '))?;
        let (number, message) = rest.split_once(':')?;
        let (column, message) =
            match message.split_once(": ").map(|(column, rest)| (column.parse().ok(), rest)) {
                Some((Some(column), rest)) => (Some(column), rest),
                _ => (None, message),
            };
        Some((
            text::location(format!("{file}.go"), Some(number.parse().ok()?), column),
            message.trim().to_owned(),
        ))
    };
    let panic = output.lines().find(|line| is_panic(line)).map(|line| (None, line.to_owned()));
    // A compiler's diagnostics are not indented, and there the first is the cause.
    let compiled = || output.lines().filter(|line| !line.starts_with([' ', '\t'])).find_map(logged);
    let found = panic
        .or_else(|| output.starts_with("# ").then(compiled)?)
        .or_else(|| output.lines().rev().find_map(logged));
    let (location, mut message) = found.unwrap_or_else(|| (None, text::first_line(&output).to_owned()));
    if message.is_empty() {
        // testify puts its message on the following lines.
        let stated = output.lines().find_map(|line| line.trim_start().strip_prefix("Error:"));
        stated.unwrap_or_default().trim().clone_into(&mut message);
    }
    Problem { message, location, details: output, ..Problem::default() }
}

/// `example.com/cart [example.com/cart.test]` is a build of `example.com/cart`.
fn package_of(import_path: &str) -> &str {
    import_path.split(' ').next().unwrap_or_default()
}

impl GoTest {
    fn output(&mut self, name: &str, test: &str, line: &str) {
        let package = self.packages.entry(name.to_owned()).or_default();
        if is_frame(line) {
            return;
        }
        let failed = package.failed.get(test).copied().flatten();
        if package.panic.is_none() && is_panic(line) {
            package.panic = Some(Bounded::default());
        }
        if let Some(panic) = &mut package.panic {
            panic.push(line.as_bytes());
        }
        match (package.running.get_mut(test), failed) {
            (Some(running), _) => running.output.push(line.as_bytes()),
            // Older Go sends a test's output after its result.
            (None, Some(at)) if self.failed_bytes < WAITING_BYTES => {
                self.failed_bytes += line.len();
                self.failed[at].output.push_str(line);
            }
            _ => package.output.push(line.as_bytes()),
        }
    }

    fn end_test(
        &mut self,
        name: &str,
        test: &str,
        outcome: TestOutcome,
        elapsed: Option<f64>,
        out: &mut Collector,
    ) {
        let package = self.packages.entry(name.to_owned()).or_default();
        let output = package.running.remove(test).unwrap_or_default().output;
        let (suite, duration) = (text::bounded(name), text::seconds(elapsed));
        let mut case =
            TestCase { suite, name: text::bounded(test), outcome, duration, ..TestCase::default() };
        if outcome.is_failure() {
            case.output = output.finish() + "\n";
        }
        // With `-count`, a repeat within one run of the package is a test of its own and mends nothing.
        let is_rerun = !self.failed_index.is_empty() && !package.failed.contains_key(test);
        let key = || (name.to_owned(), test.to_owned());
        let mut place = is_rerun.then(|| self.failed_index.get(&key()).copied()).flatten();
        match place.filter(|_| outcome == TestOutcome::Passed || outcome.is_failure()) {
            Some(at) => {
                let mut earlier = std::mem::take(&mut self.failed[at]);
                if earlier.outcome.is_failure() {
                    add_problem(&mut earlier.retries, problem_in(text::bounded(&earlier.output)));
                }
                self.failed[at] = TestCase { retries: earlier.retries, ..case };
            }
            None if outcome.is_failure() && self.failed_bytes < WAITING_BYTES => {
                self.failed_bytes += weight(&case);
                place = Some(self.failed.len());
                self.failed_index.insert(key(), self.failed.len());
                self.failed.push(case);
            }
            None => out.case(explained(case)),
        }
        if outcome.is_failure() && (place.is_some() || package.failed.is_empty()) {
            package.failed.insert(test.to_owned(), place);
        }
    }

    /// `passed` is `None` when the stream ends without the package's result.
    fn end_package(&mut self, name: &str, passed: Option<bool>, out: &mut Collector) {
        let running = &self.packages.entry(name.to_owned()).or_default().running;
        let unended: Vec<_> = running.iter().map(|(test, state)| (test.clone(), state.paused)).collect();
        for (test, paused) in unended {
            let outcome = match passed {
                // A benchmark gets no result event.
                Some(true) if test.starts_with("Benchmark") => continue,
                Some(true) => TestOutcome::Passed,
                _ if paused => TestOutcome::Inconclusive,
                _ => TestOutcome::Unfinished,
            };
            self.end_test(name, &test, outcome, None, out);
        }
        let Some(package) = self.packages.remove(name).filter(|_| passed != Some(true)) else { return };
        let has_died = package.failed.is_empty()
            || package
                .failed
                .values()
                .flatten()
                .any(|&at| self.failed[at].outcome == TestOutcome::Unfinished);
        let panic = package.panic.or_else(|| self.plain_panic.take_if(|_| has_died)).map(Bounded::finish);
        if panic.is_some() {
            out.stopped_early(PANICKED);
        }
        let shows_panic = |at: &usize| self.failed[*at].output.lines().any(is_panic);
        if package.failed.values().flatten().any(shows_panic) {
            return;
        }
        let unfinished = package
            .failed
            .values()
            .flatten()
            .rfind(|&&at| self.failed[at].outcome == TestOutcome::Unfinished);
        match (panic, unfinished) {
            (Some(panic), Some(&at)) => self.failed[at].output.push_str(&panic),
            (Some(panic), None) => out.suite_failure(name, problem_in(panic)),
            (None, _) if passed.is_some() && package.failed.is_empty() => {
                let output = package.output.finish();
                if output.contains("[build failed]") || output.contains("[setup failed]") {
                    self.fail_build(name, out);
                } else {
                    out.suite_failure(name, problem_in(output));
                }
            }
            _ => {}
        }
    }

    fn fail_build(&mut self, name: &str, out: &mut Collector) {
        if !self.failed_builds.insert(name.to_owned()) {
            return;
        }
        let output = self.builds.remove(name).or_else(|| self.builds.remove(&format!("{name}_test")));
        let problem = output.map_or_else(
            || problem("the package did not build".to_owned()),
            |text| problem_in(text.finish()),
        );
        out.suite_failure(name, problem);
    }

    /// Text that is no event: the compiler's before Go 1.24, and what a test binary wrote past `test2json`.
    fn plain(&mut self, line: &str, out: &mut Collector) {
        if let Some(rest) = line.strip_prefix("FAIL").filter(|rest| rest.ends_with(" failed]")) {
            return self.fail_build(package_of(rest.trim_start()), out);
        }
        if line == "FAIL" || line.starts_with("FAIL\t") || line.starts_with("--- FAIL: ") {
            out.ended_badly(&format!("go test printed \"{}\"", text::bounded(line)));
        }
        if let Some(heading) = line.strip_prefix("# ").filter(|heading| !heading.starts_with('[')) {
            package_of(heading).clone_into(&mut self.building);
        }
        if is_panic(line) {
            self.building.clear();
            self.plain_panic.get_or_insert_default();
        }
        let (package, test) = &self.latest;
        if !self.building.is_empty() {
            self.builds.entry(self.building.clone()).or_default().push_line(line);
        } else if let Some(panic) = &mut self.plain_panic {
            panic.push_line(line);
        } else if let Some(running) =
            self.packages.get_mut(package).and_then(|package| package.running.get_mut(test))
        {
            running.output.push_line(line);
        }
    }

    fn event(&mut self, event: &Json, out: &mut Collector) {
        let (name, test, built) =
            (event["Package"].str(), event["Test"].str(), package_of(event["ImportPath"].str()));
        self.building.clear();
        name.clone_into(&mut self.latest.0);
        test.clone_into(&mut self.latest.1);
        let mut end_test =
            |this: &mut Self, outcome| this.end_test(name, test, outcome, event["Elapsed"].number(), out);
        match (event["Action"].str(), test.is_empty()) {
            ("output", _) => self.output(name, test, event["Output"].str()),
            (action @ ("run" | "pause" | "cont"), false) => {
                let running = &mut self.packages.entry(name.to_owned()).or_default().running;
                if action == "run" {
                    running.insert(test.to_owned(), Running::default());
                } else if let Some(running) = running.get_mut(test) {
                    running.paused = action == "pause";
                }
            }
            ("pass" | "bench", false) => end_test(self, TestOutcome::Passed),
            ("fail", false) => end_test(self, TestOutcome::Failed),
            ("skip", false) => end_test(self, TestOutcome::Skipped),
            ("start", _) => drop(self.packages.entry(name.to_owned()).or_default()),
            ("fail", true) if !event["FailedBuild"].is_null() => {
                self.packages.remove(name);
                self.fail_build(package_of(event["FailedBuild"].str()), out);
            }
            (action @ ("pass" | "skip" | "fail"), true) => {
                self.end_package(name, Some(action != "fail"), out)
            }
            ("build-output", _) => {
                self.builds.entry(built.to_owned()).or_default().push(event["Output"].str().as_bytes())
            }
            ("build-fail", _) => self.fail_build(built, out),
            _ => {}
        }
    }
}

/// Turns a failed test's output into its problem.
fn explained(mut case: TestCase) -> TestCase {
    let output = text::bounded(&std::mem::take(&mut case.output));
    if !output.is_empty() {
        let problem = problem_in(output);
        if let Some(at) = &problem.location {
            (case.file, case.line) = (at.file.clone(), at.line);
        }
        case.problems.push(problem);
    }
    case
}

impl LineReader for GoTest {
    fn line(&mut self, line: &str, out: &mut Collector) -> Result<(), Stop> {
        match lines::event(line, "Action", out) {
            Some(event) => {
                self.is_compiling = event["Action"].str() == "build-output";
                self.event(&event, out);
                let running =
                    self.packages.get(event["Package"].str()).map_or(0, |package| package.running.len());
                lines::check_running(
                    running + self.packages.len() + self.builds.len() + self.failed_builds.len(),
                )
            }
            None => {
                self.plain(line, out);
                lines::check_running(self.builds.len() + self.failed_builds.len())
            }
        }
    }

    fn finish(&mut self, out: &mut Collector) -> Result<(), Stop> {
        let unended: Vec<_> = self.packages.keys().cloned().collect();
        unended.iter().for_each(|name| self.end_package(name, None, out));
        if let Some(panic) = self.plain_panic.take() {
            out.suite_failure("", problem_in(panic.finish()));
            out.stopped_early(PANICKED);
        }
        self.failed.drain(..).for_each(|case| out.case(explained(case)));
        if self.is_compiling {
            return Err(Stop::CutOff("inside a compiler's output".to_owned()));
        }
        unended
            .first()
            .map_or(Ok(()), |name| Err(Stop::CutOff(format!("before the result of package {name:.200}"))))
    }
}
