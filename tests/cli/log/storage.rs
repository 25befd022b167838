//! The stored log and its sidecar.

use super::*;
use crate::support::RED_LOG;

#[test]
fn the_sidecar_describes_the_command() {
    let sandbox = Sandbox::new();
    let commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first";
    let head = shell(&sandbox, &format!("git init -q -b trunk && {commit} && git rev-parse HEAD")).stdout;
    log(&sandbox, &["--name", "unit tests"], "echo hello; exit 3");
    let Capture { path, text, sidecar } = capture(&sandbox);
    assert!(text == "hello\n" && path.to_str().unwrap().ends_with("Z-unit-tests.log"));
    let expected = json!({
        "schema_version": "1.0", "source": "command", "name": "unit tests", "exit_code": 3, "redacted": true,
        "command": ["sh", "-c", "echo hello; exit 3"], "cancelled": false, "output_truncated": false,
        "captured_bytes": 6, "git": {"branch": "trunk", "head": head.trim()}
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&sidecar[field], value, "{field}");
    }
}

#[test]
fn output_names_the_log_and_replaces_only_a_sidecar() {
    let sandbox = Sandbox::new();
    for text in ["first", "second"] {
        assert_eq!(log(&sandbox, &["--output", "logs/unit.log"], &format!("echo {text}")).stderr, "");
    }
    assert_eq!(fs::read_to_string(sandbox.path("logs/unit.log")).unwrap(), "second\n");
    assert!(sandbox.path("logs/unit.json").exists() && !sandbox.path(".hound").exists());

    sandbox.write("package.json", "{}");
    log(&sandbox, &["--output", "package.log"], "true").assert_fails(0, "would replace package.json");
    assert_eq!(fs::read_to_string(sandbox.path("package.json")).unwrap(), "{}");
    log(&sandbox, &["--output", "unit.json"], "true").assert_fails(2, "is for its sidecar");
}

#[test]
fn a_command_that_removes_the_capture_does_not_lose_it() {
    let sandbox = Sandbox::new();
    assert_eq!(log(&sandbox, &[], &format!("echo before; rm -r {STATE}; echo after")).stderr, "");
    assert_eq!(capture(&sandbox).text, "before\nafter\n");
    assert_eq!(log(&sandbox, &["--capture-dir", "kept"], "rm -r kept").stderr, "");
    assert!(sandbox.path("kept/.gitignore").exists());
}

#[test]
fn a_home_that_is_the_checkout_or_is_unusable_gives_way_to_the_temporary_folder() {
    for home in ["$PWD", "/dev/null"] {
        let sandbox = Sandbox::new();
        let script = format!(
            "mkdir shop tmp; export TMPDIR=$PWD/tmp; cd shop; unset XDG_STATE_HOME; export HOME={home}; \
             $HOUND log sh -c 'ls -A; exit 1'; ls -A; $HOUND analyze --no-dedup >../answer"
        );
        let ran = shell(&sandbox, &script);
        assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (1, "", ""), "{home}");
        assert!(fs::read_to_string(sandbox.path("answer")).unwrap().contains("ls -A; exit 1"));
    }
}

#[test]
fn a_temporary_folder_that_others_can_write_to_is_not_used() {
    let script = "mkdir -m 777 hound-captures-$(id -u); XDG_STATE_HOME=/dev/null TMPDIR=$PWD $HOUND log true";
    shell(&Sandbox::new(), script).assert_fails(0, "it is not yours alone");
}

#[test]
fn analyze_finds_this_directorys_captures_old_and_new_and_clean_removes_them() {
    let sandbox = Sandbox::new();
    sandbox.write("red", RED_LOG).write("other/keep", "");
    shell(&sandbox, "cd other; $HOUND log false");
    log(&sandbox, &["--name", "new"], "cat red; exit 1");
    // The first leaves a `.hound` folder with nothing to read.
    for _ in 0..2 {
        let ran = sandbox.analyze(&[]);
        assert!(ran.logs().len() == 1 && ran.stderr.is_empty(), "{ran:?}");
    }
    log(&sandbox, &["--capture-dir", ".hound/captures", "--name", "old"], "exit 1");
    let logs = sandbox.analyze(&[]).logs();
    assert!(logs.len() == 2 && logs[0].ends_with("-old.log") && logs[1].ends_with("-new.log"), "{logs:?}");

    sandbox.run(&["clean", "--yes"]);
    assert_eq!(captures(&sandbox).len(), 2);
    assert!(sandbox.run(&["clean", "--yes", "--captures"]).stdout.ends_with("and 2 captures\n"));
    assert_eq!(capture(&sandbox).sidecar["name"], "false");
}

#[test]
fn the_captures_of_a_directory_that_has_long_been_idle_are_removed() {
    let sandbox = Sandbox::new();
    shell(&sandbox, "mkdir old; cd old; $HOUND log true");
    let old = capture(&sandbox).path;
    fs::File::open(old.parent().unwrap()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    log(&sandbox, &[], "true");
    assert!(!old.parent().unwrap().exists() && captures(&sandbox).len() == 1);
}

#[test]
fn a_log_that_is_standard_output_too_is_written_once() {
    let sandbox = Sandbox::new();
    assert_eq!(shell(&sandbox, "$HOUND log -o build.log echo once >build.log").code, 0);
    assert_eq!(fs::read_to_string(sandbox.path("build.log")).unwrap(), "once\n");
}

/// A file in a folder's place stops even root, which a folder without write permission does not.
#[test]
fn failed_storage_costs_neither_the_exit_code_nor_the_diagnosis() {
    let sandbox = Sandbox::new();
    sandbox.write("kept", "").write("hound-output", "").write("red", RED_LOG).write("tmp/keep", "");
    let flags = ["--analyze", "--capture-dir", "kept/logs"];
    let passed = log(&sandbox, &flags, "echo fine");
    assert_eq!(passed.stdout, "fine\n");
    passed.assert_fails(0, "warning: cannot store the log");
    for temporary in ["tmp", "missing"] {
        let mut command = wrapped(&sandbox, &flags, "cat red; exit 9");
        command.env("TMPDIR", sandbox.path(temporary));
        let failed = complete(command);
        assert_eq!((failed.code, &*failed.stdout), (9, RED_LOG));
        assert_eq!(failed.stderr.contains("compilation_error"), temporary == "tmp", "{failed:?}");
    }
}

#[test]
fn a_disk_that_fills_up_midway_leaves_the_command_alone() {
    let ran = shell(&Sandbox::new(), "ulimit -f 8; TMPDIR=. $HOUND log sh -c 'seq 20000; exit 5'");
    assert!(ran.stdout.ends_with("\n20000\n"));
    ran.assert_fails(5, "File too large");
}

#[test]
fn the_cap_keeps_the_cause_and_the_line_number_is_that_of_the_stored_log() {
    let sandbox = Sandbox::new();
    let noise: String =
        (0..20_000).map(|it| format!("copying the asset that has the number {it}\n")).collect();
    sandbox.write("output", [&noise, RED_LOG, &noise, "the end\n"].concat());
    let ran = log(&sandbox, &["--max-log-mib", "1", "--analyze"], "cat output; exit 2");
    assert_eq!(ran.stdout.len(), 2 * noise.len() + RED_LOG.len() + 8);
    ran.assert_fails(2, "lacks part of its middle");

    let Capture { path, text, sidecar } = capture(&sandbox);
    assert!(text.len() <= 1 << 20 && text.ends_with("the end\n") && sidecar["output_truncated"] == true);
    assert_eq!(text.matches("\n[hound: output omitted here]\n").count(), 2);
    let failure = &sandbox.analyze(&[path.to_str().unwrap()]).report()["failure"];
    assert_eq!(text.lines().nth(failure["line"].as_u64().unwrap() as usize - 1), RED_LOG.lines().last());
}

/// Hound is stopped while the command writes to both outputs, and so finds the two waiting at once.
fn log_of_two_at_once(writes: &str) -> String {
    let sandbox = Sandbox::new();
    let await_first = "until grep -q FAIL both.log; do sleep 0.05; done";
    let script =
        format!("echo FAIL >&2; {await_first}; kill -STOP $PPID; sleep 0.1; {writes}; kill -CONT $PPID");
    log(&sandbox, &["-o", "both.log"], &script);
    fs::read_to_string(sandbox.path("both.log")).unwrap()
}

#[test]
fn a_message_stays_in_one_piece_unless_a_mask_has_to_come_first() {
    assert_eq!(log_of_two_at_once("echo why >&2; echo totals"), "FAIL\nwhy\ntotals\n");
    let text = log_of_two_at_once("V=open; echo ::add-mask::${V}sesame; echo ${V}sesame >&2");
    assert_eq!(text, "FAIL\n::add-mask::[REDACTED:secret:1]\n[REDACTED:secret:1]\n");
}
