//! `hound eval`

use std::path::PathBuf;

use anyhow::Context;
use hound_app::consult::SecondOpinions;
use hound_app::history::State;
use hound_app::llm::Choice;
use hound_app::pipeline::Request;
use hound_app::trust::TrustPolicy;
use hound_app::{eval, render};
use hound_context::ci::CiJob;
use hound_context::config::rule_files;

use super::model_args::ModelArgs;
use super::options::{ConfigArgs, DEFAULT_OUTPUT_DIR, RuleArgs};
use super::{Exit, console};

#[derive(clap::Args)]
pub struct Args {
    /// Holds, at any depth, folders with fail.log and labels.json, or with pass.log
    directory: PathBuf,

    /// List the logs that lose points
    #[arg(long)]
    misses: bool,

    /// Exit with 1 if a figure is lower, as in --min headline=90; may be repeated
    #[arg(long, value_name = "FIGURE=PERCENT", value_parser = floor)]
    min: Vec<(String, f64)>,

    /// Leave out every tool's own rules, to see what an unknown tool gets
    #[arg(long)]
    generic_only: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    rules: RuleArgs,

    #[command(flatten)]
    config: ConfigArgs,

    #[command(flatten)]
    model: ModelArgs,
}

fn floor(text: &str) -> anyhow::Result<(String, f64)> {
    let (name, percent) = text.split_once('=').context("expected FIGURE=PERCENT")?;
    Ok((name.to_owned(), percent.parse()?))
}

/// Only a flag brings in a model: one that is merely configured must not be billed for a whole corpus.
fn second_opinions(llm: Choice, config: &ConfigArgs) -> anyhow::Result<Option<SecondOpinions>> {
    if llm.provider.is_none() && llm.models.is_empty() {
        return Ok(None);
    }
    let (config, _) = config.load()?;
    // The store is for the daily cap alone, since a cached answer would hide the cost.
    let state = State::resolve(None, DEFAULT_OUTPUT_DIR.as_ref(), &config)?;
    let request = Request { llm, state: Some(state), ..Request::default() };
    let request = Request { shared_budget: Some(request.budget(&config)?), state: None, ..request };
    let (mut trust, mut warnings) =
        (TrustPolicy::resolve(None, false, &config, &CiJob::detect())?, Vec::new());
    let second_opinions = SecondOpinions::new(&request, &config, &mut trust, &mut warnings)?;
    warnings.iter().for_each(console::warn);
    Ok(second_opinions)
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let rules = rule_files::load(&args.rules.paths(&args.config.project()?)?)?;
    let rules = if args.generic_only { rules.generic_only() } else { rules };
    let scores = eval::evaluate(&args.directory, rules, second_opinions(args.model.into(), &args.config)?)?;
    scores.model.iter().flat_map(|usage| &usage.complaints).for_each(console::warn);
    if args.json {
        console::print(&render::json(&scores))?;
    } else {
        for miss in scores.misses.iter().filter(|_| args.misses) {
            console::say(format_args!(
                "{}: {}\n    {}",
                miss.figure,
                miss.log,
                render::escape::clip(&miss.answer, 200)
            ))?;
        }
        for (name, figure) in &scores.figures {
            console::say(format_args!("{name:16}{:6.1}  n={}", figure.percent, figure.cases))?;
        }
        if let Some(usage) = &scores.model {
            console::say(format_args!("spent {}", usage.spent))?;
        }
    }
    let mut exit = Exit::Success;
    for (name, floor) in &args.min {
        let figure =
            scores.figures.get(name).with_context(|| format!("--min: no case gives the figure {name}"))?;
        if figure.percent + 1e-9 < *floor {
            console::error(format_args!("{name} is {:.1}, under {floor}", figure.percent));
            exit = Exit::FailureFound;
        }
    }
    Ok(exit)
}
