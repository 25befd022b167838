//! The last stage: asks a model if one is named, and stores the runs.

use hound_context::forge::CiRun;
use hound_model::{Meta, Report, RunStatus};
use hound_redact::{Redacted, Redactor};
use tracing::debug;

use super::Progress;
use super::judge::Judged;
use super::setup::{Goal, Pipeline};
use crate::consult::OpinionResults;
use crate::history::Closing;
use crate::llm::Spent;
use crate::logs::surroundings::Surroundings;
use crate::render::{self, Run};
use crate::runs::run_directories::Batch;

/// One bad input, or a failure to store, does not lose the rest.
#[derive(Default)]
pub struct Analyzed {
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
    /// Of the fetched logs, if the request asked for them.
    pub surroundings: Surroundings,
    /// On models, by this request alone.
    pub spent: Spent,
    /// Empty unless redaction is off.
    before_revealing: Vec<Run>,
}

impl Analyzed {
    /// Of all the runs together.
    pub fn status(&self) -> RunStatus {
        render::status(&self.runs, self.bad_inputs.is_empty())
    }

    /// The runs for whatever leaves the machine, which are redacted even if `runs` are not.
    pub fn redacted_runs(&self) -> &[Run] {
        if self.before_revealing.is_empty() { &self.runs } else { &self.before_revealing }
    }
}

impl Pipeline<'_> {
    pub(super) fn answer(self, judged: Judged, progress: &Progress) -> Analyzed {
        let Judged { reports, mut closing, mut problems } = judged;
        let mut batch = Batch::new(&self.request.output_dir, self.request.is_batch.into());
        let as_run = |(report, revealer)| (Run { id: batch.next_id(), report, directory: None }, revealer);
        let (mut runs, revealers): (Vec<_>, Vec<_>) = reports.into_iter().map(as_run).unzip();

        let (mut opinions, mut store_error) = (OpinionResults::default(), None);
        if let Some(second_opinions) = self.second_opinions {
            // Expired answers must be gone before the cache is asked.
            store_error = closing.take().and_then(Closing::wait);
            progress.asks_model.get_or_init(|| ());
            opinions = second_opinions.consult(&mut runs);
            debug!(calls = opinions.spent.calls, "asked the model");
        }

        let revealed = runs.iter_mut().zip(revealers.into_iter().flatten());
        let mut before_revealing: Vec<_> = revealed.map(|(run, redactor)| reveal(run, &redactor)).collect();
        let mut notes = Vec::new();
        if self.goal == Goal::Store {
            problems.internal_errors.extend(write(&batch, &mut runs, &opinions));
            for (redacted, run) in before_revealing.iter_mut().zip(&runs) {
                redacted.directory.clone_from(&run.directory);
            }
            if self.request.llm_preview {
                notes = opinions.previewed(&runs);
            }
        }
        let store_error = store_error.or_else(|| closing?.wait()).map(|error| error.to_string());
        problems.internal_errors.extend(store_error.into_iter().chain(opinions.errors));

        let mut redactor = Redactor::new(&self.trust.policy);
        let mut redact = |texts: Vec<String>| texts.iter().map(|text| redactor.text(text)).collect();
        Analyzed {
            runs,
            warnings: redact([self.warnings, problems.warnings, opinions.warnings].concat()),
            notes: redact(notes),
            bad_inputs: redact(problems.bad_inputs),
            internal_errors: redact(problems.internal_errors),
            fetched: self.remote.runs(),
            surroundings: problems.surroundings,
            spent: opinions.spent,
            before_revealing,
        }
    }
}

/// Tries every run, and gives the first error.
fn write(batch: &Batch, runs: &mut [Run], opinions: &OpinionResults) -> Option<String> {
    let mut first_error = None;
    for run in runs {
        match batch.write(run, opinions.previews.get(&run.id).map(String::as_str)) {
            Ok(directory) => run.directory = Some(directory),
            Err(error) => first_error = first_error.or(Some(error.to_string())),
        }
        debug!(run = run.id, directory = ?run.directory, "stored");
    }
    first_error
}

/// Puts the run's secrets back, and gives the run as it was.
fn reveal(run: &mut Run, redactor: &Redactor) -> Run {
    let before = run.clone();
    let marked = run
        .report
        .map(|report| Report { meta: Meta { redacted: false, ..report.meta.clone() }, ..report.clone() });
    run.report = render::with_ticket(&redactor.reveal(&marked));
    before
}
