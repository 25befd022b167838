//! `hound console`

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::{env, process};

use anyhow::{Context, ensure};
use hound_app::logs::artifacts;
use hound_app::pipeline::Request;
use hound_app::runs::folders;

use super::analysis_args::AnalysisArgs;
use super::options::DEFAULT_OUTPUT_DIR;
use super::{Exit, Internal, console};
use crate::tui::{self, Setup};

#[derive(clap::Args)]
#[command(after_help = "Press ? in the console for its keys.")]
pub struct Args {
    /// Show the failures of this folder, archive or file, and analyze it if it is new [default: all stored runs]
    #[arg(long, value_name = "PATH")]
    logs: Option<PathBuf>,

    /// Read and store the runs here [default: hound-output; .hound/results is read too]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,

    /// Store the logs of commands in this folder [default: one under ~/.local/state/hound]
    #[arg(long, value_name = "DIR", env = "HOUND_CAPTURE_DIR")]
    capture_dir: Option<PathBuf>,

    /// Ask the configured model too; the console otherwise starts offline
    #[arg(long, conflicts_with = "offline")]
    online: bool,

    /// Read this many inputs at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    #[command(flatten)]
    analysis: AnalysisArgs,
}

/// Whether a person can see a screen and press keys.
pub fn has_terminal() -> bool {
    io::stdin().is_terminal()
        && io::stdout().is_terminal()
        && env::var_os("TERM").is_none_or(|it| it != "dumb")
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    if let Some(logs) = &args.logs {
        ensure!(artifacts::is_listable(logs), "{}: --logs is no file or folder", logs.display());
    }
    ensure!(has_terminal(), "the console needs a terminal; `hound analyze` and `hound report` do not");
    let (config, project) = args.analysis.config.load_quietly()?;
    let config_file = args.analysis.config.config.clone();
    let run_roots = folders::with_runs(args.output_dir.as_deref());
    let request = args.analysis.request(args.output_dir, DEFAULT_OUTPUT_DIR.into(), &config, &project)?;
    let setup = Setup {
        request: Request { jobs: args.jobs, ..request },
        config,
        config_file,
        logs: args.logs,
        run_roots,
        capture_dir: args.capture_dir,
        online: args.online,
        write_file: console::write_file,
    };
    let colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let ran = tui::run(tui::Session::new(setup)?, colour);
    match ran.context(Internal("cannot use the terminal".to_owned()))? {
        Some(signal) => process::exit(128 + signal),
        None => Ok(Exit::Success),
    }
}
