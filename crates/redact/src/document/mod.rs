//! Redacts XML and JSON value by value. As plain text, a secret could hide behind an escape, and a
//! placeholder could take a quote or a bracket with it. All other bytes stay as they are, sound or not.

mod json;
mod xml;

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, BufRead};

pub use json::json;
pub use xml::xml;

use super::find::{self, Span};
use super::{Context, Redactor};

/// The longest string, text or tag, since each is held whole.
const MAX_VALUE_BYTES: usize = 64 << 20;
/// Fields in which a private key or a setting may be unfinished at one time.
const MAX_UNFINISHED: usize = 64;
const LONGEST_NAME: usize = 128;

/// Stands for a field where the text is itself a name.
const NAMES: &str = " ";

/// The character that the text's first bytes stand for, and how many they are.
type Unescape = fn(&[u8]) -> Option<(u32, usize)>;

struct Values {
    redactor: Redactor,
    /// By field: a test runner's events bring a private key one line at a time.
    unfinished: HashMap<String, Context>,
    /// The last `name` or `key`, which says what a `value` is.
    setting: String,
}

impl Values {
    fn new(redactor: Redactor) -> Self {
        Self { redactor, unfinished: HashMap::new(), setting: String::new() }
    }

    fn value(&mut self, field: &str, raw: &[u8], escapes: Option<(u8, Unescape)>) -> Vec<u8> {
        if raw.trim_ascii().is_empty() || !self.redactor.policy.is_enabled() {
            return raw.to_owned();
        }
        let decoded = Decoded::new(raw, escapes);
        let mut spans = self.spans(field, &decoded.text);
        for span in &mut spans {
            span.range = decoded.raw_offset(span.range.start)..decoded.raw_offset(span.range.end);
        }
        let mut out = Vec::with_capacity(raw.len());
        self.redactor.replace(raw, 0..raw.len(), &spans, &mut out);
        out
    }

    fn spans(&mut self, field: &str, text: &[u8]) -> Vec<Span> {
        let mut context = self.unfinished.remove(field).unwrap_or_default();
        let mut spans = self.redactor.spans_in_field(field, text, &mut context);
        if context.is_open() && self.unfinished.len() < MAX_UNFINISHED {
            self.unfinished.insert(field.to_owned(), context);
        }
        if names_setting(field) {
            self.setting = name(text);
        } else if field.eq_ignore_ascii_case("value") || field == "property" {
            let setting = std::mem::take(&mut self.setting);
            let kind = find::secret_setting(setting.as_bytes(), text).filter(|_| spans.is_empty());
            spans.extend(kind.map(|kind| Span::new(0..text.len(), kind)));
        }
        // A placeholder of an earlier redaction is no secret, whatever its field is called.
        find::settle(spans, text)
    }
}

fn names_setting(field: &str) -> bool {
    field.eq_ignore_ascii_case("name") || field.eq_ignore_ascii_case("key")
}

/// The end of a name says what it names.
fn name(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(LONGEST_NAME)..]).into_owned()
}

struct Decoded<'a> {
    text: Cow<'a, [u8]>,
    /// Where each escape ends, in `text` and in the raw bytes.
    ends: Vec<(u32, u32)>,
}

impl<'a> Decoded<'a> {
    fn new(raw: &'a [u8], escapes: Option<(u8, Unescape)>) -> Self {
        let Some((mark, unescape)) = escapes.filter(|(mark, _)| raw.contains(mark)) else {
            return Self { text: raw.into(), ends: Vec::new() };
        };
        let (mut text, mut ends, mut copied) = (Vec::with_capacity(raw.len()), Vec::new(), 0);
        for at in memchr::memchr_iter(mark, raw) {
            let Some((code, length)) = unescape(&raw[at..]).filter(|_| at >= copied) else { continue };
            text.extend_from_slice(&raw[copied..at]);
            // One byte for whatever is not ASCII, so that no span can end inside the escape.
            text.push(u8::try_from(code).ok().filter(u8::is_ascii).unwrap_or(b'x'));
            copied = at + length;
            ends.push((text.len() as u32, copied as u32));
        }
        text.extend_from_slice(&raw[copied..]);
        Self { text: text.into(), ends }
    }

    fn raw_offset(&self, offset: usize) -> usize {
        let before = &self.ends[..self.ends.partition_point(|&(end, _)| end as usize <= offset)];
        before.last().map_or(offset, |&(end, raw_end)| offset - end as usize + raw_end as usize)
    }
}

/// Moves bytes to `token` up to one of the `stops`, and takes and returns that one. `None` at the end.
fn read_to(input: &mut dyn BufRead, stops: [u8; 2], token: &mut Vec<u8>) -> io::Result<Option<u8>> {
    loop {
        let bytes = input.fill_buf()?;
        let found = memchr::memchr2(stops[0], stops[1], bytes);
        let (length, stop) = (found.unwrap_or(bytes.len()), found.map(|at| bytes[at]));
        token.extend_from_slice(&bytes[..length]);
        input.consume(length + usize::from(stop.is_some()));
        if token.len() > MAX_VALUE_BYTES {
            let why = format!("it holds a value longer than {} MiB", MAX_VALUE_BYTES >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
        }
        if stop.is_some() || length == 0 {
            return Ok(stop);
        }
    }
}
