//! Commits and trees, parsed from their stored form so that both backends share one reading.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Absent, Id, MAX_FILE_BYTES, Repository, is_regular};

const DIRECTORY: u32 = 0o040_000;
/// Trees that are kept parsed. A long blame would otherwise keep every version of every directory.
const CACHED_TREES: usize = 512;

#[derive(Debug, Default)]
pub struct Commit {
    pub id: Id,
    pub tree: Id,
    /// As recorded, including those that a shallow clone lacks.
    pub parents: Vec<Id>,
    pub author: String,
    /// Seconds since 1970.
    pub author_time: i64,
    pub summary: String,
}

#[derive(Default)]
pub(super) struct Tree {
    pub files: BTreeMap<String, Id>,
    pub directories: BTreeMap<String, Id>,
    /// Symbolic links and submodules.
    pub links: BTreeMap<String, Id>,
}

impl Commit {
    fn parse(id: &str, bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        let (headers, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let values = |name: &'static str| headers.lines().filter_map(move |line| line.strip_prefix(name));
        let author = values("author ").next()?;
        let time = author.rsplit(' ').nth(1).and_then(|seconds| seconds.parse().ok());
        Some(Self {
            id: id.to_owned(),
            tree: values("tree ").next()?.to_owned(),
            parents: values("parent ").map(str::to_owned).collect(),
            author: author.split('<').next()?.trim().to_owned(),
            author_time: time.unwrap_or_default(),
            summary: message.trim_start().lines().next().unwrap_or_default().to_owned(),
        })
    }
}

impl Tree {
    /// Each entry is `<octal mode> <name>\0<id>`.
    fn parse(mut bytes: &[u8], id_bytes: usize) -> Option<Self> {
        let mut tree = Self::default();
        while !bytes.is_empty() {
            let end = memchr::memchr(0, bytes)?;
            let (header, id) = (&bytes[..end], bytes.get(end + 1..end + 1 + id_bytes)?);
            bytes = &bytes[end + 1 + id_bytes..];
            let Some((mode, name)) = str::from_utf8(header).ok().and_then(|it| it.split_once(' ')) else {
                continue;
            };
            match u32::from_str_radix(mode, 8).ok()? {
                DIRECTORY => tree.directories.insert(name.to_owned(), hex::encode(id)),
                mode if is_regular(mode) => tree.files.insert(name.to_owned(), hex::encode(id)),
                _ => tree.links.insert(name.to_owned(), hex::encode(id)),
            };
        }
        Some(tree)
    }
}

impl Repository {
    /// `None` past the end of a shallow clone.
    pub fn commit(&self, id: &str) -> Option<Rc<Commit>> {
        let read = || {
            let mut commit = Commit::parse(id, &self.backend.object(id, MAX_FILE_BYTES).ok()?)?;
            if let Some(mut redactor) = self.redactor.clone() {
                commit.summary = redactor.scrub(&commit.summary);
            }
            Some(Rc::new(commit))
        };
        self.commits.borrow_mut().entry(id.to_owned()).or_insert_with(read).clone()
    }

    pub(super) fn tree(&self, id: &str) -> Result<Rc<Tree>, Absent> {
        let mut trees = self.trees.borrow_mut();
        if let Some(tree) = trees.get(id) {
            return Ok(tree.clone());
        }
        let bytes = self.backend.object(id, MAX_FILE_BYTES)?;
        let tree = Rc::new(Tree::parse(&bytes, id.len() / 2).ok_or(Absent::NotFetched)?);
        if trees.len() >= CACHED_TREES {
            trees.clear();
        }
        trees.insert(id.to_owned(), tree.clone());
        Ok(tree)
    }

    /// The blob of the regular file that `commit` has at `path`.
    pub fn file_at(&self, commit: &Commit, path: &str) -> Result<Option<Id>, Absent> {
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
        let mut tree = self.tree(&commit.tree)?;
        for part in directory.split_terminator('/') {
            let Some(id) = tree.directories.get(part) else { return Ok(None) };
            tree = self.tree(id)?;
        }
        Ok(tree.files.get(name).cloned())
    }

    /// The paths of a commit's regular files.
    pub fn files_at(&self, commit: &Commit) -> Result<Vec<String>, Absent> {
        let (mut files, mut pending) = (Vec::new(), vec![(String::new(), commit.tree.clone())]);
        while let Some((prefix, id)) = pending.pop() {
            let tree = self.tree(&id)?;
            files.extend(tree.files.keys().map(|name| format!("{prefix}{name}")));
            pending
                .extend(tree.directories.iter().map(|(name, id)| (format!("{prefix}{name}/"), id.clone())));
        }
        Ok(files)
    }
}
