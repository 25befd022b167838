//! `.hound.yml`, and the commands that look after it.

use std::fs;

use serde_json::json;

use crate::support::{RED_LOG, Ran, Sandbox};

const HIDE_DISCOUNT: &str = "version: 1\nredact:\n  patterns: ['disc\\w+']\n";

fn with_config(text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", RED_LOG).write(".hound.yml", text);
    sandbox
}

#[test]
fn a_discovered_file_cannot_weaken_anything_but_a_named_one_can() {
    let text =
        "redact: false\ntrust: {source_class: trusted_branch}\nllm:\n  base_url: https://models.example\n";
    let sandbox = with_config(text);
    let found = sandbox.analyze(&["job.log"]);
    found.assert_fails(1, "ignored redact.enabled, trust.source_class, llm.base_url");
    assert_eq!(found.report()["meta"]["redacted"], true);
    assert_eq!(found.report()["meta"]["trust"]["source_class"], "local_artifact");

    let named = sandbox.analyze(&["job.log", "--config", ".hound.yml"]);
    named.assert_fails(1, "redaction is off");
    let idle =
        sandbox.write("old.yml", "dedup: {backend: sqlite}").analyze(&["job.log", "--config", "old.yml"]);
    idle.assert_fails(1, "unknown key `dedup.backend`");
    assert_eq!(named.report()["meta"]["redacted"], false);
    let own = sandbox.write(".config/hound/config.yml", text).analyze(&["job.log"]);
    assert_eq!(own.report()["meta"]["redacted"], false);
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let windows = format!("\u{feff}{}", HIDE_DISCOUNT.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [HIDE_DISCOUNT.as_bytes(), windows.as_bytes(), &utf16, &utf16[2..]] {
        let ran = with_config(text).analyze(&["job.log"]);
        assert!(
            ran.stdout.contains("undeclared") && !ran.stdout.contains("discount") && ran.stderr.is_empty(),
            "{ran:?}"
        );
    }
}

#[test]
fn the_file_is_found_up_to_the_repository_root_only() {
    let sandbox = with_config(HIDE_DISCOUNT);
    sandbox.write("app/web/job.log", RED_LOG);
    let applies = || {
        let mut command = sandbox.command(&["analyze", "job.log"]);
        command.current_dir(sandbox.path("app/web"));
        !Ran::of(command, b"").stdout.contains("discount")
    };
    sandbox.write(".git/HEAD", "");
    assert!(applies());
    sandbox.write("app/.git", "");
    assert!(!applies());
}

#[test]
fn severity_overrides_go_by_environment_then_default() {
    let kind = with_config("").analyze(&["job.log"]).report()["failure"]["kind"].take();
    let sandbox = with_config(format!(
        "policy:\n  severity_overrides:\n    default: {{{kind}: medium}}\n    prod: {{{kind}: critical}}\n"
    ));
    assert_eq!(sandbox.analyze(&["job.log"]).report()["triage"]["severity"], "medium");
    sandbox.write("job.json", r#"{"deployment": {"environment": "PROD"}}"#);
    assert_eq!(sandbox.analyze(&["job.log"]).report()["ticket"]["labels"][0], "severity:critical");
}

#[test]
fn components_name_the_failing_file() {
    let component = |text| with_config(text).analyze(&["job.log"]).report()["triage"]["component"].take();
    assert_eq!(
        [component(""), component("components: {'web/**': web, 'src/cart.*': billing}")],
        ["src", "billing"]
    );
}

#[test]
fn an_unknown_key_warns_and_fails_validation() {
    let sandbox = with_config("componets: {}\n");
    let complaint = ".hound.yml: unknown key `componets`; did you mean `components`?";
    sandbox.analyze(&["job.log"]).assert_fails(1, complaint);
    sandbox.run(&["config", "validate"]).assert_fails(2, complaint);
    sandbox.run(&["config", "validate", "--warn-only"]).assert_fails(0, complaint);
    assert_eq!(sandbox.run(&["config", "validate", "--json"]).json()["valid"], false);
}

#[test]
fn a_bad_file_names_itself_and_the_fault() {
    let cases = [
        ("version: 2\n", "`version` must be 1"),
        ("redact: sometimes\n", "`redact.enabled` must be true or false"),
        ("redact: {patterns: ['(']}\n", "`redact.patterns` is wrong"),
        ("components: {'a[': x}\n", "`components.a[` is not a glob"),
        (
            "policy: {severity_overrides: {prod: {tests: low}}}\n",
            "`policy.severity_overrides.prod.tests` does not name a kind",
        ),
        ("llm: openai\n", "`llm` must hold keys"),
        ("- a\n", "must hold keys"),
        ("redact: true\nredact: false\n", "is not valid YAML"),
        ("a: [\n", "is not valid YAML"),
    ];
    for (text, fault) in cases {
        with_config(text).analyze(&["job.log"]).assert_fails(2, &format!(".hound.yml: {fault}"));
    }
    with_config("")
        .analyze(&["job.log", "--config", "absent.yml"])
        .assert_fails(2, "absent.yml: cannot be read");
}

#[test]
fn show_merges_the_files_and_hides_secrets() {
    let sandbox = with_config("components: {'web/**': web}\n");
    sandbox.write(
        ".config/hound/config.yml",
        "components: {'web/**': mine, 'db/**': db}\njira: {token: opensesame}\n",
    );
    let shown = sandbox.run(&["config", "show", "--json"]);
    assert_eq!(shown.json()["components"], json!({"web/**": "web", "db/**": "db"}));
    for ran in [shown, sandbox.run(&["config", "show"])] {
        assert!(ran.stdout.contains("token") && !format!("{ran:?}").contains("opensesame"), "{ran:?}");
    }
}

#[test]
fn init_and_set_keep_what_is_there() {
    let sandbox = Sandbox::new();
    let text = || fs::read_to_string(sandbox.path(".hound.yml")).unwrap();
    assert_eq!(sandbox.run(&["init"]).code, 0);
    let template = text();
    assert_eq!(sandbox.run(&["config", "set", "components.src/*.c", "core"]).code, 0);
    sandbox.run(&["config", "set", "redact", "perhaps"]).assert_fails(2, "must be true or false");
    sandbox.run(&["config", "set", "llm.api_key", "x"]).assert_fails(2, "is a secret");
    sandbox.run(&["init"]);
    assert_eq!(text(), template.clone() + "components:\n  \"src/*.c\": core\n");

    let examples: Vec<_> =
        template.lines().filter(|line| line.ends_with(':') || line.starts_with("#  ")).collect();
    sandbox.write(".hound.yml", examples.join("\n").replace("# ", ""));
    let validated = sandbox.run(&["config", "validate"]);
    assert_eq!((validated.code, validated.stderr.as_str()), (0, ""));
}

#[test]
fn doctor_names_what_is_wrong() {
    let sandbox = with_config("");
    assert_eq!(sandbox.run(&["doctor"]).code, 0);
    let ran =
        sandbox.write(".hound.yml", "version: 9").run(&["doctor", "--json", "--output-dir", "job.log/runs"]);
    let checks = ran.json()["checks"].take();
    let failed: Vec<_> =
        checks.as_array().unwrap().iter().filter(|it| it["ok"] == false).map(|it| &it["name"]).collect();
    assert_eq!((ran.code, json!(failed)), (2, json!(["config", "output", "state"])));
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(Sandbox::new().run(&["completions", shell]).stdout.contains("exit-zero"), "{shell}");
    }
}
