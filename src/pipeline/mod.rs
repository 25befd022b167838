//! From paths to stored reports: the one function that every interface calls.

#[cfg(feature = "tui")]
pub mod artifacts;
mod assemble;
mod assess;
mod baseline;
mod bundle;
pub mod capture_folders;
mod captured;
mod consult;
pub mod doctor;
mod draft;
mod enrich;
pub mod feedback;
pub mod folders;
pub mod gate;
mod gather;
pub mod insights;
pub mod investigate;
mod join;
#[cfg(feature = "mcp")]
pub mod log_range;
#[cfg(feature = "tui")]
pub mod log_text;
pub mod memory;
#[cfg(any(feature = "mcp", feature = "tui"))]
mod named_log;
pub mod publish;
mod read;
mod remote;
mod report_file;
pub mod results;
pub mod run_store;
pub mod statement;
pub mod stored_runs;
mod summary_files;
mod trust;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;

pub use baseline::BaselineError;
pub use consult::Consultant;
pub use gather::Progress;
pub use trust::Posture;

use crate::config::Config;
use crate::context::checkout::{self, Checkout};
use crate::context::ci::CiJob;
use crate::context::sidecar::Sidecar;
use crate::forge::CiRun;
use crate::llm::{Budget, Choice, Limits, SettingsError, Spent};
use crate::model::{Meta, Report, RunStatus, SourceClass, Trust};
use crate::redact::{Redacted, Redactor};
use crate::render::{self, Run};
use crate::rules::RuleSet;
use crate::store::Access;
use crate::triage::Components;
use assemble::Assembler;
use enrich::Enricher;
use memory::{Memory, RunLabels, State};
use read::Engine;
use remote::Remote;
use run_store::Batch;
use statement::Statement;

#[derive(Clone, Default)]
pub struct Request {
    /// Files, directories, archives, and the URLs of CI runs and jobs; `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// Also fetch the failed jobs' logs of the CI run that Hound is in, or that triggered it.
    pub own_run: bool,
    /// How the work that wrote the inputs ended, as the CI service or an exit code tells it.
    pub statement: Option<Statement>,
    pub output_dir: PathBuf,
    /// A directory that is left out of the inputs' names.
    pub unnamed_root: Option<PathBuf>,
    /// Files and directories of rules, beyond those built in.
    pub rules: Vec<PathBuf>,
    /// A passing log of the same job.
    pub baseline_log: Option<PathBuf>,
    /// Describes every run, in place of the sidecars beside the logs.
    pub context: Option<PathBuf>,
    pub checkout: checkout::Options,
    /// Asks the configured cluster, Prometheus and Tempo about a failed deployment.
    pub enrich: bool,
    /// `None` reads and writes no history.
    pub state: Option<State>,
    pub labels: RunLabels,
    pub source_class: Option<SourceClass>,
    pub allow_unredacted: bool,
    /// Values to mask wherever they appear, beyond what redaction finds by itself.
    pub secrets: Vec<String>,
    /// How many inputs are read at once; `None` is one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// Which model gives a second opinion, beyond what the configuration and the environment say.
    pub llm: Choice,
    /// For requests that share their caps; see [`Request::budget`].
    pub shared_budget: Option<Arc<Budget>>,
    /// A failure without a model's answer is one of the `internal_errors`.
    pub require_llm: bool,
    /// Writes each request into its runs, and sends none.
    pub llm_preview: bool,
    /// Keeps to the ways of `hound batch`: no subdirectories, and runs that count from 1.
    pub is_batch: bool,
}

impl Request {
    /// The shared budget, or else a new one with the caps of `llm` and the configuration.
    pub fn budget(&self, config: &Config) -> Result<Arc<Budget>, SettingsError> {
        if let Some(shared) = &self.shared_budget {
            return Ok(shared.clone());
        }
        let open_store = self.state.clone().map(|state| move || state.open(Access::Write));
        Budget::new(Limits::resolve(&self.llm, config)?, open_store).map(Arc::new)
    }

    /// Finds what `analyze` would refuse in the model's settings, for callers that must know early.
    pub fn check_model(&self, config: &Config) -> anyhow::Result<()> {
        let mut posture =
            Posture::resolve(self.source_class, self.allow_unredacted, config, &CiJob::detect())?;
        Consultant::new(self, config, &mut posture, &mut Vec::new()).map(drop)
    }
}

/// One bad input, or a failure to store, does not lose the rest.
#[derive(Default)]
pub struct Outcome {
    pub runs: Vec<Run>,
    pub warnings: Vec<Redacted>,
    /// What was done on request and does not show in the runs.
    pub notes: Vec<Redacted>,
    /// Inputs that should have been read and were not.
    pub bad_inputs: Vec<Redacted>,
    /// Hound's own faults and the machine's.
    pub internal_errors: Vec<Redacted>,
    /// The CI runs that logs were fetched from. Not redacted.
    pub fetched: Vec<CiRun>,
    /// On models, by this request alone.
    pub spent: Spent,
    /// Empty unless redaction is off.
    before_revealing: Vec<Run>,
}

impl Outcome {
    /// Of all the runs together.
    pub fn status(&self) -> RunStatus {
        render::status(&self.runs, self.bad_inputs.is_empty())
    }

    /// The runs for whatever leaves the machine, which are redacted even if `runs` are not.
    pub fn redacted_runs(&self) -> &[Run] {
        if self.before_revealing.is_empty() { &self.runs } else { &self.before_revealing }
    }
}

/// Analyzes the inputs and stores a run for each. An error means that the request itself is wrong.
pub fn analyze(request: &Request, config: &Config, progress: &Progress) -> anyhow::Result<Outcome> {
    process(request, config, progress, true)
}

/// Records the inputs in the history as `analyze` does, and writes no run directory.
pub fn remember(request: &Request, config: &Config) -> anyhow::Result<Outcome> {
    process(request, config, &Progress::default(), false)
}

fn process(
    request: &Request,
    config: &Config,
    progress: &Progress,
    writes_runs: bool,
) -> anyhow::Result<Outcome> {
    let mut job = CiJob::detect();
    let remote = Remote::find(request, config, &mut job)?;
    let mut posture = Posture::resolve(request.source_class, request.allow_unredacted, config, &job)?;
    posture.policy = posture.working_policy(config)?.with_values(&request.secrets);
    let given =
        request.context.as_ref().map(|path| Sidecar::load(path).with_context(|| path.display().to_string()));
    let source_context = request.checkout.source_context && Trust::from(posture.source_class).source_context;
    let mut warnings: Vec<_> = posture.warning.iter().cloned().collect();
    let enricher = Enricher::new(request, config, &mut posture, &mut warnings)?;
    let consultant = writes_runs.then(|| Consultant::new(request, config, &mut posture, &mut warnings));
    let consultant = consultant.transpose()?.flatten();
    let mut engine =
        Engine { policy: posture.policy.clone(), rules: RuleSet::load(&request.rules)?, green: None };
    if let Some(path) = &request.baseline_log {
        engine.green = baseline::read(path, &engine, &mut warnings)?;
    }
    let assembler = Assembler {
        checkout: Checkout::new(
            checkout::Options { source_context, ..request.checkout.clone() },
            &job,
            request.labels.base(config),
        ),
        given: given.transpose()?,
        components: Components::new(config.components())?,
        labels: &request.labels,
        rules: &engine.rules,
        config,
        posture: &posture,
        job: &job,
        remote: &remote,
        enricher,
    };

    let mut gathered = gather::gather(request, &engine, progress);
    remote.read(request, &engine, progress, &mut gathered);
    warnings.extend(gathered.skipped);
    if request.checkout.source_context && !source_context {
        warnings.push("source context stays off, since the input comes from a fork".to_owned());
    }
    let (mut runs, mut batch) = (Vec::new(), Batch::new(&request.output_dir, request.is_batch.into()));
    let remember = |state| Memory::new(state, request, config, posture.source_class, &job, gathered.traces);
    let memory = request.state.clone().map(remember);
    if writes_runs && (!gathered.readings.is_empty() || request.statement.is_some()) {
        // The store may lie inside it. Writing a run says what is wrong, if anything is.
        let _ = run_store::prepare_root(&request.output_dir);
    }
    memory.iter().for_each(Memory::open_ahead);
    let mut revealers = Vec::new();
    let mut readings = join::runs(gathered.readings, &engine);
    statement::weigh(&mut readings, &gathered.sidecars, request.statement.as_ref(), &engine);
    for reading in readings {
        revealers.extend(posture.policy.is_reversible().then(|| reading.redactor.clone()));
        let sidecar = gathered.sidecars.get(&reading.sources[0].path);
        let report = assembler.report(reading, sidecar.map(PathBuf::as_path), memory.as_ref());
        for source in &report.sources {
            warnings.extend(source.warnings.iter().map(|warning| format!("{}: {warning}", source.path)));
        }
        runs.push(Run { id: batch.next_id(), report, directory: None });
    }
    memory.iter().for_each(|memory| assembler.note_passes(memory));
    let mut closing = memory.map(Memory::finish);
    // Expired answers must be gone before the cache is asked.
    let memory_error = closing.take_if(|_| consultant.is_some()).and_then(|it| it.wait());
    consultant.iter().for_each(|_| _ = progress.asks_model.set(()));
    let consultation = consultant.map(|it| it.consult(&mut runs)).unwrap_or_default();
    let mut before_revealing: Vec<_> = runs.iter_mut().zip(revealers).map(reveal).collect();
    let mut storage_error = None;
    for run in runs.iter_mut().filter(|_| writes_runs) {
        match batch.write(run, consultation.previews.get(&run.id).map(String::as_str)) {
            Ok(directory) => run.directory = Some(directory),
            Err(error) => _ = storage_error.get_or_insert(error.to_string()),
        }
    }
    before_revealing.iter_mut().zip(&runs).for_each(|(twin, run)| twin.directory = run.directory.clone());
    let notes = if request.llm_preview && writes_runs { consultation.previewed(&runs) } else { Vec::new() };
    warnings.extend(consultation.warnings);
    let memory_error = memory_error.or_else(|| closing?.wait()).map(|error| error.to_string());
    gathered.internal_errors.extend(storage_error.into_iter().chain(memory_error).chain(consultation.errors));

    let mut redactor = Redactor::new(&posture.policy);
    let mut redact = |texts: Vec<String>| texts.iter().map(|text| redactor.text(text)).collect();
    Ok(Outcome {
        runs,
        warnings: redact(warnings),
        notes: redact(notes),
        bad_inputs: redact(gathered.bad_inputs),
        internal_errors: redact(gathered.internal_errors),
        fetched: remote.runs(),
        spent: consultation.spent,
        before_revealing,
    })
}

/// Puts the run's secrets back, and gives the run as it was.
fn reveal((run, redactor): (&mut Run, Redactor)) -> Run {
    let before = run.clone();
    let marked =
        run.report.map(|it| Report { meta: Meta { redacted: false, ..it.meta.clone() }, ..it.clone() });
    run.report = render::with_ticket(&redactor.reveal(&marked));
    before
}
