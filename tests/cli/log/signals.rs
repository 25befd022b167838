//! Signals, timeouts, processes that are left behind, and the terminal.
//!
//! A script that must be stopped sleeps for far longer than any test takes, and holds a FIFO open:
//! reading that to its end proves that every process is gone.

use std::fs::File;

use nix::sys::signal::Signal;

use super::running::{duplicate, in_time, read_to_end};
use super::*;

/// Starts a script, and gives the FIFO that Hound and all its processes inherit.
fn start_watched(sandbox: &Sandbox, flags: &[&str], script: &str) -> (Running, File) {
    assert_eq!(shell(sandbox, "mkfifo alive").code, 0);
    let mut command = script_command(sandbox, r#"exec "$HOUND" "$@" 9>alive"#);
    command.arg("sh").args(wrapped(sandbox, flags, script).get_args());
    let (child, fifo) = (Running::start(command), sandbox.path("alive"));
    (child, in_time("a writer of the FIFO", || File::open(fifo)).unwrap())
}

/// For a script that prints `ready`.
fn start_ready(sandbox: &Sandbox, flags: &[&str], script: &str) -> (Running, File) {
    let (child, alive) = start_watched(sandbox, flags, script);
    child.await_stdout("ready\n");
    (child, alive)
}

#[track_caller]
fn assert_all_end(mut child: Running, alive: File, code: Option<i32>) {
    assert_eq!(child.wait().code(), code);
    assert_eq!(String::from_utf8_lossy(&read_to_end(&alive)), "");
}

const SURVIVE: &str = "sleep 60; echo survived >&9";

#[test]
fn a_signal_reaches_the_whole_group_and_the_capture_survives() {
    for (sent, code) in [(Signal::SIGTERM, 143), (Signal::SIGINT, 130)] {
        let sandbox = Sandbox::new();
        // `cat` speaks for itself, since a shell may miss a signal that comes while it starts a program.
        let script = "exec 2>/dev/null; trap 'printf goodbye; exit 0' TERM INT; cat ready -";
        let (child, alive) = start_ready(sandbox.write("ready", "ready\n"), &["--grace", "60"], script);
        child.signal(sent);
        // The caller gets the command's own code, but the capture is no evidence of a pass.
        assert_all_end(child, alive, Some(0));
        let capture = capture(&sandbox);
        assert!(capture.text.starts_with("ready\n") && capture.text.ends_with("goodbye"), "{}", capture.text);
        assert_eq!(
            (&capture.sidecar["exit_code"], &capture.sidecar["cancelled"]),
            (&json!(code), &json!(true))
        );
    }
}

#[test]
fn what_ignores_the_signal_is_killed_after_the_grace_period() {
    for script in ["trap '' TERM; echo ready; SURVIVE", "(trap '' TERM; echo ready; SURVIVE) & wait"] {
        let sandbox = Sandbox::new();
        let (child, alive) =
            start_ready(&sandbox, &["--grace", "100ms"], &script.replace("SURVIVE", SURVIVE));
        child.signal(Signal::SIGTERM);
        assert_all_end(child, alive, Some(143));
    }
}

#[test]
fn without_a_grace_period_a_command_may_take_its_time_to_clean_up() {
    let sandbox = Sandbox::new();
    let script =
        "exec 2>/dev/null; trap 'sleep 6; echo cleaned; exit 9' TERM; cat ready; while :; do sleep 0.1; done";
    let (child, _alive) = start_ready(sandbox.write("ready", "ready\n"), &[], script);
    child.signal(Signal::SIGTERM);
    let ran = finished(child);
    assert_eq!((ran.code, &*ran.stdout), (9, "cleaned\n"));
}

#[test]
fn a_timeout_stops_the_group() {
    let sandbox = Sandbox::new();
    let (child, alive) = start_watched(&sandbox, &["--timeout", "1"], &format!("({SURVIVE}) & wait"));
    assert_all_end(child, alive, Some(124));
    assert_eq!(capture(&sandbox).sidecar["timed_out"], true);
}

#[test]
fn a_reader_that_takes_nothing_does_not_keep_hound_from_stopping() {
    let sandbox = Sandbox::new();
    // More than a pipe holds, but not more than Hound takes in, however small its reads.
    let (child, alive) = start_ready(&sandbox, &[], "echo ready; seq 16000; echo written >&9; exec sleep 60");
    read_until(&alive, "written\n");
    child.signal(Signal::SIGTERM);
    assert_all_end(child, alive, Some(143));
    assert_eq!(capture(&sandbox).sidecar["exit_code"], 143);
}

#[test]
fn a_signal_ends_the_search_of_a_long_log() {
    let sandbox = Sandbox::new();
    sandbox.write("red", crate::support::RED_LOG.repeat(50_000));
    let flags = ["--max-log-mib", "1", "--analyze", "--output", "build.log"];
    let child = Running::start(wrapped(&sandbox, &flags, "cat red; exit 2"));
    child.await_stdout("make");
    let (mut stdout, path) = (duplicate(child.0.stdout.as_ref().unwrap()), sandbox.path("build.json"));
    let sidecar = move || serde_json::from_slice::<Value>(&fs::read(&path).unwrap()).unwrap();
    let ended = sidecar.clone();
    std::thread::spawn(move || std::io::copy(&mut stdout, &mut std::io::sink()));
    in_time("the command's end", move || {
        while ended()["exit_code"].is_null() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    });
    child.signal(Signal::SIGTERM);
    let ran = finished(child);
    assert_eq!((ran.code, &*ran.stderr), (143, ""));
    assert_eq!((&sidecar()["exit_code"], &sidecar()["output_truncated"]), (&json!(2), &json!(true)));
}

#[test]
fn a_server_left_running_neither_holds_hound_nor_dies() {
    let sandbox = Sandbox::new();
    let server =
        "(until [ -e stop ] || [ ! -e alive ]; do echo tick; sleep 0.05; done; echo tock; echo served >&9)";
    let (mut child, alive) = start_ready(&sandbox, &[], &format!("echo ready; {server} & exit 7"));
    assert_eq!(child.wait().code(), Some(7));
    assert_eq!(capture(&sandbox).sidecar["output_left_open"], true);
    sandbox.write("stop", "");
    read_until(&alive, "served\n");
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;

    #[test]
    fn a_killed_hound_takes_the_command_along_and_leaves_no_green_log() {
        let sandbox = Sandbox::new();
        let (child, alive) = start_ready(&sandbox, &[], "echo ready; read _; echo survived >&9");
        let capture = capture(&sandbox);
        let path = capture.path.clone();
        in_time("the line in the log", move || while fs::read(&path).unwrap() != b"ready\n" {});
        child.signal(Signal::SIGKILL);
        assert_all_end(child, alive, None);
        sandbox.analyze(&[capture.path.to_str().unwrap()]).assert_fails(2, "has no exit code");
    }

    #[test]
    fn nohup_still_protects_the_command() {
        let ran =
            shell(&Sandbox::new(), "nohup $HOUND log sh -c 'kill -HUP $PPID $$; sleep 0.2; echo alive'");
        assert_eq!((ran.code, &*ran.stdout), (0, "alive\n"));
    }
}
