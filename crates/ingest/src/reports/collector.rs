//! Where every reader puts what it finds: counts everything, and keeps a bounded part.

use hound_model::{Finding, Findings, Problem, ReportFile, RunSummary, TestCase, TestOutcome, TestResults};

use super::limits::{KEPT_BYTES, KEPT_CASES, KEPT_FINDINGS, PROBLEMS_PER_CASE};
use super::line_table::LineTable;
use super::text::{Bounded, first_line};
use super::{Format, Stop};

pub struct Collector<'a> {
    format: Format,
    each_case: &'a mut dyn FnMut(&TestCase),
    tests: TestResults,
    findings: Findings,
    failed: Room,
    flaky: Room,
    suites: Room,
    blocking: Room,
    other_findings: Room,
    declared_total: Option<u64>,
    declared_failed: Option<u64>,
    /// Earlier attempts of the cases so far, which some totals count as tests.
    retries: u64,
    warnings: Vec<String>,
    damage: Option<String>,
    unfinished: Option<String>,
    bad_end: Option<String>,
    pub summary: Option<RunSummary>,
    pub lines: LineTable,
    pub stray: Bounded,
}

/// How full one of the kept lists is.
#[derive(Default)]
struct Room {
    kept: usize,
    bytes: usize,
    dropped: u64,
}

impl Room {
    fn admit(&mut self, most: usize, bytes: usize) -> bool {
        let fits = self.kept < most && self.bytes < KEPT_BYTES;
        if fits {
            self.kept += 1;
            self.bytes += bytes;
        } else {
            self.dropped += 1;
        }
        fits
    }
}

/// Roughly the memory that a case takes.
pub fn weight(case: &TestCase) -> usize {
    let problem = |p: &Problem| {
        let values = [&p.expected, &p.actual].into_iter().flatten().map(String::len).sum::<usize>();
        size_of::<Problem>() + p.message.len() + p.details.len() + values
    };
    let problems: usize = case.problems.iter().chain(&case.retries).map(problem).sum();
    size_of::<TestCase>()
        + case.suite.len()
        + case.name.len()
        + case.file.len()
        + case.output.len()
        + problems
}

/// Adds to a case's problems. One more than the limit is held, so that the collector sees the excess.
pub fn add_problem(problems: &mut Vec<Problem>, problem: Problem) {
    if problems.len() <= PROBLEMS_PER_CASE {
        problems.push(problem);
    }
}

/// A problem known only by its text.
pub fn problem(text: String) -> Problem {
    let message = first_line(&text).to_owned();
    let details = if text == message { String::new() } else { text };
    Problem { message, details, ..Problem::default() }
}

impl<'a> Collector<'a> {
    pub fn new(format: Format, each_case: &'a mut dyn FnMut(&TestCase)) -> Self {
        Self {
            format,
            each_case,
            tests: TestResults::default(),
            findings: Findings::default(),
            failed: Room::default(),
            flaky: Room::default(),
            suites: Room::default(),
            blocking: Room::default(),
            other_findings: Room::default(),
            declared_total: None,
            declared_failed: None,
            retries: 0,
            warnings: Vec::new(),
            damage: None,
            unfinished: None,
            bad_end: None,
            summary: None,
            lines: LineTable::default(),
            stray: Bounded::default(),
        }
    }

    pub fn case(&mut self, mut case: TestCase) {
        self.case_in_place(&mut case);
    }

    /// Takes the case only if it is kept, so that a reader can fill the same one again.
    pub fn case_in_place(&mut self, case: &mut TestCase) {
        self.bound_problems(case);
        (self.each_case)(case);
        self.retries += case.retries.len() as u64;
        if case.outcome == TestOutcome::Unfinished {
            self.stopped_early("a test started and never ended");
        }
        let totals = &mut self.tests.totals;
        totals.total += 1;
        match case.outcome {
            TestOutcome::Skipped => totals.skipped += 1,
            TestOutcome::Inconclusive => totals.inconclusive += 1,
            TestOutcome::Failed | TestOutcome::Unfinished => {
                totals.failed += 1;
                if self.failed.admit(KEPT_CASES, weight(case)) {
                    self.tests.failed.push(std::mem::take(case));
                }
            }
            TestOutcome::Passed if case.is_flaky() => {
                totals.flaky += 1;
                if self.flaky.admit(KEPT_CASES, weight(case)) {
                    self.tests.flaky.push(std::mem::take(case));
                }
            }
            TestOutcome::Passed => {}
        }
    }

    #[inline(always)]
    fn bound_problems(&mut self, case: &mut TestCase) {
        if case.problems.len().max(case.retries.len()) > PROBLEMS_PER_CASE {
            case.problems.truncate(PROBLEMS_PER_CASE);
            case.retries.truncate(PROBLEMS_PER_CASE);
            self.warn(format!("only the first {PROBLEMS_PER_CASE} messages or attempts of a test are kept"));
        }
    }

    pub fn suite_failure(&mut self, suite: &str, problem: Problem) {
        let file = problem.location.as_ref().map(|at| at.file.clone()).unwrap_or_default();
        self.failed_suite(TestCase {
            suite: suite.to_owned(),
            file,
            problems: vec![problem],
            ..TestCase::default()
        });
    }

    pub fn failed_suite(&mut self, mut case: TestCase) {
        case.outcome = TestOutcome::Failed;
        self.bound_problems(&mut case);
        if self.suites.admit(KEPT_CASES, weight(&case)) {
            self.tests.suite_failures.push(case);
        }
    }

    /// Failed tests and suite-level failures so far.
    pub fn failures(&self) -> u64 {
        self.tests.totals.failed + self.suites.kept as u64 + self.suites.dropped
    }

    /// Marks the present point, for [`Self::add_suite_output`].
    pub fn mark(&self) -> (usize, usize) {
        (self.tests.failed.len(), self.tests.suite_failures.len())
    }

    /// Gives what a whole suite printed to its first failure since `mark`, unless that has output of its own.
    pub fn add_suite_output(&mut self, mark: (usize, usize), output: String) {
        let first = self.tests.suite_failures.get_mut(mark.1).or(self.tests.failed.get_mut(mark.0));
        if let Some(case) = first.filter(|case| case.output.is_empty() && self.failed.bytes < KEPT_BYTES) {
            self.failed.bytes += output.len();
            case.output = output;
        }
    }

    /// Adds to the totals that the report claims, which are checked against its cases.
    pub fn declare(&mut self, total: Option<u64>, failed: Option<u64>) {
        for (sum, more) in [(&mut self.declared_total, total), (&mut self.declared_failed, failed)] {
            if let Some(more) = more {
                *sum = Some(sum.unwrap_or(0).saturating_add(more));
            }
        }
    }

    pub fn finding(&mut self, finding: Finding) {
        self.findings.total += 1;
        self.findings.blocking += u64::from(finding.is_blocking());
        let room = if finding.is_blocking() { &mut self.blocking } else { &mut self.other_findings };
        let path = finding.location.as_ref().map_or(0, |at| at.file.len());
        if room.admit(KEPT_FINDINGS, finding.message.len() + finding.rule.len() + path) {
            self.findings.kept.push(finding);
        }
    }

    pub fn tool_error(&mut self, message: String) {
        if self.suites.admit(KEPT_CASES, message.len()) {
            self.findings.tool_errors.push(message);
        }
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// The file cannot vouch for its run. If it also turns out to be damaged, that is the reason given.
    pub fn unfinished(&mut self, reason: String) {
        self.unfinished.get_or_insert(reason);
    }

    /// Tests that the run should have held may not have run. `sign` is what shows it.
    pub fn stopped_early(&mut self, sign: &str) {
        self.unfinished(format!("the run stopped early: {sign}"));
    }

    /// The runner says that the run failed. That is a failure of its own if nothing in the report explains it.
    pub fn ended_badly(&mut self, verdict: &str) {
        self.bad_end = Some(format!("{verdict}, though the report lists no failure"));
    }

    /// Totals that count more failures than are listed make the run red. They also make it incomplete, since
    /// nobody can tell whether a failure without a name is one that is already known.
    pub fn check_failures(&mut self, suite: &str, counted: u64, listed: u64) {
        if counted > listed {
            let reason = format!("the report's totals say {counted} failed, but it lists {listed}");
            if listed == 0 {
                self.suite_failure(suite, problem(reason.clone()));
            }
            self.unfinished(reason);
        }
    }

    /// Checks the results against the number of tests that the runner set out to run.
    pub fn check_planned(&mut self, planned: u64, results: u64) {
        if planned > results {
            self.stopped_early(&format!("the report has results for {results} of {planned} tests"));
        }
    }

    pub fn stopped(&mut self, stop: Stop) {
        self.damage.get_or_insert_with(|| stop.to_string());
    }

    fn check_totals(&mut self) {
        let totals = self.tests.totals;
        let claimed = self.declared_failed.unwrap_or(0);
        // JUnit's dialects each count in their own way, so its reader makes these checks itself.
        if self.format != Format::Junit {
            self.check_failures("", claimed, self.failures());
            self.check_planned(self.declared_total.unwrap_or(0), totals.total + self.retries);
        }
        if let Some(verdict) = self.bad_end.take().filter(|_| self.failures() == 0) {
            self.suite_failure("", problem(verdict.clone()));
            self.unfinished(verdict);
        }
        if self.damage.is_some() || self.unfinished.is_some() {
            return;
        }
        if let Some(total) = self.declared_total.filter(|&total| total != totals.total) {
            self.warn(format!("the report's totals say {total} tests, but it lists {}", totals.total));
        }
        if self.declared_failed.is_some() && claimed != totals.failed && claimed != self.failures() {
            self.warn(format!("the report's totals say {claimed} failed, but it lists {}", totals.failed));
        }
        if totals.inconclusive > 0 {
            self.warn(format!(
                "inconclusive, so neither passed nor failed: {} of the tests",
                totals.inconclusive
            ));
        }
    }

    pub fn finish(mut self) -> ReportFile {
        let holds_tests = self.format != Format::Sarif && !self.format.holds_coverage();
        if holds_tests {
            self.check_totals();
        }
        if let Some(limit) = self.lines.exceeded() {
            self.stopped(limit);
        }
        let coverage = std::mem::take(&mut self.lines).finish();
        if self.format.holds_coverage() && coverage.percent().is_none() {
            self.warn("no line is measurable, so coverage is undefined");
        }
        for (room, what) in [
            (&self.failed, "failed tests"),
            (&self.flaky, "flaky tests"),
            (&self.suites, "failures outside tests"),
            (&self.blocking, "error-level findings"),
            (&self.other_findings, "lesser findings"),
        ] {
            if room.dropped > 0 {
                let Room { kept, dropped, .. } = room;
                self.warnings
                    .push(format!("details are kept for {kept} {what}; {dropped} more are only counted"));
            }
        }
        self.tests.stray_output = self.stray.finish();
        let incomplete = self.damage.or(self.unfinished);
        ReportFile {
            format: self.format.name(),
            tests: holds_tests.then_some(self.tests),
            findings: (self.format == Format::Sarif).then_some(self.findings),
            coverage: (self.format.holds_coverage() || !coverage.files.is_empty()).then_some(coverage),
            warnings: incomplete.iter().cloned().chain(self.warnings).collect(),
            incomplete,
            summary: self.summary,
        }
    }
}
