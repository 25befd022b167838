//! Walks a JSON report, building only the small pieces that a format's reader asks for.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;

use super::Stop;
use super::collector::Collector;
use super::input::Input;
use super::json_value::{Item, Json, Skip};
use super::limits::{TOKEN_BYTES, TRAILER_BYTES};
use super::sniff::is_runner_line;

/// As much as is sniffed.
const PREAMBLE_BYTES: u64 = 64 * 1024;

/// A reader's own name for a part of the document.
pub type Place = &'static str;

/// The place of the document itself.
pub const ROOT: Place = "root";
/// The key under which an array's elements are routed.
pub const ELEMENT: &str = "[]";

pub enum Route {
    /// Go through the object or array, routing each of its parts.
    Enter(Place),
    /// Build the value and hand it to `take`.
    Take(Place),
    Skip,
}

pub trait JsonReader {
    fn route(&mut self, parent: Place, key: &str) -> Route;
    fn take(&mut self, place: Place, value: Json, out: &mut Collector);
    /// Called at the end of each entered object or array, even if the file stops inside it.
    fn leave(&mut self, _place: Place, _out: &mut Collector) {}
    /// Bulky fields that no taken value needs.
    fn unused(&self) -> &'static [&'static str] {
        &[]
    }
}

/// Where the document starts. A report redirected from standard output may follow what npm or the tests printed.
pub fn document_start(head: &[u8]) -> usize {
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
    memchr::memmem::find(head, b"\n{").filter(|_| !text.starts_with(b"{")).map_or(0, |at| at + 1)
}

pub fn read(source: &mut dyn Read, reader: &mut dyn JsonReader, out: &mut Collector) -> Result<(), Stop> {
    let mut head = Vec::new();
    source.take(PREAMBLE_BYTES).read_to_end(&mut head)?;
    let (preamble, start) = head.split_at(document_start(&head));
    out.stray.push(preamble);
    let trailer = walk(&mut start.chain(source), reader, out)?;
    check_trailer(trailer.trim_ascii(), out)
}

/// Returns the text after the document.
pub fn walk(
    source: &mut dyn Read,
    reader: &mut dyn JsonReader,
    out: &mut Collector,
) -> Result<Vec<u8>, Stop> {
    let unbroken = Cell::new(0);
    let mut valid = DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).build(source);
    let mended = Mended { input: Input::new(&mut valid), ready: 0, unbroken: &unbroken };
    let mut buffered = BufReader::new(mended);
    let mut parser = serde_json::Deserializer::from_reader(&mut buffered);
    let walked = Walk { place: ROOT, reader, out, unbroken: &unbroken }.deserialize(&mut parser);
    walked.map_err(|error| match error.classify() {
        Category::Eof => Stop::CutOff(format!("at line {}, column {}", error.line(), error.column())),
        Category::Io if unbroken.get() > TOKEN_BYTES as isize => {
            Stop::Limit(format!("a string is longer than {} MiB", TOKEN_BYTES >> 20))
        }
        Category::Io => Stop::Io(error.into()),
        Category::Data => Stop::Limit(error.to_string()),
        Category::Syntax if error.to_string().starts_with("recursion limit") => {
            Stop::Limit("values nest more than 128 deep".to_owned())
        }
        Category::Syntax => Stop::Corrupt(error.to_string()),
    })?;
    let mut trailer = Vec::new();
    buffered.take(TRAILER_BYTES as u64 + 1).read_to_end(&mut trailer)?;
    if trailer.len() > TRAILER_BYTES {
        return Err(Stop::Limit(format!("more than {} MiB of text follows the report", TRAILER_BYTES >> 20)));
    }
    Ok(trailer)
}

/// Other output may follow a report, as SimpleCov's follows RSpec's. A second report or the rest of a
/// job's log may hold a failure, though.
fn check_trailer(text: &[u8], out: &mut Collector) -> Result<(), Stop> {
    if String::from_utf8_lossy(text).lines().any(is_runner_line) {
        return Err(Stop::Corrupt("a job's log follows the end of the report".to_owned()));
    }
    if text.first().is_some_and(|first| b"{}],:\"".contains(first)) || document_start(text) > 0 {
        return Err(Stop::Corrupt("more JSON follows the end of the report".to_owned()));
    }
    if !text.is_empty() {
        out.warn("text follows the report, and is no part of it");
        out.stray.push(text);
    }
    Ok(())
}

/// Replaces the escapes of lone surrogates, which JavaScript writes and `serde_json` refuses.
struct Mended<'a> {
    input: Input<&'a mut dyn Read>,
    /// Bytes at the front of the input that are already mended.
    ready: usize,
    unbroken: &'a Cell<isize>,
}

/// `\ud83d\ude00`
const PAIR_BYTES: usize = 12;

impl Read for Mended<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.unbroken.get() > TOKEN_BYTES as isize {
            return Err(io::ErrorKind::InvalidData.into());
        }
        if self.ready == 0 {
            let is_last = self.input.peek(PAIR_BYTES)?.len() < PAIR_BYTES;
            self.ready = mend(self.input.bytes_mut(), is_last);
        }
        let count = self.ready.min(into.len());
        into[..count].copy_from_slice(&self.input.bytes()[..count]);
        self.input.consume(count);
        self.ready -= count;
        self.unbroken.set(self.unbroken.get().saturating_add_unsigned(count));
        Ok(count)
    }
}

/// Returns how many bytes are done: all but an escape that may go on in the next ones.
pub fn mend(bytes: &mut [u8], is_last: bool) -> usize {
    let unit = |bytes: &[u8], at: usize| {
        let hex = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(hex).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(skipped) = bytes.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += skipped;
        if !is_last && bytes.len() - at < PAIR_BYTES {
            return at;
        }
        match (unit(bytes, at), unit(bytes, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += 6,
            (Some(0xD800..=0xDFFF), _) => bytes[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
        at += 2;
    }
    bytes.len()
}

struct Walk<'a, 'c> {
    place: Place,
    reader: &'a mut dyn JsonReader,
    out: &'a mut Collector<'c>,
    unbroken: &'a Cell<isize>,
}

/// One field or element of the value that `walk` is in.
struct Part<'w, 'a, 'c> {
    walk: &'w mut Walk<'a, 'c>,
    key: &'w str,
}

impl<'de> DeserializeSeed<'de> for Part<'_, '_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        let Walk { place, reader, out, unbroken } = self.walk;
        match reader.route(place, self.key) {
            Route::Enter(place) => Walk { place, reader: *reader, out, unbroken }.deserialize(parser),
            Route::Take(place) => {
                let item =
                    Item { unused: reader.unused(), values: &Cell::new(0), unbroken }.deserialize(parser)?;
                reader.take(place, item, out);
                Ok(())
            }
            Route::Skip => Skip(unbroken).deserialize(parser),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        self.unbroken.set(0);
        parser.deserialize_any(self)
    }
}

impl Walk<'_, '_> {
    fn each_part<E>(mut self, mut next: impl FnMut(&mut Self) -> Result<Option<()>, E>) -> Result<(), E> {
        let ended = loop {
            match next(&mut self) {
                Ok(Some(())) => {}
                ended => break ended,
            }
        };
        self.reader.leave(self.place, self.out);
        ended.map(|_| ())
    }
}

/// A scalar where a reader expects an object or array, such as `"runs": null`, is passed over.
impl<'de> Visitor<'de> for Walk<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<(), A::Error> {
        self.each_part(|walk| seq.next_element_seed(Part { walk, key: ELEMENT }))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        self.each_part(|walk| {
            map.next_key::<String>()?.map(|key| map.next_value_seed(Part { walk, key: &key })).transpose()
        })
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }
}
