//! `hound report`

use std::path::{Path, PathBuf};
use std::slice;

use hound_app::logs::surroundings;
use hound_app::render::{self, Run};
use hound_app::runs::stored_runs;
use hound_context::config::{Config, Project};

use super::format::FormatArgs;
use super::options::StoreArgs;
use super::{Exit, console};

#[derive(clap::Args)]
pub struct Args {
    /// A run's id, or the path of its directory or report.json [default: the last analysis's most urgent run]
    #[arg(value_name = "RUN")]
    run: Option<PathBuf>,

    #[command(flatten)]
    store: StoreArgs,

    #[command(flatten)]
    format: FormatArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    args.format.check()?;
    let run = named_or_latest(&args.store.run_roots(), args.run.as_deref())?;
    let config = Config::load(None, &Project::around(None));
    let policy = config.ok().and_then(|config| config.redaction_policy().ok());
    let around = || {
        policy.map(|policy| surroundings::on_disk(slice::from_ref(&run), &policy, false)).unwrap_or_default()
    };
    args.format.emit(slice::from_ref(&run), None, around, || render::json(&run.report))?;
    Ok(Exit::Success)
}

pub fn named_or_latest(roots: &[PathBuf], name: Option<&Path>) -> anyhow::Result<Run> {
    name.map_or_else(|| stored_runs::latest(roots, &mut console::warn), |name| find(roots, name))
}

pub fn find(roots: &[PathBuf], name: &Path) -> anyhow::Result<Run> {
    stored_runs::open(name.display().to_string(), &stored_runs::locate(roots, name)?)
}
