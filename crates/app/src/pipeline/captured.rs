//! Opens a log together with the exit code that `hound log` has stored beside it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use hound_context::sidecar::{self, Sidecar};
use hound_engine::CommandExit;
use hound_ingest::reports::{self, Format};
use hound_ingest::{Input, InputError, Opened};

use crate::history::Trace;

/// What a command printed is its log even if it is nothing, binary data or a document, since the exit
/// code still has to be told.
pub fn open(
    input: Input,
    progress: &Arc<AtomicU64>,
    trace: Option<&mut Trace>,
) -> Result<(Opened, Option<CommandExit>), InputError> {
    let captured = input.path().filter(|path| is_log_name(&path.to_string_lossy())).and_then(|path| {
        let sidecar = Sidecar::load_if_one(&sidecar::beside(path)?).ok()??;
        // Two runs of a command are two runs, even if they print the same.
        if let Some(trace) = trace.filter(|_| sidecar.command_exit().is_some()) {
            trace.checksum.add(sidecar.started_at.as_bytes());
        }
        Some((PathBuf::from(path), sidecar.exit_for(path, input.size())?))
    });
    let Some((path, exit)) = captured else { return Ok((input.open(progress)?, None)) };
    let name = input.name.clone();
    let opened = match input.open(progress) {
        Ok(opened) if opened.format.is_some_and(|format| explains(&exit, format, &path)) => {
            return Ok((opened, None));
        }
        Ok(opened) => Opened { format: None, ..opened },
        Err(InputError::Empty | InputError::Binary(_) | InputError::Skipped(_)) => {
            let reader = Box::new(File::open(path)?);
            Opened { name, format: None, reader, damage: Default::default(), notes: Vec::new() }
        }
        Err(error) => return Err(error),
    };
    Ok((opened, Some(exit)))
}

/// Whether the command printed a report that says why it failed, as `go test -json` does. TAP reads well
/// as a log, and the codes from 124 on say more than a report that was cut short.
fn explains(exit: &CommandExit, format: Format, path: &Path) -> bool {
    let holds_failure = |mut file| {
        let report = reports::read(format, &mut file, &mut |_| {});
        report.tests.is_some_and(|tests| tests.totals.failed > 0 || !tests.suite_failures.is_empty())
            || report.findings.is_some_and(|findings| findings.blocking > 0)
    };
    format != Format::Tap && (1..124).contains(&exit.code) && File::open(path).is_ok_and(holds_failure)
}

/// `unit.xml` may lie beside `unit.log` and its sidecar.
fn is_log_name(path: &str) -> bool {
    let name = path.trim_end_matches(".gz");
    ![".xml", ".json", ".sarif", ".trx", ".tap", ".junit", ".lcov", ".info"]
        .iter()
        .any(|it| name.ends_with(it))
}
