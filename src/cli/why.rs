//! `hound why`

use std::path::PathBuf;
use std::time::Duration;

use hound_app::pipeline::Request;
use hound_app::render;
use hound_app::runs::folders;
use hound_app::why::{self, Answer, Question};
use hound_model::RunStatus;

use super::analysis_args::AnalysisArgs;
use super::format::FormatArgs;
use super::{Exit, console};

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 passed, 1 failed, 2 unfinished or cannot be read, 3 internal error.")]
pub struct Args {
    /// A pull or merge request's number, a branch, or the URL of a request, a run or a job [default: the checked-out branch]
    #[arg(value_name = "NUMBER|BRANCH|URL")]
    subject: Option<String>,

    /// Follow the runs, and answer as soon as a job fails or all have ended
    #[arg(short, long)]
    watch: bool,

    #[command(flatten)]
    format: FormatArgs,

    /// Store the runs here [default: hound-output, or .hound/results after `hound init`]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,

    #[command(flatten)]
    analysis: AnalysisArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    args.format.check()?;
    let (config, project) = args.analysis.config.load()?;
    let request =
        args.analysis.request(args.output_dir, folders::for_wrapped_commands(), &config, &project)?;
    let question = Question {
        subject: args.subject.as_deref(),
        watch: if args.watch { Duration::MAX } else { Duration::ZERO },
        cancelled: None,
        progress: &console::progress,
        on_rate_limit,
    };
    let Answer { overview, analyzed } =
        why::ask(&question, Request { keeps_surroundings: args.format.is_page(), ..request }, &config)?;
    console::remarks(&analyzed);
    args.format.emit(
        &analyzed.runs,
        Some(&overview),
        || analyzed.surroundings.clone(),
        || render::why::json(&overview, &analyzed.runs),
    )?;
    analyzed.internal_errors.iter().for_each(console::error);
    Ok(match overview.status {
        _ if !analyzed.internal_errors.is_empty() => Exit::Internal,
        Some(RunStatus::Passed) => Exit::Success,
        Some(RunStatus::Failed) => Exit::FailureFound,
        _ => Exit::BadInput,
    })
}

pub fn on_rate_limit(wait: Duration) {
    console::note(format_args!(
        "the forge limits the rate of requests, so this waits for {} s",
        wait.as_secs()
    ));
}
