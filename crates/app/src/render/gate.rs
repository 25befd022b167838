//! The gate's outcome, for a terminal and in Markdown.

use anstyle::{AnsiColor, Style};
use hound_history::gate::{Citation, Decision, DefectDraft, GateReport, Reason, Summary};
use hound_redact::Redacted;

use super::count;
use super::escape::{self, clip, code, prose};

const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();
const CITED_IN_TEXT: usize = 10;
const CITED_IN_MARKDOWN: usize = 25;
const LONGEST_TEXT: usize = 300;
const LONGEST_TITLE: usize = 120;

/// With colour codes.
pub fn text(report: &Redacted<GateReport>) -> String {
    let (mark, style) = look(report.policy_outcome);
    let mut out = format!("{style}{mark} {}{style:#}", headline(report));
    out += &format!(" {DIM}· {}{DIM:#}\n", escape::line(&figures(&report.summary).join(" · ")));
    for Reason { outcome, rule, message, citations, .. } in &report.reasons {
        let style = look(*outcome).1;
        out += &format!(
            "\n  {style}{:5}{style:#}  {BOLD}{rule}{BOLD:#}: {}\n",
            outcome.as_str(),
            escape::line(message)
        );
        out += &text_citations(citations);
    }
    let excuses = excuses(report);
    if !excuses.is_empty() {
        out += &format!("\n  {BOLD}excused{BOLD:#}: {}\n", count(excuses.len(), "failure"));
        out += &text_citations(&excuses);
    }
    out += if report.notes.is_empty() { "" } else { "\n" };
    out.extend(report.notes.iter().map(|note| format!("  {DIM}note{DIM:#}   {}\n", escape::line(note))));
    out
}

fn text_citations(citations: &[Citation]) -> String {
    let short = |text: &str| escape::line(&clip(text, LONGEST_TEXT));
    let mut lines = Vec::new();
    for Citation { subject, detail, remarks } in citations.iter().take(CITED_IN_TEXT) {
        let parts: Vec<_> = [subject, detail]
            .into_iter()
            .filter(|it| !it.is_empty())
            .map(|it| clip(it, LONGEST_TEXT))
            .collect();
        lines.push(escape::line(&parts.join(": ")));
        lines.extend(remarks.iter().map(|remark| format!("  {DIM}{}{DIM:#}", short(remark))));
    }
    lines.extend(left_out(citations, CITED_IN_TEXT));
    lines.iter().map(|line| format!("         {line}\n")).collect()
}

pub fn markdown(report: &Redacted<GateReport>) -> String {
    body(report)
}

/// Adds a draft for an issue tracker to a report that blocks.
pub fn with_defect_draft(report: &Redacted<GateReport>) -> Redacted<GateReport> {
    report.map(|report| {
        let first = report.reasons.first().filter(|reason| reason.outcome == Decision::Block);
        let defect_draft = first.map(|reason| DefectDraft {
            title: escape::line(&clip(&format!("Gate blocks: {}", reason.message), LONGEST_TITLE)),
            body_md: body(report),
        });
        GateReport { defect_draft, ..report.clone() }
    })
}

fn body(report: &GateReport) -> String {
    let mut blocks = vec![format!("## {} Hound {}", look(report.policy_outcome).0, headline(report))];
    blocks.push(figures(&report.summary).iter().map(|it| prose(it)).collect::<Vec<_>>().join(" · "));
    for Reason { outcome, rule, message, citations, provenance, evidence_id, .. } in &report.reasons {
        blocks.push(format!("### {}: {}", outcome.as_str(), code(rule)));
        blocks.push(prose(message) + ".");
        blocks.push(markdown_citations(citations));
        let sources: Vec<_> = provenance.iter().map(|it| code(it)).collect();
        blocks.extend(
            (!sources.is_empty()).then(|| {
                format!("Evidence {evidence_id}, from {}.", super::some_of(&sources, CITED_IN_TEXT))
            }),
        );
    }
    let excuses = excuses(report);
    if !excuses.is_empty() {
        blocks.extend(["### Excused".to_owned(), markdown_citations(&excuses)]);
    }
    if !report.notes.is_empty() {
        let notes: Vec<_> = report.notes.iter().map(|note| format!("- {}", prose(note))).collect();
        blocks.extend(["### Notes".to_owned(), notes.join("\n")]);
    }
    blocks.join("\n\n") + "\n"
}

fn markdown_citations(citations: &[Citation]) -> String {
    let mut lines = Vec::new();
    for Citation { subject, detail, remarks } in citations.iter().take(CITED_IN_MARKDOWN) {
        let (subject, detail) = (clip(subject, LONGEST_TEXT), clip(detail, LONGEST_TEXT));
        let parts =
            [(!subject.is_empty()).then(|| code(&subject)), (!detail.is_empty()).then(|| prose(&detail))];
        lines.push(format!("- {}", parts.into_iter().flatten().collect::<Vec<_>>().join(": ")));
        lines.extend(remarks.iter().map(|remark| format!("  - {}", prose(&clip(remark, LONGEST_TEXT)))));
    }
    lines.extend(left_out(citations, CITED_IN_MARKDOWN).map(|more| format!("- {more}")));
    lines.join("\n")
}

fn left_out(citations: &[Citation], shown: usize) -> Option<String> {
    (citations.len() > shown).then(|| format!("and {} more, which the JSON lists", citations.len() - shown))
}

/// Those that the `flaky` rule does not show already.
fn excuses(report: &GateReport) -> Vec<Citation> {
    let is_shown = |by: &str| report.reasons.iter().any(|reason| reason.rule == by);
    let cite = report.excused.iter().filter(|it| !is_shown(&it.excused_by)).map(|it| Citation {
        subject: it.failure.test.clone(),
        detail: it.failure.message.clone(),
        remarks: vec![format!("{}: {}", it.excused_by, it.excuse)],
    });
    cite.collect()
}

fn look(outcome: Decision) -> (char, Style) {
    let (mark, colour) = match outcome {
        Decision::Pass => ('✓', AnsiColor::Green),
        Decision::Warn => ('!', AnsiColor::Yellow),
        Decision::Block => ('✗', AnsiColor::Red),
    };
    (mark, colour.on_default().bold())
}

fn headline(report: &GateReport) -> String {
    format!("gate: {}{}", report.policy_outcome.as_str(), if report.enforced { "" } else { " (report only)" })
}

fn figures(summary: &Summary) -> Vec<String> {
    let delta = summary.coverage_delta.map(|delta| format!(" ({:+.1})", 100.0 * delta)).unwrap_or_default();
    let figures = [
        Some(format!("against {}", summary.baseline)),
        (!summary.environment.is_empty()).then(|| format!("in {}", summary.environment)),
        (summary.tests_analyzed > 0).then(|| count(summary.tests_analyzed as usize, "test")),
        summary.coverage.map(|share| format!("coverage {:.1}%{delta}", 100.0 * share)),
        summary
            .changed_lines
            .as_ref()
            .map(|it| format!("{} of {} covered", it.covered, count(it.measured as usize, "changed line"))),
        summary.sarif.as_ref().map(|sarif| count(sarif.error + sarif.warning + sarif.note, "finding")),
    ];
    figures.into_iter().flatten().collect()
}
