//! At a terminal. `differential` compares more of it with commands that are not wrapped.

use std::fs::File;
use std::io::Write;

use super::*;

/// Gives the keyboard and screen of a shell with job control that runs `script`.
pub fn start(sandbox: &Sandbox, script: &str, set_up: &dyn Fn(&mut Command)) -> (Running, File) {
    let (master, device) = pty_process::blocking::open().unwrap();
    let [stdin, stdout, stderr] = [(); 3].map(|()| running::duplicate(&device));
    let mut shell = script_command(sandbox, r#"exec setsid --ctty bash -mc "$0""#);
    shell.arg(script).stdin(stdin).stdout(stdout).stderr(stderr).env("TERM", "xterm");
    set_up(&mut shell);
    (Running::spawn(shell), running::duplicate(&master))
}

/// Types each text after the one before it has appeared.
#[track_caller]
fn converse(terminal: &mut File, dialogue: &[(&str, &str)]) -> String {
    let mut screen = String::new();
    for (shown, typed) in dialogue {
        screen += &read_until(terminal, shown);
        terminal.write_all(typed.as_bytes()).unwrap();
    }
    screen
}

/// With a timeout the command has a process group of its own, and has to be lent the terminal.
const FLAGS: [&str; 2] = ["", "--timeout 1h"];

#[test]
fn the_command_reads_the_terminal_and_can_be_suspended() {
    for flags in FLAGS {
        let sandbox = Sandbox::new();
        let script = format!(
            "$HOUND log {flags} sed -u 's/^/got /'; echo suspended; fg; echo code $?; read last; echo then $last"
        );
        let (mut shell, mut terminal) = start(&sandbox, &script, &|_| {});
        let dialogue = [
            ("", "one\n"),
            ("got one", "\x1a"),
            ("suspended", "two\n"),
            ("got two", "\x04"),
            ("code 0", "x\n"),
        ];
        converse(&mut terminal, &dialogue);
        read_until(&terminal, "then x");
        assert!(shell.wait().success());
        assert_eq!(capture(&sandbox).text, "got one\ngot two\n");
    }
}

#[test]
fn ctrl_c_ends_the_command_and_the_script_around_it() {
    for flags in FLAGS {
        for command in ["sh -c 'echo got one; exec sleep 60'", "sed -u 's/^/got /'"] {
            let sandbox = Sandbox::new();
            sandbox.write("job.sh", format!("$HOUND log {flags} {command}\necho went on\n"));
            let script = "trap : INT; trap 'echo the end' EXIT; bash job.sh";
            let (mut shell, mut terminal) = start(&sandbox, script, &|_| {});
            converse(&mut terminal, &[("", "one\n"), ("got one", "\x03")]);
            assert!(!read_until(&terminal, "the end").contains("went on"), "{flags} {command}");
            shell.wait();
            assert_eq!(capture(&sandbox).sidecar["exit_code"], 130);
        }
    }
}

#[test]
fn the_command_hears_of_a_resize() {
    for flags in FLAGS {
        let sandbox = Sandbox::new();
        sandbox.write("job", "trap 'stty size <&1' WINCH; echo go; until [ -e stop ]; do sleep 0.05; done");
        let (mut shell, terminal) = start(&sandbox, &format!("$HOUND log {flags} sh job"), &|_| {});
        read_until(&terminal, "go");
        let size = rustix::termios::Winsize { ws_row: 41, ws_col: 133, ws_xpixel: 0, ws_ypixel: 0 };
        rustix::termios::tcsetwinsize(&terminal, size).unwrap();
        read_until(&terminal, "41 133");
        sandbox.write("stop", "");
        assert!(shell.wait().success());
    }
}

#[test]
fn the_screen_loses_secrets_now_and_later_without_a_remark() {
    let sandbox = Sandbox::new();
    sandbox.write("text", format!("ada@shop.example.org uses {}\n", token()));
    let script =
        "mkfifo go; $HOUND log sh -c 'cat text; (read _ <go; cat text) &'; echo back; echo >go; read _";
    let (mut shell, mut terminal) = start(&sandbox, script, &|_| {});
    let line = "ada@shop.example.org uses [REDACTED:github_token:1]\r\n";
    assert_eq!(converse(&mut terminal, &[(line, ""), (line, "\n")]), format!("{line}back\r\n{line}"));
    assert!(shell.wait().success());
}

#[cfg(feature = "tui")]
#[test]
#[ignore = "needs tmux and less"]
fn a_pager_works_and_can_be_suspended() {
    let sandbox = Sandbox::new();
    let tmux = crate::tui::tmux::Tmux::start(&sandbox);
    tmux.enter("stty -g >modes; hound log sh -c 'seq 1000 1500 | less'");
    tmux.expect("1022");
    tmux.press(&["G"]);
    tmux.expect("1500");
    tmux.press(&["C-z"]);
    tmux.expect("Stopped");
    tmux.enter("fg");
    tmux.expect("(END)");
    tmux.press(&["g"]);
    tmux.expect("1022");
    tmux.press(&["q"]);
    tmux.expect("ready$ fg");
    tmux.enter("[ $(stty -g) = $(cat modes) ] && echo restored after $?.");
    tmux.expect_restored(0);
}
