//! The diagnosis of one log.

use serde_json::json;

use super::cause::{Cause, captures, redacted};
use super::confidence;
use super::excerpt::{passed_over, shortened};
use super::failures::{self, Incident};
use super::hypotheses::Casebook;
use super::outcome::Standing;
use super::rank::{Candidate, rank};
use crate::model::{
    Certainty, Completion, Confidence, Diagnosis, Event, EventRole, Failure, Kind, RootCause,
};
use crate::redact::Redactor;
use crate::rules::Role;
use crate::scan::{Block, Scan, Step};
use crate::text::start_of;

pub const MAX_OTHERS: usize = 20;
pub const MAX_FAILED_TESTS: usize = 200;
const MAX_CONSEQUENCES: usize = 5;

/// `artifact` names the log in the evidence.
pub fn diagnose(scan: &Scan, artifact: &str, redactor: &mut Redactor) -> Diagnosis {
    let mut standing = Standing::of(scan);
    if !standing.failed {
        return without_failure(scan, &standing);
    }
    let (steps, stated) = (scan.steps.iter().collect::<Vec<_>>(), standing.stated);
    let ranked = rank(&steps, scan.runner.is_some_and(|runner| runner.stops_at_failure));
    let incidents = failures::incidents(&ranked, redactor);
    let mut book = Casebook::new("log", artifact);
    let silent = steps.iter().find(|step| step.failed && !step.cleanup).filter(|&&step| {
        ranked.first().is_none_or(|best| best.step.cleanup || (!best.step.failed && best.block.is_lead))
            && !has_candidate(&ranked, step)
    });
    let (mut failure, speaker) = match incidents.first().filter(|_| silent.is_none()) {
        Some(winner) => (explain(winner, &ranked, stated, &mut book, redactor), winner.causes[0].speaker),
        None => (explain_silence(silent.or(steps.last()).copied(), artifact, &mut book, redactor), None),
    };
    add_others(
        &mut failure,
        &incidents[usize::from(silent.is_none()).min(incidents.len())..],
        &mut book,
        redactor,
    );
    let shown = [&failure].into_iter().chain(&failure.others).flat_map(|it| it.excerpt.iter().cloned());
    failure.runners_up = shortened(redacted(
        &passed_over(&ranked, &shown.collect::<Vec<_>>(), &failure.failed_tests),
        redactor,
    ));
    let retry_advised = speaker.is_some_and(|rule| rule.retry)
        || matches!(failure.kind, Kind::Cancelled | Kind::RunnerLost | Kind::OomKilled if failure.rule.is_none());
    // A lost runner leaves every log unfinished, and is still no fault of the change. A test that had failed
    // by then may be.
    let has_marks = steps.iter().any(|step| step.progress.failure_marks.is_some());
    if retry_advised && !has_marks {
        standing.shortfall = None;
    }
    let completion = standing.completion();
    book.analysis.fall_short(standing.shortfall);
    Diagnosis {
        root_cause: book.root_cause(&failure),
        analysis: book.analysis,
        dedup_key: format!("incident-v2:{}", failure.fingerprint),
        infrastructure: super::outage(&failure, speaker),
        retry_advised,
        failure,
        completion,
    }
}

fn has_candidate(ranked: &[Candidate], step: &Step) -> bool {
    ranked.iter().any(|candidate| std::ptr::eq(candidate.step, step))
}

fn without_failure(scan: &Scan, standing: &Standing) -> Diagnosis {
    let completion = standing.completion();
    let (hypothesis, confidence) = match (completion, scan.runner, scan.verdict) {
        (Completion::Finished, Some(runner), _) => {
            (format!("{} reports no failed step", runner.name), Confidence::High)
        }
        (Completion::Finished, None, Some(_)) => ("The command exited with 0".to_owned(), Confidence::High),
        (Completion::Finished, None, None) => {
            ("The log ends with a passing verdict".to_owned(), Confidence::High)
        }
        _ => ("No failure seen in the log".to_owned(), Confidence::Medium),
    };
    let mut diagnosis = Diagnosis {
        failure: Failure { kind: Kind::None, summary: hypothesis.clone(), ..Failure::default() },
        completion,
        root_cause: RootCause { hypothesis, confidence, ..RootCause::default() },
        ..Diagnosis::default()
    };
    diagnosis.analysis.fall_short(standing.shortfall.clone());
    if completion == Completion::Unknown {
        let note = "Neither an exit code nor a tool's closing totals say that it passed. `hound log -- COMMAND` keeps the exit code.";
        diagnosis.analysis.missing_information.push(note.to_owned());
    }
    diagnosis
}

fn explain(
    winner: &Incident,
    ranked: &[Candidate],
    stated: bool,
    book: &mut Casebook,
    redactor: &mut Redactor,
) -> Failure {
    let candidate = &winner.candidate;
    let mut failure = failures::describe(winner, ranked, redactor);
    let rival = confidence::rival(ranked).map(|&candidate| {
        let cause = Cause::read(candidate.block, redactor);
        Incident { candidate, key: cause.incident(), causes: vec![cause] }
    });
    let rival = rival.filter(|rival| rival.key != winner.key);
    let certainty = confidence::certainty(candidate, rival.is_some(), stated);

    let mut supporting = book.failure(&failure);
    let mut quote =
        |kind, block: &Block| book.evidence(kind, json!(quoted(block, redactor)), Some(block.anchor));
    supporting.extend(candidate.closer.map(|closer| quote("tool_verdict", closer)));
    let mut contradicting: Vec<String> = candidate
        .pass
        .filter(|_| candidate.is_forgiven())
        .map(|pass| quote("later_success", pass))
        .into_iter()
        .collect();
    let rival = rival.map(|rival| {
        let failure = failures::describe(&rival, &[], redactor);
        let evidence = book.evidence("other_error", json!(failure.message), failure.line);
        contradicting.push(evidence.clone());
        (failure, confidence::certainty(&rival.candidate, true, stated), evidence)
    });
    if let Some(code) = candidate.step.exit_code {
        book.fact("exit_code", json!(code), &supporting[0]);
    }
    if certainty.band == Confidence::Low {
        book.analysis
            .missing_information
            .push("No line states the cause clearly; more verbose output may.".into());
    }
    let later = &candidate.step.blocks[candidate.index + 1..];
    let advice = later.iter().take(12).filter(|block| block.role == Role::Advice).take(2);
    book.analysis
        .recommended_checks
        .extend(advice.map(|block| format!("The tool advises: {}", quoted(block, redactor))));
    failure.events = events(&failure, later, redactor);

    let message = supporting[0].clone();
    book.hypothesis(&failure, certainty, supporting, contradicting);
    if let Some((failure, certainty, evidence)) = rival {
        book.hypothesis(&failure, certainty, vec![evidence], vec![message]);
    }
    reconcile_totals(candidate.step, ranked, book, redactor);
    failure
}

fn explain_silence(
    step: Option<&Step>,
    artifact: &str,
    book: &mut Casebook,
    redactor: &mut Redactor,
) -> Failure {
    let mut failure = super::silence::describe(step, artifact, redactor);
    let supporting = book.failure(&failure);
    book.analysis
        .missing_information
        .push("The failing step printed nothing that explains its failure.".into());
    let reasons = vec!["only the runner says that the step failed".to_owned()];
    book.hypothesis(
        &failure,
        Certainty { band: Confidence::Low, score: 0.1, reasons },
        supporting,
        Vec::new(),
    );
    failure.events = events(&failure, &[], redactor);
    failure
}

fn add_others(failure: &mut Failure, others: &[Incident], book: &mut Casebook, redactor: &mut Redactor) {
    let tests = others.iter().flat_map(|incident| &incident.causes).filter_map(super::failed_tests::describe);
    failure.failed_tests.extend(tests);
    failure.others =
        others.iter().take(MAX_OTHERS).map(|incident| failures::describe(incident, &[], redactor)).collect();
    failure.count += failure.others.iter().filter(|other| failure.shows(other)).count() as u64;
    for (total, limit, what) in [
        (others.len(), MAX_OTHERS, "further failures"),
        (failure.failed_tests.len(), MAX_FAILED_TESTS, "failed tests"),
    ] {
        if total > limit {
            book.analysis
                .missing_information
                .push(format!("Only the first {limit} of {total} {what} are listed."));
        }
    }
    book.analysis.partial |= failure.failed_tests.len() > MAX_FAILED_TESTS
        || others.iter().skip(MAX_OTHERS).any(|incident| incident.causes[0].test.is_none());
    failure.failed_tests.truncate(MAX_FAILED_TESTS);
}

/// Says so when a tool counts more failed tests than the log describes.
fn reconcile_totals(step: &Step, ranked: &[Candidate], book: &mut Casebook, redactor: &mut Redactor) {
    let summary = step.blocks.iter().rfind(|block| {
        block.rule.is_some_and(|rule| rule.role == Role::Summary && rule.pattern.contains("(?<failed>"))
    });
    let counted = summary.and_then(|block| {
        captures(block.rule, &redacted(&block.lines, redactor), block.anchor).remove("failed")
    });
    let named = ranked.iter().filter(|candidate| candidate.block.role == Role::Test).count() + step.omitted;
    if let Some(counted) =
        counted.and_then(|count| count.parse::<usize>().ok()).filter(|&counted| counted > named)
    {
        book.analysis.partial = true;
        book.analysis
            .missing_information
            .push(format!("The tool counts {counted} failed test(s), and the log describes {named}."));
    }
    if step.skimmed {
        let note =
            "The step is very long and noisy, so its middle was searched for sure signs of failure only.";
        book.analysis.missing_information.push(note.into());
    }
    if step.omitted > 0 {
        book.analysis.partial = true;
        book.analysis
            .missing_information
            .push(format!("At least {} further errors in this step were not examined.", step.omitted));
    }
}

fn quoted(block: &Block, redactor: &mut Redactor) -> String {
    start_of(redactor.scrub(block.text(block.anchor)).trim(), 300)
}

/// The cause, then each wrapper that passed it on.
fn events(failure: &Failure, later: &[Block], redactor: &mut Redactor) -> Vec<Event> {
    let wrappers = later.iter().filter(|block| block.role.reports_failure()).take(MAX_CONSEQUENCES);
    let consequences =
        wrappers.map(|block| (EventRole::Downstream, quoted(block, redactor), Some(block.anchor)));
    let all = [(EventRole::Primary, failure.message.clone(), failure.line)].into_iter().chain(consequences);
    let event = |(index, (role, message, sequence))| Event {
        stage: failure.stage,
        kind: failure.kind,
        event_id: format!("event-{:03}", index + 1),
        message,
        role,
        sequence,
        ..Event::default()
    };
    all.enumerate().map(event).collect()
}
