//! Logs and reports of one job, read together.

use serde_json::{Value, json};

use crate::reports::{failing, fixture, suite};
use crate::support::{GREEN_LOG, RED_LOG, Sandbox};

/// A folder of `fixtures/logs`, and a report that the same tests wrote.
const PAIRS: &[(&str, &str)] = &[
    ("python/pytest-assertion", "pairs/pytest-assertion.xml"),
    ("python/pytest-collection-import-error", "pairs/pytest-collection-import-error.xml"),
    ("python/pytest-connection-refused", "pairs/pytest-connection-refused.xml"),
    ("python/pytest-fixture-error", "pairs/pytest-fixture-error.xml"),
    ("python/pytest-rerun", "reports/pytest-reruns.xml"),
    ("python/pytest-several-failures", "pairs/pytest-several-failures.xml"),
    ("python/pytest-timeout", "pairs/pytest-timeout.xml"),
    ("javascript/jest-assertion", "reports/jest.json"),
    ("javascript/jest-assertion", "pairs/jest-assertion.xml"),
    ("javascript/jest-suite-fails-to-load", "reports/jest-load-error.json"),
    ("javascript/vitest-assertion", "reports/vitest.json"),
    ("javascript/vitest-assertion", "pairs/vitest-assertion.xml"),
    ("javascript/mocha-assertion", "reports/mocha.json"),
    ("javascript/mocha-assertion", "reports/mocha.tap"),
    ("javascript/mocha-assertion", "pairs/mocha-assertion.xml"),
    ("ruby/rspec-expectation", "reports/rspec.json"),
    ("ruby/rspec-load-error", "reports/rspec-load-error.json"),
    ("php/phpunit-assertion", "pairs/phpunit-assertion.xml"),
    ("go/test-subtests", "reports/go-subtests.jsonl"),
    ("go/test-panic", "pairs/go-test-panic.json"),
    ("go/test-build-failed", "reports/go-build-failed.jsonl"),
    ("rust/libtest-assertion", "reports/libtest.jsonl"),
    ("rust/libtest-assertion", "pairs/rust-libtest-assertion.xml"),
    ("rust/nextest-two-failures", "reports/nextest.xml"),
    ("jvm/surefire-assertion", "reports/surefire.xml"),
    ("jvm/surefire-exception", "pairs/jvm-surefire-exception.xml"),
    ("cpp/googletest-assertion", "reports/googletest.xml"),
    ("cpp/ctest-assertion", "reports/ctest.xml"),
];

fn log(folder: &str) -> String {
    fixture(&format!("logs/{folder}/fail.log"))
}

fn fingerprints(report: &Value) -> (String, Vec<String>) {
    let tests = report["failure"]["failed_tests"].as_array().unwrap();
    let mut tests: Vec<_> = tests.iter().map(|test| test["fingerprint"].to_string()).collect();
    tests.sort();
    (report["triage"]["dedup_key"].to_string(), tests)
}

/// The paths of each run's sources.
fn runs(sandbox: &Sandbox, paths: &[&str]) -> Vec<Vec<String>> {
    let path = |source: &Value| source["path"].as_str().unwrap().replace('\\', "/");
    let paths_of = |run: &Value| run["analysis"]["sources"].as_array().unwrap().iter().map(path).collect();
    sandbox.analyze(paths).json()["runs"].as_array().unwrap().iter().map(paths_of).collect()
}

fn pytest_log(test: &str, message: &str) -> String {
    format!("FAILED tests/test_cart.py::{test} - {message}\n==== 1 failed in 0.10s ====\n")
}

fn missing(report: &Value) -> String {
    report["analysis"]["missing_information"].to_string()
}

#[test]
fn a_log_and_its_report_are_one_run_with_the_fingerprints_of_either() {
    for (folder, report) in PAIRS {
        let sandbox = Sandbox::new();
        sandbox.write("job.log", log(folder)).write("report", fixture(report));
        let [logged, reported] = ["job.log", "report"].map(|path| sandbox.analyze(&[path]).report());
        let both = sandbox.analyze(&["report", "job.log"]);
        let joined = both.report();
        assert_eq!((both.code, both.logs()), (1, vec!["job.log".to_owned()]), "{report}");
        assert_eq!(fingerprints(&logged), fingerprints(&reported), "{report}");
        assert_eq!(fingerprints(&logged), fingerprints(&joined), "{report}");
        assert_eq!(logged["failure"]["kind"], reported["failure"]["kind"], "{report}");
        assert_eq!(logged["failure"]["line"], joined["failure"]["line"], "{report}");
    }
}

#[test]
fn a_report_supplies_the_message_that_gradle_leaves_out() {
    let sandbox = Sandbox::new();
    sandbox.write("ci/job.log", log("jvm/gradle-test-assertion"));
    sandbox.write("ci/test-results/TEST-CartTest.xml", fixture("pairs/jvm-gradle-test-assertion.xml"));
    let failure = &sandbox.analyze(&["ci"]).report()["failure"];
    assert_eq!((&failure["line"], &failure["comparison"]["actual"]), (&json!(13), &json!("1980")));
    assert_eq!(failure["failed_tests"].as_array().unwrap().len(), 1);
}

#[test]
fn a_report_names_the_test_that_a_timeout_caught() {
    let sandbox = Sandbox::new();
    sandbox
        .write("ci/job.log", log("go/test-timeout"))
        .write("ci/go.json", fixture("reports/go-timeout.jsonl"));
    let reports = ["ci/job.log", "ci/go.json", "ci"].map(|path| sandbox.analyze(&[path]).report());
    assert!(reports.iter().all(|report| report["triage"]["dedup_key"] == reports[0]["triage"]["dedup_key"]));
    assert_eq!(reports[2]["failure"]["failed_tests"][0]["name"], "TestCheckout");
}

#[test]
fn a_test_that_the_report_calls_flaky_is_no_failure_of_the_log() {
    let sandbox = Sandbox::new();
    sandbox
        .write("ci/job.log", log("javascript/playwright-assertion"))
        .write("ci/e2e.json", fixture("reports/playwright.json"));
    let failure = &sandbox.analyze(&["ci"]).report()["failure"];
    assert_eq!((failure["failed_tests"].as_array().unwrap().len(), &failure["others"]), (1, &json!([])));
    assert_eq!(failure["flaky_tests"][0]["name"], "loads the rates");
}

#[test]
fn a_linters_findings_are_not_listed_twice() {
    let sandbox = Sandbox::new();
    sandbox
        .write("ci/job.log", log("python/ruff-check"))
        .write("ci/ruff.sarif", fixture("reports/ruff.sarif"));
    let [alone, joined] = ["ci/job.log", "ci"].map(|path| sandbox.analyze(&[path]));
    assert_eq!(joined.logs().len(), 1);
    assert_eq!(joined.report()["failure"]["others"], alone.report()["failure"]["others"]);
}

#[test]
fn in_a_matrix_each_report_finds_its_log() {
    let sandbox = Sandbox::new();
    // By the test's name, then by its message, whatever the files are called.
    for (log, report, test, message) in [
        ("a", "z", "test_tax", "assert 1 == 2"),
        ("b", "y", "test_sum", "assert 1 == 2"),
        ("c", "x", "test_sum", "assert 3 == 4"),
    ] {
        sandbox.write(&format!("named/{log}.log"), pytest_log(test, message));
        sandbox.write(&format!("named/{report}.xml"), suite(&failing(test, message)));
    }
    let expected = [["a", "z"], ["b", "y"], ["c", "x"]];
    let expected =
        expected.map(|[log, report]| vec![format!("named/{log}.log"), format!("named/{report}.xml")]);
    assert_eq!(runs(&sandbox, &["named"]), expected);

    // By the path, where the failures are the same.
    for version in ["3.11", "3.12"] {
        sandbox.write(&format!("same/logs/test ({version}).log"), pytest_log("test_sum", "assert 1 == 2"));
        sandbox
            .write(&format!("same/junit-{version}/junit.xml"), suite(&failing("test_sum", "assert 1 == 2")));
    }
    let expected = ["3.11", "3.12"]
        .map(|it| vec![format!("same/logs/test ({it}).log"), format!("same/junit-{it}/junit.xml")]);
    assert_eq!(runs(&sandbox, &["same"]), expected);
}

#[test]
fn a_report_that_no_log_can_claim_is_a_run_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.write("junit.xml", suite(&failing("test_sum", "assert 1 == 2")));
    sandbox.write("other.log", pytest_log("test_tax", "assert 3 == 4"));
    sandbox.write("a.log", GREEN_LOG).write("b.log", GREEN_LOG);
    assert_eq!(runs(&sandbox, &["other.log", "junit.xml"]).len(), 2);
    assert_eq!(runs(&sandbox, &["a.log", "b.log", "junit.xml"]).len(), 3);
}

#[test]
fn the_files_of_one_surefire_run_are_one_run() {
    let sandbox = Sandbox::new();
    for class in 0..40 {
        let failure = if class < 10 {
            ""
        } else {
            "<error message='Connection refused' type='java.net.ConnectException'/>"
        };
        let case = format!("<testcase classname='shop.C{class}Test' name='runs'>{failure}</testcase>");
        sandbox.write(&format!("target/surefire-reports/TEST-shop.C{class}Test.xml"), suite(&case));
    }
    let ran = sandbox.analyze(&["target"]);
    assert_eq!(ran.logs(), ["target/surefire-reports/TEST-shop.C10Test.xml"]);
    assert_eq!(
        (&ran.report()["failure"]["count"], ran.report()["sources"].as_array().unwrap().len()),
        (&json!(30), 40)
    );
}

#[test]
fn either_side_makes_the_run_red_and_the_disagreement_is_stated() {
    let sandbox = Sandbox::new();
    sandbox.write("build/job.log", RED_LOG).write("build/junit.xml", suite("<testcase name='test_sum'/>"));
    let ran = sandbox.analyze(&["build"]);
    assert_eq!((ran.code, ran.logs().len(), &ran.report()["failure"]["line"]), (1, 1, &json!(3)));
    assert!(missing(&ran.report()).contains("Every test in the reports passed"));

    sandbox
        .write("tee/job.log", GREEN_LOG)
        .write("tee/junit.xml", suite(&failing("test_sum", "assert 1 == 2")));
    let ran = sandbox.analyze(&["tee"]);
    assert_eq!((ran.code, ran.logs().len(), &ran.report()["failure"]["line"]), (1, 1, &Value::Null));
    assert!(missing(&ran.report()).contains("The log shows no failure, but its report does"));

    sandbox.write("tee/junit.xml", "<testsuite><testcase name='test_sum'/><testca");
    assert_eq!(sandbox.analyze(&["tee"]).code, 2);
}

#[test]
fn a_log_gains_the_tests_that_only_its_report_has() {
    let sandbox = Sandbox::new();
    sandbox.write("ci/job.log", pytest_log("test_sum", "assert 1 == 2"));
    sandbox.write(
        "ci/junit.xml",
        suite(&(failing("test_tax", "assert 3 == 4") + &failing("test_sum", "assert 1 == 2"))),
    );
    let failure = &sandbox.analyze(&["ci"]).report()["failure"];
    assert_eq!((&failure["line"], &failure["failed_tests"][0]["name"]), (&json!(1), &json!("test_sum")));
    assert_eq!(failure["others"][0]["failed_tests"][0], failure["failed_tests"][1]);
    assert_eq!(failure["failed_tests"][1]["name"], "test_tax");
}
