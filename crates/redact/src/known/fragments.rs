//! Finds parts of values: what is left of one that was shortened or wrapped, and the base64 of one.

use std::collections::HashMap;
use std::ops::Range;

use crate::find::shape::{
    byte_at, byte_before, is_random, is_scrambled, is_word, reads_as_words, run_end, run_start,
};
use crate::find::{encoded, shortened};

/// The shortest part that is found.
pub const GRAM: usize = 7;
/// A shorter part of a longer word may be chance: a log can hold a million hashes.
const SHORTEST_INSIDE_WORD: usize = 10;
/// Later values are found only whole.
const MOST_GRAMS: usize = 1 << 20;

/// What [`GRAM`] bytes are a part of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// Such as `passwor`, which ordinary text has too.
    Words,
    Random,
    Base64,
}

#[derive(Clone, Default)]
pub struct Fragments(HashMap<[u8; GRAM], Origin>);

impl Fragments {
    /// Tells `each` the forms of `value` whose parts are found from now on.
    pub fn insert(&mut self, value: &[u8], mut each: impl FnMut(&[u8])) {
        if self.0.len() >= MOST_GRAMS {
            return;
        }
        let is_generated = (is_random(value, GRAM) || is_scrambled(value)) && !value.contains(&b'\n');
        self.add(
            value,
            |gram| if is_generated && !is_ordinary(gram) { Origin::Random } else { Origin::Words },
        );
        for form in base64_forms(value) {
            self.add(&form, |_| Origin::Base64);
            each(&form);
        }
    }

    fn add(&mut self, form: &[u8], origin: impl Fn(&[u8]) -> Origin) {
        for gram in form.array_windows().filter(|gram| !gram.contains(&b'\n') && !gram.contains(&b'\r')) {
            let known = self.0.entry(*gram).or_insert(Origin::Words);
            *known = origin(gram).max(*known);
        }
    }

    /// The part of a value that starts at `start`, and whether it has to be masked. It starts no
    /// earlier than `floor`.
    pub fn at(&self, text: &[u8], start: usize, floor: usize) -> Option<(Range<usize>, bool)> {
        let origins = text[start..].array_windows().map_while(|gram| self.0.get(gram));
        let (grams, origin) =
            origins.fold((0, None), |(count, most), &origin| (count + 1, Some(origin).max(most)));
        let end = start + grams + GRAM - 1;
        if origin? == Origin::Base64 {
            // The characters on either side hold some bits of the value too.
            let start = run_start(text, start, start.saturating_sub(floor), encoded::is_digit);
            let end = encoded::with_padding(text, run_end(text, end, usize::MAX, encoded::is_digit));
            return Some((start..end, true));
        }
        let is_inside_word =
            byte_before(text, start).is_ascii_alphanumeric() || byte_at(text, end).is_ascii_alphanumeric();
        let is_secret = origin? == Origin::Random && (!is_inside_word || end - start >= SHORTEST_INSIDE_WORD)
            || shortened::follows_gap(text, start) && !byte_at(text, end).is_ascii_alphanumeric()
            || shortened::gap_end(text, end).is_some();
        Some((start..end, is_secret))
    }
}

/// A number, or a part of a name such as `github_pat`.
fn is_ordinary(gram: &[u8]) -> bool {
    let is_name = gram.iter().all(|byte| byte.is_ascii_lowercase() || b"-_./: ".contains(byte));
    is_name || is_word(gram) && reads_as_words(gram) || gram.iter().all(u8::is_ascii_digit)
}

/// The base64 characters that depend on `value` alone, at each of the three offsets that it can have in
/// longer data, in the standard and the URL-safe alphabet.
fn base64_forms(value: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let digit_at = |bit: usize| {
        let pair = u16::from_be_bytes([value[bit / 8], value.get(bit / 8 + 1).copied().unwrap_or(0)]);
        encoded::ALPHABET[usize::from(pair >> (10 - bit % 8) & 63)]
    };
    [0, 2, 4].into_iter().flat_map(move |first_bit| {
        let standard: Vec<u8> = (first_bit..=value.len() * 8 - 6).step_by(6).map(digit_at).collect();
        let url_safe = standard.iter().map(|&digit| match digit {
            b'+' => b'-',
            b'/' => b'_',
            other => other,
        });
        [url_safe.collect(), standard]
    })
}
