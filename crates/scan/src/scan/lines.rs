//! Splits a stream into lines, in bounded memory.

use std::io::{self, Read};
use std::mem::take;

use hound_redact::SecretTracker;
use hound_util::marks::Marks;
use hound_util::simd;

use super::chunks::for_each_chunk;
use super::transport::are_special;

/// Of a longer line, the start and the end are kept: a redrawn progress line ends with what counts.
pub const MAX_LINE: usize = 64 * 1024;
const KEPT_EDGE: usize = MAX_LINE / 2;

/// What a line may hold, as far as a search of its whole chunk tells.
#[derive(Clone, Copy)]
pub struct Hints {
    /// A word that may bear on the secrets of later lines.
    pub mark: bool,
    /// An escape or another control character.
    pub control: bool,
}

const ANYTHING: Hints = Hints { mark: true, control: true };

/// Calls `each` with every line, without its `\n`. Returns how many lines lost their middle.
pub fn for_each_line(reader: impl Read, mut each: impl FnMut(&[u8]) + Send) -> io::Result<u64> {
    let ends = |chunk: &[u8]| memchr::memchr_iter(b'\n', chunk).map(|end| (end, ANYTHING)).collect();
    split(reader, ends, |line, _| each(line))
}

pub fn for_each_hinted_line(reader: impl Read, each: impl FnMut(&[u8], Hints) + Send) -> io::Result<u64> {
    let ends = |chunk: &[u8]| {
        let (mut marks, mut ends) =
            (Marks::new(chunk, SecretTracker::next_mark), Vec::with_capacity(chunk.len() / 64));
        let mut has_control = false;
        simd::for_each(chunk, are_special, |at| {
            if chunk[at] == b'\n' {
                ends.push((at, Hints { mark: marks.are_before(at), control: take(&mut has_control) }));
            } else {
                has_control = true;
            }
        });
        ends
    };
    split(reader, ends, each)
}

fn split(
    reader: impl Read,
    line_ends: impl Fn(&[u8]) -> Vec<(usize, Hints)>,
    mut each: impl FnMut(&[u8], Hints) + Send,
) -> io::Result<u64> {
    let (mut partial, mut has_line_feed) = (Partial::default(), false);
    for_each_chunk(reader, line_ends, |chunk, ends| {
        let mut start = 0;
        for (end, hints) in ends {
            let line = &chunk[start..end];
            if partial.bytes.is_empty() && line.len() <= MAX_LINE {
                each(line, hints);
            } else {
                partial.push(line);
                partial.finish(&mut |line| each(line, ANYTHING));
            }
            start = end + 1;
        }
        has_line_feed |= start > 0;
        partial.push(&chunk[start..]);
    })?;
    let mut each = |line: &[u8]| each(line, ANYTHING);
    if !has_line_feed {
        // As redraws, the carriage returns of such a file would leave nothing but its last line.
        partial.finish(&mut |line| line.split(|&byte| byte == b'\r').for_each(&mut each));
    } else if !partial.bytes.is_empty() {
        partial.finish(&mut each);
    }
    Ok(partial.shortened)
}

/// A line that spans chunks.
#[derive(Default)]
struct Partial {
    bytes: Vec<u8>,
    omitted: usize,
    shortened: u64,
}

impl Partial {
    fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(MAX_LINE));
        let (middle, tail) = rest.split_at(rest.len().saturating_sub(KEPT_EDGE));
        self.bytes.extend_from_slice(head);
        self.bytes.extend_from_slice(tail);
        self.omitted += middle.len();
        let excess = self.bytes.len().saturating_sub(MAX_LINE);
        self.bytes.drain(KEPT_EDGE.min(self.bytes.len())..KEPT_EDGE.min(self.bytes.len()) + excess);
        self.omitted += excess;
    }

    fn finish(&mut self, each: &mut impl FnMut(&[u8])) {
        if self.omitted == 0 {
            each(&self.bytes);
        } else {
            let (head, tail) = self.bytes.split_at(KEPT_EDGE);
            let head = whole_words(head, head.len());
            // The tail may start inside a secret, or just after the name that gives one away.
            let tail = tail.splitn(3, u8::is_ascii_whitespace).nth(2).unwrap_or_default();
            let omitted = self.omitted + MAX_LINE - head.len() - tail.len();
            each(&[head, format!(" [{omitted} bytes omitted] ").as_bytes(), tail].concat());
            self.shortened += 1;
        }
        self.bytes.clear();
        self.omitted = 0;
    }
}

/// At most `limit` bytes, ending between words, so that redaction never meets half a secret.
pub fn whole_words(text: &[u8], limit: usize) -> &[u8] {
    let head = &text[..limit.min(text.len())];
    let end = head.iter().rposition(|byte| byte.is_ascii_whitespace() || b",;".contains(byte));
    &head[..end.unwrap_or(0)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scan::chunks::CHUNK;

    fn lines(input: &[u8]) -> (Vec<String>, u64) {
        let mut lines = Vec::new();
        let shortened =
            for_each_line(input, |line| lines.push(String::from_utf8_lossy(line).into())).unwrap();
        (lines, shortened)
    }

    #[test]
    fn keeps_blank_lines_and_an_unfinished_last_one() {
        assert_eq!(lines(b"a\n\nb"), (vec!["a".into(), String::new(), "b".into()], 0));
    }

    #[test]
    fn carriage_returns_end_lines_only_where_nothing_else_does() {
        assert_eq!(lines(b"a\rb").0, ["a", "b"]);
        assert_eq!(lines(b"a\rb\nc\rd").0, ["a\rb", "c\rd"]);
    }

    #[test]
    fn a_huge_line_keeps_both_ends_and_says_what_is_missing() {
        let input = format!("start {} the very end\nnext\n", "x".repeat(3 * CHUNK));
        let (lines, shortened) = lines(input.as_bytes());
        assert_eq!(lines, [format!("start [{} bytes omitted] very end", 3 * CHUNK + 6), "next".into()]);
        assert_eq!(shortened, 1);
    }
}
