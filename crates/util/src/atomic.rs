//! Writes files and folders so that a reader, a kill or a full disk meets the old one or the whole new one.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

const DRAFT_SUFFIX: &str = ".partial";
/// Leaves room in a file name for the rest of a draft's.
const KEPT_NAME_CHARS: usize = 48;
const MAX_LINKS: usize = 40;

/// A hidden file beside `path` that takes its place on [`Self::commit`], and is removed if it is dropped.
pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
    replaced: Option<Metadata>,
}

impl Draft {
    /// It gets the permissions of the file that it replaces. A link is replaced too; see [`target`].
    pub fn of(path: &Path) -> io::Result<Self> {
        Self::new(path, false)
    }

    /// With `is_private`, a file that replaces none is for its owner alone.
    pub fn new(path: &Path, is_private: bool) -> io::Result<Self> {
        let replaced = path.symlink_metadata().ok().filter(Metadata::is_file);
        let file = beside(path, |draft| create(draft, is_private || replaced.is_some()))?;
        replaced.iter().try_for_each(|old| file.as_file().set_permissions(old.permissions()))?;
        Ok(Self { file, path: path.to_owned(), replaced })
    }

    pub fn holding(path: &Path, content: &[u8]) -> io::Result<Self> {
        let draft = Self::of(path)?;
        draft.file().write_all(content).map(|()| draft)
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// Gives it the owner of the file that it replaces, and waits for the disk, so that not even a crash of
    /// the machine costs that file.
    pub fn inherit(&self) -> io::Result<()> {
        let Some(old) = &self.replaced else { return Ok(()) };
        self.file().sync_all().and_then(|()| take_owner(self.file(), old))
    }

    pub fn commit(self) -> io::Result<File> {
        Ok(self.file.persist(self.path)?)
    }
}

pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    Draft::holding(path, content)?.commit().map(drop)
}

/// Adds all of `content` to the end of a file, or on an error none of it.
pub fn append(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    let length = file.metadata()?.len();
    file.write_all(content).inspect_err(|_| _ = file.set_len(length))
}

/// Creates a folder with these files in it. A rename cannot replace a folder that holds anything, so
/// nothing is overwritten.
pub fn create_folder(path: &Path, files: &[(&str, &str)]) -> io::Result<()> {
    let path: PathBuf = path.components().collect();
    let mut draft = beside(&path, |draft| fs::create_dir(draft))?.into_temp_path();
    draft.disable_cleanup(true);
    let filled = files.iter().try_for_each(|(name, text)| fs::write(draft.join(name), text));
    filled.and_then(|()| fs::rename(&draft, &path)).inspect_err(|_| _ = fs::remove_dir_all(&draft))
}

/// Like [`create_folder`], but a folder that exists, or that another process makes first, is left as it is.
pub fn ensure_folder(path: &Path, files: &[(&str, &str)]) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    create_folder(path, files).or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// Whether a file or folder is still being written, or was left by a process that was killed.
pub fn is_draft(name: &str) -> bool {
    name.starts_with('.') && name.ends_with(DRAFT_SUFFIX)
}

/// Where the links at `path` end. Nothing need be there yet. The name of an open file is not followed.
pub fn target(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Some(next) = path.read_link().ok().filter(|_| !is_descriptor(&path)) else { return Ok(path) };
        path = path.parent().unwrap_or(Path::new("")).join(next);
    }
    Err(io::Error::other("its links run in a circle"))
}

/// Devices, pipes and open files such as `/dev/stdout` can only be written through.
pub fn is_replaceable(target: &Path) -> bool {
    !is_descriptor(target) && target.symlink_metadata().ok().is_none_or(|it| it.is_file())
}

fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|it| path.starts_with(it))
}

fn beside<T>(path: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let prefix = format!(".{}-", name.chars().take(KEPT_NAME_CHARS).collect::<String>());
    Builder::new().prefix(&prefix).suffix(DRAFT_SUFFIX).make_in(folder, make)
}

#[cfg(unix)]
fn create(path: &Path, is_private: bool) -> io::Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let mode = if is_private { 0o600 } else { 0o666 };
    File::options().read(true).write(true).create_new(true).mode(mode).open(path)
}

#[cfg(not(unix))]
fn create(path: &Path, _: bool) -> io::Result<File> {
    File::create_new(path)
}

#[cfg(unix)]
fn take_owner(file: &File, old: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    fchown(file, Some(old.uid()), Some(old.gid()))
}

#[cfg(not(unix))]
fn take_owner(_: &File, _: &Metadata) -> io::Result<()> {
    Ok(())
}
