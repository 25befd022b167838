//! The logs and reports under some paths, as `analyze` would find them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hound_ingest as ingest;
use hound_ingest::InputError;
use jiff::Timestamp;

use super::named_log::holder;

pub struct Artifact {
    /// As a report names it.
    pub name: String,
    /// What to analyze for its sake: itself, or the archive or folder that holds it.
    pub path: PathBuf,
    pub size: Option<u64>,
    pub modified: Option<Timestamp>,
    /// `log` or a report's format, or else why it cannot be read.
    pub format: Result<&'static str, String>,
}

/// A pipe, as standard input is, can be read only once.
pub fn is_listable(path: &Path) -> bool {
    path.as_os_str() != "-" && (path.is_dir() || path.is_file())
}

/// Looks at the first bytes of each file. Gives what it has so far once `cancelled` is set.
pub fn list(paths: &[PathBuf], cancelled: &AtomicBool) -> Vec<Artifact> {
    let mut artifacts = Vec::new();
    let mut add = |name: String, path: Option<PathBuf>, size, format: Result<_, InputError>| {
        if !matches!(format, Err(InputError::Skipped(_))) {
            let path =
                path.or_else(|| holder(name.as_ref()).map(PathBuf::from)).unwrap_or(name.clone().into());
            let (modified, format) = (modified(&path), format.map_err(|error| error.to_string()));
            artifacts.push(Artifact { name, path, size, modified, format });
        }
    };
    for found in ingest::discover(paths) {
        for input in found.inputs.into_iter().take_while(|_| !cancelled.load(Ordering::Relaxed)) {
            let (name, path, size) = (input.name.clone(), input.path().map(PathBuf::from), input.size());
            let format =
                input.open(&Arc::default()).map(|it| it.format.map_or("log", |format| format.name()));
            add(name, path, size, format);
        }
        found.rejected.into_iter().for_each(|it| add(it.name, None, None, Err(it.error)));
    }
    artifacts
}

pub(super) fn modified(path: &Path) -> Option<Timestamp> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()?.try_into().ok()
}
