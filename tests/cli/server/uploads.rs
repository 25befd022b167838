//! What is uploaded is redacted before it is stored, and diagnosed as `analyze` would.

use std::fs;
use std::io::{Cursor, Read, Write};
use std::path::Path;
use std::process::Command;

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

use super::{Answer, Gated, Server};
use crate::llm::{Bench, distinct};
use crate::memory::Memory;
use crate::support::{GREEN_LOG, RED_LOG, Sandbox};

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    GzEncoder::new(bytes, Compression::fast()).read_to_end(&mut packed).map(|_| packed).unwrap()
}

pub fn zip<'a>(members: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// What must not depend on the way in. Placeholders are numbered as they are met.
pub fn diagnosis(report: &Value) -> String {
    let kept = json!([
        report["failure"],
        report["sources"],
        report["triage"]["dedup_key"],
        report["meta"]["incomplete"]
    ]);
    let placeholder = regex::Regex::new(r"\[REDACTED:[a-z_]+:\d+\]").unwrap();
    placeholder.replace_all(&serde_json::to_string_pretty(&kept).unwrap(), "[REDACTED]").into_owned()
}

#[track_caller]
fn assert_diagnosed_alike(memory: &Memory, server: &Server, name: &str, content: &[u8]) {
    let id = server.upload(&format!("name={name}"), content).id();
    let direct = memory.sandbox.write(name, content).analyze(&[name]).json();
    let mut expected: Vec<_> =
        direct["runs"].as_array().unwrap().iter().map(|run| diagnosis(&run["analysis"])).collect();
    let job = server.ended(&id);
    assert_eq!(job["runs"], expected.len(), "{name}: {job}");
    let fetch = |run| diagnosis(&server.get(&format!("/jobs/{id}/report?run={run}")).json());
    let mut served: Vec<_> = (0..expected.len()).map(fetch).collect();
    expected.sort();
    served.sort();
    expected
        .iter()
        .zip(served)
        .for_each(|(expected, served)| assert!(*expected == served, "{expected}\n{served}"));
}

#[test]
fn real_reports_and_logs_are_diagnosed_as_by_analyze() {
    let memory = Memory::new();
    let server = Server::start(&memory, "--no-dedup");
    for (folder, inner) in [("reports", None), ("logs/network", Some("fail.log"))] {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(folder);
        let read = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().unwrap();
            let name = inner.map_or(name.clone(), |inner| format!("{name}/{inner}"));
            let content = fs::read(root.join(&name)).ok()?;
            Some((name, content))
        };
        let files: Vec<_> = fs::read_dir(&root).unwrap().filter_map(|entry| read(entry.unwrap())).collect();
        assert!(files.len() > 3);
        let archive = zip(files.iter().map(|(name, bytes)| (&**name, &**bytes)));
        assert_diagnosed_alike(&memory, &server, "all.zip", &archive);
    }
    let utf16: Vec<_> = format!("\u{feff}{RED_LOG}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_diagnosed_alike(&memory, &server, "build.log.gz", &gzip(&utf16));
    let report = include_bytes!("../../../fixtures/reports/surefire.xml");
    assert_diagnosed_alike(&memory, &server, "cut.xml", &report[..report.len() - 40]);
    let steps = [("build/1_Set up job.txt", GREEN_LOG.as_bytes()), ("build/2_make.txt", RED_LOG.as_bytes())];
    assert_diagnosed_alike(&memory, &server, "logs.zip", &zip(steps));
}

#[test]
fn no_secret_reaches_the_store_and_the_diagnosis_stays() {
    let (token, password) = (format!("ghp_{}", "aB3xY7".repeat(6)), "k9Vq2mZt7Lw4");
    let body = "MIIEvQIBADANBgkq".to_owned() + &"hkiG9w0BAQEF".repeat(4);
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} {} KEY-----", "PRIVATE"));
    let xml = format!(
        r#"<testsuite name="shop"><properties><property value="{password}" name="db.password"/></properties>
        <!-- {token} --><testcase classname="Cart" name="pays"><failure message="refused password=&quot;{password}&quot; it's">
        sent&#10;&#103;{} with DB_PASSWORD={password}</failure><system-out><![CDATA[<to [ann@shop.io]> {begin}
{body}
{end}]]></system-out></testcase><testcase classname="Cart" name="adds"/></testsuite>"#,
        &token[1..]
    );
    let output = |text: &str| json!({ "Action": "output", "Package": "shop", "Test": "TestPay", "Output": format!("{text}\n") });
    let action = |action: &str| json!({ "Action": action, "Package": "shop", "Test": "TestPay", "password": password });
    let said = format!("    pay_test.go:9: refused\t{token} \"password\": \"{password}\" C:\\");
    let events = [action("run"), output(&said), output(&begin), output(&body), output(&end), action("fail")];
    let events = events.map(|event| event.to_string().replace("ghp_", "\\u0067hp_") + "\n").concat();
    let events = format!(
        "{events}export API_TOKEN=\"{password}\"\n{}\n",
        json!({ "Action": "fail", "Package": "shop" })
    );
    let log = format!(
        "git clone https://ci:{password}@git.example.com/shop {token}\n{begin}\n{body}\n{end}\n{RED_LOG}"
    );
    let image = [b"\x89PNG\r\n", token.as_bytes()].concat();
    let named = format!("{token}.log");
    let archive =
        zip([("a/junit.xml", xml.as_bytes()), ("shot", &image), (".env", log.as_bytes()), (&named, b"ok\n")]);
    let uploads = [
        ("junit.xml", xml.clone().into_bytes()),
        ("go.jsonl", events.into_bytes()),
        ("build.log.gz", gzip(log.as_bytes())),
        ("all.zip", archive),
    ];

    // In SQLite, where the test can read the bytes.
    let sandbox = Sandbox::new();
    let memory = Memory { location: sandbox.path("state.db").display().to_string(), sandbox };
    let gated = Gated::start(&memory, "");
    for (name, content) in &uploads {
        gated.server.upload(&format!("name={name}&branch={token}"), content).id();
    }
    let store = rusqlite::Connection::open(&memory.location).unwrap();
    let mut rows = store.prepare("SELECT options, content FROM hound_job_inputs").unwrap();
    let mut stored = String::new();
    for row in rows.query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, Vec<u8>>(1)?))).unwrap() {
        let (options, content) = row.unwrap();
        stored += &options;
        let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(&content)) else {
            GzDecoder::new(&*content).read_to_string(&mut stored).unwrap();
            continue;
        };
        for at in 0..archive.len() {
            let (mut member, mut bytes) = (archive.by_index(at).unwrap(), Vec::new());
            member.read_to_end(&mut bytes).unwrap();
            stored += &format!("{}{}", member.name().unwrap(), String::from_utf8_lossy(&bytes));
        }
    }
    assert_eq!(["name=\"adds\"", "pay_test.go"].map(|kept| stored.matches(kept).count()), [2, 1], "{stored}");
    for secret in [&token[4..], password, &body, "ann@shop.io"] {
        assert!(!stored.contains(secret), "{secret}: {stored}");
    }

    let memory = Memory::new();
    let server = Server::start(&memory, "--no-dedup");
    uploads[..3].iter().for_each(|(name, content)| assert_diagnosed_alike(&memory, &server, name, content));
}

#[test]
fn what_cannot_be_read_whole_is_never_green() {
    let memory = Memory::new();
    let server = Server::start(&memory, "--max-artifact-mib 1");
    let packed = gzip(GREEN_LOG.repeat(50).as_bytes());
    for (content, why) in [
        (&b" \n"[..], "is empty"),
        (b"\x89PNG\r\n", "is an image"),
        (&packed[..packed.len() - 6], "is cut short"),
        (b"PK\x03\x04 and no more", "damaged or incomplete zip"),
    ] {
        assert!(
            server.upload("name=a.log", content).assert_refused(400, "invalid_input").text.contains(why),
            "{why}"
        );
    }
    let page = server.upload("name=a.log", "<html><body>Sign in</body></html>").id();
    let job = server.ended(&page);
    assert_eq!(
        [&job["status"], &job["error_code"], &job["outcome"]],
        [&json!("failed"), &json!("invalid_input"), &json!(null)]
    );
    assert!(job["error"].as_str().unwrap().starts_with("a.log: is an XML, HTML or JSON document"), "{job}");
    server.get(&format!("/jobs/{page}/report")).assert_refused(404, "report_not_found");

    let (green, red) = (("a.log", GREEN_LOG.as_bytes()), ("z.log", RED_LOG.as_bytes()));
    let job = server.ended(&server.upload("name=all.zip", zip([green, ("inner.zip", &zip([red]))])).id());
    assert_eq!(job["outcome"], "incomplete");
    assert!(
        job["warnings"][0].as_str().unwrap().starts_with("all.zip/inner.zip: is a zip archive inside"),
        "{job}"
    );
    let both = server.upload("name=all.zip", zip([green, red])).id();
    assert_eq!(server.report(&both)["meta"]["log_file"], "all.zip/z.log");
    for (ending, outcome, status) in
        [("exit_code=1", "red", "failed"), ("command=make", "incomplete", "unfinished")]
    {
        let id = server.upload(&format!("name=all.zip&run_id={status}&{ending}"), zip([green])).id();
        assert_eq!(server.ended(&id)["outcome"], outcome);
        assert_eq!(server.report(&id)["meta"]["status"], status);
        let export = memory.export();
        let recorded = export.lines().find(|line| line.contains(&format!(r#""run_id":"{status}""#))).unwrap();
        assert!(!recorded.contains(r#""outcome":"passed""#), "{recorded}");
    }
    assert_eq!(
        server.ended(&server.upload("name=a.log&exit_code=137&command=make", "").id())["outcome"],
        "red"
    );

    let large = vec![b'\n'; (1 << 20) + 1];
    let unsized_body = reqwest::blocking::Body::new(Cursor::new(large));
    Answer::to(server.request("POST", "/analyze").body(unsized_body))
        .assert_refused(413, "artifact_too_large");
    let bomb = [gzip(b"<testsuite>"), gzip(&[b' '; 1 << 20]).repeat(33)].concat();
    assert!(
        server.upload("", bomb).assert_refused(413, "artifact_too_large").text.contains("more than 32 MiB")
    );
}

#[test]
fn the_servers_own_job_and_checkout_stay_out_of_a_run() {
    let memory = Memory::new();
    memory.sandbox.write("src/cart.c", "int total;\n".repeat(50)).write("CODEOWNERS", "* @shop/cart\n");
    for words in [
        "init -qb trunk",
        "add src CODEOWNERS",
        "-c user.name=a -c user.email=a@example.com commit -qm first",
    ] {
        let mut git = Command::new("git");
        git.args(words.split(' ')).current_dir(memory.sandbox.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null");
        assert!(git.status().unwrap().success());
    }
    let own = [
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_RUN_ID", "own-run"),
        ("GITHUB_SHA", "own-commit"),
        ("GITHUB_BASE_REF", "own-base"),
    ];
    let server = Server::with(&memory, "--repo-root .", &own);
    let report = server.report(&server.upload("name=build.log", RED_LOG).id());
    let seen = report.to_string() + &memory.export();
    assert!(["own-", "github-actions", "@shop/cart", "trunk"].iter().all(|it| !seen.contains(it)), "{seen}");
    let report = server.report(&server.upload("name=build.log&repo=.", RED_LOG).id());
    assert_eq!(report["context"]["owners"], json!(["@shop/cart"]));

    server.report(&server.upload("name=build.log&run_id=1&branch=main&commit=c1", RED_LOG).id());
    let before = memory.export();
    let fork = server.report(
        &server.upload("name=build.log&run_id=2&branch=topic&commit=t1&source_class=fork_pr", RED_LOG).id(),
    );
    assert_eq!(
        [&fork["triage"]["verdict"], &fork["meta"]["trust"]["source_class"]],
        ["broken_on_base", "fork_pr"]
    );
    assert_eq!(memory.export(), before);
}

#[test]
fn jobs_share_one_budget_and_a_client_can_only_decline_the_model() {
    let (memory, bench) = (Memory::new(), Bench::agreeable());
    let provider = bench.command(&[]);
    let variables: Vec<_> =
        provider.get_envs().filter_map(|(name, value)| name.to_str().zip(value?.to_str())).collect();
    let server = Server::with(&memory, "--model openai:small --max-llm-calls 1", &variables);
    let queries = ["offline=true", "source_class=fork_pr", "offline=false", ""].into_iter().enumerate();
    let asked = queries.map(|(at, query)| {
        server.report(&server.upload(query, distinct(at)).id())["meta"]["llm"]["status"].take()
    });
    assert_eq!(asked.collect::<Vec<_>>(), ["not_requested", "not_requested", "succeeded", "not_requested"]);
    assert_eq!(bench.requests(), 1);
    assert_eq!(server.get("/stats").json()["analysis"]["fallback_reasons"], json!({ "budget_exhausted": 1 }));
}
