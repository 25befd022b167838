//! Walks an XML report, calling a format's reader at each element.
//!
//! `quick-xml` parses the tags. Text is streamed here, because its reader holds a whole text node in memory
//! and rejects bytes that test runners do write. DTDs are skipped, so no entity is ever loaded or expanded.

use std::borrow::Cow;
use std::io::Read;
use std::time::Duration;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use hound_util::simd;
use memchr::{memchr, memmem, memrchr};
use quick_xml::events::attributes::Attributes;
use quick_xml::parser::{ElementParser, Parser};

use super::Stop;
use super::collector::Collector;
use super::input::Input;
use super::limits::{DEPTH, TEXT_END_BYTES, TOKEN_BYTES};
use super::text::{self, Bounded};

/// Room for the longest reference that is decoded, `&#x0010FFFF;`.
const REFERENCE_BYTES: usize = 12;

pub trait XmlReader {
    /// Returns whether `close` wants the text inside the element.
    fn open(&mut self, tag: &Tag, out: &mut Collector) -> bool;
    fn close(&mut self, _end: End, _out: &mut Collector) {}
}

pub struct Tag<'a> {
    /// Without its namespace prefix.
    pub name: &'a str,
    pub parent: &'a str,
    attributes: &'a str,
}

pub struct End<'a> {
    pub name: &'a str,
    pub parent: &'a str,
    pub text: String,
    /// The file stopped inside this element.
    pub cut: bool,
}

/// An attribute's value, still escaped.
pub struct Value<'a>(Cow<'a, str>);

impl Value<'_> {
    /// Like [`Self::text`], keeping the memory of `text`.
    pub fn write_to(&self, text: &mut String) {
        // Most values are names, which need neither decoding nor cleaning.
        let is_special = |bytes| !simd::within(bytes, b'!', b'~') | simd::equal(bytes, b'&');
        let is_plain = match self.0.as_bytes() {
            short if short.len() < 16 => short.iter().all(|&byte| byte.is_ascii_graphic() && byte != b'&'),
            long => simd::position(long, is_special).is_none(),
        };
        if is_plain && self.0.len() <= TEXT_END_BYTES {
            self.0.as_ref().clone_into(text);
        } else {
            *text = self.text();
        }
    }

    pub fn text(&self) -> String {
        if !self.0.contains('&') {
            return text::bounded(&self.0);
        }
        let mut decoded = Bounded::default();
        unescape(self.0.as_bytes(), &mut decoded);
        decoded.finish()
    }

    pub fn number(&self) -> Option<f64> {
        text::decimal(&self.0)
    }

    pub fn seconds(&self) -> Option<Duration> {
        // Every case has a time, nearly always like `0.012`, for which floating point is a detour.
        match *self.0.as_bytes() {
            [whole @ b'0'..=b'9', b'.', ref fraction @ ..]
                if fraction.len() <= 9 && fraction.iter().all(u8::is_ascii_digit) =>
            {
                let digits = fraction.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
                Some(Duration::new((whole - b'0').into(), digits * 10_u32.pow(9 - fraction.len() as u32)))
            }
            _ => text::seconds(self.number()),
        }
    }
}

impl<'a> Tag<'a> {
    pub fn attributes(&self) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        let (mut rest, mut irregular) = (self.attributes, None);
        std::iter::from_fn(move || {
            if irregular.is_none() {
                if rest.is_empty() {
                    return None;
                }
                if let Some((name, value, after)) = regular_attribute(rest) {
                    rest = after;
                    return Some((name, Value(value.into())));
                }
            }
            let attributes = irregular.get_or_insert_with(|| {
                let mut attributes = Attributes::html(rest, 0);
                attributes.with_checks(false);
                attributes
            });
            attributes.find_map(Result::ok).map(|attribute| (attribute.key.0, Value(attribute.value)))
        })
    }

    fn get(&self, name: &str) -> Option<Value<'a>> {
        self.attributes().find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    /// Empty when the attribute is absent.
    pub fn text(&self, name: &str) -> String {
        self.get(name).map(|value| value.text()).unwrap_or_default()
    }

    /// The first of these attributes that has a value.
    pub fn any_text(&self, names: &[&str]) -> String {
        names.iter().map(|name| self.text(name)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.get(name)?.number()
    }

    pub fn count(&self, name: &str) -> Option<u64> {
        self.get(name)?.0.trim().parse().ok()
    }

    /// The sum of those of these attributes that are present.
    pub fn sum(&self, names: &[&str]) -> Option<u64> {
        names.iter().filter_map(|name| self.count(name)).reduce(u64::saturating_add)
    }
}

/// ` name="value"` and what follows it. Nearly every attribute is written just so, and this is twice as fast.
#[inline(always)]
fn regular_attribute(text: &str) -> Option<(&str, &str, &str)> {
    let bytes = text.as_bytes();
    let equals = 1 + bytes.get(1..)?.iter().position(|byte| !byte.is_ascii_alphabetic())?;
    let quote = match (bytes[0], &bytes[equals..]) {
        (b' ', [b'=', quote @ (b'"' | b'\''), ..]) if equals > 1 => *quote,
        _ => return None,
    };
    let end = equals + 2 + find_near(quote, &bytes[equals + 2..])?;
    Some((&text[1..equals], &text[equals + 2..end], &text[end + 1..]))
}

/// For a byte a few words away, where calling `memchr` costs more than the search.
#[inline]
fn find_near(needle: u8, bytes: &[u8]) -> Option<usize> {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let (words, rest) = bytes.as_chunks::<8>();
    let in_word = |(index, word): (usize, &[u8; 8])| {
        let difference = u64::from_le_bytes(*word) ^ (EACH_BYTE * u64::from(needle));
        let zeros = difference.wrapping_sub(EACH_BYTE) & !difference & (EACH_BYTE << 7);
        (zeros != 0).then(|| index * 8 + zeros.trailing_zeros() as usize / 8)
    };
    let in_rest = || Some(words.len() * 8 + rest.iter().position(|&byte| byte == needle)?);
    words.iter().enumerate().find_map(in_word).or_else(in_rest)
}

pub fn read(source: &mut dyn Read, reader: &mut dyn XmlReader, out: &mut Collector) -> Result<(), Stop> {
    let mut head = Vec::new();
    source.take(256).read_to_end(&mut head)?;
    let encoding = declared_encoding(&head);
    let mut source = head.as_slice().chain(source);
    let mut decoded;
    let text: &mut dyn Read = if encoding.is_none() && head.first() == Some(&b'<') {
        &mut source
    } else {
        decoded = DecodeReaderBytesBuilder::new().encoding(encoding).utf8_passthru(true).build(&mut source);
        &mut decoded
    };
    let mut walk = Walk { input: Input::new(text), open: Open::default() };
    let ended = walk.run(reader, out);
    while !walk.open.elements.is_empty() {
        walk.open.pop(true, reader, out);
    }
    ended
}

/// A legacy encoding named by the declaration. UTF-16 has been undone by now, whatever that says.
fn declared_encoding(head: &[u8]) -> Option<&'static Encoding> {
    let declaration = head.trim_ascii_start().strip_prefix(b"<?xml")?;
    let attributes = std::str::from_utf8(&declaration[..memmem::find(declaration, b"?>")?]).ok()?;
    let label = Tag { name: "", parent: "", attributes }.text("encoding");
    Encoding::for_label(label.as_bytes()).filter(|found| found.output_encoding() != encoding_rs::UTF_8)
}

/// The elements that have started and not ended.
#[derive(Default)]
struct Open {
    /// Their names, end to end.
    names: String,
    /// Where each name starts, and whether the element has an entry in `texts`.
    elements: Vec<(usize, bool)>,
    texts: Vec<Bounded>,
}

impl Open {
    fn innermost(&self) -> &str {
        self.elements.last().map_or("", |&(start, _)| &self.names[start..])
    }

    fn push(&mut self, name: &str, wanted: bool) {
        self.elements.push((self.names.len(), wanted));
        self.names.push_str(name);
        if wanted {
            self.texts.push(Bounded::default());
        }
    }

    fn pop(&mut self, cut: bool, reader: &mut dyn XmlReader, out: &mut Collector) {
        let Some((start, wanted)) = self.elements.pop() else { return };
        let text = self.texts.pop_if(|_| wanted).map(Bounded::finish).unwrap_or_default();
        let parent = self.elements.last().map_or("", |&(from, _)| &self.names[from..start]);
        reader.close(End { name: &self.names[start..], parent, text, cut }, out);
        self.names.truncate(start);
    }
}

/// The first `>` of a short tag, if it has one sort of quotes and all of them are closed by then.
fn usual_tag_end(bytes: &[u8]) -> Option<usize> {
    // Counting bits is slow without an instruction for it, and the parity of all is that of their XOR.
    let (mut doubles, mut singles, mut odd) = (0, 0, 0);
    for start in (0..bytes.len().min(256)).step_by(16) {
        let block = simd::load(bytes, start);
        let ends = simd::equal(block, b'>').to_bitmask();
        let before_end = ends.wrapping_sub(1) & !ends;
        let [double, single] = [b'"', b'\''].map(|quote| simd::equal(block, quote).to_bitmask() & before_end);
        (doubles, singles, odd) = (doubles | double, singles | single, odd ^ double ^ single);
        if ends != 0 {
            let is_closed = doubles.min(singles) == 0 && odd.count_ones() % 2 == 0;
            return is_closed.then_some(start + ends.trailing_zeros() as usize);
        }
    }
    None
}

/// The length of the element's end tag, if `bytes` start with its usual form.
#[inline]
fn end_tag_of(name: &str, bytes: &[u8]) -> Option<usize> {
    let rest = bytes.strip_prefix(b"</").filter(|_| !name.is_empty())?;
    rest.strip_prefix(name.as_bytes())?.starts_with(b">").then_some(name.len() + 3)
}

/// A start tag's name without its namespace prefix, and its attributes.
#[inline]
fn split_name(content: &str) -> (&str, &str) {
    let bytes = content.as_bytes();
    let first = simd::position(bytes, |bytes| simd::within(bytes, 0, b' ') | simd::equal(bytes, b':'));
    if let Some(space) = first.filter(|&at| bytes[at] == b' ') {
        return content.split_at(space);
    }
    let (name, attributes) =
        content.split_at(bytes.iter().position(u8::is_ascii_whitespace).unwrap_or(bytes.len()));
    (&name[local_start(name.as_bytes())..], attributes)
}

fn local_start(name: &[u8]) -> usize {
    name.iter().rposition(|&byte| byte == b':').map_or(0, |colon| colon + 1)
}

struct Walk<'a> {
    input: Input<&'a mut dyn Read>,
    open: Open,
}

impl Walk<'_> {
    fn run(&mut self, reader: &mut dyn XmlReader, out: &mut Collector) -> Result<(), Stop> {
        let mut has_root = false;
        while self.text()? {
            match self.input.peek(9)? {
                [b'<', b'!', b'-', b'-', ..] => self.section(4, b"-->", false)?,
                [b'<', b'!', b'[', b'C', b'D', b'A', b'T', b'A', b'[', ..] => {
                    self.section(9, b"]]>", true)?
                }
                [b'<', b'?', ..] => self.section(2, b"?>", false)?,
                [b'<', b'!', ..] => self.declaration()?,
                [b'<', b'/' | b'_' | b'a'..=b'z' | b'A'..=b'Z' | 0x80.., ..] => {
                    self.tag(reader, out)?;
                    has_root = true;
                }
                [b'<'] => return Err(self.cut_off()),
                _ => self.keep(1, false),
            }
        }
        if has_root && self.open.elements.is_empty() { Ok(()) } else { Err(self.cut_off()) }
    }

    fn cut_off(&self) -> Stop {
        Stop::CutOff(match self.open.innermost() {
            "" => "inside a tag".to_owned(),
            name => format!("inside <{name:.40}>"),
        })
    }

    /// Consumes text, handing it to the innermost element that wants it.
    fn keep(&mut self, length: usize, escaped: bool) {
        let bytes = &self.input.bytes()[..length];
        match self.open.texts.last_mut() {
            Some(text) if escaped => unescape(bytes, text),
            Some(text) => text.push(bytes),
            None => {}
        }
        self.input.consume(length);
    }

    /// Reads up to the next `<`; false if the file ends first.
    fn text(&mut self) -> Result<bool, Stop> {
        loop {
            let bytes = self.input.bytes();
            if bytes.first() == Some(&b'<') {
                return Ok(true);
            }
            if bytes.starts_with(b"\n<") && self.open.texts.is_empty() {
                self.input.consume(1);
                return Ok(true);
            }
            let found = memchr(b'<', bytes);
            let unsure = || memrchr(b'&', bytes).filter(|at| bytes.len() - at < REFERENCE_BYTES);
            let length = found.or_else(unsure).unwrap_or(bytes.len());
            if self.open.elements.is_empty() && bytes[..length].iter().any(u8::is_ascii_alphanumeric) {
                return Err(Stop::Corrupt(format!(
                    "text outside the document, after byte {}",
                    self.input.offset
                )));
            }
            self.keep(length, true);
            if found.is_none() && !self.input.more()? {
                return Ok(false);
            }
        }
    }

    /// A comment, CDATA section or processing instruction.
    fn section(&mut self, opener: usize, closer: &[u8], is_text: bool) -> Result<(), Stop> {
        self.input.consume(opener);
        loop {
            let found = memmem::find(self.input.bytes(), closer);
            let length = found.unwrap_or(self.input.bytes().len().saturating_sub(closer.len()));
            if is_text {
                self.keep(length, false)
            } else {
                self.input.consume(length)
            }
            if found.is_some() {
                self.input.consume(closer.len());
                return Ok(());
            }
            if !self.input.more()? {
                return Err(self.cut_off());
            }
        }
    }

    /// Skips `<!DOCTYPE …>`. Of one with an internal subset, only the start: its parts then come here in turn.
    fn declaration(&mut self) -> Result<(), Stop> {
        let head = self.input.peek(1024)?;
        let subset = memchr::memchr2(b'[', b'>', head).filter(|&at| head[at] == b'[');
        let end = match subset {
            Some(bracket) => bracket,
            None => self.tag_end()?,
        };
        self.input.consume(end + 1);
        Ok(())
    }

    /// The index of the `>` that ends the tag at the front of the input.
    fn tag_end(&mut self) -> Result<usize, Stop> {
        if let Some(end) = usual_tag_end(self.input.bytes()) {
            return Ok(end);
        }
        let (mut parser, mut searched) = (ElementParser::default(), 0);
        loop {
            if let Some(at) = parser.feed(&self.input.bytes()[searched..]) {
                return Ok(searched + at);
            }
            searched = self.input.bytes().len();
            if searched > TOKEN_BYTES {
                return Err(Stop::Limit(format!("a tag is longer than {} MiB", TOKEN_BYTES >> 20)));
            }
            if !self.input.more()? {
                return Err(self.cut_off());
            }
        }
    }

    fn tag(&mut self, reader: &mut dyn XmlReader, out: &mut Collector) -> Result<(), Stop> {
        if let Some(length) = end_tag_of(self.open.innermost(), self.input.bytes()) {
            self.open.pop(false, reader, out);
            self.input.consume(length);
            return Ok(());
        }
        let mut end = self.tag_end()?;
        let content = &self.input.bytes()[1..end];
        if let Some(name) = content.strip_prefix(b"/") {
            let name = name[local_start(name)..].trim_ascii_end();
            if self.open.elements.is_empty() || name != self.open.innermost().as_bytes() {
                let (name, at) = (String::from_utf8_lossy(name), self.input.offset);
                return Err(Stop::Corrupt(format!("unexpected </{name:.40}> at byte {at}")));
            }
            self.open.pop(false, reader, out);
        } else if self.open.elements.len() == DEPTH {
            return Err(Stop::Limit(format!("elements nest more than {DEPTH} deep")));
        } else {
            let empty = content.strip_suffix(b"/");
            let content = text::lossy(empty.unwrap_or(content));
            let (name, attributes) = split_name(&content);
            let parent = self.open.innermost();
            let wanted = reader.open(&Tag { name, parent, attributes }, out);
            // Most tests passed, and their elements are empty in one of two spellings.
            match if empty.is_some() { Some(0) } else { end_tag_of(name, &self.input.bytes()[end + 1..]) } {
                Some(length) => {
                    reader.close(End { name, parent, text: String::new(), cut: false }, out);
                    end += length;
                }
                None => self.open.push(name, wanted),
            }
        }
        self.input.consume(end + 1);
        Ok(())
    }
}

/// Decodes character references and XML's five entities. Anything else after `&` stays as it is.
fn unescape(mut bytes: &[u8], into: &mut Bounded) {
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
