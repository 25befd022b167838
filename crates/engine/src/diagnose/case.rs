//! The failure of one reported case: a test, or something outside the tests.

use hound_model::{ExcerptLine, FailedTest, Failure, Kind, Location, Stage, TestCase, TestOutcome};
use hound_redact::Redactor;
use hound_util::text::start_of;

use super::cause::Cause;
use super::comparison::{self, Sides};
use super::excerpt::excerpt;
use super::fingerprint::hash;
use super::report::{Found, NamedReport};
use super::test_name::{TestName, stem_and_extension};
use super::{case_text, failed_tests, failures, rerun};
use crate::rules::{Role, RuleSet};
use crate::scan::{Block, scan_test_output};

const SILENT: &str = "failed without a message";

pub fn diagnose(case: &TestCase, report: NamedReport, rules: &RuleSet, redactor: &mut Redactor) -> Found {
    // pytest lists a module that it could not import as a test, which its log calls by the file's name.
    if case.file.is_empty() && case.problems.iter().any(|problem| problem.message == "collection failure") {
        let file = case.name.replace('.', "/") + ".py";
        let module = TestCase { suite: String::new(), name: file.clone(), file, ..case.clone() };
        return diagnose(&module, report, rules, redactor);
    }
    let stray = report.file.tests.as_ref().filter(|_| case.name.is_empty()).map(|it| &*it.stray_output);
    let said = case_text::block(case, stray.unwrap_or_default(), rules);
    let is_silent = said.is_none();
    let unfinished = case.outcome == TestOutcome::Unfinished;
    let stock = if unfinished { "started and never ended" } else { SILENT };
    let mut block = said.or_else(|| scan_test_output(stock, rules)).expect("the stock words are not blank");
    if case.name.is_empty() {
        block = Block { role: Role::Cause, rule: block.detail, ..block };
    }
    let mut cause = Cause::read(&block, redactor);
    let explained = !is_silent && case_text::is_explained(&block);
    // What ends the whole process is one incident, whichever tests it catches running.
    let of_process = (unfinished && explained).then(|| cause.incident());
    place_and_name(&mut cause, case, report, redactor);
    if matches!(cause.kind, Kind::TestFailure | Kind::Unknown) {
        cause.kind = kind_by_label(case).unwrap_or(Kind::TestFailure);
    }
    let mut failure = describe(&cause, case, redactor);
    failure.fingerprint = of_process.unwrap_or(failure.fingerprint);
    if let Some(as_logged) = case_text::without_squeezed_message(case) {
        let logged = diagnose(&as_logged, report, rules, redactor).failure.failed_tests;
        for (test, logged) in failure.failed_tests.iter_mut().zip(logged) {
            test.former_fingerprint = Some(std::mem::replace(&mut test.fingerprint, logged.fingerprint));
            test.assertion = logged.assertion;
        }
    }
    if unfinished && cause.kind != Kind::Timeout && !explained {
        failure.summary = format!("{} {stock}; suspect a crash or a timeout", title(&cause, case));
    }
    let by_tool =
        cause.test.as_ref().and_then(|test| rerun::command(test, case, report.path, report.file.format));
    failure.rerun = by_tool.or(failure.rerun);
    let mut failure = failures::finish(failure, cause.test.is_some());
    if failure.stage == Stage::Unknown {
        failure.stage = Stage::Test;
    }
    let (score, reason) = match (is_silent || (unfinished && !explained), explained) {
        (true, _) => (0.3, "the report lists the failure, but not its cause"),
        (_, true) => (0.9, "the report lists the failure, and a rule knows its message"),
        _ => (0.8, "the report lists the failure with this message"),
    };
    Found { failure, retry: cause.speaker.is_some_and(|rule| rule.retry), score, reason }
}

/// A test that passed in the end, with what went wrong before.
pub fn flaky(
    case: &TestCase,
    report: NamedReport,
    rules: &RuleSet,
    redactor: &mut Redactor,
) -> Vec<FailedTest> {
    let attempt = TestCase { problems: case.retries.clone(), output: String::new(), ..case.clone() };
    diagnose(&attempt, report, rules, redactor).failure.failed_tests
}

fn place_and_name(cause: &mut Cause, case: &TestCase, report: NamedReport, redactor: &mut Redactor) {
    let stated = case.problems.iter().find_map(|problem| problem.location.clone());
    let declared = (!case.file.is_empty()).then(|| Location {
        file: case.file.clone(),
        line: case.line,
        ..Location::default()
    });
    cause.location = cause.location.take().or(stated).or(declared);
    if case.name.is_empty() {
        return cause.complete_values();
    }
    let mut test = TestName::of_case(case);
    for part in [&mut test.name, &mut test.suite, &mut test.file] {
        *part = redactor.scrub(part);
    }
    if test.file.is_empty() {
        test.file = python_module(&test.suite, cause).unwrap_or_default();
    }
    let names = [("test", &test.name), ("suite", &test.suite), ("file", &test.file)];
    let known = names.into_iter().filter(|(_, value)| !value.is_empty());
    cause.values.extend(known.map(|(name, value)| (name.to_owned(), value.clone())));
    test.project =
        module_folder(report.path).map(|folder| format!("{}/", redactor.scrub(folder))).unwrap_or_default();
    if report.file.format == "playwright-json" {
        // Its report counts paths from the tests' folder, and its log from the configuration's.
        let is_whole = |file: &&String| file.replace('\\', "/").ends_with(&format!("/{}", test.file));
        test.file = cause.frames.iter().map(|frame| &frame.file).find(is_whole).unwrap_or(&test.file).clone();
    }
    cause.test = Some(test);
    cause.complete_values();
}

/// `billing` of `billing/target/surefire-reports/TEST-CartTest.xml`. Two modules may each have that class.
fn module_folder(report: &str) -> Option<&str> {
    let parts: Vec<_> = report.split(['/', '\\']).collect();
    let module = parts.windows(3).find_map(|parts| match parts {
        [module, "target", "surefire-reports" | "failsafe-reports"] | [module, "build", "test-results"] => {
            Some(*module)
        }
        _ => None,
    })?;
    // The name of a checkout or of a download may change with every run.
    let is_absolute = parts[0].is_empty() || parts[0].ends_with(':');
    let is_numbered = module.bytes().filter(u8::is_ascii_digit).count() >= 4;
    (!is_absolute && !is_numbered && !module.starts_with('.')).then_some(module)
}

/// pytest's JUnit gives `tests.test_cart.TestCart` for a class in `tests/test_cart.py`.
fn python_module(suite: &str, cause: &Cause) -> Option<String> {
    let mut files =
        cause.frames.iter().map(|frame| &frame.file).chain(cause.location.iter().map(|it| &it.file));
    let module: Vec<_> = suite.split('.').take_while(|part| !part.starts_with(char::is_uppercase)).collect();
    let is_python = files.any(|file| stem_and_extension(file).1 == "py");
    (is_python && module.last()?.contains("test") && suite != "pytest").then(|| module.join("/") + ".py")
}

/// Runners that stop a test themselves say so in a word.
fn kind_by_label(case: &TestCase) -> Option<Kind> {
    let mut labels = case.problems.iter().flat_map(|problem| [&problem.type_name, &problem.message]);
    labels.find_map(|label| match label.to_lowercase().trim_start_matches("test").trim() {
        "timeout" | "timedout" | "timed out" | "timeoutfailure" => Some(Kind::Timeout),
        "segfault" | "abort" | "subprocess aborted" => Some(Kind::Crash),
        _ => None,
    })
}

fn title(cause: &Cause, case: &TestCase) -> String {
    cause.test.as_ref().map_or_else(|| case.suite.clone(), TestName::title)
}

fn describe(cause: &Cause, case: &TestCase, redactor: &mut Redactor) -> Failure {
    let given =
        case.problems.iter().find_map(|problem| problem.expected.as_ref().zip(problem.actual.as_ref()));
    let given = given.and_then(|(expected, actual)| {
        Sides { expected: redactor.scrub(expected), actual: redactor.scrub(actual), unlabelled: false }
            .compare()
    });
    let mut failure = Failure {
        kind: cause.kind,
        summary: cause.statement(),
        message: start_of(cause.message(), failures::MAX_MESSAGE_CHARS),
        excerpt: unnumbered(excerpt(cause, std::iter::empty())),
        rerun: cause.rerun(),
        location: cause.location.clone(),
        rule: cause.speaker.map(|rule| rule.id.clone()),
        fix: cause.fix().unwrap_or_default(),
        fingerprint: cause.incident(),
        former_fingerprint: cause.former_incident(),
        count: 1,
        stacktrace: failures::stacktrace(cause),
        failed_tests: failed_tests::describe(cause).into_iter().collect(),
        comparison: given.or_else(|| comparison::of(cause)),
        ..Failure::default()
    };
    for test in &mut failure.failed_tests {
        test.line = test.line.or(case.line);
        if case_text::is_stock(&test.assertion) {
            SILENT.clone_into(&mut test.assertion);
        }
    }
    if cause.test.is_none() && cause.speaker.is_none() && !case.suite.is_empty() {
        // Nothing else tells two suites that failed in the same stock words apart.
        failure.summary = format!("{}: {}", redactor.scrub(&case.suite), failure.summary);
        if cause.location.is_none() {
            failure.fingerprint = hash(&[&failure.fingerprint, &case.suite]);
        }
    }
    failure
}

fn unnumbered(lines: Vec<ExcerptLine>) -> Vec<ExcerptLine> {
    lines.into_iter().map(|line| ExcerptLine { line: ExcerptLine::UNNUMBERED, ..line }).collect()
}
