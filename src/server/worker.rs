//! Takes jobs from the store, keeps their leases, and hands their reports back.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use hound_history::store::jobs::{Claim, Lease};
use hound_redact::Redactor;
use hound_util::sync::lock;
use serde_json::json;

use super::analysis::{self, Ending, Fault};
use super::{Level, Phase, Server, folders, micros};

/// A job that kills its server must not go on to kill them all for ever.
const MAX_ATTEMPTS: i64 = 3;
/// How often an idle worker looks for jobs that other servers took in.
const IDLE: Duration = Duration::from_millis(500);
const RETRY_DELAY: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Workers {
    held: Mutex<Vec<Lease>>,
    /// Counts the calls to wake, so that none is lost while a worker looks at the queue.
    calls: Mutex<u64>,
    called: Condvar,
}

impl Workers {
    pub fn wake_one(&self) {
        *lock(&self.calls) += 1;
        self.called.notify_one();
    }

    pub fn wake_all(&self) {
        *lock(&self.calls) += 1;
        self.called.notify_all();
    }
}

/// Starts the workers, which end when the server drains, and two threads that end with the process.
pub fn start(server: &Arc<Server>) -> io::Result<Vec<JoinHandle<()>>> {
    let spawn = |work: fn(&Server)| {
        let server = server.clone();
        thread::Builder::new().spawn(move || work(&server))
    };
    spawn(renew_leases)?;
    spawn(sweep)?;
    (0..server.settings.workers).map(|_| spawn(work)).collect()
}

/// Gives the jobs that are still running to other servers, or to the next start.
pub fn release_all(server: &Server) {
    let held = lock(&server.workers.held).clone();
    let _ = held.iter().try_for_each(|lease| server.store(|store| store.release(lease, 0)));
}

fn renew_leases(server: &Server) {
    loop {
        thread::sleep(server.settings.job_lease / 3);
        let (held, length) = (lock(&server.workers.held).clone(), micros(server.settings.job_lease));
        let _ = held.iter().try_for_each(|lease| server.store(|store| store.renew(lease, length)));
    }
}

fn sweep(server: &Server) {
    loop {
        let _ = server.store(|store| store.forget_jobs());
        folders::sweep(server);
        thread::sleep(SWEEP_EVERY);
    }
}

fn work(server: &Server) {
    let workers = &server.workers;
    while server.phase() == Phase::Serving {
        let seen = *lock(&workers.calls);
        match server.store(|store| store.claim(micros(server.settings.job_lease))) {
            Ok(Some(claim)) => {
                lock(&workers.held).push(claim.lease.clone());
                attempt(server, &claim);
                lock(&workers.held).retain(|lease| *lease != claim.lease);
            }
            _ => drop(workers.called.wait_timeout_while(lock(&workers.calls), IDLE, |calls| *calls == seen)),
        }
    }
}

fn attempt(server: &Server, claim: &Claim) {
    let (start, lease) = (Instant::now(), &claim.lease);
    let ending = if lease.attempt > MAX_ATTEMPTS {
        Ending::failed(Fault::WorkerLost, format!("{MAX_ATTEMPTS} servers stopped while they ran this job"))
    } else {
        panic::catch_unwind(AssertUnwindSafe(|| analysis::run(server, claim))).unwrap_or_else(|_| {
            Ending::failed(Fault::Bug, "this job hit a bug in Hound; please report it".to_owned())
        })
    };
    let error = ending.result.error.clone();
    let result = if ending.result.retryable && lease.attempt < MAX_ATTEMPTS {
        // If this fails, the lease ends by itself.
        let _ = server.store(|store| store.release(lease, micros(RETRY_DELAY) * lease.attempt));
        "retried"
    } else {
        finish(server, lease, ending)
    };
    server.metrics.count_attempt(result, start.elapsed());
    let fields = json!({
        "job_id": lease.job, "attempt": lease.attempt, "error": error,
        "duration_ms": start.elapsed().as_millis() as u64,
    });
    server.log.write(
        if result == "completed" { Level::Info } else { Level::Warning },
        &format!("job_{result}"),
        fields,
    );
}

/// Waits for a store that is away, since the work is done.
fn finish(server: &Server, lease: &Lease, Ending { result, runs }: Ending) -> &'static str {
    let ended = if result.error.is_some() { "failed" } else { "completed" };
    let result = Redactor::new(&server.log.policy).seal(result);
    let (reports, start): (Vec<_>, _) = (runs.iter().map(|run| &run.report).collect(), Instant::now());
    loop {
        match server.store(|store| store.finish(lease, &result, &reports, micros(server.settings.job_ttl))) {
            Ok(true) => break,
            Ok(false) => return "superseded",
            Err(_) if start.elapsed() > server.settings.job_lease => return "retried",
            Err(_) => thread::sleep(RETRY_DELAY),
        }
    }
    folders::write(server, &runs);
    ended
}
