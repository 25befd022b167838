//! What models cost each day, for the daily cap. Costs are in billionths of a dollar.

use super::Store;
use super::error::Result;

const DAYS_KEPT: i64 = 31;

/// The most that a day may have.
#[derive(Debug, Clone, Copy)]
pub struct Allowance {
    pub calls: i64,
    pub cost: i64,
}

impl Store {
    /// Adds a request at its worst cost. False, and nothing is added, if the day has no room for it.
    pub fn reserve_spending(&self, day: i64, cost: i64, allowance: Allowance) -> Result<bool> {
        self.db.write(|| {
            let sql = "SELECT calls, cost FROM hound_spending WHERE day = ?1";
            let found = self.db.query(sql, &[day.into()], |row| Some((row.int()?, row.int()?)))?;
            let (calls, cost) = found.first().map_or((1, cost), |it| (it.0 + 1, it.1.saturating_add(cost)));
            if calls > allowance.calls || cost > allowance.cost {
                return Ok(false);
            }
            self.db.execute("DELETE FROM hound_spending WHERE day < ?1", &[(day - DAYS_KEPT).into()])?;
            let conflict = "ON CONFLICT (day) DO UPDATE SET calls = excluded.calls, cost = excluded.cost";
            let row = [day.into(), calls.into(), cost.into()];
            self.db.insert("hound_spending (day, calls, cost)", [row], conflict).map(|()| true)
        })
    }

    /// Corrects a reservation, once the real cost is known.
    pub fn adjust_spending(&self, day: i64, by: i64) -> Result<()> {
        let sql = "UPDATE hound_spending SET cost = cost + ?1 WHERE day = ?2";
        self.db.write(|| self.db.execute(sql, &[by.into(), day.into()]))
    }
}
