//! The tracked files of one commit, redacted and cut into cards. Nothing is read from the working tree.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::rc::Rc;

use hound_context::base_branch::BaseBranch;
use hound_context::checkout::history::History;
use hound_context::checkout::outline::enclosing;
use hound_context::checkout::snapshot::Snapshot;
use hound_context::checkout::{Search, tested};
use hound_context::ci::CiJob;
use hound_context::git::{self, FileChange, Hunk, Id, Repository};
use hound_model::Report;
use hound_model::inquiry::{Card, CardKind};
use hound_redact::Redactor;

use super::short_id;
use crate::render::escape::clip;

const MAX_LINE_CHARS: usize = 400;
const MAX_CARD_LINES: u32 = 40;
/// Shown on each side of a change, and of a line that lies in no definition.
const CONTEXT_LINES: u32 = 3;
const MAX_SEARCHED_BYTES: usize = 32 << 20;
const MAX_HITS: usize = 20;

pub struct SourceTree {
    pub snapshot: Snapshot,
    pub history: History,
    /// Where Hound was pointed, from the top of the checkout.
    pub start: String,
    has_uncommitted_changes: bool,
    redactor: RefCell<Redactor>,
    pages: RefCell<HashMap<Id, Option<Rc<Page>>>>,
}

/// One version of a file.
#[derive(Default)]
pub struct Page {
    /// Redacted.
    pub lines: Vec<String>,
    /// Where each line ends in the stored bytes.
    ends: Vec<u64>,
}

impl Page {
    fn slice(&self, numbers: Range<u32>) -> impl Iterator<Item = &String> {
        self.lines.iter().skip(numbers.start.max(1) as usize - 1).take(numbers.len())
    }

    fn length(&self) -> u32 {
        self.lines.len() as u32
    }

    fn bytes(&self, first: u32, last: u32) -> [u64; 2] {
        let end_of = |line: u32| (line as usize).checked_sub(1).and_then(|at| self.ends.get(at)).copied();
        [first.saturating_sub(1), last].map(|line| end_of(line).unwrap_or(0))
    }
}

impl SourceTree {
    /// Opens the commit that the run tested. The error says why there is none to read.
    pub fn open(
        directory: &Path,
        baseline_ref: Option<&str>,
        report: &Report,
        job: &CiJob,
        branch: &BaseBranch,
        redactor: Redactor,
    ) -> Result<Self, String> {
        let root = git::checkout_around(directory)
            .ok_or("there is no Git repository here; name one with --repo-dir")?;
        let repository = Repository::open(&root).map_err(|error| error.to_string())?;
        let repository = Rc::new(repository.redacting(redactor.clone()));
        let checked_out = repository.resolve("HEAD").ok_or("the repository has no commit yet")?;
        let (run, compared) = (&report.context.run, report.context.git.as_ref());
        let head = match (
            tested(&repository, &checked_out, run),
            compared.filter(|compared| !compared.head_sha.is_empty()),
        ) {
            (Ok(_), Some(git)) => repository.resolve(&git.head_sha).ok_or(git.head_sha.as_str()),
            (found, _) => found,
        };
        let head =
            head.map_err(|name| format!("the run tested {name}; fetch it with `git fetch origin {name}`"))?;
        let mut notes = Vec::new();
        let earlier_base =
            compared.and_then(|git| Some((repository.resolve(&git.base_sha)?, git.base_source?)));
        let mut base = Search { repository: &repository, head: &head, job, branch, notes: &mut notes }
            .base(baseline_ref, run);
        if let Some((commit, source)) = earlier_base.filter(|_| baseline_ref.is_none()) {
            (base.commit, base.source) = (commit, source);
        }
        let differs = |path: &String| {
            let committed =
                repository.file_at(&head, path).ok().flatten().and_then(|id| repository.blob(&id).ok());
            let on_disk = repository.working_file(path).and_then(Result::ok);
            committed.zip(on_disk).is_none_or(|(old, new)| !old.lines().eq(new.lines()))
        };
        let has_uncommitted_changes =
            head.id == checked_out.id && repository.touched().is_ok_and(|paths| paths.iter().any(differs));
        let snapshot = Snapshot::new(repository, head, false)
            .map_err(|_| "this partial clone lacks the commit's files")?;
        let inside = directory.canonicalize().unwrap_or_default();
        Ok(Self {
            history: History::read(&snapshot, base, notes),
            snapshot,
            start: inside
                .strip_prefix(&root)
                .map(|it| it.to_string_lossy().replace('\\', "/"))
                .unwrap_or_default(),
            has_uncommitted_changes,
            redactor: redactor.into(),
            pages: RefCell::default(),
        })
    }

    pub fn commit(&self) -> &str {
        &self.snapshot.head.id
    }

    /// What could not be examined so far.
    pub fn notes(&self) -> Vec<String> {
        let uncommitted = self
            .has_uncommitted_changes
            .then(|| "uncommitted changes were not read; commit them to include them".to_owned());
        let unread = self
            .snapshot
            .take_unread()
            .into_keys()
            .map(|path| format!("{path} is too large or was not fetched, so it was not read"));
        uncommitted.into_iter().chain(self.history.notes()).chain(unread).collect()
    }

    /// `None` unless the commit has a regular text file there.
    pub fn page(&self, path: &str) -> Option<Rc<Page>> {
        let blob =
            self.snapshot.tracks(path).then(|| self.snapshot.repository.file_at(&self.snapshot.head, path));
        self.page_of(&blob?.ok()??)
    }

    /// A secret that spans lines is recognised only whole, so a file is redacted before it is cut.
    fn page_of(&self, blob: &Id) -> Option<Rc<Page>> {
        let read = || {
            let bytes = self.snapshot.repository.bytes(blob).ok().filter(|bytes| !bytes.contains(&0))?;
            let redacted = self.redactor.borrow_mut().scrub(&String::from_utf8_lossy(&bytes));
            let breaks = memchr::memchr_iter(b'\n', &bytes).map(|at| at + 1);
            Some(Rc::new(Page {
                lines: redacted.lines().map(clipped).collect(),
                ends: breaks.chain([bytes.len()]).map(|at| at as u64).collect(),
            }))
        };
        self.pages.borrow_mut().entry(blob.clone()).or_insert_with(read).clone()
    }

    /// As many of the lines as the file has.
    pub fn card(&self, path: &str, lines: RangeInclusive<u32>) -> Option<Card> {
        let page = self.page(path)?;
        let (first, last) = ((*lines.start()).max(1), (*lines.end()).min(page.length()));
        let text = page.slice(first..last + 1).map(String::as_str).collect::<Vec<_>>().join("\n");
        (first <= last).then(|| {
            card(CardKind::Source, path, self.commit(), [first, last], Some(page.bytes(first, last)), text)
        })
    }

    /// The definition around a line, with its attributes, or else the line's neighbours.
    pub fn lines_around(&self, path: &str, line: u32) -> RangeInclusive<u32> {
        let text = self.snapshot.text(path).unwrap_or_default();
        let Some(definition) = enclosing(text.definitions(), line) else {
            return line.saturating_sub(CONTEXT_LINES).max(1)..=line.saturating_add(CONTEXT_LINES);
        };
        let (mut first, last) = definition.lines.clone().into_inner();
        while text.line(first - 1).is_some_and(is_attribute) {
            first -= 1;
        }
        let earliest =
            line.saturating_sub(MAX_CARD_LINES * 3 / 4).min(last.saturating_sub(MAX_CARD_LINES - 1));
        let first = first.max(earliest);
        first..=last.min(first + MAX_CARD_LINES - 1)
    }

    /// The paths and lines that hold `wanted`. Only redacted lines are matched, so a search cannot spell a secret out.
    pub fn search(&self, wanted: &str) -> Vec<String> {
        let (wanted, mut hits, mut bytes) = (wanted.trim(), Vec::new(), 0);
        for path in self.snapshot.files().filter(|_| !wanted.is_empty()) {
            hits.extend(path.contains(wanted).then(|| path.to_owned()));
            let text = self.snapshot.text(path).unwrap_or_default();
            if let Some(page) = text.content.contains(wanted).then(|| self.page(path)).flatten() {
                let lines = (1..).zip(&page.lines).filter(|(_, line)| line.contains(wanted));
                hits.extend(
                    lines.map(|(number, line): (u32, _)| format!("{path}:{number}: {}", line.trim())),
                );
            }
            bytes += text.content.len();
            if hits.len() > MAX_HITS || bytes > MAX_SEARCHED_BYTES {
                hits.truncate(MAX_HITS);
                hits.push(format!("(the search stopped at {path})"));
                break;
            }
        }
        if hits.is_empty() { vec!["no match".to_owned()] } else { hits }
    }

    pub fn diff_card(&self, commit: &str, change: &FileChange, hunk: &Hunk) -> Option<Card> {
        let page = |blob: &Option<Id>| blob.as_ref().map_or(Some(Rc::default()), |id| self.page_of(id));
        let (old, new) = (page(&change.old)?, page(&change.new)?);
        let first = hunk.new.start.saturating_sub(CONTEXT_LINES).max(1);
        let last = (hunk.new.end + CONTEXT_LINES - 1).min(new.length());
        let parts = [
            (' ', &new, first..hunk.new.start),
            ('-', &old, hunk.old.clone()),
            ('+', &new, hunk.new.clone()),
            (' ', &new, hunk.new.end..last + 1),
        ];
        let lines = parts.iter().flat_map(|(mark, page, numbers)| {
            page.slice(numbers.clone()).map(move |it| format!("{mark}{it}"))
        });
        let text = lines.collect::<Vec<_>>().join("\n");
        Some(card(CardKind::Diff, &change.path, commit, [first, last], Some(new.bytes(first, last)), text))
    }
}

pub fn is_attribute(line: &str) -> bool {
    line.trim_start().starts_with('@') || line.trim_start().starts_with("#[")
}

pub fn clipped(line: &str) -> String {
    clip(line, MAX_LINE_CHARS).into_owned()
}

pub fn card(
    kind: CardKind,
    file: &str,
    commit: &str,
    lines: [u32; 2],
    bytes: Option<[u64; 2]>,
    text: String,
) -> Card {
    let id = short_id("card", &[kind.as_str(), file, commit, &format!("{lines:?}"), &text]);
    Card { id, kind, file: file.to_owned(), commit: commit.to_owned(), lines, bytes, text }
}
