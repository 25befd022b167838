//! `hound redact`

mod lines;
mod planted;

use std::io::Write;
use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fastrand::Rng;
use regex::Regex;

use crate::support::{Ran, Sandbox};

const ALPHANUMERIC: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

fn random(rng: &mut Rng, alphabet: &str, length: usize) -> String {
    (0..length).map(|_| char::from(alphabet.as_bytes()[rng.usize(..alphabet.len())])).collect()
}

fn made_up(length: usize) -> String {
    random(&mut Rng::with_seed(length as u64), ALPHANUMERIC, length)
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

/// With `[REDACTED]` for every placeholder.
fn redacted(log: &str, variables: &[(&str, &str)]) -> String {
    let sandbox = Sandbox::new();
    let mut command = sandbox.write("job.log", log).command(&["redact", "job.log"]);
    command.envs(variables.iter().copied());
    let output = Ran::of(command, b"").stdout;
    Regex::new(r"\[REDACTED:\w+:\d+\]").unwrap().replace_all(&output, "[REDACTED]").into_owned()
}

#[test]
fn only_the_secrets_change() {
    let sandbox = Sandbox::new();
    assert_cmd::Command::from_std(sandbox.command(&["redact"]))
        .write_stdin(b"\xff\0\x1b[31mred\x1b[0m\r\nDB_PASSWORD=hunter2\r\nlast".as_slice())
        .assert()
        .success()
        .stdout(b"\xff\0\x1b[31mred\x1b[0m\r\nDB_PASSWORD=[REDACTED:password:1]\r\nlast".as_slice());
}

#[test]
fn a_file_is_read_unless_it_is_compressed() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", "PASSWORD=hunter2\n");
    assert_eq!(sandbox.run(&["redact", "job.log"]).stdout, "PASSWORD=[REDACTED:password:1]\n");
    for start in [
        &b"\x1f\x8b\x08\0"[..],
        b"PK\x03\x04",
        b"PK\x05\x06",
        b"\xfd7zXZ\0",
        b"\x28\xb5\x2f\xfd",
        b"BZh91AY&SY",
    ] {
        sandbox.write("packed", start).run(&["redact", "packed"]).assert_fails(2, "packed is compressed");
    }
    sandbox.run(&["redact", "absent.log"]).assert_fails(2, "cannot read absent.log");
}

#[test]
fn utf16_is_decoded_first() {
    let input: Vec<u8> = "\u{feff}PASSWORD=hunter2\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sandbox = Sandbox::new();
    let ran = Ran::of(sandbox.command(&["redact"]), &input);
    assert!(ran.stdout.ends_with("PASSWORD=[REDACTED:password:1]\n"), "{ran:?}");
}

#[test]
fn patterns_and_variables_add_to_the_rules() {
    let sandbox = Sandbox::new();
    sandbox.write(".hound.yml", "redact:\n  patterns: ['customer (?<secret>\\d+)']\n");
    let masked = "[REDACTED:secret:2]";
    for (args, shown) in
        [(&["redact"][..], masked), (&["redact", "--env"], masked), (&["redact", "--no-env"], "marmalade")]
    {
        let mut command = sandbox.command(args);
        command.env("SHOP_PASSWORD", "marmalade");
        let ran = Ran::of(command, b"customer 42 likes marmalade\n");
        assert_eq!(ran.stdout, format!("customer [REDACTED:custom:1] likes {shown}\n"));
    }
}

#[test]
fn a_bad_pattern_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(".hound.yml", "redact:\n  patterns: ['(open']\n");
    sandbox.run(&["redact"]).assert_fails(2, "(open");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["redact"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(b"a line\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_shortened_secret_loses_both_ends() {
    let (known, token) = (made_up(40), format!("ghp_{}", made_up(36)));
    let phrase = "plum quince over medlar and damson";
    let shortened = |secret: &str| format!("{}...{}", &secret[..12], &secret[secret.len() - 13..]);
    let log = [
        format!("E       AssertionError: assert '{}' == 'x'", shortened(&known)),
        format!("E       AssertionError: assert '{}' == 'x'", shortened(&token)),
        format!("E       AssertionError: assert '{}' == 'x'", shortened(phrase)),
        format!("E       AssertionError: assert '{}[26 chars]{}' != 'x'", &known[..5], &known[31..]),
        format!("E       AssertionError: assert 'the reply wa...{}' == 'x'", &known[27..]),
        format!("AssertionError: expected '{}…' to be 'x'", &token[..20]),
    ];
    let expected = [
        "E       AssertionError: assert '[REDACTED]' == 'x'",
        "E       AssertionError: assert '[REDACTED]' == 'x'",
        "E       AssertionError: assert '[REDACTED]' == 'x'",
        "E       AssertionError: assert '[REDACTED]' != 'x'",
        "E       AssertionError: assert 'the reply wa...[REDACTED]' == 'x'",
        "AssertionError: expected '[REDACTED]…' to be 'x'",
    ];
    let variables = [("API_TOKEN", &*known), ("GPG_PASSPHRASE", phrase)];
    // The search takes four bytes at a step, so each line is tried at each offset.
    for indent in ["", " ", "  ", "   "] {
        let (log, expected) = (log.join("\n"), expected.join("\n"));
        assert_eq!(redacted(&format!("{indent}{log}"), &variables), format!("{indent}{expected}"));
    }
}

#[test]
fn the_words_of_a_known_passphrase_stay_elsewhere() {
    let log = "the staging database refused\nLoading database...\n";
    assert_eq!(redacted(log, &[("DB_PASSWORD", "staging-database-password")]), log);
}

#[test]
fn a_kubernetes_secret_loses_its_data() {
    let value = BASE64_STANDARD.encode("plum quince");
    for manifest in [
        "apiVersion: v1\ndata:\n  url: §\nkind: Secret\nmetadata:\n  name: shop\n",
        "{\n  \"data\": {\n    \"url\": \"§\"\n  },\n  \"kind\": \"Secret\"\n}\n",
        r#"{"apiVersion":"v1","data":{"url":"§","user":"§"},"kind":"Secret"}"#,
        r#"patch: "{\"data\":{\"url\":\"§\"},\"kind\":\"Secret\"}""#,
    ] {
        assert_eq!(redacted(&manifest.replace('§', &value), &[]), manifest.replace('§', "[REDACTED]"));
    }
}

#[test]
fn a_value_named_in_a_step_that_passed_is_masked_in_the_one_that_failed() {
    let (sandbox, secret) = (Sandbox::new(), made_up(14));
    let log = format!(
        "##[group]Run ./login\n##[endgroup]\n::add-mask::{secret}\n##[group]Run ./ship\n##[endgroup]\n\
        Traceback (most recent call last):\nRuntimeError: {secret} was refused\n\
        ##[error]Process completed with exit code 1.\n"
    );
    let report = sandbox.write("job.log", log).analyze(&["job.log"]).report();
    assert_eq!(report["failure"]["message"], "RuntimeError: [REDACTED:secret:1] was refused");
}

#[test]
fn an_excerpt_that_starts_inside_a_block_shows_none_of_it() {
    let (sandbox, secret) = (Sandbox::new(), made_up(15));
    let body = format!("    {secret} plum\n").repeat(60);
    let log = format!(
        "##[group]Run ./ship\n##[endgroup]\n  password: |\n{body}##[error]Process completed with exit code 1.\n"
    );
    let report = sandbox.write("job.log", log).analyze(&["job.log"]).report().to_string();
    assert!(report.contains("[REDACTED:password:0]") && !report.contains(&secret), "{report}");
}

#[test]
fn error_messages_are_redacted() {
    let (sandbox, secret) = (Sandbox::new(), made_up(16));
    sandbox.write(".hound.yml", "redact:\n  patterns: ['ACME-\\d+']\n");
    for (args, hidden) in [
        (&["analyze", "--api-key", &secret, &secret][..], &*secret),
        (&["analyze", "--api-key", &secret, "--format", &secret], &secret),
        (&["redact", "ACME-4711"], "ACME-4711"),
    ] {
        let ran = sandbox.run(args);
        ran.assert_fails(2, "[REDACTED:");
        assert!(!ran.stderr.contains(hidden), "{ran:?}");
    }
}
