//! Each test sniffs and reads a whole file, as the pipeline does.

mod bad_input;
mod coverage;
mod dotnet;
mod findings;
mod junit;
mod real_files;
mod sniffing;
mod streams;
mod test_json;

use hound_model::{ReportFile, TestCase, TestResults};

use super::sniff::sniff;
use super::{Sniffed, read};

/// The file, and every case that went through the sink.
fn read_all(content: impl AsRef<[u8]>) -> (ReportFile, Vec<TestCase>) {
    let mut content = content.as_ref();
    let head = &content[..content.len().min(64 * 1024)];
    let Some(Sniffed::Report(format)) = sniff(head) else { panic!("sniffed as {:?}", sniff(head)) };
    let mut cases = Vec::new();
    (read(format, &mut content, &mut |case| cases.push(case.clone())), cases)
}

fn file(content: impl AsRef<[u8]>) -> ReportFile {
    read_all(content).0
}

/// The results of a file that must be sound.
fn results(content: impl AsRef<[u8]>) -> TestResults {
    let file = file(content);
    assert_eq!(file.incomplete, None);
    file.tests.unwrap()
}

/// The results of a file that tells of an early stop, or of more failures than it lists.
fn partial_results(content: impl AsRef<[u8]>) -> TestResults {
    let file = file(content);
    assert!(file.incomplete.is_some());
    file.tests.unwrap()
}

/// Total, failed and skipped.
fn counts(tests: &TestResults) -> [u64; 3] {
    [tests.totals.total, tests.totals.failed, tests.totals.skipped]
}

fn message(case: &TestCase) -> &str {
    &case.problems[0].message
}

fn warns(file: &ReportFile, words: &str) -> bool {
    file.warnings.iter().any(|warning| warning.contains(words))
}

fn suite(cases: &str) -> String {
    format!("<testsuite name='cart'>{cases}</testsuite>")
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../fixtures/reports/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
