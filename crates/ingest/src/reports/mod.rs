//! Streaming readers for test, SARIF and coverage reports; see `docs/input.md#report-formats`.
//!
//! [`sniff`] names the format from a file's first bytes, and [`read`] reads it. Each format's reader only
//! translates: `xml`, `json` and `lines` do the parsing, and `collector` the counting and bounding.

mod clover;
mod cobertura;
mod collector;
mod coverage_py;
mod ctrf;
mod dart;
mod go_cover;
mod go_test;
mod input;
mod istanbul;
mod jacoco;
mod jest;
mod json;
mod json_value;
mod junit;
mod lcov;
mod libtest;
mod limits;
mod line_table;
mod lines;
mod mocha;
mod nunit;
mod playwright;
mod pytest;
mod pytest_log;
mod rspec;
mod sarif;
mod sniff;
mod summaries;
mod surefire_dump;
mod tap;
mod testng;
#[cfg(test)]
mod tests;
mod text;
mod trx;
mod xml;
mod xunit;

use std::io::{self, Read};

use hound_model::{ReportFile, TestCase};

pub use sniff::{Sniffed, sniff_file};

use collector::Collector;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Junit,
    Trx,
    Nunit,
    Xunit,
    Testng,
    Tap,
    Ctrf,
    GoTest,
    Libtest,
    Jest,
    Mocha,
    Pytest,
    PytestLog,
    Rspec,
    Playwright,
    Dart,
    FailsafeSummary,
    SurefireDump,
    PlaywrightLastRun,
    VstestSequence,
    Sarif,
    Lcov,
    Cobertura,
    Jacoco,
    Clover,
    Istanbul,
    IstanbulSummary,
    CoveragePy,
    GoCover,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Junit => "junit",
            Self::Trx => "trx",
            Self::Nunit => "nunit",
            Self::Xunit => "xunit",
            Self::Testng => "testng",
            Self::Tap => "tap",
            Self::Ctrf => "ctrf",
            Self::GoTest => "go-test-json",
            Self::Libtest => "libtest-json",
            Self::Jest => "jest-json",
            Self::Mocha => "mocha-json",
            Self::Pytest => "pytest-json",
            Self::PytestLog => "pytest-reportlog",
            Self::Rspec => "rspec-json",
            Self::Playwright => "playwright-json",
            Self::Dart => "dart-json",
            Self::FailsafeSummary => "failsafe-summary",
            Self::SurefireDump => "surefire-dump",
            Self::PlaywrightLastRun => "playwright-last-run",
            Self::VstestSequence => "vstest-sequence",
            Self::Sarif => "sarif",
            Self::Lcov => "lcov",
            Self::Cobertura => "cobertura",
            Self::Jacoco => "jacoco",
            Self::Clover => "clover",
            Self::Istanbul => "istanbul-json",
            Self::IstanbulSummary => "istanbul-summary",
            Self::CoveragePy => "coveragepy-json",
            Self::GoCover => "go-cover",
        }
    }

    fn holds_coverage(self) -> bool {
        use Format::*;
        matches!(self, Lcov | Cobertura | Jacoco | Clover | Istanbul | IstanbulSummary | CoveragePy | GoCover)
    }
}

/// Why a reader stopped before the end of its file.
#[derive(Debug, thiserror::Error)]
enum Stop {
    #[error("the file is corrupt: it is cut off {0}")]
    CutOff(String),
    #[error("the file is corrupt: {0}")]
    Corrupt(String),
    #[error("the file is past a limit: {0}")]
    Limit(String),
    #[error("the file could not be read to its end: {0}")]
    Io(#[from] io::Error),
}

/// Reads a report to its end, or as far as it is sound: see [`ReportFile::incomplete`].
///
/// `each_case` sees every test once, passed ones included; the result keeps only those that need explaining.
pub fn read(format: Format, input: &mut dyn Read, each_case: &mut dyn FnMut(&TestCase)) -> ReportFile {
    let mut collector = Collector::new(format, each_case);
    let out = &mut collector;
    let ended = match format {
        Format::Junit => xml::read(input, &mut junit::Junit::default(), out),
        Format::Trx => xml::read(input, &mut trx::Trx::default(), out),
        Format::Nunit => xml::read(input, &mut nunit::Nunit::default(), out),
        Format::Xunit => xml::read(input, &mut xunit::Xunit::default(), out),
        Format::Testng => xml::read(input, &mut testng::Testng::default(), out),
        Format::FailsafeSummary => xml::read(input, &mut summaries::Failsafe::default(), out),
        Format::VstestSequence => xml::read(input, &mut summaries::VstestSequence, out),
        Format::PlaywrightLastRun => json::read(input, &mut summaries::PlaywrightLastRun, out),
        Format::SurefireDump => lines::read(input, &mut surefire_dump::SurefireDump::default(), out),
        Format::Cobertura => xml::read(input, &mut cobertura::Cobertura::default(), out),
        Format::Jacoco => xml::read(input, &mut jacoco::Jacoco::default(), out),
        Format::Clover => xml::read(input, &mut clover::Clover::default(), out),
        Format::Ctrf => json::read(input, &mut ctrf::Ctrf, out),
        Format::Jest => json::read(input, &mut jest::Jest::default(), out),
        Format::Mocha => json::read(input, &mut mocha::Mocha::default(), out),
        Format::Pytest => json::read(input, &mut pytest::Pytest::default(), out),
        Format::Rspec => json::read(input, &mut rspec::Rspec::default(), out),
        Format::Playwright => json::read(input, &mut playwright::Playwright::default(), out),
        Format::Sarif => json::read(input, &mut sarif::Sarif::default(), out),
        Format::Istanbul | Format::IstanbulSummary => {
            json::read(input, &mut istanbul::Istanbul::default(), out)
        }
        Format::CoveragePy => json::read(input, &mut coverage_py::CoveragePy::default(), out),
        Format::Tap => lines::read(input, &mut tap::Tap::default(), out),
        Format::GoTest => lines::read(input, &mut go_test::GoTest::default(), out),
        Format::Libtest => lines::read(input, &mut libtest::Libtest::default(), out),
        Format::PytestLog => lines::read(input, &mut pytest_log::PytestLog::default(), out),
        Format::Dart => lines::read(input, &mut dart::Dart::default(), out),
        Format::Lcov => lines::read(input, &mut lcov::Lcov::default(), out),
        Format::GoCover => lines::read(input, &mut go_cover::GoCover::default(), out),
    };
    if let Err(stop) = ended {
        collector.stopped(stop);
    }
    collector.finish()
}
