//! The cards of the failure's own lines.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::RangeInclusive;

use hound_engine::Cleaner;
use hound_model::inquiry::{Card, CardKind};
use hound_model::{ExcerptLine, Report};
use hound_redact::{Redactor, SecretTracker, without_placeholders};
use hound_util::sort::Order;

use super::library::{card, clipped};

/// On each side of the excerpt.
const CONTEXT_LINES: u64 = 12;
/// Lines of the excerpt that lie further apart get a card each.
const LONGEST_GAP: u64 = 8;
const MAX_CARD_BYTES: usize = 3000;
const MAX_READ_LINE_BYTES: u64 = 64 * 1024;
/// Stands for a line that the report's excerpt leaves out.
const NOT_KEPT: &str = "…";

struct Line {
    number: u64,
    bytes: Option<[u64; 2]>,
    text: String,
}

/// The card with the cause's line comes first. Without `log`, or if that has changed, the report's excerpt
/// stands in for it, and no card has a byte range.
pub fn log_cards(report: &Report, log: Option<impl Read>, redactor: &mut Redactor) -> Vec<Card> {
    let failure = &report.failure;
    let file = failure.source.as_ref().unwrap_or(&report.meta.log_file);
    let (numbered, unnumbered): (Vec<_>, Vec<_>) =
        failure.excerpt.iter().partition(|it| it.line != ExcerptLine::UNNUMBERED);
    if numbered.is_empty() {
        let lines: Vec<_> = unnumbered.iter().map(|it| clipped(&it.text)).collect();
        let text = if lines.is_empty() { clipped(&failure.message) } else { lines.join("\n") };
        return vec![card(CardKind::Log, file, "", [0, 0], None, text)];
    }
    let around =
        |it: &&ExcerptLine| it.line.saturating_sub(CONTEXT_LINES)..=it.line.saturating_add(CONTEXT_LINES);
    let read = log.and_then(|log| read(log, &numbered.iter().map(around).collect::<Vec<_>>(), redactor).ok());
    let lines = read.filter(|lines| is_unchanged(lines, &numbered)).unwrap_or_else(|| of_excerpt(&numbered));
    let mut cards = cut(&report.meta.log_file, &lines, &numbered);
    let holds_cause = |card: &Card| {
        failure.line.is_some_and(|line| (card.lines[0]..=card.lines[1]).contains(&(line as u32)))
    };
    cards.order_by_key(|card| !holds_cause(card));
    cards
}

fn read(log: impl Read, wanted: &[RangeInclusive<u64>], redactor: &mut Redactor) -> io::Result<Vec<Line>> {
    let (mut log, mut cleaner, mut tracker) =
        (BufReader::new(log), Cleaner::default(), SecretTracker::default());
    let (mut lines, mut raw, mut start) = (Vec::new(), Vec::new(), 0);
    for number in 1..=wanted.iter().map(|it| *it.end()).max().unwrap_or(0) {
        raw.clear();
        let mut length = log.by_ref().take(MAX_READ_LINE_BYTES).read_until(b'\n', &mut raw)?;
        if length == 0 {
            break;
        }
        if !raw.ends_with(b"\n") {
            length += log.skip_until(b'\n')?;
        }
        let (text, end) = (tracker.read(cleaner.clean(&raw).text), start + length as u64);
        if wanted.iter().any(|it| it.contains(&number)) {
            let text = String::from_utf8_lossy(text).into_owned();
            redactor.learn(&tracker.take_masks());
            let text = redactor.scrub(&text);
            lines.push(Line { number, bytes: Some([start, end]), text });
        }
        start = end;
    }
    Ok(lines)
}

/// An excerpt's line may have lost a prefix or its end, and its placeholders may have other numbers.
fn is_unchanged(lines: &[Line], excerpt: &[&ExcerptLine]) -> bool {
    let agrees = |own: &&ExcerptLine| {
        let kept = without_placeholders(
            own.text.split('…').find(|part| !part.trim().is_empty()).unwrap_or_default(),
        );
        lines
            .iter()
            .any(|line| line.number == own.line && without_placeholders(&line.text).contains(kept.trim()))
    };
    excerpt.iter().all(agrees) && excerpt.iter().any(|it| it.text.contains(char::is_alphanumeric))
}

fn of_excerpt(excerpt: &[&ExcerptLine]) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for own in excerpt {
        let gap = lines.last().map(|last| last.number.saturating_add(1)..own.line);
        let gap = gap.filter(|gap| gap.end.saturating_sub(gap.start) <= LONGEST_GAP).into_iter().flatten();
        lines.extend(gap.map(|number| Line { number, bytes: None, text: NOT_KEPT.to_owned() }));
        lines.push(Line { number: own.line, bytes: None, text: own.text.clone() });
    }
    lines
}

/// Cards of adjacent lines. Those that hold nothing of the excerpt are left out.
fn cut(file: &str, lines: &[Line], excerpt: &[&ExcerptLine]) -> Vec<Card> {
    let mut size = 0;
    let groups = lines.chunk_by(|line, next| {
        size += clipped(&line.text).len() + 1;
        let continues = line.number.checked_add(1) == Some(next.number) && size < MAX_CARD_BYTES;
        size *= usize::from(continues);
        continues
    });
    let make = |group: &[Line]| {
        let (first, last) = (group.first()?, group.last()?);
        excerpt.iter().find(|it| (first.number..=last.number).contains(&it.line))?;
        let text = group.iter().map(|it| clipped(&it.text)).collect::<Vec<_>>().join("\n");
        let bytes = first.bytes.zip(last.bytes).map(|(first, last)| [first[0], last[1]]);
        Some(card(CardKind::Log, file, "", [first.number as u32, last.number as u32], bytes, text))
    };
    groups.filter_map(make).collect()
}
