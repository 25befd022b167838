//! `providers`, `models`, and the model in `doctor` and `eval`.

use super::*;
use crate::provider::{PROVIDERS, key};

#[test]
fn providers_are_listed_with_where_their_key_is_and_never_the_key() {
    let bench = Bench::agreeable();
    let listed = bench.run(&["providers", "--json"]).json();
    assert_eq!(listed.as_array().unwrap().len(), PROVIDERS.len());
    assert!(listed[0]["key_source"] == "OPENAI_API_KEY" && listed[1]["key_source"].is_null());
    let table = bench.run(&["providers"]).stdout;
    assert!(table.contains("set, in OPENAI_API_KEY") && !format!("{table}{listed}").contains(&key("openai")));
}

#[test]
fn a_users_preset_works_like_a_built_in_one() {
    let bench = Bench::new("anthropic", agree);
    let presets = |text: &str| _ = bench.sandbox.write(".config/hound/providers.yml", text);
    presets(&format!(
        "providers:\n  my-proxy: {{base_url: '{}', model: large, like: anthropic}}",
        bench.provider.url()
    ));
    let mut command = bench.command(&["analyze", "job.log", "--format", "json", "--provider", "my-proxy"]);
    command.env("MY_PROXY_API_KEY", key("anthropic"));
    let report = Ran::of(command, b"").report();
    assert!(outcome(&report) == "succeeded" && report["meta"]["model"] == "my-proxy:large");
    for (text, complaint) in [
        ("providers: {openai: {base_url: x}}", "belongs to a built-in"),
        ("providers: {../up: {base_url: x}}", "may hold only"),
        ("version: 2", "newer Hound"),
        ("providers: [", "providers.yml"),
    ] {
        presets(text);
        bench.run(&["providers"]).assert_fails(2, complaint);
    }
    assert_eq!(bench.run(&["analyze", "job.log"]).code, 1);
}

#[test]
fn models_are_fetched_on_request_and_auto_takes_the_first() {
    for name in ["gemini", "anthropic"] {
        let bench = Bench::new(name, agree);
        bench.run(&["models", "--provider", name]).assert_fails(0, "add --refresh");
        assert_eq!(bench.run(&["models", "--provider", name, "--refresh"]).stdout, "small\nlarge\n");
        assert_eq!(
            bench.run(&["models", "--provider", name, "--json"]).json()["models"],
            json!(["small", "large"])
        );
        assert_eq!(bench.requests(), 1);
        bench.run(&["analyze", "job.log", "--provider", name, "--model", "auto"]);
        assert_eq!(bench.provider.asked()[0].model, "small");
        bench
            .run(&["models", "--provider", name, "--refresh", "--api-key", "wrong"])
            .assert_fails(3, "HTTP 401");
    }
}

#[test]
fn without_a_keyring_the_commands_say_so() {
    let sandbox = Sandbox::new();
    let set = |input: &str| Ran::of(sandbox.command(&["providers", "set-key", "groq"]), input.as_bytes());
    set("").assert_fails(2, "must hold the key");
    if cfg!(target_os = "linux") {
        set(&key("groq")).assert_fails(3, "set GROQ_API_KEY instead");
        sandbox.run(&["providers", "remove-key", "groq"]).assert_fails(3, "keyring cannot be used");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_keyring_that_never_answers_is_given_up_on() {
    let sandbox = Sandbox::new();
    let _silent = std::os::unix::net::UnixListener::bind(sandbox.path("bus")).unwrap();
    let mut command = sandbox.command(&["providers"]);
    command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", sandbox.path("bus").display()));
    assert!(Ran::of(command, b"").stdout.contains("none in GROQ_API_KEY"));
}

#[test]
#[ignore = "needs a keyring: run it under .ci/keyring"]
fn a_key_is_stored_replaced_and_removed_in_a_real_keyring() {
    let bus = std::env::var("HOUND_TEST_KEYRING_BUS").expect(".ci/keyring sets it");
    let sandbox = Sandbox::new();
    let hound = |args: &[&str], input: &str| {
        let mut command = sandbox.command(args);
        command.env("DBUS_SESSION_BUS_ADDRESS", &bus);
        let ran = Ran::of(command, input.as_bytes());
        assert_eq!(ran.code, 0, "{ran:?}");
        ran
    };
    // By the attributes under which every release has stored it.
    let stored = || {
        let mut lookup = std::process::Command::new("secret-tool");
        lookup.args(["lookup", "service", "hound", "username", "openai"]);
        String::from_utf8(lookup.env("DBUS_SESSION_BUS_ADDRESS", &bus).output().unwrap().stdout).unwrap()
    };
    let source = || hound(&["providers", "--json"], "").json()[0]["key_source"].clone();

    for key in [key("groq"), key("openai")] {
        hound(&["providers", "set-key", "openai"], &key);
        assert_eq!(stored(), key);
        assert_eq!(source(), "keyring");
    }
    hound(&["providers", "remove-key", "openai"], "");
    assert!(stored().is_empty() && source().is_null());
}

#[test]
fn doctor_checks_the_model_without_calling_it() {
    let bench = Bench::agreeable();
    assert!(bench.run(&["doctor"]).stdout.contains("✓ model   none"));
    let healthy = bench.configure("llm: {model: 'openai:small'}").run(&["doctor"]);
    assert!(healthy.code == 0 && healthy.stdout.contains("with the key in OPENAI_API_KEY"), "{healthy:?}");
    let keyless = bench.sandbox.run(&["doctor"]);
    assert!(keyless.code == 2 && keyless.stdout.contains("no API key: set OPENAI_API_KEY"), "{keyless:?}");
    let unpriced = bench.configure("llm: {model: 'openai:small', max_daily_cost_usd: 1}").run(&["doctor"]);
    assert!(
        unpriced.code == 2 && unpriced.stdout.contains("✗ model   a cap on cost") && bench.requests() == 0
    );
}

#[test]
fn eval_scores_a_model_beside_the_rules() {
    let bench =
        Bench::new(
            "openai",
            |asked| if asked.user.contains("price_ggg") { Turn::Refusal } else { agree(asked) },
        );
    for (number, kind) in ["compilation_error", "compilation_error", "type_error"].iter().enumerate() {
        let labels = json!({"cause_lines": [[3, 3]], "kind": kind}).to_string();
        bench.sandbox.write(&format!("cases/telling-{number}/fail.log"), distinct(number));
        bench.sandbox.write(&format!("cases/telling-{number}/labels.json"), labels);
    }
    bench.configure(&format!("llm:\n  provider: openai\n  model: small\n{PRICES}"));
    assert!(bench.run(&["eval", "cases", "--json"]).json()["model"].is_null() && bench.requests() == 0);
    let scores = bench.run(&["eval", "cases", "--json", "--provider", "openai"]).json();
    let figure = |name: &str| {
        (
            scores["figures"][name]["percent"].as_f64().unwrap() as u32,
            scores["figures"][name]["cases"].as_u64().unwrap(),
        )
    };
    let figures = ["model.answered", "model.headline", "model.kind", "rules.kind"].map(figure);
    assert_eq!(figures, [(66, 3), (100, 2), (50, 2), (50, 2)]);
    assert!(
        scores["model"]["llm_calls"] == 3 && scores["model"]["estimated_cost_usd"].as_f64().unwrap() > 0.0
    );
    assert!(bench.provider.asked().iter().all(|asked| !asked.user.contains("telling")));
}
