//! Runs one set of SQL on either database. Parameters are written `?1`, `?2`.

#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;
#[cfg(feature = "postgres")]
mod tls;
mod value;

use std::time::Duration;

pub use value::{Row, Value, marks, numbers};

use super::error::{Fault, Result, StoreError};
use super::{Access, Location};

trait Backend {
    fn query(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Row>, Fault>;
    /// Statements without parameters.
    fn script(&self, sql: &str) -> Result<(), Fault>;
    fn has_schema(&self) -> Result<bool, Fault>;
    fn rows_per_insert(&self) -> usize;
    /// `statement` is one of those below.
    fn begin(&self, statement: &str) -> Result<(), Fault> {
        self.script(statement)
    }
    /// `COMMIT` or `ROLLBACK`.
    fn end(&self, statement: &str) -> Result<(), Fault> {
        self.script(statement)
    }
    /// Starts a transaction that no other writer runs beside.
    fn begin_writing(&self) -> &'static str;
    /// Starts a transaction that sees one moment.
    fn begin_reading(&self) -> &'static str;
    /// Called once the database is known to be Hound's.
    fn prepare_for_writing(&self) -> Result<(), Fault> {
        Ok(())
    }
    fn dialect(&self) -> &'static Dialect;
}

/// The SQL of the queue that differs between the databases.
pub struct Dialect {
    /// Microseconds since 1970, by the database's clock.
    pub now: &'static str,
    /// Ends a `SELECT` that passes over the rows which others are changing.
    pub skip_locked: &'static str,
    /// Lets one transaction at a time count the jobs and add one.
    pub lock_admission: &'static str,
    begin_writing_rows: &'static str,
}

pub struct Database {
    backend: Box<dyn Backend + Send>,
    name: String,
}

impl Database {
    pub fn open(location: &Location, access: Access, wait: Duration) -> Result<Self> {
        let backend = match location {
            Location::File(path) if access == Access::Read && matches!(path.try_exists(), Ok(false)) => {
                return Self::in_memory(location);
            }
            Location::File(path) => sqlite::Sqlite::open(path, access, wait).map(boxed),
            #[cfg(feature = "postgres")]
            Location::Postgres(url) => postgres::Postgres::connect(url, access, wait).map(boxed),
            #[cfg(not(feature = "postgres"))]
            Location::Postgres(_) => {
                Err(Fault::Unusable("this Hound was built without PostgreSQL".to_owned()))
            }
        };
        Self::named(location, backend)
    }

    /// An empty database that stands in for one that does not exist.
    pub fn in_memory(location: &Location) -> Result<Self> {
        Self::named(location, sqlite::Sqlite::in_memory().map(boxed))
    }

    fn named(location: &Location, backend: Result<Box<dyn Backend + Send>, Fault>) -> Result<Self> {
        let name = location.to_string();
        match backend {
            Ok(backend) => Ok(Self { backend, name }),
            Err(fault) => Err(StoreError { store: name, fault }),
        }
    }

    pub fn error(&self, fault: Fault) -> StoreError {
        StoreError { store: self.name.clone(), fault }
    }

    pub fn has_schema(&self) -> Result<bool> {
        self.backend.has_schema().map_err(|fault| self.error(fault))
    }

    pub fn prepare_for_writing(&self) -> Result<()> {
        self.backend.prepare_for_writing().map_err(|fault| self.error(fault))
    }

    pub fn script(&self, sql: &str) -> Result<()> {
        self.backend.script(sql).map_err(|fault| self.error(fault))
    }

    pub fn execute(&self, sql: &str, parameters: &[Value]) -> Result<()> {
        self.query(sql, parameters, |_| Some(())).map(drop)
    }

    /// `read` gives `None` for a row that Hound cannot have written.
    pub fn query<T>(
        &self,
        sql: &str,
        parameters: &[Value],
        mut read: impl FnMut(&mut Row) -> Option<T>,
    ) -> Result<Vec<T>> {
        let mut values = Vec::new();
        self.each_row(sql, parameters, &mut |row| read(row).map(|value| values.push(value)))?;
        Ok(values)
    }

    fn each_row(
        &self,
        sql: &str,
        parameters: &[Value],
        read: &mut dyn FnMut(&mut Row) -> Option<()>,
    ) -> Result<()> {
        let rows = self.backend.query(sql, parameters).map_err(|fault| self.error(fault))?;
        let read = rows.into_iter().try_for_each(|mut row| read(&mut row));
        read.ok_or_else(|| self.error(Fault::Corrupt("it holds a row that cannot be read".to_owned())))
    }

    /// The first column of the first row, or 0.
    pub fn number(&self, sql: &str, parameters: &[Value]) -> Result<i64> {
        Ok(self.query(sql, parameters, Row::int)?.first().copied().unwrap_or(0))
    }

    /// `INSERT INTO {into} VALUES {rows} {conflict}`
    pub fn insert<const N: usize>(
        &self,
        into: &str,
        rows: impl IntoIterator<Item = [Value; N]>,
        conflict: &str,
    ) -> Result<()> {
        let (mut rows, mut sql, mut sql_is_for) = (rows.into_iter().peekable(), String::new(), 0);
        while rows.peek().is_some() {
            let values: Vec<_> = rows.by_ref().take(self.backend.rows_per_insert()).flatten().collect();
            if std::mem::replace(&mut sql_is_for, values.len()) != values.len() {
                let tuples: Vec<_> =
                    (0..values.len() / N).map(|row| format!("({})", marks(row * N, N))).collect();
                sql = format!("INSERT INTO {into} VALUES {} {conflict}", tuples.join(","));
            }
            self.execute(&sql, &values)?;
        }
        Ok(())
    }

    /// Does all of `work` or none of it, while other writers wait.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction(self.backend.begin_writing(), work)
    }

    /// Does all of `work` or none of it, beside other writers if the database can.
    pub fn write_rows<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction(self.dialect().begin_writing_rows, work)
    }

    pub fn dialect(&self) -> &'static Dialect {
        self.backend.dialect()
    }

    /// Does `work` on the database as it is at one moment.
    pub fn snapshot<T, E: From<StoreError>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.transaction(self.backend.begin_reading(), work)
    }

    fn transaction<T, E: From<StoreError>>(
        &self,
        begin: &str,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let named = |fault| E::from(self.error(fault));
        let done = self.backend.begin(begin).map_err(named).and_then(|()| work());
        let done = done.and_then(|value| self.backend.end("COMMIT").map(|()| value).map_err(named));
        if done.is_err() {
            // This fails if the database has ended the transaction itself.
            let _ = self.backend.end("ROLLBACK");
        }
        done
    }
}

fn boxed(backend: impl Backend + Send + 'static) -> Box<dyn Backend + Send> {
    Box::new(backend)
}
