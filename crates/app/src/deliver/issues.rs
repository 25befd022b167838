//! Issues on GitHub and GitLab.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::time::Duration;

use hound_context::config::Config;
use hound_context::forge::{ACTIONS_BOT, Client, Forge, ForgeError};
use hound_context::http::encode;
use hound_model::Report;
use hound_redact::Redacted;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::error::Result;
use super::tracker::{Status, Ticket, Tracker};
use crate::render::{HOUND_LABEL, issue};

pub struct Issues {
    client: Client,
    path: String,
    target: String,
    author: OnceCell<String>,
}

/// In either forge's words.
#[derive(Deserialize)]
struct Listed {
    #[serde(alias = "iid")]
    number: u64,
    #[serde(alias = "web_url", default)]
    html_url: String,
    #[serde(alias = "description")]
    body: Option<String>,
    state: String,
    state_reason: Option<String>,
    pull_request: Option<IgnoredAny>,
    #[serde(rename = "_links", default)]
    links: Value,
}

#[derive(Deserialize)]
struct User {
    #[serde(alias = "username")]
    login: String,
}

impl Listed {
    fn into_ticket(self, incident_key: &str) -> Ticket {
        let dismissed = matches!(self.state_reason.as_deref(), Some("not_planned" | "duplicate"))
            || self.links["closed_as_duplicate_of"].is_string();
        let body = self.body.unwrap_or_default();
        Ticket {
            id: self.number.to_string(),
            number: self.number,
            url: self.html_url,
            status: match self.state.as_str() {
                "closed" if dismissed => Status::Dismissed,
                "closed" => Status::Closed,
                _ => Status::Open,
            },
            marked: self.pull_request.is_none() && issue::marked_incident(&body) == Some(incident_key),
            body: body.into(),
        }
    }
}

impl Issues {
    pub fn new(forge: Forge, config: &Config, timeout: Duration) -> Result<Self> {
        let client = Client::new(forge, config)?.with_timeout(timeout);
        let target = (client.host() + &client.in_repository("")?).to_lowercase();
        Ok(Self { path: client.in_repository("/issues")?, client, target, author: OnceCell::new() })
    }

    fn pick<T>(&self, github: T, gitlab: T) -> T {
        if self.client.forge() == Forge::GitHub { github } else { gitlab }
    }

    fn author(&self) -> Result<&str> {
        if let Some(author) = self.author.get() {
            return Ok(author);
        }
        let author = match self.client.get::<User>("/user") {
            // A workflow's own token may not ask who it is.
            Err(error) if error.status() == Some(403) && self.client.forge() == Forge::GitHub => {
                ACTIONS_BOT.to_owned()
            }
            user => user?.login,
        };
        Ok(self.author.get_or_init(|| author))
    }

    fn edit(&self, ticket: &Ticket, change: &Value) -> Result<()> {
        let path = format!("{}/{}", self.path, ticket.number);
        self.client.write::<IgnoredAny>(self.pick("PATCH", "PUT"), &path, change)?;
        Ok(())
    }

    fn body_field(&self) -> &'static str {
        self.pick("body", "description")
    }
}

impl Tracker for Issues {
    fn target(&self) -> &str {
        &self.target
    }

    fn require_credential(&self) -> Result<()> {
        Ok(self.client.require_token()?)
    }

    fn payload(&self, draft: &Redacted<Report>) -> Value {
        let issue::Issue { title, body, labels } = issue::issue(draft);
        let labels = self.pick(json!(labels), json!(labels.join(",")));
        json!({ "title": title, self.body_field(): body, "labels": labels })
    }

    /// Anyone can paste a marker, so it counts only under Hound's label or from the token's own user. Either
    /// alone would miss some: labels need more rights than issues do, and tokens change.
    fn find(&self, incident_key: &str) -> Result<Vec<Ticket>> {
        // Oldest first, so that a new issue does not shift the pages.
        let order =
            self.pick("state=all&sort=created&direction=asc", "scope=all&order_by=created_at&sort=asc");
        let by_author = format!("{}={}", self.pick("creator", "author_username"), encode(self.author()?));
        let mut found = BTreeMap::new();
        for filter in [format!("labels={HOUND_LABEL}"), by_author] {
            for listed in self.client.list::<Listed>(&format!("{}?{order}&{filter}", self.path)) {
                let ticket = listed?.into_ticket(incident_key);
                found.extend(ticket.marked.then_some((ticket.number, ticket)));
            }
        }
        Ok(found.into_values().collect())
    }

    fn fetch(&self, id: &str, incident_key: &str) -> Result<Option<Ticket>> {
        match self.client.get::<Listed>(&format!("{}/{}", self.path, encode(id))) {
            // 301 is for an issue that was moved to another repository.
            Err(error) if matches!(error.status(), Some(301 | 404 | 410)) => Ok(None),
            listed => Ok(Some(listed?.into_ticket(incident_key))),
        }
    }

    fn create(&self, draft: &Redacted<Report>) -> Result<Ticket, ForgeError> {
        let listed: Listed = self.client.write("POST", &self.path, &self.payload(draft))?;
        Ok(listed.into_ticket(&draft.triage.dedup_key))
    }

    fn refresh(&self, ticket: &Ticket, draft: &Redacted<Report>) -> Result<bool> {
        let before = ticket.body.as_str().unwrap_or_default();
        let after = issue::with_section(before, &issue::issue(draft).body);
        let Some(after) = after.filter(|after| after.lines().ne(before.lines())) else { return Ok(false) };
        self.edit(ticket, &json!({ self.body_field(): after })).map(|()| true)
    }

    fn reopen(&self, ticket: &Ticket) -> Result<()> {
        self.edit(ticket, &self.pick(json!({ "state": "open" }), json!({ "state_event": "reopen" })))
    }

    fn retire(&self, duplicate: &Ticket, kept: &Ticket, _: &str) -> Result<()> {
        let mut change = self.pick(
            json!({ "state": "closed", "state_reason": "not_planned" }),
            json!({ "state_event": "close" }),
        );
        let note = format!("Duplicate of #{}.", kept.number);
        if let Some(body) = issue::with_section(duplicate.body.as_str().unwrap_or_default(), &note) {
            change[self.body_field()] = body.into();
        }
        self.edit(duplicate, &change)
    }
}
