//! Works on the store in order, on a second thread wherever nobody waits for the result.

use std::cell::RefCell;
use std::panic::resume_unwind;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use hound_history::store::{Access, Store, StoreError};

use super::State;

type Work = Box<dyn FnOnce(Connection) -> Connection + Send>;

/// After one error, the store is left alone.
enum Connection {
    Closed,
    Open(Store),
    Failed(StoreError),
    Busy(JoinHandle<Connection>),
}

impl Connection {
    fn settled(self) -> Self {
        match self {
            Self::Busy(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            idle => idle,
        }
    }

    fn work<T>(
        self,
        (state, access): &(State, Access),
        work: impl FnOnce(&Store) -> Result<T, StoreError>,
    ) -> (Self, Option<T>) {
        let store = match self.settled() {
            Self::Closed => state.open(*access),
            Self::Open(store) => Ok(store),
            failed => return (failed, None),
        };
        match store.and_then(|store| Ok((work(&store)?, store))) {
            Ok((value, store)) => (Self::Open(store), Some(value)),
            Err(error) => (Self::Failed(error), None),
        }
    }
}

pub struct StoreWorker {
    opening: (State, Access),
    connection: RefCell<Connection>,
}

impl StoreWorker {
    /// Opens nothing yet.
    pub fn new(state: State, access: Access) -> Self {
        Self { opening: (state, access), connection: Connection::Closed.into() }
    }

    /// `None` if this or any earlier work failed.
    pub fn ask<T>(&self, work: impl FnOnce(&Store) -> Result<T, StoreError>) -> Option<T> {
        let (connection, answer) = self.connection.replace(Connection::Closed).work(&self.opening, work);
        self.connection.replace(connection);
        answer
    }

    /// Returns at once.
    pub fn assign(&self, work: impl FnOnce(&Store) -> Result<(), StoreError> + Send + 'static) {
        let opening = self.opening.clone();
        self.in_background(Box::new(move |connection| connection.work(&opening, work).0));
    }

    /// Starts to close the store, after `last` if it is open.
    pub fn close(self, last: impl FnOnce(&Store) -> Result<(), StoreError> + Send + 'static) -> Closing {
        self.in_background(Box::new(|connection| match connection.settled() {
            Connection::Open(store) => last(&store).map_or_else(Connection::Failed, |()| Connection::Closed),
            other => other,
        }));
        Closing(self.connection.into_inner())
    }

    fn in_background(&self, work: Work) {
        // The work is handed over only to a thread that exists, since the system may grant none.
        let (sender, receiver) = mpsc::channel::<(Connection, Work)>();
        let serve = move || receiver.recv().map_or(Connection::Closed, |(connection, work)| work(connection));
        let connection = self.connection.replace(Connection::Closed);
        self.connection.replace(match thread::Builder::new().spawn(serve) {
            Ok(thread) => {
                sender.send((connection, work)).expect("the thread waits for it");
                Connection::Busy(thread)
            }
            Err(_) => work(connection),
        });
    }
}

#[must_use = "the process may end before the store has everything"]
pub struct Closing(Connection);

impl Closing {
    /// What went wrong with the store, if anything did.
    pub fn wait(self) -> Option<StoreError> {
        if let Connection::Failed(error) = self.0.settled() { Some(error) } else { None }
    }
}
