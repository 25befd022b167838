//! The secrets among a process's variables.

use std::ffi::OsStr;

use super::find::shape::is_random;
use super::find::{self, kind};

/// A shorter key or token is a stand-in, such as `ollama`, and an ordinary word elsewhere.
pub const SHORTEST_CREDENTIAL: usize = 8;
const SHORTEST_VARIABLE: usize = 6;
const SHORTEST_WEBHOOK_KEY: usize = 12;
const SHORTEST_TOKEN: usize = 16;

/// The values of the variables whose names say that they are secret, such as `NPM_TOKEN`, and the
/// passwords in variables that hold URLs, connection strings or options. Takes `std::env::vars_os()`.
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
            values.extend(
                last_word.filter(|word| is_random(word.as_bytes(), SHORTEST_TOKEN)).map(str::to_owned),
            );
        } else if value.contains("://") || value.contains('=') {
            let mut spans = Vec::new();
            find::in_plain_text(value.as_bytes(), &mut spans);
            spans.retain(|span| !kind::is_address(span.kind));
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
