//! The context sidecar, CI variables and trust.

use serde_json::{Value, json};

use crate::support::{GREEN_LOG, RED_LOG, Ran, Sandbox};

fn report_with(sandbox: &Sandbox, variables: &[(&str, &str)], flags: &[&str]) -> Value {
    sandbox.write("job.log", RED_LOG);
    let mut command = sandbox.command(&[&["analyze", "job.log", "--format", "json"], flags].concat());
    command.envs(variables.iter().copied());
    Ran::of(command, b"").report()
}

#[test]
fn a_sidecar_comes_first_and_github_fills_its_gaps() {
    let sandbox = Sandbox::new();
    let deployment = json!({"environment": " prod ", "customer_impact": "outage"});
    let sidecar =
        json!({"run": {"job_name": "unit", "pr_number": 12.0, "attempt": "2"}, "deployment": deployment});
    sandbox.write("job.json", format!("\u{feff}{sidecar}"));
    let variables = [
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_JOB", "triage"),
        ("GITHUB_RUN_ID", "77"),
        ("GITHUB_REPOSITORY", "acme/shop"),
    ];
    let report = report_with(&sandbox, &variables, &[]);
    let run = &report["context"]["run"];
    assert_eq!(json!([run["job_name"], run["pr_number"], run["attempt"]]), json!(["unit", "12", 2]));
    assert_eq!(run["run_url"], "https://github.com/acme/shop/actions/runs/77");
    assert_eq!(json!([report["triage"]["severity"], report["triage"]["priority"]]), json!(["critical", 1]));
    assert_eq!(sandbox.analyze(&["."]).stderr, "");

    sandbox.write("other.json", r#"{"run_id": "5"}"#);
    let run = &report_with(&sandbox, &variables, &["--context", "other.json"])["context"]["run"];
    assert_eq!(json!([run["run_id"], run["run_url"]]), json!(["5", ""]));
}

#[test]
fn a_broken_sidecar_is_a_warning_when_found_and_an_error_when_named() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", RED_LOG).write("job.json", "{\"run\": ");
    sandbox.analyze(&["job.log"]).assert_fails(1, "job.json is not used");
    sandbox.analyze(&["job.log", "--context", "job.json"]).assert_fails(2, "job.json: is not valid JSON");
    let events = sandbox.write("job.json", "{\"Action\":\"run\"}\n".repeat(2)).analyze(&["job.log"]);
    assert_eq!(events.stderr, "");
}

#[test]
fn a_command_that_failed_silently_is_not_green() {
    let sandbox = Sandbox::new();
    let analyze =
        |sidecar: &str| sandbox.write("job.log", GREEN_LOG).write("job.json", sidecar).analyze(&["job.log"]);
    for code in ["137", "137.0", "\"137\""] {
        analyze(&format!(r#"{{"exit_code": {code}}}"#)).assert_fails(2, "exited with 137");
    }
    analyze(r#"{"exit_code": 137,}"#).assert_fails(2, "has an exit code, but is not valid JSON");
    assert_eq!(analyze(&"{\"exit_code\": 0}\n".repeat(2)).code, 0);
}

#[test]
fn a_github_fork_overrides_every_setting() {
    let pull = |head: Value| json!({"pull_request": {"head": {"repo": head}, "base": {"repo": {"full_name": "acme/shop"}}}});
    let triggered =
        |head: u64| json!({"workflow_run": {"head_repository": {"id": head}, "repository": {"id": 1}}});
    let cases = [
        ("pull_request", pull(json!({"full_name": "acme/shop"})), false),
        ("pull_request", pull(json!({"full_name": "guest/shop"})), true),
        ("pull_request_target", pull(Value::Null), true),
        ("pull_request", json!("unreadable"), true),
        ("workflow_run", triggered(1), false),
        ("workflow_run", triggered(2), true),
        ("push", json!({}), false),
    ];
    let sandbox = Sandbox::new();
    for (name, event, fork) in cases {
        sandbox.write("event", event.to_string());
        let variables = [("GITHUB_EVENT_NAME", name), ("GITHUB_EVENT_PATH", "event")];
        let meta = &report_with(
            &sandbox,
            &variables,
            &["--source-class", "trusted_branch", "--allow-unredacted"],
        )["meta"];
        let class = if fork { "fork_pr" } else { "trusted_branch" };
        let found = json!([meta["trust"]["source_class"], meta["trust"]["llm"], meta["redacted"]]);
        assert_eq!(found, json!([class, !fork, fork]), "{name} {event}");
    }
}

#[test]
fn gitlab_variables_give_the_job_and_its_origin() {
    let sandbox = Sandbox::new();
    for (source, target, class) in
        [("7", "7", "local_artifact"), ("8", "7", "fork_pr"), ("7", "9", "fork_pr")]
    {
        let variables = [
            ("GITLAB_CI", "true"),
            ("CI_JOB_NAME", "rspec"),
            ("CI_PROJECT_ID", "7"),
            ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", source),
            ("CI_MERGE_REQUEST_PROJECT_ID", target),
        ];
        let report = report_with(&sandbox, &variables, &[]);
        let found = json!([report["context"]["run"]["job_name"], report["meta"]["trust"]["source_class"]]);
        assert_eq!(found, json!(["rspec", class]));
    }
}

#[test]
fn hound_tracers_variables_still_count() {
    let variables = [("HOUND_ALLOW_UNREDACTED", "1"), ("HOUND_SOURCE_CLASS", "trusted_branch")];
    let meta = &report_with(&Sandbox::new(), &variables, &["--offline-value", "true"])["meta"];
    assert_eq!(json!([meta["redacted"], meta["trust"]["source_class"]]), json!([false, "trusted_branch"]));
}
