//! Reads stored runs back.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use hound_ingest::read_text;
use hound_model::Report;
use hound_redact::{Policy, Redactor};
use hound_util::sort::Order;
use jiff::Timestamp;
use serde_json::Value;

use super::folders;
use super::run_directories::{self, Stored};
use crate::render::{self, Run};

const MAX_REPORT_MIB: u64 = 64;

/// The `report.json` that `name` stands for: a run's id under one of `roots`, its directory, or the file itself.
pub fn locate(roots: &[PathBuf], name: &Path) -> anyhow::Result<PathBuf> {
    let missing =
        || format!("no run {} in {}; `hound runs` lists them", name.display(), folders::listed(roots, "or"));
    let directories = roots.iter().map(|root| root.join(name)).chain([name.to_owned()]);
    let mut places = directories.map(|it| it.join(Run::REPORT_JSON)).chain([name.to_owned()]);
    places.find(|place| place.is_file()).with_context(missing)
}

/// Reads a stored report. It is redacted again, as it may have been written without redaction or by another tool.
pub fn open(id: String, report_file: &Path) -> anyhow::Result<Run> {
    let mut report = Redactor::new(&Policy::of_environment()).seal(load(report_file)?);
    if !report.meta.redacted && !report.sources.is_empty() {
        // Its title may end in half a secret. Hound Tracer's reports, which have no sources, keep theirs.
        report = render::with_ticket(&report);
    }
    let directory = report_file.parent().filter(|directory| directory.join(Run::REPORT_MD).is_file());
    Ok(Run { id, report, directory: directory.map(Path::to_owned) })
}

/// The stored runs. `warn` hears of each that cannot be read.
pub fn newest_first(roots: &[PathBuf], mut warn: impl FnMut(anyhow::Error)) -> anyhow::Result<Vec<Run>> {
    let finished = run_directories::owned_in(roots)?.into_iter().filter(|stored| !stored.is_unfinished());
    let open = |Stored { id, directory }| open(id, &directory.join(Run::REPORT_JSON)).map_err(&mut warn).ok();
    let mut runs: Vec<_> = finished.filter_map(open).collect();
    runs.sort_by_cached_key(|run| Reverse(generated_at(run)));
    Ok(runs)
}

/// The most urgent of the runs that the last analysis stored: a green one must not speak for a red one.
pub fn latest(roots: &[PathBuf], warn: &mut dyn FnMut(anyhow::Error)) -> anyhow::Result<Run> {
    let mut runs = newest_first(roots, warn)?;
    let last = runs.first().map(|run| run.batch().to_owned());
    runs.retain(|run| Some(run.batch()) == last.as_deref());
    runs.order_by(|one, other| one.id.cmp(&other.id));
    let urgent = render::incidents(&runs).first().map(|incident| incident.runs[0]);
    let latest = urgent.or_else(|| runs.iter().min_by_key(|run| run.report.status()));
    latest.cloned().with_context(|| format!("no runs in {}", folders::listed(roots, "or")))
}

pub fn generated_at(run: &Run) -> Option<Timestamp> {
    run.report.meta.generated_at.parse().ok()
}

/// Reads a `report.json` of Hound's, or of Hound Tracer's in format 2.0.
pub fn load(path: &Path) -> anyhow::Result<Report> {
    let invalid = |why: String| anyhow!("{} is not a report that Hound can read: {why}", path.display());
    let text = read_text(path, MAX_REPORT_MIB)
        .map_err(|cause| anyhow!("cannot read {}: {cause}", path.display()))?;
    let document: Value = serde_json::from_str(&text).map_err(|error| invalid(error.to_string()))?;
    match document["schema_version"].as_str() {
        Some(version) if version.starts_with("1.") => {
            return Err(invalid(format!(
                "its format, {version}, is Hound Tracer's old one; analyze its log again"
            )));
        }
        Some(version) if !version.starts_with("2.") => {
            return Err(invalid(format!("its format, {version}, needs a newer Hound")));
        }
        Some(_) if document["failure"].is_object() => {}
        _ => return Err(invalid("it lacks `schema_version` or `failure`".to_owned())),
    }
    serde::Deserialize::deserialize(&document).map_err(|error| invalid(error.to_string()))
}

/// Replaces a stored run's files. `report.json` comes last, since the others are made from it.
pub fn rewrite(run: &Run) -> anyhow::Result<()> {
    let Some(directory) = &run.directory else { return Ok(()) };
    let files = [
        (Run::REPORT_MD, render::markdown(std::slice::from_ref(run))),
        (Run::TICKET_MD, render::ticket_file(&run.report)),
        (Run::REPORT_JSON, render::json(&run.report)),
    ];
    // All are drafted before any is replaced, so that a full disk leaves them agreeing.
    let cannot_write = |name: &str| format!("cannot write {}", directory.join(name).display());
    let mut drafts = Vec::new();
    for (name, text) in &files {
        let draft = hound_util::atomic::Draft::holding(&directory.join(name), text.as_bytes());
        drafts.push((name, draft.with_context(|| cannot_write(name))?));
    }
    drafts
        .into_iter()
        .try_for_each(|(name, draft)| draft.commit().map(drop).with_context(|| cannot_write(name)))
}
