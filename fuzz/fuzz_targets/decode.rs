//! The decoder: sniffing, UTF-16, gzip and zip. An input is opened as it is, and again in a wrapping.

#![no_main]

mod harness;

use std::io::{Cursor, Read, Write};
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;
use harness::Dice;
use hound_ingest::InputError;
use hound_ingest::reports::Format;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// Layers of compression may rightly expand to gigabytes.
const MAX_READ: u64 = 4 << 20;

#[derive(Debug, PartialEq)]
struct Decoded {
    format: Option<Format>,
    bytes: Vec<u8>,
    is_damaged: bool,
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| harness::run(input, check));

fn check(input: &[u8], dice: &mut Dice) {
    let name = dice.pick(&["job.log", "report.xml", "report.json", "scan.sarif", "output"]);
    let plain = open(name, input);
    if input.starts_with(b"PK") || input.starts_with(b"\x1f\x8b") {
        return;
    }
    let [Ok(plain)] = plain.as_slice() else { return };
    match dice.below(4) {
        0 => assert_eq!(open(name, &gzip(input)).remove(0).unwrap(), *plain),
        1 => {
            let packed = gzip(input);
            let cut = open(name, &packed[..3 + dice.below(packed.len() - 3)]).remove(0);
            assert!(cut.ok().is_none_or(|cut| cut.is_damaged), "a cut passes for the whole");
        }
        2 => {
            for member in open("logs.zip", &zip(name, input)).into_iter().flatten() {
                assert_eq!(member, *plain);
            }
        }
        _ => {
            let text = String::from_utf8_lossy(input).replace('\u{feff}', "");
            let order = dice.pick(&[u16::to_le_bytes, u16::to_be_bytes]);
            let wide: Vec<u8> = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(order).collect();
            if let Ok(decoded) = open(name, &wide).remove(0) {
                assert_eq!(String::from_utf8(decoded.bytes).unwrap(), text);
            }
        }
    }
}

/// What Hound finds in a file of this name and content.
fn open(name: &str, content: &[u8]) -> Vec<Result<Decoded, InputError>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    let read = |input: hound_ingest::Input| {
        let (opened, mut bytes) = (input.open(&Arc::default())?, Vec::new());
        opened.reader.take(MAX_READ).read_to_end(&mut bytes).expect("damage ends a stream without an error");
        Ok(Decoded { format: opened.format, bytes, is_damaged: opened.damage.warning().is_some() })
    };
    hound_ingest::discover(&[path]).remove(0).inputs.into_iter().map(read).collect()
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn zip(name: &str, content: &[u8]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    archive.write_all(content).unwrap();
    archive.finish().unwrap().into_inner()
}
