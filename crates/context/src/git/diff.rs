//! The lines that differ between two texts.

use std::ops::Range;

use git2::{DiffOptions, Patch};

/// Lines that were replaced, counted from 1. An empty range stands before the line that it names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    pub old: Range<u32>,
    pub new: Range<u32>,
}

/// Line endings are ignored, since a checkout may have converted them.
pub fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    let mut options = DiffOptions::new();
    options.context_lines(0).interhunk_lines(0).force_text(true).indent_heuristic(true);
    let Ok(patch) = Patch::from_buffers(old.as_bytes(), None, new.as_bytes(), None, Some(&mut options))
    else {
        return Vec::new();
    };
    let range = |start: u32, lines: u32| if lines == 0 { start + 1..start + 1 } else { start..start + lines };
    let read = |at| {
        let (hunk, _) = patch.hunk(at).ok()?;
        Some(Hunk {
            old: range(hunk.old_start(), hunk.old_lines()),
            new: range(hunk.new_start(), hunk.new_lines()),
        })
    };
    (0..patch.num_hunks()).filter_map(read).collect()
}

/// Where a line of the new text was in the old one; or else the hunk that wrote it.
pub fn trace_back(hunks: &[Hunk], line: u32) -> Result<u32, &Hunk> {
    match hunks.iter().rev().find(|hunk| hunk.new.start <= line) {
        None => Ok(line),
        Some(hunk) if hunk.new.contains(&line) => Err(hunk),
        Some(hunk) => Ok((line - hunk.new.end).saturating_add(hunk.old.end)),
    }
}

impl Hunk {
    /// The old line that a new line most likely replaced: the one that shares most words, and the nearest.
    pub fn counterpart(&self, old: &str, new: &str, line: u32) -> Option<u32> {
        let words = |text| str::split(text, |c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let wanted: Vec<_> = words(new.lines().nth(line as usize - 1)?).collect();
        let in_step = self.old.start + (line - self.new.start);
        let lines = self.old.clone().zip(old.lines().skip(self.old.start as usize - 1));
        let likeness = |&(number, text): &(u32, _)| {
            (words(text).filter(|word| wanted.contains(word)).count(), u32::MAX - number.abs_diff(in_step))
        };
        lines.max_by_key(likeness).map(|(number, _)| number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_traced_through_insertions_deletions_and_edits() {
        let (old, new) = ("a\nb\nc\nx(1)\ny(2)\nz\n", "new\r\na\r\nc\r\ny( 2 )\r\nz\r\n");
        let hunks = hunks(old, new);
        let traced: Vec<_> = (1..=5).map(|line| trace_back(&hunks, line).ok()).collect();
        assert_eq!(traced, [None, Some(1), Some(3), None, Some(6)]);
        assert_eq!(trace_back(&hunks, 4).unwrap_err().counterpart(old, new, 4), Some(5));
        assert_eq!(trace_back(&hunks, 1).unwrap_err().counterpart(old, new, 1), None);
    }
}
