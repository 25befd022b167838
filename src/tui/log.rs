//! A run's log, opened at the cause. It holds only the lines around the cursor.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hound_app::logs::log_text::{Direction, Extent, Hit, Indexer, LogText, Query};
use hound_model::Report;
use hound_redact::Redacted;
use jiff::Timestamp;
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::session::Session;
use super::task::Task;
use super::text::{self, BOLD, DIM, PLAIN, RED, REVERSED, YELLOW};
use super::{Hint, View, stored, widgets};

/// Lines that are held beyond a screen on either side of the cursor.
const AHEAD: u64 = 120;
const SIDEWAYS: usize = 20;
/// A match further right than this is scrolled to.
const FAR_COLUMN: usize = 200;

#[derive(Default)]
pub struct LogView {
    opening: Task<(Arc<LogText>, Indexer)>,
    indexing: Task<Option<String>>,
    fetching: Task<Window>,
    searching: Task<Option<Hit>>,
    log: Option<Arc<LogText>>,
    extent: Extent,
    window: Option<Window>,
    /// Why there is nothing to show.
    problem: Option<String>,
    analysed_at: Timestamp,
    /// The main one first.
    causes: Vec<u64>,
    /// May lie past what is indexed so far.
    cursor: u64,
    /// `None` puts the cursor in the middle.
    top: Option<u64>,
    left: usize,
    height: u64,
    query: Option<(String, Query)>,
    /// The line that the search has come to.
    reached: Arc<AtomicU64>,
    asks_for_line: bool,
}

struct Window {
    range: Range<u64>,
    lines: Redacted<Vec<String>>,
}

impl LogView {
    pub fn open(report: &Report, session: &Session) -> Self {
        let failures = [&report.failure].into_iter().chain(&report.failure.others);
        let causes: Vec<_> = failures.filter_map(|failure| failure.line).filter(|&line| line > 0).collect();
        let (name, policy) = (report.meta.log_file.clone(), session.policy.clone());
        Self {
            opening: session.activity.start(move |_| LogText::open(&name, &policy)),
            analysed_at: stored::generated_at(report),
            // With no line to blame, the end says most.
            cursor: causes.first().copied().unwrap_or(u64::MAX),
            causes,
            ..Self::default()
        }
    }

    pub fn is_searching(&self) -> bool {
        self.searching.is_running()
    }

    fn around_cursor(&self, margin: u64) -> Range<u64> {
        let margin = self.height + margin;
        self.cursor.saturating_sub(margin).max(1)..(self.cursor + margin).min(self.extent.lines) + 1
    }

    fn fetch(&mut self, log: Arc<LogText>, session: &Session) {
        if self.cursor > self.extent.lines || self.fetching.is_running() || self.problem.is_some() {
            return;
        }
        let (needed, range) = (self.around_cursor(AHEAD / 3), self.around_cursor(AHEAD));
        if self
            .window
            .as_ref()
            .is_none_or(|window| window.range.start > needed.start || window.range.end < needed.end)
        {
            self.fetching =
                session.activity.start(move |_| Ok(Window { lines: log.lines(range.clone())?, range }));
        }
    }

    fn search(&mut self, direction: Direction, session: &mut Session) {
        let Some((log, (_, query))) = self.log.clone().zip(self.query.clone()) else {
            return session.say("nothing to search for yet; press /");
        };
        self.reached = Arc::default();
        let (from, reached) = ((self.cursor, direction), Arc::clone(&self.reached));
        self.searching = session.activity.start(move |stop| Ok(log.find(&query, from, &reached, stop)?));
    }

    fn jump(&mut self, line: u64) {
        (self.cursor, self.top, self.left) = (line.max(1), None, 0);
    }

    fn text(&self, line: u64) -> Option<&str> {
        let window = self.window.as_ref()?;
        window.lines.get(usize::try_from(line.checked_sub(window.range.start)?).ok()?).map(String::as_str)
    }

    /// The line under the cursor is wrapped, over up to half the screen; the others get one row each.
    fn rows(&self, line: u64, width: usize) -> Vec<Line<'static>> {
        let (is_cause, is_cursor) = (self.causes.contains(&line), line == self.cursor);
        let digits = self.extent.lines.to_string().len();
        let room = width.saturating_sub(digits + 4).max(1);
        let most = if is_cursor { (self.height as usize / 2).max(1) } else { 1 };
        let part: String =
            self.text(line).unwrap_or_default().chars().skip(self.left).take(room * most + 1).collect();
        let style = if is_cause { RED } else { PLAIN }.patch(if is_cursor { BOLD } else { PLAIN });
        let mut rows = if is_cursor {
            text::wrap(&self.highlighted(&text::inert(&part), style), room)
        } else {
            vec![self.highlighted(text::column(&part, room).trim_end(), style)]
        };
        if rows.len() > most {
            rows.truncate(most);
            rows[most - 1] = text::line("… → shows more", DIM);
        }
        let gutter = |(index, row): (usize, Line<'static>)| {
            let number = if index == 0 { line.to_string() } else { String::new() };
            let number = format!("{}{number:>digits$}", if is_cursor && index == 0 { '›' } else { ' ' });
            let bar = if is_cause { Span::styled(" ┃ ", RED) } else { Span::styled(" │ ", DIM) };
            [Span::styled(number, if is_cursor { REVERSED } else { DIM }), bar]
                .into_iter()
                .chain(row)
                .collect()
        };
        rows.into_iter().enumerate().map(gutter).collect()
    }

    fn highlighted(&self, text: &str, style: Style) -> Line<'static> {
        let (mut spans, mut done) = (Vec::new(), 0);
        for found in self.query.iter().flat_map(|(_, query)| query.pattern.find_iter(text.as_bytes())) {
            spans.push(Span::styled(text[done..found.start()].to_owned(), style));
            spans.push(Span::styled(text[found.range()].to_owned(), YELLOW.patch(REVERSED)));
            done = found.end();
        }
        spans.push(Span::styled(text[done..].to_owned(), style));
        spans.into()
    }

    fn position(&self) -> Line<'static> {
        let (Extent { lines, is_final }, log) = (self.extent, self.log.as_deref());
        let percent = log.and_then(LogText::percent_read).map(|it| format!(" {}%", it.min(100)));
        let searched = self.reached.load(Ordering::Relaxed);
        let is_changed = log.and_then(|log| log.modified).is_some_and(|at| at > self.analysed_at);
        let parts = [
            (self.cursor <= lines, format!("line {} of {lines}", self.cursor), DIM),
            (self.left > 0, format!("column {}", self.left + 1), DIM),
            (!is_final, format!("reading{}", percent.unwrap_or_default()), DIM),
            (self.is_searching(), format!("searching at line {searched}"), YELLOW),
            (is_changed, "changed since it was analyzed".to_owned(), YELLOW),
        ];
        let parts = parts.into_iter().filter(|part| part.0);
        parts.map(|(_, part, style)| text::span(format!(" {part} "), style)).collect()
    }
}

impl View for LogView {
    fn tick(&mut self, session: &mut Session) {
        match self.opening.poll() {
            Some(Ok((log, indexer))) => {
                self.log = Some(log);
                self.indexing = session.activity.start(|stop| Ok(indexer.run(stop)?));
            }
            Some(Err(error)) => self.problem = Some(session.scrub(&format!("{error:#}"))),
            None => {}
        }
        if let Some(damage) = session.take(&mut self.indexing).flatten() {
            session.warn(format_args!("the log {damage}"));
        }
        match self.fetching.poll() {
            Some(Ok(window)) => self.window = Some(window),
            Some(Err(error)) => self.problem = Some(format!("{error:#}")),
            None => {}
        }
        match session.take(&mut self.searching) {
            Some(Some(Hit { line, column })) => {
                self.jump(line);
                self.left = if column > FAR_COLUMN { column - SIDEWAYS } else { 0 };
            }
            Some(None) => {
                self.query.iter().for_each(|(text, _)| session.say(format_args!("no line has {text}")))
            }
            None => {}
        }
        let Some(log) = self.log.clone() else { return };
        self.extent = log.extent();
        if self.extent.is_final {
            self.cursor = self.cursor.min(self.extent.lines).max(1);
        }
        self.fetch(log, session);
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, _: &Session) {
        if let Some(problem) = &self.problem {
            let sentences =
                format!("The log cannot be shown: {problem}.\nThe report (r) has the lines of the cause.");
            return widgets::remark(frame, area, &sentences, YELLOW);
        }
        let [body, footer] = Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(area);
        frame.render_widget(self.position().right_aligned(), footer);
        self.height = body.height.into();
        if self.cursor > self.extent.lines || self.window.is_none() {
            return widgets::remark(frame, body, "Reading…", DIM);
        }
        let width = body.width.into();
        let above_at_most = self.height.saturating_sub(self.rows(self.cursor, width).len() as u64);
        let centred = self.cursor.saturating_sub(self.height / 2);
        let last_page =
            if self.extent.is_final { self.extent.lines.saturating_sub(above_at_most) } else { u64::MAX };
        let top = self.top.unwrap_or(centred).min(last_page).min(self.cursor);
        let top = *self.top.insert(top.max(self.cursor.saturating_sub(above_at_most)).max(1));
        let rows = (top..=self.extent.lines).flat_map(|line| self.rows(line, width)).take(body.height.into());
        frame.render_widget(Paragraph::new(rows.collect::<Vec<_>>()), body);
    }

    fn key(&mut self, key: KeyCode, session: &mut Session) -> bool {
        match key {
            KeyCode::Esc if self.is_searching() => {
                self.searching = Task::default();
                session.say("the search was cancelled");
            }
            KeyCode::Char(sign @ ('/' | ':')) => {
                self.asks_for_line = sign == ':';
                session.ask(if self.asks_for_line { "Go to line" } else { "Search" }, "");
            }
            KeyCode::Char('n') => self.search(Direction::Forward, session),
            KeyCode::Char('N') => self.search(Direction::Backward, session),
            KeyCode::Char('e') => {
                let next = self.causes.iter().position(|&line| line == self.cursor).map_or(0, |at| at + 1);
                match self.causes.get(next).or(self.causes.first()) {
                    Some(&line) => self.jump(line),
                    None => session.say("no line of this log is marked as a cause"),
                }
            }
            KeyCode::Left => self.left = self.left.saturating_sub(SIDEWAYS),
            KeyCode::Right => self.left += SIDEWAYS,
            key => {
                let to = |at: u64| widgets::moved(key, at as usize, self.height as usize).map(|at| at as u64);
                let Some(line) = to(self.cursor) else { return false };
                let turns_page = matches!(key, KeyCode::PageUp | KeyCode::PageDown | KeyCode::Char(' '));
                (self.cursor, self.top) =
                    (line.max(1), if turns_page { self.top.and_then(to) } else { self.top });
            }
        }
        true
    }

    fn answer(&mut self, text: String, session: &mut Session) {
        if self.asks_for_line {
            match text.trim().parse() {
                Ok(line) => self.jump(line),
                Err(_) => session.complain("that is no line number"),
            }
            return;
        }
        match Query::new(&text) {
            Ok(_) if text.is_empty() => self.query = None,
            Ok(query) => {
                self.query = Some((text, query));
                self.search(Direction::Forward, session);
            }
            Err(_) => session.complain("that is too long to search for"),
        }
    }

    fn hints(&self) -> Vec<Hint> {
        if self.is_searching() {
            return vec![("Esc", "cancel the search")];
        }
        vec![("/", "search"), ("n N", "next"), ("e", "cause"), (":", "line"), ("←→", "sideways")]
    }
}
