//! Merges coverage records, so that each line of each file counts once.

use std::collections::HashMap;

use hound_model::{Coverage, FileCoverage, LineHits};

use super::Stop;
use super::limits::{COVERAGE_LINES, COVERAGE_RECORDS};

#[derive(Default)]
pub struct LineTable {
    pub roots: Vec<String>,
    files: Vec<File>,
    index: HashMap<(String, String), usize>,
    current: Option<usize>,
    held: usize,
    records: usize,
}

#[derive(Default)]
struct File {
    path: String,
    lines: Vec<LineHits>,
    /// The length of `lines` after the last merge.
    merged: usize,
    summary: Option<(u64, u64)>,
}

impl File {
    /// Returns how many repeats went.
    fn merge(&mut self) -> usize {
        let before = self.lines.len();
        self.lines.sort_by_key(|hit| (hit.line, u32::MAX - hit.hits));
        self.lines.dedup_by_key(|hit| hit.line);
        self.merged = self.lines.len();
        before - self.merged
    }
}

impl LineTable {
    /// Chooses the file that the next records belong to.
    pub fn select(&mut self, path: &str) {
        if self.current.is_none_or(|at| self.files[at].path != path) {
            self.select_in("", path);
        }
    }

    /// As `select`, where equal paths in different modules are different files.
    pub fn select_in(&mut self, module: &str, path: &str) {
        let at = *self.index.entry((module.to_owned(), path.to_owned())).or_insert(self.files.len());
        if at == self.files.len() {
            self.files.push(File { path: path.to_owned(), ..File::default() });
        }
        self.current = Some(at);
    }

    /// A negative or unknown count is no hit.
    pub fn hit(&mut self, line: u32, hits: Option<f64>) {
        let Some(at) = self.current.filter(|_| !self.is_full()) else { return };
        let file = &mut self.files[at];
        file.lines.push(LineHits { line, hits: hits.map_or(0, |hits| hits.ceil() as u32) });
        self.held += 1;
        self.records += 1;
        if file.lines.len() > 2 * file.merged + 256 {
            self.held -= file.merge();
        }
    }

    /// Gives the file's own totals, which then stand instead of a count of its lines.
    pub fn summarise(&mut self, total: u64, covered: u64) {
        if let Some(at) = self.current {
            self.files[at].summary = Some((total, covered.min(total)));
        }
    }

    pub fn is_full(&self) -> bool {
        self.held > COVERAGE_LINES || self.records > COVERAGE_RECORDS
    }

    pub fn exceeded(&self) -> Option<Stop> {
        self.is_full().then(|| {
            Stop::Limit(format!("more than {COVERAGE_LINES} lines or {COVERAGE_RECORDS} line records"))
        })
    }

    pub fn finish(self) -> Coverage {
        let finish = |mut file: File| {
            file.merge();
            let covered = file.lines.iter().filter(|hit| hit.hits > 0).count();
            let (lines_total, lines_covered) =
                file.summary.unwrap_or((file.lines.len() as u64, covered as u64));
            FileCoverage { path: file.path, lines_total, lines_covered, lines: file.lines }
        };
        Coverage { roots: self.roots, files: self.files.into_iter().map(finish).collect() }
    }
}
