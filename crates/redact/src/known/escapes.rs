//! The escapes of JSON, URLs, shells, XML and programs' literals.

use crate::find::shape::{byte_at, run_end};

/// The bytes that start an escape.
pub const LEADS: &[u8] = b"\\%&";
const ENTITIES: [(&str, char); 5] =
    [("amp;", '&'), ("lt;", '<'), ("gt;", '>'), ("quot;", '"'), ("apos;", '\'')];

/// Whether quoting may add this character: `\$`, `'\''`, a doubled `"`, `%` or `}`, cmd's `^&`.
pub fn is_quoting(code: u32) -> bool {
    u8::try_from(code).is_ok_and(|byte| b"\\'\"`^$%}".contains(&byte))
}

/// What `lead` and the start of `rest` stand for, and how much of `rest` that takes.
pub fn unescape(lead: u32, rest: &[u8]) -> Option<(u32, usize)> {
    let number = |start: usize, length: usize, radix| {
        let digits = str::from_utf8(rest.get(start..start + length)?).ok()?;
        Some((u32::from_str_radix(digits, radix).ok()?, start + length))
    };
    let terminated = |start, radix, last| {
        let end = run_end(rest, start, 7, |byte| byte.is_ascii_hexdigit());
        number(start, end - start, radix)
            .filter(|_| byte_at(rest, end) == last)
            .map(|(code, _)| (code, end + 1))
    };
    match (u8::try_from(lead).ok()?, rest) {
        (b'%', _) => number(0, 2, 16),
        (b'&', [b'#', b'x' | b'X', ..]) => terminated(2, 16, b';'),
        (b'&', [b'#', ..]) => terminated(1, 10, b';'),
        (b'&', _) => ENTITIES
            .iter()
            .find(|(name, _)| rest.starts_with(name.as_bytes()))
            .map(|&(name, character)| (character.into(), name.len())),
        (b'\\', [b'u', b'{', ..]) => terminated(2, 16, b'}'),
        (b'\\', [b'u', b'd' | b'D', _, _, _, b'\\', b'u', ..]) => {
            let units = [number(1, 4, 16)?.0 as u16, number(7, 4, 16)?.0 as u16];
            Some((char::decode_utf16(units).next()?.ok()?.into(), 11))
        }
        (b'\\', [b'u', ..]) => number(1, 4, 16),
        (b'\\', [b'U', ..]) => number(1, 8, 16),
        (b'\\', [b'x', ..]) => number(1, 2, 16),
        (b'\\', [b'0'..=b'3', ..]) => number(0, 3, 8),
        (b'\\', [b'n', ..]) => Some(('\n'.into(), 1)),
        (b'\\', [b'r', ..]) => Some(('\r'.into(), 1)),
        (b'\\', [b't', ..]) => Some(('\t'.into(), 1)),
        _ => None,
    }
}
