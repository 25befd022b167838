//! Searches a step's output a page at a time, and keeps a bounded set of its blocks.

use std::ops::Range;

use super::block::{self, Block};
use super::extent::{MAX_BLOCK_ROWS, MAX_LOOK_BACK};
use super::page::Page;
use super::progress::Progress;
use super::row::Emphasis;
use super::sign::MatchedRows;
use crate::rules::{Role, RuleSet, Strength};

/// Past this many blocks, the earliest strong ones and the latest of any strength are kept.
const MAX_BLOCKS: usize = 1000;
const KEPT_EARLY: usize = 500;
const KEPT_LATE: usize = 200;
/// Once a step has this many errors that may be harmless, more of them would not be kept, so none are looked for.
const KEPT_DOUBTFUL: usize = 50;
/// How many lines before a failure's announcement are read in full all the same.
const SKIMMED_LEAD: usize = 1000;

#[derive(Default)]
pub struct Search<'r> {
    pub blocks: Vec<Block<'r>>,
    pub omitted: usize,
    pub skimmed: bool,
    pub progress: Progress<'r>,
    /// Rows at the start of the next page that `progress` has seen.
    followed: usize,
    /// The position of the next page's first row.
    position: u64,
    /// Rows at the start of the next page that have been searched, and are there only to be looked back at.
    searched: usize,
}

/// Of a full page of `rows` rows: from where the next page repeats it, and where its search stops.
///
/// A block that starts near the end may go on, so the next page searches that part.
pub fn overlap(rows: usize) -> Range<usize> {
    let stop = rows - MAX_BLOCK_ROWS.min(rows / 4);
    stop - MAX_LOOK_BACK.min(rows / 4)..stop
}

impl<'r> Search<'r> {
    pub fn full_page(&mut self, page: &Page, rules: &'r RuleSet) {
        let output = MatchedRows::read(page.rows(self.position), rules);
        let overlap = overlap(output.rows.len());
        let unsearched = self.searched..overlap.end;
        let searched = match (self.omitted, self.skimmed) {
            (0, false) => {
                output.match_ahead(unsearched.clone());
                self.progress.follow(&output, self.followed..overlap.end);
                block::read_blocks(&output, unsearched, &mut self.blocks)
            }
            (0, true) => skim(&output, page.alarms(rules), unsearched, &mut self.blocks),
            // Not even sure signs are being kept any more.
            _ => unsearched.end.max(unsearched.start),
        };
        if self.omitted > 0 || self.skimmed {
            self.progress.skip();
        }
        self.followed = overlap.len();
        (self.position, self.searched) = (output.rows[overlap.start].position, searched - overlap.start);
        let is_doubtful = |block: &&Block| block.is_candidate() && block.strength == Strength::Likely;
        self.skimmed |= self.blocks.iter().filter(is_doubtful).count() >= KEPT_DOUBTFUL;
        self.prune();
    }

    pub fn last_page<'a>(&mut self, page: &'a Page, rules: &'r RuleSet) -> MatchedRows<'a, 'r> {
        let output = MatchedRows::read(page.rows(self.position), rules);
        output.match_ahead(self.searched..output.rows.len());
        block::read_blocks(&output, self.searched..output.rows.len(), &mut self.blocks);
        self.progress.follow(&output, self.followed..output.rows.len());
        self.progress.finish(&output);
        block::push_lead(&output, output.rows.len(), &mut self.blocks);
        self.add_failure_marks();
        self.prune();
        output
    }

    /// Marks that no totals followed are all that the log has of those failures, unless it says more itself.
    fn add_failure_marks(&mut self) {
        let says_more = |block: &Block| block.is_candidate() && block.strength >= Strength::Likely;
        if let Some(marks) = &self.progress.failure_marks
            && !self.blocks.iter().any(|block| block.anchor >= marks.anchor && says_more(block))
        {
            self.blocks.retain(|block| !(block.is_lead && block.span.end > marks.span.start));
            let at = self.blocks.partition_point(|block| block.anchor < marks.anchor);
            self.blocks.insert(at, marks.clone());
        }
    }

    fn prune(&mut self) {
        if self.blocks.len() <= MAX_BLOCKS {
            return;
        }
        let late = self.blocks.split_off(self.blocks.len() - KEPT_LATE);
        // Each sort of block has its own allowance, so that a flood of one leaves room for the others.
        let (mut causes, mut verdicts, mut doubtful, mut passes) = (KEPT_EARLY, 50, KEPT_DOUBTFUL, 100);
        let mut after_pass = true;
        self.blocks.retain(|block| {
            let allowance = match (block.role, block.strength) {
                (Role::Passed, Strength::Likely | Strength::Certain) if !after_pass => &mut passes,
                (Role::Passed | Role::Advice | Role::Recovered, _) => return false,
                (Role::Wrapper | Role::Summary, Strength::Certain) => &mut verdicts,
                (Role::Test, Strength::Likely) | (_, Strength::Certain) => &mut causes,
                (_, Strength::Likely) => &mut doubtful,
                _ => return false,
            };
            let kept = *allowance > 0;
            *allowance -= usize::from(kept);
            after_pass = if kept { block.role == Role::Passed } else { after_pass };
            self.omitted +=
                usize::from(!kept && block.role.is_candidate() && block.strength == Strength::Certain);
            kept
        });
        self.blocks.extend(late);
    }
}

/// Reads only the sure signs in `rows`, and what leads up to a failure's announcement.
fn skim<'r>(
    output: &MatchedRows<'_, 'r>,
    alarms: &[usize],
    rows: Range<usize>,
    blocks: &mut Vec<Block<'r>>,
) -> usize {
    let mut searched = rows.start;
    for &index in alarms.iter().filter(|index| rows.contains(index)) {
        let lead = match output.rows[index].emphasis {
            _ if index < searched => continue,
            Emphasis::Flagged => 0,
            _ => match output.landmark(index) {
                Some(rule) if rule.role.reports_failure() => SKIMMED_LEAD,
                Some(_) => 0,
                None => continue,
            },
        };
        searched = block::read_blocks(output, searched.max(index.saturating_sub(lead))..index + 1, blocks);
    }
    searched.max(rows.end)
}
