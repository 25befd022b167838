//! `hound delivery`

use anyhow::{anyhow, bail, ensure};
use hound_app::deliver::ledger::{self, Ruling};
use hound_app::render::{self, escape};
use hound_history::store::{Access, Delivery, DeliveryFilter, INCIDENT_PREFIX, Store, time_text};
use hound_model::Destination;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::incidents::short_key;
use super::options::{ConfigArgs, StoreArgs, at_least, word};
use super::state_args::{StateArgs, StateFlag};
use super::{Exit, console};

const ERROR_CHARS: usize = 80;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the ledger's entries, the last changed first
    List(List),
    /// Show one entry
    Inspect(Chosen),
    /// Say that a delivery did arrive
    Reconcile {
        /// The number or key; for Slack, any note
        #[arg(long, value_name = "ID")]
        external_id: String,

        #[command(flatten)]
        chosen: Chosen,
    },
    /// Say that a pending or unknown delivery did not arrive, so that the next run sends it
    MarkFailed {
        /// Why it failed
        #[arg(long, value_name = "TEXT")]
        error: String,

        /// You have looked, and it is not there
        #[arg(long)]
        confirm_absent: bool,

        #[command(flatten)]
        chosen: Chosen,
    },
    /// Make a failed delivery pending again; the next run with that incident sends it
    RetryFailed(Chosen),
}

#[derive(clap::Args)]
pub struct List {
    /// Only those that are pending, confirmed, failed or unknown. A path or a URL names the store, as elsewhere
    #[arg(long, value_name = "STATE")]
    state: Vec<String>,

    /// Only those of this incident: its dedup_key, or the start of its hash
    #[arg(long, value_name = "KEY")]
    incident_key: Option<String>,

    /// Only those for github, gitlab, jira or slack
    #[arg(long, value_name = "NAME", value_parser = word::<Destination>)]
    destination: Option<Destination>,

    /// List at most this many
    #[arg(long, default_value_t = 100, value_name = "N", value_parser = at_least::<u32>(1))]
    limit: u32,

    /// The store: a SQLite file or a postgres:// URL
    #[arg(long, alias = "history-db", value_name = "PATH|URL")]
    store: Option<String>,

    #[command(flatten)]
    runs: StoreArgs,

    #[command(flatten)]
    config: ConfigArgs,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[command(mut_arg("state", |state| state.alias("store")))]
pub struct Chosen {
    /// The incident's dedup_key, or the start of its hash
    #[arg(long, value_name = "KEY")]
    incident_key: String,

    /// github, gitlab, jira or slack
    #[arg(long, value_name = "NAME", value_parser = word::<Destination>)]
    destination: Destination,

    #[command(flatten)]
    state: StateArgs,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::List(args) => list(args)?,
        Command::Inspect(chosen) => chosen.show(&chosen.find(&chosen.state.open(Access::Read)?.0)?)?,
        Command::Reconcile { external_id, chosen } => {
            let id = ticket_id(&external_id, chosen.destination)?;
            chosen.rule(Ruling::Arrived(id), "")?;
        }
        Command::MarkFailed { error, confirm_absent, chosen } => {
            ensure!(
                confirm_absent,
                "the next run would send it again; if it is not there, add --confirm-absent"
            );
            chosen.rule(Ruling::Absent(error), "only a pending or unknown one can be marked as failed")?;
        }
        Command::RetryFailed(chosen) => chosen.rule(Ruling::Retry, "only a failed one can be retried")?,
    }
    Ok(Exit::Success)
}

/// People paste `#12` or the ticket's address. An id that names nothing would get the incident filed again.
fn ticket_id(given: &str, destination: Destination) -> anyhow::Result<String> {
    let given = given.trim();
    let last = given.trim_end_matches('/').rsplit('/').next().unwrap_or(given).trim_start_matches('#');
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    let (id, sound, wanted) = match destination {
        Destination::Slack => (given, !given.is_empty(), "some text"),
        Destination::Jira => (last, last.rsplit('-').next().is_some_and(is_number), "a key such as SHOP-12"),
        Destination::GitHub | Destination::GitLab => (last, is_number(last), "an issue's number"),
    };
    ensure!(sound, "--external-id must be {wanted}");
    Ok(id.to_owned())
}

fn list(args: List) -> anyhow::Result<()> {
    let (mut stores, mut states): (Vec<_>, Vec<_>) =
        args.state.into_iter().partition(|it| it.contains(['/', '\\', '.', '=']));
    stores.extend(args.store);
    ensure!(stores.len() < 2 && states.len() < 2, "name one state and one store at most");
    let filter = DeliveryFilter {
        incident_key: args.incident_key.unwrap_or_default(),
        destination: args.destination,
        state: states
            .pop()
            .map(|state| word(&state).map_err(|error| anyhow!("--state {state}: {error}")))
            .transpose()?,
        limit: args.limit.saturating_add(1),
    };
    let place = StateArgs { flag: StateFlag { state: stores.pop() }, runs: args.runs, config: args.config };
    let (store, state) = place.open(Access::Read)?;
    let mut entries = store.deliveries(&filter)?;
    if entries.len() > args.limit as usize {
        entries.pop();
        console::warn(format_args!("there are more than {}; raise --limit to see them", args.limit));
    }
    if args.json {
        return console::print(&render::json(&entries.iter().map(document).collect::<Vec<_>>()));
    }
    if entries.is_empty() {
        let is_narrowed =
            !filter.incident_key.is_empty() || filter.destination.is_some() || filter.state.is_some();
        let which = if is_narrowed { "matching " } else { "" };
        return console::say(format_args!("no {which}deliveries in {}", state.location));
    }
    let row = |it: &Delivery| {
        let (key, error) = (short_key(&it.incident_key), escape::clip(&it.error, ERROR_CHARS).into_owned());
        [
            key,
            it.destination.to_string(),
            it.state.to_string(),
            it.external_id.clone(),
            time_text(it.updated_at),
            error,
        ]
    };
    console::print(&render::table(
        ["INCIDENT", "DESTINATION", "STATE", "ID", "CHANGED", "ERROR"],
        entries.iter().map(row),
    ))
}

fn document(entry: &Delivery) -> Value {
    let key = Sha256::digest(format!("{}\0{}", entry.incident_key, entry.destination));
    json!({
        "key": hex::encode(key),
        "incident_key": entry.incident_key,
        "destination": entry.destination,
        "target": entry.target,
        "state": entry.state,
        "external_id": entry.external_id,
        "attempts": entry.attempts,
        "created_at": time_text(entry.created_at),
        "updated_at": time_text(entry.updated_at),
        "error": entry.error,
    })
}

impl Chosen {
    fn find(&self, store: &Store) -> anyhow::Result<Delivery> {
        let Self { incident_key, destination, .. } = self;
        ensure!(!incident_key.trim_start_matches(INCIDENT_PREFIX).is_empty(), "--incident-key is empty");
        let filter = DeliveryFilter {
            incident_key: incident_key.clone(),
            destination: Some(*destination),
            state: None,
            limit: 2,
        };
        match <[_; 1]>::try_from(store.deliveries(&filter)?) {
            Ok([entry]) => Ok(entry),
            Err(none) if none.is_empty() => {
                bail!("no delivery of {incident_key} to {destination}; `hound delivery list` lists them")
            }
            Err(_) => bail!("several incidents start with {incident_key}; give more of the key"),
        }
    }

    fn rule(&self, ruling: Ruling, refusal: &str) -> anyhow::Result<()> {
        let (store, state) = self.state.open(Access::Write)?;
        let key = self.find(&store)?.incident_key;
        if let Some(unfit) = ledger::rule(&store, &state.policy, (&key, self.destination), ruling)? {
            bail!("the delivery is {unfit}; {refusal}");
        }
        self.show(&self.find(&store)?)
    }

    fn show(&self, entry: &Delivery) -> anyhow::Result<()> {
        let document = document(entry);
        if self.json {
            return console::print(&render::json(&document));
        }
        let fields = document.as_object().into_iter().flatten().filter(|(_, value)| *value != "");
        let line = |(name, value): (&String, &Value)| {
            format!("{name:14}{}", value.as_str().map_or_else(|| value.to_string(), escape::line))
        };
        console::say(fields.map(line).collect::<Vec<_>>().join("\n"))
    }
}
