//! Verdicts, incidents and feedback.

use std::fs;

use serde_json::json;

use crate::memory::{Memory, junit};
use crate::repository::Repository;
use crate::support::{GREEN_LOG, RED_LOG, Ran};

const OFF_BY_TEN: &str = "expected 100 but was 90";
const NO_CART: &str = "the cart is missing";
const OFFLINE: &str = "curl: (6) Could not resolve host: pypi.org\n";

fn total(failure: Option<&str>) -> String {
    junit(&[("total", failure), ("empty", None)])
}

/// A store in which `total` has run on main as the letters say: passed, failed, or failed in another way.
fn after(runs: &str) -> Memory {
    let memory = Memory::new();
    for (number, letter) in (1..).zip(runs.chars()) {
        let failure =
            [('F', OFF_BY_TEN), ('O', NO_CART)].into_iter().find(|it| it.0 == letter).map(|it| it.1);
        memory.analyze(&total(failure), &format!("{number} main c{number}"));
    }
    memory
}

#[test]
fn the_base_branch_decides_the_verdict_on_a_test() {
    for (runs, expected) in [
        ("", "unknown: no earlier commit of main has a run to compare with; analyze one to settle it"),
        ("PPPP", "new: passed in the last 4 runs on main (run 4, run 3, run 2, …)"),
        ("PFF", "broken_on_base: failed this way in the last 2 runs on main (run 3, run 2)"),
        ("PFP", "new: passed in the last run on main (run 3); it was fixed there after run 2"),
        ("FO", "new: failed in run 2 too, but in another way"),
        ("FPFP", "new: passed in the last run on main (run 4); it was fixed there after run 3"),
        ("OPOP", "new: passed in the last run on main (run 4); in run 3 it failed in another way"),
    ] {
        assert_eq!(after(runs).verdict(&total(Some(OFF_BY_TEN)), "99 topic t1"), expected, "{runs}");
    }
}

#[test]
fn failing_and_passing_on_one_commit_excuses_that_failure_and_no_other() {
    let memory = Memory::new();
    memory.analyze(&total(Some(OFF_BY_TEN)), "1 other abc");
    memory.analyze(&total(None), "1 other abc --attempt 2");
    let triage = &memory.analyze(&total(Some(OFF_BY_TEN)), "2 topic def")["triage"];
    assert_eq!([&triage["verdict"], &triage["retry_advised"]], [&json!("flaky"), &json!(true)]);
    assert_eq!(
        triage["verdict_reason"],
        "failed this way in run 1 and passed in run 1 attempt 2, both on commit abc; the change was not examined"
    );
    for run in ["3 topic ghi", "4 other abc"] {
        assert!(memory.verdict(&total(Some(NO_CART)), run).starts_with("new: failed in run 2"), "{run}");
    }
}

#[test]
fn a_pass_on_the_same_commit_counts_only_in_the_same_job_and_environment() {
    let memory = Memory::new();
    memory.analyze(&total(None), "1 topic abc --environment linux --job-name unit");
    for (run, expected) in [
        ("2 topic abc --environment windows --job-name unit", "unknown"),
        ("3 topic abc --environment linux --job-name nightly", "unknown"),
        ("1 topic abc --environment linux --job-name unit", "unknown"),
    ] {
        assert!(memory.verdict(&total(Some(OFF_BY_TEN)), run).starts_with(expected), "{run}");
    }
    // Run 1 is now a matrix with one leg that fails every time.
    let again = "1 topic abc --environment linux --job-name unit --attempt 2";
    assert!(memory.verdict(&total(Some(OFF_BY_TEN)), again).starts_with("unknown"));

    memory.analyze(&total(None), "5 topic def");
    assert_eq!(
        memory.verdict(&total(Some(OFF_BY_TEN)), "6 topic def"),
        "flaky: passed on this same commit, def, in run 5"
    );
}

#[test]
fn a_retry_within_a_run_shows_a_flaky_test() {
    let memory = Memory::new();
    for message in [OFF_BY_TEN, "java.net.ConnectException: Connection refused"] {
        memory.analyze(&total(Some(message)).replace("failure", "flakyFailure"), "1 other abc");
        let expected = "flaky: failed this way and passed on a retry in run 1; the change was not examined";
        assert_eq!(memory.verdict(&total(Some(message)), "2 topic def"), expected, "{message}");
    }
}

#[test]
fn a_run_is_never_evidence_for_itself() {
    let memory = after("P");
    let expected = "new: passed in the last run on main (run 1)";
    for run in ["2 main c2", "2 main c2", "2 main c2 --attempt 2", "3 main c2"] {
        assert_eq!(memory.verdict(&total(Some(OFF_BY_TEN)), run), expected, "{run}");
    }
    assert!(memory.verdict(&total(Some(OFF_BY_TEN)), "4 main c3").starts_with("broken_on_base"));
    assert_eq!(memory.verdict(&total(Some(OFF_BY_TEN)), "2 main c2"), expected);
}

#[test]
fn a_run_is_excused_only_if_every_failure_is() {
    let report =
        after("PF").analyze(&junit(&[("total", Some(OFF_BY_TEN)), ("empty", Some(NO_CART))]), "9 topic t1");
    let (triage, failure) = (&report["triage"], &report["failure"]);
    let reason =
        "empty: passed in the last 2 runs on main (run 2, run 1); the main failure is broken_on_base";
    assert_eq!([&triage["verdict"], &triage["verdict_reason"]], ["new", reason]);
    assert_eq!([&failure["verdict"], &failure["others"][0]["verdict"]], ["broken_on_base", "new"]);
    assert_eq!(
        [&failure["failed_tests"][0]["verdict"], &failure["failed_tests"][1]["verdict"]],
        ["broken_on_base", "new"]
    );
}

#[test]
fn failures_beyond_those_listed_are_not_excused() {
    let names: Vec<_> = (0..201).map(|number| format!("case{number}")).collect();
    let report = |count: usize| {
        junit(&names[..count].iter().map(|it| (it.as_str(), Some(OFF_BY_TEN))).collect::<Vec<_>>())
    };
    let memory = Memory::new();
    memory.analyze(&report(200), "1 main c1");
    assert!(memory.verdict(&report(200), "2 topic t1").starts_with("broken_on_base"));
    assert!(memory.verdict(&report(201), "3 topic t2").contains("may have failures that are not"));
}

#[test]
fn a_green_run_of_something_else_is_not_called_a_pass() {
    let memory = Memory::new();
    memory.analyze(GREEN_LOG, "1 main c1");
    assert_eq!(
        memory.verdict(&total(Some(OFF_BY_TEN)), "2 topic t1"),
        "new: nothing failed in the last run on main (run 1), which may not have included this"
    );
}

#[test]
fn a_failure_outside_the_tests_is_judged_by_its_job() {
    let memory = Memory::new();
    memory.analyze(OFFLINE, "0 main c0");
    assert_eq!(
        memory.verdict(RED_LOG, "8 topic t0"),
        "unknown: the job has no recent green run on main to compare with; \
         analyze a run of this job on main to settle it"
    );
    memory.analyze("BUILD SUCCESSFUL in 2s\n", "1 main c1");
    assert_eq!(memory.verdict(RED_LOG, "2 topic t1"), "new: passed in the last run on main (run 1)");
    assert!(memory.verdict(OFFLINE, "3 topic t2").starts_with("infrastructure"));
    memory.analyze(RED_LOG, "4 main c2");
    let verdict = memory.verdict(RED_LOG, "5 topic t3");
    assert!(verdict.starts_with("broken_on_base"), "{verdict}");
    let one_more =
        format!("{RED_LOG}src/cart.c:42:12: error: 'tax' undeclared (first use in this function)\n");
    assert!(memory.verdict(&one_more, "6 topic t4").starts_with("new"));
    memory.analyze(GREEN_LOG, "7 main c3");
    let shown = memory.sandbox.write("build.log", RED_LOG).run(&[
        "analyze",
        "build.log",
        "--state",
        &memory.location,
    ]);
    assert!(
        shown.stdout.contains("verdict   new: passed in the last run on main (run 7); it was fixed"),
        "{shown:?}"
    );
}

#[test]
fn a_generic_line_excuses_nothing() {
    let silent =
        "##[group]Run ./check.sh\n./check.sh\n##[endgroup]\n##[error]Process completed with exit code 1.\n";
    for content in [silent, "make: *** [Makefile:4: all] Error 2\n", &total(Some(""))] {
        let memory = Memory::new();
        memory.analyze(content, "1 main c1");
        let expected = "unknown: the failure says too little to be matched with earlier runs; \
            a green run on main would settle it";
        assert_eq!(memory.verdict(content, "2 topic t1"), expected, "{content}");
    }
}

#[test]
fn a_log_finds_its_test_in_earlier_reports() {
    let memory = Memory::new();
    memory.analyze(
        r#"<testsuite><testcase classname="tests.test_cart" name="test_total"/></testsuite>"#,
        "1 topic abc",
    );
    let log = "=== short test summary info ===\nFAILED tests/test_cart.py::test_total - assert 90 == 100\n\
        === 1 failed in 0.01s ===\n";
    assert_eq!(memory.verdict(log, "2 topic abc"), "flaky: passed on this same commit, abc, in run 1");
}

#[test]
fn git_names_the_commit_only_when_that_is_what_ran() {
    let memory = Memory::new();
    let repository = Repository::init(&memory.sandbox, "shop", &[]);
    let commit = repository.write("a.c", "1").commit("Start");
    let analyze = |log: &str| {
        memory.sandbox.write("build.log", log);
        memory.run("analyze build.log --repo-dir shop --format json").report()["triage"]["verdict"].take()
    };
    analyze(GREEN_LOG);
    repository.write("a.c", "2");
    assert_eq!(analyze(RED_LOG), "new");
    repository.commit("Break it");
    assert_eq!(analyze(RED_LOG), "new");
    let export = memory.export();
    assert!(export.matches("\"origin\"").count() == 2 && export.matches(&commit).count() == 1, "{export}");
}

#[test]
fn one_artifact_is_one_occurrence_for_each_run_id() {
    let memory = Memory::new();
    memory.sandbox.write(
        ".hound.yml",
        "policy: {recurrence_threshold: 2, severity_overrides: {live: {compilation_error: critical}}}",
    );
    for (run, count) in [("1 main c1", 1), ("1 main c1", 1), ("2 topic c2 --environment live", 2)] {
        let triage = &memory.analyze(RED_LOG, run)["triage"];
        let found = ["occurrence_count", "recurring_incident", "priority"].map(|field| &triage[field]);
        assert_eq!(json!(found), json!([count, count == 2, 3 - count]));
        assert_eq!(triage["is_duplicate_of"].is_string(), count == 2);
    }
    memory.sandbox.write("copy.log", RED_LOG);
    for name in ["build.log", "copy.log"] {
        memory.run(&format!("analyze {name}"));
    }
    assert_eq!(memory.counts(), [3]);
}

#[test]
fn incidents_are_listed_inspected_and_invalidated() {
    let memory = after("FF");
    let key = memory.analyze(&total(Some(OFF_BY_TEN)), "3 topic t1")["triage"]["dedup_key"].take();
    memory.analyze(RED_LOG, "4 topic t2");
    let short = &key.as_str().unwrap()["incident-v2:".len()..][..12];
    let listed = memory.run("incidents list --kind test_failure").stdout;
    assert!(listed.lines().count() == 2 && listed.contains(&format!("{short}  3 ")), "{listed}");
    memory.run("incidents list --limit 1").assert_fails(0, "raise --limit");
    let incident = memory.run(&format!("incidents inspect --json --key {short}")).json();
    assert_eq!(
        json!([incident["branches"], incident["commits"]]),
        json!([["topic", "main"], ["t1", "c2", "c1"]])
    );

    let before = memory.export();
    memory.run(&format!("incidents invalidate --key {short}")).assert_fails(2, "add --yes");
    assert_eq!(memory.run(&format!("incidents invalidate --yes --key {short}")).code, 0);
    Ran::of(memory.command("state import -"), before.as_bytes());
    memory.run(&format!("incidents inspect --key {short}")).assert_fails(2, "no incident");
    assert!(memory.verdict(&total(Some(OFF_BY_TEN)), "5 topic t3").starts_with("new"));
    assert_eq!(memory.counts(), [1, 1]);
}

fn run_of(memory: &Memory, log: &str) -> String {
    memory.sandbox.write("build.log", log);
    memory.run("analyze build.log --format json").json()["runs"][0]["run_id"].as_str().unwrap().to_owned()
}

#[test]
fn a_reviewed_correction_comes_first_until_it_is_rejected() {
    let memory = Memory::new();
    let run = run_of(&memory, RED_LOG);
    for (status, shown) in [("pending", false), ("reviewed", true), ("rejected", false)] {
        let flags = "--root-cause-correction stale-header --actual-owner @shop/c --reviewer Ana";
        assert_eq!(
            memory.run(&format!("feedback record --run-id {run} {flags} --review-status {status}")).code,
            0
        );
        for format in ["text", "markdown", "digest"] {
            let text = memory.run(&format!("analyze build.log --format {format}")).stdout;
            let at = text.find("stale-header").or(text.find("stale\\-header"));
            assert_eq!(at.is_some(), shown, "{text}");
            assert!(at < text.rfind("src/cart.c:41:12"), "{text}");
        }
    }
    let reviewed = memory.run("feedback export --reviewed-only --format jsonl");
    assert_eq!(reviewed.json()["actual_owner"], "@shop/c");
    memory.run("feedback record --run-id absent").assert_fails(2, "no run absent");
}

#[test]
fn feedback_becomes_cases_that_eval_scores() {
    let memory = Memory::new();
    for (log, flags) in [
        (RED_LOG, "--actual-outcome root_cause_confirmed --kind-correct correct"),
        (&format!("the proxy is down\n{OFFLINE}"), "--cause-line 1 --actual-kind config_missing"),
        (OFFLINE, "--actual-outcome false_positive"),
        (GREEN_LOG, "--usefulness useful"),
    ] {
        let ran = memory.run(&format!("feedback record --run-id {} {flags}", run_of(&memory, log)));
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    }
    let run = run_of(&memory, RED_LOG);
    memory.run(&format!("feedback record --run-id {run} --cause-line 9")).assert_fails(2, "only 3 lines");
    fs::remove_file(memory.sandbox.path("build.log")).unwrap();
    memory.run(&format!("feedback record --run-id {run} --cause-line 3")).assert_fails(0, "only its excerpt");

    memory.run("feedback export --candidate-fixtures --output cases").assert_fails(0, "no case for 1 run");
    let figures = memory.run("eval cases --json").json()["figures"].take();
    let found = ["headline", "kind", "green"]
        .map(|name| (figures[name]["percent"].as_f64().unwrap() as u8, &figures[name]["cases"]));
    assert_eq!(json!(found), json!([[66, 3], [50, 2], [0, 1]]));
}

#[test]
fn a_bare_assertion_is_known_by_its_statement() {
    let memory = Memory::new();
    let pytest = |statement: &str, line: u32| {
        format!(
            "<testsuite name=\"pytest\"><testcase classname=\"tests.test_cart\" name=\"test_open\">\
             <failure message=\"assert False\">def test_open():\n&gt;       {statement}\nE       assert False\n\n\
             tests/test_cart.py:{line}: AssertionError</failure></testcase></testsuite>"
        )
    };
    memory.analyze(&pytest("assert is_open", 4), "1 main c1");
    assert!(memory.verdict(&pytest("assert is_open", 9), "2 topic t1").starts_with("broken_on_base"));
    assert!(memory.verdict(&pytest("assert is_empty", 4), "3 topic t2").starts_with("new"));

    let placeless = total(Some("expected true but was false"));
    memory.analyze(&placeless, "4 main c2");
    assert!(memory.verdict(&placeless, "5 topic t3").starts_with("unknown"));
}

#[test]
fn a_pass_on_a_checkout_does_not_excuse_a_first_failure_there() {
    let memory = Memory::new();
    Repository::init(&memory.sandbox, "shop", &[]).write("a.c", "1").commit("Start");
    let verdict = |failure, run: u32| {
        memory.sandbox.write("junit.xml", total(failure));
        let ran = memory.run(&format!("analyze junit.xml --repo-dir shop --format json --run-id {run}"));
        ran.report()["triage"]["verdict"].take()
    };
    verdict(None, 1);
    assert_eq!(verdict(Some(OFF_BY_TEN), 2), "unknown");
}

#[test]
fn a_workflow_is_told_the_verdict_on_all_runs() {
    let memory = Memory::new();
    memory.sandbox.write("offline.log", OFFLINE).write("junit.xml", total(Some(OFF_BY_TEN)));
    for (inputs, expected) in [
        ("offline.log", "verdict=infrastructure\nretry_advised=true\n"),
        ("offline.log junit.xml", "verdict=unknown\nretry_advised=false\n"),
        ("offline.log missing.log", "verdict=unknown\nretry_advised=false\n"),
    ] {
        let mut command = memory.command(&format!("analyze {inputs}"));
        command.env("GITHUB_OUTPUT", "outputs");
        Ran::of(command, b"");
        let outputs = fs::read_to_string(memory.sandbox.path("outputs")).unwrap();
        assert!(outputs.ends_with(expected), "{inputs}: {outputs}");
    }
}
