//! Text as reports hold it: coloured, endless, or a number in some locale.

use std::borrow::Cow;
use std::time::Duration;

use hound_model::Location;

use super::limits::TEXT_END_BYTES;

/// Text of any length, of which both ends are kept.
#[derive(Debug, Default)]
pub struct Bounded {
    bytes: Vec<u8>,
    /// Dropped just after the first `TEXT_END_BYTES`.
    dropped: usize,
}

impl Bounded {
    pub fn push(&mut self, more: &[u8]) {
        for piece in more.chunks(TEXT_END_BYTES) {
            self.bytes.extend_from_slice(piece);
            if self.bytes.len() > 4 * TEXT_END_BYTES {
                self.drop_middle();
            }
        }
    }

    pub fn push_line(&mut self, line: &str) {
        self.push(line.as_bytes());
        self.push(b"\n");
    }

    fn drop_middle(&mut self) {
        let tail = self.bytes.len() - TEXT_END_BYTES;
        self.dropped += self.bytes.drain(TEXT_END_BYTES..tail).len();
    }

    /// The cleaned text, with a line that says how much is missing from its middle.
    pub fn finish(mut self) -> String {
        if self.dropped == 0 && self.bytes.len() <= 2 * TEXT_END_BYTES {
            return trim(&clean(&String::from_utf8_lossy(&self.bytes))).to_owned();
        }
        self.drop_middle();
        let (head, tail) = self.bytes.split_at(TEXT_END_BYTES);
        // Cut between lines, or else words: the redactor would not recognise half a secret.
        let head = &head[..memchr::memrchr(b'\n', head).or_else(|| memchr::memrchr(b' ', head)).unwrap_or(0)];
        let gap = memchr::memchr(b'\n', tail.trim_ascii_end()).or_else(|| memchr::memchr(b' ', tail));
        let tail = after_orphaned_key(&tail[gap.map_or(tail.len(), |at| at + 1)..]);
        let dropped = self.dropped + self.bytes.len() - head.len() - tail.len();
        let (head, tail) = (String::from_utf8_lossy(head), String::from_utf8_lossy(tail));
        trim(&clean(&format!("{head}\n[{dropped} bytes left out]\n{tail}"))).to_owned()
    }
}

/// Skips the rest of a PEM block whose opening line was dropped.
fn after_orphaned_key(tail: &[u8]) -> &[u8] {
    match memchr::memmem::find(tail, b"-----END ") {
        Some(end) if memchr::memmem::find(&tail[..end], b"-----BEGIN ").is_none() => &tail[end..],
        _ => tail,
    }
}

/// Cleans and bounds text that is already in memory.
pub fn bounded(text: &str) -> String {
    if text.len() <= 2 * TEXT_END_BYTES {
        return trim(&clean(text)).to_owned();
    }
    let mut kept = Bounded::default();
    kept.push(text.as_bytes());
    kept.finish()
}

/// Removes blank lines at both ends. The first line's indentation stays if other lines may line up with it.
fn trim(text: &str) -> &str {
    let text = text.trim_end();
    let body = text.trim_start();
    let blank = &text[..text.len() - body.len()];
    if blank.is_empty() || !body.contains('\n') {
        body
    } else {
        &text[blank.rfind('\n').map_or(0, |at| at + 1)..]
    }
}

/// Removes colour codes and control characters, and makes every line end in `\n`.
fn clean(text: &str) -> Cow<'_, str> {
    if !text.bytes().fold(false, |found, byte| found | (byte < b' ' && byte != b'\n' && byte != b'\t')) {
        return Cow::Borrowed(text);
    }
    let mut cleaned = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| ('0'..='?').contains(c)).is_some() {}
                chars.next_if(char::is_ascii_alphabetic);
            }
            '\r' if !matches!(chars.peek(), Some('\n' | '\r')) => cleaned.push('\n'),
            '\n' | '\t' | ' '.. => cleaned.push(c),
            _ => {}
        }
    }
    Cow::Owned(cleaned)
}

/// Adds `more` on a line of its own, within the same bound.
pub fn append(text: &mut String, more: &str) {
    if text.is_empty() {
        more.clone_into(text);
    } else if !more.is_empty() {
        *text = bounded(&format!("{text}\n{more}"));
    }
}

pub fn first_line(text: &str) -> &str {
    text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default()
}

/// Reads `1.5`, `0,160`, `1,024.12` and `1.024,12`. The last separator is the decimal one.
pub fn decimal(text: &str) -> Option<f64> {
    let text = text.trim();
    text.parse().ok().or_else(|| {
        let (whole, fraction) = text.rsplit_once([',', '.'])?;
        if whole.contains(&text[whole.len()..=whole.len()]) {
            return None;
        }
        format!("{}.{fraction}", whole.replace([',', '.', ' ', '\u{a0}'], "")).parse().ok()
    })
}

pub fn seconds(value: Option<f64>) -> Option<Duration> {
    Duration::try_from_secs_f64(value?).ok()
}

pub fn millis(value: Option<f64>) -> Option<Duration> {
    seconds(Some(value? / 1000.0))
}

/// A line or column number; tools write 0 or -1 when they have none.
pub fn position(value: Option<f64>) -> Option<u32> {
    value.filter(|value| (1.0..=f64::from(u32::MAX)).contains(value)).map(|value| value as u32)
}

pub fn location(file: String, line: Option<u32>, column: Option<u32>) -> Option<Location> {
    (!file.is_empty()).then_some(Location { file, line, column, repo_path: None })
}

/// The path in a `file:` or relative URI. What is not a valid escape stays as it is.
pub fn uri_path(uri: &str) -> String {
    let path = uri.strip_prefix("file://").or_else(|| uri.strip_prefix("file:")).unwrap_or(uri);
    let mut bytes = Vec::with_capacity(path.len());
    let mut at = 0;
    while let Some(&byte) = path.as_bytes().get(at) {
        let digits = path.get(at + 1..at + 3).filter(|hex| byte == b'%' && !hex.starts_with('+'));
        let escaped = digits.and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.push(escaped.unwrap_or(byte));
        at += if escaped.is_some() { 3 } else { 1 };
    }
    if matches!(bytes[..], [b'/', drive, b':', ..] if drive.is_ascii_alphabetic()) {
        bytes.remove(0);
    }
    bounded(std::str::from_utf8(&bytes).unwrap_or(path))
}

/// `String::from_utf8_lossy`, with the faster check first.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
