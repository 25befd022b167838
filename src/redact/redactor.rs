//! Replaces what a policy finds.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::colour::{self, Plain};
use super::exact::ExactValues;
use super::find::Span;
use super::find::pairs::Announced;
use super::placeholder::Numbering;
use super::policy::Carry;
use super::{Policy, Redacted, masks};

/// Redacts the text of one report. Clones share their numbering, as a command's two outputs must.
#[derive(Debug, Clone)]
pub struct Redactor {
    pub(super) policy: Policy,
    numbering: Arc<Mutex<Numbering>>,
    /// The values that the text has named as secret so far.
    learnt: Arc<Mutex<ExactValues>>,
    /// The same, as they were named.
    named: Arc<Mutex<BTreeSet<String>>>,
    /// By the text before, since an excerpt is redacted line by line.
    announced: Option<Announced>,
}

impl Redactor {
    pub fn new(policy: &Policy) -> Self {
        Self {
            policy: policy.clone(),
            numbering: Arc::default(),
            learnt: Arc::default(),
            named: Arc::default(),
            announced: None,
        }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The values that the text has named as secret so far.
    pub fn learnt_values(&self) -> Vec<String> {
        self.named.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// Redacts any number of lines, and keeps their count.
    pub fn text(&mut self, text: &str) -> Redacted {
        Redacted(self.scrub(text))
    }

    /// Like [`Self::text`], for text that is still being worked on.
    pub fn scrub(&mut self, text: &str) -> String {
        let mut carry = Carry { announced: self.announced, ..Carry::default() };
        let spans = self.spans(text.as_bytes(), &mut carry);
        self.announced = carry.announced;
        self.replace_in_str(text, &spans)
    }

    /// For a complaint, which may quote an argument, a file's name or the value that a parser refused.
    /// Addresses stay, since it must say which host or file is meant.
    pub fn complaint(text: &str) -> String {
        let mut redactor = Self::new(&Policy::of_environment());
        let spans = redactor.spans_in_field("path", text.as_bytes(), &mut Carry::default());
        redactor.replace_in_str(text, &spans)
    }

    pub(super) fn spans(&self, raw: &[u8], carry: &mut Carry) -> Vec<Span> {
        self.policy.spans(raw, carry, &self.learnt.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// From now on, this redactor and its clones mask the values that `lines` name to a runner.
    pub fn learn(&self, lines: &[u8]) {
        let values: Vec<_> =
            masks::named(lines).map(|value| String::from_utf8_lossy(&lines[value])).collect();
        if !values.is_empty() {
            self.named
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .extend(values.iter().map(ToString::to_string));
            let mut learnt = self.learnt.lock().unwrap_or_else(PoisonError::into_inner);
            *learnt = learnt.and(values);
        }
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
            let value = Plain::new(&raw[range.clone()]).text;
            let placeholder = numbering.placeholder(kind, &value);
            if self.policy.is_reversible() {
                numbering.remember(&placeholder, &value);
            }
            out.extend_from_slice(placeholder.as_bytes());
            copied = hidden.end;
            // The codes stay, or a colour that ends inside the value would never end.
            let hidden = &raw[hidden];
            colour::codes(hidden).for_each(|code| out.extend_from_slice(&hidden[code]));
        }
        numbering.avoid_numbers_in(&raw[copied..part.end]);
        out.extend_from_slice(&raw[copied..part.end]);
    }

    pub(super) fn numbering(&self) -> MutexGuard<'_, Numbering> {
        self.numbering.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
