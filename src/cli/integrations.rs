//! `hound integrations`

use anyhow::{Context, ensure};
use clap::ValueEnum;
use hound_app::integrations::{Action, Harness, Item, Machine, Refusal, Scope};
use hound_app::render::{self, count};
use serde_json::{Value, json};

use super::{Exit, console};

const SCHEMA_VERSION: &str = "1.0";

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the coding agents that Hound knows, and which of them are installed
    Detect {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Add Hound's MCP server and skill to coding agents, keeping the rest of their configuration
    Install(Install),
}

#[derive(clap::Args)]
pub struct Install {
    /// The coding agents
    #[arg(value_enum, value_name = "HARNESS", required_unless_present = "detect")]
    harnesses: Vec<Harness>,

    /// Also every one that `detect` finds
    #[arg(long)]
    detect: bool,

    /// Whose configuration to change
    #[arg(long, value_enum, default_value = "global")]
    scope: Scope,

    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,

    /// Do not ask first
    #[arg(short, long)]
    yes: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

struct Step {
    harness: Harness,
    item: Item,
    result: Result<Action, Refusal>,
}

pub fn run(command: Command) -> anyhow::Result<Exit> {
    let machine = Machine::detect()?;
    match command {
        Command::Detect { json } => detect(&machine, json).map(|()| Exit::Success),
        Command::Install(args) => install(&args, &machine),
    }
}

fn detect(machine: &Machine, as_json: bool) -> anyhow::Result<()> {
    let (mut entries, mut rows) = (Vec::new(), Vec::new());
    for &harness in Harness::value_variants() {
        let evidence = harness.evidence(machine).map(|path| path.display().to_string());
        let has_server = |scope: &&Scope| {
            let items = harness.items(**scope, machine);
            items.is_some_and(|[server, _]| matches!(server.plan(), Ok(Action::Unchanged | Action::Keep)))
        };
        let scopes: Vec<_> = Scope::value_variants().iter().filter(has_server).collect();
        entries.push(json!({
            "harness": harness, "detected": evidence.is_some(), "evidence": evidence, "installed": scopes,
        }));
        let scopes: Vec<_> = scopes.iter().map(|scope| format!("{scope:?}").to_lowercase()).collect();
        let scopes = if scopes.is_empty() { "no".to_owned() } else { scopes.join(", ") };
        rows.push([harness.to_string(), scopes, evidence.unwrap_or_else(|| "not found".to_owned())]);
    }
    console::print(&match as_json {
        true => render::json(&json!({ "schema_version": SCHEMA_VERSION, "harnesses": entries })),
        false => render::table(["HARNESS", "HAS HOUND", "FOUND AT"], rows.into_iter()),
    })
}

fn install(args: &Install, machine: &Machine) -> anyhow::Result<Exit> {
    let mut steps = plan(args, machine)?;
    let changes = steps.iter().filter(|step| step.writes()).count();
    let asks = changes > 0 && !args.dry_run && !args.yes;
    if asks {
        let files: Vec<_> =
            steps.iter().filter(|step| step.writes()).map(|step| format!("\n  {}", step.place())).collect();
        console::warn(format_args!("Hound is to be added to:{}", files.concat()));
        if !console::confirm("write", &count(changes, "file"))? {
            return Ok(Exit::Success);
        }
    }
    if !args.dry_run {
        steps.iter_mut().filter(|step| step.writes()).for_each(|step| step.result = step.item.install());
    }
    if args.json {
        let files: Vec<_> = steps.iter().map(Step::json).collect();
        let document = json!({ "schema_version": SCHEMA_VERSION, "scope": args.scope, "dry_run": args.dry_run, "files": files });
        console::print(&render::json(&document))?;
    } else {
        steps.iter().try_for_each(|step| step.say(args.dry_run))?;
    }
    steps.iter().for_each(Step::complain);
    let refusals = || steps.iter().filter_map(|step| step.result.as_ref().err());
    Ok(match refusals().next() {
        None => Exit::Success,
        Some(_) if refusals().any(|it| matches!(it, Refusal::Unwritable(_))) => Exit::Internal,
        Some(_) => Exit::BadInput,
    })
}

fn plan(args: &Install, machine: &Machine) -> anyhow::Result<Vec<Step>> {
    let is_chosen =
        |it: &&Harness| args.harnesses.contains(it) || (args.detect && it.evidence(machine).is_some());
    let mut steps = Vec::<Step>::new();
    for &harness in Harness::value_variants().iter().filter(is_chosen) {
        let items = harness.items(args.scope, machine);
        let items = match items
            .with_context(|| format!("{harness} has no settings for one project; use --scope global"))
        {
            Err(error) if !args.harnesses.contains(&harness) => {
                console::warn(error);
                continue;
            }
            items => items?,
        };
        for item in items {
            // Some harnesses share a folder of skills.
            if steps.iter().any(|step| step.item.path == item.path) {
                continue;
            }
            steps.push(Step { harness, result: item.plan(), item });
            // The skill is no use without the server.
            if steps.last().is_some_and(|step| step.result.is_err()) {
                break;
            }
        }
    }
    ensure!(!steps.is_empty(), "found no coding agent to install into; name one");
    Ok(steps)
}

impl Step {
    fn writes(&self) -> bool {
        matches!(self.result, Ok(Action::Create | Action::Update))
    }

    fn place(&self) -> String {
        let target = self.item.link_target().map(|it| format!(" -> {}", it.display()));
        format!("{}{}", self.item.path.display(), target.unwrap_or_default())
    }

    fn json(&self) -> Value {
        json!({
            "harness": self.harness,
            "path": self.item.path.display().to_string(),
            "action": self.result.as_ref().map_or(json!("refuse"), |action| json!(action)),
            "entry": self.item.entry(),
            "error": self.result.as_ref().err().map(ToString::to_string),
        })
    }

    fn say(&self, is_dry_run: bool) -> anyhow::Result<()> {
        let verb = match (&self.result, is_dry_run) {
            (Ok(Action::Create), true) => "would create",
            (Ok(Action::Create), false) => "created",
            (Ok(Action::Update), true) => "would update",
            (Ok(Action::Update), false) => "updated",
            (Ok(Action::Unchanged), _) => "up to date",
            (Ok(Action::Keep), _) => "kept",
            (Err(_), _) => "refused",
        };
        console::say(format_args!("{:13}{verb:14}{}", self.harness, self.place()))?;
        let shown = self.item.entry().filter(|_| is_dry_run && self.writes());
        shown.map_or(Ok(()), |entry| console::say(format_args!("{:27}+ {entry}", "")))
    }

    fn complain(&self) {
        let path = self.item.path.display();
        match (&self.result, self.item.entry()) {
            (Ok(Action::Keep), Some(entry)) => console::warn(format_args!(
                "{path} has another server called hound, which is kept; remove it to get {entry}"
            )),
            (Ok(Action::Keep), None) => {
                console::warn(format_args!("{path} has your edits, and is kept; remove it to get Hound's"));
            }
            (Err(why), Some(entry)) => {
                console::error(format_args!("{path} is left alone, since {why}; it needs {entry}"));
            }
            (Err(why), None) => console::error(format_args!("{path} is left alone, since {why}")),
            (Ok(_), _) => {}
        }
    }
}
