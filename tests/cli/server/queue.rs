//! The queue: its limit, keys, leases, expiry and shutdown.

use std::fs::File;
use std::time::SystemTime;
use std::{fs, thread};

use nix::sys::signal::Signal;
use serde_json::json;

use super::{Answer, Gated, Server, eventually};
use crate::frozen;
use crate::memory::Memory;
use crate::support::{GREEN_LOG, RED_LOG};

#[test]
fn a_full_queue_refuses_new_jobs_but_not_repeats() {
    let memory = Memory::new();
    memory.sandbox.write("build.log", RED_LOG);
    let gated = Gated::start(&memory, "--max-queue 3 --log-root .");
    let server = &gated.server;
    let keyed = |key: &str| server.request("POST", "/analyze").header("Idempotency-Key", key);
    let named = || Answer::to(keyed("named").json(&json!({ "log": "build.log" })));
    let first = named().id();
    server.running(&first);
    let at_once = |submit: &(dyn Fn() -> Answer + Sync)| {
        thread::scope(|scope| [(); 6].map(|()| scope.spawn(submit)).map(|it| it.join().unwrap()))
    };
    let twins = at_once(&|| Answer::to(keyed("upload").body(RED_LOG)));
    let second = twins[0].id();
    assert!(twins.iter().all(|twin| twin.id() == second));
    assert_eq!(twins.iter().filter(|twin| twin.json()["replayed"] == true).count(), 5);
    let rivals = at_once(&|| server.upload("", RED_LOG));
    assert_eq!(rivals.iter().filter(|rival| rival.status == 202).count(), 1);
    server.upload("", RED_LOG).assert_refused(429, "queue_full");

    fs::remove_file(memory.sandbox.path("build.log")).unwrap();
    assert_eq!([named().id(), Answer::to(keyed("upload").body(RED_LOG)).id()], [&*first, &second]);
    Answer::to(keyed("upload").body(GREEN_LOG)).assert_refused(409, "idempotency_key_reused");
    Answer::to(keyed("named").json(&json!({ "log": "b.log" }))).assert_refused(409, "idempotency_key_reused");

    let cancel = |id: &str| Answer::to(server.request("DELETE", &format!("/jobs/{id}")));
    server.get(&format!("/jobs/{first}/report")).assert_refused(409, "report_not_ready");
    cancel(&first).assert_refused(409, "job_not_cancelable");
    assert_eq!(cancel(&second).json(), json!({ "canceled": true, "job_id": second }));
    server.upload("", RED_LOG).id();
    gated.pass();
    assert_eq!(server.report(&first)["failure"]["line"], 3);
    assert_eq!(
        [&server.job(&second)["status"], &server.job(&second)["attempts"]],
        [&json!("canceled"), &json!(0)]
    );
}

#[test]
fn a_lease_is_kept_while_its_server_lives_and_fenced_once_it_is_lost() {
    let memory = Memory::new();
    let slow = Gated::start(&memory, "--job-lease 3600 --output-dir slow");
    let id = slow.server.upload("", RED_LOG).id();
    slow.server.running(&id);
    let other = Server::start(&memory, "--output-dir other");
    other.report(&other.upload("", GREEN_LOG).id());
    assert_eq!(other.job(&id)["attempts"], 1);

    memory.sql("UPDATE hound_jobs SET due_at = 0 WHERE status = 'running'");
    let report = other.report(&id);
    slow.pass();
    eventually(|| slow.server.events("job_superseded").pop());
    assert_eq!([&slow.server.report(&id), &other.report(&id)], [&report; 2]);
    assert_eq!(report["context"]["run"]["run_id"], "");
    let job = slow.server.job(&id);
    assert!(job["attempts"] == 2 && job["runs"] == 1, "{job}");
    assert_eq!(
        fs::read_to_string(job["report"].as_str().unwrap()).unwrap(),
        other.get(&format!("/jobs/{id}/report")).text
    );
}

#[test]
fn a_job_outlasts_its_lease_but_not_three_servers() {
    let memory = Memory::new();
    let gated = Gated::start(&memory, "--job-lease 1");
    let id = gated.server.upload("", RED_LOG).id();
    gated.server.running(&id);
    let far = 1_i64 << 60;
    memory.sql(&format!("UPDATE hound_jobs SET due_at = {far}"));
    // Only a renewal brings the end of the lease near again.
    eventually(|| {
        memory.sql(&format!("UPDATE hound_jobs SET name = 'renewed' WHERE due_at < {far}"));
        (gated.server.job(&id)["name"] == "renewed").then_some(())
    });
    drop(gated);
    memory.sql("UPDATE hound_jobs SET attempts = 3");
    let job = Server::start(&memory, "").ended(&id);
    assert_eq!([&job["status"], &job["error_code"]], ["failed", "worker_lost"]);
}

#[test]
fn a_stopping_server_finishes_what_runs_and_leaves_the_rest() {
    let memory = Memory::new();
    let mut gated = Gated::start(&memory, "");
    let running = gated.server.upload("", RED_LOG).id();
    gated.server.running(&running);
    let queued = gated.server.upload("", GREEN_LOG).id();
    gated.server.signal(Signal::SIGTERM);
    eventually(|| gated.server.events("stopping").pop());
    let ready = gated.server.get("/ready");
    assert_eq!((ready.status, ready.json()), (503, json!({ "status": "not_ready" })));
    gated.server.upload("", RED_LOG).assert_refused(503, "server_shutting_down");
    gated.pass();
    assert!(gated.server.child.wait().unwrap().success());
    assert_eq!(gated.server.events("job_completed").len(), 1);

    let next = Server::start(&memory, "");
    assert_eq!(next.report(&running)["context"]["run"]["run_id"], "gated");
    assert_eq!(next.ended(&queued)["outcome"], "green");
}

#[test]
fn a_second_signal_hands_the_running_job_back() {
    let memory = Memory::new();
    let mut gated = Gated::start(&memory, "--job-lease 3600");
    let id = gated.server.upload("", RED_LOG).id();
    gated.server.running(&id);
    gated.server.signal(Signal::SIGTERM);
    eventually(|| gated.server.events("stopping").pop());
    gated.server.signal(Signal::SIGINT);
    assert!(gated.server.child.wait().unwrap().success());
    assert_eq!(Server::start(&memory, "").ended(&id)["outcome"], "red");
}

#[test]
fn expired_jobs_go_with_their_keys_and_copies() {
    let memory = Memory::new();
    let server = Server::start(&memory, "--output-dir out");
    let submit = |server: &Server| {
        Answer::to(server.request("POST", "/analyze").header("Idempotency-Key", "k").body(RED_LOG))
    };
    let (old, young) = (submit(&server).id(), server.upload("", RED_LOG).id());
    assert!([&old, &young].iter().all(|id| server.ended(id)["report"].is_string()));
    drop(server);
    memory.sql(&format!("UPDATE hound_jobs SET due_at = 0 WHERE id = '{old}'"));
    memory.sandbox.write("out/.job-killed/in/a.log", "").write("out/mine/report.json", "");
    for folder in [&*old, ".job-killed", "mine"] {
        File::open(memory.sandbox.path("out").join(folder))
            .unwrap()
            .set_modified(SystemTime::UNIX_EPOCH)
            .unwrap();
    }
    let server = Server::start(&memory, "--output-dir out");
    eventually(|| (!memory.sandbox.path("out/.job-killed").exists()).then_some(()));
    server.get(&format!("/jobs/{old}")).assert_refused(404, "job_not_found");
    assert_eq!(
        [&*old, &young, "mine"].map(|it| memory.sandbox.path("out").join(it).exists()),
        [false, true, true]
    );
    assert_ne!(submit(&server).id(), old);
    assert_eq!(server.report(&young)["failure"]["line"], 3);
}

#[test]
fn a_failing_store_is_told_and_outlived() {
    let memory = Memory::new();
    let server = Server::start(&memory, "");
    memory.sql("ALTER TABLE hound_jobs RENAME TO away");
    server.upload("", RED_LOG).assert_refused(503, "storage_error");
    assert_eq!([server.get("/health").status, server.get("/ready").status], [200, 503]);
    assert!(server.get("/metrics").text.contains("\nhound_store_up 0\n"));
    memory.sql("ALTER TABLE away RENAME TO hound_jobs; ALTER TABLE hound_runs RENAME TO away");
    let id = server.upload("", RED_LOG).id();
    let job = server.ended(&id);
    assert_eq!([&job["status"], &job["error_code"], &job["outcome"]], ["failed", "analysis_failed", "red"]);
    assert!(job["attempts"] == 3 && job["retryable"] == true, "{job}");
    assert_eq!(server.get(&format!("/jobs/{id}/report")).json()["failure"]["line"], 3);
    memory.sql("ALTER TABLE away RENAME TO hound_runs");
    server.report(&server.upload("", RED_LOG).id());
    assert!(!server.events("store_failed").is_empty() && !server.events("store_recovered").is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres_the_queue_reconnects_and_waits_for_no_lock_but_its_own() {
    let memory = Memory::new();
    assert!(!memory.is_sqlite(), "HOUND_TEST_POSTGRES is not set");
    let name = format!("queue{}", std::process::id());
    let gated = Gated::start(&memory, "--no-dedup");
    let stuck = gated.server.upload("", RED_LOG).id();
    gated.server.running(&stuck);
    drop(gated);
    memory.sql("UPDATE hound_jobs SET due_at = 0");

    let locks = "SELECT pg_advisory_xact_lock(hashtext('hound'), hashtext(current_schema())), id FROM hound_jobs FOR UPDATE";
    let server = memory.while_holding(locks, || {
        let server = Server::start(
            &memory,
            &format!("--no-dedup --workers 1 --state {}&application_name={name}", memory.location),
        );
        server.report(&server.upload("", RED_LOG).id());
        assert_eq!(server.job(&stuck)["attempts"], 1);
        server
    });
    server.report(&stuck);

    memory.sql(&format!(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = '{name}'"
    ));
    server.report(&server.upload("", RED_LOG).id());
}

#[test]
fn frozen_jobs_are_served_and_run_and_a_newer_one_is_refused() {
    let memory = frozen::store_with("jobs-1.sql");
    memory.sql("UPDATE hound_jobs SET due_at = (unixepoch() + 3600) * 1000000 WHERE status = 'completed'");
    let server = Server::start(&memory, "");
    let jobs = server.get("/jobs").json()["jobs"].take();
    let [queued, completed] = [0, 1].map(|at| jobs[at]["id"].as_str().unwrap());
    for id in [queued, completed] {
        let report = server.report(id);
        assert_eq!(
            json!([report["failure"]["line"], report["context"]["run"]["branch"]]),
            json!([3, "main"])
        );
    }

    let memory = frozen::store_with("jobs-1.sql");
    memory
        .sql(r#"UPDATE hound_job_inputs SET options = '{"version": 2}'; UPDATE hound_jobs SET attempts = 2"#);
    let job = Server::start(&memory, "").ended(queued);
    assert_eq!(job["error"], "a newer Hound queued this job; upgrade this server");
}
