//! Values known to be secret, in each form that a command may print them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::find::shape::{is_base64, is_random, run_end, run_start};
use super::find::{self, Span, kind};

/// A shorter key or token is a stand-in, such as `ollama`, and an ordinary word elsewhere.
pub const SHORTEST_CREDENTIAL: usize = 8;
/// Anything shorter would be found all over ordinary text.
const SHORTEST_VALUE: usize = 4;
const SHORTEST_VARIABLE: usize = 6;
const SHORTEST_WEBHOOK_KEY: usize = 12;
/// For one line of a longer value, and for the base64 of a value.
const SHORTEST_FRAGMENT: usize = 8;
/// Base64 is searched for in pieces of this length, because encoders wrap their lines.
const PIECE: usize = 16;

/// The values of the variables whose names say that they are secret, such as `NPM_TOKEN`, and the
/// passwords in variables that hold URLs. Takes `std::env::vars_os()`.
pub fn secret_values<N: AsRef<OsStr>, V: AsRef<OsStr>>(
    variables: impl IntoIterator<Item = (N, V)>,
) -> Vec<String> {
    let mut values = Vec::new();
    for (name, value) in variables {
        let Some(value) = value.as_ref().to_str().map(str::trim) else { continue };
        values.extend(webhook_key(name.as_ref(), value).map(str::to_owned));
        if find::is_secret_variable(name.as_ref().as_encoded_bytes(), value.as_bytes()) {
            values.push(value.to_owned());
            // The token in `Bearer TOKEN` is often printed alone.
            let last_word = value.rsplit_once(' ').filter(|_| !value.contains('\n')).map(|(_, word)| word);
            values.extend(last_word.filter(|word| is_random(word.as_bytes(), PIECE)).map(str::to_owned));
        } else if value.contains("://") {
            let mut spans = Vec::new();
            find::built_in(value.as_bytes(), &mut spans);
            spans.retain(|span| ![kind::EMAIL, kind::IP].contains(&span.kind));
            values.extend(spans.into_iter().filter_map(|span| value.get(span.range)).map(str::to_owned));
        }
    }
    // Masking the stock password `postgres` everywhere would take every mention of the database with it.
    values.retain(|value| value.len() >= SHORTEST_VARIABLE && !is_stock_password(value));
    values
}

/// On a host that no rule knows, only the variable's name says that the end of the address is the key.
fn webhook_key<'a>(name: &OsStr, address: &'a str) -> Option<&'a str> {
    let (_, path) = address.split_once("://")?.1.split_once('/')?;
    let end = path.trim_end_matches('/').rsplit('/').next()?;
    let is_key = end.len() >= SHORTEST_WEBHOOK_KEY && end.contains(|char: char| char.is_ascii_digit());
    (is_key && name.to_string_lossy().to_uppercase().contains("WEBHOOK")).then_some(end)
}

fn is_stock_password(value: &str) -> bool {
    [
        "postgres", "password", "secret", "mariadb", "rabbitmq", "elastic", "testing", "example", "runner",
        "travis",
    ]
    .iter()
    .any(|stock| stock.eq_ignore_ascii_case(value))
}

#[derive(Default)]
pub struct ExactValues {
    /// Each form, and whether it is a piece of base64.
    forms: Vec<(String, bool)>,
    searcher: OnceLock<AhoCorasick>,
}

/// Leaves out the values.
impl std::fmt::Debug for ExactValues {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("ExactValues").finish_non_exhaustive()
    }
}

impl ExactValues {
    pub fn and<S: AsRef<str>>(&self, values: impl IntoIterator<Item = S>) -> Self {
        let mut forms: BTreeSet<_> = self.forms.iter().cloned().collect();
        for value in values {
            let value = value.as_ref().trim();
            if value.len() >= SHORTEST_VALUE {
                forms.extend(text_forms(value).into_iter().map(|form| (form, false)));
                forms.extend(base64_pieces(value.as_bytes()).into_iter().map(|piece| (piece, true)));
            }
        }
        Self { forms: forms.into_iter().collect(), searcher: OnceLock::new() }
    }

    pub fn find(&self, text: &[u8], spans: &mut Vec<Span>) {
        if self.forms.is_empty() {
            return;
        }
        let searcher = self.searcher.get_or_init(|| {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(self.forms.iter().map(|(form, _)| form))
                .expect("an automaton holds two billion states")
        });
        let in_base64 = |byte| is_base64(byte) && byte != b'=' || byte == b'-' || byte == b'_';
        let mut covered = 0;
        for found in searcher.find_iter(text) {
            if found.end() <= covered {
                continue;
            }
            let mut range = found.range();
            if self.forms[found.pattern()].1 {
                // The characters on either side hold some bits of the value too.
                range.start = run_start(text, range.start, range.start.saturating_sub(covered), in_base64);
                range.end = run_end(text, range.end, usize::MAX, in_base64);
                range.end = run_end(text, range.end, 2, |byte| byte == b'=');
            }
            covered = range.end;
            spans.push(Span::new(range, kind::SECRET));
        }
    }

    /// The length of the longest end of `text` that more text could turn into one of the values.
    pub fn unfinished_length(&self, text: &[u8]) -> usize {
        let overlap = |form: &[u8]| (1..form.len()).rev().find(|&length| text.ends_with(&form[..length]));
        self.forms.iter().filter_map(|(form, _)| overlap(form.as_bytes())).max().unwrap_or(0)
    }
}

/// The value itself (line by line), escaped for JSON, and percent-encoded as the common encoders do it.
fn text_forms(value: &str) -> Vec<String> {
    let mut forms: Vec<String> = if value.contains(['\n', '\r']) {
        let lines = value.split(['\n', '\r']).map(str::trim);
        lines
            .filter(|line| line.len() >= SHORTEST_FRAGMENT && !line.starts_with("-----"))
            .map(Into::into)
            .collect()
    } else {
        vec![value.to_owned()]
    };
    let json = serde_json::Value::from(value).to_string();
    forms.push(json[1..json.len() - 1].to_owned());
    for unescaped in ["-._~", "-._~/", "-._~!*'()", "-._*"] {
        for lower_case in [false, true] {
            let encoded = percent_encoded(value, unescaped, lower_case);
            forms.extend([encoded.replace("%20", "+"), encoded]);
        }
    }
    forms
}

fn percent_encoded(value: &str, unescaped: &str, lower_case: bool) -> String {
    let encode = |byte: u8| match char::from(byte) {
        plain if plain.is_ascii_alphanumeric() || unescaped.contains(plain) => plain.to_string(),
        _ if lower_case => format!("%{byte:02x}"),
        _ => format!("%{byte:02X}"),
    };
    value.bytes().map(encode).collect()
}

/// The base64 characters that depend on `value` alone, at each of the three offsets that it can have in
/// longer data, in the standard and the URL-safe alphabet.
fn base64_pieces(value: &[u8]) -> Vec<String> {
    const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let character_at = |bit: usize| {
        let pair = u16::from_be_bytes([value[bit / 8], value.get(bit / 8 + 1).copied().unwrap_or(0)]);
        char::from(ALPHABET[usize::from(pair >> (10 - bit % 8) & 63)])
    };
    let mut pieces = Vec::new();
    for first_bit in [0, 2, 4] {
        let encoded: String = (first_bit..=value.len() * 8 - 6).step_by(6).map(character_at).collect();
        let length = encoded.len().min(PIECE);
        if length + 1 >= SHORTEST_FRAGMENT {
            let starts = (0..encoded.len() - length).step_by(length).chain([encoded.len() - length]);
            for piece in starts.map(|start| &encoded[start..start + length]) {
                pieces.extend([piece.to_owned(), piece.replace('+', "-").replace('/', "_")]);
            }
        }
    }
    pieces
}
