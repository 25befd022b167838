//! Finds the outline in which RSpec lists its examples.
//!
//! It puts no mark before a title, so one that quotes an error reads just like the error. But the totals say how many
//! examples there are, and the outline above them must have as many leaves:
//!
//! ```text
//! Parser
//!   with a broken file
//!     src/cart.c:41:9: error: 'x' undeclared      a leaf
//!   reads a warning                               the other
//!
//! Finished in 0.01 seconds (files took 0.1 seconds to load)
//! 2 examples, 0 failures
//! ```

use std::ops::Range;

use super::prefix::digits;
use super::row::Row;

/// What may stand between the outline and the totals.
const SECTIONS: [&str; 3] = ["Pending: (Failures listed", "Failures:", "Top "];

/// In order. Their rows that are not indented may be what a test printed.
pub fn outlines(rows: &[Row]) -> Vec<Range<usize>> {
    let (mut found, mut first, mut ends) = (Vec::new(), 0, Vec::new());
    for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.indent == 0) {
        if row.starts_with_any(&SECTIONS) && ends.len() < SECTIONS.len() {
            ends.push(index);
        } else if row.body.starts_with(b"Finished in ") && row.contains(" (files took ") {
            let examples = rows.get(index + 1).and_then(examples);
            let outline = |end| Some(first + start(&rows[first..end], examples?)?..end);
            found.extend(ends.drain(..).chain([index]).find_map(outline));
            first = index;
        }
    }
    found
}

fn examples(totals: &Row) -> Option<usize> {
    let (count, rest) = totals.body.split_at(digits(totals.body));
    str::from_utf8(count).ok().filter(|_| rest.starts_with(b" example"))?.parse().ok()
}

/// Where the outline starts that `rows` end with, if it has so many leaves.
fn start(rows: &[Row], examples: usize) -> Option<usize> {
    // The indentation of the title below, or 0 at the end of a top-level group.
    let (mut leaves, mut below) = (0, 0);
    for (index, row) in rows.iter().enumerate().rev().filter(|(_, row)| !row.is_blank()) {
        if row.indent > 0 {
            if !row.indent.is_multiple_of(2) || row.is_tagged() || below > row.indent + 2 {
                return None;
            }
            leaves += usize::from(below <= row.indent);
            below = row.indent;
        } else if below == 0 {
            return None;
        } else if index == 0 || rows[index - 1].is_blank() {
            if leaves >= examples || below != 2 {
                return (leaves == examples && below == 2).then_some(index);
            }
            below = 0;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline_of(text: &str, examples: usize) -> Option<Range<usize>> {
        let text = format!(
            "{text}\n\nFinished in 1 second (files took 1 second to load)\n{examples} examples, 0 failures"
        );
        outlines(&text.lines().map(|line| Row::new(line.as_bytes())).collect::<Vec<_>>()).pop()
    }

    #[test]
    fn an_outline_has_as_many_leaves_as_there_are_examples() {
        let text =
            "Saving\n  No space left on device\n\nCart\n  when empty\nprinted\n    is free\n\nTax\n  adds up";
        assert_eq!(outline_of(text, 2), Some(3..11));
        assert_eq!(outline_of(text, 9), None);
    }

    #[test]
    fn what_stands_above_a_row_of_dots_is_none() {
        for gap in ["", "\n"] {
            assert_eq!(outline_of(&format!("Saving\n  No space left on device\n{gap}."), 1), None);
        }
    }
}
