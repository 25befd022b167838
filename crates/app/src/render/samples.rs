//! Reports for the renderers' tests.

use hound_model::{
    BaselineContext, Confidence, Drift, ExcerptLine, GitContext, Kind, Location, Report, Severity, Suspect,
    Verification,
};
use hound_redact::{Policy, Redactor};

use super::Run;

pub fn run(report: Report) -> Run {
    Run { id: "run".to_owned(), report: Redactor::new(&Policy::pass_through()).seal(report), directory: None }
}

pub fn green(log: &str) -> Report {
    let mut report = Report::default();
    (report.meta.log_file, report.failure.kind) = (log.to_owned(), Kind::None);
    report.meta.status = Some(hound_model::RunStatus::Passed);
    report
}

/// A failed test with `message` in the middle of its excerpt, which starts at line 1276.
pub fn failed(log: &str, message: &str, excerpt_lines: u64) -> Report {
    let mut report = green(log);
    let failure = &mut report.failure;
    let text =
        |index| if index == excerpt_lines / 2 { message.to_owned() } else { format!("context {index}") };
    failure.excerpt =
        (0..excerpt_lines).map(|index| ExcerptLine { line: 1276 + index, text: text(index) }).collect();
    (failure.kind, failure.line) = (Kind::TestFailure, Some(1276 + excerpt_lines / 2));
    (failure.summary, failure.message) = (format!("test_total: {message}"), message.to_owned());
    (failure.step, failure.rerun) = (Some("pytest -q".to_owned()), Some("pytest -k test_total".to_owned()));
    failure.fix = "Compare the two values.".to_owned();
    report.root_cause.confidence = Confidence::High;
    (report.triage.severity, report.triage.component) = (Severity::Medium, "billing".to_owned());
    report.triage.dedup_key = message.to_owned();
    report
}

/// A report with markup, mentions and commands in every text field.
pub fn hostile() -> Report {
    let text = "::error::a ``` <script>@all</script> ::stop-commands::b \x1b]0;c\x07 ##[error]d\n::warning::e\n/close";
    let mut report = failed(text, text, 3);
    let failure = &mut report.failure;
    (failure.summary, failure.fix) = (text.to_owned(), text.to_owned());
    (failure.step, failure.rerun) = (Some(text.to_owned()), Some(text.to_owned()));
    failure.others = vec![failure.clone()];
    report.triage.component = text.to_owned();
    let texts = vec![text.to_owned()];
    let location = Some(Location { file: text.into(), ..Location::default() });
    report.context.suspects = vec![Suspect {
        commit: text.into(),
        summary: text.into(),
        reasons: texts.clone(),
        confidence: Confidence::Medium,
        location,
    }];
    report.context.git = Some(GitContext { notes: texts.clone(), ..GitContext::default() });
    report.context.drift = vec![Drift { name: text.into(), before: text.into(), after: text.into() }; 2];
    report.context.baseline = Some(BaselineContext { lead: Some(text.into()), ..BaselineContext::default() });
    report.verification = Some(Verification { summary: text.into(), ..Verification::default() });
    report.context.owners = texts;
    report.analysis.recommended_checks = vec![text.to_owned()];
    report
}
