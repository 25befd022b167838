//! Redacts bytes as they arrive.

use std::io::{self, Write};

use super::find::shape::{is_word, reads_as_words, run_start, runs};
use super::plain::{self, Plain};
use super::search::{Chunk, Search};
use super::{Context, Redactor, find, masks};

/// The most that is searched at once, and the longest line that is searched in one piece.
const WINDOW: usize = 1 << 20;
/// The end of a longer line waits for the next piece, so that a secret across the cut is seen whole.
const OVERLAP: usize = 1 << 16;
/// A shorter start of a token gives little away.
const TELLING_PART: usize = 7;
/// How much of what has been written is kept, because a name there may announce a secret.
const REMEMBERED: usize = 1 << 12;
/// Stands for the next write: text that would complete most secrets, and close a quoted one.
const PROBES: [&str; 2] =
    ["Zx9Qw7Lm2Kp4Rt6Vb8Nc3Hd5Jf1Gs0Yz7Xq9Wk2M\"'</", "4F7A9C2E6B3D5F7A4C2E6B3D7F5A2C4E"];

/// Writes what it is given to `W`, line for line, with only the secrets changed.
#[derive(Debug)]
pub struct Stream<W> {
    pub(super) redactor: Redactor,
    sink: W,
    context: Context,
    /// The unfinished line, of which the first `written` bytes have gone to the sink.
    line: Vec<u8>,
    written: usize,
    /// A secret longer than the window has been replaced, and the rest of it is still arriving.
    in_long_secret: bool,
    passes_masks: bool,
    output: Vec<u8>,
}

impl<W: Write> Stream<W> {
    pub fn new(redactor: Redactor, sink: W) -> Self {
        let (line, output) = (Vec::new(), Vec::new());
        Self {
            redactor,
            sink,
            context: Context::default(),
            line,
            written: 0,
            in_long_secret: false,
            passes_masks: false,
            output,
        }
    }

    /// For a sink that a runner listens to: a line such as `::add-mask::VALUE` passes intact, so that the
    /// runner learns the value too. The value is masked in later lines either way.
    pub fn passing_masks(self) -> Self {
        Self { passes_masks: true, ..self }
    }

    /// Writes and flushes the lines that `chunk` completes.
    pub fn write(&mut self, chunk: &[u8]) -> io::Result<()> {
        for piece in chunk.chunks(WINDOW) {
            let piece = self.skip_long_secret(piece);
            let before = self.line.len();
            self.line.extend_from_slice(piece);
            if let Some(newline) = memchr::memrchr(b'\n', piece) {
                self.write_lines(before + newline + 1)?;
            }
            if self.line.len() - self.written > WINDOW {
                self.write_part_of_long_line()?;
            }
        }
        Ok(())
    }

    /// Like [`Self::write`], for bytes that may have been searched already.
    pub fn write_chunk(&mut self, chunk: &Chunk<impl AsRef<[u8]>>) -> io::Result<()> {
        let [head, lines, tail] = chunk.parts();
        self.write(head)?;
        if !lines.is_empty() {
            self.write_whole(lines, chunk.search(&self.redactor.policy))?;
        }
        self.write(tail)
    }

    /// Writes the unfinished line, such as a prompt, up to where a secret may be starting. Call it when
    /// the source goes quiet.
    pub fn flush_partial(&mut self) -> io::Result<()> {
        self.flush_to_last_word(is_harmless)
    }

    /// Like [`Self::flush_partial`] after a longer silence. Someone is then probably waiting for the last word,
    /// as in `Connect to db.example.com:5432?`, so it takes more to hold that back.
    pub fn flush_stalled(&mut self) -> io::Result<()> {
        self.flush_to_last_word(|word| !may_be_cut_credential(word))
    }

    /// Writes all of the unfinished line, with what is known to be secret so far masked.
    pub fn flush_all(&mut self) -> io::Result<()> {
        if self.may_flush() { self.write_up_to(self.line.len()) } else { Ok(()) }
    }

    fn flush_to_last_word(&mut self, may_show: fn(&[u8]) -> bool) -> io::Result<()> {
        if !self.may_flush() || self.context.needs_whole_line() {
            return Ok(());
        }
        let end = if self.redactor.policy.is_enabled() { self.safe_end(may_show) } else { self.line.len() };
        self.write_up_to(end)
    }

    fn may_flush(&self) -> bool {
        self.unwritten() > 0 && !(self.passes_masks && masks::may_become_command(&self.line))
    }

    /// How many of the bytes that it was given are still waiting.
    pub fn unwritten(&self) -> usize {
        self.line.len() - self.written
    }

    pub fn sink(&mut self) -> &mut W {
        &mut self.sink
    }

    /// Writes the last line, which has no line break.
    pub fn finish(mut self) -> io::Result<W> {
        self.write_lines(self.line.len())?;
        Ok(self.sink)
    }

    fn write_lines(&mut self, end: usize) -> io::Result<()> {
        let mut line = std::mem::take(&mut self.line);
        let sent = self.write_whole(&line[..end], &Search::new(&self.redactor.policy, &line[..end]));
        line.drain(..end);
        self.line = line;
        sent
    }

    /// `lines` take the place of the unfinished line.
    fn write_whole(&mut self, lines: &[u8], search: &Search) -> io::Result<()> {
        let mut spans = self.redactor.complete(lines, search, &mut self.context, true);
        if self.passes_masks && !spans.is_empty() {
            let commands = find::lines(lines).filter(|(_, line)| masks::is_command(line));
            let commands: Vec<_> = commands.map(|(start, line)| start..start + line.len()).collect();
            spans.retain(|span| {
                let next = commands.get(commands.partition_point(|line| line.end <= span.range.start));
                next.is_none_or(|line| line.start > span.range.start)
            });
        }
        self.redactor.replace(lines, self.written..lines.len(), &spans, &mut self.output);
        self.written = 0;
        self.send()
    }

    fn write_part_of_long_line(&mut self) -> io::Result<()> {
        let spans = self.redactor.tentative_spans(&self.line, self.context);
        let mut end = self.line.len() - OVERLAP;
        if let Some(across) = spans.iter().find(|span| span.range.contains(&end)) {
            end = across.range.end;
            self.in_long_secret = end == self.line.len();
        }
        self.redactor.replace(&self.line, self.written..end, &spans, &mut self.output);
        self.mark_written(end);
        self.send()
    }

    fn skip_long_secret<'a>(&mut self, piece: &'a [u8]) -> &'a [u8] {
        if !self.in_long_secret {
            return piece;
        }
        let end = piece.iter().position(|&byte| byte <= b' ' || b"\"'<>&,;".contains(&byte));
        self.in_long_secret = end.is_none();
        &piece[end.unwrap_or(piece.len())..]
    }

    /// Writes the unfinished line up to `end`, or up to a secret that lies across `end`.
    fn write_up_to(&mut self, end: usize) -> io::Result<()> {
        let spans = self.redactor.tentative_spans(&self.line, self.context);
        let end = spans.iter().find(|span| span.range.contains(&end)).map_or(end, |span| span.range.start);
        if end > self.written {
            self.redactor.replace(&self.line, self.written..end, &spans, &mut self.output);
            self.mark_written(end);
        }
        self.send()
    }

    fn mark_written(&mut self, end: usize) {
        let forgotten = end.saturating_sub(REMEMBERED);
        self.line.drain(..forgotten);
        self.written = end - forgotten;
    }

    /// How much of the unfinished line no further text can turn into a secret.
    fn safe_end(&self, may_show: fn(&[u8]) -> bool) -> usize {
        let complete = plain::unfinished_code(&self.line).unwrap_or(self.line.len());
        let plain = Plain::new(&self.line[..complete]);
        let text = plain.text(&self.line[..complete]);
        let word = run_start(text, text.len(), usize::MAX, |byte| !byte.is_ascii_whitespace());
        let mut end = if may_show(&text[word..]) { text.len() } else { word };
        end = end.min(self.redactor.unfinished_value(text));
        for probe in PROBES {
            let spans = self.redactor.tentative_spans(&[text, probe.as_bytes()].concat(), self.context);
            let growing = spans.iter().find(|span| span.range.end >= text.len());
            end = growing.map_or(end, |span| end.min(span.range.start));
        }
        plain.raw_offset(end)
    }

    fn send(&mut self) -> io::Result<()> {
        let sent = self.sink.write_all(&self.output).and_then(|()| self.sink.flush());
        self.output.clear();
        sent
    }
}

/// Whether a line's last word is prose or a progress mark, rather than the start of a token, URL or address.
fn is_harmless(word: &[u8]) -> bool {
    let is_dotted_name = word.windows(3).any(|three| {
        three[0].is_ascii_alphanumeric() && b".:".contains(&three[1]) && three[2].is_ascii_alphanumeric()
    });
    let is_progress = word.iter().all(|byte| b".FEsxX".contains(byte))
        || word.last().is_some_and(|byte| b"%])".contains(byte)) && word.len() <= 12;
    let is_prose = runs(word, |byte| byte.is_ascii_alphanumeric())
        .all(|run| is_word(&word[run.clone()]) && reads_as_words(&word[run]));
    let is_address = word.contains(&b'@') || word.windows(2).any(|pair| pair == b":/");
    !is_address && (is_progress || is_prose && !is_dotted_name)
}

/// Whether a line's last word ends in a URL's password or in a token, which only its end would give away.
fn may_be_cut_credential(word: &[u8]) -> bool {
    let authority = memchr::memmem::rfind(word, b"://").map(|at| &word[at + 3..]);
    let is_in_password =
        authority.is_some_and(|rest| rest.contains(&b':') && !rest.iter().any(|byte| b"@/\"".contains(byte)));
    let is_in_token = |byte: u8| byte.is_ascii_alphanumeric() || b"-_+/=.".contains(&byte);
    let token = &word[run_start(word, word.len(), usize::MAX, is_in_token)..];
    let is_machine_made = |run: &[u8]| run.len() >= TELLING_PART && !reads_as_words(run);
    is_in_password || runs(token, |byte| byte.is_ascii_alphanumeric()).any(|run| is_machine_made(&token[run]))
}
