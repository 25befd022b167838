//! What the commands say to someone who has not read the manual.

use crate::memory::junit;
use crate::support::{GREEN_LOG, RED_LOG, Ran, Sandbox};

fn run(sandbox: &Sandbox, words: &str) -> Ran {
    sandbox.run(&words.split(' ').collect::<Vec<_>>())
}

#[test]
fn a_bad_value_is_refused_in_plain_words() {
    let sandbox = Sandbox::new();
    for (words, complaint) in [
        ("report --format digest --max-bytes 100", "must be a whole number, at least 256\n"),
        ("incidents list --limit 0", "must be a whole number, at least 1\n"),
        ("incidents list --limit 99999999999", "is too large\n"),
        ("investigate --rounds 11", "must be a whole number from 1 to 10\n"),
        ("delivery list --state sent", "--state sent: must be one of pending, confirmed, failed, unknown\n"),
        ("delivery list --destination mail", "must be one of github, gitlab, jira, slack\n"),
    ] {
        run(&sandbox, words).assert_fails(2, complaint);
    }
}

#[test]
fn an_empty_answer_says_why_it_is_empty() {
    let sandbox = Sandbox::new();
    run(sandbox.write("job.log", RED_LOG), "analyze job.log");
    assert!(run(&sandbox, "delivery list").stdout.starts_with("no deliveries in"));
    assert!(run(&sandbox, "delivery list --state failed").stdout.starts_with("no matching deliveries in"));
    for words in ["insights stats", "insights tests --json"] {
        run(&sandbox, words).assert_fails(0, "1 run without test results; results come from test reports");
    }
    run(sandbox.write("junit.xml", junit(&[("total", None)])), "analyze junit.xml");
    assert_eq!(run(&sandbox, "insights stats").stderr, "");
    run(&sandbox, "insights stats --branch other").assert_fails(0, "no runs in the chosen");
}

#[test]
fn an_incident_is_named_with_or_without_the_flag() {
    let sandbox = Sandbox::new();
    run(sandbox.write("job.log", RED_LOG), "analyze job.log");
    let listed = run(&sandbox, "incidents list --json").json();
    let key = listed[0]["key"].as_str().unwrap();
    for named in [key.to_owned(), format!("--key {key}")] {
        assert_eq!(run(&sandbox, &format!("incidents inspect {named} --json")).json()["key"], key);
    }
    run(&sandbox, "incidents inspect").assert_fails(2, "<KEY>");
    assert!(run(&sandbox, &format!("incidents invalidate {key} --yes")).stdout.starts_with("forgot"));
}

#[test]
fn a_preview_is_named_and_so_is_what_it_lacks() {
    let sandbox = Sandbox::new();
    sandbox.write("red.log", RED_LOG).write("green.log", GREEN_LOG);
    let ran = sandbox.analyze(&["red.log", "--llm-preview"]);
    ran.assert_fails(1, "needs a provider");
    ran.assert_fails(
        1,
        &ran.json()["runs"][0]["report"].as_str().unwrap().replace("report.", "llm-preview."),
    );
    let chosen = sandbox.analyze(&["red.log", "--llm-preview", "--model", "ollama:small"]);
    assert!(chosen.stderr.starts_with("note:") && chosen.stderr.lines().count() == 1, "{chosen:?}");
    sandbox.analyze(&["green.log", "--llm-preview"]).assert_fails(0, "no request to preview");
}

#[test]
fn the_markdown_report_lists_what_it_cites_and_says_nothing_twice() {
    let sandbox = Sandbox::new();
    let failure = "<failure message='assert 90 == 100'>def test_total():\nE   assert 90 == 100\n\n\
        tests/test_cart.py:4: AssertionError</failure>";
    let case = format!("<testcase classname='tests.test_cart' name='test_total'>{failure}</testcase>");
    sandbox.write("junit.xml", format!("<testsuite name='pytest'>{case}</testsuite>"));
    let page = run(&sandbox, "analyze junit.xml --format markdown").stdout;
    for part in [
        "for: ev-001, ev-002, ev-003)",
        "- `ev-001` failure message: `",
        "- `ev-002` stack frame: `tests/test_cart.py:4",
        "- `ev-003` failed test: `",
    ] {
        assert!(page.contains(part), "{page}");
    }
    assert!(page.contains("**Rerun:**") && !page.contains("Checks to run"), "{page}");
}

#[test]
fn verbose_tells_of_each_stage_without_secrets() {
    let (sandbox, token) = (Sandbox::new(), format!("ghp_{}", "aB3dE6".repeat(6)));
    let log = format!("{token}.log");
    sandbox.write(&log, crate::support::RED_LOG);
    let quiet = sandbox.run(&["analyze", &log]);
    let verbose = sandbox.run(&["analyze", &log, "-v"]);
    assert_eq!((quiet.code, verbose.code, quiet.stderr.as_str()), (1, 1, ""));
    for said in ["gather took", "judge took", "kind=compilation_error line=3", "[REDACTED:"] {
        assert!(verbose.stderr.contains(said), "{said}: {verbose:?}");
    }
    assert!(!verbose.stderr.contains(&token));
}
