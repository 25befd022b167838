use std::io::{self, Read};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::super::Format;
use super::*;

fn samples() -> Vec<Vec<u8>> {
    let names = real_files::TESTS.iter().map(|it| it.0).chain(real_files::COVERAGE.iter().map(|it| it.0));
    let written =
        [dotnet::TRX, dotnet::NUNIT, dotnet::XUNIT, test_json::CTRF, streams::DART, coverage::JACOCO];
    names
        .chain(["eslint.sarif", "gotestsum-rerun.xml", "go-timeout.jsonl", "vstest-sequence.xml"])
        .map(fixture)
        .chain(written.map(Vec::from))
        .collect()
}

fn format_of(sample: &[u8]) -> Format {
    let Some(Sniffed::Report(format)) = sniff(sample) else { panic!("no report") };
    format
}

fn read_as(format: Format, mut source: impl Read) -> ReportFile {
    read(format, &mut source, &mut |_| {})
}

/// Yields one byte at a time.
struct Drip<'a>(&'a [u8]);

impl Read for Drip<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(1).read(into)
    }
}

#[test]
fn a_bom_crlf_and_the_size_of_reads_change_nothing() {
    for sample in samples() {
        let plain = str::from_utf8(&sample).unwrap().trim_start_matches('\u{feff}').replace('\r', "");
        let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
        assert_eq!(read_all(windows), read_all(&sample));
        assert_eq!(read_as(format_of(&sample), Drip(&sample)), file(&sample));
    }
}

#[test]
fn bare_carriage_returns_end_the_lines_of_a_stream() {
    for name in ["go-subtests.jsonl", "libtest.jsonl", "pytest-reportlog.jsonl", "mocha.tap", "coverage.lcov"]
    {
        let sample = String::from_utf8(fixture(name)).unwrap();
        assert_eq!(read_all(sample.replace('\n', "\r")), read_all(sample), "{name}");
    }
}

#[test]
fn a_stream_that_lost_an_event_or_holds_other_text_is_not_whole() {
    let event = |action| format!("{{\"Action\":\"{action}\",\"Package\":\"a\"}}\n");
    let compiling: Vec<_> = fixture("go-build-failed.jsonl")
        .split_inclusive(|&b| b == b'\n')
        .take(2)
        .flatten()
        .copied()
        .collect();
    assert!(warns(&file(compiling), "cut off inside a compiler's output"));
    assert!(warns(&file(event("pass") + "{\"Action\":\"fail\",\"Pack\n" + &event("pass")), "not valid JSON"));
    for end in ["S", "a.c:4:1: error: no\n"] {
        assert!(file(format!("SF:a.c\nDA:1,1\nend_of_record\n{end}")).incomplete.is_some(), "{end}");
    }
}

#[test]
fn a_failing_json_report_keeps_its_failure_whatever_follows() {
    for name in ["rspec.json", "jest.json", "mocha.json", "pytest.json", "playwright.json"] {
        for end in ["Done in 2s.\n", "\n{}", "\n+ echo done\n"] {
            let followed = file([fixture(name), end.into()].concat());
            assert_eq!(followed.tests.unwrap().failed, results(fixture(name)).failed, "{name}");
        }
    }
}

#[test]
fn a_cut_file_is_never_whole() {
    for sample in samples() {
        let (format, length) = (format_of(&sample), sample.trim_ascii_end().len());
        let is_stream =
            sample.starts_with(b"{") && sample.trim_ascii().split(|&b| b == b'\n').all(|l| l.ends_with(b"}"));
        // These formats may end after any record, so a cut can leave a sound file.
        if matches!(format, Format::Tap | Format::Lcov | Format::GoCover) {
            continue;
        }
        for end in
            (1..length).step_by(97).filter(|&end| !is_stream || !sample[..end].trim_ascii().ends_with(b"}"))
        {
            assert!(read_as(format, &sample[..end]).incomplete.is_some(), "{format:?} cut at {end}");
        }
    }
    for cut in ["TAP version 13\nok 1\n", "SF:a.c\nDA:1,1\n", "mode: set\na.go:1.1,2.2 1 1\na.go:3.1,"] {
        assert!(file(cut).incomplete.is_some(), "{cut}");
    }
}

#[test]
fn a_cut_file_yields_its_failures() {
    let xml = file("<testsuite><testcase name='a'/><testcase name='b'><failure message='no'>at b");
    assert!(warns(&xml, "corrupt: it is cut off inside <failure>"));
    assert_eq!(xml.tests.unwrap().failed[0].problems[0].details, "at b");
    for name in ["jest.json", "mocha.json"] {
        let whole = fixture(name);
        let cut = memchr::memmem::find(&whole, b"\"pending\": [").unwrap_or(whole.len() - 40);
        assert_eq!(file(&whole[..cut]).tests.unwrap().totals.failed, 1, "{name}");
    }
}

#[test]
fn mismatched_tags_and_trailing_text_are_corrupt() {
    assert!(warns(&file("<testsuite><testcase></testsuite>"), "unexpected </testsuite>"));
    assert!(warns(&file("<testsuite/>\nSegmentation fault\n"), "text outside the document"));
}

#[test]
fn other_output_may_follow_a_json_report_but_more_json_may_not() {
    let report = r#"{"version":"3.12.0","examples":[{"status":"passed"}],"summary":{"example_count":1}}"#;
    let followed = file(format!("{report}Coverage report generated for RSpec. 9 / 12 LOC covered.\n"));
    assert!(followed.incomplete.is_none() && warns(&followed, "text follows"), "{followed:?}");
    for between in ["", "\nsecond shard\n"] {
        assert!(file(format!("{report}{between}{report}")).incomplete.is_some());
    }
}

#[test]
fn the_tables_of_a_sarif_run_are_bounded() {
    let run = |parts: String| file(format!(r#"{{"version":"2.1.0","runs":[{{"results":[],{parts}}}]}}"#));
    let table = |entry: &str| vec![entry.replace('X', &"x".repeat(16_000)); 1100].join(",");
    let rules = run(format!(r#""tool":{{"driver":{{"rules":[{}]}}}}"#, table(r#"{"id":"X"}"#)));
    assert!(rules.incomplete.is_some() && warns(&rules, "rules take over 16 MiB"));
    let artifacts = run(format!(r#""artifacts":[{}]"#, table(r#"{"location":{"uri":"X"}}"#)));
    assert!(artifacts.incomplete.is_none() && warns(&artifacts, "artifacts take over 16 MiB"));
}

#[test]
fn entities_are_never_loaded_or_expanded() {
    let doctype = "<!DOCTYPE t [<!ENTITY a SYSTEM 'Cargo.toml'><!ENTITY b '&a;&a;<x>'>]>";
    let tests = results(doctype.to_owned() + &suite("<testcase><failure>&a; &b;</failure></testcase>"));
    assert_eq!(tests.failed[0].problems[0].details, "&a; &b;");
}

#[test]
fn input_past_a_limit_is_refused() {
    let endless = |format, start: &'static str| read_as(format, start.as_bytes().chain(io::repeat(b'a')));
    for (file, words) in [
        (file("<testsuite>".repeat(300)), "nest more than 256 deep"),
        (
            file(format!(r#"{{"results": {{"tool": 1, "tests": {}"#, "[".repeat(300))),
            "nest more than 128 deep",
        ),
        (file("mode: set\na.go:1.1,4000000000.1 1 1\n"), "blocks span more"),
        (file("mode: set\n".to_owned() + &"a.go:1.1,100000.1 1 1\n".repeat(11)), "blocks span more"),
        (endless(Format::Junit, "<testsuite name='"), "a tag is longer than 32 MiB"),
        (endless(Format::Tap, "ok "), "a line is longer than 32 MiB"),
        (endless(Format::Jest, "{\"success\": \""), "a string is longer than 32 MiB"),
    ] {
        assert!(file.incomplete.as_ref().is_some_and(|reason| reason.contains(words)), "{:?}", file.warnings);
    }
}

#[test]
fn every_case_reaches_the_sink_though_few_are_kept() {
    let (file, cases) = read_all(suite(&"<testcase><failure/></testcase><testcase/>".repeat(1_200)));
    assert!(warns(&file, "kept for 1000 failed tests; 200 more"));
    let tests = file.tests.unwrap();
    assert_eq!((cases.len(), tests.failed.len(), counts(&tests)), (2_400, 1_000, [2_400, 1_200, 0]));
}

const SPLINTERS: &[&str] = &[
    "<",
    ">",
    "</",
    "/>",
    "<![CDATA[",
    "]]>",
    "<!--",
    "<!",
    "&",
    "&#",
    "\"",
    "'",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "\\u",
    "\n",
    "\n    ",
    "#",
    "é",
    "\u{a0}",
    "-1",
    "1e308",
    "99999999999999999999",
    "null",
    "%",
    "{0",
    "$",
    "::",
    "\x1b[",
    "",
];

proptest! {
    #![proptest_config(Config { cases: 3_000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_damage_makes_a_reader_panic(
        sample in select(samples()),
        edits in prop::collection::vec((any::<Index>(), 0..12_usize, select(SPLINTERS)), 1..8),
    ) {
        let (format, mut bytes) = (format_of(&sample), sample);
        for (at, length, splinter) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + length), splinter.bytes());
        }
        sniff(&bytes);
        let mut seen = 0;
        let file = read(format, &mut &bytes[..], &mut |_| seen += 1);
        prop_assert_eq!(file.tests.map_or(0, |tests| tests.totals.total), seen);
    }

    #[test]
    fn no_bytes_make_a_reader_panic(
        format in select(samples().iter().map(|sample| format_of(sample)).collect::<Vec<_>>()),
        splinters in prop::collection::vec(select(SPLINTERS), 0..12),
        noise in prop::collection::vec(any::<u8>(), 0..24),
    ) {
        let bytes = [splinters.concat().as_bytes(), &noise].concat();
        sniff(&bytes);
        let file = read_as(format, &bytes[..]);
        prop_assert!(file.incomplete.is_none_or(|reason| file.warnings.contains(&reason)));
    }
}
