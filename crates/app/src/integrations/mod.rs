//! Adds Hound's server and skill to the configuration of coding agents. See `docs/models.md#coding-agents`.

mod file;
mod harness;
mod merge;
mod skill;

use std::path::{Path, PathBuf};

use hound_util::atomic;
use serde::Serialize;
use serde_json::Value;

pub use harness::{Harness, Machine, Scope};

use merge::Syntax;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("it cannot be read: {0}")]
    Unreadable(std::io::Error),
    #[error("it is not valid {0}: {1}")]
    Syntax(&'static str, String),
    #[error("{0} is not a mapping")]
    NotAMapping(String),
    #[error("it cannot be edited without changing other settings")]
    Layout,
    #[error("it is read-only")]
    ReadOnly,
    #[error("it cannot be written: {0}")]
    Unwritable(std::io::Error),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Unchanged,
    /// The user has a version of their own.
    Keep,
}

/// What a file should become.
enum Edit {
    Write(String),
    Unchanged,
    Keep,
}

/// Something of Hound's, and the file that it belongs in.
pub struct Item {
    pub path: PathBuf,
    content: Content,
    /// A new file is for its owner alone, since the harness will keep keys in it.
    is_private: bool,
}

enum Content {
    Server { syntax: Syntax, key: &'static str, entry: Value },
    Skill,
}

impl Item {
    /// The server's entry, if that is what this is.
    pub fn entry(&self) -> Option<Value> {
        let Content::Server { key, entry, .. } = &self.content else { return None };
        Some(serde_json::json!({ *key: { merge::NAME: entry } }))
    }

    /// The file that is written in the end, if that is another than `path`.
    pub fn link_target(&self) -> Option<PathBuf> {
        atomic::target(&self.path).ok().filter(|target| *target != self.path)
    }

    pub fn plan(&self) -> Result<Action, Refusal> {
        self.carry_out(|_, _| Ok(()))
    }

    /// Reads the file again, since its harness may have written it while the user was asked.
    pub fn install(&self) -> Result<Action, Refusal> {
        self.carry_out(|target, text| file::replace(target, text, self.is_private))
    }

    fn carry_out(&self, write: impl FnOnce(&Path, &str) -> std::io::Result<()>) -> Result<Action, Refusal> {
        let target = atomic::target(&self.path).map_err(Refusal::Unreadable)?;
        let before = file::read(&target).map_err(Refusal::Unreadable)?;
        let edit = match &self.content {
            Content::Server { syntax, key, entry } => {
                merge::add(before.as_deref().unwrap_or(""), *syntax, key, entry)?
            }
            Content::Skill => skill::edit(before.as_deref()),
        };
        match edit {
            Edit::Unchanged => Ok(Action::Unchanged),
            Edit::Keep => Ok(Action::Keep),
            Edit::Write(_) if target.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) => {
                Err(Refusal::ReadOnly)
            }
            Edit::Write(text) => {
                write(&target, &text).map_err(Refusal::Unwritable)?;
                Ok(if before.is_some() { Action::Update } else { Action::Create })
            }
        }
    }
}
