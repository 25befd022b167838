//! Incidents. Each is counted from the runs that had it, so merging stores never counts one twice.

use hound_model::{Kind, Severity};
use serde::Serialize;

use super::error::Result;
use super::history::StoredRun;
use super::{Store, time_text};

/// A `dedup_key` is this and the failure's fingerprint.
pub const INCIDENT_PREFIX: &str = "incident-v2:";

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Incident {
    pub key: String,
    /// This and the next three are those of the latest occurrence.
    pub kind: Kind,
    pub severity: Severity,
    pub component: String,
    pub summary: String,
    pub count: i64,
    pub first_seen: String,
    pub last_seen: String,
}

#[derive(Debug, Clone, Default)]
pub struct IncidentFilter {
    pub kind: Option<Kind>,
    /// The start of the key, with or without its prefix.
    pub key: String,
    pub limit: u32,
}

impl Store {
    /// The last seen first.
    pub fn incidents(&self, filter: &IncidentFilter) -> Result<Vec<Incident>> {
        self.select_incidents(filter, false)
    }

    /// Only those with a confirmed delivery.
    pub fn filed_incidents(&self, filter: &IncidentFilter) -> Result<Vec<Incident>> {
        self.select_incidents(filter, true)
    }

    fn select_incidents(&self, filter: &IncidentFilter, filed: bool) -> Result<Vec<Incident>> {
        let sql =
            "SELECT fingerprint, kind, severity, component, summary, seen, first_seen, recorded_at FROM (
                SELECT fingerprint, kind, severity, component, summary, recorded_at,
                    COUNT(*) OVER (PARTITION BY fingerprint) AS seen,
                    MIN(recorded_at) OVER (PARTITION BY fingerprint) AS first_seen,
                    ROW_NUMBER() OVER (PARTITION BY fingerprint ORDER BY recorded_at DESC, id) AS age
                FROM hound_occurrences
                WHERE role = 'incident' AND SUBSTR(fingerprint, 1, LENGTH(?1)) = ?1
            ) AS occurrences
            WHERE age = 1 AND (?2 = '' OR kind = ?2) AND (?4 = '' OR ?4 || fingerprint IN (
                SELECT incident_key FROM hound_deliveries WHERE state = 'confirmed'
            ))
            ORDER BY recorded_at DESC, fingerprint LIMIT ?3";
        let kind = filter.kind.map_or("", Kind::as_str);
        let filed_under = if filed { INCIDENT_PREFIX } else { "" };
        self.db.query(
            sql,
            &[
                fingerprint(&filter.key).into(),
                kind.into(),
                i64::from(filter.limit).into(),
                filed_under.into(),
            ],
            |row| {
                Some(Incident {
                    key: format!("{INCIDENT_PREFIX}{}", row.text()?),
                    kind: row.word()?,
                    severity: row.word()?,
                    component: row.text()?,
                    summary: row.text()?,
                    count: row.int()?,
                    first_seen: time_text(row.int()?),
                    last_seen: time_text(row.int()?),
                })
            },
        )
    }

    /// The runs that had the incident, newest first.
    pub fn occurrences(&self, key: &str) -> Result<Vec<StoredRun>> {
        self.select_runs(
            "number IN (SELECT run FROM hound_occurrences WHERE fingerprint = ?1 AND role = 'incident')
             ORDER BY recorded_at DESC, id",
            &[fingerprint(key).into()],
        )
    }

    /// How many runs had the incident, apart from the one whose `Origin::id` is `own`.
    pub fn other_occurrences(&self, key: &str, own: &str) -> Result<u64> {
        let sql = "SELECT COUNT(*) FROM hound_occurrences WHERE fingerprint = ?1 AND role = 'incident' AND id <> ?2";
        Ok(self.db.number(sql, &[fingerprint(key).into(), own.into()])?.unsigned_abs())
    }

    /// What was recorded of the incident up to this time no longer counts, excuses or corrects.
    /// It is marked and not deleted, or the next import would bring it back.
    pub fn invalidate(&self, key: &str, time: i64) -> Result<()> {
        let conflict = "ON CONFLICT (incident) DO UPDATE SET invalidated_at = excluded.invalidated_at
            WHERE hound_invalidations.invalidated_at < excluded.invalidated_at";
        let row = [fingerprint(key).into(), time.into()];
        self.db.write(|| self.db.insert("hound_invalidations (incident, invalidated_at)", [row], conflict))
    }
}

pub(super) fn fingerprint(key: &str) -> &str {
    key.strip_prefix(INCIDENT_PREFIX).unwrap_or(key)
}
