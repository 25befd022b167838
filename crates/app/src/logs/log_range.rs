//! Reads some lines of a log, by the name that a report has for it.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use anyhow::anyhow;
use hound_engine::range;
use hound_ingest::InputError;
use hound_redact::{Policy, Redactor};

use super::named_log;
use crate::render::escape;

const LINE_CHARS: usize = 1000;

#[derive(Default)]
pub struct LogRange {
    /// Numbered lines, redacted.
    pub text: String,
    /// Where to go on, if the range did not fit.
    pub first_omitted: Option<u64>,
    pub total_lines: u64,
    pub warning: Option<String>,
}

/// The first line is given even if it is longer than `max_bytes`.
pub fn read(
    log: &Path,
    wanted: RangeInclusive<u64>,
    max_bytes: usize,
    policy: &Policy,
) -> anyhow::Result<LogRange> {
    let about = |error: InputError| anyhow!("{}: {error}", log.display());
    let opened = match named_log::find(log)?.open(&Arc::default()) {
        Err(InputError::Empty) => return Ok(LogRange::default()),
        opened => opened.map_err(about)?,
    };
    let mut range = LogRange::default();
    let total = range::read(opened.reader, wanted, &mut Redactor::new(policy), |number, text| {
        let line = format!("{number}| {}\n", escape::clip(&escape::line(&text), LINE_CHARS));
        if range.first_omitted.is_none()
            && (range.text.is_empty() || range.text.len() + line.len() <= max_bytes)
        {
            range.text += &line;
        } else {
            range.first_omitted.get_or_insert(number);
        }
    });
    Ok(LogRange {
        total_lines: total.map_err(|error| about(error.into()))?,
        warning: opened.damage.warning(),
        ..range
    })
}
