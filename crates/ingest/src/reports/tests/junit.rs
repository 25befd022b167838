use std::time::Duration;

use super::*;

#[test]
fn cases_count_once_at_every_depth_under_either_root() {
    let inner =
        "<testsuite><testcase name='a'/><testsuite name='b'><testcase name='a'/></testsuite></testsuite>";
    assert_eq!(counts(&results(inner)), [2, 0, 0]);
    assert_eq!(counts(&results(format!("<testsuites><testcase name='c'/>{inner}</testsuites>"))), [3, 0, 0]);
}

#[test]
fn a_failure_needs_no_text_and_an_error_is_one() {
    let tests = results(suite(
        "<testcase name='a'><error message='m'/></testcase><testcase name='a'><failure>body</failure></testcase>
         <testcase name='a'><failure/></testcase>",
    ));
    let texts: Vec<_> = tests.failed.iter().map(|case| (message(case), &*case.problems[0].details)).collect();
    assert_eq!(texts, [("m", ""), ("", "body"), ("", "")]);
    assert_eq!(tests.failed[0].suite, "cart");
}

#[test]
fn several_failures_are_one_failed_test() {
    let tests = results(suite("<testcase><failure message='a'/><error message='b'/><skipped/></testcase>"));
    assert_eq!((counts(&tests), tests.failed[0].problems.len()), ([1, 1, 0], 2));
}

#[test]
fn reruns_are_attempts_and_not_tests() {
    let tests = results(suite(
        "<testcase name='a'><flakyFailure message='once'><stackTrace>at A</stackTrace></flakyFailure></testcase>
         <testcase name='b'><failure message='x'/><rerunFailure message='y'/><rerunError/></testcase>",
    ));
    assert_eq!((counts(&tests), tests.totals.flaky), ([2, 1, 0], 1));
    assert_eq!((&*tests.flaky[0].retries[0].message, &*tests.flaky[0].retries[0].details), ("once", "at A"));
    assert_eq!((tests.failed[0].problems.len(), tests.failed[0].retries.len()), (1, 2));
}

#[test]
fn cases_outrank_the_header() {
    let file = file("<testsuite tests='0' failures='0'><testcase><failure/></testcase></testsuite>");
    assert!(warns(&file, "say 0 tests, but it lists 1") && warns(&file, "say 0 failed, but it lists 1"));
    assert_eq!(counts(&file.tests.unwrap()), [1, 1, 0]);
}

#[test]
fn a_header_with_failures_and_no_cases_is_not_green() {
    assert_eq!(partial_results("<testsuite tests='2' errors='2'/>").suite_failures.len(), 1);
}

#[test]
fn an_error_outside_any_case_fails_the_suite() {
    let tests = results(suite("<error message='no class'>trace</error><system-err>boom</system-err>"));
    let failure = &tests.suite_failures[0];
    assert_eq!(
        (counts(&tests), &*failure.suite, message(failure), &*failure.output),
        ([0; 3], "cart", "no class", "boom")
    );
}

#[test]
fn a_status_attribute_or_a_todo_decides_the_outcome() {
    let cases = "<testcase status='disabled'/><testcase status='failed'/><testcase status='run'/>
                 <testcase><skipped type='todo'/><failure/></testcase>";
    assert_eq!(counts(&results(suite(cases))), [4, 1, 2]);
}

#[test]
fn times_are_parsed_when_clear() {
    let times = [("1,024.12", Some(1_024_120)), ("0,160", Some(160)), ("1.024,5", Some(1_024_500))];
    for (time, millis) in
        times.into_iter().chain(["0.***", "1,2,3", "-1", "NaN", "1e99", ""].map(|it| (it, None)))
    {
        let (_, cases) = read_all(suite(&format!("<testcase time='{time}'/>")));
        assert_eq!(cases[0].duration, millis.map(Duration::from_millis), "{time}");
    }
}

#[test]
fn control_characters_and_colours_are_stripped() {
    let case = "<testcase name='a\0b'><failure message='&#27;[31mred&#x1B;[0m &amp; &nbsp;'>\x1b[1mx\0\r\ny < z</failure></testcase>";
    let case = results(suite(case)).failed.remove(0);
    assert_eq!((&*case.name, message(&case), &*case.problems[0].details), ("ab", "red & &nbsp;", "x\ny < z"));
}

#[test]
fn enormous_output_keeps_both_ends() {
    let middle = "a line of output\n".repeat(200_000);
    let case =
        format!("<testcase><failure/><system-out><![CDATA[first\n{middle}last]]></system-out></testcase>");
    let output = results(suite(&case)).failed.remove(0).output;
    assert!(output.starts_with("first\n") && output.ends_with("\nlast") && output.len() < 33_000);
    assert!(
        output.contains("output\n[3367") && output.contains(" bytes left out]\na line"),
        "{}",
        &output[16_300..16_500]
    );
}

#[test]
fn the_declared_encoding_is_honoured_unless_it_is_utf16() {
    let declared = |encoding: &str, name: &[u8]| {
        let start = format!("<?xml version='1.0' encoding='{encoding}'?><testsuite><testcase name='");
        read_all([start.as_bytes(), name, b"'/></testsuite>"].concat()).1.remove(0).name
    };
    assert_eq!(declared("ISO-8859-1", b"caf\xe9"), "café");
    assert_eq!(declared("UTF-16", "café".as_bytes()), "café");
    assert_eq!(declared("UTF-8", b"caf\xe9"), "caf\u{fffd}");
}

#[test]
fn a_report_with_no_tests_is_whole() {
    assert_eq!(counts(&results("<testsuites/>")), [0; 3]);
}
