//! Groups runs by their cause.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use hound_model::{Failure, Kind, Report, RunStatus};
use hound_util::sort::Order;

use super::decision::Action;
use super::{Run, count, excerpt, some_of};

/// The failed runs that share a `dedup_key`.
pub struct RunGroup<'a> {
    /// Never empty. The first is the one that is shown.
    pub runs: Vec<&'a Run>,
    shared_directory: &'a str,
}

impl<'a> RunGroup<'a> {
    pub fn report(&self) -> &'a Report {
        &self.runs[0].report
    }

    pub fn logs(&self) -> Vec<&'a str> {
        self.runs.iter().map(|run| run.report.meta.log_file.as_str()).collect()
    }

    /// The logs' names, without the directory that all the inputs share.
    pub fn jobs(&self) -> Vec<&'a str> {
        self.logs().into_iter().map(|log| &log[self.shared_directory.len()..]).collect()
    }

    /// Failures besides the shared cause, each once, with the log that has it.
    pub fn others(&self) -> Vec<(&'a Failure, &'a str)> {
        let mut seen = HashSet::new();
        let of_run = |run: &&'a Run| {
            let report: &'a Report = &run.report;
            report
                .failure
                .others_unshown()
                .map(move |other| (other, excerpt::origin(other, &report.meta.log_file)))
        };
        let all = self.runs.iter().flat_map(of_run);
        all.filter(|(it, _)| {
            seen.insert(if it.fingerprint.is_empty() { &it.summary } else { &it.fingerprint })
        })
        .collect()
    }
}

/// The change's own first, and among those the most urgent. Cancelled jobs come last: they are usually the result of another's failure.
pub fn incidents(runs: &[Run]) -> Vec<RunGroup<'_>> {
    let shared_directory = shared_directory(runs);
    let (mut incidents, mut by_key) = (Vec::<RunGroup>::new(), HashMap::new());
    for run in runs.iter().filter(|run| run.report.failed()) {
        let key = run.report.triage.dedup_key.as_str();
        let index =
            if key.is_empty() { incidents.len() } else { *by_key.entry(key).or_insert(incidents.len()) };
        match incidents.get_mut(index) {
            Some(incident) => incident.runs.push(run),
            None => incidents.push(RunGroup { runs: vec![run], shared_directory }),
        }
    }
    for incident in &mut incidents {
        // One job's excuse must not stand for the others.
        incident.runs.order_by_key(|run| (Action::of(&run.report), run.report.triage.severity));
    }
    incidents.order_by_key(|incident| {
        let report = incident.report();
        let cancelled = report.failure.kind == Kind::Cancelled;
        (
            cancelled,
            Action::of(report),
            report.triage.severity,
            Reverse(incident.runs.len()),
            report.root_cause.confidence,
        )
    });
    incidents
}

fn shared_directory(runs: &[Run]) -> &str {
    let first = runs.first().map_or("", |run| &run.report.meta.log_file);
    let mut directories = first.rmatch_indices(['/', '\\']).map(|(at, _)| &first[..=at]);
    directories
        .find(|directory| {
            !directory.ends_with(" /")
                && runs.iter().all(|run| run.report.meta.log_file.starts_with(directory))
        })
        .unwrap_or("")
}

/// Says which runs passed, if any did. `quote` makes a log's name safe.
pub fn passed(runs: &[Run], quote: fn(&str) -> String) -> Option<String> {
    let logs = with_status(runs, RunStatus::Passed);
    let others = if logs.len() < runs.len() { "other run" } else { "run" };
    match logs.as_slice() {
        [] => None,
        [log] => Some(format!("no failure in {}", quote(log))),
        _ => Some(format!("no failure in {}", count(logs.len(), others))),
    }
}

/// Says which tests passed only on a retry, if any did.
pub fn flaky(runs: &[Run], quote: fn(&str) -> String) -> Option<String> {
    let mut seen = HashSet::new();
    let names = runs.iter().flat_map(|run| &run.report.failure.flaky_tests).map(excerpt::test_name);
    let names: Vec<_> = names.filter(|name| seen.insert(name.clone())).map(|name| quote(&name)).collect();
    (!names.is_empty()).then(|| format!("{} passed only on a retry", some_of(&names, 3)))
}

/// Says which runs show no failure but cannot be called green.
pub fn undecided(runs: &[Run], quote: fn(&str) -> String) -> Option<String> {
    let logs: Vec<_> = with_status(runs, RunStatus::Unfinished).into_iter().map(quote).collect();
    (!logs.is_empty())
        .then(|| format!("cannot tell whether {} passed: the evidence is incomplete", some_of(&logs, 3)))
}

/// Says which runs show neither a failure nor a pass.
pub fn without_verdict(runs: &[Run], quote: fn(&str) -> String) -> Option<String> {
    let logs: Vec<_> = with_status(runs, RunStatus::NoFailureSeen).into_iter().map(quote).collect();
    (!logs.is_empty()).then(|| format!("no failure seen in {}, and no sign of a pass", some_of(&logs, 3)))
}

fn with_status(runs: &[Run], status: RunStatus) -> Vec<&str> {
    let reports = runs.iter().map(|run| &run.report).filter(|report| report.status() == status);
    reports.map(|report| report.meta.log_file.as_str()).collect()
}
