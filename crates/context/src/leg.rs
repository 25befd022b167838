//! What tells a CI job from the others of its name: its system, and its place in a matrix.
//!
//! All the jobs of a GitHub matrix are called `test`, yet a failure on Windows says nothing about Linux. So each has
//! a leg, such as `Linux X64 node=22 os=ubuntu-latest`, and the history compares only runs of one leg. A leg must be
//! the same in every run, so it holds nothing that changes by itself, such as a runner's name or an image's version.

use std::env::consts::{ARCH, OS};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::ci::variable;

/// A longer value, such as a shard's list of files, is replaced by its digest.
const MAX_VALUE_BYTES: usize = 64;
/// The runner's system on GitHub, GitLab, Azure Pipelines and Travis CI.
const SYSTEM_VARIABLES: [&str; 7] = [
    "RUNNER_OS",
    "RUNNER_ARCH",
    "CI_RUNNER_EXECUTABLE_ARCH",
    "AGENT_OS",
    "AGENT_OSARCHITECTURE",
    "TRAVIS_OS_NAME",
    "TRAVIS_CPU_ARCH",
];
/// Marks of the services that name no system.
const SERVICE_VARIABLES: [&str; 4] = ["CIRCLECI", "BUILDKITE", "JENKINS_URL", "BITBUCKET_BUILD_NUMBER"];
/// A job's matrix values and its shard on other services. On GitLab they are a part of the job's name.
const JOB_VARIABLES: [&str; 8] = [
    "SYSTEM_JOBDISPLAYNAME",
    "SYSTEM_JOBPOSITIONINPHASE",
    "TRAVIS_JOB_NAME",
    "CIRCLE_JOB",
    "CIRCLE_NODE_INDEX",
    "BUILDKITE_LABEL",
    "BUILDKITE_PARALLEL_JOB",
    "BITBUCKET_PARALLEL_STEP",
];

/// Empty outside CI, unless `HOUND_MATRIX` or `HOUND_LEG` is set.
pub fn of_own_job() -> String {
    let mut words: Vec<_> = SYSTEM_VARIABLES.into_iter().filter_map(variable).collect();
    if words.is_empty() && SERVICE_VARIABLES.into_iter().any(|name| variable(name).is_some()) {
        words = vec![OS.to_owned(), ARCH.to_owned()];
    }
    words.extend(JOB_VARIABLES.into_iter().filter_map(variable).map(|value| word(&value)));
    // Jenkins names a matrix's job like `jdk=21,label=linux`, but a pipeline's job after its branch.
    words.extend(variable("JOB_BASE_NAME").filter(|name| name.contains('=')).map(|name| word(&name)));
    words.extend(stated_words());
    words.join(" ")
}

/// For a job that reports on another run, which its own system says nothing about.
pub fn of_follow_up() -> String {
    stated_words().join(" ")
}

/// GitHub gives the matrix to expressions only, so the action passes `toJSON(matrix)` as `HOUND_MATRIX`.
fn stated_words() -> Vec<String> {
    let mut words = Vec::new();
    for text in ["HOUND_MATRIX", "HOUND_LEG"].into_iter().filter_map(variable) {
        let start = words.len();
        flatten("", &serde_json::from_str(&text).unwrap_or_else(|_| text.trim().into()), &mut words);
        words[start..].sort();
    }
    words
}

/// `{"db": {"name": "mysql"}}` gives `db.name=mysql`.
fn flatten(key: &str, value: &Value, words: &mut Vec<String>) {
    let text = match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                flatten(format!("{key}.{name}").trim_start_matches('.'), field, words);
            }
            return;
        }
        Value::Null => return,
        Value::String(text) if text.is_empty() => return,
        Value::String(text) => word(text),
        other => word(&other.to_string()),
    };
    words.push(if key.is_empty() { text } else { format!("{key}={text}") });
}

fn word(value: &str) -> String {
    if value.len() > MAX_VALUE_BYTES {
        format!("#{}", hex::encode(&Sha256::digest(value)[..4]))
    } else if value.contains(|char: char| char.is_whitespace() || char.is_control()) {
        Value::from(value).to_string()
    } else {
        value.to_owned()
    }
}
