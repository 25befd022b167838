//! `hound clean`

use std::fs;

use anyhow::Context;
use hound_app::capture;
use hound_app::capture::capture_folders;
use hound_app::render::count;
use hound_app::runs::{folders, run_directories};

use super::options::StoreArgs;
use super::{Exit, Internal, console};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    store: StoreArgs,

    /// Also remove the logs that `hound log` keeps for this directory
    #[arg(long)]
    captures: bool,

    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let roots = args.store.run_roots();
    let stored = run_directories::owned_in(&roots)?;
    let mut what = format!("{} from {}", count(stored.len(), "run"), folders::listed(&roots, "and"));
    let mut logs = Vec::new();
    if args.captures {
        let capture_folders = [capture_folders::existing(), vec![folders::CAPTURES.into()]].concat();
        logs.extend(capture_folders.iter().flat_map(|folder| capture::stored_in(folder)));
        what += &format!(", and {}", count(logs.len(), "capture"));
    }
    if stored.len() + logs.len() > 0 && !args.yes && !console::confirm("remove", &what)? {
        return Ok(Exit::Success);
    }
    for run in &stored {
        if run.remove().context(Internal("cannot finish cleaning".to_owned()))? {
            console::warn(format_args!(
                "kept {}: it holds files that are not Hound's",
                run.directory.display()
            ));
        }
    }
    for file in logs
        .into_iter()
        .flat_map(|log| [log.clone(), log.with_extension("json")])
        .filter(|file| file.exists())
    {
        fs::remove_file(&file).with_context(|| Internal(format!("cannot remove {}", file.display())))?;
    }
    console::say(format_args!("removed {what}"))?;
    Ok(Exit::Success)
}
