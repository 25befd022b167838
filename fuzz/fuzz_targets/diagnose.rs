//! The scanner and the diagnosis. An input is a log, and after a form feed perhaps a report of the same run.

#![no_main]

mod harness;

use std::sync::LazyLock;

use harness::{Dice, Pieces, count};
use hound_engine::rules::RuleSet;
use hound_engine::{CommandExit, Engine, Log, Part, ReportPart};
use hound_ingest::reports::{self, Sniffed};
use hound_model::{Diagnosis, Failure, Kind};
use hound_redact::Policy;

const FORM_FEED: u8 = 0x0c;

static ENGINE: LazyLock<Engine> =
    LazyLock::new(|| Engine { rules: RuleSet::built_in(), policy: Policy::standard() });

libfuzzer_sys::fuzz_target!(|input: &[u8]| harness::run(input, check));

fn check(input: &[u8], dice: &mut Dice) {
    let (log, report) = input.split_at(memchr::memchr(FORM_FEED, input).unwrap_or(input.len()));
    let text = Pieces { rest: log, size: dice.piece_size(log) };
    let exit = dice.pick(&[None, None, None, None, Some(0), Some(1), Some(1), Some(137)]);
    let command = exit.map(|code| CommandExit { command: "make test".to_owned(), code });
    let (reading, outline) =
        ENGINE.read_log(Log { exit: command.as_ref(), ..Log::named("job.log") }, text).unwrap();
    let diagnosis = reading.diagnosis.clone();
    assert!(
        exit.is_none_or(|code| is_red(&diagnosis) == (code != 0)),
        "the exit code decides: {diagnosis:?}"
    );
    assert_eq!(is_red(&diagnosis), !diagnosis.dedup_key.is_empty(), "{diagnosis:?}");
    let lines = 1 + count(if log.contains(&b'\n') { b'\n' } else { b'\r' }, log) as u64;
    check_failure(&diagnosis.failure, lines);

    let report = report.get(1..).unwrap_or_default();
    let Some(Sniffed::Report(format)) = reports::sniff_file("", report) else { return };
    let file = reports::read(format, &mut { report }, &mut |_| {});
    let has_failed = file.tests.as_ref().is_some_and(|tests| tests.failures() > 0);
    let mut parts = vec![Part::Report(Box::new(ReportPart::new("report".to_owned(), file)))];
    parts.extend((dice.below(2) == 0).then(|| Part::Log(Box::new(reading), outline)));
    let runs = ENGINE.runs(parts, &|_| None, None).readings;
    assert!(runs.iter().any(|run| is_red(&run.diagnosis)) || !has_failed, "a failed test is called green");
    runs.iter().for_each(|run| check_failure(&run.diagnosis.failure, lines));
}

fn is_red(diagnosis: &Diagnosis) -> bool {
    diagnosis.failure.kind != Kind::None
}

fn check_failure(failure: &Failure, lines: u64) {
    let numbers: Vec<u64> = failure.excerpt.iter().map(|it| it.line).collect();
    assert!(!failure.summary.is_empty() && !failure.summary.contains('\n'), "{failure:?}");
    assert!(numbers.len() <= 30 && numbers.iter().all(|&number| number <= lines), "{failure:?}");
    if failure.source.is_none() {
        assert!(numbers.is_sorted_by(|a, b| a < b), "{failure:?}");
        assert!(failure.line.is_none_or(|number| number > 0 && numbers.contains(&number)), "{failure:?}");
    }
    failure.others.iter().for_each(|other| check_failure(other, lines));
}
