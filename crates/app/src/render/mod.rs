//! Reports as text for people, programs and models. All escaping lives here.

mod advice;
mod annotations;
pub mod batch;
mod brief;
mod change;
pub mod ci;
mod decision;
mod deployment;
mod digest;
pub mod escape;
mod excerpt;
pub mod gate;
mod history;
pub mod html;
mod incident;
pub mod inquiry;
pub mod insights;
pub mod issue;
pub mod jira;
mod json;
mod markdown;
mod opinion;
mod proof;
mod ranking;
#[cfg(test)]
mod samples;
pub mod slack;
mod terminal;
mod ticket;
pub mod why;

use std::path::PathBuf;

use hound_model::{Report, RunStatus};
use hound_redact::Redacted;

pub use annotations::{code_quality, sarif};
pub use brief::{HOUND_LABEL, inert_title, labels};
pub use change::commit_name;
pub use digest::{MIN_DIGEST_BYTES, digest};
pub use excerpt::statement;
pub use history::correction;
pub use incident::incidents;
pub use json::{SCHEMA, envelope, json};
pub use markdown::markdown;
pub use proof::{attempts, patch_check, verification};
pub use ranking::ranking;
pub use terminal::{terminal, terminal_with_decision};
pub use ticket::{ticket_file, with_ticket};

/// A report, and where it is stored.
#[derive(Debug, Clone)]
pub struct Run {
    pub id: String,
    pub report: Redacted<Report>,
    /// `None` when the run could not be written.
    pub directory: Option<PathBuf>,
}

impl Run {
    pub const REPORT_JSON: &str = "report.json";
    pub const REPORT_MD: &str = "report.md";
    pub const TICKET_MD: &str = "ticket.md";
    pub const INQUIRY_JSON: &str = "inquiry.json";
    pub const INQUIRY_MD: &str = "inquiry.md";

    /// The part of the id that the runs of one analysis share.
    pub fn batch(&self) -> &str {
        self.id.rsplit_once('-').map_or(&self.id, |(batch, _)| batch)
    }

    /// The path of one of the run's files, for showing.
    pub fn file(&self, name: &str) -> Option<String> {
        self.directory.as_ref().map(|directory| directory.join(name).display().to_string())
    }
}

/// Of the runs together. `all_read` is false if some input gave no run.
pub fn status(runs: &[Run], all_read: bool) -> RunStatus {
    RunStatus::of_all(runs.iter().map(|run| &*run.report), all_read)
}

/// `1 job`, `2 jobs`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Plain text in columns, escaped for a terminal.
pub fn table<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    columns(&heading, rows.map(Vec::from).collect())
}

fn columns(heading: &[&str], mut rows: Vec<Vec<String>>) -> String {
    rows.iter_mut().flatten().for_each(|cell| *cell = escape::line(cell));
    rows.insert(0, heading.iter().map(|&name| name.to_owned()).collect());
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..heading.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// The first few items, and how many more there are.
pub fn some_of<T: AsRef<str>>(items: &[T], most: usize) -> String {
    let shown = items.iter().take(most).map(T::as_ref).collect::<Vec<_>>().join(", ");
    if items.len() > most { format!("{shown} and {} more", items.len() - most) } else { shown }
}
