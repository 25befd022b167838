//! Zip archives, read in place: no member is ever written to disk.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::github::{self, Entry};
use super::input::{Input, InputError, Part};
use super::select::{self, Hint};
use super::stream::{Budget, MAX_EXPANDED_BYTES, ReadWith, Stream, past_the_limit};

const MAX_MEMBERS: usize = 100_000;

pub trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

/// Opens the archive. A temporary file lasts as long as its members do.
type Location = Arc<dyn Fn() -> io::Result<Box<dyn Seekable>> + Send + Sync>;

/// Enough of a member's header to stream it on any thread.
pub struct Member {
    archive: Location,
    start: u64,
    stored_size: u64,
    pub size: u64,
    crc: u32,
    method: CompressionMethod,
    encrypted: bool,
    budget: Budget,
}

pub fn is_zip(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06")
}

pub fn list_file(path: &Path, name: &str) -> Result<Vec<Input>, InputError> {
    let path = path.to_owned();
    list(Arc::new(move || Ok(Box::new(File::open(&path)?))), name)
}

/// A zip's index is at its end, so one that arrives on a pipe is copied to a temporary file. That holds
/// secrets, so it has no name, and not even a kill leaves it behind.
pub fn list_pipe(pipe: Stream, name: &str) -> Result<Vec<Input>, InputError> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut Budget::default().limit(pipe), &mut copy)?;
    let file = Arc::new(Mutex::new(copy));
    list(Arc::new(move || Ok(Box::new(SharedFile { file: file.clone(), position: 0 }))), name)
}

/// Reads at a position of its own in a file that cannot be opened again.
struct SharedFile {
    file: Arc<Mutex<File>>,
    position: u64,
}

impl SharedFile {
    fn with<T>(&mut self, act: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let done = act(&mut file)?;
        self.position = file.stream_position()?;
        Ok(done)
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with(|file| file.read(buffer))
    }
}

impl Seek for SharedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.with(|file| file.seek(to))
    }
}

fn list(location: Location, name: &str) -> Result<Vec<Input>, InputError> {
    let budget = Budget::default();
    let entries = entries(location, &format!("{name}/"), &budget)?;
    Ok(github::arrange(entries, &|| budget.clone()))
}

/// The members that may be inputs, each named with `prefix` in front.
pub fn entries(location: Location, prefix: &str, budget: &Budget) -> Result<Vec<Entry>, InputError> {
    let damaged = |error| InputError::Damaged(format!("is a damaged or incomplete zip archive: {error}"));
    let refused = |why: String| InputError::Damaged(format!("is refused: {why}"));
    let mut archive = ZipArchive::new(BufReader::new(location()?)).map_err(damaged)?;
    if archive.len() > MAX_MEMBERS {
        return Err(refused(format!("it has more than {MAX_MEMBERS} members")));
    }
    if archive.has_duplicate_names() {
        return Err(refused("two of its members have the same name; unpack it first".to_owned()));
    }
    let (mut entries, mut declared) = (Vec::new(), 0u64);
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index).map_err(damaged)?;
        let name = file.name().map_err(damaged)?.replace('\\', "/");
        let Some(start) = file.data_start().filter(|_| file.is_file() && is_wanted(&name)) else { continue };
        declared = declared.saturating_add(file.size());
        let member = Member {
            archive: Arc::clone(&location),
            start,
            stored_size: file.compressed_size(),
            size: file.size(),
            crc: file.crc32(),
            method: file.compression(),
            encrypted: file.encrypted(),
            budget: budget.clone(),
        };
        entries.push(Entry { name: format!("{prefix}{name}"), part: Part::Member(member) });
    }
    if declared > MAX_EXPANDED_BYTES {
        return Err(refused(past_the_limit()));
    }
    Ok(entries)
}

fn is_wanted(member_name: &str) -> bool {
    let (folders, file) = member_name.rsplit_once('/').unwrap_or(("", member_name));
    Hint::of(file) != Hint::Ignored && !folders.split('/').any(select::is_pruned)
}

impl Member {
    pub fn open(self) -> io::Result<Stream> {
        if self.encrypted {
            return Err(io::Error::other("it is encrypted"));
        }
        let mut file = (self.archive)()?;
        file.seek(SeekFrom::Start(self.start))?;
        let stored = file.take(self.stored_size);
        let mut content = CrcReader::new(match self.method {
            CompressionMethod::STORE => self.budget.limit(stored),
            CompressionMethod::DEFLATE => self.budget.limit(DeflateDecoder::new(stored)),
            _ => return Err(io::Error::other("it is compressed by another method than deflate")),
        });
        Ok(Box::new(ReadWith(move |buffer: &mut [u8]| match content.read(buffer)? {
            0 if content.crc().sum() != self.crc => Err(io::Error::other("its checksum is wrong")),
            read => Ok(read),
        })))
    }
}
