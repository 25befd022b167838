//! What a diagnosis could not settle: the entries of `analysis.missing_information`.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Shortfall;

/// A report holds a note as its sentence, so one that was read back is always [`Note::Text`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
pub enum Note {
    Shortfall(Shortfall),
    NoSignOfPass,
    NoClearCause,
    SilentStep,
    SilentReport,
    Skimmed,
    Truncated {
        list: List,
        limit: usize,
        total: usize,
    },
    UndescribedTests {
        counted: usize,
        described: usize,
    },
    UnexaminedErrors(usize),
    UnexaminedInReports(u64),
    /// The CI service tells of more failed steps than the inputs show.
    MoreStepsFailed {
        claim: String,
    },
    JobPassedDespiteReport,
    OnlyReportFailed,
    OnlyLogFailed,
    TestsOnlyInLog(usize),
    CountsDiffer {
        in_log: u64,
        in_reports: u64,
    },
    /// The sidecar of this name says that the command passed.
    ExitCodeDisagrees(String),
    Text(String),
}

/// A list in a report that has a limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum List {
    OtherFailures,
    FailedTests,
    FlakyTests,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Shortfall(shortfall) => write!(f, "Failures may be missing: {shortfall}."),
            Self::NoSignOfPass => f.write_str(
                "Neither an exit code nor a tool's closing totals say that it passed. \
                 `hound log -- COMMAND` keeps the exit code.",
            ),
            Self::NoClearCause => f.write_str("No line states the cause clearly; more verbose output may."),
            Self::SilentStep => f.write_str("The failing step printed nothing that explains its failure."),
            Self::SilentReport => f.write_str("The report does not say why it failed; the job's log may."),
            Self::Skimmed => f.write_str(
                "The step is very long and noisy, so its middle was searched for sure signs of failure only.",
            ),
            Self::Truncated { list, limit, total } => {
                let what = match list {
                    List::OtherFailures => "further failures",
                    List::FailedTests => "failed tests",
                    List::FlakyTests => "flaky tests",
                };
                write!(f, "Only the first {limit} of {total} {what} are listed.")
            }
            Self::UndescribedTests { counted, described } => {
                write!(f, "The tool counts {counted} failed test(s), and the log describes {described}.")
            }
            Self::UnexaminedErrors(count) => write!(f, "At least {count} further errors in this step were not examined."),
            Self::UnexaminedInReports(count) => {
                write!(f, "{count} further failures in the reports were counted, but not examined.")
            }
            Self::MoreStepsFailed { claim } => write!(f, "{claim}; the inputs may not show each failure."),
            Self::JobPassedDespiteReport => f.write_str(
                "The job passed although its report has failures; the step's exit status may be lost or ignored.",
            ),
            Self::OnlyReportFailed => f.write_str("The log shows no failure, but its report does."),
            Self::OnlyLogFailed => f.write_str("Every test in the reports passed, so they do not explain the failure."),
            Self::TestsOnlyInLog(count) => write!(f, "The log names {count} failed test(s) that no report lists as failed."),
            Self::CountsDiffer { in_log, in_reports } => {
                write!(f, "The log counts {in_log} failed test(s), and the reports list {in_reports}.")
            }
            Self::ExitCodeDisagrees(sidecar) => {
                write!(f, "{sidecar} says that the command exited with 0, which does not fit this failure.")
            }
            Self::Text(text) => f.write_str(text),
        }
    }
}

impl From<Note> for String {
    fn from(note: Note) -> Self {
        note.to_string()
    }
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}
