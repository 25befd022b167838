//! The ways in which a log can fall short of its run's whole story.

use std::fmt;

/// Why more may have failed than a log shows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shortfall {
    /// The runner always closes a job's log, and this one stops before that.
    Job {
        runner: &'static str,
    },
    Tool {
        name: String,
        line: u64,
    },
    /// A progress mark shows a failed test that no totals follow.
    Marks {
        line: u64,
    },
    /// A timeout or a signal ended the command.
    Killed {
        code: i32,
    },
    NoTestRan,
    /// The log is whole, but the tool gave up at a failure, as under `pytest -x`.
    Stopped {
        tool: String,
        line: u64,
    },
    /// The command asks its test runner to give up at the first failure.
    AskedToStop {
        flag: &'static str,
    },
    /// Tests failed, and nothing closes their run.
    NoTotals,
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job { runner } => write!(f, "the log stops before {runner} ends the job"),
            Self::Tool { name, line } => write!(f, "{name} was running at line {line}, and never ended"),
            Self::Marks { line } => write!(f, "the tests were running at line {line}, and never ended"),
            Self::Killed { code } => write!(f, "the command was stopped before its end (exit code {code})"),
            Self::NoTestRan => write!(f, "no test ran"),
            Self::Stopped { tool, line } => {
                write!(f, "{tool} stopped early (line {line}), so the rest did not run")
            }
            Self::AskedToStop { flag } => {
                write!(f, "`{flag}` stops at the first failure, so the rest did not run")
            }
            Self::NoTotals => write!(f, "the log ends without the test runner's totals"),
        }
    }
}

impl Shortfall {
    /// How to get the rest.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Job { .. } => "analyze the whole log, once the job has ended",
            Self::Tool { .. } | Self::Marks { .. } | Self::Killed { .. } => "let it run to its end",
            Self::NoTestRan => "check which tests the command selects",
            Self::Stopped { .. } | Self::AskedToStop { .. } => {
                "run all the tests, without stopping at a failure"
            }
            Self::NoTotals => "run it under `hound log`, or give its test report",
        }
    }

    /// The output breaks off, as opposed to a tool choosing to end early.
    pub fn is_cut(&self) -> bool {
        !matches!(self, Self::Stopped { .. } | Self::AskedToStop { .. } | Self::NoTotals)
    }
}
