//! A pull or merge request.

use serde_json::Value;

use super::{Client, Forge, ForgeError};
use crate::http::encode;

#[derive(Debug, Clone)]
pub struct Proposal {
    pub number: u64,
    pub title: String,
    pub url: String,
    pub branch: String,
    pub commit: String,
    pub base_branch: String,
    pub base_commit: String,
    pub is_from_fork: bool,
}

impl Client {
    pub fn proposal(&self, number: u64) -> Result<Proposal, ForgeError> {
        let document = self.get(&self.in_repository(&format!("{}/{number}", self.proposals()))?)?;
        Ok(Proposal { number, ..self.read_proposal(&document) })
    }

    /// The open one. `owner` is whose repository has the branch.
    pub fn proposal_of(&self, owner: &str, branch: &str) -> Result<Option<Proposal>, ForgeError> {
        let query = match self.forge() {
            Forge::GitHub => format!("state=open&head={}", encode(&format!("{owner}:{branch}"))),
            Forge::GitLab => format!("state=opened&source_branch={}", encode(branch)),
        };
        let listed: Vec<Value> = self
            .list(&self.in_repository(&format!("{}?{query}", self.proposals()))?)
            .take(100)
            .collect::<Result<_, _>>()?;
        let is_own =
            self.settings.repository.as_deref().and_then(|name| name.split('/').next()) == Some(owner);
        // GitLab also lists strangers' branches of that name.
        let fits = |found: &Proposal| {
            found.branch == branch && (self.forge() == Forge::GitHub || found.is_from_fork != is_own)
        };
        Ok(listed.iter().map(|document| self.read_proposal(document)).find(fits))
    }

    fn proposals(&self) -> &'static str {
        if self.forge() == Forge::GitHub { "/pulls" } else { "/merge_requests" }
    }

    fn read_proposal(&self, document: &Value) -> Proposal {
        let at = |on_github, on_gitlab| {
            document.pointer(if self.forge() == Forge::GitHub { on_github } else { on_gitlab })
        };
        let text = |on_github, on_gitlab| {
            at(on_github, on_gitlab).and_then(Value::as_str).unwrap_or_default().to_owned()
        };
        Proposal {
            number: at("/number", "/iid").and_then(Value::as_u64).unwrap_or_default(),
            title: text("/title", "/title"),
            url: text("/html_url", "/web_url"),
            branch: text("/head/ref", "/source_branch"),
            commit: text("/head/sha", "/sha"),
            base_branch: text("/base/ref", "/target_branch"),
            base_commit: text("/base/sha", "/diff_refs/base_sha"),
            is_from_fork: at("/head/repo/id", "/source_project_id")
                != at("/base/repo/id", "/target_project_id"),
        }
    }
}
