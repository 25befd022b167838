//! `hound ci`

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use hound_app::gate::{self, GateRequest};
use hound_app::pipeline::{self, Analyzed, Gathered, Progress, Request};
use hound_app::publish::{self, Commented, Told};
use hound_app::render::ci::Findings;
use hound_app::render::{self, escape};
use hound_app::runs::run_directories;
use hound_app::{backfill, verify};
use hound_context::ci::CiJob;
use hound_context::config::Config;
use hound_context::forge::{Forge, is_url};
use hound_engine::status_of;
use hound_model::RunStatus;
use hound_util::atomic;

use super::analysis_args::AnalysisArgs;
use super::log::duration;
use super::options::DEFAULT_OUTPUT_DIR;
use super::proof_job::ProofJob;
use super::send::SendArgs;
use super::{Exit, Internal, console, exit, github_output};

/// GitHub refuses a step's summary that is larger.
const MAX_SUMMARY_BYTES: u64 = 1 << 20;
const CODE_QUALITY_FILE: &str = "gl-code-quality-report.json";

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 done, 1 a failure with --fail or a block by --policy, 2 bad usage or input, 3 internal or delivery error."
)]
pub struct Args {
    /// Logs, reports, directories or archives [default: the logs of this run's failed jobs, from the API]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Keep one comment on the pull or merge request up to date
    #[arg(long, conflicts_with = "dry_run")]
    comment: bool,

    /// Exit with 1 when a failure is found
    #[arg(long)]
    fail: bool,

    /// Also hold the inputs against this gate policy, and exit with 1 on a block
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,

    /// How this job has gone so far, such as GitHub's job.status [default: what the CI service says]
    #[arg(long, value_name = "STATUS", value_parser = conclusion)]
    job_status: Option<String>,

    /// How a step that wrote the inputs ended: success, failure, cancelled or skipped; may be repeated
    #[arg(long, value_name = "OUTCOME", value_parser = conclusion, requires = "paths")]
    outcome: Vec<String>,

    /// Prove whose fault it is, with the command that `hound log` ran on this machine to write each log
    #[arg(long, requires = "paths")]
    prove: bool,

    /// Stop proving after this long, and report what is settled [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = duration, requires = "prove")]
    prove_budget: Option<Duration>,

    /// A shell command that installs a commit's dependencies, where they differ [default: verify.install]
    #[arg(long, value_name = "COMMAND", requires = "prove")]
    install: Option<String>,

    /// On GitHub, first add this job's recent runs on the base branch that the history lacks
    #[arg(long)]
    backfill: bool,

    /// Store the runs here [default: hound-output]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,

    #[command(flatten)]
    analysis: AnalysisArgs,

    #[command(flatten)]
    send: SendArgs,
}

/// A script passes an unset variable as empty text, and GitLab's `CI_JOB_STATUS` is `running` before `after_script`.
fn conclusion(text: &str) -> anyhow::Result<String> {
    let word = text.trim();
    let says_nothing = word.is_empty() || word.eq_ignore_ascii_case("running");
    ensure!(says_nothing || status_of(word).is_some(), "must be success, failure, cancelled or skipped");
    Ok(if says_nothing { String::new() } else { word.to_owned() })
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let is_file = |path: &PathBuf| path.as_os_str() != "-" && !is_url(path);
    ensure!(
        args.policy.is_none() || !args.paths.is_empty() && args.paths.iter().all(is_file),
        "--policy needs the test results as files; name them"
    );
    let (config, project) = args.analysis.config.load()?;
    let job = CiJob::detect();
    if job.is_follow_up && job.run.conclusion == "action_required" && args.paths.is_empty() {
        return note(&job, "the run awaits approval, so there is nothing to report yet")
            .map(|()| Exit::Success);
    }
    let job_status = args.job_status.as_deref().filter(|status| !status.is_empty());
    let told = Told { job_status, outcomes: &args.outcome, has_gate: args.policy.is_some() };
    // A fetched log comes with its own job's conclusion.
    let has_files = args.paths.iter().any(|path| !is_url(path));
    let statement = has_files.then(|| publish::statement(&job, &told, &config)).flatten();
    let gate = args.policy.map(|policy| GateRequest {
        policy: Some(policy),
        config: args.analysis.config.config.clone(),
        state: args.analysis.history.flag.state.clone(),
        ..GateRequest::default()
    });
    let request = args.analysis.request(args.output_dir, DEFAULT_OUTPUT_DIR.into(), &config, &project)?;
    let request = Request { own_run: args.paths.is_empty(), paths: args.paths, statement, ..request };
    if args.backfill && Forge::of(&job) == Some(Forge::GitHub) {
        // The history is a help, and a token may well lack `actions: read`.
        let _ = backfill::recover(&request, &config, &job)
            .inspect_err(|error| tracing::debug!("no backfill: {error:#}"));
    }
    let (mut outcome, gathered) = match gate {
        Some(_) => pipeline::analyze_for_gate(&request, &config)?,
        None => (pipeline::analyze(&request, &config, &Progress::default())?, Gathered::default()),
    };
    let proof = args.prove.then(|| ProofJob::new(Vec::new(), None, args.prove_budget, args.install, &config));
    if let Some(Err(error)) = proof.map(|proof| {
        proof.with_request(&request, &config, |proof| {
            verify::prove_remembered(&mut outcome.runs, proof, request.state.as_ref())
        })
    }) {
        console::warn(format_args!("no proof: {error:#}"));
    }
    let gate =
        gate.map(|gate| gate::after_analysis(gate, &request, &config, &job, &outcome, gathered)).transpose();
    console::remarks(&outcome);

    let jobs = outcome.fetched.iter().flat_map(|run| &run.jobs);
    let links: HashMap<_, _> = jobs.map(|job| (job.name.clone(), job.url.clone())).collect();
    let findings = Findings {
        runs: &outcome.runs,
        problems: &outcome.bad_inputs,
        gate: gate.as_ref().ok().and_then(Option::as_ref),
        links: &links,
    };

    // Each is tried, whatever became of the others.
    let mut results = publish(findings, &job, &outcome, &request.output_dir);
    outcome.bad_inputs.iter().chain(&outcome.internal_errors).for_each(console::error);
    results.extend(args.comment.then(|| comment(&request, &config, &job, findings, &outcome)));
    let undelivered = args.send.deliver(&outcome, &request, &config);
    let verdict = undelivered.max(exit_code(&outcome, findings, args.fail));
    let errors = results.into_iter().filter_map(Result::err).chain(gate.err());
    let codes = errors.map(|error| exit::report(&error));
    Ok(codes.fold(verdict, Exit::max))
}

fn exit_code(outcome: &Analyzed, findings: Findings, fail: bool) -> Exit {
    let status = outcome.status();
    let is_red = status == RunStatus::Failed;
    if !outcome.internal_errors.is_empty() {
        Exit::Internal
    } else if findings.block().is_some() || fail && is_red {
        Exit::FailureFound
    } else if status != RunStatus::Unfinished {
        Exit::Success
    } else {
        Exit::BadInput
    }
}

/// All that needs no token.
fn publish(
    findings: Findings,
    job: &CiJob,
    outcome: &Analyzed,
    output_dir: &Path,
) -> Vec<anyhow::Result<()>> {
    let mut results = vec![print(findings), github_output::write(outcome)];
    match Forge::of(job) {
        Some(Forge::GitHub) => results.extend([annotate(findings), write_summary(findings)]),
        Some(Forge::GitLab) => results.push(write_code_quality(findings, output_dir)),
        None => {}
    }
    results
}

fn print(findings: Findings) -> anyhow::Result<()> {
    if findings.runs.iter().any(|run| run.report.status().needs_attention()) {
        console::print(&render::terminal_with_decision(findings.runs, findings.problems.len(), None))?;
    }
    findings.gate.map_or(Ok(()), |report| console::print(&render::gate::text(report)))
}

fn annotate(findings: Findings) -> anyhow::Result<()> {
    let here = env::current_dir().unwrap_or_default();
    let workspace = env::var_os("GITHUB_WORKSPACE").and_then(|it| Path::new(&it).canonicalize().ok());
    console::print(&render::ci::annotations(findings, workspace.as_deref().unwrap_or(&here), &here))
}

fn write_summary(findings: Findings) -> anyhow::Result<()> {
    let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let taken = Path::new(&path).metadata().map_or(0, |file| file.len());
    let text = render::ci::summary(findings, MAX_SUMMARY_BYTES.saturating_sub(taken + 1) as usize);
    if text.is_empty() {
        return Ok(());
    }
    let text = if taken > 0 { format!("\n{text}") } else { text };
    atomic::append(Path::new(&path), text.as_bytes())
        .with_context(|| Internal(format!("cannot append to GITHUB_STEP_SUMMARY, {}", path.display())))
}

/// Written when green too, since GitLab compares a merge request's report with that of its base.
fn write_code_quality(findings: Findings, output_dir: &Path) -> anyhow::Result<()> {
    let root = env::var_os("CI_PROJECT_DIR").map(PathBuf::from).or_else(|| env::current_dir().ok());
    // Writing the file says what is wrong, if anything is.
    let _ = run_directories::prepare_root(output_dir);
    console::write_file(
        &output_dir.join(CODE_QUALITY_FILE),
        &render::code_quality(findings.runs, &root.unwrap_or_default()),
    )
}

fn comment(
    request: &Request,
    config: &Config,
    job: &CiJob,
    findings: Findings,
    outcome: &Analyzed,
) -> anyhow::Result<()> {
    let fetched = outcome.fetched.last().filter(|_| request.own_run);
    let is_green = findings.is_green() && findings.block().is_none();
    let is_red = outcome.status().needs_attention() || findings.block().is_some();
    let findings = Findings { runs: outcome.redacted_runs(), ..findings };
    match publish::comment(request, config, job, findings, fetched) {
        Ok(Commented::Skipped(why)) if !is_green => note(job, &format!("no comment: {why}")),
        Ok(_) => Ok(()),
        // A forge's bad day must not turn a green run red.
        Err(error) if !is_red => {
            note(job, &format!("an earlier comment may still show a failure: {error:#}"))
        }
        Err(error) => Err(error.context(Internal("cannot update the comment".to_owned()))),
    }
}

fn note(job: &CiJob, text: &str) -> anyhow::Result<()> {
    console::note(text);
    match Forge::of(job) {
        Some(Forge::GitHub) => {
            console::print(&escape::workflow_command("notice", &[("title", "Hound".to_owned())], text))
        }
        _ => Ok(()),
    }
}
