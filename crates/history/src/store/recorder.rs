//! Gathers a run's test results as its reports are read.

use std::io::{self, BufReader, Read, Seek, Write};

use hound_model::{KnownTest, TestCase, TestId, TestOutcome, TestResult, TestStatus};
use tempfile::SpooledTempFile;

/// Names beyond this wait in a temporary file that has no name itself.
const NAMES_IN_MEMORY: usize = 8 << 20;
const WRITTEN_AT_ONCE: usize = 64 << 10;

/// Holds 32 bytes for each result. Names are redacted when a store takes them, which it rarely needs to.
#[derive(Default)]
pub struct Recorder {
    pub(super) results: Vec<TestResult>,
    /// The id and three lengths, then the suite, the name and the file.
    names: Vec<u8>,
    spilled: Option<SpooledTempFile>,
    failed: Option<io::Error>,
}

impl Recorder {
    /// Give this to `reports::read` as its callback.
    pub fn add(&mut self, case: &TestCase) {
        let status = match case.outcome {
            TestOutcome::Passed if case.is_flaky() => TestStatus::Retried,
            TestOutcome::Passed => TestStatus::Passed,
            TestOutcome::Failed | TestOutcome::Unfinished => TestStatus::Failed,
            TestOutcome::Skipped | TestOutcome::Inconclusive => TestStatus::Skipped,
        };
        let test = TestId::of(&case.suite, &case.name);
        self.results.push(TestResult { test, status, duration: case.duration });
        self.add_name(test, [&case.suite, &case.name, &case.file].map(String::as_bytes));
    }

    /// A copy to compare with the store. It cannot be recorded there.
    pub fn without_names(&self) -> Self {
        Self { results: self.results.clone(), ..Self::default() }
    }

    /// Takes in the results of another report of the same run.
    pub fn merge(&mut self, mut other: Self) {
        if self.results.is_empty() {
            *self = other;
            return;
        }
        self.results.append(&mut other.results);
        let copied = other.each_entry(|test, parts| {
            self.add_name(test, parts);
            Ok(())
        });
        self.failed = self.failed.take().or(copied.err());
    }

    fn add_name(&mut self, test: TestId, parts: [&[u8]; 3]) {
        self.names.extend(test.0.to_le_bytes());
        parts.iter().for_each(|part| self.names.extend((part.len() as u32).to_le_bytes()));
        parts.iter().for_each(|part| self.names.extend_from_slice(part));
        if self.names.len() >= WRITTEN_AT_ONCE {
            let spilled = self.spilled.get_or_insert_with(|| SpooledTempFile::new(NAMES_IN_MEMORY));
            self.failed = self.failed.take().or(spilled.write_all(&self.names).err());
            self.names.clear();
        }
    }

    /// The tests that `wanted` picks, not yet redacted.
    pub(super) fn each_name<E: From<io::Error>>(
        &mut self,
        mut wanted: impl FnMut(TestId) -> bool,
        mut each: impl FnMut(KnownTest) -> Result<(), E>,
    ) -> Result<(), E> {
        self.each_entry(|id, parts| {
            if !wanted(id) {
                return Ok(());
            }
            let [suite, name, file] = parts.map(|part| String::from_utf8_lossy(part).into_owned());
            each(KnownTest { id, suite, name, file })
        })
    }

    fn each_entry<E: From<io::Error>>(
        &mut self,
        mut each: impl FnMut(TestId, [&[u8]; 3]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.failed.take().map_or(Ok(()), Err)?;
        let spilled = self.spilled.get_or_insert_with(|| SpooledTempFile::new(NAMES_IN_MEMORY));
        spilled.rewind()?;
        let (mut reader, mut text) = (BufReader::new(spilled.chain(&self.names[..])), Vec::new());
        let (mut id, mut lengths) = ([0; 8], [[0; 4]; 3]);
        while !io::BufRead::fill_buf(&mut reader)?.is_empty() {
            reader.read_exact(&mut id)?;
            reader.read_exact(lengths.as_flattened_mut())?;
            let [suite, name, file] = lengths.map(|bytes| u32::from_le_bytes(bytes) as usize);
            text.resize(suite + name + file, 0);
            reader.read_exact(&mut text)?;
            each(
                TestId(i64::from_le_bytes(id)),
                [&text[..suite], &text[suite..suite + name], &text[suite + name..]],
            )?;
        }
        Ok(())
    }
}
