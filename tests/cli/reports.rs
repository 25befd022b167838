//! Test, SARIF and coverage files as input.

use serde_json::{Value, json};

use crate::support::{RED_LOG, Sandbox};

/// The OASIS schema, as the serde-sarif crate ships it.
const SARIF_SCHEMA: &str = include_str!("data/sarif-2.1.0.schema.json");
const GREEN: &str = "<testsuite name='cart'><testcase name='empty' time='0.5'/></testsuite>";
const POM: &str = "<?xml version='1.0'?><project><modelVersion>4.0.0</modelVersion></project>";

pub fn fixture(path: &str) -> String {
    std::fs::read_to_string(format!("{}/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn report(name: &str) -> String {
    fixture(&format!("reports/{name}"))
}

pub fn suite(cases: &str) -> String {
    format!("<testsuite name='all'>{cases}</testsuite>")
}

pub fn failing(test: &str, message: &str) -> String {
    let place = "classname='tests.test_cart' file='tests/test_cart.py' line='9'";
    format!("<testcase {place} name='{test}'><failure message=\"{message}\"/></testcase>")
}

fn failure_of(text: &str) -> Value {
    let path = "surefire-reports/report";
    Sandbox::new().write(path, text).analyze(&[path]).report()["failure"].take()
}

#[test]
fn each_kind_of_report_fills_its_source() {
    for (name, code, format, field, value) in [
        ("surefire.xml", 1, "junit", "tests", json!({"total": 3, "failed": 1, "skipped": 1})),
        ("go-build-failed.jsonl", 1, "go-test-json", "tests", json!({"total": 1, "failed": 0, "skipped": 0})),
        ("ruff.sarif", 1, "sarif", "findings", json!(3)),
        ("coverage.lcov", 0, "lcov", "coverage", json!({"lines_total": 19, "lines_covered": 13})),
    ] {
        let ran = Sandbox::new().write("artifact", report(name)).analyze(&["artifact"]);
        let source = &ran.report()["sources"][0];
        assert_eq!((ran.code, &source["format"], &source[field]), (code, &json!(format), &value), "{name}");
    }
}

#[test]
fn a_failed_test_is_named() {
    let failure =
        &Sandbox::new().write("jest.json", report("jest.json")).analyze(&["jest.json"]).report()["failure"];
    assert_eq!(failure["kind"], "test_failure");
    assert_eq!(failure["failed_tests"][0]["name"], "applies a discount");
    assert_eq!(failure["failed_tests"][0]["suite"], "cart");
}

#[test]
fn the_way_that_windows_saves_a_report_changes_nothing() {
    for name in ["surefire.xml", "vitest.json", "go-subtests.jsonl", "ruff.sarif", "coverage.lcov"] {
        let read = |file: &str, bytes: Vec<u8>| {
            let ran = Sandbox::new().write(&format!("out/{file}"), bytes).analyze(&["out"]);
            let mut report = ran.report();
            report["sources"][0]["path"].take();
            (ran.code, report["sources"].take(), report["failure"]["message"].take())
        };
        let text = report(name);
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n").replace("time=\"0.", "time=\"0,"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let plain = read(name, text.into());
        assert_eq!(read(&name.to_uppercase(), utf16), plain, "{name}");
        assert_eq!(read(name, windows.into()), plain, "{name}");
    }
}

#[test]
fn a_cut_report_never_exits_zero() {
    let sandbox = Sandbox::new();
    sandbox.write("green.xml", GREEN.replace("</testsuite>", "<testca"));
    let ran = sandbox.analyze(&["green.xml"]);
    assert_eq!((ran.code, &ran.report()["sources"][0]["tests"]["total"]), (2, &json!(1)));
    assert!(ran.stderr.contains("green.xml") && ran.stderr.contains("cut off"), "{ran:?}");
    assert_eq!(
        ran.report()["failure"]["summary"],
        "No test in the report failed, but the evidence is incomplete"
    );
    assert_eq!(ran.report()["root_cause"]["confidence"], "low");

    sandbox
        .write("red.xml", GREEN.replace("</testsuite>", "<testcase name='total'><failure message='no'>at"));
    assert_eq!(sandbox.analyze(&["red.xml"]).code, 1);
}

#[test]
fn a_document_that_is_no_report_is_named_and_skipped() {
    let sandbox = Sandbox::new();
    sandbox.write("out/pom.xml", POM);
    let alone = sandbox.analyze(&["out"]);
    assert!(alone.code == 2 && alone.stderr.contains("pom.xml"), "{alone:?}");

    sandbox.write("out/junit.xml", GREEN);
    let beside = sandbox.analyze(&["out"]);
    assert!(beside.code == 0 && beside.stderr.contains("pom.xml"), "{beside:?}");
}

#[test]
fn one_corrupt_file_does_not_stop_the_others() {
    let sandbox = Sandbox::new();
    sandbox.write("out/a.xml", "<testsuite><testcase></oops>").write("out/b.xml", report("surefire.xml"));
    let ran = sandbox.analyze(&["out"]);
    assert!(
        ran.code != 0 && ran.stderr.contains("a.xml") && ran.stdout.contains("appliesDiscount"),
        "{ran:?}"
    );
}

#[test]
fn a_test_is_diagnosed_by_what_it_died_of() {
    for (path, kind, file, rerun) in [
        (
            "pairs/pytest-assertion.xml",
            "test_failure",
            "test_cart.py",
            "pytest tests/test_cart.py::test_discount",
        ),
        ("pairs/pytest-connection-refused.xml", "network_failure", "stock.py", "pytest 'tests/"),
        (
            "pairs/pytest-timeout.xml",
            "timeout",
            "test_orders.py",
            "pytest tests/test_orders.py::test_order_is_paid",
        ),
        ("pairs/pytest-collection-import-error.xml", "import_error", "payments.py", ""),
        ("reports/jest-load-error.json", "import_error", "checkout.js", ""),
        ("reports/go-build-failed.jsonl", "compilation_error", "cart_test.go", ""),
        (
            "reports/go-timeout.jsonl",
            "timeout",
            "cart_test.go",
            "go test example.com/shop/cart -run '^TestCheckout$'",
        ),
        (
            "reports/surefire.xml",
            "test_failure",
            "CartTest.java",
            "mvn test '-Dtest=com.example.shop.CartTest#applies",
        ),
        ("reports/ruff.sarif", "lint_failure", "checkout.py", ""),
    ] {
        let failure = failure_of(&fixture(path));
        assert_eq!((&failure["kind"], &failure["line"]), (&json!(kind), &Value::Null), "{path}");
        assert!(failure["location"]["file"].as_str().unwrap().ends_with(file), "{failure:#}");
        assert!(failure["rerun"].as_str().unwrap_or_default().starts_with(rerun), "{failure:#}");
        assert!(
            failure["excerpt"].to_string().contains(failure["message"].to_string().trim_matches('"')),
            "{path}"
        );
    }
}

#[test]
fn what_a_test_printed_speaks_only_if_its_failure_says_nothing() {
    let printed =
        "<system-out>ConnectionRefusedError: [Errno 111] Connection refused</system-out></testcase>";
    let kind = |message| {
        failure_of(&suite(&failing("test_sum", message).replace("</testcase>", printed)))["kind"].take()
    };
    assert_eq!(
        [kind(""), kind("Failed"), kind("wrong total")],
        ["network_failure", "network_failure", "test_failure"]
    );
}

#[test]
fn many_tests_of_one_cause_are_one_failure() {
    let refused = (0..200)
        .map(|n| failing(&format!("test_{n}"), "ConnectionRefusedError: [Errno 111] Connection refused"));
    let failure = failure_of(&suite(&(refused.collect::<String>() + &failing("test_sum", "assert 1 == 2"))));
    assert_eq!((&failure["count"], failure["others"].as_array().unwrap().len()), (&json!(200), 1));
    assert_ne!(failure["failed_tests"][0]["fingerprint"], failure["failed_tests"][1]["fingerprint"]);
}

#[test]
fn a_go_parent_fails_through_its_subtest() {
    let tests = failure_of(&report("go-subtests.jsonl"))["failed_tests"].take();
    assert_eq!(
        (tests.as_array().unwrap().len(), &tests[0]["name"]),
        (1, &json!("TestDiscount/over_one_hundred"))
    );
}

#[test]
fn expected_and_actual_are_shown_as_a_diff() {
    let sandbox = Sandbox::new();
    sandbox
        .write("jest.json", report("jest.json"))
        .write("job.log", fixture("logs/javascript/jest-assertion/fail.log"));
    for input in ["jest.json", "job.log"] {
        assert_eq!(
            sandbox.analyze(&[input]).report()["failure"]["comparison"]["diff"],
            json!(["- 900", "+ 990"])
        );
        assert!(sandbox.run(&["report"]).stdout.contains("- 900\n            + 990\n"));
        assert!(
            sandbox
                .run(&["report", "--format", "md"])
                .stdout
                .contains("```diff\n- expected, + actual\n- 900\n")
        );
    }
}

#[test]
fn a_test_that_passed_on_a_retry_is_flaky_and_not_red() {
    let sandbox = Sandbox::new();
    sandbox.write("junit.xml", suite("<testcase name='pays'><flakyFailure message='no answer'/></testcase>"));
    let ran = sandbox.analyze(&["junit.xml"]);
    assert_eq!((ran.code, &ran.report()["triage"]["flaky_suspect"]), (0, &json!(true)));
    assert!(sandbox.run(&["report"]).stdout.contains("flaky: all › pays passed only on a retry"));
}

#[test]
fn a_scanners_own_error_and_its_gravest_finding_are_diagnosed() {
    let sarif = |run: Value| failure_of(&json!({"version": "2.1.0", "runs": [run]}).to_string());
    let tool = json!({"driver": {"name": "scan"}});
    let note = json!({"level": "error", "message": {"text": "write cache: No space left on device"}});
    let invocations = json!([{"executionSuccessful": false, "toolExecutionNotifications": [note]}]);
    assert_eq!(sarif(json!({"tool": tool, "results": [], "invocations": invocations}))["kind"], "disk_full");

    let result = |text, score| json!({"level": "error", "message": {"text": text}, "properties": {"security-severity": score}});
    let failure =
        sarif(json!({"tool": tool, "results": [result("weak hash", "5.0"), result("injection", "9.8")]}));
    assert_eq!([&failure["kind"], &failure["message"]], ["security_finding", "injection"]);
}

#[test]
fn failures_with_a_place_become_sarif_and_code_quality() {
    let sandbox = Sandbox::new();
    sandbox.write("ci/ruff.sarif", report("ruff.sarif"));
    sandbox.write("ci/a.log", RED_LOG).write("ci/b.log", RED_LOG);
    let print = |format| sandbox.run(&["analyze", "ci", "--no-dedup", "--format", format]).json();
    let (sarif, issues) = (print("sarif"), print("gitlab-code-quality"));
    // The schema's pattern for a language has a stray bracket, for which a strict validator refuses it.
    let schema = serde_json::from_str(&SARIF_SCHEMA.replace("{2}]?$", "{2}$")).unwrap();
    jsonschema::validator_for(&schema).unwrap().validate(&sarif).unwrap();
    // GitHub's code scanning asks for both.
    assert!(sarif["runs"][0]["tool"]["driver"]["rules"][0]["fullDescription"]["text"].is_string());
    assert!(sarif["runs"][0]["results"][0]["partialFingerprints"]["primaryLocationLineHash"].is_string());

    let (results, issues) = (sarif["runs"][0]["results"].as_array().unwrap(), issues.as_array().unwrap());
    let places: Vec<_> = issues
        .iter()
        .map(|issue| json!([issue["location"]["path"], issue["location"]["lines"]["begin"]]))
        .collect();
    let file = "shop/checkout.py";
    assert_eq!(json!(places), json!([["src/cart.c", 41], [file, 1], [file, 7], [file, 8]]));
    assert_eq!(results.len(), issues.len());
    for (result, issue) in results.iter().zip(issues) {
        assert_eq!(
            result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            issue["location"]["path"]
        );
        assert_eq!(result["partialFingerprints"]["hound/v1"], issue["fingerprint"]);
        assert_eq!(issues.iter().filter(|it| it["fingerprint"] == issue["fingerprint"]).count(), 1);
    }

    sandbox.write("moved.log", RED_LOG.replace(":41:", ":57:")).analyze(&["moved.log"]);
    let stored = sandbox.run(&["report", "--format", "gitlab-code-quality"]).json();
    assert_eq!(stored[0]["fingerprint"], issues[0]["fingerprint"]);
}

#[test]
fn a_class_that_is_a_file_s_name_stays_whole() {
    let finding =
        |file| format!("<testcase classname='{file}' name='no-tabs'><failure message='a tab'/></testcase>");
    for (class, title) in [
        ("CHANGES.md", "CHANGES.md › no-tabs"),
        ("infra/net.tf", "infra/net.tf › no-tabs"),
        (".env", ".env › no-tabs"),
        ("com.shop.Log", "Log.no-tabs"),
    ] {
        let failure = failure_of(&suite(&finding(class)));
        assert!(failure["summary"].as_str().unwrap().starts_with(title), "{failure:#}");
    }
    let tests = failure_of(&suite(&(finding("a.md") + &finding("b.md"))))["failed_tests"].take();
    assert_ne!(tests[0]["fingerprint"], tests[1]["fingerprint"]);
}
