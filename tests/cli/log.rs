//! `hound log` and `hound run`, around real processes.
#![cfg(unix)]

mod analysis;
mod differential;
mod masking;
mod running;
mod signals;
mod storage;
#[cfg(target_os = "linux")]
mod terminal;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use running::{Running, read_until};
use serde_json::{Value, json};

use crate::support::{Ran, STATE, Sandbox};

/// `hound ARGS`, able to find programs.
fn hound(sandbox: &Sandbox, args: &[&str]) -> Command {
    let mut command = sandbox.command(args);
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command
}

/// `hound log FLAGS -- sh -c SCRIPT`
fn wrapped(sandbox: &Sandbox, flags: &[&str], script: &str) -> Command {
    hound(sandbox, &[&["log"], flags, &["--", "sh", "-c", script]].concat())
}

fn log(sandbox: &Sandbox, flags: &[&str], script: &str) -> Ran {
    complete(wrapped(sandbox, flags, script))
}

/// A script in which `$HOUND` is the binary.
fn script_command(sandbox: &Sandbox, script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]).current_dir(sandbox.path("")).env_clear().env("HOME", sandbox.path(""));
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOUND", env!("CARGO_BIN_EXE_hound"));
    command.env("XDG_STATE_HOME", sandbox.path(STATE));
    command
}

fn shell(sandbox: &Sandbox, script: &str) -> Ran {
    complete(script_command(sandbox, script))
}

fn complete(command: Command) -> Ran {
    finished(Running::start(command))
}

fn finished(running: Running) -> Ran {
    let output = running.finish();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code().unwrap(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

struct Capture {
    path: PathBuf,
    text: String,
    sidecar: Value,
}

fn captures(sandbox: &Sandbox) -> Vec<PathBuf> {
    let is_capture =
        |path: &PathBuf| path.starts_with(sandbox.path(STATE)) && path.extension() == Some("log".as_ref());
    sandbox.files().into_iter().filter(is_capture).collect()
}

/// The newest.
fn capture(sandbox: &Sandbox) -> Capture {
    let path = captures(sandbox).into_iter().max().unwrap();
    let sidecar = serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
    Capture { text: String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned(), sidecar, path }
}

fn token() -> String {
    ["ghp", "_", "Zx9Qw7Lm2Kp4Rt6Vb8Nc3", "Hd5Jf1Gs0Yz7Xq9"].concat()
}

#[test]
fn a_passing_command_shows_nothing_of_hound() {
    let sandbox = Sandbox::new();
    sandbox.write(".hound.yml", "unknown_key: 1\n");
    let script = r"cat; echo 'error: harmless' >&2; printf 'caf\351\r\nno break'";
    let mut child = Running::start(wrapped(&sandbox, &["--analyze"], script));
    child.send("in\n");
    let output = child.finish();
    assert!(output.status.success());
    assert_eq!(output.stdout, b"in\ncaf\xe9\r\nno break");
    assert_eq!(output.stderr, b"error: harmless\n");
    assert_eq!(sandbox.run(&["runs", "--json"]).json(), json!([]));
}

#[test]
fn no_shell_reads_the_arguments() {
    let sandbox = Sandbox::new();
    let ran = complete(hound(&sandbox, &["log", "echo", "$HOME", "*", "a;b", "--analyze"]));
    assert_eq!(ran.stdout, "$HOME * a;b --analyze\n");
}

#[test]
fn exit_codes_are_those_of_a_shell() {
    let sandbox = Sandbox::new();
    assert_eq!(log(&sandbox, &[], "exit 42").code, 42);
    log(&sandbox, &[], "kill -KILL $$").assert_fails(137, "sh was killed by SIGKILL");
    complete(sandbox.command(&["log", "--", "no-such-program"]))
        .assert_fails(127, "no-such-program: command not found");
    complete(sandbox.write("plain", "").command(&["log", "--", "./plain"]))
        .assert_fails(126, "Permission denied");
    complete(sandbox.command(&["log", "--timeout", "soon", "true"])).assert_fails(2, "expected a time");
}

#[test]
fn outputs_that_share_a_destination_keep_their_order() {
    let sandbox = Sandbox::new();
    let ran = shell(&sandbox, "$HOUND log sh -c 'for n in $(seq 200); do echo o$n; echo e$n >&2; done' 2>&1");
    let expected: String = (1..=200).map(|n| format!("o{n}\ne{n}\n")).collect();
    assert_eq!((&ran.stdout, &capture(&sandbox).text), (&expected, &expected));
}

#[test]
fn a_prompt_is_shown_at_once_and_stored_as_one_line() {
    let sandbox = Sandbox::new();
    let script = "printf 'Your name? '; read name; echo aside >&2; read _; echo $name";
    let mut child = Running::start(wrapped(&sandbox, &[], script));
    child.await_stdout("Your name? ");
    child.send("Ada\n");
    read_until(child.0.stderr.as_ref().unwrap(), "aside\n");
    assert_eq!(finished(child).stdout, "Ada\n");
    assert_eq!(capture(&sandbox).text, "aside\nYour name? Ada\n");
}

#[test]
fn a_secret_split_over_two_writes_is_caught() {
    let (sandbox, token) = (Sandbox::new(), token());
    for cut in [4, 12, 39] {
        let mut child = Running::start(hound(&sandbox, &["log", "cat"]));
        child.send(&format!("using {}", &token[..cut]));
        child.await_stdout("using ");
        child.send(&format!("{} now\n", &token[cut..]));
        assert_eq!(finished(child).stdout, "[REDACTED:github_token:1] now\n");
        assert_eq!(capture(&sandbox).text, "using [REDACTED:github_token:1] now\n");
    }
}

#[test]
fn secret_variables_are_masked_in_every_form() {
    let sandbox = Sandbox::new();
    let script =
        r#"echo "a $DB_PASSWORD"; printf "me:$DB_PASSWORD" | base64 >&2; echo 'b plum%20%26%20quince%2F42'"#;
    let mut command = wrapped(&sandbox, &[], &format!("{script} # plum & quince/42"));
    command.env("DB_PASSWORD", "plum & quince/42");
    let (ran, capture) = (complete(command), capture(&sandbox));
    assert_eq!((ran.stdout.matches("[REDACTED:").count(), ran.stderr.lines().count()), (2, 2), "{ran:?}");
    assert!(ran.stderr.starts_with("[REDACTED:") && ran.stderr.contains("]\nnote: "), "{ran:?}");
    assert_eq!(capture.text.matches("[REDACTED:").count(), 3);
    assert!(!format!("{ran:?}{}{}", capture.text, capture.sidecar).contains("quince"));
}

#[test]
fn a_raw_console_leaves_the_log_redacted_and_is_denied_to_a_fork() {
    let (sandbox, script) = (Sandbox::new(), format!("echo {}", token()));
    assert_eq!(log(&sandbox, &["--raw-console"], &script).stdout, token() + "\n");
    assert_eq!(capture(&sandbox).text, "[REDACTED:github_token:1]\n");
    let fork = log(&sandbox, &["--raw-console", "--allow-unredacted", "--source-class", "fork_pr"], &script);
    assert_eq!(fork.stdout, "[REDACTED:github_token:1]\n");
}

#[test]
fn without_a_command_it_captures_standard_input() {
    let sandbox = Sandbox::new();
    let mut child = Running::start(sandbox.command(&["log", "--analyze"]));
    child.send(crate::support::RED_LOG);
    let ran = finished(child);
    assert_eq!(ran.stdout, crate::support::RED_LOG);
    ran.assert_fails(0, "compilation_error");
    let sidecar = capture(&sandbox).sidecar;
    assert_eq!((&sidecar["source"], &sidecar["exit_code"]), (&json!("stdin"), &Value::Null));
}

#[test]
fn a_reader_that_leaves_ends_the_command_as_in_a_shell() {
    let ran = shell(&Sandbox::new(), "{ $HOUND log --analyze yes; echo $? >&2; } | head -n 1");
    assert_eq!((&*ran.stdout, &*ran.stderr), ("y\n", "141\n"));
}

#[test]
fn a_slow_reader_loses_nothing() {
    let ran = shell(&Sandbox::new(), "$HOUND log seq 40000 | { sleep 2; tail -n 1; }");
    assert_eq!(ran.stdout, "40000\n");
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_a_failure() {
    shell(&Sandbox::new(), "$HOUND log echo hello >/dev/full").assert_fails(3, "could not be passed on");
}

#[test]
#[ignore = "needs make; .ci/run runs it"]
fn run_lists_and_runs_the_projects_commands() {
    let sandbox = Sandbox::new();
    sandbox.write("app/Makefile", "test:\n\t@echo testing $(ONLY); false\nlint:\n\t@echo linting\n");
    let run = |args: &[&str]| complete(hound(&sandbox, &[&["run", "--directory", "app"], args].concat()));
    let first = json!({
        "id": "make:test", "purpose": "test", "command": ["make", "test"], "manifest": "Makefile", "default": true
    });
    assert_eq!(run(&["--detect", "--json"]).json()["commands"][0], first);
    assert!(run(&["--detect"]).stdout.contains("lint   make:lint  make lint  Makefile\n"));
    assert_eq!(run(&[]).stdout, "testing\n");
    assert_eq!(run(&["make:lint"]).stdout, "linting\n");
    assert_eq!(run(&["--", "ls", "-d", "Makefile"]).stdout, "Makefile\n");
    let failed = run(&["test", "--analyze", "--", "ONLY=cart"]);
    assert_eq!(failed.stdout, "testing cart\n");
    failed.assert_fails(2, "in step \"make test ONLY=cart\"");
    run(&["build"]).assert_fails(2, "found no build command");
}

#[test]
fn run_has_no_timeout_of_its_own() {
    let help = Sandbox::new().run(&["run", "--help"]).stdout;
    let flag = help.split("\n      --").find(|flag| flag.starts_with("timeout")).unwrap();
    assert!(!flag.contains("default"), "{flag}");
    complete(hound(&Sandbox::new(), &["run", "--timeout", "100ms", "--", "sleep", "60"]))
        .assert_fails(124, "--timeout");
}

#[test]
fn run_does_not_choose_among_ecosystems() {
    let sandbox = Sandbox::new();
    sandbox.write("go.mod", "").write("Cargo.toml", "");
    complete(sandbox.command(&["run"])).assert_fails(2, "name one of cargo:test, go:test");
}
