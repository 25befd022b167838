//! XML: text, attributes, CDATA sections and comments.

use std::io::{self, BufRead, Write};
use std::ops::Range;

use quick_xml::parser::{ElementParser, Parser};

use super::{NAMES, Unescape, Values, name, names_setting, read_to};
use crate::Redactor;

const ESCAPES: Option<(u8, Unescape)> = Some((b'&', unescape));
const CDATA: &str = "![CDATA[";
/// How each kind of markup that is no tag begins and ends, between `<` and `>`.
const SECTIONS: [(&str, &str); 3] = [(CDATA, "]]"), ("!--", "--"), ("?", "?")];

pub fn xml(redactor: Redactor, input: &mut dyn BufRead, out: &mut dyn Write) -> io::Result<()> {
    let mut walk = Walk { values: Values::new(redactor), element: String::new(), out };
    let mut token = Vec::new();
    loop {
        token.clear();
        let has_markup = read_text(input, &mut token)?;
        walk.out.write_all(&walk.values.value(&walk.element, &token, ESCAPES))?;
        if !has_markup {
            return Ok(());
        }
        token.clear();
        walk.out.write_all(b"<")?;
        if read_markup(input, &mut token)? {
            walk.markup(&token)?;
            walk.out.write_all(b">")?;
        } else {
            // The file is cut off, and a reader may still take what is there.
            return walk.out.write_all(&walk.values.value("", &token, ESCAPES));
        }
    }
}

/// Reads past the `<` that begins the next markup. Test runners do write others unescaped.
fn read_text(input: &mut dyn BufRead, token: &mut Vec<u8>) -> io::Result<bool> {
    while read_to(input, *b"<<", token)?.is_some() {
        match input.fill_buf()?.first() {
            Some(b'!' | b'?' | b'/' | b'_' | b'a'..=b'z' | b'A'..=b'Z' | 0x80..) => return Ok(true),
            _ => token.push(b'<'),
        }
    }
    Ok(false)
}

/// Reads past the `>` that ends it; false if the file ends first.
fn read_markup(input: &mut dyn BufRead, token: &mut Vec<u8>) -> io::Result<bool> {
    let (mut parser, mut fed) = (ElementParser::default(), 0);
    while read_to(input, *b">>", token)?.is_some() {
        let has_ended = match section(token) {
            Some((opener, closer)) => token[opener.len()..].ends_with(closer.as_bytes()),
            None => parser.feed(&token[fed..]).or_else(|| parser.feed(b">")).is_some(),
        };
        if has_ended {
            return Ok(true);
        }
        token.push(b'>');
        fed = token.len();
    }
    Ok(false)
}

fn section(markup: &[u8]) -> Option<(&'static str, &'static str)> {
    SECTIONS.into_iter().find(|(opener, _)| markup.starts_with(opener.as_bytes()))
}

struct Walk<'a> {
    values: Values,
    /// The element that the last tag opened, if it opened one.
    element: String,
    out: &'a mut dyn Write,
}

impl Walk<'_> {
    fn markup(&mut self, markup: &[u8]) -> io::Result<()> {
        let Some((opener, closer)) = section(markup) else { return self.tag(markup) };
        let text = self.values.value(&self.element, &markup[opener.len()..markup.len() - closer.len()], None);
        self.out.write_all(opener.as_bytes())?;
        let mut copied = 0;
        // A placeholder before `]>` would end the section.
        for at in memchr::memmem::find_iter(&text, "]]>").filter(|_| opener == CDATA) {
            self.out.write_all(&text[copied..at + 2])?;
            write!(self.out, "]]><{CDATA}")?;
            copied = at + 2;
        }
        self.out.write_all(&text[copied..])?;
        self.out.write_all(closer.as_bytes())
    }

    fn tag(&mut self, tag: &[u8]) -> io::Result<()> {
        let opens = !tag.starts_with(b"/") && !tag.ends_with(b"/");
        let element = tag.split(u8::is_ascii_whitespace).next().filter(|_| opens);
        self.element = name(element.unwrap_or_default());
        let attributes = attributes(tag);
        // The name may follow the value.
        if let Some((_, range)) = attributes.iter().find(|(field, _)| names_setting(field)) {
            self.values.setting = name(&tag[range.clone()]);
        }
        let mut copied = 0;
        for (field, range) in attributes {
            self.between_values(&tag[copied..range.start])?;
            copied = range.end;
            self.out.write_all(&self.values.value(&field, &tag[range], ESCAPES))?;
        }
        self.between_values(&tag[copied..])
    }

    /// Names, as a rule; but `<ann@example.com>` in unescaped output reads as a tag too.
    fn between_values(&mut self, bytes: &[u8]) -> io::Result<()> {
        let quotes =
            |bytes: &mut dyn Iterator<Item = &u8>| bytes.take(1).filter(|it| b"\"'".contains(it)).count();
        let start = quotes(&mut bytes.iter());
        let end = bytes.len() - quotes(&mut bytes[start..].iter().rev());
        let text = self.values.value(NAMES, &bytes[start..end], None);
        [&bytes[..start], &text, &bytes[end..]].into_iter().try_for_each(|part| self.out.write_all(part))
    }
}

/// Each quoted value, with the word before it.
fn attributes(tag: &[u8]) -> Vec<(String, Range<usize>)> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(quote) = memchr::memchr2(b'"', b'\'', &tag[from..]).map(|at| from + at)
        && let Some(end) = memchr::memchr(tag[quote], &tag[quote + 1..]).map(|at| quote + 1 + at)
    {
        let mut words = tag[from..quote].rsplit(|&byte| byte == b'=' || byte.is_ascii_whitespace());
        found.push((name(words.find(|word| !word.is_empty()).unwrap_or_default()), quote + 1..end));
        from = end + 1;
    }
    found
}

fn unescape(text: &[u8]) -> Option<(u32, usize)> {
    let end = text.iter().take(12).position(|&byte| byte == b';')?;
    let reference = str::from_utf8(&text[1..end]).ok()?;
    let code = match (reference.strip_prefix("#x"), reference.strip_prefix('#')) {
        (Some(digits), _) => u32::from_str_radix(digits, 16).ok()?,
        (None, Some(digits)) => digits.parse().ok()?,
        (None, None) => quick_xml::escape::resolve_xml_entity(reference)?.chars().next()?.into(),
    };
    Some((code, end + 1))
}
