//! Logs from the API: `hound ci` without a path, and `hound analyze URL`.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::forge::{Forge, HEAD, token};
use super::{Job, assert_has};
use crate::mock::Answer;
use crate::support::{GREEN_LOG, RED_LOG, Ran};

const BEFORE_UPGRADE: &str = include_str!("../../../fixtures/baseline/urllib3-green.log");
const AFTER_UPGRADE: &str = include_str!("../../../fixtures/baseline/urllib3-red.log");

fn analyze(forge: &Forge, page: &str) -> Ran {
    let url =
        if page.contains("://") { page.to_owned() } else { format!("{}/shop/cart{page}", forge.api.url()) };
    Ran::of(
        Job::new().configured_for(forge).command(&["analyze", "--no-dedup", "--format", "json", &url]),
        b"",
    )
}

#[track_caller]
fn assert_storage_saw_no_token(forge: &Forge) {
    let received = forge.storage.received();
    assert!(!received.is_empty() && received.iter().all(|it| it.path != "/next"));
    assert!(!format!("{received:?}").contains(&token()), "{received:?}");
}

fn edit(forge: &Forge, list: &str, at: usize, field: &str, value: Value) {
    forge.state().lists.get_mut(list).unwrap()[at][field] = value;
}

#[test]
fn a_follow_up_job_reads_the_failed_jobs_and_resolves_once_they_pass() {
    let forge = Forge::github();
    let jobs = [
        (1, "docs", json!("success"), GREEN_LOG),
        (2, "test (3.11)", json!("failure"), RED_LOG),
        (3, "test (3.12)", json!("cancelled"), GREEN_LOG),
        (4, "test (3.13)", json!("failure"), RED_LOG),
        (5, "hound", json!(null), ""),
    ];
    forge.run(100, json!(null), &jobs);
    let job = Job::on(&forge).with("GITHUB_JOB", "hound").with("GH_REPO", "shop/tickets");
    job.ci(&["--comment"]).assert_fails(0, "1 cancelled job not read: test (3.12)");
    let links = "[`test (3.11)`](https://forge.example/job/2), [`test (3.13)`](https://forge.example/job/4)";
    assert_has(&job.file("summary"), &[links]);
    assert_has(&forge.comment(), &["1 cause in 2 jobs", links]);
    assert_eq!(job.report()["context"]["run"]["job_name"], "test (3.11)");
    assert_eq!(forge.storage.received().len(), 2);
    assert_storage_saw_no_token(&forge);

    let passed = [
        (6, "test (3.11)", json!("success"), ""),
        (7, "test (3.13)", json!(null), ""),
        (8, "hound", json!(null), ""),
    ];
    forge.run(100, json!(null), &passed);
    let job = job.with("GITHUB_RUN_ATTEMPT", "2").with("RUNNER_NAME", "runner 8");
    let ran = job.ci(&["--comment"]);
    assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (0, "", ""));
    assert_has(&forge.comment(), &["1 cause in 1 job"]);
    edit(&forge, "/actions/runs/100/jobs", 1, "conclusion", json!("success"));
    job.ci(&["--comment"]);
    assert_has(&forge.comment(), &["resolved"]);
}

#[test]
fn each_job_is_compared_with_its_own_last_pass_on_the_base_branch() {
    let forge = Forge::github();
    forge.run(100, json!("failure"), &[(1, "test", json!("failure"), AFTER_UPGRADE)]);
    forge.run(101, json!("success"), &[(2, "test", json!("success"), GREEN_LOG)]);
    forge.run(99, json!("success"), &[(3, "test", json!("success"), GREEN_LOG)]);
    forge.run(
        98,
        json!("failure"),
        &[(4, "test", json!("failure"), RED_LOG), (5, "lint", json!("success"), GREEN_LOG)],
    );
    forge.run(
        97,
        json!("failure"),
        &[(6, "lint", json!("failure"), RED_LOG), (7, "test", json!("success"), BEFORE_UPGRADE)],
    );
    let runs = [(101, "push"), (99, "pull_request"), (98, "push"), (97, "push")];
    forge.list("/actions/workflows/3/runs", runs.map(|(id, event)| json!({"id": id, "event": event})).into());

    let ran = analyze(&forge, "/actions/runs/100?pr=12#summary");
    assert_eq!((ran.code, &*ran.stderr), (1, ""));
    let baseline = &ran.report()["context"]["baseline"];
    assert_eq!(baseline["log_file"], "https://forge.example/job/7");
    assert_eq!(baseline["lead"], "urllib3 went from 1.26.18 to 2.2.1");
    let search = forge.api.received().into_iter().find(|it| it.path.ends_with("/3/runs")).unwrap();
    assert_eq!((&*search.query["branch"], &*search.query["created"]), ("release", "<=2026-01-02T03:04:05Z"));

    forge.state().logs.remove(&7);
    analyze(&forge, "/actions/runs/100").assert_fails(1, "test: its last passing log is not used");
}

#[test]
fn a_base_that_was_mended_excuses_nothing() {
    let forge = Forge::github();
    let job = Job::new().configured_for(&forge);
    let verdict = |id: u64, branch: &str, conclusion: &str| {
        forge.run(id, json!(conclusion), &[(id, "test", json!(conclusion), RED_LOG)]);
        let (url, commit) = (format!("{}/shop/cart/actions/runs/{id}", forge.api.url()), format!("c{id}"));
        let labels = ["--branch", branch, "--commit", &commit, "--base-branch", "main"];
        let command = job.command(&[&["analyze", "--format", "json", &url], &labels[..]].concat());
        Ran::of(command, b"").report()["triage"]["verdict"].take()
    };
    verdict(1, "main", "failure");
    assert_eq!(verdict(2, "topic", "failure"), "broken_on_base");
    verdict(3, "main", "success");
    assert_eq!(verdict(4, "topic", "failure"), "new");
}

#[test]
fn a_forks_workflow_run_is_untrusted_and_gets_its_comment() {
    let forge = Forge::github();
    let mut run = forge.run(50, json!("failure"), &[(1, "test", json!("failure"), RED_LOG)]);
    run["head_repository"] = json!({"id": 8, "full_name": "mallory/cart"});
    run["pull_requests"] = json!([{"number": 3, "base": {"repo": {"id": 9}}}]);
    forge.put("/actions/runs/50", run.clone());
    forge.list("/pulls", vec![json!({"number": 12, "head": {"sha": HEAD}})]);
    let job = Job::on(&forge).event("workflow_run", &json!({"workflow_run": run}));
    assert_eq!(job.ci(&["--comment", "--source-class", "trusted_branch"]).code, 0);
    assert_eq!(job.report()["meta"]["trust"]["source_class"], "fork_pr");
    assert_has(&forge.comment(), &["undeclared"]);
    assert!(
        forge.api.received().iter().any(|it| it.query.get("head").is_some_and(|it| it == "mallory:feature"))
    );
    assert_eq!(
        analyze(&forge, "/actions/runs/50/attempts/1").report()["meta"]["trust"]["source_class"],
        "fork_pr"
    );
}

#[test]
fn a_red_run_is_never_called_green() {
    let forge = Forge::github();
    let run = |conclusion, job: (u64, &str, Value, &str)| {
        forge.run(100, conclusion, &[job]);
        analyze(&forge, "/actions/runs/100")
    };
    let quiet = run(json!("failure"), (1, "test", json!("failure"), GREEN_LOG));
    assert_eq!(quiet.code, 1);
    assert_has(&quiet.stdout, &["GitHub says that the job failed, but nothing"]);
    run(json!("startup_failure"), (2, "test", json!("skipped"), ""))
        .assert_fails(2, "its workflow could not start");
    run(json!(null), (3, "test", json!(null), ""))
        .assert_fails(2, "run 100: has not ended; it waits for test");
    forge.put(
        "/check-runs/4/annotations",
        json!([{"annotation_level": "failure", "message": "The runner was lost."}]),
    );
    run(json!("cancelled"), (4, "test", json!("cancelled"), ""))
        .assert_fails(2, "has no log: The runner was lost.");
    run(json!("failure"), (5, "test", json!("failure"), "<html>Sign in</html>"))
        .assert_fails(2, "test: its log is an XML");
    let green = run(json!("success"), (6, "allowed to fail", json!("failure"), RED_LOG));
    assert_eq!((green.code, &green.report()["failure"]["kind"]), (0, &json!("none")));
}

#[test]
fn the_failing_job_itself_is_told_to_name_its_log() {
    let forge = Forge::github();
    forge.run(100, json!(null), &[(1, "test", json!(null), "")]);
    edit(
        &forge,
        "/actions/runs/100/jobs",
        0,
        "steps",
        json!([{"conclusion": "failure"}, {"conclusion": null}]),
    );
    Job::on(&forge).ci(&["--comment"]).assert_fails(2, "test: the job is still running");
    assert_has(&forge.comment(), &["`unexplained`: the job is still running"]);
}

#[test]
fn a_url_names_what_to_read_and_never_where_the_token_goes() {
    let forge = Forge::github();
    forge.run(
        100,
        json!("failure"),
        &[(1, "lint", json!("failure"), RED_LOG), (2, "test", json!("failure"), RED_LOG)],
    );
    let elsewhere = format!("{}/shop/cart/actions/runs/100", forge.storage.url());
    analyze(&forge, &elsewhere).assert_fails(2, "is not the configured GitHub server");
    analyze(&forge, "/pull/12").assert_fails(2, "names no run or job");
    analyze(&forge, "/actions/runs/x").assert_fails(2, "names no run or job");
    assert!(forge.storage.received().is_empty() && forge.api.received().is_empty());

    assert_eq!(analyze(&forge, "/actions/runs/100/job/2").logs(), ["test"]);
    assert_eq!(analyze(&forge, "/actions/runs/100").logs(), ["lint", "test"]);
    analyze(&forge, "/actions/runs/7").assert_fails(2, "answered 404: Not Found; the token needs");
    Job::on(&forge).with("GH_TOKEN", "").ci(&[]).assert_fails(2, "set GH_TOKEN or GITHUB_TOKEN");
}

#[test]
fn a_passing_fault_is_retried_and_a_lasting_one_loses_only_its_job() {
    let forge = Forge::github();
    forge.run(
        100,
        json!("failure"),
        &[(1, "lint", json!("failure"), RED_LOG), (2, "test", json!("failure"), RED_LOG)],
    );
    let failed = AtomicBool::new(false);
    forge.hook(move |request, _| match request.path.as_str() {
        path if path.ends_with("/jobs/1/logs") => Some(Answer::bytes(410, "")),
        path if path.ends_with("/jobs/2/logs") && !failed.swap(true, Ordering::SeqCst) => {
            Some(Answer::HangUp)
        }
        _ => None,
    });
    let ran = analyze(&forge, "/actions/runs/100");
    ran.assert_fails(1, "lint: its log has expired");
    assert_eq!(ran.logs(), ["test"]);
}

#[test]
fn a_gitlab_pipeline_is_read_with_its_children_and_baselines() {
    let forge = Forge::gitlab();
    let jobs = [
        (1, "audit", json!("failed"), RED_LOG),
        (2, "docs", json!("success"), ""),
        (3, "test", json!("failed"), AFTER_UPGRADE),
    ];
    forge.run(100, json!("failed"), &jobs);
    edit(&forge, "/pipelines/100/jobs", 0, "allow_failure", json!(true));
    forge.run(
        110,
        json!("failed"),
        &[(4, "build", json!("failed"), RED_LOG), (5, "pack", json!("failed"), "")],
    );
    edit(&forge, "/pipelines/110/jobs", 1, "failure_reason", json!("stuck_or_timeout_failure"));
    let trigger = json!({"id": 6, "name": "native", "status": "failed", "pipeline": {"id": 100, "project_id": 7},
        "downstream_pipeline": {"id": 110, "project_id": 7}});
    forge.list("/pipelines/100/bridges", vec![trigger]);
    forge.run(90, json!("success"), &[(7, "test", json!("success"), BEFORE_UPGRADE)]);
    forge.list("/pipelines", vec![json!({"id": 90})]);

    let ran = analyze(&forge, "/-/pipelines/100/failures");
    ran.assert_fails(1, "native / pack: the job ended as `failed` and has no log: stuck or timeout failure");
    assert_eq!(ran.logs(), ["test", "native / build", "native / pack"]);
    let context = &ran.report()["context"];
    assert_eq!(context["baseline"]["lead"], "urllib3 went from 1.26.18 to 2.2.1");
    assert_eq!(json!([context["run"]["branch"], context["run"]["pr_number"]]), json!(["feature", "12"]));
    assert_eq!(analyze(&forge, "/-/jobs/1").logs(), ["audit"]);
    assert_storage_saw_no_token(&forge);

    assert_eq!(Job::on(&forge).ci(&["--comment"]).code, 0);
    assert_has(&forge.comment(), &["3 causes in 3 jobs", "urllib3 went from", "stuck or timeout"]);
    forge.state().documents.get_mut("/merge_requests/12").unwrap()["source_project_id"] = json!(8);
    assert_eq!(analyze(&forge, "/-/jobs/1").report()["meta"]["trust"]["source_class"], "fork_pr");
}

#[test]
fn after_script_reads_its_own_jobs_log() {
    let forge = Forge::gitlab();
    forge.run(
        100,
        json!("running"),
        &[(8, "lint", json!("running"), GREEN_LOG), (9, "test", json!("running"), RED_LOG)],
    );
    assert_eq!(Job::on(&forge).ci(&["--fail"]).code, 0);
    assert_eq!(Job::on(&forge).with("CI_JOB_STATUS", "failed").ci(&["--fail"]).code, 1);
}

#[test]
fn after_script_waits_for_the_end_of_its_log_to_be_uploaded() {
    let forge = Forge::gitlab();
    let start = "section_start:1700000000:step_script\r\x1b[0K$ make\n";
    forge.run(100, json!("running"), &[(9, "test", json!("running"), start)]);
    let asked = std::sync::atomic::AtomicBool::new(false);
    forge.hook(move |request, state| {
        if request.path.ends_with("/trace") && asked.swap(true, std::sync::atomic::Ordering::Relaxed) {
            let whole = format!("{start}{RED_LOG}section_start:1700000009:after_script\r\x1b[0K\n");
            state.lock().unwrap().logs.insert(9, whole);
        }
        None
    });
    let ran = Job::on(&forge).with("CI_JOB_STATUS", "failed").ci(&[]);
    assert_has(&ran.stdout, &["'discount' undeclared"]);
}

#[test]
fn a_run_is_investigated_by_its_url() {
    let forge = Forge::github();
    forge.run(100, json!("failure"), &[(1, "test", json!("failure"), RED_LOG)]);
    let (job, url) =
        (Job::new().configured_for(&forge), format!("{}/shop/cart/actions/runs/100", forge.api.url()));
    let inquiry = Ran::of(job.command(&["investigate", "--format", "json", &url]), b"").json();
    assert_has(inquiry["cards"][0]["text"].as_str().unwrap(), &["'discount' undeclared"]);
}
