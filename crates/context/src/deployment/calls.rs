//! The one way to a connector: every call is timed, audited, and made once for all runs.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::{Duration, Instant};

use hound_model::ConnectorAudit;
use hound_redact::Redactor;
use hound_util::text::start_of;
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::settings::Server;
use super::target::Name;
use super::{Found, Settings, command, stamp};
use crate::http::{HttpError, Request};

pub const MAX_ANSWER_BYTES: u64 = 16 << 20;
/// All calls of one command together may take this many times the limit of one.
const TIMEOUTS_IN_ALL: u32 = 6;
const MAX_QUOTED_CHARS: usize = 300;

/// The exit code or the HTTP status, and the output.
pub type Answer = Result<(i64, Vec<u8>), Fault>;

pub enum Fault {
    Failed { code: Option<i64>, why: String },
    TimedOut,
    OutOfTime,
}

impl Fault {
    pub fn failed(why: String) -> Self {
        Self::Failed { code: None, why }
    }
}

/// What a call is, for the audit.
pub struct Call<'a> {
    pub connector: &'static str,
    pub operation: &'static str,
    pub resource: &'a str,
    pub namespace: Option<&'a Name>,
}

struct Made {
    at: Timestamp,
    took: Duration,
    answer: Answer,
}

pub struct Connectors {
    pub settings: Settings,
    /// The jobs of one deployment ask the same questions.
    made: RefCell<HashMap<String, Made>>,
    spent: Cell<Duration>,
}

impl Connectors {
    pub fn new(settings: Settings) -> Self {
        Self { settings, made: RefCell::default(), spent: Cell::default() }
    }

    fn make(&self, ask: impl FnOnce(Duration) -> Answer) -> Made {
        let (at, clock, timeout) = (Timestamp::now(), Instant::now(), self.settings.timeout);
        let answer =
            if self.spent.get() < timeout * TIMEOUTS_IN_ALL { ask(timeout) } else { Err(Fault::OutOfTime) };
        self.spent.set(self.spent.get() + clock.elapsed());
        Made { at, took: clock.elapsed(), answer }
    }
}

/// The calls for one run.
pub struct Session<'a> {
    pub connectors: &'a Connectors,
    pub redactor: &'a mut Redactor,
    pub found: Found,
}

impl<'a> Session<'a> {
    pub fn settings(&self) -> &'a Settings {
        &self.connectors.settings
    }

    pub fn miss(&mut self, note: impl Into<String>) {
        self.found.missing.push(note.into());
    }

    /// Audits a connector that is configured, and cannot be asked.
    pub fn skip(&mut self, connector: &str, why: &str) {
        self.miss(format!("Did not ask {connector}: {why}."));
        self.found.audits.push(ConnectorAudit {
            connector: connector.into(),
            status: "skipped".into(),
            observed_at: stamp(Timestamp::now()),
            error: why.into(),
            ..ConnectorAudit::default()
        });
    }

    /// A connector's text as one short line. It is redacted first, since cutting may hide a secret's shape.
    pub fn quote(&mut self, text: &str) -> String {
        let text = self.redactor.scrub(text).split_whitespace().collect::<Vec<_>>().join(" ");
        start_of(&text, MAX_QUOTED_CHARS)
    }

    pub fn run<T: DeserializeOwned>(&mut self, call: Call, program: &str, args: &[String]) -> Option<T> {
        self.call(call, format!("{program} {args:?}"), |timeout| command::run(program, args, timeout))
    }

    /// The variable parts of `path` have been encoded.
    pub fn get<T: DeserializeOwned>(&mut self, call: Call, server: &Server, path: &str) -> Option<T> {
        let key = format!("{} {path}", call.connector);
        self.call(call, key, |timeout| get(server, path, timeout))
    }

    fn call<T: DeserializeOwned>(
        &mut self,
        call: Call,
        key: String,
        ask: impl FnOnce(Duration) -> Answer,
    ) -> Option<T> {
        let connectors = self.connectors;
        let mut made = connectors.made.borrow_mut();
        let Made { at, took, answer } = &*made.entry(key).or_insert_with(|| connectors.make(ask));
        let (status, returncode, value) = match answer {
            // Serde's own words may quote a value.
            Ok((code, bytes)) => match serde_json::from_slice(bytes) {
                Ok(value) => ("succeeded", Some(*code), Ok(value)),
                Err(error) => {
                    let why = format!("its answer is not the expected JSON, at line {}", error.line());
                    ("failed", Some(*code), Err(why))
                }
            },
            Err(Fault::Failed { code, why }) => ("failed", *code, Err(self.quote(why))),
            Err(Fault::TimedOut) => {
                ("timed_out", None, Err(format!("no answer within {:?}", connectors.settings.timeout)))
            }
            Err(Fault::OutOfTime) => ("skipped", None, Err("the time for all calls is spent".to_owned())),
        };
        if let Err(why) = &value {
            self.miss(format!("Could not read {} from {}: {why}", call.resource, call.connector));
        }
        self.found.audits.push(ConnectorAudit {
            connector: call.connector.into(),
            operation: call.operation.into(),
            resource: call.resource.into(),
            namespace: call.namespace.map(Name::to_string).unwrap_or_default(),
            status: status.into(),
            observed_at: stamp(*at),
            duration_ms: took.as_millis() as u64,
            output_bytes: answer.as_ref().map_or(0, |(_, bytes)| bytes.len() as u64),
            returncode,
            error: value.as_ref().err().cloned().unwrap_or_default(),
        });
        value.ok()
    }
}

fn get(server: &Server, path: &str, timeout: Duration) -> Answer {
    let url = server.url.join(path).map_err(|error| Fault::failed(format!("the address {error}")))?;
    let mut request = Request::new("GET", url, timeout).header("Accept", "application/json");
    if let Some(token) = &server.token {
        request = request.header("Authorization", format!("Bearer {}", token.trim()));
    }
    if let Some(tenant) = &server.tenant {
        request = request.header("X-Scope-OrgID", tenant);
    }
    let reply = request.reply_bytes(MAX_ANSWER_BYTES).send().map_err(|error| match error {
        HttpError::TimedOut { .. } => Fault::TimedOut,
        error => Fault::failed(error.to_string()),
    })?;
    if reply.is_success() {
        return Ok((reply.status.into(), reply.body));
    }
    let explained =
        reply.json::<serde_json::Value>().ok().and_then(|it| Some(it["error"].as_str()?.to_owned()));
    let why = format!("status {} {}", reply.status, explained.unwrap_or_else(|| reply.text()));
    Err(Fault::Failed { code: Some(reply.status.into()), why })
}
