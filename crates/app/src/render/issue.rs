//! A ticket for GitHub or GitLab. Hound's text lies between two markers; people may write around it.

use hound_model::Report;
use hound_redact::Redacted;

use super::brief;
use super::escape::fenced;

/// GitHub takes 65,536 characters, and people need room too.
const SECTION_CHARS: usize = 40_000;
const START: &str = "<!-- hound-ticket v1 ";
const END: &str = "<!-- hound-ticket end -->";

pub struct Issue {
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
}

pub fn issue(report: &Redacted<Report>) -> Issue {
    let mut text = report.ticket.body_md.clone();
    if text.chars().count() > SECTION_CHARS {
        // Cutting Markdown could leave a quotation open.
        let part = |(heading, text): brief::Part| format!("### {heading}\n\n{}\n\n", fenced("text", &text));
        text = brief::parts(report).into_iter().map(part).collect();
    }
    // Only a quoted line can start like a quick action or a marker, and both count only at the margin.
    let indent = |line: &str| if line.starts_with(['/', '<']) { " " } else { "" };
    let text: String = text.trim_end().lines().map(|line| format!("{}{line}\n", indent(line))).collect();
    Issue {
        title: brief::inert_title(report),
        body: format!("{START}{} -->\n\n{text}\n{END}", report.triage.dedup_key),
        labels: brief::labels(report),
    }
}

/// The key of the incident that a body's first marker names.
pub fn marked_incident(body: &str) -> Option<&str> {
    body.lines().find_map(|line| line.strip_prefix(START))?.trim_end().strip_suffix(" -->")
}

/// `body` with `section` in place of Hound's own. `None` if a marker is missing.
pub fn with_section(body: &str, section: &str) -> Option<String> {
    brief::replace_lines(body, |line| line.starts_with(START), |line| line.trim_end() == END, section)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::samples::{failed, run};
    use crate::render::with_ticket;

    #[test]
    fn quoted_text_is_neither_a_marker_nor_a_quick_action() {
        for quoted in [END, "<!-- hound-ticket v1 other -->", "/close"] {
            let mut report = failed("ci.log", quoted, 0);
            (report.failure.line, report.triage.dedup_key) = (None, "own".to_owned());
            let body = issue(&with_ticket(&run(report).report)).body;
            assert!(body.contains(&format!("\n {quoted}\n")), "{body}");
            assert_eq!(marked_incident(&body), Some("own"));
            let edited = format!("above\n{body}\nbelow").replace('\n', "\r\n");
            assert_eq!(with_section(&edited, "new").as_deref(), Some("above\nnew\nbelow"));
        }
    }

    #[test]
    fn a_huge_ticket_is_shortened_with_its_quotations_closed() {
        let mut report = failed("ci.log", &"@all ".repeat(20_000), 3);
        report.triage.dedup_key = "own".to_owned();
        let Issue { title, body, .. } = issue(&with_ticket(&run(report).report));
        assert!(title.chars().count() <= 255 && !title.contains("@all"), "{title}");
        assert!(body.len() < SECTION_CHARS && body.contains('…'));
        assert!(body.split("```").step_by(2).all(|outside| !outside.contains("@all")), "{body}");
    }
}
