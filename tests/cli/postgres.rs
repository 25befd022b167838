//! Connections to the servers of `.ci/postgres`: TLS, and a pooler between Hound and the database.

use std::env;
use std::process::{Command, Stdio};

use crate::memory::junit;
use crate::support::{Ran, Sandbox};

/// Without its parameters, and the file of the authority that made the server's certificate.
fn server() -> (String, String) {
    let url = env::var("HOUND_TEST_POSTGRES").unwrap();
    (url.split_once('?').unwrap().0.to_owned(), url.split_once("sslrootcert=").unwrap().1.to_owned())
}

/// PgBouncer in transaction mode, without TLS. All of its clients share one connection.
fn pooler() -> String {
    env::var("HOUND_TEST_PGBOUNCER").unwrap()
}

#[test]
#[ignore = "needs the servers of .ci/postgres"]
fn a_server_on_another_machine_is_verified_unless_the_url_says_otherwise() {
    let (url, authority) = server();
    let stranger = authority.replace("authority", "stranger");
    // `hostaddr` keeps the connection on loopback, whatever the host is called.
    let named = |url: &str, host| format!("{}?hostaddr=127.0.0.1", url.replace("localhost", host));
    let (remote, misnamed) = (named(&url, "db.example.test"), named(&url, "other.example.test"));
    let plain = named(&pooler(), "db.example.test");
    for (url, system_roots, complaint) in [
        (remote.clone(), &stranger, "UnknownIssuer; a server on another machine needs verified TLS"),
        (remote.clone(), &authority, ""),
        (format!("{remote}&sslrootcert={authority}"), &stranger, ""),
        (format!("{remote}&sslrootcert={stranger}"), &authority, "UnknownIssuer"),
        (format!("{misnamed}&sslrootcert={authority}"), &authority, "not valid for name"),
        (format!("{remote}&sslmode=require"), &stranger, ""),
        (plain.clone(), &authority, "server does not support TLS; a server on another machine"),
        (format!("{plain}&sslmode=disable"), &authority, ""),
        (url.replace("localhost", "127.0.0.1"), &stranger, ""),
        (pooler(), &stranger, ""),
    ] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&["incidents", "list", "--state", &url]);
        command.env("SSL_CERT_FILE", system_roots);
        Ran::of(command, b"").assert_fails(if complaint.is_empty() { 0 } else { 3 }, complaint);
    }
}

#[test]
#[ignore = "needs the servers of .ci/postgres"]
fn behind_a_pooler_nobody_leaves_anything_on_the_connection() {
    let (sandbox, url) = (Sandbox::new(), pooler());
    let session = || {
        let sql = "SELECT name || '=' || setting FROM pg_settings WHERE source = 'session' AND name <> 'application_name' \
                   UNION ALL SELECT name FROM pg_prepared_statements \
                   UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
        let mut psql = Command::new("psql");
        psql.args(["-XqtA", "-c", sql, &url]);
        let ran = Ran::of(psql, b"");
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.stdout
    };
    sandbox.write("junit.xml", junit(&[("total", Some("expected 100 but was 90"))]));
    let analyze = |run: usize| {
        let run = run.to_string();
        sandbox.command(&["analyze", "junit.xml", "--run-id", &run, "--branch", "main", "--state", &url])
    };
    let before = session();
    for (run, reader) in
        [&["incidents", "list"][..], &["state", "export"], &["doctor"]].into_iter().enumerate()
    {
        assert_eq!(Ran::of(analyze(run), b"").code, 1);
        assert_eq!(sandbox.run(&[reader, &["--state", &url]].concat()).code, 0, "{reader:?}");
        assert_eq!(session(), before, "{reader:?}");
    }
    let writers: Vec<_> = (3..9).map(|run| analyze(run).stdout(Stdio::null()).spawn().unwrap()).collect();
    writers.into_iter().for_each(|mut writer| assert_eq!(writer.wait().unwrap().code(), Some(1)));
    let mut last = analyze(9);
    last.args(["--format", "json"]);
    assert_eq!(Ran::of(last, b"").report()["triage"]["occurrence_count"], 10);
}
