//! Walks an XML report, calling a format's reader at each element.
//!
//! `quick-xml` parses the tags that are not [`usual`]. Text is streamed here, because its reader holds a whole text node in memory
//! and rejects bytes that test runners do write. DTDs are skipped, so no entity is ever loaded or expanded.

mod escapes;
mod tag;
mod usual;

use std::io::Read;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::{memchr, memmem, memrchr};
use quick_xml::parser::{ElementParser, Parser};

use super::Stop;
use super::collector::Collector;
use super::input::Input;
use super::limits::{ATTRIBUTES, DEPTH, TEXT_END_BYTES, TOKEN_BYTES};
use super::text::{self, Bounded};
use escapes::{REFERENCE_BYTES, unescape};
pub use tag::Tag;
use usual::Usual;

/// How much is checked to be UTF-8 at a time, for the usual tags in it. No value in it is long enough to be shortened.
const WINDOW: usize = 2048;
const _: () = assert!(WINDOW <= TEXT_END_BYTES);

pub trait XmlReader {
    /// Returns whether `close` wants the text inside the element.
    fn open(&mut self, tag: &Tag, out: &mut Collector) -> bool;
    fn close(&mut self, _end: End, _out: &mut Collector) {}
}

pub struct End<'a> {
    pub name: &'a str,
    pub parent: &'a str,
    pub text: String,
    /// The file stopped inside this element.
    pub cut: bool,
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
    let written = std::str::from_utf8(&declaration[..memmem::find(declaration, b"?>")?]).ok()?;
    let label =
        Tag { name: "", parent: "", attributes: &tag::parse(written).collect::<Vec<_>>() }.text("encoding");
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

    /// Starts an element, and ends it too if it `is_empty`.
    #[inline(always)]
    fn push(&mut self, tag: Tag, is_empty: bool, reader: &mut dyn XmlReader, out: &mut Collector) {
        let (name, parent) = (tag.name, self.innermost());
        let wanted = reader.open(&Tag { parent, ..tag }, out);
        if is_empty {
            return reader.close(End { name, parent, text: String::new(), cut: false }, out);
        }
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

/// The length of the element's end tag, if `bytes` start with its usual form.
#[inline]
fn end_tag_of(name: &str, bytes: &[u8]) -> Option<usize> {
    let rest = bytes.strip_prefix(b"</").filter(|_| !name.is_empty())?;
    // A comparison of a known length needs no call.
    let after =
        if name == "testcase" { rest.strip_prefix(b"testcase") } else { rest.strip_prefix(name.as_bytes()) };
    after?.starts_with(b">").then_some(name.len() + 3)
}

/// A start tag's name without its namespace prefix, and its attributes.
fn split_name(content: &str) -> (&str, &str) {
    let (name, attributes) =
        content.split_at(content.find(|c: char| c.is_ascii_whitespace()).unwrap_or(content.len()));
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
                    if !self.usual_tags(reader, out) {
                        self.tag(reader, out)?;
                    }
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
        // The input may hold more than was asked for, and how much must not decide anything.
        const REACH: usize = 1024;
        let head = self.input.peek(REACH)?;
        let head = &head[..head.len().min(REACH)];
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

    /// Reads tags for as long as they are usual, and no text between them is wanted. False if the first is not.
    fn usual_tags(&mut self, reader: &mut dyn XmlReader, out: &mut Collector) -> bool {
        let window = &self.input.bytes()[..self.input.bytes().len().min(WINDOW)];
        let window = str::from_utf8(window).or_else(|error| str::from_utf8(&window[..error.valid_up_to()]));
        let window = window.unwrap_or_default();
        let (mut rest, mut attributes) = (window, usual::Attributes::default());
        while self.open.elements.len() < DEPTH {
            if let Some(Usual { name, count, length, is_empty }) = usual::start_tag(rest, &mut attributes) {
                // Most tests passed, and their elements are empty in one of two spellings.
                let end_tag = if is_empty { Some(0) } else { end_tag_of(name, &rest.as_bytes()[length..]) };
                let tag = Tag { name, parent: "", attributes: &attributes[..count] };
                self.open.push(tag, end_tag.is_some(), reader, out);
                rest = &rest[length + end_tag.unwrap_or(0)..];
            } else if let Some(length) = end_tag_of(self.open.innermost(), rest.as_bytes()) {
                self.open.pop(false, reader, out);
                rest = &rest[length..];
            } else {
                break;
            }
            if self.open.texts.is_empty() {
                rest = rest.trim_ascii_start();
            }
        }
        let length = window.len() - rest.len();
        self.input.consume(length);
        length > 0
    }

    fn tag(&mut self, reader: &mut dyn XmlReader, out: &mut Collector) -> Result<(), Stop> {
        let end = self.tag_end()?;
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
            let (name, written) = split_name(&content);
            let attributes: Vec<_> = tag::parse(written).take(ATTRIBUTES + 1).collect();
            if attributes.len() > ATTRIBUTES {
                return Err(Stop::Limit(format!("a tag has more than {ATTRIBUTES} attributes")));
            }
            self.open.push(Tag { name, parent: "", attributes: &attributes }, empty.is_some(), reader, out);
        }
        self.input.consume(end + 1);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use crate::reports::{Format, read};

    #[test]
    fn a_tag_with_too_many_attributes_is_refused() {
        let damage = |count| {
            let text = format!("<testsuite><testcase name='a'{}/></testsuite>", " x=''".repeat(count));
            read(Format::Junit, &mut text.as_bytes(), &mut |_| {}).incomplete
        };
        assert_eq!(damage(super::ATTRIBUTES - 1), None);
        assert!(format!("{:?}", damage(super::ATTRIBUTES)).contains("more than 100000 attributes"));
    }

    #[test]
    fn a_long_declaration_reads_the_same_in_any_pieces() {
        let text = format!("<testsuite><!DOCTYPE {} \"[</testsuite>", "x".repeat(2000));
        let (head, rest) = text.as_bytes().split_at(1500);
        let whole = read(Format::Junit, &mut text.as_bytes(), &mut |_| {});
        assert!(whole.incomplete.is_some());
        assert_eq!(whole, read(Format::Junit, &mut head.chain(rest), &mut |_| {}));
    }
}
