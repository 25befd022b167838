//! The GitHub Action's real steps, run on this machine by act. `.ci/action` installs it.

mod caching;
mod inputs;
mod install;
mod runner;

use serde_json::json;

use crate::mock::{Answer, Mock};
use crate::support::{GREEN_LOG, RED_LOG};
use runner::{Runner, TOKEN, hound};

#[test]
#[ignore = "needs act"]
fn diagnoses_a_job_that_has_failed() {
    let runner = Runner::new();
    runner.write("red.log", RED_LOG).write("green.log", GREEN_LOG);
    let job = runner.push(&[
        hound("green", json!({"log": "green.log", "fail": true})),
        json!({"run": "exit 1"}),
        hound("red", json!({"log": "green.log\nred.log\n", "out": "my reports"})),
        json!({"id": "read", "if": "always()", "run": "cat \"$REPORT\" \"$TICKET\"", "env": {
            "REPORT": "${{ steps.red.outputs.report }}",
            "TICKET": "${{ steps.red.outputs.ticket }}",
        }}),
        hound("failing", json!({"log": "red.log", "fail": true})),
        hound("quiet", json!({"log": "green.log", "fail": true})),
    ]);

    job.assert_outcomes(&[
        ("red", true),
        ("read", true),
        ("failing", false),
        ("green", true),
        ("quiet", false),
    ]);
    let outputs = ["kind", "severity", "stage", "verdict", "retry_advised"].map(|it| job.output("red", it));
    assert_eq!(outputs, ["compilation_error", "high", "build", "unknown", "false"]);
    assert!(job.output("red", "report").contains("my reports/run-"));
    assert!(job.output("red", "dedup_key").starts_with("incident-"));
    assert_eq!(job.output("failing", "dedup_key"), job.output("red", "dedup_key"));
    assert_eq!(job.output("green", "kind"), "none");
    assert_eq!(job.output("quiet", "kind"), "unknown");
    job.assert_says("::error file=src/cart.c,line=41");
}

#[test]
#[ignore = "needs act"]
fn fetches_the_logs_of_its_own_run_and_of_a_forks() {
    let runner = Runner::with(Mock::start(|request| match request.path.as_str() {
        "/api/repos/shop/shop/actions/runs/1/jobs" => {
            let job = json!({"id": 7, "run_id": 1, "name": "build", "status": "completed", "conclusion": "failure"});
            Answer::json(200, &json!({"total_count": 1, "jobs": [job]}))
        }
        "/api/repos/shop/shop/actions/runs/1" => Answer::json(200, &json!({"id": 1, "workflow_id": 3})),
        "/api/repos/shop/shop/actions/jobs/7/logs" => Answer::bytes(200, RED_LOG),
        _ => Answer::json(404, &json!({"message": "Not Found"})),
    }));
    let job = runner.push(&[hound("hound", json!({}))]);

    assert_eq!(job.output("hound", "kind"), "compilation_error");
    assert_eq!(runner.cached("hound-history-").len(), 1);

    let repository = |name: &str| json!({"full_name": name});
    let run = json!({"id": 1, "name": "CI", "head_branch": "main", "conclusion": "failure",
        "repository": repository("shop/shop"), "head_repository": repository("stranger/shop")});
    let steps = [json!({"run": "rm -rf .git"}), hound("fork", json!({}))];
    let job = runner.run("workflow_run", json!({"workflow_run": run}), json!({"steps": steps}));
    job.assert_outcomes(&[("fork", true)]);
    assert_eq!(job.output("fork", "kind"), "compilation_error");
    assert_eq!(runner.cached("hound-history-").len(), 1);

    let bearer = format!("Bearer {TOKEN}");
    assert!(runner.github.received().iter().all(|it| it.header("authorization") == Some(&bearer)));
}

#[test]
#[ignore = "needs act"]
fn runs_a_script_and_proves_its_failure_in_one_step() {
    let runner = Runner::new();
    let check = "test -z \"${HOUND_GITHUB_TOKEN-}\" || exit 0\n\
                 grep -q 20 rate.c || { echo 'rate.c:1:1: error: wrong rate'; exit 1; }\n";
    runner.write("check.sh", check).write("rate.c", "int rate = 20;\n");
    runner.shell("cd shop && git add . && git commit -qm 'Add the rate'");
    let steps = [hound("hound", json!({"run": "sh check.sh"}))];
    runner.push(&steps).assert_outcomes(&[("hound", true)]);

    runner
        .shell("cd shop && git switch -qc discount && sed -i s/20/25/ rate.c && git commit -qam 'Raise it'");
    let job = runner.pull_request("shop/shop", &steps);
    job.assert_outcomes(&[("hound", false)]);
    job.assert_says("new: proven. It passes on the merge base");
    job.assert_says("\"Raise it\", rate.c:1");
}
