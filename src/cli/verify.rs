//! `hound verify`

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{process, slice};

use anyhow::Context;
use hound_app::capture::{self, Limits};
use hound_app::render::{self, Run, escape};
use hound_app::verify::{self, Request, VerifyError};
use hound_context::config::rule_files;
use hound_engine::Engine;
use hound_model::{Proof, SourceClass};
use hound_redact::Redactor;

use super::log::{SIGINT, duration};
use super::options::{ConfigArgs, RuleArgs, StoreArgs, at_least};
use super::{Exit, Internal, console, report};

const GRACE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 a culprit is confirmed, 1 none is, 2 bad usage, 3 internal error, \
    128+N when signal N interrupts it.")]
pub struct Args {
    /// A run's id, or the path of its directory or report.json [default: the last analysis's most urgent run]
    #[arg(value_name = "RUN")]
    run: Option<PathBuf>,

    /// The command that shows the failure in a fresh checkout, run without a shell
    #[arg(value_name = "COMMAND", last = true, required = true)]
    command: Vec<OsString>,

    /// Run each deciding commit this many times
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = at_least::<u16>(2))]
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
    let policy = config.redaction_policy()?;
    let request = Request {
        command: &args.command,
        directory: args.config.repo_dir.as_deref().unwrap_or(Path::new(".")),
        baseline_ref: args.baseline_ref.as_deref(),
        repeat: args.repeat.into(),
        limits: Limits { timeout: args.timeout.filter(|timeout| !timeout.is_zero()), grace: Some(GRACE) },
        engine: &Engine { policy: policy.clone(), rules: rule_files::load(&args.rules.paths(&project)?)? },
        progress: &|text| _ = writeln!(io::stderr(), "{}", escape::line(text)),
    };
    let conclusion = match verify::verify(&before.report, &request) {
        Err(VerifyError::Interrupted(signal)) => end_by(signal),
        Err(error @ VerifyError::Io(_)) => return Err(error).context(Internal("cannot verify".to_owned())),
        result => result.with_context(|| name.display().to_string())?,
    };

    // Read again, since the search may have taken long.
    let mut run = report::find(&roots, &name).unwrap_or(before);
    let mut report = run.report.into_inner();
    conclusion.apply(&mut report);
    run.report = render::with_ticket(&Redactor::new(&policy).seal(report));
    let is_copy = name.is_file() && !name.ends_with(Run::REPORT_JSON);
    run.directory = run.directory.filter(|_| !is_copy);

    let stored = store(&run);
    let verification = &run.report.verification;
    console::print(&if args.json { render::json(verification) } else { render::verification(&run) })?;
    let is_confirmed =
        verification.as_ref().is_some_and(|verification| verification.outcome == Proof::Confirmed);
    stored.map(|()| if is_confirmed { Exit::Success } else { Exit::FailureFound })
}

/// `report.json` comes last, since the others are made from it.
fn store(run: &Run) -> anyhow::Result<()> {
    let Some(directory) = &run.directory else {
        console::warn(format_args!("{} is not in a run's directory, so the result is not stored", run.id));
        return Ok(());
    };
    console::write_files(&[
        (directory.join(Run::REPORT_MD), render::markdown(slice::from_ref(run))),
        (directory.join(Run::TICKET_MD), render::ticket_file(&run.report)),
        (directory.join(Run::REPORT_JSON), render::json(&run.report)),
    ])
}

fn end_by(signal: i32) -> ! {
    if signal == SIGINT {
        capture::end_as_interrupted();
    }
    process::exit(128 + signal)
}
