//! What a tool's log and its reports have in common when they word one failure.

use super::cause::Cause;
use super::comparison;
use super::fingerprint::{hash, normalise, normalise_ids, normalise_keeping_ids};
use super::test_name::{TestName, is_test_file, words};
use crate::rules::pattern::Lazy;
use crate::scan::{Row, is_assertion};

/// Class names that say nothing, and that one output of a tool prints and another leaves off.
const STOCK_CLASS: &str =
    r"^(?:=> )?(?:(?:\[?cause\]?|Error|[\w.:\\]*(?:Assertion|Expectation)\w*)(?: \[\w+\])?: +)+";

/// Which fingerprint of a failure is meant. For most failures, all are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edition {
    /// Of the test: its whole name, and all that it said.
    Test,
    /// Of the incident, which tickets refer to: the name on the test's own line, and its first message.
    Incident,
    /// The incident's with generated ids left in, as quarantines and corrections of the first release have it.
    Former,
}

/// Identifies this test failing in this way.
pub fn of_test(cause: &Cause, test: &TestName, edition: Edition) -> String {
    let in_stack = cause.frames.iter().rev().find(|frame| !frame.library && is_test_file(&frame.file));
    let file = in_stack.map_or("", |frame| &frame.file);
    let values = comparison::on_value_lines(cause)
        .map(|values| normalise_keeping_ids(&format!("{} {}", values.expected, values.actual)));
    let mut said = match values {
        Some(values) if edition == Edition::Former => values,
        Some(values) => normalise_ids(&values, true),
        None => of_detail(&cause.detail, edition),
    };
    if edition != Edition::Test {
        return hash(&[&said, &test.common_words(file)]);
    }
    said.extend(further_messages(cause).iter().map(|message| format!("\n{}", normalise(message))));
    hash(&[&said, &test.complete().common_words(file)])
}

/// A Go test goes on after an error, and prints errors and mere logs alike, as `cart_test.go:12: …`.
/// So its way to fail includes its last message, and each other one that complains.
pub fn further_messages<'a>(cause: &'a Cause) -> Vec<&'a str> {
    let is_message = |line: &&str| {
        let Some((file, rest)) = line.split_once(".go:") else { return false };
        !file.contains(' ') && rest.split_once(": ").is_some_and(|(number, _)| number.parse::<u32>().is_ok())
    };
    let is_go = cause.test.is_some() && is_message(&cause.message());
    let below = cause.lines.iter().filter(|line| is_go && line.line > cause.block.headline);
    let mut messages: Vec<_> = below.map(|line| line.text.trim()).filter(is_message).collect();
    let last = messages.pop();
    let complains = |message: &&str| {
        is_assertion(&Row::new(message.as_bytes()))
            || words(message).iter().any(|word| ["got", "failed"].contains(word))
    };
    messages.into_iter().filter(complains).chain(last).collect()
}

/// A message as a test's fingerprint reads it: without its stock class name and what varies between runs.
pub fn plain_message(message: &str) -> String {
    of_detail(message, Edition::Test)
}

pub fn of_detail(detail: &str, edition: Edition) -> String {
    static COMPILED: Lazy = Lazy::new();
    let class = COMPILED.regex(STOCK_CLASS, detail.as_bytes()).and_then(|regex| regex.find(detail));
    let said = &detail[class.map_or(0, |class| class.end())..];
    if edition == Edition::Former { normalise_keeping_ids(said) } else { normalise(said) }
}
