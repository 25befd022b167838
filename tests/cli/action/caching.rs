//! History outlives the runner, through the Actions cache.

use std::fs;

use serde_json::{Value, json};

use super::runner::{Runner, hound};
use crate::support::RED_LOG;

const HISTORY: &str = "hound-history-";
const RED: &str = r#"<testsuite><testcase classname="cart" name="test_total">
<failure message="assert 90 == 100">E   assert 90 == 100</failure></testcase></testsuite>"#;
const GREEN: &str = r#"<testsuite><testcase classname="cart" name="test_total"/></testsuite>"#;

fn runner() -> Runner {
    let runner = Runner::new();
    runner.write("red.xml", RED).write("green.xml", GREEN);
    runner
}

/// The second step prints how often the incident was seen.
fn steps(log: &str) -> [Value; 2] {
    let count = r#"grep -o '"occurrence_count": *[0-9]*' "$REPORT" | tr -d '" '"#;
    [
        hound("hound", json!({"log": log, "fail": true})),
        json!({"if": "always()", "run": count, "env": {"REPORT": "${{ steps.hound.outputs.report }}"}}),
    ]
}

#[test]
#[ignore = "needs act"]
fn a_pull_request_knows_its_own_runs_and_the_base_branchs_latest() {
    let runner = runner();
    runner.push(&steps("red.xml")).assert_outcomes(&[("hound", false)]);
    let first = runner.pull_request("shop/shop", &steps("red.xml"));
    assert_eq!(first.output("hound", "verdict"), "broken_on_base");

    runner.push(&steps("green.xml"));
    let second = runner.pull_request("shop/shop", &steps("red.xml"));
    assert_eq!(second.output("hound", "verdict"), "new");
    second.assert_says("occurrence_count:3");
}

#[test]
#[ignore = "needs act"]
fn a_fork_reads_the_history_and_saves_none() {
    let runner = runner();
    runner.push(&steps("green.xml"));
    let job = runner.pull_request("stranger/shop", &steps("red.xml"));
    assert_eq!(job.output("hound", "verdict"), "new");
    assert_eq!(runner.cached(HISTORY).len(), 1);
}

#[test]
#[ignore = "needs act"]
fn each_leg_of_a_matrix_has_its_own() {
    let runner = runner();
    let leg = |python: &str| {
        let job = json!({"strategy": {"matrix": {"python": [python]}}, "steps": steps("red.xml")});
        runner.run("push", json!({"ref": "refs/heads/main"}), job)
    };
    leg("3.12").assert_says("occurrence_count:1");
    leg("3.13").assert_says("occurrence_count:1");
    leg("3.12").assert_says("occurrence_count:2");
}

#[test]
#[ignore = "needs act"]
fn in_one_store_a_leg_is_excused_only_by_itself() {
    let runner = runner();
    runner.write("kept/.keep", "");
    let verdict = |event: &str, branch: &str, python: &str| {
        let steps = [
            json!({"run": "cp \"$HOME\"/kept.db kept/ || true"}),
            hound("hound", json!({"log": "red.xml", "state": "kept/kept.db", "history-key": "same"})),
            json!({"run": "cp kept/kept.db \"$HOME\""}),
        ];
        let job = json!({"strategy": {"matrix": {"python": [python]}}, "steps": steps});
        let job = runner.run(event, json!({"ref": format!("refs/heads/{branch}")}), job);
        job.output("hound", "verdict").to_owned()
    };
    verdict("push", "main", "3.12");
    assert_eq!(verdict("push", "topic", "3.13"), "unknown");
    assert_eq!(verdict("push", "topic", "3.12"), "broken_on_base");
}

#[test]
#[ignore = "needs act"]
fn an_entry_of_the_first_release_is_carried_on() {
    let runner = runner();
    let steps = |log| [hound("hound", json!({"log": log, "history-key": "unit"})), steps(log)[1].clone()];
    runner.push(&steps("red.xml"));
    let digest = |words: &str| format!("$(printf '%s\\n' {words} | sha256sum | cut -c 1-16)");
    let (entry, job, branch) = (&runner.cached(HISTORY)[0], digest("CI '' test unit"), digest("main"));
    runner.shell(&format!("mv {entry} $(dirname {entry})/hound-history-1-{job}-{branch}-1-1-7"));
    runner.push(&steps("red.xml")).assert_says("occurrence_count:2");
}

#[test]
#[ignore = "needs act"]
fn a_damaged_entry_is_replaced() {
    let runner = runner();
    runner.push(&steps("green.xml"));
    let entry = &runner.cached(HISTORY)[0];
    runner.shell(&format!("seq 1000 >hound.sqlite3 && tar -cf {entry} hound.sqlite3"));

    let job = runner.push(&steps("green.xml"));
    job.assert_says("The cached history cannot be read");
    job.assert_outcomes(&[("hound", true)]);
    assert_eq!(runner.push(&steps("red.xml")).output("hound", "verdict"), "new");
}

#[test]
#[ignore = "needs act"]
fn the_gate_recipe_blocks_only_what_history_does_not_excuse() {
    let page = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/recipes.md")).unwrap();
    let mut blocks = page.split_once("as a gate").unwrap().1.split("```yaml\n").skip(1);
    let [workflow, policy] = [(); 2].map(|()| blocks.next().unwrap().split_once("```").unwrap().0);
    let workflow: Value = serde_saphyr::from_str(workflow).unwrap();
    let [_checkout, test, gate] = &workflow["jobs"]["test"]["steps"].as_array().unwrap()[..] else {
        panic!()
    };
    let steps = [test.clone(), hound("gate", gate["with"].clone())];

    let runner = runner();
    runner.write(".hound/gate.yml", policy).write("build.log", RED_LOG);
    let test_with = |script: &str| runner.program("bin/make", script);
    let propose = || {
        runner.shell("git -C shop switch -q -C discount");
        let job = runner.pull_request("shop/shop", &steps);
        runner.shell("git -C shop switch -q main");
        job
    };
    test_with("cp green.xml junit.xml; echo '1 passed in 0.01s'");
    runner.push(&steps);
    test_with("cp red.xml junit.xml; echo '1 failed in 0.01s'; exit 1");
    propose().assert_outcomes(&[("gate", false)]);
    runner.push(&steps);
    propose().assert_outcomes(&[("gate", true)]);
    test_with("cp green.xml junit.xml; cat build.log; exit 1");
    propose().assert_outcomes(&[("gate", false)]);
    test_with("cp green.xml junit.xml; echo '1 passed in 0.01s'; exit 1");
    propose().assert_outcomes(&[("gate", false)]);
    test_with("cp green.xml junit.xml; echo '1 passed in 0.01s'");
    propose().assert_outcomes(&[("gate", true)]);
}
