//! `hound verify`

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process;
use std::time::Duration;

use anyhow::Context;
use hound_app::capture::{self, commands};
use hound_app::history::State;
use hound_app::render::{self, Run};
use hound_app::verify::{self, Request, VerifyError};
use hound_context::config::rule_files;
use hound_engine::Engine;
use hound_model::SourceClass;
use hound_redact::Redactor;

use super::log::{SIGINT, duration};
use super::options::{ConfigArgs, RuleArgs, StoreArgs, at_least};
use super::state_args::StateFlag;
use super::{Exit, Internal, console, report};

const NO_COMMAND: &str = "name the command, as in `hound verify -- pytest`. Hound runs none that it finds in a log or a \
report, and remembers only those without secrets that `hound log` ran on this machine";

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 a culprit is confirmed or the patch is a fix, 1 otherwise, 2 bad usage, 3 internal error, \
    128+N when signal N interrupts it."
)]
pub struct Args {
    /// A run's id, or the path of its directory or report.json [default: the last analysis's most urgent run]
    #[arg(value_name = "RUN")]
    run: Option<PathBuf>,

    /// The command that shows the failure, run without a shell [default: the one that `hound log` ran here]
    #[arg(value_name = "COMMAND", last = true)]
    command: Vec<String>,

    /// Check that this patch mends the failure and breaks nothing else; - is standard input
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,

    /// Stop after this long, and report what is settled [default: no limit]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    prove_budget: Option<Duration>,

    /// A shell command that installs a commit's dependencies, where they differ from yours [default: verify.install]
    #[arg(long, value_name = "COMMAND")]
    install: Option<String>,

    /// Run each deciding commit this many times
    #[arg(long, value_name = "N", default_value_t = verify::USUAL_REPEAT, value_parser = at_least::<u16>(2))]
    repeat: u16,

    /// Stop each run of the command after this long: 90, 90s, 15m or 2h
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,

    /// Search the commits since this branch, tag or commit [default: the run's base]
    #[arg(long, value_name = "REF")]
    baseline_ref: Option<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    store: StoreArgs,

    #[command(flatten)]
    state: StateFlag,

    #[command(flatten)]
    config: ConfigArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let (config, project) = args.config.load()?;
    let roots = args.store.run_roots();
    let before = report::named_or_latest(&roots, args.run.as_deref())?;
    if args.run.is_none() {
        console::note(format_args!("verifying {}, of {}", before.id, before.report.meta.log_file));
    }
    let name = args.run.unwrap_or_else(|| before.id.clone().into());
    let source_class = before.report.meta.trust.source_class;
    if source_class == SourceClass::ForkPr {
        console::warn("this runs code from a fork, with your rights and your environment");
    }
    let remembered = args
        .command
        .is_empty()
        .then(|| commands::that_wrote(Path::new(&before.report.meta.log_file)).context(NO_COMMAND))
        .transpose()?;
    let here = args.config.repo_dir.as_deref().unwrap_or(Path::new("."));
    let engine =
        Engine { policy: config.redaction_policy()?, rules: rule_files::load(&args.rules.paths(&project)?)? };
    let request = Request {
        command: remembered.as_ref().map_or(&args.command, |remembered| &remembered.words),
        directory: remembered.as_ref().map_or(here, |remembered| &remembered.directory),
        baseline_ref: args.baseline_ref.as_deref(),
        is_witnessed: remembered.as_ref().is_some_and(|remembered| remembered.is_on_same_code()),
        install: args.install.or_else(|| config.text("verify.install")),
        repeat: args.repeat.into(),
        timeout: args.timeout.filter(|timeout| !timeout.is_zero()),
        budget: args.prove_budget.filter(|budget| !budget.is_zero()),
        cancelled: None,
        engine: &engine,
        progress: &console::progress,
    };
    if let Some(path) = &args.patch {
        let check = settled(verify::check_patch(&before.report, &request, &read_patch(path)?), &name)?;
        let text = if args.json { render::json(&check) } else { render::patch_check(&check) };
        console::print(&Redactor::new(&engine.policy).scrub(&text))?;
        return Ok(if check.is_fixed { Exit::Success } else { Exit::FailureFound });
    }
    let conclusion = settled(verify::verify(&before.report, &request), &name)?;

    // Read again, since the search may have taken long.
    let mut run = report::find(&roots, &name).unwrap_or(before);
    let is_copy = name.is_file() && !name.ends_with(Run::REPORT_JSON);
    run.directory = run.directory.filter(|_| !is_copy);
    let root = run.directory.as_deref().and_then(Path::parent);
    let state = root.map(|root| State::resolve(args.state.state.as_deref(), root, &config)).transpose()?;
    if root.is_none() {
        console::warn(format_args!("{} is not in a run's directory, so the result is not stored", run.id));
    }
    let stored = conclusion
        .conclude(&mut run, &engine, state.as_ref())
        .context(Internal("cannot store the proof".to_owned()));
    let verification = &run.report.verification;
    console::print(&if args.json { render::json(verification) } else { render::verification(&run) })?;
    let is_confirmed = verification.as_ref().is_some_and(|verification| verification.culprit.is_some());
    stored.map(|()| if is_confirmed { Exit::Success } else { Exit::FailureFound })
}

fn read_patch(path: &Path) -> anyhow::Result<Vec<u8>> {
    let (mut patch, unreadable) = (Vec::new(), || format!("cannot read {}", path.display()));
    let source: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(std::fs::File::open(path).with_context(unreadable)?)
    };
    // PowerShell saves `git diff > fix.diff` in UTF-16.
    let mut text =
        encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    text.read_to_end(&mut patch).with_context(unreadable)?;
    anyhow::ensure!(!patch.trim_ascii().is_empty(), "{} is empty; `git diff` writes a patch", path.display());
    Ok(patch)
}

fn settled<T>(result: Result<T, VerifyError>, run: &Path) -> anyhow::Result<T> {
    match result {
        Err(VerifyError::Interrupted(signal)) => end_by(signal),
        Err(error @ VerifyError::Io(_)) => Err(error).context(Internal("cannot verify".to_owned())),
        result => result.with_context(|| run.display().to_string()),
    }
}

fn end_by(signal: i32) -> ! {
    if signal == SIGINT {
        capture::end_as_interrupted();
    }
    process::exit(128 + signal)
}
