//! The files that differ between two commits.

use std::collections::{BTreeMap, HashMap};

use super::{Absent, Commit, Id, Repository, Tree};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    /// Differs from `path` when the file was moved.
    pub old_path: String,
    /// `None` for an added file.
    pub old: Option<Id>,
    /// `None` for a deleted file.
    pub new: Option<Id>,
}

impl Repository {
    /// Reads no file's content, so it works in a blobless clone.
    pub fn changes(&self, before: &Commit, after: &Commit) -> Result<Vec<FileChange>, Absent> {
        let mut changes = self.differences(before, after, |tree| &tree.files)?;
        join_moves(&mut changes, |change| {
            change.old.as_deref().or(change.new.as_deref()).unwrap_or_default()
        });
        join_moves(&mut changes, |change| change.path.rsplit('/').next().unwrap_or_default());
        Ok(changes)
    }

    /// The symbolic links and submodules that differ, which [`Self::changes`] leaves out.
    pub fn changed_links(&self, before: &Commit, after: &Commit) -> Result<Vec<String>, Absent> {
        Ok(self
            .differences(before, after, |tree| &tree.links)?
            .into_iter()
            .map(|change| change.path)
            .collect())
    }

    fn differences(
        &self,
        before: &Commit,
        after: &Commit,
        entries: fn(&Tree) -> &BTreeMap<String, Id>,
    ) -> Result<Vec<FileChange>, Absent> {
        let mut changes = Vec::new();
        let mut pending = vec![(String::new(), Some(before.tree.clone()), Some(after.tree.clone()))];
        while let Some((prefix, old, new)) = pending.pop() {
            let load = |id: Option<Id>| id.map_or_else(|| Ok(Default::default()), |id| self.tree(&id));
            let (old, new) = (load(old)?, load(new)?);
            for (name, old, new) in differing(entries(&old), entries(&new)) {
                let path = format!("{prefix}{name}");
                changes.push(FileChange { old_path: path.clone(), path, old, new });
            }
            let directories = differing(&old.directories, &new.directories);
            pending.extend(directories.map(|(name, old, new)| (format!("{prefix}{name}/"), old, new)));
        }
        Ok(changes)
    }
}

fn differing<'a>(
    old: &'a BTreeMap<String, Id>,
    new: &'a BTreeMap<String, Id>,
) -> impl Iterator<Item = (&'a String, Option<Id>, Option<Id>)> {
    let changed = old.iter().filter(|(name, id)| new.get(*name) != Some(id));
    let added = new.iter().filter(|(name, _)| !old.contains_key(*name));
    let changed = changed.map(|(name, id)| (name, Some(id.clone()), new.get(name).cloned()));
    changed.chain(added.map(|(name, id)| (name, None, Some(id.clone()))))
}

/// Makes one move of a deletion and an addition that alone share a key.
fn join_moves(changes: &mut Vec<FileChange>, key: fn(&FileChange) -> &str) {
    let mut groups: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, change) in changes.iter().enumerate().filter(|(_, it)| it.old.is_none() || it.new.is_none()) {
        groups.entry(key(change)).or_default().push(at);
    }
    let pairs: Vec<[usize; 2]> = groups.into_values().filter_map(|group| group.try_into().ok()).collect();
    for [one, other] in pairs {
        let (deleted, added) = if changes[one].new.is_none() { (one, other) } else { (other, one) };
        if changes[deleted].new.is_none() && changes[added].old.is_none() {
            changes[added].old = changes[deleted].old.take();
            changes[added].old_path = changes[deleted].path.clone();
        }
    }
    changes.retain(|change| change.old.is_some() || change.new.is_some());
}
