//! Which branch is the base. In each test the job is red on one branch alone, which excuses only if it is the base.

use serde_json::json;

use super::Job;
use crate::memory::junit;
use crate::repository::Repository;
use crate::support::Ran;

/// Records a failure on `red_branch`, and says whether that excuses the same failure in the job.
fn is_excused_by(job: &Job, red_branch: &str, flags: &[&str]) -> bool {
    job.sandbox.write("red.xml", junit(&[("total", Some("expected 100 but was 90"))]));
    let state = format!("{}.sqlite3", red_branch.replace('/', "-"));
    let analyze = |branch, commit, id| {
        let run = ["--branch", branch, "--commit", commit, "--run-id", id, "--state", &state];
        Ran::of(job.command(&[&["analyze", "red.xml", "--format", "json"], &run[..], flags].concat()), b"")
            .report()
    };
    analyze(red_branch, "aaaaaaa", "1");
    analyze("change", "bbbbbbb", "2")["triage"]["verdict"] == "broken_on_base"
}

#[track_caller]
fn assert_base(job: &Job, base: &str, flags: &[&str]) {
    assert!(is_excused_by(job, base, flags), "{base} is not the base");
    for other in ["main", "master"].into_iter().filter(|other| *other != base) {
        assert!(!is_excused_by(job, other, flags), "{other} counts as the base");
    }
}

#[test]
fn the_event_names_the_base() {
    let on_github = |name, mut event: serde_json::Value| {
        event["repository"] = json!({"default_branch": "stable"});
        Job::github().with("GITHUB_BASE_REF", "").event(name, &event)
    };
    assert_base(&on_github("push", json!({})), "stable", &[]);
    let queue = json!({"merge_group": {"base_ref": "refs/heads/release/2"}});
    assert_base(&on_github("merge_group", queue), "release/2", &[]);
    let mut review = super::pull_request("bbbbbbb", 7);
    review["pull_request"]["base"]["ref"] = "next".into();
    assert_base(&on_github("pull_request_review", review), "next", &[]);
    let own = json!({"id": 7});
    let run = json!({"head_branch": "gh-readonly-queue/release/2/pr-12-abc", "repository": own, "head_repository": own});
    assert_base(&on_github("workflow_run", json!({"workflow_run": run})), "release/2", &[]);

    assert_base(&Job::gitlab().with("CI_DEFAULT_BRANCH", "stable"), "stable", &[]);
    let request =
        Job::gitlab().with("CI_DEFAULT_BRANCH", "main").with("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "next");
    assert_base(&request, "next", &[]);
}

#[test]
fn outside_ci_git_names_the_base() {
    // libgit2 reads the first kind of repository, and the `git` command the second.
    for flags in [&[][..], &["--object-format=sha256"]] {
        let job = Job::new();
        let origin =
            Repository::init(&job.sandbox, "origin", &[&["--initial-branch=stable"], flags].concat());
        origin.write("a", "").commit("Start");
        origin.git(&["branch", "main"]);
        let clone = origin.clone_to("clone", &[]);
        [&origin, &clone].into_iter().for_each(|repository| repository.branch("change"));
        assert_base(&job, "stable", &["--repo-dir", "origin"]);
        job.sandbox.files().iter().filter(|path| path.to_string_lossy().contains(".sqlite3")).for_each(
            |path| {
                std::fs::remove_file(job.sandbox.path(path)).unwrap();
            },
        );
        assert_base(&job, "stable", &["--repo-dir", "clone"]);
    }
}

#[test]
fn a_baseline_ref_names_the_base_only_if_it_is_a_branch() {
    for (baseline, base) in [("release", "release"), ("v1", "main"), ("HEAD", "main")] {
        let job = Job::new();
        let git = Repository::init(&job.sandbox, "shop", &[]);
        git.write("a", "").commit("Start");
        git.git(&["branch", "release"]);
        git.git(&["tag", "v1"]);
        assert_base(&job, base, &["--repo-dir", "shop", "--baseline-ref", baseline]);
    }
}

#[test]
fn where_nobody_names_a_base_it_is_the_setting() {
    assert_base(&Job::new(), "main", &[]);
    let job = Job::new();
    job.sandbox.write("own.yml", "state: {base_branch: stable}\n");
    assert_base(&job, "stable", &["--config", "own.yml"]);
}

#[test]
fn the_gate_of_a_push_compares_with_the_default_branch() {
    let event = json!({"repository": {"default_branch": "stable"}});
    let job =
        Job::github().with("GITHUB_BASE_REF", "").with("GITHUB_REF_NAME", "change").event("push", &event);
    let git = Repository::init(&job.sandbox, "", &[]);
    git.write("gate.yml", "version: '1.0'\nrules: {new_failure: block}\n").commit("Start");
    git.branch("change");
    git.write("passed.xml", &junit(&[("total", None)])).commit("Change");
    job.ci(&["passed.xml", "--policy", "gate.yml"]).assert_fails(2, "git fetch origin stable");
    git.git(&["branch", "stable", "main"]);
    assert_eq!(job.ci(&["passed.xml", "--policy", "gate.yml"]).code, 0);
    super::assert_has(&job.file("summary"), &["gate: pass", "stable"]);
}
