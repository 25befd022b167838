//! Where the project's and the user's settings are.

use std::env;
use std::path::{Path, PathBuf};

pub const FILE_NAME: &str = ".hound.yml";
const FILE_NAMES: [&str; 2] = [FILE_NAME, ".hound.yaml"];
/// The folder for a project's rules, and for artifacts that wait to be analyzed.
pub const WORKSPACE: &str = ".hound";

/// The directories in which a project's settings are looked for, nearest first.
#[derive(Debug, Clone)]
pub struct Project(Vec<PathBuf>);

impl Project {
    /// `start` and its parents up to the root of its Git repository. Outside a repository it is `start`
    /// alone, since a parent such as `/tmp` belongs to anyone.
    pub fn around(start: Option<&Path>) -> Self {
        let start = start.unwrap_or(Path::new(""));
        let absolute = start.join(".").canonicalize().unwrap_or_default();
        let depth = absolute.ancestors().position(|directory| directory.join(".git").exists()).unwrap_or(0);
        let parents = absolute.ancestors().skip(1).take(depth).map(Path::to_owned);
        Self(std::iter::once(start.to_owned()).chain(parents).collect())
    }

    /// One directory, whatever lies around it.
    pub fn only(directory: &Path) -> Self {
        Self(vec![directory.to_owned()])
    }

    pub fn directories(&self) -> &[PathBuf] {
        &self.0
    }

    pub fn config_file(&self) -> Option<PathBuf> {
        self.0
            .iter()
            .flat_map(|directory| FILE_NAMES.map(|name| directory.join(name)))
            .find(|it| it.is_file())
    }

    /// The nearest `.hound/rules`, if there is one.
    pub fn rule_directories(&self) -> Vec<PathBuf> {
        self.0.iter().map(|it| it.join(WORKSPACE).join("rules")).find(|it| it.is_dir()).into_iter().collect()
    }
}

pub(super) fn user_file() -> Option<PathBuf> {
    Some(user_directory()?.join("config.yml"))
}

/// Holds the user's own settings.
pub fn user_directory() -> Option<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = absolute("XDG_CONFIG_HOME")
        .or_else(|| absolute("APPDATA").filter(|_| cfg!(windows)))
        .or_else(|| absolute("HOME").map(|home| home.join(".config")))?;
    Some(base.join("hound"))
}
