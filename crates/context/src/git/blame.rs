//! The commit that last changed a line.
//!
//! libgit2's own blame knows no ignored revisions, and credits the newest commit with whatever a shallow or
//! partial clone lacks.

use std::rc::Rc;

use super::{Absent, Commit, Id, Repository, hunks, trace_back};

pub const MAX_BLAME_COMMITS: usize = 2000;

/// The commits in `.git-blame-ignore-revs`.
#[derive(Default)]
pub struct IgnoredCommits(Vec<String>);

impl IgnoredCommits {
    pub fn parse(text: &str) -> Self {
        let names = text.lines().filter_map(|line| line.split('#').next()?.split_whitespace().next());
        Self(names.filter(|name| name.len() >= 7).map(str::to_ascii_lowercase).collect())
    }

    pub fn contains(&self, commit: &Commit) -> bool {
        self.0.iter().any(|name| commit.id.starts_with(name))
    }
}

/// A line as one commit has it.
struct Spot {
    commit: Rc<Commit>,
    path: String,
    blob: Id,
    line: u32,
}

impl Repository {
    /// `TooLarge` also stands for a line that is older than [`MAX_BLAME_COMMITS`].
    pub fn blame(
        &self,
        head: &Rc<Commit>,
        path: &str,
        line: u32,
        ignored: &IgnoredCommits,
    ) -> Result<Rc<Commit>, Absent> {
        let blob = self.file_at(head, path)?.ok_or(Absent::NotFetched)?;
        let mut spot = Spot { commit: head.clone(), path: path.to_owned(), blob, line };
        for _ in 0..MAX_BLAME_COMMITS {
            match self.inherited(&spot, ignored.contains(&spot.commit))? {
                Some(earlier) => spot = earlier,
                None => return Ok(spot.commit),
            }
        }
        Err(Absent::TooLarge)
    }

    /// The same line in the first parent that has it. With `loosely`, the line that it replaced will do.
    fn inherited(&self, spot: &Spot, loosely: bool) -> Result<Option<Spot>, Absent> {
        for parent in &spot.commit.parents {
            let commit = self.commit(parent).ok_or(Absent::NotFetched)?;
            let Some((path, blob)) = self.earlier_file(&commit, spot)? else { continue };
            let line = if blob == spot.blob {
                Some(spot.line)
            } else {
                let (old, new) = (self.blob(&blob)?, self.blob(&spot.blob)?);
                let replaced =
                    |hunk: &super::Hunk| hunk.counterpart(&old, &new, spot.line).filter(|_| loosely);
                trace_back(&hunks(&old, &new), spot.line).map_or_else(replaced, Some)
            };
            if let Some(line) = line {
                return Ok(Some(Spot { commit, path, blob, line }));
            }
        }
        Ok(None)
    }

    fn earlier_file(&self, parent: &Commit, spot: &Spot) -> Result<Option<(String, Id)>, Absent> {
        if let Some(blob) = self.file_at(parent, &spot.path)? {
            return Ok(Some((spot.path.clone(), blob)));
        }
        let moved = self.changes(parent, &spot.commit)?.into_iter().find(|change| change.path == spot.path);
        Ok(moved.and_then(|change| Some((change.old_path, change.old?))))
    }
}
