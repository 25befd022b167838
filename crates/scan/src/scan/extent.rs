//! Finds the lines that belong with a recognised one: its snippet, its stack, its assertion.

use std::ops::Range;

use super::focus::end_of_title;
use super::frames::looks_like_frame;
use super::row::Row;
use super::sign::{MatchedRows, Sign};
use crate::rules::{Matched, Role, Shape, Strength, Subject};

/// No block is followed further than this.
pub const MAX_BLOCK_ROWS: usize = 600;
/// How far up a Go test's output is looked for.
pub const MAX_LOOK_BACK: usize = 200;

pub const DURING_HANDLING: &str = "During handling of the above exception";
const DIRECT_CAUSE: &str = "The above exception was the direct cause";

/// The rows of the block whose first sign is at `anchor`.
pub fn extent(output: &MatchedRows, anchor: usize, sign: Sign) -> Range<usize> {
    let limit = output.rows.len().min(anchor + MAX_BLOCK_ROWS);
    // A title may hold any words, so none of its rows ends the block.
    let rest = end_of_title(output, anchor, limit) + 1..limit;
    let first = |ends: &dyn Fn(usize) -> bool| rest.clone().find(|&index| ends(index)).unwrap_or(limit);
    // A relay's own rules look for the end of its prefix.
    let is_relays_own = output.rows[anchor].is_relayed()
        && sign.rule.and_then(|rule| rule.matches(output.rows[anchor].subject(), || output.below(anchor)))
            == Some(Matched::Whole);
    let as_anchor_was_read = |index: usize| {
        let subject = output.rows[index].subject();
        if is_relays_own { Subject { body: subject.whole, ..subject } } else { subject }
    };
    let end = match sign.rule.map_or(Shape::Auto, |rule| rule.block) {
        _ if sign.rule.is_some_and(|rule| rule.until.is_some()) => first(&|index| {
            sign.rule.is_some_and(|rule| rule.ends_block(as_anchor_was_read(index)))
                || output.rule(index) == sign.rule
                || closes_output(output, anchor, index)
                || (is_relays_own
                    && output.sign(index).is_some_and(|it| it.explains() && it.strength > sign.strength))
        }),
        Shape::Line => anchor + 1,
        Shape::Paragraph => {
            let end = first(&|index| {
                output.rows[index].is_blank()
                    || output.rule(index) == sign.rule
                    || closes_output(output, anchor, index)
            });
            let chained = output
                .next_text(end - 1)
                .is_some_and(|next| output.rows[next].starts_with_any(&["Caused by"]));
            if chained { end.max(indented(output, anchor, sign, limit)) } else { end }
        }
        Shape::Traceback => traceback(output, anchor, limit),
        Shape::Diff => {
            first(&|index| !in_diff(&output.rows[index], output.rows[anchor].body[0].is_ascii_digit()))
        }
        Shape::GoTest => return go_test(output, anchor, sign, limit),
        Shape::Auto => indented(output, anchor, sign, limit),
        Shape::NestedTitle => through_stack(output, anchor, indented(output, anchor, sign, limit), limit),
    };
    anchor..end
}

/// A tool's verdict that stands no deeper than the block's first line cannot be quoted text.
fn closes_output(output: &MatchedRows, anchor: usize, index: usize) -> bool {
    let closes = |sign: Sign| match sign.role {
        Role::Test => sign.strength == Strength::Certain,
        role => role.reports_failure() && sign.strength == Strength::Certain,
    };
    output.rows[index].indent <= output.rows[anchor].indent && output.sign(index).is_some_and(closes)
}

fn indented(output: &MatchedRows, anchor: usize, sign: Sign, limit: usize) -> usize {
    let head = &output.rows[anchor];
    let heading = sign.rule.is_some_and(|rule| rule.heading || rule.then.is_some());
    let mut end = anchor + 1;
    // What follows a colon belongs to it however it is indented, up to the next blank line.
    let mut announced = if heading || head.body.ends_with(b":") { 8 } else { 0 };
    while let Some(next) = output.next_text(end - 1).filter(|&next| next < limit) {
        let (row, after_blank) = (&output.rows[next], next > end);
        if after_blank && end > anchor + 1 {
            announced = 0;
        }
        let deeper = row.indent > head.indent;
        let starts_its_own = output.sign(next).is_some_and(|other| match other.role {
            Role::Passed => true,
            Role::Noise => other.strength == Strength::Certain,
            Role::Test => other.strength == Strength::Certain || !deeper,
            Role::Wrapper | Role::Summary => !deeper,
            Role::Recovered => true,
            Role::Advice | Role::Progress => false,
            Role::Cause | Role::Condition => {
                let outranks =
                    other.explains() && (sign.role.reports_failure() || other.strength > sign.strength);
                let chained = row.starts_with_any(&["Caused by", "Suppressed:"]);
                (outranks && !heading && !chained && sign.role != Role::Test)
                    || (other.rule == sign.rule && !deeper)
            }
        });
        let completes = !after_blank && next <= anchor + 3 && output.rows[next - 1].breaks_off();
        let follows = deeper || completes || announced > 0 || is_attachment(output, next, after_blank);
        if starts_its_own || !follows || (next > end + 2 && sign.role != Role::Test) {
            break;
        }
        announced = if row.body.ends_with(b":") && !deeper { 2 } else { announced.max(1) - 1 };
        end = next + 1;
    }
    end
}

/// Mocha indents only the first line of a message, so one that breaks off at a colon goes on to its stack.
fn through_stack(output: &MatchedRows, anchor: usize, end: usize, limit: usize) -> usize {
    let in_stack = |&index: &usize| {
        output.rows[index].indent > output.rows[anchor].indent && looks_like_frame(output.rows[index].body)
    };
    let mut below = (end..limit.min(end + 60)).take_while(|&index| output.role(index) != Some(Role::Test));
    let stack = below.find(in_stack).filter(|_| output.rows[end - 1].body.ends_with(b":"));
    stack.and_then(|first| (first..limit).take_while(in_stack).last()).map_or(end, |last| last + 1)
}

/// Lines that never begin a message, whatever their indentation.
fn is_attachment(output: &MatchedRows, index: usize, after_blank: bool) -> bool {
    const CHAINED: [&str; 7] = [
        "Caused by",
        "Suppressed:",
        "stack traceback:",
        "stack backtrace:",
        "Stack trace:",
        "Traceback:",
        "goroutine ",
    ];
    const REMARKS: [&str; 14] = [
        "note:",
        "help:",
        "hint:",
        "Hint:",
        "HINT:",
        "DETAIL:",
        "LINE ",
        "...",
        "Did you mean",
        "Reason:",
        "Expected",
        "Received",
        "Actual",
        "--- ",
    ];
    let row = &output.rows[index];
    let above_caret = output.rows.get(index + 1).is_some_and(is_caret);
    row.starts_with_any(&CHAINED)
        || looks_like_frame(row.body)
        || is_snippet(row)
        || (above_caret && output.sign(index).is_none_or(|sign| !sign.explains()))
        || (!after_blank && (row.starts_with_any(&REMARKS) || row.contains(": note: ")))
}

/// Source code beside a gutter, or the marks under it.
pub fn is_snippet(row: &Row) -> bool {
    let marked = row.body.strip_prefix(b">").unwrap_or(row.body).trim_ascii_start();
    let after_number = &marked[marked.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
    let gutter = after_number.trim_ascii_start();
    gutter.starts_with(b"|")
        || (after_number.len() < marked.len() && gutter.starts_with("│".as_bytes()))
        || row.starts_with_any(&["--> ", "::: ", "= note", "= help"])
        || is_caret(row)
}

fn is_caret(row: &Row) -> bool {
    !row.is_blank() && row.body.iter().all(|byte| b"^~ ".contains(byte))
}

/// A traceback ends with its exception: the first line that is no deeper than its heading.
fn traceback(output: &MatchedRows, anchor: usize, limit: usize) -> usize {
    let depth = output.rows[anchor].indent;
    let mut start = anchor;
    loop {
        let is_exception =
            |&index: &usize| !output.rows[index].is_blank() && output.rows[index].indent <= depth;
        let Some(exception) = (start + 1..limit).find(is_exception) else { return limit };
        let mut paragraph =
            (exception + 1..limit.min(exception + 10)).skip_while(|&index| !output.rows[index].is_blank());
        let link = paragraph.next().and_then(|blank| output.next_text(blank));
        let link = link.filter(|&link| output.rows[link].starts_with_any(&[DURING_HANDLING, DIRECT_CAUSE]));
        match link.and_then(|link| output.next_text(link)).filter(|&next| next < limit) {
            Some(next) => start = next,
            None => {
                let continues =
                    |&index: &usize| output.rows[index].indent > depth && output.sign(index).is_none();
                return exception + 1 + (exception + 1..limit).take_while(continues).count();
            }
        }
    }
}

/// Only the classic format, which opens like `3c3`, marks lines with `>`.
fn in_diff(row: &Row, is_classic: bool) -> bool {
    const HEADERS: [&str; 8] =
        ["diff ", "Diff in ", "index ", "@@", "new file", "deleted file", "old mode", "new mode"];
    let is_edit = |byte: &u8| byte.is_ascii_digit() || b"acd,".contains(byte);
    matches!(row.text.first(), None | Some(b' ' | b'\t' | b'+' | b'-' | b'\\' | b'<'))
        || row.starts_with_any(&HEADERS)
        || (row.text.starts_with(b"> ") && is_classic)
        || (row.body.len() > 2 && row.body[0].is_ascii_digit() && row.body.iter().all(is_edit))
}

/// Under `-v`, a test's output follows its `=== RUN` line, and the verdict has nothing below it.
fn go_test(output: &MatchedRows, anchor: usize, sign: Sign, limit: usize) -> Range<usize> {
    let end = indented(output, anchor, sign, limit);
    let name = output.rows[anchor].body.split(|&byte| byte == b' ').nth(2).unwrap_or_default();
    if end > anchor + 1 {
        return anchor..end;
    }
    if let Some(panic) =
        output.next_text(anchor).filter(|&next| output.rows[next].body.starts_with(b"panic: "))
    {
        let ends = |&index: &usize| {
            output.role(index).is_some_and(|role| role.reports_failure() || role == Role::Test)
        };
        return anchor..(panic + 1..limit).find(ends).unwrap_or(limit);
    }
    let output_below = |opening: usize| {
        let row = &output.rows[opening];
        let names_it =
            row.body.starts_with(b"=== ") && row.body.rsplit(|&byte| byte == b' ').next() == Some(name);
        let length =
            (opening + 1..anchor).take_while(|&index| !output.rows[index].starts_with_any(&["=== ", "--- "]));
        names_it.then(|| opening + 1..opening + 1 + length.count()).filter(|output| !output.is_empty())
    };
    (anchor.saturating_sub(MAX_LOOK_BACK)..anchor).rev().find_map(output_below).unwrap_or(anchor..end)
}
