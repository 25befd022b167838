//! Tries the gate on some results. It records nothing.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use hound_app::capture::CommandLine;
use hound_app::gate::{self, GateRequest};
use hound_app::logs::artifacts;
use hound_app::pipeline::Progress;
use hound_app::render;
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::session::Session;
use super::task::Task;
use super::text::{self, DIM, PLAIN, RED, YELLOW};
use super::widgets::{self, Pager, Selection};
use super::{Hint, View};

/// Each with what stands for it while it is empty.
const FIELDS: [(&str, &str); 3] = [
    ("Results", "test reports, logs, coverage and SARIF: files or folders"),
    ("Baseline", "a branch or commit"),
    ("Policy", ".hound/gate.yml at the baseline"),
];

pub struct Gate {
    values: [String; 3],
    selection: Selection,
    checking: Task<Vec<Line<'static>>>,
    outcome: Pager,
}

impl Gate {
    pub fn new(session: &Session) -> Self {
        let logs = CommandLine(session.logs.iter().map(|path| path.display().to_string()).collect());
        let values = [logs.to_string(), (session.gate)().baseline_ref, String::new()];
        Self { values, selection: Selection::default(), checking: Task::default(), outcome: Pager::default() }
    }

    fn check(&mut self, session: &Session) {
        let (usual, [results, baseline_ref, policy]) = ((session.gate)(), self.values.clone());
        self.checking = session.activity.start(move |_| {
            let words = shlex::split(&results).context("a quote is not closed")?;
            let paths: Vec<_> = words.into_iter().map(PathBuf::from).collect();
            ensure!(!paths.is_empty(), "name the results first");
            for path in &paths {
                ensure!(artifacts::is_listable(path), "{} is no file or folder", path.display());
            }
            let policy = (!policy.is_empty()).then(|| policy.into());
            let answer =
                gate::run(&GateRequest { paths, baseline_ref, policy, ..usual }, &Progress::default())?;
            let warnings =
                answer.warnings.iter().map(|warning| text::line(format!("warning: {warning}"), YELLOW));
            Ok(text::from_ansi(&render::gate::text(&answer.value)).into_iter().chain(warnings).collect())
        });
    }
}

impl View for Gate {
    fn tick(&mut self, session: &mut Session) {
        let Some(result) = self.checking.poll() else { return };
        self.outcome = Pager::new(result.unwrap_or_else(|error| {
            session.scrub(&format!("error: {error:#}")).lines().map(|line| text::line(line, RED)).collect()
        }));
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, _: &Session) {
        let ([form, rest], values) = (widgets::split(area, FIELDS.len()), &self.values);
        self.selection.draw(frame, form, FIELDS.len(), |at, _| {
            let (name, default) = FIELDS[at];
            let value = match values[at].as_str() {
                "" => text::span(format!("({default})"), DIM),
                value => text::span(value, PLAIN),
            };
            vec![text::span(format!("{name:10}"), PLAIN), value].into()
        });
        let rest = widgets::rule(frame, rest, Line::default());
        match self.checking.is_running() {
            true => widgets::remark(frame, rest, "Checking…", DIM),
            false => self.outcome.draw(frame, rest),
        }
    }

    fn key(&mut self, key: KeyCode, session: &mut Session) -> bool {
        match key {
            KeyCode::Enter => _ = session.ask(FIELDS[self.selection.at].0, &self.values[self.selection.at]),
            KeyCode::Char('c') => self.check(session),
            KeyCode::Up | KeyCode::Down | KeyCode::Char('j' | 'k') => {
                _ = self.selection.key(key, FIELDS.len())
            }
            key => return self.outcome.key(key),
        }
        true
    }

    fn answer(&mut self, text: String, _: &mut Session) {
        self.values[self.selection.at] = text.trim().to_owned();
        // The outcome was for other values.
        (self.checking, self.outcome) = (Task::default(), Pager::default());
    }

    fn hints(&self) -> Vec<Hint> {
        vec![("c", "check"), ("↑↓", "choose"), ("Enter", "edit"), ("PgUp PgDn", "scroll")]
    }
}
