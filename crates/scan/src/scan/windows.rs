//! Picks the stretches of a page that are worth reading once its step is only skimmed.
//!
//! Inferring streams costs more than all else, and most lines of a noisy step are far from any landmark. So each line
//! with a word of alarm is tried behind each thing that could be a prefix, and only the lines around a hit go on.

use std::ops::Range;

use hound_util::text::holds;

use super::extent::{MAX_BLOCK_ROWS, MAX_LOOK_BACK};
use super::nesting;
use super::page::Page;
use super::row::{Emphasis, Row};
use super::sign::is_stack_of;
use super::stream_search::SKIMMED_LEAD;
use crate::rules::{Role, RuleSet, Scratch};

/// A pass has no block, and this many lines each way show its stream.
const AROUND_PASS: usize = 24;
/// One line in this many is tried for a prefix that the whole page has.
const SAMPLE_STEP: usize = 64;

/// A line that may be a landmark, with the lines that it needs around it.
pub struct Hit {
    window: Range<usize>,
    /// It merely stands above a stack trace.
    is_trace: bool,
}

/// The lines around its landmarks, in order. None if the page has a prefix of no usual shape, which hides them.
pub fn of(page: &Page, wants_traces: bool, rules: &RuleSet) -> Option<Vec<Range<usize>>> {
    let sample = (0..page.len()).step_by(SAMPLE_STEP).map(|index| page.line(index));
    if nesting::share_a_prefix(&sample.filter(|line| !line.is_empty()).collect::<Vec<_>>()) {
        return None;
    }
    let mut windows = Vec::<Range<usize>>::new();
    for hit in page.hits(rules).iter().filter(|hit| wants_traces || !hit.is_trace) {
        let mut window = hit.window.clone();
        while let Some(last) = windows.pop_if(|last| last.end >= window.start) {
            window = last.start.min(window.start)..last.end.max(window.end);
        }
        windows.push(window);
    }
    Some(windows)
}

pub fn hits(page: &Page, rules: &RuleSet) -> Vec<Hit> {
    let (mut hits, mut scratch) = (Vec::new(), Scratch::default());
    let mut readings = Vec::new();
    for &index in page.alarms(0..page.len(), rules) {
        readings.clear();
        readings.extend(nesting::readings(page.line(index)).map(|text| Row::new(text).subject()));
        let next = page.lines_in(index + 1..page.len()).find(|line| !line.is_empty()).unwrap_or_default();
        let below =
            |depth| nesting::readings(next).take(depth + 1).last().filter(|_| !next.is_empty()).map(Row::new);
        let may_be_stack = may_be_indented(next);
        let landmarks = rules.landmarks(&readings, &mut scratch);
        for (depth, reading) in readings.iter().enumerate() {
            let row = page.row(index, reading.whole);
            let role =
                landmarks.find(row.subject(), || below(depth).map(|row| row.subject())).map(|rule| rule.role);
            let is_trace = role.is_none() && row.emphasis != Emphasis::Flagged;
            let is_above_stack =
                || may_be_stack && below(depth).is_some_and(|below| is_stack_of(&row, &below));
            let (before, after) = match role {
                Some(role) if role.reports_failure() => (SKIMMED_LEAD + MAX_LOOK_BACK, MAX_BLOCK_ROWS),
                Some(Role::Passed) => (AROUND_PASS, AROUND_PASS),
                _ if is_trace && !is_above_stack() => continue,
                _ => (MAX_LOOK_BACK, MAX_BLOCK_ROWS),
            };
            hits.push(Hit {
                window: index.saturating_sub(before)..page.len().min(index + 1 + after),
                is_trace,
            });
        }
    }
    hits
}

/// It is, at its start or behind some prefix.
fn may_be_indented(line: &[u8]) -> bool {
    line.starts_with(b" ") || line.contains(&b'\t') || holds(line, b"  ")
}
