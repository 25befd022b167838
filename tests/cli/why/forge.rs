//! A GitHub or a GitLab that lists runs by the filters that the real ones take, in pages.

use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex, MutexGuard};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::ci::forge::token;
use crate::mock::{Answer, Mock, Received};

/// Below what is asked for, so that a workflow's jobs take several pages.
const PAGE: usize = 15;

#[derive(Clone, Default)]
pub struct Job {
    pub name: String,
    /// As GitHub says it. Empty while it runs.
    pub conclusion: &'static str,
    pub attempt: u64,
    /// `None` has expired.
    pub log: Option<String>,
    pub junit: Option<String>,
}

#[derive(Clone, Default)]
pub struct Run {
    pub workflow: u64,
    pub branch: &'static str,
    pub commit: String,
    pub jobs: Vec<Job>,
}

#[derive(Default)]
pub struct State {
    /// Oldest first. A run's id is its place here, from 1, and its jobs count on from a thousand times that.
    pub runs: Vec<Run>,
    /// The head of pull request 12, whose branch is `feature`.
    pub proposal: Option<String>,
    /// Other services' checks, with their state.
    pub checks: Vec<(&'static str, &'static str)>,
    /// The request of this number meets a rate limit.
    pub limited: Option<usize>,
    /// From the request of this number on, the server refuses.
    pub broken_from: Option<usize>,
    requests: usize,
}

pub struct Forge {
    pub api: Mock,
    pub is_gitlab: bool,
    state: Arc<Mutex<State>>,
}

impl Forge {
    pub fn start(is_gitlab: bool) -> Self {
        let (state, start) =
            (Arc::<Mutex<State>>::default(), Timestamp::now() - SignedDuration::from_hours(100));
        let shared = state.clone();
        let api = Mock::start(move |request| {
            Server { state: &mut shared.lock().unwrap(), request, is_gitlab, start }.answer()
        });
        Self { api, is_gitlab, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// To the API, not to the storage that it redirects to.
    pub fn requests(&self) -> Vec<String> {
        self.api
            .received()
            .into_iter()
            .map(|request| request.path)
            .filter(|path| !path.starts_with("/storage"))
            .collect()
    }
}

struct Server<'a> {
    state: &'a mut State,
    request: &'a Received,
    is_gitlab: bool,
    start: Timestamp,
}

impl Server<'_> {
    fn answer(self) -> Answer {
        let (request, refusal) =
            (self.request, |status, message: &str| Answer::json(status, &json!({"message": message})));
        if let Some(id) = request.path.strip_prefix("/storage/") {
            let job = self.job(id.trim_end_matches(".zip"));
            return match request.header("authorization") {
                Some(_) => Answer::bytes(400, "<Error/>"),
                None if id.ends_with(".zip") => Answer::bytes(200, zipped(job.junit.as_ref().unwrap())),
                None => Answer::bytes(200, job.log.clone().unwrap()),
            };
        }
        self.state.requests += 1;
        if self.state.limited == Some(self.state.requests) {
            return refusal(if self.is_gitlab { 429 } else { 403 }, "secondary rate limit")
                .header("Retry-After", 1);
        } else if self.state.broken_from.is_some_and(|from| self.state.requests >= from) {
            return refusal(400, "Bad Request");
        }
        let given = request
            .header("private-token")
            .or(request.header("authorization").and_then(|value| value.strip_prefix("Bearer ")));
        let path = ["/repos/shop/cart", "/api/v4/projects/shop%2Fcart"]
            .iter()
            .find_map(|root| request.path.strip_prefix(root));
        let parts: Option<Vec<_>> =
            path.filter(|_| given == Some(&token())).map(|path| path.split('/').skip(1).collect());
        parts.and_then(|parts| self.read(&parts)).unwrap_or_else(|| refusal(404, "Not Found"))
    }

    fn read(&self, path: &[&str]) -> Option<Answer> {
        let asked = |name: &str| self.request.query.get(name).map(String::as_str);
        let (state, document) = (&self.state, |value: Value| Answer::json(200, &value));
        let redirect = |to: String| Answer::bytes(302, "").header("Location", format!("/storage/{to}"));
        let runs = |fits: &dyn Fn(&Run) -> bool| {
            let is_asked = |run: &Run| {
                asked("branch").or(asked("ref")).is_none_or(|name| name == run.branch)
                    && asked("head_sha").or(asked("sha")).is_none_or(|commit| commit == run.commit)
            };
            let ids = (1..=state.runs.len())
                .rev()
                .filter(|id| fits(&state.runs[id - 1]) && is_asked(&state.runs[id - 1]));
            self.page(ids.map(|id| self.run(id)).collect(), "workflow_runs")
        };
        Some(match path {
            [] => document(json!({"default_branch": "main"})),
            ["pulls" | "merge_requests", "12"] => document(self.proposal()?),
            ["pulls" | "merge_requests"] => {
                let is_its = asked("head") == Some("shop:feature") || asked("source_branch") == Some("feature");
                self.page(self.proposal().into_iter().filter(|_| is_its).collect(), "")
            }
            ["actions", "runs"] | ["pipelines"] => runs(&|_| true),
            ["merge_requests", "12", "pipelines"] => runs(&|run| run.branch == "feature"),
            ["actions", "workflows", id, "runs"] => runs(&|run| run.workflow.to_string() == *id),
            ["actions", "workflows", id] => document(json!({"name": format!("Workflow {id}")})),
            ["actions", "runs", id] | ["pipelines", id] => document(self.run(id.parse().ok()?)),
            ["actions", "runs", id, "jobs"] | ["pipelines", id, "jobs"] => {
                let is_all = asked("filter") == Some("all") || asked("include_retried") == Some("true");
                self.page(self.jobs(id, is_all).map(|(number, job)| self.listed(id, number, job)).collect(), "jobs")
            }
            ["pipelines", _, "bridges"] | ["check-runs", _, "annotations"] => self.page(Vec::new(), ""),
            ["actions", "jobs", id, "logs"] | ["jobs", id, "trace"] => match (&self.job(id).log, self.is_gitlab) {
                (None, true) => Answer::bytes(200, ""),
                (None, false) => Answer::json(410, &json!({"message": "Gone"})),
                (Some(_), _) => redirect((*id).to_owned()),
            },
            ["actions", "runs", id, "artifacts"] => {
                let artifact = |(number, job): (usize, &Job)| {
                    json!({"id": number, "name": format!("junit {}", job.name), "size_in_bytes": 900, "created_at": self.time(id, job.attempt, 5)})
                };
                self.page(self.jobs(id, true).filter(|(_, job)| job.junit.is_some()).map(artifact).collect(), "artifacts")
            }
            ["actions", "artifacts", id, "zip"] | ["jobs", id, "artifacts"] => redirect(format!("{id}.zip")),
            ["pipelines", id, "test_report"] => {
                let suite = |(_, job): (usize, &Job)| {
                    let status = if job.junit.as_ref()?.contains("<failure") { "failed" } else { "success" };
                    let case = json!({"status": status, "name": "test_pay", "classname": "tests.test_pay", "execution_time": 0.2, "system_output": "assert 503 == 200"});
                    Some(json!({"name": job.name, "test_cases": [case]}))
                };
                document(json!({"test_suites": self.jobs(id, false).filter_map(suite).collect::<Vec<_>>()}))
            }
            ["commits", _, "check-runs"] => self.page(vec![json!({"id": 1, "name": "own", "app": {"slug": "github-actions"}, "conclusion": "failure"})], "check_runs"),
            ["commits", _, "status"] | ["repository", "commits", _, "statuses"] => {
                let status = |(name, state): &(&str, &str)| {
                    json!({"id": 2, "name": name, "context": name, "state": state, "status": self.word(state), "target_url": "https://other.example/1"})
                };
                self.page(state.checks.iter().map(status).collect(), "statuses")
            }
            _ => return None,
        })
    }

    fn proposal(&self) -> Option<Value> {
        let (commit, repo) = (self.state.proposal.as_ref()?, json!({"id": 7}));
        Some(match self.is_gitlab {
            true => {
                json!({"iid": 12, "title": "Discounts", "sha": commit, "source_branch": "feature", "target_branch": "main",
                "source_project_id": 7, "target_project_id": 7})
            }
            false => {
                json!({"number": 12, "title": "Discounts", "head": {"ref": "feature", "sha": commit, "repo": repo}, "base": {"ref": "main", "repo": repo}})
            }
        })
    }

    fn run(&self, id: usize) -> Value {
        let (run, name) = (&self.state.runs[id - 1], id.to_string());
        let has = |conclusion| self.jobs(&name, false).any(|(_, job)| job.conclusion == conclusion);
        let conclusion = ["", "failure"].into_iter().find(|&conclusion| has(conclusion)).unwrap_or("success");
        let (repository, created_at) = (json!({"id": 7, "full_name": "shop/cart"}), self.time(&name, 0, 0));
        match self.is_gitlab {
            true => {
                let reference = if run.branch == "feature" && self.state.proposal.is_some() {
                    "refs/merge-requests/12/head"
                } else {
                    run.branch
                };
                json!({"id": id, "status": self.word(conclusion), "ref": reference, "sha": run.commit, "created_at": created_at})
            }
            false => json!({
                "id": id, "name": format!("Testing {}", run.commit), "path": format!(".github/workflows/{}.yml", run.workflow),
                "workflow_id": run.workflow, "event": if run.branch == "main" { "push" } else { "pull_request" },
                "conclusion": self.word(conclusion), "head_branch": run.branch, "head_sha": run.commit, "created_at": created_at,
                "run_attempt": run.jobs.iter().map(|job| job.attempt).max(), "repository": repository, "head_repository": repository,
            }),
        }
    }

    fn jobs(&self, run: &str, of_all_attempts: bool) -> impl Iterator<Item = (usize, &Job)> {
        let id: usize = run.parse().unwrap();
        let jobs = &self.state.runs[id - 1].jobs;
        let is_latest =
            |job: &Job| jobs.iter().all(|other| other.name != job.name || other.attempt <= job.attempt);
        (id * 1000..).zip(jobs).filter(move |(_, job)| of_all_attempts || is_latest(job))
    }

    fn job(&self, id: &str) -> &Job {
        let id: usize = id.parse().unwrap();
        &self.state.runs[id / 1000 - 1].jobs[id % 1000]
    }

    fn listed(&self, run: &str, id: usize, job: &Job) -> Value {
        let (url, start, end) = (
            format!("https://forge.example/job/{id}"),
            self.time(run, job.attempt, 0),
            self.time(run, job.attempt, 9),
        );
        match self.is_gitlab {
            true => {
                json!({"id": id, "name": job.name, "status": self.word(job.conclusion), "web_url": url, "started_at": start, "finished_at": end})
            }
            false => {
                json!({"id": id, "name": job.name, "conclusion": self.word(job.conclusion), "html_url": url, "run_attempt": job.attempt,
                "started_at": start, "completed_at": end, "runner_name": format!("runner {id}")})
            }
        }
    }

    /// Each run takes an hour, and each attempt ten minutes.
    fn time(&self, run: &str, attempt: u64, minute: u64) -> String {
        format!(
            "{:.0}",
            self.start
                + SignedDuration::from_mins(
                    (run.parse::<u64>().unwrap() * 60 + attempt * 10 + minute) as i64
                )
        )
    }

    fn word(&self, conclusion: &str) -> Value {
        match (conclusion, self.is_gitlab) {
            ("", false) => Value::Null,
            ("", true) => "running".into(),
            ("failure", true) => "failed".into(),
            (other, _) => other.into(),
        }
    }

    fn page(&self, items: Vec<Value>, field: &str) -> Answer {
        let number: usize = self.request.query.get("page").map_or(1, |page| page.parse().unwrap());
        let page = json!(items.chunks(PAGE).nth(number - 1).unwrap_or_default());
        let answer =
            Answer::json(200, &if self.is_gitlab || field.is_empty() { page } else { json!({field: page}) });
        let rest: String = self
            .request
            .query
            .iter()
            .filter(|(name, _)| *name != "page")
            .map(|(name, value)| format!("&{name}={}", value.replace('>', "%3E")))
            .collect();
        match (number * PAGE < items.len(), self.is_gitlab) {
            (false, _) => answer,
            (true, true) => answer.header("X-Next-Page", number + 1),
            (true, false) => answer.header(
                "Link",
                format!("<https://api.example/next?page={}{rest}>; rel=\"next\"", number + 1),
            ),
        }
    }
}

fn zipped(junit: &str) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("junit.xml", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(junit.as_bytes()).unwrap();
    zip.finish().unwrap().into_inner()
}
