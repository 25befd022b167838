//! Whether a run passed: the one answer that every command, the server, MCP and the console give.
//!
//! Not seeing a failure is not a pass. A log that was cut off before its first error shows none either, and
//! a pass on record makes the real failure on that commit look flaky. So a run is judged by two questions:
//! does it show a failure, and is there evidence that it came to its end?
//!
//! ```text
//!                          a failure   none
//! Completion::Finished     Failed      Passed          `200 passed in 3s`, exit code 0, `Job succeeded`
//! Completion::Unknown      Failed      NoFailureSeen   a script's chatter, with no verdict of any kind
//! Completion::Unfinished   Failed      Unfinished      `collected 200 items`, and then nothing
//! ```

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Report;

vocabulary! {
    /// How a run went, the worst first.
    RunStatus {
        Failed = "failed",
        /// It shows no failure, but it began something that never ended, or an input is damaged.
        Unfinished = "unfinished",
        /// Nothing in it says that it failed, passed or was cut short. It counts as no pass.
        NoFailureSeen = "no_failure_seen",
        /// An exit code, the CI service, a tool's closing totals or a whole report says so.
        Passed = "passed",
    }
}

impl RunStatus {
    pub fn new(shows_failure: bool, completion: Completion) -> Self {
        match completion {
            _ if shows_failure => Self::Failed,
            Completion::Unfinished => Self::Unfinished,
            Completion::Unknown => Self::NoFailureSeen,
            Completion::Finished => Self::Passed,
        }
    }

    /// The status of several runs together, which is that of the worst. `all_read` is false if some input
    /// gave no run, since that one may have held the failure.
    pub fn of_all<'a>(reports: impl IntoIterator<Item = &'a Report>, all_read: bool) -> Self {
        let mut statuses = Vec::from_iter((!all_read).then_some(Self::Unfinished));
        let mut has_coverage = false;
        for report in reports {
            // A coverage file never says how its tests went, so it casts no doubt on the files that do.
            let is_coverage =
                !report.sources.is_empty() && report.sources.iter().all(|source| source.coverage.is_some());
            match report.status() {
                Self::NoFailureSeen if is_coverage => has_coverage = true,
                status => statuses.push(status),
            }
        }
        statuses.into_iter().min().unwrap_or(if has_coverage {
            Self::NoFailureSeen
        } else {
            Self::Unfinished
        })
    }

    /// It failed or is unfinished, so someone has to look at it.
    pub fn needs_attention(self) -> bool {
        self <= Self::Unfinished
    }
}

/// What the inputs say about whether their run came to its end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Completion {
    /// They say nothing either way.
    #[default]
    Unknown,
    Finished,
    /// A step or a tool began and never ended, no test ran, or an input is damaged.
    Unfinished,
}

impl Completion {
    /// What two inputs of one run say together. One that is cut short may have lost the failure.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unfinished, _) | (_, Self::Unfinished) => Self::Unfinished,
            (Self::Unknown, known) | (known, _) => known,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CoverageTotals, Kind, Source};

    fn report(status: RunStatus) -> Report {
        let mut report = Report::default();
        report.failure.kind = if status == RunStatus::Failed { Kind::Unknown } else { Kind::None };
        report.meta.status = Some(status);
        report
    }

    #[test]
    fn runs_pass_together_only_if_each_passed_and_none_is_missing() {
        use RunStatus::{Failed, NoFailureSeen, Passed, Unfinished};
        let of_all = |statuses: &[RunStatus], all_read| {
            RunStatus::of_all(&statuses.iter().copied().map(report).collect::<Vec<_>>(), all_read)
        };
        assert_eq!(of_all(&[Passed, Passed], true), Passed);
        assert_eq!(of_all(&[Passed, NoFailureSeen], true), NoFailureSeen);
        assert_eq!(of_all(&[Passed], false), Unfinished);
        assert_eq!(of_all(&[Unfinished, Failed], false), Failed);
        assert_eq!(of_all(&[], true), Unfinished);
    }

    #[test]
    fn coverage_neither_makes_a_pass_nor_spoils_one() {
        let mut coverage = report(RunStatus::NoFailureSeen);
        coverage.sources.push(Source { coverage: Some(CoverageTotals::default()), ..Source::default() });
        assert_eq!(RunStatus::of_all([&coverage], true), RunStatus::NoFailureSeen);
        assert_eq!(RunStatus::of_all([&coverage, &report(RunStatus::Passed)], true), RunStatus::Passed);
    }
}
