//! `hound incidents`

use std::collections::HashSet;

use anyhow::{bail, ensure};
use hound_app::render::{self, count, escape, some_of};
use hound_history::store::{self, Access, INCIDENT_PREFIX, Incident, IncidentFilter, Store};
use hound_model::{Kind, Origin};
use serde_json::json;

use super::options::{at_least, word};
use super::state_args::StateArgs;
use super::{Exit, console};

const KEY_CHARS: usize = 12;
const SUMMARY_CHARS: usize = 100;
const LISTED: usize = 10;

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    state: StateArgs,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Chosen {
    /// The incident's dedup_key, or the start of its hash
    #[arg(value_name = "KEY", required_unless_present = "key")]
    incident: Option<String>,

    /// The same as KEY
    #[arg(long, conflicts_with = "incident")]
    key: Option<String>,

    #[command(flatten)]
    common: Common,
}

impl Chosen {
    fn key(&self) -> &str {
        self.incident.as_deref().or(self.key.as_deref()).unwrap_or_default()
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the incidents, the last seen first
    List {
        /// Only those of this kind
        #[arg(long, value_parser = word::<Kind>)]
        kind: Option<Kind>,

        /// Only those that were delivered somewhere
        #[arg(long)]
        filed: bool,

        /// List at most this many
        #[arg(long, default_value_t = 100, value_name = "N", value_parser = at_least::<u32>(1))]
        limit: u32,

        #[command(flatten)]
        common: Common,
    },
    /// Show one incident with its runs, branches and commits
    Inspect(Chosen),
    /// Stop an incident's past from counting, excusing or correcting
    Invalidate {
        #[command(flatten)]
        chosen: Chosen,

        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
    },
}

pub fn run(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::List { kind, filed, limit, common } => list(kind, filed, limit, &common)?,
        Command::Inspect(chosen) => inspect(&chosen)?,
        Command::Invalidate { chosen, yes } => invalidate(&chosen, yes)?,
    }
    Ok(Exit::Success)
}

pub fn short_key(key: &str) -> String {
    key.chars().skip(INCIDENT_PREFIX.len()).take(KEY_CHARS).collect()
}

fn list(kind: Option<Kind>, filed: bool, limit: u32, common: &Common) -> anyhow::Result<()> {
    let (store, state) = common.state.open(Access::Read)?;
    let filter = IncidentFilter { kind, key: String::new(), limit: limit.saturating_add(1) };
    let mut incidents = if filed { store.filed_incidents(&filter)? } else { store.incidents(&filter)? };
    if incidents.len() > limit as usize {
        incidents.pop();
        console::warn(format_args!(
            "there are more than {}; raise --limit to see them",
            count(incidents.len(), "incident")
        ));
    }
    if common.json {
        return console::print(&render::json(&incidents));
    }
    if incidents.is_empty() {
        return console::say(format_args!("no incidents in {}", state.location));
    }
    let row = |it: &Incident| {
        let summary = escape::clip(&it.summary, SUMMARY_CHARS).into_owned();
        [short_key(&it.key), it.count.to_string(), it.last_seen.clone(), it.kind.to_string(), summary]
    };
    console::print(&render::table(
        ["KEY", "COUNT", "LAST SEEN", "KIND", "SUMMARY"],
        incidents.iter().map(row),
    ))
}

fn find(store: &Store, key: &str) -> anyhow::Result<Incident> {
    ensure!(!key.trim_start_matches(INCIDENT_PREFIX).is_empty(), "the incident's key is empty");
    let mut found = store.incidents(&IncidentFilter { kind: None, key: key.to_owned(), limit: 2 })?;
    match (found.pop(), found.is_empty()) {
        (Some(incident), true) => Ok(incident),
        (Some(_), false) => bail!("several incidents start with {key}; give more of the key"),
        (None, _) => bail!("no incident {key}; `hound incidents list` lists them"),
    }
}

fn inspect(chosen @ Chosen { common, .. }: &Chosen) -> anyhow::Result<()> {
    let (store, _) = common.state.open(Access::Read)?;
    let incident = find(&store, chosen.key())?;
    let (occurrences, correction) = (store.occurrences(&incident.key)?, store.correction(&incident.key)?);
    let runs: Vec<&Origin> = occurrences.iter().map(|run| &*run.origin).collect();
    let distinct = |field: fn(&Origin) -> String| {
        let mut seen = HashSet::new();
        runs.iter()
            .map(|run| field(run))
            .filter(|it| !it.is_empty() && seen.insert(it.clone()))
            .collect::<Vec<_>>()
    };
    let branches = distinct(|run| run.branch.clone());
    if common.json {
        let mut document = json!(incident);
        document["branches"] = json!(branches);
        document["commits"] = json!(distinct(|run| run.commit.clone()));
        document["correction"] = json!(correction);
        document["runs"] = runs.iter().map(|run| run_json(run)).collect();
        return console::print(&render::json(&document));
    }
    let rows = [
        ("corrected", correction.as_ref().map(render::correction).unwrap_or_default()),
        ("summary", incident.summary),
        ("kind", format!("{} · severity {}", incident.kind, incident.severity)),
        ("component", incident.component),
        (
            "seen",
            format!("{}, from {} to {}", count(runs.len(), "time"), incident.first_seen, incident.last_seen),
        ),
        ("branches", some_of(&branches, LISTED)),
        ("commits", some_of(&distinct(Origin::short_commit), LISTED)),
        ("runs", some_of(&distinct(Origin::label), LISTED)),
        ("key", incident.key),
    ];
    let mut rows = rows.iter().filter(|(_, text)| !text.is_empty());
    rows.try_for_each(|(label, text)| console::say(format_args!("{label:11}{}", escape::line(text))))
}

fn run_json(run: &Origin) -> serde_json::Value {
    let mut document = json!(run);
    document["recorded_at"] = store::time_text(run.recorded_at).into();
    document
}

fn invalidate(chosen @ Chosen { common, .. }: &Chosen, yes: bool) -> anyhow::Result<()> {
    let (store, _) = common.state.open(Access::Write)?;
    let incident = find(&store, chosen.key())?;
    let what = format!("{} of {}", count(incident.count as usize, "occurrence"), incident.key);
    if !yes && !console::confirm("forget", &what)? {
        return Ok(());
    }
    // Another runner's clock may be ahead of ours.
    let latest = store.occurrences(&incident.key)?.first().map_or(0, |run| run.origin.recorded_at);
    store.invalidate(&incident.key, store::now().max(latest))?;
    if common.json {
        console::print(&render::json(&json!({ "key": incident.key, "invalidated": true })))
    } else {
        console::say(format_args!("forgot {what}"))
    }
}
