//! The part of a search that needs no earlier text. It is most of the work, and may run on any thread.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::find::{self, Span};
use super::plain::Plain;
use super::{Policy, context, masks};

pub(super) struct Search {
    pub plain: Plain,
    /// With the addresses, whether or not the policy keeps them.
    pub found: Vec<Span>,
    pub masks: Vec<masks::Mask>,
    /// Where the lines start that may bear on later ones.
    pub marked: Vec<usize>,
}

impl Search {
    pub fn new(policy: &Policy, raw: &[u8]) -> Self {
        let raw = if policy.is_enabled() { raw } else { b"" };
        let (plain, mut found, mut masks) = (Plain::new(raw), Vec::new(), Vec::new());
        let text = plain.text(raw);
        policy.find(text, &mut found);
        let marked = context::marked_lines(text, true);
        for &start in &marked {
            let line =
                &text[start..memchr::memchr(b'\n', &text[start..]).map_or(text.len(), |end| start + end)];
            let moved = |mask: masks::Mask| masks::Mask { range: find::shifted(mask.range, start), ..mask };
            masks.extend(masks::find(line).into_iter().map(moved));
        }
        Self { plain, found, masks, marked }
    }
}

/// Bytes of a stream, whose whole lines are searched once for all the [`super::Stream`]s that they are written to.
/// Those must have one policy, with or without [`Policy::secrets_only`].
pub struct Chunk<B> {
    bytes: B,
    /// The first line began in the bytes before, and the last goes on in the next.
    lines: Range<usize>,
    is_taken: AtomicBool,
    search: OnceLock<Search>,
}

impl<B: AsRef<[u8]>> Chunk<B> {
    pub fn new(bytes: B) -> Self {
        let after = |newline: Option<usize>| newline.map_or(0, |at| at + 1);
        let lines =
            after(memchr::memchr(b'\n', bytes.as_ref()))..after(memchr::memrchr(b'\n', bytes.as_ref()));
        Self { bytes, lines, is_taken: AtomicBool::new(false), search: OnceLock::new() }
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_ref()
    }

    /// Does the search now, unless another thread has begun it.
    pub fn search_ahead(&self, policy: &Policy) {
        if !self.is_taken.load(Ordering::Relaxed) {
            self.search(policy);
        }
    }

    pub(super) fn search(&self, policy: &Policy) -> &Search {
        self.is_taken.store(true, Ordering::Relaxed);
        self.search.get_or_init(|| Search::new(policy, self.parts()[1]))
    }

    /// What stands before the whole lines, those lines, and what follows them.
    pub(super) fn parts(&self) -> [&[u8]; 3] {
        let all = self.bytes();
        [&all[..self.lines.start], &all[self.lines.clone()], &all[self.lines.end..]]
    }
}
