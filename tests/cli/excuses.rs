//! An excuse must be earned: `analyze` and `gate` on a real repository, with a store.

use serde_json::{Value, json};

use crate::memory::{Memory, junit};
use crate::repository::Repository;
use crate::support::{GREEN_LOG, RED_LOG, Ran};

const SOLD_OUT: &str = "assert 0 == 3";
const TEST: &str = "from shop.stock import reserve\n\ndef test_reserve():\n    assert reserve() == 3\n";

/// pytest's report of `test_reserve`, which fails at a statement with a message unless it passes.
fn report(failure: Option<(&str, &str)>) -> String {
    let failure = failure.map(|(statement, text)| {
        let body = format!("&gt;   {statement}\nE   {text}\n\ntests/test_stock.py:4: AssertionError");
        format!("<failure message=\"{text}\">{body}</failure>")
    });
    let case = format!(
        "<testcase classname=\"tests.test_stock\" name=\"test_reserve\">{}",
        failure.unwrap_or_default()
    );
    format!("<testsuite name=\"pytest\">{case}</testcase></testsuite>")
}

fn failing(text: &str) -> String {
    report(Some(("assert reserve() == 3", text)))
}

/// A finished GitHub job whose one step printed `lines`.
fn step(lines: &str) -> String {
    format!(
        "##[group]Run make\nmake\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{lines}\nCleaning up orphan processes\n"
    )
}

fn failed_step(line: &str) -> String {
    step(&format!("{line}\n##[error]Process completed with exit code 1."))
}

struct Project<'a> {
    memory: &'a Memory,
    git: Repository<'a>,
}

impl<'a> Project<'a> {
    fn new(memory: &'a Memory, files: &[(&str, &str)]) -> Self {
        let git = Repository::init(&memory.sandbox, "", &[]);
        git.write(".gitignore", "/*.xml\n/*.log\n/state.db*\n/hound-output\n");
        git.write(".hound/gate.yml", "version: 1\nrules: {new_failure: block}\n");
        files.iter().for_each(|(path, text)| _ = git.write(path, text));
        git.commit("Start");
        Self { memory, git }
    }

    /// On which `test_reserve` has flaked once.
    fn flaky(memory: &'a Memory) -> Self {
        let project = Self::new(
            memory,
            &[
                ("tests/test_stock.py", TEST),
                ("shop/stock.py", "from shop import depot\n\ndef reserve():\n    return depot.take()\n"),
                ("shop/depot.py", "def take():\n    return load('shelves')\n"),
                ("shop/shelves.py", "COUNT = 3\n"),
                ("shop/tax.py", "RATE = 20\n"),
            ],
        );
        project.flake(&failing(SOLD_OUT), &report(None));
        project
    }

    fn flake(&self, red: &str, green: &str) {
        self.memory.analyze(red, "1 main c1");
        self.memory.analyze(green, "1 main c1 --attempt 2");
    }

    /// A new branch off `main` that appends a line to a file.
    fn change(&self, path: &str) -> String {
        self.git.git(&["checkout", "-B", "topic", "main"]);
        let text = std::fs::read_to_string(self.git.root.join(path)).unwrap_or_default();
        self.git.write(path, &(text + "changed = 1\n")).commit("Change")
    }

    /// The verdict of `analyze`, and whether the gate then lets the change through.
    fn attempt(&self, content: &str, run: &str, attempt: u32) -> (String, bool) {
        let commit = self.git.git(&["rev-parse", "HEAD"]);
        let verdict = self.memory.verdict(content, &format!("{run} topic {commit} --attempt {attempt}"));
        (verdict, self.gate(content, &format!("--run-id {run} --attempt {attempt}")).code == 0)
    }

    fn gate(&self, content: &str, flags: &str) -> Ran {
        let name = if content.starts_with('<') { "junit.xml" } else { "build.log" };
        self.git.write(name, content);
        let ran = self.memory.run(&format!("gate {name} --baseline-ref main {flags}"));
        assert!(ran.code < 2, "{ran:?}");
        ran
    }
}

/// `verdict retry_advised`
fn advice(report: &Value) -> String {
    format!("{} {}", report["triage"]["verdict"].as_str().unwrap(), report["triage"]["retry_advised"])
}

#[test]
fn a_known_flake_excuses_only_a_change_that_cannot_reach_it() {
    let memory = Memory::new();
    let project = Project::flaky(&memory);
    let unrelated = ["README.md", "docs/guide.rst", "shop/tax.py", "tests/test_tax.py", "web/menu.ts"];
    let related = [
        "tests/test_stock.py",
        "shop/depot.py",
        "shop/shelves.py",
        "tests/conftest.py",
        "shop/settings.py",
        "uv.lock",
        "shop/prices.json",
        "tests/data/notes.md",
        ".github/workflows/ci.yml",
    ];
    for (run, path) in (10..).zip(unrelated.iter().chain(&related)) {
        project.change(path);
        let (verdict, passes) = project.attempt(&failing(SOLD_OUT), &run.to_string(), 1);
        if unrelated.contains(path) {
            assert!(verdict.starts_with("flaky") && passes, "{path}: {verdict}");
        } else {
            let is_open = verdict.starts_with("unknown") && verdict.ends_with("rerun to settle it");
            assert!(is_open && verdict.contains(path) && !passes, "{path}: {verdict}");
        }
    }
    let shown = memory.run("analyze junit.xml --run-id 99").stdout;
    assert!(shown.contains("verdict   "), "{shown}");
}

#[test]
fn other_languages_reach_their_code_too() {
    for (files, suite, name, related, unrelated) in [
        (
            [
                ("cart/cart_test.go", "package cart\nfunc TestSum() {}\n"),
                ("cart/cart.go", "package cart\nimport \"example.com/shop/tax\"\n"),
                ("tax/rate.go", "package tax\n"),
            ],
            "example.com/shop/cart",
            "TestSum",
            "tax/rate.go",
            "mail/send.go",
        ),
        (
            [
                ("src/test/java/shop/CartTest.java", "class CartTest { void sums() { new Cart(); } }\n"),
                ("src/main/java/shop/Cart.java", "class Cart { Tax tax; }\n"),
                ("src/main/java/shop/Tax.java", "class Tax {}\n"),
            ],
            "shop.CartTest",
            "sums",
            "src/main/java/shop/Tax.java",
            "src/main/java/shop/Mailer.java",
        ),
        (
            [
                ("app/cart.test.ts", "import { sum } from './cart'\ntest('sums', () => sum())\n"),
                ("app/cart.ts", "import { rate } from '@shop/sales-tax'\n"),
                ("packages/sales-tax/src/index.ts", "export const rate = 1\n"),
            ],
            "app/cart.test.ts",
            "sums",
            "packages/sales-tax/src/index.ts",
            "app/menu.ts",
        ),
    ] {
        let memory = Memory::new();
        let project = Project::new(&memory, &files);
        let of = |failure| junit(&[(name, failure)]).replace("shop.CartTest", suite);
        project.flake(&of(Some("expected 3 but was 0")), &of(None));
        for (run, path, passes) in [("2", related, false), ("3", unrelated, true)] {
            project.change(path);
            assert_eq!(project.attempt(&of(Some("expected 3 but was 0")), run, 1).1, passes, "{path}");
        }
    }
}

#[test]
fn a_test_that_starts_a_process_may_reach_any_code() {
    let memory = Memory::new();
    let project =
        Project::new(&memory, &[("tests/test_stock.py", "import subprocess\ndef test_reserve(): ...\n")]);
    project.flake(&failing(SOLD_OUT), &report(None));
    project.change("shop/tax.py");
    assert!(!project.attempt(&failing(SOLD_OUT), "2", 1).1);
}

#[test]
fn a_submodule_that_moves_counts_as_a_change() {
    let memory = Memory::new();
    let project = Project::flaky(&memory);
    project.git.branch("topic");
    let entry = format!("160000,{},vendor/depot", "1".repeat(40));
    project.git.git(&["update-index", "--add", "--cacheinfo", &entry]);
    project.git.git(&["commit", "--message", "Add a submodule"]);
    assert!(project.attempt(&failing(SOLD_OUT), "2", 1).0.contains("edits vendor/depot"));
}

#[test]
fn a_rerun_settles_it() {
    let memory = Memory::new();
    let project = Project::flaky(&memory);
    let word = |(verdict, passes): (String, bool)| format!("{} {passes}", verdict.split(':').next().unwrap());
    for (run, path, expected) in [
        ("2", "shop/depot.py", ["unknown false", "new false", "new false"]),
        ("3", "README.md", ["flaky true", "unknown false", "new false"]),
    ] {
        project.change(path);
        assert_eq!(
            [1, 2, 3].map(|attempt| word(project.attempt(&failing(SOLD_OUT), run, attempt))),
            expected
        );
    }
    project.change("shop/stock.py");
    project.attempt(&failing(SOLD_OUT), "4", 1);
    assert!(project.attempt(&report(None), "4", 2).1);
    assert_eq!(word(project.attempt(&failing(SOLD_OUT), "4", 3)), "flaky true");
}

#[test]
fn a_gate_without_a_run_id_does_not_count_one_attempt_twice() {
    let memory = Memory::new();
    let project = Project::flaky(&memory);
    let commit = project.change("README.md");
    for (attempt, code) in [(1, 0), (2, 1)] {
        memory.analyze(&failing(SOLD_OUT), &format!("2 topic {commit} --attempt {attempt}"));
        assert_eq!(project.gate(&failing(SOLD_OUT), "").code, code);
    }
}

#[test]
fn a_flake_on_the_tip_of_the_base_does_not_cover_for_a_change() {
    let memory = Memory::new();
    let project = Project::flaky(&memory);
    memory.analyze(&failing(SOLD_OUT), "2 main c2");
    project.change("shop/depot.py");
    for attempt in [1, 2] {
        let (verdict, passes) = project.attempt(&failing(SOLD_OUT), "3", attempt);
        assert!(verdict.starts_with("unknown") && !passes, "{verdict}");
    }
}

#[test]
fn a_failure_that_stays_on_the_base_ends_its_time_as_a_flake() {
    let memory = Memory::new();
    memory.analyze(&failing(SOLD_OUT), "1 main c1");
    memory.analyze(&report(None), "1 main c1 --attempt 2");
    assert!(memory.verdict(&failing(SOLD_OUT), "2 one t1").ends_with("the change was not examined"));
    for run in 3..6 {
        memory.analyze(&failing(SOLD_OUT), &format!("{run} main c{run}"));
    }
    assert_eq!(advice(&memory.analyze(&failing(SOLD_OUT), "6 two t2")), "broken_on_base false");
    memory.analyze(&report(None), "7 main c7");
    assert_eq!(advice(&memory.analyze(&failing(SOLD_OUT), "8 three t3")), "new false");
}

#[test]
fn a_change_made_on_a_broken_commit_is_not_blamed_once_the_base_is_mended() {
    let memory = Memory::new();
    let project = Project::new(&memory, &[]);
    memory.analyze(&failing(SOLD_OUT), &format!("1 main {}", project.git.git(&["rev-parse", "main"])));
    project.change("shop/tax.py");
    project.git.git(&["switch", "main"]);
    let mended = project.git.write("shop/stock.py", "COUNT = 3\n").commit("Mend it");
    memory.analyze(&report(None), &format!("2 main {mended}"));
    project.git.git(&["switch", "topic"]);
    let (verdict, passes) = project.attempt(&failing(SOLD_OUT), "3", 1);
    assert!(verdict.ends_with("update the branch") && passes, "{verdict}");
    project.change("shop/stock.py");
    let (verdict, passes) = project.attempt(&failing(SOLD_OUT), "4", 1);
    assert!(verdict.starts_with("new") && !passes, "{verdict}");
}

#[test]
fn only_a_number_that_has_differed_between_flakes_is_a_measurement() {
    let memory = Memory::new();
    let timed = |statement: &str, text: &str| {
        report(Some((statement, &format!("assert {text}").replace('<', "&lt;"))))
    };
    let verdict = |run: u32, statement, text| {
        let verdict = memory.verdict(&timed(statement, text), &format!("{run} topic{run} t{run}"));
        verdict.split(':').next().unwrap().to_owned()
    };
    let flake = |run: u32, text| {
        memory.analyze(&timed("assert took()", text), &format!("{run} main c{run}"));
        memory.analyze(&report(None), &format!("{run} main c{run} --attempt 2"));
    };
    flake(1, "0.61 < 0.5");
    assert_eq!(verdict(2, "assert took()", "0.7 < 0.5"), "new");
    // A failure that never passed on its commit teaches nothing.
    assert_eq!(verdict(3, "assert took()", "0.8 < 0.5"), "new");
    flake(4, "0.55 < 0.5");
    assert_eq!(verdict(5, "assert took()", "1.25 < 0.5"), "flaky");
    assert_eq!(verdict(6, "assert took()", "0.55 < 0.1"), "new");
    assert_eq!(verdict(7, "assert size()", "0.9 < 0.5"), "new");
    let again = memory.verdict(&timed("assert took()", "1.3 < 0.5"), "5 topic5 t5 --attempt 2");
    assert!(again.contains("2 attempts in a row"), "{again}");
}

/// The verdict in a GitHub job with these variables. `run` is the id, the attempt and the branch.
fn in_leg(memory: &Memory, variables: &[(&str, &str)], content: &str, run: &str) -> Value {
    let [id, attempt, branch] = run.split(' ').collect::<Vec<_>>()[..] else { panic!("{run}") };
    memory.sandbox.write("junit.xml", content);
    let flags = format!("--run-id {id} --attempt {attempt} --branch {branch} --commit c{id}");
    let mut command = memory.command(&format!("analyze junit.xml --format json {flags}"));
    command.envs([("GITHUB_ACTIONS", "true"), ("GITHUB_JOB", "test")]).envs(variables.iter().copied());
    Ran::of(command, b"").report()["triage"]["verdict"].take()
}

#[test]
fn a_leg_is_excused_only_by_its_own_history() {
    let (red, green) = (failing(SOLD_OUT), report(None));
    for (one, other) in [
        (("RUNNER_OS", "Windows"), ("RUNNER_OS", "Linux")),
        (("HOUND_MATRIX", r#"{"python": "3.9"}"#), ("HOUND_MATRIX", r#"{"python": "3.13"}"#)),
        (("GITHUB_JOB", "slow"), ("GITHUB_JOB", "quick")),
    ] {
        let memory = Memory::new();
        in_leg(&memory, &[one], &red, "1 1 main");
        assert_eq!(in_leg(&memory, &[other], &red, "2 1 a"), "unknown", "{one:?}");
        in_leg(&memory, &[other], &green, "1 1 main");
        assert_eq!([one, other].map(|leg| in_leg(&memory, &[leg], &red, "3 1 b")), ["broken_on_base", "new"]);
        in_leg(&memory, &[one], &green, "1 2 main");
        assert_eq!([one, other].map(|leg| in_leg(&memory, &[leg], &red, "4 1 c")), ["flaky", "new"]);
    }
}

#[test]
fn legs_that_cannot_be_told_apart_excuse_nothing() {
    let (memory, red, green) = (Memory::new(), failing(SOLD_OUT), report(None));
    // The failed leg is rerun alone, and then reports first on the next commit.
    for (content, run) in [(&green, "1 1 main"), (&red, "1 1 main"), (&red, "1 2 main"), (&red, "2 1 main")] {
        in_leg(&memory, &[], content, run);
        assert!(
            ["new", "unknown"].map(Value::from).contains(&in_leg(&memory, &[], &red, "9 1 topic")),
            "{run}"
        );
    }
}

#[test]
fn a_log_s_header_names_its_leg() {
    for (one, other) in [
        ("platform win32 -- Python 3.12.1, pytest-8.3.2", "platform linux -- Python 3.12.1, pytest-8.3.2"),
        ("platform linux -- Python 3.9.2, pytest-8.3.2", "platform linux -- Python 3.13.0, pytest-8.3.2"),
        ("Complete job name: build (gcc)", "Complete job name: build (clang)"),
        ("##[group]Operating System\nmacOS\n##[endgroup]", "##[group]Operating System\nUbuntu\n##[endgroup]"),
    ] {
        let (memory, log) = (Memory::new(), |header| format!("{header}\n{}", failed_step(RED_LOG)));
        memory.analyze(&log(one), "1 main c1");
        assert!(memory.verdict(&log(one), "2 a t1").starts_with("broken_on_base"), "{one}");
        assert!(memory.verdict(&log(other), "3 b t2").starts_with("unknown"), "{other}");
    }
}

#[test]
fn what_version_1_recorded_informs_but_proves_no_pass_and_no_leg() {
    let memory = Memory::new();
    memory.analyze(GREEN_LOG, "1 topic abc");
    memory.analyze(&failing(SOLD_OUT), "2 main c2");
    memory.sql("UPDATE hound_runs SET leg = ''");
    assert!(memory.verdict(RED_LOG, "3 topic abc").starts_with("unknown"));
    assert!(memory.verdict(&failing(SOLD_OUT), "4 a t4").starts_with("broken_on_base"));
    assert_eq!(in_leg(&memory, &[("RUNNER_OS", "Linux")], &failing(SOLD_OUT), "5 1 b"), "unknown");
}

#[test]
fn only_what_no_change_can_cause_is_infrastructure() {
    let memory = Memory::new();
    for (run, (log, expected)) in (1..).zip([
        (
            failed_step("npm error 503 Service Unavailable - GET https://registry.npmjs.org/left-pad"),
            "infrastructure",
        ),
        (failed_step("curl: (6) Could not resolve host: pypi.org"), "infrastructure"),
        (
            step("##[error]The runner has received a shutdown signal.\n##[error]The operation was canceled."),
            "infrastructure",
        ),
        (failed_step("curl: (6) Could not resolve host: api.shop.example"), "unknown"),
        (failed_step("curl: (22) The requested URL returned error: 503"), "unknown"),
        (failed_step("Error: listen EADDRINUSE: address already in use :::3000"), "unknown"),
        (failed_step("cp: error writing 'a.bin': No space left on device"), "unknown"),
        (failed_step("./test.sh: line 3:  411 Killed   pytest"), "unknown"),
        (step("##[error]The action 'Test' has timed out after 5 minutes."), "unknown"),
        (junit(&[("fetch", Some("java.net.UnknownHostException: repo.maven.apache.org"))]), "unknown"),
    ]) {
        let report = memory.analyze(&log, &format!("{run} topic{run} t{run}"));
        assert_eq!(advice(&report), format!("{expected} true"), "{log}");
    }
}

#[test]
fn a_time_out_that_repeats_while_the_base_is_green_is_the_change_s() {
    let memory = Memory::new();
    memory.analyze(&step("ok"), "1 main c1");
    let timed_out = |runner: u32| {
        step(&format!(
            "##[error]The job running on runner ci-{runner} has exceeded the maximum execution time of 9 minutes."
        ))
    };
    let attempts =
        [1, 2].map(|attempt| memory.analyze(&timed_out(attempt), &format!("2 topic t1 --attempt {attempt}")));
    assert_eq!(attempts.each_ref().map(advice), ["unknown true", "new false"]);
    assert_eq!(advice(&memory.analyze(&timed_out(3), "3 topic t2")), "new false");

    let lost = step("##[error]The runner has received a shutdown signal.");
    let attempts =
        [1, 2, 3].map(|attempt| advice(&memory.analyze(&lost, &format!("4 other t3 --attempt {attempt}"))));
    assert_eq!(attempts, ["infrastructure true", "infrastructure true", "infrastructure false"]);
}

#[test]
fn a_registry_that_the_change_brings_in_may_be_its_mistake() {
    let memory = Memory::new();
    let project = Project::new(&memory, &[]);
    project.git.branch("topic");
    project.git.write(".npmrc", "registry=https://registry.shopp.example\n").commit("Use our registry");
    let log = failed_step("npm error getaddrinfo ENOTFOUND registry.shopp.example");
    assert!(project.attempt(&log, "1", 1).0.contains("this change adds it to .npmrc"));
}

#[test]
fn a_job_that_broke_off_is_not_excused_by_history() {
    for line in ["curl: (6) Could not resolve host: pypi.org", "./test.sh: line 3:  411 Killed   pytest"] {
        let memory = Memory::new();
        let project = Project::new(&memory, &[]);
        project.flake(&failed_step(line), &step("ok"));
        project.change("README.md");
        let (verdict, passes) = project.attempt(&failed_step(line), "2", 1);
        assert!(!passes && verdict.starts_with("unknown") == line.contains("Killed"), "{verdict}");
    }
}

/// Passing tests of two modules, with `test_reserve` failing after the first `before` of them if there is one.
fn suite(cart: usize, tax: usize, fails_after: Option<usize>) -> String {
    let case = |module: &str, number| {
        format!("<testcase classname=\"tests.test_{module}\" name=\"test_{module}_{number}\"/>")
    };
    let mut cases: Vec<_> = (0..cart)
        .map(|number| case("cart", number))
        .chain((0..tax).map(|number| case("tax", number)))
        .collect();
    if let Some(before) = fails_after {
        let failed = failing(SOLD_OUT);
        cases.insert(
            before,
            failed[failed.find("<testcase").unwrap()..failed.find("</testsuite").unwrap()].to_owned(),
        );
    }
    format!("<testsuite>{}</testsuite>", cases.concat())
}

#[test]
fn far_fewer_tests_block_unless_the_diff_removes_them() {
    let definitions =
        |count| (0..count).map(|number| format!("def test_tax_{number}(): ...\n")).collect::<String>();
    let memory = Memory::new();
    let project = Project::new(&memory, &[("tests/test_tax.py", &definitions(16))]);
    memory.analyze(&suite(4, 16, None), "1 main c1");
    let skipped = suite(4, 16, None).replace(
        "/><testcase classname=\"tests.test_tax\"",
        "><skipped/></testcase><testcase classname=\"tests.test_tax\"",
    );

    project.change("tests/test_tax.py");
    for report in [suite(4, 0, None), skipped] {
        let ran = project.gate(&report, "");
        assert!(ran.code == 1 && ran.stdout.contains("only 4 of 20 tests ran"), "{ran:?}");
    }
    assert_eq!(project.gate(&suite(4, 12, None), "").code, 0);
    project.git.write("tests/test_tax.py", &definitions(1)).commit("Drop some tests");
    assert_eq!(project.gate(&suite(4, 1, None), "").code, 0);
    project.git.git(&["rm", "tests/test_tax.py"]);
    project.git.commit("Drop the rest");
    assert_eq!([suite(4, 0, None), suite(1, 0, None)].map(|report| project.gate(&report, "").code), [0, 1]);
}

#[test]
fn a_report_that_ends_at_an_excused_failure_is_not_excused() {
    let memory = Memory::new();
    let project = Project::new(&memory, &[]);
    memory.analyze(&suite(4, 16, Some(20)).replace("failure", "system-out"), "1 main c1");
    // The base branch stops early too, so its latest run is no measure.
    memory.analyze(&suite(4, 12, Some(16)), "2 main c2");
    project.change("README.md");
    let (verdict, passes) = project.attempt(&suite(4, 12, Some(16)), "3", 1);
    assert!(verdict.starts_with("unknown") && verdict.contains("17 of 21") && !passes, "{verdict}");
    let (verdict, passes) = project.attempt(&suite(4, 16, Some(16)), "4", 1);
    assert!(verdict.starts_with("broken_on_base") && passes, "{verdict}");
}

#[test]
fn a_missing_report_or_a_log_without_a_verdict_does_not_pass_the_gate() {
    let memory = Memory::new();
    let project = Project::new(&memory, &[]);
    project
        .git
        .write("cart.xml", &suite(4, 0, None))
        .write("tax.xml", &suite(0, 16, None))
        .write("e2e.log", "starting\n");
    memory.run("analyze cart.xml tax.xml --run-id 1 --branch main --commit c1");
    project.change("README.md");
    let code = |inputs: &str| memory.run(&format!("gate {inputs} --baseline-ref main")).code;
    assert_eq!(["cart.xml tax.xml", "cart.xml"].map(code), [0, 1]);
    project.git.write("lint.log", &step("ok"));
    assert_eq!(["lint.log", "lint.log e2e.log"].map(code), [0, 1]);
}

#[test]
fn a_quarantine_and_a_configuration_are_read_in_any_letter_case() {
    let memory = Memory::new();
    let red = failing(SOLD_OUT);
    let fingerprint = memory.analyze(&red, "1 other c1")["failure"]["failed_tests"][0]["fingerprint"].take();
    let quarantine = format!(
        "VERSION: 1\nQuarantine:\n- {{Test: test_reserve, FINGERPRINT: {}, Owner: Ana, Expires: 9999-01-01}}\n",
        fingerprint.as_str().unwrap().to_uppercase()
    );
    let config = "Policy: {Severity_Overrides: {Default: {Test_Failure: CRITICAL}}}\nComponents: {'Tests/*': Stock}\n\
        Trust: {Source_Class: Fork_PR}\nRedact: TRUE\n";
    let project = Project::new(&memory, &[(".hound/quarantine.yml", &quarantine), (".hound.yml", config)]);
    assert_eq!(project.gate(&red, "").json()["excused"][0]["excused_by"], "quarantine");
    let report = memory.analyze(&red, "2 other c2");
    assert_eq!(
        [&report["triage"]["severity"], &report["meta"]["trust"]["source_class"]],
        ["critical", "fork_pr"]
    );
    assert_eq!(memory.run("config show --json").json()["components"], json!({"Tests/*": "Stock"}));
}
