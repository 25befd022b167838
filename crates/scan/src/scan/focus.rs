//! Picks the line of a block that says why.

use std::ops::Range;

use hound_model::Kind;

use super::extent::{DURING_HANDLING, is_snippet};
use super::frames::{self, looks_like_frame};
use super::row::{Level, Row};
use super::sign::{MatchedRows, Sign};
use super::stock_words::names_something;
use crate::rules::{Role, Shape, Strength};

/// `body` holds the rows of the block below its first. None if none of them says more than `anchor`.
pub fn headline(output: &MatchedRows, anchor: usize, sign: Sign, body: Range<usize>) -> Option<usize> {
    // `Build failed with 2 errors:`
    let is_banner = |line: &str| line.ends_with(':') && !names_something(line);
    let announces = sign.role == Role::Test
        || sign.rule.is_some_and(|rule| rule.heading)
        || str::from_utf8(output.rows[anchor].body).is_ok_and(is_banner);
    let first = if announces { statement(output, body.clone())? } else { anchor };
    let root = root_of_chain(output, first, body.end);
    // The exception for a child's exit may quote what the child printed.
    let is_childs = |&index: &usize| {
        let is_frame =
            str::from_utf8(output.rows[index].body).is_ok_and(|line| !frames::parse(&[line]).is_empty());
        !is_frame && output.sign(index).is_some_and(|sign| sign.explains())
    };
    let quoted = (root + 1..body.end)
        .find(is_childs)
        .filter(|_| root != anchor && output.role(root) == Some(Role::Wrapper));
    let root = quoted.unwrap_or(root);
    // What a compiler or an assertion quotes is the project's text, not the state of the machine.
    let quotes =
        output.rule(root).is_some_and(|rule| is_about_source(rule.kind)) || is_assertion(&output.rows[root]);
    if quotes || output.sign(root).is_some_and(|sign| sign.condition.is_some()) {
        return Some(root);
    }
    let has_condition = |&index: &usize| {
        let condition = output.sign(index).and_then(|sign| sign.condition);
        condition.is_some_and(|rule| rule.strength >= Strength::Likely) && !is_code(output, index)
    };
    Some((first..body.end).find(has_condition).unwrap_or(root))
}

/// The first row of a test's or a heading's block that states something.
pub fn statement(output: &MatchedRows, mut body: Range<usize>) -> Option<usize> {
    // An exception that was being handled did not end the program.
    if let Some(link) = body.clone().rfind(|&index| output.rows[index].starts_with_any(&[DURING_HANDLING])) {
        body.start = link + 1;
    }
    let prose = || body.clone().filter(|&index| !is_code(output, index));
    let explains = |&index: &usize| output.sign(index).is_some_and(|sign| sign.explains());
    let tagged = |&index: &usize| output.rows[index].level == Level::Error;
    let is_plain =
        |&index: &usize| output.role(index).is_none_or(Role::is_candidate) && !is_place(&output.rows[index]);
    let found = prose().filter(tagged).find(explains).or_else(|| prose().find(tagged));
    let found = found.or_else(|| prose().find(explains)).or_else(|| prose().find(is_plain))?;
    match output.rule(found) {
        Some(rule) if rule.heading => statement(output, found + 1..body.end).or(Some(found)),
        _ => Some(found),
    }
}

/// Where a title that steps down over several rows ends: at its colon.
pub fn end_of_title(output: &MatchedRows, anchor: usize, end: usize) -> usize {
    let nested = output.rule(anchor).is_some_and(|rule| rule.block == Shape::NestedTitle);
    let steps_down = |&index: &usize| {
        let is_deeper = || output.rows[index].indent > output.rows[index - 1].indent;
        // A title may read like an error, as "should throw error:" does, but it stands deeper than a message would.
        let is_title = || {
            output.rows[index].indent > output.rows[anchor].indent + 3
                || output.sign(index).is_none_or(|sign| !sign.explains())
        };
        index == anchor || (is_deeper() && is_title())
    };
    let title = (anchor..end).take_while(|_| nested).take_while(steps_down);
    title.filter(|&index| output.rows[index].body.ends_with(b":")).last().unwrap_or(anchor)
}

/// Java, .NET, Node and Rust print a chain of causes outermost first.
fn root_of_chain(output: &MatchedRows, first: usize, end: usize) -> usize {
    if is_assertion(&output.rows[first]) {
        return first;
    }
    // Gradle indents each deeper cause under the last.
    let nested = |&index: &usize| {
        output.rows[index].body.starts_with(b"> ")
            && output.rows[index].indent > output.rows[index - 1].indent
    };
    if output.rows[first].body.starts_with(b"> ")
        && let Some(deepest) = (first + 1..end).take_while(nested).last()
    {
        return deepest;
    }
    let links = ["Caused by", "[cause]: ", "---> ", "cause: "];
    let Some(link) = (first + 1..end).rfind(|&index| output.rows[index].starts_with_any(&links)) else {
        return first;
    };
    if !output.rows[link].body.ends_with(b":") {
        return link;
    }
    let Some(cause) = output.next_text(link).filter(|&cause| cause < end) else { return first };
    if output.role(cause).is_some_and(Role::reports_failure) {
        let explains = |&index: &usize| output.sign(index).is_some_and(|sign| sign.explains());
        return (cause..end).find(explains).and_then(|inner| statement(output, inner..end)).unwrap_or(first);
    }
    // anyhow numbers its causes under one heading.
    let numbered = |&index: &usize| output.rows[index].body.get(1) == Some(&b':');
    (cause..end).take_while(numbered).last().unwrap_or(cause)
}

/// Stacks, snippets and rules across the page.
fn is_code(output: &MatchedRows, index: usize) -> bool {
    let row = &output.rows[index];
    let explains = output.sign(index).is_some_and(|sign| sign.explains());
    let under_python_frame = index > 0 && {
        let above = &output.rows[index - 1];
        above.body.starts_with(b"File \"") && row.indent > above.indent
    };
    !row.body.iter().any(u8::is_ascii_alphanumeric)
        || under_python_frame
        || (!explains && (looks_like_frame(row.body) || is_snippet(row)))
}

/// Nothing but a path and a line.
fn is_place(row: &Row) -> bool {
    !row.body.contains(&b' ') && row.body.contains(&b':') && row.body.last().is_some_and(u8::is_ascii_digit)
}

pub fn is_assertion(row: &Row) -> bool {
    let text = row.body[..row.body.len().min(200)].to_ascii_lowercase();
    let mut words = text.split(|byte| !byte.is_ascii_alphabetic());
    words.any(|word| {
        word.starts_with(b"assert") || word.starts_with(b"expect") || word == b"want" || word == b"should"
    })
}

pub fn is_about_source(kind: Kind) -> bool {
    matches!(kind, Kind::CompilationError | Kind::TypeError | Kind::LintFailure | Kind::FormatFailure)
}
