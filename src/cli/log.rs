//! `hound log`, and the part of `hound run` that is the same.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process;
use std::time::Duration;

use anyhow::{Context, ensure};
use hound_app::capture::{
    self, Attachment, Cap, Captured, CommandLine, Destination, Echo, Ending, Finished, Limits, Runner,
    Wrapper,
};
use hound_app::pipeline::{self, BaselineError, Progress, Request};
use hound_app::render;
use hound_app::runs::folders;
use hound_app::trust::TrustPolicy;
use hound_app::verify;
use hound_context::ci::CiJob;
use hound_context::config::Config;
use hound_model::SourceClass;
use hound_redact::Redactor;

use super::analysis_args::AnalysisArgs;
use super::options::at_least;
use super::proof_job::ProofJob;
use super::{Exit, Internal, console, github_output};

pub const SIGINT: i32 = 2;
const SIGPIPE: i32 = 13;
const MASKED_PIPE: &str = "hound masked secrets in the piped output; --raw-console passes it on unchanged";

pub const EXIT_CODES: &str = "Exit codes: the command's own; 128+N for signal N, 124 for --timeout, \
    127 or 126 if it cannot be started, 2 for bad usage.";

#[derive(clap::Args)]
#[command(after_help = EXIT_CODES)]
pub struct Args {
    /// The command and its arguments, run without a shell [default: read standard input]
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    command: Vec<OsString>,

    /// Stop the command after this long: 90, 90s, 15m or 2h
    #[arg(long, value_name = "TIME", value_parser = duration, requires = "command")]
    timeout: Option<Duration>,

    /// Hound starts itself with this, to pass on the output of processes that a command left running
    #[arg(long, hide = true, conflicts_with = "command")]
    late_output: bool,

    #[command(flatten)]
    wrap: WrapArgs,
}

#[derive(clap::Args)]
pub struct WrapArgs {
    /// If the command fails, say why on standard error; record the run in the history either way
    #[arg(long)]
    analyze: bool,

    /// Like --analyze, and then prove whose fault it is by running the failed tests on other commits
    #[arg(long)]
    prove: bool,

    /// Stop proving after this long, and report what is settled [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = duration, requires = "prove")]
    prove_budget: Option<Duration>,

    /// A shell command that installs a commit's dependencies, where they differ from yours [default: verify.install]
    #[arg(long, value_name = "COMMAND", requires = "prove")]
    install: Option<String>,

    /// Name the stored log [default: the program]
    #[arg(long)]
    name: Option<String>,

    /// Store the log as this file, with <stem>.json beside it
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Store the logs in this folder, of which the newest 50 are kept [default: one under ~/.local/state/hound]
    #[arg(long, value_name = "DIR", env = "HOUND_CAPTURE_DIR")]
    capture_dir: Option<PathBuf>,

    /// Past this size, the stored log loses its middle, except for what may be a cause
    #[arg(long, value_name = "MIB", default_value_t = Cap::USUAL_MIB, value_parser = at_least::<u32>(1))]
    max_log_mib: u32,

    /// Pass the output on with its secrets; the stored log is still redacted
    #[arg(long)]
    raw_console: bool,

    /// Kill a command that takes longer than this to stop [default: 5s after --timeout, never after a signal]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    grace: Option<Duration>,

    /// Store the analysis here [default: hound-output, or .hound/results after `hound init`]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,

    #[command(flatten)]
    analysis: AnalysisArgs,
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds = |(unit, factor): (&str, f64)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * factor);
    let parsed = units.into_iter().find_map(seconds).and_then(|it| Duration::try_from_secs_f64(it).ok());
    parsed.ok_or_else(|| "expected a time such as 90, 90s, 15m or 2h".to_owned())
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    if args.late_output {
        if capture::relay_late_output().context(Internal("cannot pass on late output".to_owned()))? {
            console::note(MASKED_PIPE);
        }
        return Ok(Exit::Success);
    }
    ensure!(
        !args.command.is_empty() || !io::stdin().is_terminal(),
        "name a command, as in `hound log -- make test`, or pipe a log in"
    );
    wrap(&args.command, args.timeout, args.wrap)
}

/// Runs the command, or without one reads standard input, and ends the process with its code.
/// Returns only an error that came before the command.
pub fn wrap(command: &[OsString], timeout: Option<Duration>, args: WrapArgs) -> anyhow::Result<Exit> {
    let limits = Limits { timeout: timeout.filter(|time| !time.is_zero()), grace: args.grace };
    ensure!(
        !args.prove || !command.is_empty(),
        "--prove needs a command to run, as in `hound log --prove -- pytest`"
    );
    let job = Job::prepare(args, command, limits)?;
    let line = CommandLine::redacted(command, &mut Redactor::new(&job.trust.policy));
    let (program, is_stdin) = (line.0.first().cloned().unwrap_or_default(), command.is_empty());

    // From here on, a signal goes to the command and leaves Hound to finish the capture.
    let runner = Runner::in_place(limits).context(Internal("cannot listen for signals".to_owned()))?;
    let wrapper = Wrapper {
        words: command.to_vec(),
        directory: None,
        name: job.name.clone(),
        destination: job.destination.clone(),
        cap: job.cap.clone(),
        limits,
        policy: &job.trust.policy,
        attachment: Attachment::Foreground(job.echo),
    };
    let ended = wrapper.run(&runner).context(Internal("cannot read standard input".to_owned()))?;
    if let Some(message) = &ended.not_started {
        console::error(message);
    }

    let (mut ending, mut code) = (ended.finished.own_ending, exit_code(&ended.finished, is_stdin));
    // Not even a bug of Hound's may cost the command its code.
    let _ = panic::catch_unwind(AssertUnwindSafe(|| {
        let (interruption, captured) = (runner.interruption(), ended.store());
        drop(runner);
        let is_cancelled = captured.finished.is_cancelled();
        // A signal that came while the log was being shortened.
        if let Some(&signal) = interruption.get().filter(|_| !is_cancelled) {
            ending = Ending::Interrupted(signal);
            code = ending.code();
            return;
        }
        if is_stdin && code == 0 && captured.stored.problem.is_some() {
            code = Exit::Internal as i32;
        }
        tell(&program, &captured, limits);
        if job.analyze && !is_cancelled {
            job.analyze(&captured, is_stdin);
        }
    }));
    if ending == Ending::Interrupted(SIGINT) || ending == Ending::Killed(SIGINT) {
        capture::end_as_interrupted();
    }
    process::exit(code)
}

/// Output that never arrived is a failure, as it would have been for the command itself.
fn exit_code(finished: &Finished, is_stdin: bool) -> i32 {
    match finished.own_ending.code() {
        0 if finished.relayed.error.is_some() => Exit::Internal as i32,
        0 if finished.relayed.reader_left && is_stdin => 128 + SIGPIPE,
        code => code,
    }
}

/// What the command could not say for itself.
fn tell(program: &str, captured: &Captured, limits: Limits) {
    let Finished { ending, relayed, .. } = &captured.finished;
    if relayed.masked_pipe {
        console::note(MASKED_PIPE);
    }
    match *ending {
        // The reader may have stalled, and then a word more would hold Hound for ever.
        Ending::Interrupted(_) => return,
        Ending::TimedOut => {
            let limit = limits.timeout.unwrap_or_default();
            console::error(format_args!("{program} was stopped after its --timeout of {limit:?}"));
        }
        Ending::Killed(signal) => {
            capture::signal_name(signal)
                .inspect(|name| console::error(format_args!("{program} was killed by {name}")));
        }
        Ending::Exited(_) => {}
    }
    if let Some(error) = &relayed.error {
        console::error(format_args!("some output could not be passed on: {error}"));
    }
    if let Some(error) = &relayed.late_error {
        console::warn(format_args!("the output of what {program} left running is not passed on: {error}"));
    }
    captured.warnings().iter().for_each(console::warn);
}

/// The flags and the configuration, checked before anything runs.
struct Job {
    analyze: bool,
    proof: Option<ProofJob>,
    name: Option<String>,
    destination: Destination,
    cap: Cap,
    echo: Echo,
    trust: TrustPolicy,
    config: Config,
    request: Request,
}

impl Job {
    fn prepare(args: WrapArgs, command: &[OsString], limits: Limits) -> anyhow::Result<Self> {
        if let Some(output) = &args.output {
            let is_json = output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
            ensure!(!is_json, "{}: --output names the log, and .json is for its sidecar", output.display());
        }
        let (config, project) = args.analysis.config.load_quietly()?;
        let mut trust = TrustPolicy::resolve(
            args.analysis.source_class,
            args.analysis.allow_unredacted,
            &config,
            &CiJob::detect(),
        )?;
        let may_be_raw = trust.source_class != SourceClass::ForkPr;
        if args.raw_console && !may_be_raw {
            console::warn("--raw-console is ignored, since the code comes from a fork");
        }
        let request =
            args.analysis.request(args.output_dir, folders::for_wrapped_commands(), &config, &project)?;
        trust.policy = trust.policy.with_values(&request.secrets);
        if args.analyze || args.prove {
            request.check_model(&config)?;
        }
        Ok(Self {
            analyze: args.analyze || args.prove,
            proof: args.prove.then(|| {
                let command = command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
                ProofJob::new(command, limits.timeout, args.prove_budget, args.install, &config)
            }),
            name: args.name,
            destination: args.output.map_or(Destination::folder(args.capture_dir), Destination::File),
            cap: Cap::of_mib(args.max_log_mib, request.rules.clone()),
            echo: if args.raw_console && may_be_raw { Echo::Raw } else { Echo::Masked },
            trust,
            config,
            request,
        })
    }

    /// Takes the log, and the reports that the command wrote.
    fn analyze(mut self, captured: &Captured, is_stdin: bool) {
        let has_failed = captured.finished.ending.code() != 0 || is_stdin;
        let Some(log) = captured.stored.log.as_ref().filter(|_| has_failed || self.keeps_history()) else {
            return;
        };
        let inputs = captured.inputs().unwrap_or_default();
        self.request.paths = inputs.paths;
        self.request.secrets.extend_from_slice(&captured.secrets);
        if !has_failed {
            self.remember(log);
        } else if let Err(error) = self.diagnose(log, captured.stored.is_shortened, inputs.warning) {
            console::error(format_args!("cannot analyze {}: {error:#}", log.display()));
        }
    }

    fn prove(&self, runs: &mut [render::Run], log: &Path) -> anyhow::Result<()> {
        let Some(proof) = &self.proof else { return Ok(()) };
        let proven = proof.with_request(&self.request, &self.config, |proof| {
            verify::prove(runs, log, proof, self.request.state.as_ref())
        });
        let _ = writeln!(io::stderr());
        proven
    }

    fn keeps_history(&self) -> bool {
        self.request.state.is_some() && self.trust.source_class != SourceClass::ForkPr
    }

    /// Records a run that passed, since those are what makes a later failure new or flaky.
    fn remember(mut self, log: &Path) {
        self.request.baseline_log = None;
        match pipeline::remember(&self.request, &self.config) {
            Ok(outcome) => outcome.internal_errors.iter().for_each(console::warn),
            Err(error) => console::warn(format_args!("cannot record {}: {error:#}", log.display())),
        }
    }

    fn diagnose(
        mut self,
        log: &Path,
        is_shortened: bool,
        search_warning: Option<String>,
    ) -> anyhow::Result<()> {
        let mut outcome = match pipeline::analyze(&self.request, &self.config, &Progress::default()) {
            // The command cannot be run again for a better flag, and a job's first run has no baseline.
            Err(error) if error.is::<BaselineError>() => {
                console::warn(error);
                self.request.baseline_log = None;
                pipeline::analyze(&self.request, &self.config, &Progress::default())?
            }
            outcome => outcome?,
        };

        let _ = writeln!(io::stderr());
        self.config.warnings().iter().chain(&search_warning).for_each(console::warn);
        console::remarks(&outcome);
        if is_shortened {
            console::warn(format_args!("{} lacks part of its middle; see --max-log-mib", log.display()));
        }
        if let Err(error) = self.prove(&mut outcome.runs, log) {
            console::warn(format_args!("no proof: {error:#}"));
        }
        let columns = terminal_size::terminal_size_of(io::stderr()).map(|(width, _)| width.0.into());
        if !outcome.runs.is_empty() {
            let _ = anstream::stderr().write_all(render::terminal(&outcome.runs, columns).as_bytes());
        }
        outcome.bad_inputs.iter().chain(&outcome.internal_errors).for_each(console::error);
        github_output::write(&outcome)
    }
}
