//! `report.md`, and the same for several runs.

use hound_model::{
    Confidence, Evidence, FailedTest, Failure, Frame, Hypothesis, HypothesisSource, Report, Source,
    SourceEvidence, Suspect, Triage,
};
use serde::Deserialize;
use serde_json::Value;

use super::escape::{self, code, fenced, prose};
use super::excerpt::{self, statement};
use super::history;
use super::incident::{self, RunGroup};
use super::{Run, advice, change, count, opinion, proof};

const VALUE_CHARS: usize = 300;

/// One section for each cause, then a line for the runs that passed.
pub fn markdown(runs: &[Run]) -> String {
    let mut page = Page::default();
    for incident in incident::incidents(runs) {
        page.incident(&incident);
    }
    page.extend(incident::flaky(runs, code).map(|text| format!("**Flaky:** {text}.")));
    page.extend(incident::undecided(runs, code).map(|text| format!("**Hound {text}.**")));
    page.extend(incident::without_verdict(runs, code).map(|text| format!("There is {text}.")));
    page.extend(incident::passed(runs, code).map(|text| format!("Hound found {text}.")));
    if let [run] = runs {
        page.list("Inputs", run.report.sources.iter().map(source));
    }
    page.finish()
}

/// Markdown blocks. Whatever is added must already be escaped.
#[derive(Default)]
pub(super) struct Page(Vec<String>);

impl Page {
    pub fn finish(self) -> String {
        self.0.join("\n\n") + "\n"
    }

    pub fn extend(&mut self, blocks: impl IntoIterator<Item = String>) {
        self.0.extend(blocks);
    }

    /// Adds nothing when there are no items.
    pub fn list(&mut self, heading: &str, items: impl IntoIterator<Item = String>) {
        let items: Vec<_> = items.into_iter().map(|item| format!("- {item}")).collect();
        if !items.is_empty() {
            self.extend((!heading.is_empty()).then(|| format!("### {heading}")));
            self.0.push(items.join("\n"));
        }
    }

    fn incident(&mut self, incident: &RunGroup) {
        let (report, analysis) = (incident.report(), &incident.report().analysis);
        self.0.push(format!("## {}", title(&report.failure)));
        self.answer(report, usize::MAX);
        if incident.runs.len() > 1 {
            self.list(&count(incident.runs.len(), "job"), incident.logs().into_iter().map(code));
        }
        self.tests(&report.failure, usize::MAX);
        let frames: Vec<_> = report.failure.stacktrace.iter().map(excerpt::frame).collect();
        if frames.len() > 1 {
            self.extend(["### Stack".to_owned(), fenced("text", &frames.join("\n"))]);
        }
        report.context.source_evidence.iter().for_each(|evidence| self.source(evidence));
        let affected = report.test_impact.iter().flat_map(|impact| &impact.recommendations);
        self.list(
            "Tests likely to be affected",
            affected
                .map(|affected| format!("{}: {}", code(&affected.test), prose(&affected.reasons.join("; ")))),
        );
        for (other, log) in incident.others() {
            self.other(other, log, usize::MAX);
        }
        super::deployment::sections(self, report);
        self.list("Hypotheses", analysis.hypotheses.iter().map(hypothesis));
        self.list(
            "Missing information",
            analysis.missing_information.iter().map(|note| prose(&note.to_string())),
        );
        self.list("Checks to run", analysis.recommended_checks.iter().filter_map(|it| check(it, report)));
        self.list("Evidence", analysis.evidence.iter().map(evidence));
    }

    /// The lines, the advice and the triage.
    pub fn answer(&mut self, report: &Report, excerpt_lines: usize) {
        let correction = report.triage.correction.as_ref().map(history::correction);
        self.extend(correction.map(|text| format!("> **Corrected:** {}", prose(&text))));
        if report.root_cause.confidence == Confidence::Low {
            self.0.push("> The evidence is thin, so this may not be the cause.".to_owned());
        }
        self.extend(change::lead(report).map(|lead| format!("**Since it was green:** {}", prose(lead))));
        self.evidence(&report.failure, &report.meta.log_file, excerpt_lines);
        self.advice(&advice::fix(report), &report.failure);
        self.extend(opinion::stance(report).map(|(stance, opinion)| {
            let fix = (!opinion.fix.is_empty()).then(|| format!(" It suggests: {}", prose(&opinion.fix)));
            format!(
                "**Second opinion:** {}: {}{}",
                prose(&stance),
                prose(&opinion.statement),
                fix.unwrap_or_default()
            )
        }));
        self.list("", facts(report));
        let heading =
            &format!("{}{}", change::title(report), if proof::is_confirmed(report) { "" } else { "s" });
        self.list(heading, report.context.suspects.iter().map(suspect));
        self.list(
            "Versions that differ from the passing run",
            change::drift(report, excerpt_lines).iter().map(|it| prose(it)),
        );
        self.extend(change::notes(report).map(|note| format!("**Git:** {}", prose(note))));
    }

    /// A failure besides the main one.
    pub fn other(&mut self, other: &Failure, log: &str, excerpt_lines: usize) {
        self.0.push(format!("### Also: {}", title(other)));
        self.evidence(other, log, excerpt_lines);
        self.advice(&other.fix, other);
    }

    fn source(&mut self, evidence: &SourceEvidence) {
        self.0.push(format!("### Source: {}", code(&format!("{}:{}", evidence.file, evidence.line))));
        let digits = evidence.symbol.end_line.to_string().len();
        let numbered = (u64::from(evidence.symbol.start_line)..).zip(evidence.symbol.snippet.lines()).map(
            |(number, text)| {
                format!(
                    "{number:>digits$} {} {text}",
                    if number == u64::from(evidence.line) { '┃' } else { '│' }
                )
            },
        );
        self.0.push(fenced("text", &numbered.collect::<Vec<_>>().join("\n")));
        let blame = evidence.blame.iter().filter_map(|it| {
            let commit = code(change::short_commit(&it.commit)?);
            Some(format!("Last changed by {} in {commit}: {}", code(&it.author), code(&it.summary)))
        });
        let doubt = Some(prose(&evidence.uncertainty)).filter(|it| !it.is_empty());
        self.list("", blame.chain(doubt));
    }

    fn evidence(&mut self, failure: &Failure, log: &str, most: usize) {
        let step = failure.step.as_ref().map(|step| format!(", step {}", code(step))).unwrap_or_default();
        let line = failure.line.map(|line| format!(", line {line}")).unwrap_or_default();
        self.0.push(format!("In {}{step}{line}:", code(excerpt::origin(failure, log))));
        let excerpt::Window { lines, omitted, digits } = excerpt::window(failure, most);
        let numbered = lines.iter().map(|it| {
            let mark = if excerpt::is_cause(failure, it) { '┃' } else { '│' };
            format!("{:>digits$} {mark} {}", excerpt::number(it), escape::line(&it.text))
        });
        let mut text: Vec<_> = numbered.collect();
        text.extend(
            (omitted > 0).then(|| format!("{:digits$} ┆ {} in the report", "", count(omitted, "more line"))),
        );
        text.extend(lines.is_empty().then(|| failure.message.clone()).filter(|it| !it.is_empty()));
        self.extend((!text.is_empty()).then(|| fenced("text", &text.join("\n"))));
        self.extend(failure.comparison.iter().map(|it| fenced("diff", &excerpt::diff(it).join("\n"))));
    }

    fn advice(&mut self, fix: &str, failure: &Failure) {
        self.extend((!fix.is_empty()).then(|| format!("**Fix:** {}", prose(fix))));
        self.extend(failure.rerun.iter().map(|command| format!("**Rerun:** {}", code(command))));
    }

    pub fn tests(&mut self, failure: &Failure, most: usize) {
        let tests = &failure.failed_tests;
        let items = tests.iter().take(most).map(|test| match test.assertion.trim() {
            "" => code(&excerpt::test_name(test)),
            assertion => {
                format!(
                    "{}: {}",
                    code(&excerpt::test_name(test)),
                    code(&escape::clip(assertion, VALUE_CHARS))
                )
            }
        });
        self.list(
            "Failed tests",
            items.chain((tests.len() > most).then(|| format!("and {} more", tests.len() - most))),
        );
    }
}

pub(super) fn title(failure: &Failure) -> String {
    format!("{}: {}", code(failure.kind.as_str()), prose(statement(failure)))
}

fn facts(report: &Report) -> Vec<String> {
    let (triage, run) = (&report.triage, &report.context.run);
    let verdict = format!("{}: {}", code(triage.verdict.as_str()), prose(&triage.verdict_reason));
    let quoted = |text: &str| (!text.is_empty() && text != Triage::UNOWNED).then(|| code(text));
    let owners: Vec<_> = report.context.owners.iter().map(|owner| code(owner)).collect();
    let facts = [
        ("Source", excerpt::place(&report.failure).map(|place| code(&place))),
        ("Severity", Some(format!("{} (priority {})", triage.severity, triage.priority))),
        ("Confidence", Some(report.root_cause.confidence.to_string())),
        ("Verdict", history::shows_verdict(report).then_some(verdict)),
        ("Quarantine", history::quarantine(report).map(|text| prose(&text))),
        ("Seen", history::recurrence(triage)),
        ("Proof", proof::proof(report).map(|it| prose(&it))),
        ("Retry", triage.retry_advised.then(|| "a plain rerun is likely to pass".to_owned())),
        ("Owners", Some(owners.join(", ")).filter(|it| !it.is_empty())),
        ("Component", quoted(&triage.component)),
        ("Environment", quoted(&report.context.deployment.environment)),
        ("Branch", quoted(&run.branch)),
        ("Commit", quoted(&run.commit_sha)),
        ("Run", quoted(&run.run_url)),
        ("Incident", quoted(&triage.dedup_key)),
    ];
    facts.into_iter().filter_map(|(label, value)| Some(format!("**{label}:** {}", value?))).collect()
}

fn suspect(suspect: &Suspect) -> String {
    let name = match change::short_commit(&suspect.commit) {
        Some(commit) => format!("{} {}", code(commit), code(&suspect.summary)),
        None => prose(&suspect.summary),
    };
    format!("{name}: {}", prose(&suspect.reasons.join("; ")))
}

fn hypothesis(hypothesis: &Hypothesis) -> String {
    let cite = |label: &str, ids: &[String]| match ids {
        [] => String::new(),
        _ => format!("; {label}: {}", prose(&ids.join(", "))),
    };
    format!(
        "{} ({}{} confidence{}{})",
        prose(&hypothesis.statement),
        if hypothesis.source == HypothesisSource::Llm { "from the model, " } else { "" },
        hypothesis.confidence.band,
        cite("for", &hypothesis.supporting_evidence_refs),
        cite("against", &hypothesis.contradicting_evidence_refs),
    )
}

/// `None` for what the page has said under Fix or Rerun.
fn check(text: &str, report: &Report) -> Option<String> {
    let is_rerun = report.failure.rerun.as_ref().is_some_and(|command| text.ends_with(command));
    (!is_rerun && !report.fix().contains(text)).then(|| prose(text))
}

fn evidence(Evidence { id, kind, value, provenance }: &Evidence) -> String {
    let described = match (kind.as_str(), value) {
        (_, Value::String(text)) => Some(text.clone()),
        ("stack_frame", _) => Frame::deserialize(value).ok().as_ref().map(excerpt::frame),
        ("failed_test", _) => FailedTest::deserialize(value).ok().as_ref().map(excerpt::test_name),
        _ => None,
    };
    let text = described.unwrap_or_else(|| escape::clip(&value.to_string(), VALUE_CHARS).into_owned());
    let about = format!("{}, {}", kind.replace('_', " "), provenance.locator);
    format!("{} {}: {}", code(id), prose(about.trim_end_matches([',', ' '])), code(&text))
}

fn source(source: &Source) -> String {
    let mut facts = vec![prose(&source.format)];
    facts.extend(source.tests.as_ref().map(|it| {
        format!("{}, {} failed, {} skipped", count(it.total as usize, "test"), it.failed, it.skipped)
    }));
    facts.extend(source.findings.map(|findings| count(findings as usize, "finding")));
    facts.extend(
        source
            .coverage
            .as_ref()
            .map(|coverage| format!("{} of {} lines covered", coverage.lines_covered, coverage.lines_total)),
    );
    facts.extend(source.warnings.iter().map(|warning| prose(warning)));
    format!("{}: {}", code(&source.path), facts.join("; "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::samples::{hostile, run};
    use crate::render::{ticket_file, with_ticket};

    /// The page without its code: a run of backticks is closed by the next run of the same length.
    fn outside_code(page: &str) -> String {
        let (mut outside, mut open, mut rest) = (String::new(), 0, page);
        while let Some(at) = rest.find('`') {
            let length = rest[at..].len() - rest[at..].trim_start_matches('`').len();
            if open == 0 {
                outside += &rest[..at];
                open = length;
            } else if open == length {
                open = 0;
            }
            rest = &rest[at + length..];
        }
        assert_eq!(open, 0, "{page}");
        outside + rest
    }

    #[test]
    fn log_text_appears_only_as_code() {
        let run = run(hostile());
        for page in [ticket_file(&with_ticket(&run.report)), markdown(&[run])] {
            assert!(page.contains("@all") && !page.contains("##[") && !page.contains('\x1b'), "{page}");
            let outside = outside_code(&page);
            assert!(
                ["@all", "<script", "/close", "::"].iter().all(|live| !outside.contains(live)),
                "{outside}"
            );
        }
    }
}
