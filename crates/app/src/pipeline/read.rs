//! Reads one opened input.

use hound_engine::{Engine, Log, Part, ReportPart};
use hound_ingest::{InputError, Opened, reports};
use hound_model::Completion;
use tracing::debug;

use crate::history::{Summing, Trace};

/// Reads one input to its end. `log` is what is known of it, should it be a log. Without a `trace`, nothing is
/// kept for the store.
pub fn read(
    input: Opened,
    log: Log,
    engine: &Engine,
    mut trace: Option<&mut Trace>,
) -> Result<Part, InputError> {
    debug!(input = input.name, format = input.format.map_or("log", |format| format.name()), "reading");
    let mut part = match input.format {
        Some(format) => {
            let (checksum, mut tests) =
                trace.as_mut().map(|trace| (&mut trace.checksum, &mut trace.tests)).unzip();
            let mut record = |case: &_| tests.iter_mut().for_each(|tests| tests.add(case));
            let file = reports::read(format, &mut Summing(input.reader, checksum), &mut record);
            if let Some(trace) = trace {
                trace.note_failures(&file);
            }
            Part::Report(Box::new(ReportPart::new(input.name, file)))
        }
        None => {
            let reader = Summing(input.reader, trace.as_mut().map(|trace| &mut trace.checksum));
            let (reading, outline) = engine.read_log(log, reader)?;
            if let Some(trace) = trace {
                trace.from_runner = outline.has_runner;
                trace.command = log.exit.map(|exit| exit.command.clone());
            }
            Part::Log(Box::new(reading), outline)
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
