//! Answers that cost much to get, from a model or from running a failure, kept so that nobody pays twice.

use hound_redact::Redacted;
use serde::Serialize;

use super::error::Result;
use super::incidents::fingerprint;
use super::{Store, now};

const MOST_ANSWERS: usize = 10_000;

impl Store {
    /// Its JSON, unless the incident has been invalidated since.
    pub fn answer(&self, id: &str) -> Result<Option<String>> {
        let sql = "SELECT answer FROM hound_answers a WHERE id = ?1 AND NOT EXISTS (
            SELECT 1 FROM hound_invalidations i WHERE i.incident = a.incident AND i.invalidated_at >= a.recorded_at
        )";
        Ok(self.db.query(sql, &[id.into()], |row| row.text())?.pop())
    }

    pub fn keep_answer<T: Serialize>(&self, id: &str, dedup_key: &str, answer: &Redacted<T>) -> Result<()> {
        let json = serde_json::json!(answer).to_string();
        let row = [id.into(), fingerprint(dedup_key).into(), now().into(), (&json).into()];
        let conflict =
            "ON CONFLICT (id) DO UPDATE SET recorded_at = excluded.recorded_at, answer = excluded.answer";
        self.db.write(|| {
            self.db.insert("hound_answers (id, incident, recorded_at, answer)", [row], conflict)?;
            self.db.script(&format!(
                "DELETE FROM hound_answers WHERE recorded_at <= (
                    SELECT recorded_at FROM hound_answers ORDER BY recorded_at DESC LIMIT 1 OFFSET {MOST_ANSWERS}
                )"
            ))
        })
    }

    pub(super) fn prune_answers(&self, oldest: i64) -> Result<()> {
        let (old, oldest) = ("FROM hound_answers WHERE recorded_at < ?1", [oldest.into()]);
        if self.db.number(&format!("SELECT COUNT(*) {old}"), &oldest)? == 0 {
            return Ok(());
        }
        self.db.write(|| self.db.execute(&format!("DELETE {old}"), &oldest))
    }
}
