//! `hound runs`

use hound_app::render::{self, Run, escape};
use hound_app::runs::folders;
use hound_app::runs::stored_runs::{generated_at, newest_first};
use serde_json::{Value, json};

use super::options::StoreArgs;
use super::{Exit, console};

const SUMMARY_CHARS: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    store: StoreArgs,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let roots = args.store.run_roots();
    let runs = newest_first(&roots, console::warn)?;
    if args.json {
        console::print(&render::json(&runs.iter().map(entry).collect::<Vec<_>>()))?;
    } else if runs.is_empty() {
        console::say(format_args!("no runs in {}", folders::listed(&roots, "or")))?;
    } else {
        console::print(&table(&runs))?;
    }
    Ok(Exit::Success)
}

fn entry(run: &Run) -> Value {
    let report = &run.report;
    json!({
        "run_id": run.id,
        "stage": report.failure.stage,
        "kind": report.failure.kind,
        "severity": report.triage.severity,
        "report": run.file(Run::REPORT_JSON),
        "log_file": report.meta.log_file,
        "generated_at": report.meta.generated_at,
        "summary": report.failure.summary,
        "dedup_key": report.triage.dedup_key,
    })
}

fn table(runs: &[Run]) -> String {
    let row = |run: &Run| {
        let report = &run.report;
        let when = generated_at(run).map(|at| at.strftime("%F %R").to_string()).unwrap_or_default();
        let summary = escape::clip(&report.failure.summary, SUMMARY_CHARS);
        [&run.id, &when, report.failure.kind.as_str(), &report.meta.log_file, &summary].map(str::to_owned)
    };
    render::table(["RUN", "WHEN (UTC)", "KIND", "INPUT", "SUMMARY"], runs.iter().map(row))
}
