//! Hypotheses, nodes and formats, without a model.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::{Project, STORY, hypothesis, list, text};
use crate::support::{GREEN_LOG, Ran, Sandbox};

fn feedback(project: &Project, inquiry: &Value, id: &str, flags: &[&str]) -> Ran {
    project.sandbox.run(
        &[&["feedback", "record", "--run-id", text(&inquiry["run_id"]), "--hypothesis", id], flags].concat(),
    )
}

#[test]
fn the_chain_leads_from_the_symptom_to_a_change_five_calls_away() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let inquiry = project.inquiry("job.log");
    let lead = &inquiry["hypotheses"][0];
    assert_eq!((&inquiry["version"], &inquiry["progress"]), (&json!(1), &json!("offline")));
    assert_eq!((text(&lead["commit"]), text(&lead["status"])), (&*project.culprit, "proposed"));
    let mut files: Vec<_> = list(&lead["chain"]).iter().map(|link| text(&link["file"])).collect();
    files.dedup();
    let billing = ["invoice", "lines", "tax", "money"].map(|name| format!("billing/{name}.py"));
    assert!(files[..2] == ["job.log", "tests/test_invoice.py"] && files[2..] == billing, "{files:?}");
    for it in list(&inquiry["hypotheses"]) {
        assert!(!text(&it["would_confirm"]).is_empty() && !text(&it["would_refute"]).is_empty());
    }

    let run = text(&inquiry["run_id"]);
    assert_eq!(project.inquiry(run)["hypotheses"], inquiry["hypotheses"]);
    let (shown, markdown) = (project.run(&[run]).stdout, project.run(&[run, "--format=markdown"]).stdout);
    assert!(shown.contains("billing/money.py:4") && markdown.contains("```mermaid\nflowchart LR"), "{shown}");
    assert_eq!(fs::read_to_string(sandbox.path(format!("hound-output/{run}/inquiry.md"))).unwrap(), markdown);
    sandbox.run(&["clean", "--yes"]);
    assert!(!sandbox.path("hound-output").join(run).exists());
}

#[test]
fn the_graph_has_every_kind_of_node_and_drift_is_a_hypothesis() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    project.repository.write("CODEOWNERS", "* @shop/billing\n").commit("Name the owner");
    let failure = fs::read_to_string(sandbox.path("job.log")).unwrap();
    let job = |version, rest: &str| {
        format!(
            "##[group]Run pip install babel\n##[endgroup]\nSuccessfully installed babel-{version}\n##[group]Run pytest\n##[endgroup]\n{rest}"
        )
    };
    sandbox.write("green.log", job("2.14.0", "2 passed in 0.01s\n"));
    sandbox.write("job.log", job("2.16.0", &(failure + "##[error]Process completed with exit code 1.\n")));
    let inquiry = project.run(&["job.log", "--baseline-log=green.log", "--format=json"]).json();
    for kind in ["failure", "step", "test", "frame", "symbol", "file", "commit", "dependency", "owner"] {
        assert!(list(&inquiry["nodes"]).iter().any(|node| node["kind"] == kind), "no {kind}");
    }
    let drift = hypothesis(&inquiry, "babel went from 2.14.0 to 2.16.0");
    assert_eq!(drift["would_confirm"], "The same commit passes with babel 2.14.0.");
}

#[test]
fn history_is_a_hypothesis() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    sandbox.run(&["analyze", "job.log", "--branch=main", "--run-id=1", "--commit=abc"]);
    let inquiry = project.run(&["job.log", "--run-id=2", "--format=json"]).json();
    assert_eq!(hypothesis(&inquiry, "older than this change")["detections"][0]["by"], "history");
}

#[test]
fn a_node_gives_its_cards_and_those_of_its_edges_in_file_order() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let node = project.run(&["job.log", "--node=to_cents", "--format=json"]).json();
    let (inquiry, id) = (project.inquiry("job.log"), &node["node"]["id"]);
    let parts = list(&inquiry["nodes"]).iter().chain(list(&inquiry["edges"]));
    let own = parts.filter(|it| ["id", "from_id", "to_id"].iter().any(|field| it[field] == *id));
    let cited: BTreeSet<_> = own.flat_map(|it| list(&it["card_refs"])).map(text).collect();
    let cards = list(&node["cards"]);
    assert_eq!(cards.iter().map(|card| text(&card["id"])).collect::<BTreeSet<_>>(), cited);
    assert!(cards.is_sorted_by_key(|it| (text(&it["file"]), it["lines"][0].as_u64())));
    assert_eq!([&cards[0]["file"], &cards[cards.len() - 1]["file"]], ["billing/money.py", "billing/tax.py"]);
    assert!(
        project.run(&["job.log", "--node", text(&node["node"]["id"])]).stdout.contains("4 | def to_cents(")
    );
    project.run(&["job.log", "--node=cents"]).assert_fails(2, text(&node["node"]["id"]));
}

#[test]
#[cfg(unix)]
fn a_reproduction_and_a_person_each_give_their_own_standing() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let first = project.inquiry("job.log");
    let script = format!(
        "if grep -q rounding=ROUND_HALF_EVEN billing/money.py; then ! cat {}; else echo '=== 9 passed in 0.02s ==='; fi",
        sandbox.path("job.log").display()
    );
    let verified = Ran::of(
        project.hound(&["verify", text(&first["run_id"]), "--repeat=2", "--", "sh", "-c", &script]),
        b"",
    );
    assert_eq!(verified.code, 0, "{verified:?}");

    // Another run of the same failure learns of it.
    let second = project.inquiry("job.log");
    let (culprit, bystander) =
        (hypothesis(&second, "Round as the bank"), hypothesis(&second, "Reword the heading"));
    assert_eq!(
        [&culprit["status"], &culprit["confidence"], &bystander["status"]],
        ["confirmed", "high", "refuted"]
    );
    let standing = &culprit["standing"];
    assert!(
        standing["reproduced"]["stance"] == "for"
            && standing["reasoned"].is_null()
            && standing["accepted"].is_null()
    );

    let id = text(&culprit["id"]);
    feedback(&project, &second, id, &[]).assert_fails(2, "needs --actual-outcome");
    feedback(&project, &second, "hyp-0", &["--actual-outcome=false_positive"])
        .assert_fails(2, "no hypothesis hyp-0");
    feedback(&project, &second, id, &["--actual-outcome=alternative_cause", "--reviewer=billing"]);
    let third = project.inquiry("job.log");
    let culprit = hypothesis(&third, "Round as the bank");
    assert_eq!([&culprit["status"], &culprit["standing"]["reproduced"]["stance"]], ["rejected", "for"]);
    assert_eq!(third["disagreements"][0]["text"], "for it: hound verify; against it: billing");
}

#[test]
fn what_was_accepted_of_one_commit_does_not_lead_when_another_brings_the_failure_back() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let first = project.inquiry("job.log");
    feedback(
        &project,
        &first,
        text(&first["hypotheses"][0]["id"]),
        &["--actual-outcome=root_cause_confirmed"],
    );
    assert_eq!(project.inquiry("job.log")["hypotheses"][0]["status"], "confirmed");

    project.repository.git(&["switch", "--create", "another", "main"]);
    let cheaper = project.repository.replace("billing/tax.py", "0.05", "0.048").commit("Lower the rate");
    let later = project.inquiry("job.log");
    assert_eq!(later["hypotheses"][0]["commit"], cheaper);
    assert_eq!(hypothesis(&later, "Round as the bank")["outdated"], true);

    sandbox.run(&["incidents", "invalidate", "--key", text(&later["dedup_key"]), "--yes"]);
    assert!(!project.inquiry("job.log").to_string().contains("Round as the bank"));
}

#[test]
fn cards_hold_only_committed_and_redacted_text() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let token = format!("ghp_{}", "aB3xY7".repeat(6));
    project
        .repository
        .replace("billing/tax.py", "[category])", &format!("[category])  # {token}"))
        .commit("Leak");
    project.repository.replace("billing/lines.py", "return net", "return 0 + net");
    let log = fs::read_to_string(sandbox.path("job.log")).unwrap();
    sandbox.write("job.log", format!("using {token}\n{log}"));
    let inquiry = project.inquiry("job.log");
    let all = inquiry.to_string();
    assert!(!all.contains(&token) && all.contains("[category])  # [REDACTED") && !all.contains("0 + net"));
    assert!(inquiry["notes"].to_string().contains("uncommitted changes were not read"));

    let unredacted = project.run(&["job.log", "--allow-unredacted", "--format=json"]);
    assert!(unredacted.stdout.contains(&token));
    for file in fs::read_dir(sandbox.path("hound-output/.hound")).unwrap() {
        assert!(!String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).contains(&token));
    }
}

#[test]
fn a_log_that_has_changed_gives_its_excerpt_and_no_byte_range() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let first = project.inquiry("job.log");
    sandbox.write("job.log", "another job\n".repeat(50));
    let card = &project.inquiry(text(&first["run_id"]))["cards"][0];
    assert!(card["bytes"].is_null() && text(&card["text"]).contains("Total: 2.62"), "{card}");
}

#[test]
fn text_from_a_log_or_a_commit_stays_inside_its_mermaid_label() {
    let sandbox = Sandbox::new();
    let project = Project::new(&sandbox, STORY);
    let subject = "\"] --> x; click n0 `a` %%{init}%% <b> direction TB ```";
    project.repository.replace("billing/tax.py", "0.20", "0.21").commit(subject);
    sandbox.write("job.log", "billing/tax.py:5:1: error: \"|x\"]\u{202e}<img src=x> ##[error] ``` end\n");
    let inquiry = project.inquiry("job.log");
    let (label, graph) = (r#""(?:[A-Za-z0-9 .,/-]|#[0-9]+;|<br>)+""#, text(&inquiry["mermaid"]));
    let node = format!(r"n[0-9]+(?:\[{label}\])?");
    let line = regex::Regex::new(&format!(r"^  {node}(?: -->\|{label}\| {node})?$")).unwrap();
    assert!(graph.lines().skip(1).all(|it| line.is_match(it)) && !graph.contains("direction TB"), "{graph}");
    assert!(graph.contains("click n0") && graph.contains("img src"), "{graph}");
    for format in ["text", "markdown", "json"] {
        let shown = project.run(&["job.log", "--format", format]).stdout;
        assert!(!shown.contains("##[") && !shown.contains('\u{202e}'), "{shown}");
    }
}

#[test]
fn without_a_repository_or_a_failure_it_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("green.log", GREEN_LOG).write("red.log", crate::support::RED_LOG);
    sandbox.run(&["investigate", "green.log"]).assert_fails(2, "nothing failed");
    sandbox.run(&["investigate", "missing.log"]).assert_fails(2, "missing.log");
    sandbox.run(&["investigate", "run-0"]).assert_fails(2, "no run run-0");
    let ran = sandbox.run(&["investigate", "red.log"]);
    assert!(
        ran.code == 0 && ran.stdout.contains("no source was read: there is no Git repository"),
        "{ran:?}"
    );
}
