//! Inputs are data, and paths stay in the workspace.

use std::fs;

use serde_json::{Value, json};

use super::runner::{Runner, hound};
use crate::support::RED_LOG;

/// Writes its arguments to a file, one a line.
const RECORDER: &str = r#"printf '%s\n' "$@" >"$HOME/arguments""#;

fn assert_refused(runner: &Runner, cases: &[(&str, &str, &str)]) {
    runner.program("bin/recorder", RECORDER);
    let step = |(index, (input, value, _)): (usize, &(&str, &str, &str))| {
        let mut with = json!({"log": "red.log", "binary": "recorder"});
        with[input] = (*value).into();
        hound(&format!("case{index}"), with)
    };
    let job = runner.push(&cases.iter().enumerate().map(step).collect::<Vec<_>>());

    let errors: Vec<_> =
        job.log.lines().filter_map(|line| line.split_once("::error title=Hound::")).collect();
    assert_eq!(errors.len(), cases.len(), "{}", job.log);
    for (index, ((input, _, complaint), (_, error))) in cases.iter().zip(errors).enumerate() {
        job.assert_outcomes(&[(&format!("case{index}"), false)]);
        assert!(error.starts_with(&format!("The input {input} {complaint}")), "case {index}: {error}");
    }
    assert!(!runner.sandbox.path("arguments").exists());
    assert!(!job.log.contains("hunter2") && !job.log.contains("::set-output:: planted"), "{}", job.log);
}

#[test]
#[ignore = "needs act"]
fn paths_cannot_leave_the_workspace() {
    let runner = Runner::new();
    runner.sandbox.write("outside/red.log", RED_LOG);
    runner.shell(r#"cd shop; ln -s "$HOME/outside" away; ln -s ../absent dangling; ln -s loop loop"#);
    let outside = runner.sandbox.path("outside/red.log");
    let leaves = "leads out of the workspace";
    assert_refused(
        &runner,
        &[
            ("log", "red.log\n../red.log", leaves),
            ("log", outside.to_str().unwrap(), leaves),
            ("log", "${{ github.workspace }}-beside/red.log", leaves),
            ("log", "absent/../away/red.log", leaves),
            ("log", "loop", "has a loop of links"),
            ("out", "away/new/folder", leaves),
            ("repo", "away/..", leaves),
            ("state", "dangling", leaves),
            ("policy", "../gate.yml", leaves),
            ("config", "away/hound.yml", leaves),
            ("binary", "../hound", leaves),
        ],
    );
}

#[test]
#[ignore = "needs act"]
fn wrong_values_are_named() {
    assert_refused(
        &Runner::new(),
        &[
            ("offline", "yes", "must be true or false"),
            ("source-class", "fork_pr --allow-unredacted", "must be local_artifact"),
            ("out", "a\n::set-output name=planted::x", "has a control character"),
            ("outcome", "true", "must be success, failure"),
            ("log", " \n", "is blank"),
            ("log", "reports/*.xml", "takes no patterns"),
            ("state", "mysql://ci:hunter2@localhost/hound", "is a URL, but not"),
            ("binary", "absent", "is not on the PATH"),
            ("binary", "./absent", "is not an executable file"),
        ],
    );
}

#[test]
#[ignore = "needs act"]
fn values_reach_hound_as_they_are() {
    let runner = Runner::new();
    runner.program("shop/tools/recorder", RECORDER);
    runner.shell("ln -s tools shop/link");
    let code = r#"a b"; touch ran; '$(touch ran)' `touch ran` $HOME \ %s"#;
    let url = "postgres://localhost/hound?sslmode=require&a=b";
    let with = json!({
        "binary": "link/recorder",
        "log": format!("  {code}\r\n\n--allow-unredacted\n-\n${{{{ github.workspace }}}}/link/../b.log"),
        "out": code,
        "repo": "link/",
        "policy": "-p.yml",
        "config": "hound.yml",
        "state": url,
        "offline": false,
        "comment": true,
        "fail": "True",
        "source-class": "fork_pr",
        "outcome": "success\nskipped, failure",
    });
    let job = runner.push(&[hound("hound", with), json!({"id": "inert", "run": "test ! -e ran"})]);

    job.assert_outcomes(&[("hound", true), ("inert", true)]);
    let expected = [
        &["ci", "--repo-dir", "tools", "--output-dir", code, "--policy", "./-p.yml", "--config", "hound.yml"]
            [..],
        &["--comment", "--fail", "--source-class", "fork_pr", "--state", url],
        &["--job-status", "success", "--outcome", "success", "--outcome", "skipped", "--outcome", "failure"],
        &[code, "./--allow-unredacted", "./-", "b.log"],
    ];
    let arguments = fs::read_to_string(runner.sandbox.path("arguments")).unwrap();
    assert_eq!(arguments.lines().collect::<Vec<_>>(), expected.concat());
    assert!(runner.cached("hound-").is_empty());
}

#[test]
fn no_expression_stands_in_a_script() {
    let action: Value = serde_saphyr::from_str(include_str!("../../../action.yml")).unwrap();
    let scripts: Vec<_> =
        action["runs"]["steps"].as_array().unwrap().iter().filter_map(|step| step["run"].as_str()).collect();
    assert!(!scripts.is_empty() && scripts.iter().all(|script| !script.contains("${{")), "{scripts:?}");
}
