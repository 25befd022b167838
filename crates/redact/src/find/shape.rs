//! Small judgements about bytes, shared by the matchers.

use std::ops::Range;

pub use hound_util::text::is_one_of;

pub fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

pub fn is_name_byte(byte: u8) -> bool {
    // Comparisons would mispredict a branch wherever a name turns from letters to digits or marks.
    static NAME_BYTES: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte.is_ascii() {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
            byte += 1;
        }
        table
    };
    NAME_BYTES[usize::from(byte)]
}

pub fn is_space(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

pub fn is_word(text: &[u8]) -> bool {
    text.iter().all(u8::is_ascii_alphabetic)
}

/// The byte at `at`, with the end of the text read as the end of a line.
pub fn byte_at(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(b'\n')
}

pub fn byte_before(text: &[u8], at: usize) -> u8 {
    byte_at(text, at.wrapping_sub(1))
}

/// Where the run that starts at `start` ends, at most `limit` bytes on.
pub fn run_end(text: &[u8], start: usize, limit: usize, within: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take(limit).take_while(|&&byte| within(byte)).count()
}

/// Where the run that ends at `end` starts, at most `limit` bytes back.
pub fn run_start(text: &[u8], end: usize, limit: usize, within: impl Fn(u8) -> bool) -> usize {
    end - text[..end].iter().rev().take(limit).take_while(|&&byte| within(byte)).count()
}

pub fn runs(text: &[u8], within: impl Fn(u8) -> bool + Copy) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = run_end(text, end, usize::MAX, |byte| !within(byte));
        end = run_end(text, start, usize::MAX, within);
        (start < end).then_some(start..end)
    })
}

pub fn words(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(|&byte| is_space(byte)).filter(|word| !word.is_empty())
}

/// Up to `limit` bytes of the line before `at`.
pub fn line_before(text: &[u8], at: usize, limit: usize) -> &[u8] {
    let near = &text[at.saturating_sub(limit)..at];
    &near[memchr::memrchr(b'\n', near).map_or(0, |newline| newline + 1)..]
}

/// Up to `limit` bytes of the line from `at` on.
pub fn line_after(text: &[u8], at: usize, limit: usize) -> &[u8] {
    let near = &text[at..text.len().min(at.saturating_add(limit))];
    &near[..memchr::memchr2(b'\n', b'\r', near).unwrap_or(near.len())]
}

pub fn contains(text: &[u8], part: &str) -> bool {
    memchr::memmem::find(text, part.as_bytes()).is_some()
}

pub fn starts_with_ignoring_case(text: &[u8], start: &str) -> bool {
    text.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start.as_bytes()))
}

pub fn ends_with_ignoring_case(text: &[u8], end: &str) -> bool {
    text.len() >= end.len() && text[text.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes())
}

/// The words and numbers of an identifier: `AWSAccess_key2` has `AWS`, `Access`, `key` and `2`.
pub fn pieces(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = run_end(text, end, usize::MAX, |byte| !byte.is_ascii_alphanumeric());
        let capitals = run_end(text, start, usize::MAX, |byte| byte.is_ascii_uppercase());
        end = if text.get(start)?.is_ascii_digit() {
            run_end(text, start, usize::MAX, |byte| byte.is_ascii_digit())
        } else if capitals - start > 1 {
            capitals - usize::from(byte_at(text, capitals).is_ascii_lowercase())
        } else {
            run_end(text, capitals, usize::MAX, |byte| byte.is_ascii_lowercase())
        };
        Some(&text[start..end])
    })
}

/// Whether a person wrote `text`: most of it is pronounceable words, or short parts between punctuation.
pub fn reads_as_words(text: &[u8]) -> bool {
    let (mut readable, mut total) = (0, 0);
    for run in runs(text, |byte| byte.is_ascii_alphanumeric()).map(|run| &text[run]) {
        total += run.len();
        readable += if run.len() <= 3 || run.len() <= 5 && pieces(run).count() == 1 {
            run.len()
        } else {
            pieces(run).filter(|piece| is_pronounceable(piece)).map(<[u8]>::len).sum()
        };
    }
    readable * 4 >= total * 3
}

pub fn is_pronounceable(piece: &[u8]) -> bool {
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    let vowels = piece.iter().filter(|byte| is_vowel(byte)).count();
    (3..=18).contains(&piece.len())
        && vowels * 5 >= piece.len()
        && piece.split(is_vowel).all(|consonants| consonants.len() < 5)
        || piece.len() == 6 && vowels == 1
        || is_one_of(piece, "id is to of in on by db")
}

/// Whether `text` looks machine-made and is at least `length` bytes long.
pub fn is_random(text: &[u8], length: usize) -> bool {
    text.len() >= length && !reads_as_words(text)
}

/// Whether `text` is what a password generator makes, such as `x7$Q}a[;Lp`. Symbols cut that into parts so
/// short that it [`reads_as_words`], and by chance it may start like a variable, a call or a path.
pub fn is_scrambled(text: &[u8]) -> bool {
    let class = |byte: u8| match byte {
        b'a'..=b'z' => b'a',
        b'A'..=b'Z' => b'A',
        b'0'..=b'9' => b'0',
        symbol => symbol,
    };
    let is_change =
        |pair: &&[u8]| class(pair[0]) != class(pair[1]) && [class(pair[0]), class(pair[1])] != *b"Aa";
    let tests: [fn(&u8) -> bool; 4] =
        [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit, u8::is_ascii_punctuation];
    let in_words =
        || pieces(text).filter(|piece| piece.len() >= 4 && is_pronounceable(piece)).map(<[u8]>::len);
    text.len() >= 8
        && text.windows(2).filter(is_change).count() * 5 >= text.len() * 2
        && tests.into_iter().filter(|test| text.iter().any(test)).count() >= 3
        && in_words().sum::<usize>() * 3 <= text.len()
}
