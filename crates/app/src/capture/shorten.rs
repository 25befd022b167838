//! Makes a log fit its cap. The start and the end stay, and of the middle whatever the scanner found
//! worth keeping, so that the shorter log has the same diagnosis.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use hound_context::config::rule_files;
use hound_engine::rules::RuleSet;
use hound_engine::{CommandExit, Engine, Log};
use hound_redact::Policy;
use hound_util::sort::Order;

use super::runner::Interruption;

pub const OMISSION: &[u8] = b"[hound: output omitted here]\n";
/// Around each block, so that blocks that were far apart do not seem to belong together.
const CONTEXT_LINES: u64 = 6;
/// Of a longer line in the middle, and in the search for a line break at a cut.
const MAX_LINE: u64 = 16 * 1024;
const BUFFER: usize = 256 * 1024;
/// A scan is slow only where nearly every line is a failure, and then the start and the end show enough.
const SEARCH_TIME: Duration = Duration::from_secs(10);
/// A runner that cancels a job kills it a few seconds later.
const SEARCH_TIME_WHEN_STOPPED: Duration = Duration::from_secs(1);
/// Bytes between two looks at the clock.
const SEARCH_STEP: usize = 64 * 1024;

#[derive(Debug, Clone)]
pub struct Cap {
    pub bytes: u64,
    /// Beyond those built in; they too decide what may be a cause.
    pub rules: Vec<PathBuf>,
    /// How long the search for causes may take. It always covers twice the cap, unless Hound is stopped.
    pub search_time: Duration,
    pub interruption: Interruption,
}

impl Cap {
    pub const USUAL_MIB: u32 = 16;

    pub fn of_mib(mib: u32, rules: Vec<PathBuf>) -> Self {
        let bytes = u64::from(mib) << 20;
        Self { bytes, rules, search_time: SEARCH_TIME, interruption: Interruption::default() }
    }
}

/// Ends early when the search has run out of time.
struct Search<'a> {
    log: &'a File,
    cap: &'a Cap,
    started: Instant,
    read: Position,
    positions: Vec<Position>,
}

/// A place in the log, by what stands before it.
#[derive(Clone, Copy, Default)]
struct Position {
    bytes: u64,
    line_breaks: u64,
}

impl Read for Search<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let spent = self.started.elapsed();
        if self.cap.interruption.get().is_some() && spent >= SEARCH_TIME_WHEN_STOPPED
            || self.read.bytes >= 2 * self.cap.bytes && spent >= self.cap.search_time
        {
            return Ok(0);
        }
        let length = buffer.len().min(SEARCH_STEP);
        let length = self.log.read(&mut buffer[..length])?;
        self.read.bytes += length as u64;
        self.read.line_breaks += line_breaks(&buffer[..length]);
        self.positions.push(self.read);
        Ok(length)
    }
}

/// Line numbers, in order of their starts.
#[derive(Default)]
struct Wanted {
    cause: Option<RangeInclusive<u64>>,
    others: Vec<RangeInclusive<u64>>,
    searched_bytes: u64,
    /// After each step of the search, so that the lines between those wanted need not be read again.
    positions: Vec<Position>,
}

/// Copies to `to` what is kept of `log`, which is longer than the cap. A command that passed has no cause
/// to look for. Returns how many bytes were dropped unsearched, for lack of time.
pub fn shorten(mut log: &File, to: &File, cap: &Cap, passed: bool) -> io::Result<u64> {
    let length = log.metadata()?.len();
    let head_end = next_line(log, cap.bytes / 8)?;
    let tail_start = next_line(log, length - cap.bytes / 2)?;
    let mut out = BufWriter::with_capacity(BUFFER, to);

    log.rewind()?;
    let mut head = LineCount { sink: &mut out, lines: 0, is_whole: true };
    io::copy(&mut log.take(head_end), &mut head)?;
    let (head_lines, is_whole) = (head.lines, head.is_whole);
    out.write_all(if is_whole { b"" } else { b"\n" })?;
    let mut unsearched = 0;
    if passed {
        out.write_all(OMISSION)?;
    } else {
        let mut wanted = wanted(log, cap)?;
        wanted.positions.retain(|position| position.bytes <= tail_start);
        unsearched = tail_start.saturating_sub(wanted.searched_bytes.max(head_end));
        log.seek(SeekFrom::Start(head_end))?;
        let middle = BufReader::with_capacity(BUFFER, log.take(tail_start - head_end));
        copy_wanted(
            middle,
            Position { bytes: head_end, line_breaks: head_lines },
            &wanted,
            cap.bytes / 4,
            &mut out,
        )?;
    }
    log.seek(SeekFrom::Start(tail_start))?;
    io::copy(&mut log, &mut out)?;
    out.flush().map(|()| unsearched)
}

/// The start of the next line, if it is near. The log is redacted, so a cut elsewhere bares nothing.
fn next_line(mut log: &File, offset: u64) -> io::Result<u64> {
    let mut near = Vec::new();
    log.seek(SeekFrom::Start(offset))?;
    log.take(MAX_LINE).read_to_end(&mut near)?;
    Ok(offset + memchr::memchr(b'\n', &near).map_or(0, |at| at as u64 + 1))
}

fn wanted(mut log: &File, cap: &Cap) -> io::Result<Wanted> {
    let rules = rule_files::load(&cap.rules).unwrap_or_else(|_| RuleSet::built_in());
    let engine = Engine { rules, policy: Policy::pass_through() };
    log.rewind()?;
    let mut search =
        Search { log, cap, started: Instant::now(), read: Position::default(), positions: Vec::new() };
    let exit = CommandExit { command: String::new(), code: 1 };
    let (_, outline) = engine.read_log(Log { exit: Some(&exit), ..Log::named("") }, &mut search)?;

    let around = |lines: RangeInclusive<u64>| {
        lines.start().saturating_sub(CONTEXT_LINES)..=lines.end() + CONTEXT_LINES
    };
    let mut others: Vec<_> = outline.examined.into_iter().map(around).collect();
    others.order_by_key(|range| *range.start());
    Ok(Wanted {
        cause: outline.cause.map(around),
        others,
        searched_bytes: search.read.bytes,
        positions: search.positions,
    })
}

/// Half of `budget` is the cause's alone, so that a flood of lesser errors before it cannot crowd it out.
fn copy_wanted(
    mut middle: impl BufRead + Seek,
    start: Position,
    wanted: &Wanted,
    budget: u64,
    out: &mut impl Write,
) -> io::Result<()> {
    let (mut for_cause, mut for_others) = (budget / 2, budget / 2);
    let (mut ranges, mut wanted_until) = (wanted.others.iter().peekable(), 0);
    let (mut line, mut omitting, mut next_number) = (Vec::new(), false, start.line_breaks + 1);
    loop {
        let number = next_number;
        next_number += 1;
        while let Some(range) = ranges.next_if(|range| *range.start() <= number) {
            wanted_until = wanted_until.max(*range.end());
        }
        if middle.fill_buf()?.is_empty() {
            break;
        }
        let is_cause = wanted.cause.as_ref().is_some_and(|cause| cause.contains(&number));
        let left = if is_cause { &mut for_cause } else { &mut for_others };
        line.clear();
        if number <= wanted_until && *left > 0 {
            middle.by_ref().take(MAX_LINE).read_until(b'\n', &mut line)?;
            let is_cut = !line.ends_with(b"\n");
            line.extend(is_cut.then_some(b'\n'));
            out.write_all(&line)?;
            *left = left.saturating_sub((line.len() + OMISSION.len()) as u64);
            omitting = false;
            if !is_cut {
                continue;
            }
        }
        if !std::mem::replace(&mut omitting, true) {
            out.write_all(OMISSION)?;
        }
        if wanted_until <= number {
            let Some(next) = ranges.peek() else { break };
            next_number = *next.start();
        }
        let mut to_skip = next_number - number;
        let before =
            &wanted.positions[..wanted.positions.partition_point(|at| at.line_breaks + 1 < next_number)];
        if let Some(nearest) = before.last().filter(|at| at.line_breaks >= number) {
            middle.seek(SeekFrom::Start(nearest.bytes - start.bytes))?;
            to_skip = next_number - 1 - nearest.line_breaks;
        }
        (0..to_skip).try_for_each(|_| middle.skip_until(b'\n').map(drop))?;
    }
    Ok(())
}

fn line_breaks(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

struct LineCount<W> {
    sink: W,
    lines: u64,
    /// The last line has its line break.
    is_whole: bool,
}

impl<W: Write> Write for LineCount<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write_all(bytes)?;
        self.lines += line_breaks(bytes);
        self.is_whole = bytes.last().map_or(self.is_whole, |&last| last == b'\n');
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
