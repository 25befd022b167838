//! Finds a log again, by the name that a report has for it.

use std::path::Path;

use anyhow::{Context, anyhow};
use hound_ingest as ingest;
use hound_ingest::{Input, InputError};

use crate::render::some_of;

const NAMED_AT_MOST: usize = 20;

/// `log` is a file, a member of a zip file, or the folder of a GitHub job's steps.
pub fn find(log: &Path) -> anyhow::Result<Input> {
    let name = log.display();
    let holder = holder(log)
        .with_context(|| format!("{name}: cannot be read: it is not found from this directory"))?;
    let mut found = ingest::discover(&[holder.to_owned()]).swap_remove(0);
    let is_it = |input: &Input| Path::new(&input.name) == log || input.path() == Some(log);
    if let Some(at) = found.inputs.iter().position(is_it) {
        return Ok(found.inputs.swap_remove(at));
    }
    let names: Vec<_> = found.inputs.iter().map(|input| &input.name).collect();
    Err(match found.rejected.first() {
        _ if !names.is_empty() => {
            anyhow!("{name} is not one log; name one of {}", some_of(&names, NAMED_AT_MOST))
        }
        Some(rejected) => anyhow!("{}: {}", rejected.name, rejected.error),
        None => anyhow!("{name}: {}", InputError::NothingInside),
    })
}

/// The file or folder of this name, or the archive that the name leads into. Never a pipe or a device.
pub fn holder(path: &Path) -> Option<&Path> {
    if path.is_dir() { Some(path) } else { path.ancestors().find(|it| it.is_file()) }
}
