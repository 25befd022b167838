//! Run directories: writing, finding and removing them.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::{fs, io, process, slice};

use hound_ingest::OWNED_MARKER;
use hound_util::atomic;
use hound_util::sort::Order;

use crate::render::{self, Run};

/// Hound Tracer checks for these very words.
const MARKER_TEXT: &str = "Hound managed output directory\n";
/// All that Hound or Hound Tracer puts in a run, besides the marker. The file that makes it a run is removed last.
const RUN_FILES: [&str; 6] =
    [Run::INQUIRY_JSON, Run::INQUIRY_MD, Run::REPORT_MD, Run::TICKET_MD, PREVIEW, Run::REPORT_JSON];
pub const PREVIEW: &str = "llm-preview.json";
/// What `hound batch` writes beside its runs.
pub const BATCH_FILES: [&str; 2] = ["summary", "usage"];

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct FolderError {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> FolderError {
    move |cause| FolderError { action, path: path.to_owned(), cause }
}

/// The runs of one invocation, which share a random name.
pub struct Batch<'a> {
    root: &'a Path,
    name: u64,
    next: usize,
}

impl<'a> Batch<'a> {
    /// `first` is the number of its first run.
    pub fn new(root: &'a Path, first: usize) -> Self {
        let name = RandomState::new().hash_one(process::id()) >> 16;
        Self { root, name, next: first }
    }

    pub fn next_id(&mut self) -> String {
        self.next += 1;
        format!("run-{:012x}-{:04}", self.name, self.next - 1)
    }

    /// A reader sees a whole run or none, and no run is ever overwritten.
    pub fn write(&self, run: &Run, preview: Option<&str>) -> Result<PathBuf, FolderError> {
        let (json, markdown) = (render::json(&run.report), render::markdown(slice::from_ref(run)));
        let (directory, ticket) = (self.root.join(&run.id), render::ticket_file(&run.report));
        let mut files = vec![
            (OWNED_MARKER, MARKER_TEXT),
            (Run::REPORT_JSON, json.as_str()),
            (Run::REPORT_MD, markdown.as_str()),
            (Run::TICKET_MD, ticket.as_str()),
        ];
        files.extend(preview.map(|text| (PREVIEW, text)));
        let written = prepare_root(self.root).and_then(|()| atomic::create_folder(&directory, &files));
        written.map(|()| directory).map_err(failed("write the report to", self.root))
    }
}

/// Marks the root only if Hound creates it: the user's own directory must not pass for output, nor be
/// hidden from Git.
pub fn prepare_root(root: &Path) -> io::Result<()> {
    atomic::ensure_folder(root, &[(OWNED_MARKER, MARKER_TEXT), (".gitignore", "*\n")])
}

/// One of the [`BATCH_FILES`] of the batch that made this run.
pub fn batch_file(root: &Path, kind: &str, run_id: &str) -> PathBuf {
    root.join(format!("{kind}-{}.json", run_id.split('-').nth(1).unwrap_or_default()))
}

/// A directory that carries Hound's marker.
pub struct Stored {
    /// `.` for the run that Hound Tracer kept in the root itself.
    pub id: String,
    pub directory: PathBuf,
}

/// What Hound owns under `root`, unfinished runs included. Links are not followed.
pub fn owned(root: &Path) -> Result<Vec<Stored>, FolderError> {
    let entries = match fs::read_dir(root).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        entries => entries.map_err(failed("list", root))?,
    };
    let directories = entries.into_iter().filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
    let runs = directories
        .map(|it| Stored { id: it.file_name().to_string_lossy().into_owned(), directory: it.path() });
    let mut stored: Vec<_> = runs.filter(|it| it.is_unfinished() || it.has(Run::REPORT_JSON)).collect();
    stored.extend(
        Some(Stored { id: ".".to_owned(), directory: root.to_owned() }).filter(|it| it.has(Run::REPORT_JSON)),
    );
    stored.retain(|it| it.is_unfinished() || it.has(OWNED_MARKER));
    stored.order_by(|a, b| a.id.cmp(&b.id));
    Ok(stored)
}

pub fn owned_in(roots: &[PathBuf]) -> Result<Vec<Stored>, FolderError> {
    let each = roots.iter().map(|root| owned(root)).collect::<Result<Vec<_>, _>>()?;
    Ok(each.into_iter().flatten().collect())
}

impl Stored {
    /// Being written, or left by a process that was killed.
    pub fn is_unfinished(&self) -> bool {
        self.id.starts_with(".run-") && atomic::is_draft(&self.id)
    }

    fn has(&self, file: &str) -> bool {
        self.directory.join(file).is_file()
    }

    /// Removes Hound's files. Says whether a run's directory had to stay, because it holds others.
    pub fn remove(&self) -> Result<bool, FolderError> {
        let is_root = self.id == ".";
        let entries = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        let drafts: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        let drafts = drafts.iter().map(String::as_str).filter(|name| !is_root && atomic::is_draft(name));
        let names = drafts.chain(RUN_FILES).chain((!is_root).then_some(OWNED_MARKER));
        for name in names.filter(|name| self.has(name)) {
            let file = self.directory.join(name);
            fs::remove_file(&file).map_err(failed("remove", &file))?;
        }
        if let Some(root) = self.directory.parent().filter(|_| self.id.starts_with("run-")) {
            for file in
                BATCH_FILES.map(|kind| batch_file(root, kind, &self.id)).iter().filter(|it| it.is_file())
            {
                fs::remove_file(file).map_err(failed("remove", file))?;
            }
        }
        Ok(!is_root && fs::remove_dir(&self.directory).is_err())
    }
}
