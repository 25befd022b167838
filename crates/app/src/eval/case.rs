//! Writes a case in the form that `evaluate` reads.

use std::path::Path;
use std::{fs, io};

use hound_util::atomic::Draft;
use serde::Serialize;
use serde_json::Value;

#[derive(Debug, Serialize)]
pub struct Case {
    /// Its folder.
    pub name: String,
    /// The run was green.
    pub passed: bool,
    pub labels: Value,
    pub log: String,
}

impl Case {
    pub fn write(&self, root: &Path) -> io::Result<()> {
        let directory = root.join(&self.name);
        let (log, stale) = if self.passed { ("pass.log", "fail.log") } else { ("fail.log", "pass.log") };
        let labels = format!("{:#}\n", self.labels);
        let labels = Draft::holding(&directory.join("labels.json"), labels.as_bytes())?;
        let log = Draft::holding(&directory.join(log), self.log.as_bytes())?;
        if directory.join(stale).exists() {
            fs::remove_file(directory.join(stale))?;
        }
        // It is the log that makes a folder a case.
        labels.commit().and_then(|_| log.commit()).map(drop)
    }
}
