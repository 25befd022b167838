//! JSON, and JSON lines with other output between them.

use std::io::{self, BufRead, Write};

use super::{NAMES, Values, name, read_to};
use crate::Redactor;

pub fn json(redactor: Redactor, input: &mut dyn BufRead, out: &mut dyn Write) -> io::Result<()> {
    let (mut values, mut field, mut token) = (Values::new(redactor), String::new(), Vec::new());
    loop {
        token.clear();
        let mut stop = read_to(input, *b"\"\n", &mut token)?;
        if !is_structure(&token) {
            if stop == Some(b'"') {
                token.push(b'"');
                stop = read_to(input, *b"\n\n", &mut token)?;
            }
            token = values.value("", &token, None);
        }
        out.write_all(&token)?;
        out.write_all(stop.as_slice())?;
        if stop == Some(b'"') {
            token.clear();
            stop = read_string(input, &mut token)?;
            let mut after = Vec::from_iter(stop);
            let is_key = stop == Some(b'"') && colon_follows(input, &mut after)?;
            out.write_all(&values.value(
                if is_key { NAMES } else { &field },
                &token,
                Some((b'\\', unescape)),
            ))?;
            out.write_all(&after)?;
            if is_key {
                field = name(&token);
            }
        }
        if stop.is_none() {
            return Ok(());
        }
    }
}

/// Whether the text between two strings is JSON.
fn is_structure(text: &[u8]) -> bool {
    text.split(|byte| b"{}[],: \t\r".contains(byte)).all(|word| {
        matches!(word, b"" | b"true" | b"false" | b"null")
            || str::from_utf8(word).is_ok_and(|word| word.parse::<f64>().is_ok())
    })
}

/// Reads past the closing quote, or to the end of a line that has none.
fn read_string(input: &mut dyn BufRead, token: &mut Vec<u8>) -> io::Result<Option<u8>> {
    loop {
        let stop = read_to(input, *b"\"\n", token)?;
        let backslashes = token.iter().rev().take_while(|&&byte| byte == b'\\').count();
        if stop != Some(b'"') || backslashes % 2 == 0 {
            return Ok(stop);
        }
        token.push(b'"');
    }
}

/// Some writers put a space before it, which is moved to `skipped`.
fn colon_follows(input: &mut dyn BufRead, skipped: &mut Vec<u8>) -> io::Result<bool> {
    if input.fill_buf()?.starts_with(b" ") {
        input.consume(1);
        skipped.push(b' ');
    }
    Ok(input.fill_buf()?.starts_with(b":"))
}

fn unescape(text: &[u8]) -> Option<(u32, usize)> {
    let byte = match *text.get(1)? {
        b'u' => return Some((u32::from_str_radix(str::from_utf8(text.get(2..6)?).ok()?, 16).ok()?, 6)),
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 0x08,
        b'f' => 0x0c,
        byte @ (b'"' | b'\\' | b'/') => byte,
        _ => return None,
    };
    Some((byte.into(), 2))
}
