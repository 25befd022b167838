//! The `[REDACTED:kind:N]` form: numbering new placeholders and recognising old ones.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

pub const OPENING: &str = "[REDACTED:";
/// Values beyond this many are numbered by their hash, which takes no memory.
const REMEMBERED_VALUES: usize = 100_000;
const FIRST_HASHED_NUMBER: u64 = 1_000_000_000_000;

/// Gives each value its placeholder. It keeps hashes under a random key, and a value only if told to.
#[derive(Debug, Default)]
pub struct Numbering {
    hasher: RandomState,
    known: HashMap<u64, (&'static str, u64)>,
    last: u64,
    /// By placeholder.
    originals: HashMap<String, String>,
}

impl Numbering {
    pub fn placeholder(&mut self, kind: &'static str, value: &[u8]) -> String {
        let hash = self.hasher.hash_one(value);
        let (kind, number) = match self.known.get(&hash) {
            Some(&known) => known,
            None if self.known.len() < REMEMBERED_VALUES => {
                self.last += 1;
                *self.known.entry(hash).or_insert((kind, self.last))
            }
            None => ("value", FIRST_HASHED_NUMBER + (hash >> 8)),
        };
        format!("{OPENING}{kind}:{number}]")
    }

    pub fn remember(&mut self, placeholder: &str, value: &[u8]) {
        self.originals.entry(placeholder.to_owned()).or_insert_with(|| String::from_utf8_lossy(value).into());
    }

    pub fn original(&self, placeholder: &str) -> Option<&str> {
        self.originals.get(placeholder).map(String::as_str)
    }

    /// Keeps new values off the numbers that an earlier redaction left in `text`.
    pub fn avoid_numbers_in(&mut self, text: &[u8]) {
        let numbers = placeholders(text).map(|(_, number)| number);
        self.last = numbers.filter(|&number| number < FIRST_HASHED_NUMBER / 2).fold(self.last, u64::max);
    }
}

/// Each placeholder in `text`, with its number.
pub fn placeholders(text: &[u8]) -> impl Iterator<Item = (Range<usize>, u64)> {
    static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(OPENING));
    FINDER.find_iter(text).filter_map(|start| {
        let rest = &text[start + OPENING.len()..];
        let kind = rest.iter().take(24).take_while(|&&b| b.is_ascii_lowercase() || b == b'_').count();
        let rest = rest[kind..].strip_prefix(b":")?;
        let digits = rest.iter().take(19).take_while(|byte| byte.is_ascii_digit()).count();
        let number = str::from_utf8(&rest[..digits]).ok()?.parse().ok()?;
        let after = rest[digits..].strip_prefix(b"]")?;
        Some((start..text.len() - after.len(), number))
    })
}

pub fn has_placeholder(text: &str) -> bool {
    text.contains(OPENING)
}

/// `text` with every placeholder as `[REDACTED]`, so that their order does not change a fingerprint.
pub fn without_placeholders(text: &str) -> Cow<'_, str> {
    let (mut result, mut copied) = (String::new(), 0);
    for (range, _) in placeholders(text.as_bytes()) {
        result.push_str(&text[copied..range.start]);
        result.push_str("[REDACTED]");
        copied = range.end;
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(result + &text[copied..]) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fingerprints_see_one_constant() {
        let text = "[REDACTED:ip:12] refused [REDACTED:github_token:3], [REDACTED:not one]";
        assert_eq!(without_placeholders(text), "[REDACTED] refused [REDACTED], [REDACTED:not one]");
    }

    #[test]
    fn values_past_the_memory_stay_distinct_and_stable() {
        let mut numbering = Numbering::default();
        for value in 0..REMEMBERED_VALUES {
            numbering.placeholder("ip", &value.to_le_bytes());
        }
        let late = numbering.placeholder("ip", b"late");
        assert_ne!(numbering.placeholder("ip", b"later"), late);
        assert_eq!(numbering.placeholder("email", b"late"), late);
        assert_eq!(without_placeholders(&late), "[REDACTED]");
        assert_eq!(numbering.placeholder("ip", &0_usize.to_le_bytes()), "[REDACTED:ip:1]");
        assert_eq!(numbering.known.len(), REMEMBERED_VALUES);
    }
}
