//! Forgets old runs.

use super::db::{Row, numbers};
use super::error::Result;
use super::record::WEEK;
use super::{DAY, Store};

/// Runs in one transaction, so that a backlog does not keep other writers waiting.
const REMOVED_AT_ONCE: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Retention {
    /// 0 keeps a run at any age.
    pub days: u32,
    pub runs: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self { days: 90, runs: 50_000 }
    }
}

impl Store {
    /// Removes the runs that are too old or too many, the tests that only they had, and such ledger entries.
    /// Feedback stays.
    /// Returns how many runs went.
    pub fn prune(&self, retention: Retention, now: i64) -> Result<usize> {
        let oldest = if retention.days == 0 { 0 } else { now - i64::from(retention.days) * DAY };
        self.prune_answers(oldest)?;
        self.prune_inquiries(oldest)?;
        let mut removed = 0;
        while !self.expired(retention, oldest)?.is_empty() {
            removed += self.db.write(|| {
                let runs = self.expired(retention, oldest)?;
                self.remove_runs(&numbers(runs.iter().copied())).map(|()| runs.len())
            })?;
        }
        self.prune_deliveries(oldest, retention.runs)?;
        Ok(removed)
    }

    fn expired(&self, retention: Retention, oldest: i64) -> Result<Vec<i64>> {
        let count = self.db.number("SELECT COUNT(*) FROM hound_runs", &[])?.unsigned_abs();
        let sql = format!(
            "SELECT number, recorded_at FROM hound_runs ORDER BY recorded_at, number LIMIT {REMOVED_AT_ONCE}"
        );
        let runs = self.db.query(&sql, &[], |row: &mut Row| Some((row.int()?, row.int()?)))?;
        let excess = count.saturating_sub(retention.runs);
        let expired = (0..).zip(runs).filter(|&(rank, (_, time))| rank < excess || time < oldest);
        Ok(expired.map(|(_, (number, _))| number).collect())
    }

    fn remove_runs(&self, runs: &str) -> Result<()> {
        self.db.script(&format!(
            "DELETE FROM hound_results WHERE run IN ({runs});
             DELETE FROM hound_outlines WHERE run IN ({runs});
             DELETE FROM hound_failures WHERE run IN ({runs});
             DELETE FROM hound_runs WHERE number IN ({runs});
             DELETE FROM hound_tests WHERE week < (SELECT MIN(recorded_at) FROM hound_runs) / {WEEK}"
        ))
    }
}
