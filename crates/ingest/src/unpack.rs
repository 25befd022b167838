//! Undoes zip, gzip and UTF-16 for bytes that are in no file, so that they can be redacted before they are in one.

use std::io::{self, Cursor};
use std::sync::Arc;

pub use super::archive::is_zip;
pub use super::stream::{ReadWith, Stream, peek};

use super::input::{InputError, Part};
use super::reports::{self, Format, Sniffed};
use super::stream::{Budget, Damage};
use super::{archive, open, select, text};

const NULS: [u8; 16] = [0; 16];

pub enum Content {
    Empty,
    /// What it is, and bytes that are taken for the same but hold nothing of it.
    Binary(&'static str, Vec<u8>),
    Lines,
    Json,
    Xml,
}

pub struct Unpacked {
    pub content: Content,
    pub reader: Stream,
    pub damage: Damage,
}

/// The members of a zip archive that may be inputs, by name. Each is opened when its turn comes.
pub fn members(zip: Vec<u8>) -> Result<impl Iterator<Item = (String, io::Result<Stream>)>, InputError> {
    let zip: Arc<[u8]> = zip.into();
    let entries =
        archive::entries(Arc::new(move || Ok(Box::new(Cursor::new(zip.clone())))), "", &Budget::default())?;
    Ok(entries.into_iter().map(|entry| (entry.name, Part::open_all(vec![entry.part]))))
}

pub fn unpack(name: &str, raw: Stream) -> io::Result<Unpacked> {
    let damage = Damage::default();
    let (head, reader) = open::decode(damage.absorb(raw), &Budget::default(), &damage)?;
    Ok(Unpacked { content: content(name, &head), reader, damage })
}

fn content(name: &str, head: &[u8]) -> Content {
    if let Some((offset, bytes, what)) = text::signature(head) {
        return Content::Binary(what, [&vec![0; offset], bytes].concat());
    }
    if head.len() < open::HEAD_BYTES && head.trim_ascii().is_empty() {
        return Content::Empty;
    }
    if text::is_mostly_binary(head) && !select::has_runner_marks(head) {
        return Content::Binary("binary data", NULS.into());
    }
    let first = head.trim_ascii_start().first();
    match reports::sniff_file(name.trim_end_matches(".gz"), head) {
        None | Some(Sniffed::Report(Format::Tap | Format::Lcov | Format::GoCover | Format::SurefireDump)) => {
            Content::Lines
        }
        _ if first == Some(&b'<') => Content::Xml,
        _ => Content::Json,
    }
}
