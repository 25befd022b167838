//! Opens the files that clients name, and only those under the log root.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hound_context::sidecar::{self, Sidecar, SidecarError};
use serde_json::Value;

use super::error::{ApiError, Code};

/// `root` is canonical. A link is followed as long as it ends inside.
pub fn open(root: &Path, name: &str) -> Result<File, ApiError> {
    let path = resolve(root, &root.join(name), name)?;
    let file = open_file(&path).map_err(|error| unreadable(name, &error))?;
    // A link may have taken the place of a part of the path meanwhile.
    if resolve(root, &path, name)? != path
        || !is_same(&file, &path).map_err(|error| unreadable(name, &error))?
    {
        return Err(Code::InvalidInput.because(format!("{name}: changed while it was being opened")));
    }
    Ok(file)
}

/// The context file beside the log, or a warning if it cannot be used. One that hides an exit code is an error.
pub fn sidecar(root: &Path, name: &str) -> Result<(Option<Value>, Option<String>), ApiError> {
    let Some(path) = sidecar::beside(&root.join(name)) else { return Ok((None, None)) };
    let name = path.strip_prefix(root).unwrap_or(&path).display().to_string();
    let file = match open(root, &name) {
        Ok(file) => file,
        Err(error) => return Ok((None, Some(format!("{}, so it is not used as context", error.message)))),
    };
    // From the file that was checked, whatever the path leads to by now.
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file.take(2 << 20));
    let read = |_| serde_json::from_reader(io::BufReader::new(text)).map_err(SidecarError::Syntax);
    match Sidecar::load_if_one(&path).and_then(|found| found.map(read).transpose()) {
        Ok(document) => Ok((document, None)),
        Err(error @ SidecarError::HidesExitCode(_)) => {
            Err(Code::InvalidInput.because(format!("{name}: {error}")))
        }
        Err(error) => Ok((None, Some(format!("{name} is not used as context, since it {error}")))),
    }
}

fn resolve(root: &Path, path: &Path, name: &str) -> Result<PathBuf, ApiError> {
    let outside = || Code::InvalidInput.because(format!("{name}: leads out of the log root"));
    match path.canonicalize() {
        Ok(path) if !path.starts_with(root) => Err(outside()),
        Ok(path) if path.is_file() => Ok(path),
        Ok(_) => Err(Code::InvalidInput.because(format!("{name}: is not a file"))),
        Err(error) => {
            // The answer must not tell which files exist outside.
            let nearest = path.ancestors().find_map(|it| it.canonicalize().ok());
            Err(if nearest.is_some_and(|nearest| !nearest.starts_with(root)) {
                outside()
            } else {
                unreadable(name, &error)
            })
        }
    }
}

fn unreadable(name: &str, error: &io::Error) -> ApiError {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => {
            Code::LogNotFound.because(format!("{name}: is not in the log root"))
        }
        _ => Code::InvalidInput.because(format!("{name}: cannot be read: {error}")),
    }
}

/// Does not wait, should the file have become a pipe.
fn open_file(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        nix::libc::O_NONBLOCK | nix::libc::O_NOFOLLOW,
    );
    options.read(true).open(path)
}

#[cfg(unix)]
fn is_same(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    let (opened, named) = (file.metadata()?, path.symlink_metadata()?);
    Ok(opened.is_file() && (opened.dev(), opened.ino()) == (named.dev(), named.ino()))
}

#[cfg(not(unix))]
fn is_same(file: &File, path: &Path) -> io::Result<bool> {
    Ok(file.metadata()?.created().ok() == path.symlink_metadata()?.created().ok())
}
