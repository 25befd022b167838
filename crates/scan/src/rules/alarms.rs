//! Finds the words with which tools announce an outcome.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// Parts of those words, each with a rare start. The vectorised search deals them into buckets, sixteen if there are
/// more than 32, by their order. This order makes for a third less time than a plain one, on real logs.
static PARTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let parts = "rror|❌ |✗ |aile|FAIL|ERR!|ailing|fatal|xception|UCCESS|denied|ATAL|of memory|*** |anic|exit|RROR|\
                 imed out|not ok|o space|✖ |ailu|egmentation|assed|ASSED|uccess|ceback|illed|ndefined|OOMK|efused|nnot |Aborted|Fatal";
    let builder = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(parts.split('|'));
    builder.expect("a few short words always fit")
});

/// Where the next of the parts is. Only a line that has one can [ring](rings).
pub fn next(text: &[u8]) -> Option<usize> {
    PARTS.find(text).map(|part| part.start())
}

/// Whether such a word starts `within` the first bytes. `TypeError` is one, but `onErrorResume` and `error_page.c`
/// only name something.
pub fn rings(line: &[u8], within: usize) -> bool {
    let parts = PARTS.find_iter(&line[..line.len().min(within + PARTS.max_pattern_len())]);
    parts.take_while(|part| part.start() < within).any(|part| {
        match (&line[part.span()], &line[part.end()..]) {
            (b"exit", b" 0") => false,
            ([.., b'a'..=b'z'], after) => {
                !matches!(after.iter().find(|byte| !byte.is_ascii_lowercase()), Some(b'A'..=b'Z' | b'_'))
            }
            _ => true,
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_inside_a_name_is_no_alarm() {
        let rings = |line: &str| super::rings(line.as_bytes(), 99);
        assert!(["TypeError", "2 errors", "TEST_FAILED_1", "error_page.c: error"].into_iter().all(rings));
        assert!(
            !["onErrorResume", "cc error_page.c", "catalog annotations", "exit 0"].into_iter().any(rings)
        );
    }
}
