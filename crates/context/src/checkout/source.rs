//! The source lines around a failure's places, with their blame: `context.source_evidence`.

use hound_model::{Blame, SourceEvidence, Symbol};
use hound_redact::Redactor;
use hound_util::text::start_of;
use jiff::Timestamp;

use super::codeowners::CodeOwners;
use super::history::History;
use super::imports::Language;
use super::outline::enclosing;
use super::places::Place;
use super::snapshot::{Snapshot, Text};
use crate::git::{Absent, MAX_BLAME_COMMITS, hunks, trace_back};

pub const MAX_PLACES: usize = 20;
const MAX_SNIPPET_LINES: u32 = 80;
const MAX_LINE_CHARS: usize = 400;
/// Shown on each side of a line that lies in no definition.
const CONTEXT_LINES: u32 = 5;

pub struct Reader<'a> {
    pub snapshot: &'a Snapshot,
    pub history: &'a History,
    pub owners: &'a CodeOwners,
}

impl Reader<'_> {
    pub fn evidence(&self, place: &Place, redactor: &mut Redactor) -> Option<SourceEvidence> {
        let (text, line) = (self.snapshot.text(&place.path)?, place.line?);
        let (symbol, is_cut) = symbol(&text, line, redactor);
        let blame = self.blame(&place.path, &text, line);
        let cut =
            is_cut.then(|| format!("the snippet shows {MAX_SNIPPET_LINES} lines of a longer definition"));
        let doubts: Vec<_> = blame.clone().err().into_iter().chain(cut).collect();
        Some(SourceEvidence {
            file: place.path.clone(),
            line,
            symbol,
            changed: self.history.has_changed(self.snapshot, &place.path),
            owners: self.owners.of(&place.path),
            commit: blame.as_ref().map(|blame| blame.commit.clone()).unwrap_or_default(),
            blame: blame.ok(),
            language_mode: if Language::of(&place.path).is_some() { "outline" } else { "text" }.to_owned(),
            uncertainty: doubts.join("; "),
            ..SourceEvidence::default()
        })
    }

    /// The error says why there is no blame.
    fn blame(&self, path: &str, text: &Text, line: u32) -> Result<Blame, String> {
        let (repository, head) = (&self.snapshot.repository, &self.snapshot.head);
        let explain = |why| match why {
            Absent::NotFetched => {
                "no blame: this shallow or partial clone lacks the line's history".to_owned()
            }
            Absent::TooLarge => {
                format!("no blame: the line is older than {MAX_BLAME_COMMITS} commits, or its file too large")
            }
        };
        let blob = repository.file_at(head, path).map_err(explain)?;
        let committed = blob.map(|id| repository.blob(&id)).transpose().map_err(explain)?.unwrap_or_default();
        let line = trace_back(&hunks(&committed, &text.content), line)
            .map_err(|_| "the line is not committed yet")?;
        let commit = repository.blame(head, path, line, &self.history.ignored).map_err(explain)?;
        Ok(Blame {
            commit: commit.id.clone(),
            author: commit.author.clone(),
            author_time: Timestamp::from_second(commit.author_time)
                .map(|it| it.to_string())
                .unwrap_or_default(),
            summary: commit.summary.clone(),
        })
    }
}

/// Also says whether the definition was too long to show whole.
fn symbol(text: &Text, line: u32, redactor: &mut Redactor) -> (Symbol, bool) {
    let definition = enclosing(text.definitions(), line);
    let around = line.saturating_sub(CONTEXT_LINES).max(1)..=line.saturating_add(CONTEXT_LINES);
    let (first, last) = definition.map_or(around, |definition| definition.lines.clone()).into_inner();
    let start =
        line.saturating_sub(MAX_SNIPPET_LINES / 2).min(last.saturating_sub(MAX_SNIPPET_LINES - 1)).max(first);
    let end = last.min(start.saturating_add(MAX_SNIPPET_LINES - 1));
    // A secret that spans lines is recognised only whole, so the file is redacted before it is cut.
    let redacted = Text::new(redactor.scrub(&text.content));
    let clip = |line: &str| start_of(line, MAX_LINE_CHARS);
    let lines: Vec<_> = redacted.lines(start..end.saturating_add(1)).map(clip).collect();
    let symbol = Symbol {
        name: definition.map(|definition| definition.name.clone()).unwrap_or_default(),
        start_line: start,
        end_line: start - 1 + lines.len() as u32,
        snippet: lines.join("\n"),
    };
    (symbol, (start, end) != (first, last))
}
