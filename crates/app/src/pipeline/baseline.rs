//! Reads the passing log that the inputs are compared with.

use std::io::{self, PipeWriter, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::{panic, thread};

use hound_engine::{Baseline, Engine, Log, MAX_DISTINCT_LINES, Outline, Reading};
use hound_ingest::{self as ingest, Input, InputError};
use hound_model::{Confidence, Kind};

use super::captured;

#[derive(Debug, thiserror::Error)]
#[error("{name}: --baseline-log {why}")]
pub struct BaselineError {
    name: String,
    why: String,
}

/// `None` for a log that plainly failed, which would hide the cause; a warning then says so.
pub fn read(
    path: &Path,
    engine: &Engine,
    warnings: &mut Vec<String>,
) -> Result<Option<Baseline>, BaselineError> {
    let green = only_input(path).and_then(|input| read_input(input, engine, warnings));
    green.map_err(|why| BaselineError { name: path.display().to_string(), why })
}

/// Like [`read`]. The error says what is wrong with the input.
pub fn read_input(
    input: Input,
    engine: &Engine,
    warnings: &mut Vec<String>,
) -> Result<Option<Baseline>, String> {
    let (input, exit) = captured::open(input, &Arc::default(), None).map_err(|error| error.to_string())?;
    if input.format.is_some() {
        return Err("is a report, not the log of a passing run".to_owned());
    }
    let name = input.name;
    let log = Log { exit: exit.as_ref(), ..Log::named(&name) };
    let (baseline, Reading { diagnosis, .. }, outline) =
        read_twice(input.reader, log, engine).map_err(|error| InputError::from(error).to_string())?;

    let mut warn = |text: String| warnings.push(format!("{name}: the baseline {text}"));
    if diagnosis.failure.kind != Kind::None {
        let summary = &diagnosis.failure.summary;
        if outline.announces_failure || diagnosis.root_cause.confidence == Confidence::High {
            warn(format!("is not used, since it failed too and would hide the cause: {summary}"));
            return Ok(None);
        }
        warn(format!("may have failed too, which would hide the cause: {summary}"));
    }
    if let Some(damage) = input.damage.warning() {
        warn(format!("is incomplete: {damage}"));
    }
    if baseline.overflowed {
        warn(format!("has over {MAX_DISTINCT_LINES} different lines; the rest count as new"));
    }
    Ok(Some(baseline))
}

fn only_input(path: &Path) -> Result<Input, String> {
    let mut found = ingest::discover(&[path.to_owned()]).remove(0);
    match (found.inputs.len(), found.rejected.first()) {
        (1, _) => Ok(found.inputs.remove(0)),
        (0, Some(rejected)) => Err(rejected.error.to_string()),
        (0, None) => Err(InputError::NothingInside.to_string()),
        (count, _) => Err(format!("holds {count} files; name the one log of the same job")),
    }
}

/// As a baseline and as a log, in one pass, since it may be a pipe.
fn read_twice(reader: impl Read, log: Log, engine: &Engine) -> io::Result<(Baseline, Reading, Outline)> {
    let (copied, copy) = io::pipe()?;
    thread::scope(|scope| {
        let baseline =
            thread::Builder::new().spawn_scoped(scope, || Baseline::read(log.name.to_owned(), copied))?;
        let (reading, outline) = engine.read_log(log, Tee { reader, copy })?;
        Ok((baseline.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?, reading, outline))
    })
}

struct Tee<R> {
    reader: R,
    copy: PipeWriter,
}

impl<R: Read> Read for Tee<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.reader.read(buffer)?;
        self.copy.write_all(&buffer[..length]).map(|()| length)
    }
}
