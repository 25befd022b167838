//! Values whose name stood on the line above: `name` and `value` as Kubernetes, ECS and Terraform print them,
//! and a list of arguments with one on each line.

use crate::find::extent::{Syntax, Value};
use crate::find::fields::LONGEST_NAME;
use crate::find::names::{self, Meaning};
use crate::find::quotes::Quote;
use crate::find::shape::{byte_at, ends_with_ignoring_case, is_name_byte, is_space, run_end, run_start};
use crate::find::{Span, values};

pub const MARKS: [&str; 9] =
    ["ame:", "ame\":", "ame\" :", "ame =", "ame  ", "-pass", "-token", "-secret", "-key"];
/// The most that may stand before `value` in its line: a timestamp, a runner's prefix and the indentation.
const LONGEST_PREFIX: usize = 256;

/// What a line says about the next.
#[derive(Debug, Clone, Copy)]
pub struct Announced {
    pub meaning: Meaning,
    pub kind: &'static str,
    /// For a flag in a list: where its item starts, as the next one will.
    column: Option<usize>,
}

/// Adds the value that `announced` is about, and returns what `line` says about the next.
pub fn read(announced: Option<Announced>, line: &[u8], spans: &mut Vec<Span>) -> Option<Announced> {
    if let Some(Announced { meaning, kind, column }) = announced
        && let Some(start) = column.map_or_else(|| labelled_start(line), |column| item_start(line, column))
    {
        let value = Value::at(line, start, Syntax::Line);
        if values::is_whole_secret(meaning, value.judged()) {
            spans.push(Span::new(value.whole(), kind));
        }
    }
    announced_by(line)
}

/// After `value:`, `"Value":` or `value =`.
fn labelled_start(line: &[u8]) -> Option<usize> {
    memchr::memmem::find_iter(&line[..line.len().min(LONGEST_PREFIX)], "alue").find_map(|at| {
        let label = run_start(line, at, 2, is_name_byte);
        let sign = run_end(line, at + 4, 32, |byte| b"\"'".contains(&byte) || is_space(byte));
        (line[label..at].eq_ignore_ascii_case(b"v") && b":=".contains(&byte_at(line, sign)))
            .then(|| run_end(line, sign + 1, 32, is_space))
    })
}

fn item_start(line: &[u8], column: usize) -> Option<usize> {
    let content = Quote::at(line, column).map_or(column, |(_, end)| end);
    let is_item = line.get(..column)?.ends_with(b"- ") || content > column;
    (is_item && !line[content..].starts_with(b"--")).then_some(column)
}

/// Reads the line's end backwards: `name: DB_PASSWORD`, `"name": "DB_PASSWORD",`, `- --password`, `'--password',`.
fn announced_by(line: &[u8]) -> Option<Announced> {
    let end = run_start(line, line.len(), 8, |byte| b" \"',".contains(&byte));
    let start = run_start(line, end, LONGEST_NAME, is_name_byte);
    let label = run_start(line, start, 32, |byte| b" \"':=".contains(&byte));
    let has_sign = line[label..start].iter().any(|byte| b":=".contains(byte));
    let name = &line[start..end];
    let column = if name.starts_with(b"-") && !has_sign {
        Some(first_item(line, start)?)
    } else if has_sign && ends_with_ignoring_case(&line[..label], "name") {
        None
    } else {
        return None;
    };
    names::meaning(name).map(|meaning| Announced { meaning, kind: values::kind_of(name, meaning), column })
}

/// Where the items start in a line of a list that has a flag at `flag`. Node.js puts several on a line.
fn first_item(line: &[u8], flag: usize) -> Option<usize> {
    if line.ends_with(b",") {
        return memchr::memchr2(b'"', b'\'', &line[..flag]);
    }
    let start = Quote::before(line, flag).map_or(flag, |(_, start)| start);
    line[..start].ends_with(b"- ").then_some(start)
}
