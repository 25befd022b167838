//! `hound ci --comment`

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::forge::{BOT, Forge};
use super::{Job, assert_has, pull_request};
use crate::mock::Answer;

const NEXT: &str = "f9e8d7c6f9e8d7c6f9e8d7c6f9e8d7c6f9e8d7c6";

#[track_caller]
fn report(job: &Job, log: &str) {
    let ran = job.ci(&[log, "--comment"]);
    assert_eq!((ran.code, &*ran.stderr), (0, ""), "{ran:?}");
}

fn named(forge: &Forge, name: &str) -> Job {
    Job::on(forge).with("GITHUB_JOB", name).with("CI_JOB_NAME", name)
}

fn again(job: Job) -> Job {
    job.with("GITHUB_RUN_ATTEMPT", "2").with("CI_JOB_ID", "19")
}

#[test]
fn one_comment_groups_the_jobs_by_cause_and_is_resolved_by_the_last() {
    for forge in [Forge::github(), Forge::gitlab()] {
        report(&named(&forge, "docs"), "green.log");
        assert_eq!(forge.writes(), 0);
        for (name, log) in [("linux", "red.log"), ("lint", "other.log"), ("macos", "red.log")] {
            report(&named(&forge, name), log);
        }
        let comment = forge.comment();
        assert_has(&comment, &["Hound: 2 causes in 3 jobs at `a1b2c3d`", "src/cart.c:41", "'rate'"]);
        let jobs = comment.lines().find(|line| line.starts_with("In ")).unwrap();
        assert!(jobs.contains("`linux`") && jobs.contains("`macos`") && !jobs.contains("lint"), "{comment}");

        report(&named(&forge, "linux"), "red.log");
        report(&named(&forge, "docs"), "green.log");
        assert_eq!(forge.writes(), 3);
        report(&again(named(&forge, "linux")), "green.log");
        report(&again(named(&forge, "macos")), "green.log");
        assert_has(&forge.comment(), &["1 cause in 1 job"]);
        report(&again(named(&forge, "lint")), "green.log");
        assert_eq!(forge.comment(), "## ✓ Hound: resolved at `a1b2c3d`");
    }
}

#[test]
fn only_the_tokens_own_comment_with_the_marker_is_touched() {
    for login in [BOT, "shop-ci[bot]", "ana"] {
        let forge = Forge::github();
        forge.state().login = login.to_owned();
        let others = [
            ("mallory", "<!-- hound-ci:1 x -->"),
            (login, "> <!-- hound-ci:1 x -->"),
            ("x[bot]", "<!-- hound-ci:1 x -->"),
        ];
        others.iter().for_each(|(author, body)| forge.state().add(author, body));
        forge.state().add(login, "<!-- hound-ci:1 damaged -->");
        report(&Job::on(&forge), "red.log");
        assert_has(&forge.comment(), &["undeclared"]);
        let bodies: Vec<_> = forge.state().comments.iter().map(|comment| comment.body.clone()).collect();
        assert_eq!((bodies.len(), &bodies[..3]), (4, &others.map(|it| it.1.to_owned())[..]));
    }
}

#[test]
fn a_green_job_of_a_matrix_does_not_speak_for_its_red_sibling() {
    let forge = Forge::github();
    let leg = |runner: &str, log: &str| {
        let job = Job::on(&forge).with("RUNNER_NAME", runner);
        job.sandbox.write("test.log", job.file(log));
        job
    };
    report(&leg("unlisted 1", "red.log"), "test.log");
    report(&leg("unlisted 2", "green.log"), "test.log");
    assert_has(&forge.comment(), &["1 cause in 1 job"]);

    // Where the API names the jobs, a rerun of one does not clear the other either.
    forge.run(101, json!(null), &[(1, "test (3.11)", json!(null), ""), (2, "test (3.12)", json!(null), "")]);
    report(&leg("runner 1", "red.log").with("GITHUB_RUN_ID", "101"), "test.log");
    report(&again(leg("runner 2", "green.log").with("GITHUB_RUN_ID", "101")), "test.log");
    assert_has(&forge.comment(), &["1 cause in 1 job", "In [`test (3.11)`](https://forge.example/job/1)\n"]);
}

#[test]
fn an_outdated_run_is_silent_and_an_earlier_commits_failure_waits_for_its_job() {
    let forge = Forge::github();
    report(&named(&forge, "linux"), "red.log");
    forge.put("/pulls/12", json!({"head": {"sha": NEXT}}));
    named(&forge, "lint").ci(&["other.log", "--comment"]).assert_fails(0, "has a newer commit");
    let next =
        |name| named(&forge, name).with("GITHUB_RUN_ID", "101").event("pull_request", &pull_request(NEXT, 7));
    report(&next("lint"), "green.log");
    assert_has(&forge.comment(), &["no failure so far at `f9e8d7c`", "not heard from since: [`linux`]"]);
    report(&next("linux"), "green.log");
    assert_has(&forge.comment(), &["resolved at `f9e8d7c`"]);
}

#[test]
fn jobs_that_all_create_the_comment_at_once_leave_one_with_every_job() {
    const JOBS: usize = 4;
    let forge = Forge::github();
    let (arrived, all) = (Mutex::new(0), Condvar::new());
    // Every job has read an empty list before any writes, and has written before any reads again.
    forge.hook(move |request, _| {
        if request.path.ends_with("/12/comments") {
            let mut count = arrived.lock().unwrap();
            *count += 1;
            let wanted = if *count <= JOBS { JOBS } else { 2 * JOBS };
            all.notify_all();
            drop(all.wait_timeout_while(count, Duration::from_secs(20), |count| *count < wanted));
        }
        None
    });
    let jobs: Vec<_> = (0..JOBS).map(|number| named(&forge, &format!("job{number}"))).collect();
    thread::scope(|scope| jobs.iter().for_each(|job| drop(scope.spawn(|| report(job, "red.log")))));
    assert_has(&forge.comment(), &["1 cause in 4 jobs"]);
}

#[test]
fn a_write_that_a_rival_undoes_is_made_again() {
    let forge = Forge::github();
    report(&named(&forge, "linux"), "red.log");
    let (stale, undone) = (forge.state().comments.clone(), AtomicBool::new(false));
    forge.hook(move |request, state| {
        if request.method == "PATCH" && !undone.swap(true, Ordering::SeqCst) {
            state.lock().unwrap().comments = stale.clone();
        }
        None
    });
    report(&named(&forge, "lint"), "other.log");
    assert_has(&forge.comment(), &["2 causes in 2 jobs"]);
}

#[test]
fn a_lost_reply_makes_no_second_comment() {
    for answer in [|| Answer::HangUp, || Answer::bytes(502, "Bad Gateway")] {
        let forge = Forge::gitlab();
        forge.hook(move |request, _| (request.method == "POST").then(answer));
        report(&Job::on(&forge), "red.log");
        assert_eq!((forge.state().comments.len(), forge.writes()), (1, 1));
    }
}

#[test]
fn a_short_rate_limit_is_waited_out_and_a_long_one_is_an_error() {
    let forge = Forge::github();
    let refusals = AtomicUsize::new(0);
    forge.hook(move |request, state| {
        let is_refused = request.method == "POST"
            && request.path != "/graphql"
            && refusals.fetch_add(1, Ordering::SeqCst) < 2;
        is_refused.then(|| {
            state.lock().unwrap().comments.clear();
            Answer::json(403, &json!({"message": "You have exceeded a secondary rate limit"}))
                .header("Retry-After", 0)
        })
    });
    report(&Job::on(&forge), "red.log");
    assert_has(&forge.comment(), &["undeclared"]);

    forge.hook(|_, _| {
        Some(Answer::bytes(403, "").header("x-ratelimit-remaining", 0).header("x-ratelimit-reset", u32::MAX))
    });
    let job = Job::on(&forge);
    job.ci(&["red.log", "--comment"]).assert_fails(3, "limits the rate of requests");
    assert_has(&job.file("summary"), &["undeclared"]);
    job.ci(&["green.log", "--comment"]).assert_fails(0, "an earlier comment may still show a failure");
}

#[test]
fn what_was_read_before_a_rate_limit_is_not_written_after_it() {
    let forge = Forge::github();
    report(&named(&forge, "linux"), "red.log");
    let before = forge.state().comments.clone();
    report(&named(&forge, "macos"), "red.log");
    let (meanwhile, refused) =
        (std::mem::replace(&mut forge.state().comments, before), AtomicBool::new(false));
    forge.hook(move |request, state| {
        (request.method == "PATCH" && !refused.swap(true, Ordering::SeqCst)).then(|| {
            state.lock().unwrap().comments = meanwhile.clone();
            Answer::bytes(429, "").header("Retry-After", 0)
        })
    });
    report(&named(&forge, "lint"), "other.log");
    assert_has(&forge.comment(), &["2 causes in 3 jobs"]);
}

#[test]
fn a_read_only_or_missing_token_is_a_note_and_a_wrong_one_an_error() {
    for (forge, variable) in [(Forge::github(), "GH_TOKEN"), (Forge::gitlab(), "GITLAB_TOKEN")] {
        forge.state().read_only = true;
        let ci = |job: Job| job.ci(&["red.log", "--comment"]);
        ci(Job::on(&forge)).assert_fails(0, "note: no comment: the token is read-only");
        ci(Job::on(&forge).with(variable, "")).assert_fails(0, variable);
        let wrong = ["expired", "Hq72Lm0x"].join("-");
        let refused = ci(Job::on(&forge).with(variable, &wrong));
        refused.assert_fails(3, "answered 401: Bad credentials");
        assert!(!refused.stderr.contains(&wrong), "{refused:?}");
    }
}

#[test]
fn a_job_that_failed_for_a_reason_outside_its_log_is_not_resolved() {
    let forge = Forge::gitlab();
    report(&Job::on(&forge), "red.log");
    let job = again(Job::on(&forge)).with("CI_JOB_STATUS", "failed");
    assert_eq!(job.ci(&["green.log", "--comment", "--fail"]).code, 1);
    assert_has(&forge.comment(), &["`unknown`: GitLab says that the job failed"]);
}

#[test]
fn a_branchs_pipeline_finds_its_merge_request() {
    let forge = Forge::gitlab();
    let job = Job::on(&forge).with("CI_MERGE_REQUEST_IID", "").with("CI_COMMIT_REF_NAME", "feature");
    report(&job, "red.log");
    assert_eq!(forge.writes(), 0);
    forge.list(
        "/merge_requests",
        vec![json!({"iid": 11, "sha": NEXT}), json!({"iid": 12, "sha": super::HEAD})],
    );
    report(&job, "red.log");
    assert_has(&forge.comment(), &["undeclared"]);
}

#[test]
fn a_job_that_reads_other_jobs_logs_names_each() {
    let forge = Forge::gitlab();
    let job = named(&forge, "hound");
    job.sandbox.write("logs/a.log", job.file("red.log")).write("logs/b.log", job.file("red.log"));
    report(&job, "logs");
    assert_has(
        &forge.comment().replace('\\', "/"),
        &["1 cause in 2 jobs", "`hound: logs/a.log`, `hound: logs/b.log`"],
    );
    job.sandbox.write("logs/a.log", job.file("green.log"));
    report(&job, "logs");
    assert_has(&forge.comment(), &["1 cause in 1 job", "b.log"]);
}

#[test]
fn a_frozen_comment_is_carried_on_and_a_newer_one_is_left_alone() {
    let (forge, frozen) = (Forge::github(), crate::frozen::sample("comment-1.md"));
    forge.state().add(BOT, &frozen);
    report(&again(named(&forge, "lint")), "green.log");
    assert_has(&forge.comment(), &["1 cause in 2 jobs", "src/cart.c:41", "`linux`", "`macos`"]);

    let (forge, newer) = (Forge::github(), frozen.replace("hound-ci:1", "hound-ci:2"));
    forge.state().add(BOT, &newer);
    report(&named(&forge, "lint"), "other.log");
    assert_eq!(
        forge.state().comments.iter().map(|comment| comment.body == newer).collect::<Vec<_>>(),
        [true, false]
    );
}
