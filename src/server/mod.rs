//! `hound serve`: the pipeline behind HTTP, with its queue in the store. See `docs/server.md`.
//!
//! Requests are answered on an async runtime, and jobs run on plain threads.

mod analysis;
pub mod client;
mod error;
mod folders;
mod guard;
mod intake;
mod jobs;
mod listener;
mod log;
mod log_root;
mod metrics;
mod pack;
mod pool;
mod routes;
mod signals;
mod submission;
mod submit;
mod upload;
mod worker;

use std::collections::VecDeque;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

use hound_app::history::State;
use hound_app::pipeline::Request;
use hound_context::config::Config;
use hound_history::store::{Store, StoreError};
use serde_json::json;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

pub use log::{Format, Level, Log};
pub use submission::Submission;
pub use upload::redacted_copy;

use error::{ApiError, Code};
use metrics::Metrics;
use pool::Pool;
use worker::Workers;

/// Artifacts that are being received and redacted at one time.
const MAX_INTAKES: usize = 16;
/// Requests that use the store at one time, each through a connection.
const MAX_STORE_USERS: usize = 8;
/// How long running jobs may take once the server is told to stop.
const GRACE: Duration = Duration::from_secs(30);

pub struct Settings {
    pub token: String,
    /// Canonical. Without one, clients can only upload.
    pub log_root: Option<PathBuf>,
    pub workers: u32,
    pub max_queue: u32,
    pub rate_limit: u32,
    pub job_ttl: Duration,
    pub job_lease: Duration,
    pub io_timeout: Duration,
    pub max_artifact_mib: u32,
    /// The store that holds the queue.
    pub state: State,
    /// What every job's request starts from. Its output directory exists, and is absolute.
    pub request: Request,
    pub config: Config,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Serving,
    /// Takes no jobs and starts none, but still answers for those that it has.
    Draining,
    Closing,
}

struct Server {
    settings: Settings,
    log: Log,
    pool: Pool,
    metrics: Metrics,
    workers: Workers,
    phase: watch::Sender<Phase>,
    /// When the requests of the last minute came.
    recent: Mutex<VecDeque<Instant>>,
    intakes: Arc<Semaphore>,
    store_users: Arc<Semaphore>,
}

/// Returns once a signal has stopped the server.
pub fn serve(settings: Settings, listener: TcpListener, log: Log) -> io::Result<()> {
    let server = Arc::new(Server {
        pool: Pool::new(settings.state.clone()),
        settings,
        log,
        metrics: Metrics::default(),
        workers: Workers::default(),
        phase: watch::Sender::new(Phase::Serving),
        recent: Mutex::default(),
        intakes: Arc::new(Semaphore::new(MAX_INTAKES)),
        store_users: Arc::new(Semaphore::new(MAX_STORE_USERS)),
    });
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let ended = runtime.block_on(run(&server, listener));
    runtime.shutdown_background();
    worker::release_all(&server);
    server.log.write(Level::Info, "stopped", json!({}));
    ended
}

async fn run(server: &Arc<Server>, listener: TcpListener) -> io::Result<()> {
    let mut signals = signals::Signals::new()?;
    listener.set_nonblocking(true)?;
    let url = format!("http://{}", listener.local_addr()?);
    let listening = tokio::spawn(listener::accept(server.clone(), listener.try_into()?));
    let store = server.settings.state.location.to_string();
    server.log.write(Level::Info, "listening", json!({ "url": url, "store": store }));
    let workers = worker::start(server)?;

    signals.next().await;
    server.phase.send_replace(Phase::Draining);
    server.workers.wake_all();
    server.log.write(Level::Info, "stopping", json!({}));
    let drained = async {
        while !workers.iter().all(thread::JoinHandle::is_finished) {
            sleep(Duration::from_millis(20)).await;
        }
        server.phase.send_replace(Phase::Closing);
        let _ = listening.await;
    };
    tokio::select! {
        _ = timeout(GRACE, drained) => {}
        () = signals.next() => {}
    }
    Ok(())
}

impl Server {
    fn phase(&self) -> Phase {
        *self.phase.borrow()
    }

    /// `work` may be done twice: see [`Pool::with`].
    fn store<T>(&self, work: impl Fn(&Store) -> Result<T, StoreError>) -> Result<T, StoreError> {
        self.pool.with(&self.log, work)
    }

    /// [`Self::store`] for a request.
    async fn ask<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl Fn(&Store) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let turn = timeout(self.settings.io_timeout, self.store_users.clone().acquire_owned()).await;
        let turn = turn.map_err(|_| Code::PersistenceUnavailable.because("the store is slow to answer"))?;
        let server = self.clone();
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            server.store(work)
        });
        Ok(done.await??)
    }
}

/// 32 hexadecimal digits that nobody can guess.
fn new_id() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system has random numbers");
    format!("{:032x}", u128::from_le_bytes(bytes))
}

pub fn is_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// As the store takes it.
fn micros(duration: Duration) -> i64 {
    duration.as_micros() as i64
}
