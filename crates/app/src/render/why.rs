//! What `hound why` prints around the causes.

use anstyle::{AnsiColor, Style};
use hound_model::RunStatus;
use serde_json::{Value, json};

use super::decision::{self, Action};
use super::escape::{self, code, prose};
use super::excerpt::statement;
use super::{Run, change, count, incidents, some_of};
use crate::why::{Overview, Unexplained};

const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const LISTED: usize = 8;

/// What to do, whether or not there are causes.
pub fn headline(overview: &Overview, runs: &[Run]) -> String {
    let incidents = incidents(runs);
    match overview.status {
        Some(RunStatus::Passed) => "Passed".to_owned(),
        _ if !incidents.is_empty() || !overview.unread.is_empty() => {
            decision::of_incidents(&incidents, overview.unread.len())
        }
        Some(RunStatus::Failed) => {
            "A job has failed, and has no log until it ends; --watch waits for it".to_owned()
        }
        _ if overview.running.is_empty() => "No job has failed, but the runs did not pass either".to_owned(),
        _ => "No job has failed so far; --watch waits for the rest".to_owned(),
    }
}

/// `shop/cart pull request 12 "Add discounts" at a1b2c3d: 40 of 60 jobs failed`
pub fn subject(overview: &Overview) -> String {
    let commit =
        change::short_commit(&overview.commit).map(|commit| format!(" at {commit}")).unwrap_or_default();
    format!(
        "{}{commit}: {} of {} failed",
        overview.subject,
        overview.failed_jobs,
        count(overview.jobs, "job")
    )
}

/// What has no cause, each under a label.
pub fn loose_ends(overview: &Overview) -> Vec<(&'static str, String)> {
    let described = |job: &Unexplained| {
        if job.why.is_empty() { job.name.clone() } else { format!("{}: {}", job.name, job.why) }
    };
    let unread = overview
        .unread
        .iter()
        .take(LISTED)
        .map(|job| ("not read", format!("{} {}", described(job), job.url)));
    let more = overview.unread.get(LISTED..).filter(|rest| !rest.is_empty());
    let more =
        more.map(|rest| ("not read", some_of(&rest.iter().map(|job| &job.name).collect::<Vec<_>>(), LISTED)));
    let running = (!overview.running.is_empty())
        .then(|| ("running", some_of(&overview.running.iter().map(described).collect::<Vec<_>>(), LISTED)));
    unread
        .chain(more)
        .chain(running)
        .chain(overview.notes.iter().map(|note| ("note", note.clone())))
        .collect()
}

pub fn terminal(overview: &Overview, runs: &[Run], columns: Option<usize>) -> String {
    let causes = match runs.is_empty() {
        true => format!("{BOLD}{}{BOLD:#}\n", headline(overview, runs)),
        false => super::terminal_with_decision(runs, overview.unread.len(), columns),
    };
    let (first, rest) = causes.split_once('\n').unwrap_or_default();
    let loose: String = loose_ends(overview)
        .iter()
        .map(|(label, text)| format!("  {YELLOW}{label:10}{YELLOW:#}{}\n", escape::line(text.trim_end())))
        .collect();
    format!("{first}\n{DIM}{}{DIM:#}\n{rest}\n{loose}", escape::line(&subject(overview)))
        .trim_end()
        .to_owned()
        + "\n"
}

pub fn markdown(overview: &Overview, runs: &[Run]) -> String {
    let loose: String =
        loose_ends(overview).iter().map(|(label, text)| format!("- **{label}:** {}\n", code(text))).collect();
    let causes = if runs.is_empty() { String::new() } else { super::markdown(runs) + "\n" };
    format!("# {}\n\n{}\n\n{causes}{loose}", headline(overview, runs), prose(&subject(overview)))
}

/// The overview, with the decision and each cause.
pub fn document(overview: &Overview, runs: &[Run]) -> Value {
    let cause = |incident: &super::incident::RunGroup| {
        let (report, triage) = (incident.report(), &incident.report().triage);
        json!({
            "action": Action::of(report),
            "kind": report.failure.kind,
            "summary": statement(&report.failure),
            "jobs": incident.jobs(),
            "verdict": triage.verdict,
            "verdict_reason": triage.verdict_reason,
            "suspect": report.context.suspects.first().filter(|_| !triage.verdict.excuses()),
            "rerun": report.failure.rerun,
            "dedup_key": triage.dedup_key,
            "run_id": incident.runs[0].id,
        })
    };
    let mut document = json!(overview);
    document["decision"] = headline(overview, runs).into();
    document["causes"] = incidents(runs).iter().map(cause).collect();
    document
}

/// [`document`], with all that `analyze --format json` prints.
pub fn json(overview: &Overview, runs: &[Run]) -> String {
    let (mut document, envelope) = (document(overview, runs), json!(super::json::Envelope::of(runs)));
    document
        .as_object_mut()
        .into_iter()
        .zip(envelope.as_object())
        .for_each(|(all, more)| all.extend(more.clone()));
    super::json(&document)
}
