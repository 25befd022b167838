//! `hound verify`, on real repositories with commands that really fail.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::repository::{Broken, Repository};
use crate::support::{Ran, Sandbox};

/// Prints a compiler's error once the file `state` says so.
const CHECK: &str =
    "if grep -q broken state; then echo \"$PWD/cart2.c:4:1: error: 'discount' undeclared\"; exit 1; fi
if grep -q other state; then echo \"tax.c:9:1: error: expected ';'\"; exit 1; fi";

/// A stored run, and the checkout that it is about.
struct Case<'a> {
    sandbox: &'a Sandbox,
    directory: PathBuf,
    report: PathBuf,
}

impl<'a> Case<'a> {
    fn of(sandbox: &'a Sandbox, repository: &Repository) -> Self {
        let envelope = Ran::of(repository.hound(&["--format", "json"]), b"").json();
        fs::create_dir_all(sandbox.path("scratch")).unwrap();
        Self {
            sandbox,
            directory: repository.root.clone(),
            report: envelope["runs"][0]["report"].as_str().unwrap().into(),
        }
    }

    fn command(&self, flags: &[&str], script: &str) -> Command {
        let mut command = self.sandbox.command(&["verify"]);
        command.arg(&self.report).args(flags).args(["--", "sh", "-c", script]).current_dir(&self.directory);
        // The compilers are found as they are for the tests themselves.
        command.envs(std::env::vars_os().filter(|(name, _)| {
            ["PATH", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "CARGO_HOME"].iter().any(|it| name == it)
        }));
        command.env("OUT", self.sandbox.path("")).env("TMPDIR", self.sandbox.path("scratch"));
        command
    }

    /// Checks the exit code, and that nothing is left behind.
    #[track_caller]
    fn verify(&self, flags: &[&str], script: &str, outcome: &str) -> Value {
        let before = files(&self.directory);
        let ran = Ran::of(self.command(&[&["--json", "--repeat", "2"], flags].concat(), script), b"");
        let result = ran.json();
        assert_eq!(
            (&result["outcome"], ran.code),
            (&json!(outcome), i32::from(outcome != "confirmed")),
            "{ran:#?}"
        );
        assert!(before == files(&self.directory) && self.is_tidy());
        assert_eq!(self.stored()["verification"], result);
        result
    }

    fn stored(&self) -> Value {
        serde_json::from_slice(&fs::read(&self.report).unwrap()).unwrap()
    }

    fn is_tidy(&self) -> bool {
        fs::read_dir(self.sandbox.path("scratch")).unwrap().next().is_none()
    }
}

/// Everything under a folder, `.git` included.
fn files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            all.extend(files(&path));
        }
        all.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    all
}

/// The first state is on `main`, the others on a branch. Nothing links the failure to a commit.
fn history<'a>(sandbox: &'a Sandbox, states: &[&str]) -> (Repository<'a>, Vec<String>) {
    let repository = Repository::init(sandbox, "shop", &[]);
    let commit = |(at, state): (usize, &&str)| {
        if at == 1 {
            repository.branch("feature");
        }
        repository.write("state", state).write("part/count", &at.to_string()).commit(&format!("Step {at}"))
    };
    let commits = states.iter().enumerate().map(commit).collect();
    repository.fail(CHECK);
    (repository, commits)
}

#[test]
fn the_culprit_in_the_middle_of_the_branch_is_confirmed_in_rust_and_c() {
    assert_confirms(&Sandbox::new(), Broken::rust);
    assert_confirms(&Sandbox::new(), Broken::c);
}

#[test]
#[ignore = "needs Python 3; .ci/run runs it"]
fn the_culprit_in_the_middle_of_the_branch_is_confirmed_in_python() {
    assert_confirms(&Sandbox::new(), Broken::python);
}

fn assert_confirms<'a>(sandbox: &'a Sandbox, break_it: fn(Repository<'a>) -> Broken<'a>) {
    let Broken { repository, culprit, command } = break_it(Repository::init(sandbox, "shop", &[]));
    let case = Case::of(sandbox, &repository);
    let result = case.verify(&[], command, "confirmed");
    let runs = |it: &Value| (it["summary"].clone(), it["results"].clone());
    let mut trials: Vec<_> = result["trials"].as_array().unwrap().iter().map(runs).collect();
    trials.sort_by_key(|(summary, _)| summary.to_string());
    let (fails, passes) = (["same_failure"; 2], ["passed"; 2]);
    assert_eq!(
        json!(trials),
        json!([["Announce it", fails], ["Break it", fails], ["Prepare", passes], ["Start the shop", passes]])
    );
    assert_eq!(result["culprit"], culprit);

    assert_eq!(case.stored()["triage"]["verdict"], "new");
    let view = sandbox.run(&["report", case.report.to_str().unwrap()]).stdout;
    assert!(view.contains(&format!("culprit   {} \"Break it\"", &culprit[..7])), "{view}");
    for name in ["report.md", "ticket.md"] {
        let page = fs::read_to_string(case.report.with_file_name(name)).unwrap();
        assert!(page.contains("**Proof:** confirmed"), "{page}");
    }
}

#[test]
fn the_advice_leads_to_the_suspect_until_it_is_cleared() {
    let sandbox = Sandbox::new();
    let Broken { repository, culprit, .. } = Broken::rust(Repository::init(&sandbox, "shop", &[]));
    let case = Case::of(&sandbox, &repository);
    let stored = case.stored();
    let line = &stored["context"]["suspects"][0]["location"]["line"];
    let advice = format!("Start at src/cart.rs:{line}, which {} changed: mend the code", &culprit[..7]);
    assert!(stored["root_cause"]["fix_suggestion"].as_str().unwrap().starts_with(&advice), "{stored:#}");
    for format in ["text", "digest"] {
        let view = sandbox.run(&["report", case.report.to_str().unwrap(), "--format", format]).stdout;
        assert!(view.contains(&advice), "{view}");
    }
    let log = repository.root.join(stored["meta"]["log_file"].as_str().unwrap());
    case.verify(&[], &format!("cat '{}'; exit 1", log.display()), "broken_on_base");
    assert_eq!(case.stored()["root_cause"]["fix_suggestion"], stored["failure"]["fix"]);
}

#[test]
fn without_a_name_the_latest_run_is_verified() {
    let sandbox = Sandbox::new();
    let (repository, _) = history(&sandbox, &["fine", "broken"]);
    let case = Case::of(&sandbox, &repository);
    let mut command = sandbox.command(&["verify", "--repeat", "2", "--output-dir"]);
    command.arg(case.report.ancestors().nth(2).unwrap()).args(["--", "sh", "-c", CHECK]);
    command.current_dir(&case.directory).env("PATH", std::env::var_os("PATH").unwrap());
    Ran::of(command, b"").assert_fails(0, "note: verifying run-");
    assert_eq!(case.stored()["verification"]["outcome"], "confirmed");
}

#[test]
fn without_a_suspect_the_range_is_bisected_past_other_failures() {
    let sandbox = Sandbox::new();
    let (repository, commits) =
        history(&sandbox, &["ok", "ok", "other", "other", "ok", "broken", "other", "broken"]);
    let case = Case::of(&sandbox, &repository);
    assert_eq!(case.stored()["context"]["suspects"], json!([]));
    assert_eq!(case.verify(&[], CHECK, "confirmed")["culprit"], commits[5]);
    assert_eq!(case.stored()["context"]["suspects"][0]["commit"], commits[5]);

    let ran = Ran::of(case.command(&[], CHECK), b"");
    let answer = "\"Step 5\" failed in the same way 3 times, and its parent passed 3 times\n";
    assert!(ran.stdout.starts_with(&format!("confirmed: {} {answer}", &commits[5][..7])), "{ran:?}");
    assert!(ran.stderr.contains("running on"), "{ran:?}");
}

#[test]
fn a_suspect_that_is_cleared_gives_way_to_the_culprit() {
    let sandbox = Sandbox::new();
    let repository = Repository::init(&sandbox, "shop", &[]);
    repository.write("state", "ok").write("cart2.c", "\n\n\nint a;\n").commit("Start");
    repository.branch("feature");
    let culprit = repository.write("state", "broken").commit("Break it");
    let innocent = repository.write("cart2.c", "\n\n\nint b;\n").commit("Rename");
    repository.fail(CHECK);
    let case = Case::of(&sandbox, &repository);
    assert_eq!(case.stored()["context"]["suspects"][0]["commit"], innocent);
    case.verify(&[], CHECK, "confirmed");
    let expected = json!([{"commit": culprit, "summary": "Break it", "reasons": ["brought the failure in"], "confidence": "high",
        "location": {"file": "state", "repo_path": "state", "line": 1, "column": null}}]);
    assert_eq!(case.stored()["context"]["suspects"], expected);

    let mut mistyped = sandbox.command(&["verify", case.report.to_str().unwrap(), "--", "./absent"]);
    mistyped.current_dir(&repository.root).env("PATH", env!("PATH"));
    Ran::of(mistyped, b"").assert_fails(2, "cannot start ./absent");
    assert_eq!(case.stored()["verification"]["culprit"], culprit);
}

#[test]
fn nothing_is_blamed_across_another_failure_or_a_timeout() {
    let sandbox = Sandbox::new();
    let (repository, _) = history(&sandbox, &["ok", "other", "broken"]);
    let case = Case::of(&sandbox, &repository);
    let result = case.verify(&[], CHECK, "inconclusive");
    assert!(result["summary"].as_str().unwrap().contains("\"Step 1\" failed in another way"), "{result}");
    assert_eq!((&result["culprit"], &case.stored()["context"]["suspects"]), (&Value::Null, &json!([])));
    let result = case.verify(&["--timeout", "200ms"], "exec sleep 60", "not_reproduced");
    assert_eq!(result["trials"][0]["detail"], "stopped by --timeout");
}

#[test]
fn mixed_results_mean_flaky() {
    let sandbox = Sandbox::new();
    let (repository, _) = history(&sandbox, &["ok", "broken"]);
    let case = Case::of(&sandbox, &repository);
    case.verify(&[], &format!("mkdir \"$OUT/once\" || exit 0; {CHECK}"), "flaky");
    let triage = &case.stored()["triage"];
    assert_eq!((&triage["verdict"], &triage["retry_advised"]), (&json!("flaky"), &json!(true)));
}

#[test]
fn a_base_that_fails_alike_clears_the_change() {
    let sandbox = Sandbox::new();
    let (repository, commits) = history(&sandbox, &["ok", "broken", "broken"]);
    let case = Case::of(&sandbox, &repository);
    case.verify(&["--baseline-ref", &commits[1]], CHECK, "broken_on_base");
    assert_eq!(case.stored()["triage"]["verdict"], "broken_on_base");
    Ran::of(case.command(&["--baseline-ref", "absent"], CHECK), b"").assert_fails(2, "absent is not in this");
}

#[test]
#[ignore = "needs Python 3; .ci/run runs it"]
fn a_command_that_runs_no_test_or_the_users_own_files_proves_nothing() {
    let sandbox = Sandbox::new();
    let Broken { repository, culprit, command } = Broken::python(Repository::init(&sandbox, "shop", &[]));
    let case = Case::of(&sandbox, &repository);
    Ran::of(case.command(&[], "true"), b"").assert_fails(2, "the test did not run");
    let result = case.verify(&[], &format!("cd \"$OUT/shop\" && PYTHONPATH= {command}"), "inconclusive");
    assert!(result["summary"].as_str().unwrap().contains("from your checkout"), "{result}");
    assert_eq!(case.stored()["context"]["suspects"][0]["commit"], culprit);
}

#[test]
#[ignore = "needs Python 3; .ci/run runs it"]
fn uncommitted_changes_can_be_the_culprit() {
    let sandbox = Sandbox::new();
    let repository = Repository::init(&sandbox, "shop", &[]);
    Broken::python_project(&repository);
    repository.replace("shop/tax.py", "20", "25").fail(Broken::UNITTEST);
    assert_eq!(Case::of(&sandbox, &repository).verify(&[], Broken::UNITTEST, "confirmed")["culprit"], "");
}

#[test]
fn it_runs_in_the_same_subfolder_without_hooks_and_apart_from_the_repository() {
    let sandbox = Sandbox::new();
    let (repository, _) = history(&sandbox, &["ok", "broken"]);
    repository.git(&["tag", "v1", "main"]);
    let hooks = sandbox.path("hooks");
    sandbox.write(".gitconfig", format!("[core]\nhooksPath = {}\n", hooks.display()));
    sandbox.write("hooks/post-checkout", "#!/bin/sh\ntouch \"$OUT/hooked\"\n");
    fs::set_permissions(hooks.join("post-checkout"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let (mut case, before) = (Case::of(&sandbox, &repository), files(&repository.root));
    case.directory.push("part");
    let script =
        format!("test -f count && git describe --tags && git branch stray && cd .. || exit 9; {CHECK}");
    case.verify(&[], &script, "confirmed");
    assert!(before == files(&repository.root) && !sandbox.path("hooked").exists());
}

#[test]
fn a_clone_that_lacks_commits_fetches_none_and_blames_none() {
    for (flag, said) in [("--depth=1", "name an older base"), ("--filter=blob:none", "lacks its files")] {
        let sandbox = Sandbox::new();
        let clone = history(&sandbox, &["ok", "broken"]).0.clone_to("clone", &[flag]);
        let result = Case::of(&sandbox, &clone).verify(&[], CHECK, "inconclusive");
        assert!(result["summary"].as_str().unwrap().contains(said), "{result}");
    }
}

#[test]
fn an_interruption_leaves_nothing_behind() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let sandbox = Sandbox::new();
        let (repository, _) = history(&sandbox, &["ok", "broken"]);
        let case = Case::of(&sandbox, &repository);
        let before = (files(&repository.root), case.stored());
        assert!(Command::new("mkfifo").arg(sandbox.path("alive")).status().unwrap().success());
        let mut command = case.command(&[], "exec sleep 600 9>\"$OUT/alive\"");
        let mut child = command.stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut alive = fs::File::open(sandbox.path("alive")).unwrap();
        assert!(!case.is_tidy());
        kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(128 + signal as i32));
        alive.read_to_end(&mut Vec::new()).unwrap();
        assert!(case.is_tidy() && before == (files(&repository.root), case.stored()));
    }
}

#[test]
fn it_needs_a_command_a_failure_and_a_repository() {
    let sandbox = Sandbox::new();
    sandbox.write("red.log", crate::support::RED_LOG).write("green.log", crate::support::GREEN_LOG);
    let id = |log| sandbox.analyze(&[log]).json()["runs"][0]["run_id"].as_str().unwrap().to_owned();
    sandbox.run(&["verify", &id("red.log")]).assert_fails(2, "name the command");
    sandbox.run(&["verify", &id("red.log"), "--", "true"]).assert_fails(2, "no Git repository");
    sandbox.run(&["verify", &id("green.log"), "--", "true"]).assert_fails(2, "no failure to verify");
}
