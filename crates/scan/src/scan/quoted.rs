//! Lines that only quote an error: the titles of tests, and source around a failure. Where a function takes `rows`
//! and no index, it judges the first of them.

use super::extent::is_snippet;
use super::row::Row;
use crate::rules::Rule;

/// The row names a group in a runner's outline of tests, and so may hold any words:
///
/// ```text
///   error handling
///     with a closed socket
///       ✓ retries
/// ```
pub fn titles_tests(rows: &[Row]) -> bool {
    let is_result = |row: &Row| {
        let digits = row.body.iter().take_while(|byte| byte.is_ascii_digit()).count();
        row.starts_with_any(&["✓ ", "✔ ", "√ ", "✕ ", "○ "])
            || (digits > 0 && row.body[digits..].starts_with(b") "))
    };
    let steps_down = |[outer, inner]: &&[Row; 2]| {
        outer.indent > 0
            && outer.indent.is_multiple_of(2)
            && inner.indent == outer.indent + 2
            && !outer.body.ends_with(b":")
    };
    rows.array_windows().take_while(steps_down).any(|[_, inner]| is_result(inner))
}

/// The row opens or closes a group of `node --test`, whose closing mark only sums up those of its tests:
///
/// ```text
/// ▶ FAILED: orders
///   ✖ are kept (0.4ms)
///     AssertionError: …
/// ✖ FAILED: orders (0.9ms)
/// ```
pub fn names_group(rows: &[Row], index: usize) -> bool {
    const MARKS: [&str; 4] = ["▶ ", "✔ ", "✖ ", "﹣ "];
    const LONGEST_GROUP: usize = 5000;
    let (row, below) = (&rows[index], rows.get(index + 1));
    let Some((_, title)) = row.body.split_at_checked(MARKS[0].len()).filter(|_| row.starts_with_any(&MARKS))
    else {
        return false;
    };
    if let Some(inner) = below.filter(|below| !below.is_blank() && below.indent > row.indent) {
        return row.starts_with_any(&MARKS[..1]) && inner.starts_with_any(&MARKS);
    }
    let mut above = rows[..index].iter().rev().take(LONGEST_GROUP);
    let opening = || above.find(|above| above.indent <= row.indent && above.starts_with_any(&MARKS));
    let is_own = |opening: &Row| {
        let rest = opening.body.strip_prefix(MARKS[0].as_bytes()).and_then(|name| title.strip_prefix(name));
        rest.is_some_and(|rest| rest.starts_with(b" ("))
    };
    title.ends_with(b"ms)").then(opening).flatten().is_some_and(is_own)
}

/// Indented words and nothing else, as RSpec lists an example: `  retries if there is no space left on device`. A
/// program that met the `condition` names what it was doing, with a colon or an error's number, or else prints the
/// system's message by itself.
pub fn may_be_title(rows: &[Row], condition: &Rule) -> bool {
    let row = &rows[0];
    let words = memchr::memmem::find(row.body, b" (FAILED - ").map_or(row.body, |at| &row.body[..at]);
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b" ,'-".contains(byte);
    let has_code = words.windows(3).any(|three| three.iter().all(u8::is_ascii_uppercase));
    let is_bare_message = || {
        let opens_with_it = condition.matches(Row::new(&row.body[1..]).subject(), || None).is_none();
        let heads_group = rows.get(1).is_some_and(|below| below.indent > row.indent);
        row.body[0].is_ascii_uppercase() && words == row.body && opens_with_it && !heads_group
    };
    row.indent >= 2 && !row.is_tagged() && words.iter().all(is_plain) && !has_code && !is_bare_message()
}

/// A line of the source that a tool shows around an error: `  12 | throw new Error("No space left on device")`.
pub fn is_numbered_source(row: &Row) -> bool {
    let marked = row.body.strip_prefix(b">").map(<[u8]>::trim_ascii_start);
    let has_number = marked.unwrap_or(row.body).first().is_some_and(u8::is_ascii_digit);
    has_number && (row.indent > 0 || marked.is_some()) && is_snippet(row)
}
