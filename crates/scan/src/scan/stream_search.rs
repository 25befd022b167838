//! Searches one stream's rows, and keeps a bounded set of its blocks.

use std::ops::Range;

use super::block::{self, Block};
use super::copy;
use super::row::Emphasis;
use super::sign::MatchedRows;
use super::stream::Stream;
use crate::rules::{Role, Strength};

/// Past this many blocks, the earliest strong ones and the latest of any strength are kept.
pub const MAX_BLOCKS: usize = 1000;
const KEPT_EARLY: usize = 500;
const KEPT_LATE: usize = 200;
/// How many errors that may be harmless are kept of a stream, beside the latest.
const KEPT_DOUBTFUL: usize = 50;
/// How many lines before a failure's announcement are read in full all the same.
pub const SKIMMED_LEAD: usize = 1000;

#[derive(Default)]
pub struct StreamSearch<'r> {
    pub stream: Stream<'r>,
    /// Its place among the step's streams.
    pub parent: Option<usize>,
    /// The position in the step after its last line.
    pub end: u64,
    /// The numbers of the first lines that have not been searched, and that `progress` has not seen.
    unsearched: u64,
    unfollowed: u64,
    /// How many stack traces were read while skimming.
    traces: usize,
}

impl<'r> StreamSearch<'r> {
    pub fn within(parent: usize, path: Vec<String>) -> Self {
        Self { stream: Stream { path, ..Stream::default() }, parent: Some(parent), ..Self::default() }
    }

    /// Searches up to the line `stop`. `alarms` gives the lines that are worth a look if it is only skimmed.
    pub fn read(&mut self, output: &MatchedRows<'_, 'r>, stop: u64, alarms: impl FnOnce() -> Vec<u64>) {
        let rows = output.index_of(self.unsearched)..output.index_of(stop);
        let searched = match (self.stream.omitted, self.stream.skimmed) {
            (0, false) => self.read_in_full(output, rows),
            (0, true) => self.skim(output, &alarms(), rows),
            // Not even sure signs are being kept any more.
            _ => rows.end,
        };
        let last = searched.checked_sub(1).map_or(0, |last| output.rows[last].number + 1);
        (self.unsearched, self.unfollowed) = (self.unsearched.max(stop).max(last), stop);
        let stream = &mut self.stream;
        if stream.omitted > 0 || stream.skimmed {
            stream.progress.skip();
        }
        stream.tail = copy::tail(&output.rows);
    }

    /// Returns the row after the last one read.
    fn read_in_full(&mut self, output: &MatchedRows<'_, 'r>, rows: Range<usize>) -> usize {
        let searched =
            output.helped(rows.clone(), || block::read_blocks(output, rows.clone(), &mut self.stream.blocks));
        self.stream.progress.follow(output, output.index_of(self.unfollowed)..rows.end);
        searched
    }

    /// Counts `lines` lines that are not searched, up to the line `stop`.
    pub fn pass_over(&mut self, lines: u64, stop: u64) {
        self.stream.length += lines;
        (self.end, self.unsearched, self.unfollowed) = (self.stream.length, self.unsearched.max(stop), stop);
    }

    /// It has more errors that may be harmless than are kept.
    pub fn is_noisy(&self) -> bool {
        let is_doubtful = |block: &&Block| block.is_candidate() && block.strength == Strength::Likely;
        self.stream.blocks.iter().filter(is_doubtful).count() >= KEPT_DOUBTFUL
    }

    pub fn wants_traces(&self) -> bool {
        self.traces < KEPT_DOUBTFUL
    }

    /// `output` is its share of the last page.
    pub fn finish(&mut self, output: &MatchedRows<'_, 'r>) {
        let end = output.rows.len();
        if end > 0 {
            self.read_in_full(output, output.index_of(self.unsearched)..end);
            let stream = &mut self.stream;
            stream.progress.finish(output);
            block::push_lead(output, end, &mut stream.blocks);
            stream.tail = copy::tail(&output.rows);
        }
        self.add_failure_marks();
    }

    /// Marks that no totals followed are all that the log has of those failures, unless it says more itself.
    fn add_failure_marks(&mut self) {
        let Stream { blocks, progress, .. } = &mut self.stream;
        let says_more = |block: &Block| block.is_candidate() && block.strength >= Strength::Likely;
        if let Some(marks) = &progress.failure_marks
            && !blocks.iter().any(|block| block.anchor >= marks.anchor && says_more(block))
        {
            blocks.retain(|block| !(block.is_lead && block.span.end > marks.span.start));
            blocks.insert(blocks.partition_point(|block| block.anchor < marks.anchor), marks.clone());
        }
    }

    /// Keeps one of `shares` equal shares of a step's allowance.
    pub fn prune(&mut self, shares: usize) {
        let Stream { blocks, omitted, .. } = &mut self.stream;
        let share = |allowance: usize| allowance.div_ceil(shares).max(5);
        if blocks.len() <= share(MAX_BLOCKS).max(share(KEPT_LATE)) {
            return;
        }
        let late = blocks.split_off(blocks.len() - share(KEPT_LATE));
        // Each sort of block has its own allowance, so that a flood of one leaves room for the others.
        let [mut causes, mut verdicts, mut doubtful, mut traces, mut passes] =
            [KEPT_EARLY, 50, KEPT_DOUBTFUL, KEPT_DOUBTFUL, 100].map(share);
        let mut after_pass = true;
        blocks.retain(|block| {
            let allowance = match (block.role, block.strength) {
                (Role::Passed, Strength::Likely | Strength::Certain) if !after_pass => &mut passes,
                (Role::Passed | Role::Advice | Role::Recovered, _) => return false,
                (Role::Wrapper | Role::Summary, Strength::Certain) => &mut verdicts,
                (Role::Test, Strength::Likely) | (_, Strength::Certain) => &mut causes,
                (_, Strength::Likely) if block.has_stack() => &mut traces,
                (_, Strength::Likely) => &mut doubtful,
                _ => return false,
            };
            let kept = *allowance > 0;
            *allowance -= usize::from(kept);
            after_pass = if kept { block.role == Role::Passed } else { after_pass };
            *omitted +=
                usize::from(!kept && block.role.is_candidate() && block.strength == Strength::Certain);
            kept
        });
        blocks.extend(late);
    }

    /// Reads only the sure signs in `rows`, the first stack traces, and what leads up to a failure's announcement.
    fn skim(&mut self, output: &MatchedRows<'_, 'r>, alarms: &[u64], rows: Range<usize>) -> usize {
        let mut searched = rows.start;
        for &number in alarms {
            let index = output.index_of(number);
            if index < searched || index >= rows.end || output.rows[index].number != number {
                continue;
            }
            let lead = match output.landmark(index) {
                Some(rule) if rule.role.reports_failure() => SKIMMED_LEAD,
                Some(_) => 0,
                None if output.rows[index].emphasis == Emphasis::Flagged => 0,
                None if self.wants_traces() && output.is_above_stack(index) => {
                    self.traces += 1;
                    0
                }
                None => continue,
            };
            let rows = searched.max(index.saturating_sub(lead))..index + 1;
            searched = block::read_blocks(output, rows, &mut self.stream.blocks);
        }
        searched.max(rows.end)
    }
}
