//! What a tool's log and its reports have in common when they word one failure.

use super::cause::Cause;
use super::comparison;
use super::fingerprint::{hash, normalise};
use super::test_name::{TestName, is_test_file};
use crate::rules::pattern::Lazy;

/// Class names that say nothing, and that one output of a tool prints and another leaves off.
const STOCK_CLASS: &str =
    r"^(?:=> )?(?:(?:\[?cause\]?|Error|[\w.:\\]*(?:Assertion|Expectation)\w*)(?: \[\w+\])?: +)+";

/// Identifies this test failing in this way.
pub fn of_test(cause: &Cause, test: &TestName) -> String {
    let in_stack = cause.frames.iter().rev().find(|frame| !frame.library && is_test_file(&frame.file));
    let said = match comparison::on_value_lines(cause) {
        Some(values) => normalise(&format!("{} {}", values.expected, values.actual)),
        None => of_detail(&cause.detail),
    };
    hash(&[&said, &test.common_words(in_stack.map_or("", |frame| &frame.file))])
}

pub fn of_detail(detail: &str) -> String {
    static COMPILED: Lazy = Lazy::new();
    let class = COMPILED.regex(STOCK_CLASS, detail.as_bytes()).and_then(|regex| regex.find(detail));
    let start = class.map_or(0, |class| class.end());
    normalise(&detail[start..])
}
