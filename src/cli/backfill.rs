//! `hound insights backfill`

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use hound_app::backfill::{self, Added, Importer, Reach};
use hound_app::pipeline::Request;
use hound_app::render::count;
use hound_app::why::explained;
use hound_context::forge::{ForgeError, Project};
use indicatif::{ProgressBar, ProgressStyle};

use super::options::{at_least, between};
use super::state_args::StateArgs;
use super::why::on_rate_limit;
use super::{Exit, console};

/// GitHub's limits last an hour.
const RATE_LIMIT_WAIT: Duration = Duration::from_secs(3700);

#[derive(clap::Args)]
pub struct Args {
    /// The branch to read [default: the repository's default branch]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,

    /// Go back this many days; verdicts use 30
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = at_least::<u32>(1))]
    days: u32,

    /// Read at most this many runs
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = between::<usize>(1, 1000))]
    limit: usize,

    #[command(flatten)]
    state: StateArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let (config, settings) = args.state.config.load()?;
    let mut project =
        Project::of_checkout(args.state.config.repo_dir.as_deref().unwrap_or(Path::new(".")), &config)?;
    anyhow::ensure!(project.client.token().is_some(), "this needs a login; {}", project.login_advice());
    project.client = project.client.with_patience(RATE_LIMIT_WAIT, on_rate_limit);
    let branch = args.branch.or_else(|| config.base_branch());
    let branch = branch
        .map_or_else(|| project.client.default_branch(), Ok)
        .map_err(|error| explained(&project, error))?;
    let state = args.state.resolve(&config)?;
    let location = state.location.to_string();
    let request = Request { state: Some(state), rules: settings.rule_directories(), ..Request::default() };
    let mut importer = Importer::new(&project.client, &request, &config)?;

    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("reading runs {bar:30} {pos} of {len}")?);
    let progress = |done: usize, total: usize| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        if !io::stderr().is_terminal() && total > 0 && (done.is_multiple_of(10) || done == total) {
            console::progress(&format!("read {done} of {} on {branch}", count(total, "run")));
        }
    };
    let read = backfill::backfill(
        &mut importer,
        &Reach { branch: &branch, days: args.days, runs: args.limit },
        &progress,
    );
    bar.finish_and_clear();
    let runs = read.map_err(|error| {
        let error =
            error.downcast::<ForgeError>().map_or_else(|other| other, |error| explained(&project, error));
        error.context(
            "the backfill has stopped; what it has read is kept, and running it again goes on from there",
        )
    })?;
    let Added { passed, failed, unread } = &importer.added;
    if let Some(first) = unread.first() {
        console::warn(format_args!("left out {}, such as {first}", count(unread.len(), "failed job")));
    }
    let runs = format!("{} on {branch}", count(runs, "run"));
    console::say(match passed + failed {
        0 => format!("nothing to add to {location} from {runs}"),
        _ => format!("added {passed} passed and {} of {runs} to {location}", count(*failed, "failed job")),
    })?;
    Ok(Exit::Success)
}
