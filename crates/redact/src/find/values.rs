//! Whether the text after a secret's name is the secret, or prose, code, or a stand-in for it.

use super::kind;
use super::names::{self, Meaning};
use super::shape::{
    byte_at, contains, is_name_byte, is_one_of, is_random, is_scrambled, is_word, pieces, reads_as_words,
    run_end, starts_with_ignoring_case, words,
};

/// How firmly the syntax ties a value to its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bond {
    /// `name value`
    Prose,
    /// `name: value` or `name = value`, which messages and source code use too.
    Loose,
    /// `name=value`, which may be an argument in source code, and a line of YAML.
    Firm,
    /// Where no expression can stand: in quotes, after `NAME=` or `--name`, in a connection string.
    Literal,
}

const NOT_SECRETS: &str = "true false yes no on off none null nil undefined empty unset default required optional \
    missing invalid incorrect wrong expired hidden masked redacted filtered secure sensitive string str bytes int \
    bool boolean text any object read write inherit enabled disabled auto prompt stdin env file error failed ok \
    not set unknown password secret token include omit same-origin the a an is are was be must can't cannot to \
    for of and or in with via option flag argument parameter instead if when has does should will may from \
    requires provided found too";
/// One of these makes several words a message about a secret, and no passphrase.
const COMPLAINTS: &str = "required requires missing invalid incorrect wrong expired denied refused rejected failed \
    failure error must cannot can't couldn't unable should unbound undefined unset blank empty null found provided \
    characters enter your forgot expected unexpected deprecated match mismatch sensitive unauthorized forbidden \
    supplied specified unknown exists created updated changed unchanged configured successfully";
const KEYWORDS: &str = "await new typeof if else as or str string lambda function async return assert not";

/// The kind of secret that a variable or field holds, when its whole value is known.
pub fn secret_setting(name: &[u8], value: &[u8]) -> Option<&'static str> {
    let meaning = names::meaning(name)?;
    is_secret(meaning, Bond::Literal, value).then_some(kind_of(name, meaning))
}

pub fn is_secret_variable(name: &[u8], value: &[u8]) -> bool {
    names::meaning(name).is_some_and(|meaning| is_whole_secret(meaning, value))
}

/// Where the value's end is certain, several words are a passphrase and not the rest of a message.
pub fn is_whole_secret(meaning: Meaning, value: &[u8]) -> bool {
    let is_phrase = meaning != Meaning::Doubtful
        && value.contains(&b' ')
        && !(is_stand_in(value) || is_location(value) || is_message(value));
    is_phrase || is_secret(meaning, Bond::Literal, value)
}

/// Whether several words without quotes are one secret. If they are not, the first may still be.
pub fn is_unquoted_phrase(meaning: Meaning, bond: Bond, value: &[u8], may_be_words: bool) -> bool {
    let first = words(value).next().unwrap_or_default();
    if bond == Bond::Literal {
        return is_whole_secret(meaning, value);
    } else if meaning == Meaning::Doubtful || is_stand_in(value) || is_location(value) || is_message(value) {
        return false;
    }
    let is_expression = words(value).any(|word| word.len() > 2 && is_one_of(word, KEYWORDS))
        || first.len() >= 6 && (is_code(first, bond) || is_stand_in(first) && !is_scrambled(first));
    is_secret(meaning, Bond::Loose, first)
        || value.len() >= 12 && is_scrambled(value) && !is_expression
        || meaning == Meaning::Password && may_be_words && is_passphrase(value)
}

fn is_passphrase(value: &[u8]) -> bool {
    let is_sentence = value[0].is_ascii_uppercase() && words(value).any(|word| is_one_of(word, NOT_SECRETS));
    value[0].is_ascii_alphanumeric()
        && value
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte >= 0x80 || b" '!-#$@&%".contains(&byte))
        && !words(value).any(|word| is_one_of(word, KEYWORDS))
        && !is_sentence
}

/// Such as `not set` and `must have 8 characters`.
fn is_message(value: &[u8]) -> bool {
    let is_complaint = value.contains(&b' ')
        && (words(value).any(|word| is_one_of(without_punctuation(word), COMPLAINTS))
            || words(value).take(1).any(|word| is_one_of(word, "is not no too")) && !is_scrambled(value));
    // In `"password: " + name + "`, what looks like a string lies between two.
    let is_between_strings =
        b" ),;".contains(&byte_at(value, 0)) && reads_as_words(value) && !is_scrambled(value);
    is_complaint || is_between_strings || words(value).all(|word| is_one_of(word, NOT_SECRETS))
}

/// Whether a remark may start with `word`, as in `hunter2 was rejected`.
pub fn is_message_word(word: &[u8]) -> bool {
    let bare = without_punctuation(word);
    is_one_of(bare, NOT_SECRETS) || is_one_of(bare, COMPLAINTS) || word.starts_with(b"(") && is_word(bare)
}

fn without_punctuation(word: &[u8]) -> &[u8] {
    let word = word.strip_prefix(b"(").unwrap_or(word);
    word.split_last().filter(|(last, _)| b".,:;!?)".contains(last)).map_or(word, |(_, rest)| rest)
}

/// YAML's `|`, `>-` and the like, after which the value starts on the next line.
pub fn is_block_indicator(value: &[u8]) -> bool {
    matches!(value, [b'|' | b'>', rest @ ..] if rest.len() <= 2 && rest.iter().all(|byte| b"+-123456789".contains(byte)))
}

pub fn kind_of(name: &[u8], meaning: Meaning) -> &'static str {
    let says = |words| pieces(name).any(|word| is_one_of(word, words));
    match meaning {
        Meaning::Cookies => kind::COOKIE,
        _ if says("secret key apikey") && !says("password pass") => kind::SECRET,
        Meaning::Password => kind::PASSWORD,
        _ => kind::TOKEN,
    }
}

pub fn is_secret(meaning: Meaning, bond: Bond, value: &[u8]) -> bool {
    could_be_secret(meaning, bond, value)
        && !(is_stand_in(value) || is_location(value) || is_code(value, bond) || is_version(value))
}

fn could_be_secret(meaning: Meaning, bond: Bond, value: &[u8]) -> bool {
    let has_digit = value.iter().any(u8::is_ascii_digit);
    let is_number = value.iter().all(|byte| byte.is_ascii_digit() || b".:-".contains(byte));
    let is_one_word = !value.contains(&b' ');
    let is_mixed = has_digit && !is_number && is_one_word;
    match (meaning, bond) {
        (Meaning::Doubtful, _) => is_opaque(value),
        (Meaning::Password, Bond::Firm | Bond::Literal) => value.len() >= 3 && !is_message(value),
        (Meaning::Password, Bond::Loose) => {
            value.len() >= 6 && (is_mixed || is_number && !value.contains(&b':'))
                || is_random(value, 8)
                || is_scrambled(value)
        }
        (Meaning::Password, Bond::Prose) => {
            !is_number && is_random(value, 10) || is_mixed && value.len() >= 7 && !is_slug(value)
        }
        (_, Bond::Prose) => !is_number && is_random(value, 16) && !is_test_name(value),
        (_, Bond::Loose) => {
            !is_number
                && (is_random(value, 10) || value.len() >= 12 && is_scrambled(value))
                && !is_test_name(value)
        }
        (_, Bond::Firm | Bond::Literal) => {
            let is_generated = |word: &[u8]| is_random(word, 8) && (!is_number || word.len() >= 16);
            is_one_word && (is_generated(value) || is_mixed && value.len() >= 8)
                || is_random(value, 12) && !is_number && !is_message(value)
                || is_random(value, 40)
                || is_scrambled(value)
        }
    }
}

/// A mask, or a reference to where the secret is kept.
pub fn is_stand_in(value: &[u8]) -> bool {
    match value {
        [b'$', b'{', b'{', ..] | [b'{', b'{', b' ' | b'.', ..] | [b'<', b'<', b'-', b'A'..=b'Z', ..] => true,
        [b'$' | b'#', b'{', .., b'}'] | [b'$', b'(', .., b')'] => true,
        [b'{' | b'[', rest @ ..] if starts_with_string(rest) => true,
        [b'$' | b'#' | b'%' | b'{' | b'@', b'{' | b'(', ..]
        | [b'*', b'*', ..]
        | [b'<' | b'[' | b'{' | b'(', ..] => {
            contains(value, "REDACTED")
                || !is_scrambled(value) && (!is_random(value, 12) || value.contains(&b'$'))
        }
        [b'$' | b'%', name @ ..] | [b'\\', b'$', name @ ..] => name.len() <= 2 || starts_with_variable(name),
        _ => {
            contains(value, "***")
                || is_block_indicator(value)
                || value
                    .iter()
                    .all(|&byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() || b"xX".contains(&byte))
                || ["id=", "env:", "file:", "fd:", "your", "arn:", "sha256:", "sha512-", "----"]
                    .iter()
                    .any(|start| starts_with_ignoring_case(value, start))
        }
    }
}

/// After the bracket of an object or a list.
fn starts_with_string(text: &[u8]) -> bool {
    let name = run_end(text, 0, 6, |byte| b"{ \\\"'".contains(&byte));
    let end = run_end(text, name, 80, is_name_byte);
    name > 0 && b"\"'".contains(&text[name - 1]) && end > name && b"\\\"'".contains(&byte_at(text, end))
}

/// After the `$`. `$uperS3cret!` has none.
fn starts_with_variable(text: &[u8]) -> bool {
    let (name, rest) = text.split_at(run_end(text, 0, usize::MAX, is_name_byte));
    let is_name = name.first().is_some_and(|first| !first.is_ascii_digit())
        && (names::is_variable(name) || reads_as_words(name));
    is_name && (matches!(rest, [] | [b'%']) || !b"!#*^?".contains(&rest[0]) && !is_scrambled(text))
}

/// A path, a URL or `file:line`. Base64 may start with a slash too, but has no dots and no words.
fn is_location(value: &[u8]) -> bool {
    let is_path_like = value.iter().any(|byte| b"/\\".contains(byte));
    let stem = value.split(|&byte| byte == b':').next().unwrap_or(value);
    let extension = stem.rsplit(|&byte| byte == b'.').next().filter(|last| last.len() < stem.len());
    let is_url = stem.len() >= 2
        && stem.iter().all(|&byte| is_name_byte(byte) || byte == b'+')
        && contains(value, "://");
    let has_odd_symbol = value.iter().any(|byte| b"!\"#&'*;<=>?^`|".contains(byte));
    if !is_url && has_odd_symbol && is_scrambled(value) {
        return false;
    }
    contains(value, "://")
        || [&b"./"[..], b"../", b"~/", b"/tmp/", b"/home/"].iter().any(|start| value.starts_with(start))
        || value.get(1..3) == Some(b":\\")
        || is_path_like
            && reads_as_words(value)
            && (value[0] == b'/' || extension.is_some())
            && !is_scrambled(value)
        || extension.is_some_and(|extension| {
            is_one_of(
                extension,
                "json pem key txt yml yaml p12 jks gpg asc py rs go js ts rb java c h cpp php o",
            )
        })
}

/// A call, an index, a generic type or a member of something.
fn is_code(value: &[u8], bond: Bond) -> bool {
    let value = value.strip_prefix(b"&").unwrap_or(value);
    let (head, rest) = value.split_at(run_end(value, 0, usize::MAX, is_name_byte));
    let is_identifier = head.first().is_some_and(|first| !first.is_ascii_digit()) && reads_as_words(head);
    let has_digit = value.iter().any(u8::is_ascii_digit);
    let is_qualified = head.len() >= 5 && head.iter().any(|byte| b"._".contains(byte)) && !is_scrambled(head);
    let is_closed = rest.last().is_some_and(|last| b")]>".contains(last));
    match rest {
        _ if !is_identifier || contains(head, "...") => false,
        // `Summer(2024)` is a password, but `SECRET=os.getenv("X")` is Python all the same.
        [b'(' | b'[', ..] if is_qualified && is_closed => true,
        [b'(' | b'[' | b'<', ..] | [b':', b':', ..] | [b'>', ..] => {
            bond != Bond::Literal && !is_scrambled(value)
        }
        [b'@', ..] => head.contains(&b'.') && !is_scrambled(head) && bond != Bond::Literal,
        [] => head.contains(&b'.') && !has_digit,
        _ => false,
    }
}

/// Long and random, and not hexadecimal as hashes and ids are.
fn is_opaque(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_uppercase)
        && is_random(value, 20)
        && value.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"+/=_-%".contains(&byte))
        && pieces(value).filter(|piece| piece[0].is_ascii_uppercase()).count() >= 3
        && value.iter().any(u8::is_ascii_lowercase)
        && !value.split(|byte| b"-_".contains(byte)).any(|part| {
            part.len() >= 16 && part.iter().all(u8::is_ascii_hexdigit)
                || part.len() >= 5 && reads_as_words(part)
        })
}

fn is_version(value: &[u8]) -> bool {
    let is_number = |part: &&[u8]| (1..=4).contains(&part.len()) && part.iter().all(u8::is_ascii_digit);
    value.contains(&b'.') && value.split(|byte| b".-".contains(byte)).take(3).filter(is_number).count() == 3
}

/// A name such as `db-creds-v2`.
fn is_slug(value: &[u8]) -> bool {
    value.iter().any(|byte| b"-_./:=".contains(byte)) || value[0].is_ascii_digit()
}

fn is_test_name(value: &[u8]) -> bool {
    starts_with_ignoring_case(value, "test") || contains(value, "::") && !is_scrambled(value)
}
