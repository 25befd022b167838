//! `hound gate`, on a real repository and a store.

mod diff_cover;

use std::fs;

use serde_json::{Value, json};

use crate::memory::{Case, Memory, junit};
use crate::repository::Repository;
use crate::support::Ran;

const PASS: Case = ("total", None);
const FAIL: Case = ("total", Some("expected 100 but was 90"));
const FAIL_OTHERWISE: Case = ("total", Some("java.lang.IllegalStateException: the cart is closed"));
const OTHER: Case = ("tax", None);

/// A repository on its branch `feature`, with `rules` as the policy on `main`.
struct Project<'a> {
    memory: &'a Memory,
    git: Repository<'a>,
}

impl<'a> Project<'a> {
    fn new(memory: &'a Memory, rules: &str) -> Self {
        let git = Repository::init(&memory.sandbox, "", &[]);
        git.write(".gitignore", "/*.*\n!/.hound*\n/hound-output\n").write("src/cart.py", "total = 100\n");
        git.write(".hound/gate.yml", &format!("version: '1.0'\nrules: {{{rules}}}\n")).commit("Start");
        git.branch("feature");
        git.write("src/cart.py", "total = 90\n").commit("Change the total");
        Self { memory, git }
    }

    fn commit_on_main(&self, path: &str, text: &str) {
        self.git.git(&["switch", "main"]);
        self.git.write(path, text).commit("Change main");
        self.git.git(&["switch", "feature"]);
    }

    /// Records each report as a run on `main`, oldest first.
    fn history(&self, reports: impl IntoIterator<Item = String>) {
        for (run, report) in (1..).zip(reports) {
            self.git.write("junit.xml", &report);
            let ran = self
                .memory
                .run(&format!("insights import junit.xml --run-id {run} --branch main --commit c{run}"));
            assert_eq!(ran.code, 0, "{ran:?}");
        }
    }

    fn gate(&self, report: &str, flags: &str) -> Ran {
        self.git.write("junit.xml", report);
        self.memory.run(&format!("gate junit.xml --baseline-ref main {flags}"))
    }

    /// Puts every failure of the report in quarantine on `main`.
    fn quarantine(&self, report: &str, expires: &str) {
        self.commit_on_main(".hound/quarantine.yml", &self.quarantine_of(report, expires));
    }

    fn quarantine_of(&self, report: &str, expires: &str) -> String {
        let blocked = self.gate(report, "").json();
        let entry = |it: &Value| json!({"test": it["test"], "fingerprint": it["fingerprint"], "owner": "@shop/cart", "expires": expires});
        let entries: Vec<_> =
            blocked["reasons"][0]["evidence"]["failures"].as_array().unwrap().iter().map(entry).collect();
        json!({"version": "1.0", "quarantine": entries}).to_string()
    }
}

/// The exit code, and each reason's outcome and rule.
fn outcome(ran: &Ran) -> String {
    let reason =
        |it: &Value| format!(" {}:{}", it["outcome"].as_str().unwrap(), it["rule"].as_str().unwrap());
    ran.code.to_string() + &ran.json()["reasons"].as_array().unwrap().iter().map(reason).collect::<String>()
}

fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{}/fixtures/reports/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn a_regression_is_a_new_failure_and_cites_its_runs() {
    let memory = Memory::new();
    let project = Project::new(&memory, "new_failure: block, likely_regression: warn");
    assert_eq!(outcome(&project.gate(&junit(&[PASS]), "")), "0");
    assert_eq!(outcome(&project.gate(&junit(&[FAIL]), "")), "1 block:new_failure warn:history_evidence");

    project.history([junit(&[PASS]), junit(&[PASS])]);
    let ran = project.gate(&junit(&[FAIL]), "");
    assert_eq!(outcome(&ran), "1 block:new_failure warn:likely_regression");
    let report = ran.json();
    assert_eq!(report["reasons"][0]["evidence"]["failures"][0]["runs"], json!(["run 2", "run 1"]));
    assert_eq!(report["summary"]["classification_counts"], json!({"likely_regression": 1}));
    assert_eq!(
        (&report["gate_schema_version"], &report["reasons"][0]["evidence_id"]),
        (&json!("1.0"), &json!("gate-ev-001"))
    );
    assert!(report["defect_draft"]["body_md"].as_str().unwrap().contains("expected 100 but was 90"));
    for format in ["text", "markdown"] {
        let shown = project.gate(&junit(&[FAIL]), &format!("--format {format}")).stdout;
        for part in [
            "shop.CartTest::total",
            "expected 100 but was 90",
            "passed in the last 2 runs on main",
            "junit.xml",
        ] {
            assert!(shown.contains(part), "{part}: {shown}");
        }
    }
    let lenient = project.gate(&junit(&[FAIL]), "--report-only");
    assert_eq!((lenient.code, &lenient.json()["enforced"]), (0, &json!(false)));
}

#[test]
fn history_excuses_only_the_same_failure() {
    let memory = Memory::new();
    let project = Project::new(&memory, "new_failure: block, flaky: warn");
    project.history([PASS, FAIL, PASS, FAIL, PASS].map(|case| junit(&[case])));
    assert_eq!(outcome(&project.gate(&junit(&[FAIL]), "")), "1 block:new_failure");
    memory.analyze(&junit(&[PASS]), "4 main c4 --attempt 2");
    project
        .git
        .write("src/cart.py", "total = 100\n")
        .write("src/README.md", "Notes")
        .commit("Only document it");
    let ran = project.gate(&junit(&[FAIL]), "");
    assert_eq!(outcome(&ran), "0 warn:flaky");
    assert_eq!(ran.json()["excused"][0]["class"], "historically_flaky");
    assert_eq!(outcome(&project.gate(&junit(&[FAIL_OTHERWISE]), "")), "1 block:new_failure");
}

#[test]
fn what_is_broken_on_the_base_is_excused_but_a_change_s_own_runs_are_no_base() {
    let memory = Memory::new();
    let project = Project::new(&memory, "new_failure: block");
    let own = project.git.git(&["rev-parse", "HEAD"]);
    memory.analyze(&junit(&[FAIL]), &format!("9 main {own}"));
    assert_eq!(outcome(&project.gate(&junit(&[FAIL]), "")), "1 block:new_failure");

    project.history([junit(&[FAIL, OTHER])]);
    let ran = project.gate(&junit(&[FAIL, OTHER]), "");
    assert_eq!(
        (outcome(&ran), &ran.json()["excused"][0]["excused_by"]),
        ("0".to_owned(), &json!("broken_on_base"))
    );
    // A runner that stops at its first failure leaves a sound report.
    assert_eq!(outcome(&project.gate(&junit(&[FAIL]), "")), "1 block:test_evidence");
}

#[test]
fn the_quarantine_counts_from_the_base_for_one_fingerprint_until_it_expires() {
    let memory = Memory::new();
    let project = Project::new(&memory, "new_failure: block");
    let red = junit(&[FAIL, OTHER]);
    project
        .git
        .write(".hound/quarantine.yml", &project.quarantine_of(&red, "9999-01-01"))
        .commit("Excuse myself");
    for flags in ["", "--quarantine .hound/quarantine.yml"] {
        let ran = project.gate(&red, flags);
        assert!(ran.code == 1 && ran.stdout.contains("counts as main has it"), "{ran:?}");
    }

    project.quarantine(&red, "2020-01-01");
    let ran = project.gate(&red, "--format text");
    assert!(ran.code == 1 && ran.stdout.contains("owned by @shop/cart, expired on 2020-01-01"), "{ran:?}");

    project.quarantine(&red, "9999-01-01");
    let ran = project.gate(&red, "");
    assert_eq!((ran.code, &ran.json()["excused"][0]["excused_by"]), (0, &json!("quarantine")));
    let ran = project.gate(&junit(&[FAIL_OTHERWISE, OTHER]), "");
    assert!(ran.code == 1 && ran.stdout.contains("quarantined for another fingerprint"), "{ran:?}");

    project.commit_on_main(
        ".hound/quarantine.yml",
        "version: 1\nquarantine: [{test: a, owner: b, expires: 2030-01-01}]",
    );
    project.gate(&red, "").assert_fails(2, "main:.hound/quarantine.yml: missing field `fingerprint`");
}

#[test]
fn the_quarantine_hides_no_build_error_and_no_unfinished_run() {
    let memory = Memory::new();
    let project = Project::new(&memory, "new_failure: block");
    for name in ["go-build-failed.jsonl", "go-timeout.jsonl", "jest-load-error.json", "rspec-load-error.json"]
    {
        project.quarantine(&fixture(name), "9999-01-01");
        let ran = project.gate(&fixture(name), "");
        assert!(ran.code == 1 && ran.stdout.contains("the quarantine cannot hide"), "{name}: {ran:?}");
    }
    let red = junit(&[FAIL, OTHER, OTHER]);
    project.quarantine(&red, "9999-01-01");
    assert_eq!(outcome(&project.gate(&red[..red.len() - 40], "")), "1 block:test_evidence");
}

#[test]
fn every_failure_is_judged_however_many_there_are() {
    let memory = Memory::new();
    let project = Project::new(&memory, "new_failure: block");
    let names: Vec<_> = (0..1001).map(|number| format!("case{number}")).collect();
    let failing =
        |count: usize| junit(&names[..count].iter().map(|name| (name.as_str(), FAIL.1)).collect::<Vec<_>>());
    project.history([failing(230)]);
    assert_eq!(outcome(&project.gate(&failing(230), "")), "0");
    assert_eq!(project.gate(&failing(231), "").json()["reasons"][0]["evidence"]["count"], 1);
    assert_eq!(outcome(&project.gate(&failing(1001), "")), "1 block:new_failure block:test_evidence");
}

#[test]
fn rules_settings_and_the_policy_come_from_the_base() {
    let memory = Memory::new();
    let project = Project::new(&memory, "critical_severity: block, high_severity: warn");
    let log = "##[group]Run ./stock\n##[endgroup]\nstock check says no\n##[error]Process completed with exit code 1.\n";
    let rule = |kind: &str| {
        format!("[[rule]]\nid = 'shop.stock'\npattern = 'stock check says no'\nkind = '{kind}'\n")
    };
    project.commit_on_main(".hound/rules/shop.toml", &rule("migration_failed"));
    project
        .git
        .write(".hound/rules/shop.toml", &rule("lint_failure"))
        .write(".hound/gate.yml", "version: 1\nrules: {}");
    project.git.write("job.log", log).commit("Loosen everything");
    assert_eq!(outcome(&memory.run("gate job.log --baseline-ref main")), "0 warn:high_severity");

    project
        .commit_on_main(".hound.yml", "policy: {severity_overrides: {prod: {migration_failed: critical}}}");
    assert_eq!(
        outcome(&memory.run("insights gate job.log --baseline-ref main --environment prod")),
        "1 block:critical_severity"
    );
    assert!(
        memory
            .run("insights gate job.log --baseline-ref main --policy .hound/gate.yml")
            .stdout
            .contains("differs from main:.hound/gate.yml")
    );

    project.git.write("src/history.db", "").commit("Bring my own history");
    memory
        .run("gate job.log --baseline-ref main --state src/history.db")
        .assert_fails(2, "commits the history");

    project.commit_on_main(".hound/rules/shop.toml", "[[rule]]\nid = 'a'\npattern = '('\n");
    memory.run("gate job.log --baseline-ref main").assert_fails(2, "main:.hound");
}

#[test]
fn a_slower_test_needs_five_runs_to_compare_with() {
    let memory = Memory::new();
    let project = Project::new(&memory, "duration_regression: block");
    let taking = |seconds: &str| junit(&[PASS]).replace("0.1", seconds);
    assert_eq!(outcome(&project.gate(&taking("0.9"), "")), "1 block:history_evidence");
    project.history(["0.10", "0.12", "0.11", "0.10", "0.13"].map(taking));
    assert_eq!(outcome(&project.gate(&taking("0.2"), "")), "0");
    let ran = project.gate(&taking("0.9"), "--format text");
    assert!(
        ran.code == 1 && ran.stdout.contains("took 900 ms, against a median of 110 ms and a p95 of 130 ms"),
        "{ran:?}"
    );
}

#[test]
fn missing_empty_or_cut_evidence_never_passes() {
    let memory = Memory::new();
    let project = Project::new(&memory, "new_failure: block");
    let green = junit(&[PASS, OTHER]);
    for report in [
        &green[..green.len() - 30],
        &junit(&[]),
        "<testsuite><testcase name='a'><skipped/></testcase></testsuite>",
    ] {
        let ran = project.gate(report, "");
        assert_eq!(
            (outcome(&ran), &ran.json()["analysis_status"]),
            ("1 block:test_evidence".to_owned(), &json!("insufficient_evidence"))
        );
    }
    project.git.write("job.log", "collecting tests\n").write("scan.sarif", &fixture("ruff.sarif"));
    for path in ["job.log", "scan.sarif"] {
        assert_eq!(
            outcome(&memory.run(&format!("gate {path} --baseline-ref main"))),
            "1 block:test_evidence"
        );
    }
    project.gate("", "--report-only").assert_fails(2, "junit.xml: is empty");
    for (flags, complaint) in [
        ("gone.xml", "gone.xml: cannot be read"),
        ("--coverage gone.info", "--coverage gone.info: cannot be read"),
        ("--sarif junit.xml", "--sarif junit.xml: holds no SARIF report"),
        ("--candidate-ref nowhere", "--candidate-ref nowhere is not in this repository"),
        ("--policy job.log", "job.log: the policy must be a mapping"),
        ("--output junit.xml", "would overwrite an input"),
    ] {
        project.gate(&green, flags).assert_fails(2, complaint);
    }
    let ran = project.gate(&green, "--history-db job.log");
    assert_eq!(outcome(&ran), "0 warn:history_evidence");
}

#[test]
fn a_shallow_clone_cannot_tell_the_changed_lines() {
    let memory = Memory::new();
    let project = Project::new(&memory, "changed_line_coverage: {outcome: block, minimum: 0.8}");
    project.git.write("lcov.info", "SF:src/cart.py\nDA:1,1\nend_of_record\n");
    assert_eq!(outcome(&memory.run("gate --coverage lcov.info --baseline-ref main")), "0");
    project.git.clone_to("shallow", &["--depth=1", "--no-single-branch"]);
    let ran = memory.run("gate --coverage lcov.info --baseline-ref main --repo-dir shallow");
    assert!(ran.code == 1 && ran.stdout.contains("git fetch --unshallow"), "{ran:?}");
}

#[test]
fn every_format_is_redacted_and_inert() {
    let memory = Memory::new();
    let project = Project::new(&memory, "new_failure: block, sarif_error: block");
    let token = format!("ghp_{}", "a1B2c3D4e5".repeat(4).split_at(36).0);
    let hostile = format!("##[error]x @everyone {token}");
    let result =
        json!({"ruleId": "R", "level": "error", "message": {"text": format!("{hostile} \u{1b}]0;t\u{7}")}});
    let scan =
        json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "results": [result]}]});
    project.git.write("scan.sarif", &scan.to_string());
    for format in ["text", "markdown", "json"] {
        let ran = project
            .gate(&junit(&[(&hostile, Some(&hostile))]), &format!("--sarif scan.sarif --format {format}"));
        assert!(
            ran.code == 1 && ran.stdout.contains("sarif_error") && ran.stdout.contains("@everyone"),
            "{ran:?}"
        );
        assert!([&token, "##[error]", "\u{1b}"].iter().all(|it| !ran.stdout.contains(it)), "{ran:?}");
        let mut outside_code = ran.stdout.lines().flat_map(|line| line.split('`').step_by(2));
        assert!(format != "markdown" || !outside_code.any(|text| text.contains('@')), "{ran:?}");
    }
}

#[test]
fn an_excused_failure_does_not_vouch_for_a_log_that_is_cut_off() {
    let memory = Memory::new();
    Project::new(&memory, "new_failure: block");
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/logs/python/pytest-assertion/fail.log");
    let log = fs::read_to_string(path).unwrap();
    memory.analyze(&log, "1 main c1");
    let gate = |log: &str| {
        memory.sandbox.write("build.log", log);
        outcome(&memory.run("gate build.log --baseline-ref main"))
    };
    assert_eq!(gate(&log), "0");
    assert_eq!(gate(&log[..log.find("short test summary").unwrap()]), "1 block:test_evidence");
}
