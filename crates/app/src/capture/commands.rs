//! Remembers which command wrote a log, so that `hound verify` can run it again.
//!
//! A sidecar travels with its log and anyone can write one, so a command in it is never run. These notes lie in the
//! user's own folder of captures, and only `hound log` on this machine writes them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hound_context::head::Head;
use hound_util::atomic;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::capture_folders;

const KEPT: usize = 50;

#[derive(Debug, Serialize, Deserialize)]
pub struct Remembered {
    pub words: Vec<String>,
    pub directory: PathBuf,
    /// The log that it wrote, as it was then.
    log: PathBuf,
    modified: SystemTime,
    /// Empty if there were uncommitted changes.
    commit: String,
}

impl Remembered {
    /// The files that Git tracks are those that the command failed on.
    pub fn is_on_same_code(&self) -> bool {
        Head::of_clean_checkout(&self.directory).is_some_and(|head| head.commit == self.commit)
    }
}

/// Best effort. `words` hold no secret.
pub(super) fn remember(words: Vec<String>, directory: &Path, log: &Path) -> Option<()> {
    let (log, directory) = (log.canonicalize().ok()?, directory.canonicalize().ok()?);
    let folder = capture_folders::prepare().ok()?.with_file_name("commands");
    fs::create_dir_all(&folder).ok()?;
    let mut notes: Vec<_> = fs::read_dir(&folder).ok()?.flatten().map(|entry| entry.path()).collect();
    notes.sort_by_cached_key(|note| note.metadata().and_then(|note| note.modified()).ok());
    notes.iter().rev().skip(KEPT).for_each(|old| _ = fs::remove_file(old));
    let (commit, modified) = (
        Head::of_clean_checkout(&directory).unwrap_or_default().commit,
        log.metadata().ok()?.modified().ok()?,
    );
    let path = folder.join(name(&log));
    atomic::write(&path, &serde_json::to_vec(&Remembered { words, directory, log, modified, commit }).ok()?)
        .ok()
}

/// None unless `hound log` wrote this very file here.
pub fn that_wrote(log: &Path) -> Option<Remembered> {
    let log = log.canonicalize().ok()?;
    let note = capture_folders::safe_roots()
        .find_map(|root| fs::read(root.join("commands").join(name(&log))).ok())?;
    let remembered: Remembered = serde_json::from_slice(&note).ok()?;
    (remembered.log == log && log.metadata().ok()?.modified().ok()? == remembered.modified)
        .then_some(remembered)
}

fn name(log: &Path) -> String {
    hex::encode(&Sha256::digest(log.as_os_str().as_encoded_bytes())[..16])
}
