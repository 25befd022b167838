//! Each incident's inquiry: its latest graph, and its journal.

use hound_model::inquiry::{EvidenceGraph, VERSION};
use hound_model::inquiry_journal::Entry;
use hound_redact::Redacted;
use serde::de::DeserializeOwned;

use super::db::Row;
use super::error::{Fault, Result};
use super::incidents::fingerprint;
use super::{Feedback, Store, now};

/// Holds for a row `r` that is newer than its incident's invalidation.
const IS_VALID: &str = "NOT EXISTS (
    SELECT 1 FROM hound_invalidations i WHERE i.incident = r.incident AND i.invalidated_at >= r.recorded_at
)";

impl Store {
    pub fn save_graph(&self, key: &str, commit: &str, graph: &Redacted<EvidenceGraph>) -> Result<()> {
        let json = serde_json::json!(graph).to_string();
        let row =
            [fingerprint(key).into(), i64::from(VERSION).into(), now().into(), commit.into(), (&json).into()];
        let conflict = "ON CONFLICT (incident) DO UPDATE SET version = excluded.version,
            recorded_at = excluded.recorded_at, commit_sha = excluded.commit_sha, atlas = excluded.atlas";
        let into = "hound_inquiries (incident, version, recorded_at, commit_sha, atlas)";
        self.db.write(|| self.db.insert(into, [row], conflict))
    }

    /// The commit that was last investigated, and its graph.
    pub fn graph(&self, key: &str) -> Result<Option<(String, EvidenceGraph)>> {
        let sql = format!(
            "SELECT commit_sha, version, atlas FROM hound_inquiries r WHERE incident = ?1 AND {IS_VALID}"
        );
        let rows =
            self.db.query(&sql, &[fingerprint(key).into()], |row| Some((row.text()?, versioned(row)?)))?;
        rows.into_iter().next().map(|(commit, stored)| Ok((commit, self.parse(stored)?))).transpose()
    }

    /// Adds all of them or none.
    pub fn add_to_journal(&self, key: &str, entries: &Redacted<Vec<Entry>>) -> Result<()> {
        let incident = fingerprint(key);
        let sql = "INSERT INTO hound_inquiry_entries (incident, id, number, version, recorded_at, record)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (incident, id) DO UPDATE SET
            version = excluded.version, recorded_at = excluded.recorded_at, record = excluded.record";
        self.db.write(|| {
            let last = "SELECT COALESCE(MAX(number), 0) FROM hound_inquiry_entries WHERE incident = ?1";
            let numbers = self.db.number(last, &[incident.into()])? + 1..;
            entries.iter().zip(numbers).try_for_each(|(entry, number)| {
                let (id, record) = (&entry.id, &serde_json::json!(entry).to_string());
                let version = i64::from(VERSION).into();
                self.db.execute(
                    sql,
                    &[incident.into(), id.into(), number.into(), version, now().into(), record.into()],
                )
            })
        })
    }

    /// Oldest first.
    pub fn journal(&self, key: &str) -> Result<Vec<Entry>> {
        let sql = format!(
            "SELECT version, record FROM hound_inquiry_entries r WHERE incident = ?1 AND {IS_VALID} ORDER BY number"
        );
        let rows = self.db.query(&sql, &[fingerprint(key).into()], versioned)?;
        rows.into_iter().map(|stored| self.parse(stored)).collect()
    }

    /// Oldest first, without the logs.
    pub fn feedback_on(&self, key: &str) -> Result<Vec<Feedback>> {
        let sql = format!(
            "SELECT record FROM hound_feedback r WHERE incident = ?1 AND {IS_VALID} ORDER BY recorded_at, id"
        );
        self.db.query(&sql, &[fingerprint(key).into()], |row| hound_util::json::parse(row.text()?).ok())
    }

    /// Removes what was recorded before `oldest`.
    pub(super) fn prune_inquiries(&self, oldest: i64) -> Result<()> {
        for table in ["hound_inquiries", "hound_inquiry_entries"] {
            let expired = format!("FROM {table} WHERE recorded_at < ?1");
            if self.db.number(&format!("SELECT COUNT(*) {expired}"), &[oldest.into()])? > 0 {
                self.db.write(|| self.db.execute(&format!("DELETE {expired}"), &[oldest.into()]))?;
            }
        }
        Ok(())
    }

    fn parse<T: DeserializeOwned>(&self, (found, json): (i64, String)) -> Result<T> {
        if found > i64::from(VERSION) {
            return Err(self
                .db
                .error(Fault::Unusable("a newer Hound wrote this inquiry; upgrade Hound".to_owned())));
        }
        let corrupt = |error| self.db.error(Fault::Corrupt(format!("an inquiry cannot be read: {error}")));
        hound_util::json::parse(&json).map_err(corrupt)
    }
}

fn versioned(row: &mut Row) -> Option<(i64, String)> {
    Some((row.int()?, row.text()?))
}
