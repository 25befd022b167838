//! Ties what someone says of a diagnosis to its run.

use std::path::Path;

use anyhow::{Context, ensure};
use hound_history::store::{Answer, Feedback, FeedbackOutcome, Review};
use hound_ingest::read_text;
use hound_model::{Kind, Report};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::eval::Case;
use crate::history::digest;
use crate::render::{Run, count};

const MAX_LOG_MIB: u64 = 4;

/// Adds the run's facts and its log to what was `said`, and warns if only an excerpt is kept.
/// A report can name any file as its log, so `may_read` is asked first.
pub fn about(
    run: &Run,
    said: Feedback,
    may_read: impl Fn(&Path) -> bool,
) -> anyhow::Result<(Feedback, Option<String>)> {
    let directory = run.directory.as_deref().and_then(Path::file_name);
    let run_id = directory.map_or(run.id.clone(), |name| name.display().to_string());
    let (report, created_at) = (&run.report, format!("{:.6}", Timestamp::now()));
    let confirmed =
        report.failure.line.filter(|_| said.actual_outcome == FeedbackOutcome::RootCauseConfirmed);
    let lines = if said.cause_lines.is_empty() { confirmed.into_iter().collect() } else { said.cause_lines };
    let (log, cause_lines, warning) = log_of(report, lines, may_read(Path::new(&report.meta.log_file)))?;
    let feedback = Feedback {
        feedback_id: digest(&[&run_id, &created_at]),
        created_at,
        run_id,
        dedup_key: report.triage.dedup_key.clone(),
        predicted_kind: report.failure.kind,
        predicted_severity: report.failed().then_some(report.triage.severity),
        predicted_summary: report.failure.summary.clone(),
        cause_lines,
        log,
        log_is_excerpt: warning.is_some(),
        ..said
    };
    Ok((feedback, warning))
}

/// The run's log if it is still as it was analyzed, or else its excerpt; with the lines' numbers in that text,
/// and why it is the excerpt.
fn log_of(
    report: &Report,
    lines: Vec<u64>,
    may_read: bool,
) -> anyhow::Result<(String, Vec<u64>, Option<String>)> {
    let name = &report.meta.log_file;
    if report.sources.first().is_some_and(|source| source.format != "log") {
        ensure!(lines.is_empty(), "--cause-line: {name} is a report, not a log");
        return Ok(Default::default());
    }
    if let Some(log) = may_read.then(|| unchanged_log(report)).flatten() {
        let length = log.lines().count();
        ensure!(
            lines.iter().all(|&line| line <= length as u64),
            "--cause-line: {name} has only {}",
            count(length, "line")
        );
        return Ok((log, lines, None));
    }
    let why =
        format!("{name} is gone, changed, packed or above {MAX_LOG_MIB} MiB, so only its excerpt is kept");
    let excerpt = &report.failure.excerpt;
    let renumber = |line| {
        let at = excerpt.iter().position(|it| it.line == line);
        at.map(|at| at as u64 + 1).with_context(|| format!("--cause-line: {why}, which lacks line {line}"))
    };
    let lines = lines.into_iter().map(renumber).collect::<anyhow::Result<_>>()?;
    Ok((excerpt.iter().map(|line| format!("{}\n", line.text)).collect(), lines, Some(why)))
}

fn unchanged_log(report: &Report) -> Option<String> {
    let path = Path::new(&report.meta.log_file);
    let changed =
        Timestamp::try_from(path.metadata().ok().filter(|metadata| metadata.is_file())?.modified().ok()?)
            .ok()?;
    let is_older = changed <= report.meta.generated_at.parse().ok()?;
    is_older.then(|| read_text(path, MAX_LOG_MIB).ok())?.filter(|text| !text.contains('\0'))
}

/// The record without its log.
pub fn summary(feedback: Feedback) -> Value {
    json!(Feedback { log: String::new(), ..feedback })
}

/// The labelled case for `hound eval` that the feedback makes, if it gives or confirms a cause or a kind.
pub fn case_of(feedback: &Feedback) -> Option<Case> {
    let confirmed = (feedback.kind_correct == Answer::Correct).then_some(feedback.predicted_kind);
    let kind = feedback.actual_kind.or(confirmed);
    let passed = feedback.actual_outcome == FeedbackOutcome::FalsePositive || kind == Some(Kind::None);
    let is_labelled = passed || kind.is_some() || !feedback.cause_lines.is_empty();
    (is_labelled && !feedback.log.is_empty() && feedback.review_status != Review::Rejected).then(|| Case {
        name: digest(&[&feedback.run_id]),
        passed,
        labels: json!({
            "version": crate::eval::LABELS_VERSION,
            "cause_lines": feedback.cause_lines.iter().map(|line| [line, line]).collect::<Vec<_>>(),
            "kind": kind,
            "feedback": summary(feedback.clone()),
        }),
        log: feedback.log.clone(),
    })
}
