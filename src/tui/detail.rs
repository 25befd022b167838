//! One cause: its overview, report, ticket, context and log, for each job that has it.

use std::slice;

use hound_app::render::{self, Run};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::log::LogView;
use super::session::{Session, Tab};
use super::text::{self, BOLD};
use super::widgets::{self, Pager};
use super::{Hint, View, context};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Page {
    Overview,
    Report,
    Ticket,
    Context,
    Log,
}

const PAGES: [(char, Page); 5] =
    [('o', Page::Overview), ('r', Page::Report), ('t', Page::Ticket), ('c', Page::Context), ('l', Page::Log)];

impl Page {
    pub fn opened_by(key: KeyCode) -> Option<Self> {
        PAGES.iter().find(|(letter, _)| key == KeyCode::Char(*letter)).map(|(_, page)| *page)
    }
}

/// What `hound analyze` prints.
pub fn overview(runs: &[Run], width: usize) -> Vec<Line<'static>> {
    text::from_ansi(&render::terminal(runs, Some(width)))
}

/// The command comes from a log, so it runs only once the user has read it.
pub fn propose_rerun(run: &Run, session: &mut Session) {
    match &run.report.failure.rerun {
        Some(command) => (session.proposal, session.tab) = (Some(command.clone()), Tab::Run),
        None => session.say("no command is known that repeats this alone; 3 lists the project's commands"),
    }
}

pub struct Detail {
    runs: Vec<Run>,
    job: usize,
    page: Page,
    /// For this width.
    text: Option<(usize, Pager)>,
    /// Keeps its place while other pages are shown.
    log: Option<LogView>,
    is_redacted: bool,
}

impl Detail {
    pub fn new(runs: Vec<Run>, page: Page, session: &Session) -> Self {
        Self { runs, job: 0, page, text: None, log: None, is_redacted: session.policy.is_enabled() }
    }

    pub fn follows(&self, session: &Session) -> bool {
        self.is_redacted == session.policy.is_enabled()
    }

    fn lines(&self, width: usize) -> Vec<Line<'static>> {
        let run = &self.runs[self.job];
        match self.page {
            Page::Overview | Page::Log => overview(slice::from_ref(run), width),
            Page::Report => text::from_markdown(&render::markdown(slice::from_ref(run))),
            Page::Ticket => text::from_markdown(&render::ticket_file(&run.report)),
            Page::Context => context::lines(run),
        }
    }

    fn shown_log(&mut self) -> Option<&mut LogView> {
        self.log.as_mut().filter(|_| self.page == Page::Log)
    }

    fn turn_to(&mut self, page: usize) {
        (self.page, self.text) = (PAGES[page % PAGES.len()].1, None);
    }

    fn change_job(&mut self, step: usize) {
        if self.runs.len() > 1 {
            (self.job, self.text, self.log) = ((self.job + step) % self.runs.len(), None, None);
        }
    }
}

impl View for Detail {
    fn tick(&mut self, session: &mut Session) {
        if self.page == Page::Log && self.log.is_none() {
            self.log = Some(LogView::open(&self.runs[self.job].report, session));
        }
        self.log.iter_mut().for_each(|log| log.tick(session));
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, session: &Session) {
        let mut title = widgets::tabs(PAGES.iter().map(|(_, page)| format!("{page:?}")), self.page as usize);
        let jobs = self.runs.len();
        let job = if jobs > 1 { format!("{}/{jobs} ", self.job + 1) } else { String::new() };
        let room = usize::from(area.width).saturating_sub(title.width() + job.len() + 6);
        let name = text::column_by_end(&self.runs[self.job].report.meta.log_file, room);
        title.push_span(text::span(format!("  {job}{}", name.trim_end()), BOLD));
        let area = widgets::rule(frame, area, title);
        if let Some(log) = self.shown_log() {
            return log.draw(frame, area, session);
        }
        let width = Pager::columns(area);
        // Only the overview is laid out for a width.
        let kept = self.text.take().filter(|(made_for, _)| *made_for == width || self.page != Page::Overview);
        let text = kept.unwrap_or_else(|| (width, Pager::new(self.lines(width))));
        self.text.insert(text).1.draw(frame, area);
    }

    fn key(&mut self, key: KeyCode, session: &mut Session) -> bool {
        if self.shown_log().is_some_and(|log| log.key(key, session)) {
            return true;
        }
        match (key, Page::opened_by(key)) {
            (_, Some(page)) => self.turn_to(page as usize),
            (KeyCode::Tab | KeyCode::Right, _) => self.turn_to(self.page as usize + 1),
            (KeyCode::BackTab | KeyCode::Left, _) => self.turn_to(self.page as usize + PAGES.len() - 1),
            (KeyCode::Char(']'), _) => self.change_job(1),
            (KeyCode::Char('['), _) => self.change_job(self.runs.len() - 1),
            (KeyCode::Char('x'), _) => propose_rerun(&self.runs[self.job], session),
            _ => return self.text.as_mut().is_some_and(|(_, pager)| pager.key(key)),
        }
        true
    }

    fn answer(&mut self, text: String, session: &mut Session) {
        if let Some(log) = self.shown_log() {
            log.answer(text, session);
        }
    }

    fn hints(&self) -> Vec<Hint> {
        let log = self.log.as_ref().filter(|_| self.page == Page::Log);
        if let Some(log) = log.filter(|log| log.is_searching()) {
            return log.hints();
        }
        let mut hints = vec![("Esc", "back"), ("Tab", "page")];
        hints.extend((self.runs.len() > 1).then_some(("[ ]", "job")));
        hints.extend(log.map_or_else(|| vec![("↑↓", "scroll"), ("l", "log")], View::hints));
        hints.extend([("x", "rerun"), ("o r t c l", "page by its initial")]);
        hints
    }
}
