//! Connections to the store, made anew once they fail.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use hound_app::history::State;
use hound_history::store::{Access, Fault, Store, StoreError};
use hound_util::sync::lock;
use serde_json::json;

use super::{Level, Log};

pub struct Pool {
    state: State,
    idle: Mutex<Vec<Store>>,
    is_failing: AtomicBool,
}

impl Pool {
    pub fn new(state: State) -> Self {
        Self { state, idle: Mutex::default(), is_failing: AtomicBool::new(false) }
    }

    /// Does `work` again on a new connection if an old one fails, as all do after the database restarts.
    pub fn with<T>(
        &self,
        log: &Log,
        work: impl Fn(&Store) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let attempt = |store: Store| work(&store).inspect(|_| lock(&self.idle).push(store));
        let old = lock(&self.idle).pop();
        let done = match old.map(attempt) {
            Some(done @ (Ok(_) | Err(StoreError { fault: Fault::Locked, .. }))) => done,
            _ => self.state.open(Access::Write).and_then(attempt),
        };
        // Workers ask all the time, so only a change is worth a line.
        if self.is_failing.swap(done.is_err(), Ordering::Relaxed) != done.is_err() {
            match &done {
                Ok(_) => log.write(Level::Warning, "store_recovered", json!({})),
                Err(error) => {
                    log.write(Level::Critical, "store_failed", json!({ "error": error.to_string() }))
                }
            }
        }
        done
    }
}
