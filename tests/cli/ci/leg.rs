//! What tells a job from the others of its name.

use serde_json::json;

use super::Job;
use super::forge::Forge;
use crate::support::{RED_LOG, Ran};

fn leg(job: &Job, input: &str) -> String {
    let ran = Ran::of(job.command(&["analyze", input, "--no-dedup", "--format", "json"]), b"");
    ran.report()["context"]["run"]["leg"].as_str().unwrap_or_default().to_owned()
}

fn on_linux(job: Job) -> Job {
    job.with("RUNNER_OS", "Linux").with("RUNNER_ARCH", "X64")
}

#[test]
fn a_leg_is_the_system_and_the_matrix_in_one_spelling() {
    let shard = json!({"files": "tests/test_cart.py ".repeat(20)}).to_string();
    for (matrix, expected) in [
        ("null", "Linux X64"),
        ("{}", "Linux X64"),
        ("{\r\n  \"os\": \"ubuntu\",\r\n  \"node\": 22\r\n}", "Linux X64 node=22 os=ubuntu"),
        (r#"{"node":"22","os":"ubuntu","extra":""}"#, "Linux X64 node=22 os=ubuntu"),
        (r#"{"db":{"v":8,"name":"mysql"}}"#, "Linux X64 db.name=mysql db.v=8"),
        (r#"{"a":"1 b=2"}"#, r#"Linux X64 a="1 b=2""#),
        (" asan ", "Linux X64 asan"),
    ] {
        assert_eq!(leg(&on_linux(Job::github()).with("HOUND_MATRIX", matrix), "red.log"), expected);
    }
    let of_shard = |matrix: &str| leg(&Job::github().with("HOUND_MATRIX", matrix), "red.log");
    assert!(of_shard(&shard).len() < 20 && of_shard(&shard) != of_shard(&shard.replacen("cart", "tax", 1)));
}

#[test]
fn other_services_have_legs_and_a_laptop_has_none() {
    assert_eq!(leg(&Job::new(), "red.log"), "");
    assert_eq!(
        leg(&Job::gitlab().with("CI_RUNNER_EXECUTABLE_ARCH", "linux/arm64"), "red.log"),
        "linux/arm64"
    );
    let circle = Job::new().with("CIRCLECI", "true").with("CIRCLE_JOB", "test-3.12");
    assert_eq!(
        leg(&circle, "red.log"),
        format!("{} {} test-3.12", std::env::consts::OS, std::env::consts::ARCH)
    );
    let jenkins = |name| leg(&Job::new().with("JENKINS_URL", "x").with("JOB_BASE_NAME", name), "red.log");
    assert_eq!(jenkins("main"), jenkins("PR-12"));
    assert_ne!(jenkins("jdk=17"), jenkins("jdk=21"));
}

#[test]
fn a_fetched_log_does_not_take_the_leg_of_the_job_that_fetches_it() {
    let forge = Forge::github();
    forge.run(100, json!("failure"), &[(1, "test", json!("failure"), RED_LOG)]);
    let job = on_linux(Job::on(&forge));
    assert_eq!(leg(&job, "https://github.com/shop/cart/actions/runs/100"), "");
    assert_eq!(leg(&job, "red.log"), "Linux X64");
}
