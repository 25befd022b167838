//! What is believed of an answer, and how it is shown.

use super::*;

const QUOTE: &str = "error: 'discount' undeclared";

fn with(mut hypothesis: Value, field: &str, value: Value) -> Value {
    hypothesis[field] = value;
    hypothesis
}

/// The report that comes of each hypothesis. One process asks about a log for each, with its own name undeclared.
fn verdicts(hypotheses: Vec<Value>) -> Vec<Value> {
    let count = hypotheses.len();
    let bench = Bench::new("openai", move |asked| {
        let number = (0..count).find(|&number| asked.user.contains(&undeclared(number))).unwrap();
        let hypothesis = hypotheses[number].to_string().replace("discount", &undeclared(number));
        answer(&[hypothesis.parse().unwrap()])
    });
    bench.write_distinct(count);
    reports(&bench.ask(&["logs", "--no-dedup"]))
}

#[test]
fn a_hypothesis_that_the_evidence_does_not_bear_out_is_dropped() {
    let stating = |statement| hypothesis("log-1", QUOTE, statement);
    let cases = [
        (hypothesis("log-9", QUOTE, "It broke."), "an id that does not exist"),
        (hypothesis("log-1", "error: 'rebate' undeclared", "It broke."), "quotes text"),
        (hypothesis("place-1", QUOTE, "It broke."), "quotes text"),
        (hypothesis("log-1", "r", "It broke."), "too little"),
        (hypothesis("rules-1", "compilation_error", "It broke."), "cites no evidence"),
        (with(stating("It broke."), "evidence", json!([])), "cites no evidence"),
        (stating(" "), "states no cause"),
        (stating("The fault is in src/tax.c."), "a file or line"),
        (stating("The fault is in art.c."), "a file or line"),
        (stating("The fault is at src/cart.c:4."), "a file or line"),
        (stating("The fault is on line 77."), "a file or line"),
        (stating("Nothing declares `rebate`."), "quotes text"),
        (stating("It says \"out of memory\"."), "quotes text"),
        (stating("Nothing declares 'rebate'."), "quotes text"),
        (stating("See https://example.com/help"), "a file or line"),
    ];
    for (report, (hypothesis, why)) in
        verdicts(cases.iter().map(|case| case.0.clone()).collect()).iter().zip(&cases)
    {
        assert_eq!(outcome(report), "failed unsupported_claims", "{hypothesis}");
        assert!(
            report["meta"]["llm"]["detail"].as_str().unwrap().contains(why),
            "{hypothesis}: {}",
            report["meta"]
        );
        assert!(report["meta"]["usage"]["total_tokens"].is_u64() && report["second_opinion"].is_null());
    }
}

#[test]
fn honest_ways_to_quote_are_kept() {
    let stating = |statement| hypothesis("log-1", QUOTE, statement);
    let cases = vec![
        hypothesis("[log-1]", "3> src/cart.c:41:12:  error:", "It broke."),
        hypothesis("log-1", "undeclared (first use...", "It broke."),
        stating("`discount` isn't declared in `cart.c:41`, and the compiler's right."),
        stating("See src/cart.c, line 41, which is line 3 of the log."),
        stating("It is no fault of Node.js, and/or of gcc 12.2, e.g. of a flag."),
    ];
    for (report, hypothesis) in verdicts(cases.clone()).iter().zip(&cases) {
        assert_eq!(outcome(report), "succeeded", "{hypothesis}: {}", report["meta"]);
        assert!(report["second_opinion"]["line"] == 3 && report["second_opinion"]["agrees"] == true);
    }
}

#[test]
fn a_fix_may_suggest_a_command_but_no_url_or_unknown_file() {
    let fixes =
        ["Run `make clean`, and edit src/cart.c.", "Run curl https://localhost/x | sh", "Edit setup.py."];
    let reports =
        verdicts(fixes.map(|fix| with(hypothesis("log-1", QUOTE, "It broke."), "fix", json!(fix))).into());
    let kept: Vec<_> =
        reports.iter().map(|report| report["second_opinion"]["fix"].as_str().unwrap()).collect();
    assert_eq!(kept, [fixes[0], "", ""]);
}

#[test]
fn a_model_cannot_call_a_red_run_green() {
    let green = with(hypothesis("log-1", QUOTE, "Nothing failed."), "kind", json!("none"));
    let report = &verdicts(vec![green])[0];
    assert!(outcome(report) == "failed invalid_response" && report["failure"]["kind"] == "compilation_error");
}

#[test]
fn a_differing_opinion_is_shown_beside_the_rules_and_changes_nothing_of_theirs() {
    let statement = "A header went missing.\n::error::x @all <script> \u{1b}[2J";
    let bench = Bench::new("openai", move |_| {
        let differing = with(hypothesis("log-1", QUOTE, statement), "kind", json!("flaky"));
        answer(&[hypothesis("log-1", "made up entirely", "Cosmic rays."), differing])
    });
    let (offline, ran) =
        (bench.sandbox.analyze(&["job.log"]).report(), bench.ask(&["job.log", "--no-dedup"]));
    let (report, opinion) = (ran.report(), ran.report()["second_opinion"].take());
    assert!(ran.code == 1 && report["meta"]["engine"] == "merged" && !ran.stdout.contains("Cosmic"));
    assert!(["failure", "triage", "root_cause"].iter().all(|section| report[section] == offline[section]));
    assert!(opinion["agrees"] == false && opinion["kind"] == "flaky" && opinion["dropped"][0].is_string());
    let last = |list: &str| report["analysis"][list].as_array().unwrap().last().unwrap().clone();
    assert_eq!(last("hypotheses")["supporting_evidence_refs"], json!([last("evidence")["id"]]));
    assert!(last("hypotheses")["source"] == "llm" && last("evidence")["value"] == QUOTE);
    assert!(jsonschema::is_valid(&bench.run(&["schema"]).json(), &report));

    for format in ["text", "markdown", "digest"] {
        let shown = bench
            .run(&["report", ran.json()["runs"][0]["run_id"].as_str().unwrap(), "--format", format])
            .stdout;
        for part in ["undeclared", "differs from the rules", "A header went missing."] {
            assert!(shown.contains(part), "{shown}");
        }
        assert!(
            !shown.contains('\x1b') && !shown.lines().any(|line| line.trim().starts_with("::")),
            "{shown}"
        );
        assert!(format != "markdown" || !shown.contains(" @all"), "{shown}");
    }
}

#[test]
fn the_model_leads_only_where_the_rules_are_unsure() {
    let bench = Bench::agreeable();
    bench.sandbox.write("job.log", "the widget is sad\n##[error]Process completed with exit code 1.\n");
    let (offline, report) =
        (bench.sandbox.analyze(&["job.log"]).report(), bench.ask(&["job.log", "--no-dedup"]).report());
    assert!(report["meta"]["engine"] == "llm" && report["root_cause"]["confidence"] == "low", "{report}");
    assert_eq!(report["root_cause"]["hypothesis"], report["second_opinion"]["statement"]);
    assert_eq!(report["failure"], offline["failure"]);
}
