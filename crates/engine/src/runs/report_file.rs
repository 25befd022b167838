//! A test, SARIF or coverage file that has been read, and waits for its run.

use hound_model::{Completion, CoverageTotals, ReportFile, Source, TestTotals};

#[derive(Clone)]
pub struct ReportPart {
    pub source: Source,
    /// Without its coverage, which is bulky and explains no failure.
    pub file: ReportFile,
    pub completion: Completion,
    /// Reports that have the same one are files of one test run.
    pub bundle: String,
}

impl ReportPart {
    pub fn new(path: String, mut file: ReportFile) -> Self {
        let tests = file.tests.as_ref().map(|tests| tests.totals);
        let bundle =
            super::bundle::class_folder(&path).map_or_else(|| path.clone(), |folder| format!("{folder}/"));
        let source = Source {
            path,
            format: file.format.to_owned(),
            warnings: std::mem::take(&mut file.warnings),
            tests: tests.map(|n| TestTotals { total: n.total, failed: n.failed, skipped: n.skipped }),
            findings: file.findings.as_ref().map(|findings| findings.total),
            coverage: file.coverage.take().map(|lines| CoverageTotals {
                lines_total: lines.lines_total(),
                lines_covered: lines.lines_covered(),
            }),
        };
        let completion = match tests {
            _ if file.incomplete.is_some() => Completion::Unfinished,
            Some(tests) if tests.ran() > 0 => Completion::Finished,
            _ => Completion::Unknown,
        };
        Self { source, completion, bundle, file }
    }
}
