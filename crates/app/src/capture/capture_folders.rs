//! Where the captures of a working directory are when nobody says.
//!
//! They are outside the checkout, since a wrapped command may check, pack or clone into all of it. Each working
//! directory has a folder, such as `~/.local/state/hound/captures/shop-3f9c1a7be204`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use hound_context::git::checkout_around;
use sha2::{Digest, Sha256};

const MAX_NAME_CHARS: usize = 32;

/// The current directory's folders that exist.
pub fn existing() -> Vec<PathBuf> {
    let here = here();
    let folders = roots(&here).into_iter().filter(Root::is_safe).map(|root| root.path.join(name(&here)));
    folders.filter(|folder| folder.is_dir()).collect()
}

/// The folders that hold those of every directory, and that nobody else can have written to.
pub fn safe_roots() -> impl Iterator<Item = PathBuf> {
    roots(&here()).into_iter().filter(Root::is_safe).map(|root| root.path)
}

/// Makes the current directory's folder, in the first place that can be written to.
pub fn prepare() -> io::Result<PathBuf> {
    let here = here();
    let mut failure = io::Error::other("no folder is at hand");
    for root in roots(&here) {
        let folder = root.path.join(name(&here));
        match root.prepare(&folder) {
            Ok(()) => return Ok(folder),
            Err(error) => failure = io::Error::new(error.kind(), format!("{}: {error}", root.path.display())),
        }
    }
    Err(failure)
}

fn here() -> PathBuf {
    Path::new(".").canonicalize().unwrap_or_default()
}

fn name(directory: &Path) -> String {
    let own = directory.file_name().unwrap_or_default().to_string_lossy();
    let own: String = own.chars().filter(char::is_ascii_alphanumeric).take(MAX_NAME_CHARS).collect();
    let hash = Sha256::digest(directory.as_os_str().as_encoded_bytes());
    let hash = hex::encode(&hash[..6]);
    format!("{own}-{hash}").trim_start_matches('-').to_owned()
}

struct Root {
    path: PathBuf,
    /// In the system's temporary folder, where another user may have made it first.
    is_temporary: bool,
}

/// A container's user often has no home to write to, and a CI job's home is often its checkout.
fn roots(here: &Path) -> Vec<Root> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let checkout = checkout_around(here).unwrap_or_else(|| here.to_owned());
    let is_outside =
        |home: &PathBuf| !home.canonicalize().unwrap_or_else(|_| home.clone()).starts_with(&checkout);
    let state = absolute("XDG_STATE_HOME")
        .or_else(|| absolute("LOCALAPPDATA").filter(|_| cfg!(windows)))
        .or_else(|| absolute("HOME").filter(is_outside).map(|home| home.join(".local").join("state")));
    let own = state.map(|state| Root { path: state.join("hound").join("captures"), is_temporary: false });
    let temporary = Root { path: env::temp_dir().join(temporary_name()), is_temporary: true };
    own.into_iter().chain([temporary]).collect()
}

impl Root {
    fn prepare(&self, folder: &Path) -> io::Result<()> {
        create_private(&self.path)?;
        if !self.is_safe() {
            return Err(io::Error::other("it is not yours alone"));
        }
        create_private(folder)?;
        // A folder that exists may still be read-only.
        tempfile::tempfile_in(folder).map(drop)
    }

    fn is_safe(&self) -> bool {
        !self.is_temporary || is_private(&self.path)
    }
}

#[cfg(unix)]
fn temporary_name() -> String {
    format!("hound-captures-{}", rustix::process::geteuid().as_raw())
}

#[cfg(unix)]
fn create_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::DirBuilderExt;
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

#[cfg(unix)]
fn is_private(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let user = rustix::process::geteuid().as_raw();
    folder
        .symlink_metadata()
        .is_ok_and(|found| found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0)
}

/// Each user has a temporary folder of their own.
#[cfg(not(unix))]
fn temporary_name() -> String {
    "hound-captures".to_owned()
}

#[cfg(not(unix))]
fn create_private(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

#[cfg(not(unix))]
fn is_private(_: &Path) -> bool {
    true
}
