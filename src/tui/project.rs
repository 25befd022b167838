//! The project's commands, and the output of the one that runs.

use std::path::Path;
use std::time::Duration;

use hound_app::capture::Ending;
use hound_app::capture::detect::{Detected, detect};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::job::{self, Job, Ran};
use super::session::{Session, Tab};
use super::task::Task;
use super::text::{self, BOLD, CYAN, DIM, GREEN, PLAIN, RED, YELLOW};
use super::widgets::{self, Selection};
use super::{Hint, View};

const BEFORE_A_RUN: &str = "\
A command runs in this directory, without a shell and without input.
Its log is stored without secrets, and analyzed when it ends.";

#[derive(Default)]
pub struct Project {
    detecting: Task<Vec<Detected>>,
    generation: u64,
    commands: Vec<Detected>,
    /// The row after the commands stands for one that is typed.
    selection: Selection,
    typed: String,
    job: Option<Job>,
    is_cancelling: bool,
    /// How the job ended, and after how long.
    end: Option<(String, Style, Duration)>,
    /// The index after the last line in sight. `None` follows the output.
    scrolled_to: Option<usize>,
    height: usize,
}

impl Project {
    pub fn is_running(&self) -> bool {
        self.job.as_ref().is_some_and(|job| job.task.is_running())
    }

    /// False if nothing runs.
    pub fn cancel(&mut self) -> bool {
        self.job.iter().for_each(|job| job.task.stop());
        self.is_cancelling = self.is_running();
        self.is_cancelling
    }

    fn start(&mut self, words: Vec<String>, session: &mut Session) {
        if self.is_running() {
            return session.say("a command is running already; x cancels it");
        }
        self.job = Some(Job::start(words, session));
        (self.end, self.scrolled_to, self.is_cancelling) = (None, None, false);
    }

    fn conclude(&mut self, result: anyhow::Result<Ran>, took: Duration, session: &mut Session) {
        // It may have written to the terminal itself.
        session.is_smudged = true;
        let (how, style) = match result.as_ref().map(|ran| ran.ending) {
            Ok(Ending::Exited(0)) => ("✓ exit 0".to_owned(), GREEN),
            Ok(Ending::Interrupted(_)) => ("cancelled".to_owned(), YELLOW),
            Ok(ending) if job::wanted_terminal(ending) => {
                session.warn("the command asked for the terminal; run it in a shell, with `hound log`");
                ("stopped".to_owned(), YELLOW)
            }
            Ok(ending) => (format!("✗ exit {}", ending.code()), RED),
            Err(error) => {
                session.complain(error);
                ("✗ not run".to_owned(), RED)
            }
        };
        self.end = Some((how, style, took));
        if let Ok(Ran { inputs, secrets, warnings, .. }) = result {
            warnings.iter().for_each(|warning| session.warn(warning));
            session.keep_secret(secrets);
            if !inputs.is_empty() {
                session.analyze(inputs);
            }
        }
    }

    fn scroll(&mut self, key: KeyCode) -> bool {
        let Some(tail) = self.job.as_ref().map(Job::tail) else { return false };
        let Some(end) = widgets::moved(key, self.scrolled_to.unwrap_or(tail.end()), self.height) else {
            return false;
        };
        self.scrolled_to = Some(end.max(tail.dropped + self.height)).filter(|&end| end < tail.end());
        true
    }

    fn draw_output(&mut self, frame: &mut Frame, area: Rect) {
        let Some(job) = &self.job else {
            let area = widgets::rule(frame, area, Line::default());
            return widgets::remark(frame, area, BEFORE_A_RUN, DIM);
        };
        let running = if self.is_cancelling { "cancelling" } else { "running" };
        let (how, style, took) =
            self.end.clone().unwrap_or((running.to_owned(), CYAN, job.started.elapsed()));
        let tail = job.tail();
        let end = self.scrolled_to.unwrap_or(usize::MAX).max(tail.dropped + self.height).min(tail.end());
        let place = self.scrolled_to.map(|_| format!(" · line {end} of {}", tail.end())).unwrap_or_default();
        let facts = text::span(format!(" · {} s{place} · ", took.as_secs()), DIM);
        let area = widgets::rule(
            frame,
            area,
            vec![text::span(how, style), facts, text::span(&job.command, BOLD)].into(),
        );

        self.height = area.height.into();
        let wrapped = |line| text::wrap(&text::line(line, PLAIN), area.width.into()).into_iter().rev();
        let mut rows: Vec<_> = tail.before(end).flat_map(wrapped).take(self.height).collect();
        rows.reverse();
        frame.render_widget(Paragraph::new(rows), area);
    }
}

fn row(command: Option<&Detected>, width: usize) -> Line<'static> {
    let (purpose, command, manifest) = match command {
        Some(it) => (it.purpose.to_string(), it.command.to_string(), it.manifest.as_str()),
        None => ("other".to_owned(), "type a command…".to_owned(), ""),
    };
    let command = text::column(&command, width.saturating_sub(8 + manifest.len()));
    vec![
        text::span(format!("{purpose:7}"), CYAN),
        text::span(command + " ", PLAIN),
        text::span(manifest, DIM),
    ]
    .into()
}

impl View for Project {
    fn tick(&mut self, session: &mut Session) {
        if session.tab == Tab::Run && self.generation != session.generation {
            self.generation = session.generation;
            self.detecting = session.activity.start(|_| Ok(detect(Path::new("."))?));
        }
        if let Some(commands) = session.take(&mut self.detecting) {
            self.commands = commands;
        }
        if let Some(command) = session.proposal.take() {
            session.ask("Run", &command);
        }
        let ended = self.job.as_mut().and_then(|job| Some((job.task.poll()?, job.started.elapsed())));
        if let Some((result, took)) = ended {
            self.conclude(result, took, session);
        }
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, _: &Session) {
        if self.is_running() {
            return self.draw_output(frame, area);
        }
        let area = widgets::rule(frame, area, text::line("The project's commands", BOLD));
        let rows = self.commands.len() + 1;
        let [list, rest] =
            widgets::split(area, rows.min(usize::from(area.height) / if self.job.is_some() { 4 } else { 2 }));
        let commands = &self.commands;
        self.selection.draw(frame, list, rows, |at, width| row(commands.get(at), width));
        self.draw_output(frame, rest);
    }

    fn key(&mut self, key: KeyCode, session: &mut Session) -> bool {
        match (key, self.commands.get(self.selection.at)) {
            (KeyCode::Char('x'), _) => return self.cancel(),
            _ if self.is_running() => return self.scroll(key),
            (KeyCode::Enter, Some(chosen)) => self.start(chosen.command.0.clone(), session),
            (KeyCode::Char('e'), Some(chosen)) => _ = session.ask("Run", &chosen.command.to_string()),
            (KeyCode::Enter | KeyCode::Char('e'), None) => _ = session.ask("Run", &self.typed),
            (KeyCode::Up | KeyCode::Down | KeyCode::Char('j' | 'k'), _) => {
                self.selection.key(key, self.commands.len() + 1);
            }
            _ => return self.scroll(key),
        }
        true
    }

    fn answer(&mut self, text: String, session: &mut Session) {
        match shlex::split(&text) {
            None => session.complain("a quote is not closed"),
            Some(words) if words.is_empty() => {}
            Some(words) if words.iter().any(|word| ["&&", "||", "|"].contains(&word.as_str())) => {
                session.complain("commands run without a shell; for one, write sh -c '…'");
            }
            Some(words) => self.start(words, session),
        }
        (self.typed, self.selection.at) = (text, self.commands.len());
    }

    fn hints(&self) -> Vec<Hint> {
        match self.is_running() {
            true => vec![("x", "cancel"), ("↑↓", "scroll"), ("End", "follow")],
            false => vec![("↑↓", "choose"), ("Enter", "run"), ("e", "edit first"), ("PgUp PgDn", "scroll")],
        }
    }
}
