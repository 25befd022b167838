//! `hound batch`

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use hound_app::pipeline::{self, Request};
use hound_app::render::{self, batch, count};
use hound_app::runs::run_directories::{self, BATCH_FILES};

use super::analyze::{CommonArgs, EXIT_CODES, exit_code};
use super::options::DEFAULT_OUTPUT_DIR;
use super::progress::with_progress;
use super::{Exit, console, format};

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    /// A directory of logs and reports, whose subdirectories are not read; or one file
    #[arg(long, value_name = "PATH")]
    logs: PathBuf,

    /// Store the runs, the summary and the usage here [default: hound-output]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,

    #[command(flatten)]
    common: CommonArgs,

    #[arg(long, hide = true, value_parser = BoolishValueParser::new())]
    source_context_value: Option<bool>,

    #[arg(long, hide = true, value_parser = BoolishValueParser::new())]
    redact_value: Option<bool>,

    #[arg(long, hide = true, value_parser = BoolishValueParser::new())]
    enrich_value: Option<bool>,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let CommonArgs { exit_zero, jobs, analysis, send } = args.common;
    let (config, project) = analysis.config.load()?;
    let mut request = analysis.request(args.output_dir, DEFAULT_OUTPUT_DIR.into(), &config, &project)?;
    request.checkout.source_context |= args.source_context_value == Some(true);
    request.enrich |= args.enrich_value == Some(true);
    request.allow_unredacted |= args.redact_value == Some(false);
    let request = Request { paths: vec![args.logs], jobs, is_batch: true, ..request };
    let outcome = with_progress(|progress| pipeline::analyze(&request, &config, progress))?;

    console::remarks(&outcome);
    outcome.bad_inputs.iter().chain(&outcome.internal_errors).for_each(console::error);
    if let Some(first) = outcome.runs.first() {
        console::print(&(render::terminal(&outcome.runs, format::columns()) + "\n"))?;
        let paths = BATCH_FILES.map(|kind| run_directories::batch_file(&request.output_dir, kind, &first.id));
        let texts = [batch::summary(&outcome.runs), batch::usage(&outcome.runs, outcome.spent, &request.llm)];
        console::write_files(&paths.iter().cloned().zip(texts).collect::<Vec<_>>())?;
        for (kind, path) in BATCH_FILES.into_iter().zip(paths) {
            console::say(format_args!("{kind:8}{}", path.display()))?;
        }
        if outcome.spent.calls > 0 {
            console::say(format_args!("spent   {} on {}", outcome.spent, count(outcome.runs.len(), "run")))?;
        }
    }
    let undelivered = send.deliver(&outcome, &request, &config);
    Ok(undelivered.max(exit_code(&outcome, exit_zero)))
}
