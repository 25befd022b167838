//! The protocol's revisions, and what a client may get wrong.

use std::process::Command;

use serde_json::{Value, json};

use super::{Client, assert_has, call, initialize, request};
use crate::support::{RED_LOG, Ran, Sandbox};

/// Sends everything at once, without a last line break. Gives the answers in the order of their ids.
fn exchange(command: Command, messages: &[Value]) -> Vec<Value> {
    let lines: Vec<_> =
        messages.iter().map(|message| message.as_str().map_or(message.to_string(), str::to_owned)).collect();
    let ran = Ran::of(command, lines.join("\n").as_bytes());
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    let mut answers: Vec<Value> =
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    answers.sort_by_key(|answer| answer["id"].as_u64());
    answers
}

fn stamped(mut message: Value, version: &str) -> Value {
    message["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    message
}

#[test]
fn each_revision_with_a_handshake_is_echoed() {
    let sandbox = Sandbox::new();
    sandbox.write("ci.log", RED_LOG);
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let messages = [
            initialize(version),
            request(1, "ping", json!({})),
            call(2, "read_log", json!({"log_path": "ci.log"})),
        ];
        let answers = exchange(sandbox.command(&["mcp"]), &messages);
        assert_eq!(answers[0]["result"]["protocolVersion"], version);
        assert_eq!(answers[1]["result"], json!({}));
        assert_has(&answers[2]["result"]["content"][0]["text"], "3| src/cart.c:41");
        assert_eq!(answers[2]["result"].get("resultType"), None);
    }
    let answers = exchange(sandbox.command(&["mcp"]), &[initialize("2023-01-01")]);
    assert_eq!(answers[0]["result"]["protocolVersion"], "2025-11-25");
}

#[test]
fn the_current_revision_needs_no_handshake() {
    let sandbox = Sandbox::new();
    sandbox.write("ci.log", RED_LOG);
    let mut server = Command::new(env!("CARGO_BIN_EXE_hound-mcp"));
    server.current_dir(sandbox.path("")).env_clear();
    let messages = [
        stamped(request(0, "server/discover", json!({})), "2026-07-28"),
        stamped(request(1, "tools/list", json!({})), "2026-07-28"),
        stamped(call(2, "analyze", json!({"artifact_path": "ci.log"})), "2026-07-28"),
        stamped(request(3, "tools/list", json!({})), "2031-01-01"),
    ];
    let answers = exchange(server, &messages);
    assert_has(&answers[0]["result"]["supportedVersions"], "2026-07-28");
    assert!(answers[1]["result"]["ttlMs"].is_u64() && answers[1]["result"]["cacheScope"].is_string());
    assert_eq!(answers[2]["result"]["resultType"], "complete");
    assert_eq!(answers[2]["result"]["structuredContent"]["status"], "failed");
    assert_eq!(answers[3]["error"]["code"], -32022);
}

#[test]
fn the_tools_have_plain_schemas_with_hound_tracers_arguments() {
    let answers = exchange(
        Sandbox::new().command(&["mcp"]),
        &[initialize("2024-11-05"), request(1, "tools/list", json!({}))],
    );
    let tools = answers[1]["result"]["tools"].as_array().unwrap();
    let expected = json!({
        "hound_analyze": {"artifact_path": null, "output_dir": "hound-output", "offline": true, "source_context": false, "enrich": false},
        "hound_log_command": {"command": null, "cwd": ".", "analyze_on_failure": true, "output_dir": "hound-output", "timeout": 120},
        "hound_check_gate": {
            "source_path": null, "baseline": "HEAD~1", "head": "HEAD", "repo_path": ".", "policy_path": null,
            "coverage_paths": [], "sarif_paths": [], "enforced": false,
        },
        "hound_get_insights": {"action": "stats", "test_name": null, "window_days": 30, "history_store": null},
        "hound_doctor": {"output_dir": "hound-output", "config_path": null},
        "hound_list_incidents": {"state_path": null, "limit": 50},
    });
    for (name, defaults) in expected.as_object().unwrap() {
        let properties =
            &tools.iter().find(|tool| tool["name"] == *name).unwrap()["inputSchema"]["properties"];
        for (argument, default) in defaults.as_object().unwrap() {
            assert_eq!(&properties.get(argument).unwrap()["default"], default, "{name} {argument}");
        }
    }
    for tool in tools {
        assert!(jsonschema::meta::is_valid(&tool["inputSchema"]));
        for property in tool["inputSchema"]["properties"].as_object().unwrap().values() {
            assert!(property["type"].is_string() && property["description"].is_string(), "{property}");
        }
    }
}

#[test]
fn the_skill_and_the_manual_name_the_tools_that_there_are() {
    let answers = exchange(
        Sandbox::new().command(&["mcp"]),
        &[initialize("2024-11-05"), request(1, "tools/list", json!({}))],
    );
    let mut tools: Vec<_> = answers[1]["result"]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap())
        .collect();
    tools.sort_unstable();
    for text in
        [include_str!("../../../integrations/skills/hound/SKILL.md"), include_str!("../../../docs/models.md")]
    {
        let mut named: Vec<_> = text.split('`').filter(|it| it.starts_with("hound_")).collect();
        named.sort_unstable();
        named.dedup();
        assert_eq!(named, tools);
    }
}

#[test]
fn bad_messages_do_not_end_the_session() {
    let messages = [
        initialize("2025-06-18"),
        json!("{not json"),
        json!(""),
        call(1, "fetch", json!({})),
        request(2, "no/such", json!({})),
        request(3, "ping", json!({})),
    ];
    let answers = exchange(Sandbox::new().command(&["mcp"]), &messages);
    let codes: Vec<_> = answers.iter().map(|answer| answer["error"]["code"].as_i64()).collect();
    assert_eq!(codes, [None, Some(-32602), Some(-32601), None]);
    assert_eq!(exchange(Sandbox::new().command(&["mcp"]), &[]), [] as [Value; 0]);
}

#[test]
fn a_bad_argument_is_named() {
    let sandbox = Sandbox::new();
    let mut client = Client::new(&sandbox);
    for (tool, arguments, complaint) in [
        ("analyze", json!({}), "missing field `artifact_path`"),
        ("analyze", json!({"artifact_path": "a", "offline": "yes"}), "offline: invalid type"),
        ("analyze", json!({"artifact_path": "a", "path": "a"}), "unknown field `path`"),
        ("analyze", json!({"artifact_path": "a", "max_bytes": 9}), "max_bytes must be at least 256"),
        ("analyze", json!({"artifact_path": ""}), "a path is empty"),
        ("analyze", json!({"artifact_path": "a\0b"}), "no such file"),
        ("log_command", json!({"command": ["true"], "timeout": 3601}), "timeout must be at most 3600"),
        ("get_insights", json!({"action": "all"}), "action: unknown variant `all`"),
        ("record_feedback", json!({"run_id": "a", "cause_lines": [0]}), "cause_lines must be at least 1"),
    ] {
        client.assert_refuses(tool, arguments, complaint);
    }
    assert_eq!(client.ask("doctor", json!({"output_dir": null}))["ok"], true);
}

#[test]
fn many_requests_at_once_are_each_answered() {
    let sandbox = Sandbox::new();
    sandbox.write("ci.log", RED_LOG);
    let calls = (1..=12).map(|id| call(id, "analyze", json!({"artifact_path": "ci.log"})));
    let answers =
        exchange(sandbox.command(&["mcp"]), &[vec![initialize("2025-06-18")], calls.collect()].concat());
    assert_eq!(answers.len(), 13);
    for answer in answers[1..].iter().map(|it| &it["result"]["structuredContent"]) {
        assert_eq!((&answer["status"], &answer["errors"]), (&json!("failed"), &json!([])));
    }
}

#[test]
#[ignore = "needs the MCP SDK for Python; see .ci/mcp-client"]
fn the_official_client_gets_a_diagnosis_in_both_eras() {
    let sandbox = Sandbox::new();
    sandbox.write("ci.log", RED_LOG);
    for (mode, version) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let mut python = Command::new("python3");
        python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/mcp/client.py"));
        python
            .args([env!("CARGO_BIN_EXE_hound-mcp"), mode])
            .current_dir(sandbox.path(""))
            .env("HOME", sandbox.path(""));
        let calls = json!([
            ["hound_analyze", {"artifact_path": "ci.log"}],
            ["hound_read_log", {"log_path": "ci.log", "start_line": 3}],
            ["hound_read_log", {"log_path": "../ci.log"}],
        ]);
        let seen = Ran::of(python, calls.to_string().as_bytes()).json();
        assert_eq!(seen["version"], version);
        assert_has(&seen["tools"], "hound_check_gate");
        assert_has(&seen["results"][0]["structuredContent"]["digest"], "compilation_error at ci.log:3");
        assert_has(&seen["results"][1]["structuredContent"]["text"], "3| src/cart.c:41");
        assert_eq!(seen["results"][2]["isError"], true);
    }
}
