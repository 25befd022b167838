//! A GitHub or a GitLab with one repository, `shop/cart`, and the storage that its logs redirect to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::mock::{Answer, Mock, Received};

pub const HEAD: &str = "a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4";
pub const BOT: &str = "github-actions[bot]";
/// Below what is asked for, as a server may choose, so that short lists have pages.
const PAGE: usize = 2;

pub fn token() -> String {
    ["forge", "Zq81xKd07", "mVb45Tt2"].join("-")
}

#[derive(Clone)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
}

#[derive(Default)]
pub struct State {
    /// By their path below the repository.
    pub documents: HashMap<String, Value>,
    pub lists: HashMap<String, Vec<Value>>,
    pub logs: HashMap<u64, String>,
    pub comments: Vec<Comment>,
    pub read_only: bool,
    /// Whose the token is.
    pub login: String,
    created: u64,
}

/// Sees each request once the forge has acted on it, and may answer in its place.
type Hook = Arc<dyn Fn(&Received, &Mutex<State>) -> Option<Answer> + Send + Sync>;

pub struct Forge {
    pub api: Mock,
    pub storage: Mock,
    pub is_gitlab: bool,
    state: Arc<Mutex<State>>,
    hook: Arc<Mutex<Option<Hook>>>,
}

impl Forge {
    pub fn github() -> Self {
        let forge = Self::start(false, BOT);
        forge.put("/pulls/12", json!({"number": 12, "head": {"sha": HEAD}}));
        forge
    }

    pub fn gitlab() -> Self {
        let forge = Self::start(true, "project_7_bot");
        let request = json!({"iid": 12, "sha": HEAD, "source_branch": "feature", "target_branch": "main",
            "source_project_id": 7, "target_project_id": 7});
        forge.put("/merge_requests/12", request);
        forge
    }

    fn start(is_gitlab: bool, login: &str) -> Self {
        let state = Arc::new(Mutex::new(State { login: login.to_owned(), ..State::default() }));
        let hook = Arc::new(Mutex::new(None::<Hook>));
        let stored = state.clone();
        let storage = Mock::start(move |request| {
            let log =
                request.path[1..].parse().ok().and_then(|id| stored.lock().unwrap().logs.get(&id).cloned());
            log.map_or(Answer::bytes(404, "<Error><Code>BlobNotFound</Code></Error>"), |log| {
                Answer::bytes(200, log)
            })
        });
        let (shared, hooked, elsewhere) = (state.clone(), hook.clone(), storage.url());
        let api = Mock::start(move |request| {
            let answer =
                Server { state: &mut shared.lock().unwrap(), request, is_gitlab, elsewhere: &elsewhere }
                    .answer();
            let hook = hooked.lock().unwrap().clone();
            hook.and_then(|hook| hook(request, &shared)).unwrap_or(answer)
        });
        let forge = Self { api, storage, is_gitlab, state, hook };
        forge.put("", json!({"default_branch": "main"}));
        forge
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn put(&self, path: &str, document: Value) {
        self.state().documents.insert(path.to_owned(), document);
    }

    pub fn list(&self, path: &str, items: Vec<Value>) {
        self.state().lists.insert(path.to_owned(), items);
    }

    pub fn hook(&self, hook: impl Fn(&Received, &Mutex<State>) -> Option<Answer> + Send + Sync + 'static) {
        *self.hook.lock().unwrap() = Some(Arc::new(hook));
    }

    /// What people see of the only comment of Hound's.
    #[track_caller]
    pub fn comment(&self) -> String {
        let state = self.state();
        let own: Vec<_> = state
            .comments
            .iter()
            .filter(|comment| comment.author == state.login && comment.body.starts_with("<!-- hound"))
            .collect();
        assert_eq!(own.len(), 1);
        own[0].body.split_once("-->").unwrap().1.trim().to_owned()
    }

    pub fn writes(&self) -> usize {
        self.api.received().iter().filter(|it| it.method != "GET" && it.path != "/graphql").count()
    }

    /// A run of the pull request, with jobs as (id, name, conclusion, log). An empty log is missing.
    pub fn run(&self, id: u64, conclusion: Value, jobs: &[(u64, &str, Value, &str)]) -> Value {
        let mut listed = Vec::new();
        for (job, name, conclusion, log) in jobs {
            let url = format!("https://forge.example/job/{job}");
            let described = match self.is_gitlab {
                true => {
                    json!({"id": job, "name": name, "status": conclusion, "web_url": url, "pipeline": {"id": id, "project_id": 7}})
                }
                false => {
                    json!({"id": job, "name": name, "conclusion": conclusion, "html_url": url, "run_id": id,
                    "run_attempt": 1, "runner_name": format!("runner {job}"), "steps": []})
                }
            };
            self.put(
                &format!("{}/jobs/{job}", if self.is_gitlab { "" } else { "/actions" }),
                described.clone(),
            );
            self.state().logs.extend((!log.is_empty()).then(|| (*job, log.to_string())));
            listed.push(described);
        }
        let repository = json!({"id": 7, "full_name": "shop/cart"});
        let (path, run) = match self.is_gitlab {
            true => (
                format!("/pipelines/{id}"),
                json!({"id": id, "status": conclusion, "ref": "refs/merge-requests/12/head", "sha": HEAD}),
            ),
            false => (
                format!("/actions/runs/{id}"),
                json!({
                    "id": id, "name": "CI", "workflow_id": 3, "event": "pull_request", "conclusion": conclusion,
                    "run_attempt": 1, "head_branch": "feature", "head_sha": HEAD, "created_at": "2026-01-02T03:04:05Z",
                    "repository": repository, "head_repository": repository,
                    "pull_requests": [{"number": 12, "base": {"ref": "release", "repo": {"id": 7}}}],
                }),
            ),
        };
        self.list(&format!("{path}/jobs"), listed);
        self.put(&path, run.clone());
        run
    }
}

impl State {
    pub fn add(&mut self, author: &str, body: &str) {
        self.created += 1;
        self.comments.push(Comment { id: self.created, author: author.to_owned(), body: body.to_owned() });
    }
}

struct Server<'a> {
    state: &'a mut State,
    request: &'a Received,
    is_gitlab: bool,
    elsewhere: &'a str,
}

fn refusal(status: u16, message: &str) -> Answer {
    Answer::json(status, &json!({"message": message}))
}

impl Server<'_> {
    fn answer(mut self) -> Answer {
        let (header, expected) = match self.is_gitlab {
            true => ("private-token", token()),
            false => ("authorization", format!("Bearer {}", token())),
        };
        match self.request.header(header) {
            None => return refusal(404, "Not Found"),
            Some(given) if given != expected => return refusal(401, &format!("Bad credentials: {given}")),
            Some(_) => {}
        }
        let (login, path) = (self.state.login.clone(), self.request.path.as_str());
        let roots = ["/repos/shop/cart", "/api/v4/projects/7", "/api/v4/projects/shop%2Fcart"];
        match (path, roots.iter().find_map(|root| path.strip_prefix(root))) {
            ("/user", _) if login.ends_with("[bot]") => {
                refusal(403, "Resource not accessible by integration")
            }
            ("/user", _) => Answer::json(200, &json!({"login": login})),
            ("/api/v4/user", _) => Answer::json(200, &json!({"username": login})),
            ("/graphql", _) => Answer::json(200, &json!({"data": {"viewer": {"login": login}}})),
            (_, Some(path)) if self.request.method == "GET" => self.read(path),
            (_, Some(_)) if self.state.read_only => refusal(403, "Resource not accessible by integration"),
            (_, Some(path)) => self.write(path),
            _ => refusal(404, "Not Found"),
        }
    }

    fn read(&self, path: &str) -> Answer {
        let path = path.replace("/attempts/1", "");
        let parts: Vec<_> = path.split('/').skip(1).collect();
        let comments = self.state.comments.iter();
        match parts.as_slice() {
            ["actions", "jobs", id, "logs"] | ["jobs", id, "trace"] => {
                Answer::bytes(302, "").header("Location", format!("{}/{id}?signature=s", self.elsewhere))
            }
            ["issues", "12", "comments"] => self.page(
                comments
                    .map(|it| json!({"id": it.id, "body": it.body, "user": {"login": it.author}}))
                    .collect(),
                None,
            ),
            ["merge_requests", "12", "notes"] => {
                let note =
                    |it: &Comment| json!({"id": it.id, "body": it.body, "author": {"username": it.author}});
                self.page(comments.rev().map(note).collect(), None)
            }
            _ if self.state.documents.contains_key(&path) => Answer::json(200, &self.state.documents[&path]),
            [
                ..,
                last @ ("annotations" | "jobs" | "runs" | "pipelines" | "bridges" | "pulls"
                | "merge_requests"),
            ] => {
                let field =
                    [("jobs", "jobs"), ("runs", "workflow_runs")].into_iter().find(|it| it.0 == *last);
                let items = self.state.lists.get(&path).cloned().unwrap_or_default();
                self.page(items, field.map(|field| field.1).filter(|_| !self.is_gitlab))
            }
            _ => refusal(404, "Not Found"),
        }
    }

    fn page(&self, items: Vec<Value>, field: Option<&str>) -> Answer {
        let number: usize = self.request.query.get("page").map_or(1, |it| it.parse().unwrap());
        let page = json!(items.chunks(PAGE).nth(number - 1).unwrap_or_default());
        let answer = Answer::json(200, &field.map_or(page.clone(), |field| json!({field: page})));
        match (number * PAGE < items.len(), self.is_gitlab) {
            (false, _) => answer,
            (true, true) => answer.header("X-Next-Page", number + 1),
            // On another host, which must not be asked.
            (true, false) => {
                answer.header("Link", format!("<{}/next?page={}>; rel=\"next\"", self.elsewhere, number + 1))
            }
        }
    }

    fn write(&mut self, path: &str) -> Answer {
        let (request, state) = (self.request, &mut *self.state);
        let (list, item, edit) = match self.is_gitlab {
            true => ("/merge_requests/12/notes", "/merge_requests/12/notes/", "PUT"),
            false => ("/issues/12/comments", "/issues/comments/", "PATCH"),
        };
        let body = || request.json()["body"].as_str().unwrap().to_owned();
        let at = state.comments.iter().position(|comment| path == format!("{item}{}", comment.id));
        match (request.method.as_str(), at) {
            ("POST", _) if path == list => state.add(&state.login.clone(), &body()),
            ("DELETE", Some(at)) => {
                state.comments.remove(at);
                return Answer::bytes(204, "");
            }
            (method, Some(at)) if method == edit => state.comments[at].body = body(),
            _ => return refusal(404, "Not Found"),
        }
        Answer::json(if request.method == "POST" { 201 } else { 200 }, &json!({}))
    }
}
