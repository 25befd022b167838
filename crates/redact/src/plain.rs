//! Looks through what stands between the characters of a secret: colour codes, which tools such as `grep` put
//! in the middle of one, and the NULs of UTF-16.

use std::borrow::Cow;
use std::ops::Range;

const ESCAPE: u8 = 0x1b;
const LONGEST_CODE: usize = 64;

/// Text without its colour codes and NULs, and the way back to where it stood.
pub struct Plain {
    /// None if nothing was removed.
    changed: Option<Vec<u8>>,
    nuls: Removed,
    codes: Removed,
}

/// For each thing that was removed: its offset in what is left, and the bytes removed up to and including it.
struct Removed(Vec<(usize, usize)>);

pub fn text_of(raw: &[u8]) -> Cow<'_, [u8]> {
    Plain::new(raw).changed.map_or(Cow::Borrowed(raw), Cow::Owned)
}

impl Plain {
    pub fn new(raw: &[u8]) -> Self {
        let (narrow, nuls) = without(raw, utf16_nuls(raw));
        let text = narrow.as_deref().unwrap_or(raw);
        let (changed, codes) = without(text, codes(text));
        Self { changed: changed.or(narrow), nuls, codes }
    }

    /// `raw` is what it was made of.
    pub fn text<'a>(&'a self, raw: &'a [u8]) -> &'a [u8] {
        self.changed.as_deref().unwrap_or(raw)
    }

    /// Where the byte at `offset` stands in the original.
    pub fn raw_offset(&self, offset: usize) -> usize {
        self.nuls.restore(self.codes.restore(offset))
    }

    /// Where a range that is not empty stands in the original, leaving out the codes around it.
    pub fn raw_range(&self, range: &Range<usize>) -> Range<usize> {
        self.raw_offset(range.start)..self.raw_offset(range.end - 1) + 1
    }
}

impl Removed {
    fn restore(&self, offset: usize) -> usize {
        let before = self.0.partition_point(|&(at, _)| at <= offset);
        offset + before.checked_sub(1).map_or(0, |last| self.0[last].1)
    }
}

/// No text if there is nothing to remove.
fn without(raw: &[u8], parts: impl Iterator<Item = Range<usize>>) -> (Option<Vec<u8>>, Removed) {
    let (mut text, mut removed, mut copied) = (Vec::new(), Vec::new(), 0);
    for part in parts {
        text.reserve(raw.len() - copied);
        text.extend_from_slice(&raw[copied..part.start]);
        removed.push((text.len(), part.end - text.len()));
        copied = part.end;
    }
    if removed.is_empty() {
        return (None, Removed(removed));
    }
    text.extend_from_slice(&raw[copied..]);
    (Some(text), Removed(removed))
}

/// The NULs that take turns with other bytes, in either byte order and wherever UTF-16 starts. A NUL that
/// divides values, as `env -0` prints it, is not among them. Only the NUL's own line decides.
fn utf16_nuls(raw: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let takes_turns = |&at: &usize| {
        matches!(raw[..at], [] | [.., b'\n'] | [.., 0, 1..=u8::MAX])
            || matches!(raw[at + 1..], [b'\n', ..] | [1..=u8::MAX, 0, ..])
    };
    memchr::memchr_iter(0, raw).filter(takes_turns).map(|at| at..at + 1)
}

/// Appends `placeholder` in the encoding of the text that it replaces, from its first character to its last.
pub fn write_in_place_of(hidden: &[u8], placeholder: &str, out: &mut Vec<u8>) {
    if hidden.contains(&0) {
        out.extend(placeholder.bytes().flat_map(|byte| [byte, 0]));
        // The text that follows has to keep its alignment.
        out.truncate(out.len() - hidden.len() % 2);
    } else {
        out.extend_from_slice(placeholder.as_bytes());
        // The codes stay, or a colour that ends inside the value would never end.
        codes(hidden).for_each(|code| out.extend_from_slice(&hidden[code]));
    }
}

/// The complete control sequences in `raw`.
fn codes(raw: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memchr::memchr_iter(ESCAPE, raw).filter_map(|at| Some(at..at + code_length(&raw[at..])?))
}

/// Where a control sequence starts that the end of `raw` cuts short.
pub fn unfinished_code(raw: &[u8]) -> Option<usize> {
    let at = memchr::memrchr(ESCAPE, raw)?;
    let is_open = match &raw[at + 1..] {
        [] | [b'('] => true,
        [b'[', rest @ ..] => rest.len() < LONGEST_CODE && rest.iter().all(is_parameter),
        _ => false,
    };
    is_open.then_some(at)
}

fn code_length(code: &[u8]) -> Option<usize> {
    match &code[1..] {
        [b'(', b'B', ..] => Some(3),
        [b'[', rest @ ..] => {
            let parameters = rest.iter().take(LONGEST_CODE).take_while(|byte| is_parameter(byte)).count();
            rest.get(parameters)?.is_ascii_alphabetic().then_some(parameters + 3)
        }
        _ => None,
    }
}

fn is_parameter(byte: &u8) -> bool {
    (b'0'..=b'?').contains(byte)
}
