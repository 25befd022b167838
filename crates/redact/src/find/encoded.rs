//! Base64 whose content holds a secret, such as a kubeconfig.

use hound_util::simd::{self, Bytes, equal, within};

use super::shape::{byte_at, contains, is_name_byte, is_random, run_end, run_start};
use super::{Span, kind};

/// The shortest run that is looked at. It is long enough for `token=` and a short value.
const SHORTEST: usize = 20;
/// Data that starts with so many bytes of plain text is no accident.
const SHORTEST_TEXT: usize = 12;
/// The widths at which encoders wrap their lines.
const WIDTHS: [usize; 3] = [60, 64, 76];
/// Files that are secret as a whole: a private key, a kubeconfig, a Kubernetes Secret.
const SECRET_FILES: [&str; 3] = ["PRIVATE KEY", "apiVersion: v1\nclusters:", "kind: Secret\n"];

const NOT_BASE64: u8 = 64;
pub const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static DIGITS: [u8; 256] = {
    let (mut digits, mut value) = ([NOT_BASE64; 256], 0);
    while value < 64 {
        digits[ALPHABET[value] as usize] = value as u8;
        value += 1;
    }
    (digits[b'-' as usize], digits[b'_' as usize]) = (62, 63);
    digits
};

/// In the standard alphabet or the URL-safe one.
#[inline]
pub fn is_digit(byte: u8) -> bool {
    DIGITS[byte as usize] != NOT_BASE64
}

#[inline(always)]
pub fn are_digits(bytes: Bytes) -> Bytes {
    within(bytes | Bytes::splat(0x20), b'a', b'z')
        | within(bytes, b'/', b'9')
        | equal(bytes, b'+')
        | equal(bytes, b'-')
        | equal(bytes, b'_')
}

pub fn with_padding(text: &[u8], end: usize) -> usize {
    run_end(text, end, 2, |byte| byte == b'=')
}

/// Adds each run of base64 that decodes to text with a secret in it.
pub fn find(text: &[u8], spans: &mut Vec<Span>) {
    let mut done = 0;
    for_each_long_run(text, |start, end| {
        // The run may start with the end of an escape: `\n`, `%3D`.
        let escape = match text[..start].last() {
            Some(b'\\') => 1,
            Some(b'%') => 2,
            _ => 0,
        };
        if start >= done && starts_as_text(&text[start + escape..end]) {
            done = joined_end(text, start + escape, end);
            if holds_secret(&decoded_text(&text[start + escape..done]), true) {
                spans.push(Span::new(start + escape..with_padding(text, done), kind::SECRET));
            }
        }
    });
}

/// Calls `visit` with the start and the end of each run of at least [`SHORTEST`] digits.
#[inline]
fn for_each_long_run(text: &[u8], mut visit: impl FnMut(usize, usize)) {
    // A bit for each digit among the 64 bytes before the block, and then in it.
    let mut digits = 0_u128;
    // The zeros past the end close the last run.
    for at in (0..=text.len()).step_by(64) {
        let block = simd::bitmask(&simd::window(text, at), are_digits);
        digits = digits >> 64 | u128::from(block) << 64;
        // A bit stays if a run of 2, 4, 8, 16 and then of all the digits that it takes ends there.
        let longer = |run: u128, by: usize| run & run << by;
        let follows_run = longer(longer(longer(longer(longer(digits, 1), 2), 4), 8), SHORTEST - 16) << 1;
        for end in simd::bits((follows_run >> 64) as u64 & !block) {
            let seen = (digits << (64 - end)).leading_ones() as usize;
            let start = at + end - seen;
            visit(
                if seen < 64 + end { start } else { run_start(text, start, usize::MAX, is_digit) },
                at + end,
            );
        }
    }
}

/// Wrapped base64 comes on one line too, with a space or `\n` for each line break.
fn joined_end(text: &[u8], mut start: usize, mut end: usize) -> usize {
    while WIDTHS.contains(&(end - start)) {
        start =
            end + if text[end..].starts_with(b"\\n") { 2 } else { usize::from(byte_at(text, end) == b' ') };
        let next = run_end(text, start, usize::MAX, is_digit);
        if start == end || next == start || !is_text(&text[start..next]) {
            break;
        }
        end = next;
    }
    end
}

fn bytes(encoded: &[u8]) -> impl Iterator<Item = u8> {
    let (mut bits, mut count, mut is_escaped) = (0_u32, 0, false);
    encoded.iter().filter_map(move |&byte| {
        if std::mem::replace(&mut is_escaped, byte == b'\\') || !is_digit(byte) {
            return None;
        }
        (bits, count) = (bits << 6 | u32::from(DIGITS[usize::from(byte)]), count + 6);
        (count >= 8).then(|| {
            count -= 8;
            (bits >> count) as u8
        })
    })
}

fn is_printable(byte: u8) -> bool {
    matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r')
}

/// NULs are allowed for, since PowerShell encodes UTF-16.
fn starts_as_text(encoded: &[u8]) -> bool {
    // Most runs are paths and hashes, and would not even decode to six bytes of ASCII.
    let value = |at: usize| DIGITS[usize::from(encoded[at])];
    let high_bits = |at: usize| value(at) & 0x20 | value(at + 1) & 0x08 | value(at + 2) & 0x02;
    if high_bits(0) | high_bits(4) != 0 {
        return false;
    }
    let mut head = bytes(encoded).take(SHORTEST_TEXT).enumerate();
    head.all(|(index, byte)| is_printable(byte) || byte == 0 && index % 2 == 1)
}

pub fn is_text(encoded: &[u8]) -> bool {
    bytes(encoded).all(is_printable)
}

/// The content, up to where it stops being text.
pub fn decoded_text(encoded: &[u8]) -> Vec<u8> {
    bytes(encoded).filter(|&byte| byte != 0).take_while(|&byte| is_printable(byte) || byte >= 0x80).collect()
}

/// With `is_deep`, base64 in the content is decoded in turn. Each level is a quarter shorter than the last.
pub fn holds_secret(content: &[u8], is_deep: bool) -> bool {
    if SECRET_FILES.iter().any(|mark| contains(content, mark)) || is_login(content.trim_ascii_end()) {
        return true;
    }
    let mut spans = Vec::new();
    super::in_plain_text(content, &mut spans);
    crate::context::find_in_document(content, &mut spans);
    if is_deep {
        find(content, &mut spans);
    }
    spans.iter().any(|span| !kind::is_address(span.kind) && !span.range.is_empty())
}

/// `user:password`, as basic authentication has it. An id such as `User:4711` is none.
fn is_login(content: &[u8]) -> bool {
    let colon = run_end(content, 0, 64, |byte| is_name_byte(byte) || byte == b'@');
    let password = &content[run_start(content, content.len(), 128, |byte| byte > b' ' && byte != b':')..];
    byte_at(content, 0).is_ascii_alphabetic()
        && byte_at(content, colon) == b':'
        && colon + 1 + password.len() == content.len()
        && is_random(password, 10)
        && password.iter().any(u8::is_ascii_uppercase)
        && !password.starts_with(b"//")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_found_whole_wherever_it_starts_and_ends() {
        for start in 0..70 {
            for length in (SHORTEST - 1..SHORTEST + 2).chain([64, 65, 127, 128, 200]) {
                for after in ["", " "] {
                    let (text, mut runs) = (" ".repeat(start) + &"a".repeat(length) + after, Vec::new());
                    for_each_long_run(text.as_bytes(), |start, end| runs.push(start..end));
                    assert_eq!(runs, Vec::from_iter((length >= SHORTEST).then_some(start..start + length)));
                }
            }
        }
    }
}
