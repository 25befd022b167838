//! `hound_read_log`

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::ensure;
use hound_app::logs::log_range;
use hound_app::render::count;
use hound_context::config::Config;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Effect, Tool, Workspace, number};

const USUAL_LINES: u64 = 100;
/// More than the largest budget can hold, so that lines which cannot be shown are not redacted in vain.
const MAX_LINES: u64 = 20_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadLog {
    /// A run's log_file, or any other log; a member of a zip file is archive.zip/member
    log_path: PathBuf,
    /// The first line, counted from 1 as in a digest
    #[serde(default = "number::<1>")]
    #[schemars(range(min = 1))]
    start_line: u32,
    /// The last line; by default, 100 lines are read
    #[schemars(range(min = 1))]
    end_line: Option<u32>,
    /// The size of the text
    #[serde(default = "number::<16_000>")]
    #[schemars(range(min = 256, max = 40_000))]
    max_bytes: u32,
}

impl Tool for ReadLog {
    const NAME: &str = "hound_read_log";
    const DESCRIPTION: &str = "Read numbered lines of a log, without secrets, colour codes and timestamps. \
        Gives total_lines, and next_line when more follow.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, workspace: &Workspace, _: &AtomicBool) -> anyhow::Result<Value> {
        let (log, start) = (workspace.admit_log(&self.log_path)?, u64::from(self.start_line));
        let end = self.end_line.map_or(start + USUAL_LINES - 1, u64::from).min(start + MAX_LINES);
        ensure!(start <= end, "end_line is before start_line");

        // The log may belong to another project than the working directory's.
        let folder = log.ancestors().skip(1).find(|it| it.is_dir() && workspace.admit(it).is_ok());
        let mut config = workspace.config()?;
        if let Some(folder) = folder {
            config.files.extend(Config::load(None, &workspace.project(folder)?)?.files);
        }
        let policy = config.redaction_policy()?;

        let range = log_range::read(&log, start..=end, self.max_bytes as usize, &policy)?;
        let total = range.total_lines;
        ensure!(start <= total.max(1), "{} has only {}", log.display(), count(total as usize, "line"));
        let full = range.first_omitted.map(|line| format!("the lines from {line} on did not fit max_bytes"));
        Ok(json!({
            "text": range.text,
            "total_lines": total,
            "next_line": range.first_omitted.or((end < total).then_some(end + 1)),
            "warnings": full.into_iter().chain(range.warning).collect::<Vec<_>>(),
        }))
    }
}
