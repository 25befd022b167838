//! The schema's versions. A released migration never changes; add another.

use super::db::Database;
use super::error::{Fault, Result};

const MIGRATIONS: &[&str] = &[
    concat!(
        include_str!("migrations/1/delivery.sql"),
        include_str!("migrations/1/llm.sql"),
        include_str!("migrations/1/inquiries.sql"),
        include_str!("migrations/1/jobs.sql"),
        include_str!("migrations/1/history.sql"),
    ),
    include_str!("migrations/2/history.sql"),
];
const LATEST: i64 = MIGRATIONS.len() as i64;

/// 0 for a database that Hound has not set up yet. Writes nothing.
pub fn version(db: &Database) -> Result<i64> {
    if !db.has_schema()? {
        return Ok(0);
    }
    match db.number("SELECT COALESCE(MAX(version), 0) FROM hound_schema", &[])? {
        found if found > LATEST => Err(db.error(Fault::Newer { found, known: LATEST })),
        found if found < 1 => Err(db.error(Fault::Corrupt("it has no schema version".to_owned()))),
        found => Ok(found),
    }
}

pub fn migrate(db: &Database, found: i64) -> Result<()> {
    if found == LATEST {
        return Ok(());
    }
    db.write(|| {
        // Another process may have got there first.
        for (done, migration) in MIGRATIONS.iter().enumerate().skip(version(db)? as usize) {
            db.script(migration)?;
            db.execute("INSERT INTO hound_schema (version) VALUES (?1)", &[(done as i64 + 1).into()])?;
        }
        Ok(())
    })
}
