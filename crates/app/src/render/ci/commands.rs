//! Annotations, as GitHub's workflow commands.

use std::collections::HashSet;
use std::path::Path;

use hound_engine::frames::is_library_path;
use hound_model::{Confidence, Failure, Kind, Location, in_checkout};

use super::Findings;
use crate::render::escape::{self, clip};
use crate::render::excerpt::{self, statement};
use crate::render::{advice, count, incidents, some_of};

/// GitHub shows no more errors of one step.
const MAX_ANNOTATIONS: usize = 10;
/// With the lines' own limit, this keeps a message below GitHub's 4,096 characters.
const MAX_LINES: usize = 15;
const LINE_CHARS: usize = 250;
const EXCERPT_LINES: usize = 8;
const LISTED_JOBS: usize = 5;

/// `workspace` is the top of the checkout, and `here` the directory that a log's paths may start from.
pub fn annotations(findings: Findings, workspace: &Path, here: &Path) -> String {
    let incidents = incidents(findings.runs);
    let main = incidents.iter().map(|incident| {
        let (report, jobs) = (incident.report(), some_of(&incident.jobs(), LISTED_JOBS));
        (&report.failure, advice::fix(report), jobs, report.root_cause.confidence == Confidence::Low)
    });
    let others = incidents
        .iter()
        .flat_map(|incident| incident.others())
        .map(|(it, log)| (it, it.fix.as_str().into(), log.to_owned(), false));
    let gate = findings.block().map(|reason| {
        escape::workflow_command(
            "error",
            &[("title", format!("Gate: {}", reason.rule))],
            &clip(&reason.message, LINE_CHARS),
        )
    });
    let (mut commands, mut seen) = (Vec::from_iter(gate), HashSet::new());
    for (failure, fix, jobs, is_doubtful) in main.chain(others) {
        let file = failure.location.as_ref().and_then(|place| Some((file(place, workspace, here)?, place)));
        if !seen.insert((statement(failure), file.as_ref().map(|(path, place)| (path.clone(), place.line)))) {
            continue;
        }
        let mut properties = Vec::new();
        if let Some((path, place)) = file {
            properties.push(("file", path));
            let line = place.line.filter(|&line| line > 0);
            properties.extend(line.map(|line| ("line", line.to_string())));
            properties.extend(line.and(place.column).filter(|&at| at > 0).map(|at| ("col", at.to_string())));
        }
        properties.push(("title", clip(&format!("{} in {jobs}", failure.kind), LINE_CHARS).into_owned()));
        let level = if failure.kind == Kind::Cancelled { "warning" } else { "error" };
        commands.push(escape::workflow_command(level, &properties, &message(failure, &fix, is_doubtful)));
    }
    if commands.len() > MAX_ANNOTATIONS {
        let rest = count(commands.len() - MAX_ANNOTATIONS, "more failure");
        commands.truncate(MAX_ANNOTATIONS);
        commands.push(escape::workflow_command("notice", &[], &format!("See the job summary for {rest}.")));
    }
    commands.concat()
}

fn message(failure: &Failure, fix: &str, is_doubtful: bool) -> String {
    let mut lines = vec![statement(failure).to_owned()];
    lines.extend(is_doubtful.then(|| "The evidence is thin, so this may not be the cause.".to_owned()));
    let quoted = excerpt::window(failure, EXCERPT_LINES).lines;
    lines.extend((!quoted.is_empty()).then(String::new));
    lines.extend(quoted.into_iter().map(|line| format!("│ {}", line.text)));
    lines.push(String::new());
    lines.extend((!fix.is_empty()).then(|| format!("Fix: {fix}")));
    lines.extend(failure.rerun.iter().map(|command| format!("Rerun: {command}")));
    let lines = lines.iter().take(MAX_LINES).map(|line| clip(&escape::line(line), LINE_CHARS).into_owned());
    lines.collect::<Vec<_>>().join("\n").trim_end().to_owned()
}

/// The path from the top of the checkout. `None` for a file outside it.
fn file(place: &Location, workspace: &Path, here: &Path) -> Option<String> {
    if place.repo_path.is_some() {
        return place.repo_path.clone();
    }
    let printed = Path::new(place.file.strip_prefix("file://").unwrap_or(&place.file));
    let from_here = Some(here.join(printed)).filter(|path| path.is_file());
    let whole = from_here.as_deref().filter(|path| path.starts_with(workspace)).unwrap_or(printed);
    let path = in_checkout(&whole.strip_prefix(workspace).unwrap_or(whole).to_string_lossy());
    let is_outside =
        path.starts_with(['/', '<']) || path.contains(':') || path.split('/').any(|part| part == "..");
    (!path.is_empty() && !is_outside && !is_library_path(&format!("/{path}"))).then_some(path)
}
