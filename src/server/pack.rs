//! Redacts an artifact as it is read, into a gzip or zip file in memory that is diagnosed like the original.

use std::io::{self, BufReader, BufWriter, Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use hound_ingest::InputError;
use hound_ingest::unpack::{self, Content, Stream, Unpacked};
use hound_redact as redact;
use hound_redact::{Redacted, Redactor, document};
use serde::{Deserialize, Serialize};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::error::{ApiError, Code};

/// How many times its limit an artifact may hold once it is unpacked.
const MAX_EXPANSION: u64 = 32;
const CHUNK: usize = 64 << 10;

pub struct Packer {
    redactor: Redactor,
    limit_mib: u32,
    /// Bytes that may still be unpacked.
    left: u64,
}

pub fn too_large(limit_mib: u32) -> ApiError {
    let why =
        format!("the artifact is larger than {limit_mib} MiB (--max-artifact-mib), compressed if it came so");
    Code::ArtifactTooLarge.because(why)
}

impl Packer {
    pub fn new(redactor: Redactor, limit_mib: u32) -> Self {
        Self { redactor, limit_mib, left: (u64::from(limit_mib) << 20) * MAX_EXPANSION }
    }

    /// As in a report, a path keeps what only looks like an address.
    pub fn name(&mut self, path: String) -> Redacted {
        #[derive(Serialize, Deserialize)]
        struct Named {
            path: String,
        }
        self.redactor.seal(Named { path }).map(|named| named.path.clone())
    }

    /// With an exit code, even nothing or binary data is a command's log.
    pub fn pack(&mut self, name: &str, raw: Stream, has_exit_code: bool) -> Result<Vec<u8>, ApiError> {
        let (magic, raw) = unpack::peek(raw, 4).map_err(|error| bad(name, error))?;
        if unpack::is_zip(&magic) {
            return self.archive(name, raw);
        }
        let file = unpack::unpack(name, raw).map_err(|error| bad(name, error))?;
        let refusal = match file.content {
            Content::Empty => Some(file.damage.warning().map_or(InputError::Empty, InputError::Damaged)),
            Content::Binary(what, _) => Some(InputError::Binary(what)),
            _ => None,
        };
        if let Some(error) = refusal.filter(|_| !has_exit_code) {
            return Err(bad(name, error));
        }
        let mut gzip = GzEncoder::new(self.room(), Compression::fast());
        self.redact(name, file, &mut gzip)?;
        Ok(gzip.finish().map_err(|error| self.failed(name, error))?.bytes)
    }

    /// A zip's index is at its end, so the whole is held in memory.
    fn archive(&mut self, name: &str, mut raw: Stream) -> Result<Vec<u8>, ApiError> {
        let mut whole = self.room();
        io::copy(&mut raw, &mut whole).map_err(|error| self.failed(name, error))?;
        self.zip(name, unpack::members(whole.bytes).map_err(|error| bad(name, error))?)
    }

    pub fn zip(
        &mut self,
        name: &str,
        members: impl Iterator<Item = (String, io::Result<Stream>)>,
    ) -> Result<Vec<u8>, ApiError> {
        let mut zip = ZipWriter::new_stream(self.room());
        let options = SimpleFileOptions::default().compression_level(Some(1)).large_file(true);
        for (member, raw) in members {
            let shown = format!("{name}/{member}");
            let file =
                raw.and_then(|raw| unpack::unpack(&member, raw)).map_err(|error| bad(&shown, error))?;
            zip.start_file(self.name(member), options).map_err(|error| self.failed(&shown, error.into()))?;
            self.redact(&shown, file, &mut zip)?;
        }
        Ok(zip.finish().map_err(|error| self.failed(name, error.into()))?.into_inner().bytes)
    }

    fn redact(&mut self, name: &str, file: Unpacked, out: &mut dyn Write) -> Result<(), ApiError> {
        let (redactor, mut bounded) = (self.redactor.clone(), file.reader.take(self.left + 1));
        let (mut input, mut out) =
            (BufReader::with_capacity(CHUNK, &mut bounded), BufWriter::new(Unflushed(out)));
        let written = match file.content {
            Content::Empty => Ok(()),
            Content::Binary(_, stand_in) => out.write_all(&stand_in),
            Content::Lines => lines(redactor, &mut input, &mut out),
            Content::Json => document::json(redactor, &mut input, &mut out),
            Content::Xml => document::xml(redactor, &mut input, &mut out),
        };
        written.and_then(|()| out.flush()).map_err(|error| self.failed(name, error))?;
        self.left = bounded.limit().checked_sub(1).ok_or_else(|| {
            let most = u64::from(self.limit_mib) * MAX_EXPANSION;
            Code::ArtifactTooLarge.because(format!("{name}: the artifact unpacks to more than {most} MiB"))
        })?;
        // Packed anew, it would look whole, and what was lost might be the failure.
        file.damage.warning().map_or(Ok(()), |damage| Err(bad(name, damage)))
    }

    fn room(&self) -> Room {
        Room { bytes: Vec::new(), limit: (self.limit_mib as usize) << 20 }
    }

    fn failed(&self, name: &str, error: io::Error) -> ApiError {
        if error.kind() == io::ErrorKind::StorageFull { too_large(self.limit_mib) } else { bad(name, error) }
    }
}

fn bad(name: &str, why: impl std::fmt::Display) -> ApiError {
    Code::InvalidInput.because(format!("{name}: {why}"))
}

fn lines(redactor: Redactor, input: &mut dyn io::BufRead, out: &mut dyn Write) -> io::Result<()> {
    let mut stream = redact::Stream::new(redactor, out);
    while let chunk @ [_, ..] = input.fill_buf()? {
        let length = chunk.len();
        stream.write(chunk)?;
        input.consume(length);
    }
    stream.finish().map(drop)
}

/// A buffer that fails rather than grow past its limit.
struct Room {
    bytes: Vec<u8>,
    limit: usize,
}

impl Write for Room {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.limit {
            // A zip writer finishes when it is dropped, and prints to standard error if it cannot.
            self.limit = usize::MAX;
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Each flush would end a compressor's block.
struct Unflushed<'a>(&'a mut dyn Write);

impl Write for Unflushed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
