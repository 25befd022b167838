//! Secrets that only earlier lines give away: the body of a private key, of a YAML block or of wrapped
//! base64, and a value whose name stood on the line above.

mod blocks;
mod keys;
mod pairs;
mod wrapped;

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::find::{self, Span};
use super::masks;
use blocks::Block;
use keys::KeyBlocks;
use pairs::Announced;
use wrapped::Wrapped;

/// Apart from wrapped base64, a line without any of these says nothing about later lines.
static MARKS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let marks = [&[keys::MARK][..], &blocks::MARKS, &pairs::MARKS, &masks::MARKS].concat();
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(marks).expect("a few short literals")
});

pub(super) fn next_mark(text: &[u8]) -> Option<usize> {
    MARKS.find(text).map(|mark| mark.start())
}

/// What earlier lines say about the next. It must see the lines in order.
#[derive(Debug, Clone, Copy, Default)]
pub struct Context {
    keys: KeyBlocks,
    announced: Option<Announced>,
    block: Option<Block>,
    wrapped: Option<Wrapped>,
}

impl Context {
    /// Whether the next line may be secret for what came before it.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.keys.is_open() || self.announced.is_some() || self.block.is_some() || self.wrapped.is_some()
    }

    /// Whether a part of the next line cannot be judged without the rest.
    pub(super) fn needs_whole_line(&self) -> bool {
        self.keys.is_open() || self.wrapped.is_some()
    }

    /// Only what is said about the very next line, for texts that may not follow each other.
    pub(super) fn announcement(&self) -> Self {
        Self { announced: self.announced, ..Self::default() }
    }

    /// False for nearly every line, which then need not be shown to [`Self::read_line`].
    #[inline]
    pub(super) fn cares_for(&self, line: &[u8], may_be_marked: bool) -> bool {
        self.is_open() || may_be_marked && next_mark(line).is_some() || wrapped::may_start(line)
    }

    /// Adds the secrets in `text`, which has no colour codes and starts at the start of a line.
    pub(super) fn find(&mut self, text: &[u8], spans: &mut Vec<Span>) {
        self.read_lines(text, spans, true);
    }

    fn read_lines(&mut self, text: &[u8], spans: &mut Vec<Span>, decodes: bool) {
        let mark_from = |start: usize| next_mark(&text[start..]).map_or(usize::MAX, |mark| start + mark);
        let (mut start, mut mark) = (0, mark_from(0));
        for end in memchr::memchr_iter(b'\n', text).chain((!text.ends_with(b"\n")).then_some(text.len())) {
            let line = &text[start..end];
            if mark < end || self.is_open() || decodes && wrapped::may_start(line) {
                let first = spans.len();
                self.read_line(line, spans, decodes);
                spans[first..]
                    .iter_mut()
                    .for_each(|span| span.range = find::shifted(span.range.clone(), start));
            }
            if mark < end {
                mark = mark_from(end);
            }
            start = end + 1;
        }
    }

    /// Moves past one line, and adds its secrets.
    pub(super) fn read_line(&mut self, line: &[u8], spans: &mut Vec<Span>, decodes: bool) {
        let line = line.trim_ascii_end();
        self.keys.read(line, spans);
        self.block = blocks::read(self.block, self.announced, line, spans);
        self.announced = pairs::read(self.announced, line, spans);
        if decodes {
            self.wrapped = wrapped::read(self.wrapped, line, spans);
        }
    }
}

/// For the content of base64, in which more base64 is the caller's to find.
pub(super) fn find_in_document(text: &[u8], spans: &mut Vec<Span>) {
    Context::default().read_lines(text, spans, false);
}
