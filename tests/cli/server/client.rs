//! `hound client`

use std::io::{Cursor, Read};

use flate2::read::GzDecoder;
use serde_json::json;

use super::uploads::{diagnosis, gzip, zip};
use super::{Gated, Server, TOKEN};
use crate::memory::Memory;
use crate::mock::{Answer, Mock};
use crate::support::{GREEN_LOG, RED_LOG, Ran};

fn client(memory: &Memory, server: &Server, words: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = memory.command(&format!("client {words} --url {} --timeout 120", server.url));
    command.env("HOUND_SERVER_TOKEN", TOKEN).envs(variables.iter().copied());
    Ran::of(command, RED_LOG.as_bytes())
}

#[test]
fn it_submits_local_and_remote_files_and_shows_the_answer() {
    let memory = Memory::new();
    memory.sandbox.write("build.log", RED_LOG).write("empty.log", "").write("page.log", "<html></html>");
    let server = Server::start(&memory, "--log-root .");
    let run = |words: &str| client(&memory, &server, words, &[]);
    for source in ["build.log", "-", "--log build.log --offline"] {
        let ran = run(&format!("submit {source} --wait"));
        assert!(
            ran.code == 0 && ran.stdout.contains("'discount' undeclared") && ran.stdout.contains(" red "),
            "{ran:?}"
        );
    }
    let id = run("submit build.log --idempotency-key k").stdout.trim().to_owned();
    let again = run("submit build.log --idempotency-key k --json").json();
    assert!(again["job_id"] == id && again["replayed"] == true);
    assert_eq!(run(&format!("poll {id} --json")).json()["status"], "completed");
    assert!(run(&format!("inspect {id}")).stdout.contains("completed"));
    assert_eq!(run(&format!("report {id} --json")).json()["failure"]["line"], 3);
    assert_eq!(run("list --status completed").stdout.lines().count(), 5);

    run("submit absent.log").assert_fails(2, "absent.log");
    run("submit empty.log").assert_fails(2, "empty.log: is empty");
    run("submit --log ../build.log").assert_fails(2, "invalid_input");
    run("inspect ../stats").assert_fails(2, "32 hexadecimal digits");
    run("submit page.log --wait").assert_fails(3, "page.log: is an XML, HTML or JSON document");
    run(&format!("cancel {id}")).assert_fails(3, "job_not_cancelable");
    run("list --token wrong").assert_fails(3, "401 unauthorized");
}

#[test]
fn it_tells_the_server_of_its_own_job_and_of_a_captured_exit_code() {
    let memory = Memory::new();
    memory
        .sandbox
        .write("make.log", GREEN_LOG)
        .write("make.json", r#"{"command": ["make", "all"], "exit_code": 2}"#);
    let server = Server::start(&memory, "--log-root .");
    let job = [
        ("GITLAB_CI", "true"),
        ("CI_PIPELINE_ID", "9"),
        ("CI_JOB_NAME", "unit"),
        ("CI_COMMIT_REF_NAME", "a&b"),
    ];
    let id = client(&memory, &server, "submit make.log --commit c1", &job).stdout;
    let report = server.report(id.trim());
    let run = &report["context"]["run"];
    assert_eq!(
        ["run_id", "job_name", "branch", "commit_sha"].map(|it| &run[it]),
        ["9", "unit / make.log", "a&b", "c1"]
    );
    assert_ne!(report["failure"]["kind"], "none");
    let fork = [("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "2"), ("CI_PROJECT_ID", "1")];
    let id = client(&memory, &server, "submit make.log", &fork).stdout;
    assert_eq!(server.report(id.trim())["meta"]["trust"]["source_class"], "fork_pr");
}

#[test]
fn an_exit_code_beside_a_log_is_never_lost_on_the_way() {
    let memory = Memory::new();
    let server = Server::start(&memory, "--log-root .");
    for source in ["make.log", "--log make.log"] {
        let submit = |sidecar: &str| {
            memory.sandbox.write("make.log", GREEN_LOG).write("make.json", sidecar);
            client(&memory, &server, &format!("submit {source} --wait --json"), &[])
        };
        assert_ne!(submit(r#"{"exit_code": "2"}"#).json()["outcome"], "green");
        let unfinished = submit(r#"{"command": ["make"], "exit_code": null}"#);
        unfinished.assert_fails(0, "has no exit code");
        assert_eq!(unfinished.json()["outcome"], "incomplete");
        submit(r#"{"exit_code": 2,}"#).assert_fails(2, "make.json: has an exit code, but");
    }
}

#[test]
fn an_old_exit_code_does_not_vouch_for_a_rewritten_log() {
    let memory = Memory::new();
    let sidecar = r#"{"command": ["make"], "exit_code": 0, "stored_bytes": 7}"#;
    memory.sandbox.write("make.log", RED_LOG).write("make.json", sidecar);
    let server = Server::start(&memory, "--log-root .");
    for source in ["make.log", "--log make.log"] {
        let job = client(&memory, &server, &format!("submit {source} --wait --json"), &[]).json();
        assert_eq!(job["outcome"], "red", "{source}");
    }
}

#[test]
fn waiting_ends_at_its_limit_or_with_a_canceled_job() {
    let memory = Memory::new();
    let gated = Gated::start(&memory, "");
    let run = |words: &str| client(&memory, &gated.server, words, &[]);
    gated.server.running(&gated.server.upload("", RED_LOG).id());
    let id = run("submit -").stdout.trim().to_owned();
    run(&format!("poll {id} --wait-timeout 0.1")).assert_fails(3, "has not ended within --wait-timeout");
    assert_eq!(run(&format!("cancel {id}")).code, 0);
    run(&format!("poll {id}")).assert_fails(3, "the job was canceled");
}

/// The names and the content of an upload.
fn unpacked(body: &[u8]) -> String {
    let mut bytes = Vec::new();
    match zip::ZipArchive::new(Cursor::new(body)) {
        Ok(mut archive) => (0..archive.len()).for_each(|at| {
            let mut member = archive.by_index(at).unwrap();
            bytes.extend(member.name_raw());
            member.read_to_end(&mut bytes).unwrap();
        }),
        Err(_) => drop(GzDecoder::new(body).read_to_end(&mut bytes).unwrap()),
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[test]
fn no_secret_is_uploaded_and_the_diagnosis_stays() {
    let (token, own, patterned) = (format!("ghp_{}", "aB3xY7".repeat(6)), "q7Lm<2&Zp\"w9x", "SHOP-4471-9902");
    let log = format!("pushing with {token}, {own} and {patterned}\n{RED_LOG}");
    let escaped = own.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
    let xml = format!(
        r#"<testsuite><testcase classname="Cart" name="pays"><failure message="refused {escaped}">sent {token}</failure></testcase></testsuite>"#
    );
    let event = |action, output: String| {
        json!({"Action": action, "Package": "shop", "Test": "TestPay", "Output": output}).to_string() + "\n"
    };
    let events = event("run", String::new())
        + &event("output", format!("    pay_test.go:9: refused {own}\n"))
        + &event("fail", String::new());
    let utf16: Vec<_> = format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let archive =
        zip([("a.log", log.as_bytes()), ("junit.xml", xml.as_bytes()), ("notes.md", log.as_bytes())]);
    let memory = Memory::new();
    let sandbox = &memory.sandbox;
    sandbox.write(".hound.yml", "redact: {patterns: ['SHOP-\\d{4}-\\d{4}']}\n");
    sandbox
        .write("a.log", &log)
        .write("b.log.gz", gzip(&utf16))
        .write("junit.xml", &xml)
        .write("go.json", &events);
    sandbox.write("all.zip", &archive).write("logs/inner.zip", &archive).write("logs/deep/go.json", &events);
    sandbox.write("logs/credentials", "unrelated-and-private\n").write("captures/make.log", "working\n");
    sandbox.write("captures/make.json", json!({"command": ["make", token], "exit_code": 2}).to_string());

    let recorder = Mock::start(|_| Answer::json(202, &json!({"job_id": "0".repeat(32)})));
    let server = Server::start(&memory, "--no-dedup");
    let run = |words: String| {
        let mut command = memory.command(&words);
        command.env("HOUND_SERVER_TOKEN", TOKEN).env("DEPLOY_PASSWORD", own);
        Ran::of(command, log.as_bytes())
    };
    for input in ["a.log", "b.log.gz", "junit.xml", "go.json", "all.zip", "logs", "captures", "-"] {
        let ran = run(format!("client submit {input} --branch {token} --url {}", recorder.url()));
        assert_eq!(ran.code, 0, "{ran:?}");
        let request = recorder.received().pop().unwrap();
        let sent = format!("{:?} {}", request.query, unpacked(&request.bytes));
        for secret in [&token[4..], "q7Lm", "w9x", patterned, "unrelated-and-private"] {
            assert!(!sent.contains(secret), "{input}: {secret} in {sent}");
        }

        let direct = run(format!("analyze {input} --no-dedup --format json")).json();
        let mut expected: Vec<_> =
            direct["runs"].as_array().unwrap().iter().map(|run| diagnosis(&run["analysis"])).collect();
        let id = run(format!("client submit {input} --url {} --timeout 120", server.url)).stdout;
        assert_eq!(server.ended(id.trim())["runs"], expected.len(), "{input}");
        let fetch = |run| diagnosis(&server.get(&format!("/jobs/{}/report?run={run}", id.trim())).json());
        let mut served: Vec<_> = (0..expected.len()).map(fetch).collect();
        expected.sort();
        served.sort();
        assert!(expected == served, "{input}:\n{}\n{}", expected.concat(), served.concat());
    }
}
