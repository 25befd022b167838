//! What holds for the diagnosis of any log.

use std::fs;

use hound_ingest::reports::{self, Format};
use hound_model::{Completion, Diagnosis, Kind};
use hound_redact::{Policy, Redactor};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::rules::RuleSet;
use crate::scan::scan;

fn diagnose(log: &[u8], rules: &RuleSet) -> Diagnosis {
    super::diagnose(
        &scan(&mut { log }, rules, None).unwrap(),
        "job.log",
        &mut Redactor::new(&Policy::standard()),
    )
}

fn fixtures() -> Vec<Vec<u8>> {
    let walk = ignore::WalkBuilder::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/logs"))
        .sort_by_file_path(Ord::cmp)
        .build();
    let logs = walk.map(|entry| entry.unwrap().into_path()).filter(|path| path.ends_with("fail.log"));
    logs.map(|path| fs::read(path).unwrap()).collect()
}

#[test]
fn the_prefilter_changes_no_result() {
    let (filtered, exhaustive) = (RuleSet::built_in(), RuleSet::built_in().without_prefilter());
    let logs = fixtures();
    assert!(logs.len() > 200);
    for log in logs {
        assert_eq!(diagnose(&log, &filtered), diagnose(&log, &exhaustive));
    }
}

#[test]
fn the_list_of_tested_rules_is_that_of_the_fixtures() {
    const LIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../rules/tested.txt");
    let (rules, mut ids) = (RuleSet::built_in(), std::collections::BTreeSet::new());
    for log in fixtures() {
        for block in scan(&mut &log[..], &rules, None).unwrap().steps.iter().flat_map(|step| step.blocks()) {
            ids.extend(
                [block.rule, block.detail, block.condition]
                    .into_iter()
                    .flatten()
                    .map(|rule| format!("{}\n", rule.id)),
            );
        }
    }
    let heading = "# The rules that read a line of a failing log in fixtures/logs. Written by a test: see docs/rules.md.\n";
    let list = heading.to_owned() + &ids.into_iter().collect::<String>();
    if std::env::var_os("HOUND_UPDATE_DOCS").is_some() {
        fs::write(LIST, &list).unwrap();
    }
    assert!(fs::read_to_string(LIST).unwrap() == list, "run this test with HOUND_UPDATE_DOCS=1");
}

/// Any prefix of a host or a task runner, as a function of the line's number.
fn any_prefix() -> impl Strategy<Value = String> {
    let time = r"(14:00:N\.931|7:59:N AM:|2026-03-14T09:00:N\.[0-9]{3}\+00:00|\[09:00:N\]|Mar 14 09:00:N) ";
    let label = r##"(\[(@shop/)?s[a-z]{4}\]:?|s[a-z]{4}-1 +\||s[a-z]{4}-1\.4\.0>|@s[a-z]{4}/cart:test:|Step #2 - "s[a-z]{4}":|#14 N\.25) "##;
    let either =
        prop_oneof![prop::string::string_regex(time).unwrap(), prop::string::string_regex(label).unwrap()];
    prop::collection::vec(either, 1..4).prop_map(|prefixes| prefixes.concat())
}

#[test]
fn prefixes_and_a_passing_sibling_leave_the_answer_as_it_was() {
    const PASSING: [&str; 4] = [
        "building stock",
        "warning: `reserve` is deprecated",
        "Tests: 12 passed, 12 total",
        "BUILD SUCCESSFUL",
    ];
    let rules = RuleSet::built_in();
    let mut cleaner = crate::scan::Cleaner::default();
    let mut lines_of = |log: &Vec<u8>| -> Vec<String> {
        log.split(|&byte| byte == b'\n')
            .map(|line| String::from_utf8_lossy(cleaner.clean(line).text).into_owned())
            .collect()
    };
    // Nothing shows that the start of a few lines is a prefix, and a runner's marks are never behind one.
    let is_fit = |lines: &Vec<String>| {
        lines.iter().filter(|line| !line.is_empty()).count() >= 8
            && scan(&mut lines.join("\n").as_bytes(), &rules, None).unwrap().runner.is_none()
    };
    let logs: Vec<_> = fixtures().iter().map(&mut lines_of).filter(is_fit).collect();
    let config =
        Config { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    proptest!(config, |(fixture in 0..logs.len(), prefix in any_prefix(), sibling_every in prop::option::of(1..5_usize))| {
        let (mut dressed, mut origins) = (String::new(), vec![0]);
        for (number, line) in (1..).zip(&logs[fixture]) {
            let prefix = prefix.replace('N', &format!("{:02}", number / 20 % 60));
            dressed += &format!("{prefix}{}{line}\n", if sibling_every.is_some() { "cart:check: " } else { "" });
            origins.push(number as u64);
            if sibling_every.is_some_and(|every| number % every == 0) {
                dressed += &format!("{prefix}stock:check: {}\n", PASSING[origins.len() % 4]);
                origins.push(0);
            }
        }
        let [bare, nested] = [logs[fixture].join("\n"), dressed.clone()].map(|log| diagnose(log.as_bytes(), &rules).failure);
        let answer = |failure: &hound_model::Failure| (failure.fingerprint.clone(), (!failure.is_unrecognised()).then_some(failure.kind));
        prop_assert_eq!((nested.line.map(|line| origins[line as usize]), answer(&nested)), (bare.line, answer(&bare)), "{}", dressed);
    });
}

fn is_a_pass(log: &[u8], rules: &RuleSet) -> bool {
    let scan = scan(&mut { log }, rules, None).unwrap();
    let standing = super::outcome::RunEvidence::of(&scan);
    !standing.failed && standing.completion() == Completion::Finished
}

/// The log's first line, its first two, and so on.
fn cuts(log: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b'\n', log).map(|end| &log[..=end])
}

#[test]
fn a_failing_log_is_no_pass_wherever_it_is_cut() {
    let rules = RuleSet::built_in();
    let mut passes = Vec::new();
    // Jest prints this failure after its closing totals, which are whole and say that all passed.
    let fails_after_totals =
        |log: &Vec<u8>| memchr::memmem::find(log, b"Cannot log after tests are done").is_some();
    for log in fixtures().into_iter().filter(|log| !fails_after_totals(log)) {
        let last_lines = cuts(&log)
            .filter(|cut| is_a_pass(cut, &rules))
            .map(|cut| cut.rsplit(|&byte| byte == b'\n').nth(1));
        passes.extend(last_lines.flatten().map(String::from_utf8_lossy).map(String::from));
    }
    assert_eq!(passes, [""; 0]);
}

#[test]
fn a_failing_job_is_red_or_unfinished_wherever_it_is_cut() {
    const JOBS: [(&str, &str); 5] = [
        (
            "Current runner version: '2.330.0'\n##[group]Run make lint\nmake lint\nshell: /bin/bash\n##[endgroup]\n\
             All checks passed!\n##[group]Run ./ci\n./ci\nshell: /bin/bash\n##[endgroup]\n",
            "##[error]Process completed with exit code 1.\nPost job cleanup.\nCleaning up orphan processes\n",
        ),
        (
            "Running with gitlab-runner 17.5.0\n$ make lint\nAll checks passed!\n$ ./ci\n",
            "Cleaning up project directory and file based variables\nERROR: Job failed: exit code 1\n",
        ),
        (
            "Started by timer\n[Pipeline] { (Lint)\nAll checks passed!\n[Pipeline] { (Test)\n",
            "[Pipeline] End of Pipeline\nFinished: FAILURE\n",
        ),
        (
            "##[section]Starting: Initialize job\n##[section]Finishing: Initialize job\n##[section]Starting: Lint\n\
             All checks passed!\n##[section]Finishing: Lint\n##[section]Starting: Test\n",
            "##[error]Bash exited with code '1'.\n##[section]Finishing: Test\n",
        ),
        (
            "Using worker: linux-1\n$ make lint\nAll checks passed!\nThe command \"make lint\" exited with 0.\n$ ./ci\n",
            "The command \"./ci\" exited with 1.\nDone. Your build exited with 1.\n",
        ),
    ];
    let (rules, logs) = (RuleSet::built_in(), fixtures());
    let config =
        Config { cases: 60, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    proptest!(config, |((opening, closing) in prop::sample::select(&JOBS[..]), fixture in 0..logs.len())| {
        let log = [opening.as_bytes(), &logs[fixture], b"\n", closing.as_bytes()].concat();
        for cut in cuts(&log) {
            let diagnosis = diagnose(cut, &rules);
            let is_flagged = diagnosis.failure.kind != Kind::None || diagnosis.completion == Completion::Unfinished;
            prop_assert!(is_flagged, "{}", String::from_utf8_lossy(cut));
        }
    });
}

#[test]
fn any_shuffle_of_real_lines_and_marks_gets_a_consistent_answer() {
    const MARKS: [&[u8]; 10] = [
        b"##[group]Run make\nmake",
        b"##[endgroup]",
        b"##[error]",
        b"##[error]Process completed with exit code 1.",
        b"travis_time:start:1\r$ make",
        b"The command \"a",
        b"b\" exited with 1.",
        b"\x1b[31",
        b"\xff\r\x08\x1b]",
        b"",
    ];
    let (rules, logs) = (RuleSet::built_in(), fixtures());
    let lines: Vec<&[u8]> = logs.iter().flat_map(|log| log.split(|&byte| byte == b'\n')).collect();
    let real = (0..lines.len(), 1..8usize)
        .prop_map(|(start, count)| lines[start..lines.len().min(start + count)].join(&b'\n'));
    let piece = prop_oneof![4 => real, 1 => prop::sample::select(&MARKS[..]).prop_map(<[u8]>::to_vec)];
    let config =
        Config { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    proptest!(config, |(pieces in prop::collection::vec(piece, 0..12))| {
        let log = pieces.join(&b'\n');
        let failure = diagnose(&log, &rules).failure;
        prop_assert!(failure.excerpt.len() <= 30 && failure.excerpt.is_sorted_by(|a, b| a.line < b.line));
        prop_assert!(failure.line.is_none_or(|number| failure.excerpt.iter().any(|line| line.line == number)));
        prop_assert!(!failure.summary.is_empty());
    });
}

#[test]
fn a_summary_is_one_line_whatever_a_report_calls_its_test() {
    let report = r#"{"results": {"tests": [{"name": "adds\r\n  up", "status": "failed", "message": "no"}]}}"#;
    let file = reports::read(Format::Ctrf, &mut report.as_bytes(), &mut |_| {});
    let (rules, mut redactor) = (RuleSet::built_in(), Redactor::new(&Policy::standard()));
    let named = super::NamedReport { path: "ctrf.json", file: &file };
    let summary = super::alone(super::Reported::read(&[named], &rules, &mut redactor)).failure.summary;
    assert!(summary.contains("adds up") && !summary.contains(['\n', '\r']), "{summary:?}");
}
