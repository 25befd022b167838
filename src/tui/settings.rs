//! The model, its key and the trust class, for the analyses of this session.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use hound_app::llm::{self, Choice, key, provider};
use hound_context::config::{self, Config};
use hound_model::SourceClass;
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::session::{Session, Tab};
use super::task::Task;
use super::text::{self, BOLD, DIM, PLAIN, YELLOW};
use super::widgets::{self, Selection};
use super::{Hint, View};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Row {
    Offline,
    Provider,
    Model,
    Key,
    Trust,
}

const ROWS: [(Row, &str, &str); 5] = [
    (
        Row::Offline,
        "Offline",
        "Offline, the rules alone answer. Online, redacted evidence also goes to the model.",
    ),
    (
        Row::Provider,
        "Provider",
        "s saves it and the model. From then on, `hound analyze` asks that model too.",
    ),
    (Row::Model, "Model", "`hound models` lists what a provider offers."),
    (
        Row::Key,
        "API key",
        "Enter puts a key in the system's keyring, and d deletes it there. A variable beats it.",
    ),
    (Row::Trust, "Trust", "fork_pr keeps redaction on, calls no model, and records nothing in the history."),
];
const CLASSES: [SourceClass; 3] =
    [SourceClass::LocalArtifact, SourceClass::TrustedBranch, SourceClass::ForkPr];

#[derive(Default)]
pub struct Settings {
    resolving: Task<Resolved>,
    /// Gives what to tell the user.
    changing: Task<String>,
    is_current: bool,
    resolved: Resolved,
    selection: Selection,
}

/// What the choices come to, with the files, the environment and the keyring.
#[derive(Default)]
struct Resolved {
    providers: Vec<String>,
    provider: Option<String>,
    model: Option<String>,
    host: Option<String>,
    key_source: Option<String>,
    problem: Option<String>,
}

impl Resolved {
    fn of(choice: &Choice, config: &Config) -> Self {
        let mut resolved = Self { provider: choice.provider.clone(), ..Self::default() };
        resolved.problem = resolved.fill(choice, config).err().map(|error| error.to_string());
        resolved
    }

    fn fill(&mut self, choice: &Choice, config: &Config) -> Result<(), llm::SettingsError> {
        self.providers = provider::all()?.into_iter().map(|it| it.name).collect();
        let choice = Choice { offline: false, ..choice.clone() };
        let Some(settings) = llm::Settings::resolve(&choice, config)? else { return Ok(()) };
        let endpoint = settings.endpoint()?;
        (self.provider, self.host) = (Some(endpoint.provider.name.clone()), Some(endpoint.url.host()));
        self.key_source = endpoint.key.source().map(str::to_owned);
        let model = settings.models()?.into_iter().next();
        let is_own = |model: &llm::Model| model.endpoint.provider.name == endpoint.provider.name;
        self.model = model.map(|model| if is_own(&model) { model.name } else { model.id() });
        Ok(())
    }
}

/// The item after `current`, or before it.
fn next<'a, T: PartialEq>(items: &'a [T], current: Option<&T>, forward: bool) -> Option<&'a T> {
    let step = if forward { 1 } else { items.len().checked_sub(1)? };
    let at = items.iter().position(|item| Some(item) == current);
    items.get(at.map_or(0, |at| (at + step) % items.len()))
}

impl Settings {
    fn row(&self) -> Row {
        ROWS[self.selection.at].0
    }

    fn provider(&self) -> anyhow::Result<String> {
        self.resolved.provider.clone().context("choose a provider first")
    }

    fn change(&mut self, forward: bool, session: &mut Session) -> anyhow::Result<()> {
        let llm = &mut session.choices.llm;
        match self.row() {
            Row::Offline => {
                ensure!(!session.must_stay_offline, "--offline holds for the whole session");
                llm.offline = !llm.offline;
            }
            Row::Provider => {
                ensure!(!self.resolved.providers.is_empty(), "the list of providers has not been read");
                let Resolved { providers, provider, .. } = std::mem::take(&mut self.resolved);
                let provider = next(&providers, provider.as_ref(), forward).cloned();
                // One provider's key must not go to another.
                (llm.base_url, llm.api_key, llm.models) = (None, None, Vec::new());
                llm.provider.clone_from(&provider);
                (self.resolved, self.is_current) =
                    (Resolved { providers, provider, ..Resolved::default() }, false);
            }
            Row::Model => _ = session.ask("Model", self.resolved.model.as_deref().unwrap_or_default()),
            Row::Key => session.ask(&format!("Key for {}", self.provider()?), "").is_secret = true,
            Row::Trust => {
                ensure!(
                    !session.must_stay_fork,
                    "the input comes from a fork, and that holds for the whole session"
                );
                let class = next(&CLASSES, Some(&session.choices.source_class), forward);
                session.trust(class.copied().unwrap_or_default())?;
            }
        }
        Ok(())
    }

    /// Stores the key, or without one deletes it.
    fn change_key(&mut self, new: Option<String>, session: &Session) -> anyhow::Result<()> {
        let provider = self.provider()?;
        ensure!(new.as_deref().is_none_or(key::is_well_formed), "a key is one word of ASCII");
        self.changing = session.activity.start(move |_| {
            let done = match new {
                Some(new) => key::store(&provider, &new).map(|()| "now has the")?,
                None if key::remove(&provider)? => "no longer has the",
                None => "had no",
            };
            Ok(format!("the keyring {done} key of {provider}"))
        });
        Ok(())
    }

    fn save(&mut self, session: &Session) -> anyhow::Result<()> {
        let (provider, model) =
            (self.provider()?, self.resolved.model.clone().context("choose a model first")?);
        let path = settings_file(session).context("there is no home directory")?;
        if let Some(file) = session.config.files.iter().find(|file| file.path == path) {
            let is_bound = ["llm.api_key", "llm.base_url"].into_iter().any(|key| file.text(key).is_some());
            let is_other = file.text("llm.provider").is_some_and(|it| !it.eq_ignore_ascii_case(&provider));
            ensure!(
                !(is_bound && is_other),
                "{} has another provider's key or address; edit it",
                path.display()
            );
        }
        let write = session.write_file;
        self.changing = session.activity.start(move |_| {
            for (key, value) in [("llm.provider", &provider), ("llm.model", &model)] {
                write(&path, &config::set(&path, key, value)?)?;
            }
            Ok(format!("saved {provider} and {model} in {}", path.display()))
        });
        Ok(())
    }

    fn value(&self, row: Row, session: &Session) -> String {
        let Resolved { provider, model, host, key_source, .. } = &self.resolved;
        let unknown = if self.resolving.is_running() { "…" } else { "none" };
        let value = match row {
            Row::Offline if session.choices.source_class == SourceClass::ForkPr => {
                Some("yes, for a fork".to_owned())
            }
            Row::Offline => Some(if session.is_offline() { "yes" } else { "no" }.to_owned()),
            Row::Provider => provider.as_ref().map(|name| match host {
                Some(host) => format!("{name}, at {host}"),
                None => name.clone(),
            }),
            Row::Model => model.clone(),
            Row::Key => key_source.as_ref().map(|source| format!("from {source}")),
            Row::Trust => Some(session.choices.source_class.to_string()),
        };
        value.unwrap_or(unknown.to_owned())
    }
}

/// A project's own file cannot choose a model.
fn settings_file(session: &Session) -> Option<PathBuf> {
    session.config_file.clone().or_else(|| Some(config::user_directory()?.join("config.yml")))
}

fn places(session: &Session) -> Vec<Line<'static>> {
    let joined = |paths: Vec<&Path>| {
        paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
    };
    let facts = [
        ("Redaction", if session.policy.is_enabled() { "on" } else { "off" }.to_owned()),
        ("Runs", joined(session.run_roots.iter().map(PathBuf::as_path).collect())),
        ("History", session.state.as_ref().map_or("off".to_owned(), |state| state.location.to_string())),
        ("Files", joined(session.config.files.iter().map(|file| file.path.as_path()).collect())),
        ("Saves to", joined(settings_file(session).as_deref().into_iter().collect())),
    ];
    let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
    facts
        .map(|(name, value)| vec![text::span(format!("  {name:11}"), DIM), text::span(value, PLAIN)].into())
        .collect()
}

impl View for Settings {
    fn tick(&mut self, session: &mut Session) {
        if let Some(done) = session.take(&mut self.changing) {
            session.say(done);
            self.is_current = false;
        }
        if session.tab == Tab::Settings && !std::mem::replace(&mut self.is_current, true) {
            let (choice, config) = (session.choices.llm.clone(), session.config.clone());
            self.resolving = session.activity.start(move |_| Ok(Resolved::of(&choice, &config)));
        }
        if let Some(resolved) = session.take(&mut self.resolving) {
            self.resolved = resolved;
        }
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, session: &Session) {
        let area = widgets::rule(frame, area, text::line("For the analyses of this session", BOLD));
        let [list, rest] = widgets::split(area, ROWS.len());
        let values = ROWS.map(|(row, name, _)| format!("{name:11}{}", self.value(row, session)));
        self.selection.draw(frame, list, ROWS.len(), |at, _| text::line(&values[at], PLAIN));
        let advice = text::line(format!("  {}", ROWS[self.selection.at].2), PLAIN);
        let problem = self.resolved.problem.iter().map(|it| text::line(format!("  {it}"), YELLOW));
        let lines = [advice].into_iter().chain(problem).chain([Line::default()]).chain(places(session));
        let rest = widgets::rule(frame, rest, Line::default());
        widgets::Pager::new(lines.collect()).draw(frame, rest);
    }

    fn key(&mut self, key: KeyCode, session: &mut Session) -> bool {
        let done = match key {
            KeyCode::Enter | KeyCode::Right | KeyCode::Char(' ') => self.change(true, session),
            KeyCode::Left => self.change(false, session),
            KeyCode::Char('s') => self.save(session),
            KeyCode::Char('d') if self.row() == Row::Key => self.change_key(None, session),
            key => return self.selection.key(key, ROWS.len()),
        };
        done.unwrap_or_else(|error| session.complain(error));
        true
    }

    fn answer(&mut self, text: String, session: &mut Session) {
        let text = text.trim().to_owned();
        if self.row() == Row::Key {
            return self.change_key(Some(text), session).unwrap_or_else(|error| session.complain(error));
        }
        session.choices.llm.models = Some(text).filter(|model| !model.is_empty()).into_iter().collect();
        self.is_current = false;
    }

    fn hints(&self) -> Vec<Hint> {
        let delete = (self.row() == Row::Key).then_some(("d", "delete"));
        [("↑↓", "choose"), ("Enter ←→", "change"), ("s", "save")].into_iter().chain(delete).collect()
    }
}
