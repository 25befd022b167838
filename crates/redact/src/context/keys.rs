//! Follows private keys over their lines.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use crate::find::shape::{is_base64, is_word, reads_as_words, runs};
use crate::find::{self, Span, kind};

/// While no block is open, lines without this text need not be read.
pub const MARK: &str = "PRIVATE KEY";
/// A base64 run of this length that is not made of words is key material, wherever in its line.
const BODY_LENGTH: usize = 16;
/// Blank and header lines in a row that a block survives.
const LONGEST_GAP: u8 = 8;
const HEADERS: [&str; 6] = ["Proc-Type:", "DEK-Info:", "Version:", "Comment:", "Charset:", "Hash:"];

static LABEL: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(MARK));

/// Tells which lines are the body of a private key. It must see the lines in order.
#[derive(Debug, Clone, Copy, Default)]
pub struct KeyBlocks {
    open: bool,
    gap: u8,
    /// Words in the previous line if it was part of the body. The short last line has as many.
    body_words: Option<usize>,
}

impl KeyBlocks {
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// Adds the key material in the next line.
    pub fn read(&mut self, line: &[u8], spans: &mut Vec<Span>) {
        let found = self.step(line).into_iter().chain(inline_keys(line));
        spans.extend(found.map(|key| Span::new(key, kind::PRIVATE_KEY)));
    }

    /// Moves past one line, and returns the part of it that continues an open block.
    fn step(&mut self, line: &[u8]) -> Option<Range<usize>> {
        if let Some(first) = LABEL.find(line) {
            let body = self.open.then(|| self.body(&line[..marker_start(line, first)])).flatten();
            let last = LABEL.find_iter(line).last().unwrap_or(first);
            *self = Self { open: begins_block(line, last), ..Self::default() };
            return body;
        }
        if !self.open {
            return None;
        }
        let body = if is_header(line) { None } else { self.body(line) };
        if body.is_some() {
            (self.gap, self.body_words) = (0, Some(word_count(line)));
        } else if self.gap < LONGEST_GAP && (is_header(line) || is_blank(line)) {
            self.gap += 1;
        } else {
            *self = Self::default();
        }
        body
    }

    fn body(&self, line: &[u8]) -> Option<Range<usize>> {
        key_material(line).or_else(|| {
            let text = line.trim_ascii_end();
            let last = base64_runs(text).filter(|run| run.len() >= 4).last()?;
            let tail = &text[last.clone()];
            let ends_line = text[last.end..].iter().all(|byte| b"\\nr\"', +;".contains(byte));
            let stands_alone = last.start == 0 || b" \t\"'|>-".contains(&text[last.start - 1]);
            let is_like_body = self.body_words == Some(word_count(line)) && ends_line && stands_alone;
            let is_prose = is_word(tail) && reads_as_words(tail);
            (is_like_body && !is_prose).then_some(last)
        })
    }
}

/// Keys that start on the line of their BEGIN marker, with escaped line breaks or spaces for the real ones.
fn inline_keys(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    LABEL.find_iter(line).filter(|&label| begins_block(line, label)).filter_map(|label| {
        let start = label + memchr::memchr(b'-', &line[label..])?;
        let start = start + line[start..].iter().take_while(|&&byte| byte == b'-').count();
        let rest = &line[start..];
        let next_marker = memmem::find(rest, b"----");
        let body = &rest[..next_marker.unwrap_or(rest.len())];
        let mut key = key_material(body)?;
        if next_marker.is_some() {
            key.end = base64_runs(body).last()?.end;
        }
        Some(find::shifted(key, start))
    })
}

/// From the first long random run to the last.
fn key_material(text: &[u8]) -> Option<Range<usize>> {
    let is_key = |run: &[u8]| {
        run.len() >= BODY_LENGTH
            && run.iter().any(u8::is_ascii_uppercase)
            && (run.len() >= 60 && !run.starts_with(b"/home/") || !reads_as_words(run))
    };
    let mut found = base64_runs(text).filter(|run| is_key(&text[run.clone()]));
    let first = found.next()?;
    Some(first.start..found.last().map_or(first.end, |last| last.end))
}

/// Base64 runs, without the letter of an escaped line break before them.
fn base64_runs(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    runs(text, is_base64)
        .map(|run| run.start + usize::from(text[..run.start].ends_with(b"\\"))..run.end)
        .filter(|run| !run.is_empty())
}

/// Where the capitals, spaces and dashes before the label at `label` start.
fn marker_start(line: &[u8], label: usize) -> usize {
    let near = label.saturating_sub(40);
    memmem::rfind(&line[near..label], b"----").map_or(label, |dashes| near + dashes)
}

fn begins_block(line: &[u8], label: usize) -> bool {
    let after = &line[label + MARK.len()..];
    let after = after.strip_prefix(b" BLOCK").unwrap_or(after);
    memmem::find(&line[marker_start(line, label)..label], b"BEGIN ").is_some()
        && after.trim_ascii_start().starts_with(b"-")
}

fn is_header(line: &[u8]) -> bool {
    HEADERS.iter().any(|header| memmem::find(line, header.as_bytes()).is_some())
}

/// Empty, but for a timestamp or a prefix such as `web-1 |` or `[INFO]`.
fn is_blank(line: &[u8]) -> bool {
    let last = line.trim_ascii_end().rsplit(u8::is_ascii_whitespace).next().unwrap_or_default();
    last.ends_with(b"]") || last.ends_with(b":") || !last.windows(2).any(is_word)
}

fn word_count(line: &[u8]) -> usize {
    runs(line, |byte| !byte.is_ascii_whitespace()).count()
}
