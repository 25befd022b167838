//! Follows the tools of a step from their first line to their closing totals.
//!
//! Where no runner gives a verdict, this is what tells a run that passed from one that was cut off. Each
//! `progress` rule reports an event of one tool, and a tool that has begun more often than it has ended is
//! still open when the output stops:
//!
//! ```text
//! ==== test session starts ====      started     pytest is open
//! tests/test_cart.py ..F.  [ 40%]    failing     a test failed, and nothing says why yet
//! !!!! stopping after 1 failures     stopped     the tests after it never ran
//! ==== 1 failed, 3 passed in 0.1s    ended       pytest is closed, and 4 tests ran
//! ```

use std::ops::Range;

use hound_model::{Kind, TestTotals};

use super::block::{self, Block};
use super::sign::MatchedRows;
use crate::rules::pattern::Lazy;
use crate::rules::{Event, Role, Rule, Shape, Strength};

/// What may follow a tool's closing totals without being the start of other work: its timings, a table of
/// coverage, where it wrote its reports, and the goodbye of whatever launched it.
const TRAILER: &str = concat!(
    r"^(?:Snapshots:|Time:|Cached:|Start at |Duration |Ran all test suites|Test results written|JUNIT report",
    r"|Total time:|Finished (?:at:|in )|Total Test time|Done in \d|\S+ +Done in \d|(?:real|user|sys)\s+\d",
    r"|\d+ actionable tasks?:|Configuration cache entry|Randomized with seed|Coverage report|Line Coverage",
    r"|(?:#|ℹ) (?:cancelled|skipped|todo|duration_ms|ok)\b|\d+ (?:pending|skipped)$|OK$|OK \(|% Coverage report",
    r"|(?:Statements|Branches|Functions|Lines) +: |=+ Coverage summary|g?make(?:\[\d+\])?: Leaving directory",
    r"|Destroying test database|Process finished with exit code 0$|nox > Session \S+ was successful",
    r"|Total tests: |Passed: |Skipped: |Results File: |Tests: +\d|Tests  \d)|^[^|]*\|[^|]*\|[^|]*\|"
);
/// How far above the end the closing totals are looked for. A table of coverage has a row for each file.
const LONGEST_TRAILER: usize = 2000;

/// A line at which a tool began or stopped.
#[derive(Debug, Clone, Copy)]
pub struct Milestone<'r> {
    pub rule: &'r Rule,
    pub line: u64,
}

impl Milestone<'_> {
    pub fn tool(&self) -> &str {
        self.rule.tool.as_deref().unwrap_or_default()
    }
}

#[derive(Debug, Default)]
pub struct Progress<'r> {
    /// The runs of tools that have not ended, the outermost first.
    open: Vec<Milestone<'r>>,
    /// Where a tool gave up before it had run everything.
    pub stopped: Option<Milestone<'r>>,
    /// The first progress marks that show a failed test, until some tool's totals account for them.
    pub failure_marks: Option<Block<'r>>,
    /// The sum of the test runners' closing totals.
    tests: Option<TestTotals>,
    /// Part of the output was not followed.
    has_gap: bool,
    /// The output ends with a tool's word that its whole run passed.
    ends_on_a_pass: bool,
}

/// More runs than this are never open at once; a tool whose end goes unrecognised would pile them up.
const MAX_OPEN: usize = 256;

impl<'r> Progress<'r> {
    /// A tool that always prints its end, and has not.
    pub fn unended(&self) -> Option<Milestone<'r>> {
        self.open.iter().rfind(|start| start.rule.strength == Strength::Certain).copied()
    }

    /// The last tool closed on a pass, and no other is waiting for it.
    pub fn has_passed(&self) -> bool {
        self.ends_on_a_pass && self.open.is_empty() && self.stopped.is_none()
    }

    pub fn tests(&self) -> Option<TestTotals> {
        self.tests.filter(|_| !self.has_gap)
    }

    pub fn follow(&mut self, output: &MatchedRows<'_, 'r>, rows: Range<usize>) {
        for index in rows {
            if output.rule(index).is_some_and(|rule| rule.role == Role::Summary || rule.closes) {
                self.failure_marks = None;
            }
            if let Some(rule) = output.progress(index) {
                self.note(Milestone { rule, line: output.rows[index].number }, output, index);
            }
        }
    }

    /// Rows go by unread. Whatever is open may end among them, so it is no longer held to be.
    pub fn skip(&mut self) {
        self.open.clear();
        (self.failure_marks, self.has_gap) = (None, true);
    }

    /// `output` holds the end of the output.
    pub fn finish(&mut self, output: &MatchedRows<'_, 'r>) {
        static IS_TRAILER: Lazy = Lazy::new();
        let closes = |&index: &usize| output.rule(index).is_some_and(|rule| rule.closes_a_run());
        let closing = (0..output.rows.len()).rev().take(LONGEST_TRAILER).find(closes);
        self.ends_on_a_pass = closing.is_some_and(|closing| {
            let mut rest = output.rows[closing + 1..].iter();
            // Mocha counts its failures under its passes, so only the blank line after them shows that none follow.
            let is_paragraph = output.rule(closing).is_some_and(|rule| rule.block == Shape::Paragraph);
            (!is_paragraph || rest.clone().any(|row| row.is_blank()))
                && rest.all(|row| {
                    !row.body.iter().any(u8::is_ascii_alphanumeric) || IS_TRAILER.is_match(TRAILER, row.body)
                })
        });
    }

    fn note(&mut self, milestone: Milestone<'r>, output: &MatchedRows<'_, 'r>, index: usize) {
        let own = self.open.iter().rposition(|start| start.tool() == milestone.tool());
        match milestone.rule.event {
            Some(Event::Started) if self.open.len() < MAX_OPEN => self.open.push(milestone),
            Some(Event::Running) if own.is_none() => self.open.push(milestone),
            Some(Event::Failing) if self.failure_marks.is_none() => {
                self.failure_marks = Some(block::of_line(output, index, milestone.rule));
            }
            Some(Event::Ended) => {
                // A tool's end is also that of whatever it was still running, such as a test that crashed.
                match own {
                    Some(own) if self.open[own].rule.kind == Kind::TestFailure => self.open.truncate(own),
                    Some(own) => _ = self.open.remove(own),
                    None => {}
                }
                self.count(milestone, output, index);
            }
            Some(Event::Counted) => self.count(milestone, output, index),
            Some(Event::Stopped) => _ = self.stopped.get_or_insert(milestone),
            Some(Event::Resumed) => _ = self.stopped.take_if(|stop| stop.tool() == milestone.tool()),
            _ => {}
        }
    }

    fn count(&mut self, milestone: Milestone<'r>, output: &MatchedRows<'_, 'r>, index: usize) {
        let values = milestone.rule.captures(output.rows[index].subject(), output.below(index));
        let number = |name: &str| values.get(name).and_then(|value| value.parse::<u32>().ok()).map(u64::from);
        let sum = |names: &[&str]| names.iter().filter_map(|name| number(name)).sum::<u64>();
        let total =
            number("total").unwrap_or_else(|| sum(&["passed", "failed", "errors", "skipped", "other"]));
        if number("planned").is_some_and(|planned| total < planned) {
            self.stopped.get_or_insert(milestone);
        }
        // A runner that starts other runners, as nextest does, counts their tests itself.
        let is_nested = self.open.iter().any(|start| start.rule.kind == Kind::TestFailure);
        if milestone.rule.kind == Kind::TestFailure && !is_nested {
            let tests = self.tests.get_or_insert_default();
            tests.total += total;
            tests.failed += sum(&["failed", "errors"]);
            tests.skipped += sum(&["skipped"]);
            self.failure_marks = None;
        }
    }
}
