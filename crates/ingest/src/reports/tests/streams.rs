use hound_model::TestOutcome;

use super::*;

pub const DART: &str = r#"{"protocolVersion":"0.1.1","type":"start"}
{"suite":{"id":0,"path":"test/cart_test.dart"},"type":"suite"}
{"test":{"id":1,"name":"loading test/cart_test.dart","suiteID":0},"type":"testStart"}
{"testID":1,"result":"success","hidden":true,"type":"testDone"}
{"group":{"id":2,"name":"Cart"},"type":"group"}
{"test":{"id":3,"name":"Cart totals","suiteID":0,"groupIDs":[2],"line":9},"type":"testStart"}
{"testID":3,"error":"Expected: <9>","type":"error"}
{"testID":3,"result":"failure","type":"testDone"}
{"test":{"id":4,"name":"later","suiteID":0},"type":"testStart"}
{"testID":4,"result":"success","skipped":true,"type":"testDone"}
{"success":false,"type":"done"}
"#;

/// Each event is `action|test|output`; any other line stays as it is.
fn go(lines: &[&str]) -> String {
    let line = |line: &&str| match line.split('|').collect::<Vec<_>>()[..] {
        [action, test, output] => {
            format!(r#"{{"Action":"{action}","Package":"shop","Test":"{test}","Output":"{output}\n"}}"#)
                + "\n"
        }
        _ => format!("{line}\n"),
    };
    lines.iter().map(line).collect()
}

#[test]
fn compiler_text_between_go_events_is_build_evidence() {
    let tests = results(go(&[
        "# tax [tax.test]",
        "tax/tax.go:3:9: undefined: rate",
        "run|TestA|",
        "FAIL\ttax [build failed]",
        "pass|TestA|",
        "pass||",
    ]));
    assert_eq!((counts(&tests), &*tests.suite_failures[0].suite), ([1, 0, 0], "tax"));
    assert_eq!(message(&tests.suite_failures[0]), "undefined: rate");
    assert!(tests.stray_output.contains("tax/tax.go:3:9"));
}

#[test]
fn a_linker_warning_is_no_failure() {
    let warning = r#"{"ImportPath":"shop.test","Action":"build-output","Output":"ld: warning: duplicate\n"}"#;
    assert_eq!(results(go(&[warning, "run|TestA|", "pass|TestA|", "pass||"])).suite_failures, []);
}

#[test]
fn a_go_package_can_fail_without_a_failed_test() {
    let tests = results(go(&["output||no database", "fail||"]));
    assert_eq!((counts(&tests), message(&tests.suite_failures[0])), ([0; 3], "no database"));
}

#[test]
fn a_panic_in_a_test_that_old_go_passed_fails_the_package() {
    let tests = partial_results(go(&["run|TestA|", "output|TestA|panic: nil map", "pass|TestA|", "fail||"]));
    assert_eq!(message(&tests.suite_failures[0]), "panic: nil map");
}

#[test]
fn go_tests_that_were_waiting_their_turn_are_not_blamed() {
    let tests = partial_results(go(&[
        "run|TestA|",
        "pause|TestA|",
        "run|TestB|",
        "output||panic: timed out",
        "fail||",
    ]));
    assert_eq!((counts(&tests), &*tests.failed[0].name), ([2, 1, 0], "TestB"));
    assert_eq!(
        (tests.failed[0].outcome, message(&tests.failed[0])),
        (TestOutcome::Unfinished, "panic: timed out")
    );
}

#[test]
fn only_a_new_run_of_the_package_mends_a_go_test() {
    let (fails, passes) =
        (["run|TestA|", "output|TestA|a_test.go:4: busy", "fail|TestA|"], ["run|TestA|", "pass|TestA|"]);
    let rerun = results(go(&[&fails[..], &["fail||"], &passes, &["pass||"]].concat()));
    assert_eq!((counts(&rerun), &*rerun.flaky[0].retries[0].message), ([1, 0, 0], "busy"));
    assert_eq!(counts(&results(go(&[&fails[..], &passes, &["fail||"]].concat()))), [2, 1, 0]);
}

#[test]
fn libtest_suites_add_up() {
    let one = fixture("libtest.jsonl");
    assert_eq!(counts(&results([&one[..], &one].concat())), [8, 2, 2]);
}

#[test]
fn a_rust_test_that_aborts_is_unfinished() {
    let file = file(
        "{\"type\":\"suite\",\"event\":\"started\",\"test_count\":1}\n{\"type\":\"test\",\"event\":\"started\",\"name\":\"a\"}\n",
    );
    assert!(file.incomplete.is_some());
    assert_eq!(file.tests.unwrap().failed[0].outcome, TestOutcome::Unfinished);
}

#[test]
fn dart_hides_its_loading_tests() {
    let tests = results(DART);
    let case = &tests.failed[0];
    assert_eq!((counts(&tests), &*case.suite, &*case.name), ([2, 1, 1], "Cart", "totals"));
    assert_eq!((&*case.file, case.line, message(case)), ("test/cart_test.dart", Some(9), "Expected: <9>"));
}

#[test]
fn tap_directives_and_comments_are_read() {
    let tests =
        results("1..4\nok 1 a\nnot ok 2 b \\# skip\n# got 1\nnot ok 3 # TODO soon\nok 4 # skip no db\n");
    assert_eq!(
        (counts(&tests), &*tests.failed[0].name, message(&tests.failed[0])),
        ([4, 1, 2], "b # skip", "got 1")
    );
}

#[test]
fn a_tap_parent_fails_only_where_no_subtest_did() {
    let braces = "TAP version 13\n1..2\nnot ok 1 - a.js # time=2ms {\n    1..1\n    not ok 1 - t\n}\n\
                  not ok 2 - b.js # time=2ms {\n    1..1\n    ok 1 - u\n}\n";
    let indented = "TAP version 14\n# Subtest: a.js\n    not ok 1 - t\n    1..1\nnot ok 1 - a.js\n\
                    # Subtest: b.js\n    ok 1 - u\n    1..1\nnot ok 2 - b.js\n1..2\n";
    for tests in [results(braces), results(indented)] {
        assert_eq!((counts(&tests), &*tests.failed[0].suite), ([2, 1, 0], "a.js"));
        assert_eq!(tests.suite_failures.iter().map(|failure| &*failure.suite).collect::<Vec<_>>(), ["b.js"]);
    }
}

#[test]
fn tap_that_stops_early_is_not_green() {
    assert!(warns(&file("1..3\nok 1\n"), "after 1 of 3 planned tests"));
    assert_eq!(
        message(&partial_results("1..3\nok 1\nBail out! no db\n").suite_failures[0]),
        "Bail out! no db"
    );
}

#[test]
fn the_message_of_a_bats_test_is_the_command_that_failed() {
    let tests = results(fixture("bats.tap"));
    let found: Vec<_> = tests.failed.iter().map(|case| (message(case), &*case.file, case.line)).collect();
    assert_eq!(
        found,
        [("`[ 990 -eq 900 ]' failed", "t.bats", Some(5)), ("`check 1 2' failed", "t.bats", Some(8))]
    );
}
