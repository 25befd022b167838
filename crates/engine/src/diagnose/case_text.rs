//! Finds, among the parts of a reported case, the text that says why it failed.

use hound_model::{Problem, TestCase};

use super::test_name::words;
use crate::rules::{Field, Role, Rule, RuleSet, Strength};
use crate::scan::{Block, scan_test_output};

/// `stray` is what the report holds outside its cases. None if the case says nothing at all.
pub fn block<'r>(case: &TestCase, stray: &str, rules: &'r RuleSet) -> Option<Block<'r>> {
    let scan = |text: &str| scan_test_output(without_title(&without_go_frames(text), case), rules);
    let blank = Problem::default();
    let problem = case.problems.first().unwrap_or(&blank);
    let opening = problem.message.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    // The long form is what the tool prints in its log, so it is read alone wherever it tells the whole story.
    let is_label = is_stock(opening) || words(opening) == words(&case.name) || is_go_frame(opening);
    let whole = scan(&problem.details).filter(|block| {
        let headline = block.text(block.headline).trim().trim_start_matches("E ").trim();
        problem.details.contains(opening)
            || (is_explained(block) && (is_label || problem.message.contains(headline)))
            || (is_label && !opening.is_empty())
    });
    let stated = whole.or_else(|| scan(&format!("{}\n{}", with_class(problem), problem.details)));
    // A test prints errors that it survives, so its output speaks only if the failure itself says nothing.
    let says_nothing = stated.as_ref().is_none_or(|block| {
        !is_explained(block) && block.lines.len() == 1 && is_stock(block.text(block.headline))
    });
    if !says_nothing {
        return stated;
    }
    let printed = [case.output.as_str(), stray].into_iter().find_map(scan);
    match (stated, printed) {
        (Some(stated), Some(printed)) if !is_explained(&printed) && !is_message(&printed) => Some(stated),
        (stated, printed) => printed.or(stated),
    }
}

/// node:test runs the lines of a message together, which its log does not. The details have them as they were.
pub fn without_squeezed_message(case: &TestCase) -> Option<TestCase> {
    let Problem { message, details, .. } = case.problems.first()?;
    (!details.contains(message) && details.replace('\n', "").contains(message)).then(|| {
        let mut case = case.clone();
        case.problems[0].message.clear();
        case
    })
}

/// Output that no rule is sure of may be any chatter, unless it is all there is or begins with a place.
fn is_message(printed: &Block) -> bool {
    printed.lines.len() == 1 || printed.detail.is_some_and(|rule| rule.can_capture(Field::Pattern, "file"))
}

/// `go test` prints these lines around whatever a test says, and converters copy them into its failure.
fn is_go_frame(line: &str) -> bool {
    let starts =
        ["=== RUN ", "=== PAUSE ", "=== CONT ", "=== NAME ", "--- PASS: ", "--- FAIL: ", "--- SKIP: "];
    starts.iter().any(|start| line.trim_start().starts_with(start))
}

pub fn without_go_frames(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !is_go_frame(line)).collect()
}

pub fn is_explained(block: &Block) -> bool {
    let explains = |rule: &Rule| rule.role == Role::Cause && rule.strength >= Strength::Likely;
    block.condition.is_some() || block.detail.is_some_and(explains)
}

/// Words that a tool gives every failure.
pub fn is_stock(message: &str) -> bool {
    const STOCK: [&str; 12] = [
        "fail",
        "failed",
        "failure",
        "error",
        "test",
        "collection",
        "assert",
        "the",
        "package",
        "did",
        "not",
        "build",
    ];
    words(&message.to_lowercase()).iter().all(|word| STOCK.contains(word))
}

/// The message as an exception prints it.
fn with_class(problem: &Problem) -> String {
    let (class, message) = (problem.type_name.as_str(), problem.message.trim());
    let is_class = !class.contains(' ') && (class.ends_with("Error") || class.ends_with("Exception"))
        || class.contains("::");
    match message {
        "" if problem.details.trim().is_empty() => class.to_owned(),
        _ if is_class && !class.contains("Expectation") && !message.contains(class) => {
            format!("{class}: {message}")
        }
        _ => message.to_owned(),
    }
}

/// Some tools begin by naming the test again.
fn without_title<'a>(text: &'a str, case: &TestCase) -> &'a str {
    let Some((first, rest)) = text.trim_start().split_once('\n') else { return text };
    let name = words(&case.name);
    let names_test = !name.is_empty() && words(first).ends_with(&name) && !first.contains(": ");
    if names_test || first.ends_with("Test suite failed to run") { rest } else { text }
}
