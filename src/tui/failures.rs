//! The first view: the causes, most urgent first, and the answer for the one that is chosen.

use hound_app::render::{self, Run, count};
use hound_model::RunStatus;
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::detail::{self, Detail, Page};
use super::session::{Session, Tab};
use super::stored::{self, Scope, Survey};
use super::task::Task;
use super::text::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW};
use super::widgets::{self, Pager, Selection};
use super::{Hint, View};

const NOTHING_YET: &str = "\
No run is stored here yet.

2  lists the logs and test reports under this directory, to analyze them.
3  runs the project's tests, build or linter, and explains a failure.";

#[derive(Default)]
pub struct Failures {
    loading: Task<Survey>,
    generation: u64,
    groups: Vec<Vec<Run>>,
    unread: usize,
    selection: Selection,
    /// For this row and width.
    preview: Option<((usize, usize), Pager)>,
    detail: Option<Detail>,
}

impl Failures {
    fn load(&mut self, session: &Session) {
        self.generation = session.generation;
        let scope = Scope {
            roots: session.run_roots.clone(),
            logs: session.logs.clone(),
            since: session.started,
            unstored: session.unstored.clone(),
            policy: session.policy.clone(),
        };
        self.loading = session.activity.start(|_| stored::survey(scope));
    }

    /// Moves to the runs that are new, or else stays with the one that was chosen.
    fn show(&mut self, survey: Survey, session: &mut Session) {
        let fresh = std::mem::take(&mut session.fresh);
        let chosen = self.groups.get(self.selection.at).map(|group| &group[0].id);
        let holding = |wanted: &dyn Fn(&String) -> bool| {
            survey.groups.iter().position(|group| group.iter().any(|run| wanted(&run.id)))
        };
        let place = holding(&|id| fresh.contains(id)).or_else(|| holding(&|id| Some(id) == chosen));
        self.selection.at = place.unwrap_or(0);
        (self.groups, self.unread, self.preview) = (survey.groups, survey.unread, None);
        // What is being read stays, unless it was redacted by other rules.
        self.detail.take_if(|detail| session.tab != Tab::Failures || !detail.follows(session));
        session.analysed = Some(survey.analysed);
        survey.warnings.iter().for_each(|warning| session.warn(warning));
    }

    fn summary(&self, bad_inputs: usize) -> Line<'static> {
        let with = |status| self.groups.iter().filter(move |group| group[0].report.status() == status);
        let (causes, jobs) = (with(RunStatus::Failed).count(), with(RunStatus::Failed).map(Vec::len).sum());
        let (undecided, passed) = (
            with(RunStatus::Unfinished).count() + with(RunStatus::NoFailureSeen).count(),
            with(RunStatus::Passed).count(),
        );
        let parts = [
            (causes, format!("{} in {}", count(causes, "cause"), count(jobs, "job")), RED.patch(BOLD)),
            (undecided, format!("{undecided} undecided"), YELLOW),
            (self.unread, format!("{} not read", count(self.unread, "run")), YELLOW),
            (bad_inputs, format!("{} not read", count(bad_inputs, "input")), YELLOW),
            (passed, format!("{passed} without a failure"), GREEN),
        ];
        let parts = parts.into_iter().filter(|part| part.0 > 0);
        parts.flat_map(|(_, part, style)| [text::span(" · ", DIM), text::span(part, style)]).skip(1).collect()
    }
}

fn label(group: &[Run]) -> &'static str {
    match group[0].report.status() {
        RunStatus::Failed => group[0].report.failure.kind.as_str(),
        RunStatus::Unfinished => "unfinished",
        RunStatus::NoFailureSeen => "no failure seen",
        RunStatus::Passed => "no failure",
    }
}

fn row(group: &[Run], label_width: usize, width: usize) -> Line<'static> {
    let report = &group[0].report;
    let newest = group.iter().map(|run| stored::generated_at(&run.report)).max().unwrap_or_default();
    let jobs = if group.len() > 1 { format!(" ×{}", group.len()) } else { String::new() };
    let end = format!("{jobs} {:>3}", text::age(newest));
    let room = width.saturating_sub(label_width + 4 + end.chars().count());
    let (mark, style, what) = match report.status() {
        RunStatus::Failed => ('✗', RED, text::column(render::statement(&report.failure), room)),
        RunStatus::Unfinished => ('?', YELLOW, text::column_by_end(&report.meta.log_file, room)),
        RunStatus::NoFailureSeen => ('-', YELLOW, text::column_by_end(&report.meta.log_file, room)),
        RunStatus::Passed => ('✓', GREEN, text::column_by_end(&report.meta.log_file, room)),
    };
    let label = text::span(format!("{mark} {:label_width$}  ", label(group)), style);
    vec![label, text::span(what, PLAIN), text::span(end, DIM)].into()
}

impl View for Failures {
    fn tick(&mut self, session: &mut Session) {
        if self.generation != session.generation {
            self.load(session);
        }
        if let Some(survey) = session.take(&mut self.loading) {
            self.show(survey, session);
        }
        self.detail.iter_mut().for_each(|detail| detail.tick(session));
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, session: &Session) {
        if let Some(detail) = &mut self.detail {
            return detail.draw(frame, area, session);
        }
        let area = widgets::rule(frame, area, self.summary(session.bad_inputs));
        if self.groups.is_empty() {
            return widgets::remark(
                frame,
                area,
                if session.is_busy() { "Reading…" } else { NOTHING_YET },
                PLAIN,
            );
        }
        let [list, rest] =
            widgets::split(area, self.groups.len().min(usize::from(area.height * 3 / 10).max(2)));
        let label_width = self.groups.iter().map(|group| label(group).len()).max().unwrap_or(0);
        let groups = &self.groups;
        self.selection.draw(frame, list, groups.len(), |at, width| row(&groups[at], label_width, width));

        let rest = widgets::rule(frame, rest, Line::default());
        let wanted = (self.selection.at, Pager::columns(rest));
        self.preview.take_if(|(made_for, _)| *made_for != wanted);
        let preview = || (wanted, Pager::new(detail::overview(&groups[wanted.0], wanted.1)));
        self.preview.get_or_insert_with(preview).1.draw(frame, rest);
    }

    fn key(&mut self, key: KeyCode, session: &mut Session) -> bool {
        if let Some(detail) = &mut self.detail {
            return detail.key(key, session) || self.detail.take_if(|_| key == KeyCode::Esc).is_some();
        }
        let Some(group) = self.groups.get(self.selection.at) else { return false };
        match Page::opened_by(key).or((key == KeyCode::Enter).then_some(Page::Overview)) {
            Some(page) => self.detail = Some(Detail::new(group.clone(), page, session)),
            None if key == KeyCode::Char('x') => detail::propose_rerun(&group[0], session),
            None => return self.selection.key(key, self.groups.len()),
        }
        true
    }

    fn answer(&mut self, text: String, session: &mut Session) {
        if let Some(detail) = &mut self.detail {
            detail.answer(text, session);
        }
    }

    fn hints(&self) -> Vec<Hint> {
        match &self.detail {
            Some(detail) => detail.hints(),
            None if self.groups.is_empty() => vec![("2", "artifacts"), ("3", "run"), ("R", "reload")],
            None => vec![
                ("↑↓", "choose"),
                ("Enter", "open"),
                ("l", "log"),
                ("r", "report"),
                ("t", "ticket"),
                ("x", "rerun"),
                ("c", "context"),
            ],
        }
    }
}
