//! `hound investigate`

use std::io::{self, Write};
use std::mem;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use hound_app::investigate::run::{InquiryRequest, investigate, node_of};
use hound_app::llm::{self, Choice};
use hound_app::pipeline::{self, Request};
use hound_app::render::{self, Run, escape, inquiry};
use hound_app::runs::{folders, stored_runs};
use hound_context::config::Config;
use hound_model::inquiry::{Inquiry, Progress};
use hound_redact::Redacted;

use super::analysis_args::AnalysisArgs;
use super::options::{DEFAULT_OUTPUT_DIR, between};
use super::progress::with_progress;
use super::{Exit, Internal, console, report};

/// Models decide how long they search, so there is always a cap.
const USUAL_MAX_CALLS: u64 = 200;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// The hypotheses, for a terminal
    Text,
    /// The whole report
    Json,
    /// The whole report, for people
    #[value(alias = "md")]
    Markdown,
    /// The graph alone
    Mermaid,
}

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 the inquiry ran to its end, 1 it is partial and can be resumed, \
    2 bad usage or input, or nothing failed, 3 internal error.")]
pub struct Args {
    /// A stored run's id or directory, or anything that `analyze` reads [default: the last analysis's most urgent run]
    #[arg(value_name = "RUN|PATH")]
    subject: Option<PathBuf>,

    /// Tell the models something that you know, which makes them plan again; may be repeated
    #[arg(long, value_name = "TEXT")]
    note: Vec<String>,

    /// Print the cards of one node of the graph, by its id or label, and ask no model
    #[arg(long, value_name = "NODE", conflicts_with = "note")]
    node: Option<String>,

    /// A cheaper model that reads and searches for the others, as NAME or PROVIDER:NAME
    #[arg(long, value_name = "MODEL")]
    scout_model: Option<String>,

    /// Search up to this often, each time for causes that are not found yet
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = between::<u32>(1, 10))]
    rounds: u32,

    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    /// Read and store the runs here [default: hound-output; .hound/results is read too]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,

    #[command(flatten)]
    analysis: AnalysisArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let shows_graph = args.node.is_some() && args.format == Format::Mermaid;
    ensure!(!shows_graph, "--node prints text, markdown or json");
    let (config, project) = args.analysis.config.load()?;
    let roots = folders::with_runs(args.output_dir.as_deref());
    let mut request = args.analysis.request(args.output_dir, DEFAULT_OUTPUT_DIR.into(), &config, &project)?;
    ensure!(
        !request.llm_preview,
        "--llm-preview cannot show an inquiry, whose questions follow from its answers"
    );
    request.llm.offline |= args.node.is_some();
    request.llm.max_calls.get_or_insert(USUAL_MAX_CALLS);
    let run = match args.subject {
        Some(path) if !is_stored_run(&roots, &path) => analyze(path, &mut request, &config)?,
        name => report::named_or_latest(&roots, name.as_deref())?,
    };
    let notes: Vec<_> = args.note.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect();
    let directory = run.directory.as_deref().filter(|_| args.node.is_none());
    let checkpoint =
        |inquiry: &Redacted<Inquiry>| directory.map_or(Ok(()), |directory| store(inquiry, directory));
    let brief = InquiryRequest {
        run: &run,
        run_roots: &roots,
        notes: &notes,
        scout_model: args.scout_model.as_deref().filter(|name| !name.trim().is_empty()),
        rounds: args.rounds,
        checkpoint: &checkpoint,
        progress: &|text| _ = writeln!(io::stderr(), "{}", escape::line(text)),
    };
    let inquiry = investigate(&brief, &request, &config)?;
    if let Some(name) = &args.node {
        let node = node_of(&inquiry.map(|inquiry| inquiry.graph.clone()), name)?;
        console::print(&match args.format {
            Format::Json => render::json(&node),
            Format::Markdown => inquiry::node_markdown(&node),
            Format::Text | Format::Mermaid => inquiry::node_text(&node),
        })?;
        return Ok(Exit::Success);
    }
    console::print(&match args.format {
        Format::Text => inquiry::text(&inquiry, run.file(Run::INQUIRY_MD).as_deref()),
        Format::Json => inquiry::json(&inquiry),
        Format::Markdown => inquiry::markdown(&inquiry),
        Format::Mermaid => inquiry::mermaid(&inquiry),
    })?;
    Ok(match inquiry.progress {
        Progress::Partial if request.require_llm || llm::is_required(&config) => Exit::Internal,
        Progress::Partial => Exit::FailureFound,
        Progress::Offline | Progress::Complete => Exit::Success,
    })
}

/// A test runner's own `report.json` is an artifact.
fn is_stored_run(roots: &[PathBuf], name: &Path) -> bool {
    let is_report = |file: &Path| file.ends_with(Run::REPORT_JSON) && stored_runs::load(file).is_ok();
    let is_id = name.to_string_lossy().starts_with("run-") && !name.exists();
    is_id || stored_runs::locate(roots, name).is_ok_and(|file| is_report(&file))
}

/// Stores a run for each input as `analyze --offline` does, and gives the most urgent.
fn analyze(path: PathBuf, request: &mut Request, config: &Config) -> anyhow::Result<Run> {
    request.paths = vec![path];
    let models = mem::replace(&mut request.llm, Choice { offline: true, ..Choice::default() });
    let outcome = with_progress(|progress| pipeline::analyze(request, config, progress))?;
    request.llm = models;
    outcome.warnings.iter().for_each(console::warn);
    if let Some(error) = outcome.internal_errors.first() {
        bail!(Internal(error.to_string()));
    }
    let incidents = render::incidents(outcome.redacted_runs());
    if let Some(error) = outcome.bad_inputs.first().filter(|_| incidents.is_empty()) {
        bail!("{error}");
    }
    outcome.bad_inputs.iter().for_each(console::warn);
    let others: Vec<_> = incidents.iter().skip(1).map(|incident| &incident.runs[0].id).collect();
    if !others.is_empty() {
        console::warn(format_args!(
            "only the most urgent failure is investigated; the others are in {}",
            render::some_of(&others, 10)
        ));
    }
    incidents
        .first()
        .map(|incident| incident.runs[0])
        .or(outcome.runs.first())
        .cloned()
        .context("there is no log or report to investigate")
}

fn store(inquiry: &Redacted<Inquiry>, directory: &Path) -> anyhow::Result<()> {
    console::write_files(&[
        (directory.join(Run::INQUIRY_MD), inquiry::markdown(inquiry)),
        (directory.join(Run::INQUIRY_JSON), inquiry::json(inquiry)),
    ])
}
