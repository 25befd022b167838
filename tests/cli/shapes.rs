//! What a home-made script or test runner gets, for which no rule was written.

use crate::engine::report;

/// The line that is blamed, where `output` is all that a failed step printed.
fn blamed(output: &str) -> String {
    let log = format!(
        "##[group]Run ./check\n./check\n##[endgroup]\n{output}##[error]Process completed with exit code 1.\n"
    );
    report(log)["failure"]["message"].as_str().unwrap().to_owned()
}

#[test]
fn a_marked_item_is_found_far_above_the_count() {
    for (failed, passed, count) in [
        ("[fail] adds tax", "[pass] reports an invalid price", "Pass 99, Fail 1"),
        ("Test 7: tax... **fail**", "Test 8: missing cart... pass", "1 failed/99 passed"),
        ("tax -> failed", "throws an error: PASS", "Passed:99 Failed:1"),
    ] {
        let passes = format!("{passed}\n").repeat(99);
        let output = format!("{failed}\n{passes}{count}\n");
        assert_eq!(blamed(&output), failed);
        assert_eq!(report(output)["failure"]["kind"], "test_failure", "{count}");
        assert_eq!(report(passes + "Passed:99 Failed:0 Errors:0\n")["failure"]["kind"], "none", "{passed}");
    }
}

#[test]
fn the_first_difference_is_shown_whole() {
    let rest = "another case\n".repeat(40);
    for diff in ["--- expected\n+++ actual\n@@ -1 +1 @@\n-900\n+990", "1c1\n< 900\n---\n> 990"] {
        let failure = report(format!("case 3\n{diff}\n{rest}41 tests, 1 failed\n"))["failure"].take();
        assert_eq!(failure["line"], 2);
        assert!(failure["excerpt"].to_string().contains(diff.lines().last().unwrap()), "{failure:#}");
    }
}

#[test]
fn closing_words_that_say_nothing_yield_to_those_above() {
    for closing in
        ["ERROR: One or more checks failed.", "Error: Test failures", "Error: the smoke check failed."]
    {
        assert_eq!(blamed(&format!("cannot price the mug\n{closing}\n")), "cannot price the mug");
    }
}

#[test]
fn a_harmless_remark_does_not_beat_the_last_words() {
    for remark in
        ["no cache found, helper not found, skipping", "WARNING: the cache is old", "9 accepted, 0 rejected"]
    {
        let output = format!("{remark}\nweighing\nthe scale says 103 g\nthe parcel is 3 g over\n");
        assert_eq!(blamed(&output), "the parcel is 3 g over");
    }
}

#[test]
fn any_error_above_a_stack_counts_as_an_exception() {
    let output =
        "run stopped: cannot load the cart\n    at load (cart.js:3:9)\n".to_owned() + &"tidying\n".repeat(9);
    assert_eq!(blamed(&(output + "the temporary folder is missing\n")), "run stopped: cannot load the cart");
}

#[test]
fn a_bad_status_stands_out_in_a_list_of_links() {
    let good = "200 https://example.com/cart\n".repeat(5);
    assert_eq!(blamed(&format!("{good}404 https://example.com/mug\n{good}")), "404 https://example.com/mug");
}

#[test]
fn a_scripts_word_on_which_command_failed_is_shown_under_the_cause() {
    let shown = |closing: &str| {
        let output = format!("src/cart.c:4:9: error: unknown type name 'cents'\nbuilt tax.o\n{closing}\n");
        report(output)["failure"]["excerpt"].to_string().contains(closing)
    };
    assert!(shown("build_firmware --board uno failed with exit code 1"));
    assert!(!shown("exit status 1"));
}

#[test]
fn a_small_linters_finding_beats_its_count() {
    for (finding, count) in [
        ("bin/deploy:32:1: E002 Tab indents", "1 style error(s) found"),
        ("manlint: cart.1x:3:2: ERROR: skipping unknown macro", "Found 1 markup error."),
        ("cart.md: teh ==> the", "4 spelling errors found"),
    ] {
        assert_eq!(blamed(&format!("{finding}\n{count}\n")), finding);
    }
}

#[test]
fn a_plain_error_is_an_exception_only_above_a_stack() {
    let error = "Error: the shop has no licence for this feature\n";
    assert_eq!(report(error)["failure"]["kind"], "unknown");
    assert_eq!(report(format!("{error}    at open (shop.js:3:9)\n"))["failure"]["kind"], "runtime_error");
}

#[test]
fn a_complaint_above_a_long_usage_text_is_red_and_the_text_alone_is_not() {
    let usage = "Usage:\n".to_owned() + &"      shop [--tax RATE] FILE\n".repeat(25);
    assert_eq!(report(format!("Too many arguments\n{usage}"))["failure"]["line"], 1);
    assert_eq!(report(usage)["failure"]["kind"], "none");
}

#[test]
fn a_traceback_about_a_child_process_yields_to_what_the_child_said() {
    let exit = "subprocess.CalledProcessError: Command '['./price']' returned non-zero exit status 2.";
    let frame = "  File \"build.py\", line 3, in <module>\n    check_call(['./price'])\n";
    let traceback = format!("Traceback (most recent call last):\n{}{exit}\n", frame.repeat(9));
    assert_eq!(blamed(&format!("cannot price the mug\n{traceback}")), "cannot price the mug");
    let failure = report(format!("pricing\n{traceback}"))["failure"].take();
    assert_eq!((&failure["message"], &failure["location"]["file"]), (&exit.into(), &"build.py".into()));
}

#[test]
fn an_indented_system_message_is_a_cause_and_a_title_that_quotes_it_is_not() {
    assert_eq!(
        blamed("Saving the cache\n  No space left on device\nUploading the results\n").trim(),
        "No space left on device"
    );
    for outline in ["  Warns of No space left on device", "  No space left on device\n    is retried"] {
        let passed = format!(
            "Cache\n{outline}\n\nFinished in 0.01 seconds (files took 0.1 seconds to load)\n1 example, 0 failures\n"
        );
        assert_eq!(report(passed)["failure"]["kind"], "none", "{outline}");
    }
}
