//! `hound analyze`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use hound_app::logs::surroundings;
use hound_app::pipeline::{self, Analyzed, Request};
use hound_app::render;
use hound_app::runs::folders;
use hound_model::RunStatus;

use super::analysis_args::AnalysisArgs;
use super::format::FormatArgs;
use super::options::refuse_input_as_output;
use super::progress::with_progress;
use super::send::SendArgs;
use super::{Exit, console, github_output};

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
    #[arg(long, value_name = "DIR")]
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
    let (paths, default_output) = folders::inputs_and_output([args.paths, args.log].concat())?;
    refuse_input_as_output(args.format.output.as_deref(), paths.iter())?;
    let mut request = analysis.request(args.output_dir, default_output, &config, &project)?;
    request.llm.offline |= args.offline_value == Some(true);
    let request = Request { paths, jobs, keeps_surroundings: args.format.is_page(), ..request };
    let analyzed = with_progress(|progress| pipeline::analyze(&request, &config, progress))?;

    console::remarks(&analyzed);
    let policy = config.redaction_policy()?.with_values(&request.secrets);
    let around = || {
        let mut around = surroundings::on_disk(&analyzed.runs, &policy, true);
        around.lines.extend(analyzed.surroundings.lines.clone());
        around
    };
    let printed = args.format.emit(&analyzed.runs, None, around, || render::envelope(&analyzed.runs));
    analyzed.bad_inputs.iter().chain(&analyzed.internal_errors).for_each(console::error);
    let written = printed.and(github_output::write(&analyzed));
    let undelivered = send.deliver(&analyzed, &request, &config);
    written?;
    Ok(undelivered.max(exit_code(&analyzed, exit_zero)))
}

pub fn exit_code(analyzed: &Analyzed, exit_zero: bool) -> Exit {
    match analyzed.status() {
        _ if !analyzed.internal_errors.is_empty() => Exit::Internal,
        RunStatus::Failed if !exit_zero => Exit::FailureFound,
        RunStatus::Unfinished => Exit::BadInput,
        RunStatus::Failed | RunStatus::NoFailureSeen | RunStatus::Passed => Exit::Success,
    }
}
