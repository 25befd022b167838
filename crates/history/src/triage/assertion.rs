//! Tells apart the failures of a test whose message does not, such as `assert False`.

use hound_model::{FailedTest, Failure, Subject, TestPlace};
use sha2::{Digest, Sha256};

use super::wording_of;

/// What a report says of a test when it has nothing to say.
const NO_MESSAGE: [&str; 3] = ["", "failed", "failed without a message"];
/// A message of these words alone fits every check of a truth value.
const STOCK_WORDS: &str = "actual assert asserting assertion assertionerror assertionfailederror be but equal \
    equality error expect expected failed false falsy framework got is java junit lang nil none not null \
    object opentest4j org received that to tobe tobefalsy tobetruthy true truthy was";
/// The digits of the test's own fingerprint that stay, so that its short form still names the failure.
const KEPT_DIGITS: usize = 48;

/// `cause` is the failure that took the test down, if that is listed.
pub fn subject_of_test(test: &FailedTest, cause: Option<&Failure>) -> Subject {
    let message = test.assertion.trim().to_lowercase();
    let plain = Subject {
        fingerprint: test.fingerprint.clone(),
        wording: wording_of(test, cause),
        place: Some(place_of(test, cause)),
        ..Subject::default()
    };
    if !is_stock(&message) && !NO_MESSAGE.contains(&message.as_str()) {
        return plain;
    }
    match cause.and_then(statement).filter(|_| !NO_MESSAGE.contains(&message.as_str())) {
        Some(statement) => {
            let own: String = test.fingerprint.chars().take(KEPT_DIGITS).collect();
            let rest = hex::encode(&Sha256::digest(statement)[..8]);
            Subject { fingerprint: own + &rest, ..plain }
        }
        None => Subject { generic: true, ..plain },
    }
}

fn place_of(test: &FailedTest, cause: Option<&Failure>) -> TestPlace {
    let frames = cause.iter().flat_map(|cause| &cause.stacktrace).filter(|frame| !frame.library);
    let mut stack: Vec<_> = frames.map(|frame| frame.file.clone()).collect();
    stack.dedup();
    TestPlace { name: test.name.clone(), suite: test.suite.clone(), file: test.file.clone(), stack }
}

fn is_stock(message: &str) -> bool {
    let mut words = message.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty());
    words.all(|word| STOCK_WORDS.split(' ').any(|stock| stock == word))
}

/// The failing statement as the tool quotes it, or else its line, which an edit above it moves.
fn statement(cause: &Failure) -> Option<String> {
    quoted_statement(cause).map(str::to_owned).or_else(|| Some(cause.location.as_ref()?.line?.to_string()))
}

pub fn quoted_statement(cause: &Failure) -> Option<&str> {
    let marked = cause.excerpt.iter().find_map(|line| line.text.trim_start().strip_prefix("> "));
    let marked =
        marked.map(|code| code.trim_start_matches(|it: char| it.is_ascii_digit() || " |".contains(it)));
    let line = cause.location.as_ref().and_then(|place| place.line);
    let frame = cause.stacktrace.iter().find(|frame| Some(frame.line) == line && !frame.code.is_empty());
    let code = marked.or(frame.map(|frame| frame.code.as_str()));
    code.map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::is_stock;

    #[test]
    fn a_message_without_a_value_or_a_name_is_stock() {
        for message in [
            "assertionerror: assert false",
            "assertionerror: false is not true",
            "org.opentest4j.assertionfailederror: expected: <true> but was: <false>",
            "failed asserting that false is true.",
        ] {
            assert!(is_stock(message), "{message}");
        }
        for message in ["assert 90 == 100", "assertion failed: cart.is_empty()", "keyerror: 'true'"] {
            assert!(!is_stock(message), "{message}");
        }
    }
}
