//! Where runs and the store are when nobody says. Hound Tracer's commands write to two places, so Hound's do
//! too; whatever reads runs looks in both, and both have the same store.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::ensure;
use hound_context::config::WORKSPACE;

use crate::capture::{self, capture_folders};

pub const DEFAULT_OUTPUT_DIR: &str = "hound-output";
/// In the output directory of the MCP server, and in a checkout where an earlier release has run.
pub const CAPTURES: &str = ".hound/captures";

/// For the runs of what the `.hound` folder holds.
pub fn workspace_results() -> PathBuf {
    Path::new(WORKSPACE).join("results")
}

/// For the runs of a wrapped command. A `.hound` folder that only holds captures was made by an earlier `hound log`, and
/// is no sign of the user's wish.
pub fn for_wrapped_commands() -> PathBuf {
    let names = fs::read_dir(WORKSPACE).map(|it| it.flatten().map(|entry| entry.path()).collect::<Vec<_>>());
    match names {
        Ok(names) if names != [Path::new(CAPTURES)] => workspace_results(),
        _ => DEFAULT_OUTPUT_DIR.into(),
    }
}

/// Where stored runs are looked for. `given` is `--output-dir`.
pub fn with_runs(given: Option<&Path>) -> Vec<PathBuf> {
    match given {
        Some(folder) => vec![folder.to_owned()],
        None if Path::new(WORKSPACE).is_dir() => vec![DEFAULT_OUTPUT_DIR.into(), workspace_results()],
        None => vec![DEFAULT_OUTPUT_DIR.into()],
    }
}

/// The output directory that holds the store, unless a store is named. `given` is `--output-dir`.
pub fn with_store(given: Option<&Path>) -> &Path {
    let is_own = |it: &&Path| path::absolute(it).ok() != path::absolute(workspace_results()).ok();
    given.filter(is_own).unwrap_or(Path::new(DEFAULT_OUTPUT_DIR))
}

/// `hound-output or .hound/results`
pub fn listed(folders: &[PathBuf], conjunction: &str) -> String {
    folders
        .iter()
        .map(|folder| folder.display().to_string())
        .collect::<Vec<_>>()
        .join(&format!(" {conjunction} "))
}

/// The paths to read, and where their runs go by default.
pub fn inputs_and_output(named: Vec<PathBuf>) -> anyhow::Result<(Vec<PathBuf>, PathBuf)> {
    if !named.is_empty() {
        return Ok((named, DEFAULT_OUTPUT_DIR.into()));
    }
    let mut paths = capture_folders::existing();
    paths.retain(|folder| !capture::stored_in(folder).is_empty());
    // Beside captures, a `.hound` folder with nothing to read is no mistake.
    let workspace = [PathBuf::from(WORKSPACE)];
    let has_inputs = || hound_ingest::discover(&workspace).iter().any(|found| !found.inputs.is_empty());
    if workspace[0].is_dir() && (paths.is_empty() || has_inputs()) {
        paths.splice(..0, workspace);
    }
    ensure!(!paths.is_empty(), "name a log, a report or a directory to analyze, or - for standard input");
    Ok((paths, workspace_results()))
}
