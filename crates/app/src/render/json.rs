//! JSON for programs, and its schema.

use hound_model::Report;
use hound_redact::Redacted;
use serde::Serialize;

use super::{Run, escape};

/// The JSON Schema of `report.json`. A test generates it from [`Report`].
pub const SCHEMA: &str = include_str!("../../../../schema/report.schema.json");

#[derive(Serialize)]
pub(super) struct Envelope<'a> {
    count: usize,
    runs: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    run_id: &'a str,
    log_file: &'a str,
    /// The path of `report.json`.
    report: Option<String>,
    analysis: &'a Redacted<Report>,
}

impl<'a> Envelope<'a> {
    pub(super) fn of(runs: &'a [Run]) -> Self {
        let entries = runs.iter().map(|run| Entry {
            run_id: &run.id,
            log_file: &run.report.meta.log_file,
            report: run.file(Run::REPORT_JSON),
            analysis: &run.report,
        });
        Self { count: runs.len(), runs: entries.collect() }
    }
}

/// What `analyze --format json` prints.
pub fn envelope(runs: &[Run]) -> String {
    json(&Envelope::of(runs))
}

/// Indented, with a final newline, and harmless to print in a terminal or a CI job.
pub fn json(value: &impl Serialize) -> String {
    escape::json(serde_json::to_string_pretty(value).expect("Hound's types have only strings as keys")) + "\n"
}
