//! What `hound analyze` prints and stores.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{GREEN_LOG, RED_LOG, Ran, Sandbox};

const SCHEMA: &str = include_str!("../../schema/report.schema.json");
const FORMATS: [&str; 4] = ["text", "json", "markdown", "digest"];

/// What every format prints for `job.log`, and what its run stores.
fn everything_written(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let print = |format| sandbox.run(&[&["analyze", "job.log", "--format", format], flags].concat()).stdout;
    let mut texts = FORMATS.map(print).to_vec();
    let report = sandbox
        .path(serde_json::from_str::<Value>(&texts[1]).unwrap()["runs"][0]["report"].as_str().unwrap());
    let stored =
        ["report.json", "report.md", "ticket.md"].map(|name| fs::read_to_string(report.with_file_name(name)));
    texts.extend(stored.map(Result::unwrap));
    texts
}

#[test]
fn the_printed_schema_is_the_committed_one() {
    assert!(Sandbox::new().run(&["schema"]).stdout == SCHEMA);
}

#[test]
fn reports_of_real_logs_fit_the_schema_and_are_stored_as_printed() {
    let validator = jsonschema::validator_for(&serde_json::from_str(SCHEMA).unwrap()).unwrap();
    let sandbox = Sandbox::new();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");
    let printed = sandbox.write("green.log", GREEN_LOG).analyze(&["green.log", fixtures]).json();
    let runs = printed["runs"].as_array().unwrap();
    assert!(runs.len() > 10 && printed["count"] == runs.len());
    for run in runs {
        validator.validate(&run["analysis"]).unwrap_or_else(|error| panic!("{}: {error}", run["log_file"]));
        let stored = fs::read(sandbox.path(run["report"].as_str().unwrap())).unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&stored).unwrap(), run["analysis"]);
    }
    assert!(!validator.is_valid(&serde_json::json!({"schema_version": "2.0"})));
}

#[test]
fn a_report_has_every_field_of_hound_tracers() {
    fn assert_covers(ours: &Value, theirs: &Value, path: &str) {
        for (name, value) in theirs.as_object().into_iter().flatten() {
            let optional = ["timeline", "devops"].contains(&name.as_str());
            if !optional {
                assert_covers(
                    ours.get(name).unwrap_or_else(|| panic!("{path}.{name} is missing")),
                    value,
                    name,
                );
            }
        }
    }
    let theirs = serde_json::from_str(include_str!("data/hound-tracer-2.0.json")).unwrap();
    assert_covers(&Sandbox::new().write("job.log", RED_LOG).analyze(&["job.log"]).report(), &theirs, "");
}

#[test]
fn twelve_jobs_with_one_cause_are_one_answer() {
    let sandbox = Sandbox::new();
    for job in 10..22 {
        sandbox.write(&format!("ci/{job}.log"), RED_LOG);
    }
    let view = sandbox.write("ci/lint.log", GREEN_LOG).run(&["analyze", "ci"]).stdout;
    assert_eq!((view.matches('✗').count(), view.matches('┃').count()), (1, 1), "{view}");
    assert!(view.contains("12 jobs") && view.contains("21.log") && view.lines().count() < 24, "{view}");
    assert_eq!(sandbox.run(&["analyze", "ci/lint.log"]).stdout, "✓ no failure in ci/lint.log\n");
}

#[test]
fn colour_needs_a_terminal_or_an_explicit_wish() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", RED_LOG);
    let coloured = |variables: &[&str]| {
        let mut command = sandbox.command(&["analyze", "job.log"]);
        command.envs(variables.iter().map(|name| (name, "1")));
        Ran::of(command, b"").stdout.contains('\x1b')
    };
    assert_eq!(
        [coloured(&[]), coloured(&["CLICOLOR_FORCE"]), coloured(&["CLICOLOR_FORCE", "NO_COLOR"])],
        [false, true, false]
    );
}

#[test]
fn secrets_reach_no_output_unless_allowed() {
    let token = format!("ghp_{}", "aB3dE5".repeat(6));
    let sandbox = Sandbox::new();
    sandbox.write("job.log", RED_LOG.replace("discount", &token));
    for flags in [&[][..], &["--allow-unredacted", "--source-class", "fork_pr"]] {
        assert!(
            everything_written(&sandbox, flags)
                .iter()
                .all(|text| text.contains("undeclared") && !text.contains(&token))
        );
    }
    assert!(everything_written(&sandbox, &["--allow-unredacted"]).iter().all(|text| text.contains(&token)));
}

#[test]
fn commands_in_a_log_stay_text() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", RED_LOG.replace("this function", "\u{9b}2J ##[add-mask]x \x07"));
    for text in everything_written(&sandbox, &[]) {
        assert!(
            text.contains("undeclared") && !text.contains("##[") && !text.contains(['\u{9b}', '\x07']),
            "{text}"
        );
    }
}

#[test]
fn a_digest_keeps_to_its_size() {
    let sandbox = Sandbox::new();
    let digest = sandbox.write("job.log", RED_LOG).run(&["analyze", "job.log", "--format", "digest"]).stdout;
    assert!(digest.contains("\n3> src/cart.c:41:12: error"), "{digest}");
    let short = sandbox.run(&["analyze", "job.log", "--format", "digest", "--max-bytes", "256"]).stdout;
    assert!(short.len() <= 256 && short.contains("job.log:3"), "{short}");
    sandbox.run(&["analyze", "job.log", "--max-bytes", "900"]).assert_fails(2, "--format digest");
}

#[test]
fn output_never_replaces_an_input() {
    let sandbox = Sandbox::new();
    sandbox
        .write("job.log", RED_LOG)
        .run(&["analyze", "job.log", "-o", "./job.log"])
        .assert_fails(2, "overwrite");
    assert_eq!(fs::read_to_string(sandbox.path("job.log")).unwrap(), RED_LOG);
}

#[test]
fn concurrent_processes_keep_all_their_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", RED_LOG);
    let start = |_| sandbox.command(&["analyze", "job.log"]).stdout(Stdio::null()).spawn().unwrap();
    for mut child in (0..12).map(start).collect::<Vec<_>>() {
        assert_eq!(child.wait().unwrap().code(), Some(1));
    }
    assert_eq!(sandbox.run(&["runs", "--json"]).json().as_array().unwrap().len(), 12);
}

#[test]
fn the_answer_is_printed_even_when_it_cannot_be_stored() {
    let ran = Sandbox::new().write("job.log", RED_LOG).write("out", "").analyze(&[
        "job.log",
        "--output-dir",
        "out",
    ]);
    ran.assert_fails(3, "cannot write the report to out");
    assert_eq!(
        (&ran.report()["failure"]["line"], &ran.json()["runs"][0]["report"]),
        (&3.into(), &Value::Null)
    );
}

#[test]
fn a_closed_pipe_ends_quietly_and_stays_red() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        sandbox.write("job.log", RED_LOG).command(&["analyze", "job.log"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn github_outputs_describe_the_failed_run() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", GREEN_LOG).write("b.log", RED_LOG).write("outputs", "earlier=1\n");
    let mut command = sandbox.command(&["analyze", "a.log", "b.log", "--format", "json"]);
    command.env("GITHUB_OUTPUT", "outputs");
    let run = Ran::of(command, b"").json()["runs"][1].take();
    let outputs = fs::read_to_string(sandbox.path("outputs")).unwrap();
    let outputs: Vec<_> = outputs.lines().map(|line| line.split_once('=').unwrap()).collect();
    let names: Vec<_> = outputs.iter().map(|(name, _)| *name).collect();
    assert_eq!(names[..7], ["earlier", "report", "ticket", "severity", "kind", "stage", "dedup_key"]);
    assert!(run["report"] == outputs[1].1 && run["analysis"]["triage"]["dedup_key"] == outputs[6].1);
}
