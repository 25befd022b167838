//! `hound insights`, on either store.

use serde_json::{Value, json};

use crate::memory::{Memory, junit};
use crate::support::Ran;

const BROKEN: &str = "expected 100 but was 90";

fn report(run: usize) -> String {
    let cases = [
        ("steady", None),
        ("wobbly", run.is_multiple_of(2).then_some(BROKEN)),
        ("broken", (run > 3).then_some(BROKEN)),
        ("slow", None),
    ];
    let seconds = if run >= 7 { "2.5" } else { "0.5" };
    junit(&cases).replace(r#""slow" time="0.1""#, &format!(r#""slow" time="{seconds}""#))
}

fn import(memory: &Memory, run: usize) -> Ran {
    memory.sandbox.write("junit.xml", report(run));
    memory.run(&format!(
        "insights import junit.xml --test-runner junit --run-id {run} --branch main --commit c{run}"
    ))
}

fn with_runs(runs: usize) -> Memory {
    let memory = Memory::new();
    for run in 1..=runs {
        let ran = import(&memory, run);
        assert!(ran.code == 0 && ran.stdout.starts_with("recorded 4 test results"), "{ran:?}");
    }
    memory
}

fn names(tests: &Value) -> Vec<&str> {
    tests.as_array().unwrap().iter().map(|test| test["name"].as_str().unwrap()).collect()
}

#[test]
fn rates_and_rankings_follow_the_runs() {
    let memory = with_runs(8);
    assert!(import(&memory, 8).stdout.contains("already has"));
    let stats = memory.run("insights stats shop.CartTest wobbly --json").json();
    let figures = ["runs", "failure_rate", "flip_rate", "flaky", "p95_ms"].map(|field| stats[field].clone());
    assert_eq!(json!(figures), json!([8, 0.5, 1.0, false, 100.0]));
    assert!(memory.run("insights stats CartTest.wobbly --window-days 1").stdout.contains("·✗·✗·✗·✗"));
    assert!(memory.run("insights stats slow").stdout.contains("▂▂▂▂▂▂██"));

    let overview = memory.run("insights stats --json").json();
    let lists = ["flakiest", "most_failing", "duration_regressions"].map(|list| names(&overview[list]));
    assert_eq!(lists, [["wobbly"], ["broken"], ["slow"]]);
    for (sort, first) in [("flakiest", "wobbly"), ("failing", "broken"), ("slowest", "slow")] {
        let list = memory.run(&format!("insights tests --sort {sort} --limit 1 --json")).json();
        assert_eq!((names(&list["tests"]), &list["total"]), (vec![first], &json!(4)));
    }
    assert_eq!(memory.run("insights tests --suite-prefix other --json").json()["total"], 0);
    assert!(memory.run("insights tests --limit 3").stdout.contains("and 1 more"));
}

#[test]
fn history_and_export_give_each_result() {
    let memory = with_runs(3);
    let history = memory.run("insights history wobbly --limit 2 --json").json();
    let failed = &history["results"][1];
    assert_eq!(
        json!([history["total"], history["results"][0]["run_id"], failed["status"], failed["message"]]),
        json!([3, "3", "failed", BROKEN])
    );
    let results = memory.run("insights export").json()["results"].take();
    let failed: Vec<_> = results.as_array().unwrap().iter().filter(|it| it["status"] == "failed").collect();
    assert_eq!(
        (results.as_array().unwrap().len(), json!([failed[0]["name"], failed[0]["commit"]])),
        (12, json!(["wobbly", "c2"]))
    );
    assert_eq!(memory.run("insights export --branch other").json()["results"], json!([]));
}

#[test]
fn an_unknown_name_gets_suggestions_and_no_zeros() {
    Memory::new().run("insights stats wobbly").assert_fails(2, "no test results yet");
    let memory = with_runs(1);
    memory
        .run("insights stats CartTest.wobly --json")
        .assert_fails(2, "did you mean:\n  shop.CartTest::wobbly");
    memory.run("insights history zzz").assert_fails(2, "`hound insights tests` lists them");
    memory.run("insights stats wobbly --branch other").assert_fails(2, "has no result");
}

#[test]
fn analyze_classifies_and_records_nothing() {
    let memory = with_runs(6);
    memory.sandbox.write("junit.xml", report(1));
    assert_eq!(memory.run("insights import junit.xml --run-id 9 --branch copy --commit c2").code, 0);
    memory.sandbox.write("junit.xml", report(7));
    assert_eq!(memory.run("insights import junit.xml --branch pr --commit p1 --environment linux").code, 0);
    let red = junit(&[("steady", Some(BROKEN)), ("fresh", Some(BROKEN))]);
    memory.sandbox.write("junit.xml", report(8).replace(r#""steady""#, r#""spare""#)).write("more.xml", &red);
    let run = memory.run("insights analyze junit.xml more.xml --baseline-ref main --json").json();
    let expected = json!({"likely_regression": 1, "new_failure": 1, "known_failure": 1, "historically_flaky": 1, "passed": 2});
    assert_eq!(run["classification_counts"], expected);
    assert_eq!(run["duration_regressions"][0]["test"], "shop.CartTest::slow");
    let elsewhere = memory.run("insights analyze more.xml --commit p1 --environment windows --json").json();
    assert_eq!(
        elsewhere["classification_counts"],
        json!({"environment_specific": 1, "insufficient_history": 1})
    );
    assert_eq!(memory.run("insights stats --json").json()["runs"], 8);
}

#[test]
fn bad_input_is_named() {
    let memory = Memory::new();
    let whole = report(1);
    memory
        .sandbox
        .write("empty.xml", "")
        .write("cut.xml", &whole[..whole.len() - 40])
        .write("junit.xml", &whole);
    memory.run("insights import junit.xml empty.xml").assert_fails(2, "empty.xml: is empty");
    assert_eq!(memory.run("insights stats --json").json()["runs"], 0);
    memory.run("insights import cut.xml").assert_fails(2, "cut.xml: the file is corrupt");
    memory.run("insights tests --history-db junit.xml").assert_fails(3, "the store junit.xml");
    memory.run("insights analyze junit.xml --history-db cut.xml").assert_fails(3, "the store cut.xml");
}
