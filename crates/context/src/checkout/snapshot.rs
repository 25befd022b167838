//! The tracked files as the failed run saw them. Every read of a project file goes through here.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::outline::{self, Definition};
use crate::git::{Absent, Commit, Repository};

pub struct Snapshot {
    pub repository: Rc<Repository>,
    pub head: Rc<Commit>,
    /// The files on disk count, with their uncommitted changes.
    pub is_checked_out: bool,
    /// Sorted.
    files: Vec<String>,
    /// Positions in `files`, by [`key`].
    by_stem: HashMap<String, Vec<usize>>,
    texts: RefCell<HashMap<String, Result<Rc<Text>, Absent>>>,
    unread: RefCell<BTreeMap<String, Absent>>,
}

#[derive(Default)]
pub struct Text {
    pub content: String,
    line_starts: OnceCell<Vec<usize>>,
    definitions: OnceCell<Vec<Definition>>,
    docstrings: OnceCell<Vec<RangeInclusive<u32>>>,
}

impl Text {
    pub fn new(content: String) -> Rc<Self> {
        Rc::new(Self { content, ..Self::default() })
    }

    /// Counted from 1.
    pub fn line(&self, number: u32) -> Option<&str> {
        self.lines(number..number.saturating_add(1)).next()
    }

    pub fn lines(&self, numbers: std::ops::Range<u32>) -> impl Iterator<Item = &str> {
        let ends = || memchr::memchr_iter(b'\n', self.content.as_bytes()).map(|at| at + 1);
        let starts = self.line_starts.get_or_init(|| [0].into_iter().chain(ends()).collect());
        let start = (numbers.start as usize).checked_sub(1).and_then(|index| starts.get(index));
        start.map_or("", |&start| &self.content[start..]).lines().take(numbers.len())
    }

    pub fn definitions(&self) -> &[Definition] {
        self.definitions.get_or_init(|| outline::definitions(&self.content))
    }

    pub fn docstrings(&self) -> &[RangeInclusive<u32>] {
        self.docstrings.get_or_init(|| outline::docstrings(&self.content))
    }

    pub fn definition(&self, name: &str) -> Option<&Definition> {
        self.definitions().iter().find(|it| it.name == name)
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn directory(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

/// The file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn key(path: &str) -> String {
    stem(path).to_ascii_lowercase()
}

impl Snapshot {
    pub fn new(repository: Rc<Repository>, head: Rc<Commit>, is_checked_out: bool) -> Result<Self, Absent> {
        // The index is quicker to read than the trees, and knows the files that are only staged.
        let indexed = is_checked_out.then(|| repository.indexed().ok()).flatten().filter(|it| !it.is_empty());
        let mut files = indexed.map_or_else(|| repository.files_at(&head), Ok)?;
        files.sort_unstable();
        files.dedup();
        let mut by_stem: HashMap<_, Vec<_>> = HashMap::with_capacity(files.len());
        for (at, path) in files.iter().enumerate() {
            by_stem.entry(key(path)).or_default().push(at);
        }
        let (texts, unread) = Default::default();
        Ok(Self { repository, head, is_checked_out, files, by_stem, texts, unread })
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str)
    }

    pub fn tracks(&self, path: &str) -> bool {
        self.files.binary_search_by(|file| file.as_str().cmp(path)).is_ok()
    }

    /// The files whose [`stem`] is that of `name`, in any case.
    pub fn with_stem(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.by_stem.get(&key(name)).into_iter().flatten().map(|&at| self.files[at].as_str())
    }

    /// The files directly in a directory.
    pub fn in_directory(&self, name: &str) -> Vec<&str> {
        let prefix = if name.is_empty() { String::new() } else { format!("{name}/") };
        let below =
            self.files[self.files.partition_point(|file| *file < prefix)..].iter().map(String::as_str);
        below.take_while(|file| file.starts_with(&prefix)).filter(|file| directory(file) == name).collect()
    }

    /// `None` for a file that Git does not track, and for one that [`Self::take_unread`] will name.
    pub fn text(&self, path: &str) -> Option<Rc<Text>> {
        if !self.tracks(path) {
            return None;
        }
        let text = self.texts.borrow_mut().entry(path.to_owned()).or_insert_with(|| self.read(path)).clone();
        text.inspect_err(|&why| _ = self.unread.borrow_mut().insert(path.to_owned(), why)).ok()
    }

    fn read(&self, path: &str) -> Result<Rc<Text>, Absent> {
        let committed = || match self.repository.file_at(&self.head, path)? {
            Some(blob) => self.repository.blob(&blob),
            None => Ok(String::new()),
        };
        let on_disk = self.is_checked_out.then(|| self.repository.working_file(path)).flatten();
        on_disk.unwrap_or_else(committed).map(Text::new)
    }

    /// The files that were asked for in vain since the last call.
    pub fn take_unread(&self) -> BTreeMap<String, Absent> {
        self.unread.take()
    }
}
