//! Opens one input: undoes gzip and UTF-16, and looks at its first bytes.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use flate2::read::MultiGzDecoder;

use super::input::{Input, InputError, Part, Skip};
use super::reports::Format;
use super::select::{self, Hint};
use super::stream::{self, Budget, Damage, Stream};
use super::text;

/// How much of an input is looked at to tell its format.
pub(super) const HEAD_BYTES: usize = 64 * 1024;
/// A server that compresses a `.gz` file again makes two layers.
const MAX_GZIP_LAYERS: usize = 3;
/// Rotation by `copytruncate` leaves a hole of NULs at the start of a log.
const MAX_LEADING_NULS: usize = 1 << 30;

/// An input with compression and UTF-16 undone.
pub struct Opened {
    /// The name to show.
    pub name: String,
    /// The report format that its first bytes show; `None` for a log.
    pub format: Option<Format>,
    /// Ends early rather than failing; `damage` then says why.
    pub reader: Stream,
    pub damage: Damage,
    /// What a reader of the report should know about how the input was put together.
    pub notes: Vec<String>,
}

impl Input {
    /// Opens the input if it is a log or a report. Bytes are added to `progress` as they are read.
    pub fn open(self, progress: &Arc<AtomicU64>) -> Result<Opened, InputError> {
        let expected = self.named || matches!(self.hint, Hint::Log | Hint::Report | Hint::Document);
        let could_be_log = expected || self.hint == Hint::Text;
        match self.open_text(progress) {
            Err(InputError::Empty | InputError::Binary(_)) if !expected => {
                Err(InputError::Skipped(Skip::Unrelated))
            }
            Err(_) if !could_be_log => Err(InputError::Skipped(Skip::Unrelated)),
            result => result,
        }
    }

    fn open_text(self, progress: &Arc<AtomicU64>) -> Result<Opened, InputError> {
        let steps = self.parts.len();
        let notes =
            (steps > 1).then(|| format!("joins {steps} step logs; line numbers run through them in order"));
        let damage = Damage::default();
        let raw = stream::counted(Part::open_all(self.parts)?, Arc::clone(progress));
        let (head, reader) = decode(damage.absorb(raw), &self.budget, &damage)?;
        if head.len() < HEAD_BYTES && head.trim_ascii().is_empty() {
            return Err(damage.warning().map_or(InputError::Empty, InputError::Damaged));
        }
        if let Some(what) = text::binary_format(&head) {
            return Err(InputError::Binary(what));
        }
        if text::is_mostly_binary(&head) && !select::has_runner_marks(&head) {
            return Err(InputError::Binary("binary data"));
        }
        let format = select::admit(&self.name, self.hint, self.named, &head).map_err(InputError::Skipped)?;
        Ok(Opened { name: self.name, format, reader, damage, notes: notes.into_iter().collect() })
    }
}

pub(super) fn decode(raw: Stream, budget: &Budget, damage: &Damage) -> io::Result<(Vec<u8>, Stream)> {
    let (mut head, mut reader) = stream::peek(raw, HEAD_BYTES)?;
    for _ in 0..MAX_GZIP_LAYERS {
        if head.starts_with(text::GZIP_MAGIC) {
            (head, reader) =
                stream::peek(damage.absorb(budget.limit(MultiGzDecoder::new(reader))), HEAD_BYTES)?;
        }
    }
    if head.len() == HEAD_BYTES && head.iter().all(|&byte| byte == 0) {
        (head, reader) = stream::peek(skip_nuls(reader)?, HEAD_BYTES)?;
        if head.is_empty() {
            head.push(0);
        }
    }
    if text::needs_decoding(&head) {
        (head, reader) = stream::peek(text::decode(&head, reader), HEAD_BYTES)?;
    }
    Ok((head, reader))
}

fn skip_nuls(mut reader: Stream) -> io::Result<Stream> {
    let (mut chunk, mut skipped) = (vec![0; HEAD_BYTES], 0);
    while skipped < MAX_LEADING_NULS {
        let read = reader.read(&mut chunk)?;
        if read == 0 {
            break;
        }
        if let Some(start) = chunk[..read].iter().position(|&byte| byte != 0) {
            return Ok(Box::new(io::Cursor::new(chunk[start..read].to_vec()).chain(reader)));
        }
        skipped += read;
    }
    Ok(reader)
}
