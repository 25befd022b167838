//! What a page needs beyond the reports, to stand without the inputs: the lines around each cause, and all failed tests.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Component, Path};
use std::sync::Arc;

use hound_engine::range;
use hound_ingest::reports;
use hound_model::{ExcerptLine, FailedTest, Failure, Report, TestOutcome};
use hound_redact::{Policy, Redactor};

use super::named_log;
use crate::capture::commands;
use crate::render::{Run, escape, incidents};

const LINES_EACH_WAY: u64 = 150;
const CAUSES: usize = 10;
const LINE_CHARS: usize = 500;

const MAX_TESTS: usize = 20_000;

/// All of it is redacted, and by the name of its run's first input.
#[derive(Debug, Clone, Default)]
pub struct Surroundings {
    pub lines: HashMap<String, Vec<ExcerptLine>>,
    /// Every failed test of a run that has more than its report lists.
    pub tests: HashMap<String, Vec<FailedTest>>,
}

pub fn read(log: impl Read, failure: &Failure, policy: &Policy) -> Vec<ExcerptLine> {
    let causes: Vec<_> = [failure]
        .into_iter()
        .chain(&failure.others)
        .filter_map(|failure| failure.line)
        .take(CAUSES)
        .collect();
    let Some((first, last)) = causes.iter().min().zip(causes.iter().max()) else { return Vec::new() };
    let (wanted, mut lines) =
        (first.saturating_sub(LINES_EACH_WAY).max(1)..=last + LINES_EACH_WAY, Vec::new());
    // A log that breaks off still shows what it has.
    let _ = range::read(log, wanted, &mut Redactor::new(policy), |line, text| {
        let is_near = causes.iter().any(|cause| cause.abs_diff(line) <= LINES_EACH_WAY);
        lines.extend(
            is_near.then(|| ExcerptLine { line, text: escape::clip(&text, LINE_CHARS).into_owned() }),
        );
    });
    lines
}

/// For the run that stands for each cause, where its log is still there and still has the cause's line. Unless the
/// user has just named the logs, a report's word is followed only within the working directory.
pub fn on_disk(runs: &[Run], policy: &Policy, are_named: bool) -> Surroundings {
    let open = |name: &str| {
        let path = Path::new(name);
        let is_inside =
            path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        (are_named || is_inside || commands::that_wrote(path).is_some())
            .then(|| named_log::find(path).ok()?.open(&Arc::default()).ok())?
    };
    let lines_of = |report: &Report| {
        let failure = &report.failure;
        let opened = failure.line.and_then(|_| open(&report.meta.log_file))?;
        let lines = read(opened.reader, failure, policy);
        let word = failure
            .message
            .split(|char: char| !char.is_alphanumeric())
            .filter(|word| *word != "REDACTED")
            .max_by_key(|word| word.len())?;
        lines
            .iter()
            .any(|line| Some(line.line) == failure.line && line.text.contains(word))
            .then(|| (report.meta.log_file.clone(), lines))
    };
    let tests_of = |report: &Report| {
        let sources = || report.sources.iter().filter(|source| !source.is_log());
        let (listed, mut tests) = (report.failure.failed_tests.len(), Vec::new());
        let lacks_some = sources().filter_map(|source| source.tests).map(|tests| tests.failed).sum::<u64>()
            > listed as u64;
        for mut opened in sources().filter(|_| lacks_some).filter_map(|source| open(&source.path)) {
            reports::read(opened.format?, &mut opened.reader, &mut |case| {
                if case.outcome == TestOutcome::Failed && tests.len() < MAX_TESTS {
                    let said = case.problems.first().map_or("", |problem| {
                        if problem.message.is_empty() { &problem.details } else { &problem.message }
                    });
                    let mut redactor = Redactor::new(policy);
                    let [suite, name, said] =
                        [&case.suite, &case.name, said].map(|text| redactor.scrub(text));
                    tests.push(FailedTest {
                        suite,
                        name,
                        assertion: escape::clip(said.trim(), LINE_CHARS).into_owned(),
                        ..FailedTest::default()
                    });
                }
            });
        }
        (tests.len() > listed).then(|| (report.meta.log_file.clone(), tests))
    };
    let reports: Vec<_> = incidents(runs).iter().map(|incident| incident.report()).collect();
    Surroundings {
        lines: reports.iter().copied().filter_map(lines_of).collect(),
        tests: reports.into_iter().filter_map(tests_of).collect(),
    }
}
