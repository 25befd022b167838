//! `hound_log_command`, and requests that take a while.

use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::{Client, EXECUTION, assert_has, call, token};
use crate::memory::junit;
use crate::support::{RED_LOG, Sandbox};

fn enabled(sandbox: &Sandbox) -> Client {
    Client::of(
        sandbox.command(&["mcp"]).env(EXECUTION, "1").env("PATH", env!("PATH")).env("GH_TOKEN", token()),
    )
}

fn shell(script: &str) -> Value {
    json!({"command": ["sh", "-c", script]})
}

/// Starts a command that would run for long, and gives its process.
fn start_sleeper(sandbox: &Sandbox, client: &mut Client) -> Pid {
    client.send(&call(7, "log_command", shell("echo $$ > pid; exec sleep 100")));
    let written = || fs::read_to_string(sandbox.path("pid")).ok()?.strip_suffix('\n')?.parse().ok();
    let mut tries = (0..3000).inspect(|_| thread::sleep(Duration::from_millis(20)));
    Pid::from_raw(tries.find_map(|_| written()).unwrap())
}

#[test]
fn commands_are_off_unless_enabled() {
    let sandbox = Sandbox::new();
    for value in ["", "0", "false"] {
        let mut client = Client::of(sandbox.command(&["mcp"]).env(EXECUTION, value));
        client.assert_refuses("log_command", shell(": > ran"), "running commands is off");
    }
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 0);
}

#[test]
fn a_failed_command_is_diagnosed_from_its_log_and_fresh_reports() {
    let sandbox = Sandbox::new();
    sandbox
        .write("shop/red.txt", RED_LOG)
        .write("shop/report.txt", junit(&[("total", Some("expected 100"))]));
    let mut client = enabled(&sandbox);
    let mut run = |script| client.ask("log_command", json!({"command": ["sh", "-c", script], "cwd": "shop"}));
    let ran = run("echo $GH_TOKEN; cat red.txt >&2; exit 2");
    assert_eq!((&ran["status"], &ran["exit_code"]), (&json!("failed"), &json!(2)));
    assert_has(&ran["digest"], "4> src/cart.c:41:12: error");
    assert!(
        fs::read_to_string(sandbox.path(ran["log_file"].as_str().unwrap())).unwrap().starts_with("[REDACTED")
    );
    assert_has(&run("cp report.txt junit.xml; exit 1")["digest"], "expected 100");
    assert_eq!(run("exit 3")["status"], "failed");
    assert!(sandbox.path("hound-output/.gitignore").exists());
}

#[test]
fn a_command_meets_none_of_hounds_files_and_its_masks_hold_for_its_reports() {
    let sandbox = Sandbox::new();
    let mut client = enabled(&sandbox);
    assert_eq!(client.ask("log_command", shell("ls"))["text"], "");
    sandbox.write("report.txt", junit(&[("total", Some("sent plum-quince-42"))]));
    let ran = client.ask(
        "log_command",
        shell("echo ::add-mask::plum-quince-$((6 * 7)); cp report.txt junit.xml; exit 1"),
    );
    assert_has(&ran["digest"], "sent [REDACTED:");
    assert!(!ran.to_string().contains("quince-42"), "{ran}");
}

#[test]
fn a_capture_of_the_command_line_can_be_read_though_it_is_in_no_root() {
    let sandbox = Sandbox::new();
    sandbox.write("shop/keep", "");
    let in_shop = |args: &[&str]| {
        let mut command = sandbox.command(args);
        command.current_dir(sandbox.path("shop")).env("PATH", env!("PATH"));
        command
    };
    assert!(in_shop(&["log", "echo", "hello"]).output().unwrap().status.success());
    let log = sandbox.files().into_iter().find(|path| path.extension() == Some("log".as_ref())).unwrap();
    let mut client = Client::of(&mut in_shop(&["mcp"]));
    assert_eq!(client.ask("read_log", json!({"log_path": log}))["text"], "1| hello\n");
    client.assert_refuses("read_log", json!({"log_path": log.with_extension("json")}), "does not lead into");
}

#[test]
fn a_command_sees_no_protocol_and_prints_into_none() {
    let sandbox = Sandbox::new();
    let mut client = enabled(&sandbox);
    let ran = client.ask("log_command", shell("cat; seq 30"));
    assert_eq!((&ran["status"], ran.get("digest")), (&json!("passed"), None));
    assert_eq!(ran["text"], (11..=30).map(|n| format!("{n}| {n}\n")).collect::<String>());
    let missing =
        client.ask("log_command", json!({"command": ["no-such-program"], "analyze_on_failure": false}));
    assert_eq!(
        (&missing["exit_code"], &missing["text"]),
        (&json!(127), &json!("1| no-such-program: command not found\n"))
    );
    client.assert_refuses("log_command", json!({"command": []}), "command is empty");
}

#[test]
fn a_slow_call_is_answered_after_the_input_has_ended_and_holds_up_no_other() {
    let sandbox = Sandbox::new();
    let mut client = enabled(&sandbox);
    // Longer than the SDK would wait by itself.
    let script = "while [ ! -e go ]; do sleep 0.1; done; sleep 6";
    client.send(&call(7, "log_command", shell(script)));
    assert_eq!(client.ask("doctor", json!({}))["ok"], true);
    sandbox.write("go", "");
    drop(client.server.stdin.take());
    assert_eq!(client.receive().unwrap()["result"]["structuredContent"]["exit_code"], 0);
    assert_eq!((client.receive(), client.server.wait().unwrap().code()), (None, Some(0)));
}

#[test]
fn a_command_is_stopped_at_its_timeout() {
    let sandbox = Sandbox::new();
    let ran = enabled(&sandbox).ask("log_command", json!({"command": ["sleep", "100"], "timeout": 1}));
    assert_eq!(
        (&ran["exit_code"], &ran["timed_out"], &ran["runs"][0]["kind"]),
        (&json!(124), &json!(true), &json!("timeout"))
    );
}

#[test]
fn a_cancelled_command_is_stopped_and_a_waiting_one_never_starts() {
    let sandbox = Sandbox::new();
    let mut client = enabled(&sandbox);
    let sleeper = start_sleeper(&sandbox, &mut client);
    client.send(&call(8, "log_command", shell(": > ran")));
    for id in [8, 7] {
        client.send(
            &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}),
        );
    }
    assert_eq!(client.ask("log_command", shell("echo next"))["text"], "1| next\n");
    assert!(kill(sleeper, None).is_err() && !sandbox.path("ran").exists());
    drop(client.server.stdin.take());
    assert_eq!(client.receive(), None);
}

#[test]
fn a_server_that_is_told_to_stop_takes_its_command_along() {
    let sandbox = Sandbox::new();
    let mut client = enabled(&sandbox);
    let sleeper = start_sleeper(&sandbox, &mut client);
    kill(Pid::from_raw(client.server.id().cast_signed()), Signal::SIGTERM).unwrap();
    assert_eq!(client.receive(), None);
    assert_eq!(client.server.wait().unwrap().code(), Some(143));
    assert!(kill(sleeper, None).is_err());
}
