//! Reads a stream in chunks. A long one is read, and unpacked, while a second thread works on what has come.

use std::io::{self, Read};
use std::sync::mpsc;
use std::thread;

use hound_util::buffer::ReadBuffer;

pub const CHUNK: usize = 256 * 1024;
/// A shorter stream is not worth a thread.
const READ_ALONE: usize = 8 * CHUNK;
const CHUNKS_AHEAD: usize = 8;

/// Calls `each` with the stream's bytes, in order, and with what `survey` made of them. That runs on the thread
/// that reads, which would otherwise wait.
pub fn for_each_chunk<T: Send>(
    mut reader: impl Read,
    survey: impl Fn(&[u8]) -> T,
    mut each: impl FnMut(&[u8], T) + Send,
) -> io::Result<()> {
    let (mut chunk, mut total) = (ReadBuffer::new(CHUNK), 0);
    loop {
        let filled = read_some(&mut reader, &mut chunk)?;
        if filled == 0 {
            return Ok(());
        }
        each(&chunk[..filled], survey(&chunk[..filled]));
        total += filled;
        if (READ_ALONE..READ_ALONE + filled).contains(&total)
            && let Some(outcome) = in_tandem(&mut reader, &survey, &mut each)
        {
            return outcome;
        }
    }
}

/// `None` if the system grants no thread.
fn in_tandem<T: Send>(
    reader: &mut impl Read,
    survey: &impl Fn(&[u8]) -> T,
    each: &mut (impl FnMut(&[u8], T) + Send),
) -> Option<io::Result<()>> {
    let (send_full, full) = mpsc::channel::<(ReadBuffer, usize, T)>();
    let (send_empty, empty) = mpsc::channel();
    let work = move || {
        for (chunk, filled, surveyed) in full {
            each(&chunk[..filled], surveyed);
            let _ = send_empty.send(chunk);
        }
    };
    thread::scope(|threads| {
        thread::Builder::new().spawn_scoped(threads, work).ok()?;
        // Both channels close if the worker panics, and the scope then passes that on.
        for mut chunk in (0..CHUNKS_AHEAD).map(|_| ReadBuffer::new(CHUNK)).chain(empty) {
            match read_some(reader, &mut chunk) {
                Ok(0) => break,
                Ok(filled) => {
                    let surveyed = survey(&chunk[..filled]);
                    _ = send_full.send((chunk, filled, surveyed));
                }
                Err(error) => return Some(Err(error)),
            }
        }
        drop(send_full);
        Some(Ok(()))
    })
}

fn read_some(reader: &mut impl Read, chunk: &mut [u8]) -> io::Result<usize> {
    loop {
        match reader.read(chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            other => return other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Broken;

    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk is gone"))
        }
    }

    #[test]
    fn a_long_stream_arrives_whole_and_in_order_before_its_error() {
        let input: Vec<u8> =
            (0..READ_ALONE + 2 * CHUNKS_AHEAD * CHUNK + 7).map(|at| (at % 251) as u8).collect();
        let mut seen = Vec::new();
        for_each_chunk(&input[..], |_| (), |chunk, ()| seen.extend_from_slice(chunk)).unwrap();
        assert!(seen == input);
        seen.clear();
        let error = for_each_chunk(input.chain(Broken), |_| (), |chunk, ()| seen.extend_from_slice(chunk))
            .unwrap_err();
        assert!(seen == input && error.to_string() == "the disk is gone");
    }
}
