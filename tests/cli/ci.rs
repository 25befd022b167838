//! `hound ci` on files: what it prints and writes, and how it exits.

mod base;
mod comment;
mod fetch;
pub mod forge;
mod leg;
mod status;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::memory::junit;
use crate::repository::Repository;
use crate::support::{GREEN_LOG, RED_LOG, Ran, Sandbox};
use forge::{Forge, HEAD, token};

const OTHER_LOG: &str = "cc -c src/tax.c -o tax.o\nsrc/tax.c:7:1: error: unknown type name 'rate'\n";
const HOSTILE_LOG: &str = "\
src/cart.c:41:12: error: 100% @all #1 https://evil.example <img src=x> ``` ##[error]live ::stop-commands::x %0A::warning::y
/close
::add-mask::z
";

/// A job of pull or merge request 12, in run 100.
struct Job {
    sandbox: Sandbox,
    variables: Vec<(&'static str, String)>,
}

impl Job {
    fn github() -> Self {
        let job = Self::new()
            .with("GITHUB_ACTIONS", "true")
            .with("GITHUB_REPOSITORY", "shop/cart")
            .with("GITHUB_WORKFLOW", "CI")
            .with("GITHUB_JOB", "test")
            .with("GITHUB_RUN_ID", "100")
            .with("GITHUB_RUN_ATTEMPT", "1")
            .with("GITHUB_BASE_REF", "main")
            .with("GITHUB_EVENT_PATH", "event")
            .with("GITHUB_STEP_SUMMARY", "summary")
            .with("GITHUB_OUTPUT", "outputs");
        job.event("pull_request", &pull_request(HEAD, 7))
    }

    fn gitlab() -> Self {
        Self::new()
            .with("GITLAB_CI", "true")
            .with("CI_PROJECT_ID", "7")
            .with("CI_PIPELINE_ID", "100")
            .with("CI_JOB_ID", "9")
            .with("CI_JOB_NAME", "test")
            .with("CI_COMMIT_SHA", HEAD)
            .with("CI_MERGE_REQUEST_IID", "12")
    }

    fn on(forge: &Forge) -> Self {
        if forge.is_gitlab { Self::gitlab() } else { Self::github() }.configured_for(forge)
    }

    /// Outside CI.
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("red.log", RED_LOG).write("other.log", OTHER_LOG).write("green.log", GREEN_LOG);
        Self { sandbox, variables: Vec::new() }
    }

    fn configured_for(self, forge: &Forge) -> Self {
        let (address, secret) =
            if forge.is_gitlab { ("GITLAB_URL", "GITLAB_TOKEN") } else { ("GH_API_BASE", "GH_TOKEN") };
        self.with(address, &forge.api.url()).with(secret, &token())
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    fn event(self, name: &str, payload: &Value) -> Self {
        self.sandbox.write("event", payload.to_string());
        self.with("GITHUB_EVENT_NAME", name)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.command(args);
        command.envs(self.variables.iter().cloned());
        command
    }

    fn ci(&self, args: &[&str]) -> Ran {
        Ran::of(self.command(&[&["ci", "--no-dedup"], args].concat()), b"")
    }

    /// Empty if it was not written.
    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.sandbox.path(name)).unwrap_or_default()
    }

    fn report(&self) -> Value {
        let outputs = self.file("outputs");
        serde_json::from_str(
            &self.file(outputs.lines().find_map(|line| line.strip_prefix("report=")).unwrap()),
        )
        .unwrap()
    }
}

fn pull_request(commit: &str, head_repository: u64) -> Value {
    json!({"pull_request": {"number": 12, "head": {"sha": commit, "repo": {"id": head_repository}}, "base": {"repo": {"id": 7}}}})
}

/// The lines that GitHub's runner would obey.
fn commands(ran: &Ran) -> Vec<&str> {
    let lines = ran.stdout.lines().chain(ran.stderr.lines());
    lines.filter(|line| line.trim_start().starts_with("::") || line.contains("##[")).collect()
}

/// A run of backticks is closed by the next run of the same length.
fn outside_code(page: &str) -> String {
    let (mut outside, mut open, mut rest) = (String::new(), 0, page);
    while let Some(at) = rest.find('`') {
        let length = rest[at..].len() - rest[at..].trim_start_matches('`').len();
        if open == 0 {
            outside += &rest[..at];
        }
        open = if open == 0 {
            length
        } else if open == length {
            0
        } else {
            open
        };
        rest = &rest[at + length..];
    }
    outside + rest
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

#[test]
fn a_failure_is_annotated_summarised_and_output_and_exits_0() {
    let job = Job::github();
    let ran = job.ci(&["red.log"]);
    assert_eq!((ran.code, commands(&ran).len()), (0, 1), "{ran:?}");
    assert_has(
        commands(&ran)[0],
        &["::error file=src/cart.c,line=41,col=12,title=", "'discount' undeclared"],
    );
    assert!(
        job.file("summary")
            .starts_with("# Fix 1 failure\n\n## `compilation_error`: `src/cart.c:41`: 'discount' undeclared")
    );
    let outputs = job.file("outputs");
    let names: Vec<_> = outputs.lines().map(|line| line.split_once('=').unwrap().0).collect();
    assert_eq!(names.join(" "), "report ticket severity kind stage dedup_key verdict retry_advised");
    assert_eq!(job.report()["failure"]["line"], 3);
    assert_eq!(job.ci(&["red.log", "--fail"]).code, 1);
}

#[test]
fn a_green_run_is_quiet() {
    let job = Job::github();
    let ran = job.ci(&["green.log", "--fail"]);
    assert_eq!((ran.code, &*ran.stdout, &*ran.stderr, &*job.file("summary")), (0, "", "", ""));
    assert_has(&job.file("outputs"), &["kind=none\n"]);
}

#[test]
fn input_that_cannot_be_read_is_not_green() {
    let job = Job::github();
    job.ci(&["green.log", "absent.log"]).assert_fails(2, "absent.log");
    assert_has(&job.file("summary"), &["## Not explained", "absent.log"]);
    job.ci(&["red.log", "absent.log"]).assert_fails(0, "absent.log");
    Job::new().ci(&[]).assert_fails(2, "name a log");
}

#[test]
fn annotations_name_only_files_of_the_checkout() {
    for (printed, expected) in [
        ("./src/a,b.c", Some("src/a%2Cb.c")),
        ("/home/runner/work/cart/cart/src/a.c", Some("src/a.c")),
        ("/opt/other/a.c", None),
        ("../a.c", None),
    ] {
        let job = Job::github();
        job.sandbox.write("a.log", format!("{printed}:4:1: error: unknown type name 'rate'\n"));
        let ran = job.ci(&["a.log"]);
        let file =
            commands(&ran)[0].strip_prefix("::error file=").map(|rest| rest.split(',').next().unwrap());
        assert_eq!(file, expected, "{ran:?}");
    }
    let job = Job::github();
    job.sandbox.write("lib/src/cart.c", "");
    let mut command = job.command(&["ci", "../red.log"]);
    command.current_dir(job.sandbox.path("lib")).env("GITHUB_WORKSPACE", job.sandbox.path(""));
    assert_has(&Ran::of(command, b"").stdout, &["::error file=lib/src/cart.c,line=41"]);
}

#[test]
fn the_platforms_limits_hold_and_what_is_left_out_is_named() {
    let job = Job::github();
    for name in "abcdefghijkl".chars() {
        let log = format!("src/{name}.c:7:1: error: unknown type name '{name}_t' {}\n", "ü ".repeat(5000));
        job.sandbox.write(&format!("logs/{name}.log"), log);
    }
    job.sandbox.write("summary", "x".repeat((1 << 20) - 9000));
    let ran = job.ci(&["logs"]);
    let commands = commands(&ran);
    assert_eq!((commands.len(), commands[10]), (11, "::notice::See the job summary for 2 more failures."));
    assert!(commands.iter().all(|command| command.chars().count() < 4096));
    let summary = job.file("summary");
    assert!(summary.len() <= 1 << 20 && summary.contains("\n## ") && summary.contains("No room is left"));
}

#[test]
fn a_log_stays_text_and_secrets_stay_out_everywhere() {
    for forge in [Forge::github(), Forge::gitlab()] {
        let secret = ["deploy", "8fKq2LmZ", "x7"].join("_");
        let job = Job::on(&forge).with("DEPLOY_PASSWORD", &secret);
        let name = "##[error]@team.log";
        job.sandbox.write(name, HOSTILE_LOG.replace("100%", &format!("100% {secret}")));
        let ran = job.ci(&[name, "--comment"]);
        assert_eq!((ran.code, commands(&ran).len()), (0, usize::from(!forge.is_gitlab)), "{ran:?}");
        assert!(
            commands(&ran).iter().all(|it| !it.contains("##[") && it.contains("%250A::warning")),
            "{ran:?}"
        );
        assert_has(&forge.comment(), &["@all"]);
        for page in [job.file("summary"), forge.comment()] {
            let outside = outside_code(&page);
            assert!(["@", "#1", "evil", "<img"].iter().all(|live| !outside.contains(live)), "{page}");
            assert!(page.lines().all(|line| !line.trim_start().starts_with('/')), "{page}");
            assert!(!page.contains(&secret) && !ran.stdout.contains(&secret), "{page}");
        }
    }
}

#[test]
fn a_fork_gets_a_note_instead_of_a_comment_and_dependabot_one_if_its_token_may_write() {
    let forge = Forge::github();
    let fork = Job::on(&forge).event("pull_request", &pull_request(HEAD, 8));
    let ran = fork.ci(&["red.log", "--comment"]);
    ran.assert_fails(0, "note: no comment: a job that a fork started is read-only");
    assert_has(&(ran.stdout + &fork.file("summary")), &["::error file=src/cart.c", "## "]);
    assert!(forge.api.received().is_empty());

    let job = Job::on(&forge).with("GITHUB_ACTOR", "dependabot[bot]");
    forge.state().read_only = true;
    job.ci(&["red.log", "--comment"]).assert_fails(0, "note: no comment: the token is read-only");
    forge.state().read_only = false;
    job.ci(&["red.log", "--comment"]);
    assert_has(&forge.comment(), &["'discount' undeclared"]);
    assert_eq!(job.report()["meta"]["trust"]["source_class"], "fork_pr");
}

#[test]
fn a_run_that_awaits_approval_is_no_error() {
    let forge = Forge::github();
    let run = forge.run(50, json!("action_required"), &[]);
    Job::on(&forge)
        .event("workflow_run", &json!({"workflow_run": run}))
        .ci(&["--comment"])
        .assert_fails(0, "awaits approval");
    assert_eq!(forge.writes(), 0);
}

#[test]
fn the_comment_leads_with_the_decision_and_folds_what_is_excused() {
    let (forge, repository) = (Forge::github(), json!({"id": 7}));
    let names: Vec<_> = (0..40).map(|number| format!("test ({number})")).collect();
    let third = OTHER_LOG.replace("rate", "price");
    let log = |number: usize| [OTHER_LOG, RED_LOG, &third][number % 3];
    let jobs = |first: u64| {
        names
            .iter()
            .enumerate()
            .map(|(number, name)| (first + number as u64, name.as_str(), json!("failure"), log(number)))
            .collect::<Vec<_>>()
    };
    let mut on_base = forge.run(40, json!("failure"), &jobs(100).into_iter().step_by(3).collect::<Vec<_>>());
    (on_base["head_branch"], on_base["head_sha"], on_base["pull_requests"]) =
        (json!("release"), json!("0".repeat(40)), json!([]));
    forge.put("/actions/runs/40", on_base.clone());
    let mut job = Job::on(&forge);
    for run in [on_base, forge.run(50, json!("failure"), &jobs(200))] {
        job = job.event("workflow_run", &json!({"workflow_run": run, "repository": repository}));
        Ran::of(job.command(&["ci", "--comment"]), b"");
    }
    let comment = forge.comment();
    let (open, folded) = comment.split_once("<details>").unwrap();
    assert!(
        open.starts_with("## Fix 2 failures\n\nHound: 3 causes in 40 jobs")
            && open.lines().filter(|line| !line.is_empty()).count() <= 20,
        "{comment}"
    );
    assert_has(
        folded,
        &[
            "<summary>Not yours (14 jobs): <code>src/tax.c:7",
            "`broken_on_base`",
            "**Grounds:** [`run 40`](https://forge.example/job/100)",
        ],
    );
    assert_has(&job.file("summary"), &["# Fix 2 failures", "<details><summary>Not yours (14 jobs)"]);
}

#[test]
fn gitlab_gets_a_code_quality_file_even_when_green() {
    let job = Job::gitlab();
    let issues =
        || serde_json::from_str::<Value>(&job.file("hound-output/gl-code-quality-report.json")).unwrap();
    assert_has(&job.ci(&["red.log"]).stdout, &["'discount' undeclared"]);
    assert_eq!(issues()[0]["location"], json!({"path": "src/cart.c", "lines": {"begin": 41}}));
    assert_eq!((job.ci(&["green.log"]).code, issues()), (0, json!([])));
}

#[test]
fn a_policy_judges_the_same_inputs_against_the_base() {
    let forge = Forge::github();
    let job = Job::on(&forge);
    let git = Repository::init(&job.sandbox, "", &[]);
    git.write("gate.yml", "version: '1.0'\nrules: {new_failure: block}\n").commit("Start");
    git.branch("feature");
    git.write("passed.xml", &junit(&[("total", None)]));
    git.write("failed.xml", &junit(&[("total", Some("expected 100 but was 90"))])).commit("Change");

    let passed = job.ci(&["passed.xml", "--policy", "gate.yml", "-v"]);
    assert_eq!((passed.code, passed.stderr.matches("gather took").count()), (0, 1), "{passed:?}");
    assert_has(&job.file("summary"), &["gate: pass", "main"]);
    let blocked = Ran::of(job.command(&["ci", "failed.xml", "--policy", "gate.yml", "--comment"]), b"");
    assert_eq!(blocked.code, 1, "{blocked:?}");
    assert_has(
        &(job.file("summary") + &blocked.stdout + &forge.comment()),
        &["gate: block", "title=Gate", "### `gate`"],
    );

    let without_base = job.with("GITHUB_BASE_REF", "release").ci(&["failed.xml", "--policy", "gate.yml"]);
    without_base.assert_fails(2, "git fetch origin release");
    assert_has(&without_base.stdout, &["::error "]);
    Job::on(&forge).ci(&["--policy", "gate.yml"]).assert_fails(2, "--policy needs the test results");
}
