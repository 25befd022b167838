//! One diagnosis of a run's reports and, if it has one, its log.

use hound_model::{
    Analysis, Certainty, Confidence, Diagnosis, Event, ExcerptLine, FailedTest, Failure, Kind, List, Note,
    RootCause,
};
use serde_json::json;

use super::excerpt::MAX_LINES;
use super::fingerprint::base_name;
use super::hypotheses::AnalysisBuilder;
use super::identity::are_namesakes;
use super::log::{MAX_FAILED_TESTS, MAX_OTHERS};
use super::outline::Outline;
use super::report::{Found, Reported};
use super::test_name::{TestIndex, words};
use crate::scan::is_about_source;

/// The diagnosis of reports that no log goes with.
pub fn alone(mut reported: Reported) -> Diagnosis {
    let mut causes = std::mem::take(&mut reported.causes).into_iter();
    let diagnosis = causes.next().map_or_else(|| green(&reported), lead);
    complete(diagnosis, causes.map(|found| found.failure).collect(), reported)
}

/// The log's answer stands wherever it has one, so that adding a report does not make a new incident.
pub fn with_log(mut log: Diagnosis, outline: &Outline, mut reported: Reported) -> Diagnosis {
    let disagreements = disagreements(&log, outline, &reported);
    let (completion, shortfall) = (log.completion, log.analysis.shortfall.clone());
    let in_reports = reported.totals.iter().map(|(_, failed)| failed).sum::<u64>();
    let partial = log.analysis.partial || (in_reports > 0 && outline.failed > Some(in_reports));
    let was_flaky = forget_flaky(&mut log.failure, &reported);
    let mut others = std::mem::take(&mut log.failure.others);
    let mut causes = std::mem::take(&mut reported.causes);
    let tests = TestsOfLog::take(&mut log.failure, &others);
    let own = causes.iter().position(|found| same_failure(&log.failure, &found.failure));
    let has_no_answer = log.failure.kind == Kind::None || was_flaky;
    let mut diagnosis = match own {
        Some(own) if is_thin(&log.failure) => replace(log, causes.remove(own)),
        Some(own) => {
            enrich(&mut log.failure, causes.remove(own).failure);
            log
        }
        None if causes.is_empty() && was_flaky && others.is_empty() && !outline.announces_failure => {
            green(&reported)
        }
        None if causes.is_empty() => log,
        None if has_no_answer => {
            let mut diagnosis = lead(causes.remove(0));
            diagnosis.failure.step = log.failure.step;
            diagnosis
        }
        None if is_vague(&log) => replace(log, causes.remove(0)),
        None => log,
    };
    let known: TestIndex<_> = diagnosis.failure.failed_tests.iter().collect();
    others.retain(|other| {
        other.failed_tests.is_empty() || !other.failed_tests.iter().all(|test| known.contains(test))
    });
    let listing = diagnosis.failure.clone();
    for Found { failure, .. } in causes.into_iter().filter(|found| !lists(&listing, &found.failure)) {
        match others.iter_mut().find(|other| same_failure(other, &failure)) {
            Some(other) if is_thin(other) => *other = at_place_in_log(failure, other),
            Some(other) => enrich(other, failure),
            None => others.push(failure),
        }
    }
    let said_otherwise =
        |note: &Note| matches!(note, Note::UndescribedTests { .. }) && !reported.totals.is_empty();
    diagnosis.analysis.missing_information.retain(|note| !said_otherwise(note) || own.is_none());
    diagnosis.analysis.missing_information.extend(disagreements);
    let mut diagnosis = complete(diagnosis, others, reported);
    diagnosis.analysis.partial |= partial;
    diagnosis.analysis.fall_short(shortfall);
    diagnosis.completion = completion;
    tests.restore(&mut diagnosis.failure);
    diagnosis
}

/// A log lists the tests of all its failures under the first. These are the ones that no listed failure has.
struct TestsOfLog(Vec<FailedTest>);

impl TestsOfLog {
    fn take(failure: &mut Failure, others: &[Failure]) -> Self {
        let elsewhere: Vec<_> = others.iter().flat_map(|other| &other.failed_tests).collect();
        let own = failure.failed_tests.iter().take_while(|test| !elsewhere.contains(test)).count();
        let rest = failure.failed_tests.split_off(own);
        Self(rest.into_iter().filter(|test| !elsewhere.contains(&test)).collect())
    }

    fn restore(self, failure: &mut Failure) {
        add_tests(failure, self.0);
        failure.failed_tests.truncate(MAX_FAILED_TESTS);
    }
}

/// The log shows that something failed, but not what.
pub fn is_vague(log: &Diagnosis) -> bool {
    let failure = &log.failure;
    let unnamed = failure.is_unrecognised() || failure.kind == Kind::TestFailure;
    failure.failed_tests.is_empty() && (unnamed || log.root_cause.confidence == Confidence::Low)
}

/// The log names the test, and gives at most the class of its exception, as Gradle does.
fn is_thin(failure: &Failure) -> bool {
    failure.failed_tests.first().is_some_and(|test| match *test.assertion.split(' ').collect::<Vec<_>>() {
        [class, "at", _] | ["Caused", "by:", class, "at", _] => class.contains('.'),
        [only] => only.is_empty(),
        _ => false,
    })
}

pub fn same_cause(one: &Failure, other: &Failure) -> bool {
    let place = |failure: &Failure| {
        let location = failure.location.as_ref()?;
        Some((base_name(&location.file).to_owned(), location.line?))
    };
    let untested = one.failed_tests.is_empty() || other.failed_tests.is_empty();
    (one.fingerprint == other.fingerprint && !are_namesakes(one, other))
        || (untested && place(one).is_some() && place(one) == place(other))
        || lists(one, other)
}

/// A linter's log shows its findings as one list, and its report as a result or a failed test each.
fn lists(logged: &Failure, reported: &Failure) -> bool {
    const ENDING_WORDS: usize = 3;
    let message = words(&reported.message);
    let Some(ending) = message.last_chunk::<ENDING_WORDS>() else { return false };
    let has_ending = |line: &ExcerptLine| words(&line.text).windows(ENDING_WORDS).any(|it| it == ending);
    is_about_source(logged.kind) && logged.failed_tests.is_empty() && logged.excerpt.iter().any(has_ending)
}

fn same_failure(logged: &Failure, reported: &Failure) -> bool {
    let shares_test = || {
        let first: TestIndex<_> = logged.failed_tests.iter().take(1).collect();
        reported.failed_tests.iter().any(|test| first.contains(test))
    };
    same_cause(logged, reported) || shares_test()
}

/// Drops the tests that passed on a retry. True if the log's main failure was one of them.
fn forget_flaky(failure: &mut Failure, reported: &Reported) -> bool {
    let flaky: TestIndex<_> = reported.flaky.iter().collect();
    let failed: TestIndex<_> = reported.failed_tests().collect();
    let passed = |test: &FailedTest| flaky.contains(test) && !failed.contains(test);
    let was_flaky = failure.failed_tests.first().is_some_and(passed) && failure.count == 1;
    failure.others.retain(|other| other.failed_tests.is_empty() || !other.failed_tests.iter().all(passed));
    failure.failed_tests.retain(|test| !passed(test));
    was_flaky
}

fn enrich(logged: &mut Failure, reported: Failure) {
    logged.count = logged.count.max(reported.count);
    logged.comparison = logged.comparison.take().or(reported.comparison);
    logged.location = logged.location.take().or(reported.location);
    logged.rerun = logged.rerun.take().or(reported.rerun);
    if logged.stacktrace.len() <= 1 && reported.stacktrace.len() > logged.stacktrace.len() {
        logged.stacktrace = reported.stacktrace;
    }
    let known: TestIndex<_> = reported.failed_tests.iter().collect();
    for test in &mut logged.failed_tests {
        let Some(more) = known.find(test).next() else { continue };
        test.line = test.line.or(more.line);
        if test.file.is_empty() {
            test.file.clone_from(&more.file);
        }
        if test.suite.is_empty() && test.name == more.name {
            test.suite.clone_from(&more.suite);
        }
    }
    if !logged.failed_tests.is_empty() || logged.fingerprint == reported.fingerprint {
        add_tests(logged, reported.failed_tests);
    }
}

fn add_tests(failure: &mut Failure, mut tests: Vec<FailedTest>) {
    let known: TestIndex<_> = failure.failed_tests.iter().collect();
    tests.retain(|test| !known.contains(test));
    failure.failed_tests.extend(tests);
}

/// The report's account of a failure, under the lines that the log has of it.
fn at_place_in_log(reported: Failure, logged: &Failure) -> Failure {
    let shown = logged.excerpt.iter().position(|it| Some(it.line) == logged.line).unwrap_or(0);
    let from_log = logged.excerpt.iter().skip(shown.saturating_sub(2)).take(4).cloned();
    Failure {
        line: logged.line,
        message: logged.message.clone(),
        step: logged.step.clone(),
        command: logged.command.clone(),
        stream: logged.stream.clone(),
        exit_code: logged.exit_code,
        chain: logged.chain.clone(),
        excerpt: from_log.chain(reported.excerpt).take(MAX_LINES).collect(),
        rerun: logged.rerun.clone().or(reported.rerun),
        ..reported
    }
}

fn replace(log: Diagnosis, found: Found) -> Diagnosis {
    let mut diagnosis = lead(found);
    diagnosis.failure = at_place_in_log(diagnosis.failure, &log.failure);
    if let Some(mut evidence) = log.analysis.evidence.into_iter().next() {
        evidence.id = format!("ev-{:03}", diagnosis.analysis.evidence.len() + 1);
        diagnosis.analysis.hypotheses[0].supporting_evidence_refs.push(evidence.id.clone());
        diagnosis.analysis.evidence.push(evidence);
    }
    diagnosis
}

fn disagreements(log: &Diagnosis, outline: &Outline, reported: &Reported) -> Vec<Note> {
    let listed = reported.failed_tests().count() as u64 + reported.unexamined;
    let counted = reported.totals.iter().map(|(_, failed)| failed).sum::<u64>();
    let (log_is_red, has_tests) = (log.failure.kind != Kind::None, !reported.totals.is_empty());
    let in_reports: TestIndex<_> = reported.failed_tests().chain(&reported.flaky).collect();
    let only_in_log = log.failure.failed_tests.iter().filter(|test| !in_reports.contains(test)).count();
    let note = match (log_is_red, reported.causes.is_empty()) {
        (false, false) if outline.passed => Note::JobPassedDespiteReport,
        (false, false) => Note::OnlyReportFailed,
        (true, _) if has_tests && only_in_log > 0 && reported.unexamined == 0 => {
            Note::TestsOnlyInLog(only_in_log)
        }
        (true, true) if has_tests => Note::OnlyLogFailed,
        (true, false) => match outline.failed.filter(|&failed| has_tests && failed > counted.max(listed)) {
            Some(failed) if listed > 0 => Note::CountsDiffer { in_log: failed, in_reports: listed },
            _ => return Vec::new(),
        },
        _ => return Vec::new(),
    };
    vec![note]
}

fn green(reported: &Reported) -> Diagnosis {
    let ran = reported.totals.iter().any(|(total, _)| *total > 0);
    let hypothesis = if ran { "No test in the report failed" } else { "The report shows no failure" };
    let confidence = if ran { Confidence::High } else { Confidence::Medium };
    Diagnosis {
        failure: Failure { kind: Kind::None, summary: hypothesis.into(), ..Failure::default() },
        root_cause: RootCause { hypothesis: hypothesis.into(), confidence, ..RootCause::default() },
        ..Diagnosis::default()
    }
}

/// The diagnosis whose main failure is one of a report's.
fn lead(Found { mut failure, retry, score, reason }: Found) -> Diagnosis {
    let artifact = failure.source.clone().unwrap_or_default();
    let mut builder = AnalysisBuilder::new("report", &artifact);
    let mut supporting = builder.failure(&failure);
    supporting.extend(
        failure.comparison.as_ref().map(|comparison| builder.evidence("comparison", json!(comparison), None)),
    );
    let band = if score < 0.5 { Confidence::Low } else { Confidence::High };
    if band == Confidence::Low {
        builder.analysis.missing_information.push(Note::SilentReport);
    }
    builder.hypothesis(
        &failure,
        Certainty { band, score, reasons: vec![reason.into()] },
        supporting,
        Vec::new(),
    );
    let (stage, kind, message) = (failure.stage, failure.kind, failure.message.clone());
    failure.events = vec![Event { stage, kind, message, event_id: "event-001".into(), ..Event::default() }];
    Diagnosis {
        root_cause: builder.root_cause(&failure),
        analysis: builder.analysis,
        dedup_key: format!("incident-v2:{}", failure.fingerprint),
        infrastructure: None,
        retry_advised: retry,
        failure,
        ..Diagnosis::default()
    }
}

/// Lists the other failures, their tests and the flaky ones, as far as there is room.
fn complete(mut diagnosis: Diagnosis, mut others: Vec<Failure>, reported: Reported) -> Diagnosis {
    let Diagnosis { failure, analysis, .. } = &mut diagnosis;
    failure.failed_tests.extend(others.iter().flat_map(|other| other.failed_tests.iter().cloned()));
    failure.flaky_tests = reported.flaky;
    analysis.partial |= reported.unexamined > 0
        || failure.failed_tests.len() > MAX_FAILED_TESTS
        || others.iter().skip(MAX_OTHERS).any(|other| other.failed_tests.is_empty());
    keep(&mut others, MAX_OTHERS, List::OtherFailures, analysis);
    keep(&mut failure.failed_tests, MAX_FAILED_TESTS, List::FailedTests, analysis);
    keep(&mut failure.flaky_tests, MAX_FAILED_TESTS, List::FlakyTests, analysis);
    others.iter_mut().for_each(|other| other.failed_tests.truncate(MAX_FAILED_TESTS));
    failure.others = others;
    if reported.unexamined > 0 {
        analysis.missing_information.push(Note::UnexaminedInReports(reported.unexamined));
    }
    diagnosis
}

fn keep<T>(items: &mut Vec<T>, limit: usize, list: List, analysis: &mut Analysis) {
    if items.len() > limit {
        let notes = &mut analysis.missing_information;
        notes.retain(|note| !matches!(note, Note::Truncated { list: earlier, .. } if *earlier == list));
        notes.push(Note::Truncated { list, limit, total: items.len() });
        items.truncate(limit);
    }
}
