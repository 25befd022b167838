//! `hound why` and `hound insights backfill`, against a mock of each forge.

mod forge;

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::ci::forge::token;
use crate::repository::{Broken, Repository};
use crate::support::{Ran, Sandbox};
use forge::{Forge, Job, Run};

const LINT_LOG: &str = "cc -c src/tax.c -o tax.o\nsrc/tax.c:7:1: error: unknown type name 'rate'\nmake: *** [Makefile:3: tax.o] Error 1\n";

fn pytest_log(module: &str, line: u32, assertion: &str) -> String {
    format!(
        "============================= test session starts ==============================\ncollected 2 items\n\n\
         =================================== FAILURES ===================================\n\
         __________________________________ test_{module} __________________________________\n\n\
         E       {assertion}\n\ntests/test_{module}.py:{line}: AssertionError\n\
         =========================== short test summary info ============================\n\
         FAILED tests/test_{module}.py::test_{module} - {assertion}\n\
         ========================= 1 failed, 1 passed in 0.05s ==========================\n"
    )
}

fn flake_log() -> String {
    pytest_log("pay", 3, "assert 503 == 200")
}

fn job(name: String, log: Option<&str>) -> Job {
    Job {
        name,
        conclusion: if log.is_some() { "failure" } else { "success" },
        attempt: 1,
        log: log.map(str::to_owned),
        junit: None,
    }
}

/// A clone whose branch `feature` breaks `test_cart`, and the forge that it came from.
pub struct Scene<'a> {
    sandbox: &'a Sandbox,
    clone: Repository<'a>,
    forge: Forge,
    base: String,
    head: String,
}

impl<'a> Scene<'a> {
    fn new(sandbox: &'a Sandbox, is_gitlab: bool) -> Self {
        let clone = Repository::init(sandbox, "cart", &[]);
        clone.write("tests/test_pay.py", "def test_pay():\n    status = 503\n    assert status == 200\n");
        Broken::python_project(&clone);
        let base = clone.git(&["rev-parse", "HEAD"]);
        clone.branch("feature");
        let head = clone.replace("shop/tax.py", "20", "25").commit("Raise the tax");
        clone.git(&[
            "remote",
            "add",
            "origin",
            if is_gitlab { "git@gitlab.com:shop/cart.git" } else { "https://github.com/shop/cart" },
        ]);
        let forge = Forge::start(is_gitlab);
        forge.state().proposal = Some(head.clone());
        Self { sandbox, clone, forge, base, head }
    }

    /// Three workflows of twenty jobs. Forty fail: by the change, as on `main`, and by a flake that `main` has had.
    pub fn large(sandbox: &'a Sandbox, is_gitlab: bool) -> Self {
        let scene = Self::new(sandbox, is_gitlab);
        let (own, flake) = (pytest_log("cart", 8, "assert 125 == 120"), flake_log());
        let jobs = |name: &str, failed: usize, log: &str| -> Vec<_> {
            (0..20).map(|at| job(format!("{name} ({at})"), (at < failed).then_some(log))).collect()
        };
        let mut retried = jobs("e2e", 8, &flake);
        retried.extend(jobs("e2e", 0, "").into_iter().take(8).map(|job| Job { attempt: 2, ..job }));
        let mut unit = jobs("unit", 20, &own);
        unit[19].log = None;
        let commits = [
            ("main", "0".repeat(40), [jobs("unit", 0, ""), jobs("build", 0, ""), retried]),
            (
                "main",
                scene.base.clone(),
                [jobs("unit", 0, ""), jobs("build", 12, LINT_LOG), jobs("e2e", 0, "")],
            ),
            ("feature", scene.head.clone(), [unit, jobs("build", 12, LINT_LOG), jobs("e2e", 8, &flake)]),
        ];
        for (branch, commit, workflows) in commits {
            let workflows = if is_gitlab { vec![workflows.concat()] } else { workflows.into() };
            scene.forge.state().runs.extend((1..).zip(workflows).map(|(workflow, jobs)| Run {
                workflow,
                branch,
                commit: commit.clone(),
                jobs,
            }));
        }
        scene
    }

    fn add_run(&self, branch: &'static str, commit: &str, jobs: Vec<Job>) {
        self.forge.state().runs.push(Run { workflow: 1, branch, commit: commit.to_owned(), jobs });
    }

    /// With a `PATH` that has Git and the sandbox's `bin`, and so none of this machine's logins.
    fn without_login(&self, args: &[&str]) -> Command {
        let folders = std::env::var_os("PATH").unwrap();
        let git = std::env::split_paths(&folders)
            .map(|folder| folder.join("git"))
            .find(|git| git.is_file())
            .unwrap();
        self.sandbox.write("bin/.keep", "");
        let _ = std::os::unix::fs::symlink(git, self.sandbox.path("bin/git"));
        let mut command = self.clone.command(args);
        command
            .env("PATH", self.sandbox.path("bin"))
            .env(if self.forge.is_gitlab { "GITLAB_URL" } else { "GH_API_BASE" }, self.forge.api.url());
        command
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.without_login(args);
        command.env(if self.forge.is_gitlab { "GITLAB_TOKEN" } else { "GH_TOKEN" }, token());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(args), b"")
    }
}

#[test]
fn forty_failures_give_three_causes_with_their_verdicts_from_an_empty_store() {
    for is_gitlab in [false, true] {
        let sandbox = Sandbox::new();
        let scene = Scene::large(&sandbox, is_gitlab);
        scene.forge.state().limited = Some(4);
        scene.forge.state().checks = vec![("coverage", "failure"), ("preview", "pending")];
        let ran = scene.run(&["why", "--format", "json"]);
        let (answer, requests) = (ran.json(), scene.forge.requests());
        let causes = answer["causes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|cause| (&cause["verdict"], cause["jobs"].as_array().unwrap().len()));
        assert_eq!(
            json!(causes.collect::<Vec<_>>()),
            json!([["new", 19], ["flaky", 8], ["broken_on_base", 12]]),
            "{:#}",
            answer["causes"]
        );
        assert!(ran.code == 1 && requests.len() <= 100, "{} requests: {requests:#?}", requests.len());
        assert!(ran.stderr.contains("waits for 1 s"), "{}", ran.stderr);
        assert_eq!(answer["causes"][0]["suspect"]["commit"], scene.head);
        let names = |list: &Value| {
            list.as_array().unwrap().iter().map(|item| item["name"].clone()).collect::<Value>()
        };
        assert_eq!(
            (names(&answer["unread"]), names(&answer["running"])),
            (json!(["coverage", "unit (19)"]), json!(["preview"]))
        );

        let text = scene.run(&["why"]).stdout;
        assert!(
            text.starts_with("Fix 1 failure, and rerun 8 jobs\nshop/cart ") && text.lines().count() <= 45,
            "{text}"
        );
        assert!(text.contains("not read  unit (19): its log "), "{text}");
        assert!(
            scene.forge.requests().len() - requests.len() <= requests.len() - 20,
            "the base's logs are fetched once"
        );
    }
}

#[test]
fn it_takes_a_number_a_branch_or_a_url_and_tells_the_three_ends_apart() {
    for is_gitlab in [false, true] {
        let sandbox = Sandbox::new();
        let scene = Scene::new(&sandbox, is_gitlab);
        assert!(matches!(scene.run(&["why"]), Ran { code: 2, stdout, .. } if stdout.contains("no run yet")));
        scene.add_run("main", &scene.base, vec![job("unit".into(), None)]);
        scene.add_run("feature", &scene.head, vec![job("unit".into(), Some(LINT_LOG))]);
        scene.add_run("other", &"1".repeat(40), vec![Job { conclusion: "", ..job("unit".into(), None) }]);
        let pages = match is_gitlab {
            true => [
                "https://gitlab.com/shop/cart/-/merge_requests/12/diffs",
                "https://gitlab.com/shop/cart/-/pipelines/2",
            ],
            false => {
                ["https://github.com/shop/cart/pull/12/checks", "https://github.com/shop/cart/actions/runs/2"]
            }
        };
        for (subject, code, said) in [
            ("12", 1, "Fix 1"),
            ("#12", 1, "Fix 1"),
            ("feature", 1, "Fix 1"),
            (pages[0], 1, "Fix 1"),
            (pages[1], 1, "Fix 1"),
            ("main", 0, "Passed"),
            ("other", 2, "No job has failed so far"),
        ] {
            let ran = scene.run(&["why", subject]);
            assert!(ran.code == code && ran.stdout.starts_with(said), "{subject}: {ran:#?}");
        }
        scene.run(&["why", "13"]).assert_fails(2, "has no such pull request");
        scene.forge.state().proposal = None;
        assert!(scene.run(&["why"]).stdout.contains("branch feature at "));
    }
}

#[test]
fn it_uses_the_login_of_gh_or_glab_and_gives_no_other_host_a_token() {
    let sandbox = Sandbox::new();
    let scene = Scene::new(&sandbox, false);
    scene.add_run("feature", &scene.head, vec![job("unit".into(), None)]);
    let why = |scene: &Scene| Ran::of(scene.without_login(&["why"]), b"");
    why(&scene).assert_fails(2, "run `gh auth login --hostname github.com`");
    sandbox.write(
        "bin/gh",
        format!(
            "#!/bin/sh\n[ \"$*\" = 'auth token --hostname github.com' ] && echo {} || echo \"$GH_TOKEN\"\n",
            token()
        ),
    );
    fs::set_permissions(sandbox.path("bin/gh"), fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(why(&scene).code, 0);
    scene.clone.git(&["remote", "set-url", "origin", "https://git.example/shop/cart.git"]);
    scene.run(&["why"]).assert_fails(2, "there is no login for git.example");

    let sandbox = Sandbox::new();
    let scene = Scene::new(&sandbox, true);
    scene.add_run("feature", &scene.head, vec![job("unit".into(), None)]);
    why(&scene).assert_fails(2, "run `glab auth login --hostname gitlab.com`");
    sandbox.write(
        ".config/glab-cli/config.yml",
        format!("hosts:\n  gitlab.com:\n    token: !!null {}\n    is_oauth2: \"true\"\n", token()),
    );
    assert_eq!(why(&scene).code, 0);
    assert!(scene.forge.api.received().last().unwrap().header("authorization").is_some());
}

#[test]
fn watching_ends_with_the_first_job_that_fails() {
    let sandbox = Sandbox::new();
    let scene = Scene::new(&sandbox, false);
    scene.add_run(
        "feature",
        &scene.head,
        ["build", "unit"].map(|name| Job { conclusion: "", ..job(name.into(), Some(LINT_LOG)) }).into(),
    );
    let mut watch =
        scene.command(&["why", "--watch"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(
        BufReader::new(watch.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap(),
        "waiting: 0 of 2 jobs ended"
    );
    scene.forge.state().runs[0].jobs[0].conclusion = "failure";
    let output = watch.wait_with_output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.code() == Some(1)
            && text.contains("unknown type name")
            && text.contains("running   unit"),
        "{text}"
    );
}

fn junit(has_failed: bool) -> Option<String> {
    let failure =
        if has_failed { r#"<failure message="assert 503 == 200">assert 503 == 200</failure>"# } else { "" };
    Some(format!(
        r#"<testsuite name="pytest"><testcase classname="tests.test_pay" name="test_pay" time="0.2">{failure}</testcase></testsuite>"#
    ))
}

#[test]
fn a_report_among_the_artifacts_explains_a_job_whose_log_has_expired() {
    for is_gitlab in [false, true] {
        let sandbox = Sandbox::new();
        let scene = Scene::new(&sandbox, is_gitlab);
        let failed = Job { log: None, junit: junit(true), ..job("unit (3.12)".into(), Some("")) };
        scene.add_run(
            "feature",
            &scene.head,
            vec![Job { junit: junit(false), ..job("unit (3.11)".into(), None) }, failed],
        );
        let answer = scene.run(&["why", "--format", "json"]).json();
        assert_eq!((&answer["count"], &answer["unread"]), (&json!(1), &json!([])), "{answer:#}");
        let report = &answer["runs"][0]["analysis"];
        assert_eq!(
            json!([report["failure"]["failed_tests"][0]["name"], report["context"]["run"]["job_name"]]),
            json!(["test_pay", "unit (3.12)"])
        );
    }
}

#[test]
fn a_backfill_resumes_adds_nothing_twice_and_leads_to_the_quarantine() {
    for is_gitlab in [false, true] {
        let sandbox = Sandbox::new();
        let scene = Scene::new(&sandbox, is_gitlab);
        for number in 0..18 {
            let passed = Job { junit: junit(false), ..job("unit".into(), None) };
            let failed = Job { junit: junit(true), ..job("unit".into(), Some(&flake_log())) };
            scene.add_run(
                "main",
                &format!("{number:040}"),
                if number % 6 == 0 { vec![failed, Job { attempt: 2, ..passed }] } else { vec![passed] },
            );
        }
        scene.forge.state().broken_from = Some(25);
        scene.run(&["insights", "backfill"]).assert_fails(2, "running it again goes on");
        scene.forge.state().broken_from = None;
        scene.forge.state().limited = Some(30);
        let resumed = scene.run(&["insights", "backfill"]);
        assert!(
            resumed.code == 0
                && resumed.stdout.starts_with("added ")
                && resumed.stderr.contains("read 18 of 18 runs"),
            "{resumed:#?}"
        );
        let (before, requests) =
            (scene.run(&["state", "export"]).stdout.lines().count(), scene.forge.requests().len());
        assert!(scene.run(&["insights", "backfill"]).stdout.starts_with("nothing to add"));
        assert_eq!(scene.run(&["state", "export"]).stdout.lines().count(), before);
        assert!(
            scene.forge.requests()[requests..]
                .iter()
                .all(|path| !["logs", "trace", "zip"].iter().any(|end| path.ends_with(end)))
        );

        let flakes = scene.run(&["quarantine", "suggest", "--json"]).json();
        assert_eq!((flakes.as_array().unwrap().len(), &flakes[0]["red_runs"]), (1, &json!(3)), "{flakes:#}");
        assert_eq!(scene.run(&["insights", "stats", "test_pay", "--json"]).json()["passed"], 18);
        assert_eq!(scene.run(&["quarantine", "add", "test_pay", "--owner", "@shop/qa"]).code, 0);
        scene.add_run("feature", &scene.head, vec![job("unit".into(), Some(&flake_log()))]);
        let text = scene.run(&["why"]).stdout;
        assert!(
            text.starts_with("Rerun 1 job: nothing here is yours")
                && text.contains("quarantined by @shop/qa"),
            "{text}"
        );
    }
}

#[test]
fn a_job_recovers_the_base_run_that_its_cache_lost() {
    let sandbox = Sandbox::new();
    let scene = Scene::new(&sandbox, false);
    scene.add_run(
        "main",
        &scene.base,
        vec![job("build (linux)".into(), Some(LINT_LOG)), job("build (macos)".into(), None)],
    );
    scene.add_run("feature", &scene.head, vec![Job { conclusion: "", ..job("build (linux)".into(), None) }]);
    sandbox.write("build.log", LINT_LOG);
    let verdict = |flags: &[&str]| {
        let mut command = scene.command(&[&["ci", "../build.log"], flags].concat());
        let job = [
            ("ACTIONS", "true"),
            ("REPOSITORY", "shop/cart"),
            ("WORKFLOW", "CI"),
            ("JOB", "build"),
            ("RUN_ID", "2"),
            ("HEAD_REF", "feature"),
            ("BASE_REF", "main"),
            ("SHA", &scene.head),
        ];
        command
            .envs(job.map(|(name, value)| (format!("GITHUB_{name}"), value)))
            .env("RUNNER_NAME", "runner 2000")
            .env("HOUND_LEG", "linux");
        Ran::of(command, b"");
        scene.clone.last_report()["triage"]["verdict"].take()
    };
    assert_eq!((verdict(&[]), verdict(&["--backfill"])), (json!("unknown"), json!("broken_on_base")));
}

#[test]
fn a_runs_name_does_not_split_its_workflows_history() {
    let sandbox = Sandbox::new();
    let scene = Scene::large(&sandbox, false);
    let answer = scene.run(&["why", "--format", "json"]).json();
    assert_eq!(answer["runs"][0]["analysis"]["context"]["run"]["workflow"], "Workflow 1");
}

#[test]
#[cfg(feature = "mcp")]
fn an_agent_gets_the_same_answer_and_nobody_a_secret() {
    use crate::mcp::{call, initialize};

    let sandbox = Sandbox::new();
    let scene = Scene::new(&sandbox, false);
    let secret = ["ghp", "Zq81xKd07mVb45Tt2Zq81xKd07mVb45Tt2ab"].join("_");
    let log = LINT_LOG.replace("'rate'", &format!("{secret} {}", token()));
    scene.add_run("feature", &scene.head, vec![job(format!("unit {secret}"), Some(&log))]);
    let messages = [
        initialize("2025-06-18"),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        call(2, "why", json!({})),
    ];
    let served =
        Ran::of(scene.command(&["mcp"]), messages.map(|message| format!("{message}\n")).concat().as_bytes());
    let answer: Value = serde_json::from_str(served.stdout.lines().last().unwrap()).unwrap();
    assert_eq!(answer["result"]["structuredContent"]["decision"], "Fix 1 failure", "{served:#?}");

    let printed = ["text", "json", "markdown", "html"]
        .map(|format| scene.run(&["why", "--format", format]))
        .into_iter()
        .chain([served]);
    let stored = sandbox
        .files()
        .into_iter()
        .map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned());
    for text in printed.map(|ran| ran.stdout + &ran.stderr).chain(stored) {
        assert!(!text.contains(&secret) && !text.contains(&token()), "{text}");
    }
}
