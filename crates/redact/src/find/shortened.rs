//! Secrets that a test runner has shortened: pytest's `'ghp_abc...xyz'`, unittest's `'abc[25 chars]xyz'`.

use memchr::memmem::find_iter;

use super::extent::{Syntax, Value};
use super::shape::{byte_at, byte_before, run_end, run_start};
use super::{Span, kind};

const ELLIPSES: [&str; 2] = ["...", "…"];

/// The end of the ellipsis at `at`, if more of a string follows it, or its closing quote. One at the end of
/// a word, as in `Loading...`, stands for nothing.
pub fn gap_end(text: &[u8], at: usize) -> Option<usize> {
    let rest = &text[at..];
    let length = match ELLIPSES.iter().find(|mark| rest.starts_with(mark.as_bytes())) {
        Some(mark) => mark.len(),
        None if rest.starts_with(b"[") => {
            let digits = run_end(rest, 1, 9, |byte| byte.is_ascii_digit());
            rest[digits..].starts_with(b" chars]").then_some(digits + " chars]".len())?
        }
        None => return None,
    };
    (byte_at(rest, length) > b' ').then_some(at + length)
}

/// Where an ellipsis may start in `text`, from `from` on, in no order.
pub fn gaps(text: &[u8], from: usize) -> impl Iterator<Item = usize> {
    let ends = find_iter(&text[from..], " chars]");
    let counts = ends
        .map(move |at| run_start(text, from + at, at.min(9), |byte| byte.is_ascii_digit()).saturating_sub(1));
    ELLIPSES
        .iter()
        .flat_map(move |mark| find_iter(&text[from..], mark))
        .map(move |at| from + at)
        .chain(counts)
}

/// Whether an ellipsis inside a string ends at `at`.
pub fn follows_gap(text: &[u8], at: usize) -> bool {
    let mut marks = ELLIPSES.iter().chain(&["chars]"]);
    marks.any(|mark| text[..at].ends_with(mark.as_bytes()) && byte_before(text, at - mark.len()) >= b' ')
}

/// Stretches each secret that ends at an ellipsis over what follows it, which is the secret's other end.
pub fn add_tails(text: &[u8], spans: &mut [Span]) {
    for span in spans.iter_mut().filter(|span| !kind::is_address(span.kind) && span.kind != kind::CUSTOM) {
        let end = run_start(text, span.range.end, span.range.len().min(3), |byte| byte == b'.');
        if let Some(tail) = gap_end(text, end).or_else(|| gap_end(text, span.range.end)) {
            let length = Value::bare(text, tail, Syntax::Word).judged().len();
            span.range.end = span.range.end.max(if length > 0 { tail + length } else { end });
        }
    }
}
