use super::*;

pub const CTRF: &str = r#"{"results": {"tool": {"name": "x"}, "tests": [
{"name": "a", "status": "failed", "suite": ["cart", "total"], "message": "no", "line": "7"},
{"name": "b", "status": "passed", "retryAttempts": [{"status": "failed", "message": "busy"}, {"status": "passed"}]},
{"name": "c", "status": "pending"}, {"name": "d", "status": "other"}]}}"#;

fn jest(summary: &str, tests: &str) -> String {
    format!(
        r#"{{"numTotalTests": 1, {summary} "testResults": [{{"assertionResults": [{tests}], "name": "a.js"}}]}}"#
    )
}

#[test]
fn ctrf_keeps_earlier_attempts() {
    let tests = results(CTRF);
    assert_eq!((counts(&tests), &*tests.flaky[0].retries[0].message), ([4, 1, 1], "busy"));
    assert_eq!((&*tests.failed[0].suite, tests.failed[0].line), ("cart > total", Some(7)));
}

#[test]
fn assertions_outrank_the_summary_on_skips() {
    assert_eq!(counts(&results(jest(r#""numPendingTests": 0,"#, r#"{"status": "skipped"}"#))), [1, 0, 1]);
}

#[test]
fn a_runner_that_failed_without_a_failed_test_is_not_green() {
    assert_eq!(
        partial_results(jest(r#""success": false,"#, r#"{"status": "passed"}"#)).suite_failures.len(),
        1
    );
    let pytest = partial_results(r#"{"exitcode": 3, "root": "/shop", "tests": []}"#);
    assert!(message(&pytest.suite_failures[0]).starts_with("pytest exited with code 3"));
}

#[test]
fn half_a_surrogate_pair_does_not_spoil_the_file() {
    let tests = results(jest("", r#"{"status": "failed", "title": "\ud83d \ud83d\ude00 \\ud83d"}"#));
    assert_eq!((&*tests.failed[0].name, &*tests.failed[0].file), ("\u{fffd} 😀 \\ud83d", "a.js"));
}

#[test]
fn a_mocha_hook_fails_its_suite() {
    let tests = results(
        r#"{"stats": {"tests": 0, "passes": 0, "failures": 1}, "tests": [], "failures": [
        {"title": "\"before all\" hook", "fullTitle": "cart \"before all\" hook", "err": {"message": "no db"}}]}"#,
    );
    assert_eq!((counts(&tests), message(&tests.suite_failures[0])), ([0; 3], "no db"));
}

#[test]
fn mochawesome_nests_its_tests() {
    let tests = results(
        r#"{"stats": {"passes": 0, "failures": 1}, "results": [{"file": "a.js", "suites": [{"file": "", "tests": [
        {"title": "t", "state": "failed", "err": {"message": "no"}}, {"title": "u", "state": null}]}]}]}"#,
    );
    assert_eq!((counts(&tests), &*tests.failed[0].file), ([2, 1, 1], "a.js"));
}

#[test]
fn a_pytest_collection_error_fails_its_module() {
    let tests = partial_results(
        r#"{"exitcode": 2, "root": "/shop", "collectors": [
        {"nodeid": "test_a.py", "outcome": "failed", "longrepr": "import x\nE   ImportError: x"}]}"#,
    );
    assert_eq!(tests.suite_failures.iter().map(message).collect::<Vec<_>>(), ["ImportError: x"]);
}

#[test]
fn playwright_reports_global_errors_and_unexpected_passes() {
    let tests = results(
        r#"{"config": {}, "errors": [{"message": "no server"}], "suites": [{"title": "a.ts", "specs": [{"title": "t",
        "tests": [{"projectName": "webkit", "status": "unexpected", "results": [{"status": "passed"}]}]}]}]}"#,
    );
    assert_eq!(
        (&*tests.failed[0].suite, message(&tests.failed[0])),
        ("[webkit] > a.ts", "Expected to fail, but passed.")
    );
    assert_eq!(message(&tests.suite_failures[0]), "no server");
}

#[test]
fn a_file_s_own_error_is_listed_beside_its_failed_test() {
    for (test, said) in [
        (r#"{"status": "failed"}"#, r"● adds\n\nno\n\n● Test suite failed to run\n\nstill open"),
        (r#"{"status": "failed", "meta": {}}"#, "still open"),
    ] {
        let report = jest("", test)
            .replace(r#""name""#, &format!(r#""status": "failed", "message": "{said}", "name""#));
        assert_eq!(results(report).suite_failures.iter().map(message).collect::<Vec<_>>(), ["still open"]);
    }
}
