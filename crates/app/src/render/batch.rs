//! The two files that `hound batch` writes beside its runs.

use hound_model::SCHEMA_VERSION;
use serde_json::{Value, json};

use super::Run;
use crate::llm::{Choice, Spent, Usd};

pub fn summary(runs: &[Run]) -> String {
    super::json(&runs.iter().map(summary_row).collect::<Vec<_>>())
}

fn summary_row(run: &Run) -> Value {
    let (meta, failure, triage) = (&run.report.meta, &run.report.failure, &run.report.triage);
    json!({
        "schema_version": SCHEMA_VERSION,
        "log": meta.log_file,
        "stage": failure.stage,
        "kind": failure.kind,
        "severity": triage.severity,
        "component": triage.component,
        "engine": meta.engine,
        "dedup_key": triage.dedup_key,
        "is_duplicate_of": triage.is_duplicate_of,
        "flaky_suspect": triage.flaky_suspect,
        "reused": meta.reused,
        "budget_skipped": meta.llm.budget_skipped,
        "usage": meta.usage,
        "ticket_title": run.report.ticket.title,
        "report": run.file(Run::REPORT_JSON),
    })
}

pub fn usage(runs: &[Run], spent: Spent, choice: &Choice) -> String {
    let metas = || runs.iter().map(|run| &run.report.meta);
    super::json(&json!({
        "schema_version": SCHEMA_VERSION,
        "llm_calls": spent.calls,
        "estimated_cost_usd": spent.estimate(),
        "known_cost_usd": spent.known_cost.dollars(),
        "unknown_cost_requests": spent.unknown_cost_calls,
        "reused_runs": metas().filter(|meta| meta.reused).count(),
        "budget_skipped_runs": metas().filter(|meta| meta.llm.budget_skipped).count(),
        "total_tokens": spent.tokens(),
        "limits": {"max_llm_calls": choice.max_calls, "max_cost_usd": choice.max_cost.map(Usd::dollars)},
    }))
}
