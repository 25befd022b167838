//! What other services say of a commit. They keep their logs to themselves.

use serde_json::Value;

use super::{Client, Forge, ForgeError, JobState, github, gitlab};
use crate::http::encode;

#[derive(Debug, Clone)]
pub struct Check {
    pub name: String,
    pub url: String,
    pub state: JobState,
}

impl Client {
    /// `own_jobs` are the ids of the forge's own jobs, which it lists among the checks.
    pub fn other_checks(&self, commit: &str, own_jobs: &[u64]) -> Result<Vec<Check>, ForgeError> {
        let list = |path: String, field: Option<&'static str>| -> Result<Vec<Value>, ForgeError> {
            let pages = self.list(&self.in_repository(&path)?);
            match field.into_iter().fold(pages, |pages, field| pages.within(field)).collect() {
                Err(error) if ForgeError::status(&error) == Some(404) => Ok(Vec::new()),
                listed => listed,
            }
        };
        let text = |item: &Value, field: &str| item[field].as_str().unwrap_or_default().to_owned();
        let check =
            |item: &Value, name, url, state| Check { name: text(item, name), url: text(item, url), state };
        let is_other = |item: &&Value| {
            item["app"]["slug"] != "github-actions"
                && !item["id"].as_u64().is_some_and(|id| own_jobs.contains(&id))
        };
        let commit = encode(commit);
        if self.forge() == Forge::GitLab {
            let statuses = list(format!("/repository/commits/{commit}/statuses"), None)?;
            // Its own jobs, of any pipeline, have no address elsewhere.
            let external = statuses
                .iter()
                .filter(is_other)
                .filter(|item| item["target_url"].is_string() && item["allow_failure"] != true);
            return Ok(external
                .map(|item| check(item, "name", "target_url", gitlab::state(&text(item, "status"))))
                .collect());
        }
        let (runs, statuses) = (
            list(format!("/commits/{commit}/check-runs"), Some("check_runs"))?,
            list(format!("/commits/{commit}/status"), Some("statuses"))?,
        );
        let runs = runs
            .iter()
            .filter(is_other)
            .map(|item| check(item, "name", "details_url", github::state(item["conclusion"].as_str())));
        let state = |item: &Value| github::state(item["state"].as_str().filter(|&state| state != "pending"));
        Ok(runs
            .chain(statuses.iter().map(|item| check(item, "context", "target_url", state(item))))
            .collect())
    }
}
