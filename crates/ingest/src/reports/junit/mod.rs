//! JUnit XML, in the dialects of Surefire, Gradle, pytest, Jest, PHPUnit, CTest, GoogleTest, nextest and others.

mod retries;
mod totals;

use hound_model::{Problem, TestCase, TestOutcome};

use super::collector::{Collector, add_problem, problem};
use super::go_test;
use super::limits::KEPT_CASES;
use super::text::{self, append};
use super::xml::{End, Tag, XmlReader};
use retries::{Retries, Writer};
use totals::{Declared, Listed};

/// CTest fails a test that it could not start, yet writes it as skipped with one of these messages.
const CTEST_NOT_STARTED: [&str; 4] = [
    "Unable to find executable",
    "Required Files Missing",
    "Missing Configuration",
    "Fixture dependency failed",
];

#[derive(Default)]
pub struct Junit {
    suites: Vec<Suite>,
    #[expect(clippy::vec_box, reason = "a case is large, and moves between here and `spare`")]
    cases: Vec<Box<Case>>,
    /// The last case, for its memory.
    spare: Option<Box<Case>>,
    problem: Option<Problem>,
    root_has_totals: bool,
    tool: Tool,
    /// Some case has several attempts, which Surefire's `tests` counts in no fixed way.
    has_attempts: bool,
    /// A case of pytest's that may yet turn out to be a failed attempt.
    held: Option<TestCase>,
}

/// The writer, where it shows and its dialect matters.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Tool {
    #[default]
    Other,
    /// Its `tests` counts subtests, which have no case.
    Pytest,
    /// Catch2 or doctest, whose `tests` counts assertions.
    Catch,
    Surefire,
    Playwright,
    Vitest,
    Go,
}

impl Tool {
    fn of(suite: &Tag, name: &str) -> Option<Self> {
        let has = |wanted: &str| suite.keys().any(|key| key == wanted);
        let is_root = suite.parent.is_empty();
        Some(match name {
            "pytest" | "pytest tests" => Self::Pytest,
            "vitest tests" => Self::Vitest,
            _ if has("doctest_version") || suite.text("hostname") == "tbd" => Self::Catch,
            _ if suite
                .any_text(&["xsi:noNamespaceSchemaLocation", "xsi:schemaLocation"])
                .contains("surefire") =>
            {
                Self::Surefire
            }
            _ if is_root
                && suite.keys().eq(["id", "name", "tests", "failures", "skipped", "errors", "time"]) =>
            {
                Self::Playwright
            }
            _ => return None,
        })
    }
}

struct Suite {
    name: String,
    file: String,
    output: String,
    mark: (usize, usize),
    declared: Declared,
    listed: Listed,
    /// It has Gradle's attributes, and is named like a class in a package.
    is_jvm_class: bool,
    retries: Option<Retries>,
    /// Cases that are both skipped and failed, which the totals have to decide.
    undecided: Vec<TestCase>,
}

#[derive(Default)]
struct Case {
    case: TestCase,
    marks: Marks,
}

/// What a case's attributes and children say, beyond its outcome.
#[derive(Default)]
struct Marks {
    /// node:test reports the failure of a to-do test, which does not fail the run.
    todo: bool,
    skipped: bool,
    /// Playwright's note that the test's author asked for the skip.
    skip_is_meant: bool,
    not_run: bool,
    interrupted: bool,
    /// It has a time of exactly 0.
    untimed: bool,
    failures: u64,
}

impl Case {
    fn clear(&mut self) {
        let TestCase { suite, name, file, line, outcome, duration, problems, retries, output } =
            &mut self.case;
        [suite, name, file, output].into_iter().for_each(String::clear);
        [problems, retries].into_iter().for_each(Vec::clear);
        (*line, *outcome, *duration, self.marks) = Default::default();
    }
}

fn is_attempt(name: &str) -> bool {
    matches!(name, "flakyFailure" | "flakyError" | "rerunFailure" | "rerunError" | "rerun")
}

fn is_problem(name: &str) -> bool {
    matches!(name, "failure" | "error") || is_attempt(name)
}

fn outcome_of(status: &str) -> Option<TestOutcome> {
    match status.to_ascii_lowercase().as_str() {
        "fail" | "failed" | "failure" | "error" | "errored" | "timedout" | "timeout" | "panicked"
        | "crashed" => Some(TestOutcome::Failed),
        "interrupted" | "aborted" | "cancelled" | "canceled" => Some(TestOutcome::Inconclusive),
        "skip" | "skipped" | "disabled" | "notrun" | "ignored" | "pending" | "suppressed" => {
            Some(TestOutcome::Skipped)
        }
        _ => None,
    }
}

/// Minitest's reporters write a skip as a `failure` that says so.
fn says_skipped(problem: &Problem) -> bool {
    [&problem.message, &problem.details].iter().any(|text| text.starts_with("Skipped"))
}

impl Junit {
    fn open_suite(&mut self, tag: &Tag, out: &mut Collector) {
        let (name, declared) = (tag.text("name"), Declared::of(tag));
        if tag.parent.is_empty() {
            self.root_has_totals = declared.tests.is_some();
        }
        let outermost = tag.name == "testsuite" && self.suites.len() <= 1 && !self.root_has_totals;
        if declared.tests.is_some() && (tag.parent.is_empty() || outermost) {
            out.declare(declared.tests, declared.failed);
        }
        self.tool = Tool::of(tag, &name).unwrap_or(self.tool);
        let status = tag.any_text(&["status", "result"]);
        match outcome_of(&status) {
            Some(TestOutcome::Failed) => out.ended_badly(&format!("a suite's status is {status}")),
            Some(TestOutcome::Inconclusive) => out.stopped_early(&format!("a suite's status is {status}")),
            _ => {}
        }
        let mut file = tag.any_text(&["file", "filepath"]);
        if let Some(outer) = self.suites.last().filter(|_| file.is_empty()) {
            file.clone_from(&outer.file);
        }
        let is_jvm_class =
            name.rsplit_once('.').is_some_and(|(_, class)| class.starts_with(char::is_uppercase))
                && name.split('.').all(retries::is_identifier)
                && !tag.text("timestamp").is_empty();
        self.suites.push(Suite {
            name,
            file,
            output: String::new(),
            mark: out.mark(),
            declared,
            listed: Listed::default(),
            is_jvm_class,
            retries: None,
            undecided: Vec::new(),
        });
    }

    fn close_suite(&mut self, is_cut: bool, out: &mut Collector) {
        self.held.take().into_iter().for_each(|case| out.case(case));
        let Some(Suite { name, output, mark, declared, mut listed, retries, undecided, .. }) =
            self.suites.pop()
        else {
            return;
        };
        if let Some(retries) = retries {
            retries.finish(out);
        }
        match self.suites.last_mut().filter(|_| declared.failed.is_none()) {
            Some(outer) => outer.undecided.extend(undecided),
            None if listed.leaves_room_for_skips(declared, undecided.len() as u64) => {
                listed.skipped_cases += undecided.len() as u64;
                for case in undecided {
                    out.case(TestCase { outcome: TestOutcome::Skipped, problems: Vec::new(), ..case });
                }
            }
            None => {
                listed.failed_cases += undecided.len() as u64;
                undecided.into_iter().for_each(|case| out.case(case));
            }
        }
        out.check_failures(&name, declared.failed.unwrap_or(0), listed.failures);
        out.add_suite_output(mark, output);
        let counts_cases = !is_cut && !self.has_attempts && !matches!(self.tool, Tool::Pytest | Tool::Catch);
        match self.suites.last_mut() {
            Some(outer) => outer.listed.add_suite(listed, declared),
            // A case with several failures may be counted once for each.
            None if counts_cases
                && listed.planned(declared)
                    > listed.cases.saturating_add(listed.failures.saturating_sub(listed.failed_cases)) =>
            {
                out.check_planned(listed.planned(declared), listed.cases)
            }
            None => {}
        }
    }

    fn add_property(&mut self, tag: &Tag, out: &mut Collector) {
        match (&*tag.text("name"), self.cases.last_mut(), self.suites.last_mut()) {
            ("skip" | "fixme", Some(open), _) => open.marks.skip_is_meant = true,
            ("go.version", None, Some(suite)) => {
                self.tool = Tool::Go;
                suite.retries.get_or_insert_with(|| Retries::new(Writer::Gotestsum));
            }
            ("SuiteSucceeded", None, _) if tag.text("value") == "false" => {
                out.ended_badly("Ginkgo reports that a suite failed")
            }
            _ => {}
        }
    }

    fn add_skip(&mut self, tag: &Tag) {
        let Some(Case { case, marks }) = self.cases.last_mut().map(|open| &mut **open) else { return };
        if marks.not_run && CTEST_NOT_STARTED.contains(&&*tag.text("message")) {
            (case.outcome, marks.skipped) = (TestOutcome::Failed, false);
            return add_problem(&mut case.problems, problem(tag.text("message")));
        }
        (marks.skipped, marks.todo) = (true, tag.text("type") == "todo");
        if case.problems.is_empty() {
            case.outcome = TestOutcome::Skipped;
        }
    }

    fn open_case(&mut self, tag: &Tag) {
        let mut open = self.spare.take().unwrap_or_default();
        open.clear();
        let Case { case, marks } = &mut *open;
        for (key, value) in tag.attributes {
            match *key {
                "name" => value.write_to(&mut case.name),
                "classname" => value.write_to(&mut case.suite),
                "class" | "className" if case.suite.is_empty() => case.suite = value.text(),
                "file" | "filename" => value.write_to(&mut case.file),
                "line" | "lineno" => case.line = text::position(value.number()),
                "time" => {
                    case.duration = value.seconds();
                    marks.untimed = self.tool == Tool::Vitest && value.text() == "0";
                }
                "status" | "result" => {
                    let status = value.text();
                    case.outcome = outcome_of(&status).unwrap_or(case.outcome);
                    marks.not_run |= status == "notrun";
                    marks.skipped = case.outcome == TestOutcome::Skipped;
                    marks.interrupted = case.outcome == TestOutcome::Inconclusive;
                }
                _ => {}
            }
        }
        if let Some(suite) = self.suites.last() {
            // node:test gives every case the class `test`.
            if case.suite.is_empty() || (case.suite == "test" && tag.parent == "testsuite") {
                case.suite.clone_from(&suite.name);
            }
            if case.file.is_empty() && !suite.file.is_empty() {
                case.file.clone_from(&suite.file);
            }
        }
        self.cases.push(open);
    }

    /// Several tools have no word for a test that was interrupted or never got its turn, and write it as passed
    /// or skipped. Gives the sign of that, if the case has one.
    fn sign_of_stop(&self, Case { case, marks }: &Case, out: &Collector) -> Option<&'static str> {
        let suite = self.suites.last();
        match (self.tool, case.outcome) {
            _ if marks.interrupted => Some("a test was interrupted"),
            // pytest names a case when its test has ended.
            (tool, TestOutcome::Passed) if case.name.is_empty() => {
                let has_totals = suite.is_some_and(|suite| suite.declared.tests == Some(suite.listed.cases));
                (tool == Tool::Pytest || has_totals).then_some("a test was interrupted")
            }
            (Tool::Vitest, TestOutcome::Passed) if marks.untimed && out.failures() > 0 => {
                Some("some tests did not run")
            }
            // Versions that put the test's whole path in `classname` do not write the notes.
            (Tool::Playwright, TestOutcome::Skipped)
                if !marks.skip_is_meant && suite.is_some_and(|suite| suite.name == case.suite) =>
            {
                Some("some tests were interrupted or did not run")
            }
            (Tool::Go, TestOutcome::Failed) => {
                let mut lines = case.problems.iter().flat_map(|problem| problem.details.lines());
                lines.any(go_test::is_panic).then_some(go_test::PANICKED)
            }
            _ => None,
        }
    }

    fn close_case(&mut self, open: &mut Case, out: &mut Collector) {
        if let Some(sign) = self.sign_of_stop(open, out) {
            out.stopped_early(sign);
            if open.case.outcome == TestOutcome::Passed {
                open.case.outcome = TestOutcome::Inconclusive;
            }
        }
        let Case { case, marks } = open;
        if marks.todo {
            case.outcome = TestOutcome::Skipped;
        }
        self.has_attempts |= !case.retries.is_empty();
        let Some(suite) = self.suites.last_mut() else { return out.case_in_place(case) };
        let has_failed = case.outcome.is_failure();
        suite.listed.cases += 1;
        suite.listed.failures += marks.failures.max(has_failed.into());
        let may_be_skip = has_failed && (marks.skipped || case.problems.iter().any(says_skipped));
        if may_be_skip && suite.undecided.len() < KEPT_CASES {
            return suite.undecided.push(std::mem::take(case));
        }
        suite.listed.failed_cases += u64::from(has_failed);
        suite.listed.skipped_cases += u64::from(case.outcome == TestOutcome::Skipped);
        // Surefire marks its reruns, so there a second case of one name is another test.
        let may_be_gradle_retry = self.tool == Tool::Other
            && suite.declared.failed != Some(0)
            && case.suite == suite.name
            && (retries::is_signature(&case.name)
                || (suite.is_jvm_class && retries::is_identifier(&case.name)));
        match &mut suite.retries {
            Some(retries) if self.tool == Tool::Go => retries.add(case, out),
            retries if may_be_gradle_retry => {
                retries.get_or_insert_with(|| Retries::new(Writer::Gradle)).add(case, out)
            }
            _ if suite.name == "pytest" => self.add_pytest_case(case, out),
            _ => out.case_in_place(case),
        }
    }

    /// pytest-rerunfailures leaves each failed attempt as an empty case just before the final one.
    /// pytest's names are unique otherwise, which other tools' are not.
    fn add_pytest_case(&mut self, case: &mut TestCase, out: &mut Collector) {
        match self.held.take() {
            Some(attempt) if attempt.name == case.name && attempt.suite == case.suite => {
                case.retries.extend(attempt.retries);
                add_problem(&mut case.retries, Problem::default());
            }
            Some(earlier) => out.case(earlier),
            None => {}
        }
        if case.outcome == TestOutcome::Passed {
            self.held = Some(std::mem::take(case))
        } else {
            out.case_in_place(case)
        }
    }

    fn close_problem(&mut self, end: End, out: &mut Collector) {
        let Some(mut problem) = self.problem.take() else { return };
        append(&mut problem.details, &end.text);
        match (self.cases.last_mut(), self.suites.last_mut()) {
            (Some(open), _) => {
                open.marks.failures += 1;
                if is_attempt(end.name) {
                    add_problem(&mut open.case.retries, problem);
                } else {
                    open.case.outcome = TestOutcome::Failed;
                    add_problem(&mut open.case.problems, problem);
                }
            }
            (None, _) if is_attempt(end.name) => {}
            (None, Some(suite)) => {
                suite.listed.failures += 1;
                out.suite_failure(&suite.name, problem);
            }
            (None, None) => out.suite_failure("", problem),
        }
    }
}

impl XmlReader for Junit {
    fn open(&mut self, tag: &Tag, out: &mut Collector) -> bool {
        match tag.name {
            "testcase" => self.open_case(tag),
            "testsuite" | "testsuites" => self.open_suite(tag, out),
            "skipped" | "ignored" => self.add_skip(tag),
            "property" => self.add_property(tag, out),
            name if is_problem(name) && matches!(tag.parent, "testcase" | "testsuite" | "testsuites") => {
                self.problem = Some(Problem {
                    message: tag.text("message"),
                    type_name: tag.text("type"),
                    location: text::location(tag.text("file"), text::position(tag.number("line")), None),
                    ..Problem::default()
                });
                return true;
            }
            "stackTrace" | "expected" | "actual" | "system-out" | "system-err" => return true,
            _ => {}
        }
        false
    }

    fn close(&mut self, end: End, out: &mut Collector) {
        match (end.name, &mut self.problem) {
            ("testcase", _) => {
                let Some(mut open) = self.cases.pop() else { return };
                if !end.cut || open.case.outcome.is_failure() {
                    self.close_case(&mut open, out);
                }
                self.spare = Some(open);
            }
            ("testsuite" | "testsuites", _) => self.close_suite(end.cut, out),
            ("stackTrace" | "system-out" | "system-err", Some(problem)) => {
                append(&mut problem.details, &end.text)
            }
            ("expected", Some(problem)) => problem.expected = Some(end.text),
            ("actual", Some(problem)) => problem.actual = Some(end.text),
            ("system-out" | "system-err", None) => {
                let case = self.cases.last_mut().map(|open| &mut open.case.output);
                if let Some(output) = case.or(self.suites.last_mut().map(|suite| &mut suite.output)) {
                    append(output, &end.text);
                }
            }
            (name, _) if is_problem(name) && !is_problem(end.parent) => self.close_problem(end, out),
            _ => {}
        }
    }
}
