//! The diagnosis of logs: the labelled fixtures, the forms that one log can take, and hostile sizes.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{RED_LOG, Sandbox};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/logs");

pub fn fixture(case: &str) -> String {
    fs::read_to_string(Path::new(FIXTURES).join(case).join("fail.log")).unwrap()
}

pub fn report(log: impl AsRef<[u8]>) -> Value {
    Sandbox::new().write("job.log", log).analyze(&["job.log"]).report()
}

#[test]
fn the_fixtures_get_their_labelled_answers() {
    let floors = ["headline=100", "excerpt=100", "kind=100", "tests=100", "red=100", "green=100"];
    let mut args = vec!["eval", FIXTURES, "--misses"];
    args.extend(floors.iter().flat_map(|floor| ["--min", floor]));
    let ran = Sandbox::new().run(&args);
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn eval_fails_under_a_floor_and_names_bad_labels() {
    let sandbox = Sandbox::new();
    sandbox.write("set/a/fail.log", RED_LOG).write("set/a/labels.json", r#"{"cause_lines": [[1, 1]]}"#);
    sandbox.run(&["eval", "set", "--min", "headline=50"]).assert_fails(1, "headline is 0.0, under 50");
    sandbox.write("set/a/labels.json", "{").run(&["eval", "set"]).assert_fails(2, "labels.json: EOF");
    sandbox
        .write("set/a/labels.json", r#"{"version": 2}"#)
        .run(&["eval", "set"])
        .assert_fails(2, "newer Hound");
}

#[test]
fn timestamps_and_prefixes_change_neither_line_nor_fingerprint() {
    let stamp = "2026-01-02T03:04:05.1234567Z ";
    for case in
        ["python/pytest-assertion", "javascript/jest-assertion", "go/test-panic", "jvm/surefire-exception"]
    {
        let log = fixture(case);
        let identity = |log: &str| {
            let report = report(log);
            (report["failure"]["line"].as_u64().unwrap(), report["triage"]["dedup_key"].clone())
        };
        for prefix in [stamp, &format!("build\tTest\t{stamp}"), "#12 3.456 ", "web-1  | ", "@shop/web:test: "]
        {
            let prefixed: String = log.split_inclusive('\n').map(|line| format!("{prefix}{line}")).collect();
            assert_eq!(identity(&prefixed), identity(&log), "{case} behind {prefix:?}");
        }
    }
}

#[test]
fn a_nested_failure_has_its_stream_and_its_chain_from_the_cause_outwards() {
    let failure = report(fixture("nested/turbo-in-concurrently"))["failure"].take();
    assert_eq!(failure["stream"], "@shop/cart:check");
    let chain: Vec<_> =
        failure["chain"].as_array().unwrap().iter().map(|link| link["text"].as_str().unwrap()).collect();
    assert!(chain[0].contains("TS2322") && chain[1].starts_with("npm error Lifecycle script"), "{chain:#?}");
    assert!(chain.last().unwrap().ends_with("exited with code 2"), "{chain:#?}");
    assert_eq!(failure["others"], serde_json::json!([]));
}

#[test]
fn a_place_is_resolved_in_its_streams_folder() {
    let sandbox = Sandbox::new();
    let repository = crate::repository::Repository::init(&sandbox, "shop", &[]);
    for (folder, name) in [("basket", "@shop/cart"), ("cart", "@shop/stock")] {
        repository.write(&format!("packages/{folder}/package.json"), &format!(r#"{{"name": "{name}"}}"#));
        repository
            .write(&format!("packages/{folder}/src/index.ts"), "export function total() {\n  return 1;\n}\n");
    }
    repository.commit("Start");
    sandbox.write("job.log", fixture("nested/turbo-in-concurrently"));
    let report = sandbox.analyze(&["job.log", "--repo-dir", "shop"]).report();
    assert_eq!(report["failure"]["location"]["repo_path"], "packages/basket/src/index.ts");
}

#[test]
fn a_test_whose_child_failed_gets_what_the_child_printed() {
    let failure = report(fixture("nested/pytest-child-captured"))["failure"].take();
    assert!(failure["summary"].as_str().unwrap().contains("test_builds: cart.c:2"), "{failure:#}");
    assert!(failure["chain"][1]["text"].as_str().unwrap().contains("CalledProcessError"), "{failure:#}");
    assert_eq!(failure["failed_tests"].as_array().unwrap().len(), 1);
}

#[test]
fn a_task_that_fails_beside_another_is_listed_whatever_it_printed() {
    let log = "[cart] src/cart.c:3:1: error: unknown type name 'money'\n[stock] weighing\n[cart]   money total;\n\
               [stock] the parcel is 3 g over\n[cart] make exited with code 2\n[stock] ./weigh exited with code 1\n";
    let failure = report(log)["failure"].take();
    assert_eq!([&failure["stream"], &failure["others"][0]["message"]], ["cart", "the parcel is 3 g over"]);
}

#[test]
fn a_job_that_was_cancelled_yields_to_the_one_that_failed() {
    let job = |end: &str| {
        format!(
            "Current runner version: '2.330.0'\n##[group]Run ./ci\n./ci\nshell: sh\n##[endgroup]\n{end}\nCleaning up orphan processes\n"
        )
    };
    let failed = job("the parcel is 3 g over\n##[error]Process completed with exit code 1.");
    let failure =
        report(job("Error: no cache\n##[error]The operation was canceled.") + &failed)["failure"].take();
    assert_eq!(failure["message"], "the parcel is 3 g over");
    assert_eq!(failure["chain"][2]["text"], "The operation was canceled.");
}

#[test]
fn an_error_that_the_script_expected_explains_nothing() {
    let log = "Error: version 1.4.1 is not in the registry\nProceeding with the upload\nupload of cart.tgz refused\n\
               ./publish exited with code 1\n";
    assert_eq!(report(log)["failure"]["line"], 3);
}

#[test]
fn explain_adds_up_each_candidates_signals() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", fixture("nested/pytest-child-captured"));
    let ran = sandbox.run(&["analyze", "job.log", "--explain"]);
    assert!(
        ran.stdout.contains("Candidates in job.log") && ran.stdout.contains("captured_output: "),
        "{}",
        ran.stdout
    );
    for candidate in sandbox.analyze(&["job.log"]).report()["analysis"]["candidates"].as_array().unwrap() {
        let points =
            candidate["signals"].as_array().unwrap().iter().map(|signal| signal["points"].as_i64().unwrap());
        assert_eq!(candidate["score"], points.sum::<i64>());
    }
}

#[test]
fn a_stack_trace_amid_harmless_errors_is_found_and_a_warning_is_no_failure() {
    let noise = |count: usize, level: &str| {
        format!("{level} could not reach the metrics sink\nINFO done\n").repeat(count)
    };
    let trace =
        "Traceback (most recent call last):\n  File \"/app/x.py\", line 3, in f\n    d[7]\nKeyError: 7\n";
    let log = [
        &noise(60, "ERROR"),
        &noise(9000, "INFO"),
        trace,
        &noise(9000, "INFO"),
        "./batch exited with code 1\n",
    ]
    .concat();
    assert_eq!(report(log)["failure"]["message"], "KeyError: 7");
    assert_eq!(
        report("Installed six\nWARNING: this can result in broken permissions\n")["failure"]["kind"],
        "none"
    );
}

#[test]
fn a_fingerprint_follows_the_cause_and_the_test() {
    let log = fixture("python/pytest-assertion");
    let key = |log: &str| report(log)["triage"]["dedup_key"].clone();
    assert_eq!(key(&format!("\n\n{}", log.replace(".py:21", ".py:48"))), key(&log));
    assert_ne!(key(&log.replace("990", "991")), key(&log));
    assert_ne!(key(&log.replace("test_discount", "test_rebate")), key(&log));
}

#[test]
fn tests_that_die_of_one_cause_are_one_failure() {
    let failure = report(fixture("python/pytest-connection-refused"))["failure"].take();
    assert_eq!(failure["kind"], "network_failure");
    assert!(
        failure["count"].as_u64().unwrap() > 1 && failure["others"].as_array().unwrap().is_empty(),
        "{failure:#}"
    );
    let tests = failure["failed_tests"].as_array().unwrap();
    assert_eq!(failure["count"], tests.len());
    assert_ne!(tests[0]["fingerprint"], tests[1]["fingerprint"]);
}

#[test]
fn a_chain_of_causes_is_followed_into_the_project() {
    let failure = report(fixture("jvm/java-caused-by"))["failure"].take();
    assert!(failure["message"].as_str().unwrap().starts_with("Caused by: "), "{failure:#}");
    let innermost =
        failure["stacktrace"].as_array().unwrap().iter().find(|frame| frame["library"] == false).unwrap();
    assert_eq!(failure["location"]["line"], innermost["line"]);
}

#[test]
fn an_unknown_tool_gets_its_last_words_with_low_confidence() {
    let report = report(
        "##[group]Run ./weigh\n./weigh\n##[endgroup]\nweighing\nthe parcel is 3 g over\n##[error]Process completed with exit code 1.\n",
    );
    assert_eq!(report["failure"]["message"], "the parcel is 3 g over");
    assert_eq!(report["root_cause"]["confidence"], "low");
    assert_eq!(report["analysis"]["hypotheses"][0]["support_status"], "insufficient_evidence");
}

#[test]
fn an_outage_explains_a_missing_package_only_if_the_last_retry_failed() {
    let kind = |retries_left: u8| {
        let log = format!(
            "WARNING: Retrying (Retry(total={retries_left}, read=None)) after connection broken by \
             'NewConnectionError(Temporary failure in name resolution)': /simple/cart/\n\
             ERROR: No matching distribution found for cart\n"
        );
        report(log)["failure"]["kind"].take()
    };
    assert_eq!([kind(0), kind(4)], ["network_failure", "dependency_resolution"]);
}

#[test]
fn a_probe_that_the_script_survived_is_not_the_cause() {
    let probe = "/usr/bin/ld: conftest.c:6: undefined reference to `exp'\n\
                 collect2: error: ld returned 1 exit status\nBuild succeeded.\n";
    assert_eq!(
        report(probe.to_owned() + &fixture("python/pytest-assertion"))["failure"]["kind"],
        "test_failure"
    );
}

#[test]
fn an_unknown_runners_test_gets_the_error_printed_further_down() {
    let log = "cart_total ... FAIL\ncart_tax ... ok\n\nwhile running cart_total\nExpected 100 but got 90\n\n2 checks, 1 failed\n";
    assert_eq!(report(log)["failure"]["summary"], "cart_total: Expected 100 but got 90");
}

#[test]
fn a_statement_names_the_specifics() {
    for (case, field, expected) in [
        (
            "rust/rustc-mismatched-types",
            "summary",
            "src/lib.rs:14: mismatched types (expected `u64`, found `u32`)",
        ),
        (
            "jvm/maven-compile-error",
            "summary",
            "src/main/java/com/example/shop/Cart.java:18: cannot find symbol (symbol: variable items)",
        ),
        ("python/pytest-connection-refused", "rerun", "pytest 'tests/test_stock.py::test_in_stock[tea]'"),
    ] {
        assert_eq!(report(fixture(case))["failure"][field], expected);
    }
}

#[test]
fn a_wrapped_message_is_whole() {
    for (case, end) in [
        ("python/mypy-pretty", "variable has type \"int\") [assignment]"),
        ("ocaml/dune-type-error", "was expected of type string"),
    ] {
        let summary = report(fixture(case))["failure"]["summary"].take();
        assert!(summary.as_str().unwrap().ends_with(end), "{summary}");
    }
}

#[test]
fn a_stack_in_taps_yaml_gives_the_location() {
    let location = report(fixture("javascript/node-test-tap"))["failure"]["location"].take();
    assert!(location["file"].as_str().unwrap().contains(".test."), "{location}");
}

#[test]
fn a_recap_of_the_failed_test_is_no_runner_up() {
    let failure = report(fixture("python/pytest-assertion"))["failure"].take();
    assert!(!failure["runners_up"].to_string().contains("FAILED"), "{failure:#}");
}

#[test]
fn a_tools_rules_see_through_a_relay() {
    for prefix in ["npm ERR! ", "remote: ", "[0-1] ", "!!  "] {
        let log: String =
            fixture("cpp/gcc-undeclared").lines().map(|line| format!("{prefix}{line}\n")).collect();
        let failure = report(log)["failure"].take();
        assert_eq!(failure["kind"], "compilation_error", "{prefix}");
        assert!(failure["location"]["file"].as_str().unwrap().ends_with(".c"), "{failure:#}");
    }
}

#[test]
fn an_exception_of_any_name_keeps_its_message() {
    for (class, kind) in [("TimeoutError", "timeout"), ("shop.SoldOut", "test_failure")] {
        let log = format!(
            "___ test_reserve ___\n>   reserve()\nE   {class}: no answer\n\ntests/test_stock.py:4: {class}\n"
        );
        let failure = report(log)["failure"].take();
        assert_eq!((failure["line"].as_u64(), failure["kind"].as_str()), (Some(3), Some(kind)));
    }
}

#[test]
fn a_bare_log_is_surely_green_only_if_it_ends_on_a_passing_verdict() {
    let confidence = |log: &str| report(log)["root_cause"]["confidence"].take();
    assert_eq!(confidence("tests/test_cart.py ...\n==== 3 passed in 0.12s ====\n"), "high");
    assert_eq!(confidence("tests/test_cart.py ...\n"), "medium");
}

#[test]
fn hypotheses_cite_evidence_that_exists() {
    let analysis = report(fixture("python/pytest-assertion"))["analysis"].take();
    let ids: Vec<&Value> = analysis["evidence"].as_array().unwrap().iter().map(|it| &it["id"]).collect();
    let cited = analysis["hypotheses"][0]["supporting_evidence_refs"].as_array().unwrap();
    assert!(cited.len() > 1 && cited.iter().all(|id| ids.contains(&id)), "{analysis:#}");
}

fn noise() -> String {
    (0..6_000).map(|n| format!("request {n}\nTypeError: no item {n}\nhandled\nok\n")).collect()
}

/// Enough to make a step huge.
fn bulk() -> String {
    format!("{}\n", "_".repeat(999)).repeat(11_000)
}

#[test]
fn a_cause_in_the_middle_of_a_huge_noisy_step_is_found() {
    let noise = noise();
    let report =
        report([&noise, RED_LOG, "make: *** [Makefile:12: cart.o] Error 1\n", &bulk(), &noise].concat());
    assert_eq!(report["failure"]["line"], 24_003);
    assert!(report["analysis"]["missing_information"].to_string().contains("sure signs"));
}

#[test]
fn a_test_that_only_a_symbol_marks_is_found_in_a_huge_noisy_step() {
    let report = report([noise(), fixture("javascript/node-test-spec"), bulk()].concat());
    assert_eq!(report["failure"]["rule"], "node-test.failure");
}

#[test]
fn only_a_huge_step_is_skimmed_and_then_its_pass_is_not_sure() {
    let log = [&noise(), "CONFLICT (content): Merge conflict in prices.txt\n", &noise()].concat();
    assert_eq!(report(log)["failure"]["rule"], "git.conflict");
    let skimmed = report([noise(), bulk(), "==== 3 passed in 0.12s ====\n".into()].concat());
    assert_eq!([&skimmed["failure"]["kind"], &skimmed["root_cause"]["confidence"]], ["none", "medium"]);
    assert!(skimmed["analysis"]["missing_information"].to_string().contains("sure signs"));
}

#[test]
fn a_flood_of_errors_gives_the_first_and_says_what_was_left_out() {
    let flood: String =
        (1..=20_000).map(|n| format!("src/cart.c:{n}:1: error: unknown type name 't{n}'\n")).collect();
    let report = report(flood);
    assert_eq!(report["failure"]["line"], 1);
    assert!(report["analysis"]["missing_information"].to_string().contains("further errors in this step"));
}

#[test]
fn a_flood_hides_a_task_only_in_the_middle_of_a_huge_step_and_then_the_answer_is_unsure() {
    let flood: String =
        (1..=9_000).map(|n| format!("src/cart.c:{n}:1: error: unknown type name 't{n}'\n")).collect();
    let task = "web:test: ready\napi:test: starting\napi:test:   cart\napi:test: ./tax.go:3:1: undefined: rate\n\
                web:test:   done\napi:test: npm error Lifecycle script `test` failed with error:\n";
    let (flood, quiet) = (flood.as_str(), &*"working\n".repeat(20_000));
    let bulk = &*bulk();
    for log in [[flood, quiet, task, quiet], [task, flood, bulk, quiet], [flood, bulk, quiet, task]] {
        assert_eq!(report(log.concat())["failure"]["message"], "./tax.go:3:1: undefined: rate");
    }
    let unread = report([flood, quiet, task, bulk].concat());
    assert_eq!(unread["analysis"]["partial"], true);
    assert_ne!(unread["root_cause"]["confidence"], "high");
}

#[test]
fn an_rspec_run_whose_titles_quote_errors_has_passed() {
    let log = format!("{FIXTURES}/ruby/rspec-titles-that-quote-errors/pass.log");
    let ran = Sandbox::new().analyze(&[&log]);
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn a_block_is_whole_wherever_a_page_ends() {
    let log = fixture("python/python-chained-traceback");
    let expected = report(&log)["failure"].take();
    for padding in [7_580, 7_590, 8_185] {
        let found = report("working\n".repeat(padding) + &log + &"\n".repeat(700))["failure"].take();
        assert_eq!(found["line"], expected["line"].as_u64().unwrap() + padding as u64);
        assert_eq!(found["stacktrace"], expected["stacktrace"]);
    }
}

#[test]
fn bad_bytes_and_a_huge_line_do_not_hide_the_cause() {
    let log =
        [&b"start \xff\xfe \0\0 ok\n"[..], &b"ab".repeat(2_000_000), b"\n", RED_LOG.as_bytes()].concat();
    let report = report(log);
    assert_eq!(report["failure"]["line"], 5);
    assert!(report["sources"][0]["warnings"].to_string().contains("over 64 KiB"));
}

#[test]
fn a_key_inside_the_cause_is_hidden_and_keeps_its_lines() {
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC".repeat(2);
    let edge = |word| format!("  -----{word} PRIVATE {}-----", "KEY");
    let report =
        report(format!("fatal: cannot parse the key:\n{}\n  {body}\n{}\n", edge("BEGIN"), edge("END")));
    assert_eq!(report["failure"]["excerpt"].as_array().unwrap().len(), 4);
    assert!(!report.to_string().contains(&body[..16]));
}

#[test]
fn an_unknown_tools_details_beat_its_lists_and_closing_words() {
    let filler = "packing a box\n".repeat(30);
    for (log, summary) in [
        (
            format!(
                "✗ adds the tax\n{filler}> adds the tax\nExpected 90 but got 100\n{filler}✗ adds the tax (3ms)\n"
            ),
            "Expected 90 but got 100",
        ),
        (
            "error: shop.db is locked\nclosing\nstopping\nError: the smoke check failed.\n".to_owned(),
            "shop.db is locked",
        ),
        ("Assertion failed\n  Expected:\n    90\n  Got:\n    100\n".to_owned(), "(Expected: 90, Got: 100)"),
    ] {
        let failure = report(&log)["failure"].take();
        assert!(failure["summary"].as_str().unwrap().ends_with(summary), "{failure:#}");
    }
    assert_eq!(report("cart.zz:2: no value to add\n")["failure"]["kind"], "unknown");
    assert_eq!(report("cart.zz:2:1: W291 trailing whitespace\n")["failure"]["kind"], "lint_failure");
}

#[test]
fn a_place_in_a_failed_test_is_no_lint_finding() {
    let case = r#"<testcase name="total"><failure message="assert 90 == 100">tests/test_cart.py:18: AssertionError</failure></testcase>"#;
    let ran =
        Sandbox::new().write("junit.xml", format!("<testsuite>{case}</testsuite>")).analyze(&["junit.xml"]);
    assert_eq!(ran.report()["failure"]["kind"], "test_failure");
}

#[test]
fn a_heading_gives_its_findings_only_the_file() {
    for heading in ["cart.m4", "cart.m4:", "cart.m4:12:5"] {
        let failure = report(format!("{heading}\n  12:5 Unexpected tab here\n"))["failure"].take();
        assert_eq!(failure["location"]["file"], "cart.m4", "{heading}");
    }
}
