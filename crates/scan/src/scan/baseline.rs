//! What a passing run of the same job printed.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read};

use super::transport::Cleaner;
use super::versions::Versions;

/// Past this many different lines, further ones count as new.
pub const MAX_DISTINCT_LINES: usize = 900_000;

#[derive(Default)]
pub struct Baseline {
    pub name: String,
    lines: HashSet<u64>,
    pub versions: Versions,
    /// It had more different lines than are remembered.
    pub overflowed: bool,
}

impl Baseline {
    pub fn read(name: String, reader: impl Read) -> io::Result<Self> {
        let (mut baseline, mut cleaner) = (Self { name, ..Self::default() }, Cleaner::default());
        super::lines::for_each_line(reader, |raw| {
            let text = cleaner.clean(raw).text;
            baseline.versions.read(text);
            baseline.overflowed |= baseline.lines.len() == MAX_DISTINCT_LINES;
            if !baseline.overflowed {
                baseline.lines.insert(gist(text));
            }
        })?;
        Ok(baseline)
    }

    pub(super) fn has(&self, line: &[u8]) -> bool {
        self.lines.contains(&gist(line))
    }
}

/// A hash of the line's words, without those that hold a digit: times, counts, ids and versions.
fn gist(line: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    let words = line.split(|byte| !byte.is_ascii_alphanumeric() && byte.is_ascii());
    for word in words.filter(|word| !word.is_empty() && !word.iter().any(u8::is_ascii_digit)) {
        hasher.write(word);
        hasher.write_u8(b' ');
    }
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::Baseline;

    #[test]
    fn a_line_is_familiar_whatever_its_numbers() {
        let baseline = Baseline::read(
            String::new(),
            &b"2026-01-02T03:04:05Z error: cache a81f3 missed after 1.2s\n"[..],
        )
        .unwrap();
        assert!(baseline.has(b"error: cache 77c0e missed after 31.0s"));
        assert!(!baseline.has(b"error: cache 77c0e is corrupt"));
    }
}
