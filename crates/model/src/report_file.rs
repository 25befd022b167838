//! Everything read from one test, SARIF or coverage file.

use super::{Coverage, Findings, TestResults};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReportFile {
    /// The name that `sources[].format` shows.
    pub format: &'static str,
    pub tests: Option<TestResults>,
    pub findings: Option<Findings>,
    pub coverage: Option<Coverage>,
    pub warnings: Vec<String>,
    /// Why the file is not the whole story: it is cut off, corrupt or past a limit, its runner stopped early,
    /// or it tells of failures that it does not list. Also among the warnings. Such a file never shows that a
    /// run was green, and its failures are never excused.
    pub incomplete: Option<String>,
    /// Set for a file that a runner writes beside its reports.
    pub summary: Option<RunSummary>,
}

/// What a file such as `failsafe-summary.xml` says of a run whose tests other files list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RunSummary {
    pub runner: SummaryRunner,
    /// The run has at least this many failures, which those files should show.
    pub failed: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SummaryRunner {
    /// Surefire or Failsafe, and TestNG under them.
    Maven,
    Playwright,
    Vstest,
}
