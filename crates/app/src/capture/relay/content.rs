//! Tells text from binary data while it arrives.
//!
//! The start of a stream usually settles it, but not always: a Git bundle opens with lines of text, and a log
//! may hold a stray NUL or a dumped blob. So a stream counts as binary only on good evidence, and the lines
//! of any other are judged one by one.

pub use hound_ingest::controls::has_controls;
use hound_ingest::controls::is_control;
use hound_ingest::{binary_format, is_compressed};
use memchr::memmem;
use serde::{Deserialize, Serialize};

/// Holds every signature. That of tar lies furthest in.
const HEAD_BYTES: usize = 512;
/// No log holds this much binary data by accident.
const MUCH_BINARY: usize = 64 * 1024;
/// Fewer control characters in a line may be strays.
const MANY_CONTROLS: usize = 3;
const SHORTEST_UTF16_LINE: usize = 8;
/// The digits of a cpio header, in its shortest form.
const CPIO_HEADER: usize = 76;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// Perhaps with some binary lines.
    #[default]
    Text,
    Utf16,
    /// It opened with binary data, or has held much.
    Binary,
    /// It opened with the signature of a file format, such as tar or gzip.
    KnownFormat,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sniffer {
    content: Content,
    head: Vec<u8>,
    binary_bytes: usize,
}

impl Sniffer {
    pub fn content(&self) -> Content {
        self.content
    }

    pub fn take(&mut self, chunk: &[u8]) {
        if self.head.len() < HEAD_BYTES && matches!(self.content, Content::Text | Content::Binary) {
            self.head.extend(chunk.iter().take(HEAD_BYTES - self.head.len()));
            self.content = by_head(&self.head).unwrap_or(self.content);
        }
        if self.content == Content::Text && has_controls(chunk) {
            self.binary_bytes += lines(chunk).filter(|line| is_dense(line)).map(<[u8]>::len).sum::<usize>();
            // The files in a tar archive can be text of any length.
            let holds_tar =
                [&b"ustar\0"[..], b"ustar  \0"].iter().any(|magic| memmem::find(chunk, magic).is_some());
            if holds_tar || self.binary_bytes >= MUCH_BINARY {
                self.content = Content::Binary;
            }
        }
    }
}

fn by_head(head: &[u8]) -> Option<Content> {
    let first_line = lines(head).next()?;
    let is_cpio = head.starts_with(b"0707")
        && head.get(..CPIO_HEADER).is_some_and(|header| header.iter().all(u8::is_ascii_hexdigit));
    let has_mark = head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff");
    if binary_format(head).is_some() || is_compressed(head) || is_cpio || head.starts_with(b"!<arch>\n") {
        Some(Content::KnownFormat)
    } else if has_mark || first_line.len() >= SHORTEST_UTF16_LINE && is_utf16(first_line) {
        Some(Content::Utf16)
    } else {
        is_dense(first_line).then_some(Content::Binary)
    }
}

pub fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

/// It has a NUL, as the output of `find -print0` does, or it is noise.
pub fn is_binary(line: &[u8]) -> bool {
    line.contains(&0) && !is_utf16(line) || is_noise(line)
}

/// Too binary for a stray byte in text to explain it.
pub fn is_dense(line: &[u8]) -> bool {
    let controls = || line.iter().filter(|&&byte| is_control(byte)).count();
    is_noise(line) || is_binary(line) && controls() >= MANY_CONTROLS
}

/// Text in no encoding: a legacy code page is not UTF-8 either, but it has no control characters.
pub fn is_noise(line: &[u8]) -> bool {
    has_controls(line) && str::from_utf8(line).is_err() && !is_utf16(line)
}

/// Its ASCII characters leave a NUL in every second byte.
fn is_utf16(line: &[u8]) -> bool {
    let nuls = memchr::memchr_iter(0, line).count();
    nuls * 3 >= line.len()
        && memmem::find(line, b"\0\0").is_none()
        && !line.iter().any(|&byte| byte != 0 && is_control(byte))
}
