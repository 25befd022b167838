//! `hound_read_report`, and how a client names a run.

use std::path::{Path, PathBuf};
use std::slice;
use std::sync::atomic::AtomicBool;

use anyhow::{anyhow, ensure};
use hound_app::render::Run;
use hound_app::runs::{run_directories, stored_runs};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::analyze::{DIGEST_BYTES, overview};
use super::{Effect, Tool, Workspace, default_output, number, redacted};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadReport {
    /// A run's id, its directory or its report.json; by default the latest, a failed one first
    run_id: Option<PathBuf>,
    /// A part of the report to give as JSON, such as failure.failed_tests or context.source_evidence.0
    section: Option<String>,
    /// If the section is a list, skip this many items
    #[serde(default)]
    offset: u32,
    /// Where the runs are stored
    #[serde(default = "default_output")]
    output_dir: PathBuf,
    /// The size of the digest
    #[serde(default = "number::<DIGEST_BYTES>")]
    #[schemars(range(min = 256, max = 40_000))]
    max_bytes: u32,
}

impl Tool for ReadReport {
    const NAME: &str = "hound_read_report";
    const DESCRIPTION: &str = "Read a stored run: its digest and the names of its sections, or one section \
        in full. For what a digest leaves out, such as every failed test, the stack or the source lines.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, workspace: &Workspace, _: &AtomicBool) -> anyhow::Result<Value> {
        let mut warnings = Vec::new();
        let run = match &self.run_id {
            Some(name) => find(workspace, &self.output_dir, name)?,
            None => latest(workspace, &self.output_dir, &mut warnings)?,
        };
        let report = json!(run.report);
        let mut answer = match &self.section {
            Some(section) => json!({ "run_id": run.id, "value": part(&report, section, self.offset)? }),
            None => {
                let mut answer = overview(slice::from_ref(&run), self.max_bytes, true);
                answer["sections"] = json!(sections(&report));
                answer
            }
        };
        answer["warnings"] = json!(warnings);
        Ok(answer)
    }
}

pub fn find(workspace: &Workspace, output_dir: &Path, name: &Path) -> anyhow::Result<Run> {
    let roots = workspace.run_roots(output_dir)?;
    // All readings of the name are checked first, or the search would tell what exists outside.
    workspace.admit(name)?;
    roots.iter().try_for_each(|root| workspace.admit(&root.join(name)).map(drop))?;
    let file = workspace.admit(&stored_runs::locate(&roots, name)?)?;
    stored_runs::open(name.display().to_string(), &file)
}

fn latest(workspace: &Workspace, output_dir: &Path, warnings: &mut Vec<String>) -> anyhow::Result<Run> {
    let roots = workspace.run_roots(output_dir)?;
    for stored in run_directories::owned_in(&roots)? {
        workspace.admit(&stored.directory.join(Run::REPORT_JSON))?;
    }
    stored_runs::latest(&roots, &mut |error| warnings.push(redacted(&format!("{error:#}"))))
}

/// The top two levels, without what is empty or a plain value.
fn sections(report: &Value) -> Vec<String> {
    let branches = |value: &Value| -> Vec<String> {
        let is_filled = |it: &Value| {
            it.as_array().is_some_and(|it| !it.is_empty()) || it.as_object().is_some_and(|it| !it.is_empty())
        };
        value
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, it)| is_filled(it))
            .map(|(name, _)| name.clone())
            .collect()
    };
    let with_children = |top: String| {
        let children: Vec<_> = branches(&report[&top]).iter().map(|name| format!("{top}.{name}")).collect();
        std::iter::once(top).chain(children)
    };
    branches(report).into_iter().flat_map(with_children).collect()
}

fn part(report: &Value, section: &str, offset: u32) -> anyhow::Result<Value> {
    let found = report.pointer(&format!("/{}", section.replace('.', "/")));
    match found
        .ok_or_else(|| anyhow!("this report has no {section}; it has {}", sections(report).join(", ")))?
    {
        Value::Array(items) => Ok(items.iter().skip(offset as usize).cloned().collect()),
        value => {
            ensure!(offset == 0, "offset needs a list, and {section} is none");
            Ok(value.clone())
        }
    }
}
