//! Splits a start tag that is written as nearly all are, `<name key="value" key="value">`, in one pass. That is several
//! times as fast as finding its end, then its attributes, and then their escapes.

use hound_util::simd::{Bytes, equal, within};

use super::tag::Value;

pub type Attributes<'a> = [(&'a str, Value<'a>); 12];

pub struct Usual<'a> {
    pub name: &'a str,
    /// How many attributes it has.
    pub count: usize,
    pub length: usize,
    /// It ends with `/>`.
    pub is_empty: bool,
}

/// `attributes` are those of the tag before, and are overwritten. None if `text` starts with anything else, or with only a part of the tag.
#[inline]
pub fn start_tag<'a>(text: &'a str, attributes: &mut Attributes<'a>) -> Option<Usual<'a>> {
    let bytes = text.as_bytes();
    let mut at = name_end(bytes, 1, "testcase".len()).filter(|_| bytes[0] == b'<')?;
    let name = text.get(1..at)?;
    for (count, attribute) in attributes.iter_mut().enumerate() {
        let end = |length: usize| Some(Usual { name, count, length: at + length, is_empty: length > 1 });
        match bytes.get(at..)? {
            [b'>', ..] => return end(1),
            [b'/', b'>', ..] => return end(2),
            [b' ', b'/', b'>', ..] => return end(3),
            [b' ', ..] => {}
            _ => return None,
        }
        let equals = name_end(bytes, at + 1, attribute.0.len())?;
        let (end, is_plain) = match bytes.get(equals..equals + 2)? {
            b"=\"" => value_end(bytes, equals + 2, b'"')?,
            b"='" => value_end(bytes, equals + 2, b'\'')?,
            _ => return None,
        };
        let is_plain = is_plain && bytes[equals + 2] != b' ' && bytes[end - 1] != b' ';
        *attribute = (text.get(at + 1..equals)?, Value { escaped: text.get(equals + 2..end)?, is_plain });
        at = end + 1;
    }
    None
}

#[inline(always)]
fn block(bytes: &[u8], at: usize) -> Option<Bytes> {
    Some(Bytes::from_array(*bytes.get(at..)?.first_chunk()?))
}

/// Of a name that has up to sixteen letters and dashes, and starts with a letter. If it has the `likely` length, the
/// processor can go on before it has checked that.
#[inline(always)]
fn name_end(bytes: &[u8], start: usize, likely: usize) -> Option<usize> {
    let block = block(bytes, start)?;
    let letters = within(block | Bytes::splat(0x20), b'a', b'z').to_bitmask();
    let others = !(letters | equal(block, b'-').to_bitmask());
    if letters & 1 == 0 {
        None
    } else if others & others.wrapping_neg() == 1 << likely {
        Some(start + likely)
    } else {
        std::hint::cold_path();
        Some(start + others.trailing_zeros() as usize)
    }
}

/// Where the closing quote is, and whether only printable ASCII without references stands before it.
#[inline(always)]
fn value_end(bytes: &[u8], mut at: usize, quote: u8) -> Option<(usize, bool)> {
    let mut special = 0;
    loop {
        let block = block(bytes, at)?;
        let quotes = equal(block, quote).to_bitmask();
        special |= (!within(block, b' ', b'~') | equal(block, b'&')).to_bitmask()
            & (quotes ^ quotes.wrapping_sub(1));
        if quotes != 0 {
            return Some((at + quotes.trailing_zeros() as usize, special == 0));
        }
        at += 16;
    }
}

#[cfg(test)]
mod tests {
    use super::super::tag;
    use super::*;

    #[test]
    fn a_split_tag_reads_as_a_parsed_one() {
        let parts = [
            " name='a b'",
            " name=\" a\"",
            " time='0.5 '",
            " x=''",
            " y='>\"'",
            " z=\"&lt;é\t\"",
            " line-rate='0123456789abcdef&'",
            " a:b='1'",
            "  c='2'",
            " d = '3'",
            " e",
            " f=4",
            "_g='5'",
            " sixteenlettersplus='6'",
        ];
        let read = |attributes: &[(&str, Value)]| -> Vec<(String, String)> {
            let written = |&(key, value): &(&str, Value)| {
                let mut text = "stale".to_owned();
                value.write_to(&mut text);
                (key.to_owned(), text)
            };
            attributes.iter().map(written).collect()
        };
        let mut split_tags = 0;
        for written in parts.iter().flat_map(|first| parts.map(|second| format!("{first}{second}"))) {
            for end in [">", "/>", " />"] {
                let (text, mut attributes) = (format!("<case{written}{end}{:20}", ""), Attributes::default());
                let Some(Usual { name, count, length, is_empty }) = start_tag(&text, &mut attributes) else {
                    continue;
                };
                assert_eq!((name, length, is_empty), ("case", text.len() - 20, end != ">"), "{text}");
                assert_eq!(read(&attributes[..count]), read(&Vec::from_iter(tag::parse(&written))), "{text}");
                split_tags += 1;
            }
        }
        assert_eq!(split_tags, 7 * 7 * 3);
    }
}
