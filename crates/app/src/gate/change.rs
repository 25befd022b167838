//! The lines that a candidate adds or edits, as `git diff baseline...candidate` shows them.

use std::collections::{BTreeMap, HashMap};

use hound_context::git::{self, Absent, Commit, FileChange, MAX_FILE_MIB, Repository};
use hound_history::gate::{Change, ChangedFile};
use hound_util::sort::Order;

/// Like Git, a file that shares half its text with a deleted one is taken for that file, moved.
const MOVED_SHARE: f64 = 0.5;
/// Deleted times added files. Git's own limit.
const MAX_MOVE_PAIRS: usize = 1_000_000;

/// With `working`, uncommitted edits count too, since the reports were made of them.
pub fn read(
    repository: &Repository,
    base: &Commit,
    head: &Commit,
    working: bool,
    notes: &mut Vec<String>,
) -> Change {
    match changed_files(repository, base, head, working, notes) {
        Ok(files) => Change { files, unknown: None },
        Err(why) => Change { files: BTreeMap::new(), unknown: Some(why) },
    }
}

struct Version {
    path: String,
    text: String,
}

fn changed_files(
    repository: &Repository,
    base: &Commit,
    head: &Commit,
    working: bool,
    notes: &mut Vec<String>,
) -> Result<BTreeMap<String, ChangedFile>, String> {
    let partial = || "this partial clone lacks some files; clone without --filter".to_owned();
    let start = repository.merge_base(base, head).ok_or(
        "it shares no commit with the candidate here; in a shallow clone, run `git fetch --unshallow`",
    )?;
    let changes = repository.changes(&start, head).map_err(|_| partial())?;
    let mut paths: Vec<_> =
        changes.into_iter().flat_map(|FileChange { path, old_path, .. }| [path, old_path]).collect();
    let mut edited =
        if working { repository.touched().map_err(|error| error.to_string())? } else { Vec::new() };
    edited.sort_unstable();
    paths.extend(edited.iter().cloned());
    paths.sort_unstable();
    paths.dedup();

    let (mut files, mut deleted, mut added) = (BTreeMap::new(), Vec::new(), Vec::new());
    for path in paths {
        let at = |commit| repository.file_at(commit, &path)?.map(|id| repository.blob(&id)).transpose();
        let new = if edited.binary_search(&path).is_ok() {
            repository.working_file(&path).transpose()
        } else {
            at(head)
        };
        match at(&start).and_then(|old| Ok((old, new?))) {
            Ok((Some(old), Some(new))) if old != new => {
                drop(files.insert(path.clone(), difference(path, &old, &new)))
            }
            Ok((Some(text), None)) => deleted.push(Version { path, text }),
            Ok((None, Some(text))) => added.push(Version { path, text }),
            Ok(_) => {}
            Err(Absent::TooLarge) => notes
                .push(format!("{path} is above {MAX_FILE_MIB} MiB, so its changed lines are not counted")),
            Err(Absent::NotFetched) => return Err(partial()),
        }
    }
    if deleted.len().saturating_mul(added.len()) > MAX_MOVE_PAIRS {
        notes.push(
            "too many files were deleted and added to look for moves, so each added file counts in full"
                .to_owned(),
        );
        deleted.clear();
    }
    for (new, old) in added.iter().zip(origins(&deleted, &added)) {
        let (old_path, old_text) = old.map_or((&new.path, ""), |old| (&old.path, &old.text));
        files.insert(new.path.clone(), difference(old_path.clone(), old_text, &new.text));
    }
    Ok(files)
}

fn difference(old_path: String, old: &str, new: &str) -> ChangedFile {
    let lines: Vec<u32> = git::hunks(old, new).into_iter().flat_map(|hunk| hunk.new).collect();
    let blank = (1..)
        .zip(new.lines())
        .filter(|(number, text)| text.trim().is_empty() && lines.binary_search(number).is_ok());
    ChangedFile { old_path, blank: blank.map(|(number, _)| number).collect(), lines }
}

/// For each added file, the deleted one that it was. The likest pairs are made first.
fn origins<'a>(deleted: &'a [Version], added: &[Version]) -> Vec<Option<&'a Version>> {
    let mut holders: HashMap<&str, Vec<(usize, usize)>> = HashMap::new();
    for (at, old) in deleted.iter().enumerate() {
        bytes_by_line(&old.text)
            .into_iter()
            .for_each(|(line, bytes)| holders.entry(line).or_default().push((at, bytes)));
    }
    let mut pairs = Vec::new();
    for (to, new) in added.iter().enumerate().filter(|_| !deleted.is_empty()) {
        let mut shared = vec![0; deleted.len()];
        for (line, bytes) in bytes_by_line(&new.text) {
            holders.get(line).into_iter().flatten().for_each(|&(from, held)| shared[from] += held.min(bytes));
        }
        let share = |(from, bytes): (usize, usize)| {
            (bytes as f64 / deleted[from].text.len().max(new.text.len()) as f64, from, to)
        };
        pairs.extend(shared.into_iter().enumerate().map(share).filter(|pair| pair.0 >= MOVED_SHARE));
    }
    pairs.order_by(|one, other| other.0.total_cmp(&one.0));
    let (mut origins, mut taken) = (vec![None; added.len()], vec![false; deleted.len()]);
    for (_, from, to) in pairs {
        if origins[to].is_none() && !taken[from] {
            (origins[to], taken[from]) = (Some(&deleted[from]), true);
        }
    }
    origins
}

fn bytes_by_line(text: &str) -> HashMap<&str, usize> {
    let mut bytes = HashMap::new();
    text.split_inclusive('\n')
        .for_each(|line| *bytes.entry(line.trim_end_matches(['\r', '\n'])).or_default() += line.len());
    bytes
}
