//! Small operations on text that several modules need.

use crate::simd::{self, Bytes, equal, load};

/// The first `chars` characters, and a mark if there were more.
pub fn start_of(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Whether `word` is in a list that single spaces divide, in any case.
#[inline]
pub fn is_one_of(word: &[u8], list: &str) -> bool {
    let (list, Some(&first)) = (list.as_bytes(), word.first()) else { return false };
    let Some(last) = list.len().checked_sub(word.len()) else { return false };
    let is_at =
        |at: usize| (at == 0 || list[at - 1] == b' ') && list[at..at + word.len()].eq_ignore_ascii_case(word);
    // Splitting the list would mispredict a branch at every entry.
    let fits = |at| {
        equal(load(list, at) | Bytes::splat(0x20), first | 0x20) & equal(load(list, at + word.len()), b' ')
    };
    let is_followed = |at: usize| list[at + word.len()] == b' ' && is_at(at);
    let is_inside = if last < 16 { (0..last).any(is_followed) } else { simd::any(last, fits, is_at) };
    (is_inside || is_at(last)) && !word.contains(&b' ')
}

/// Whether `line` has `part`, which is not empty, in any case. Unlike `memmem`, this has nothing to prepare, which
/// on one line takes longer than the search.
#[inline]
pub fn holds(line: &[u8], part: &[u8]) -> bool {
    let has = |start, at: usize| equal(load(line, start + at) | Bytes::splat(0x20), part[at] | 0x20);
    let is_at = |start: usize| line[start..start + part.len()].eq_ignore_ascii_case(part);
    simd::any(
        (line.len() + 1).saturating_sub(part.len()),
        |start| has(start, 0) & has(start, part.len() - 1),
        is_at,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_one_whole_entry_of_its_list() {
        let found = |word: &str| is_one_of(word.as_bytes(), "pass password passphrase passcode key");
        assert!(["pass", "PassWord", "passcode", "key"].into_iter().all(found));
        assert!(!["", "word", "passw", "ey", "passcode key", &"k".repeat(60)].into_iter().any(found));
    }

    #[test]
    fn a_part_is_found_at_every_offset() {
        for (before, after) in (0..40).flat_map(|before| [(before, 0), (before, 20)]) {
            let line = format!("{}SignTool{}", "s".repeat(before), "l".repeat(after));
            assert!(holds(line.as_bytes(), b"signtool") && !holds(line.as_bytes(), b"signpool"));
        }
    }
}
