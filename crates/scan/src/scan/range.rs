//! Some lines of a log, numbered and cleaned as a scan sees them.

use std::io::{self, Read};
use std::ops::RangeInclusive;

use hound_redact::{Redacted, Redactor, SecretTracker};

use super::lines::{MAX_LINE, for_each_line};
use super::transport::Cleaner;

/// Gives `each` the wanted lines, redacted, and returns the number of lines in the log.
/// The rest of a line that GitLab has split comes with its first part, since a secret may lie across the cut.
pub fn read(
    reader: impl Read,
    wanted: RangeInclusive<u64>,
    redactor: &mut Redactor,
    mut each: impl FnMut(u64, Redacted) + Send,
) -> io::Result<u64> {
    let mut tracker = SecretTracker::default();
    // Every line from the start passes through here: nothing else tells that a range starts inside a secret.
    let mut finish = |number: u64, last_part: u64, text: &[u8]| {
        let text = tracker.read(text);
        if last_part >= *wanted.start() {
            let text = String::from_utf8_lossy(text).into_owned();
            redactor.learn(&tracker.take_masks());
            each(number, redactor.text(&text));
        }
    };
    let (mut cleaner, mut total, mut open, mut text) = (Cleaner::default(), 0, None, Vec::new());
    for_each_line(reader, |raw| {
        total += 1;
        if open.is_none() && total > *wanted.end() {
            return;
        }
        let line = cleaner.clean(raw);
        if !(line.continues && open.is_some() && text.len() < MAX_LINE) {
            open.inspect(|&number| finish(number, total - 1, &text));
            open = (total <= *wanted.end()).then_some(total);
            text.clear();
        }
        text.extend_from_slice(line.text);
    })?;
    open.inspect(|&number| finish(number, total, &text));
    Ok(total)
}
