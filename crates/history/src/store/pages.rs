//! Packs a run's test results into pages. A row for each result would make recording a run cost more than
//! reading it, and an index by test would make that cost grow with the history.

use std::time::Duration;

use hound_model::{TestId, TestResult, TestStatus};

/// The most results that a page holds on average.
const PAGE_RESULTS: u64 = 64;
/// Eight bytes of id, then eight that hold the status in their last two bits and the duration above.
const RESULT_BYTES: usize = 16;
const STATUSES: [TestStatus; 4] =
    [TestStatus::Skipped, TestStatus::Passed, TestStatus::Retried, TestStatus::Failed];

/// How many leading bits of an id choose the page, in a run with this many tests.
pub fn bits(tests: u64) -> u32 {
    tests.div_ceil(PAGE_RESULTS).next_power_of_two().ilog2()
}

pub fn page_of(test: TestId, bits: u32) -> i64 {
    test.0 >> (63 - bits)
}

/// Sorts by id and leaves one result for each test: the worst, and of those the longest.
pub fn settle(results: &mut Vec<TestResult>) {
    results.sort_unstable_by_key(|result| result.test);
    results.dedup_by(|again, kept| {
        let same = again.test == kept.test;
        if same && (again.status, again.duration) > (kept.status, kept.duration) {
            *kept = *again;
        }
        same
    });
}

/// Each page's number and bytes. The results are [`settle`]d.
pub fn pack(results: &[TestResult]) -> impl Iterator<Item = (i64, Vec<u8>)> {
    let bits = bits(results.len() as u64);
    results.chunk_by(move |one, next| page_of(one.test, bits) == page_of(next.test, bits)).map(move |page| {
        let mut bytes = Vec::with_capacity(page.len() * RESULT_BYTES);
        for result in page {
            // 0 stands for no duration.
            let duration = result.duration.map_or(0, |duration| duration.as_micros().min(1 << 60) as u64 + 1);
            bytes.extend(result.test.0.to_le_bytes());
            bytes.extend((duration << 2 | result.status as u64).to_le_bytes());
        }
        (page_of(page[0].test, bits), bytes)
    })
}

/// A digest of each page without its durations, or `None` for a single page. Most pages are like those of
/// the run before, so a search of many runs reads few.
pub fn outline(results: &[TestResult]) -> Option<Vec<u8>> {
    let bits = Some(bits(results.len() as u64)).filter(|&bits| bits > 0)?;
    let mut digests = vec![0u64; 1 << bits];
    for result in results {
        let digest = &mut digests[page_of(result.test, bits) as usize];
        for word in [result.test.0 as u64, result.status as u64 + 1] {
            let stirred = (*digest ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            *digest = stirred ^ (stirred >> 29);
        }
    }
    Some(digests.iter().flat_map(|digest| digest.to_le_bytes()).collect())
}

pub fn digest_in(outline: &[u8], page: i64) -> Option<[u8; 8]> {
    outline.as_chunks().0.get(usize::try_from(page).ok()?).copied()
}

pub struct Page(Vec<u8>);

impl Page {
    pub fn new(bytes: Vec<u8>) -> Option<Self> {
        bytes.len().is_multiple_of(RESULT_BYTES).then_some(Self(bytes))
    }

    pub fn results(&self) -> impl Iterator<Item = TestResult> {
        self.entries().iter().map(unpack)
    }

    pub fn find(&self, test: TestId) -> Option<TestResult> {
        let at = self.entries().binary_search_by_key(&test, |entry| unpack(entry).test).ok()?;
        Some(unpack(&self.entries()[at]))
    }

    fn entries(&self) -> &[[u8; RESULT_BYTES]] {
        self.0.as_chunks().0
    }
}

fn unpack(entry: &[u8; RESULT_BYTES]) -> TestResult {
    let whole = u128::from_le_bytes(*entry);
    let rest = (whole >> 64) as u64;
    TestResult {
        test: TestId(whole as i64),
        status: STATUSES[(rest & 3) as usize],
        duration: (rest >> 2).checked_sub(1).map(Duration::from_micros),
    }
}
