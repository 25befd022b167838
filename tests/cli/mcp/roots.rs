//! What the tools may read and write. The sandbox has the root `shop`, and `outside` beside it.

use std::{env, fs};

use serde_json::{Value, json};

use super::{Client, EXECUTION, assert_has};
use crate::memory::junit;
use crate::repository::Repository;
use crate::support::{RED_LOG, Ran, Sandbox};

const REFUSAL: &str = "does not lead into the folders that HOUND_MCP_ROOTS allows";

fn shop() -> (Sandbox, Client) {
    let sandbox = Sandbox::new();
    sandbox.write("shop/ci.log", RED_LOG).write("outside/ci.log", RED_LOG).write("shop-old/ci.log", RED_LOG);
    let client = Client::of(sandbox.command(&["mcp"]).current_dir(sandbox.path("shop")).env(EXECUTION, "1"));
    (sandbox, client)
}

#[cfg(unix)]
fn link(sandbox: &Sandbox, name: &str, target: &str) {
    fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(sandbox.path(target), sandbox.path(name)).unwrap();
}

#[test]
#[cfg(unix)]
fn no_path_argument_of_any_tool_leaves_the_roots() {
    let (sandbox, mut client) = shop();
    let git = Repository::init(&sandbox, "shop", &[]);
    git.commit("Start");
    sandbox.write("shop/junit.xml", junit(&[("total", None)]));
    link(&sandbox, "shop/door", "outside");
    link(&sandbox, "shop/file", "outside/ci.log");
    link(&sandbox, "shop/dangling", "outside/new");
    link(&sandbox, "shop/circle", "shop/circle");
    let run = client.ask("analyze", json!({"artifact_path": "ci.log"}))["runs"][0]["run_id"].take();
    let required = json!({"artifact_path": "ci.log", "log_path": "ci.log", "source_path": "junit.xml", "command": ["true"], "run_id": run});
    let absolute = sandbox.path("outside").display().to_string();
    let escapes = [
        "..",
        "../outside/ci.log",
        "../outside/new",
        "../shop-old",
        &absolute,
        "door",
        "door/new/deeper",
        "door/../outside",
        "file",
        "file/",
        "file/member",
        "dangling",
        "dangling/new",
        "circle",
        "new/../../outside",
    ];

    client.send(&super::request(1, "tools/list", json!({})));
    let mut checked = 0;
    for tool in client.receive().unwrap()["result"]["tools"].as_array().unwrap() {
        let (name, schema) = (&tool["name"].as_str().unwrap()["hound_".len()..], &tool["inputSchema"]);
        let needed = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let usual: Value =
            needed.map(|needed| (needed, required.get(needed).cloned().unwrap_or("a".into()))).collect();
        let is_path = |it: &&String| {
            ["path", "paths", "dir", "cwd", "store", "_log", "run_id"].iter().any(|end| it.ends_with(end))
        };
        for argument in schema["properties"].as_object().unwrap().keys().filter(is_path) {
            checked += 1;
            for escape in escapes {
                let mut arguments = usual.clone();
                arguments[argument] =
                    if argument.ends_with("paths") { json!([escape]) } else { json!(escape) };
                client.assert_refuses(name, arguments, REFUSAL);
            }
        }
    }
    assert!(checked >= 25, "{checked}");
    assert_eq!(fs::read_dir(sandbox.path("outside")).unwrap().count(), 1);
}

#[test]
#[cfg(unix)]
fn what_hound_finds_by_itself_does_not_lead_out_either() {
    let (sandbox, mut client) = shop();
    sandbox
        .write("outside/ci.json", r#"{"run": {"branch": "hidden"}}"#)
        .write("outside/a.toml", "")
        .write("outside/a.yml", "{}");
    sandbox.write("shop/folder/green.log", "all done\n").write("shop/beside/ci.log", RED_LOG);
    link(&sandbox, "shop/folder/red.log", "outside/ci.log");
    link(&sandbox, "shop/folder/more", "outside");
    let found = client.ask("analyze", json!({"artifact_path": "folder"}));
    assert_eq!(found["runs"].as_array().unwrap().len(), 1);
    assert_has(&found["warnings"], "folder/red.log: links are not followed");

    link(&sandbox, "shop/beside/ci.json", "outside/ci.json");
    link(&sandbox, "shop/out/.hound", "outside");
    link(&sandbox, "shop/logs/.hound/captures", "outside");
    link(&sandbox, "shop/a/.hound.yml", "outside/a.yml");
    link(&sandbox, "shop/b/.hound/rules/a.toml", "outside/a.toml");
    for (tool, arguments) in [
        ("analyze", json!({"artifact_path": "beside"})),
        ("analyze", json!({"artifact_path": "beside/ci.log"})),
        ("analyze", json!({"artifact_path": "ci.log", "baseline_log": "beside/ci.log"})),
        ("analyze", json!({"artifact_path": "ci.log", "output_dir": "out"})),
        ("analyze", json!({"artifact_path": "ci.log", "repo_dir": "a"})),
        ("analyze", json!({"artifact_path": "ci.log", "repo_dir": "b"})),
        ("log_command", json!({"command": ["true"], "output_dir": "logs"})),
    ] {
        client.assert_refuses(tool, arguments, REFUSAL);
    }

    let run = found["runs"][0]["run_id"].as_str().unwrap();
    let report = format!("shop/hound-output/{run}/report.json");
    fs::rename(sandbox.path(&report), sandbox.path("outside/report.json")).unwrap();
    link(&sandbox, &report, "outside/report.json");
    client.assert_refuses("read_report", json!({"run_id": run}), REFUSAL);
    client.assert_refuses("read_report", json!({}), REFUSAL);
}

#[test]
fn feedback_does_not_read_a_log_outside_that_a_report_names() {
    let (sandbox, mut client) = shop();
    let ran = sandbox.analyze(&[
        sandbox.path("outside/ci.log").to_str().unwrap(),
        "--output-dir",
        "shop/hound-output",
    ]);
    let recorded = client.ask("record_feedback", json!({"run_id": ran.json()["runs"][0]["run_id"]}));
    assert_eq!(recorded["log_is_excerpt"], true);
}

#[test]
#[cfg(unix)]
fn odd_names_are_only_files() {
    let (sandbox, mut client) = shop();
    client.assert_refuses("analyze", json!({"artifact_path": "-"}), "no such file");
    client.assert_refuses(
        "analyze",
        json!({"artifact_path": "http://127.0.0.1:1/a/b/actions/runs/1"}),
        "no such file",
    );
    client.assert_refuses(
        "list_incidents",
        json!({"state_path": "postgres://127.0.0.1:1/hound"}),
        "not by a URL",
    );
    sandbox.write("shop/-", RED_LOG);
    assert_eq!(client.ask("analyze", json!({"artifact_path": "-"}))["status"], "failed");
    assert!(std::process::Command::new("mkfifo").arg(sandbox.path("shop/pipe")).status().unwrap().success());
    client.assert_refuses("read_log", json!({"log_path": "pipe"}), "neither a file nor a directory");
}

#[test]
#[cfg(unix)]
fn roots_may_be_several_and_may_be_links() {
    let (sandbox, _) = shop();
    link(&sandbox, "alias", "shop");
    link(&sandbox, "shop/latest.log", "shop-old/ci.log");
    let roots = env::join_paths([sandbox.path("alias"), sandbox.path("shop-old")]).unwrap();
    let mut client = Client::of(sandbox.command(&["mcp"]).env("HOUND_MCP_ROOTS", roots));
    for log in ["ci.log", "latest.log", "../alias/ci.log", "../shop-old/ci.log"] {
        assert_eq!(client.ask("analyze", json!({"artifact_path": log}))["status"], "failed");
    }
    assert!(sandbox.path("shop/hound-output").is_dir());
    client.assert_refuses("read_log", json!({"log_path": "../outside/ci.log"}), REFUSAL);

    let mut mistyped = sandbox.command(&["mcp"]);
    mistyped.env("HOUND_MCP_ROOTS", "shopp");
    Ran::of(mistyped, b"").assert_fails(2, "HOUND_MCP_ROOTS: shopp is not a directory");
    let mut everywhere = sandbox.command(&["mcp"]);
    everywhere.current_dir("/");
    Ran::of(everywhere, b"").assert_fails(2, "name your projects in HOUND_MCP_ROOTS");
}

#[test]
fn a_repository_that_starts_above_the_roots_is_not_read() {
    let (sandbox, mut client) = shop();
    let git = Repository::init(&sandbox, "", &[]);
    git.write("src/cart.c", &"int hidden = discount;\n".repeat(50)).commit("Add the cart");
    let arguments = json!({"artifact_path": "ci.log", "source_context": true});
    assert_has(&client.ask("analyze", arguments)["warnings"], "which is not in HOUND_MCP_ROOTS");
    let section = json!({"section": "context"});
    assert!(!client.ask("read_report", section.clone()).to_string().contains("int hidden"));
    client.assert_refuses("check_gate", json!({"source_path": "ci.log"}), "which is not in HOUND_MCP_ROOTS");

    let mut above = Client::new(&sandbox);
    above.ask("analyze", json!({"artifact_path": "shop/ci.log", "source_context": true}));
    assert_has(&above.ask("read_report", section), "int hidden");
}
