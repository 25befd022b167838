//! What an earlier release wrote or read is still read, and what a later one writes is refused by its version.
//!
//! The samples in `fixtures/formats` never change. Those of the queue, the comment and the ticket are
//! opened beside their mocks.

use std::fs;

use serde_json::{Value, json};

use crate::memory::{Memory, junit};
use crate::repository::Repository;
use crate::support::{GREEN_LOG, RED_LOG, Ran, Sandbox};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");
const NEWER: &str = "needs a newer Hound";

pub fn sample(name: &str) -> String {
    fs::read_to_string(format!("{FIXTURES}/formats/{name}")).unwrap()
}

/// The frozen store of version 1, with the rows of a sample.
pub fn store_with(rows: &str) -> Memory {
    let sandbox = Sandbox::new();
    let memory = Memory { location: sandbox.path("old.db").display().to_string(), sandbox };
    memory.sql(&(fs::read_to_string(format!("{FIXTURES}/state/version-1.sql")).unwrap() + &sample(rows)));
    memory
}

/// A YAML sample with another version, after a key that this Hound would complain of.
fn later(name: &str, new_key: &str) -> String {
    let sample = sample(name);
    let (version, rest) = sample.split_once('\n').unwrap();
    format!("{new_key}\n{}\n{rest}", version.replace('1', "2"))
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn configuration() {
    let sandbox = Sandbox::new();
    sandbox.write("own.yml", sample("config-1.yml")).write("job.log", RED_LOG);
    let checked = sandbox.run(&["config", "validate", "--config", "own.yml"]);
    assert_eq!((checked.code, &*checked.stderr), (0, ""));
    let triage = &sandbox.analyze(&["job.log", "--config", "own.yml"]).report()["triage"];
    assert_eq!([&triage["severity"], &triage["component"]], ["critical", "shop"]);
    sandbox.write("own.yml", later("config-1.yml", "llm: [one, another]"));
    sandbox.analyze(&["job.log", "--config", "own.yml"]).assert_fails(2, NEWER);
}

#[test]
fn providers_and_their_models() {
    let sandbox = Sandbox::new();
    let (presets, catalog) = (".config/hound/providers.yml", ".config/hound/models/my-proxy.json");
    let models = || sandbox.run(&["models", "--provider", "my-proxy"]);
    sandbox.write(presets, sample("providers-1.yml")).write(catalog, sample("models-1.json"));
    assert_eq!(models().stdout, "small\nlarge\n");
    sandbox.write(presets, sample("providers-1.yml").replace("version: 1", "version: '1'"));
    sandbox.write(catalog, sample("models-1.json").replace("\"version\": 1", "\"version\": 2"));
    models().assert_fails(0, "add --refresh");
    sandbox.write(presets, later("providers-1.yml", "routes: []"));
    models().assert_fails(2, NEWER);
}

#[test]
fn rules() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", "stock-check: A-17 is listed but has no price\n");
    let analyze = |rules: String| sandbox.write(".hound/rules/shop.toml", rules).analyze(&["job.log"]);
    let failure = &analyze(sample("rules-1.toml")).report()["failure"];
    assert_eq!([&failure["summary"], &failure["rerun"]], ["A-17 has no price", "./stock-check A-17"]);
    analyze(sample("rules-1.toml").replace("version = 1", "version = 2")).assert_fails(2, "version 1");
}

#[test]
fn a_gates_policy_and_quarantine() {
    let sandbox = Sandbox::new();
    let repository = Repository::init(&sandbox, "", &[]);
    sandbox.write("junit.xml", junit(&[("total", Some("off by 10"))]));
    let gate = |policy: Vec<u8>, quarantine: Vec<u8>| {
        sandbox.write(".hound/gate.yml", policy).write(".hound/quarantine.yml", quarantine);
        repository.commit("Set the policy");
        sandbox.run(&["gate", "junit.xml", "--baseline-ref", "main", "--environment", "production"])
    };
    let (policy, quarantine) = (sample("gate-1.yml"), sample("quarantine-1.yml"));
    for ran in
        [gate(policy.clone().into(), quarantine.clone().into()), gate(utf16(&policy), utf16(&quarantine))]
    {
        let report = ran.json();
        let rules = report["reasons"].as_array().unwrap().iter().map(|it| it["rule"].as_str().unwrap());
        let rules: Vec<_> = rules.collect();
        assert!(rules.contains(&"sarif_evidence") && !rules.contains(&"new_failure"), "{rules:?}");
        assert!(ran.stdout.contains("@shop/stock") && report["notes"] == json!([]), "{ran:?}");
    }
    gate(later("gate-1.yml", "stages: []").into(), quarantine.into()).assert_fails(2, NEWER);
    gate(policy.into(), later("quarantine-1.yml", "teams: []").into()).assert_fails(2, NEWER);
}

#[test]
fn a_context_file_and_a_capture() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", RED_LOG).write("job.json", sample("context-1.json"));
    let context = &sandbox.analyze(&["job.log"]).report()["context"];
    assert_eq!(
        [&context["run"]["job_name"], &context["deployment"]["environment"]],
        ["deploy", "production"]
    );

    let analyze =
        |sidecar: &str| sandbox.write("job.log", GREEN_LOG).write("job.json", sidecar).analyze(&["job.log"]);
    let capture = sample("capture-1.0.json");
    for known in [capture.clone(), capture.replace("\"1.0\"", "\"1.7\"")] {
        let ran = analyze(&known);
        assert!(ran.code == 1 && ran.report()["failure"]["step"] == "./build", "{ran:?}");
    }
    analyze(&capture.replace("\"1.0\"", "\"2.0\"")).assert_fails(2, NEWER);
}

#[test]
fn an_export_that_powershell_wrote() {
    let (memory, export) =
        (Memory::new(), fs::read_to_string(format!("{FIXTURES}/state/version-1.jsonl")).unwrap());
    Ran::of(memory.command("state import -"), &utf16(&export));
    assert_eq!(memory.export(), export);
}

/// Every value of `old` is in `new`, which may have more fields.
#[track_caller]
fn assert_kept(old: &Value, new: &Value, place: &str) {
    match old {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, it)| assert_kept(it, &new[name], &format!("{place}.{name}")))
        }
        Value::Array(items) => items.iter().enumerate().for_each(|(at, it)| assert_kept(it, &new[at], place)),
        _ => assert_eq!(old, new, "{place}"),
    }
}

#[test]
fn a_report_keeps_every_field() {
    let sandbox = Sandbox::new();
    let report = sample("report-2.0.json");
    let read =
        sandbox.write("report.json", &report).run(&["report", "report.json", "--format", "json"]).json();
    assert_kept(&serde_json::from_str(&report).unwrap(), &read, "report");
}

#[test]
fn an_inquiry() {
    let memory = store_with("inquiry-1.sql");
    memory.sql("UPDATE hound_inquiry_entries SET recorded_at = unixepoch() * 1000000");
    memory.sql("UPDATE hound_inquiries SET recorded_at = unixepoch() * 1000000");
    memory.sandbox.write("report.json", sample("report-2.0.json"));
    let ran = memory.run("investigate report.json --offline --format json");
    let hypotheses = ran.json()["hypotheses"].take();
    let is_reviewed = |it: &&Value| it["reviews"] != json!([]);
    let reviewed = hypotheses.as_array().unwrap().iter().find(is_reviewed);
    assert!(
        reviewed.is_some_and(|reviewed| reviewed["statement"].to_string().contains("rounds to even")),
        "{ran:?}"
    );
}

#[test]
fn the_ledger() {
    let entries = store_with("deliveries-1.sql").run("delivery list --json").json();
    assert_eq!(
        [&entries[0]["destination"], &entries[0]["state"], &entries[0]["external_id"]],
        ["github", "confirmed", "4"]
    );
}
