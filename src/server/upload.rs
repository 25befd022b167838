//! What `hound client submit` sends: a redacted copy of a file or a folder, so that no secret leaves this machine.
//!
//! The server redacts too, but too late for a proxy's buffers, and it does not know the secrets of the client's
//! environment.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use hound_context::sidecar::{self, Sidecar, SidecarError};
use hound_ingest as ingest;
use hound_ingest::unpack::{ReadWith, Stream};
use hound_ingest::{Input, InputError, Opened};
use hound_redact::Redactor;
use hound_util::sort::Order;

use super::error::{ApiError, Code};
use super::pack::Packer;

/// The most that any server takes.
const MAX_MIB: u32 = 512;

/// A gzip file, or a zip file for an archive or a folder. `-` is standard input.
pub fn redacted_copy(path: &Path, redactor: Redactor, has_exit_code: bool) -> anyhow::Result<Vec<u8>> {
    let (name, mut packer) = (path.display().to_string(), Packer::new(redactor, MAX_MIB));
    let packed = if path == "-" {
        packer.pack("stdin", Box::new(io::stdin()), has_exit_code)
    } else if path.is_dir() {
        packer.zip(&name, members(path)?.into_iter().map(|(member, source)| (member, source.open())))
    } else {
        packer.pack(&name, Box::new(File::open(path).with_context(|| name.clone())?), has_exit_code)
    };
    packed.map_err(|ApiError { code, message, .. }| match code {
        Code::ArtifactTooLarge => {
            anyhow!("{name}: is larger than any server takes, {MAX_MIB} MiB compressed")
        }
        _ => anyhow!(message),
    })
}

enum Member {
    File(PathBuf),
    /// Lies in an archive, or is joined from a job's steps.
    Opened(Opened),
}

/// Only what `hound analyze` would read there, so that a key file that lies beside the logs stays where it is.
fn members(folder: &Path) -> anyhow::Result<Vec<(String, Member)>> {
    let mut found = ingest::discover(&[folder.to_owned()]).swap_remove(0);
    found.name_from(folder);
    if let Some(bad) =
        found.rejected.iter().find(|rejected| !matches!(rejected.error, InputError::Skipped(_)))
    {
        bail!("{}: {}", bad.name, bad.error);
    }
    let mut members = Vec::new();
    for input in found.inputs {
        add(input, &mut members)?;
    }
    // A log and its report may share a context file.
    members.order_by(|(one, _), (other, _)| one.cmp(other));
    members.dedup_by(|(one, _), (other, _)| one == other);
    ensure!(!members.is_empty(), "{}: {}", folder.display(), InputError::NothingInside);
    Ok(members)
}

fn add(input: Input, members: &mut Vec<(String, Member)>) -> anyhow::Result<()> {
    let (name, path) = (input.name.replace('\\', "/"), input.path().map(Path::to_owned));
    match (input.open(&Arc::default()), path) {
        (Err(InputError::Skipped(_)), _) => {}
        // The server says what is wrong with it, unless its exit code makes it a command's log.
        (_, Some(path)) => {
            if let Some(context) = sidecar::beside(&path).filter(|context| is_context_file(context)) {
                let file_name = context.file_name().unwrap_or_default().to_string_lossy();
                let folder = &name[..name.rfind('/').map_or(0, |slash| slash + 1)];
                members.push((format!("{folder}{file_name}"), Member::File(context.clone())));
            }
            members.push((name, Member::File(path)));
        }
        (Ok(opened), None) => members.push((name, Member::Opened(opened))),
        (Err(error), None) => bail!("{name}: {error}"),
    }
    Ok(())
}

fn is_context_file(path: &Path) -> bool {
    matches!(Sidecar::load_if_one(path), Ok(Some(_)) | Err(SidecarError::HidesExitCode(_)))
}

impl Member {
    fn open(self) -> io::Result<Stream> {
        let Opened { mut reader, damage, .. } = match self {
            Self::File(path) => return Ok(Box::new(File::open(path)?)),
            Self::Opened(opened) => opened,
        };
        // Its reader hides damage by ending early, and packed anew it would look whole.
        Ok(Box::new(ReadWith(move |buffer: &mut [u8]| match reader.read(buffer)? {
            0 => damage.warning().map_or(Ok(0), |why| Err(io::Error::other(why))),
            read => Ok(read),
        })))
    }
}
