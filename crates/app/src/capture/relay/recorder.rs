//! Redacts a command's output for its log, and merges the two outputs line by line.
//!
//! The log loses more than the console does, such as addresses, so it has a redactor and a thread of its own. The
//! search for secrets is shared with the console's.

use std::io::{self, Write};
use std::mem;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use hound_redact::{Chunk, Redactor, Stream};
use hound_util::sync::lock;

use super::content::{self, Content};
use super::filter::PARTIAL_LINE;

const QUEUED_CHUNKS: usize = 16;
/// The log gets whole lines, so that the two outputs do not mix within one; but not at any length.
const HELD_LINE: usize = 1 << 20;
/// No redactor sees into compressed data, so binary output is not stored.
const OMISSION: &[u8] = b"[hound: binary output omitted here]\n";

enum Entry {
    Output(Arc<Chunk<Vec<u8>>>, Content),
    /// The rest of this output is binary.
    Omission,
}

pub struct Recorder {
    queue: SyncSender<(usize, Entry)>,
    thread: JoinHandle<()>,
    /// The output that was added last.
    pub last: usize,
}

impl Recorder {
    /// If the log `is_watched`, it gets unfinished lines too. That suits one output only.
    pub fn start(
        redactor: &Redactor,
        sink: Arc<Mutex<dyn Write + Send>>,
        is_watched: bool,
    ) -> io::Result<Self> {
        let (queue, entries) = mpsc::sync_channel(QUEUED_CHUNKS);
        let streams = [(); 2].map(|()| Stream::new(redactor.clone(), Vec::new()));
        let log = Log { sink, held: Default::default(), open_line: None, has_omitted: false };
        let thread = thread::Builder::new().spawn(move || record(&entries, streams, log, is_watched))?;
        Ok(Self { queue, thread, last: 0 })
    }

    /// `index` is 0 or 1, and tells the outputs apart.
    pub fn add(&mut self, index: usize, chunk: &Arc<Chunk<Vec<u8>>>, content: Content) {
        self.last = index;
        let _ = self.queue.send((index, Entry::Output(Arc::clone(chunk), content)));
    }

    pub fn omit_rest(&self, index: usize) {
        let _ = self.queue.send((index, Entry::Omission));
    }

    pub fn finish(self) {
        drop(self.queue);
        let _ = self.thread.join();
    }
}

fn record(
    entries: &Receiver<(usize, Entry)>,
    mut streams: [Stream<Vec<u8>>; 2],
    mut log: Log,
    is_watched: bool,
) {
    let (mut contents, mut unfinished_since) = ([Content::Text; 2], None::<Instant>);
    loop {
        let entry = match unfinished_since {
            Some(_) => entries.recv_timeout(PARTIAL_LINE),
            None => entries.recv().map_err(RecvTimeoutError::from),
        };
        match entry {
            Ok((index, Entry::Output(chunk, content))) => {
                contents[index] = content;
                let _ = streams[index].write_chunk(&chunk);
                let chunk = chunk.bytes();
                log.add(index, &mem::take(streams[index].sink()), content);
                let since = unfinished_since.filter(|_| !chunk.contains(&b'\n'));
                unfinished_since =
                    (is_watched && !chunk.ends_with(b"\n")).then(|| since.unwrap_or_else(Instant::now));
            }
            Ok((index, Entry::Omission)) => {
                contents[index] = Content::KnownFormat;
                log.omit(index);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if unfinished_since.take_if(|since| since.elapsed() >= PARTIAL_LINE).is_some() {
            let _ = streams[0].flush_partial();
            log.add(0, &mem::take(streams[0].sink()), contents[0]);
            log.release(0);
        }
    }
    for (index, stream) in streams.into_iter().enumerate() {
        log.add(index, &stream.finish().unwrap_or_default(), contents[index]);
        log.release(index);
    }
}

struct Log {
    sink: Arc<Mutex<dyn Write + Send>>,
    /// The unfinished line of each output.
    held: [Vec<u8>; 2],
    /// Whose line the log ends in the middle of.
    open_line: Option<usize>,
    /// The log ends with an omission.
    has_omitted: bool,
}

impl Log {
    /// Binary lines are dropped only after redaction, since one may open a private key whose body is text.
    fn add(&mut self, index: usize, redacted: &[u8], content: Content) {
        if matches!(content, Content::Text | Content::Utf16) {
            return self.add_text(index, redacted);
        }
        for line in content::lines(redacted) {
            if content::is_noise(line) { self.omit(index) } else { self.add_text(index, line) }
        }
    }

    fn add_text(&mut self, index: usize, bytes: &[u8]) {
        let (lines, rest) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1));
        if !lines.is_empty() {
            self.release(index);
            self.write(index, lines);
        }
        self.held[index].extend_from_slice(rest);
        if self.held[index].len() > HELD_LINE {
            self.release(index);
        }
    }

    fn omit(&mut self, index: usize) {
        if !self.has_omitted {
            self.add_text(index, OMISSION);
            self.has_omitted = true;
        }
    }

    fn release(&mut self, index: usize) {
        let held = mem::take(&mut self.held[index]);
        if !held.is_empty() {
            self.write(index, &held);
        }
    }

    fn write(&mut self, index: usize, bytes: &[u8]) {
        let mut sink = lock(&self.sink);
        if self.open_line.is_some_and(|owner| owner != index) {
            let _ = sink.write_all(b"\n");
        }
        let _ = sink.write_all(bytes);
        self.open_line = (!bytes.ends_with(b"\n")).then_some(index);
        self.has_omitted = false;
    }
}
