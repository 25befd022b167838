//! The test reports that a run's jobs have left behind.

use std::collections::HashSet;
use std::io::{Cursor, Read};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{CiRun, Client, Forge, ForgeError, Job, JobState};

pub const MAX_ARTIFACT_MIB: u64 = 100;
/// An artifact with none of these in its name holds what was built.
const REPORT_WORDS: [&str; 9] =
    ["test", "junit", "report", "result", "surefire", "trx", "spec", "xunit", "tap"];

#[derive(Debug, Clone)]
pub struct Artifact {
    pub name: String,
    /// The id of the job that made it, if that can be told.
    pub job: Option<u64>,
    pub bytes: u64,
    content: Content,
}

#[derive(Debug, Clone)]
enum Content {
    /// The path of a zip file.
    Archive(String),
    Junit(String),
}

#[derive(Deserialize)]
struct Listed {
    id: u64,
    name: String,
    #[serde(default)]
    size_in_bytes: u64,
    #[serde(default)]
    expired: bool,
    created_at: Option<Timestamp>,
}

impl Client {
    /// Those that may hold test reports. `jobs` are all that the run has had, oldest first.
    pub fn report_artifacts(&self, run: &CiRun, jobs: &[Job]) -> Result<Vec<Artifact>, ForgeError> {
        let found = match self.forge() {
            Forge::GitHub => self.on_github(run, jobs),
            Forge::GitLab => self.on_gitlab(run, jobs),
        };
        found.or_else(|error| if error.status() == Some(404) { Ok(Vec::new()) } else { Err(error) })
    }

    /// A zip file, or one report.
    pub fn artifact(&self, artifact: &Artifact) -> Result<Box<dyn Read + Send>, ForgeError> {
        Ok(match &artifact.content {
            Content::Archive(path) => {
                Box::new(self.persist(ForgeError::is_passing, || self.follow(path))?.body)
            }
            Content::Junit(xml) => Box::new(Cursor::new(xml.clone())),
        })
    }

    fn on_github(&self, run: &CiRun, jobs: &[Job]) -> Result<Vec<Artifact>, ForgeError> {
        let path = self.in_repository(&format!("/actions/runs/{}/artifacts", run.id))?;
        let mut artifacts = Vec::new();
        for listed in self.list::<Listed>(&path).within("artifacts") {
            let listed = listed?;
            if !listed.expired && REPORT_WORDS.iter().any(|word| listed.name.to_lowercase().contains(word)) {
                let content =
                    Content::Archive(self.in_repository(&format!("/actions/artifacts/{}/zip", listed.id))?);
                artifacts.push(Artifact {
                    job: maker(&listed, jobs),
                    name: listed.name,
                    bytes: listed.size_in_bytes,
                    content,
                });
            }
        }
        Ok(artifacts)
    }

    /// GitLab gives no JUnit file back, but what it read from those of each job's latest attempt.
    fn on_gitlab(&self, run: &CiRun, jobs: &[Job]) -> Result<Vec<Artifact>, ForgeError> {
        let report =
            match self.get::<Value>(&self.in_repository(&format!("/pipelines/{}/test_report", run.id))?) {
                Err(error) if error.status() == Some(404) => Value::Null,
                report => report?,
            };
        let mut artifacts = Vec::new();
        for job in jobs {
            let is_latest =
                jobs.iter().rfind(|other| other.name == job.name).is_some_and(|latest| latest.id == job.id);
            let suite = report["test_suites"]
                .as_array()
                .into_iter()
                .flatten()
                .find(|suite| is_latest && suite["name"] == *job.name);
            let (bytes, content) = match (suite, job.archive_bytes) {
                (Some(suite), _) => (0, Content::Junit(junit(suite))),
                (None, Some(bytes)) if job.state == JobState::Failed => {
                    (bytes, Content::Archive(self.in_repository(&format!("/jobs/{}/artifacts", job.id))?))
                }
                _ => continue,
            };
            artifacts.push(Artifact {
                name: format!("reports of {}", job.name),
                job: Some(job.id),
                bytes,
                content,
            });
        }
        Ok(artifacts)
    }
}

/// GitHub does not say. It is the job that was running when it was uploaded, and of several the one whose name it
/// shares most: `junit-3.12-linux` is of `test (3.12, linux)`.
fn maker(artifact: &Listed, jobs: &[Job]) -> Option<u64> {
    let words = |name: &str| -> HashSet<String> {
        name.split(|char: char| !char.is_alphanumeric() && char != '.')
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let was_running = |job: &&Job| {
        let times = artifact.created_at.zip(job.started_at.zip(job.ended_at));
        job.state != JobState::Skipped
            && times.is_none_or(|(time, (start, end))| (start..=end).contains(&time))
    };
    let own = words(&artifact.name);
    let scored: Vec<_> = jobs
        .iter()
        .filter(was_running)
        .map(|job| (words(&job.name).intersection(&own).count(), job))
        .collect();
    let &(best, job) = scored.iter().max_by_key(|(score, _)| *score)?;
    scored.iter().all(|(score, other)| *score < best || other.name == job.name).then_some(job.id)
}

fn junit(suite: &Value) -> String {
    let case = |case: &Value| {
        let text =
            |field: &str| quick_xml::escape::escape(case[field].as_str().unwrap_or_default()).into_owned();
        let output = text("system_output") + &text("stack_trace");
        let result = match case["status"].as_str() {
            Some("failed") => format!("<failure>{output}</failure>"),
            Some("error") => format!("<error>{output}</error>"),
            Some("skipped") => "<skipped/>".to_owned(),
            _ => String::new(),
        };
        let (class, name, file, time) =
            (text("classname"), text("name"), text("file"), case["execution_time"].as_f64().unwrap_or(0.0));
        format!(
            "<testcase classname=\"{class}\" name=\"{name}\" file=\"{file}\" time=\"{time}\">{result}</testcase>\n"
        )
    };
    format!(
        "<testsuite>\n{}</testsuite>\n",
        suite["test_cases"].as_array().into_iter().flatten().map(case).collect::<String>()
    )
}
