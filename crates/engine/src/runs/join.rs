//! Decides which inputs make one run.

use std::collections::HashMap;

use hound_model::{Completion, Kind};
use hound_redact::Redactor;
use hound_util::sort::Order;

use super::bundle;
use super::report_file::ReportPart;
use crate::diagnose::{self, Log, NamedReport, Outline, Reported};
use crate::{Engine, Part, Reading};

/// Makes runs of the parts, in the order of the inputs. Each log is one run.
pub fn runs(parts: Vec<Part>, engine: &Engine) -> Vec<Reading> {
    let (mut logs, mut reports) = (Vec::new(), Vec::new());
    for (position, part) in parts.into_iter().enumerate() {
        match part {
            Part::Log(reading, outline) => logs.push((position, *reading, outline)),
            Part::Report(report) => reports.push((position, *report)),
        }
    }
    let mut joining: Vec<Vec<ReportPart>> = logs.iter().map(|_| Vec::new()).collect();
    let mut runs = Vec::new();
    let known = diagnose::Logs::new(logs.iter().map(|(_, reading, outline)| as_log(reading, outline)));
    for (position, bundle) in bundles(reports) {
        let mut redactor = Redactor::new(&engine.policy);
        let reported = read(&bundle, engine, &mut redactor);
        match known.that_ran(&bundle[0].source.path, &reported) {
            Some(log) => joining[log].extend(bundle),
            None => {
                let mut run = Reading::new(Vec::new(), diagnose::alone(reported), redactor);
                // A scanner's whole report is its closing word. It says nothing of a log that it joins.
                if bundle.iter().all(|report| report.file.findings.is_some()) {
                    run.diagnosis.completion = Completion::Finished;
                }
                runs.push((position, named_after_failure(with_sources(run, bundle))));
            }
        }
    }
    for ((position, mut run, outline), reports) in logs.into_iter().zip(joining) {
        if !reports.is_empty() {
            // Read again, so that the log and its reports number their placeholders as one.
            let reported = read(&reports, engine, &mut run.redactor);
            run.diagnosis = diagnose::with_log(run.diagnosis, &outline, reported);
        }
        runs.push((position, with_sources(run, reports)));
    }
    runs.order_by_key(|(position, _)| *position);
    runs.into_iter().map(|(_, run)| run).collect()
}

fn as_log<'a>(reading: &'a Reading, outline: &'a Outline) -> Log<'a> {
    Log { path: &reading.sources[0].path, diagnosis: &reading.diagnosis, outline }
}

fn read(reports: &[ReportPart], engine: &Engine, redactor: &mut Redactor) -> Reported {
    let named: Vec<_> =
        reports.iter().map(|report| NamedReport { path: &report.source.path, file: &report.file }).collect();
    Reported::read(&named, &engine.rules, redactor)
}

fn bundles(reports: Vec<(usize, ReportPart)>) -> Vec<(usize, Vec<ReportPart>)> {
    let (mut bundles, mut places) = (Vec::<(usize, Vec<ReportPart>)>::new(), HashMap::new());
    for (position, report) in reports {
        let at = *places.entry(report.bundle.clone()).or_insert(bundles.len());
        match bundles.get_mut(at) {
            Some((_, bundle)) => bundle.push(report),
            None => bundles.push((position, vec![report])),
        }
    }
    bundles
}

fn with_sources(mut run: Reading, mut reports: Vec<ReportPart>) -> Reading {
    if run.diagnosis.failure.kind == Kind::None {
        bundle::check_that_tests_ran(&mut reports);
    }
    let completions = reports.iter().map(|report| report.completion);
    run.diagnosis.completion = completions.fold(run.diagnosis.completion, Completion::and);
    for ReportPart { source, file, .. } in reports {
        run.reports.push((source.path.clone(), file));
        run.sources.push(source);
    }
    run
}

fn named_after_failure(mut run: Reading) -> Reading {
    let failed = run.diagnosis.failure.source.as_ref();
    if let Some(at) = run.sources.iter().position(|source| Some(&source.path) == failed) {
        run.sources[..=at].rotate_right(1);
    }
    run
}
