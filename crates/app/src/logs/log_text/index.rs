//! One pass over a log, which notes where its blocks begin.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use hound_engine::Cleaner;
use hound_ingest::Opened;
use hound_redact::{Context, SecretTracker};

use super::{Extent, LogText};

/// A block is this long, and then goes on to the end of the line. So only its last line can be longer.
pub(super) const BLOCK: u64 = 64 * 1024;
/// The most of a block that is ever read.
pub(super) const KEPT: u64 = 2 * BLOCK;
/// The end of a line that was cut, which may open a private key.
const TAIL: u64 = 256;
const BOM: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub offset: u64,
    pub length: u64,
    pub first_line: u64,
    /// As the lines before it have left it.
    pub context: Context,
    /// A carriage return for a log without any line feed, as in the diagnosis.
    separator: u8,
}

impl Block {
    pub fn split<'a>(&self, raw: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let text = raw.strip_suffix(&[self.separator]).unwrap_or(raw);
        let mut start = 0;
        let ends = memchr::memchr_iter(self.separator, text).chain([text.len()]);
        ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
    }
}

#[derive(Default)]
pub(super) struct Index {
    pub blocks: Vec<Block>,
    pub extent: Extent,
    pub percent: Option<u64>,
}

impl Index {
    /// True too when waiting would be in vain.
    pub fn satisfies(&self, is_enough: &dyn Fn(&Self) -> bool) -> bool {
        self.extent.is_final || is_enough(self)
    }
}

/// Makes the lines of a [`LogText`] known. However it ends, the extent is then final.
pub struct Indexer {
    log: Arc<LogText>,
    opened: Opened,
    /// The text is not in a file as it is, so it is copied to one.
    copies: bool,
    /// The bytes of the input that have been read, and their total.
    progress: (Arc<AtomicU64>, Option<u64>),
}

impl Indexer {
    /// `make` gets the file that has the text, and where the text starts in it.
    pub(super) fn new(
        mut opened: Opened,
        path: Option<&Path>,
        progress: (Arc<AtomicU64>, Option<u64>),
        make: impl FnOnce(File, u64) -> LogText,
    ) -> io::Result<Self> {
        let mut head = Vec::new();
        opened.reader.by_ref().take(BLOCK).read_to_end(&mut head)?;
        let in_place = path.map(|path| in_place(path, &head)).transpose()?.flatten();
        opened.reader = Box::new(Cursor::new(head).chain(opened.reader));
        let copies = in_place.is_none();
        let (file, start) = in_place.map_or_else(|| tempfile::tempfile().map(|copy| (copy, 0)), Ok)?;
        Ok(Self { log: Arc::new(make(file, start)), opened, copies, progress })
    }

    pub(super) fn log(&self) -> Arc<LogText> {
        Arc::clone(&self.log)
    }

    /// Gives the reason if the log is damaged, so that it ends early.
    pub fn run(mut self, cancelled: &AtomicBool) -> io::Result<Option<String>> {
        let log = &*self.log;
        let source = Source { reader: &mut self.opened.reader, copy: self.copies.then_some(log), cancelled };
        let mut reader = BufReader::with_capacity(4 * BLOCK as usize, source);
        let mut next =
            Block { offset: 0, length: 0, first_line: 1, context: Context::default(), separator: b'\n' };
        let mut raw = Vec::new();
        loop {
            let mut block = Block { length: read_block(&mut reader, &mut raw)?, ..next };
            if block.length == 0 {
                return Ok(self.opened.damage.warning());
            }
            if block.offset == 0 && !raw.contains(&b'\n') && reader.fill_buf()?.is_empty() {
                block.separator = b'\r';
            }
            let breaks = memchr::memchr_iter(block.separator, &raw[..raw.len() - 1]).count() as u64;
            (next.offset, next.first_line) = (block.offset + block.length, block.first_line + breaks + 1);
            next.context = read_ahead(&block, &raw, log)?;

            let (read, total) = &self.progress;
            let mut index = log.index();
            index.blocks.push(block);
            index.extent.lines = next.first_line - 1;
            index.percent = total.and_then(|total| (100 * read.load(Ordering::Relaxed)).checked_div(total));
        }
    }
}

impl Drop for Indexer {
    fn drop(&mut self) {
        self.log.index().extent.is_final = true;
    }
}

/// The file, and where `head` starts in it, unless it had to be decoded.
fn in_place(path: &Path, head: &[u8]) -> io::Result<Option<(File, u64)>> {
    let (file, mut own) = (File::open(path)?, Vec::new());
    (&file).take((BOM.len() + head.len()) as u64).read_to_end(&mut own)?;
    let start = if own.starts_with(BOM) { BOM.len() } else { 0 };
    Ok(own[start..].starts_with(head).then_some((file, start as u64)))
}

/// Leaves up to [`KEPT`] bytes in `raw`, and gives the whole length.
fn read_block(reader: &mut impl BufRead, raw: &mut Vec<u8>) -> io::Result<u64> {
    raw.clear();
    reader.by_ref().take(BLOCK - 1).read_to_end(raw)?;
    reader.by_ref().take(KEPT - raw.len() as u64).read_until(b'\n', raw)?;
    let skipped = if raw.ends_with(b"\n") { 0 } else { reader.skip_until(b'\n')? };
    Ok((raw.len() + skipped) as u64)
}

/// Teaches the log's redactor the values that `block` names, and returns what it says about the next block.
fn read_ahead(block: &Block, raw: &[u8], log: &LogText) -> io::Result<Context> {
    let (mut tracker, mut cleaner) = (SecretTracker::resuming(block.context), Cleaner::default());
    for line in block.split(raw) {
        tracker.read(cleaner.clean(line).text);
    }
    if block.length > KEPT {
        let tail = log.read(block.offset + block.length - TAIL, TAIL)?;
        tracker.read(cleaner.clean(&tail).text);
    }
    log.redactor.learn(&tracker.take_masks());
    Ok(tracker.context())
}

/// Ends when it is cancelled, even in the middle of a line.
struct Source<'a, R> {
    reader: R,
    copy: Option<&'a LogText>,
    cancelled: &'a AtomicBool,
}

impl<R: Read> Read for Source<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = if self.cancelled.load(Ordering::Relaxed) { 0 } else { self.reader.read(buffer)? };
        if let Some(log) = self.copy {
            let mut file = log.file();
            let copied = file.seek(SeekFrom::End(0)).and_then(|_| file.write_all(&buffer[..read]));
            copied.map_err(|error| {
                io::Error::other(format!("cannot unpack it to a temporary file: {error}"))
            })?;
        }
        Ok(read)
    }
}
