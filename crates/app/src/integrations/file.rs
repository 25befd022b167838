//! Reads and replaces another program's file, keeping its links, its owner and its permissions.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use hound_util::atomic::Draft;

/// Claude Code keeps its history in the same file.
const MAX_MIB: u64 = 256;

/// `None` if there is no such file.
pub fn read(path: &Path) -> io::Result<Option<String>> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
        Ok(it) if !it.is_file() => Err(io::Error::other("it is not a file")),
        Ok(it) if it.len() > MAX_MIB << 20 => {
            Err(io::Error::other(format!("it is larger than {MAX_MIB} MiB")))
        }
        Ok(_) => {
            let mut text = String::new();
            File::open(path)?.read_to_string(&mut text).map(|_| Some(text))
        }
    }
}

/// A reader sees the old text or the new, even after a crash.
pub fn replace(path: &Path, text: &str, is_private: bool) -> io::Result<()> {
    let draft = Draft::new(path, is_private)?;
    draft.file().write_all(text.as_bytes())?;
    draft.inherit()?;
    draft.commit().map(drop)
}
