//! What an analysis tells the later steps of a GitHub Actions job.

use std::path::Path;

use anyhow::Context;
use hound_app::pipeline::Analyzed;
use hound_app::render::{self, Run, escape};
use hound_model::Verdict;
use hound_util::atomic;

use super::Internal;

/// Gives later steps of a GitHub Actions job the most urgent run, and the verdict on all.
pub fn write(analyzed: &Analyzed) -> anyhow::Result<()> {
    let runs = &analyzed.runs;
    let Some(path) = std::env::var_os("GITHUB_OUTPUT").filter(|path| !path.is_empty()) else { return Ok(()) };
    let Some(run) = render::incidents(runs).first().map(|it| it.runs[0]).or(runs.first()) else {
        return Ok(());
    };
    let (failure, triage) = (&run.report.failure, &run.report.triage);
    let (verdict, retry_advised) = on_all_runs(analyzed, triage.verdict);
    let outputs = [
        ("report", run.file(Run::REPORT_JSON).unwrap_or_default()),
        ("ticket", run.file(Run::TICKET_MD).unwrap_or_default()),
        ("severity", triage.severity.to_string()),
        ("kind", failure.kind.to_string()),
        ("stage", failure.stage.to_string()),
        ("dedup_key", triage.dedup_key.clone()),
        ("verdict", verdict.to_string()),
        ("retry_advised", retry_advised.to_string()),
    ];
    let text: String =
        outputs.iter().map(|(name, value)| format!("{name}={}\n", escape::line(value))).collect();
    atomic::append(Path::new(&path), text.as_bytes())
        .with_context(|| Internal(format!("cannot append to GITHUB_OUTPUT, {}", path.display())))
}

/// The verdict, and whether to retry. A workflow acts on them, so one run's excuse must not cover another run.
fn on_all_runs(analyzed: &Analyzed, most_urgent: Verdict) -> (Verdict, bool) {
    let open =
        || analyzed.runs.iter().map(|run| &run.report).filter(|report| report.status().needs_attention());
    if open().any(|it| it.triage.verdict == Verdict::New) {
        (Verdict::New, false)
    } else if open().all(|it| it.triage.verdict.excuses()) && analyzed.bad_inputs.is_empty() {
        (most_urgent, most_urgent.excuses() && open().all(|it| it.triage.retry_advised))
    } else {
        (Verdict::Unknown, false)
    }
}
