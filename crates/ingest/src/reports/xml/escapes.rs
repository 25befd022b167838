//! XML's character references.

use memchr::memchr;

use crate::reports::text::Bounded;

/// Room for the longest reference that is decoded, `&#x0010FFFF;`.
pub const REFERENCE_BYTES: usize = 12;

/// Decodes character references and XML's five entities. Anything else after `&` stays as it is.
pub fn unescape(mut bytes: &[u8], into: &mut Bounded) {
    while let Some(at) = memchr(b'&', bytes) {
        into.push(&bytes[..at]);
        bytes = &bytes[at..];
        let end = memchr(b';', &bytes[..bytes.len().min(REFERENCE_BYTES)]);
        let (c, length) = end.and_then(|end| Some((reference(&bytes[1..end])?, end + 1))).unwrap_or(('&', 1));
        into.push(c.encode_utf8(&mut [0; 4]).as_bytes());
        bytes = &bytes[length..];
    }
    into.push(bytes);
}

fn reference(name: &[u8]) -> Option<char> {
    let name = std::str::from_utf8(name).ok()?;
    let Some(number) = name.strip_prefix('#') else {
        return quick_xml::escape::resolve_xml_entity(name)?.chars().next();
    };
    let code = match number.strip_prefix(['x', 'X']) {
        Some(hex) => u32::from_str_radix(hex, 16),
        None => number.parse(),
    };
    Some(char::from_u32(code.ok()?).unwrap_or(char::REPLACEMENT_CHARACTER))
}
