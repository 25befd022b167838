//! The comments on a pull or merge request.

use hound_redact::Redacted;
use hound_util::sort::Order;
use serde_json::{Value, json};

use super::{Client, Effect, Forge, ForgeError};
use crate::ci::CiJob;
use crate::http::{Url, encode};

/// Whose comments a workflow's own token writes.
pub const ACTIONS_BOT: &str = "github-actions[bot]";

pub struct Thread<'a> {
    client: &'a Client,
    number: u64,
    /// The request's latest commit, if the token may read it.
    pub head: Option<String>,
}

pub struct Comment {
    pub id: u64,
    pub body: String,
}

impl Client {
    /// The request that the job belongs to, or else the open one of its branch.
    pub fn thread(&self, job: &CiJob) -> Result<Option<Thread<'_>>, ForgeError> {
        let (requests, number_at, head_at) = match self.forge() {
            Forge::GitHub => ("/pulls", "number", "/head/sha"),
            Forge::GitLab => ("/merge_requests", "iid", "/sha"),
        };
        let requests = self.in_repository(requests)?;
        let head = |request: &Value| Some(request.pointer(head_at)?.as_str()?.to_owned());
        if let Ok(number) = job.run.pr_number.parse() {
            let head = match self.get(&format!("{requests}/{number}")) {
                Err(error) if matches!(error.status(), Some(403 | 404)) => None,
                request => head(&request?),
            };
            return Ok(Some(Thread { client: self, number, head }));
        }
        let query = match self.forge() {
            Forge::GitHub => {
                format!("state=open&head={}", encode(&format!("{}:{}", job.head_owner, job.run.branch)))
            }
            Forge::GitLab => format!("state=opened&source_branch={}", encode(&job.run.branch)),
        };
        // Only the commit tells it from another fork's branch of the same name.
        for request in self.list::<Value>(&format!("{requests}?{query}")) {
            let request = request?;
            let head = head(&request).filter(|head| *head == job.proposed_sha);
            if let Some(number) = request[number_at].as_u64().filter(|_| head.is_some()) {
                return Ok(Some(Thread { client: self, number, head }));
            }
        }
        Ok(None)
    }

    /// The name of the token's user or app.
    pub fn login(&self) -> Result<String, ForgeError> {
        let field = if self.forge() == Forge::GitHub { "login" } else { "username" };
        match self.get::<Value>("/user") {
            Err(error) if self.forge() == Forge::GitHub && matches!(error.status(), Some(403 | 404)) => {
                self.app_login()
            }
            user => user?[field].as_str().map(str::to_owned).ok_or_else(|| self.unusable("names no user")),
        }
    }

    /// An app's token, as a workflow's is, learns its name only through GraphQL.
    fn app_login(&self) -> Result<String, ForgeError> {
        let mut root = self.clone();
        let api = self.settings.api.uri().to_string();
        if let Some(Ok(above)) = api.trim_end_matches('/').strip_suffix("/v3").map(Url::parse) {
            root.settings.api = above;
        }
        let answer = match root.write::<Value>("POST", "/graphql", &json!({"query": "{viewer{login}}"})) {
            Err(error) if error.effect() == Effect::Refused => Value::Null,
            answer => answer?,
        };
        let login = answer["data"]["viewer"]["login"].as_str().unwrap_or(ACTIONS_BOT);
        Ok(format!("{}[bot]", login.trim_end_matches("[bot]")))
    }
}

impl Thread<'_> {
    /// Those that `login` wrote and that begin with `marker`, oldest first.
    pub fn comments(&self, login: &str, marker: &str) -> Result<Vec<Comment>, ForgeError> {
        let mut found = Vec::new();
        for comment in self.client.list::<Value>(&self.path(None)?) {
            let comment = comment?;
            let author = comment["user"]["login"].as_str().or(comment["author"]["username"].as_str());
            let body =
                comment["body"].as_str().filter(|body| author == Some(login) && body.starts_with(marker));
            found.extend(
                comment["id"].as_u64().zip(body).map(|(id, body)| Comment { id, body: body.to_owned() }),
            );
        }
        found.order_by_key(|comment| comment.id);
        // A comment that arrives between two pages repeats another.
        found.dedup_by_key(|comment| comment.id);
        Ok(found)
    }

    /// Replaces the text of a comment, or adds one. Tried once: after a wait, the text may be out of date.
    pub fn write(&self, id: Option<u64>, body: &Redacted) -> Result<(), ForgeError> {
        let method = match (id, self.client.forge()) {
            (None, _) => "POST",
            (Some(_), Forge::GitHub) => "PATCH",
            (Some(_), Forge::GitLab) => "PUT",
        };
        self.client.write_once(method, &self.path(id)?, &json!({"body": body})).map(drop)
    }

    /// One that is gone already is no error.
    pub fn delete(&self, id: u64) -> Result<(), ForgeError> {
        match self.client.repeatable("DELETE", &self.path(Some(id))?) {
            Err(error) if error.status() != Some(404) => Err(error),
            _ => Ok(()),
        }
    }

    fn path(&self, comment: Option<u64>) -> Result<String, ForgeError> {
        let number = self.number;
        Ok(self.client.in_repository(&match (self.client.forge(), comment) {
            (Forge::GitHub, None) => format!("/issues/{number}/comments"),
            (Forge::GitHub, Some(id)) => format!("/issues/comments/{id}"),
            (Forge::GitLab, None) => format!("/merge_requests/{number}/notes"),
            (Forge::GitLab, Some(id)) => format!("/merge_requests/{number}/notes/{id}"),
        })?)
    }
}
