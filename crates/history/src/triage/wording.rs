//! Sets the numbers of a failed test's message apart, since some may be measurements.
//!
//! A test that checks a duration fails with `assert 150 < 100` one day and `assert 173 < 100` the next. Each has a
//! fingerprint of its own, yet it is one flake. Which numbers are measured is learnt from the recorded flakes of
//! the statement: here the first has differed and the second never has, so `assert 128 < 100` is the same
//! failure, and `assert 150 < 20` is not.

use hound_engine::plain_message;
use hound_model::{FailedTest, Failure, Wording};
use sha2::{Digest, Sha256};

use super::assertion::quoted_statement;

/// A message with more is a dump of data.
const MAX_NUMBERS: usize = 16;

/// `None` for a message without numbers. `cause` is the failure that took the test down, if that is listed.
pub fn wording_of(test: &FailedTest, cause: Option<&Failure>) -> Option<Wording> {
    let mut message = plain_message(&test.assertion);
    // Jest and others put the values on lines of their own.
    let values = cause.and_then(|cause| cause.comparison.as_ref());
    if let Some(values) = values.filter(|values| !test.assertion.contains(&values.actual)) {
        message += &format!(" {}", plain_message(&format!("{} {}", values.expected, values.actual)));
    }
    let (text, numbers) = split_numbers(&message);
    let digest = |text: &str| hex::encode(&Sha256::digest(text)[..8]);
    (1..=MAX_NUMBERS).contains(&numbers.len()).then(|| Wording {
        text: digest(&text),
        numbers,
        statement: cause.and_then(quoted_statement).map(digest),
        line: test.line.or_else(|| cause?.location.as_ref()?.line),
    })
}

/// The text with `#` for each number, and the numbers. The digits of a name such as `utf8` are text.
fn split_numbers(message: &str) -> (String, Vec<String>) {
    let (mut text, mut numbers, mut rest) = (String::new(), Vec::new(), message);
    while let Some(next) = rest.chars().next() {
        let in_name = text.ends_with(|last: char| last.is_alphanumeric() || last == '_');
        let length = if in_name { 0 } else { number_length(rest.as_bytes()) };
        if length > 0 {
            numbers.push(rest[..length].to_owned());
        }
        text.push(if length > 0 { '#' } else { next });
        rest = &rest[length.max(next.len_utf8())..];
    }
    (text, numbers)
}

/// Of the `-1.5e-07` at the start of `text`; 0 if no number is there.
fn number_length(text: &[u8]) -> usize {
    let mut length = 0;
    for lead in [&["", "-"][..], &["."], &["e-", "e+", "E-", "E+"]] {
        let with_digits = |lead: &&str| {
            let after = text[length..].strip_prefix(lead.as_bytes())?;
            let digits = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
            (digits > 0).then_some(lead.len() + digits)
        };
        length += lead.iter().find_map(with_digits).unwrap_or(0);
        if length == 0 {
            break;
        }
    }
    length
}

/// Whether `numbers` agree with the recorded `flakes` of a statement wherever those agree with each other.
pub fn fits_flakes(numbers: &[String], flakes: &[&[String]]) -> bool {
    let Some(first) = flakes.first() else { return false };
    let is_measured = |at: usize| flakes.iter().any(|flake| flake.get(at) != first.get(at));
    numbers.iter().enumerate().all(|(at, number)| first.get(at) == Some(number) || is_measured(at))
}

#[cfg(test)]
mod tests {
    use super::split_numbers;

    #[test]
    fn numbers_are_set_apart_and_names_stay_whole() {
        for (message, text, numbers) in [
            ("assert 150 < 100", "assert # < #", "150 100"),
            ("drift -1.5e-07 exceeds 0.25.", "drift # exceeds #.", "-1.5e-07 0.25"),
            ("utf8 in shard_12 used 64MiB – é", "utf8 in shard_12 used #MiB – é", "64"),
        ] {
            let found = split_numbers(message);
            assert_eq!((found.0.as_str(), found.1.join(" ").as_str()), (text, numbers));
        }
    }
}
