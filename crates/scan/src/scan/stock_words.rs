//! Tells a line that says only that something failed from one that says what, or why.

use hound_util::text::is_one_of;

/// Words that fit any failure.
const STOCK: &str = "a aborted aborting above all an and any are at below build builds but by case cases check checks \
    code command completed details detected did due during encountered err error errors execution exit exited exiting \
    fail failed failing fails failure failures fatal few finished following for found had has have in info \
    information is issue issues job least log logs more multiple not now occurred of one or output pass please previous problem \
    problems process result results returned run running s script see several some something sorry status step succeed successful \
    suite task tasks test testing tests the there to unsuccessful was went were while with wrong";
const ADMISSIONS: [&str; 4] = ["failed", "failure", "succeed", "successful"];
const LONGEST: usize = 100;

#[derive(Debug, PartialEq, Eq)]
pub enum Specificity {
    /// `ERROR: One or more tests failed.`
    None,
    /// `Error: the smoke check failed.`
    Name,
    Some,
}

pub fn specificity(body: &[u8]) -> Specificity {
    let Some(text) = str::from_utf8(body).ok().filter(|text| text.len() <= LONGEST) else {
        return Specificity::Some;
    };
    let text = text.to_ascii_lowercase();
    let words = || words(&text);
    let admits = || words().next_back().is_some_and(|last| ADMISSIONS.iter().any(|it| last.starts_with(it)));
    match words().filter(|word| !is_stock(word)).take(4).count() {
        0 if words().any(|word| word.starts_with("err") || word.starts_with("fail")) => Specificity::None,
        1..=3 if admits() => Specificity::Name,
        _ => Specificity::Some,
    }
}

/// More than `exit status 1` does.
pub fn names_something(line: &str) -> bool {
    words(&line.to_ascii_lowercase()).any(|word| !is_stock(word))
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let words = text.split(|char: char| char.is_whitespace() || "()".contains(char));
    words.map(|word| word.trim_matches(|char: char| !char.is_alphanumeric())).filter(|word| !word.is_empty())
}

fn is_stock(word: &str) -> bool {
    (word.len() <= 2 && word.bytes().all(|byte| byte.is_ascii_digit())) || is_one_of(word.as_bytes(), STOCK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stock_words_say_nothing() {
        for (line, expected) in [
            ("ERROR: One or more tests failed.", Specificity::None),
            ("1 FAILED TEST(S)", Specificity::None),
            ("There were errors; see above", Specificity::None),
            ("Error: the smoke check failed.", Specificity::Name),
            ("error: `make cart` did not succeed", Specificity::Name),
            ("Error: upload failed: no such bucket", Specificity::Some),
            ("error: the cart is empty", Specificity::Some),
            ("Error 404", Specificity::Some),
        ] {
            assert_eq!(specificity(line.as_bytes()), expected, "{line}");
        }
    }
}
