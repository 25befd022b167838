//! Line coverage, in one shape for every report format.

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Coverage {
    /// Folders that the files' paths may be relative to.
    pub roots: Vec<String>,
    pub files: Vec<FileCoverage>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FileCoverage {
    /// As the report gives it.
    pub path: String,
    /// The report's own figures for the file where it has better ones than `lines`.
    pub lines_total: u64,
    pub lines_covered: u64,
    /// The measurable lines, ascending. Empty when the format holds only totals.
    pub lines: Vec<LineHits>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LineHits {
    pub line: u32,
    /// The highest count recorded for the line; 1 where the format only says that it ran.
    pub hits: u32,
}

impl Coverage {
    pub fn lines_total(&self) -> u64 {
        self.files.iter().fold(0, |sum, file| sum.saturating_add(file.lines_total))
    }

    pub fn lines_covered(&self) -> u64 {
        self.files.iter().fold(0, |sum, file| sum.saturating_add(file.lines_covered))
    }

    /// Undefined when no line is measurable.
    pub fn percent(&self) -> Option<f64> {
        let total = self.lines_total();
        (total > 0).then(|| 100.0 * self.lines_covered() as f64 / total as f64)
    }
}
