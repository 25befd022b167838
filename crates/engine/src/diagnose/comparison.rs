//! The two values of a failed assertion, and how they differ.

use std::time::{Duration, Instant};

use hound_model::Comparison;
use hound_util::text::start_of;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{DiffOp, group_diff_ops};

use super::cause::Cause;
use crate::rules::pattern::Lazy;
use crate::scan::Row;

const EXPECTED: [&str; 5] = ["expected", "want", "expected value", "expected string", "right"];
const ACTUAL: [&str; 8] =
    ["actual", "received", "got", "but was", "but got", "received value", "received string", "left"];
/// How far below the headline the values may stand.
const SEARCHED_LINES: usize = 8;
const MAX_VALUE_CHARS: usize = 2000;
/// Past it, the diff is coarser.
const DIFF_TIME: Duration = Duration::from_millis(200);
const MAX_DIFF_LINES: usize = 40;
const MAX_DIFF_LINE_CHARS: usize = 300;
/// A longer line is broken after its commas, so that the diff can point into it.
const SHORT_VALUE: usize = 60;

/// Sentences that hold both values and say which is which.
const SENTENCES: [&str; 5] = [
    r"[Ee]xpected: ?<(?<expected>.*)> but was: ?<(?<actual>.*)>$",
    r"Expected:<(?<expected>.*)>\. Actual:<(?<actual>.*)>\.",
    r"(?:\bgot:?| =) (?<actual>.+?)[,;] want:? (?<expected>.+)$",
    r"\bexpected (?<actual>.+?) to (?:be (?<expected>.+) // Object\.is|(?:deeply |strictly )?equal (?<other>.+)$)",
    r"Failed asserting that (?<actual>.+) (?:is identical to|matches expected) (?<expected>.+)\.$",
];

/// Both values, redacted.
pub struct Sides {
    pub expected: String,
    pub actual: String,
    /// The tool calls them right and left, and does not say which was expected.
    pub unlabelled: bool,
}

pub fn of(cause: &Cause) -> Option<Comparison> {
    on_value_lines(cause).or_else(|| in_sentence(cause.test.as_ref().map(|_| &cause.detail)?))?.compare()
}

pub fn on_value_lines(cause: &Cause) -> Option<Sides> {
    let lines = cause.lines.iter().skip_while(|line| line.line != cause.block.headline).take(SEARCHED_LINES);
    let labelled: Vec<(String, String)> = lines
        .filter_map(|line| {
            let body = String::from_utf8_lossy(Row::new(line.text.as_bytes()).body);
            let (label, value) = body.split_once(':')?;
            (!value.trim().is_empty()).then(|| (label.trim().to_lowercase(), value.trim().to_owned()))
        })
        .collect();
    let find = |labels: &[&str]| labelled.iter().find(|(label, _)| labels.contains(&label.as_str())).cloned();
    let ((label, expected), (_, actual)) = find(&EXPECTED).zip(find(&ACTUAL))?;
    Some(Sides { expected, actual, unlabelled: label == "right" })
}

fn in_sentence(detail: &str) -> Option<Sides> {
    static COMPILED: [Lazy; SENTENCES.len()] = [const { Lazy::new() }; SENTENCES.len()];
    let found = SENTENCES
        .iter()
        .zip(&COMPILED)
        .find_map(|(sentence, regex)| regex.captures(sentence, detail.as_bytes()))?;
    let text =
        |name| Some(String::from_utf8_lossy(&detail.as_bytes()[found.get_group_by_name(name)?]).into_owned());
    Some(Sides { expected: text("expected").or(text("other"))?, actual: text("actual")?, unlabelled: false })
}

impl Sides {
    /// None if they read the same, as the operands of a failed `!=` do.
    pub fn compare(self) -> Option<Comparison> {
        if self.expected.trim() == self.actual.trim() {
            return None;
        }
        let labels = if self.unlabelled { ["right", "left"] } else { ["expected", "actual"] };
        Some(Comparison {
            diff: diff(&self.expected, &self.actual),
            expected: start_of(&self.expected, MAX_VALUE_CHARS),
            actual: start_of(&self.actual, MAX_VALUE_CHARS),
            labels: labels.map(str::to_owned),
        })
    }
}

fn diff(expected: &str, actual: &str) -> Vec<String> {
    let is_long = [expected, actual].iter().any(|it| it.len() > SHORT_VALUE && !it.contains('\n'));
    let parts = |text| -> Vec<&str> {
        if is_long { str::split_inclusive(text, [',', '\n']).collect() } else { str::lines(text).collect() }
    };
    let (old, new) = (parts(expected), parts(actual));
    let hunk = |ops: &Vec<DiffOp>| -> Vec<String> {
        let changes = ops.iter().flat_map(|op| op.iter_changes(&old, &new));
        changes
            .map(|it| format!("{} {}", it.tag(), start_of(it.value().trim_end(), MAX_DIFF_LINE_CHARS)))
            .collect()
    };
    let mut lines =
        group_diff_ops(edits(&old, &new), 2).iter().map(hunk).collect::<Vec<_>>().join(&"  …".to_owned());
    if lines.len() > MAX_DIFF_LINES {
        let omitted = lines.split_off(MAX_DIFF_LINES - 1).len();
        lines.push(format!("  … {omitted} more lines"));
    }
    lines
}

/// Calls Myers's algorithm by name, since `similar::TextDiff` has all six of its algorithms compiled, ten times each.
fn edits(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let deadline = Some(Instant::now() + DIFF_TIME);
    let mut edits = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff_deadline(&mut edits, old, 0..old.len(), new, 0..new.len(), deadline);
    edits.into_inner().into_inner().into_ops()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_give_each_value_its_side() {
        for sentence in [
            "java.lang.AssertionError: expected:<900> but was:<990>",
            "Assert.AreEqual failed. Expected:<900>. Actual:<990>.",
            "cart_test.go:27: got 990, want 900",
            "Total() = 990; want 900",
            "AssertionError: expected 990 to be 900 // Object.is equality",
            "AssertionError: expected 990 to equal 900",
            "Failed asserting that 990 is identical to 900.",
        ] {
            assert_eq!(
                in_sentence(sentence).unwrap().compare().unwrap().diff,
                ["- 900", "+ 990"],
                "{sentence}"
            );
        }
        assert!(in_sentence("expected 990 to be below 900").is_none());
    }

    #[test]
    fn a_long_value_shows_only_what_differs() {
        let list = |changed| (0..40).map(|n| if n == 20 { changed } else { n }).collect::<Vec<_>>();
        let lines = diff(&format!("{:?}", list(20)), &format!("{:?}", list(99)));
        assert_eq!(lines, ["   18,", "   19,", "-  20,", "+  99,", "   21,", "   22,"]);
    }
}
