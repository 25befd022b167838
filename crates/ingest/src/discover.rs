//! Expands the paths that the user gave into inputs.

use std::collections::HashSet;
use std::fs::{self, DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};

use hound_util::sort::Order;

use super::archive;
use super::github::{self, Entry};
use super::input::{Input, InputError, Part, Skip};
use super::select::{self, Hint};
use super::stream::{self, Budget, Stream};

/// The file that marks a directory as Hound's output.
pub const OWNED_MARKER: &str = ".hound-owned";

/// The folders in Cargo's `target`, a tagged cache, where test reports are written.
const REPORT_FOLDERS_IN_CACHES: &[&str] = &["nextest", "llvm-cov", "tarpaulin"];

/// An input that is not used, and why.
#[derive(Debug)]
pub struct Rejected {
    pub name: String,
    pub error: InputError,
}

/// What one of the user's paths stands for.
#[derive(Default)]
pub struct Discovery {
    /// The path, as it is shown.
    pub name: String,
    pub inputs: Vec<Input>,
    pub rejected: Vec<Rejected>,
    /// Some of its files were already found through an earlier path.
    pub overlaps: bool,
}

impl Discovery {
    /// Shortens the names of what lies in `root`.
    pub fn name_from(&mut self, root: &Path) {
        let prefix = format!("{}{}", shown(root), std::path::MAIN_SEPARATOR);
        let (inputs, rejected) = (self.inputs.iter_mut(), self.rejected.iter_mut());
        for name in inputs
            .map(|it| &mut it.name)
            .chain(rejected.map(|rejected| &mut rejected.name))
            .chain([&mut self.name])
        {
            *name = name.strip_prefix(&prefix).unwrap_or(name).to_owned();
        }
    }
}

/// Gives one discovery for each path. `-` is standard input.
pub fn discover(paths: &[PathBuf]) -> Vec<Discovery> {
    discover_within(paths, true)
}

/// For a zip file, or one log or report, that is no file here.
pub fn discover_stream(name: String, stream: impl io::Read + Send + 'static) -> Discovery {
    let mut search =
        Search { found: Discovery { name, ..Discovery::default() }, seen: None, subdirectories: true };
    if let Err(error) = search.pipe(Box::new(stream)) {
        search.reject(search.found.name.clone(), error);
    }
    search.found
}

/// Without `subdirectories`, a directory stands only for the files that lie in it.
pub fn discover_within(paths: &[PathBuf], subdirectories: bool) -> Vec<Discovery> {
    let mut seen = (paths.len() > 1).then(HashSet::new);
    let expand = |path: &PathBuf| {
        let name = if path.as_os_str() == "-" { "stdin".to_owned() } else { shown(path) };
        let mut search =
            Search { found: Discovery { name, ..Discovery::default() }, seen: seen.as_mut(), subdirectories };
        if let Err(error) = search.named(path) {
            search.reject(search.found.name.clone(), error);
        }
        search.found
    };
    paths.iter().map(expand).collect()
}

fn shown(path: &Path) -> String {
    let short = path.strip_prefix(".").ok().filter(|rest| !rest.as_os_str().is_empty());
    short.unwrap_or(path).display().to_string()
}

struct Search<'a> {
    found: Discovery,
    /// Kept only when paths can overlap.
    seen: Option<&'a mut HashSet<PathBuf>>,
    subdirectories: bool,
}

impl Search<'_> {
    fn named(&mut self, path: &Path) -> Result<(), InputError> {
        if path.as_os_str() == "-" {
            return if self.is_repeat(path) { Ok(()) } else { self.pipe(Box::new(io::stdin())) };
        }
        let metadata = fs::metadata(path)?;
        if metadata.is_dir() {
            self.walk(path);
        } else if !metadata.is_file() {
            self.pipe(Box::new(File::open(path)?))?;
        } else if self.is_repeat(path) {
            return Ok(());
        } else if archive::is_zip(&stream::peek(Box::new(File::open(path)?), 4)?.0) {
            self.found.inputs = archive::list_file(path, &self.found.name)?;
        } else {
            let hint = Hint::of(&path.file_name().unwrap_or_default().to_string_lossy());
            self.add_named(hint, Part::File { path: path.to_owned(), size: metadata.len() });
        }
        Ok(())
    }

    fn pipe(&mut self, pipe: Stream) -> Result<(), InputError> {
        let (magic, pipe) = stream::peek(pipe, 4)?;
        if archive::is_zip(&magic) {
            self.found.inputs = archive::list_pipe(pipe, &self.found.name)?;
        } else {
            self.add_named(Hint::Unknown, Part::Pipe(pipe));
        }
        Ok(())
    }

    fn add_named(&mut self, hint: Hint, part: Part) {
        let name = self.found.name.clone();
        self.found.inputs.push(Input {
            name,
            hint,
            named: true,
            parts: vec![part],
            budget: Budget::default(),
        });
    }

    fn walk(&mut self, root: &Path) {
        let (mut pending, mut files) = (vec![root.to_owned()], Vec::new());
        while let Some(directory) = pending.pop() {
            match children(&directory, directory == root) {
                Ok(entries) => {
                    for entry in entries {
                        if let Err(error) = self.visit(&entry, &mut pending, &mut files) {
                            self.reject(shown(&entry.path()), error);
                        }
                    }
                }
                Err(error) => self.reject(shown(&directory), error.into()),
            }
        }
        self.found.inputs.extend(github::arrange(files, &Budget::default));
    }

    fn visit(
        &mut self,
        entry: &DirEntry,
        pending: &mut Vec<PathBuf>,
        files: &mut Vec<Entry>,
    ) -> Result<(), InputError> {
        let (path, file_name, file_type) = (entry.path(), entry.file_name(), entry.file_type()?);
        let file_name = file_name.to_string_lossy();
        if file_type.is_dir() {
            pending.extend((self.subdirectories && !select::is_pruned(&file_name)).then_some(path));
            return Ok(());
        }
        let hint = Hint::of(&file_name);
        if file_type.is_symlink() && !matches!(hint, Hint::Unknown | Hint::Ignored) {
            return Err(InputError::Skipped(Skip::Symlink));
        }
        if !file_type.is_file() || hint == Hint::Ignored || self.is_repeat(&path) {
            return Ok(());
        }
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip")) {
            self.found.inputs.extend(archive::list_file(&path, &shown(&path))?);
        } else {
            files
                .push(Entry { name: shown(&path), part: Part::File { size: entry.metadata()?.len(), path } });
        }
        Ok(())
    }

    fn is_repeat(&mut self, path: &Path) -> bool {
        let identity = || path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let repeat = self.seen.as_mut().is_some_and(|seen| !seen.insert(identity()));
        self.found.overlaps |= repeat;
        repeat
    }

    fn reject(&mut self, name: String, error: InputError) {
        self.found.rejected.push(Rejected { name, error });
    }
}

/// The entries worth visiting, by name. Some directories say by a file inside that they hold nothing of use.
pub fn children(directory: &Path, named: bool) -> io::Result<Vec<DirEntry>> {
    let mut entries = fs::read_dir(directory)?.collect::<io::Result<Vec<_>>>()?;
    let has = |name: &str| !named && entries.iter().any(|entry| entry.file_name() == name);
    if has(OWNED_MARKER) || has("pyvenv.cfg") {
        entries.clear();
    } else if has("CACHEDIR.TAG") {
        entries.retain(|entry| REPORT_FOLDERS_IN_CACHES.iter().any(|name| entry.file_name() == *name));
    }
    entries.order_by_key(DirEntry::file_name);
    Ok(entries)
}
