//! The store itself: where it is, what it takes, how it is merged, and how it fails.

use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::time::Instant;
use std::{env, fs, thread};

use serde_json::Value;

use crate::memory::{Memory, junit};
use crate::support::{GREEN_LOG, RED_LOG, Ran, Sandbox};

const VERSION_1: &str = include_str!("../../fixtures/state/version-1.sql");
const VERSION_1_EXPORT: &str = include_str!("../../fixtures/state/version-1.jsonl");
const VERSION_2: &str = include_str!("../../fixtures/state/version-2.sql");
const VERSION_2_EXPORT: &str = include_str!("../../fixtures/state/version-2.jsonl");

#[track_caller]
fn assert_diagnosed_despite(ran: &Ran, complaint: &str) {
    ran.assert_fails(3, complaint);
    assert!(ran.stdout.contains("'discount' undeclared"), "{ran:?}");
}

#[test]
fn the_default_store_is_in_the_output_directory_and_survives_cleaning() {
    let sandbox = Sandbox::new();
    sandbox
        .write("build.log", RED_LOG)
        .write(".hound.yml", "state: {location: planted.db}\ndedup: {path: planted.db}");
    sandbox.run(&["analyze", "build.log", "--no-dedup", "--state", "unopened.db"]);
    assert_eq!(sandbox.run(&["incidents", "list", "--json"]).json(), serde_json::json!([]));
    assert!(!sandbox.path("hound-output/.hound").exists() && !sandbox.path("unopened.db").exists());

    sandbox.run(&["analyze", "build.log"]).assert_fails(1, "ignored state.location, dedup.path");
    sandbox.run(&["clean", "--yes"]);
    assert!(sandbox.run(&["doctor"]).stdout.contains("hound.sqlite3: version 2, 1 run"));
    assert!(!sandbox.path("planted.db").exists());

    sandbox.run(&["analyze", "build.log", "--config", ".hound.yml"]);
    assert_eq!(
        sandbox.run(&["incidents", "list", "--json", "--history-db", "planted.db"]).json()[0]["count"],
        1
    );
}

#[test]
fn a_fork_reads_and_never_writes() {
    let memory = Memory::new();
    let empty = memory.export();
    memory.analyze(RED_LOG, "1 main c1 --source-class fork_pr");
    assert!(memory.export() == empty && !memory.sandbox.path("state.db").exists());
    memory.analyze(RED_LOG, "1 main c1");
    let before = memory.export();
    assert!(memory.verdict(RED_LOG, "2 topic t1 --source-class fork_pr").starts_with("broken_on_base"));
    let mut import = memory.command("state import -");
    import.env("HOUND_SOURCE_CLASS", "fork_pr");
    Ran::of(import, VERSION_1_EXPORT.as_bytes()).assert_fails(2, "may not write");
    assert_eq!(memory.export(), before);
}

#[test]
fn the_store_takes_no_secret_even_when_redaction_is_off() {
    let (memory, token) = (Memory::new(), format!("ghp_{}", "aB3xY7".repeat(6)));
    let report = junit(&[(&format!("login[{token}]"), Some(&format!("refused {token}"))), (&token, None)]);
    let shown = memory.analyze(&report, &format!("1 {token} c1 --allow-unredacted"));
    assert!(shown["failure"].to_string().contains(&token));
    let run = memory.run("runs --json").json()[0]["run_id"].take();
    assert_eq!(
        memory.run(&format!("feedback record --run-id {} --notes {token}", run.as_str().unwrap())).code,
        0
    );
    let planted = VERSION_1_EXPORT.replace("topic", &token);
    assert_eq!(Ran::of(memory.command("state import -"), planted.as_bytes()).code, 0);
    let export = memory.export();
    assert!(export.contains("refused") && export.contains("login") && !export.contains(&token), "{export}");
}

#[test]
fn shards_merge_in_any_order_and_importing_twice_changes_nothing() {
    let [one, other, both, reversed] = [(); 4].map(|()| Memory::new());
    one.analyze(&junit(&[("total", Some("off by 10")), ("empty", None)]), "1 main c1");
    other.analyze(&junit(&[("total", None), ("tax", None)]), "2 main c1");
    other.analyze(RED_LOG, "3 topic t1");
    both.sandbox.write("one.jsonl", one.export()).write("other.jsonl", other.export());
    assert!(both.run("state import one.jsonl other.jsonl").stdout.contains("added 3 runs, 4 test results"));
    let merged = both.export();
    assert!(both.run("state import other.jsonl one.jsonl").stdout.contains("added 0 runs"));
    Ran::of(reversed.command("state import -"), (other.export() + &one.export()).as_bytes());
    assert_eq!([both.export(), reversed.export()], [merged.as_str(); 2]);
    assert!(
        both.verdict(&junit(&[("total", Some("off by 10")), ("tax", None)]), "4 topic t2")
            .starts_with("flaky")
    );
}

#[test]
fn a_damaged_export_is_named_and_adds_no_run_in_part() {
    let memory = Memory::new();
    let before_first_run = &VERSION_1_EXPORT[..VERSION_1_EXPORT.find("{\"run\"").unwrap()];
    for (content, complaint) in [
        ("", "the file is empty"),
        (RED_LOG, "line 1: this is not what"),
        ("{\"hound_state\":2}\n", "format 2 needs a newer Hound"),
        (before_first_run, "cut off"),
        (&format!("{before_first_run}{{\"run\":{{\"ori"), "cut off"),
        (&format!("{before_first_run}{{\"run\":7}}\n"), "is damaged"),
        (&format!("{before_first_run}{before_first_run}"), "the export before it is cut off"),
    ] {
        memory.sandbox.write("shard.jsonl", content);
        let ran = memory.run("state import shard.jsonl");
        ran.assert_fails(2, complaint);
        assert!(ran.stderr.contains("shard.jsonl") && !memory.export().contains("results"), "{ran:?}");
    }
}

#[test]
fn a_store_and_an_export_of_version_1_can_still_be_read() {
    let (from_file, from_export) = (Memory::new(), Memory::new());
    rusqlite::Connection::open(from_file.sandbox.path("old.db")).unwrap().execute_batch(VERSION_1).unwrap();
    assert_eq!(from_file.run("state import old.db").code, 0);
    Ran::of(from_export.command("state import -"), VERSION_1_EXPORT.replace('\n', "\r\n").as_bytes());
    assert_eq!([from_file.export(), from_export.export()], [VERSION_1_EXPORT; 2]);

    // Writing brings it up to date. The frozen results must be found under today's ids and fingerprints.
    let old =
        Memory { location: from_file.sandbox.path("old.db").display().to_string(), sandbox: Sandbox::new() };
    old.sql("UPDATE hound_runs SET recorded_at = (unixepoch() - 100 + number) * 1000000");
    let verdict = old.verdict(&junit(&[("empty", Some("not empty"))]), "9 topic t9");
    assert_eq!(verdict, "new: passed in the last 2 runs on main (run 2, run 1)");
}

#[test]
fn a_store_of_version_2_keeps_its_legs_and_measurements() {
    let memory = Memory::new();
    rusqlite::Connection::open(memory.sandbox.path("old.db")).unwrap().execute_batch(VERSION_2).unwrap();
    assert_eq!(memory.run("state import old.db").code, 0);
    let from_export = Memory::new();
    Ran::of(from_export.command("state import -"), VERSION_2_EXPORT.as_bytes());
    assert_eq!([memory.export(), from_export.export()], [VERSION_2_EXPORT; 2]);

    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_micros();
    memory.sql(&format!("UPDATE hound_runs SET recorded_at = {now} - 1000 + number"));
    memory.sandbox.write("junit.xml", junit(&[("total", Some("took 190, over 100")), ("empty", None)]));
    for (system, expected) in [("Linux", "flaky"), ("Windows", "unknown")] {
        let mut command =
            memory.command("analyze junit.xml --format json --run-id 9 --branch topic --commit t9");
        command.env("RUNNER_OS", system);
        assert_eq!(Ran::of(command, b"").report()["triage"]["verdict"], expected);
    }
}

#[test]
fn a_reader_takes_a_store_of_version_1_as_it_is_and_a_writer_migrates_it() {
    let memory = Memory::new();
    memory.analyze(RED_LOG, "1 main c1");
    memory.sql(
        "ALTER TABLE hound_runs DROP COLUMN leg; ALTER TABLE hound_runs DROP COLUMN tests_run;
         ALTER TABLE hound_failures DROP COLUMN wording; DELETE FROM hound_schema WHERE version = 2",
    );
    let before = memory.export();
    for (flags, version) in [("--source-class fork_pr", "version 1, 1 run"), ("", "version 2, 2 runs")] {
        assert!(memory.verdict(RED_LOG, &format!("2 topic t1 {flags}")).starts_with("broken_on_base"));
        assert!(memory.run("doctor").stdout.contains(version));
    }
    assert!(memory.export().starts_with(before.trim_end().rsplit_once('\n').unwrap().0));
}

#[test]
fn retention_bounds_runs_by_age_and_by_number() {
    let memory = Memory::new();
    memory.sandbox.write("own.yml", "state: {max_runs: 2, retention_days: 30}");
    memory.analyze(&junit(&[("retired", Some("off by 10"))]), "1 main c1");
    memory.sql("UPDATE hound_runs SET recorded_at = recorded_at - 3000000000000; UPDATE hound_tests SET week = week - 4");
    memory.analyze(RED_LOG, "2 main c2");
    assert_eq!(memory.counts(), [1, 1]);
    assert!(memory.run("state prune --config own.yml").stdout.contains("removed 1 run"));
    assert!(!memory.export().contains("retired"));
    for run in 3..6 {
        memory.analyze(RED_LOG, &format!("{run} main c{run} --config own.yml"));
    }
    assert_eq!(memory.counts(), [2]);
}

#[test]
fn a_locked_or_newer_store_is_named_and_left_untouched() {
    let memory = Memory::new();
    memory.analyze(GREEN_LOG, "1 main c1");
    memory.sandbox.write("build.log", RED_LOG).write("own.yml", "state: {wait_seconds: 1}");
    let before = memory.export();
    let ran = memory.while_locked(|| memory.run("analyze build.log --config own.yml"));
    assert_diagnosed_despite(&ran, "is locked by another process");

    memory.sql("INSERT INTO hound_schema VALUES (99)");
    assert_diagnosed_despite(&memory.run("analyze build.log"), "schema version 99, newer");
    memory.run("incidents list").assert_fails(3, "upgrade Hound");
    assert_eq!(memory.run("doctor").code, 2);
    memory.sql("DELETE FROM hound_schema WHERE version = 99");
    assert_eq!(memory.export(), before);
}

#[test]
fn a_corrupt_or_foreign_file_is_named_and_left_untouched() {
    let sandbox = Sandbox::new();
    sandbox.write("build.log", RED_LOG).write("text.db", RED_LOG.repeat(9));
    rusqlite::Connection::open(sandbox.path("foreign.db"))
        .unwrap()
        .execute_batch("CREATE TABLE results (a)")
        .unwrap();
    sandbox.run(&["analyze", "build.log", "--state", "torn.db"]);
    let mut bytes = fs::read(sandbox.path("torn.db")).unwrap();
    sandbox.write("short.db", &bytes[..bytes.len() / 2]);
    bytes[8192..].fill(0x55);
    sandbox.write("torn.db", bytes);
    for (name, fault) in [
        ("text.db", "corrupt"),
        ("torn.db", "corrupt"),
        ("short.db", "corrupt"),
        ("foreign.db", "another program's"),
    ] {
        let before = fs::read(sandbox.path(name)).unwrap();
        assert_diagnosed_despite(
            &sandbox.run(&["analyze", "build.log", "--state", name]),
            &format!("{name} is {fault}"),
        );
        assert!(fs::read(sandbox.path(name)).unwrap() == before, "{name}");
    }
}

#[cfg(feature = "postgres")]
#[test]
fn a_server_that_never_answers_is_named_without_its_password() {
    let (sandbox, silent) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, password) = (silent.local_addr().unwrap(), ["open", "sesame"].concat());
    let settings =
        format!("state: {{location: 'postgres://ci:{password}@{address}/hound', wait_seconds: 0.3}}");
    sandbox.write("build.log", RED_LOG).write("own.yml", settings);
    let run = |words: &[&str]| sandbox.run(&[words, &["--config", "own.yml"]].concat());
    assert_diagnosed_despite(
        &run(&["analyze", "build.log"]),
        &format!("postgres://{address}/hound is unreachable"),
    );
    for words in [&["analyze", "build.log"][..], &["doctor"], &["config", "show"], &["state", "export"]] {
        assert!(!format!("{:?}", run(words)).contains(&password), "{words:?}");
    }
}

#[test]
#[ignore = "needs the server of .ci/postgres"]
fn tls_settings_mean_what_they_do_in_libpq() {
    let url = env::var("HOUND_TEST_POSTGRES").unwrap();
    let (named, parameters) = url.split_once('?').unwrap();
    let (numeric, authority) =
        (named.replace("localhost", "127.0.0.1"), parameters.split_once('&').unwrap().1);
    let stranger = authority.replace("authority", "stranger");
    for (url, complaint) in [
        (named.to_owned(), ""),
        (format!("{named}?sslmode=require"), ""),
        (format!("{numeric}?sslmode=verify-ca&{authority}"), ""),
        (format!("{numeric}?sslmode=verify-full&{authority}"), "not valid for name"),
        (format!("{numeric}?sslmode=verify-ca&{stranger}"), "UnknownIssuer"),
        (format!("{named}?sslmode=require&{stranger}"), "UnknownIssuer"),
        (format!("{named}?sslrootcert=system"), "UnknownIssuer"),
        (format!("{named}?sslmode=verify-ca"), "needs sslrootcert"),
        (format!("{named}?sslmode=verify-full&sslrootcert=absent%20file"), "absent file"),
        (format!("{named}?sslmode=disable"), "no encryption"),
        (named.replace('@', "0@"), "password authentication failed"),
    ] {
        let ran = Sandbox::new().run(&["incidents", "list", "--state", &url]);
        ran.assert_fails(if complaint.is_empty() { 0 } else { 3 }, complaint);
    }
}

fn start(memory: &Memory, run: usize) -> Child {
    let mut command =
        memory.command(&format!("analyze junit.xml --run-id {run} --branch main --commit c{run}"));
    command.stdout(Stdio::null()).spawn().unwrap()
}

fn write_report(memory: &Memory, tests: usize) {
    let names: Vec<_> = (1..tests).map(|number| format!("case{number}")).collect();
    let cases: Vec<_> =
        names.iter().map(|name| (name.as_str(), None)).chain([("total", Some("off by 10"))]).collect();
    memory.sandbox.write("junit.xml", junit(&cases));
}

#[test]
fn concurrent_processes_lose_no_occurrence() {
    let memory = Memory::new();
    write_report(&memory, 50);
    let children: Vec<_> = (0..32).map(|run| start(&memory, run)).collect();
    let codes: Vec<_> = children.into_iter().map(|mut child| child.wait().unwrap().code()).collect();
    assert_eq!((codes, memory.counts()), (vec![Some(1); 32], vec![32]));
}

/// `HOUND_TEST_KILLS=100` makes it the full run.
#[test]
fn kills_at_random_moments_leave_whole_runs() {
    const TESTS: usize = 1000;
    let kills = env::var("HOUND_TEST_KILLS").map_or(10, |text| text.parse().unwrap());
    let memory = Memory::new();
    write_report(&memory, TESTS);
    let timed = Instant::now();
    memory.run(&format!("analyze junit.xml --state {}", memory.sandbox.path("timing.db").display()));
    let (mut span, mut random) = (timed.elapsed(), 0x2545_f491_u64);
    for run in 0..kills {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let mut child = start(&memory, run);
        // The store is written near the end, so the kills follow the end around.
        thread::sleep(span.mul_f64(0.5 + (random >> 40) as f64 / f64::from(1 << 25)));
        span = span.mul_f64(if child.try_wait().unwrap().is_some() { 0.7 } else { 1.08 });
        child.kill().unwrap();
        child.wait().unwrap();
    }
    let whole_runs = || {
        let (mut results, mut runs) = (0, 0);
        for line in memory.export().lines() {
            let entry: Value = serde_json::from_str(line).unwrap();
            results += entry["results"].as_array().map_or(0, Vec::len);
            if let Some(failures) = entry["run"]["failures"].as_array() {
                assert_eq!((std::mem::take(&mut results), failures.len()), (TESTS, 2));
                runs += 1;
            }
        }
        runs
    };
    let survivors = whole_runs();
    println!("{survivors} of {kills} runs were recorded before their kill");
    assert_eq!(start(&memory, kills).wait().unwrap().code(), Some(1));
    assert_eq!((whole_runs(), memory.counts()), (survivors + 1, vec![survivors + 1]));
    assert_eq!(memory.export().matches("{\"test\":").count(), TESTS);
    if memory.is_sqlite() {
        let connection = rusqlite::Connection::open(&memory.location).unwrap();
        assert_eq!(
            connection.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(),
            "ok"
        );
    }
}
