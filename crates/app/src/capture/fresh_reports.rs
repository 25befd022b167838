//! Finds the reports that a command has just written. Git's ignore files are no guide: that is where they are.

use std::collections::VecDeque;
use std::fs::{self, DirEntry, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hound_ingest::reports::{Sniffed, sniff_file};
use hound_ingest::{children, is_pruned};

const MAX_ENTRIES: usize = 200_000;
const MAX_OPENED: usize = 10_000;
const HEAD_BYTES: u64 = 64 * 1024;
const EXTENSIONS: [&str; 14] = [
    "xml",
    "json",
    "jsonl",
    "ndjson",
    "sarif",
    "trx",
    "tap",
    "junit",
    "lcov",
    "info",
    "out",
    "cov",
    "dump",
    "dumpstream",
];

#[derive(Default)]
pub struct FreshReports {
    pub paths: Vec<PathBuf>,
    /// The limit that cut the search short.
    pub warning: Option<String>,
}

/// The reports under `root` that were modified at or after `since`, nearest first. Links are not followed.
pub fn fresh_reports(root: &Path, since: SystemTime) -> FreshReports {
    let (mut found, mut pending) = (FreshReports::default(), VecDeque::from([root.to_owned()]));
    let (mut entries, mut opened) = (0, 0);
    while let Some(directory) = pending.pop_front() {
        for entry in children(&directory, directory == root).unwrap_or_default() {
            entries += 1;
            if entries > MAX_ENTRIES || opened == MAX_OPENED {
                found.warning = Some(format!(
                    "the search for reports stopped at {}, after {} files, {opened} of them new",
                    directory.display(),
                    entries - 1
                ));
                return found;
            }
            if entry.file_type().is_ok_and(|it| it.is_dir()) {
                pending.extend((!is_pruned(&entry.file_name().to_string_lossy())).then(|| entry.path()));
            } else if is_candidate(&entry, since) {
                opened += 1;
                found.paths.extend(Some(entry.path()).filter(|path| is_report(path)));
            }
        }
    }
    found
}

fn is_candidate(entry: &DirEntry, since: SystemTime) -> bool {
    let path = entry.path();
    let is_fresh = |it: fs::Metadata| it.is_file() && it.modified().is_ok_and(|modified| modified >= since);
    path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
        && entry.metadata().is_ok_and(is_fresh)
}

fn is_report(path: &Path) -> bool {
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| {
        encoding_rs_io::DecodeReaderBytes::new(file).take(HEAD_BYTES).read_to_end(&mut head)
    });
    read.is_ok() && matches!(sniff_file(&path.to_string_lossy(), &head), Some(Sniffed::Report(_)))
}
