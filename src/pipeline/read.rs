//! Reads one opened input.

use super::baseline::Green;
use super::memory::{Summing, Trace};
use super::report_file;
use crate::context::drift::Changes;
use crate::diagnose::Outline;
use crate::ingest::{InputError, Opened, reports};
use crate::model::{Completion, Diagnosis, Source};
use crate::redact::{Policy, Redactor};
use crate::rules::RuleSet;
use crate::{diagnose, scan};

/// What the workers share.
pub struct Engine {
    pub policy: Policy,
    pub rules: RuleSet,
    pub green: Option<Green>,
}

/// What the inputs of one run say.
pub struct Reading {
    /// Never empty. The first names the run.
    pub sources: Vec<Source>,
    pub diagnosis: Diagnosis,
    /// Has numbered the placeholders in `diagnosis`, and goes on to seal the report.
    pub redactor: Redactor,
    /// For a log that was compared with a baseline.
    pub changes: Option<Changes>,
}

impl Reading {
    /// Of inputs that were compared with no baseline.
    pub fn new(sources: Vec<Source>, diagnosis: Diagnosis, redactor: Redactor) -> Self {
        Self { sources, diagnosis, redactor, changes: None }
    }
}

/// One input, before it is known which run it belongs to.
pub enum Part {
    Log(Box<Reading>, Outline),
    Report(Box<report_file::Read>),
}

/// Reads one input to its end. Runs on a worker thread. Without a `trace`, nothing is kept for the store.
pub fn read(
    input: Opened,
    exit: Option<scan::CommandExit>,
    engine: &Engine,
    trace: Option<&mut Trace>,
) -> Result<Part, InputError> {
    read_against(engine.green.as_ref(), input, exit, engine, trace)
}

/// Like [`read`], for a log with a baseline of its own.
pub fn read_against(
    green: Option<&Green>,
    input: Opened,
    exit: Option<scan::CommandExit>,
    engine: &Engine,
    mut trace: Option<&mut Trace>,
) -> Result<Part, InputError> {
    let mut part = match input.format {
        Some(format) => {
            let (checksum, mut tests) = trace.as_mut().map(|it| (&mut it.checksum, &mut it.tests)).unzip();
            let mut record = |case: &_| tests.iter_mut().for_each(|tests| tests.add(case));
            let file = reports::read(format, &mut Summing(input.reader, checksum), &mut record);
            trace.into_iter().for_each(|trace| trace.note_failures(&file));
            Part::Report(Box::new(report_file::Read::new(input.name, file)))
        }
        None => {
            let mut redactor = Redactor::new(&engine.policy);
            let reader = Summing(input.reader, trace.as_mut().map(|it| &mut it.checksum));
            let mut scan = scan::scan_against(reader, &engine.rules, green.map(|it| &it.baseline))?;
            redactor.learn(&scan.masks);
            if let Some(trace) = trace {
                (trace.from_runner, trace.command) =
                    (scan.runner.is_some(), exit.as_ref().map(|it| it.command.clone()));
            }
            exit.inspect(|exit| scan.conclude(exit));
            let diagnosis = diagnose::diagnose(&scan, &input.name, &mut redactor);
            let cut = diagnosis.analysis.shortfall.as_ref().filter(|shortfall| shortfall.is_cut());
            let tests = diagnose::test_totals(&scan);
            let changes = green.map(|it| Changes::between(&it.name, &it.baseline.versions, &scan.versions));
            let outline = Outline::of(&scan);
            let (path, mut warnings) = (input.name, scan.warnings);
            warnings.extend(cut.map(ToString::to_string));
            let sources =
                vec![Source { path, format: "log".to_owned(), warnings, tests, ..Source::default() }];
            Part::Log(Box::new(Reading { changes, ..Reading::new(sources, diagnosis, redactor) }), outline)
        }
    };
    let (source, completion) = match &mut part {
        Part::Log(log, _) => (&mut log.sources[0], &mut log.diagnosis.completion),
        Part::Report(report) => (&mut report.source, &mut report.completion),
    };
    let damage = input.damage.warning();
    if damage.is_some() {
        *completion = Completion::Unfinished;
    }
    source.warnings.extend(input.notes.into_iter().chain(damage));
    Ok(part)
}
