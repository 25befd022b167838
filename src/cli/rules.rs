//! `hound rules`

use std::fmt::Write;

use anyhow::Context;
use hound_app::render;
use hound_context::config::rule_files;
use hound_engine::check_examples;
use hound_engine::rules::{Rule, RuleSet};
use hound_util::sort::Order;
use serde_json::json;

use super::options::{ConfigArgs, RuleArgs};
use super::{Exit, console};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the rules
    List {
        /// Only rules whose id starts with this
        prefix: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        source: Source,
    },
    /// Print one rule
    Show {
        /// As `rules list` prints it
        id: String,
        #[command(flatten)]
        source: Source,
    },
    /// Run every rule's examples; exit with 1 if one fails
    Test {
        #[command(flatten)]
        source: Source,
    },
}

#[derive(clap::Args)]
struct Source {
    #[command(flatten)]
    rules: RuleArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Source {
    fn load(&self) -> anyhow::Result<RuleSet> {
        rule_files::load(&self.rules.paths(&self.config.project()?)?)
    }
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    match args.command {
        Command::List { prefix, json, source } => list(&source.load()?, &prefix.unwrap_or_default(), json)?,
        Command::Show { id, source } => show(&source.load()?, &id)?,
        Command::Test { source } => return test(&source.load()?),
    }
    Ok(Exit::Success)
}

fn list(rules: &RuleSet, prefix: &str, as_json: bool) -> anyhow::Result<()> {
    let mut rules: Vec<&Rule> = rules.iter().filter(|rule| rule.id.starts_with(prefix)).collect();
    rules.order_by_key(|rule| &rule.id);
    if as_json {
        let entry = |rule: &&Rule| json!({ "id": rule.id, "role": rule.role, "kind": rule.kind, "file": rule.file, "line": rule.line });
        return console::print(&render::json(&rules.iter().map(entry).collect::<Vec<_>>()));
    }
    let width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    let mut table = format!("{:width$}  {:9}  {:22}  DEFINED AT", "ID", "ROLE", "KIND");
    for rule in rules {
        let role = format!("{:?}", rule.role).to_lowercase();
        write!(table, "\n{:width$}  {role:9}  {:22}  {}:{}", rule.id, rule.kind, rule.file, rule.line)?;
    }
    console::say(table)
}

fn show(rules: &RuleSet, id: &str) -> anyhow::Result<()> {
    let rule = rules.get(id);
    let rule = rule.with_context(|| format!("no rule has the id {id}; `hound rules list` names them"))?;
    console::say(format_args!(
        "# {}:{}\n[[rule]]\n{}",
        rule.file,
        rule.line,
        toml::to_string(&rule.spec)?.trim_end()
    ))
}

fn test(rules: &RuleSet) -> anyhow::Result<Exit> {
    let (mut passed, mut failed) = (0, 0);
    for rule in rules.iter() {
        let problems = check_examples(rule, rules);
        for problem in &problems {
            console::say(format_args!("{}:{}: {} {problem}", rule.file, rule.line, rule.id))?;
        }
        if rule.matches.is_empty() {
            console::warn(format_args!(
                "{}:{}: {} has no example under `matches`",
                rule.file, rule.line, rule.id
            ));
        }
        *(if problems.is_empty() { &mut passed } else { &mut failed }) += 1;
    }
    console::say(format_args!("rules: {passed} passed, {failed} failed"))?;
    Ok(if failed == 0 { Exit::Success } else { Exit::FailureFound })
}
