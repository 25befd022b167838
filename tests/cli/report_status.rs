//! A report is green only if tests ran, and nothing in it or beside it tells of a failure or an early end.

use serde_json::json;

use crate::reports::fixture;
use crate::support::Sandbox;

const PASSED: &str = "passed";
const FAILED: &str = "failed";
const UNFINISHED: &str = "unfinished";
/// Red, and never to be excused.
const FAILED_IN_PART: &str = "failed, incomplete";

const ONE_PASS: &str = "<testsuite name='shop.CartIT' tests='1'><testcase name='sums'/></testsuite>";
const ONE_FAILURE: &str = "<testsuite name='shop.CartIT' tests='1' failures='1'><testcase name='sums'><failure message='no'/></testcase></testsuite>";
const NO_TESTS: &str = "<testsuite name='shop.BaseTest' tests='0'/>";

fn real(name: &str) -> String {
    fixture(&format!("reports/{name}"))
}

/// The status of each run that the files make.
fn statuses(files: &[(&str, &str)]) -> Vec<&'static str> {
    let sandbox = Sandbox::new();
    for (name, text) in files {
        sandbox.write(&format!("out/{name}"), text);
    }
    let ran = sandbox.analyze(&["out"]);
    let status = |run: &serde_json::Value| {
        let meta = &run["analysis"]["meta"];
        match (meta["status"].as_str().unwrap(), meta["incomplete"] == true) {
            ("passed", false) => PASSED,
            ("failed", false) => FAILED,
            ("failed", true) => FAILED_IN_PART,
            ("unfinished", true) => UNFINISHED,
            other => panic!("{other:?}: {ran:?}"),
        }
    };
    let all: Vec<_> = ran.json()["runs"].as_array().unwrap().iter().map(status).collect();
    let is_red = all.iter().any(|status| status.starts_with(FAILED));
    assert_eq!(ran.code, if is_red { 1 } else { 2 * i32::from(all.contains(&UNFINISHED)) }, "{ran:?}");
    all
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let wrong: Vec<_> = cases
        .iter()
        .map(|&(report, expected)| {
            (statuses(&[("report", report)]), expected, &report[..report.floor_char_boundary(400)])
        })
        .filter(|(found, expected, _)| found != &[*expected])
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn real_runners_that_stopped_early_are_never_whole() {
    for (name, expected) in [
        ("pytest-interrupted.xml", UNFINISHED),
        ("pytest-interrupted.json", UNFINISHED),
        ("pytest-interrupted.jsonl", UNFINISHED),
        ("playwright-interrupted.json", UNFINISHED),
        ("playwright-interrupted.xml", UNFINISHED),
        ("pytest-maxfail.json", FAILED_IN_PART),
        ("playwright-max-failures.json", FAILED_IN_PART),
        ("vitest-bail.json", FAILED_IN_PART),
        ("vitest-bail.xml", FAILED_IN_PART),
        ("vstest-crash.trx", FAILED_IN_PART),
        ("vstest-timeout.trx", FAILED_IN_PART),
        ("go-timeout.jsonl", FAILED_IN_PART),
        ("ctest-not-run.xml", FAILED),
        ("testng-tear-down.xml", FAILED),
        ("pytest-deselected.json", PASSED),
    ] {
        assert_eq!(statuses(&[(name, &real(name))]), [expected], "{name}");
    }
}

#[test]
fn junit_totals_and_statuses_count_where_the_cases_do_not_show_them() {
    let case = "<testcase name='a'/>";
    let failed = "<testcase name='b'><failure/></testcase>";
    check(&[
        (&format!("<testsuite tests='1' errors='1'>{case}</testsuite>"), FAILED_IN_PART),
        (&format!("<testsuites failures='1'><testsuite>{case}</testsuite></testsuites>"), FAILED_IN_PART),
        (
            &format!(
                "<testsuites tests='1' errors='0'><testsuite errors='1'>{case}</testsuite></testsuites>"
            ),
            FAILED_IN_PART,
        ),
        (&format!("<testsuite tests='2' failures='2'>{case}{failed}</testsuite>"), FAILED_IN_PART),
        (&format!("<testsuite status='failed'>{case}</testsuite>"), FAILED_IN_PART),
        (
            &format!(
                "<testsuite><properties><property name='SuiteSucceeded' value='false'/></properties>{case}</testsuite>"
            ),
            FAILED_IN_PART,
        ),
        (&format!("<testsuite tests='9'>{case}</testsuite>"), UNFINISHED),
        (&format!("<testsuite tests='9' failures='1'>{failed}</testsuite>"), FAILED_IN_PART),
        (
            &format!("<testsuite>{case}<testcase name='b' status='run' result='interrupted'/></testsuite>"),
            UNFINISHED,
        ),
    ]);
}

#[test]
fn junit_totals_that_count_something_else_spoil_nothing() {
    let case = "<testcase name='a'/>";
    check(&[
        (
            "<testsuite tests='2' failures='1'><testcase name='a'><flakyFailure/></testcase></testsuite>",
            PASSED,
        ),
        (
            "<testsuite tests='2' failures='2'><testcase name='a'><failure/><failure/></testcase></testsuite>",
            FAILED,
        ),
        (&format!("<testsuite name='pytest' tests='9'>{case}</testsuite>"), PASSED),
        (&format!("<testsuites><testsuite tests='9' hostname='tbd'>{case}</testsuite></testsuites>"), PASSED),
        (&format!("<testsuites tests='9'><testsuite tests='1'>{case}</testsuite></testsuites>"), PASSED),
        (
            &format!(
                "<testsuites tests='3' skipped='2'><testsuite tests='3'>{case}</testsuite></testsuites>"
            ),
            PASSED,
        ),
    ]);
}

#[test]
fn the_totals_and_status_of_each_json_format_count() {
    let jest = |more: &str| {
        format!(
            r#"{{{more}, "numTotalTests": 1, "testResults": [{{"assertionResults": [{{"status": "passed"}}]}}]}}"#
        )
    };
    let ctrf = |summary: &str| {
        format!(
            r#"{{"results": {{"tool": {{}}, "summary": {summary}, "tests": [{{"name": "a", "status": "passed"}}]}}}}"#
        )
    };
    let sarif = |invocation| {
        json!({"version": "2.1.0", "runs": [{"tool": {}, "invocations": [invocation], "results": [{"level": "note"}]}]}).to_string()
    };
    let playwright = real("playwright-interrupted.json").replace("\"unexpected\": 0", "\"unexpected\": 1");
    check(&[
        (&jest(r#""success": true"#), PASSED),
        (&jest(r#""numFailedTests": 1"#), FAILED_IN_PART),
        (&jest(r#""numRuntimeErrorTestSuites": 1"#), FAILED_IN_PART),
        (&jest(r#""success": false, "wasInterrupted": true"#), UNFINISHED),
        (
            &jest(
                r#""numTotalTestSuites": 3, "numPassedTestSuites": 1, "numFailedTestSuites": 0, "numPendingTestSuites": 0"#,
            ),
            UNFINISHED,
        ),
        (&ctrf(r#"{"tests": 1, "failed": 1}"#), FAILED_IN_PART),
        (&ctrf(r#"{"tests": 4, "failed": 0}"#), UNFINISHED),
        (
            r#"{"stats": {"tests": 1, "passes": 1, "failures": 1}, "passes": [{"title": "a"}], "failures": []}"#,
            FAILED_IN_PART,
        ),
        (
            r#"{"version": "3", "examples": [{"status": "passed"}], "summary": {"example_count": 1, "failure_count": 1}}"#,
            FAILED_IN_PART,
        ),
        (&playwright, FAILED_IN_PART),
        (&sarif(json!({"executionSuccessful": true})), PASSED),
        (&sarif(json!({"executionSuccessful": false})), UNFINISHED),
        (&sarif(json!({"executionSuccessful": false, "exitSignalName": "BUGS FOUND"})), PASSED),
    ]);
}

#[test]
fn the_totals_and_status_of_each_stream_count() {
    let libtest = |planned: u32, end: &str| {
        format!(
            "{{\"type\":\"suite\",\"event\":\"started\",\"test_count\":{planned}}}\n\
             {{\"type\":\"test\",\"event\":\"ok\",\"name\":\"a\"}}\n{{\"type\":\"suite\",\"event\":\"ok\"}}\n{end}"
        )
    };
    let dart = real("dart.jsonl");
    let dart_until = |words: &str, end: &str| {
        dart.lines().take_while(|line| !line.contains(words)).chain([end]).collect::<Vec<_>>().join("\n")
    };
    check(&[
        (&libtest(1, ""), PASSED),
        (&libtest(5, ""), UNFINISHED),
        (&libtest(1, "error: test failed, to rerun pass `--lib`\n"), FAILED_IN_PART),
        (&dart_until("pricing", r#"{"success":null,"type":"done"}"#), UNFINISHED),
        (&dart_until("Cart refunds", r#"{"success":false,"type":"done"}"#), FAILED_IN_PART),
        ("TAP version 13\nok 1 a\n1..1\n# tests 1\n# pass 0\n# fail 1\n", FAILED_IN_PART),
        ("TAP version 13\n# fail 1\nok 1 a\n1..1\n# tests 1\n# fail 0\n", PASSED),
        ("1..1\nok 1\n# Looks like your test exited with 255 just after 1.\n", FAILED_IN_PART),
        ("1..3\nok 1\nBail out! no database\n", FAILED_IN_PART),
        ("1..2\nok 1\nnot ok 2 List#todo is empty\n", FAILED),
        ("1..2\nok 1\nnot ok 2 Stream #skipWhile stops\n", FAILED),
        ("1..2\nok 1\nnot ok 2 later #TODO: soon\n", PASSED),
    ]);
}

#[test]
fn the_totals_and_status_of_each_dotnet_format_count() {
    let trx = |summary: &str| {
        format!(
            "<TestRun id='1'><Results><UnitTestResult testName='a' outcome='Passed'/></Results>{summary}</TestRun>"
        )
    };
    let nunit = |run: &str| format!("<test-run {run}><test-case name='a' result='Passed'/></test-run>");
    let xunit = |totals: &str| {
        format!(
            "<assemblies><assembly test-framework='xUnit.net' {totals}><test name='a' result='Pass'/></assembly></assemblies>"
        )
    };
    check(&[
        (&trx("<ResultSummary outcome='Completed'><Counters total='1'/></ResultSummary>"), PASSED),
        (
            &trx("<ResultSummary outcome='Completed'><Counters total='1' error='1'/></ResultSummary>"),
            FAILED_IN_PART,
        ),
        (&trx("<ResultSummary outcome='Completed'><Counters total='7'/></ResultSummary>"), UNFINISHED),
        (&trx("<ResultSummary outcome='Aborted'/>"), UNFINISHED),
        (&trx("<ResultSummary outcome='InProgress'/>"), UNFINISHED),
        (&nunit("result='Passed' testcasecount='7' total='1'"), PASSED),
        (&nunit("result='Failed'"), FAILED_IN_PART),
        (&nunit("result='Failed' label='Cancelled'"), UNFINISHED),
        (&xunit("total='1' failed='0' errors='0'"), PASSED),
        (&xunit("total='1' failed='0' errors='1'"), FAILED_IN_PART),
        (&xunit(""), UNFINISHED),
    ]);
}

#[test]
fn a_run_in_which_no_test_ran_is_unfinished() {
    check(&[
        (NO_TESTS, UNFINISHED),
        ("<testsuite><testcase name='a'><skipped/></testcase></testsuite>", UNFINISHED),
        ("<test-run><test-case name='a' result='Inconclusive'/></test-run>", UNFINISHED),
        ("<TestRun id='1'><ResultSummary outcome='Completed'/></TestRun>", UNFINISHED),
        ("1..0 # SKIP no database\n", UNFINISHED),
        (r#"{"exitcode": 5, "root": "/shop", "tests": []}"#, UNFINISHED),
        ("{\"Action\":\"skip\",\"Package\":\"shop\"}\n", UNFINISHED),
    ]);
    Sandbox::new().write("junit.xml", NO_TESTS).analyze(&["junit.xml"]).assert_fails(2, "no test ran");
    assert_eq!(statuses(&[("a/TEST-A.xml", NO_TESTS), ("b/TEST-B.xml", NO_TESTS)]), [UNFINISHED; 2]);
    assert_eq!(statuses(&[("e2e.xml", NO_TESTS), ("unit.xml", ONE_PASS)]), [UNFINISHED, PASSED]);
}

#[test]
fn an_empty_class_module_project_or_spec_does_not_spoil_its_run() {
    let trx = |results: &str| format!("<TestRun id='1'><Results>{results}</Results></TestRun>");
    let spec = |digit: &str| format!("results-{}.xml", digit.repeat(32));
    for files in [
        [("TEST-A.xml", NO_TESTS), ("TEST-B.xml", ONE_PASS)],
        [("api/surefire-reports/TEST-A.xml", NO_TESTS), ("core/surefire-reports/TEST-B.xml", ONE_PASS)],
        [("Api/a.trx", &trx("")), ("Core/b.trx", &trx("<UnitTestResult outcome='Passed'/>"))],
        [(&spec("a"), NO_TESTS), (&spec("b"), ONE_PASS)],
    ] {
        assert_eq!(statuses(&files), [PASSED], "{files:?}");
    }
}

#[test]
fn surefire_s_text_file_for_a_class_is_no_run_of_its_own() {
    let text = |tests: u32| {
        format!(
            "Test set: A\nTests run: {tests}, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s - in A\n"
        )
    };
    let (none, one, killed) = (text(0), text(1), real("surefire-killed.dump"));
    let files = [
        ("A.txt", &*none),
        ("TEST-A.xml", NO_TESTS),
        ("B.txt", &one),
        ("TEST-B.xml", ONE_PASS),
        ("1.dump", &killed),
    ];
    assert_eq!(statuses(&files[..4]), [PASSED]);
    assert_eq!(statuses(&files), [UNFINISHED]);
}

fn failsafe(attributes: &str, failures: u32, message: &str) -> String {
    format!(
        "<?xml version='1.0'?><failsafe-summary {attributes}><completed>1</completed><errors>0</errors>\
         <failures>{failures}</failures><failureMessage>{message}</failureMessage></failsafe-summary>"
    )
}

#[test]
fn a_summary_counts_where_it_says_more_than_the_reports_beside_it() {
    let died = "SurefireBooterForkException: The forked VM terminated without properly saying goodbye.";
    let uncaught = "# Created at 2026-03-02T09:14:07.120\njava.lang.OutOfMemoryError: Metaspace\n\
                    \tat org.apache.maven.surefire.booter.ForkedBooter.main(ForkedBooter.java:495)\n";
    for (name, summary, report, expected) in [
        ("failsafe-summary.xml", failsafe("result='null'", 0, ""), ONE_PASS, PASSED),
        ("failsafe-summary.xml", failsafe("result='255'", 1, ""), ONE_FAILURE, FAILED),
        ("failsafe-summary.xml", failsafe("result='255'", 1, ""), ONE_PASS, FAILED_IN_PART),
        ("failsafe-summary.xml", failsafe("result='255'", 3, ""), ONE_FAILURE, FAILED_IN_PART),
        ("failsafe-summary.xml", failsafe("result='255'", 0, died), ONE_PASS, FAILED_IN_PART),
        ("failsafe-summary.xml", failsafe("timeout='true'", 0, ""), ONE_PASS, FAILED_IN_PART),
        ("testng-results.xml", real("testng.xml"), ONE_FAILURE, FAILED),
        ("testng-results.xml", real("testng-tear-down.xml"), ONE_PASS, FAILED),
        ("1-jvmRun1.dumpstream", real("surefire-noise.dumpstream"), ONE_PASS, PASSED),
        ("1-jvmRun1.dumpstream", real("surefire-out-of-memory.dumpstream"), ONE_PASS, FAILED_IN_PART),
        ("1-jvmRun1.dump", real("surefire-killed.dump"), ONE_PASS, UNFINISHED),
        ("1-jvmRun1.dump", uncaught.to_owned(), ONE_PASS, FAILED_IN_PART),
    ] {
        assert_eq!(statuses(&[(name, &summary), ("TEST-shop.CartIT.xml", report)]), [expected], "{summary}");
    }
    let sequence = real("vstest-sequence.xml");
    assert_eq!(statuses(&[("1/Sequence_1.xml", &sequence)]), [FAILED_IN_PART]);
    assert_eq!(
        statuses(&[("1/Sequence_1.xml", &sequence), ("a.trx", &real("vstest-crash.trx"))]),
        [FAILED_IN_PART]
    );
}

#[test]
fn playwright_s_last_run_is_held_against_its_own_reports() {
    let last_run = |status: &str| json!({"status": status, "failedTests": []}).to_string();
    for (last_run, report, expected) in [
        (last_run("passed"), ONE_PASS, &[PASSED][..]),
        (real("playwright-interrupted.last-run.json"), ONE_PASS, &[UNFINISHED]),
        (last_run("timedout"), ONE_PASS, &[FAILED_IN_PART]),
        (last_run("failed"), ONE_PASS, &[FAILED_IN_PART]),
        (last_run("failed"), &real("playwright.json"), &[FAILED]),
        (last_run("failed"), ONE_FAILURE, &[FAILED, FAILED_IN_PART]),
    ] {
        assert_eq!(
            statuses(&[("test-results/.last-run.json", &last_run), ("report", report)]),
            expected,
            "{last_run}"
        );
    }
}

#[test]
fn a_summary_alone_makes_no_pass() {
    let sandbox = Sandbox::new();
    sandbox.write("it/failsafe-summary.xml", failsafe("result='null'", 0, ""));
    sandbox.analyze(&["it"]).assert_fails(2, "failsafe-summary.xml: only sums up a run");
    sandbox
        .write("unit/TEST-A.xml", ONE_PASS)
        .analyze(&["it", "unit"])
        .assert_fails(0, "failsafe-summary.xml");
}

#[test]
fn a_retry_is_a_flake_only_where_the_file_shows_that_it_is_one() {
    let suite = |attributes: &str, name: &str, outcomes: &str| {
        let case = |outcome| {
            let failure = if outcome == 'F' { "<failure message='no stock'/>" } else { "" };
            format!("<testcase classname='shop.CartTest' name='{name}'>{failure}</testcase>")
        };
        format!(
            "<testsuite name='shop.CartTest' {attributes}>{}</testsuite>",
            outcomes.chars().map(case).collect::<String>()
        )
    };
    let gradle = "timestamp='2026-03-02T09:14:07' hostname='runner'";
    let rerun = real("gotestsum-rerun.xml");
    check(&[
        (&suite(gradle, "sums()", "FP"), PASSED),
        (&suite(gradle, "sums", "FFP"), PASSED),
        (&suite(gradle, "sums()", "FF"), FAILED),
        (&suite(gradle, "sums()", "PF"), FAILED),
        (&suite(gradle, "sums()", "PFP"), FAILED),
        (&suite(gradle, "[1] 90", "FP"), FAILED),
        (&suite(gradle, "sums the items", "FP"), FAILED),
        (&suite("", "sums", "FP"), FAILED),
        (&suite("xsi:noNamespaceSchemaLocation='surefire-test-report.xsd'", "sums()", "FP"), FAILED),
        (&rerun, PASSED),
        (&rerun.replace("go.version", "other"), FAILED),
        (&real("gotestsum-count.xml"), FAILED),
    ]);
    let report = Sandbox::new().write("junit.xml", rerun).analyze(&["junit.xml"]).report();
    assert_eq!(report["sources"][0]["tests"], json!({"total": 5, "failed": 0, "skipped": 0}));
    assert_eq!(report["failure"]["flaky_tests"][0]["name"], "TestStock/online");
}

#[test]
fn a_skip_that_repeats_itself_as_a_failure_is_a_skip_if_the_totals_agree() {
    let suite = |totals: &str, children: &str| {
        format!(
            "<testsuite {totals}><testcase name='a'/><testcase name='b'>{children}</testcase></testsuite>"
        )
    };
    let (both, agreeing) = ("<skipped/><failure message='not yet'/>", "failures='0' errors='0' skipped='1'");
    check(&[
        (&suite(agreeing, both), PASSED),
        (&suite(agreeing, "<failure>Skipped: not yet</failure>"), PASSED),
        (&format!("<testsuites {agreeing}>{}</testsuites>", suite("", both)), PASSED),
        (&suite(agreeing, "<failure message='not yet'/>"), FAILED),
        (&suite("failures='1' skipped='1'", both), FAILED),
        (&suite("failures='0' skipped='0'", both), FAILED),
        (&suite("", both), FAILED),
    ]);
}

#[test]
fn plain_text_amid_go_events_is_read() {
    let stream = |lines: &[&str]| {
        let line = |line: &&str| match line.split('|').collect::<Vec<_>>()[..] {
            [action, package, test] => {
                json!({"Action": action, "Package": package, "Test": test}).to_string()
            }
            _ => line.to_string(),
        };
        lines.iter().map(line).collect::<Vec<_>>().join("\n") + "\n"
    };
    let fatal = "fatal error: all goroutines are asleep - deadlock!";
    for (lines, test, words) in [
        (
            &["run|cart|TestA", "run|tax|TestB", fatal, "pass|tax|TestB", "pass|tax|", "fail|cart|"][..],
            json!("TestA"),
            "deadlock",
        ),
        (
            &["run|cart|TestA", "pass|cart|TestA", "pass|cart|", "panic: closed twice"],
            json!(null),
            "closed twice",
        ),
        (
            &["run|cart|TestA", "    cart_test.go:9: no stock", "fail|cart|TestA", "fail|cart|"],
            json!("TestA"),
            "no stock",
        ),
        (&["run|cart|TestA", "pass|cart|TestA", "pass|cart|", "FAIL\ttax\t0.1s"], json!(null), "tax"),
    ] {
        let ran = Sandbox::new().write("test.json", stream(lines)).analyze(&["test.json"]);
        let failure = &ran.report()["failure"];
        assert_eq!((ran.code, &failure["failed_tests"][0]["name"]), (1, &test), "{failure:#}");
        assert!(failure["summary"].as_str().unwrap().contains(words), "{failure:#}");
    }
}
