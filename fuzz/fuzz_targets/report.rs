//! The report readers: the one that `FUZZ_FORMAT` names, or else the one that the input calls for.

#![no_main]

mod harness;

use std::sync::LazyLock;

use harness::{Dice, Pieces};
use hound_ingest::reports::{self, Format, Sniffed};
use hound_model::{Coverage, Findings, TestCase, TestCounts, TestOutcome, TestResults};

/// The `match` stops the build when a format is missing.
macro_rules! every_format {
    ($($name:ident)*) => {{
        let _ = |format| match format { $(Format::$name => (),)* };
        [$(Format::$name),*]
    }};
}

static CHOSEN: LazyLock<Option<Format>> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_FORMAT").ok()?;
    let formats = every_format!(
        Junit Trx Nunit Xunit Tap Ctrf GoTest Libtest Jest Mocha Pytest PytestLog Rspec Playwright Dart Sarif
        Lcov Cobertura Jacoco Clover Istanbul IstanbulSummary CoveragePy GoCover
        Testng FailsafeSummary SurefireDump PlaywrightLastRun VstestSequence
    );
    Some(formats.into_iter().find(|format| format.name() == name).expect("FUZZ_FORMAT names a format"))
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| harness::run(input, check));

fn check(input: &[u8], dice: &mut Dice) {
    let Some(Sniffed::Report(format)) =
        CHOSEN.map(Sniffed::Report).or_else(|| reports::sniff_file("", input))
    else {
        return;
    };
    let mut seen = TestCounts::default();
    let file = reports::read(format, &mut { input }, &mut |case| add(case, &mut seen));
    file.tests.iter().for_each(|tests| check_tests(tests, seen));
    file.findings.iter().for_each(check_findings);
    file.coverage.iter().for_each(check_coverage);
    assert!(file.incomplete.iter().all(|why| file.warnings.contains(why)));

    let mut pieces = Pieces { rest: input, size: dice.piece_size(input) };
    let again = reports::read(format, &mut pieces, &mut |_| {});
    assert_eq!(file.incomplete.is_some(), again.incomplete.is_some(), "{file:?}\n{again:?}");
    assert!(file.incomplete.is_some() || file == again, "the pieces matter:\n{file:?}\n{again:?}");
}

fn add(case: &TestCase, counts: &mut TestCounts) {
    counts.total += 1;
    counts.failed += u64::from(case.outcome.is_failure());
    counts.skipped += u64::from(case.outcome == TestOutcome::Skipped);
    counts.inconclusive += u64::from(case.outcome == TestOutcome::Inconclusive);
    counts.flaky += u64::from(case.is_flaky());
}

fn check_tests(tests: &TestResults, seen: TestCounts) {
    assert_eq!(tests.totals, seen);
    assert!(tests.failed.len() as u64 <= seen.failed && tests.failed.is_empty() == (seen.failed == 0));
    assert!(tests.failed.iter().chain(&tests.suite_failures).all(|case| case.outcome.is_failure()));
    assert!(tests.flaky.len() as u64 <= seen.flaky && tests.flaky.iter().all(TestCase::is_flaky));
}

fn check_findings(findings: &Findings) {
    let blocking = findings.kept.iter().filter(|finding| finding.is_blocking()).count() as u64;
    assert!(findings.kept.len() as u64 <= findings.total && findings.blocking <= findings.total);
    assert!(blocking <= findings.blocking && (blocking == 0) == (findings.blocking == 0));
}

fn check_coverage(coverage: &Coverage) {
    assert!(coverage.lines_covered() <= coverage.lines_total());
    for file in &coverage.files {
        assert!(file.lines_covered <= file.lines_total);
        assert!(file.lines.first().is_none_or(|first| first.line > 0));
        assert!(file.lines.is_sorted_by(|a, b| a.line < b.line));
    }
}
