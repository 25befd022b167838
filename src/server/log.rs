//! The server's own log: one line for each event, on standard error.

use std::fmt::Write as _;
use std::io::{self, Write};

use hound_app::render::escape;
use hound_redact::{Policy, Redactor};
use jiff::Timestamp;
use serde_json::{Map, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
    Critical,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone)]
pub struct Log {
    pub level: Level,
    pub format: Format,
    pub policy: Policy,
}

impl Log {
    /// `fields` is an object. Of those, `error` and `warning` may quote an input.
    pub fn write(&self, level: Level, event: &str, fields: Value) {
        if level < self.level {
            return;
        }
        let mut record = Map::new();
        record.insert("time".to_owned(), format!("{:.3}", Timestamp::now()).into());
        record.insert("level".to_owned(), serde_json::json!(level));
        record.insert("event".to_owned(), event.into());
        for (name, value) in fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let quoted = value.as_str().filter(|_| name == "error" || name == "warning");
            let redacted = quoted.map(|text| self.redact(text).into());
            record.insert(name.clone(), redacted.unwrap_or_else(|| value.clone()));
        }
        let line = match self.format {
            Format::Json => escape::json(Value::Object(record).to_string()),
            Format::Text => escape::line(&as_text(&record)),
        };
        let _ = io::stderr().write_all((line + "\n").as_bytes());
    }

    pub fn redact(&self, text: &str) -> String {
        Redactor::new(&self.policy).scrub(text)
    }
}

fn as_text(record: &Map<String, Value>) -> String {
    let heading: Vec<_> = record.values().take(3).filter_map(Value::as_str).collect();
    let mut line = heading.join(" ");
    for (name, value) in record.iter().skip(3) {
        let _ = match value.as_str().filter(|text| !text.contains([' ', '"', '\n'])) {
            Some(word) => write!(line, " {name}={word}"),
            None => write!(line, " {name}={value}"),
        };
    }
    line
}
