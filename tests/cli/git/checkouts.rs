//! The base of a change, and the forms that a checkout takes.

use serde_json::{Value, json};

use super::{TAX_REASON, assert_first, shop, suspects};
use crate::repository::{Broken, Repository};
use crate::support::{Ran, Sandbox};

fn notes(report: &Value) -> String {
    report["context"]["git"]["notes"].to_string()
}

#[test]
#[ignore = "needs Python 3; .ci/run runs it"]
fn the_base_comes_from_the_flag_the_context_file_or_ci() {
    let sandbox = Sandbox::new();
    let Broken { repository, culprit, .. } = Broken::python(shop(&sandbox));
    let base = |flags: &[&str], variables: &[(&str, &str)]| {
        let mut command = repository.hound(&[flags, &["--format", "json"]].concat());
        command.envs(variables.iter().copied());
        let git = Ran::of(command, b"").report()["context"]["git"].take();
        (git["base_source"].as_str().unwrap().to_owned(), git["base_sha"].as_str().unwrap().to_owned())
    };
    let [main, last] = ["main", "HEAD~"].map(|name| repository.git(&["rev-parse", name]));
    let request =
        [("GITLAB_CI", "1"), ("CI_MERGE_REQUEST_IID", "7"), ("CI_MERGE_REQUEST_DIFF_BASE_SHA", &culprit)];
    assert_eq!(base(&[], &request), ("ci".into(), culprit.clone()));
    assert_eq!(base(&[], &[("CHANGE_TARGET", "main")]), ("ci".into(), main.clone()));
    assert_eq!(
        base(&[], &[("GITLAB_CI", "1"), ("CI_COMMIT_BEFORE_SHA", &last)]),
        ("default_branch".into(), main.clone())
    );
    sandbox.write("job.json", json!({ "run": { "base_sha": last } }).to_string());
    assert_eq!(base(&[], &request), ("context_file".into(), last));
    assert_eq!(base(&["--baseline-ref", "main"], &request), ("flag".into(), main));
    assert!(notes(&repository.report(&["--baseline-ref", "gone"])).contains("git fetch origin gone"));
}

#[test]
#[ignore = "needs Python 3; .ci/run runs it"]
fn the_commit_of_the_run_is_read_when_another_is_checked_out() {
    let sandbox = Sandbox::new();
    let Broken { repository, culprit, .. } = Broken::python(shop(&sandbox));
    sandbox.write("job.json", json!({ "head_sha": repository.git(&["rev-parse", "HEAD"]) }).to_string());
    repository.git(&["switch", "main"]);
    assert_first(&repository.report(&[]), &culprit, TAX_REASON);

    repository.git(&["switch", "feature"]);
    sandbox.write("job.json", json!({ "head_sha": "ab".repeat(20) }).to_string());
    let report = repository.report(&[]);
    assert!(suspects(&report).is_empty() && notes(&report).contains("git fetch origin abab"), "{report}");
}

#[test]
#[ignore = "needs Python 3; .ci/run runs it"]
fn merges_detached_heads_worktrees_and_the_default_branch_work() {
    let sandbox = Sandbox::new();
    let Broken { repository, culprit, command } = Broken::python(shop(&sandbox));
    let worktree = Repository::at(&sandbox, "worktree");
    repository.git(&["worktree", "add", "--detach", "../worktree", "main"]);
    worktree.git(&["merge", "--no-ff", "--no-edit", "feature"]);
    worktree.fail(command);
    assert_first(&worktree.report(&[]), &culprit, TAX_REASON);

    repository.git(&["branch", "--move", "--force", "main"]);
    repository.fail(command);
    let report = repository.report(&[]);
    assert_first(&report, &culprit, TAX_REASON);
    assert_eq!(report["context"]["git"]["base_source"], "recent_commits");
}

#[test]
#[ignore = "needs Python 3; .ci/run runs it"]
fn a_shallow_clone_blames_nobody_for_what_it_lacks() {
    let sandbox = Sandbox::new();
    let Broken { repository, culprit, command } = Broken::python(shop(&sandbox));
    for depth in ["1", "3", "4"] {
        let clone = repository.clone_to(depth, &["--depth", depth]);
        clone.fail(command);
        let report = clone.report(&["--source-context"]);
        let blamed = report["context"]["suspects"][0]["commit"].as_str();
        assert_eq!(blamed, (depth == "4").then_some(culprit.as_str()), "{depth}");
        assert!(notes(&report).contains("git fetch --unshallow"), "{report}");
        assert_eq!(report["context"]["source_evidence"][0]["blame"], Value::Null);
    }
}

#[test]
#[ignore = "needs Python 3; .ci/run runs it"]
fn a_partial_clone_is_never_filled_in() {
    for format in ["--object-format=sha1", "--object-format=sha256"] {
        let sandbox = Sandbox::new();
        let Broken { repository, command, .. } =
            Broken::python(Repository::init(&sandbox, "shop", &[format]));
        let clone = repository.clone_to("partial", &["--filter=blob:none"]);
        clone.fail(command);
        let before = clone.git(&["count-objects", "-v"]);
        let report = clone.report(&["--baseline-ref", "main"]);
        assert!(notes(&report).contains("partial clone"), "{report}");
        assert!(suspects(&report).contains(&"Break it") && !suspects(&report).contains(&"Announce it"));
        assert_eq!(clone.git(&["count-objects", "-v"]), before);
    }
}

#[test]
#[ignore = "needs Python 3; .ci/run runs it"]
fn a_sparse_checkout_has_no_phantom_changes() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let sandbox = Sandbox::new();
        let Broken { repository, culprit, .. } = Broken::python(shop(&sandbox));
        repository.git(&["sparse-checkout", "set", index, "tests"]);
        let report = repository.report(&[]);
        assert_first(&report, &culprit, TAX_REASON);
        assert_eq!((suspects(&report).len(), notes(&report)), (1, "[]".into()));
        assert_eq!(report["context"]["owners"], json!(["@shop/qa"]));
    }
}

#[test]
#[ignore = "needs Python 3; .ci/run runs it"]
fn newer_formats_are_read_through_the_git_command() {
    for format in ["--ref-format=reftable", "--object-format=sha256"] {
        let sandbox = Sandbox::new();
        let Broken { repository, culprit, .. } =
            Broken::python(Repository::init(&sandbox, "shop", &[format]));
        assert_first(&repository.report(&[]), &culprit, TAX_REASON);
        repository.replace("shop/tax.py", "25", "26");
        assert_first(&repository.report(&[]), "", TAX_REASON);

        let mut without_git = repository.hound(&[]);
        without_git.env("PATH", sandbox.path("nothing"));
        assert!(Ran::of(without_git, b"").stdout.contains("needs the `git` command"));
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs root or sudo; .ci/run runs it"]
fn another_users_checkout_is_read_only_where_it_is_the_jobs_own() {
    let sandbox = Sandbox::new();
    let Broken { repository, culprit, .. } = Broken::c(shop(&sandbox));
    let give_to = |owner: &str| {
        let script = format!(r#"$([ "$(id -u)" = 0 ] || echo sudo) chown -R {owner} "$0""#);
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &script])
                .arg(&repository.root)
                .status()
                .unwrap()
                .success()
        );
    };
    give_to("4242");
    let [elsewhere, in_job] = [sandbox.path("runs"), repository.root.clone()].map(|workspace| {
        let mut command = repository.hound(&["--format", "json", "--baseline-ref", "main"]);
        command.env("GITHUB_ACTIONS", "true").env("GITHUB_WORKSPACE", workspace);
        Ran::of(command, b"")
    });
    give_to("\"$(id -u)\"");
    assert!(suspects(&elsewhere.report()).is_empty(), "{elsewhere:?}");
    assert_eq!(in_job.report()["context"]["suspects"][0]["commit"], culprit);
}
