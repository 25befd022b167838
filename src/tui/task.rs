//! Work on another thread, whose result the console asks for between frames.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::anyhow;

/// Knows whether any result is still awaited.
#[derive(Default)]
pub struct Activity(Arc<()>);

impl Activity {
    pub fn is_busy(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// `work` gets a flag that is set when it should stop.
    pub fn start<T: Send + 'static>(
        &self,
        work: impl FnOnce(&AtomicBool) -> anyhow::Result<T> + Send + 'static,
    ) -> Task<T> {
        let stop = Arc::<AtomicBool>::default();
        let own_stop = Arc::clone(&stop);
        let thread = thread::Builder::new().spawn(move || work(&own_stop));
        Task(Some(Running { thread, stop, _counted: Arc::clone(&self.0) }))
    }
}

/// Idle by default. Dropping or replacing it tells the work to stop, and discards its result.
pub struct Task<T>(Option<Running<T>>);

struct Running<T> {
    thread: io::Result<JoinHandle<anyhow::Result<T>>>,
    stop: Arc<AtomicBool>,
    _counted: Arc<()>,
}

impl<T> Default for Task<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Task<T> {
    pub fn is_running(&self) -> bool {
        self.0.is_some()
    }

    /// Gives the result once.
    pub fn poll(&mut self) -> Option<anyhow::Result<T>> {
        let ended =
            self.0.take_if(|running| running.thread.as_ref().map_or(true, JoinHandle::is_finished))?;
        Some(match ended.thread {
            Ok(thread) => thread.join().unwrap_or_else(|_| Err(anyhow!("Hound hit a bug; please report it"))),
            Err(error) => Err(anyhow!("cannot start a thread: {error}")),
        })
    }

    /// Its result still comes.
    pub fn stop(&self) {
        self.0.iter().for_each(|running| running.stop.store(true, Ordering::Relaxed));
    }

    pub fn stop_and_wait(&mut self, at_most: Duration) {
        self.stop();
        let start = Instant::now();
        while self.is_running() && self.poll().is_none() && start.elapsed() < at_most {
            thread::sleep(Duration::from_millis(10));
        }
        self.0 = None;
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.stop();
    }
}
