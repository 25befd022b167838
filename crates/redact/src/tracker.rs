//! For readers that redact only the few lines that they show.
//!
//! A line that is shown without the lines before it may be a secret that only those give away. So every
//! line passes through a [`SecretTracker`], which hides such text at once and notes the values that the log
//! names to its runner.

use std::collections::BTreeSet;

use super::context::{self, Context};
use super::placeholder::OPENING;
use super::{find, masks, plain};

#[derive(Default)]
pub struct SecretTracker {
    context: Context,
    masks: Masks,
    changed: Vec<u8>,
}

/// The values that a log has named with `::add-mask::` and the like, for [`super::Redactor::learn`].
#[derive(Default)]
pub struct Masks(pub(super) BTreeSet<Vec<u8>>);

impl SecretTracker {
    /// Goes on from where another one was.
    pub fn resuming(context: Context) -> Self {
        Self { context, ..Self::default() }
    }

    pub fn context(&self) -> Context {
        self.context
    }

    /// The values that were named since the last call.
    pub fn take_masks(&mut self) -> Masks {
        std::mem::take(&mut self.masks)
    }

    /// The next line, with a placeholder for what earlier lines give away. It is not redacted otherwise.
    #[inline]
    pub fn read<'a>(&'a mut self, line: &'a [u8]) -> &'a [u8] {
        self.read_searched(line, true)
    }

    /// Where `text` first has a word that may bear on later lines.
    pub fn next_mark(text: &[u8]) -> Option<usize> {
        context::next_mark(text)
    }

    /// Like [`Self::read`]. `may_be_marked` is false for a line in which [`Self::next_mark`] found nothing.
    #[inline]
    pub fn read_searched<'a>(&'a mut self, line: &'a [u8], may_be_marked: bool) -> &'a [u8] {
        if self.context.cares_for(line, may_be_marked) && self.hide(line) { &self.changed } else { line }
    }

    fn hide(&mut self, line: &[u8]) -> bool {
        let (line, mut spans) = (plain::text_of(line), Vec::new());
        self.masks.0.extend(masks::find(&line).into_iter().map(|mask| mask.value));
        // What a line gives away by itself is left to the redactor, which tells values apart.
        let was_open = self.context.is_open();
        self.context.read_line(&line, &mut spans, true);
        if spans.is_empty() || !was_open && !self.context.needs_whole_line() {
            return false;
        }
        self.changed.clear();
        let mut copied = 0;
        for span in find::settle(spans, &line) {
            self.changed.extend_from_slice(&line[copied..span.range.start]);
            self.changed.extend_from_slice(format!("{OPENING}{}:0]", span.kind).as_bytes());
            copied = span.range.end;
        }
        self.changed.extend_from_slice(&line[copied..]);
        true
    }
}
