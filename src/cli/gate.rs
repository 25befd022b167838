//! `hound gate`

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use hound_app::gate::{self, GateRequest};
use hound_app::render;
use hound_history::gate::{Decision, GateReport};
use hound_redact::Redacted;

use super::options::{StoreArgs, refuse_input_as_output};
use super::progress::with_progress;
use super::state_args::{RunArgs, StateFlag};
use super::{Exit, console};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 pass or warn, 1 block, 2 bad input or policy.")]
pub struct Args {
    /// The candidate's test reports and logs: files, directories or archives
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The branch or commit that the change is held against; the quarantine and project rules come from it
    #[arg(long, value_name = "REF")]
    baseline_ref: String,

    /// The change
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    candidate_ref: String,

    /// The policy, in YAML or JSON [default: .hound/gate.yml at the baseline]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,

    /// The quarantine; one in the repository is read at the baseline [default: .hound/quarantine.yml]
    #[arg(long, value_name = "FILE")]
    quarantine: Option<PathBuf>,

    /// The candidate's coverage; may be repeated
    #[arg(long, value_name = "PATH")]
    coverage: Vec<PathBuf>,

    /// The baseline's coverage, for coverage_delta; may be repeated
    #[arg(long, value_name = "PATH")]
    baseline_coverage: Vec<PathBuf>,

    /// The candidate's findings; may be repeated
    #[arg(long, value_name = "PATH")]
    sarif: Vec<PathBuf>,

    /// The baseline's findings, for rules with `scope: new`; may be repeated
    #[arg(long, value_name = "PATH")]
    baseline_sarif: Vec<PathBuf>,

    /// Exit with 0 instead of 1 on a block
    #[arg(long)]
    report_only: bool,

    /// What to print [default: text on a terminal, otherwise json; markdown for an --output that ends in .md]
    #[arg(long, value_enum)]
    format: Option<Format>,

    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,

    /// Write to this file, and print the text
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The Git repository, or a project's folder in it
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo_dir: PathBuf,

    /// Read this configuration file, with full trust, instead of .hound.yml at the baseline
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Has no effect: a report's format is told from its content
    #[arg(long, hide = true)]
    test_runner: Option<String>,

    #[command(flatten)]
    state: StateFlag,

    #[command(flatten)]
    store: StoreArgs,

    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let request = GateRequest {
        statement: None,
        paths: args.paths,
        repo_dir: args.repo_dir,
        baseline_ref: args.baseline_ref,
        candidate_ref: args.candidate_ref,
        policy: args.policy,
        fallback_policy: None,
        quarantine: args.quarantine,
        coverage: args.coverage,
        baseline_coverage: args.baseline_coverage,
        sarif: args.sarif,
        baseline_sarif: args.baseline_sarif,
        config: args.config,
        state: args.state.state,
        output_dir: args.store.store_home().to_owned(),
        labels: args.run.into(),
        report_only: args.report_only,
    };
    let output = args.output.filter(|path| path.as_os_str() != "-");
    check(&request, output.as_deref())?;
    let answer = with_progress(|progress| gate::run(&request, progress))?;
    answer.warnings.iter().for_each(console::warn);
    emit(&answer.value, args.format.or(args.json.then_some(Format::Json)), output.as_deref())?;
    let blocks = answer.value.enforced && answer.value.policy_outcome == Decision::Block;
    Ok(if blocks { Exit::FailureFound } else { Exit::Success })
}

fn check(request: &GateRequest, output: Option<&Path>) -> anyhow::Result<()> {
    let own = [&request.paths, &request.coverage, &request.sarif];
    ensure!(own.iter().any(|it| !it.is_empty()), "name the test results, --coverage or --sarif");

    let inputs = own.into_iter().chain([&request.baseline_coverage, &request.baseline_sarif]).flatten();
    let settings = [&request.policy, &request.quarantine, &request.config].into_iter().flatten();
    refuse_input_as_output(output, inputs.chain(settings))
}

fn emit(report: &Redacted<GateReport>, format: Option<Format>, output: Option<&Path>) -> anyhow::Result<()> {
    // Scripts have always had JSON from a gate.
    let usual = match output {
        Some(path) if path.extension().is_some_and(|extension| extension == "md") => Format::Markdown,
        None if io::stdout().is_terminal() => Format::Text,
        _ => Format::Json,
    };
    let rendered = match format.unwrap_or(usual) {
        Format::Text => render::gate::text(report),
        Format::Json => render::json(report),
        Format::Markdown => render::gate::markdown(report),
    };
    let Some(path) = output else { return console::print(&rendered) };
    console::write_file(path, &console::without_colour(&rendered))?;
    console::print(&render::gate::text(report))
}
