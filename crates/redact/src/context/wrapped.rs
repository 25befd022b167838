//! Base64 that is wrapped over lines. It is masked from the line where its content starts to give a secret
//! away: the lines before that one have been written already.

use std::ops::Range;

use hound_util::simd;

use crate::find::shape::{is_base64, is_random, run_start};
use crate::find::{self, Span, encoded, kind};

const NARROWEST: usize = 60;
const WIDEST: usize = 132;
/// How much of the lines before is decoded again with each line. It has to hold a name.
const REMEMBERED: usize = 96;
/// Stands for the content of the next line, in which a secret that has only begun would go on.
const PROBE: &[u8] = b"Zx9Qw7Lm2Kp4Rt6Vb8Nc3Hd5Jf1Gs0Yz7Xq9Wk2M";

#[derive(Debug, Clone, Copy)]
pub struct Wrapped {
    width: usize,
    is_secret: bool,
    /// The last characters, from the start of a group of four, and then spaces.
    end: [u8; REMEMBERED],
}

/// A quick test, which few other lines pass.
#[inline]
pub fn may_start(line: &[u8]) -> bool {
    // The last byte may be a carriage return.
    let Some([end @ .., _]) = line.last_chunk::<NARROWEST>() else { return false };
    let is_other = |bytes| !encoded::are_digits(bytes) | simd::equal(bytes, b'-') | simd::equal(bytes, b'_');
    // Nearly every line has a space in its first half or in its second, and one branch for both is easy to predict.
    (is_other(simd::load(end, 0)) | is_other(simd::load(end, 32))).to_bitmask() == 0
        && simd::position(end, is_other).is_none()
}

/// Adds what `line` holds of the `open` data, and returns the data that may go on after it.
pub fn read(open: Option<Wrapped>, line: &[u8], spans: &mut Vec<Span>) -> Option<Wrapped> {
    let digits_end = run_start(line, line.len(), 2, |byte| byte == b'=');
    let run = run_start(line, digits_end, WIDEST + 1, |byte| is_base64(byte) && byte != b'=')..line.len();
    let open = open.filter(|open| open.goes_on(line, &run));
    let mut data = open.or_else(|| Wrapped::starting(line, &run))?;
    let joined = [data.end.trim_ascii_end(), &line[run.clone()]].concat();
    let is_last = run.len() < data.width || digits_end < line.len();
    if !data.is_secret {
        let content = encoded::decoded_text(&joined);
        data.is_secret = encoded::holds_secret(&content, false)
            || !is_last && content.len() >= joined.len() / 4 * 3 && begins_secret(&content);
    }
    spans.extend(data.is_secret.then(|| Span::new(run, kind::SECRET)));
    let kept = &joined[joined.len().saturating_sub(REMEMBERED).next_multiple_of(4)..];
    data.end.fill(b' ');
    data.end[..kept.len()].copy_from_slice(kept);
    (!is_last).then_some(data)
}

impl Wrapped {
    fn starting(line: &[u8], run: &Range<usize>) -> Option<Self> {
        let text = &line[run.clone()];
        let is_full = (NARROWEST..=WIDEST).contains(&text.len()) && !text.ends_with(b"=");
        if !is_full || !text.iter().any(u8::is_ascii_uppercase) || !is_random(text, NARROWEST) {
            return None;
        }
        // Its name may give it away: `openssl rand -base64 64` wraps too.
        let mut named = Vec::new();
        find::in_plain_text(line, &mut named);
        let is_secret = named.iter().any(|span| span.range == *run);
        Some(Self { width: text.len(), is_secret, end: [b' '; REMEMBERED] })
    }

    fn goes_on(&self, line: &[u8], run: &Range<usize>) -> bool {
        let text = &line[run.clone()];
        let stands_alone = line[..run.start].last().is_none_or(u8::is_ascii_whitespace);
        let is_whole = !text.is_empty() && (self.end.trim_ascii_end().len() + text.len()).is_multiple_of(4);
        let is_data = || {
            text.ends_with(b"=")
                || is_random(text, 8) && text.iter().any(u8::is_ascii_uppercase)
                || encoded::is_text(text)
        };
        stands_alone && (text.len() == self.width || text.len() < self.width && is_whole && is_data())
    }
}

fn begins_secret(content: &[u8]) -> bool {
    let (mut spans, text) = (Vec::new(), [content, PROBE, b"@host"].concat());
    find::in_plain_text(&text, &mut spans);
    spans.iter().any(|span| span.range.start < content.len() && !kind::is_address(span.kind))
}
