//! Finds a project's test, build and lint commands in its manifests. Nothing is run to find out.

mod ecosystems;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use hound_context::config;
use hound_ingest::read_text;
use hound_util::sort::Order;
use serde::Serialize;
use serde_json::Value;

use super::CommandLine;

const MAX_MANIFEST_MIB: u64 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    Test,
    Build,
    Lint,
}

impl Purpose {
    const ALL: [Self; 3] = [Self::Test, Self::Build, Self::Lint];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|purpose| purpose.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Test => "test",
            Self::Build => "build",
            Self::Lint => "lint",
        }
    }
}

impl fmt::Display for Purpose {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

#[derive(Debug, Serialize)]
pub struct Detected {
    /// Such as `cargo:test`.
    pub id: String,
    pub purpose: Purpose,
    pub command: CommandLine,
    /// The file that it was read from.
    pub manifest: String,
    /// It is what its purpose alone, as in `hound run test`, stands for.
    pub default: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum DetectError {
    #[error("{file} cannot be read: {cause}")]
    Unreadable { file: String, cause: io::Error },
    #[error("{file} is not valid JSON: {cause}")]
    Invalid { file: String, cause: serde_json::Error },
}

/// The commands of the project in `directory`, by purpose.
pub fn detect(directory: &Path) -> Result<Vec<Detected>, DetectError> {
    let mut project = Project { directory: directory.to_owned(), found: Vec::new() };
    ecosystems::task_runners(&mut project)?;
    let own_tasks = project.found.len();
    let mut firsts: Vec<usize> = (0..own_tasks).collect();
    for ecosystem in ecosystems::ALL {
        let before = project.found.len();
        ecosystem(&mut project)?;
        let first = |purpose| (before..project.found.len()).find(|&at| project.found[at].purpose == purpose);
        firsts.extend(Purpose::ALL.into_iter().filter_map(first));
    }
    // A project's own task speaks for all of it. One ecosystem of several does not: its passing proves little.
    let mut found = project.found;
    for purpose in Purpose::ALL {
        let rivals: Vec<_> = firsts.iter().copied().filter(|&at| found[at].purpose == purpose).collect();
        if let Some(&first) = rivals.first().filter(|&&first| first < own_tasks || rivals.len() == 1) {
            found[first].default = true;
        }
    }
    found.order_by_key(|it| it.purpose as u8);
    Ok(found)
}

struct Project {
    directory: PathBuf,
    found: Vec<Detected>,
}

impl Project {
    fn has(&self, file: &str) -> bool {
        self.directory.join(file).is_file()
    }

    fn first_of(&self, files: &[&'static str]) -> Option<&'static str> {
        files.iter().copied().find(|file| self.has(file))
    }

    /// The choice of the nearest lock file, which in a workspace lies above.
    fn by_lock_file(&self, choices: &[(&str, &'static str)]) -> Option<&'static str> {
        let project = config::Project::around(Some(&self.directory));
        let choice = |directory: &PathBuf| choices.iter().find(|(file, _)| directory.join(file).is_file());
        project.directories().iter().find_map(choice).map(|(_, choice)| *choice)
    }

    fn with_extension(&self, extensions: &[&str]) -> Vec<String> {
        let entries = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| name.rsplit_once('.').is_some_and(|(_, own)| extensions.contains(&own)));
        names.sort();
        names
    }

    /// Empty if there is no such file.
    fn text(&self, file: &str) -> Result<String, DetectError> {
        if !self.has(file) {
            return Ok(String::new());
        }
        read_text(&self.directory.join(file), MAX_MANIFEST_MIB)
            .map_err(|cause| DetectError::Unreadable { file: file.to_owned(), cause })
    }

    fn json(&self, file: &str) -> Result<Value, DetectError> {
        if !self.has(file) {
            return Ok(Value::Null);
        }
        serde_json::from_str(&self.text(file)?)
            .map_err(|cause| DetectError::Invalid { file: file.to_owned(), cause })
    }

    fn add(&mut self, tool: &str, purpose: Purpose, manifest: &str, command: &str) {
        let command = CommandLine(command.split_whitespace().map(str::to_owned).collect());
        let (id, manifest) = (format!("{tool}:{purpose}"), manifest.to_owned());
        self.found.push(Detected { id, purpose, command, manifest, default: false });
    }

    /// The test, build and lint commands of a tool that always has all three.
    fn add_all(&mut self, tool: &str, manifest: &str, commands: [&str; 3]) {
        for (purpose, command) in Purpose::ALL.into_iter().zip(commands) {
            self.add(tool, purpose, manifest, command);
        }
    }
}
