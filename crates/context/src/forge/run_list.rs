//! Lists runs without their jobs.

use hound_util::sort::Order;
use jiff::Timestamp;
use serde_json::Value;

use super::gitlab::Pipeline;
use super::{CiRun, Client, Forge, ForgeError, github};
use crate::http::encode;

/// GitHub lists no more of a filtered search.
const MAX_LISTED: usize = 1000;

#[derive(Debug, Clone, Copy, Default)]
pub struct RunQuery<'a> {
    pub branch: Option<&'a str>,
    pub commit: Option<&'a str>,
    /// On GitLab, the number of a merge request. Its pipelines may test a merge, which is another commit.
    pub merge_request: Option<u64>,
    /// On GitHub, the id of a workflow.
    pub workflow: Option<u64>,
    pub since: Option<Timestamp>,
    /// Only those that have ended and are the branch's own, not a pull request's from a branch of that name.
    pub is_history: bool,
}

impl Client {
    /// Newest first.
    pub fn runs(&self, query: RunQuery, most: usize) -> Result<Vec<CiRun>, ForgeError> {
        let on_github = self.forge() == Forge::GitHub;
        let since = query.since.map(|time| format!("{}{time:.0}", if on_github { ">=" } else { "" }));
        let names = if on_github {
            ["branch", "head_sha", "created", "status"]
        } else {
            ["ref", "sha", "updated_after", "scope"]
        };
        let ended = query.is_history.then_some(if on_github { "completed" } else { "finished" });
        let filters = names.into_iter().zip([query.branch, query.commit, since.as_deref(), ended]);
        let filters: Vec<_> =
            filters.filter_map(|(name, value)| Some(format!("{name}={}", encode(value?)))).collect();
        let list = match (on_github, query.workflow, query.merge_request) {
            (true, Some(id), _) => format!("/actions/workflows/{id}/runs"),
            (true, None, _) => "/actions/runs".to_owned(),
            (false, _, Some(number)) => format!("/merge_requests/{number}/pipelines"),
            (false, _, None) => "/pipelines".to_owned(),
        };
        let path = self.in_repository(format!("{list}?{}", filters.join("&")).trim_end_matches('?'))?;
        let listed: Box<dyn Iterator<Item = Result<CiRun, ForgeError>>> = match on_github {
            true => Box::new(
                self.list::<Value>(&path)
                    .within("workflow_runs")
                    .map(|run| Ok(github::described(self, &run?))),
            ),
            false => Box::new(self.list::<Pipeline>(&path).map(|pipeline| pipeline.map(CiRun::from))),
        };
        let is_wanted = |run: &CiRun| {
            !query.is_history
                || (!run.event.starts_with("pull_request") && run.context.pr_number.is_empty())
                || run.event == "push"
        };
        let mut runs: Vec<_> = listed
            .take(MAX_LISTED)
            .filter(|run| run.as_ref().map_or(true, is_wanted))
            .take(most)
            .collect::<Result<_, _>>()?;
        runs.order_by_key(|run| std::cmp::Reverse(run.id));
        // Only the project can start a run on its own branch, whoever wrote the commit.
        runs.iter_mut().for_each(|run| run.from_fork &= !query.is_history);
        Ok(runs)
    }
}
