//! `hound integrations`, in a sandbox that is the home directory.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

const HOUND: &str = env!("CARGO_BIN_EXE_hound");
const ALL: [&str; 6] = ["antigravity", "claude", "codex", "cursor", "hermes", "opencode"];
const CURSOR: (&str, &str) = ("cursor", ".cursor/mcp.json");
const OPENCODE: (&str, &str) = ("opencode", ".config/opencode/opencode.jsonc");
const CODEX: (&str, &str) = ("codex", ".codex/config.toml");
const HERMES: (&str, &str) = ("hermes", ".hermes/config.yaml");

fn install(sandbox: &Sandbox, args: &[&str]) -> Ran {
    sandbox.run(&[&["integrations", "install", "--yes", "--json"], args].concat())
}

fn actions(ran: &Ran) -> Vec<String> {
    ran.json()["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["action"].as_str().unwrap().to_owned())
        .collect()
}

fn text(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

/// With the program's path, which differs between machines, as `HOUND`.
fn document(sandbox: &Sandbox, name: &str) -> Value {
    let program = fs::canonicalize(HOUND).unwrap().display().to_string();
    let text = text(sandbox, name).replace(&program, "HOUND");
    match name.rsplit('.').next() {
        Some("toml") => toml::from_str(&text).unwrap(),
        Some("yaml") => serde_saphyr::from_str(&text).unwrap(),
        _ => serde_json::from_str(&text).unwrap(),
    }
}

#[test]
fn each_harness_gets_its_own_form_once() {
    let sandbox = Sandbox::new();
    assert_eq!(actions(&install(&sandbox, &ALL)), ["create"; 12]);
    let plain = json!({"command": "HOUND", "args": ["mcp"]});
    let cursor = json!({"type": "stdio", "command": "HOUND", "args": ["mcp"], "env": {"HOUND_MCP_ROOTS": "${workspaceFolder}"}});
    for (file, key, entry, skills) in [
        (".gemini/config/mcp_config.json", "mcpServers", &plain, ".gemini/config"),
        (
            ".claude.json",
            "mcpServers",
            &json!({"type": "stdio", "command": "HOUND", "args": ["mcp"]}),
            ".claude",
        ),
        (CODEX.1, "mcp_servers", &plain, ".agents"),
        (CURSOR.1, "mcpServers", &cursor, ".cursor"),
        (HERMES.1, "mcp_servers", &plain, ".hermes"),
        (
            ".config/opencode/opencode.json",
            "mcp",
            &json!({"type": "local", "command": ["HOUND", "mcp"]}),
            ".config/opencode",
        ),
    ] {
        assert_eq!(document(&sandbox, file), json!({key: {"hound": entry}}));
        assert!(text(&sandbox, &format!("{skills}/skills/hound/SKILL.md")).starts_with("---\nname: hound\n"));
    }
    let again = install(&sandbox, &["--detect"]);
    assert_eq!((again.code, again.stderr.as_str()), (0, ""));
    assert_eq!(actions(&again), ["unchanged"; 12]);
}

#[test]
fn every_byte_of_the_users_file_stays_in_its_order() {
    let cases = [
        (CURSOR, ""),
        (
            CURSOR,
            "{\"z\":1e3,\"big\":123456789012345678901234567890,\"mcpServers\":{\"b\":{\"url\":\"\\u00e9\"}},\"a\":[]}",
        ),
        (CURSOR, "\u{feff}{\r\n\t\"mcpServers\": {\r\n\t\t\"b\": {}\r\n\t}\r\n}\r\n"),
        (OPENCODE, "// mine\n{\n  \"theme\": \"dark\", // why\n  \"mcp\": {\n    /* none yet */\n  },\n}\n"),
        (OPENCODE, "// nothing yet"),
        (
            CODEX,
            "# mine\r\nmodel = 'a' # why\r\n\r\n[mcp_servers.b]\r\ncommand = \"b\"\r\n\r\n[tui]\r\nsince = 2026-01-02\r\n# end",
        ),
        (CODEX, "mcp_servers.b.command = \"b\"\nz = 1\nmcp_servers.c.command = \"c\"\n"),
        (CODEX, "mcp_servers = { b = { command = \"b\" } } # inline\n\n[z]\na = 0x10\n"),
        (
            HERMES,
            "# mine\nmodel: &m a # why\nother: *m\nids:\n  12: on\nprompt: |\n  mcp_servers:\n  # text\n# mcp_servers:\n",
        ),
        (
            HERMES,
            "---\r\nmcp_servers:\r\n    b:\r\n        args:\r\n        - -y # why\r\n# next\r\nz: 1\r\n",
        ),
        (HERMES, "mcp_servers: # none yet\nz: 1\n"),
        (HERMES, "# only a comment\n"),
    ];
    for ((harness, file), before) in cases {
        let sandbox = Sandbox::new();
        sandbox.write(file, before);
        let ran = install(&sandbox, &[harness]);
        assert_eq!(actions(&ran), ["update", "create"], "{before}: {ran:?}");
        let after = text(&sandbox, file);
        let mut rest = after.chars();
        assert!(before.chars().all(|old| rest.any(|new| new == old)), "{before}\nbecame\n{after}");
        assert!(
            !before.contains('\r') || after.matches('\r').count() == after.matches('\n').count(),
            "{after:?}"
        );
        assert_eq!(actions(&install(&sandbox, &[harness])), ["unchanged"; 2], "{after}");
    }
}

#[test]
fn an_empty_list_of_servers_is_filled() {
    for ((harness, file), before, key) in [
        (HERMES, "mcp_servers: {}\nz: 1\n", "mcp_servers"),
        (HERMES, "mcp_servers: null\nz: 1\n", "mcp_servers"),
        (CURSOR, r#"{"mcpServers": null, "z": 1}"#, "mcpServers"),
    ] {
        let sandbox = Sandbox::new();
        assert_eq!(install(sandbox.write(file, before), &[harness]).code, 0);
        let after = document(&sandbox, file);
        assert_eq!((&after[key]["hound"]["command"], &after["z"]), (&json!("HOUND"), &json!(1)));
    }
}

#[test]
fn a_file_that_cannot_be_merged_is_left_alone_and_the_others_are_done() {
    let cases: [(_, &[u8], _); 9] = [
        (CURSOR, b"{\"key\": \"hunter2\",\n", "not valid JSON"),
        (CURSOR, b"{\"a\": 1 \"b\": \"hunter2\"}", "not valid JSON"),
        (CURSOR, b"[]", "its content is not a mapping"),
        (CURSOR, b"{\"mcpServers\": []}", "mcpServers is not a mapping"),
        (CURSOR, b"{\"mcpServers\": {}, \"mcpServers\": {\"b\": {}}}", "without changing other settings"),
        (CURSOR, b"\xff\xfe{\0}\0", "cannot be read"),
        (CODEX, b"a = 1\nkey = hunter2\n", "on line 2"),
        (HERMES, b"key: [hunter2\n", "not valid YAML"),
        (HERMES, b"mcp_servers: {b: {command: b}}\n", "without changing other settings"),
    ];
    for ((harness, file), before, complaint) in cases {
        let sandbox = Sandbox::new();
        let ran = install(sandbox.write(file, before), &["claude", harness]);
        ran.assert_fails(2, complaint);
        assert!(ran.stderr.contains(file) && !format!("{ran:?}").contains("hunter2"), "{ran:?}");
        assert_eq!(actions(&ran), ["create", "create", "refuse"]);
        assert_eq!(fs::read(sandbox.path(file)).unwrap(), before);
    }
}

#[test]
fn the_users_own_server_and_skill_are_kept() {
    let (sandbox, own) =
        (Sandbox::new(), r#"{"mcpServers": {"hound": {"command": "hound-mcp", "env": {"A": "1"}}}}"#);
    install(&sandbox, &["cursor"]);
    let skill = ".cursor/skills/hound/SKILL.md";
    let edited = text(&sandbox, skill).replace("## Care", "## Take care");
    let ran = install(sandbox.write(CURSOR.1, own).write(skill, &edited), &["cursor"]);
    ran.assert_fails(0, "has another server called hound");
    assert_eq!(actions(&ran), ["keep"; 2]);
    assert_eq!((text(&sandbox, CURSOR.1), text(&sandbox, skill)), (own.to_owned(), edited));
}

#[test]
fn nothing_is_written_without_consent() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["integrations", "install", "claude"])
        .assert_fails(2, "this would write 2 files; add --yes");
    let dry = sandbox.run(&["integrations", "install", "claude", "--dry-run", "--yes"]);
    assert!(
        dry.code == 0 && dry.stdout.contains("would create") && dry.stdout.contains(r#"+ {"mcpServers""#),
        "{dry:?}"
    );
    install(&sandbox, &["--detect"]).assert_fails(2, "found no coding agent");
    install(&sandbox, &["claude", "hermes", "--scope", "project"])
        .assert_fails(2, "hermes has no settings for one project");
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 0);
}

#[test]
#[cfg(unix)]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new();
    let mode = |name| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    let set_mode =
        |name, mode| fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(mode)).unwrap();
    sandbox.write("dotfiles/codex.toml", "a = 1\n").write(".codex/other", "").write(CURSOR.1, "{}");
    symlink("../dotfiles/codex.toml", sandbox.path(CODEX.1)).unwrap();
    symlink("dotfiles/claude.json", sandbox.path(".claude.json")).unwrap();
    set_mode("dotfiles/codex.toml", 0o640);
    set_mode(CURSOR.1, 0o444);
    install(&sandbox, &["claude", "codex", "cursor"]).assert_fails(2, "it is read-only");
    assert!(sandbox.path(CODEX.1).is_symlink() && sandbox.path(".claude.json").is_symlink());
    assert!(text(&sandbox, "dotfiles/codex.toml").starts_with("a = 1\n\n[mcp_servers.hound]\n"));
    assert_eq!((mode("dotfiles/codex.toml"), mode("dotfiles/claude.json")), (0o640, 0o600));
    assert_eq!(
        (fs::read_dir(sandbox.path("dotfiles")).unwrap().count(), text(&sandbox, CURSOR.1)),
        (2, "{}".to_owned())
    );
}

#[test]
fn a_projects_files_go_to_its_top_and_name_no_path_of_this_machine() {
    let sandbox = Sandbox::new();
    sandbox.write("shop/.git/HEAD", "").write("shop/src/a.c", "").write(".hermes/a", "");
    let mut command =
        sandbox.command(&["integrations", "install", "--yes", "--scope", "project", "--detect"]);
    command.args(ALL.iter().filter(|it| **it != "hermes")).current_dir(sandbox.path("shop/src"));
    Ran::of(command, b"").assert_fails(0, "hermes has no settings for one project");
    for file in
        [".agents/mcp_config.json", ".mcp.json", ".codex/config.toml", ".cursor/mcp.json", "opencode.json"]
    {
        let written = document(&sandbox, &format!("shop/{file}")).to_string();
        assert!(
            written.contains(r#""command":"hound""#) || written.contains(r#"["hound","mcp"]"#),
            "{written}"
        );
    }
    let bundled: Value = serde_json::from_str(include_str!("../../integrations/.mcp.json")).unwrap();
    assert_eq!(document(&sandbox, "shop/.mcp.json"), bundled);
}

#[test]
fn harnesses_are_found_by_their_programs_and_folders_wherever_those_are() {
    let sandbox = Sandbox::new();
    sandbox.write("bin/agy", "").write("moved/codex/a", "").write("moved/claude/a", "");
    #[cfg(unix)]
    std::fs::set_permissions(sandbox.path("bin/agy"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let run = |args: &[&str]| {
        let mut command = sandbox.command(&[&["integrations"], args].concat());
        command.env("PATH", sandbox.path("bin")).env("CODEX_HOME", sandbox.path("moved/codex"));
        command.env("CLAUDE_CONFIG_DIR", sandbox.path("moved/claude"));
        Ran::of(command, b"")
    };
    assert_eq!(run(&["install", "claude", "codex", "--yes"]).code, 0);
    assert!(
        sandbox.path("moved/codex/config.toml").exists()
            && sandbox.path("moved/claude/.claude.json").exists()
    );
    let found = run(&["detect", "--json"]).json();
    let row = |it: &Value| json!([it["harness"], it["detected"], it["installed"]]);
    let rows: Vec<_> = found["harnesses"].as_array().unwrap().iter().map(row).take(4).collect();
    let expected = json!([
        ["antigravity", true, []],
        ["claude", true, ["global"]],
        ["codex", true, ["global"]],
        ["cursor", false, []]
    ]);
    assert_eq!(json!(rows), expected);
}
