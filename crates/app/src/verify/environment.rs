//! Makes a command, and its environment, point at the temporary checkout wherever they pointed at the user's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use hound_context::git::LOCATING_VARIABLES;

use super::workspace::Workspace;
use super::{dependencies, venv};

/// Through these a step speaks to its runner, and Hound to the forge. A trial does neither.
const WITHHELD: [&str; 6] = [
    "GITHUB_OUTPUT",
    "GITHUB_ENV",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
    "HOUND_GITHUB_TOKEN",
];
const PYTHON_PROJECTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];

pub struct Environment {
    /// Where the command runs.
    pub directory: PathBuf,
    /// From the user's folders to their stand-ins.
    moves: Vec<(String, String)>,
    /// The active Python environment, if it lies outside the checkout, and its stand-in.
    outer_venv: Option<(PathBuf, PathBuf)>,
    variables: Vec<(&'static str, OsString)>,
    shim: PathBuf,
}

impl Environment {
    /// `files` are the tracked ones. `installs` says that dependencies are installed for each commit.
    pub fn new(
        workspace: &Workspace,
        directory: &Path,
        files: &[String],
        installs: bool,
    ) -> io::Result<Self> {
        let Workspace { origin, tree, untracked, .. } = workspace;
        let inside = directory.canonicalize()?.strip_prefix(origin).unwrap_or(Path::new("")).to_owned();
        let active = env::var_os("VIRTUAL_ENV")
            .map(PathBuf::from)
            .filter(|venv| cfg!(unix) && venv.join("pyvenv.cfg").is_file());
        let outer_venv =
            active.filter(|venv| !venv.starts_with(origin)).map(|venv| (venv, workspace.file("venv")));
        let moves = outer_venv.iter().map(|(venv, copy)| (venv, copy)).chain([(origin, tree)]);
        let moves = moves.map(|(from, to)| (from.display().to_string(), to.display().to_string())).collect();

        let shim = workspace.file("python");
        fs::create_dir_all(&shim)?;
        fs::write(shim.join("sitecustomize.py"), include_str!("sitecustomize.py"))?;
        let projects = files
            .iter()
            .map(Path::new)
            .filter(|file| PYTHON_PROJECTS.iter().any(|name| file.ends_with(name)));
        let roots = projects
            .filter_map(Path::parent)
            .flat_map(|folder| ["src", "lib", ""].map(|part| tree.join(folder).join(part)));
        let mut variables = vec![
            ("HOUND_TRIAL_ORIGIN", origin.into()),
            ("HOUND_TRIAL_TREE", tree.into()),
            ("HOUND_TRIAL_ROOTS", env::join_paths(roots).unwrap_or_default()),
            // Python takes a cached module for current if the file's size and its time in seconds are the same.
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            ("PIP_REQUIRE_VIRTUALENV", "1".into()),
        ];
        variables.extend(
            (!installs && (outer_venv.is_some() || !untracked.venvs.is_empty()))
                .then(|| ("UV_NO_SYNC", "1".into())),
        );
        if files.iter().any(|file| file.ends_with("Cargo.toml")) {
            let set = env::var_os("CARGO_TARGET_DIR").map(|folder| directory.join(folder));
            let is_set = set.is_some() || untracked.cargo_targets.is_empty();
            variables.extend(is_set.then(|| ("CARGO_TARGET_DIR", workspace.file("target").into())));
            set.iter().try_for_each(|target| dependencies::seed_cargo(target, &workspace.file("target")))?;
            for target in untracked.cargo_targets.iter().filter(|_| !is_set) {
                dependencies::seed_cargo(&origin.join(target), &tree.join(target))?;
            }
        }
        Ok(Self { directory: tree.join(inside).components().collect(), moves, outer_venv, variables, shim })
    }

    /// Undoes whatever was installed into the stand-in of an environment outside the checkout.
    pub fn reset(&self) -> io::Result<()> {
        self.outer_venv.iter().try_for_each(|(venv, copy)| {
            super::workspace::remove(copy).and_then(|()| venv::overlay(venv, copy))
        })
    }

    pub fn command(&self, words: &[String]) -> Command {
        let mut command = Command::new(self.moved(&words[0]));
        command
            .args(words[1..].iter().map(|word| self.moved(word)))
            .current_dir(&self.directory)
            .stdin(Stdio::null());
        // Some CI agents make the checkout the home directory, where tools keep their settings and caches.
        for (name, value) in env::vars_os().filter(|(name, _)| name != "HOME") {
            let Some(value) = value.to_str().filter(|value| self.moved(value) != *value) else { continue };
            // A folder of tools or caches that only the user's checkout has stays where it is.
            let entry = |path: PathBuf| {
                Some(PathBuf::from(self.moved(&path.to_string_lossy())))
                    .filter(|moved| moved.exists())
                    .unwrap_or(path)
            };
            command.envs(env::join_paths(env::split_paths(value).map(entry)).ok().map(|value| (name, value)));
        }
        let python_path = env::var("PYTHONPATH").map(|paths| self.moved(&paths)).unwrap_or_default();
        let python_path = env::split_paths(&python_path).filter(|path| !path.as_os_str().is_empty());
        command.env(
            "PYTHONPATH",
            env::join_paths([self.shim.clone()].into_iter().chain(python_path)).unwrap_or_default(),
        );
        command.envs(self.variables.iter().cloned()).env("PWD", &self.directory);
        for name in LOCATING_VARIABLES.into_iter().chain(WITHHELD) {
            command.env_remove(name);
        }
        command
    }

    /// `/ci/shop` is replaced in `/ci/shop/src`, and not in `/ci/shop-cache`.
    fn moved(&self, text: &str) -> String {
        self.moves.iter().fold(text.to_owned(), |text, (from, to)| {
            let mut parts = text.split(from.as_str());
            let start = parts.next().unwrap_or_default().to_owned();
            parts.fold(start, |done, rest| {
                let goes_on = rest.starts_with(|char: char| char.is_alphanumeric() || "-_.".contains(char));
                done + if goes_on { from } else { to } + rest
            })
        })
    }
}
