//! Hound's memory: runs, test results, incidents and feedback, in SQLite or PostgreSQL. See `docs/history.md#the-store`.
//!
//! | To | Call |
//! |---|---|
//! | open it | [`Location::parse`], [`Store::open`] |
//! | record a run | [`Recorder::add`] for each case, then [`Store::record`] |
//! | read test history | [`Store::runs`], [`Store::each_test`], [`Store::each_result`], [`Store::test_history`] |
//! | judge failures | [`Store::histories`], then `triage::judge` for each |
//! | move it | [`Store::export`], [`Store::import`] |

mod answers;
mod db;
mod error;
mod evidence;

mod feedback;
mod history;
mod incidents;
mod inquiries;
mod insights;
pub mod jobs;
mod keys;
mod ledger;
mod location;
mod pages;
mod record;
mod recorder;
mod retention;
mod schema;
mod spending;
#[cfg(test)]
mod tests;
mod transfer;
mod trends;
mod variants;

use std::time::Duration;

use jiff::Timestamp;

pub use error::{Fault, StoreError};
pub use feedback::{Answer, Feedback, FeedbackOutcome, Review, Usefulness};
pub use history::{RunFilter, StoredRun};
pub use incidents::{INCIDENT_PREFIX, Incident, IncidentFilter};
pub use ledger::{Delivery, DeliveryFilter};
pub use location::Location;
pub use recorder::Recorder;
pub use retention::Retention;
pub use spending::Allowance;
pub use transfer::{Tally, TransferError};
pub use trends::{TestFailures, Week};

use db::Database;
use error::Result;

/// Times are stored in microseconds since 1970.
pub const DAY: i64 = 86_400_000_000;

pub fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

/// RFC 3339, in UTC and whole seconds.
pub fn time_text(microseconds: i64) -> String {
    format!("{:.0}", Timestamp::from_microsecond(microseconds).unwrap_or_default())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Creates and changes nothing. A store that does not exist yet reads as empty.
    Read,
    /// Creates the store, or brings its schema up to date.
    Write,
}

pub struct Store {
    db: Database,
    /// A reader leaves a store as it finds it, which may be without the columns that version 2 added.
    is_version_1: bool,
    horizon: std::cell::Cell<evidence::Horizon>,
}

impl Store {
    /// `wait` bounds each wait for a lock or a server.
    pub fn open(location: &Location, access: Access, wait: Duration) -> Result<Self> {
        let mut db = Database::open(location, access, wait)?;
        let version = schema::version(&db)?;
        if access == Access::Read && version == 0 {
            db = Database::in_memory(location)?;
        }
        if access == Access::Write || version == 0 {
            db.prepare_for_writing()?;
            schema::migrate(&db, version)?;
        }
        Ok(Self { horizon: Default::default(), db, is_version_1: access == Access::Read && version == 1 })
    }

    /// The name of a column that version 2 added, or else the value that its migration would give it.
    fn column_or(&self, name: &'static str, default: &'static str) -> &'static str {
        if self.is_version_1 { default } else { name }
    }

    /// The schema's version and the number of runs.
    pub fn size(&self) -> Result<(i64, i64)> {
        Ok((schema::version(&self.db)?, self.db.number("SELECT COUNT(*) FROM hound_runs", &[])?))
    }
}
