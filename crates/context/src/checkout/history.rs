//! What each commit of the change did, read as far as it is asked for and once for all runs.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use hound_model::BaseSource;

use super::base::Base;
use super::snapshot::{Snapshot, Text};
use crate::git::{Absent, Commit, FileChange, Hunk, Id, IgnoredCommits, MAX_FILE_MIB, hunks};

const MAX_COMMITS: usize = 250;
const MAX_EDITS: usize = 2000;
const MAX_EDITS_MIB: usize = 64;
const IGNORED_COMMITS_FILE: &str = ".git-blame-ignore-revs";
/// Stands for the blob of a file on disk.
const ON_DISK: &str = "";

pub const SHALLOW: &str = "this clone's history is cut off, so earlier commits cannot be suspects; \
     run `git fetch --unshallow`, or check out with fetch-depth: 0 on GitHub or GIT_DEPTH: 0 on GitLab";
pub const PARTIAL: &str = "this partial clone lacks file contents, which Hound does not download; \
     run `git fetch --refetch --no-filter`, or clone without --filter";

pub struct History {
    pub base: Base,
    /// Newest first. A merge has no step, since its changes belong to the commits that it merges.
    pub steps: Vec<Step>,
    pub ignored: IgnoredCommits,
    notes: Vec<String>,
    /// How many edits and bytes were read.
    spent: Cell<(usize, usize)>,
    is_over_budget: Cell<bool>,
    lacks_contents: Cell<bool>,
    has_large_file: Cell<bool>,
}

pub struct Step {
    /// `None` for the uncommitted changes.
    pub commit: Option<Rc<Commit>>,
    pub files: Vec<ChangedFile>,
}

pub struct ChangedFile {
    pub change: FileChange,
    edit: OnceCell<Option<Edit>>,
}

pub struct Edit {
    pub old: Rc<Text>,
    pub new: Rc<Text>,
    hunks: OnceCell<Vec<Hunk>>,
}

impl Edit {
    pub fn hunks(&self) -> &[Hunk] {
        self.hunks.get_or_init(|| hunks(&self.old.content, &self.new.content))
    }
}

impl Step {
    fn new(commit: Option<Rc<Commit>>, changes: Vec<FileChange>) -> Self {
        Self {
            commit,
            files: changes.into_iter().map(|change| ChangedFile { change, edit: OnceCell::new() }).collect(),
        }
    }
}

impl History {
    pub fn read(snapshot: &Snapshot, base: Base, notes: Vec<String>) -> Self {
        let ignored = snapshot.text(IGNORED_COMMITS_FILE).map(|text| IgnoredCommits::parse(&text.content));
        let mut history = Self {
            base,
            steps: Vec::new(),
            ignored: ignored.unwrap_or_default(),
            notes,
            spent: Cell::default(),
            is_over_budget: Cell::default(),
            lacks_contents: Cell::default(),
            has_large_file: Cell::default(),
        };
        if snapshot.is_checked_out {
            history.add_uncommitted(snapshot);
        }
        history.add_commits(snapshot);
        history
    }

    fn add_uncommitted(&mut self, snapshot: &Snapshot) {
        let repository = &snapshot.repository;
        let mut paths = repository.touched().unwrap_or_else(|error| {
            self.notes.push(format!("uncommitted changes were not examined: {error}"));
            Vec::new()
        });
        paths.sort();
        paths.dedup();
        let change = |path: String| {
            let old = repository.file_at(&snapshot.head, &path).ok()?;
            let exists = snapshot.tracks(&path) && repository.root().join(&path).symlink_metadata().is_ok();
            let new = exists.then(|| ON_DISK.to_owned());
            (old.is_some() || exists).then(|| FileChange { old_path: path.clone(), path, old, new })
        };
        self.steps.push(Step::new(None, paths.into_iter().filter_map(change).collect()));
    }

    fn add_commits(&mut self, snapshot: &Snapshot) {
        let repository = &snapshot.repository;
        let mut commits =
            repository.range(&self.base.commit, &snapshot.head, MAX_COMMITS + 1).unwrap_or_else(|error| {
                self.notes.push(format!("no commits were examined: {error}"));
                Vec::new()
            });
        if commits.len() > MAX_COMMITS {
            commits.truncate(MAX_COMMITS);
            self.notes.push(format!(
                "only the newest {MAX_COMMITS} commits were examined; name a nearer base with --baseline-ref"
            ));
        }
        let ends_early = |commit: &Commit| commit.parents.iter().any(|id| repository.commit(id).is_none());
        let is_guess = self.base.source == BaseSource::RecentCommits;
        if commits.iter().any(|commit| ends_early(commit)) || (is_guess && ends_early(&self.base.commit)) {
            self.notes.push(SHALLOW.to_owned());
        }
        for commit in commits {
            // Without its parent, a commit would seem to have written every line.
            let [parent] = &commit.parents[..] else { continue };
            match repository.commit(parent).map(|parent| repository.changes(&parent, &commit)) {
                Some(Ok(changes)) => self.steps.push(Step::new(Some(commit), changes)),
                Some(Err(_)) => self.lacks_contents.set(true),
                None => {}
            }
        }
    }

    /// The file before and after. `None` when that cannot be read, which [`Self::notes`] then says.
    pub fn edit<'a>(&self, snapshot: &Snapshot, file: &'a ChangedFile) -> Option<&'a Edit> {
        let read = || {
            let (edits, bytes) = self.spent.get();
            if edits >= MAX_EDITS || bytes >= MAX_EDITS_MIB << 20 {
                self.is_over_budget.set(true);
                return None;
            }
            let text = |blob: &Option<Id>| self.text(snapshot, &file.change.path, blob.as_deref());
            let (old, new) = (text(&file.change.old)?, text(&file.change.new)?);
            self.spent.set((edits + 1, bytes + old.content.len() + new.content.len()));
            Some(Edit { old, new, hunks: OnceCell::new() })
        };
        file.edit.get_or_init(read).as_ref()
    }

    fn text(&self, snapshot: &Snapshot, path: &str, blob: Option<&str>) -> Option<Rc<Text>> {
        let absent = |why: &Absent| match why {
            Absent::NotFetched => self.lacks_contents.set(true),
            Absent::TooLarge => self.has_large_file.set(true),
        };
        match blob {
            None => Some(Rc::default()),
            Some(ON_DISK) => snapshot.text(path),
            Some(id) => snapshot.repository.blob(id).inspect_err(absent).ok().map(Text::new),
        }
    }

    /// Whether a file differs from the base.
    pub fn has_changed(&self, snapshot: &Snapshot, path: &str) -> bool {
        let at = |commit| snapshot.repository.file_at(commit, path);
        let uncommitted = self.steps.iter().filter(|step| step.commit.is_none()).flat_map(|step| &step.files);
        let mut edited = uncommitted.filter(|file| file.change.path == path);
        matches!((at(&self.base.commit), at(&snapshot.head)), (Ok(old), Ok(new)) if old != new)
            || edited.any(|file| self.edit(snapshot, file).is_some_and(|edit| !edit.hunks().is_empty()))
    }

    /// What could not be examined, and how to get it.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.notes.clone();
        notes.extend(self.lacks_contents.get().then(|| PARTIAL.to_owned()));
        notes.extend(
            self.has_large_file
                .get()
                .then(|| format!("changes to files above {MAX_FILE_MIB} MiB were not read")),
        );
        notes.extend(self.is_over_budget.get().then(|| {
            format!("only {MAX_EDITS} file changes, or {MAX_EDITS_MIB} MiB of them, were read; name a nearer base with --baseline-ref")
        }));
        notes
    }
}
