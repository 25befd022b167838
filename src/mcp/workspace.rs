//! The folders that tools may use. Every path that comes from a client passes through here.

use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, anyhow, ensure};
use hound_app::capture;
use hound_app::capture::capture_folders;
use hound_app::history::State;
use hound_app::runs::folders::{self, DEFAULT_OUTPUT_DIR};
use hound_context::config::{Config, Project};
use hound_context::{git, sidecar};
use hound_history::store::Location;
use hound_ingest as ingest;

const ROOTS: &str = "HOUND_MCP_ROOTS";
pub const EXECUTION: &str = "HOUND_MCP_ENABLE_COMMAND_EXECUTION";

pub struct Workspace {
    /// Without links. Never empty.
    roots: Vec<PathBuf>,
    /// The working directory, which lies in a root.
    here: PathBuf,
    pub may_run_commands: bool,
}

impl Workspace {
    /// Reads the environment. If the working directory is in no root, it moves to the first.
    pub fn enter() -> anyhow::Result<Self> {
        let mut here = Path::new(".").canonicalize().context("cannot find the working directory")?;
        let listed = env::var_os(ROOTS).unwrap_or_default();
        let named = env::split_paths(&listed).filter(|path| !path.as_os_str().is_empty());
        let real = |path: PathBuf| {
            let folder = path.canonicalize().ok().filter(|it| it.is_dir());
            folder.with_context(|| format!("{ROOTS}: {} is not a directory", path.display()))
        };
        let mut roots = named.map(real).collect::<anyhow::Result<Vec<_>>>()?;
        if roots.is_empty() {
            // Desktop programs start their servers there.
            ensure!(here.parent().is_some(), "started in {}; name your projects in {ROOTS}", here.display());
            roots.push(here.clone());
        } else if !roots.iter().any(|root| here.starts_with(root)) {
            here.clone_from(&roots[0]);
            env::set_current_dir(&here)
                .with_context(|| format!("{ROOTS}: cannot enter {}", here.display()))?;
        }
        Ok(Self { roots, here, may_run_commands: env::var_os(EXECUTION).is_some_and(|value| value == "1") })
    }

    pub fn root_names(&self) -> Vec<String> {
        self.roots.iter().map(|root| root.display().to_string()).collect()
    }

    fn holds(&self, real: &Path) -> bool {
        self.roots.iter().any(|root| real.starts_with(root))
    }

    /// Where `path` leads, if that is in a root. It need not exist. The error is the same whether
    /// or not something outside does.
    pub fn admit(&self, path: &Path) -> anyhow::Result<PathBuf> {
        ensure!(!path.as_os_str().is_empty(), "a path is empty");
        let real = without_links(&self.here.join(path)).filter(|real| self.holds(real)).ok_or_else(|| {
            let roots = self.root_names();
            anyhow!(
                "{} does not lead into the folders that {ROOTS} allows: {}",
                path.display(),
                roots.join(", ")
            )
        })?;
        // Opening a pipe would wait for ever.
        let is_special = real.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir());
        ensure!(!is_special, "{} is neither a file nor a directory", path.display());
        Ok(self.shortened(real))
    }

    /// Like [`Self::admit`], and also a capture that `hound log` has made in the working directory.
    pub fn admit_log(&self, path: &Path) -> anyhow::Result<PathBuf> {
        let mut captures =
            capture_folders::existing().into_iter().flat_map(|folder| capture::stored_in(&folder));
        let is_file = |log: &PathBuf| log.symlink_metadata().is_ok_and(|found| found.is_file());
        captures.find(|log| log == path).filter(is_file).map_or_else(|| self.admit(path), Ok)
    }

    /// From the working directory, unless that could be read as standard input or as a URL.
    fn shortened(&self, real: PathBuf) -> PathBuf {
        match real.strip_prefix(&self.here) {
            Ok(rest) if rest.as_os_str().is_empty() => ".".into(),
            Ok(rest) if rest != Path::new("-") && !rest.to_string_lossy().contains(':') => rest.to_owned(),
            _ => real,
        }
    }

    pub fn existing(&self, path: &Path) -> anyhow::Result<PathBuf> {
        let admitted = self.admit(path)?;
        ensure!(admitted.exists(), "{}: there is no such file or directory", path.display());
        Ok(admitted)
    }

    pub fn directory(&self, path: &Path) -> anyhow::Result<PathBuf> {
        let admitted = self.existing(path)?;
        ensure!(admitted.is_dir(), "{} is not a directory", path.display());
        Ok(admitted)
    }

    /// Logs, reports and folders of them. The search of a folder follows no link, but a log's
    /// context file is read through one.
    pub fn inputs(&self, paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
        let paths = paths.iter().map(|path| self.existing(path)).collect::<anyhow::Result<Vec<_>>>()?;
        let found = ingest::discover(&paths);
        let files = found.iter().flat_map(|it| &it.inputs).filter_map(|input| input.path());
        files.filter_map(sidecar::beside).try_for_each(|it| self.admit(&it).map(drop))?;
        Ok(paths)
    }

    /// An output directory, with the store that it holds by default.
    pub fn output(&self, path: &Path) -> anyhow::Result<PathBuf> {
        let admitted = self.admit(path)?;
        if let Location::File(store) = Location::under(&admitted) {
            self.admit(&store)?;
        }
        Ok(admitted)
    }

    pub fn store_home(&self, output_dir: &Path) -> anyhow::Result<PathBuf> {
        self.output(folders::with_store(Some(output_dir)))
    }

    /// Where runs are looked for. A usual place that leads out of the roots is none.
    pub fn run_roots(&self, output_dir: &Path) -> anyhow::Result<Vec<PathBuf>> {
        let usual = folders::with_runs(Some(output_dir).filter(|it| *it != Path::new(DEFAULT_OUTPUT_DIR)));
        let further = usual.iter().skip(1).filter_map(|folder| self.admit(folder).ok());
        Ok([self.output(output_dir)?].into_iter().chain(further).collect())
    }

    /// A store that a client names is a file in a root. One that the user has configured may be anywhere.
    pub fn state(&self, named: Option<&Path>, output_dir: &Path, config: &Config) -> anyhow::Result<State> {
        State::resolve(self.store_flag(named)?.as_deref(), &self.store_home(output_dir)?, config)
    }

    pub fn store_flag(&self, named: Option<&Path>) -> anyhow::Result<Option<String>> {
        let text = |path: &Path| {
            ensure!(
                !path.to_string_lossy().contains("://"),
                "a store is named by its file here, not by a URL"
            );
            let text = self.admit(path)?.into_os_string().into_string();
            text.map_err(|_| anyhow!("{} leads to a name that is not UTF-8", path.display()))
        };
        named.map(text).transpose()
    }

    /// The settings around `directory`. Those above a root still count, since they may add to redaction;
    /// those in one must not lead out of it.
    pub fn project(&self, directory: &Path) -> anyhow::Result<Project> {
        let project = Project::around(Some(directory).filter(|it| *it != Path::new(".")));
        let folders = project.rule_directories();
        let rules = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        for file in project.config_file().into_iter().chain(folders.clone()).chain(rules) {
            if self.holds(&self.here.join(&file)) {
                self.admit(&file)?;
            }
        }
        Ok(project)
    }

    pub fn config(&self) -> anyhow::Result<Config> {
        Ok(Config::load(None, &self.project(Path::new("."))?)?)
    }

    /// Says so if the Git repository around `directory` reaches beyond the roots.
    pub fn repository_beyond(&self, directory: &Path) -> Option<String> {
        let top = git::checkout_around(directory).filter(|top| !self.holds(top))?;
        Some(format!("the Git repository starts at {}, which is not in {ROOTS}", top.display()))
    }
}

/// `None` for a link that leads nowhere, and for `..` after a folder that does not exist.
fn without_links(path: &Path) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    for part in path.components() {
        real.push(part);
        match part {
            Component::ParentDir => real = real.canonicalize().ok()?,
            // A name that cannot be looked at is kept as it is, and cannot be opened either.
            Component::Normal(_) if real.symlink_metadata().is_ok() => real = real.canonicalize().ok()?,
            _ => {}
        }
    }
    Some(real)
}
