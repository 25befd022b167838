//! `hound console`, `hound cli` and `hound` alone.

pub mod tmux;

use std::fs;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{RED_LOG, Ran, Sandbox};
use tmux::{Tmux, eventually};

/// Has a child that takes no notice of being asked to stop.
const STUBBORN: &str = "\
sh -c 'trap \"\" TERM HUP; echo $$ >child.pid; echo under way; exec sleep 600' &
wait
";

fn pid(sandbox: &Sandbox, file: &str) -> Pid {
    Pid::from_raw(fs::read_to_string(sandbox.path(file)).unwrap().trim().parse().unwrap())
}

/// A zombie counts as gone, since a container may reap none.
#[track_caller]
fn expect_gone(pid: Pid) {
    let state = || Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    eventually(|| {
        if matches!(state().trim_ascii(), [] | [b'Z', ..]) { Ok(()) } else { Err(format!("{pid} lives")) }
    });
}

fn run_in_console(tmux: &Tmux, command: &str) {
    tmux.hound("console");
    tmux.expect("No run is stored");
    tmux.press(&["3", "e"]);
    tmux.enter(command);
}

#[test]
fn without_a_terminal_the_console_says_so_and_hound_alone_prints_help() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["console", "--online", "--jobs", "2", "--output-dir", "x"])
        .assert_fails(2, "needs a terminal");
    sandbox.run(&["console", "--logs", "absent"]).assert_fails(2, "absent: --logs is no file or folder");
    sandbox.run(&[]).assert_fails(2, "Usage: hound [OPTIONS] <COMMAND>");
}

#[test]
fn the_prompt_goes_on_after_a_command_that_fails() {
    let sandbox = Sandbox::new();
    sandbox.write("ci logs/a.log", RED_LOG);
    let lines = "nonsense\n'open\ncd 'ci logs'\nhound analyze a.log\nruns\nexit\nschema\n";
    let ran = Ran::of(sandbox.command(&["cli"]), lines.as_bytes());
    ran.assert_fails(0, "unrecognized subcommand 'nonsense'");
    assert!(ran.stderr.contains("a quote is not closed"), "{ran:?}");
    assert!(ran.stdout.contains("✗ compilation_error") && ran.stdout.contains("WHEN (UTC)"), "{ran:?}");
    assert!(!ran.stdout.contains("$schema"), "{ran:?}");
}

#[test]
#[ignore = "needs tmux"]
fn the_console_follows_keys_and_resizing_and_a_log_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/a.log", format!("\x1b]2;owned\x07\x1b[?1049l\u{9d}2;owned\u{9c}marker\n{RED_LOG}"));
    let tmux = Tmux::start(&sandbox);
    tmux.enter("export NO_COLOR=1");
    tmux.hound("console --logs logs");
    tmux.expect("› ✗ compilation_error");
    tmux.press(&["l"]);
    tmux.expect("›4 ┃ src/cart.c:41:12");
    tmux.enter("/marker");
    tmux.expect("line 1 of 4");
    let state = tmux.command(&["display-message", "-p", "#{alternate_on} #{pane_title}"]);
    assert!(state.starts_with('1') && !state.contains("owned"), "{state}");
    let styled = tmux.command(&["capture-pane", "-p", "-e"]);
    assert!(["[31m", "[33m", "[38;"].iter().all(|colour| !styled.contains(colour)), "{styled:?}");

    tmux.command(&["resize-window", "-x", "30", "-y", "8"]);
    tmux.expect("Hound needs 40×12");
    tmux.command(&["resize-window", "-x", "120", "-y", "40"]);
    tmux.expect(RED_LOG.lines().last().unwrap());
    tmux.press(&["q"]);
    tmux.expect_restored(0);
}

#[test]
#[ignore = "needs tmux"]
fn a_project_s_command_is_run_and_its_failure_explained() {
    let sandbox = Sandbox::new();
    sandbox.write("red.txt", RED_LOG).write("Makefile", "test:\n\t@cat red.txt; exit 1\n");
    let tmux = Tmux::start(&sandbox);
    tmux.hound("");
    tmux.expect("Choose [1]:");
    tmux.press(&["Enter"]);
    tmux.expect("No run is stored");
    tmux.press(&["3"]);
    tmux.expect("make test");
    tmux.press(&["Enter"]);
    tmux.expect("✗ exit 2");
    tmux.press(&["1"]);
    tmux.expect("› ✗ compilation_error");

    tmux.press(&["3", "e", "C-u"]);
    tmux.enter("sh -c 'read password </dev/tty'");
    tmux.expect("asked for the terminal");
    tmux.press(&["C-c"]);
    tmux.expect_restored(0);
}

#[test]
#[ignore = "needs tmux"]
fn no_way_of_stopping_leaves_a_process_behind() {
    let stop = |way: &str| {
        let sandbox = Sandbox::new();
        sandbox.write("stubborn.sh", STUBBORN);
        let tmux = Tmux::start(&sandbox);
        run_in_console(&tmux, "sh stubborn.sh");
        tmux.expect("under way");
        match way {
            "cancel" => {
                tmux.press(&["x"]);
                tmux.expect("cancelled");
            }
            "quit" => {
                tmux.press(&["q", "q"]);
                tmux.expect_restored(0);
            }
            "terminate" => {
                kill(pid(&sandbox, "hound.pid"), Signal::SIGTERM).unwrap();
                tmux.expect_restored(143);
            }
            _ => {
                tmux.command(&["kill-server"]);
                expect_gone(pid(&sandbox, "hound.pid"));
            }
        }
        expect_gone(pid(&sandbox, "child.pid"));
    };
    std::thread::scope(|scope| {
        for way in ["cancel", "quit", "terminate", "hang up"] {
            scope.spawn(move || stop(way));
        }
    });
}

#[test]
#[ignore = "needs tmux"]
fn the_prompt_completes_and_remembers_all_but_secrets() {
    let sandbox = Sandbox::new();
    sandbox.write("build.log", RED_LOG);
    let tmux = Tmux::start(&sandbox);
    tmux.hound("cli");
    tmux.expect("hound>");
    tmux.press(&["ana", "Tab", "--offl", "Tab", "bui", "Tab", "Enter"]);
    tmux.expect("hound [1]>");
    tmux.enter("runs --api-key abc");
    tmux.expect("hound [2]>");
    tmux.press(&["C-d"]);
    tmux.expect_restored(0);

    tmux.hound("cli");
    eventually(
        || if tmux.expect("hound>").contains("restored") { Err("not started".into()) } else { Ok(()) },
    );
    tmux.press(&["Up"]);
    tmux.expect("hound> analyze --offline build.log");
    kill(pid(&sandbox, "hound.pid"), Signal::SIGTERM).unwrap();
    tmux.expect_restored(143);
}
