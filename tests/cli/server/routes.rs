//! The routes, the guard and the connections.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::{fs, thread};

use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::{Answer, PATIENCE, Server, TOKEN, eventually};
use crate::memory::Memory;
use crate::support::{GREEN_LOG, RED_LOG, Ran};

#[test]
fn a_named_log_becomes_a_job_and_a_report() {
    let memory = Memory::new();
    let sidecar = r#"{"run": {"run_id": "77"}, "deployment": {"environment": "staging"}}"#;
    memory.sandbox.write("logs/ci/build.log", RED_LOG).write("logs/ci/build.json", sidecar);
    let server = Server::start(&memory, "--log-root logs");
    let request = server.request("POST", "/analyze").header("X-Request-ID", "proxy-1");
    let id = Answer::to(request.json(&json!({ "log": "./ci/build.log", "offline": true }))).id();
    let (report, job) = (server.report(&id), server.job(&id));
    assert_eq!([&report["meta"]["log_file"], &report["context"]["run"]["run_id"]], ["ci/build.log", "77"]);
    assert_eq!(report["failure"]["line"], 3);
    assert_eq!([&job["outcome"], &job["engine"], &job["request_id"]], ["red", "fallback", "proxy-1"]);
    let copy = fs::read_to_string(job["report"].as_str().unwrap()).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&copy).unwrap(), report);
    assert!(job["report"].as_str().unwrap().ends_with(&format!("hound-server-output/{id}/report.json")));
    assert!(!copy.contains(".job-"), "{copy}");
    for format in ["text", "markdown", "digest"] {
        assert!(
            server.get(&format!("/jobs/{id}/report?format={format}")).text.contains("discount"),
            "{format}"
        );
    }
    assert_eq!(memory.counts(), [1]);

    // As `curl -d` sends it.
    let form = server.request("POST", "/analyze").header("Content-Type", "application/x-www-form-urlencoded");
    assert_eq!(server.ended(&Answer::to(form.body(r#"{"log": "ci/build.log"}"#)).id())["outcome"], "red");
    let green = server.upload("name=ok.log", GREEN_LOG).id();
    assert_eq!(server.ended(&green)["outcome"], "green");
    let stats = server.get("/stats").json();
    assert_eq!([&stats["jobs"]["completed"], &stats["analysis"]["engines"]["fallback"]], [3, 3]);

    let page = server.get("/jobs?limit=2&status=completed").json();
    assert_eq!(page["jobs"][0]["id"], green);
    let rest = server.get(&format!("/jobs?before={}", page["next"].as_str().unwrap())).json();
    assert_eq!(rest, json!({ "jobs": [job], "next": null }));
    assert!(!server.log().contains(TOKEN));
}

#[test]
fn no_path_leaves_the_log_root() {
    let memory = Memory::new();
    let sandbox = &memory.sandbox;
    sandbox.write("logs/in.log", RED_LOG).write("logs-private/out.log", RED_LOG);
    sandbox.write("logs-private/run.json", r#"{"run": {"run_id": "private"}}"#);
    for (target, link) in [
        ("../logs-private/out.log", "link.log"),
        ("../logs-private", "folder"),
        ("in.log", "latest.log"),
        ("../logs-private/run.json", "latest.json"),
    ] {
        symlink(target, sandbox.path("logs").join(link)).unwrap();
    }
    assert!(Command::new("mkfifo").arg(sandbox.path("logs/pipe.log")).status().unwrap().success());
    let server = Server::start(&memory, "--log-root logs");
    let absolute = sandbox.path("logs-private/out.log").display().to_string();
    let outside = ["../logs-private/out.log", &absolute, "link.log", "folder/out.log", "folder/absent.log"];
    for log in outside.into_iter().chain([".", "", "pipe.log", "in\0.log"]) {
        server.post(json!({ "log": log })).assert_refused(400, "invalid_input");
    }
    for log in ["absent.log", "in.log/more", "-"] {
        server.post(json!({ "log": log })).assert_refused(404, "log_not_found");
    }
    for name in ["../up.log", "/tmp/up.log", "", "a%0Ab"] {
        server.upload(&format!("name={name}"), RED_LOG).assert_refused(400, "invalid_input");
    }
    let id = server.post(json!({ "log": "latest.log" })).id();
    assert_eq!(server.report(&id)["context"]["run"]["run_id"], "");
    assert!(
        server.job(&id)["warnings"][0]
            .as_str()
            .unwrap()
            .starts_with("latest.json: leads out of the log root")
    );
}

#[test]
fn bad_requests_are_refused_with_a_code() {
    let memory = Memory::new();
    let server = Server::start(&memory, "");
    for header in ["", "Bearer", "Bearer wrong", &format!("Basic {TOKEN}"), &format!("Bearer {TOKEN}x")] {
        let answer = Answer::to(server.anonymous("GET", "/nowhere").header("Authorization", header));
        assert_eq!(answer.assert_refused(401, "unauthorized").headers["www-authenticate"], "Bearer");
    }
    // The refusal arrives although the body is never read.
    Answer::to(server.anonymous("POST", "/analyze").body(vec![b'x'; 200_000]))
        .assert_refused(401, "unauthorized");
    server.get("/nowhere").assert_refused(404, "not_found");
    assert_eq!(server.get("/analyze").assert_refused(405, "method_not_allowed").headers["allow"], "POST");
    let absent = format!("/jobs/{}", "0".repeat(32));
    for path in ["/jobs/12", "/jobs/%ff", &absent, &format!("{absent}/report")] {
        server.get(path).assert_refused(404, "job_not_found");
    }
    Answer::to(server.request("DELETE", &absent)).assert_refused(404, "job_not_found");
    for path in
        ["/health?x", "/stats?x=1", "/jobs?limit=0", "/jobs?status=lost", &format!("{absent}?wait=NaN")]
    {
        server.get(path).assert_refused(400, "unsupported_query");
    }
    server.upload("colour=red", RED_LOG).assert_refused(400, "unsupported_query");
    server.upload("log=a.log", RED_LOG).assert_refused(400, "unsupported_query");
    for body in [
        json!([]),
        json!({}),
        json!({ "log": 1 }),
        json!({ "log": "a", "offline": "yes" }),
        json!({ "log": "a", "repo": "/" }),
        json!({ "log": "a", "repo": "." }),
        json!({ "log": "a", "output_dir": "b" }),
        json!({ "log": "a", "branch": "b".repeat(2000) }),
        json!({ "log": "a".repeat(1 << 20) }),
    ] {
        server.post(body).assert_refused(400, "invalid_request");
    }
    let form = server.request("POST", "/analyze").header("Content-Type", "multipart/form-data; boundary=x");
    Answer::to(form.body(RED_LOG)).assert_refused(400, "invalid_request");
    let keyed = server.request("POST", "/analyze").header("Idempotency-Key", "k".repeat(129));
    Answer::to(keyed.body(RED_LOG)).assert_refused(400, "invalid_idempotency_key");
    assert_eq!(server.get("/jobs").json()["jobs"], json!([]));
}

#[test]
fn a_client_that_keeps_its_connections_loses_no_request_to_a_refusal() {
    let memory = Memory::new();
    let mut server = Server::start(&memory, "--max-artifact-mib 1");
    server.http = Client::builder().no_proxy().timeout(PATIENCE).build().unwrap();
    let closes = |answer: &Answer| answer.headers.get("connection").is_some_and(|header| header == "close");
    for _ in 0..5 {
        for (request, bytes, status) in [
            (server.anonymous("POST", "/analyze"), 20, 401),
            (server.anonymous("POST", "/analyze"), 200_000, 401),
            (server.request("POST", "/analyze"), 2 << 20, 413),
            (server.request("POST", "/analyze?name=../up"), 200_000, 400),
            (server.request("POST", "/stats"), 200_000, 405),
            (server.request("GET", "/stats"), 200_000, 200),
        ] {
            let answer = Answer::to(request.body(vec![b'x'; bytes]));
            assert!(answer.status == status && closes(&answer), "{answer:?}");
            // Its body is read, so its connection is the next one's.
            assert!(!closes(server.post(json!({})).assert_refused(400, "invalid_request")));
        }
    }
    assert!(!closes(&server.upload("", RED_LOG)) && !closes(&server.get("/nowhere")));
}

#[test]
fn only_holders_of_the_token_spend_the_rate_limit() {
    let memory = Memory::new();
    let server = Server::start(&memory, "--rate-limit 2");
    for _ in 0..3 {
        Answer::to(server.anonymous("GET", "/stats")).assert_refused(401, "unauthorized");
    }
    assert_eq!([server.get("/stats").status, server.get("/jobs").status], [200; 2]);
    assert_eq!(server.get("/stats").assert_refused(429, "rate_limited").json()["retryable"], true);
    assert_eq!(["/health", "/ready", "/metrics"].map(|path| server.get(path).status), [200; 3]);
}

#[test]
fn bad_settings_stop_the_server_before_it_listens() {
    let memory = Memory::new();
    memory.sandbox.write("bad.toml", "[[rule").write("file", "");
    memory.run("serve").assert_fails(2, "HOUND_SERVER_TOKEN");
    for (flags, code, complaint) in [
        ("--host 192.0.2.1", 2, "is not loopback"),
        ("--workers 65", 2, "--workers must be a whole number from 1 to 64"),
        ("--job-ttl 29", 2, "from 30 to 86400"),
        ("--max-queue 100001", 2, "from 1 to 100000"),
        ("--log-root absent", 2, "--log-root is not a directory"),
        ("--repo-root absent", 2, "--repo-root is not a directory"),
        ("--rules bad.toml", 2, "bad.toml"),
        ("--output-dir file", 3, "cannot write"),
        ("--state .", 3, "is not a file"),
    ] {
        memory.run(&format!("serve --port 0 --token t {flags}")).assert_fails(code, complaint);
    }
    let mut command = memory.command("serve --port 0");
    command.env("HOUND_SERVER_TOKEN", "t").env("HOUND_SERVER_WORKERS", "many");
    Ran::of(command, b"").assert_fails(2, "HOUND_SERVER_WORKERS must be");
}

#[test]
fn stalled_clients_are_dropped_and_leave_no_job() {
    let memory = Memory::new();
    let server = Server::start(&memory, "--io-timeout 1");
    let send = |text: &str| {
        let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(text.as_bytes()).map(|()| stream).unwrap()
    };
    let head = format!("Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\n");
    let upload =
        format!("POST /analyze HTTP/1.1\r\n{head}Content-Length: 900000\r\n\r\n{}", RED_LOG.repeat(40));
    let [silent, half, stalled, dripping] = ["", "GET /health HT", &upload, &upload].map(send);
    drop(send(&upload));
    let mut drip = dripping.try_clone().unwrap();
    thread::spawn(move || {
        while drip.write_all(b".").is_ok() {
            thread::sleep(PATIENCE / 1000);
        }
    });
    for (mut stream, is_told) in [(silent, false), (half, false), (stalled, true), (dripping, true)] {
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(!is_told || answer.contains("request_timeout"), "{answer}");
    }
    // One that asks and asks, and never reads, is cut off when the buffers are full. The refusals quote the query.
    let mut deaf = send("");
    deaf.set_write_timeout(Some(PATIENCE / 1000)).unwrap();
    let questions = format!("GET /health?{} HTTP/1.1\r\nHost: localhost\r\n\r\n", "x".repeat(50_000));
    let mut rest = &b""[..];
    eventually(|| {
        rest = if rest.is_empty() { questions.as_bytes() } else { rest };
        let written = deaf.write(rest).map(|length| rest = &rest[length..]);
        written.err().filter(|error| error.kind() != std::io::ErrorKind::WouldBlock)
    });
    assert_eq!(eventually(|| server.get("/jobs").json().get("jobs").cloned()), json!([]));
}

#[test]
fn the_openapi_document_describes_the_live_routes() {
    let memory = Memory::new();
    let server = Server::start(&memory, "");
    let document = server.get("/openapi.json").json();
    let id = server.upload("name=build.log", RED_LOG).id();
    server.ended(&id);
    let check = |operation: &Value, answer: &Answer| {
        let responses = &operation["responses"];
        let mut response = responses.get(answer.status.to_string()).unwrap_or(&responses["default"]);
        if let Some(reference) = response["$ref"].as_str() {
            response = document.pointer(&reference[1..]).unwrap();
        }
        let media = answer.headers["content-type"].to_str().unwrap().split(';').next().unwrap();
        let schema =
            json!({ "allOf": [response["content"][media]["schema"]], "components": document["components"] });
        let body = if media == "application/json" { answer.json() } else { answer.text.clone().into() };
        jsonschema::validator_for(&schema)
            .unwrap()
            .validate(&body)
            .unwrap_or_else(|it| panic!("{it}: {answer:?}"));
    };
    for (path, item) in document["paths"].as_object().unwrap() {
        for method in ["GET", "POST", "PUT", "DELETE", "PATCH"] {
            let url = path.replace("{id}", &id);
            let ask =
                |query: &str| Answer::to(server.request(method, &format!("{url}{query}")).body(RED_LOG));
            let Some(operation) = item.get(method.to_lowercase()) else {
                ask("").assert_refused(405, "method_not_allowed");
                continue;
            };
            let answer = ask("");
            assert!(answer.status < 300 || method == "DELETE", "{path}: {answer:?}");
            let anonymous = Answer::to(server.anonymous(method, &url));
            assert_eq!(anonymous.status == 200, operation["security"] == json!([]), "{path}");
            // The refusal of an unknown parameter lists the known ones.
            let refusal = ask("?unknown=1");
            let said = refusal.assert_refused(400, "unsupported_query").json()["error"].take();
            let words = said.as_str().unwrap().split('`').skip(1).step_by(2);
            let known: BTreeSet<_> = words.filter(|word| !["unknown", "log"].contains(word)).collect();
            let parameters =
                operation["parameters"].as_array().into_iter().flatten().filter(|it| it["in"] == "query");
            assert_eq!(known, parameters.map(|it| it["name"].as_str().unwrap()).collect(), "{path}");
            [answer, anonymous, refusal].iter().for_each(|answer| check(operation, answer));
        }
    }
    let routed = include_str!("../../../src/server/routes.rs").split(".route(\"").skip(1);
    let routed: BTreeSet<_> = routed.map(|rest| rest.split('"').next().unwrap()).collect();
    assert_eq!(routed, document["paths"].as_object().unwrap().keys().map(String::as_str).collect());
    let metrics = server.get("/metrics").text;
    assert!(routed.iter().all(|route| metrics.contains(&format!("route=\"{route}\""))), "{metrics}");
    assert!(metrics.contains("\nhound_store_up 1\n") && !metrics.contains(&id), "{metrics}");
}

#[test]
fn without_a_log_root_no_path_is_read() {
    let memory = Memory::new();
    memory.sandbox.write("build.log", RED_LOG);
    let server = Server::start(&memory, "");
    let form = server.request("POST", "/analyze").body(r#"{"log": "build.log"}"#);
    for answer in [
        server.post(json!({ "log": "build.log" })),
        server.post(json!({ "log": "absent" })),
        Answer::to(form),
    ] {
        assert!(answer.assert_refused(400, "invalid_input").text.contains("no --log-root"));
    }
    assert_eq!(server.ended(&server.upload("", RED_LOG).id())["outcome"], "red");
}
