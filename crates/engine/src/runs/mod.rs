//! Which inputs make one run, and what they say together.
//!
//! Each log is a run. A report joins the log that ran its tests, or else makes a run with the other files of its
//! test run:
//!
//! ```text
//! py311.log, py311/junit.xml      one run, since the log names the tests that failed in the report
//! TEST-Cart.xml, TEST-Tax.xml     one run, since Surefire writes a file for each class
//! ```

mod bundle;
pub mod join;
mod report_file;
pub mod statement;
mod summary_files;

use hound_model::{Diagnosis, Failure, Kind, ReportFile, Source};
use hound_redact::{Policy, Redactor};

pub use report_file::ReportPart;

use crate::diagnose::Outline;
use crate::scan::Versions;

/// One input, before it is known which run it belongs to.
#[derive(Clone)]
pub enum Part {
    Log(Box<Reading>, Outline),
    Report(Box<ReportPart>),
}

/// What the inputs of one run say.
#[derive(Clone)]
pub struct Reading {
    /// Never empty. The first names the run.
    pub sources: Vec<Source>,
    pub diagnosis: Diagnosis,
    /// Has numbered the placeholders in `diagnosis`, and goes on to seal the report.
    pub redactor: Redactor,
    /// The reports among the sources, by path. Not redacted.
    pub reports: Vec<(String, ReportFile)>,
    pub versions: Option<VersionsCompared>,
}

/// The versions that a log mentions, beside those of its baseline.
#[derive(Clone)]
pub struct VersionsCompared {
    pub baseline_log: String,
    pub before: Versions,
    pub after: Versions,
}

impl Reading {
    pub(crate) fn new(sources: Vec<Source>, diagnosis: Diagnosis, redactor: Redactor) -> Self {
        Self { sources, diagnosis, redactor, reports: Vec::new(), versions: None }
    }

    /// A run of which only the CI service's word is known.
    pub fn without_input(name: &str, policy: &Policy) -> Self {
        let source = Source { path: name.to_owned(), format: "ci_run".to_owned(), ..Source::default() };
        let failure = Failure { kind: Kind::None, ..Failure::default() };
        Self::new(vec![source], Diagnosis { failure, ..Diagnosis::default() }, Redactor::new(policy))
    }
}

/// Holds the reports against the summary files beside them, and against each other. Removes the summaries that
/// add nothing, and gives their names.
pub fn reconcile_reports(parts: &mut Vec<Part>) -> Vec<String> {
    let redundant = summary_files::reconcile(parts);
    bundle::attach_idle_parts(parts);
    redundant
}
