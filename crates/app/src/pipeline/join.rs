//! The stage that makes runs of the inputs.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use hound_context::sidecar::Sidecar;
use hound_engine::{Part, Reading, ReportPart, Statement};
use tracing::debug;

use super::gather::{Gathered, Problems};
use super::setup::{Goal, Pipeline};
use crate::history::RunRecorder;
use crate::runs::run_directories;

/// The runs, each in the form that its last stage gave it.
pub struct Batch<Run> {
    pub runs: Vec<Run>,
    /// In an assessment, the SARIF and coverage files, which make no run.
    pub other_reports: Vec<ReportPart>,
    /// The CI service tells of a failure that no input shows.
    pub has_unseen_failure: bool,
    pub recorder: Option<RunRecorder>,
    pub problems: Problems,
}

pub struct JoinedRun {
    pub reading: Reading,
    /// The context file beside its first input.
    pub sidecar: Option<PathBuf>,
}

impl Pipeline<'_> {
    pub(super) fn join(&self, gathered: Gathered) -> Batch<JoinedRun> {
        let Gathered { parts, sidecars, traces, problems, .. } = gathered;
        let request = self.request;
        if self.goal == Goal::Store && (!parts.is_empty() || request.statement.is_some()) {
            // The store may lie inside it. Writing a run says what is wrong, if anything is.
            let _ = run_directories::prepare_root(&request.output_dir);
        }
        let remember =
            |state| RunRecorder::new(state, request, self.config, self.trust.source_class, &self.job, traces);
        let recorder = request.state.clone().map(remember);
        if let Some(recorder) = recorder.as_ref().filter(|_| self.goal != Goal::Assess) {
            recorder.open_ahead();
        }

        let (mut of_runs, mut of_jobs, mut other_reports) =
            (Vec::new(), BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for part in parts {
            let job = self.remote.job_with_reports(match &part {
                Part::Log(reading, _) => &reading.sources[0].path,
                Part::Report(report) => &report.source.path,
            });
            match (part, job) {
                (Part::Report(report), _) if self.goal == Goal::Assess && report.file.tests.is_none() => {
                    other_reports.push(*report)
                }
                (part, Some(job)) => of_jobs.entry(job).or_default().push(part),
                (part, None) => of_runs.push(part),
            }
        }
        let mut joined =
            self.engine.runs(of_runs, &|name| conclusion(&sidecars, name), request.statement.as_ref());
        joined.readings.extend(
            of_jobs.into_values().flat_map(|parts| self.engine.runs(parts, &|_| None, None).readings),
        );
        let with_sidecar = |reading: Reading| {
            let inputs = || reading.sources.iter().map(|source| &source.path).collect::<Vec<_>>();
            debug!(inputs = ?inputs(), kind = %reading.diagnosis.failure.kind, "joined");
            JoinedRun { sidecar: sidecars.get(&reading.sources[0].path).cloned(), reading }
        };
        let runs = joined.readings.into_iter().map(with_sidecar).collect();
        Batch { runs, other_reports, has_unseen_failure: joined.has_unseen_failure, recorder, problems }
    }
}

/// What the context file beside an input says of its job.
fn conclusion(sidecars: &HashMap<String, PathBuf>, input: &str) -> Option<Statement> {
    let sidecar = Sidecar::load_if_one(sidecars.get(input)?).ok()??;
    Statement::of_conclusion("Its context file", "the job", sidecar.conclusion())
}
