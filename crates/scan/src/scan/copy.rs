//! Copies lines out of a page, within bounds, before the page is forgotten.

use std::ops::Range;

use hound_model::ExcerptLine;
use hound_util::sort::Order;

use super::lines::whole_words;
use super::row::Row;
use super::sign::MatchedRows;

const MAX_LINE_BYTES: usize = 4096;
const MAX_BLOCK_BYTES: usize = 24 * 1024;
const MAX_BLOCK_LINES: usize = 120;
const SURROUNDING_LINES: usize = 3;
const TAIL_LINES: usize = 12;

/// Copies rows out of the page. Of too many, those nearest to the `vital` ones are kept.
pub fn keep(output: &MatchedRows, mut rows: Vec<usize>, vital: [usize; 2]) -> Vec<ExcerptLine> {
    rows.retain(|&index| !output.rows[index].is_blank());
    rows.order_by_key(|index| vital.map(|vital| vital.abs_diff(*index)).into_iter().min());
    let mut bytes = 0;
    let fits = |&&index: &&usize| {
        bytes += output.rows[index].text.len().min(MAX_LINE_BYTES);
        bytes <= MAX_BLOCK_BYTES
    };
    let mut lines: Vec<_> =
        rows.iter().take(MAX_BLOCK_LINES).take_while(fits).map(|&index| line(&output.rows[index])).collect();
    lines.order_by_key(|line| line.line);
    lines
}

pub fn line(row: &Row) -> ExcerptLine {
    let text = if row.text.len() > MAX_LINE_BYTES {
        format!("{} …", String::from_utf8_lossy(whole_words(row.text, MAX_LINE_BYTES)))
    } else {
        String::from_utf8_lossy(row.text).into_owned()
    };
    ExcerptLine { line: row.number, text }
}

/// The nearest lines above and below `rows`.
pub fn surroundings(output: &MatchedRows, rows: Range<usize>) -> Vec<ExcerptLine> {
    let has_text = |row: &&Row| !row.is_blank();
    let above = output.rows[..rows.start].iter().rev().take(10).filter(has_text).take(SURROUNDING_LINES);
    let below = output.rows[rows.end..].iter().take(10).filter(has_text).take(SURROUNDING_LINES);
    above.chain(below).map(line).collect()
}

/// The last lines that are not blank.
pub fn tail(rows: &[Row]) -> Vec<ExcerptLine> {
    let mut tail: Vec<_> =
        rows.iter().rev().filter(|row| !row.is_blank()).take(TAIL_LINES).map(line).collect();
    tail.reverse();
    tail
}
