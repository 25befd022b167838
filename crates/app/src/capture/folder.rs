//! Where captures go, and how long they stay.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use hound_util::atomic;
use jiff::Timestamp;

use super::process;
use crate::capture::capture_folders;

const KEPT_CAPTURES: usize = 50;
const KEPT_WHEN_IDLE: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_NAME_CHARS: usize = 48;
/// `0` is any digit.
const STAMP_SHAPE: &[u8] = b"00000000T000000000000Z-";

#[derive(Debug, Clone)]
pub enum Destination {
    /// The working directory's folder outside the checkout. Hound names the log, and removes the oldest.
    Usual,
    /// Likewise, in this folder.
    Folder(PathBuf),
    /// Like `Folder`, but the log is kept elsewhere until the command has ended.
    FolderAfterwards(PathBuf),
    File(PathBuf),
}

impl Destination {
    /// For `--capture-dir`.
    pub fn folder(given: Option<PathBuf>) -> Self {
        given.map_or(Self::Usual, Self::Folder)
    }

    /// Where the log is written while the command runs, and how making room for it went.
    pub(super) fn first_path(&self, name: &str, started: Timestamp) -> (PathBuf, io::Result<()>) {
        let name = file_name(name, started);
        match self {
            Self::File(path) => (path.clone(), self.prepare()),
            Self::Folder(folder) => (folder.join(name), self.prepare()),
            Self::Usual | Self::FolderAfterwards(_) => match prepare_usual() {
                Ok(folder) => (folder.join(name), Ok(())),
                Err(error) => (name.into(), Err(error)),
            },
        }
    }

    /// Where the log at `first_path` has to be moved at the end.
    pub(super) fn last_path(&self, first_path: &Path) -> Option<PathBuf> {
        let Self::FolderAfterwards(folder) = self else { return None };
        Some(folder.join(first_path.file_name()?))
    }

    /// Makes the folder, and room in it for one more.
    pub(super) fn prepare(&self) -> io::Result<()> {
        match self {
            Self::Usual => prepare_usual().map(drop),
            Self::File(path) => fs::create_dir_all(path.parent().unwrap_or(Path::new(""))),
            Self::Folder(folder) | Self::FolderAfterwards(folder) if folder.is_dir() => {
                keep_newest(folder, KEPT_CAPTURES - 1);
                Ok(())
            }
            // Only a folder that Hound makes is hidden from Git; another may hold the user's files.
            Self::Folder(folder) | Self::FolderAfterwards(folder) => {
                atomic::ensure_folder(folder, &[(".gitignore", "*\n")])
            }
        }
    }

    pub(super) fn is_own_output(&self) -> bool {
        matches!(self, Self::File(path) if process::is_own_output(path))
    }
}

/// Checkouts come and go, so the folders of those that have been idle for long go too.
fn prepare_usual() -> io::Result<PathBuf> {
    let folder = capture_folders::prepare()?;
    keep_newest(&folder, KEPT_CAPTURES - 1);
    let is_idle = |entry: &fs::DirEntry| {
        let modified = entry.metadata().ok().filter(fs::Metadata::is_dir).and_then(|own| own.modified().ok());
        modified.and_then(|time| time.elapsed().ok()).is_some_and(|age| age > KEPT_WHEN_IDLE)
    };
    let others = fs::read_dir(folder.parent().unwrap_or(&folder)).into_iter().flatten().flatten();
    for idle in others.filter(is_idle).map(|entry| entry.path()).filter(|other| *other != folder) {
        keep_newest(&idle, 0);
        let _ = fs::remove_dir(idle);
    }
    Ok(folder)
}

fn file_name(name: &str, started: Timestamp) -> String {
    let words: Vec<_> =
        name.split(|char: char| !char.is_alphanumeric() && char != '_').filter(|it| !it.is_empty()).collect();
    let name: String = words.join("-").chars().take(MAX_NAME_CHARS).collect();
    let name = if name.is_empty() { "command" } else { &name };
    let microseconds = started.subsec_microsecond();
    format!("{}{microseconds:06}Z-{name}.log", started.strftime("%Y%m%dT%H%M%S"))
}

fn is_capture(file_name: &str) -> bool {
    let fits = |(&shape, byte): (&u8, u8)| if shape == b'0' { byte.is_ascii_digit() } else { shape == byte };
    file_name.ends_with(".log")
        && file_name.len() > STAMP_SHAPE.len()
        && STAMP_SHAPE.iter().zip(file_name.bytes()).all(fits)
}

/// The logs that Hound has named in `folder`, oldest first. Each has its sidecar beside it.
pub fn stored_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| is_capture(name));
    names.sort();
    names.iter().map(|name| folder.join(name)).collect()
}

/// Best effort: another Hound may be doing the same.
fn keep_newest(folder: &Path, kept: usize) {
    for log in stored_in(folder).iter().rev().skip(kept) {
        let _ = fs::remove_file(log);
        let _ = fs::remove_file(log.with_extension("json"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_sort_by_time_and_stay_in_the_folder() {
        let started = "2026-03-14T09:00:05.000123Z".parse().unwrap();
        assert_eq!(file_name("../unit tests.sh", started), "20260314T090005000123Z-unit-tests-sh.log");
        assert_eq!(file_name("/", started), "20260314T090005000123Z-command.log");
    }

    #[test]
    fn only_the_oldest_captures_are_removed() {
        let folder = tempfile::tempdir().unwrap();
        let log = |second| folder.path().join(file_name("make", Timestamp::from_second(second).unwrap()));
        for second in 0..KEPT_CAPTURES as i64 {
            fs::write(log(second), "").unwrap();
            fs::write(log(second).with_extension("json"), "").unwrap();
        }
        fs::write(folder.path().join("0.log"), "").unwrap();
        Destination::Folder(folder.path().to_owned()).prepare().unwrap();
        assert!(!log(0).exists() && !log(0).with_extension("json").exists());
        assert!(log(1).exists() && folder.path().join("0.log").exists());
    }
}
