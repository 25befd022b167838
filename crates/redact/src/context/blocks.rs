//! Secrets that indentation holds together: a YAML block scalar, Terraform's heredoc, and the data of a
//! Kubernetes Secret.
//!
//! ```text
//! 12:00:01 web |   password: |
//! 12:00:01 web |     any text at all
//! 12:00:02 web |   user: app
//! ```
//!
//! A prefix may change its width from line to line, so depth is the number of spaces after as many words as
//! stood before the name.

use std::ops::Range;

use super::pairs::Announced;
use crate::find::extent::{Syntax, Value};
use crate::find::fields::LONGEST_NAME;
use crate::find::names::{self, Meaning};
use crate::find::quotes::Quote;
use crate::find::shape::{byte_at, is_base64, is_name_byte, is_space, run_end, run_start, words};
use crate::find::values::{self, Bond};
use crate::find::{Span, encoded, kind};

pub const MARKS: [&str; 7] = [": |", ": >", "<<-", "ata:", "ata\":", "ata\\\":", "ata':"];

#[derive(Debug, Clone, Copy)]
pub struct Block {
    content: Content,
    prefix_words: usize,
    /// Of the line that opened it.
    depth: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Content {
    /// One value, of this kind.
    Scalar(&'static str),
    /// One value under a name such as `key`, which is a secret only if it looks like one.
    DoubtfulScalar,
    /// Entries under `data`, which are a Secret's if they are base64. Its `kind` often comes only after them.
    Data,
    StringData,
}

/// Adds what `line` holds of the `open` block, and returns the block that is open after it.
pub fn read(
    open: Option<Block>,
    announced: Option<Announced>,
    line: &[u8],
    spans: &mut Vec<Span>,
) -> Option<Block> {
    if let Some(block) = open {
        let start = (0..block.prefix_words).fold(0, |at, _| {
            run_end(line, run_end(line, at, usize::MAX, is_space), usize::MAX, |byte| !is_space(byte))
        });
        let content = run_end(line, start, usize::MAX, is_space);
        if content == line.len() {
            return open;
        } else if content - start > block.depth {
            spans.extend(block.content.secret(line, content));
            // A ConfigMap's files stand under `data` too, and may have blocks of their own.
            return opened_by(line, announced).filter(|_| block.content == Content::Data).or(open);
        }
    }
    inline_data(line, spans);
    opened_by(line, announced)
}

impl Content {
    /// In a line of the block, whose own text starts at `start`.
    fn secret(self, line: &[u8], start: usize) -> Option<Span> {
        let (whole, text) = (start..line.len(), &line[start..]);
        let is_harmless = text.starts_with(b"-----") || values::is_stand_in(text);
        match self {
            Self::Scalar(kind) => (!is_harmless).then(|| Span::new(whole, kind)),
            Self::DoubtfulScalar => {
                values::is_secret(Meaning::Doubtful, Bond::Firm, text).then(|| Span::new(whole, kind::SECRET))
            }
            Self::Data | Self::StringData => {
                let sign =
                    run_end(line, start, LONGEST_NAME, |byte| is_name_byte(byte) || b"\"'".contains(&byte));
                let range = match line[sign..].starts_with(b": ") {
                    true => Value::at(line, run_end(line, sign + 1, 64, is_space), Syntax::Line).whole(),
                    false if is_harmless => return None,
                    false => whole,
                };
                self.entry(line, range)
            }
        }
    }

    fn entry(self, line: &[u8], range: Range<usize>) -> Option<Span> {
        let value = &line[range.clone()];
        let is_secret = match self {
            Self::StringData => !values::is_stand_in(value),
            _ => is_encoded(value),
        };
        is_secret.then(|| Span::new(range, kind::SECRET))
    }
}

fn is_encoded(value: &[u8]) -> bool {
    value.len() >= 8
        && value.len().is_multiple_of(4)
        && value.iter().all(|&byte| is_base64(byte))
        && (value.ends_with(b"=")
            || encoded::is_text(value)
            || values::is_secret(Meaning::Doubtful, Bond::Firm, value))
}

fn opened_by(line: &[u8], announced: Option<Announced>) -> Option<Block> {
    let last = words(line).next_back()?;
    let is_scalar = values::is_block_indicator(last) || last.starts_with(b"<<-");
    let head =
        if is_scalar || last == b"{" { line[..line.len() - last.len()].trim_ascii_end() } else { line };
    let head = head.strip_suffix(b":").or_else(|| head.strip_suffix(b"="))?;
    let end = run_start(head, head.len(), 32, |byte| b" \"'".contains(&byte));
    let start = run_start(head, end, LONGEST_NAME, is_name_byte);
    let name = &head[start..end];
    let content = if is_scalar {
        let setting = announced.filter(|_| name == b"value").map(|setting| (setting.meaning, setting.kind));
        match setting
            .or_else(|| names::meaning(name).map(|meaning| (meaning, values::kind_of(name, meaning))))?
        {
            (Meaning::Doubtful, _) => Content::DoubtfulScalar,
            (_, kind) => Content::Scalar(kind),
        }
    } else {
        data_called(name)?
    };
    let before = &line[..Quote::before(line, start).map_or(start, |(_, quote)| quote)];
    // The dash of a list, or the sign in a plan, counts as indentation.
    let is_marked =
        matches!(before, [b'-', b' '] | [.., b' ', b'-', b' '] | [.., b' ', b' ', b'+' | b'~', b' ']);
    let prefix = before[..before.len() - 2 * usize::from(is_marked)].trim_ascii_end();
    // A byte-order mark is no word.
    let prefix_words =
        words(prefix).count() - usize::from(!prefix.is_empty() && prefix.len() == before.len());
    Some(Block { content, prefix_words, depth: before.len() - prefix.len() })
}

fn data_called(name: &[u8]) -> Option<Content> {
    match name {
        b"data" => Some(Content::Data),
        b"stringData" => Some(Content::StringData),
        _ => None,
    }
}

/// The same entries within one line, as in kubectl's annotations and errors: `"data":{"a":"Yg=="}`.
fn inline_data(line: &[u8], spans: &mut Vec<Span>) {
    let mut next = 0;
    for at in memchr::memmem::find_iter(line, "ata").map(|at| at + 3) {
        let name = &line[run_start(line, at, 12, is_name_byte)..at];
        let (Some(content), Some((_, closed))) = (data_called(name), Quote::at(line, at)) else { continue };
        let brace = run_end(line, closed, 2, |byte| b": ".contains(&byte));
        if at < next || byte_at(line, brace) != b'{' {
            continue;
        }
        next = brace + 1;
        // Keys and values take turns.
        for is_value in [false, true].into_iter().cycle() {
            let string = Value::at(line, run_end(line, next, 4, |byte| b":, ".contains(&byte)), Syntax::Word);
            if !string.is_delimited() {
                break;
            }
            let range = string.whole();
            next = Quote::at(line, range.end).map_or(line.len(), |(_, end)| end);
            spans.extend(content.entry(line, range).filter(|_| is_value));
        }
    }
}
