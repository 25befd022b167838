//! The bounds on reading a report. `docs/limits.md` lists them.

const MIB: usize = 1 << 20;

/// Depth of XML elements or TAP subtests. JSON has `serde_json`'s own limit of 128.
pub const DEPTH: usize = 256;
/// One XML tag with its attributes, one JSON string, or one line of a stream.
pub const TOKEN_BYTES: usize = 32 * MIB;
/// Of one XML tag.
pub const ATTRIBUTES: usize = 100_000;
/// Other output after a JSON report.
pub const TRAILER_BYTES: usize = 8 * MIB;
/// The rules of one SARIF run, and likewise its artifacts.
pub const TABLE_BYTES: usize = 16 * MIB;
/// JSON values in one test, finding or source file.
pub const ITEM_VALUES: usize = 2_000_000;
/// Kept from each end of a message, a stack trace or captured output.
pub const TEXT_END_BYTES: usize = 16 * 1024;
/// Messages, and earlier attempts, kept for one test.
pub const PROBLEMS_PER_CASE: usize = 50;
/// Kept of each: failed tests, flaky tests and suite-level failures.
pub const KEPT_CASES: usize = 1_000;
/// Kept of each: blocking findings and other findings.
pub const KEPT_FINDINGS: usize = 10_000;
/// Text in each of those lists.
pub const KEPT_BYTES: usize = 8 * MIB;
/// Results that wait for a later part of the file, such as their class name or their rule.
pub const WAITING_BYTES: usize = 16 * MIB;
/// Tests of a stream that have started and not ended.
pub const RUNNING_TESTS: usize = 100_000;
/// Distinct lines in a coverage report.
pub const COVERAGE_LINES: usize = 20_000_000;
/// Line records in a coverage report, repeats included.
pub const COVERAGE_RECORDS: usize = 200_000_000;
/// Lines that a block of a Go profile spans on average, and what all its blocks may span beyond that.
pub const BLOCK_LINES: u64 = 200;
pub const SPARE_BLOCK_LINES: u64 = 1_000_000;
