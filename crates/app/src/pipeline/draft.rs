//! The part of a report that follows from its inputs alone, for people and for the store alike.

use std::path::Path;

use hound_context::sidecar::{Sidecar, SidecarError};
use hound_engine::Reading;
use hound_history::triage::{self, Components};
use hound_model::{
    Completion, Confidence, Context, Diagnosis, Kind, Meta, Note, Report, RunStatus, Severity, Source,
};

/// Triaged, and not yet redacted. `severity` is the configuration's override.
pub fn report(
    mut diagnosis: Diagnosis,
    context: Context,
    sources: Vec<Source>,
    components: &Components,
    severity: Option<Severity>,
) -> Report {
    let status = RunStatus::new(diagnosis.failure.kind != Kind::None, diagnosis.completion);
    let incomplete = diagnosis.completion == Completion::Unfinished;
    if status == RunStatus::Unfinished {
        diagnosis.failure.summary += ", but the evidence is incomplete";
        diagnosis.root_cause.hypothesis.clone_from(&diagnosis.failure.summary);
        diagnosis.root_cause.confidence = Confidence::Low;
    }
    Report {
        meta: Meta { log_file: sources[0].path.clone(), status: Some(status), incomplete, ..Meta::default() },
        triage: triage::triage(&diagnosis, &context, components, severity),
        failure: diagnosis.failure,
        root_cause: diagnosis.root_cause,
        analysis: diagnosis.analysis,
        context,
        sources,
        ..Report::default()
    }
}

/// Loads the file beside the log, and notes in the reading what is wrong with it or contradicts the log.
pub fn own_sidecar(path: &Path, reading: &mut Reading) -> Option<Sidecar> {
    let name = Path::new(&reading.sources[0].path).with_file_name(path.file_name()?);
    let (name, warnings) = (name.display(), &mut reading.sources[0].warnings);
    let sidecar = Sidecar::load_if_one(path).unwrap_or_else(|error| {
        warnings.push(format!("{name} is not used as its context, since it {error}"));
        if matches!(error, SidecarError::HidesExitCode(_)) {
            reading.diagnosis.completion = Completion::Unfinished;
        }
        None
    })?;
    if sidecar.is_unfinished() {
        warnings.push(format!("{name} has no exit code: the command is still running, or Hound was killed"));
        reading.diagnosis.completion = Completion::Unfinished;
    }
    let failed = sidecar.exit_code.filter(|&code| code != 0);
    if let Some(code) = failed.filter(|_| reading.diagnosis.failure.kind == Kind::None) {
        warnings.push(format!("shows no failure, but {name} says that the command exited with {code}"));
        reading.diagnosis.completion = Completion::Unfinished;
    }
    if sidecar.exit_code == Some(0) && reading.diagnosis.failure.kind != Kind::None {
        reading.diagnosis.analysis.missing_information.push(Note::ExitCodeDisagrees(name.to_string()));
    }
    Some(sidecar)
}
