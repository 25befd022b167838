//! Finds the fewest of a commit's changes whose undoing makes the target pass.

use hound_context::checkout::is_prose;
use hound_context::git::{Hunk, hunks, trace_back};
use hound_model::{Attempt, HunkPlace};

use super::VerifyError;
use super::attempt::Probe;
use super::workspace::Version;

const MAX_DIFF_LINES: usize = 200;

/// A file before and after the commit.
struct File {
    path: String,
    old: Option<Vec<u8>>,
    new: Option<Vec<u8>>,
}

/// One hunk, or without one the whole of a file that was added, removed or is no text.
#[derive(Clone)]
struct Change {
    file: usize,
    hunk: Option<Hunk>,
}

/// Changes whose undoing makes the target pass.
#[derive(Default)]
pub struct Undone {
    pub places: Vec<HunkPlace>,
    /// Those changes, each under a line that gives its place.
    pub diff: Vec<String>,
}

/// `found` has the smallest set so far at any time, and stays empty if undoing the whole commit does not pass.
pub fn minimise(probe: &Probe, commit: &str, parent: &str, found: &mut Undone) -> Result<(), VerifyError> {
    let files = changed_files(probe, commit, parent);
    let all: Vec<_> = files.iter().enumerate().flat_map(|(at, file)| file.changes(at)).collect();
    let passes = |undone: &[Change]| {
        let edits = files.iter().enumerate().filter_map(|(at, file)| file.undo(at, undone));
        let version =
            Version { commit: commit.to_owned(), edits: probe.held.iter().cloned().chain(edits).collect() };
        let passes = !undone.is_empty() && probe.on(&version, 0)?.0 == Attempt::Passed;
        if passes {
            let mut places: Vec<_> =
                undone.iter().map(|change| files[change.file].place(change, probe)).collect();
            let shown = undone.iter().zip(&places).flat_map(|(change, place)| {
                [format!("@@ {place}")].into_iter().chain(files[change.file].lines(change))
            });
            found.diff = shown.take(MAX_DIFF_LINES).collect();
            places.dedup_by(|next, last| {
                let touches = next.file == last.file && next.start <= last.end + 1;
                last.end = if touches { last.end.max(next.end) } else { last.end };
                touches
            });
            found.places = places;
        }
        Ok(passes)
    };
    let code: Vec<_> = all.iter().filter(|change| !is_prose(&files[change.file].path)).cloned().collect();
    smallest([code, all], passes).map(drop)
}

/// Delta debugging, from the first of `starts` that is `enough`: tries parts, then all but one part, then finer parts.
pub fn smallest<T: Clone>(
    starts: impl IntoIterator<Item = Vec<T>>,
    mut is_enough: impl FnMut(&[T]) -> Result<bool, VerifyError>,
) -> Result<Option<Vec<T>>, VerifyError> {
    let mut first_enough = |sets: &mut dyn Iterator<Item = Vec<T>>| {
        for set in sets {
            if is_enough(&set)? {
                return Ok(Some(set));
            }
        }
        Ok::<_, VerifyError>(None)
    };
    let Some(mut best) = first_enough(&mut starts.into_iter())? else { return Ok(None) };
    let mut parts = 2;
    while best.len() > 1 {
        let size = best.len().div_ceil(parts);
        let without = |start: usize| [&best[..start], &best[best.len().min(start + size)..]].concat();
        if let Some(part) = first_enough(&mut best.chunks(size).map(<[T]>::to_vec))? {
            (best, parts) = (part, 2);
        } else if let Some(rest) =
            first_enough(&mut (0..best.len()).step_by(size).filter(|_| parts > 2).map(without))?
        {
            (best, parts) = (rest, (parts - 1).max(2));
        } else if size == 1 {
            break;
        } else {
            parts *= 2;
        }
    }
    Ok(Some(best))
}

fn changed_files(probe: &Probe, commit: &str, parent: &str) -> Vec<File> {
    let trials = probe.trials;
    let changes = trials
        .commit(parent)
        .zip(trials.commit(commit))
        .and_then(|(old, new)| trials.repository.changes(&old, &new).ok());
    let mut paths: Vec<_> =
        changes.into_iter().flatten().flat_map(|change| [change.path, change.old_path]).collect();
    paths.sort();
    paths.dedup();
    paths.retain(|path| probe.held.iter().all(|(held, _)| held != path));
    let files = paths.into_iter().map(|path| File {
        old: trials.content(parent, &path),
        new: trials.content(commit, &path),
        path,
    });
    files.filter(|file| file.old != file.new).collect()
}

fn text(content: &Option<Vec<u8>>) -> Option<&str> {
    str::from_utf8(content.as_ref()?).ok().filter(|text| !text.contains('\0'))
}

impl File {
    fn changes(&self, file: usize) -> Vec<Change> {
        let hunks =
            text(&self.old).zip(text(&self.new)).map(|(old, new)| hunks(old, new)).unwrap_or_default();
        if hunks.is_empty() {
            vec![Change { file, hunk: None }]
        } else {
            hunks.into_iter().map(|hunk| Change { file, hunk: Some(hunk) }).collect()
        }
    }

    /// The file without those of `undone` that are its own, if any are.
    fn undo(&self, at: usize, undone: &[Change]) -> Option<(String, Option<Vec<u8>>)> {
        let own: Vec<_> = undone.iter().filter(|change| change.file == at).collect();
        if own.first()?.hunk.is_none() {
            return Some((self.path.clone(), self.old.clone()));
        }
        let [old, mut new] = [&self.old, &self.new]
            .map(|side| text(side).unwrap_or_default().split_inclusive('\n').collect::<Vec<_>>());
        let indexes = |lines: &std::ops::Range<u32>| lines.start as usize - 1..lines.end as usize - 1;
        for hunk in own.iter().rev().filter_map(|change| change.hunk.as_ref()) {
            new.splice(indexes(&hunk.new), old[indexes(&hunk.old)].iter().copied());
        }
        Some((self.path.clone(), Some(new.concat().into_bytes())))
    }

    fn lines(&self, change: &Change) -> Vec<String> {
        let Some(hunk) = &change.hunk else { return Vec::new() };
        let side = |mark: char, content, range: &std::ops::Range<u32>| {
            let lines =
                text(content).unwrap_or_default().lines().skip(range.start as usize - 1).take(range.len());
            lines.map(|line| format!("{mark}{line}")).collect::<Vec<_>>()
        };
        [side('-', &self.old, &hunk.old), side('+', &self.new, &hunk.new)].concat()
    }

    /// Later commits may have moved the lines.
    fn place(&self, change: &Change, probe: &Probe) -> HunkPlace {
        let (then, now) = (text(&self.new).unwrap_or_default(), probe.trials.content(probe.tip, &self.path));
        let lines = change.hunk.as_ref().map_or(1..then.lines().count() as u32 + 1, |hunk| hunk.new.clone());
        let since = hunks(text(&now).unwrap_or(then), then);
        let start = trace_back(&since, lines.start).unwrap_or_else(|rewritten| rewritten.old.start);
        let end = trace_back(&since, lines.start.max(lines.end - 1))
            .unwrap_or_else(|rewritten| rewritten.old.end - 1);
        HunkPlace { file: self.path.clone(), start, end: end.max(start) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_set_is_found_among_many() {
        for needed in [&[17][..], &[0, 39], &[3, 4, 22]] {
            let mut runs = 0;
            let is_enough = |set: &[i32]| {
                runs += 1;
                Ok(needed.iter().all(|one| set.contains(one)))
            };
            assert_eq!(smallest([(0..40).collect()], is_enough).unwrap().unwrap(), needed);
            assert!(needed.len() > 1 || runs <= 13, "{runs}");
        }
    }

    #[test]
    fn undoing_every_hunk_gives_the_old_file() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut text = || {
            (0..random.usize(0..12))
                .map(|_| ["a\n", "b\r\n", "\n", "c"][random.usize(..4)])
                .collect::<String>()
                .into_bytes()
        };
        for _ in 0..2000 {
            let file = File { path: String::new(), old: Some(text()), new: Some(text()) };
            assert_eq!(file.undo(0, &file.changes(0)).unwrap().1, file.old);
        }
    }
}
