//! Tests that share a name are different tests, and one test is the same in its log and in its report.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::memory::Memory;
use crate::reports::{fixture, suite};
use crate::repository::Repository;
use crate::support::Sandbox;

/// Each folder of `fixtures/namesakes`, with the outputs that its runner gave.
fn runners() -> Vec<(String, Vec<&'static str>)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/namesakes");
    let folders = root.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let runners: Vec<_> = folders
        .map(|folder| {
            let outputs =
                ["log", "report"].into_iter().filter(|output| folder.join(format!("a.{output}")).exists());
            (folder.file_name().unwrap().to_str().unwrap().to_owned(), outputs.collect())
        })
        .collect();
    assert!(runners.len() >= 15);
    runners
}

fn output(runner: &str, broken: &str, output: &str) -> String {
    fixture(&format!("namesakes/{runner}/{broken}.{output}"))
}

fn tests(report: &Value) -> &Vec<Value> {
    report["failure"]["failed_tests"].as_array().unwrap()
}

/// How many failed tests of `change` are excused, after `base` failed on the base branch.
fn excused(base: &str, change: &str) -> usize {
    let memory = Memory::new();
    memory.analyze(base, "1 main c1");
    excused_in(&memory, change)
}

fn excused_in(memory: &Memory, change: &str) -> usize {
    let report = memory.analyze(change, "2 feature c2 --base-branch main");
    assert!(!tests(&report).is_empty(), "{change}");
    tests(&report).iter().filter(|test| test["verdict"] == "broken_on_base").count()
}

#[test]
fn namesakes_are_each_listed_once() {
    for (runner, outputs) in runners() {
        let sandbox = Sandbox::new();
        outputs.iter().for_each(|name| _ = sandbox.write(name, output(&runner, "ab", name)));
        for inputs in outputs.chunks(1).chain([&outputs[..]]) {
            let report = sandbox.analyze(inputs).report();
            let fingerprints: HashSet<_> =
                tests(&report).iter().map(|test| test["fingerprint"].to_string()).collect();
            assert_eq!((tests(&report).len(), fingerprints.len()), (2, 2), "{runner} {inputs:?}");
            let others = report["failure"]["others"].as_array().unwrap();
            assert!(
                others.len() == 1 && others[0]["summary"] != report["failure"]["summary"],
                "{runner} {inputs:?}"
            );
        }
    }
}

#[test]
fn a_test_is_excused_by_its_own_failure_in_any_output_and_never_by_a_namesakes() {
    let mut wrong = Vec::new();
    for (runner, outputs) in runners() {
        for (before, after) in
            outputs.iter().flat_map(|before| outputs.iter().map(move |after| (before, after)))
        {
            for (base, change, expected) in [("a", "b", 0), ("b", "ab", 1)] {
                let found = excused(&output(&runner, base, before), &output(&runner, change, after));
                if found != expected {
                    wrong.push(format!("{runner}: {base}.{before} excuses {found} of {change}.{after}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_quarantine_of_the_name_that_the_gate_prints_holds_no_namesake() {
    let sandbox = Sandbox::new();
    let git = Repository::init(&sandbox, "project", &[]);
    git.write(".hound/gate.yml", "version: '1.0'\nrules: {new_failure: block}\n").commit("Start");
    let gate = |text: String, quarantine: &Value| {
        sandbox
            .write("tests.log", text)
            .write("quarantine.yml", json!({"version": "1.0", "quarantine": quarantine}).to_string());
        let words =
            "gate tests.log --repo-dir project --baseline-ref main --quarantine quarantine.yml --format json";
        sandbox.run(&words.split(' ').collect::<Vec<_>>())
    };
    for (runner, outputs) in runners() {
        let name = outputs[0];
        let found = gate(output(&runner, "a", name), &json!([])).json();
        let failure = &found["reasons"][0]["evidence"]["failures"][0];
        let entry = json!([{"test": failure["test"], "fingerprint": failure["fingerprint"], "owner": "@shop", "expires": "2999-01-01"}]);
        let codes = ["a", "b"].map(|broken| gate(output(&runner, broken, name), &entry).code);
        assert_eq!(codes, [0, 1], "{runner} {entry}");
    }
}

#[test]
fn build_tools_say_which_project_a_test_is_of() {
    let gradle = |task: &str, method: &str| {
        format!(
            "> Task {task} FAILED\n\nCartTest > {method} > [1] 5 FAILED\n    java.lang.IllegalStateException at CartTest.java:9\n\n\
             2 tests completed, 1 failed\n\nBUILD FAILED in 2s\n"
        )
    };
    let maven = |module: &str| {
        fixture("logs/jvm/surefire-assertion/fail.log")
            .replace("on project shop:", &format!("on project {module}:"))
    };
    let npm = |package: &str| {
        output("mocha-folders", "a", "log")
            + &format!(
                "npm error Lifecycle script `test` failed with error:\nnpm error code 1\nnpm error workspace {package}@1.0.0\n"
            )
    };
    for (one, other) in [
        (gradle(":a:test", "sums(int)"), gradle(":b:test", "sums(int)")),
        (gradle(":a:test", "sums(int)"), gradle(":a:test", "rounds(int)")),
        (maven("billing"), maven("stock")),
        (npm("@shop/web"), npm("@shop/api")),
    ] {
        assert_eq!((excused(&one, &one), excused(&one, &other)), (1, 0), "{other}");
    }
}

#[test]
fn one_class_in_two_modules_is_two_tests() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", "[INFO] BUILD FAILURE\n");
    for module in ["billing", "stock"] {
        sandbox.write(
            &format!("{module}/target/surefire-reports/TEST-CartTest.xml"),
            fixture("reports/surefire.xml"),
        );
    }
    let found = sandbox.analyze(&["billing", "stock"]).json();
    let reports = found["runs"].as_array().unwrap().iter().map(|run| &run["analysis"]);
    let projects: Vec<_> = reports.map(|report| tests(report)[0]["project"].as_str().unwrap()).collect();
    assert_eq!(projects, ["billing/", "stock/"]);
}

#[test]
fn a_record_without_an_identity_excuses_only_the_test_that_its_id_proves() {
    for runner in ["pytest-folders", "pytest-parameters", "go-packages", "nextest-crates"] {
        for (change, expected) in [("a", 1), ("b", 0)] {
            let memory = Memory::new();
            memory.analyze(&output(runner, "a", "report"), "1 main c1");
            memory.sql("UPDATE hound_failures SET fingerprint = substr(fingerprint, 1, 64)");
            assert_eq!(excused_in(&memory, &output(runner, change, "report")), expected, "{runner} {change}");
        }
    }
}

#[test]
fn a_go_tests_way_to_fail_is_not_its_first_log_line() {
    let log = |last: &str| {
        format!(
            "--- FAIL: TestSum (0.00s)\n    sum_test.go:4: opening the ledger\n    sum_test.go:9: {last}\n\
             FAIL\nFAIL\texample.com/shop\t0.01s\nFAIL\n"
        )
    };
    let (closed, empty) = (log("the ledger is closed"), log("the ledger is empty"));
    assert_eq!((excused(&closed, &closed), excused(&closed, &empty)), (1, 0));
}

#[test]
fn a_label_is_not_taken_for_the_message() {
    let go = "=== RUN   TestSum\n    sum_test.go:7: the ledger is closed\n--- FAIL: TestSum (0.00s)\n";
    for (inside, assertion) in [
        (format!("<failure message='Failed'>{go}</failure>"), "sum_test.go:7: the ledger is closed"),
        (
            format!("<failure message='Failed'/><system-out>{go}</system-out>"),
            "sum_test.go:7: the ledger is closed",
        ),
        ("<failure message='Test failed'>the ledger is closed</failure>".into(), "the ledger is closed"),
        ("<failure message='TestSum'>the ledger is closed</failure>".into(), "the ledger is closed"),
        (
            "<failure message='Failed'>=== RUN   TestSum\n--- FAIL: TestSum (0.00s)\n</failure>".into(),
            "failed without a message",
        ),
        ("<failure message='Test failure'/>".into(), "failed without a message"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(
            "r.xml",
            suite(&format!("<testcase classname='shop/sum' name='TestSum'>{inside}</testcase>")),
        );
        assert_eq!(tests(&sandbox.analyze(&["r.xml"]).report())[0]["assertion"], assertion, "{inside}");
    }
}
