//! Issues in Jira Cloud and Jira Data Center. The marker is a label.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hound_context::config::Config;
use hound_context::forge::{ForgeError, SettingsError};
use hound_context::http::{Reply, Url, encode};
use hound_history::store::INCIDENT_PREFIX;
use hound_model::Report;
use hound_redact::{Policy, Redacted};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::error::{DeliveryError, Result};
use super::service::{Caller, Setting};
use super::tracker::{Status, Ticket, Tracker};
use crate::render::jira::{self, Edition};
use crate::render::{self, HOUND_LABEL};

const URL: Setting = Setting("jira.url", &["JIRA_URL"]);
const PROJECT: Setting = Setting("jira.project", &["JIRA_PROJECT"]);
const EMAIL: Setting = Setting("jira.email", &["JIRA_EMAIL"]);
const TOKEN: Setting = Setting("jira.token", &["JIRA_TOKEN", "JIRA_API_TOKEN"]);
const ISSUE_TYPE: Setting = Setting("jira.issue_type", &["JIRA_ISSUE_TYPE"]);

const MAX_PAGES: usize = 20;
/// Issues that are newer than the newest that a search knows.
const MAX_UNINDEXED: u64 = 200;
/// Deleted and hidden issues leave gaps in the numbers.
const MAX_GAP: u64 = 3;
const DISMISSALS: [&str; 4] = ["won't do", "won't fix", "duplicate", "declined"];

pub struct Jira {
    base: Url,
    project: String,
    issue_type: String,
    edition: Edition,
    target: String,
    caller: Caller,
}

#[derive(Deserialize)]
struct Issue {
    key: String,
    #[serde(default)]
    fields: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    issues: Vec<Issue>,
    /// Cloud's way of paging.
    next_page_token: Option<String>,
    /// Data Center's.
    #[serde(default)]
    total: usize,
}

#[derive(Deserialize)]
struct Transitions {
    transitions: Vec<Value>,
}

impl Jira {
    pub fn new(config: &Config, timeout: Duration) -> Result<Self> {
        let base = URL.url(config)?.ok_or_else(|| URL.missing())?;
        let project = PROJECT.read(config).ok_or_else(|| PROJECT.missing())?.to_ascii_uppercase();
        let is_key = project.starts_with(|c: char| c.is_ascii_alphabetic())
            && project.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_key {
            return Err(PROJECT.wrong("must be a project's key, such as SHOP"));
        }
        let (email, token) = (EMAIL.read(config), TOKEN.read(config));
        if email.is_none() && base.host().ends_with(".atlassian.net") {
            return Err(EMAIL.wrong("must be set for Jira Cloud"));
        }
        let authorization = token.as_ref().map(|token| match &email {
            Some(email) => format!("Basic {}", STANDARD.encode(format!("{email}:{token}"))),
            None => format!("Bearer {token}"),
        });
        let policy = Policy::of_environment().with_values(token.iter().chain(&authorization));
        Ok(Self {
            target: format!("{}/{project}", base.host()),
            issue_type: ISSUE_TYPE.read(config).unwrap_or_else(|| "Bug".to_owned()),
            edition: if email.is_some() { Edition::Cloud } else { Edition::DataCenter },
            caller: Caller { timeout, authorization, policy },
            base,
            project,
        })
    }

    fn call(&self, method: &'static str, path: &str, body: Option<&Value>) -> Result<Reply, ForgeError> {
        let version = if self.edition == Edition::Cloud { 3 } else { 2 };
        let url = self.base.join(&format!("/rest/api/{version}{path}"));
        self.caller.call(method, &url.map_err(|cause| SettingsError::Url { name: URL.0, cause })?, body)
    }

    fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T, ForgeError> {
        reply.json().map_err(|_| self.unusable("is not the JSON that was expected".to_owned()))
    }

    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ForgeError> {
        self.parse(&self.call("GET", path, None)?)
    }

    fn unusable(&self, fault: String) -> ForgeError {
        ForgeError::Unusable { host: self.base.host(), fault }
    }

    /// `rest` follows the project's name in the query, and `paging` the query.
    fn search(&self, rest: &str, paging: &str) -> Result<Page, ForgeError> {
        let path = if self.edition == Edition::Cloud { "/search/jql" } else { "/search" };
        let query = encode(&format!("project = \"{}\" {rest}", self.project));
        self.get(&format!("{path}?jql={query}&fields=key&{paging}"))
    }

    fn labelled(&self, label: &str) -> Result<Vec<String>, ForgeError> {
        let (mut keys, mut place) = (Vec::new(), String::new());
        for _ in 0..MAX_PAGES {
            let page = self.search(
                &format!("AND labels = \"{label}\" ORDER BY key ASC"),
                &format!("maxResults=50{place}"),
            )?;
            keys.extend(page.issues.into_iter().map(|issue| issue.key));
            place = match page.next_page_token {
                Some(token) => format!("&nextPageToken={}", encode(&token)),
                None if keys.len() < page.total => format!("&startAt={}", keys.len()),
                None => return Ok(keys),
            };
        }
        Err(self.unusable(format!("has more than {MAX_PAGES} pages")))
    }

    /// Jira has no listing but its search, which lags. Keys are consecutive, though, and reading by key does not.
    fn unindexed(&self, newest: u64, incident_key: &str) -> Result<Vec<Ticket>> {
        let (mut tickets, mut last) = (Vec::new(), newest);
        for number in (1..=MAX_UNINDEXED).map(|step| newest.saturating_add(step)) {
            let key = format!("{}-{number}", self.project);
            // An issue that was moved answers with another key.
            if let Some(ticket) = self.fetch(&key, incident_key)?.filter(|it| it.id == key) {
                last = number;
                tickets.push(ticket);
            } else if number - last == MAX_GAP {
                return Ok(tickets);
            }
        }
        Err(self.unusable(format!("to a search is more than {MAX_UNINDEXED} issues behind")).into())
    }

    fn ticket(&self, Issue { key, mut fields }: Issue, incident_key: &str) -> Ticket {
        let resolution = fields["resolution"]["name"].as_str().unwrap_or_default().to_lowercase();
        Ticket {
            number: number(&key),
            url: self
                .base
                .join(&format!("/browse/{}", encode(&key)))
                .map(|it| it.uri().to_string())
                .unwrap_or_default(),
            status: match category(&fields["status"]) {
                "done" if DISMISSALS.contains(&resolution.as_str()) => Status::Dismissed,
                "done" => Status::Closed,
                _ => Status::Open,
            },
            marked: fields["labels"].as_array().is_some_and(|all| all.contains(&marker(incident_key).into())),
            body: fields.get_mut("description").map(Value::take).unwrap_or_default(),
            id: key,
        }
    }

    /// Takes the first transition into the first of `categories` that has one.
    fn transition(&self, ticket: &Ticket, categories: &[&str], wanted: &'static str) -> Result<()> {
        let path = format!("/issue/{}/transitions", encode(&ticket.id));
        let offered = self.get::<Transitions>(&path)?.transitions;
        let chosen = categories.iter().find_map(|&it| offered.iter().find(|way| category(&way["to"]) == it));
        let taken = match chosen {
            Some(way) => self.change("POST", &path, &json!({ "transition": { "id": way["id"] } })),
            None => Err(DeliveryError::NoTransition { id: ticket.id.clone(), wanted }),
        };
        // Another runner may have got there first, or only the reply was lost.
        let has_moved =
            || self.fetch(&ticket.id, "").is_ok_and(|now| now.is_some_and(|now| now.status != ticket.status));
        if taken.is_err() && has_moved() { Ok(()) } else { taken }
    }

    fn edit(&self, ticket: &Ticket, change: &Value) -> Result<()> {
        self.change("PUT", &format!("/issue/{}", encode(&ticket.id)), change)
    }

    /// Jira answers a change with nothing. A sign-in page in front of it also has a status of success.
    fn change(&self, method: &'static str, path: &str, body: &Value) -> Result<()> {
        let reply = self.call(method, path, Some(body))?;
        if reply.text().trim().is_empty() {
            Ok(())
        } else {
            self.parse::<IgnoredAny>(&reply).map(drop).map_err(Into::into)
        }
    }
}

impl Tracker for Jira {
    fn target(&self) -> &str {
        &self.target
    }

    fn require_credential(&self) -> Result<()> {
        self.caller.authorization.as_ref().map(drop).ok_or_else(|| TOKEN.missing())
    }

    fn payload(&self, draft: &Redacted<Report>) -> Value {
        let labels = [render::labels(draft), vec![marker(&draft.triage.dedup_key)]].concat();
        json!({ "fields": {
            "project": { "key": self.project },
            "issuetype": { "name": self.issue_type },
            "summary": render::inert_title(draft),
            "description": jira::description(draft, self.edition),
            "labels": labels,
        } })
    }

    fn find(&self, incident_key: &str) -> Result<Vec<Ticket>> {
        // In this order, so that an issue that is indexed in between is found twice and not never.
        let newest = self
            .search("ORDER BY key DESC", "maxResults=1")?
            .issues
            .first()
            .map_or(0, |issue| number(&issue.key));
        let mut tickets = Vec::new();
        for key in self.labelled(&marker(incident_key))? {
            tickets.extend(self.fetch(&key, incident_key)?);
        }
        tickets.extend(self.unindexed(newest, incident_key)?);
        let marked: BTreeMap<_, _> = tickets
            .into_iter()
            .filter(|ticket| ticket.marked)
            .map(|ticket| (ticket.number, ticket))
            .collect();
        Ok(marked.into_values().collect())
    }

    fn fetch(&self, id: &str, incident_key: &str) -> Result<Option<Ticket>> {
        match self.get(&format!("/issue/{}?fields=status,resolution,labels,description", encode(id))) {
            // Data Center says 403 for an issue that its security level hides.
            Err(error) if matches!(error.status(), Some(403 | 404)) => Ok(None),
            issue => Ok(Some(self.ticket(issue?, incident_key))),
        }
    }

    fn create(&self, draft: &Redacted<Report>) -> Result<Ticket, ForgeError> {
        let mut payload = self.payload(draft);
        let Issue { key, .. } = self.parse(&self.call("POST", "/issue", Some(&payload))?)?;
        Ok(self.ticket(Issue { key, fields: payload["fields"].take() }, &draft.triage.dedup_key))
    }

    fn refresh(&self, ticket: &Ticket, draft: &Redacted<Report>) -> Result<bool> {
        let after = jira::with_section(&ticket.body, &jira::description(draft, self.edition));
        let Some(after) = after.filter(|after| *after != ticket.body) else { return Ok(false) };
        self.edit(ticket, &json!({ "fields": { "description": after } })).map(|()| true)
    }

    fn reopen(&self, ticket: &Ticket) -> Result<()> {
        self.transition(ticket, &["new", "indeterminate"], "an open status")
    }

    /// The marker goes last: an open duplicate without it would stay for ever.
    fn retire(&self, duplicate: &Ticket, kept: &Ticket, incident_key: &str) -> Result<()> {
        self.transition(duplicate, &["done"], "a closed status")?;
        let mut change = json!({ "update": { "labels": [{ "remove": marker(incident_key) }] } });
        let note = jira::sentence(&format!("Duplicate of {}.", kept.id), self.edition);
        if let Some(description) = jira::with_section(&duplicate.body, &note) {
            change["fields"] = json!({ "description": description });
        }
        self.edit(duplicate, &change)
    }
}

fn marker(incident_key: &str) -> String {
    format!("{HOUND_LABEL}-v1-{}", incident_key.trim_start_matches(INCIDENT_PREFIX))
}

fn number(key: &str) -> u64 {
    key.rsplit('-').next().and_then(|digits| digits.parse().ok()).unwrap_or(0)
}

/// `new`, `indeterminate` or `done`, whatever a workflow calls its statuses.
fn category(status: &Value) -> &str {
    status["statusCategory"]["key"].as_str().unwrap_or_default()
}
