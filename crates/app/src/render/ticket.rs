//! The draft for an issue tracker.

use hound_model::{Engine, Report, Ticket, Triage};
use hound_redact::Redacted;

use super::advice;
use super::escape::{self, clip, code, prose};
use super::excerpt::statement;
use super::markdown::{Page, title};

/// Jira and GitLab take 255 characters.
const TITLE_CHARS: usize = 200;
const EXCERPT_LINES: usize = 20;
const LISTED: usize = 10;

/// The report with what follows from the rest of it: its `ticket`, and the advice in `root_cause`.
pub fn with_ticket(report: &Redacted<Report>) -> Redacted<Report> {
    report.map(|report| {
        let mut whole = Report { ticket: ticket(report), ..report.clone() };
        // Otherwise the suggestion is a model's, or Hound Tracer's.
        if report.meta.engine != Engine::Llm && !report.is_hound_tracers() {
            whole.root_cause.fix_suggestion = advice::fix(report).into_owned();
        }
        whole
    })
}

fn ticket(report: &Report) -> Ticket {
    if !report.failed() {
        return Ticket::default();
    }
    let (failure, triage) = (&report.failure, &report.triage);
    let mut body = Page::default();
    body.answer(report, EXCERPT_LINES);
    body.tests(failure, LISTED);
    let more = (failure.others.len() > LISTED).then(|| format!("and {} more", failure.others.len() - LISTED));
    body.list("Other failures in this run", failure.others.iter().take(LISTED).map(title).chain(more));
    let scope = if triage.component == Triage::UNOWNED { failure.kind.as_str() } else { &triage.component };
    Ticket {
        title: clip(&escape::line(&format!("[{scope}] {}", statement(failure))), TITLE_CHARS).into_owned(),
        body_md: body.finish(),
        labels: vec![format!("severity:{}", triage.severity), format!("component:{}", triage.component)],
    }
}

/// `ticket.md`
pub fn ticket_file(report: &Redacted<Report>) -> String {
    let Ticket { title, body_md, labels } = &report.ticket;
    if !report.failed() {
        return format!(
            "No failure was found in {}, so there is nothing to file.\n",
            code(&report.meta.log_file)
        );
    }
    let labels: Vec<_> = labels.iter().map(|label| code(label)).collect();
    format!("# {}\n\n{body_md}\nLabels: {}\n", prose(title), labels.join(", "))
}
