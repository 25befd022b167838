//! Secrets that only earlier lines give away: the body of a private key, of a YAML block or of wrapped
//! base64, and a value whose name stood on the line above.

mod blocks;
mod keys;
mod pairs;
mod wrapped;

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use hound_util::marks::Marks;
use hound_util::simd;

use super::find::{self, Span};
use super::masks;
use blocks::Block;
use keys::KeyBlocks;
use pairs::Announced;
use wrapped::Wrapped;

/// Apart from wrapped base64, a line without any of these says nothing about later lines.
static MARKS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    // The order decides which of them share a bucket of the vectorised search. Others took up to two thirds longer.
    let marks = [&blocks::MARKS[..], &pairs::MARKS, &[keys::MARK], &masks::MARKS].concat();
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(marks).expect("a few short literals")
});

pub(super) fn next_mark(text: &[u8]) -> Option<usize> {
    MARKS.find(text).map(|mark| mark.start())
}

/// Where each line starts that may bear on later ones. Without `decodes`, base64 does not.
pub(super) fn marked_lines(text: &[u8], decodes: bool) -> Vec<usize> {
    let (mut start, mut marks, mut marked) = (0, Marks::new(text, next_mark), Vec::new());
    let mut judge = |end: usize| {
        if marks.are_before(end) || decodes && wrapped::may_start(&text[start..end]) {
            marked.push(start);
        }
        start = end + 1;
    };
    simd::for_each(text, |bytes| simd::equal(bytes, b'\n'), &mut judge);
    judge(text.len());
    marked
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

    /// Adds the secrets in `text`, which has no colour codes and starts at the start of a line. `marked` are its
    /// [`marked_lines`].
    pub(super) fn read_marked(
        &mut self,
        text: &[u8],
        marked: &[usize],
        spans: &mut Vec<Span>,
        decodes: bool,
    ) {
        let (mut marked, mut next) = (marked.iter().copied(), 0);
        // An empty text is one line, but nothing follows a last line break.
        let has_line = |start: usize| start < text.len() || start == 0;
        while let Some(start) =
            if self.is_open() { has_line(next).then_some(next) } else { marked.find(|&start| start >= next) }
        {
            let end = memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length);
            let first = spans.len();
            self.read_line(&text[start..end], spans, decodes);
            spans[first..].iter_mut().for_each(|span| span.range = find::shifted(span.range.clone(), start));
            next = end + 1;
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
    Context::default().read_marked(text, &marked_lines(text, false), spans, false);
}
