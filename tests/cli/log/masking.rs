//! What is masked where: on the way to a reader, and in the log.

use super::*;

const NOTE: &str = "note: hound masked secrets in the piped output; --raw-console passes it on unchanged\n";
const ADDRESSES: &str = "ada@shop.example.org at 10.1.2.3";
/// Nothing but the command that names it says that it is secret.
const NAME_A_MASK: &str = "V=plum-quince-$((6 * 7)); echo \"::add-mask::$V\"";

fn read(sandbox: &Sandbox, name: &str) -> String {
    String::from_utf8_lossy(&fs::read(sandbox.path(name)).unwrap()).into_owned()
}

fn with_secret_file() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("text", format!("{ADDRESSES} uses {}\n", token()));
    sandbox
}

#[track_caller]
fn assert_nothing_stored_has(sandbox: &Sandbox, text: &str) {
    let is_hounds =
        |path: &&PathBuf| [STATE, "hound-output"].iter().any(|own| path.starts_with(sandbox.path(own)));
    for path in sandbox.files().iter().filter(is_hounds) {
        assert!(!String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text), "{path:?}");
    }
}

#[test]
fn readers_lose_secrets_and_the_log_loses_addresses_too() {
    let masked = format!("{ADDRESSES} uses [REDACTED:github_token:1]\n");
    for (redirection, stdout, stderr, file) in [
        ("cat text", &*masked, NOTE, ""),
        ("cat text 2>&1", &(masked.clone() + NOTE), "", ""),
        ("cat text >file 2>&1", "", "", &*masked),
        ("cat text >>file 2>>file", "", "", &masked),
        ("sh -c 'cat text >&2' 2>file", "", "", &masked),
        ("<text >file", "", "", &masked),
        ("cat text >file", "", "", &format!("{ADDRESSES} uses {}\n", token())),
    ] {
        let sandbox = with_secret_file();
        let ran = shell(sandbox.write("file", ""), &format!("$HOUND log {redirection}"));
        assert_eq!(
            (&*ran.stdout, &*ran.stderr, &*read(&sandbox, "file")),
            (stdout, stderr, file),
            "{redirection}"
        );
        let stored = "[REDACTED:email:1] at [REDACTED:ip:2] uses [REDACTED:github_token:3]\n";
        assert_eq!(capture(&sandbox).text, stored, "{redirection}");
    }
}

#[test]
fn the_log_gets_only_what_the_command_added_to_a_file() {
    let sandbox = Sandbox::new();
    shell(sandbox.write("file", "before\n"), "$HOUND log sh -c 'seq 300000; echo last' >>file");
    let text = capture(&sandbox).text;
    assert!(text.starts_with("1\n") && text.ends_with("\n300000\nlast\n") && text.lines().count() == 300_001);
}

#[test]
fn a_stray_nul_or_a_blob_does_not_end_the_masking() {
    for start in [r"a\0b\n", r"start\n\1\2\377\376\0\0\3\n", r"caf\351\n"] {
        for redirection in ["", "2>&1"] {
            let script = format!("$HOUND log sh -c \"printf '{start}'; cat text\" {redirection}");
            let ran = shell(&with_secret_file(), &script);
            assert!(ran.stdout.contains("uses [REDACTED:"), "{script}: {ran:?}");
        }
    }
    let ran = shell(&with_secret_file(), r#"$HOUND log sh -c 'tr " " "\0" <text' 2>&1"#);
    assert!(ran.stdout.contains("uses\0[REDACTED:"), "{ran:?}");
}

#[test]
fn utf16_loses_its_secrets_and_stays_utf16() {
    let line = |token: &str| format!("\u{feff}using {token}\r\nnext\r\n");
    for encode in [u16::to_le_bytes, u16::to_be_bytes] {
        let encoded = |text: &str| text.encode_utf16().flat_map(encode).collect::<Vec<_>>();
        let sandbox = Sandbox::new();
        sandbox.write("text", encoded(&line(&token())));
        let output = Running::start(wrapped(&sandbox, &[], "cat text")).finish();
        assert_eq!(output.stdout, encoded(&line("[REDACTED:github_token:1]")));
        assert!(capture(&sandbox).text.replace('\0', "").contains("using [REDACTED:github_token:1]"));
    }
}

#[test]
fn binary_output_is_not_stored_and_the_errors_beside_it_are() {
    let sandbox = with_secret_file();
    shell(&sandbox, "$HOUND log gzip -c text missing | cat");
    let text = capture(&sandbox).text;
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["[hound: binary output omitted here]", "gzip: missing: No such file or directory"]);

    shell(&sandbox, "$HOUND log sh -c 'gzip -c text; echo; echo failed >&2' 2>&1 | cat");
    let text = capture(&sandbox).text;
    assert!(
        text.starts_with("[hound: binary output omitted here]\n") && text.ends_with("\nfailed\n"),
        "{text}"
    );
}

#[test]
fn a_mask_reaches_only_a_runner_that_listens() {
    let script = format!("{NAME_A_MASK}; echo \"in $V\"; echo \"in $V\" >&2");
    for (variable, redirection, is_heard) in [
        ("GITHUB_ACTIONS", "", true),
        ("GITHUB_ACTIONS", "2>&1", true),
        ("GITHUB_ACTIONS", ">file 2>&1; cat file", false),
        ("GITLAB_CI", "", false),
    ] {
        let sandbox = Sandbox::new();
        let ran =
            shell(sandbox.write("job", &script), &format!("{variable}=true $HOUND log sh job {redirection}"));
        let shown = format!("{}{}", ran.stdout, ran.stderr);
        assert_eq!(shown.starts_with("::add-mask::plum-quince-42\n"), is_heard, "{shown}");
        assert_eq!(shown.matches("quince").count(), usize::from(is_heard), "{shown}");
        assert_eq!(shown.matches("in [REDACTED:").count(), 2, "{shown}");
        assert_nothing_stored_has(&sandbox, "quince");
    }
}

#[test]
fn a_mask_that_is_written_in_two_parts_reaches_the_runner_whole() {
    let sandbox = Sandbox::new();
    let mut command = wrapped(&sandbox, &[], "printf ::add-mask::plum; sleep 0.4; echo -quince-42");
    command.env("GITHUB_ACTIONS", "true");
    let ran = complete(command);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("::add-mask::plum-quince-42\n", ""));
}

#[test]
fn a_mask_holds_for_the_other_output_the_commands_words_and_its_reports() {
    let sandbox = Sandbox::new();
    let report = "<testsuite><testcase name='login'><failure message='sent $V'/></testcase></testsuite>";
    sandbox.write("job", format!("{NAME_A_MASK}; echo \"in $V\" >&2; echo \"{report}\" >junit.xml; exit 1"));
    let ran = shell(&sandbox, "$HOUND log --analyze sh job plum-quince-42 >file");
    assert!(ran.stderr.contains("sent [REDACTED:") && !ran.stderr.contains("quince"), "{ran:?}");
    assert_nothing_stored_has(&sandbox, "quince");
}

#[test]
fn late_output_is_masked_by_all_that_was_known() {
    let sandbox = with_secret_file();
    sandbox.write("own.yml", "redact:\n  patterns: ['ORDER-[0-9]+']\n");
    let token = token();
    let (start, end) = token.split_at(20);
    let late = format!("read _ <go; echo {end} \"$V $DB_PASSWORD\" ORDER-17; cat text >&2");
    sandbox.write("job", format!("{NAME_A_MASK}; printf 'cut {start}'; ({late}) &"));
    let script =
        "mkfifo go; DB_PASSWORD=damson-fig-77 $HOUND log --config own.yml sh job; echo $? >code; echo >go";
    let ran = shell(&sandbox, script);
    assert_eq!(read(&sandbox, "code"), "0\n");
    let last = ran.stdout.lines().last().unwrap();
    let kinds: Vec<_> = last.split(' ').map(|word| word.split(':').nth(1).unwrap_or(word)).collect();
    assert_eq!(kinds, ["cut", "github_token", "secret", "secret", "custom"], "{ran:?}");
    assert!(ran.stderr.contains(&format!("{ADDRESSES} uses [REDACTED:")), "{ran:?}");
    assert_eq!(ran.stderr.matches(NOTE).count(), 1);
}

#[test]
fn an_output_that_no_background_process_holds_closes_with_hound() {
    let script = "mkfifo go; got=$($HOUND log sh -c '(read _ <go; echo late >&2) >/dev/null & echo early'); \
                  echo $got; echo >go";
    let ran = shell(&Sandbox::new(), script);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("early\n", "late\n"));
}
