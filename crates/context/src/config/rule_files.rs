//! Reads the rules that a project or a flag adds to the built-in ones.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::anyhow;
use encoding_rs_io::DecodeReaderBytes;
use hound_engine::rules::{RuleFile, RuleSet};

/// The built-in rules and those in `paths`.
pub fn load(paths: &[PathBuf]) -> anyhow::Result<RuleSet> {
    Ok(RuleSet::with_own(&read(paths)?)?)
}

/// For each path, the `.toml` file that it is or those in it. A folder that does not exist has none.
pub fn read(paths: &[PathBuf]) -> anyhow::Result<Vec<Vec<RuleFile>>> {
    let unreadable = |path: &Path, error| anyhow!("{}: {error}", path.display());
    let read_file = |path: &PathBuf| {
        let text = fs::File::open(path).map(DecodeReaderBytes::new).and_then(io::read_to_string);
        let text = text.map_err(|error| unreadable(path, error))?;
        Ok(RuleFile {
            name: path.display().to_string(),
            text: text.trim_start_matches('\u{feff}').to_owned(),
        })
    };
    let read_all =
        |path: &PathBuf| list(path).map_err(|error| unreadable(path, error))?.iter().map(read_file).collect();
    paths.iter().map(read_all).collect()
}

fn list(path: &Path) -> io::Result<Vec<PathBuf>> {
    let is_toml = |path: &PathBuf| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"));
    let mut files = match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).filter(is_toml).collect(),
        Err(_) if path.is_file() => vec![path.to_owned()],
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Vec::new()
        }
        Err(error) => return Err(error),
    };
    files.sort();
    Ok(files)
}
