//! The logs and reports that can be analysed.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use hound_app::capture::capture_folders;
use hound_app::logs::artifacts::{self, Artifact};
use hound_app::render::count;
use hound_context::config::WORKSPACE;
use hound_model::RunStatus;
use indicatif::BinaryBytes;
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::session::{Session, Tab};
use super::task::Task;
use super::text::{self, BOLD, CYAN, DIM, GREEN, PLAIN, RED, YELLOW};
use super::widgets::{self, Selection};
use super::{Hint, View};

pub struct Artifacts {
    /// `None` is the current directory, with Hound's own folder in it.
    root: Option<PathBuf>,
    listing: Task<Vec<Artifact>>,
    generation: u64,
    found: Vec<Artifact>,
    /// By name.
    marked: HashSet<String>,
    selection: Selection,
    /// The root was named on the command line, and is still to be brought up to date.
    catches_up: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Unreadable,
    New,
    Changed,
    Analysed(RunStatus),
}

impl Status {
    fn of(artifact: &Artifact, session: &Session) -> Self {
        match session.analysed.as_ref().and_then(|all| all.get(&artifact.name)) {
            Some(run) if artifact.modified.is_none_or(|at| at <= run.at) => Self::Analysed(run.status),
            _ if artifact.format.is_err() => Self::Unreadable,
            Some(_) => Self::Changed,
            None => Self::New,
        }
    }

    fn look(self) -> (&'static str, Style) {
        match self {
            Self::Unreadable => ("unreadable", YELLOW),
            Self::New => ("new", CYAN),
            Self::Changed => ("changed", CYAN),
            Self::Analysed(RunStatus::Failed) => ("✗ failed", RED),
            Self::Analysed(RunStatus::Unfinished) => ("? unfinished", YELLOW),
            Self::Analysed(RunStatus::NoFailureSeen) => ("- no verdict", YELLOW),
            Self::Analysed(RunStatus::Passed) => ("✓ no failure", GREEN),
        }
    }
}

impl Artifacts {
    pub fn new(session: &Session) -> Self {
        Self {
            root: session.logs.clone(),
            listing: Task::default(),
            generation: 0,
            found: Vec::new(),
            marked: HashSet::new(),
            selection: Selection::default(),
            catches_up: session.logs.is_some(),
        }
    }

    fn list(&mut self, session: &Session) {
        self.generation = session.generation;
        let root = self.root.clone();
        self.listing = session.activity.start(move |stop| {
            let here = [".", WORKSPACE].map(PathBuf::from).into_iter().filter(|folder| folder.is_dir());
            let usual = || here.chain(capture_folders::existing()).collect();
            let paths: Vec<_> = root.map_or_else(usual, |root| vec![root]);
            for path in &paths {
                anyhow::ensure!(artifacts::is_listable(path), "{} is no file or folder", path.display());
            }
            Ok(artifacts::list(&paths, stop))
        });
    }

    /// All are analysed together, since a report may belong to a log that is not new.
    fn catch_up(&mut self, session: &mut Session) {
        self.catches_up = false;
        let is_current =
            |it: &Artifact| matches!(Status::of(it, session), Status::Analysed(_) | Status::Unreadable);
        if self.found.is_empty() || !self.found.iter().all(is_current) {
            return session.analyze(self.root.iter().cloned().collect());
        }
        for Artifact { name, format, .. } in &self.found {
            if let Err(why) = format {
                session.complain(format_args!("{name}: {why}"));
                session.bad_inputs += 1;
            }
        }
    }

    fn analyze(&mut self, all: bool, session: &mut Session) {
        let is_chosen = |(at, artifact): &(usize, &Artifact)| match self.marked.is_empty() {
            true => all || *at == self.selection.at,
            false => all || self.marked.contains(&artifact.name),
        };
        let paths: BTreeSet<_> =
            self.found.iter().enumerate().filter(is_chosen).map(|it| &it.1.path).collect();
        if !paths.is_empty() {
            session.analyze(paths.into_iter().cloned().collect());
            session.tab = Tab::Failures;
            self.marked.clear();
        }
    }

    fn shown_root(&self) -> String {
        self.root.as_deref().unwrap_or(Path::new(".")).display().to_string()
    }
}

fn row(artifact: &Artifact, is_marked: bool, session: &Session, width: usize) -> Line<'static> {
    let (status, style) = Status::of(artifact, session).look();
    let size = artifact.size.map(|size| BinaryBytes(size).to_string()).unwrap_or_default();
    let age = artifact.modified.map(text::age).unwrap_or_default();
    let facts = match &artifact.format {
        _ if width < 60 => String::new(),
        Ok(format) => format!(" {} {size:>10} {age:>4}", text::column(format, 9)),
        Err(why) => format!(" {}", text::column(why, 25)),
    };
    let room = width.saturating_sub(facts.chars().count() + 18);
    let name = text::column_by_end(&session.scrub(&artifact.name), room);
    let mark = text::span(if is_marked { "[x] " } else { "[ ] " }, if is_marked { BOLD } else { DIM });
    vec![mark, text::span(name, PLAIN), text::span(facts, DIM), text::span(format!("  {status}"), style)]
        .into()
}

impl View for Artifacts {
    fn tick(&mut self, session: &mut Session) {
        if self.generation != session.generation && (session.tab == Tab::Artifacts || self.catches_up) {
            self.list(session);
        }
        if let Some(found) = session.take(&mut self.listing) {
            self.marked.retain(|name| found.iter().any(|artifact| artifact.name == *name));
            self.found = found;
        }
        if self.catches_up && !self.listing.is_running() && session.analysed.is_some() {
            self.catch_up(session);
        }
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, session: &Session) {
        let marked =
            if self.marked.is_empty() { String::new() } else { format!(", {} marked", self.marked.len()) };
        let title = format!("{} in {}{marked}", count(self.found.len(), "artifact"), self.shown_root());
        let area = widgets::rule(frame, area, text::line(title, BOLD));
        if self.found.is_empty() {
            let none = "No log or test report is here. Press p to look in another folder or archive.";
            return widgets::remark(
                frame,
                area,
                if self.listing.is_running() { "Looking…" } else { none },
                PLAIN,
            );
        }
        let (found, marked) = (&self.found, &self.marked);
        let row = |at: usize, width| row(&found[at], marked.contains(&found[at].name), session, width);
        self.selection.draw(frame, area, found.len(), row);
    }

    fn key(&mut self, key: KeyCode, session: &mut Session) -> bool {
        match (key, self.found.get(self.selection.at)) {
            (KeyCode::Char(' '), Some(artifact)) => {
                if !self.marked.remove(&artifact.name) {
                    self.marked.insert(artifact.name.clone());
                }
                self.selection.key(KeyCode::Down, self.found.len());
            }
            (KeyCode::Enter, _) => self.analyze(false, session),
            (KeyCode::Char('a'), _) => self.analyze(true, session),
            (KeyCode::Char('p'), _) => _ = session.ask("File, folder or archive", &self.shown_root()),
            _ => return self.selection.key(key, self.found.len()),
        }
        true
    }

    fn answer(&mut self, text: String, session: &mut Session) {
        self.root = Some(text.trim()).filter(|path| !["", "."].contains(path)).map(PathBuf::from);
        (self.found, self.catches_up) = (Vec::new(), false);
        self.list(session);
    }

    fn hints(&self) -> Vec<Hint> {
        vec![("Enter", "analyze"), ("Space", "mark"), ("a", "analyze all"), ("p", "path"), ("R", "reload")]
    }
}
