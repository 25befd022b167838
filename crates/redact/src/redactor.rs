//! Replaces what a policy finds.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::find::{self, Span, kind, shortened};
use super::known::KnownValues;
use super::placeholder::Numbering;
use super::plain;
use super::search::Search;
use super::{Context, Masks, Policy, Redacted, masks};

/// Redacts the text of one report. Clones share their numbering and what they learn, as a command's two outputs must.
#[derive(Debug, Clone)]
pub struct Redactor {
    pub(super) policy: Policy,
    numbering: Arc<Mutex<Numbering>>,
    /// The values that the text has named as secret so far.
    learnt: Arc<Mutex<KnownValues>>,
    /// What the text before said about its next line, since an excerpt is redacted line by line.
    context: Context,
}

impl Redactor {
    pub fn new(policy: &Policy) -> Self {
        Self {
            policy: policy.clone(),
            numbering: Arc::default(),
            learnt: Arc::default(),
            context: Context::default(),
        }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The values that the text has named as secret so far.
    pub fn learnt_values(&self) -> Vec<String> {
        self.learnt().given().to_vec()
    }

    /// Redacts any number of lines, and keeps their count.
    pub fn text(&mut self, text: &str) -> Redacted {
        Redacted(self.scrub(text))
    }

    /// Like [`Self::text`], for text that is still being worked on.
    pub fn scrub(&mut self, text: &str) -> String {
        let mut context = self.context;
        let spans = self.spans(text.as_bytes(), &mut context);
        self.context = context.announcement();
        self.replace_in_str(text, &spans)
    }

    /// From now on, this redactor and its clones mask these values too.
    pub fn learn(&self, masks: &Masks) {
        let mut learnt = self.learnt();
        masks.0.iter().for_each(|value| learnt.insert(value));
    }

    /// Like [`Self::learn`], for the values that `lines` name to a runner.
    pub fn learn_from(&self, lines: &[u8]) {
        let mut learnt = self.learnt();
        masks::find(lines).iter().for_each(|mask| learnt.insert(&mask.value));
    }

    /// What to mask in `raw`, in order and without overlaps. No span holds a line break. A value that the
    /// text names to a runner is masked from there on.
    pub(super) fn spans(&self, raw: &[u8], context: &mut Context) -> Vec<Span> {
        self.complete(raw, &Search::new(&self.policy, raw), context, true)
    }

    /// Like [`Self::spans`] for a line that is not complete, and so teaches nothing yet.
    pub(super) fn tentative_spans(&self, raw: &[u8], mut context: Context) -> Vec<Span> {
        self.complete(raw, &Search::new(&self.policy, raw), &mut context, false)
    }

    /// Adds to the `search` of `raw` what only the text before gives away.
    pub(super) fn complete(
        &self,
        raw: &[u8],
        search: &Search,
        context: &mut Context,
        learns: bool,
    ) -> Vec<Span> {
        if !self.policy.is_enabled() {
            return Vec::new();
        }
        let Search { plain, found, masks, marked } = search;
        let (text, mut spans) = (plain.text(raw), Vec::new());
        context.read_marked(text, marked, &mut spans, true);
        spans.extend(found.iter().filter(|span| self.policy.masks(span.kind)).cloned());
        let (mut learnt, mut searched) = (self.learnt(), 0);
        for mask in masks {
            learnt.find(text, searched..mask.range.start, &mut spans);
            if learns {
                learnt.insert(&mask.value);
            }
            searched = mask.range.end;
            spans.push(Span::new(mask.range.clone(), kind::SECRET));
        }
        learnt.find(text, searched..text.len(), &mut spans);
        shortened::add_tails(text, &mut spans);
        let mut spans = find::settle(spans, text);
        for span in &mut spans {
            span.range = plain.raw_range(&span.range);
        }
        spans
    }

    /// Where the longest end of `text` starts that more text could turn into a known value.
    pub(super) fn unfinished_value(&self, text: &[u8]) -> usize {
        self.policy.values().unfinished_start(text).min(self.learnt().unfinished_start(text))
    }

    fn learnt(&self) -> MutexGuard<'_, KnownValues> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn replace_in_str(&mut self, text: &str, spans: &[Span]) -> String {
        let mut out = Vec::with_capacity(text.len());
        self.replace(text.as_bytes(), 0..text.len(), spans, &mut out);
        // Only a user's pattern with Unicode turned off can split a character.
        String::from_utf8(out).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }

    /// Appends `part` of `raw` to `out`, with placeholders for the spans that reach into it.
    pub(super) fn replace(&mut self, raw: &[u8], part: Range<usize>, spans: &[Span], out: &mut Vec<u8>) {
        let mut numbering = self.numbering();
        let mut copied = part.start;
        for Span { range, kind } in spans {
            let hidden = range.start.max(part.start)..range.end.min(part.end);
            if hidden.is_empty() {
                continue;
            }
            numbering.avoid_numbers_in(&raw[copied..hidden.start]);
            out.extend_from_slice(&raw[copied..hidden.start]);
            let value = plain::text_of(&raw[range.clone()]);
            let placeholder = numbering.placeholder(kind, &value);
            if self.policy.is_reversible() {
                numbering.remember(&placeholder, &value);
            }
            copied = hidden.end;
            plain::write_in_place_of(&raw[hidden], &placeholder, out);
        }
        numbering.avoid_numbers_in(&raw[copied..part.end]);
        out.extend_from_slice(&raw[copied..part.end]);
    }

    pub(super) fn numbering(&self) -> MutexGuard<'_, Numbering> {
        self.numbering.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
