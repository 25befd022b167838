//! What `hound ci` publishes: annotations, the job summary and the pull request's comment.

mod board;
mod cause;
mod commands;
pub mod comment;
mod summary;

use std::collections::HashMap;

use hound_history::gate::{Decision, GateReport, Reason};
use hound_model::{RunLink, RunStatus};
use hound_redact::Redacted;

pub use board::{Board, Entry, Reporter, RunJobs, Update};
pub use cause::{Cause, causes};
pub use commands::annotations;
pub use summary::summary;

use super::decision::Action;
use super::escape::{self, code};
use super::{Run, count};

/// All that one `hound ci` has to say.
#[derive(Clone, Copy)]
pub struct Findings<'a> {
    pub runs: &'a [Run],
    /// Why a job may be red although no run shows it.
    pub problems: &'a [Redacted],
    pub gate: Option<&'a Redacted<GateReport>>,
    /// The page of each job, by the name of its log. Only from the forge: a fork can write a context file.
    pub links: &'a HashMap<String, String>,
}

impl<'a> Findings<'a> {
    /// The gate aside.
    pub fn is_green(&self) -> bool {
        super::status(self.runs, self.problems.is_empty()) == RunStatus::Passed
    }

    /// The first rule that blocks.
    pub fn block(&self) -> Option<&'a Reason> {
        self.gate?.reasons.iter().find(|reason| reason.outcome == Decision::Block)
    }
}

/// A job's name, as a link if its address can be one.
fn job_link(name: &str, url: &str) -> String {
    let is_plain = url.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/.-_~%".contains(&byte));
    let is_link = is_plain && (url.starts_with("https://") || url.starts_with("http://"));
    if is_link { format!("[{}]({url})", code(name)) } else { code(name) }
}

fn run_links(links: &[RunLink]) -> String {
    links.iter().map(|link| job_link(&link.label, &link.url)).collect::<Vec<_>>().join(", ")
}

/// An excused cause, which the reader may open. Inside `<code>`, nothing is a mention or a link.
fn folded(action: Action, jobs: usize, statement: &str, body: &str) -> String {
    let advice = if action == Action::Rerun { "Rerun" } else { "Not yours" };
    let label = maud::html! { summary { (advice) " (" (count(jobs, "job")) "): " code { (escape::line(&escape::clip(statement, 120))) } } };
    format!("<details>{}\n\n{body}\n</details>\n", label.into_string())
}
