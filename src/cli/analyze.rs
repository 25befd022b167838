//! `hound analyze`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::ensure;

use super::analysis_args::AnalysisArgs;
use super::format::FormatArgs;
use super::options::{DEFAULT_OUTPUT_DIR, refuse_input_as_output};
use super::progress::with_progress;
use super::send::SendArgs;
use super::{Exit, console, github_output};
use crate::config::WORKSPACE;
use crate::model::RunStatus;
use crate::pipeline::{self, Outcome, Request, capture_folders, folders};
use crate::{capture, ingest, render};

pub const EXIT_CODES: &str = "Exit codes: 0 nothing failed, 1 a failure was found, \
    2 bad usage, settings or input, 3 internal or delivery error.";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    /// Logs, reports, directories, .gz or .zip files, a CI run's or job's URL, or - for standard input [default: .hound]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    #[arg(long, hide = true)]
    log: Vec<PathBuf>,

    #[command(flatten)]
    format: FormatArgs,

    /// Store the runs here [default: hound-output, or .hound/results without a PATH]
    #[arg(long, alias = "out", value_name = "DIR")]
    output_dir: Option<PathBuf>,

    #[command(flatten)]
    common: CommonArgs,

    #[arg(long, hide = true, value_parser = clap::builder::BoolishValueParser::new())]
    offline_value: Option<bool>,
}

/// The flags that `analyze` and `batch` share.
#[derive(clap::Args)]
pub struct CommonArgs {
    /// Exit with 0 instead of 1 when a failure is found
    #[arg(long)]
    pub exit_zero: bool,

    /// Read this many inputs at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,

    #[command(flatten)]
    pub analysis: AnalysisArgs,

    #[command(flatten)]
    pub send: SendArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    args.format.check()?;
    let CommonArgs { exit_zero, jobs, analysis, send } = args.common;
    let (config, project) = analysis.config.load()?;
    let (paths, default_output) = inputs([args.paths, args.log].concat())?;
    refuse_input_as_output(args.format.output.as_deref(), paths.iter())?;
    let mut request = analysis.request(args.output_dir, default_output, &config, &project)?;
    request.llm.offline |= args.offline_value == Some(true);
    let request = Request { paths, jobs, ..request };
    let outcome = with_progress(|progress| pipeline::analyze(&request, &config, progress))?;

    console::remarks(&outcome);
    let printed = args.format.emit(&outcome.runs, || render::envelope(&outcome.runs));
    outcome.bad_inputs.iter().chain(&outcome.internal_errors).for_each(console::error);
    let written = printed.and(github_output::write(&outcome));
    let undelivered = send.deliver(&outcome, &request, &config);
    written?;
    Ok(undelivered.max(exit_code(&outcome, exit_zero)))
}

/// The paths to read, and where their runs go by default.
fn inputs(named: Vec<PathBuf>) -> anyhow::Result<(Vec<PathBuf>, PathBuf)> {
    if !named.is_empty() {
        return Ok((named, DEFAULT_OUTPUT_DIR.into()));
    }
    let mut paths = capture_folders::existing();
    paths.retain(|folder| !capture::stored_in(folder).is_empty());
    // Beside captures, a `.hound` folder with nothing to read is no mistake.
    let workspace = [PathBuf::from(WORKSPACE)];
    let has_inputs = || ingest::discover(&workspace).iter().any(|found| !found.inputs.is_empty());
    if workspace[0].is_dir() && (paths.is_empty() || has_inputs()) {
        paths.splice(..0, workspace);
    }
    ensure!(!paths.is_empty(), "name a log, a report or a directory to analyze, or - for standard input");
    Ok((paths, folders::workspace_results()))
}

pub fn exit_code(outcome: &Outcome, exit_zero: bool) -> Exit {
    match outcome.status() {
        _ if !outcome.internal_errors.is_empty() => Exit::Internal,
        RunStatus::Failed if !exit_zero => Exit::FailureFound,
        RunStatus::Unfinished => Exit::BadInput,
        RunStatus::Failed | RunStatus::NoFailureSeen | RunStatus::Passed => Exit::Success,
    }
}
