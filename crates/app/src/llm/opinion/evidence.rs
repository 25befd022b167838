//! The digest and the source, cut into pieces that an answer can cite.

use std::sync::LazyLock;

use hound_model::{Report, SourceEvidence};
use hound_util::sort::Order;
use regex::Regex;

use crate::render::escape;

pub const LOG: &str = "log";
pub const CODE: &str = "code";
/// What the rules conclude. It is shown to the model, but proves nothing.
pub const RULES: &str = "rules";
/// These change from run to run while the failure stays the same.
pub const VOLATILE: [&str; 4] = [RULES, "verdict", "seen", "git"];

const SOURCE_LINE_CHARS: usize = 240;

static NUMBERED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(\d*)[>|](?: |$)").expect("it is valid"));

#[derive(Debug, Clone)]
pub struct Item {
    /// Its kind and its place among those, as in `log-2`, so that one more fact moves no other id.
    pub id: String,
    pub kind: String,
    /// A fact's text, or the file that the lines of `code` are from.
    pub heading: String,
    pub lines: Vec<Line>,
}

#[derive(Debug, Clone)]
pub struct Line {
    pub number: Option<u64>,
    /// Empty for a notice of omitted lines.
    pub text: String,
    /// As the model sees it. No text from an input comes first in it.
    pub shown: String,
}

#[derive(Debug, Clone, Default)]
pub struct QuotableItems(pub Vec<Item>);

impl QuotableItems {
    /// `digest` is that of the report alone.
    pub fn new(digest: &str, report: &Report, source_bytes: usize) -> Self {
        let mut evidence = Self::default();
        digest.lines().skip(1).filter(|line| !line.is_empty()).for_each(|line| evidence.read(line));
        if report.triage.occurrence_count > 1 {
            evidence.open("seen", &format!("in {} runs", report.triage.occurrence_count));
        }
        let mut room = source_bytes;
        for source in report.context.source_evidence.iter().filter(|it| it.send_to_llm) {
            evidence.add_source(source, &mut room);
        }
        evidence
    }

    pub fn get(&self, id: &str) -> Option<&Item> {
        self.0.iter().find(|item| item.id == id.trim().trim_matches(['[', ']']))
    }

    fn open(&mut self, kind: &str, heading: &str) -> &mut Item {
        let number = self.0.iter().filter(|item| item.kind == kind).count() + 1;
        let (id, at) = (format!("{kind}-{number}"), self.0.len());
        self.0.push(Item { id, kind: kind.to_owned(), heading: heading.to_owned(), lines: Vec::new() });
        &mut self.0[at]
    }

    fn read(&mut self, row: &str) {
        let line = |number, text: &str| Line { number, text: text.to_owned(), shown: row.to_owned() };
        let last = self.0.last().map(|item| item.kind.clone()).unwrap_or_default();
        if let Some(found) = NUMBERED.captures(row) {
            if last != LOG {
                self.open(LOG, "");
            }
            return self.append(line(found[1].parse().ok(), &row[found[0].len()..]));
        }
        let is_label = |label: &str| label.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b' ');
        let is_title =
            row.split_once("] ").is_some_and(|(mark, _)| mark.trim_start_matches('[').parse::<u32>().is_ok());
        match row.split_once(": ").filter(|(label, _)| is_label(label)) {
            Some(("confidence" | "ranked lower" | "fix" | "rerun" | "retry", _)) => _ = self.open(RULES, row),
            Some(("source", place)) => _ = self.open("place", place),
            Some((label, text)) => _ = self.open(&label.replace(' ', "_"), text),
            None if last == LOG && !is_title => self.append(line(None, "")),
            None => _ = self.open(RULES, row),
        }
    }

    fn append(&mut self, line: Line) {
        self.0.last_mut().into_iter().for_each(|item| item.lines.push(line.clone()));
    }

    /// The lines nearest to the failing one, as far as there is room.
    fn add_source(&mut self, source: &SourceEvidence, room: &mut usize) {
        let numbered = (u64::from(source.symbol.start_line)..).zip(source.symbol.snippet.lines());
        let mut nearest: Vec<_> = numbered.collect();
        nearest.order_by_key(|(number, _)| number.abs_diff(source.line.into()));
        let mut lines = Vec::new();
        for &(number, text) in &nearest {
            let text = escape::clip(&escape::line(text), SOURCE_LINE_CHARS).into_owned();
            let shown =
                format!("{number}{} {text}", if number == u64::from(source.line) { '>' } else { '|' });
            let Some(left) = room.checked_sub(shown.len() + 1) else { break };
            *room = left;
            lines.push(Line { number: Some(number), text, shown });
        }
        if lines.is_empty() {
            return;
        }
        lines.order_by_key(|line| line.number);
        let omitted = nearest.len() - lines.len();
        let notice = Line { number: None, text: String::new(), shown: format!("[{omitted} more omitted]") };
        lines.extend((omitted > 0).then_some(notice));
        self.open(CODE, &escape::line(&source.file)).lines = lines;
    }

    pub fn text(&self) -> String {
        let rows = self.0.iter().flat_map(|item| {
            let head = format!("[{}] {}", item.id, item.heading).trim_end().to_owned();
            [head].into_iter().chain(item.lines.iter().map(|line| line.shown.clone()))
        });
        rows.map(|row| row + "\n").collect()
    }
}

impl Item {
    /// Each piece of its own text.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        [self.heading.as_str()].into_iter().chain(self.lines.iter().map(|line| line.text.as_str()))
    }

    /// `None` if the quotation is not here, and else the number of the line where it starts, if that has one.
    /// Spacing does not count, nor do line numbers that were copied along.
    pub fn find(&self, quotation: &str) -> Option<Option<u64>> {
        let (mut whole, mut starts) = (squeeze(&self.heading), Vec::new());
        for line in &self.lines {
            whole.push(' ');
            starts.push((whole.len(), line.number));
            whole += &squeeze(&line.text);
        }
        let unnumbered: Vec<_> = quotation.lines().map(|line| NUMBERED.replace(line, "")).collect();
        let forms = [squeeze(quotation), squeeze(&unnumbered.join(" "))];
        let at = forms.iter().filter(|form| !form.is_empty()).find_map(|form| whole.find(form))?;
        Some(starts.iter().rfind(|(start, _)| *start <= at).and_then(|(_, number)| *number))
    }
}

pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
