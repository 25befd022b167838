//! Redacts a whole source on several threads.
//!
//! Each thread reads a chunk and searches its whole lines, while the others do the same with theirs. Then they take
//! turns at the stream, in the order in which they read, so the output is that of one thread.

use std::io::{self, Read, Write};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use hound_util::buffer::ReadBuffer;
use hound_util::sync::lock;

use super::{Chunk, Policy, Stream};

/// Small enough to stay in the processor's cache through all the passes.
const CHUNK: usize = 256 * 1024;
/// More would wait for their turn.
const MAX_THREADS: usize = 4;

#[derive(Debug)]
pub enum CopyError {
    Read(io::Error),
    Write(io::Error),
}

/// The source, and where whoever reads it next will get the stream from. None once the copy has ended.
type Queue<'s, R, W> = Mutex<Option<(R, Receiver<&'s mut Stream<W>>)>>;

impl<W: Write + Send> Stream<W> {
    /// Like [`Self::write`] for all that `source` has. Lines are still written as they arrive.
    pub fn copy(&mut self, source: impl Read + Send) -> Result<(), CopyError> {
        let (policy, (hand_on, first_turn)) = (self.redactor.policy.clone(), mpsc::channel());
        let _ = hand_on.send(self);
        let queue = Mutex::new(Some((source, first_turn)));
        let work = || work(&queue, &policy);
        thread::scope(|threads| {
            let count = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
            let helpers: Vec<_> =
                (1..count).flat_map(|_| thread::Builder::new().spawn_scoped(threads, work)).collect();
            let own = work();
            helpers
                .into_iter()
                .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .fold(own, Result::and)
        })
    }
}

fn work<R: Read, W: Write>(queue: &Queue<R, W>, policy: &Policy) -> Result<(), CopyError> {
    let mut buffer = ReadBuffer::new(CHUNK);
    loop {
        let mut waiting = lock(queue);
        let Some((mut source, turn)) = waiting.take() else { return Ok(()) };
        let length = loop {
            match source.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(length) => break length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(CopyError::Read(error)),
            }
        };
        let (hand_on, next_turn) = mpsc::channel();
        *waiting = Some((source, next_turn));
        drop(waiting);

        let chunk = Chunk::new(&buffer[..length]);
        chunk.search_ahead(policy);
        // A thread that fails hands nothing on, which ends the others.
        let Ok(stream) = turn.recv() else { return Ok(()) };
        stream.write_chunk(&chunk).map_err(CopyError::Write)?;
        let _ = hand_on.send(stream);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Redactor;

    #[test]
    fn the_output_is_that_of_one_thread() {
        let stream = || Stream::new(Redactor::new(&Policy::standard()), Vec::new());
        let part = |at| {
            format!(
                "::add-mask::word{at}x\nsaid word{at}x\n- name: DB_PASSWORD\n  value: Zq8{at}Kd07\n{}\n",
                "fine ".repeat(900)
            )
        };
        let text =
            (0..6 * CHUNK / 4500).map(part).collect::<String>() + &"x ".repeat(CHUNK) + "password=Zq81xKd07";
        let (mut copied, mut written) = (stream(), stream());
        copied.copy(text.as_bytes()).unwrap();
        written.write(text.as_bytes()).unwrap();
        let copied = String::from_utf8(copied.finish().unwrap()).unwrap();
        assert!(
            copied.as_bytes() == written.finish().unwrap()
                && !copied.contains("said word")
                && !copied.contains("Zq8")
        );
    }

    #[test]
    fn a_failed_write_ends_the_copy_of_an_endless_source() {
        let mut room = [0; 100];
        let mut stream = Stream::new(Redactor::new(&Policy::standard()), &mut room[..]);
        assert!(matches!(stream.copy(io::repeat(b'\n')), Err(CopyError::Write(_))));
    }
}
