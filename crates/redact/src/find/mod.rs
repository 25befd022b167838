//! The built-in matchers.
//!
//! Two quick passes look for anchors: the start of a known word, and the punctuation of an
//! address. A matcher runs only at its anchors, and reads a bounded stretch around one unless it masks
//! what it reads, so the time is linear. The tables are built at compile time; there is nothing to set up.

mod addresses;
mod anchors;
mod commands;
pub mod encoded;
pub mod extent;
pub mod fields;
pub mod names;
mod punctuation;
pub mod quotes;
pub mod shape;
pub mod shortened;
mod urls;
pub mod values;
mod vendor_table;
mod vendors;

use std::ops::Range;

pub use values::{is_secret_variable, secret_setting};

use super::placeholder::placeholders;

/// The kinds in placeholders, apart from the vendors' own.
pub mod kind {
    pub const COOKIE: &str = "cookie";
    pub const CUSTOM: &str = "custom";
    pub const EMAIL: &str = "email";
    pub const IP: &str = "ip";
    pub const PASSWORD: &str = "password";
    pub const PRIVATE_KEY: &str = "private_key";
    pub const SECRET: &str = "secret";
    pub const TOKEN: &str = "token";

    pub fn is_address(kind: &str) -> bool {
        kind == EMAIL || kind == IP
    }
}

/// Bytes to mask.
#[derive(Debug, Clone)]
pub struct Span {
    pub range: Range<usize>,
    pub kind: &'static str,
}

impl Span {
    pub fn new(range: Range<usize>, kind: &'static str) -> Self {
        Self { range, kind }
    }
}

/// Adds what the built-in matchers find in `text`, which has no colour codes.
pub fn built_in(text: &[u8], spans: &mut Vec<Span>) {
    in_plain_text(text, spans);
    encoded::find(text, spans);
}

/// Like [`built_in`], without decoding any base64.
pub fn in_plain_text(text: &[u8], spans: &mut Vec<Span>) {
    find_words(text, spans);
    find_addresses(text, spans);
}

fn find_words(text: &[u8], spans: &mut Vec<Span>) {
    // Where each matcher's last find ended: none reads the same stretch twice.
    let (mut token_end, mut field_end, mut flag_end) = (0, 0, 0);
    anchors::for_each(text, |at, classes| {
        if classes & anchors::VENDOR != 0
            && at >= token_end
            && let Some(span) = vendors::token_at(text, at)
        {
            token_end = span.range.end;
            spans.push(span);
        }
        if classes & anchors::NAME != 0 && at >= field_end {
            field_end = fields::find(text, at, spans);
        }
        if classes & anchors::FLAG != 0
            && at >= flag_end
            && let Some(span) = commands::after_flag(text, at)
        {
            flag_end = span.range.end;
            spans.push(span);
        }
        if classes & anchors::COMMAND != 0
            && at >= flag_end
            && let Some(span) = commands::after_words(text, at)
        {
            flag_end = span.range.end;
            spans.push(span);
        }
    });
}

fn find_addresses(text: &[u8], spans: &mut Vec<Span>) {
    let mut next = 0;
    punctuation::for_each(text, |at| {
        if at < next {
            return;
        }
        let found = match text[at] {
            b'.' => addresses::ipv4(text, at),
            b'@' => urls::bare_password(text, at).or_else(|| addresses::email(text, at)),
            _ if text[at..].starts_with(b"://") => {
                next = urls::find(text, at + 3, spans);
                None
            }
            _ if text[at..].starts_with(b":thin:") => urls::oracle_password(text, at + ":thin:".len()),
            _ => addresses::ipv6(text, at).or_else(|| urls::bot_token(text, at)),
        };
        if let Some(span) = found {
            next = span.range.end;
            spans.push(span);
        }
    });
}

/// Sorts the spans, joins those that overlap, and takes out of them the placeholders already in `text`.
pub fn settle(mut spans: Vec<Span>, text: &[u8]) -> Vec<Span> {
    spans.retain(|span| !span.range.is_empty());
    if spans.is_empty() {
        return spans;
    }
    let old: Vec<_> = placeholders(text).map(|(range, _)| range).collect();
    // The kind in a placeholder reads like a secret's name, with the number and what follows as its value.
    spans.retain(|span| {
        let around = old.get(old.partition_point(|placeholder| placeholder.end <= span.range.start));
        span.kind == kind::CUSTOM || around.is_none_or(|placeholder| placeholder.start >= span.range.start)
    });
    // Of two spans with one start, a vendor's name says more than the field's.
    let is_generic =
        |span: &Span| [kind::PASSWORD, kind::SECRET, kind::TOKEN, kind::COOKIE].contains(&span.kind);
    spans.sort_by_key(|span| (span.range.start, is_generic(span)));
    spans.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });

    let mut settled = Vec::with_capacity(spans.len());
    for Span { mut range, kind } in spans {
        let first = old.partition_point(|placeholder| placeholder.end <= range.start);
        for placeholder in old[first..].iter().take_while(|placeholder| placeholder.start < range.end) {
            settled.push(Span::new(range.start..placeholder.start, kind));
            range.start = placeholder.end;
        }
        settled.push(Span::new(range, kind));
    }
    settled.retain(|span| !span.range.is_empty());
    settled
}

/// Each line without its ending, and where it starts.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    memchr::memchr_iter(b'\n', text).chain([text.len()]).map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        let line = &text[start..end];
        (start, line.strip_suffix(b"\r").unwrap_or(line))
    })
}

pub fn shifted(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}
