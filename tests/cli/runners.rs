//! Each runner's marks, as its documentation gives them, around a real tool's output.

use serde_json::Value;

use crate::support::{Ran, Sandbox};

const FAILING: &str = include_str!("../../fixtures/logs/cpp/gcc-undeclared/fail.log");
/// Worse than the cause, word for word, and harmless where it stands.
const DECOY: &str = "src/legacy.c:1:1: error: expected ';' before 'int'\nNo space left on device";

fn analyze(log: &str) -> Ran {
    Sandbox::new()
        .write("job.log", log.replace("<failing>", FAILING).replace("<decoy>", DECOY))
        .analyze(&["job.log"])
}

#[track_caller]
fn failure(log: &str) -> Value {
    let ran = analyze(log);
    assert_eq!(ran.code, 1, "{ran:?}");
    ran.report()["failure"].take()
}

#[track_caller]
fn assert_finds_the_cause(log: &str, step: &str) -> Value {
    let failure = failure(log);
    assert!(failure["message"].as_str().unwrap().contains("undeclared"), "{failure:#}");
    assert_eq!((failure["kind"].as_str(), failure["step"].as_str()), (Some("compilation_error"), Some(step)));
    failure
}

fn github_step(script: &str, output: &str) -> String {
    let title = script.lines().next().unwrap();
    format!("##[group]Run {title}\n{script}\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}\n")
}

const GITHUB_EXIT: &str = "##[error]Process completed with exit code 2.";

#[test]
fn github_ignores_passed_steps_echoed_scripts_and_clean_up() {
    let log = [
        github_step("./probe", "<decoy>"),
        github_step(
            "make\n<decoy>",
            &format!("##[group]Run the compiler\n<failing>##[endgroup]\n{GITHUB_EXIT}"),
        ),
        "Post job cleanup.\n<decoy>\n".into(),
    ];
    assert_finds_the_cause(&log.concat(), "make");
}

#[test]
fn a_step_that_was_allowed_to_fail_yields_and_is_still_listed() {
    let log = [
        github_step("./optional", &format!("src/old.c:1:1: error: expected ';'\n{GITHUB_EXIT}")),
        github_step("./configure", "done"),
        github_step("make", &format!("<failing>{GITHUB_EXIT}")),
    ];
    let failure = assert_finds_the_cause(&log.concat(), "make");
    assert!(failure["others"].as_array().unwrap().iter().any(|other| other["step"] == "./optional"));
}

#[test]
fn an_upload_that_fails_after_the_failure_is_a_consequence() {
    let upload =
        "##[group]Run actions/upload-artifact@v4\nwith:\n##[endgroup]\n##[error]No files were found\n";
    assert_finds_the_cause(&(github_step("make", &format!("<failing>{GITHUB_EXIT}")) + upload), "make");
}

#[test]
fn a_silent_step_is_red_and_shows_its_script() {
    let silent = |script| failure(&github_step(script, GITHUB_EXIT));
    let (one, other) = (silent("test -f CHANGELOG.md"), silent("test -f LICENSE"));
    assert_eq!((one["line"].as_u64(), one["message"].as_str()), (Some(2), Some("test -f CHANGELOG.md")));
    assert_ne!(one["fingerprint"], other["fingerprint"]);
}

#[test]
fn an_exit_code_explains_what_the_output_does_not() {
    let log =
        github_step("./import", "importing 4000000 rows\n##[error]Process completed with exit code 137.");
    let report = analyze(&log).report();
    assert_eq!(report["failure"]["kind"], "oom_killed");
    assert_eq!(report["triage"]["retry_advised"], true);
}

#[test]
fn gitlab_blames_the_last_command_of_the_script() {
    let log = "Running with gitlab-runner 17.1.0 (fe451d5a)\n\
        section_start:1:step_script\r\x1b[0K\x1b[36;1mExecuting \"step_script\" stage of the job script\x1b[0;m\n\
        \x1b[32;1m$ ./probe\x1b[0;m\n<decoy>\n\x1b[32;1m$ make\x1b[0;m\n$ cc --version\n<failing>\
        section_end:2:step_script\r\x1b[0Ksection_start:2:after_script\r\x1b[0KRunning after_script\n\
        \x1b[32;1m$ ./report\x1b[0;m\n<decoy>\n\x1b[31;1mERROR: Job failed: exit code 2\n";
    assert_finds_the_cause(log, "make");
    let stamped: String = log
        .replace("<failing>", FAILING)
        .replace("<decoy>", DECOY)
        .split_inclusive('\n')
        .map(|line| format!("2026-01-02T03:04:05.123456Z 01O {line}"))
        .collect();
    assert_finds_the_cause(&stamped, "make");
}

#[test]
fn travis_blames_the_first_command_that_failed() {
    let log = "travis_time:start:1\r\x1b[0K$ ./probe\n<decoy>\nThe command \"./probe\" exited with 0.\n\
        travis_time:start:2\r\x1b[0K$ make\n<failing>The command \"make\" exited with 2.\n\
        travis_time:start:3\r\x1b[0K$ ./shop\nbash: ./shop: No such file or directory\n\
        The command \"./shop\" exited with 127.\n\nDone. Your build exited with 1.\n";
    assert_finds_the_cause(log, "make");
}

#[test]
fn jenkins_blames_the_stage_that_ran_last() {
    let log = "Started by timer\n[Pipeline] { (Build)\n[Pipeline] sh\n+ make\n<failing>[Pipeline] }\n\
        [Pipeline] { (Test)\nStage \"Test\" skipped due to earlier failure(s)\n\
        [Pipeline] { (Declarative: Post Actions)\n<decoy>\n[Pipeline] End of Pipeline\n\
        ERROR: script returned exit code 2\nFinished: FAILURE\n";
    assert_finds_the_cause(log, "Build");
}

#[test]
fn azure_buildkite_and_circleci_name_their_step() {
    for log in [
        "##[section]Starting: probe\n<decoy>\n##[section]Finishing: probe\n##[section]Starting: make\n\
         Script contents:\n<decoy>\n========================== Starting Command Output ===========================\n\
         <failing>##[error]Bash exited with code '2'.\n##[section]Finishing: make\n",
        "~~~ Preparing working directory\n<decoy>\n~~~ Running commands\n$ make\n<failing>\
         🚨 Error: The command exited with status 2\n~~~ Running global pre-exit hook\n<decoy>\n",
        "#!/bin/bash -eo pipefail\n./probe\n<decoy>\nCircleCI received exit code 0\n\
         #!/bin/bash -eo pipefail\nmake\n<failing>\nExited with code exit status 2\nCircleCI received exit code 2\n",
    ] {
        assert_finds_the_cause(log, "make");
    }
}

#[test]
fn a_runners_verdict_outranks_any_failure_word() {
    for log in [
        &(github_step("make || true", "##[error]src/a.c:1:1: error: no\n<failing>")
            + "Cleaning up orphan processes\n"),
        "Running with gitlab-runner 17.1.0\n$ make || true\n<failing>Job succeeded\n",
        "travis_time:start:1\r$ make || true\n<failing>Done. Your build exited with 0.\n",
        "Started by timer\n<failing>Finished: SUCCESS\n",
        "##[section]Starting: make\n<failing>##[section]Finishing: make\n",
    ] {
        assert_eq!(analyze(log).code, 0, "{log}");
    }
}

#[test]
fn a_log_that_lacks_its_verdict_is_not_green() {
    let report = analyze("Running with gitlab-runner 17.1.0\n$ make\ncc -c cart.c\n").report();
    assert_eq!(report["root_cause"]["confidence"], "low");
    assert!(report["analysis"]["missing_information"][0].as_str().unwrap().contains("stops before"));
}

#[test]
fn a_step_that_fails_without_a_word_points_to_the_one_before() {
    let silent = github_step("test ! -e failed", GITHUB_EXIT);
    let log = github_step("make || touch failed", "<failing>") + &silent;
    assert_finds_the_cause(&log, "make || touch failed");
    assert_ne!(analyze(&log).report()["root_cause"]["confidence"], "high");

    let speaks = github_step("./deploy", &format!("error: the cart is empty\n{GITHUB_EXIT}"));
    assert_eq!(failure(&(github_step("make || true", "<failing>") + &speaks))["step"], "./deploy");
}

#[test]
fn a_log_that_is_printed_after_the_failure_is_searched() {
    let build = github_step("make > build.log 2>&1", GITHUB_EXIT);
    assert_finds_the_cause(&(build + &github_step("cat build.log", "<failing>")), "cat build.log");
    assert_eq!(
        analyze(&github_step("cat old.log", "<failing>\nPost job cleanup.\nCleaning up orphan processes"))
            .code,
        0
    );
}

#[test]
fn an_actions_own_error_gets_advice_and_a_scripts_gets_none() {
    let action = "##[group]Run shop/labels@v2\nwith:\n##[endgroup]\n##[error]Add a label to this change\n";
    assert!(failure(action)["fix"].as_str().unwrap().starts_with("The action shop/labels reports this."));
    let script = github_step("# check the cart\n./check", &format!("the cart is broken\n{GITHUB_EXIT}"));
    assert_eq!(failure(&script)["fix"], "");
}
