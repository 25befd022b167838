//! What a store of 5 million results costs. `cargo bench --bench history`; see `docs/accuracy.md#the-gate-and-the-store`.
//!
//! `HOUND_TEST_POSTGRES` measures that server instead of SQLite, and `HOUND_BIN` another build of Hound.

use std::fmt::Write;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

const TESTS: usize = 50_000;
const RUNS: usize = 100;
const FAILURES: usize = 100;
const REPEATS: usize = 9;
const ALONE: &[&str] = &["junit.xml"];
const WITH_LOG: &[&str] = &["junit.xml", "maven.log"];

/// Of `tests` tests, `failures` fail. `seed` chooses which, and the durations. Gives Surefire's report and its log.
fn run_of(package: &str, tests: usize, failures: usize, seed: usize) -> [String; 2] {
    let (mut xml, mut log) = (String::from("<testsuite name=\"shop\">\n"), String::new());
    for test in 0..tests {
        let (class, time) = (format!("com.{package}.Module{}Test", test / 25), (test * 7 + seed * 13) % 900);
        if test.is_multiple_of(25) {
            let _ = writeln!(log, "[INFO] Running {class}");
        }
        let _ = write!(xml, r#"<testcase classname="{class}" name="handlesCase{test}" time="0.{time:03}""#);
        if (test + seed).is_multiple_of(10) && test / 10 < failures {
            let (message, file) =
                (format!("expected {test} but was 0"), format!("Module{}Test.java", test / 25));
            let trace =
                format!("java.lang.AssertionError: {message}\n\tat {class}.handlesCase{test}({file}:18)");
            let _ = writeln!(xml, r#"><failure message="{message}">{trace}</failure></testcase>"#);
            let _ = writeln!(
                log,
                "[ERROR] {class}.handlesCase{test} -- Time elapsed: 0.{time:03} s <<< FAILURE!"
            );
            let _ = writeln!(log, "{trace}\n");
        } else {
            xml.push_str("/>\n");
        }
    }
    let _ = writeln!(log, "[ERROR] Tests run: {tests}, Failures: {failures}, Errors: 0, Skipped: 0");
    [xml + "</testsuite>\n", log + "[INFO] BUILD FAILURE\n"]
}

struct Bench {
    directory: tempfile::TempDir,
    runs: usize,
    inputs: &'static [&'static str],
}

impl Bench {
    fn store(&self, name: &str) -> String {
        let Ok(server) = env::var("HOUND_TEST_POSTGRES") else { return format!("--state={name}.db") };
        assert!(
            Command::new("psql")
                .args(["-q", &server, "-c", &format!("CREATE SCHEMA {name}")])
                .status()
                .unwrap()
                .success()
        );
        format!("--state={server}&options=-csearch_path%3D{name}")
    }

    fn report(&self, package: &str, tests: usize, failures: usize, seed: usize) {
        for (name, text) in WITH_LOG.iter().zip(run_of(package, tests, failures, seed)) {
            fs::write(self.directory.path().join(name), text).unwrap();
        }
    }

    /// Milliseconds.
    fn analyze(&mut self, store: &str, branch: &str) -> f64 {
        self.runs += 1;
        let (run, start) = (self.runs.to_string(), Instant::now());
        let status = Command::new(env::var("HOUND_BIN").unwrap_or(env!("CARGO_BIN_EXE_hound").to_owned()))
            .arg("analyze")
            .args(self.inputs)
            .args(["--exit-zero", store, "--branch", branch, "--run-id", &run, "--commit", &run])
            .current_dir(self.directory.path())
            .env_clear()
            .stdout(Stdio::null())
            .status();
        assert!(status.unwrap().success());
        start.elapsed().as_secs_f64() * 1000.0
    }

    /// The two alternate, so that the machine's other work falls on both.
    fn compare(&mut self, what: &str, mut pair: impl FnMut(&mut Self, usize) -> [f64; 2]) {
        let times: Vec<_> = (0..REPEATS).map(|repeat| pair(self, repeat)).collect();
        let [before, after] = [0, 1].map(|side| {
            let mut times: Vec<_> = times.iter().map(|pair| pair[side]).collect();
            times.sort_by(f64::total_cmp);
            times[REPEATS / 2]
        });
        println!("{what:78}{before:7.0} ms{after:7.0} ms{:6.2}×", after / before);
    }
}

fn main() {
    let mut bench = Bench { directory: tempfile::tempdir().unwrap(), runs: 0, inputs: ALONE };
    let full = bench.store("full_store");
    for run in 0..RUNS {
        bench.report("shop", TESTS, 10, run);
        bench.analyze(&full, "main");
    }
    for (tests, inputs) in [(1000, WITH_LOG), (TESTS, WITH_LOG), (1000, ALONE), (TESTS, ALONE)] {
        bench.inputs = inputs;
        bench.compare(
            &format!("{FAILURES} failures of {tests} in {inputs:?}: --no-dedup, full store"),
            |bench, repeat| {
                bench.report("shop", tests, FAILURES, repeat);
                [bench.analyze("--no-dedup", "topic"), bench.analyze(&full, "topic")]
            },
        );
    }
    for (names, known) in [("known", true), ("new", false)] {
        bench.compare(
            &format!("{TESTS} results with {names} names: empty store, full store"),
            |bench, repeat| {
                bench.report(
                    &if known { "shop".to_owned() } else { format!("shop{repeat}") },
                    TESTS,
                    0,
                    repeat,
                );
                let empty = bench.store(&format!("empty_{names}_{repeat}"));
                [bench.analyze(&empty, "main"), bench.analyze(&full, "main")]
            },
        );
    }
}
