//! A PostgreSQL database. The client lives on a thread of its own, so that no wait for it is endless.
//!
//! Nothing here may outlast a transaction. A pooler such as PgBouncer hands the connection to another client after each
//! one, so a `SET` would bind that client instead of this one. Every statement therefore runs in a transaction, with
//! its limits set by `SET LOCAL`. Locks are a transaction's too, and statements are never prepared under a name.

use std::cell::Cell;
use std::error::Error;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;
use std::{env, iter, thread};

use postgres::error::SqlState;
use postgres::types::{ToSql, Type};
use postgres::{Client, Config};

use super::{Backend, Row, Value, tls};
use crate::store::{Access, Fault};

/// What a statement may take beyond its wait for a lock.
const WORK_TIME: Duration = Duration::from_secs(30);
/// Frees the locks of a runner that vanished between a statement and its commit.
const LONE_STATEMENT: &str = "SET LOCAL idle_in_transaction_session_timeout = '60s'";

enum Request {
    Query(String, Vec<Value>),
    Script(String),
}

type Reply = Result<Vec<Row>, Fault>;

pub struct Postgres {
    requests: Sender<Request>,
    replies: Receiver<Reply>,
    patience: Duration,
    /// A reply is overdue, and would be taken for the next one's.
    gave_up: Cell<bool>,
    /// The statements that every transaction starts with.
    opening: String,
    in_transaction: Cell<bool>,
}

impl Postgres {
    pub fn connect(url: &str, access: Access, wait: Duration) -> Result<Self, Fault> {
        let (url, asked) = tls::Parameters::take_from(url);
        // The parser's own message may quote a part of the password.
        let mut config: Config = url.parse().map_err(|_| {
            Fault::Unusable("its URL is malformed, or has a parameter that Hound does not know".to_owned())
        })?;
        if let Some(password) = env::var("PGPASSWORD").ok().filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        let wait_to_connect = config.get_connect_timeout().copied().unwrap_or(wait);
        let tls = asked.resolve(&config)?;
        config.ssl_mode(tls.mode()).connect_timeout(wait_to_connect);
        let connector = tls.connector()?;
        let ((requests, inbox), (outbox, replies)) = (mpsc::channel(), mpsc::channel());
        let work = move || match config.connect(connector) {
            Ok(client) => serve(client, &inbox, &outbox),
            Err(error) => _ = outbox.send(Err(Fault::Unreachable(explain(&error) + tls.advice(&error)))),
        };
        thread::Builder::new().spawn(work).map_err(|error| Fault::Unusable(error.to_string()))?;
        let (patience, read_only) =
            (wait + WORK_TIME, if access == Access::Read { " READ ONLY" } else { "" });
        let (lock, work) = (wait.as_millis().max(1), patience.as_millis());
        let opening = format!(
            "BEGIN{read_only}; SET LOCAL lock_timeout = {lock}; SET LOCAL statement_timeout = {work}"
        );
        let server = Self {
            requests,
            replies,
            patience,
            gave_up: false.into(),
            opening,
            in_transaction: false.into(),
        };
        server.reply(wait_to_connect)?;
        Ok(server)
    }

    /// In the open transaction, or else in one of its own.
    fn run(&self, request: Request) -> Reply {
        if self.in_transaction.get() {
            return self.ask(request);
        }
        let rows = self.begin(LONE_STATEMENT).and_then(|()| self.ask(request));
        let ended = self.end(if rows.is_ok() { "COMMIT" } else { "ROLLBACK" });
        rows.and_then(|rows| ended.map(|()| rows))
    }

    fn ask(&self, request: Request) -> Reply {
        if self.gave_up.get() || self.requests.send(request).is_err() {
            return Err(Fault::Unreachable("the connection was lost".to_owned()));
        }
        self.reply(self.patience)
    }

    fn reply(&self, wait: Duration) -> Reply {
        self.replies.recv_timeout(wait).unwrap_or_else(|_| {
            self.gave_up.set(true);
            Err(Fault::Unreachable(format!("no answer within {} s", wait.as_secs_f32())))
        })
    }
}

impl Drop for Postgres {
    /// Lets the thread say goodbye, or the server logs a broken connection for each run.
    fn drop(&mut self) {
        self.requests = mpsc::channel().0;
        let _ = self.replies.recv_timeout(Duration::from_millis(100));
    }
}

impl Backend for Postgres {
    fn query(&self, sql: &str, parameters: &[Value]) -> Reply {
        self.run(Request::Query(sql.replace('?', "$"), parameters.to_vec()))
    }

    fn script(&self, sql: &str) -> Result<(), Fault> {
        self.run(Request::Script(sql.to_owned())).map(drop)
    }

    fn begin(&self, statement: &str) -> Result<(), Fault> {
        self.in_transaction.set(true);
        self.script(&format!("{}; {statement}", self.opening))
    }

    fn end(&self, statement: &str) -> Result<(), Fault> {
        self.in_transaction.set(false);
        self.ask(Request::Script(statement.to_owned())).map(drop)
    }

    fn has_schema(&self) -> Result<bool, Fault> {
        let sql =
            "SELECT 1 FROM pg_tables WHERE tablename = 'hound_schema' AND schemaname = current_schema()";
        Ok(!self.query(sql, &[])?.is_empty())
    }

    fn rows_per_insert(&self) -> usize {
        256
    }

    /// The timeout frees the lock of a runner that vanished in the middle of a write.
    fn begin_writing(&self) -> &'static str {
        "SET LOCAL TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '60s'; \
         SELECT pg_advisory_xact_lock(hashtext('hound'), hashtext(COALESCE(current_schema(), '')))"
    }

    fn begin_reading(&self) -> &'static str {
        "SET LOCAL TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
    }

    fn dialect(&self) -> &'static super::Dialect {
        &super::Dialect {
            now: "(EXTRACT(EPOCH FROM statement_timestamp()) * 1000000)::BIGINT",
            skip_locked: "FOR UPDATE SKIP LOCKED",
            lock_admission: "SELECT pg_advisory_xact_lock(hashtext('hound_jobs'), hashtext(current_schema()))",
            begin_writing_rows: "SET LOCAL TRANSACTION ISOLATION LEVEL READ COMMITTED; \
                                 SET LOCAL idle_in_transaction_session_timeout = '15s'",
        }
    }
}

/// Says that it is connected, then answers each request.
fn serve(mut client: Client, inbox: &Receiver<Request>, outbox: &Sender<Reply>) {
    let replies = inbox.iter().map(|request| match request {
        Request::Query(sql, parameters) => {
            let rows = client.query_typed(&sql, &parameters.iter().map(parameter).collect::<Vec<_>>())?;
            Ok(rows
                .iter()
                .map(|row| (0..row.len()).map(|at| value(row, at)).collect::<Vec<_>>().into())
                .collect())
        }
        Request::Script(sql) => Ok(client.batch_execute(&sql).map(|()| Vec::new())?),
    });
    let _ = iter::once(Ok(Vec::new())).chain(replies).try_for_each(|reply| outbox.send(reply));
}

fn parameter(value: &Value) -> (&(dyn ToSql + Sync), Type) {
    match value {
        Value::Int(number) => (number, Type::INT8),
        Value::Text(text) => (text, Type::TEXT),
        Value::Bytes(bytes) => (bytes, Type::BYTEA),
        Value::Other => (&None::<i64>, Type::INT8),
    }
}

fn value(row: &postgres::Row, column: usize) -> Value {
    let value = match *row.columns()[column].type_() {
        Type::INT8 => row.try_get(column).map(Value::Int),
        Type::BYTEA => row.try_get(column).map(Value::Bytes),
        _ => row.try_get(column).map(Value::Text),
    };
    value.unwrap_or(Value::Other)
}

fn explain(error: &postgres::Error) -> String {
    match error.as_db_error() {
        Some(refusal) => refusal.message().to_owned(),
        None => {
            let causes = iter::successors(Some(error as &dyn Error), |&error| error.source());
            causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
        }
    }
}

impl From<postgres::Error> for Fault {
    fn from(error: postgres::Error) -> Self {
        match error.code() {
            Some(&SqlState::LOCK_NOT_AVAILABLE) => Self::Locked,
            Some(&SqlState::DATA_CORRUPTED | &SqlState::INDEX_CORRUPTED | &SqlState::UNDEFINED_TABLE) => {
                Self::Corrupt(explain(&error))
            }
            Some(_) => Self::Unusable(explain(&error)),
            None => Self::Unreachable(explain(&error)),
        }
    }
}
