//! The keys under which tests' failures are recorded.

use hound_model::TestId;

use super::Store;
use super::db::Value;
use super::error::Result;

const STARTS_AT_ONCE: usize = 100;

impl Store {
    /// Each key that begins with one of these runs of hexadecimal digits, with each test that has failed under it.
    /// The test is `None` where a run has the key for an incident only.
    pub fn keys_starting_with(&self, starts: &[&str]) -> Result<Vec<(String, Option<TestId>)>> {
        let mut keys = Vec::new();
        for starts in starts.chunks(STARTS_AT_ONCE) {
            let range = |at| format!("f.fingerprint BETWEEN ?{} AND ?{}", 2 * at + 1, 2 * at + 2);
            let ranges: Vec<_> = (0..starts.len()).map(range).collect();
            let bounds = |start: &&str| [Value::from(*start), Value::from(&format!("{start}g"))];
            let sql = format!(
                "SELECT DISTINCT f.fingerprint, f.test FROM hound_failures f WHERE ({}) AND (f.role <> 'incident'
                 OR NOT EXISTS (SELECT 1 FROM hound_failures t
                    WHERE t.run = f.run AND t.fingerprint = f.fingerprint AND t.role = 'test'))",
                ranges.join(" OR ")
            );
            let parameters: Vec<_> = starts.iter().flat_map(bounds).collect();
            keys.extend(self.db.query(&sql, &parameters, |row| {
                Some((row.text()?, Some(TestId(row.int()?)).filter(|id| id.0 != 0)))
            })?);
        }
        Ok(keys)
    }
}
