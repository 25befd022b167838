//! Whether a run has passed, has failed or is unfinished, on real tools' output in `fixtures/endings`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

const JOB: &str = "Current runner version: '2.330.0'\n";
const STEP: &str = "##[group]Run ./ci\n./ci\nshell: /usr/bin/bash -e {0}\n##[endgroup]\n";
const STEP_FAILED: &str = "##[error]Process completed with exit code 1.\n";
const JOB_END: &str = "Post job cleanup.\nCleaning up orphan processes\n";

fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{}/fixtures/endings/{name}.log", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn analyze(log: &str) -> Ran {
    Sandbox::new().write("job.log", log).analyze(&["job.log"])
}

/// The exit code and `meta.status`.
fn status(log: &str) -> (i32, String) {
    let ran = analyze(log);
    (ran.code, ran.report()["meta"]["status"].as_str().unwrap().to_owned())
}

/// The log up to the end of the first line that holds `text`.
fn cut_after<'a>(log: &'a str, text: &str) -> &'a str {
    let at = log.find(text).unwrap();
    &log[..=at + log[at..].find('\n').unwrap()]
}

/// The run's verdict when `on_base` was the last run on main.
fn verdict(on_base: &str, on_change: &str) -> Value {
    let sandbox = Sandbox::new();
    let mut verdict = Value::Null;
    for (log, branch, commit) in [(on_base, "main", "aaaaaaa"), (on_change, "discount", "bbbbbbb")] {
        let labels = ["--run-id", commit, "--branch", branch, "--commit", commit, "--base-branch", "main"];
        let ran = sandbox
            .write("job.log", log)
            .run(&[&["analyze", "job.log", "--format", "json"], &labels[..]].concat());
        verdict = ran.report()["triage"]["verdict"].take();
    }
    verdict
}

#[test]
fn closing_totals_are_a_pass_and_count_the_tests() {
    for (tool, total, skipped) in
        [("pytest", 6, 1), ("jest", 3, 0), ("vitest", 3, 0), ("mocha", 3, 0), ("cargo", 2, 0)]
    {
        let ran = analyze(&fixture(&format!("{tool}-passed")));
        let report = ran.report();
        assert_eq!((ran.code, &report["meta"]["status"]), (0, &json!("passed")), "{tool}");
        assert_eq!(
            report["sources"][0]["tests"],
            json!({"total": total, "failed": 0, "skipped": skipped}),
            "{tool}"
        );
    }
}

#[test]
fn a_log_with_no_sign_either_way_is_no_pass() {
    let after_the_tests = fixture("pytest-passed") + "Building the image\n";
    let cargo = fixture("cargo-passed");
    for log in [
        "cc -c cart.c\ncc cart.o -o shop\n",
        "added 212 packages in 3s\n",
        // `go test` prints nothing else while the next package runs.
        "ok  \texample.com/shop/cart\t0.004s\n",
        cut_after(&cargo, "test result: ok"),
        &after_the_tests,
    ] {
        assert_eq!(status(log), (0, "no_failure_seen".into()), "{log}");
    }
    let ran = Sandbox::new().write("job.log", "cc -c cart.c\n").run(&["analyze", "job.log", "--no-dedup"]);
    assert_eq!(ran.stdout, "- no failure seen in job.log, and no sign of a pass\n");
}

#[test]
fn a_tool_that_began_and_never_ended_is_unfinished() {
    analyze(&fixture("pytest-died-quietly"))
        .assert_fails(2, "job.log: pytest was running at line 1, and never ended");
    for (tool, last) in [
        ("jest", "PASS "),
        ("vitest", " RUN "),
        ("mocha", "✔"),
        ("cargo", "Compiling"),
        ("cargo", "running 1"),
    ] {
        assert_eq!(
            status(cut_after(&fixture(&format!("{tool}-passed")), last)),
            (2, "unfinished".into()),
            "{tool}"
        );
    }
    analyze(&fixture("pytest-none")).assert_fails(2, "no test ran");
}

#[test]
fn of_two_sessions_side_by_side_both_must_end() {
    let whole = fixture("pytest-passed");
    assert_eq!(status(&[cut_after(&whole, "collected"), &whole].concat()), (2, "unfinished".into()));
}

#[test]
fn a_mark_of_failure_makes_a_cut_log_red() {
    let ran = analyze(&fixture("pytest-died"));
    let report = ran.report();
    assert_eq!(
        (ran.code, &report["failure"]["kind"], &report["meta"]["incomplete"]),
        (1, &json!("test_failure"), &json!(true))
    );
    assert!(report["failure"]["message"].as_str().unwrap().starts_with("tests/test_cart.py .F.s"));

    let passing = "test cart::empty ... ok\n".repeat(30);
    for log in [
        "Randomized with seed 1\n.....F....\n".to_owned(),
        format!("running 90 tests\ntest cart::total ... FAILED\n{passing}"),
    ] {
        assert_eq!(status(&log), (1, "failed".into()), "{log}");
    }
}

#[test]
fn a_job_has_passed_only_once_its_runner_closes_it() {
    let steps = [JOB, STEP, &fixture("pytest-passed")].concat();
    assert_eq!(status(&[&steps, JOB_END].concat()), (0, "passed".into()));
    let whole = [&steps, JOB_END].concat();
    for log in [
        steps.clone(),
        format!("{steps}Post job cleanup.\n"),
        format!("{whole}{steps}"),
        format!("{steps}{whole}"),
        "Running with gitlab-runner 17.5.0\n$ make\ncc -c cart.c\n".to_owned(),
    ] {
        assert_eq!(status(&log), (2, "unfinished".into()), "{log}");
    }
}

#[test]
fn a_cut_log_does_not_make_the_failure_on_its_commit_flaky() {
    let (failing, sandbox) =
        ([JOB, STEP, &fixture("pytest-failed"), STEP_FAILED, JOB_END].concat(), Sandbox::new());
    let run = |log: &str, attempt| {
        let labels = ["--run-id", "7", "--attempt", attempt, "--branch", "discount", "--commit", "bbbbbbb"];
        sandbox
            .write("job.log", log)
            .run(&[&["analyze", "job.log", "--format", "json"], &labels[..]].concat())
    };
    assert_eq!(run(cut_after(&failing, "collected"), "1").code, 2);
    assert_eq!(run("Setting up\n", "2").code, 0);
    assert_eq!(run(&failing, "3").report()["triage"]["verdict"], "unknown");
}

#[test]
fn a_runner_that_stopped_at_a_known_failure_is_not_excused() {
    for tool in ["pytest", "jest", "vitest", "mocha", "cargo"] {
        let (whole, stopped) = (fixture(&format!("{tool}-failed")), fixture(&format!("{tool}-stopped")));
        assert_eq!(verdict(&whole, &whole), "broken_on_base", "{tool}");
        assert_eq!(verdict(&stopped, &stopped), "unknown", "{tool}");
    }
    let step = |script: &str| {
        [&STEP.replace("./ci", script), &fixture("mocha-failed"), STEP_FAILED, JOB_END].concat()
    };
    assert_eq!(verdict(&step("npm test"), &step("npm test")), "broken_on_base");
    assert_eq!(verdict(&step("npm test"), &step("npm test -- --bail")), "unknown");
}

#[test]
fn each_diagnostic_of_a_list_is_judged() {
    let list = |second| {
        format!("app.py:1:8: F401 `os` imported but unused\napp.py:9:5: {second}\nFound 2 errors.\n")
    };
    let (known, other) = (list("F821 Undefined name `rate`"), list("F821 Undefined name `tax`"));
    assert_eq!(verdict(&known, &known), "broken_on_base");
    assert_eq!(verdict(&known, &other), "unknown");
    let ran = Sandbox::new().write("job.log", &known).run(&["analyze", "job.log", "--no-dedup"]);
    assert_eq!(ran.stdout.matches("F821").count(), 1, "{ran:?}");
}

#[test]
fn a_failure_after_a_known_one_is_listed_and_not_excused() {
    for (base, change, shown) in [
        ("make-nested", "make-test-and-compile", "undeclared"),
        ("make-nested", "make-test-and-lint", "F401"),
        ("make-nested", "make-test-and-prices", "prices.csv is older than stock.csv"),
        ("make-nested", "make-test-and-silent", "silent"),
        ("tox-test", "tox-test-and-silent", "prices"),
    ] {
        let (base, change) = (fixture(base), fixture(change));
        assert_eq!(analyze(&base).report()["failure"]["others"], json!([]));
        let failure = analyze(&change).report()["failure"].take();
        let others = failure["others"].as_array().unwrap();
        let messages: Vec<_> = [&failure]
            .into_iter()
            .chain(others)
            .map(|failure| failure["message"].as_str().unwrap())
            .collect();
        assert!(
            messages.len() == 2 && messages.iter().any(|message| message.contains(shown)),
            "{messages:?}"
        );
        // The base never came as far as the second failure, so that is not known to be new.
        assert_eq!(verdict(&base, &change), "unknown", "{shown}");
        // What no rule knows says too little to be recognised again.
        let on_both = if ["undeclared", "F401"].contains(&shown) { "broken_on_base" } else { "unknown" };
        assert_eq!(verdict(&change, &change), on_both, "{shown}");
    }
}

#[test]
fn the_end_of_a_job_is_no_pass_where_the_runners_marks_are_missing() {
    let copied = |output: &str| status(&format!("{JOB}Run ./ci\n{output}{JOB_END}"));
    let failure = "cart.c:4:9: error: 'rate' undeclared\nError: Process completed with exit code 1.\n";
    assert_eq!(copied(failure), (1, "failed".into()));
    assert_eq!(copied("building\n"), (0, "no_failure_seen".into()));
}
