//! What a log says about its run as a whole, to be held against the reports.

use std::ops::RangeInclusive;

use super::cause::captures;
use crate::rules::{Role, Strength};
use crate::scan::{Block, Scan, Step, Verdict};

#[derive(Debug, Clone, Default)]
pub struct Outline {
    /// How many tests failed, by the tool's closing words.
    pub failed: Option<u64>,
    /// The numbers in those words, among which is the count of tests that passed or of all.
    pub counts: Vec<u64>,
    /// A runner or a tool says that the run failed.
    pub announces_failure: bool,
    /// The runner says that the job passed.
    pub passed: bool,
    /// It has a CI runner's marks.
    pub has_runner: bool,
    /// The lines that the diagnosis drew on. A log that is cut down to these has the same one.
    pub examined: Vec<RangeInclusive<u64>>,
    /// Those of them that are the cause's block.
    pub cause: Option<RangeInclusive<u64>>,
}

impl Outline {
    pub(crate) fn of(scan: &Scan, cause: Option<u64>) -> Self {
        let blocks = || scan.steps.iter().flat_map(Step::blocks);
        let failed =
            |block: &Block| captures(block.rule, &block.lines, block.anchor).remove("failed")?.parse().ok();
        let is_verdict = |block: &&Block| {
            matches!(block.role, Role::Summary | Role::Passed) && block.strength >= Strength::Likely
        };
        let numbers = blocks()
            .filter(is_verdict)
            .flat_map(|block| block.text(block.anchor).split([' ', ',', '(', ')']));
        let extent = |block: &Block| Some(block.lines.first()?.line..=block.lines.last()?.line);
        let edges = scan.steps.iter().flat_map(|step| step.script.iter().chain(&step.tail));
        Self {
            has_runner: scan.runner.is_some(),
            examined: blocks().filter_map(extent).chain(edges.map(|edge| edge.line..=edge.line)).collect(),
            cause: blocks().find(|block| Some(block.headline) == cause).and_then(extent),
            failed: blocks().rev().filter(|block| block.role == Role::Summary).find_map(failed),
            counts: numbers.filter_map(|word| word.parse().ok()).collect(),
            announces_failure: scan.verdict == Some(Verdict::Failed)
                || scan.steps.iter().any(|step| step.failed)
                || blocks().any(|block| block.role.reports_failure()),
            passed: scan.verdict == Some(Verdict::Passed),
        }
    }
}
