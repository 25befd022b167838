//! A SQLite file in WAL mode.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::{Backend, Row, Value};
use crate::store::{Access, Fault};

/// New test names land all over two indexes; with the default 2 MB of cache, each page is written many times.
const WRITER_SETTINGS: &str = "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768";

pub struct Sqlite {
    connection: Connection,
    wait: Duration,
}

impl Sqlite {
    pub fn open(path: &Path, access: Access, wait: Duration) -> Result<Self, Fault> {
        let unusable = |error: std::io::Error| Fault::Unusable(error.to_string());
        // Made absolute, so that SQLite takes no name for a URI or for `:memory:`.
        let path = std::path::absolute(path).map_err(unusable)?;
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(Fault::Unusable("it is not a file".to_owned()));
        }
        // A reader asks for write access too: without it, SQLite leaves its side files behind.
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        if access == Access::Write {
            flags |= OpenFlags::SQLITE_OPEN_CREATE;
            path.parent().map_or(Ok(()), fs::create_dir_all).map_err(unusable)?;
        }
        let connection = Connection::open_with_flags(&path, flags)?;
        connection.busy_timeout(wait)?;
        if access == Access::Read {
            connection.execute_batch("PRAGMA query_only = ON")?;
        }
        Ok(Self { connection, wait })
    }

    pub fn in_memory() -> Result<Self, Fault> {
        Ok(Self { connection: Connection::open_in_memory()?, wait: Duration::ZERO })
    }
}

impl Backend for Sqlite {
    fn query(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>, Fault> {
        let mut statement = self.connection.prepare_cached(sql)?;
        for (index, parameter) in (1usize..).zip(parameters) {
            match parameter {
                Value::Int(number) => statement.raw_bind_parameter(index, number)?,
                Value::Text(text) => statement.raw_bind_parameter(index, text)?,
                Value::Bytes(bytes) => statement.raw_bind_parameter(index, bytes)?,
                Value::Other => {}
            }
        }
        let (columns, mut found) = (statement.column_count(), Vec::new());
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            let values = (0..columns).map(|column| row.get_ref(column).map(value));
            found.push(values.collect::<Result<Vec<_>, _>>()?.into());
        }
        Ok(found)
    }

    fn script(&self, sql: &str) -> Result<(), Fault> {
        Ok(self.connection.execute_batch(sql)?)
    }

    fn has_schema(&self) -> Result<bool, Fault> {
        let mut tables = self.query("SELECT name FROM sqlite_schema WHERE type = 'table'", &[])?;
        let found = tables.iter_mut().any(|row| row.text().is_some_and(|name| name == "hound_schema"));
        if found || tables.is_empty() { Ok(found) } else { Err(Fault::Foreign) }
    }

    /// A statement of several rows is slow to parse, and keeps a journal of its own in a temporary file.
    fn rows_per_insert(&self) -> usize {
        1
    }

    fn begin_writing(&self) -> &'static str {
        "BEGIN IMMEDIATE"
    }

    fn begin_reading(&self) -> &'static str {
        "BEGIN"
    }

    fn dialect(&self) -> &'static super::Dialect {
        &super::Dialect {
            now: "CAST(unixepoch('subsec') * 1000000 AS INTEGER)",
            skip_locked: "",
            lock_admission: "",
            begin_writing_rows: "BEGIN IMMEDIATE",
        }
    }

    fn prepare_for_writing(&self) -> Result<(), Fault> {
        // SQLite does not wait for the lock that a change of journal needs.
        let start = Instant::now();
        loop {
            match self.query("PRAGMA journal_mode = WAL", &[]) {
                Err(Fault::Locked) if start.elapsed() < self.wait => thread::sleep(Duration::from_millis(10)),
                changed => return changed.and_then(|_| self.script(WRITER_SETTINGS)),
            }
        }
    }
}

fn value(column: ValueRef) -> Value {
    match column {
        ValueRef::Integer(number) => Value::Int(number),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec()),
        _ => Value::Other,
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Locked,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Corrupt(error.to_string()),
            Some(ErrorCode::SystemIoFailure) => Self::Unusable(format!("{error}; the disk may be full")),
            _ => Self::Unusable(error.to_string()),
        }
    }
}
