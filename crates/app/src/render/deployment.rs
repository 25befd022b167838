//! What is known about a deployment, in the words that every format shares.

use hound_model::{ConnectorAudit, ReleaseChange, Report, TimelineEntry};

use super::escape::{clip, code, prose};
use super::markdown::Page;

const LISTED_CHANGES: usize = 3;
const VALUE_CHARS: usize = 40;

/// Labelled rows for a terminal. Those with nothing to say have no text.
pub fn rows(report: &Report) -> [(&'static str, String); 5] {
    let entries = || report.timeline.iter().flat_map(|timeline| &timeline.entries);
    let said = |wanted: fn(&TimelineEntry) -> bool, most: usize| {
        entries()
            .filter(|it| wanted(it))
            .take(most)
            .map(|it| it.message.as_str())
            .collect::<Vec<_>>()
            .join("; ")
    };
    let changes: Vec<_> = changes(report).map(brief).collect();
    let unanswered = report.context.connector_audits.iter().filter(|audit| !audit.error.is_empty());
    let mut unanswered: Vec<_> =
        unanswered.map(|unanswered| format!("{}: {}", unanswered.connector, unanswered.error)).collect();
    unanswered.dedup();
    [
        ("release", super::some_of(&changes, LISTED_CHANGES)),
        ("meanwhile", said(|it| ["prometheus", "tempo"].contains(&it.source.as_str()), 2)),
        ("recovery", said(|it| it.role == "recovery", 1).trim_start_matches("recovery: ").to_owned()),
        ("unread", super::some_of(&unanswered, 1)),
        ("runbook", runbook(report).unwrap_or_default().to_owned()),
    ]
}

/// The sections of `report.md`.
pub fn sections(page: &mut Page, report: &Report) {
    page.extend(runbook(report).map(|url| format!("**Runbook:** {}", code(url))));
    let entries =
        report.timeline.iter().filter(|it| it.entries.iter().any(|entry| entry.source != "failure_event"));
    page.list("Timeline", entries.flat_map(|timeline| &timeline.entries).map(entry));
    page.list(
        "What the release changed",
        changes(report)
            .map(|it| format!("{}: {} to {}", code(&it.field), code(&it.previous), code(&it.current))),
    );
    page.list("Metrics and traces", metrics(report).into_iter().chain(critical_path(report)));
    page.list("Calls for deployment evidence", report.context.connector_audits.iter().map(audit));
}

fn changes(report: &Report) -> impl Iterator<Item = &ReleaseChange> {
    report.devops.iter().flat_map(|devops| &devops.release_changes).filter(|change| change.is_changed())
}

fn runbook(report: &Report) -> Option<&str> {
    Some(report.devops.as_ref()?.runbook.url.as_str()).filter(|url| !url.is_empty())
}

/// Of one image, only its tags.
fn brief(ReleaseChange { field, previous, current, .. }: &ReleaseChange) -> String {
    let (before, after) = match (previous.rsplit_once(':'), current.rsplit_once(':')) {
        (Some((name, before)), Some((same, after))) if name == same => (before, after),
        _ => (previous.as_str(), current.as_str()),
    };
    format!("{field} {} → {}", clip(before, VALUE_CHARS), clip(after, VALUE_CHARS))
}

fn entry(entry: &TimelineEntry) -> String {
    let when = match entry.sequence {
        _ if !entry.timestamp.is_empty() => format!("{} ", code(&entry.timestamp)),
        Some(line) => format!("line {line} "),
        None => String::new(),
    };
    let role = match entry.role.as_str() {
        "primary" => "**cause:** ",
        "downstream" => "**consequence:** ",
        "recovery" => "**recovery:** ",
        _ => "",
    };
    format!("{when}{role}{}", code(entry.message.trim_start_matches("recovery: ")))
}

fn metrics(report: &Report) -> Vec<String> {
    let samples = report.devops.as_ref().map_or(&[][..], |devops| &devops.metric_samples);
    let round = |value: f64| (value * 1000.0).round() / 1000.0;
    let series = samples.chunk_by(|one, next| one.metric == next.metric).map(|series| {
        let highest = series.iter().map(|sery| sery.value).fold(f64::MIN, f64::max);
        let (first, last) = (round(series[0].value), round(series[series.len() - 1].value));
        format!("{}: first {first}, highest {}, last {last}", code(&series[0].metric), round(highest))
    });
    series.collect()
}

fn critical_path(report: &Report) -> Option<String> {
    let path = Some(&report.devops.as_ref()?.critical_path).filter(|path| !path.services.is_empty())?;
    let services: Vec<_> = path.services.iter().map(|service| code(service)).collect();
    Some(format!("Critical path: {}, {} ms", services.join(" → "), path.duration_ns / 1_000_000))
}

fn audit(audit: &ConnectorAudit) -> String {
    let call = [&audit.connector, &audit.operation, &audit.resource].map(String::as_str).join(" ");
    format!("{}: {}, {} ms", code(&call), prose(&audit.status.replace('_', " ")), audit.duration_ms)
}
