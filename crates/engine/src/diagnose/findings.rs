//! The failures in a linter's or a scanner's report.

use hound_model::{ExcerptLine, Failure, Finding, Findings, Frame, Kind};
use hound_redact::Redactor;
use hound_util::sort::Order;
use hound_util::text::start_of;

use super::excerpt::{MAX_LINES, shortened};
use super::failures;
use super::fingerprint::{base_name, hash, normalise};
use super::report::Found;

/// The findings that block, the gravest first, and otherwise in the report's order.
pub fn blocking(findings: &Findings) -> Vec<&Finding> {
    let mut blocking: Vec<_> = findings.kept.iter().filter(|finding| finding.is_blocking()).collect();
    let gravity = |finding: &Finding| finding.security_severity.unwrap_or(0.0);
    blocking.order_by(|one, other| gravity(other).total_cmp(&gravity(one)));
    blocking
}

pub fn diagnose(finding: &Finding, redactor: &mut Redactor) -> Found {
    let text = redactor.scrub(finding.message.trim());
    let message = text.lines().next().unwrap_or_default();
    let location = finding.location.as_ref();
    let place = location.map(|at| at.line.map_or(at.file.clone(), |line| format!("{}:{line}", at.file)));
    let check = format!("{} {}", finding.tool, finding.rule).trim().to_owned();
    let parts = [place.as_deref().unwrap_or_default(), &check, message];
    let frame =
        location.map(|at| Frame { file: at.file.clone(), line: at.line.unwrap_or(0), ..Frame::default() });
    let line = |text: &str| ExcerptLine { line: ExcerptLine::UNNUMBERED, text: text.to_owned() };
    let failure = Failure {
        kind: if finding.security_severity.is_some() { Kind::SecurityFinding } else { Kind::LintFailure },
        summary: redactor
            .scrub(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")),
        message: start_of(message, failures::MAX_MESSAGE_CHARS),
        excerpt: shortened(
            text.lines().filter(|line| !line.trim().is_empty()).take(MAX_LINES).map(line).collect(),
        ),
        location: finding.location.clone(),
        fix: fix(finding, place.as_deref()),
        fingerprint: hash(&[
            &finding.rule,
            &normalise(message),
            location.map_or("", |at| base_name(&at.file)),
        ]),
        count: 1,
        stacktrace: frame.into_iter().collect(),
        ..Failure::default()
    };
    let reason = "the tool reports it as an error that nobody has waived";
    Found { failure: failures::finish(failure, false), retry: false, score: 0.9, reason }
}

fn fix(finding: &Finding, place: Option<&str>) -> String {
    let rule = if finding.rule.is_empty() { "the check" } else { &finding.rule };
    let place = place.map(|place| format!(" at {place}")).unwrap_or_default();
    let help = if finding.help_uri.is_empty() { String::new() } else { format!(" See {}", finding.help_uri) };
    format!("Mend what {rule} reports{place}, or suppress it with a reason.{help}")
}
