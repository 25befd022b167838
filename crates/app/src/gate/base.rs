//! The project's settings as the baseline has them, so that a change cannot rewrite what judges it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use encoding_rs::UTF_8;
use hound_context::config::{Project, WORKSPACE};
use hound_context::git::{Absent, Commit, MAX_FILE_MIB, Repository};
use tempfile::TempDir;

pub struct Base<'a> {
    pub repository: &'a Repository,
    pub commit: &'a Commit,
    /// The ref as the user gave it.
    pub name: &'a str,
    /// Where Hound was pointed, from the top of the checkout.
    pub start: &'a Path,
}

/// A file's name as it is cited, and its text.
pub struct Document {
    pub source: String,
    pub text: String,
}

/// The baseline's `.hound.yml` and `.hound/rules`, in a temporary folder.
pub struct Settings {
    pub project: Project,
    /// What a message should say in place of the folder.
    prefix: String,
    folder: TempDir,
}

impl Base<'_> {
    /// `path` is from the top of the checkout.
    pub fn file(&self, path: &str) -> anyhow::Result<Option<Document>> {
        let source = format!("{}:{path}", self.name);
        let read =
            || self.repository.file_at(self.commit, path)?.map(|id| self.repository.bytes(&id)).transpose();
        match read() {
            // A byte-order mark may say UTF-16, as it may in the same file on disk.
            Ok(bytes) => Ok(bytes.map(|it| Document { source, text: UTF_8.decode(&it).0.into_owned() })),
            Err(Absent::TooLarge) => bail!("{source} is larger than the limit of {MAX_FILE_MIB} MiB"),
            Err(Absent::NotFetched) => {
                bail!("this partial clone lacks {source}; `git show {source}` fetches it")
            }
        }
    }

    /// Each folder from the start up to the top, as a prefix of paths.
    fn folders(&self) -> impl Iterator<Item = String> {
        let prefix =
            |folder: &Path| folder.iter().map(|part| format!("{}/", part.to_string_lossy())).collect();
        self.start.ancestors().map(prefix)
    }

    /// The paths that `.hound/STEM.yml` may have, nearest first.
    pub fn places(&self, stem: &str) -> Vec<String> {
        self.folders()
            .flat_map(|folder| ["yml", "yaml", "json"].map(|it| format!("{folder}{WORKSPACE}/{stem}.{it}")))
            .collect()
    }

    pub fn first_of(&self, paths: &[String]) -> anyhow::Result<Option<Document>> {
        paths.iter().find_map(|path| self.file(path).transpose()).transpose()
    }

    /// `files` are the baseline's.
    pub fn settings(&self, files: &[String]) -> anyhow::Result<Settings> {
        let folder = TempDir::new().context("cannot make a temporary folder")?;
        let configs =
            self.folders().flat_map(|folder| ["yml", "yaml"].map(|it| format!("{folder}{WORKSPACE}.{it}")));
        if let Some(config) = self.first_of(&configs.collect::<Vec<_>>())? {
            fs::write(folder.path().join(hound_context::config::FILE_NAME), config.text)?;
        }
        let rules_in = |folder: String| {
            let folder = format!("{folder}{WORKSPACE}/rules/");
            let is_plain =
                |name: &&str| !name.contains(['/', '\\', ':']) && name.to_lowercase().ends_with(".toml");
            let rules =
                files.iter().filter_map(|path| Some((path, path.strip_prefix(&folder).filter(is_plain)?)));
            Some(rules.collect::<Vec<_>>()).filter(|rules| !rules.is_empty())
        };
        let rules: PathBuf = folder.path().join(WORKSPACE).join("rules");
        for (path, name) in self.folders().find_map(rules_in).unwrap_or_default() {
            fs::create_dir_all(&rules)?;
            fs::write(rules.join(name), self.file(path)?.map(|it| it.text).unwrap_or_default())?;
        }
        Ok(Settings { project: Project::only(folder.path()), prefix: format!("{}:", self.name), folder })
    }
}

impl Settings {
    /// Names the baseline's files in a message as Git would.
    pub fn renamed(&self, message: &str) -> String {
        message
            .replace(&format!("{}{}", self.folder.path().display(), std::path::MAIN_SEPARATOR), &self.prefix)
    }

    pub fn error(&self, error: impl Into<anyhow::Error>) -> anyhow::Error {
        anyhow!(self.renamed(&format!("{:#}", error.into())))
    }
}
