//! `hound runs`, `hound report` and `hound clean`.

use serde_json::{Value, json};

use crate::support::{GREEN_LOG, RED_LOG, Sandbox};

/// Written by Hound Tracer 0.6.0 for a failed `python -m unittest`.
const TRACER_REPORT: &str = include_str!("data/hound-tracer-2.0.json");

#[test]
fn a_stored_run_prints_as_it_did() {
    let sandbox = Sandbox::new();
    sandbox.write("green.log", GREEN_LOG).write("red.log", RED_LOG);
    let green = sandbox.analyze(&["green.log"]);
    let view = sandbox.run(&["analyze", "red.log"]).stdout;
    assert_eq!(sandbox.run(&["report"]).stdout, view);

    let listed = sandbox.run(&["results", "--json"]).json();
    assert_eq!(json!([listed[0]["log_file"], listed[1]["kind"]]), json!(["red.log", "none"]));
    let id = listed[1]["run_id"].as_str().unwrap();
    assert_eq!(sandbox.run(&["report", id, "--format", "json"]).json(), green.report());
    assert!(sandbox.run(&["runs"]).stdout.contains(id));
    sandbox.run(&["report", "run-0"]).assert_fails(2, "no run run-0");
}

#[test]
fn a_green_run_does_not_speak_for_the_red_one_beside_it() {
    let sandbox = Sandbox::new();
    sandbox
        .write("ci/a.log", GREEN_LOG)
        .write("ci/b.log", RED_LOG)
        .write("ci/c.log", GREEN_LOG)
        .analyze(&["ci"]);
    assert_eq!(sandbox.run(&["report", "--format", "json"]).json()["meta"]["log_file"], "ci/b.log");
    assert!(sandbox.run(&["investigate"]).stdout.contains("'discount' undeclared"));
    sandbox.analyze(&["ci/a.log"]);
    assert!(sandbox.run(&["report"]).stdout.contains("no failure in ci/a.log"));
}

#[test]
fn every_command_finds_the_runs_of_both_usual_places_and_one_store() {
    let sandbox = Sandbox::new();
    let run = |words: &str| sandbox.run(&words.split(' ').collect::<Vec<_>>());
    sandbox.write("green.log", GREEN_LOG).write(".hound/artifacts/red.log", RED_LOG);
    run("analyze green.log");
    let stored = run("analyze --format json").json()["runs"][0].take();
    let id = stored["run_id"].as_str().unwrap();
    assert!(sandbox.path(".hound/results").join(id).is_dir());

    let listed = |words: &str| run(&format!("{words} --json")).json().as_array().unwrap().len();
    assert_eq!([listed("runs"), listed("runs --output-dir hound-output")], [2, 1]);
    for words in ["report".to_owned(), format!("report {id}"), format!("investigate {id}")] {
        assert!(run(&words).stdout.contains("'discount' undeclared"), "{words}");
    }
    for flags in ["", " --output-dir ./.hound/results/"] {
        assert_eq!(run(&format!("feedback record --run-id {id} --notes n{}{flags}", flags.len())).code, 0);
        assert_eq!(listed(&format!("incidents list{flags}")), 1);
    }
    assert_eq!(run("feedback export").json().as_array().unwrap().len(), 2);
    assert!(run("clean --yes").stdout.starts_with("removed 2 runs"));
    assert_eq!([listed("runs"), listed("incidents list")], [0, 1]);
}

#[test]
fn hound_tracers_reports_open() {
    let current: Value = serde_json::from_str(TRACER_REPORT).unwrap();
    let mut older = current.clone();
    older["schema_version"] = "1.4".into();

    let sandbox = Sandbox::new();
    sandbox.write("hound-output/old/report.json", older.to_string()).write("copy.json", TRACER_REPORT);
    let view = sandbox.run(&["report", "copy.json"]).stdout;
    assert!(view.contains("90 != 100") && view.contains("Inspect the failing assertion"), "{view}");
    sandbox.run(&["report", "old"]).assert_fails(2, "analyze its log again");
    assert_eq!(
        sandbox.run(&["report", "copy.json", "--format", "json"]).json()["timeline"],
        current["timeline"]
    );
    sandbox.write("new.json", TRACER_REPORT.replace("\"2.0\"", "\"3.0\""));
    sandbox.run(&["report", "new.json"]).assert_fails(2, "needs a newer Hound");
}

#[test]
fn a_corrupt_run_does_not_hide_the_others() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", RED_LOG).analyze(&["job.log"]);
    sandbox.write("hound-output/bad/.hound-owned", "").write("hound-output/bad/report.json", "{");
    let listed = sandbox.run(&["runs", "--json"]);
    listed.assert_fails(0, "is not a report");
    assert_eq!(listed.json().as_array().unwrap().len(), 1);
}

#[test]
fn clean_removes_only_what_hound_wrote() {
    let sandbox = Sandbox::new();
    let mine = ["out/report.json", "out/run-000000000000-0000/report.json", "out/.hound/state.json"];
    for name in mine {
        sandbox.write(name, "{}");
    }
    let runs = sandbox
        .write("a.log", RED_LOG)
        .write("b.log", RED_LOG)
        .analyze(&["a.log", "b.log", "--output-dir", "out"])
        .json();
    let [first, second] = [0, 1].map(|run| format!("out/{}", runs["runs"][run]["run_id"].as_str().unwrap()));
    let notes = format!("{second}/notes.txt");
    sandbox.write(&notes, "mine").write("out/.run-1-0000.partial/.hound-owned", "");

    sandbox.run(&["clean", "--output-dir", "out"]).assert_fails(2, "--yes");
    assert!(sandbox.path(&first).exists());
    sandbox.run(&["clean", "--output-dir", "out", "--yes"]).assert_fails(0, "files that are not Hound's");
    assert!(mine.into_iter().chain([notes.as_str()]).all(|name| sandbox.path(name).exists()));
    let gone = [first, format!("{second}/report.json"), "out/.run-1-0000.partial".to_owned()];
    assert!(gone.iter().all(|name| !sandbox.path(name).exists()));
}

#[test]
fn only_an_output_directory_that_hound_made_ignores_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", RED_LOG).write("mine/notes", "").analyze(&["job.log"]);
    sandbox.analyze(&["--output-dir", "mine", "job.log"]);
    assert_eq!(std::fs::read_to_string(sandbox.path("hound-output/.gitignore")).unwrap(), "*\n");
    assert!(!sandbox.path("mine/.gitignore").exists());
}
