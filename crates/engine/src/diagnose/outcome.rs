//! Decides whether a log shows a failure, and whether its run came to its end.

use hound_model::{Completion, Shortfall, TestTotals};

use super::candidate::situate;
use crate::rules::{Role, Strength};
use crate::scan::{Scan, Step, Stream, Verdict};

/// What a log says about its run as a whole.
pub struct RunEvidence {
    pub failed: bool,
    /// A runner or an exit code says that it failed, and not only the output.
    pub stated: bool,
    pub shortfall: Option<Shortfall>,
    /// An exit code, the runner or the last tool says that it came to its end.
    closed: bool,
}

impl RunEvidence {
    pub fn of(scan: &Scan) -> Self {
        if scan.verdict == Some(Verdict::Passed) && !scan.is_cut {
            return Self { failed: false, stated: false, shortfall: None, closed: true };
        }
        let stated = scan.verdict == Some(Verdict::Failed) || scan.steps.iter().any(|step| step.failed);
        let cut = cut(scan);
        let failed = stated
            || scan
                .steps
                .iter()
                .any(|step| step.streams.iter().any(|stream| shows_failure(step, stream, cut.is_some())));
        let shortfall = cut.or_else(|| if failed { early_stop(scan) } else { no_test_ran(scan) });
        let closed = scan.verdict.is_some() || scan.steps.last().is_some_and(has_passed);
        Self { failed, stated, shortfall, closed }
    }

    pub fn completion(&self) -> Completion {
        match &self.shortfall {
            Some(shortfall) if shortfall.is_cut() => Completion::Unfinished,
            _ if self.closed => Completion::Finished,
            _ => Completion::Unknown,
        }
    }
}

/// The step ends on its own tool's passing totals, or each of its streams does.
fn has_passed(step: &Step) -> bool {
    let Some((own, inner)) = step.streams.split_first() else { return false };
    let is_over = |stream: &Stream| stream.outlived_by > 0 && stream.progress.unended().is_none();
    let passed = |stream: &Stream| stream.progress.has_passed();
    (passed(own) && inner.iter().all(is_over))
        || (own.tail.is_empty() && !inner.is_empty() && inner.iter().all(passed))
}

/// The sum of the test runners' totals, in the steps that were searched.
pub fn test_totals(scan: &Scan) -> Option<TestTotals> {
    scan.steps.iter().flat_map(|step| &step.streams).filter_map(|stream| stream.progress.tests()).reduce(
        |sum, more| TestTotals {
            total: sum.total + more.total,
            failed: sum.failed + more.failed,
            skipped: sum.skipped + more.skipped,
        },
    )
}

/// The steps whose end no runner has vouched for.
fn doubted<'a>(scan: &'a Scan<'a>) -> impl Iterator<Item = &'a Step<'a>> {
    scan.steps.iter().filter(|step| !step.passed && !step.cleanup)
}

fn cut(scan: &Scan) -> Option<Shortfall> {
    /// The exit codes of a timeout and of the signals.
    const KILLED: std::ops::RangeInclusive<i32> = 124..=159;
    let job = scan.runner.filter(|_| scan.is_cut).map(|runner| Shortfall::Job { runner: runner.name });
    job.or_else(|| {
        doubted(scan).find_map(|step| {
            let progress = || step.streams.iter().map(|stream| &stream.progress);
            let tool = || {
                let start = progress().find_map(|progress| progress.unended())?;
                Some(Shortfall::Tool { name: start.tool().into(), line: start.line })
            };
            let marks = || {
                progress().find_map(|progress| {
                    Some(Shortfall::Marks { line: progress.failure_marks.as_ref()?.anchor })
                })
            };
            // 126 and 127 are a shell's words for a command that could not start, and Git dies with 128.
            let killed = step.exit_code.filter(|code| KILLED.contains(code) && !(125..=128).contains(code));
            killed.map(|code| Shortfall::Killed { code }).or_else(tool).or_else(marks)
        })
    })
}

/// Why a failed run may hold more failures than it shows, though its log is whole.
fn early_stop(scan: &Scan) -> Option<Shortfall> {
    doubted(scan).flat_map(|step| step.streams.iter().map(move |stream| (step, stream))).find_map(
        |(step, stream)| {
            if let Some(stop) = stream.progress.stopped {
                return Some(Shortfall::Stopped { tool: stop.tool().into(), line: stop.line });
            }
            let first_test = stream
                .blocks
                .iter()
                .position(|block| block.role == Role::Test && block.strength >= Strength::Likely)?;
            let has_totals = stream.progress.tests().is_some()
                || stream.blocks.iter().any(|block| block.role == Role::Summary)
                || stream.blocks[first_test..].iter().any(|block| block.role == Role::Wrapper);
            let is_closed = has_totals || scan.verdict.is_some();
            stop_flag(step)
                .map(|flag| Shortfall::AskedToStop { flag })
                .or((!is_closed).then_some(Shortfall::NoTotals))
        },
    )
}

/// Mocha, RSpec, PHPUnit, unittest and `go test` print nothing when they give up, so only their command tells.
fn stop_flag(step: &Step) -> Option<&'static str> {
    const FLAGS: [&str; 7] = [
        "--bail",
        "--fail-fast",
        "--failfast",
        "-failfast",
        "--stop-on-failure",
        "--stop-on-defect",
        "--stop-on-error",
    ];
    let lines = [step.name.as_str()].into_iter().chain(step.script.iter().map(|line| line.text.as_str()));
    lines.flat_map(|line| line.split([' ', '\t', '\'', '"', ';'])).find_map(|word| {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        FLAGS.into_iter().find(|&flag| flag == name && !matches!(value, "0" | "false"))
    })
}

/// A runner or an exit code is believed even then, as under Jest's `--passWithNoTests`.
fn no_test_ran(scan: &Scan) -> Option<Shortfall> {
    let tests = test_totals(scan).filter(|_| scan.verdict.is_none())?;
    (tests.total <= tests.skipped).then_some(Shortfall::NoTestRan)
}

/// With no runner to judge it, output shows a failure if a tool announces one, or if it ends on one. Output
/// that `is_cut` never came to its totals, so there a failed test counts wherever it stands.
fn shows_failure<'a>(step: &'a Step<'a>, stream: &'a Stream<'a>, is_cut: bool) -> bool {
    let mut passed_later = false;
    let announced = stream.blocks.iter().rev().any(|block| {
        passed_later |= block.role == Role::Passed && block.strength >= Strength::Likely;
        let near_end = stream.length.saturating_sub(block.span.end) <= 10;
        block.role.reports_failure() && (block.strength == Strength::Certain || (near_end && !passed_later))
    });
    announced
        || situate(step, stream).iter().any(|candidate| {
            // A sibling may get in a line or two after the stream that ended the step.
            let from_end =
                stream.length.saturating_sub(candidate.block.span.end) + stream.outlived_by.saturating_sub(2);
            let is_test = candidate.block.role == Role::Test;
            match candidate.block.strength {
                _ if candidate.is_forgiven() || !candidate.block.role.is_candidate() => false,
                Strength::Certain => true,
                Strength::Likely if is_test && is_cut => true,
                Strength::Likely => from_end <= 10 && (candidate.pass.is_none() || is_test),
                Strength::Possible => from_end <= 2 && candidate.pass.is_none(),
                Strength::Faint => false,
            }
        })
}
