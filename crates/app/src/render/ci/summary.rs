//! The job summary: what to do, each cause with the change's own first, and then the gate.

use hound_model::RunStatus;

use super::{Findings, job_link};
use crate::render::decision::{self, Action};
use crate::render::escape::{clip, code, prose};
use crate::render::excerpt::statement;
use crate::render::incident::{self, RunGroup};
use crate::render::markdown::{Page, title};
use crate::render::{count, gate, some_of};

const EXCERPT_LINES: usize = 30;
const OTHER_EXCERPT_LINES: usize = 8;
const LISTED_TESTS: usize = 25;
const LISTED_JOBS: usize = 50;
const PROBLEM_CHARS: usize = 500;
/// Room for the notice of what was left out.
const NOTICE_BYTES: usize = 100;

/// Empty when there is nothing to say. At most `max_bytes` long.
pub fn summary(findings: Findings, max_bytes: usize) -> String {
    let incidents = incident::incidents(findings.runs);
    let heading = (!incidents.is_empty())
        .then(|| format!("# {}\n", decision::of_incidents(&incidents, findings.problems.len())));
    let causes =
        heading.into_iter().chain(incidents.iter().map(|incident| section(incident, findings))).collect();
    let closing = [doubts(findings), findings.gate.map(gate::markdown)];
    let mut sections: Vec<Vec<String>> = vec![causes, closing.into_iter().flatten().collect()];
    let (mut room, mut omitted) = (max_bytes.saturating_sub(NOTICE_BYTES), 0);
    // The closing sections are served first, so that many causes cannot crowd out a block.
    for group in sections.iter_mut().rev() {
        group.retain(|text| {
            let left = room.checked_sub(text.len() + 1);
            (room, omitted) = (left.unwrap_or(room), omitted + usize::from(left.is_none()));
            left.is_some()
        });
    }
    let notice = format!("No room is left for {}; see the job's log.\n", count(omitted, "more section"));
    sections.push(Vec::from_iter((omitted > 0 && max_bytes >= NOTICE_BYTES).then_some(notice)));
    sections.concat().iter().map(|text| format!("{text}\n")).collect()
}

fn section(incident: &RunGroup, findings: Findings) -> String {
    let (report, mut page) = (incident.report(), Page::default());
    page.extend([format!("## {}", title(&report.failure))]);
    let link = |(log, job)| job_link(job, findings.links.get(log).map_or("", String::as_str));
    let logs = incident.logs();
    let is_fetched = logs.iter().any(|log| findings.links.contains_key(*log));
    let names = if is_fetched { logs.clone() } else { incident.jobs() };
    let jobs: Vec<_> = logs.into_iter().zip(names).map(link).collect();
    let listed = format!("**{}:** {}", count(jobs.len(), "job"), some_of(&jobs, LISTED_JOBS));
    page.extend((is_fetched || jobs.len() > 1).then_some(listed));
    page.answer(report, EXCERPT_LINES);
    if report.failure.failed_tests.len() > 1 {
        page.tests(&report.failure, LISTED_TESTS);
    }
    for (other, log) in incident.others() {
        page.other(other, log, OTHER_EXCERPT_LINES);
    }
    let (action, links) = (Action::of(report), &report.triage.verdict_links);
    page.extend(
        (action.is_excused() && !links.is_empty())
            .then(|| format!("**Grounds:** {}", super::run_links(links))),
    );
    match action.is_excused() {
        true => super::folded(action, incident.runs.len(), statement(&report.failure), &page.finish()),
        false => page.finish(),
    }
}

fn doubts(findings: Findings) -> Option<String> {
    let reports =
        findings.runs.iter().map(|run| &run.report).filter(|report| report.status() == RunStatus::Unfinished);
    let of_runs = reports.flat_map(|report| &report.sources).flat_map(|source| {
        source
            .warnings
            .iter()
            .map(|warning| format!("{} {}", code(&source.path), prose(&clip(warning, PROBLEM_CHARS))))
    });
    let items: Vec<_> =
        findings.problems.iter().map(|problem| prose(&clip(problem, PROBLEM_CHARS))).chain(of_runs).collect();
    let mut page = Page::default();
    page.extend(["## Not explained".to_owned()]);
    page.list("", items.iter().cloned());
    (!items.is_empty()).then(|| page.finish())
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::render::samples::{failed, run};

    #[test]
    fn no_limit_is_passed_and_no_cause_vanishes_unannounced() {
        let runs: Vec<_> = (0..9).map(|it| run(failed("job.log", &format!("größe {it}"), 30))).collect();
        let findings = Findings { runs: &runs, problems: &[], gate: None, links: &HashMap::new() };
        for limit in (NOTICE_BYTES..12_000).step_by(131) {
            let text = summary(findings, limit);
            assert!(text.len() <= limit, "{limit}");
            assert!(text.contains("größe 8") || text.contains("No room is left"), "{text}");
        }
    }
}
