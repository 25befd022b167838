//! `hound quarantine` and `hound init`.

use std::fs;

use serde_json::json;

use crate::memory::junit;
use crate::repository::Repository;
use crate::support::Sandbox;

const FILE: &str = ".hound/quarantine.yml";

/// With a stored run in which `total` failed.
fn project(sandbox: &Sandbox) -> Repository<'_> {
    let project = Repository::init(sandbox, "shop", &[]);
    project.write("README", "Shop\n").commit("Start");
    sandbox.write("red.xml", junit(&[("total", Some("expected 100 but was 90")), ("tax", None)]));
    assert_eq!(project.run(&["analyze", "../red.xml"]).code, 1);
    project
}

#[test]
fn one_command_makes_an_entry_that_the_gate_and_the_answers_take() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox);
    assert_eq!(project.run(&["init", "--policy"]).code, 0);
    project.commit("Add the gate");
    let gate = || project.run(&["gate", "../red.xml", "--baseline-ref", "main"]).code;
    project
        .run(&["quarantine", "add", "tax", "--owner", "@qa"])
        .assert_fails(2, "no test named tax has failed");
    assert_eq!(
        project
            .run(&["quarantine", "add", "total", "--owner", "@qa", "--reason", "it's: slow # really"])
            .code,
        0
    );
    let answer = || project.run(&["analyze", "../red.xml"]).stdout;
    assert!(
        answer().contains(": it's: slow # really (the gate counts this once") && gate() == 1,
        "{}",
        answer()
    );
    project.commit("Quarantine it");
    assert!(
        answer().contains("quarantined by @qa until ")
            && !answer().contains("the gate counts")
            && gate() == 0,
        "{}",
        answer()
    );
    assert!(project.run(&["report", "--format", "html"]).stdout.contains("<h1>Nothing here is yours"));
    assert_eq!(project.run(&["quarantine", "remove", "total"]).code, 0);
    assert_eq!(project.run(&["quarantine", "list", "--json"]).json(), json!([]));
}

#[test]
fn the_files_comments_and_manner_are_kept() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox);
    let old = "# Ours\r\nquarantine: # see the wiki\r\n# slow\r\n- test: old # why\r\n  fingerprint: 1234567e8901\r\n  owner: qa\r\n  expires: 2020-01-01\r\n\r\n# The end\r\nversion: '1.0'\r\n";
    project.write(FILE, old);
    let text = || fs::read_to_string(project.root.join(FILE)).unwrap();
    for owner in ["first", "second"] {
        assert_eq!(project.run(&["quarantine", "add", "total", "--owner", owner]).code, 0);
    }
    let listed = project.run(&["quarantine", "list", "--json"]).json();
    let states: Vec<_> =
        listed.as_array().unwrap().iter().map(|entry| (&entry["owner"], &entry["is_expired"])).collect();
    assert_eq!(json!(states), json!([["qa", true], ["second", false]]), "{}", text());
    assert_eq!((project.run(&["quarantine", "remove", "total"]).code, &*text()), (0, old));

    let flow = "version: '1.0'\nquarantine: [{test: old, fingerprint: 1234567e8901, owner: qa, expires: 2020-01-01}]\n";
    project
        .write(FILE, flow)
        .run(&["quarantine", "add", "total", "--owner", "qa"])
        .assert_fails(2, "is not changed");
    assert_eq!(text(), flow);
    project
        .run(&["quarantine", "add", "total", "--owner", "qa", "--expires", "2020-01-01"])
        .assert_fails(2, "has passed");
}

#[test]
fn a_test_that_keeps_passing_has_recovered() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox);
    project.run(&["quarantine", "add", "total", "--owner", "@qa"]);
    sandbox.write("green.xml", junit(&[("total", None)]));
    for run in 0..10 {
        assert!(project.run(&["quarantine", "list"]).stdout.contains("active"));
        project.run(&["insights", "import", "../green.xml", "--run-id", &run.to_string()]);
    }
    assert!(project.run(&["quarantine", "list"]).stdout.contains("recovered: passed 10 times since"));
}

#[test]
fn init_offers_a_workflow_for_the_forge_that_it_finds() {
    let sandbox = Sandbox::new();
    sandbox
        .write(".github/workflows/a.yml", "name: 'Tests: all'\n")
        .write(".github/workflows/b.yml", "on: push\n");
    assert!(
        sandbox.run(&["init"]).stdout.contains("`hound init --workflow` creates")
            && !sandbox.path(".github/workflows/hound.yml").exists()
    );
    sandbox.run(&["init", "--workflow"]);
    let workflow = fs::read_to_string(sandbox.path(".github/workflows/hound.yml")).unwrap();
    assert!(workflow.contains(r#"workflows: [".github/workflows/b.yml","Tests: all"]"#), "{workflow}");
    sandbox.write(".gitlab-ci.yml", "");
    assert!(
        sandbox.run(&["init", "--workflow"]).stdout.contains("include: .gitlab/hound.yml")
            && sandbox.path(".gitlab/hound.yml").exists()
    );
}
