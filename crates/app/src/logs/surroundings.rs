//! The lines of a log around its causes, for a page that must stand without the log.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Component, Path};
use std::sync::Arc;

use hound_engine::range;
use hound_model::{ExcerptLine, Failure};
use hound_redact::{Policy, Redactor};

use super::named_log;
use crate::render::{Run, escape, incidents};

const LINES_EACH_WAY: u64 = 150;
const CAUSES: usize = 10;
const LINE_CHARS: usize = 500;

/// Redacted lines, by the name of their log.
pub type Surroundings = HashMap<String, Vec<ExcerptLine>>;

pub fn read(log: impl Read, failure: &Failure, policy: &Policy) -> Vec<ExcerptLine> {
    let causes: Vec<_> = [failure]
        .into_iter()
        .chain(&failure.others)
        .filter_map(|failure| failure.line)
        .take(CAUSES)
        .collect();
    let Some((first, last)) = causes.iter().min().zip(causes.iter().max()) else { return Vec::new() };
    let (wanted, mut lines) =
        (first.saturating_sub(LINES_EACH_WAY).max(1)..=last + LINES_EACH_WAY, Vec::new());
    // A log that breaks off still shows what it has.
    let _ = range::read(log, wanted, &mut Redactor::new(policy), |line, text| {
        let is_near = causes.iter().any(|cause| cause.abs_diff(line) <= LINES_EACH_WAY);
        lines.extend(
            is_near.then(|| ExcerptLine { line, text: escape::clip(&text, LINE_CHARS).into_owned() }),
        );
    });
    lines
}

/// For the run that stands for each cause, where its log is still there and still has the cause's line. Unless the
/// user has just named the logs, a report's word is followed only within the working directory.
pub fn on_disk(runs: &[Run], policy: &Policy, are_named: bool) -> Surroundings {
    let of_report = |report: &hound_model::Report| {
        let (path, failure) = (Path::new(&report.meta.log_file), &report.failure);
        let is_inside =
            path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let is_own = || crate::capture::commands::that_wrote(path).is_some();
        let opened = (are_named || is_inside || is_own())
            .then(|| named_log::find(path).ok()?.open(&Arc::default()).ok())??;
        let lines = read(opened.reader, failure, policy);
        let word = failure
            .message
            .split(|char: char| !char.is_alphanumeric())
            .filter(|word| *word != "REDACTED")
            .max_by_key(|word| word.len())?;
        lines
            .iter()
            .any(|line| Some(line.line) == failure.line && line.text.contains(word))
            .then(|| (report.meta.log_file.clone(), lines))
    };
    incidents(runs).iter().filter_map(|incident| of_report(incident.report())).collect()
}
