//! Lends the temporary checkout what is installed in the user's, in ways that cannot write back to it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::venv;
use super::workspace::Workspace;

/// Tools make these anew.
const CACHES: &str = "__pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .cache .turbo .nx \
    .gradle .vite .vite-temp .nyc_output coverage htmlcov .coverage .DS_Store .idea .vscode hound-output .hound";
/// Composer and Bundler find the project from where these lie, so a link would lead back to the user's files.
const VENDORED: [&str; 5] = ["vendor", ".bundle", ".yarn", "deps", "Pods"];
/// A larger untracked file is data or a build's output, and no work in progress.
const MAX_WORK_BYTES: u64 = 8 << 20;
const MAX_COPIED_BYTES: u64 = 4 << 30;

/// The files and folders that Git does not track, from the top of the checkout.
#[derive(Debug, Default)]
pub struct Untracked {
    /// New files that are part of the uncommitted work.
    pub work: Vec<String>,
    pub node_modules: BTreeSet<String>,
    pub venvs: BTreeSet<String>,
    pub cargo_targets: BTreeSet<String>,
    /// Vendored packages, local settings and generated version files.
    pub copied: BTreeSet<String>,
    /// All other ignored files. They may have been built from the change.
    pub leftovers: BTreeSet<String>,
}

impl Untracked {
    pub fn sort(origin: &Path, new: Vec<String>, ignored: Vec<String>) -> Self {
        let mut sorted = Self::default();
        for path in new {
            let is_small = origin
                .join(&path)
                .symlink_metadata()
                .is_ok_and(|file| file.is_file() && file.len() <= MAX_WORK_BYTES);
            if !sorted.note_folder(origin, &path) && is_small {
                sorted.work.push(path);
            }
        }
        // Git lists a folder in which everything is ignored, and its contents too.
        let is_parent = |at: usize| {
            ignored[at].ends_with('/')
                && ignored.get(at + 1).is_some_and(|next| next.starts_with(&ignored[at]))
        };
        for (at, path) in ignored.iter().map(|path| path.trim_end_matches('/')).enumerate() {
            if sorted.note_folder(origin, path) || is_parent(at) {
                continue;
            }
            let name = path.rsplit('/').next().unwrap_or(path);
            let is_setting = name.starts_with(".env")
                || name.starts_with(".pnp.")
                || name.contains("version")
                || name.ends_with(".egg-info");
            let sort = if is_setting || VENDORED.contains(&name) {
                &mut sorted.copied
            } else {
                &mut sorted.leftovers
            };
            sort.insert(path.to_owned());
        }
        sorted
    }

    /// True if `path` is, or lies in, a cache or a folder of installed packages.
    fn note_folder(&mut self, origin: &Path, path: &str) -> bool {
        let mut ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        ends.any(|end| {
            let (folder, name) = (&path[..end], path[..end].rsplit('/').next().unwrap_or_default());
            let sort = match name {
                "node_modules" => &mut self.node_modules,
                _ if CACHES.split_whitespace().any(|cache| cache == name) => return true,
                "target" if origin.join(folder).join("CACHEDIR.TAG").is_file() => &mut self.cargo_targets,
                _ if self.venvs.contains(folder) || origin.join(folder).join("pyvenv.cfg").is_file() => {
                    &mut self.venvs
                }
                _ => return false,
            };
            sort.insert(folder.to_owned());
            true
        })
    }

    /// Patterns for what stays from one run to the next.
    pub fn kept(&self, with_leftovers: bool) -> Vec<String> {
        let own = self.venvs.iter().chain(&self.cargo_targets).chain(&self.copied);
        let own = own.chain(self.leftovers.iter().filter(|_| with_leftovers)).map(|path| format!("/{path}"));
        own.chain(["node_modules", ".venv"].map(str::to_owned)).collect()
    }
}

/// What the user has installed. `with_packages` is false where the commit's own will be installed.
pub fn lend(workspace: &Workspace, with_packages: bool) -> io::Result<()> {
    let Workspace { origin, tree, untracked, .. } = workspace;
    for path in untracked.venvs.iter().filter(|_| cfg!(unix)) {
        venv::overlay(&origin.join(path), &tree.join(path))?;
    }
    for path in untracked.node_modules.iter().filter(|_| with_packages) {
        link_packages(&origin.join(path), &tree.join(path), workspace)?;
    }
    // Node looks in the folders above too.
    let above =
        origin.ancestors().skip(1).map(|folder| folder.join("node_modules")).find(|folder| folder.is_dir());
    if let Some(above) = above.filter(|_| !tree.with_file_name("node_modules").exists()) {
        link(&above, &tree.with_file_name("node_modules"))?;
    }
    copy_all(&untracked.copied, workspace)
}

pub fn copy_all(paths: &BTreeSet<String>, Workspace { origin, tree, .. }: &Workspace) -> io::Result<()> {
    let mut room = MAX_COPIED_BYTES;
    paths.iter().try_for_each(|path| copy(&origin.join(path), &tree.join(path), &mut room, &|_| true))
}

/// Copies the compiled dependencies, so that only the project's own crates are built. Sharing the folder would
/// leave another commit's code where the user's next build looks for its own.
pub fn seed_cargo(target: &Path, copy_of_it: &Path) -> io::Result<()> {
    let is_library = |path: &Path| {
        path.extension().is_some() || !path.parent().is_some_and(|folder| folder.ends_with("deps"))
    };
    let mut room = MAX_COPIED_BYTES;
    for part in ["debug/deps", "debug/build", "debug/.fingerprint"]
        .into_iter()
        .filter(|part| target.join(part).is_dir())
    {
        copy(&target.join(part), &copy_of_it.join(part), &mut room, &is_library)?;
    }
    Ok(())
}

/// A folder of links, one for each package. A link into a workspace leads to the temporary checkout instead.
fn link_packages(folder: &Path, mirror: &Path, workspace: &Workspace) -> io::Result<()> {
    fs::create_dir_all(mirror)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, copy) = (entry.file_name().to_string_lossy().into_owned(), mirror.join(entry.file_name()));
        let Ok(real) = entry.path().canonicalize() else { continue };
        let own = real
            .strip_prefix(&workspace.origin)
            .ok()
            .filter(|path| !path.iter().any(|part| part == "node_modules"));
        match own {
            _ if CACHES.split_whitespace().any(|cache| cache == name) || copy.symlink_metadata().is_ok() => {}
            Some(own) => link(&workspace.tree.join(own), &copy)?,
            None if name.starts_with('@') || name == ".bin" => link_packages(&real, &copy, workspace)?,
            // Package managers rewrite their notes, such as `.package-lock.json`.
            None if name.starts_with('.') && real.is_file() => _ = fs::copy(&real, &copy)?,
            None => link(&real, &copy)?,
        }
    }
    Ok(())
}

/// Keeps the times, which are older than the checkout's, so that build tools see what is stale.
fn copy(from: &Path, to: &Path, room: &mut u64, wanted: &dyn Fn(&Path) -> bool) -> io::Result<()> {
    let Ok(about) = from.symlink_metadata() else { return Ok(()) };
    fs::create_dir_all(if about.is_dir() { to } else { to.parent().unwrap_or(to) })?;
    if about.is_dir() {
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name), room, wanted)?;
        }
    } else if to.symlink_metadata().is_ok() {
        // The commit has a file of that name.
    } else if about.is_symlink() {
        link(&fs::read_link(from)?, to)?;
    } else if about.is_file() && about.len() <= *room && wanted(from) {
        *room -= fs::copy(from, to)?.min(*room);
        File::open(to)?.set_modified(about.modified()?)?;
    }
    Ok(())
}

#[cfg(unix)]
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, path)
}

#[cfg(windows)]
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if target.is_file() { symlink_file(target, path) } else { symlink_dir(target, path) }
}
