//! What the test and SARIF reports of one run say, cause by cause.

use std::collections::{HashMap, HashSet};

use hound_model::{FailedTest, Failure, Problem, ReportFile, TestCase, TestOutcome, TestResults};
use hound_redact::Redactor;

use super::case_text::without_go_frames;
use super::cause::with_whereabouts;
use super::identity::{Identity, Namesakes};
use super::test_name::{TestIndex, TestName};
use super::{case, findings};
use crate::rules::{RuleSet, Strength};
use crate::scan::{is_about_source, scan_test_output};

#[derive(Clone, Copy)]
pub struct NamedReport<'a> {
    pub path: &'a str,
    pub file: &'a ReportFile,
}

/// One cause, with the tests that it took down.
pub struct Found {
    pub failure: Failure,
    /// A plain rerun is likely to pass.
    pub retry: bool,
    /// How far it can be trusted, from 0 to 1, and why.
    pub score: f64,
    pub reason: &'static str,
}

#[derive(Default)]
pub struct Reported {
    /// In the reports' order, after what failed outside the tests.
    pub causes: Vec<Found>,
    pub flaky: Vec<FailedTest>,
    /// How many tests each report with tests has, and how many of them failed.
    pub totals: Vec<(u64, u64)>,
    /// Failures that the reports count and the readers did not keep.
    pub unexamined: u64,
}

impl Reported {
    pub fn read(reports: &[NamedReport], rules: &RuleSet, redactor: &mut Redactor) -> Self {
        let mut reported = Self::default();
        let (mut outside, mut inside) = (Vec::new(), Vec::new());
        let mut earlier = TestIndex::default();
        for (number, &report) in reports.iter().enumerate() {
            let mut found = Vec::new();
            if let Some(tests) = &report.file.tests {
                let built = build_error(tests, rules);
                let cases = tests.suite_failures.iter().chain(&built).chain(without_parents(&tests.failed));
                found.extend(cases.map(|it| case::diagnose(it, report, rules, redactor)));
                reported
                    .flaky
                    .extend(tests.flaky.iter().flat_map(|it| case::flaky(it, report, rules, redactor)));
                reported.totals.push((tests.totals.total, tests.totals.failed));
                reported.unexamined += tests.totals.failed.saturating_sub(tests.failed.len() as u64);
            }
            if let Some(scan) = &report.file.findings {
                let errors = scan.tool_errors.iter().map(|error| outside_tests(error));
                found.extend(errors.map(|error| case::diagnose(&error, report, rules, redactor)));
                let blocking = findings::blocking(scan);
                reported.unexamined += scan.blocking.saturating_sub(blocking.len() as u64);
                found.extend(blocking.into_iter().map(|finding| findings::diagnose(finding, redactor)));
            }
            for mut found in found {
                found.failure.source = Some(report.path.to_owned());
                let Some(test) = found.failure.failed_tests.first() else {
                    outside.push(found);
                    continue;
                };
                // One run often writes its tests in two formats.
                let other_format =
                    |&(format, other): &(&str, usize)| other != number && format != report.file.format;
                if !earlier.find(test).any(other_format) {
                    earlier.insert(test, (report.file.format, number));
                    inside.push(found);
                }
            }
        }
        let mut seen = TestIndex::default();
        reported.flaky.retain(|test| !seen.contains(test) && (seen.insert(test, ()), true).1);
        tell_namesakes_apart(&mut inside, &mut reported.flaky);
        reported.causes = by_cause(outside.into_iter().chain(inside));
        reported
    }

    pub fn failed_tests(&self) -> impl Iterator<Item = &FailedTest> {
        self.causes.iter().flat_map(|found| &found.failure.failed_tests)
    }
}

fn tell_namesakes_apart(failed: &mut [Found], flaky: &mut [FailedTest]) {
    let mut namesakes = Namesakes::default();
    let mut own =
        |test: &FailedTest| namesakes.own_fingerprint(&test.fingerprint, &Identity::of_failed(test));
    for Found { failure, .. } in failed {
        let Some(test) = failure.failed_tests.first_mut() else { continue };
        let fingerprint = own(test);
        if fingerprint != test.fingerprint && failure.fingerprint == test.fingerprint {
            let name = TestName::of_failed(test);
            failure.summary =
                failure.summary.replacen(&name.title(), &with_whereabouts(&name.title(), &name), 1);
            failure.fingerprint.clone_from(&fingerprint);
        }
        test.fingerprint = fingerprint;
    }
    for test in flaky {
        test.fingerprint = own(test);
    }
}

fn by_cause(all: impl Iterator<Item = Found>) -> Vec<Found> {
    let (mut causes, mut places) = (Vec::<Found>::new(), HashMap::new());
    for found in all {
        let at = *places.entry(found.failure.fingerprint.clone()).or_insert(causes.len());
        match causes.get_mut(at) {
            Some(first) => {
                first.failure.count += 1;
                first.failure.failed_tests.extend(found.failure.failed_tests);
            }
            None => causes.push(found),
        }
    }
    causes
}

/// A Go test that says nothing and whose subtest failed has only failed through it.
fn without_parents(failed: &[TestCase]) -> impl Iterator<Item = &TestCase> {
    fn ancestors(case: &TestCase) -> impl Iterator<Item = (&str, &str)> {
        case.name.match_indices('/').map(|(at, _)| (case.suite.as_str(), &case.name[..at]))
    }
    let parents: HashSet<_> = failed.iter().flat_map(ancestors).collect();
    failed.iter().filter(move |case| {
        let is_silent =
            case.problems.iter().all(|problem| without_go_frames(&problem.details).trim().is_empty());
        !(is_silent && parents.contains(&(case.suite.as_str(), case.name.as_str())))
    })
}

/// A compiler's error between the events of a report in which nothing failed.
fn build_error(tests: &TestResults, rules: &RuleSet) -> Option<TestCase> {
    if tests.totals.failed > 0 || !tests.suite_failures.is_empty() {
        return None;
    }
    let rule = scan_test_output(&tests.stray_output, rules)?.detail?;
    (rule.strength == Strength::Certain && is_about_source(rule.kind))
        .then(|| outside_tests(&tests.stray_output))
}

fn outside_tests(text: &str) -> TestCase {
    let problems = vec![Problem { details: text.to_owned(), ..Problem::default() }];
    TestCase { outcome: TestOutcome::Failed, problems, ..TestCase::default() }
}
