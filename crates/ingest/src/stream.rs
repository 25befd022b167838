//! Reader adapters: peeking, joining, counting, and surviving damage.

use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

pub type Stream = Box<dyn Read + Send>;

/// The most that one compressed file may expand to, all its members and layers together.
pub const MAX_EXPANDED_BYTES: u64 = 16 << 30;

/// Takes up to `limit` bytes from the front, and gives back a stream that still starts with them.
pub fn peek(mut stream: Stream, limit: usize) -> io::Result<(Vec<u8>, Stream)> {
    let mut head = Vec::with_capacity(limit);
    stream.by_ref().take(limit as u64).read_to_end(&mut head)?;
    let again = Cursor::new(head.clone());
    // A terminal would wait for a second end of input if it were asked again.
    let stream: Stream = if head.len() < limit { Box::new(again) } else { Box::new(again.chain(stream)) };
    Ok((head, stream))
}

/// What is left of [`MAX_EXPANDED_BYTES`]. Clones share it.
#[derive(Debug, Clone)]
pub struct Budget(Arc<AtomicU64>);

impl Default for Budget {
    fn default() -> Self {
        Self(Arc::new(MAX_EXPANDED_BYTES.into()))
    }
}

impl Budget {
    pub fn limit(&self, mut stream: impl Read + Send + 'static) -> Stream {
        let left = Arc::clone(&self.0);
        Box::new(ReadWith(move |buffer: &mut [u8]| {
            let read = stream.read(buffer)?;
            left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(read as u64))
                .map(|_| read)
                .map_err(|_| io::Error::other(past_the_limit()))
        }))
    }
}

pub fn past_the_limit() -> String {
    format!("it expands past the limit of {} GiB", MAX_EXPANDED_BYTES >> 30)
}

/// Why a stream ended early. Known only once the stream has been read to its end.
#[derive(Debug, Clone, Default)]
pub struct Damage(Arc<OnceLock<String>>);

impl Damage {
    pub fn warning(&self) -> Option<String> {
        self.0.get().cloned()
    }

    /// Ends the stream at its first error, so that what came before is still diagnosed.
    pub(super) fn absorb(&self, mut stream: Stream) -> Stream {
        let (damage, mut ended) = (self.clone(), false);
        Box::new(ReadWith(move |buffer: &mut [u8]| {
            if ended {
                return Ok(0);
            }
            match stream.read(buffer) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => {
                    ended = true;
                    damage.0.get_or_init(|| match error.kind() {
                        io::ErrorKind::UnexpectedEof => {
                            "is cut short: its compressed data ends early".to_owned()
                        }
                        _ => format!("could be read only in part: {error}"),
                    });
                    Ok(0)
                }
                result => result,
            }
        }))
    }
}

/// Adds the bytes that pass to `counter`.
pub fn counted(mut stream: Stream, counter: Arc<AtomicU64>) -> Stream {
    Box::new(ReadWith(move |buffer: &mut [u8]| {
        stream.read(buffer).inspect(|&read| _ = counter.fetch_add(read as u64, Ordering::Relaxed))
    }))
}

/// A closure as a reader.
pub struct ReadWith<F>(pub F);

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for ReadWith<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() { Ok(0) } else { self.0(buffer) }
    }
}

/// Streams one after the other, each opened when its turn comes and each ending a line.
pub struct Joined<I> {
    current: Option<Stream>,
    rest: I,
    line_open: bool,
}

impl<I> Joined<I> {
    pub fn new(streams: I) -> Self {
        Self { current: None, rest: streams, line_open: false }
    }
}

impl<I: Iterator<Item = io::Result<Stream>>> Read for Joined<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            let read = self.current.as_mut().map_or(Ok(0), |stream| stream.read(buffer))?;
            if read > 0 {
                self.line_open = buffer[read - 1] != b'\n';
                return Ok(read);
            }
            self.current = self.rest.next().transpose()?;
            if self.current.is_none() {
                break;
            }
            if std::mem::take(&mut self.line_open) {
                buffer[0] = b'\n';
                return Ok(1);
            }
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_streams_never_share_a_line() {
        let parts = ["a", "", "b\n", "c"].map(|text| Ok(Box::new(text.as_bytes()) as Stream));
        assert_eq!(io::read_to_string(Joined::new(parts.into_iter())).unwrap(), "a\nb\nc");
    }

    #[test]
    fn an_endless_expansion_stops_at_the_shared_limit_and_says_so() {
        let (budget, damage) = (Budget(Arc::new(100_000.into())), Damage::default());
        io::copy(&mut budget.limit(io::repeat(b'x').take(60_000)), &mut io::sink()).unwrap();
        let read = io::copy(&mut damage.absorb(budget.limit(io::repeat(b'x'))), &mut io::sink()).unwrap();
        assert!(read <= 40_000);
        assert!(damage.warning().unwrap().contains("past the limit"));
    }
}
