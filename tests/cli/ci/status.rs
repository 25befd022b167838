//! The CI service is believed over the text.

use serde_json::{Value, json};

use super::forge::Forge;
use super::{Job, assert_has, pull_request};
use crate::memory::junit;
use crate::repository::Repository;
use crate::support::{GREEN_LOG, RED_LOG, Ran};

const QUIET_LOG: &str = "checking the schema\nchecking the fixtures\n";
const STOPPED_LOG: &str = "\
##[group]Run make test
make test
shell: /usr/bin/bash -e {0}
##[endgroup]
waiting for the queue to drain
##[error]The operation was canceled.
Cleaning up orphan processes
";
const NEXT: &str = "f9e8d7c6f9e8d7c6f9e8d7c6f9e8d7c6f9e8d7c6";

fn with_files(job: Job) -> Job {
    job.sandbox.write("quiet.log", QUIET_LOG).write("empty.log", "");
    job.sandbox.write("green.xml", junit(&[("total", None)])).write("more.xml", junit(&[("tax", None)]));
    job
}

/// The status of each run that `hound ci` stores, sorted.
fn statuses(job: &Job, words: &str) -> Vec<String> {
    let output = job.sandbox.path("hound-output");
    let _ = std::fs::remove_dir_all(&output);
    job.sandbox.write("outputs", "");
    let ran = job.ci(&words.split_whitespace().collect::<Vec<_>>());
    let runs = std::fs::read_dir(output).unwrap_or_else(|_| panic!("{ran:?}"));
    let reports = runs.filter_map(|run| std::fs::read(run.unwrap().path().join("report.json")).ok());
    let status = |text: Vec<u8>| {
        serde_json::from_slice::<Value>(&text).unwrap()["meta"]["status"].as_str().unwrap().to_owned()
    };
    let mut statuses: Vec<_> = reports.map(status).collect();
    statuses.sort();
    statuses
}

fn set(forge: &Forge, list: &str, at: usize, field: &str, value: Value) {
    forge.state().lists.get_mut(list).unwrap()[at][field] = value;
}

fn annotate(forge: &Forge, job: u64, messages: &[&str]) {
    let annotation = |message| json!({"annotation_level": "failure", "message": message});
    forge.list(&format!("/check-runs/{job}/annotations"), messages.iter().map(annotation).collect());
}

#[test]
fn what_the_workflow_says_decides_where_the_files_do_not() {
    let job = with_files(Job::github());
    for (words, expected) in [
        ("quiet.log", "no_failure_seen"),
        ("quiet.log --job-status success", "passed"),
        ("quiet.log --outcome Success", "passed"),
        ("red.log --job-status success --outcome success", "failed"),
        ("quiet.log --job-status failure", "failed"),
        ("green.log --job-status success --outcome failure", "failed"),
        ("green.xml --outcome success --outcome failure", "failed"),
        ("empty.log absent.xml --outcome failure", "failed"),
        ("green.xml more.xml --outcome failure", "failed no_failure_seen no_failure_seen"),
        ("green.xml --job-status failure --outcome success", "failed passed"),
        ("red.log green.xml --job-status failure", "failed"),
        ("green.log --job-status cancelled", "unfinished"),
        ("green.xml --job-status success --outcome skipped", "unfinished"),
    ] {
        let mut found = statuses(&job, words);
        // Whether the report joins the red log is not the point.
        found.retain(|status| !words.starts_with("red.log") || status != "passed");
        assert_eq!(found.join(" "), expected, "{words}");
    }
    let ran = job.ci(&["green.log", "--outcome", "failure", "--fail"]);
    assert_eq!(ran.code, 1);
    assert_has(
        &ran.stdout,
        &["::error ", "GitHub says that a step failed, but nothing that Hound read shows why"],
    );
    job.ci(&["green.log", "--outcome", "passed"])
        .assert_fails(2, "must be success, failure, cancelled or skipped");
}

#[test]
fn a_job_asks_for_its_own_steps() {
    let forge = Forge::github();
    forge.run(100, json!(null), &[(1, "test (a)", json!(null), ""), (2, "test (b)", json!(null), "")]);
    let step = |name, conclusion| json!({"name": name, "conclusion": conclusion});
    let steps = json!([
        step("Run make", json!("success")),
        step("Check the schema", json!("failure")),
        step("Hound", json!(null))
    ]);
    set(&forge, "/actions/runs/100/jobs", 1, "steps", steps);
    let on = |runner| with_files(Job::on(&forge)).with("RUNNER_NAME", runner);

    assert_eq!(statuses(&on("runner 1"), "green.log"), ["passed"]);
    let job = on("runner 2");
    assert_eq!(statuses(&job, "green.log"), ["failed"]);
    assert_eq!(job.report()["failure"]["step"], "Check the schema");

    // One red log cannot account for two failed steps.
    statuses(&job, "red.log");
    let doubt = "the inputs may not show each failure";
    assert!(!job.report().to_string().contains(doubt));
    let steps = json!([step("Run make", json!("failure")), step("Check the schema", json!("failure"))]);
    set(&forge, "/actions/runs/100/jobs", 1, "steps", steps);
    statuses(&job, "red.log");
    assert_has(&job.report().to_string(), &[doubt]);

    annotate(&forge, 1, &["The job has exceeded the maximum execution time of 5m0s"]);
    let job = on("runner 1");
    assert_eq!(statuses(&job, "quiet.log --job-status cancelled"), ["failed"]);
    assert_eq!(job.report()["failure"]["kind"], "timeout");

    forge.hook(|_, _| Some(crate::mock::Answer::json(403, &json!({"message": "Resource not accessible"}))));
    let ran = on("runner 2").ci(&["green.log"]);
    assert_eq!((ran.code, &*ran.stderr), (0, ""));
}

#[test]
fn a_later_jobs_success_does_not_vouch_for_a_failed_jobs_artifact() {
    let forge = Forge::github();
    forge.run(100, json!(null), &[(1, "test", json!("failure"), ""), (2, "collect", json!(null), "")]);
    set(&forge, "/actions/runs/100/jobs", 1, "started_at", json!("2026-01-02T03:10:00Z"));
    let job = with_files(Job::on(&forge)).with("RUNNER_NAME", "runner 2");
    for (ended, expected) in [("03:09:00", "no_failure_seen"), ("03:11:00", "passed")] {
        set(&forge, "/actions/runs/100/jobs", 0, "completed_at", json!(format!("2026-01-02T{ended}Z")));
        assert_eq!(statuses(&job, "quiet.log --job-status success"), [expected]);
    }
    let own = json!({"id": 7});
    let run = json!({"id": 50, "conclusion": "failure", "repository": own, "head_repository": own});
    let follow_up = with_files(Job::github()).event("workflow_run", &json!({"workflow_run": run}));
    assert_eq!(statuses(&follow_up, "green.log --job-status success"), ["failed"]);
}

#[test]
fn a_failed_step_blocks_the_gate_even_if_the_base_failed_as_quietly() {
    let job = with_files(Job::github());
    let git = Repository::init(&job.sandbox, "", &[]);
    git.write("gate.yml", "version: '1.0'\nrules: {new_failure: block}\n").commit("Start");
    let run = |words: &str| Ran::of(job.command(&words.split(' ').collect::<Vec<_>>()), b"");
    run("ci green.xml --outcome failure --branch main --commit aaaaaaa --run-id 1");
    git.branch("feature");
    git.write("notes", "").commit("Change");
    for (words, code) in [
        ("green.xml --outcome success", 0),
        ("quiet.log --outcome success", 0),
        ("quiet.log --job-status success", 1),
        ("green.xml --outcome failure", 1),
        ("green.xml more.xml --job-status failure", 1),
        ("empty.log absent.xml --outcome failure", 1),
        ("green.xml --outcome skipped", 1),
        ("green.xml --job-status cancelled", 1),
    ] {
        job.sandbox.write("outputs", "");
        let ran = run(&format!("ci --policy gate.yml {words}"));
        assert_eq!(ran.code, code, "{words}: {ran:?}");
        assert!(!job.file("outputs").contains("broken_on_base"), "{words}");
    }
}

#[test]
fn a_time_out_is_read_from_its_annotation_also_beside_a_failed_job() {
    let forge = Forge::github();
    let jobs = [
        (1, "lint", json!("failure"), RED_LOG),
        (2, "slow", json!("cancelled"), STOPPED_LOG),
        (3, "victim", json!("cancelled"), STOPPED_LOG),
        (4, "lost", json!("failure"), ""),
        (5, "quiet", json!("failure"), QUIET_LOG),
    ];
    forge.run(100, json!("failure"), &jobs);
    let late = "The job running on runner shop-3 has exceeded the maximum execution time of 20 minutes.";
    annotate(&forge, 2, &["one", "two", "The operation was canceled.", late]);
    annotate(&forge, 3, &["The job was canceled because \"lint\" failed."]);
    annotate(&forge, 4, &["The hosted runner lost communication with the server."]);
    let analyze = || {
        let url = "https://github.com/shop/cart/actions/runs/100";
        Ran::of(
            Job::new().configured_for(&forge).command(&["analyze", url, "--no-dedup", "--format", "json"]),
            b"",
        )
    };
    let ran = analyze();
    assert_eq!(ran.logs(), ["lint", "lost", "quiet", "slow"]);
    let failures: Vec<_> = (0..4).map(|at| ran.json()["runs"][at]["analysis"]["failure"].take()).collect();
    let kinds: Vec<_> = failures.iter().map(|failure| &failure["kind"]).collect();
    assert_eq!(kinds, ["compilation_error", "runner_lost", "unknown", "timeout"]);
    assert_has(&failures[3].to_string(), &["20 minutes", "waiting for the queue to drain"]);

    forge.hook(|request, _| {
        request.path.contains("/check-runs/").then(|| crate::mock::Answer::bytes(403, ""))
    });
    analyze().assert_fails(1, "the token needs the permission `checks: read`");
}

#[test]
fn a_job_that_did_not_run_to_its_end_resolves_nothing() {
    let lint = (2, "lint", json!("success"), "");
    for (run, jobs, is_resolved) in [
        ("success", vec![(3, "test (a)", json!("skipped"), ""), lint.clone()], false),
        ("success", vec![(3, "test", json!("skipped"), ""), lint.clone()], false),
        ("success", vec![(3, "test (${{ matrix.leg }})", json!("skipped"), ""), lint.clone()], false),
        ("skipped", vec![(3, "check", json!("skipped"), "")], false),
        (
            "failure",
            vec![(3, "test (a)", json!("cancelled"), GREEN_LOG), (2, "lint", json!("failure"), RED_LOG)],
            false,
        ),
        ("success", vec![(3, "deploy", json!("skipped"), ""), lint.clone()], true),
        ("success", vec![(3, "test (a)", json!("success"), "")], true),
    ] {
        let forge = Forge::github();
        let report = |id, conclusion, jobs: &[_], commit: &str| {
            let mut run = forge.run(id, json!(conclusion), jobs);
            run["head_sha"] = commit.into();
            forge.put("/pulls/12", json!({"head": {"sha": commit}}));
            let job = Job::on(&forge).event("workflow_run", &json!({"workflow_run": run}));
            job.ci(&["--comment"]);
            job.report()["meta"]["status"].take()
        };
        report(50, "failure", &[(1, "test (a)", json!("failure"), RED_LOG)], super::HEAD);
        let status = report(51, run, &jobs, NEXT);
        assert_eq!(!forge.comment().contains("test (a)"), is_resolved, "{jobs:?}: {}", forge.comment());
        assert_eq!(status == "passed", run == "success", "{jobs:?}");
    }
}

#[test]
fn only_a_pass_in_the_same_leg_clears_a_jobs_comment() {
    let forge = Forge::github();
    let report = |attempt, system, words: &str| {
        let job = with_files(Job::on(&forge)).with("GITHUB_RUN_ATTEMPT", attempt).with("RUNNER_OS", system);
        let job = job.event("pull_request", &pull_request(super::HEAD, 7));
        job.ci(&[&["--comment"], &words.split(' ').collect::<Vec<_>>()[..]].concat());
        forge.comment().contains("resolved")
    };
    assert!(!report("1", "Linux", "red.log"));
    assert!(!report("2", "Windows", "green.log"));
    assert!(!report("3", "Linux", "quiet.log"));
    assert!(!report("4", "Linux", "green.log --job-status cancelled"));
    assert!(!report("5", "Linux", "green.log --outcome skipped"));
    assert!(report("6", "Linux", "quiet.log --job-status success"));
}

#[test]
fn the_gitlab_recipe_passes_on_its_jobs_status() {
    let recipe = include_str!("../../../docs/recipes.md").split_once("# .gitlab-ci.yml").unwrap().1;
    let recipe: Value = serde_saphyr::from_str(recipe.split_once("```").unwrap().0).unwrap();
    let script = recipe["test"]["after_script"].as_array().unwrap().iter().map(|line| line.as_str().unwrap());
    let script = script.collect::<Vec<_>>().join("\n");
    for (status, expected) in [("success", "passed"), ("failed", "failed"), ("canceled", "unfinished")] {
        let job = Job::gitlab().with("CI_JOB_STAGE", ".post").with("CI_JOB_STATUS", "running");
        job.sandbox.write("logs/test.log", QUIET_LOG);
        let mut shell = std::process::Command::new("sh");
        shell.args(["-ec", &script]).current_dir(job.sandbox.path("")).env("CI_JOB_STATUS", status);
        assert!(shell.status().unwrap().success());
        assert_eq!(statuses(&job, "logs"), [expected]);
    }
}

#[test]
fn with_a_token_gitlabs_last_job_asks_about_the_others() {
    let forge = Forge::gitlab();
    let in_stage =
        |stage| with_files(Job::on(&forge)).with("CI_JOB_STAGE", stage).with("GITHUB_OUTPUT", "outputs");
    let job = in_stage(".post");
    for (other, expected) in [
        ("success", "passed"),
        ("canceled", "unfinished"),
        ("skipped", "no_failure_seen"),
        ("failed", "failed"),
    ] {
        forge.run(
            100,
            json!("running"),
            &[(1, "test", json!(other), ""), (9, "hound", json!("running"), "")],
        );
        assert_eq!(statuses(&job, "quiet.log"), [expected]);
    }
    assert_eq!(statuses(&in_stage("test"), "green.log"), ["passed"]);
    // Such a job uploads no artifacts.
    set(&forge, "/pipelines/100/jobs", 0, "failure_reason", json!("job_execution_timeout"));
    assert_eq!(statuses(&job, "logs"), ["failed"]);
    assert_eq!(job.report()["failure"]["kind"], "timeout");
}
