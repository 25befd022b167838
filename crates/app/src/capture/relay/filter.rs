//! Masks the secrets in what is passed on, and leaves binary data alone.
//!
//! Everything goes through the redactor, and only a change needs a decision. A program may be reading data
//! that merely begins with text, as a self-extracting script does. So the first change on its pipe is held
//! back for a moment, in both forms:
//!
//! ```text
//! password=hunter2Xq81     held, with what follows it
//! ^@^A^B…                  binary data follows: the original goes out
//! ```
//!
//! If nothing binary follows, the masked form goes out, and later changes are not held.

use std::mem;
use std::time::{Duration, Instant};

use hound_redact::{Chunk, Stream};

use super::content::{self, Content};
use super::outlet::Reader;

/// How long an unfinished line waits for its end before what is safe of it is shown.
pub const PARTIAL_LINE: Duration = Duration::from_millis(30);
/// After this silence, someone is probably waiting for the rest, as for the end of a prompt.
const STALLED: Duration = Duration::from_millis(100);
/// The silence that ends a keystroke's echo, or a message of a binary protocol.
pub const PAUSE: Duration = Duration::from_millis(5);
const HELD_TIME: Duration = Duration::from_millis(500);
const HELD_BYTES: usize = 4 << 20;

pub struct Filter {
    /// None once all passes unchanged.
    stream: Option<Stream<Vec<u8>>>,
    reader: Reader,
    content: Content,
    /// What the stream has been given and has not written yet.
    unwritten: Vec<u8>,
    unfinished_since: Option<Instant>,
    /// When the last bytes came, while a pause may still release some.
    quiet_since: Option<Instant>,
    in_binary_line: bool,
    held: Option<Held>,
    ready: Vec<u8>,
    has_changed: bool,
}

struct Held {
    original: Vec<u8>,
    masked: Vec<u8>,
    since: Instant,
}

impl Filter {
    pub fn new(stream: Stream<Vec<u8>>, reader: Reader) -> Self {
        Self {
            stream: Some(stream),
            reader,
            content: Content::Text,
            unwritten: Vec::new(),
            unfinished_since: None,
            quiet_since: None,
            in_binary_line: false,
            held: None,
            ready: Vec::new(),
            has_changed: false,
        }
    }

    /// `content` is that of the whole stream, with this chunk.
    pub fn take(&mut self, shared: &Chunk<impl AsRef<[u8]>>, content: Content) {
        let chunk = shared.bytes();
        self.content = content;
        let is_data = match self.reader {
            Reader::Program => matches!(content, Content::Binary | Content::KnownFormat),
            Reader::Log => content == Content::KnownFormat,
            Reader::Person => false,
        };
        let Some(stream) = self.stream.as_mut().filter(|_| !is_data) else {
            self.stream = None;
            self.release_original();
            self.ready.append(&mut self.unwritten);
            return self.ready.extend_from_slice(chunk);
        };
        self.unwritten.extend_from_slice(chunk);
        let _ = stream.write_chunk(shared);
        self.collect();
        let (now, is_unfinished) = (Instant::now(), !self.unwritten.is_empty());
        let since = self.unfinished_since.filter(|_| !chunk.contains(&b'\n'));
        self.unfinished_since = is_unfinished.then_some(since.unwrap_or(now));
        self.quiet_since = is_unfinished.then_some(now);
        if self.held.as_ref().is_some_and(|held| held.original.len() > HELD_BYTES) {
            self.release_masked();
        }
    }

    /// Lets go of what has waited long enough. A program that `echoes_keys` must be seen to the last letter.
    pub fn tick(&mut self, echoes_keys: impl FnOnce() -> bool) {
        let is_past = |since: Option<Instant>, time| since.is_some_and(|since| since.elapsed() >= time);
        if is_past(self.quiet_since, PAUSE) && (self.is_data_line(&self.unwritten) || echoes_keys()) {
            (self.quiet_since, self.unfinished_since) = (None, None);
            self.flush(Stream::flush_all);
        } else if is_past(self.quiet_since, STALLED) {
            (self.quiet_since, self.unfinished_since) = (None, None);
            self.flush(Stream::flush_stalled);
        } else if is_past(self.unfinished_since, PARTIAL_LINE) {
            self.unfinished_since = None;
            self.flush(Stream::flush_partial);
        }
        if is_past(self.held.as_ref().map(|held| held.since), HELD_TIME) {
            self.release_masked();
        }
    }

    /// False once the stream has turned out to be data.
    pub fn masks(&self) -> bool {
        self.stream.is_some()
    }

    /// Whether [`Self::tick`] may have something to do soon.
    pub fn is_waiting(&self) -> bool {
        self.stream.is_some() && (self.quiet_since.is_some() || self.held.is_some())
    }

    pub fn finish(&mut self) {
        if let Some(Ok(masked)) = self.stream.take().map(Stream::finish) {
            let original = mem::take(&mut self.unwritten);
            self.choose(&original, &masked);
        }
        self.release_masked();
    }

    /// Stops in the middle of the stream, and gives the bytes that another filter has to go on with.
    #[cfg(unix)]
    pub fn suspend(&mut self) -> Vec<u8> {
        self.release_masked();
        self.stream = None;
        mem::take(&mut self.unwritten)
    }

    /// Reads what another filter has passed on already, since it may announce a secret that is yet to come.
    #[cfg(unix)]
    pub fn recall(&mut self, passed_on: &[u8]) {
        if let Some(stream) = &mut self.stream {
            let _ = stream.write(passed_on).and_then(|()| stream.flush_all());
            stream.sink().clear();
            self.unwritten = passed_on[passed_on.len() - stream.unwritten()..].to_vec();
        }
    }

    pub fn take_ready(&mut self) -> Vec<u8> {
        mem::take(&mut self.ready)
    }

    pub fn has_changed(&self) -> bool {
        self.has_changed
    }

    fn flush(&mut self, flush: fn(&mut Stream<Vec<u8>>) -> std::io::Result<()>) {
        self.stream.as_mut().map(flush);
        self.collect();
    }

    fn collect(&mut self) {
        let Some(stream) = &mut self.stream else { return };
        let masked = mem::take(stream.sink());
        let written = self.unwritten.len().saturating_sub(stream.unwritten());
        if written > 0 {
            let rest = self.unwritten.split_off(written);
            let original = mem::replace(&mut self.unwritten, rest);
            self.choose(&original, &masked);
        }
    }

    /// The redactor keeps the count of lines, so the two forms can be compared line by line.
    fn choose(&mut self, original: &[u8], masked: &[u8]) {
        if self.content == Content::Utf16 || !self.in_binary_line && !content::has_controls(original) {
            return self.add(original, masked);
        }
        let mut masked_lines = content::lines(masked);
        for line in content::lines(original) {
            let (masked, is_data) = (masked_lines.next().unwrap_or_default(), self.is_data_line(line));
            self.in_binary_line = is_data && !line.ends_with(b"\n");
            if self.held.is_some() && content::is_dense(line) {
                self.release_original();
            }
            self.add(line, if is_data { line } else { masked });
        }
    }

    /// What a person or a log gets is masked even around a NUL, as in `cat /proc/self/environ`.
    fn is_data_line(&self, line: &[u8]) -> bool {
        self.in_binary_line
            || match (self.reader, self.content) {
                (_, Content::Utf16) | (Reader::Log | Reader::Person, Content::Text) => false,
                (Reader::Program, _) => content::is_binary(line),
                (Reader::Log | Reader::Person, _) => content::is_noise(line),
            }
    }

    fn add(&mut self, original: &[u8], shown: &[u8]) {
        let differs = original != shown;
        if differs && self.reader == Reader::Program && !self.has_changed && self.held.is_none() {
            self.held = Some(Held { original: Vec::new(), masked: Vec::new(), since: Instant::now() });
        }
        if let Some(held) = &mut self.held {
            held.original.extend_from_slice(original);
            held.masked.extend_from_slice(shown);
        } else {
            self.has_changed |= differs;
            self.ready.extend_from_slice(shown);
        }
    }

    fn release_original(&mut self) {
        if let Some(mut held) = self.held.take() {
            self.ready.append(&mut held.original);
        }
    }

    fn release_masked(&mut self) {
        if let Some(mut held) = self.held.take() {
            self.has_changed = true;
            self.ready.append(&mut held.masked);
        }
    }
}
