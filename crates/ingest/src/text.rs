//! Tells text from binary data, and UTF-16 from UTF-8.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::stream::{self, Stream};

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";
const UTF16_LE_BOM: &[u8] = b"\xff\xfe";
const UTF16_BE_BOM: &[u8] = b"\xfe\xff";
const SAMPLE_BYTES: usize = 4096;

/// Formats that get mistaken for logs.
const SIGNATURES: &[Signature] = &[
    (0, b"\x7fELF", "a program"),
    (0, b"\xcf\xfa\xed\xfe", "a program"),
    (0, b"\xca\xfe\xba\xbe", "a program"),
    (0, b"MZ\x90\0", "a program"),
    (0, b"\x89PNG", "an image"),
    (0, b"\xff\xd8\xff", "an image"),
    (0, b"%PDF-", "a PDF document"),
    (0, b"SQLite format 3\0", "a database"),
    (257, b"ustar\0", "a tar archive (unpack it first)"),
    (257, b"ustar  \0", "a tar archive (unpack it first)"),
];

const COMPRESSED: &[Signature] = &[
    (0, b"\x28\xb5\x2f\xfd", "a zstd file (unpack it first)"),
    (0, b"\xfd7zXZ\0", "an xz file (unpack it first)"),
    (4, b"1AY&SY", "a bzip2 file (unpack it first)"),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7z archive (unpack it first)"),
    (0, b"PK\x03\x04", "a zip archive inside another archive (unpack it first)"),
];
pub(super) const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";

/// Where it stands, its bytes, and what to call such a file.
type Signature = (usize, &'static [u8], &'static str);

pub fn binary_format(head: &[u8]) -> Option<&'static str> {
    signature(head).map(|(.., name)| name)
}

pub(super) fn signature(head: &[u8]) -> Option<Signature> {
    among(SIGNATURES, head).or_else(|| among(COMPRESSED, head))
}

pub fn is_compressed(head: &[u8]) -> bool {
    head.starts_with(GZIP_MAGIC) || super::archive::is_zip(head) || among(COMPRESSED, head).is_some()
}

fn among(signatures: &[Signature], head: &[u8]) -> Option<Signature> {
    let found = |offset: usize, signature| head.get(offset..).is_some_and(|rest| rest.starts_with(signature));
    signatures.iter().find(|(offset, signature, _)| found(*offset, signature)).copied()
}

/// A log may hold stray NULs, a legacy code page or a dumped blob; binary data is odd from its start on.
pub fn is_mostly_binary(head: &[u8]) -> bool {
    is_odd(&head[..head.len().min(256)]) && is_odd(head)
}

fn is_odd(bytes: &[u8]) -> bool {
    // A run of NULs counts once: crashes and preallocation leave long ones in real logs.
    let (mut length, mut controls, mut previous) = (0, 0, 1);
    for &byte in bytes {
        if byte != 0 || previous != 0 {
            length += 1;
            controls += usize::from(matches!(byte, 0..=6 | 0x0e..=0x1a | 0x1c..=0x1f));
        }
        previous = byte;
    }
    let invalid: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    controls * 5 > length || (controls * 33 > length && (controls + invalid) * 3 > length)
}

/// Whether the bytes start with a byte-order mark, or are UTF-16 without one.
pub fn needs_decoding(head: &[u8]) -> bool {
    [UTF8_BOM, UTF16_LE_BOM, UTF16_BE_BOM].iter().any(|bom| head.starts_with(bom))
        || missing_bom(head).is_some()
}

/// Gives UTF-8 without a byte-order mark. `stream` starts with `head`.
pub fn decode(head: &[u8], stream: Stream) -> Stream {
    let marked = missing_bom(head).unwrap_or_default().chain(stream);
    Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(marked))
}

/// The mark that UTF-16 text lacks: its ASCII characters leave a NUL in every second byte.
fn missing_bom(head: &[u8]) -> Option<&'static [u8]> {
    if head.starts_with(UTF16_LE_BOM) || head.starts_with(UTF16_BE_BOM) {
        return None;
    }
    let units = head[..head.len().min(SAMPLE_BYTES)].as_chunks::<2>().0;
    let mostly = |ascii: fn(&&[u8; 2]) -> bool| units.iter().filter(ascii).count() * 2 > units.len();
    if mostly(|unit| matches!(unit, [1..=0x7f, 0])) {
        Some(UTF16_LE_BOM)
    } else {
        mostly(|unit| matches!(unit, [0, 1..=0x7f])).then_some(UTF16_BE_BOM)
    }
}

/// Reads a small text file, such as a configuration, in UTF-8 or UTF-16.
pub fn read_text(path: &Path, max_mib: u64) -> io::Result<String> {
    let (head, file) = stream::peek(Box::new(File::open(path)?), SAMPLE_BYTES)?;
    let mut bytes = Vec::new();
    decode(&head, file).take((max_mib << 20) + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_mib << 20 {
        let why = format!("it is larger than the limit of {max_mib} MiB");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = memchr::memchr_iter(b'\n', valid).count() + 1;
        io::Error::new(
            io::ErrorKind::InvalidData,
            format!("line {line} is not UTF-8; save the file as UTF-8"),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_and_foreign_text_is_text() {
        let windows_1251 =
            b"\xee\xf8\xe8\xe1\xea\xe0: \xf4\xe0\xe9\xeb \xed\xe5 \xed\xe0\xe9\xe4\xe5\xed\n".repeat(40);
        let hole = [b"started\n".as_slice(), &[0; 5000], b"error: no\n"].concat();
        let blob =
            ["compiling a module\n".repeat(20).into_bytes(), (0..=255).cycle().take(9000).collect()].concat();
        for text in
            [&windows_1251, &hole, &blob, b"error: \0\0 bad \xff\xfe byte\n".as_slice(), b"\x1b[31mx\x1b[0m"]
        {
            assert!(!is_mostly_binary(text), "{}", text.escape_ascii());
        }
    }

    #[test]
    fn noise_and_nuls_are_binary() {
        let noise: Vec<u8> = (0u32..3000).map(|n| (n.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
        for data in [noise.as_slice(), &[0; 100], b"\0\x01\x02\x03"] {
            assert!(is_mostly_binary(data));
        }
    }
}
