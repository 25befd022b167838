//! The loop that reads a command's outputs and passes them on.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use hound_redact::{Chunk, Redactor};
use hound_util::buffer::ReadBuffer;

use super::content::Content;
use super::filter::{Filter, PAUSE};
use super::lane::Lane;
use super::outlet::Target;
use super::recorder::Recorder;
use super::{Control, Relayed};
use crate::capture::process::{self, Source};

const CHUNK: usize = 64 * 1024;
/// The most that is read from one output before the other has its turn. The largest pipe holds as much.
const TURN: usize = 1 << 20;
/// Enough for a line that names a mask, or for a private key that has begun.
const RECENT_BYTES: usize = 16 * 1024;

/// What one output had at one time.
struct Turn {
    index: usize,
    /// Each with what the output was known to be by then, once it is recorded.
    chunks: Vec<(Arc<Chunk<Vec<u8>>>, Content)>,
    length: usize,
    has_ended: bool,
}

pub struct Pump {
    /// Standard output comes first.
    pub lanes: Vec<Lane>,
    /// The one that the lanes' filters share.
    pub redactor: Redactor,
    pub recorder: Option<Recorder>,
    pub relayed: Relayed,
}

impl Pump {
    /// Returns when the outputs have ended, or at the deadline. `tick` is how often it looks for one.
    pub fn run(&mut self, control: &Control, tick: Duration) {
        let mut buffer = ReadBuffer::new(CHUNK);
        loop {
            // Judged before reading, so that the last round takes all that the command wrote.
            let deadline = control.deadline.get();
            let is_late = deadline.is_some_and(|&deadline| Instant::now() >= deadline);
            let has_read = self.read_round(&mut buffer);
            for lane in &mut self.lanes {
                if let Some(filter) = &mut lane.filter {
                    filter.tick(|| lane.source.as_ref().is_some_and(Source::echoes_keys));
                }
                lane.show_ready(&mut self.relayed);
            }
            let follows_file = self.lanes[0].source.as_ref().is_some_and(Source::follows_file);
            if is_late || !self.lanes.iter().any(Lane::is_open) && (deadline.is_some() || !follows_file) {
                break;
            }
            if !has_read {
                let is_waiting = self.lanes.iter().flat_map(|lane| &lane.filter).any(Filter::is_waiting);
                control.idle_rounds.fetch_add((!is_waiting).into(), Ordering::Relaxed);
                self.wait(if is_waiting { PAUSE } else { tick }, &mut buffer);
            }
        }
        // A process that was left behind may go on adding to the file.
        let mut unread = self.lanes[0].source.as_ref().map_or(0, Source::unread_of_file);
        while let read @ 1.. = if unread > 0 { self.relay_turn(0, &mut buffer) } else { 0 } {
            unread = unread.saturating_sub(read as u64);
        }
    }

    /// Standard error is read first and passed on last. Whatever was written to standard output before it has
    /// then been seen, such as an `::add-mask::` for a value in it.
    fn read_round(&mut self, buffer: &mut [u8]) -> bool {
        if self.lanes.len() == 1 {
            return self.relay_turn(0, buffer) > 0;
        }
        let mut errors = self.read_turn(1, buffer);
        let mut output = self.read_turn(0, buffer);
        // Nothing tells which of the two was written first. The log goes on with the one that it ends with, which
        // keeps a message in one piece.
        let goes_on = errors.length > 0 && self.recorder.as_ref().is_some_and(|recorder| recorder.last == 1);
        let order = if goes_on && !self.may_name_secret(&output) {
            [&mut errors, &mut output]
        } else {
            [&mut output, &mut errors]
        };
        order.into_iter().for_each(|turn| self.record(turn));
        self.pass_on(output) + self.pass_on(errors) > 0
    }

    fn may_name_secret(&self, turn: &Turn) -> bool {
        let recent = &self.lanes[turn.index].recent;
        let mut text = recent[line_start(recent)..].to_vec();
        turn.chunks.iter().for_each(|(chunk, _)| text.extend_from_slice(chunk.bytes()));
        hound_redact::names_a_mask(&text)
    }

    fn relay_turn(&mut self, index: usize, buffer: &mut [u8]) -> usize {
        let mut turn = self.read_turn(index, buffer);
        self.record(&mut turn);
        self.pass_on(turn)
    }

    fn read_turn(&mut self, index: usize, buffer: &mut [u8]) -> Turn {
        let mut turn = Turn { index, chunks: Vec::new(), length: 0, has_ended: false };
        while turn.length < TURN && !turn.has_ended {
            let Some(length) = self.read(index, buffer) else { break };
            let chunk = (length > 0).then(|| Arc::new(Chunk::new(buffer[..length].to_vec())));
            turn.chunks.extend(chunk.map(|chunk| (chunk, Content::Text)));
            (turn.length, turn.has_ended) = (turn.length + length, length == 0);
        }
        turn
    }

    /// None if there is nothing for now, and 0 at the end.
    fn read(&mut self, index: usize, buffer: &mut [u8]) -> Option<usize> {
        self.lanes[index].source.as_mut()?.read(buffer).unwrap_or_else(|error| {
            self.relayed.error.get_or_insert(error);
            Some(0)
        })
    }

    fn record(&mut self, turn: &mut Turn) {
        let lane = &mut self.lanes[turn.index];
        for (chunk, content) in &mut turn.chunks {
            let was_only_data = lane.is_only_data();
            lane.sniffer.take(chunk.bytes());
            *content = lane.sniffer.content();
            match &mut self.recorder {
                Some(recorder) if !lane.is_only_data() => recorder.add(turn.index, chunk, *content),
                Some(recorder) if !was_only_data => recorder.omit_rest(turn.index),
                _ => {}
            }
            if lane.is_only_data() {
                lane.source.take_if(|source| source.follows_file());
                continue;
            }
            let unfinished = line_start(&lane.recent);
            lane.recent.extend_from_slice(chunk.bytes());
            if lane.filter.is_none() {
                // A value that is named here must be masked in the other output.
                self.redactor.learn_from(&lane.recent[unfinished..line_start(&lane.recent)]);
            }
            if lane.recent.len() > 2 * RECENT_BYTES {
                lane.recent.drain(..lane.recent.len() - RECENT_BYTES);
            }
        }
    }

    /// Returns how many bytes the turn had.
    fn pass_on(&mut self, turn: Turn) -> usize {
        let lane = &mut self.lanes[turn.index];
        if lane.filter.as_ref().is_some_and(Filter::masks) {
            // The recorder's thread searches them from the first on, and the two meet.
            turn.chunks.iter().rev().for_each(|(chunk, _)| chunk.search_ahead(self.redactor.policy()));
        }
        for (chunk, content) in turn.chunks {
            match &mut lane.filter {
                Some(filter) => {
                    filter.take(&chunk, content);
                    lane.show_ready(&mut self.relayed);
                }
                None => lane.show(chunk.bytes(), &mut self.relayed),
            }
        }
        if turn.has_ended {
            self.end(turn.index);
        }
        turn.length
    }

    /// A reader that leaves is noticed at once, so that the command's very next write fails.
    fn wait(&mut self, timeout: Duration, buffer: &mut [u8]) {
        let sources: Vec<_> = self.lanes.iter().flat_map(|lane| &lane.source).collect();
        let is_watched = |lane: &&Lane| {
            lane.is_echoed
                && lane.outlet.target == Target::Pipe
                && lane.source.as_ref().is_some_and(|source| !source.is_standard_input())
        };
        let pipes: Vec<_> = self.lanes.iter().filter(is_watched).map(|lane| lane.outlet.streams).collect();
        let Some(deserted) = process::wait(&sources, &pipes, timeout) else { return };
        let index = usize::from(self.lanes[0].outlet.streams != deserted);
        (self.lanes[index].is_echoed, self.relayed.reader_left) = (false, true);
        self.relay_turn(index, buffer);
        self.end(index);
    }

    pub fn end(&mut self, index: usize) {
        let lane = &mut self.lanes[index];
        if let Some(filter) = &mut lane.filter {
            filter.finish();
        }
        lane.show_ready(&mut self.relayed);
        lane.source = None;
    }
}

/// Where the last line starts.
fn line_start(bytes: &[u8]) -> usize {
    memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1)
}
