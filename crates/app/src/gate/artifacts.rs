//! Reads the coverage and SARIF files that flags name.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{anyhow, bail, ensure};
use hound_history::gate::Artifact;
use hound_ingest as ingest;
use hound_ingest::{InputError, Rejected, reports};
use hound_model::ReportFile;

/// `take` gives the part of a report that the flag is for. Each path must hold one; a folder may hold others too.
pub fn read<T>(
    flag: &str,
    what: &str,
    paths: &[PathBuf],
    take: impl Fn(&mut ReportFile) -> Option<T>,
) -> anyhow::Result<Vec<Artifact<T>>> {
    let mut artifacts = Vec::new();
    for found in ingest::discover(paths) {
        let before = artifacts.len();
        for Rejected { name, error } in &found.rejected {
            ensure!(matches!(error, InputError::Skipped(_)), "{flag} {name}: {error}");
        }
        for input in found.inputs {
            let path = input.name.clone();
            let mut opened = match input.open(&Arc::default()) {
                Ok(opened) => opened,
                Err(InputError::Skipped(_)) => continue,
                Err(error) => return Err(anyhow!("{flag} {path}: {error}")),
            };
            let Some(format) = opened.format else { continue };
            let mut file = reports::read(format, &mut opened.reader, &mut |_| {});
            let incomplete = file.incomplete.take().or(opened.damage.warning());
            artifacts.extend(take(&mut file).map(|content| Artifact { path, content, incomplete }));
        }
        if artifacts.len() == before && !found.overlaps {
            bail!("{flag} {}: holds no {what} that Hound knows", found.name);
        }
    }
    Ok(artifacts)
}
