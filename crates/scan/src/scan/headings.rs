//! The lines above a failed test that say whose it is: its file, its build task, its `describe` blocks.

use hound_model::ExcerptLine;

use super::block::Block;
use super::copy;
use super::sign::MatchedRows;
use crate::rules::{Field, Rule};

/// How far up a test's `describe` blocks are looked for.
const MAX_ROWS: usize = 5000;

/// Outermost first. `earlier` are the step's blocks so far.
pub fn above(output: &MatchedRows, anchor: usize, rule: &Rule, earlier: &[Block]) -> Vec<ExcerptLine> {
    match &rule.under {
        None => Vec::new(),
        Some(_) if rule.can_capture(Field::Under, "suite") => enclosing(output, anchor, rule),
        Some(_) => nearest(output, anchor, rule, earlier),
    }
}

/// A heading holds until the next one, so the search ends at the previous test.
fn nearest(output: &MatchedRows, anchor: usize, rule: &Rule, earlier: &[Block]) -> Vec<ExcerptLine> {
    let previous = earlier.iter().rfind(|block| block.rule == Some(rule));
    let since = previous.map_or(0, |block| block.anchor);
    let mut rows = output.rows[..anchor].iter().rev().take_while(|row| row.number > since);
    match rows.find(|row| rule.is_heading(row.subject())) {
        Some(heading) => vec![copy::line(heading)],
        None => previous.map(|block| block.headings.clone()).unwrap_or_default(),
    }
}

/// Each is less indented than the one below it.
fn enclosing(output: &MatchedRows, anchor: usize, rule: &Rule) -> Vec<ExcerptLine> {
    let rows = &output.rows[anchor.saturating_sub(MAX_ROWS)..=anchor];
    let own = &output.rows[anchor];
    // A recap repeats the test's line, duration and all, without its indentation.
    let in_tree = rows.iter().rposition(|row| row.indent > 0 && row.body == own.body);
    let Some(in_tree) = in_tree else { return Vec::new() };
    let (mut headings, mut indent) = (Vec::new(), rows[in_tree].indent);
    for row in rows[..in_tree].iter().rev() {
        if row.indent < indent && rule.is_heading(row.subject()) {
            headings.insert(0, copy::line(row));
            indent = row.indent;
        }
    }
    headings
}
