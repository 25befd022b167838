//! Judges every failure in some results, and says what the results leave open.

use hound_context::config::Config;
use hound_history::insights::{Assessment, Gap, Judged, Query, TestClass, full_title, title};
use hound_history::triage;
use hound_model::{
    Context, FailedTest, Failure, GitContext, Judgement, Kind, Report, RunStatus, Severity, Stage,
    TestOutcome, Verdict,
};

use crate::history::{ClassifiedVerdict, HistoryCheck, RunRecorder};
use crate::pipeline::DraftRun;

pub struct Assessor<'a> {
    pub config: &'a Config,
    /// The commits of the change under test, where they are known.
    pub own_commits: &'a [String],
    /// Whether the change edits the file that a tool names so.
    pub is_changed: &'a dyn Fn(&str) -> bool,
    pub with_durations: bool,
    /// Fewer days of history than a verdict may use.
    pub window_days: Option<u32>,
}

impl Assessor<'_> {
    pub fn assess(&self, mut runs: Vec<DraftRun>, recorder: RunRecorder) -> Assessment {
        let (mut assessment, mut history_check) =
            (Assessment::default(), HistoryCheck::new(recorder, self.own_commits, self.window_days));
        let mut passed = 0;
        for run in &mut runs {
            let verdicts = history_check.examine(&run.report, &mut run.failure_list);
            assessment.failures.extend(self.failures(run, verdicts).chain(recovered(&run.report)));
            assessment.gaps.extend(gaps(run));
            assessment.artifacts.extend(run.report.sources.iter().map(|source| source.path.clone()));
            for counts in run.files.iter().filter_map(|(_, file)| Some(file.tests.as_ref()?.totals)) {
                assessment.tests_analyzed += counts.total;
                passed += counts
                    .total
                    .saturating_sub(counts.failed + counts.skipped + counts.inconclusive + counts.flaky);
            }
        }
        for failure in &assessment.failures {
            *assessment.classification_counts.entry(failure.class).or_default() += 1;
        }
        assessment.classification_counts.extend((passed > 0).then_some((TestClass::Passed, passed)));
        history_check.finish(self.with_durations, &mut assessment);
        assessment
    }

    fn failures(&self, run: &DraftRun, verdicts: Vec<ClassifiedVerdict>) -> impl Iterator<Item = Judged> {
        let report = &run.report;
        let causes: Vec<_> = triage::failures(report).collect();
        let cases =
            run.files.iter().filter_map(|(_, file)| file.tests.as_ref()).flat_map(|tests| &tests.failed);
        let unfinished: Vec<_> = cases.filter(|case| case.outcome == TestOutcome::Unfinished).collect();
        let unlisted = Failure { kind: Kind::TestFailure, ..Failure::default() };
        run.failure_list.entries.iter().zip(verdicts).enumerate().filter_map(
            move |(at, (entry, classified))| {
                let cause = entry.failure.map_or(&unlisted, |at| causes[at]);
                // A cause that took tests down is judged through them.
                let is_theirs =
                    |test: &FailedTest| cause.stage == Stage::Test || cause.fingerprint == test.fingerprint;
                let test = match &entry.test {
                    Some(test) if at < causes.len() && is_theirs(test) => return None,
                    test => test.as_ref().filter(|_| at >= causes.len()),
                };
                let mut judged =
                    judged(report, cause, test, self.severity(cause, &report.context), classified);
                judged.unfinished = entry.breaks_off
                    || unfinished.iter().any(|case| {
                        Query::new(&title(&case.suite, &case.name)).fits(&judged.spellings())
                            || case.name == judged.name
                    });
                Some(judged)
            },
        )
    }

    fn severity(&self, cause: &Failure, context: &Context) -> Severity {
        let frames = cause.stacktrace.iter().filter(|frame| !frame.library).map(|frame| &frame.file);
        let changed_files = frames.filter(|file| (self.is_changed)(file)).cloned().collect();
        let git = Some(GitContext { changed_files, ..GitContext::default() });
        let context = Context { git, deployment: context.deployment.clone(), ..Context::default() };
        let stated = self.config.severity_override(&context.deployment.environment, cause.kind);
        stated.unwrap_or_else(|| triage::severity_of(cause, &context))
    }
}

fn judged(
    report: &Report,
    cause: &Failure,
    test: Option<&FailedTest>,
    severity: Severity,
    classified: ClassifiedVerdict,
) -> Judged {
    let ClassifiedVerdict { judgement: Judgement { verdict, reason, runs, .. }, class, passed_on_base } =
        classified;
    let outside = FailedTest { fingerprint: cause.fingerprint.clone(), ..FailedTest::default() };
    let FailedTest { suite, name, file, assertion, fingerprint, former_fingerprint, .. } =
        test.unwrap_or(&outside).clone();
    // pytest lists a file that did not load as a test.
    let is_file = name == file;
    Judged {
        test: match test {
            None => cause.kind.to_string(),
            Some(_) if is_file => name.clone(),
            Some(test) => full_title(test),
        },
        name: if is_file { String::new() } else { name },
        message: if assertion.is_empty() { cause.summary.clone() } else { assertion },
        kind: cause.kind,
        verdict_reason: reason,
        unfinished: false,
        artifact: cause.source.clone().unwrap_or_else(|| report.meta.log_file.clone()),
        line: cause.line.filter(|_| cause.source.is_none()),
        suite,
        file,
        fingerprint,
        former_fingerprint,
        projects: test.map(FailedTest::projects).unwrap_or_default(),
        severity,
        class,
        verdict,
        runs,
        passed_on_base,
    }
}

/// A failed test as the quarantine sees it.
pub fn unjudged(report: &Report, cause: &Failure, test: &FailedTest) -> Judged {
    let classified = ClassifiedVerdict {
        judgement: Judgement::default(),
        class: TestClass::InsufficientHistory,
        passed_on_base: false,
    };
    judged(report, cause, Some(test), Severity::Low, classified)
}

fn recovered(report: &Report) -> impl Iterator<Item = Judged> {
    report.failure.flaky_tests.iter().map(|test| {
        let reason = "failed, and passed on a retry in this run".to_owned();
        let judgement = Judgement { verdict: Verdict::Flaky, reason, ..Judgement::default() };
        let classified =
            ClassifiedVerdict { judgement, class: TestClass::RetryRecovered, passed_on_base: false };
        judged(
            report,
            &Failure { kind: Kind::Flaky, ..Failure::default() },
            Some(test),
            Severity::Low,
            classified,
        )
    })
}

fn gaps(DraftRun { report, files, .. }: &DraftRun) -> Vec<Gap> {
    let (name, mut gaps) = (&report.meta.log_file, Vec::new());
    if report.meta.incomplete {
        let warned = report.sources.iter().filter(|source| !source.warnings.is_empty());
        gaps.extend(warned.map(|source| Gap::new(&source.path, source.warnings.join("; "))));
    }
    if let Some(shortfall) = &report.analysis.shortfall {
        // The source's warning has said so of a log that is cut.
        if !shortfall.is_cut() || gaps.is_empty() {
            gaps.push(Gap::new(name, format!("{shortfall}; {}", shortfall.remedy())));
        }
    } else if report.analysis.partial {
        gaps.push(Gap::new(name, "it stops early, or has more failures than could be examined"));
    }
    for (path, file) in files {
        let stopped = file
            .tests
            .iter()
            .flat_map(|tests| &tests.failed)
            .filter(|case| case.outcome == TestOutcome::Unfinished);
        gaps.extend(stopped.take(1).map(|case| {
            Gap::new(path, format!("{} started and never ended", title(&case.suite, &case.name)))
        }));
    }
    let is_settled =
        matches!(report.status(), RunStatus::Passed | RunStatus::Failed) && !report.meta.incomplete;
    if gaps.is_empty() && !is_settled {
        let problem = match report.status() {
            RunStatus::Failed | RunStatus::Unfinished if files.is_empty() => "it did not come to its end",
            _ if files.is_empty() => "it shows no failure, but neither test results nor a passing verdict",
            _ if report.failed() => "it did not come to its end",
            _ => "no test ran",
        };
        gaps.push(Gap::new(name, problem));
    }
    gaps
}
