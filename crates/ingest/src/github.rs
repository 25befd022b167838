//! The layout of a GitHub Actions logs archive, packed or unpacked.
//!
//! A job has a whole log, `<ordinal>_<job>.txt`, and a folder of step logs, `<job>/<number>_<step>.txt`.
//! Either may be missing, and the same lines must not be read twice.

use std::collections::{BTreeMap, HashSet};

use hound_util::sort::Order;

use super::input::{Input, Part};
use super::select::Hint;
use super::stream::Budget;

/// A file in a directory or archive.
pub struct Entry {
    /// The name to show.
    pub name: String,
    pub part: Part,
}

/// Makes inputs of the files, in the order of their names, with one log for each GitHub job.
pub fn arrange(entries: Vec<Entry>, budget: &dyn Fn() -> Budget) -> Vec<Input> {
    let layout = Layout::of(&entries);
    let mut inputs = Vec::new();
    let mut steps: BTreeMap<String, Vec<(i64, Part)>> = BTreeMap::new();
    for Entry { name, part } in entries {
        match layout.role(&name) {
            Role::Repeat => {}
            Role::Step(number) => steps.entry(split(&name).0.to_owned()).or_default().push((number, part)),
            Role::Single => {
                let hint = Hint::of(split(&name).1);
                inputs.push(Input { name, hint, named: false, parts: vec![part], budget: budget() });
            }
        }
    }
    for (name, mut parts) in steps {
        parts.order_by_key(|(number, _)| *number);
        let parts = parts.into_iter().map(|(_, part)| part).collect();
        inputs.push(Input { name, hint: Hint::Log, named: false, parts, budget: budget() });
    }
    inputs.order_by(|a, b| a.name.cmp(&b.name));
    inputs
}

enum Role {
    Single,
    Step(i64),
    Repeat,
}

#[derive(Default)]
struct Layout {
    /// Jobs that have a whole log, and whether its ordinal is negative.
    whole_logs: HashSet<(JobKey, bool)>,
    /// Folders that begin with GitHub's first step.
    job_folders: HashSet<String>,
}

/// The directory that holds a job's files, and the job's name.
type JobKey = (String, String);

impl Layout {
    fn of(entries: &[Entry]) -> Self {
        let mut layout = Self::default();
        for entry in entries {
            let (folder, file) = split(&entry.name);
            match numbered(file) {
                Some((_, "Set up job")) => _ = layout.job_folders.insert(folder.to_owned()),
                Some((ordinal, job)) => _ = layout.whole_logs.insert((job_key(folder, job), ordinal < 0)),
                None => {}
            }
        }
        layout
    }

    fn role(&self, name: &str) -> Role {
        let (folder, file) = split(name);
        let number = numbered(file);
        if number.is_none() && file != "system.txt" {
            return Role::Single;
        }
        let (parent, job) = split(folder);
        let has_whole_log = |negative| self.whole_logs.contains(&(job_key(parent, job), negative));
        if has_whole_log(false) || has_whole_log(true) {
            return Role::Repeat;
        }
        match number {
            Some((number, _)) if self.job_folders.contains(folder) => Role::Step(number),
            None if self.job_folders.contains(folder) => Role::Repeat,
            // The negative ordinal is the older name for the same log.
            Some((..0, job)) if self.whole_logs.contains(&(job_key(folder, job), false)) => Role::Repeat,
            _ => Role::Single,
        }
    }
}

fn job_key(directory: &str, job: &str) -> JobKey {
    // Unpacking on Windows drops the spaces and dots that end a folder's name.
    (directory.to_owned(), job.trim_end_matches([' ', '.']).to_owned())
}

fn split(name: &str) -> (&str, &str) {
    name.rsplit_once(['/', std::path::MAIN_SEPARATOR]).unwrap_or(("", name))
}

/// Splits `<number>_<name>.txt`.
fn numbered(file: &str) -> Option<(i64, &str)> {
    let (number, name) = file.strip_suffix(".txt")?.split_once('_')?;
    Some((number.parse().ok()?, name))
}
