//! What the store needs of an input beyond its diagnosis.

use std::collections::HashMap;
use std::io::{self, Read};

use flate2::Crc;
use hound_engine::{TestIndex, TestName};
use hound_history::store::Recorder;
use hound_model::{FailedTest, Leg, ReportFile, TestId};

use super::leg;

/// Enough for a runner's set-up, and for the properties that open a Surefire report.
const HEADER_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Trace {
    pub checksum: Checksum,
    pub tests: Recorder,
    /// The tests that failed or were retried, spelled as a diagnosis spells them.
    pub failed: Vec<(FailedTest, TestId)>,
    /// A CI service wrote it.
    pub from_runner: bool,
    /// The command that printed it, if `hound log` ran that.
    pub command: Option<String>,
    /// When its job ended, if it is recorded long after that.
    pub ended_at: Option<i64>,
}

impl Trace {
    /// A copy to compare with the store. It cannot be recorded there.
    pub fn for_comparing(&self) -> Self {
        let Checksum { crc, start, header } = &self.checksum;
        let mut checksum = Checksum { crc: Crc::new(), start: start.clone(), header: header.clone() };
        checksum.crc.combine(crc);
        let (failed, command) = (self.failed.clone(), self.command.clone());
        Self {
            checksum,
            tests: self.tests.without_names(),
            failed,
            from_runner: self.from_runner,
            command,
            ended_at: self.ended_at,
        }
    }

    pub fn note_failures(&mut self, file: &ReportFile) {
        for case in file.tests.iter().flat_map(|tests| tests.failed.iter().chain(&tests.flaky)) {
            self.failed.push((spelled(TestName::of_case(case)), TestId::of(&case.suite, &case.name)));
        }
    }
}

pub fn spelled(TestName { name, suite, file, .. }: TestName) -> FailedTest {
    FailedTest { name, suite, file, ..FailedTest::default() }
}

/// Finds a test's ids under any spelling of its name.
#[derive(Default)]
pub struct TestIds {
    index: TestIndex<(TestId, String, String)>,
    /// How many results the run has under the id of each failed test.
    results: HashMap<TestId, usize>,
}

impl TestIds {
    pub fn learn(&mut self, trace: &Trace) {
        for (test, id) in &trace.failed {
            self.insert(test, *id);
            self.results.entry(*id).or_default();
        }
        for result in trace.tests.results().iter().filter(|_| !trace.failed.is_empty()) {
            self.results.entry(result.test).and_modify(|count| *count += 1);
        }
    }

    /// Tests in several files of the run have this id, or one test ran several times.
    pub fn is_shared(&self, id: TestId) -> bool {
        self.results.get(&id).is_some_and(|&count| count > 1)
    }

    pub fn insert(&mut self, test: &FailedTest, id: TestId) {
        self.index.insert(test, (id, test.suite.clone(), test.name.clone()));
    }

    /// The very same spelling if there is one, as likeness could take in a namesake.
    pub fn of(&self, test: &FailedTest) -> Vec<TestId> {
        let mut found: Vec<_> = self.index.find(test).collect();
        let is_exact =
            |(_, suite, name): &&(TestId, String, String)| *suite == test.suite && *name == test.name;
        if found.iter().any(is_exact) {
            found.retain(is_exact);
        }
        found.into_iter().map(|&(id, ..)| id).collect()
    }
}

/// Tells one artifact from another, by its sum and its header, at a speed that does not slow the reading.
#[derive(Default)]
pub struct Checksum {
    crc: Crc,
    /// The first bytes, until there are enough of them for the header to be read.
    start: Vec<u8>,
    header: Option<Leg>,
}

impl Checksum {
    pub fn add(&mut self, bytes: &[u8]) {
        self.crc.update(bytes);
        if self.header.is_none() {
            self.start.extend_from_slice(&bytes[..bytes.len().min(HEADER_BYTES - self.start.len())]);
            if self.start.len() == HEADER_BYTES {
                (self.header, self.start) = (Some(self.header()), Vec::new());
            }
        }
    }

    /// What the artifact's start says of its leg.
    pub fn header(&self) -> Leg {
        self.header.clone().unwrap_or_else(|| leg::of_header(&String::from_utf8_lossy(&self.start)))
    }

    pub fn text(&self) -> String {
        format!("{:x}-{:08x}", self.crc.amount(), self.crc.sum())
    }
}

/// Adds what is read to the checksum, if there is one.
pub struct Summing<'a, R>(pub R, pub Option<&'a mut Checksum>);

impl<R: Read> Read for Summing<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        if let Some(checksum) = &mut self.1 {
            checksum.add(&buffer[..read]);
        }
        Ok(read)
    }
}
