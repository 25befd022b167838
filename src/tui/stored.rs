//! Reads the stored runs, and groups them by cause.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use hound_app::render::{self, Run};
use hound_app::runs::{run_directories, stored_runs};
use hound_model::{Report, RunStatus};
use hound_redact::{Policy, Redactor};
use hound_util::sort::Order;
use jiff::Timestamp;

/// The newest are read.
const MAX_RUNS: usize = 5000;

/// The newest run of an input.
#[derive(Clone, Copy)]
pub struct Analysed {
    pub at: Timestamp,
    pub status: RunStatus,
}

#[derive(Default)]
pub struct Survey {
    /// The runs of each cause, most urgent first; then each other run alone. None is empty.
    pub groups: Vec<Vec<Run>>,
    pub analysed: HashMap<String, Analysed>,
    pub warnings: Vec<String>,
    /// Runs that were not read, and so may be red.
    pub unread: usize,
}

pub struct Scope {
    pub roots: Vec<PathBuf>,
    /// Leaves out the runs of other inputs, unless they were made `since`.
    pub logs: Option<PathBuf>,
    pub since: Timestamp,
    pub unstored: Vec<Run>,
    pub policy: Policy,
}

pub fn generated_at(report: &Report) -> Timestamp {
    report.meta.generated_at.parse().unwrap_or_default()
}

pub fn survey(scope: Scope) -> anyhow::Result<Survey> {
    let mut survey = Survey::default();
    let mut found = survey.read(&scope.roots)?;
    found.extend(scope.unstored.into_iter().map(|run| (run.id, run.report.into_inner(), None)));
    found.sort_by_cached_key(|(_, report, _)| Reverse(generated_at(report)));

    let under = scope.logs.as_deref().map(|logs| logs.strip_prefix(".").unwrap_or(logs));
    let mut runs = Vec::new();
    for (id, report, directory) in found {
        let is_wanted =
            under.is_none_or(|under| inputs(&report).any(|name| Path::new(name).starts_with(under)));
        if survey.note(&report) && (is_wanted || generated_at(&report) >= scope.since) {
            // It may have been written without redaction, or by another tool.
            runs.push(Run { id, report: Redactor::new(&scope.policy).seal(report), directory });
        }
    }
    in_order_of_analysis(&mut runs);
    survey.groups =
        render::incidents(&runs).iter().map(|it| it.runs.iter().copied().cloned().collect()).collect();
    runs.retain(|run| !run.report.failed());
    runs.order_by_key(|run| run.report.status());
    survey.groups.extend(runs.into_iter().map(|run| vec![run]));
    Ok(survey)
}

/// Keeps the newest analysis first, and puts the runs of each in the order in which it printed them.
fn in_order_of_analysis(runs: &mut [Run]) {
    runs.chunk_by_mut(|a, b| a.batch() == b.batch()).for_each(|runs| runs.order_by(|a, b| a.id.cmp(&b.id)));
}

fn inputs(report: &Report) -> impl Iterator<Item = &String> {
    report.sources.iter().map(|source| &source.path).chain([&report.meta.log_file])
}

impl Survey {
    fn read(&mut self, roots: &[PathBuf]) -> anyhow::Result<Vec<(String, Report, Option<PathBuf>)>> {
        let mut stored = Vec::new();
        for root in roots {
            stored.extend(run_directories::owned(root)?.into_iter().filter(|it| !it.is_unfinished()));
        }
        stored.sort_by_cached_key(|it| {
            Reverse(it.directory.metadata().and_then(|metadata| metadata.modified()).ok())
        });
        if stored.len() > MAX_RUNS {
            self.unread = stored.split_off(MAX_RUNS).len();
            self.warnings
                .push(format!("only the newest {MAX_RUNS} runs are read; `hound clean` removes runs"));
        }
        let mut reports = Vec::new();
        for run_directories::Stored { id, directory } in stored {
            match stored_runs::load(&directory.join(Run::REPORT_JSON)) {
                Ok(report) => reports.push((id, report, Some(directory))),
                Err(error) => {
                    self.unread += 1;
                    self.warnings.push(error.to_string());
                }
            }
        }
        Ok(reports)
    }

    /// False if newer runs have read all its inputs again. A pipe's name says nothing of what came through it.
    fn note(&mut self, report: &Report) -> bool {
        let is_pipe = |name: &str| name == "stdin" || name.starts_with("/dev/") || name.starts_with("/proc/");
        let is_current = inputs(report).any(|name| is_pipe(name) || !self.analysed.contains_key(name));
        let analysed = Analysed { at: generated_at(report), status: report.status() };
        inputs(report).for_each(|name| _ = self.analysed.entry(name.clone()).or_insert(analysed));
        is_current
    }
}
