//! Walks a report that has one record or event on each line.

use std::io::Read;

use super::Stop;
use super::collector::Collector;
use super::input::Input;
use super::json::mend;
use super::json_value::Json;
use super::limits::{RUNNING_TESTS, TOKEN_BYTES};
use super::text;

/// As much as is sniffed.
const HEAD_BYTES: usize = 64 * 1024;

pub trait LineReader {
    fn line(&mut self, line: &str, out: &mut Collector) -> Result<(), Stop>;
    /// Called last, even after an error. Says whether the stream ended where it should.
    fn finish(&mut self, out: &mut Collector) -> Result<(), Stop>;
}

pub fn read(source: &mut dyn Read, reader: &mut dyn LineReader, out: &mut Collector) -> Result<(), Stop> {
    let ended = each_line(Input::new(source), reader, out);
    ended.and(reader.finish(out))
}

/// A carriage return ends lines only in a file that has no line feeds; elsewhere it redraws one.
pub fn line_end(head: &[u8]) -> u8 {
    let text = head.trim_ascii();
    if memchr::memchr(b'\n', text).is_none() && memchr::memchr(b'\r', text).is_some() { b'\r' } else { b'\n' }
}

fn each_line(
    mut input: Input<&mut dyn Read>,
    reader: &mut dyn LineReader,
    out: &mut Collector,
) -> Result<(), Stop> {
    if input.peek(3)?.starts_with("\u{feff}".as_bytes()) {
        input.consume(3);
    }
    let head = input.peek(HEAD_BYTES)?;
    let (line_end, mut searched) = (line_end(&head[..head.len().min(HEAD_BYTES)]), 0);
    loop {
        if let Some(at) = memchr::memchr(line_end, &input.bytes()[searched..]) {
            reader.line(text::lossy(&input.bytes()[..searched + at]).trim_end(), out)?;
            input.consume(searched + at + 1);
            searched = 0;
            continue;
        }
        searched = input.bytes().len();
        if searched > TOKEN_BYTES {
            return Err(Stop::Limit(format!("a line is longer than {} MiB", TOKEN_BYTES >> 20)));
        }
        if !input.more()? {
            let last = text::lossy(input.bytes());
            if last.starts_with('{') && parse(&last).is_none() {
                return Err(Stop::CutOff("inside its last event".to_owned()));
            }
            return reader.line(last.trim_end(), out);
        }
    }
}

fn parse(line: &str) -> Option<Json> {
    Json::from_line(line).or_else(|| {
        let mut bytes = line.contains("\\u").then(|| line.as_bytes().to_vec())?;
        mend(&mut bytes, true);
        Json::from_line(&text::lossy(&bytes))
    })
}

/// The event on a line, if there is one with the field `key`. Any other text is kept as stray output.
pub fn event(line: &str, key: &str, out: &mut Collector) -> Option<Json> {
    // A test that prints without a newline leaves its text in front of the next event.
    let start =
        line.find("{\"").into_iter().chain(line.find("{ \"")).min().filter(|_| !line.starts_with('{'));
    let (before, json) = line.split_at(start.unwrap_or(0));
    let parsed = parse(json);
    // The event that is lost may be the one that says `fail`.
    if parsed.is_none() && line.starts_with('{') && line.contains(&format!("\"{key}\":")) {
        out.stopped(Stop::Corrupt("an event is not valid JSON".to_owned()));
    }
    let event = parsed.filter(|event| !event[key].is_null());
    let stray = if event.is_some() { before } else { line };
    if !stray.trim().is_empty() {
        out.stray.push_line(stray);
    }
    event
}

pub fn check_running(count: usize) -> Result<(), Stop> {
    if count > RUNNING_TESTS {
        return Err(Stop::Limit(format!("more than {RUNNING_TESTS} tests have started and not ended")));
    }
    Ok(())
}
