//! Files that the real tools wrote. `fixtures/reports/README.md` names the exceptions.

use hound_model::TestOutcome;

use super::*;

/// File, format, counts, the first failed test, and words of its message or details.
pub const TESTS: &[(&str, &str, [u64; 3], &str, &str)] = &[
    ("surefire.xml", "junit", [3, 1, 1], "appliesDiscount", "expected:<1800> but was:<1980>"),
    ("googletest.xml", "junit", [3, 1, 1], "AppliesDiscount", "Expected equality"),
    ("phpunit.xml", "junit", [3, 2, 1], "testErrorIsLogged", "Call to undefined method"),
    ("nextest.xml", "junit", [3, 2, 0], "tests::applies_discount", "panicked at"),
    ("pytest-reruns.xml", "junit", [4, 1, 0], "test_discount", "assert 990 == 900"),
    ("pytest.json", "pytest-json", [4, 1, 1], "test_total", "assert (45 * 2) == 100"),
    (
        "pytest-reportlog.jsonl",
        "pytest-reportlog",
        [4, 1, 1],
        "test_total",
        "tests/test_cart.py:12: AssertionError",
    ),
    ("libtest.jsonl", "libtest-json", [4, 1, 1], "tests::applies_discount", "left: 1980"),
    ("nextest.jsonl", "libtest-json", [3, 1, 1], "total", "left: 90"),
    ("go-subtests.jsonl", "go-test-json", [7, 2, 1], "TestDiscount/over_one_hundred", "got -250, want 0"),
    ("jest.json", "jest-json", [3, 1, 1], "applies a discount", "Received: 990"),
    ("jest-ctrf.json", "ctrf", [3, 1, 1], "applies a discount", "Received: 990"),
    ("vitest.json", "jest-json", [3, 1, 1], "applies a discount", "expected 990 to be 900"),
    ("mocha.json", "mocha-json", [3, 1, 1], "applies a discount", "990 !== 900"),
    ("mocha.tap", "tap", [3, 1, 1], "cart applies a discount", "990 !== 900"),
    ("node-test.tap", "tap", [3, 1, 1], "applies a discount", "990 !== 900"),
    ("playwright.json", "playwright-json", [2, 1, 0], "applies a discount", "Received: 990"),
    ("rspec.json", "rspec-json", [3, 1, 1], "applies a discount", "got: 990"),
    ("testng.xml", "testng", [5, 1, 2], "appliesDiscount", "expected [900] but found [990]"),
    ("vstest.trx", "trx", [3, 1, 1], "AppliesDiscount", "expected a total of 900, but got 990"),
    ("nunit2.xml", "nunit", [4, 1, 1], "AppliesDiscount", "But was:  990"),
    ("nunit3.xml", "nunit", [4, 1, 1], "AppliesDiscount", "But was:  990"),
    ("xunit.xml", "xunit", [4, 1, 1], "AppliesDiscount", "Failure\nExpected: 900"),
    ("dart.jsonl", "dart-json", [3, 1, 1], "applies a discount", "Actual: <990>"),
];

/// File, format, lines and covered lines.
pub const COVERAGE: &[(&str, &str, u64, u64)] = &[
    ("cobertura.xml", "cobertura", 19, 13),
    ("coverage-py.json", "coveragepy-json", 19, 13),
    ("coverage.lcov", "lcov", 19, 13),
    ("jacoco.xml", "jacoco", 7, 5),
    ("clover.xml", "clover", 4, 4),
    ("istanbul.json", "istanbul-json", 4, 4),
    ("istanbul-summary.json", "istanbul-summary", 4, 4),
    ("go-cover.out", "go-cover", 16, 13),
];

#[test]
fn test_reports_give_their_counts_and_first_failure() {
    for &(name, format, expected, test, words) in TESTS {
        let (file, cases) = read_all(fixture(name));
        assert_eq!((file.format, &file.warnings), (format, &vec![]), "{name}");
        let tests = file.tests.unwrap();
        assert_eq!((counts(&tests), cases.len() as u64), (expected, expected[0]), "{name}");
        let problem = &tests.failed[0].problems[0];
        assert_eq!(tests.failed[0].name, test, "{name}");
        assert!(problem.message.contains(words) || problem.details.contains(words), "{name}: {problem:?}");
        assert_eq!(tests.suite_failures, [], "{name}");
    }
}

#[test]
fn coverage_reports_give_their_lines() {
    for &(name, format, total, covered) in COVERAGE {
        let file = file(fixture(name));
        let lines = file.coverage.unwrap();
        assert_eq!((file.format, lines.lines_total(), lines.lines_covered()), (format, total, covered));
    }
}

#[test]
fn three_formats_of_one_run_agree_on_the_missed_lines() {
    let missed = |name| -> Vec<u32> {
        let files = file(fixture(name)).coverage.unwrap().files;
        files.iter().flat_map(|file| &file.lines).filter(|it| it.hits == 0).map(|it| it.line).collect()
    };
    assert_eq!(missed("cobertura.xml").len(), 6);
    assert_eq!(missed("cobertura.xml"), missed("coverage.lcov"));
    assert_eq!(missed("cobertura.xml"), missed("coverage-py.json"));
}

#[test]
fn expected_and_actual_values_are_kept() {
    for name in ["jest.json", "mocha.json", "node-test.tap"] {
        let problem = results(fixture(name)).failed.remove(0).problems.remove(0);
        assert_eq!(
            (problem.expected.as_deref(), problem.actual.as_deref()),
            (Some("900"), Some("990")),
            "{name}"
        );
    }
}

#[test]
fn a_pass_on_a_retry_is_flaky() {
    for name in ["pytest.json", "pytest-reportlog.jsonl", "pytest-reruns.xml", "playwright.json"] {
        assert_eq!(results(fixture(name)).totals.flaky, 1, "{name}");
    }
    let flaky = results(fixture("pytest-reportlog.jsonl")).flaky;
    assert!(flaky[0].retries[0].message.contains("stock service is warming up"));
}

#[test]
fn what_failed_to_load_or_build_is_a_suite_failure() {
    for (name, words) in [
        ("jest-load-error.json", "Cannot find module './utils/money'"),
        ("rspec-load-error.json", "An error occurred while loading"),
        ("go-build-failed.jsonl", "cannot use \"2000\""),
    ] {
        let tests = results(fixture(name));
        assert_eq!((tests.totals.failed, tests.suite_failures.len()), (0, 1), "{name}");
        assert!(message(&tests.suite_failures[0]).contains(words), "{name}");
    }
}

#[test]
fn a_go_test_that_timed_out_is_unfinished() {
    let tests = partial_results(fixture("go-timeout.jsonl"));
    let case = &tests.failed[0];
    assert_eq!(
        (counts(&tests), &*case.name, case.outcome),
        ([4, 1, 1], "TestCheckout", TestOutcome::Unfinished)
    );
    assert!(message(case).contains("test timed out after 2s"));
}

#[test]
fn ctest_gives_only_output() {
    assert!(results(fixture("ctest.xml")).failed[0].output.contains("Expected equality"));
}

#[test]
fn linters_give_their_findings() {
    for (name, blocking, rule) in [("ruff.sarif", 3, "F401"), ("eslint.sarif", 2, "no-unused-vars")] {
        let findings = file(fixture(name)).findings.unwrap();
        assert_eq!((findings.total, findings.blocking, findings.kept[0].rule.as_str()), (3, blocking, rule));
        assert_eq!(findings.kept[0].location.as_ref().unwrap().line, Some(1));
    }
}
