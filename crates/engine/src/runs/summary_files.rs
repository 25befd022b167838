//! Holds a runner's summary file against the reports beside it.
//!
//! `failsafe-summary.xml` may count a failure for which there is no `TEST-*.xml`, and Playwright's
//! `.last-run.json` may say "interrupted" beside a JUnit file that looks green. Such a summary joins the run
//! of those reports, and makes it red or unfinished. One that only repeats them is set aside, or each failure
//! would be listed twice. A summary that lists no test never makes a pass.

use std::collections::HashSet;

use hound_model::{Completion, Kind, Problem, SummaryRunner, TestCase, TestOutcome};
use hound_util::sort::Order;

use super::bundle::{self, class_folder, folder_and_name};
use super::report_file::ReportPart;
use crate::Part;

const SCRIPT_EXTENSIONS: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

/// What the other inputs say of a summary's run.
struct Beside {
    bundle: Option<String>,
    failures: u64,
    /// One of them tells of a failure and an early stop already.
    shows_crash: bool,
}

/// Takes the summaries that add nothing out of `parts`, and gives their names.
pub fn reconcile(parts: &mut Vec<Part>) -> Vec<String> {
    drop_class_summaries(parts);
    let beside = |part: &Part| match part {
        Part::Report(report) => Some(Beside::of(report, report.file.summary?.runner, parts)),
        Part::Log(..) => None,
    };
    let mut besides = parts.iter().map(beside).collect::<Vec<_>>().into_iter();
    let mut redundant = Vec::new();
    parts.retain_mut(|part| {
        let (Some(beside), Part::Report(summary)) = (besides.next().flatten(), part) else { return true };
        let adds = apply(summary, beside);
        redundant.extend((!adds).then(|| summary.source.path.clone()));
        adds
    });
    redundant
}

/// Surefire writes `CartTest.txt`, and on request `CartTest-output.txt`, beside `TEST-CartTest.xml`. Read as logs,
/// they would each be a run, and a class that passed would be a pass on record beside the class that crashed.
fn drop_class_summaries(parts: &mut Vec<Part>) {
    let class_of = |report: &ReportPart| {
        let (folder, name) = folder_and_name(&report.source.path);
        Some((folder.to_owned(), name.strip_prefix("TEST-")?.strip_suffix(".xml")?.to_owned()))
    };
    let classes: HashSet<_> = bundle::reports(parts).filter_map(class_of).collect();
    parts.retain(|part| {
        let Part::Log(log, _) = part else { return true };
        let (folder, name) = folder_and_name(&log.sources[0].path);
        let class = name.strip_suffix("-output.txt").or_else(|| name.strip_suffix(".txt"));
        let has_report = class.is_some_and(|class| classes.contains(&(folder.to_owned(), class.to_owned())));
        !has_report || log.diagnosis.failure.kind != Kind::None
    });
}

/// Returns whether the summary says anything that the inputs beside it do not.
fn apply(summary: &mut ReportPart, beside: Beside) -> bool {
    let (Some(said), Some(tests)) = (summary.file.summary, &mut summary.file.tests) else { return true };
    let is_explained = said.failed <= beside.failures;
    let is_alone = beside.bundle.is_none();
    summary.bundle = beside.bundle.unwrap_or(std::mem::take(&mut summary.bundle));
    // TestNG's file lists its tests, so by itself it is a report like any other.
    if summary.file.format == "testng" {
        return is_alone || !is_explained || summary.completion == Completion::Unfinished;
    }
    summary.source.tests = None;
    if said.runner == SummaryRunner::Vstest && beside.shows_crash {
        return false;
    }
    if !is_explained {
        let message = match said.runner {
            SummaryRunner::Playwright => {
                "Playwright's last run failed, but no report or log shows why".to_owned()
            }
            _ => format!(
                "the summary counts {} failed, but the reports beside it list {}",
                said.failed, beside.failures
            ),
        };
        let problems = vec![Problem { message: message.clone(), ..Problem::default() }];
        tests.suite_failures.push(TestCase { outcome: TestOutcome::Failed, problems, ..TestCase::default() });
        summary.source.warnings.push(message);
        summary.completion = Completion::Unfinished;
    }
    summary.completion == Completion::Unfinished
}

impl Beside {
    fn of(summary: &ReportPart, runner: SummaryRunner, parts: &[Part]) -> Self {
        let folder = folder_and_name(&summary.source.path).0;
        // Playwright's and VSTest's summaries lie a folder below where their reports may be.
        let above = folder_and_name(folder).0;
        let is_near = |path: &str| {
            above.is_empty() || path.strip_prefix(above).is_some_and(|rest| rest.starts_with(['/', '\\']))
        };
        let others = bundle::reports(parts)
            .filter(|report| report.file.summary.is_none() && report.file.tests.is_some());
        let mut reports: Vec<_> = others
            .filter(|report| match runner {
                SummaryRunner::Maven => class_folder(&report.source.path) == Some(folder),
                SummaryRunner::Playwright => is_near(&report.source.path) && may_be_playwright(report),
                SummaryRunner::Vstest => is_near(&report.source.path) && report.file.format == "trx",
            })
            .collect();
        reports.order_by_key(|report| {
            (report.file.format != "playwright-json", folder_and_name(&report.source.path).0 != folder)
        });
        let failures_in =
            |report: &ReportPart| report.file.tests.as_ref().map_or(0, |tests| tests.failures());
        let in_logs = runner == SummaryRunner::Playwright && parts.iter().any(is_log_of_failed_scripts);
        Self {
            bundle: reports.first().map(|report| report.bundle.clone()),
            failures: reports.iter().map(|report| failures_in(report)).sum::<u64>() + u64::from(in_logs),
            shows_crash: reports
                .iter()
                .any(|report| failures_in(report) > 0 && report.completion == Completion::Unfinished),
        }
    }
}

fn is_script(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| SCRIPT_EXTENSIONS.contains(&extension))
}

/// The failures of another runner's report must not pass for Playwright's.
fn may_be_playwright(report: &ReportPart) -> bool {
    let mut failed = report.file.tests.iter().flat_map(|tests| &tests.failed);
    match report.file.format {
        "playwright-json" => true,
        "junit" | "ctrf" => failed.all(|case| is_script(&case.file) || is_script(&case.suite)),
        _ => false,
    }
}

fn is_log_of_failed_scripts(part: &Part) -> bool {
    let Part::Log(log, _) = part else { return false };
    let failure = &log.diagnosis.failure;
    let tests = &failure.failed_tests;
    failure.kind != Kind::None && (tests.is_empty() || tests.iter().any(|test| is_script(&test.file)))
}
