//! Any lines of a log of any size, cleaned and redacted, under the numbers that a report gives them.
//!
//! The log is indexed in blocks while it is being looked at. Only the blocks that are asked for are redacted.

mod index;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use anyhow::{Context, anyhow};
use hound_engine::Cleaner;
use hound_redact::{Policy, Redacted, Redactor, SecretTracker};
use hound_util::sync::lock;
use jiff::Timestamp;
use regex::bytes::{Regex, RegexBuilder};

pub use index::Indexer;

use super::{artifacts, named_log};
use index::{Block, Index, KEPT};

const CUT_MARK: &str = "… [the rest of this line is too long to show]";
/// Dropped from the end of a line that was cut, since half a secret may not look like one.
const CUT_MARGIN: usize = 4096;
const WAIT_FOR_INDEX: Duration = Duration::from_millis(20);

pub struct LogText {
    /// The log itself, or a nameless copy of what it decodes to.
    file: Mutex<File>,
    /// Where the text begins in `file`.
    start: u64,
    index: Mutex<Index>,
    redactor: Redactor,
    redacts: bool,
    pub modified: Option<Timestamp>,
}

/// How much of the log is known.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extent {
    pub lines: u64,
    /// There will be no more.
    pub is_final: bool,
}

/// Literal text. Its case matters only if it has a capital.
#[derive(Clone)]
pub struct Query {
    pub pattern: Regex,
    /// Then it may match where the log itself does not.
    seeks_placeholder: bool,
}

impl Query {
    pub fn new(text: &str) -> Result<Self, regex::Error> {
        let mut pattern = RegexBuilder::new(&regex::escape(text));
        let pattern = pattern.case_insensitive(!text.chars().any(char::is_uppercase)).build()?;
        Ok(Self { pattern, seeks_placeholder: text.to_lowercase().contains("redacted") })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Hit {
    pub line: u64,
    /// In characters, from 0.
    pub column: usize,
}

impl LogText {
    /// `name` is a report's name for the log. No line is known until the indexer runs.
    pub fn open(name: &str, policy: &Policy) -> anyhow::Result<(Arc<Self>, Indexer)> {
        let input = named_log::find(name.as_ref())?;
        let (path, size, read) = (input.path().map(ToOwned::to_owned), input.size(), Arc::default());
        let opened = input.open(&read).map_err(|error| anyhow!("{name} {error}"))?;
        let (redactor, redacts) = (Redactor::new(policy), policy.is_enabled());
        let modified = named_log::holder(name.as_ref()).and_then(artifacts::modified);
        let indexer = Indexer::new(opened, path.as_deref(), (read, size), |file, start| Self {
            file: Mutex::new(file),
            start,
            index: Mutex::default(),
            redactor,
            redacts,
            modified,
        });
        let indexer = indexer.with_context(|| format!("{name} cannot be opened"))?;
        Ok((indexer.log(), indexer))
    }

    pub fn extent(&self) -> Extent {
        self.index().extent
    }

    /// How much of the input has been read, where its size is known.
    pub fn percent_read(&self) -> Option<u64> {
        self.index().percent
    }

    /// Those of the lines that are known so far. The first is line 1.
    pub fn lines(&self, range: Range<u64>) -> io::Result<Redacted<Vec<String>>> {
        let (mut lines, mut at) = (Vec::new(), self.block_of(range.start));
        while let Some(block) = self.block(at).filter(|it| it.first_line < range.end) {
            let text = self.redact(&block, &self.clean(&block)?);
            let numbered = (block.first_line..).zip(text.split('\n'));
            let wanted = numbered.filter(|(number, _)| range.contains(number));
            lines.extend(wanted.map(|(_, line)| text.map(|_| line.to_owned())));
            at += 1;
        }
        Ok(lines.into_iter().collect())
    }

    /// The nearest other line that shows the query, going round the log's end if need be; last of all, `from`
    /// itself. What redaction hides is not found. `reached` follows the search.
    pub fn find(
        &self,
        query: &Query,
        (from, direction): (u64, Direction),
        reached: &AtomicU64,
        cancelled: &AtomicBool,
    ) -> io::Result<Option<Hit>> {
        let forward = direction == Direction::Forward;
        let is_cancelled = || cancelled.load(Ordering::Relaxed);
        let wait_until = |is_enough: &dyn Fn(&Index) -> bool| {
            while !is_cancelled() && !self.index().satisfies(is_enough) {
                thread::sleep(WAIT_FOR_INDEX);
            }
        };
        wait_until(&|index| index.extent.lines >= from);
        let home = self.block_of(from);
        let (mut at, mut has_left) = (home, false);
        while let Some(block) = self.block(at).filter(|_| !is_cancelled()) {
            reached.store(block.first_line, Ordering::Relaxed);
            let mut hits = self.hits(&block, query)?;
            hits.retain(|hit| has_left || if forward { hit.line > from } else { hit.line < from });
            let nearest = if forward { hits.into_iter().next() } else { hits.pop() };
            if nearest.is_some() || (has_left && at == home) {
                return Ok(nearest);
            }
            wait_until(&|index| if forward { index.blocks.len() > at + 1 } else { at > 0 });
            let blocks = self.index().blocks.len();
            (at, has_left) = ((at + if forward { 1 } else { blocks - 1 }) % blocks, true);
        }
        Ok(None)
    }

    fn hits(&self, block: &Block, query: &Query) -> io::Result<Vec<Hit>> {
        let cleaned = self.clean(block)?;
        if !query.seeks_placeholder && !query.pattern.is_match(&cleaned) {
            return Ok(Vec::new());
        }
        let hit = |(line, text): (u64, &str)| {
            let start = query.pattern.find(text.as_bytes())?.start();
            Some(Hit { line, column: text.get(..start)?.chars().count() })
        };
        Ok((block.first_line..).zip(self.redact(block, &cleaned).split('\n')).filter_map(hit).collect())
    }

    /// The block's lines as a person saw them, without the secrets that span lines. The parts of a line that
    /// GitLab has split come with its first part and leave their own lines empty, since a secret may lie across the cut.
    fn clean(&self, block: &Block) -> io::Result<Vec<u8>> {
        let raw = self.read(block.offset, block.length.min(KEPT))?;
        let (mut cleaner, mut tracker, mut out) =
            (Cleaner::default(), SecretTracker::resuming(block.context), Vec::with_capacity(raw.len()));
        let mut breaks = 0;
        for (index, line) in block.split(&raw).enumerate() {
            let line = cleaner.clean(line);
            let text = if self.redacts { tracker.read(line.text) } else { line.text };
            let belongs_to_last_block =
                line.continues && block.offset > 0 && out.is_empty() && breaks == index;
            if !line.continues {
                out.resize(out.len() + std::mem::take(&mut breaks), b'\n');
            }
            out.extend_from_slice(if belongs_to_last_block { b"" } else { text });
            breaks += 1;
        }
        if let Some(next) = self.block(self.block_of(block.first_line) + 1).filter(|_| block.length <= KEPT) {
            for line in next.split(&self.read(next.offset, next.length.min(KEPT))?) {
                let line = cleaner.clean(line);
                if !line.continues {
                    break;
                }
                out.extend_from_slice(if self.redacts { tracker.read(line.text) } else { line.text });
            }
        }
        out.resize(out.len() + breaks - 1, b'\n');
        Ok(out)
    }

    fn redact(&self, block: &Block, cleaned: &[u8]) -> Redacted {
        let text = self.redactor.clone().text(&String::from_utf8_lossy(cleaned));
        if block.length <= KEPT {
            return text;
        }
        text.map(|text| {
            let last_line = text.rfind('\n').map_or(0, |at| at + 1);
            let end = text.floor_char_boundary(text.len().saturating_sub(CUT_MARGIN)).max(last_line);
            [&text[..end], CUT_MARK].concat()
        })
    }

    fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (self.file(), vec![0; length as usize]);
        file.seek(SeekFrom::Start(self.start + offset))?;
        file.read_exact(&mut bytes).map(|()| bytes).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("the log has shrunk since it was opened"),
            _ => error,
        })
    }

    fn block(&self, at: usize) -> Option<Block> {
        self.index().blocks.get(at).copied()
    }

    fn block_of(&self, line: u64) -> usize {
        self.index().blocks.partition_point(|block| block.first_line <= line).saturating_sub(1)
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        lock(&self.index)
    }

    fn file(&self) -> MutexGuard<'_, File> {
        lock(&self.file)
    }
}
