//! What the history says: the trend of the runs, and the flaky, failing and slow tests. And the gate.

use hound_app::history::State;
use hound_app::insights::Window;
use hound_app::render::{self, count};
use hound_history::insights::{Order, TestList, TestStats, duration_text};
use hound_history::store::{Access, RunFilter};
use hound_model::RunOutcome;
use hound_redact::Redacted;
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::gate::Gate;
use super::session::{Session, Tab};
use super::task::Task;
use super::text::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW};
use super::widgets::{self, Pager, Selection};
use super::{Hint, View};

const LISTED_TESTS: usize = 500;
const ORDERS: [(Order, &str); 3] =
    [(Order::Flakiest, "flakiest"), (Order::Failing, "most failing"), (Order::Slowest, "slowest")];
/// For the figures of the chosen test, and the rule above them.
const FIGURE_ROWS: usize = 9;
const NO_TESTS: &str = "\
The history has no test results yet.
They come from test reports, such as JUnit files, that are analyzed here or imported with `hound insights import`.";

pub struct Quality {
    loading: Task<History>,
    generation: u64,
    order: usize,
    history: Option<History>,
    selection: Selection,
    gate: Gate,
    shows_gate: bool,
}

struct History {
    /// Newest first.
    outcomes: Vec<RunOutcome>,
    tests: Redacted<TestList>,
}

fn read(state: &State, order: Order) -> anyhow::Result<History> {
    let (store, all) = (state.open(Access::Read)?, RunFilter::default());
    let outcomes = store.runs(&all)?.iter().map(|run| run.outcome).collect();
    Ok(History {
        outcomes,
        tests: Window::open(&store, &all, &state.policy)?.tests("", order, LISTED_TESTS)?,
    })
}

impl Quality {
    pub fn new(session: &Session) -> Self {
        let (loading, selection, gate) = (Task::default(), Selection::default(), Gate::new(session));
        Self { loading, generation: 0, order: 0, history: None, selection, gate, shows_gate: false }
    }

    fn draw_tests(&mut self, frame: &mut Frame, area: Rect, session: &Session) {
        let Some(History { outcomes, tests }) = &self.history else {
            let why = match &session.state {
                None => "The history is off, because of --no-dedup.",
                Some(_) if self.loading.is_running() => "Reading…",
                Some(_) => "The history cannot be read; m says why.",
            };
            return widgets::remark(frame, area, why, PLAIN);
        };
        let area = widgets::heading(frame, area, trend(outcomes, area.width.into()));
        if tests.tests.is_empty() {
            return widgets::remark(frame, area, NO_TESTS, PLAIN);
        }
        let part = if tests.total > tests.tests.len() {
            format!("{} of ", tests.tests.len())
        } else {
            String::new()
        };
        let names = format!("{part}{}, {} first", count(tests.total, "test"), ORDERS[self.order].1);
        let header = format!("  {:>4} {:>5} {:>5} {:>8}  {:6}  {names}", "runs", "fails", "flips", "p95", "");
        let area = widgets::heading(frame, area, text::line(header, DIM));
        let room = usize::from(area.height).saturating_sub(FIGURE_ROWS).max(3);
        let [list, rest] = widgets::split(area, tests.tests.len().min(room));
        self.selection.draw(frame, list, tests.tests.len(), |at, width| row(&tests.tests[at], width));
        let figures = render::insights::stats(&tests.map(|list| list.tests[self.selection.at].clone()));
        let rest = widgets::rule(frame, rest, Line::default());
        Pager::new(text::from_ansi(&figures)).draw(frame, rest);
    }
}

/// A mark for each of the last runs, oldest first.
fn trend(outcomes: &[RunOutcome], width: usize) -> Line<'static> {
    let failed = outcomes.iter().filter(|&&outcome| outcome == RunOutcome::Failed).count();
    let label = text::span(format!("  {failed} of {} failed  ", count(outcomes.len(), "run")), BOLD);
    let mark = |outcome: &RunOutcome| match outcome {
        RunOutcome::Passed => text::span("·", GREEN),
        RunOutcome::Failed => text::span("✗", RED),
        RunOutcome::Incomplete => text::span("?", YELLOW),
    };
    let marks = outcomes.iter().take(width.saturating_sub(label.width() + 10)).rev().map(mark);
    [label].into_iter().chain(marks).chain(outcomes.first().map(|_| text::span(" ← newest", DIM))).collect()
}

fn row(test: &TestStats, width: usize) -> Line<'static> {
    let p95 = test.p95_ms.map_or("-".to_owned(), duration_text);
    let figures = format!("{:>4} {:>5} {:>5} {p95:>8}  ", test.runs, test.failed, test.flips);
    let label = match (test.flaky, test.duration_regression) {
        (true, _) => "flaky",
        (false, Some(_)) => "slower",
        (false, None) => "",
    };
    let name = text::column_by_end(&test.test, width.saturating_sub(figures.chars().count() + 8));
    vec![text::span(figures, PLAIN), text::span(format!("{label:8}"), YELLOW), text::span(name, PLAIN)].into()
}

impl View for Quality {
    fn tick(&mut self, session: &mut Session) {
        if session.tab == Tab::Quality && self.generation != session.generation {
            self.generation = session.generation;
            if let Some(state) = session.state.clone() {
                let order = ORDERS[self.order].0;
                self.loading = session.activity.start(move |_| read(&state, order));
            }
        }
        if let Some(history) = session.take(&mut self.loading) {
            self.history = Some(history);
        }
        self.gate.tick(session);
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, session: &Session) {
        let title = widgets::tabs(["Tests", "Gate"].map(String::from).into_iter(), self.shows_gate.into());
        let area = widgets::rule(frame, area, title);
        match self.shows_gate {
            true => self.gate.draw(frame, area, session),
            false => self.draw_tests(frame, area, session),
        }
    }

    fn key(&mut self, key: KeyCode, session: &mut Session) -> bool {
        match key {
            KeyCode::Left | KeyCode::Right => self.shows_gate = !self.shows_gate,
            key if self.shows_gate => return self.gate.key(key, session),
            KeyCode::Char('s') => {
                (self.order, self.generation) = ((self.order + 1) % ORDERS.len(), 0);
                (self.history, self.selection.at) = (None, 0);
            }
            key => {
                return self
                    .selection
                    .key(key, self.history.as_ref().map_or(0, |history| history.tests.tests.len()));
            }
        }
        true
    }

    fn answer(&mut self, text: String, session: &mut Session) {
        self.gate.answer(text, session);
    }

    fn hints(&self) -> Vec<Hint> {
        match self.shows_gate {
            true => [vec![("←→", "tests")], self.gate.hints()].concat(),
            false => vec![("←→", "gate"), ("↑↓", "choose"), ("s", "sort"), ("R", "reload")],
        }
    }
}
