//! Tokens that their shape gives away, wherever they stand.

use super::shape::{byte_at, byte_before, is_base64, reads_as_words, run_end, run_start};
use super::vendor_table::{VENDORS, Vendor};
use super::{Span, shortened};

/// How much of a token decides whether it is one.
const JUDGED: usize = 256;

/// For each [`bucket`], a bit for each vendor that has a prefix in it.
static BUCKETS: [u128; 256] = {
    let (mut buckets, mut index) = ([0; 256], 0);
    while index < VENDORS.len() {
        let mut prefixes = VENDORS[index].prefixes;
        while let [prefix, rest @ ..] = prefixes {
            buckets[bucket(prefix.as_bytes())] |= 1 << index;
            prefixes = rest;
        }
        index += 1;
    }
    buckets
};

/// A hash of the first three bytes.
const fn bucket(text: &[u8]) -> usize {
    (u32::from_le_bytes([text[0], text[1], text[2], 0]).wrapping_mul(0x9e37_79b9) >> 24) as usize
}

/// What may follow a vendor's prefix.
#[derive(Clone, Copy, PartialEq)]
pub enum Alphabet {
    Alphanumeric,
    /// Capitals and digits.
    Capitals,
    Hex,
    UrlSafe,
    /// URL-safe parts joined by dots.
    Dotted,
    Base64,
    /// The standard alphabet or the URL-safe one.
    AnyBase64,
    /// Like `Dotted`, with a dot required.
    Jwt,
}

impl Alphabet {
    pub fn has(self, byte: u8) -> bool {
        let is_url_safe = byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
        match self {
            Self::Alphanumeric => byte.is_ascii_alphanumeric(),
            Self::Capitals => byte.is_ascii_uppercase() || byte.is_ascii_digit(),
            Self::Hex => byte.is_ascii_hexdigit(),
            Self::UrlSafe => is_url_safe,
            Self::Dotted | Self::Jwt => is_url_safe || byte == b'.',
            Self::Base64 => is_base64(byte),
            Self::AnyBase64 => is_url_safe || is_base64(byte),
        }
    }
}

/// The token whose prefix starts at `at`.
pub fn token_at(text: &[u8], at: usize) -> Option<Span> {
    let rest = &text[at..];
    let mut vendors = BUCKETS[bucket(rest.first_chunk::<3>()?)];
    while vendors != 0 {
        let vendor = &VENDORS[vendors.trailing_zeros() as usize];
        let matches = |prefix: &&&str| prefix.as_bytes()[2] == rest[2] && rest.starts_with(prefix.as_bytes());
        // No token is shorter.
        let prefix =
            vendor.prefixes.iter().find(matches).filter(|_| run_end(rest, 0, 16, |byte| byte > b' ') >= 14);
        if let Some(span) = prefix.and_then(|prefix| token(text, at, prefix, vendor)) {
            return Some(span);
        }
        vendors &= vendors - 1;
    }
    None
}

fn token(text: &[u8], at: usize, prefix: &str, vendor: &Vendor) -> Option<Span> {
    let (start, alphabet) = (at + prefix.len(), vendor.alphabet);
    let body = &text[start..run_end(text, start, JUDGED, |byte| alphabet.has(byte))];
    // A prefix with no punctuation, or a short one, also turns up by chance inside hashes and paths.
    let is_distinct = prefix.len() >= 4 && prefix.ends_with(['_', '-', '.']) && alphabet != Alphabet::Hex;
    if let Some(end) = shortened_end(text, start, body, alphabet)
        && (is_distinct || prefix.len() >= 4 && starts_word(text, at, b"-_") || alphabet == Alphabet::Jwt)
    {
        return Some(Span::new(at..end, vendor.kind));
    } else if body.len() < vendor.length {
        return None;
    }
    let after = byte_at(text, start + body.len());
    let is_cut_from_word = body.len() < JUDGED && after.is_ascii_alphanumeric();
    let is_token = match alphabet {
        Alphabet::Jwt => body.len() == JUDGED || body[10..body.len() - 10].contains(&b'.'),
        Alphabet::Capitals => body.len() <= vendor.length + 1,
        Alphabet::Hex if prefix == "key-" => body.len() == vendor.length && starts_word(text, at, b"-_/"),
        // Dashes can cut a short random body into what reads as words, but words seldom have this many capitals.
        _ => {
            !reads_as_words(body) || is_distinct && has_scattered_capitals(body) || fits_exactly(body, vendor)
        }
    };
    if !is_token || is_cut_from_word || !(is_distinct || starts_word(text, at, b"")) {
        return None;
    }
    let end = run_end(text, start, usize::MAX, |byte| alphabet.has(byte));
    Some(Span::new(at..run_start(text, end, end - start, |byte| byte == b'.'), vendor.kind))
}

/// The end of a token of which a test runner has left only the two ends, or only the start.
fn shortened_end(text: &[u8], start: usize, body: &[u8], alphabet: Alphabet) -> Option<usize> {
    let head = &body[..body.windows(3).position(|three| three == b"...").unwrap_or(body.len())];
    let gap_end = shortened::gap_end(text, start + head.len())?;
    let tail = &text[gap_end..run_end(text, gap_end, JUDGED, |byte| alphabet.has(byte))];
    let left = [head, tail].concat();
    let is_token = left.len() >= 8 && (!reads_as_words(&left) || has_scattered_capitals(&left));
    is_token.then_some(if tail.is_empty() { start + head.len() } else { gap_end + tail.len() })
}

/// One random body in a thousand reads as words. A name seldom has both a long token's very length and its mix.
fn fits_exactly(body: &[u8], vendor: &Vendor) -> bool {
    let is_mixed = body.iter().any(u8::is_ascii_digit) && body.iter().any(u8::is_ascii_uppercase);
    vendor.alphabet == Alphabet::Alphanumeric
        && body.len() == vendor.length
        && body.len() >= 32
        && (is_mixed || has_scattered_capitals(body))
}

fn has_scattered_capitals(body: &[u8]) -> bool {
    let capitals = body.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    capitals * 5 >= body.len() && body.iter().any(u8::is_ascii_lowercase)
}

/// Whether a word starts at `at`, counting escapes such as `\n`, `%3D` and a spelled-out colour code as gaps.
fn starts_word(text: &[u8], at: usize, joiners: &[u8]) -> bool {
    let before = byte_before(text, at);
    match &text[at.saturating_sub(3)..at] {
        [.., b'\\', b'n' | b't' | b'r'] | [b'%', _, _] | [b'[' | b';' | b'0'..=b'9', b'0'..=b'9', b'm'] => {
            true
        }
        [.., inside, b'+' | b'/'] if inside.is_ascii_alphanumeric() => {
            !joiners.contains(&before) && at - run_start(text, at, 24, is_base64) < 24
                || reads_as_words(&text[at.saturating_sub(24)..at]) && joiners.is_empty()
        }
        _ => !before.is_ascii_alphanumeric() && !joiners.contains(&before),
    }
}
