//! Where a quoted string ends, in a shell's trace, a program's literal, or JSON that is itself in a string.
//!
//! Each time that text is put in a string, its backslashes double and each quote gains one. So the opening
//! quote tells the depth: what opens with `\"` closes with `\"`, and `\\\"` is a quote inside it.

use super::shape::{byte_at, run_end, run_start};

const MARKS: [&str; 11] =
    ["\"", "'", "`", "&quot;", "&#34;", "&#39;", "&#x27;", "&apos;", "%22", "u0022", "u0027"];
/// Before an opening quote, which allows for five levels of strings.
const MOST_BACKSLASHES: usize = 31;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quote {
    mark: &'static str,
    backslashes: usize,
}

/// What stands at some place in a quoted string.
pub enum Step {
    /// So many bytes of the string.
    Inside(usize),
    /// So many more bytes of the string, and then its end.
    Last(usize),
}

impl Quote {
    /// The quote that starts at `at`, and where it ends.
    pub fn at(text: &[u8], at: usize) -> Option<(Self, usize)> {
        if !matches!(byte_at(text, at), b'"' | b'\'' | b'`' | b'&' | b'%' | b'\\') {
            return None;
        }
        let start = run_end(text, at, MOST_BACKSLASHES, |byte| byte == b'\\');
        let mark = MARKS.into_iter().find(|mark| text[start..].starts_with(mark.as_bytes()))?;
        Some((Self { mark, backslashes: start - at }, start + mark.len()))
    }

    /// The quote that ends at `end`, and where it starts.
    pub fn before(text: &[u8], end: usize) -> Option<(Self, usize)> {
        let mark = MARKS.into_iter().find(|mark| text[..end].ends_with(mark.as_bytes()))?;
        let start = run_start(text, end - mark.len(), MOST_BACKSLASHES, |byte| byte == b'\\');
        Some((Self { mark, backslashes: end - mark.len() - start }, start))
    }

    pub fn is_single(self) -> bool {
        self.mark == "'"
    }

    pub fn step(self, text: &[u8], at: usize) -> Step {
        if text[at] != b'\\' && text[at] != self.mark.as_bytes()[0] {
            return Step::Inside(1);
        }
        let mark = run_end(text, at, usize::MAX, |byte| byte == b'\\');
        let backslashes = mark - at;
        if !text[mark..].starts_with(self.mark.as_bytes()) {
            return Step::Inside(backslashes.max(1));
        }
        let after = mark + self.mark.len();
        if let Some(end) = requoting_end(text, after).filter(|_| self.is_single()) {
            return Step::Inside(end - at);
        }
        let own = self.backslashes;
        let is_escaped = backslashes > own && backslashes % (2 * own + 2) != own;
        // SQL, YAML and PowerShell double a quote, and a backslash means nothing to them.
        if let Some((_, end)) = Self::at(text, after).filter(|(next, _)| *next == self)
            && (!is_escaped || self.is_single() && !b",)]}\r\n".contains(&byte_at(text, end)))
        {
            return Step::Inside(end - at);
        }
        // A word that goes on after the quote was not escaped by whoever printed it.
        if is_escaped || byte_at(text, after).is_ascii_alphanumeric() {
            Step::Inside(after - at)
        } else {
            Step::Last(backslashes.saturating_sub(own))
        }
    }
}

/// A shell writes an apostrophe as `'\''` or `'"'"'`. This is the end of either, after its first byte.
fn requoting_end(text: &[u8], start: usize) -> Option<usize> {
    let follow = |marks: &[u8]| {
        marks.iter().try_fold(start, |at, &mark| {
            let at = run_end(text, at, MOST_BACKSLASHES, |byte| byte == b'\\');
            (byte_at(text, at) == mark).then_some(at + 1)
        })
    };
    follow(b"\"'\"'").or_else(|| follow(b"''").filter(|_| text[start] == b'\\'))
}
