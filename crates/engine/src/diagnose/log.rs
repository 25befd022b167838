//! The diagnosis of one log.

use hound_model::{
    Certainty, Completion, Confidence, Diagnosis, Event, EventRole, Failure, Kind, List, Note, RootCause,
    ScoredLine, ScoredSignal,
};
use hound_redact::Redactor;
use hound_util::text::start_of;
use serde_json::json;

use super::candidate::Candidate;
use super::cause::{Cause, captures, redacted};
use super::confidence;
use super::excerpt::{passed_over, shortened};
use super::failures::{self, CauseGroup};
use super::hypotheses::AnalysisBuilder;
use super::outcome::RunEvidence;
use super::rank::rank;
use crate::rules::{Field, Role, Rule};
use crate::scan::{Block, Scan, Step};

pub const MAX_OTHERS: usize = 20;
pub const MAX_FAILED_TESTS: usize = 200;
const MAX_EXPLAINED: usize = 8;

/// `artifact` names the log in the evidence.
pub fn diagnose(scan: &Scan, artifact: &str, redactor: &mut Redactor) -> Diagnosis {
    let mut standing = RunEvidence::of(scan);
    if !standing.failed {
        return without_failure(scan, &standing);
    }
    let (steps, stated) = (&scan.steps[..], standing.stated);
    let ranked = rank(steps, scan.runner.is_some_and(|runner| runner.stops_at_failure));
    let incidents = failures::incidents(&ranked, redactor);
    let mut builder = AnalysisBuilder::new("log", artifact);
    let silent = steps.iter().find(|step| step.failed && !step.cleanup).filter(|&step| {
        ranked.first().is_none_or(|best| best.step.cleanup || (!best.step.failed && best.block.is_lead))
            && !has_candidate(&ranked, step)
    });
    let (mut failure, speaker) = match incidents.first().filter(|_| silent.is_none()) {
        Some(winner) => {
            (explain(winner, &ranked, steps, stated, &mut builder, redactor), winner.causes[0].speaker)
        }
        None => (explain_silence(silent.or(steps.last()), artifact, &mut builder, redactor), None),
    };
    add_others(
        &mut failure,
        &incidents[usize::from(silent.is_none()).min(incidents.len())..],
        steps,
        &mut builder,
        redactor,
    );
    let shown = [&failure].into_iter().chain(&failure.others).flat_map(|it| it.excerpt.iter().cloned());
    failure.runners_up = shortened(redacted(
        &passed_over(&ranked, &shown.collect::<Vec<_>>(), &failure.failed_tests),
        redactor,
    ));
    builder.analysis.candidates =
        ranked.iter().take(MAX_EXPLAINED).map(|candidate| scored(candidate, redactor)).collect();
    let retry_advised = speaker.is_some_and(|rule| rule.retry)
        || matches!(failure.kind, Kind::Cancelled | Kind::RunnerLost | Kind::OomKilled if failure.rule.is_none());
    // A lost runner leaves every log unfinished, and is still no fault of the change. A test that had failed
    // by then may be.
    let has_marks =
        steps.iter().flat_map(|step| &step.streams).any(|stream| stream.progress.failure_marks.is_some());
    if retry_advised && !has_marks {
        standing.shortfall = None;
    }
    let completion = standing.completion();
    builder.analysis.fall_short(standing.shortfall);
    Diagnosis {
        root_cause: builder.root_cause(&failure),
        analysis: builder.analysis,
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

fn without_failure(scan: &Scan, standing: &RunEvidence) -> Diagnosis {
    let completion = standing.completion();
    let may_hide_one = scan.verdict.is_none() && scan.steps.iter().any(Step::is_skimmed);
    let (hypothesis, confidence) = match (completion, scan.runner, scan.verdict) {
        (Completion::Finished, Some(runner), _) => {
            (format!("{} reports no failed step", runner.name), Confidence::High)
        }
        (Completion::Finished, None, Some(_)) => ("The command exited with 0".to_owned(), Confidence::High),
        (Completion::Finished, None, None) => {
            let confidence = if may_hide_one { Confidence::Medium } else { Confidence::High };
            ("The log ends with a passing verdict".to_owned(), confidence)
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
        diagnosis.analysis.missing_information.push(Note::NoSignOfPass);
    }
    diagnosis.analysis.missing_information.extend(may_hide_one.then_some(Note::Skimmed));
    diagnosis
}

fn explain(
    winner: &CauseGroup,
    ranked: &[Candidate],
    steps: &[Step],
    stated: bool,
    builder: &mut AnalysisBuilder,
    redactor: &mut Redactor,
) -> Failure {
    let candidate = &winner.candidate;
    let mut failure = failures::describe(winner, ranked, steps, redactor);
    let rival = confidence::rival(ranked).map(|&candidate| {
        let cause = Cause::read(candidate.block, redactor);
        CauseGroup { candidate, key: cause.incident(), causes: vec![cause] }
    });
    let rival = rival.filter(|rival| rival.key != winner.key);
    let certainty = confidence::certainty(candidate, rival.is_some(), stated);

    let mut supporting = builder.failure(&failure);
    let mut quote =
        |kind, block: &Block| builder.evidence(kind, json!(quoted(block, redactor)), Some(block.anchor));
    supporting.extend(candidate.closer.map(|closer| quote("tool_verdict", closer)));
    let mut contradicting: Vec<String> = candidate
        .pass
        .filter(|_| candidate.is_forgiven())
        .map(|pass| quote("later_success", pass))
        .into_iter()
        .collect();
    let rival = rival.map(|rival| {
        let failure = failures::describe(&rival, &[], steps, redactor);
        let evidence = builder.evidence("other_error", json!(failure.message), failure.line);
        contradicting.push(evidence.clone());
        (failure, confidence::certainty(&rival.candidate, true, stated), evidence)
    });
    if let Some(code) = candidate.step.exit_code {
        builder.fact("exit_code", json!(code), &supporting[0]);
    }
    if certainty.band == Confidence::Low {
        builder.analysis.missing_information.push(Note::NoClearCause);
    }
    let later = &candidate.stream.blocks[candidate.index + 1..];
    let advice = later.iter().take(12).filter(|block| block.role == Role::Advice).take(2);
    builder
        .analysis
        .recommended_checks
        .extend(advice.map(|block| format!("The tool advises: {}", quoted(block, redactor))));
    failure.events = events(&failure);

    let message = supporting[0].clone();
    builder.hypothesis(&failure, certainty, supporting, contradicting);
    if let Some((failure, certainty, evidence)) = rival {
        builder.hypothesis(&failure, certainty, vec![evidence], vec![message]);
    }
    reconcile_totals(candidate.step, ranked, builder, redactor);
    failure
}

fn explain_silence(
    step: Option<&Step>,
    artifact: &str,
    builder: &mut AnalysisBuilder,
    redactor: &mut Redactor,
) -> Failure {
    let mut failure = super::silence::describe(step, artifact, redactor);
    let supporting = builder.failure(&failure);
    builder.analysis.missing_information.push(Note::SilentStep);
    let reasons = vec!["only the runner says that the step failed".to_owned()];
    builder.hypothesis(
        &failure,
        Certainty { band: Confidence::Low, score: 0.1, reasons },
        supporting,
        Vec::new(),
    );
    failure.events = events(&failure);
    failure
}

fn add_others(
    failure: &mut Failure,
    others: &[CauseGroup],
    steps: &[Step],
    builder: &mut AnalysisBuilder,
    redactor: &mut Redactor,
) {
    let tests = others.iter().flat_map(|incident| &incident.causes).filter_map(super::failed_tests::describe);
    failure.failed_tests.extend(tests);
    failure.others = others
        .iter()
        .take(MAX_OTHERS)
        .map(|incident| failures::describe(incident, &[], steps, redactor))
        .collect();
    failure.count += failure.others.iter().filter(|other| failure.shows(other)).count() as u64;
    for (total, limit, list) in [
        (others.len(), MAX_OTHERS, List::OtherFailures),
        (failure.failed_tests.len(), MAX_FAILED_TESTS, List::FailedTests),
    ] {
        if total > limit {
            builder.analysis.missing_information.push(Note::Truncated { list, limit, total });
        }
    }
    builder.analysis.partial |= failure.failed_tests.len() > MAX_FAILED_TESTS
        || others.iter().skip(MAX_OTHERS).any(|incident| incident.causes[0].test.is_none());
    failure.failed_tests.truncate(MAX_FAILED_TESTS);
}

/// Says so when a tool counts more failed tests than the log describes.
fn reconcile_totals(
    step: &Step,
    ranked: &[Candidate],
    builder: &mut AnalysisBuilder,
    redactor: &mut Redactor,
) {
    for stream in &step.streams {
        let counts = |rule: &Rule| rule.role == Role::Summary && rule.can_capture(Field::Pattern, "failed");
        let summary = stream.blocks.iter().rfind(|block| block.rule.is_some_and(counts));
        let counted = summary.and_then(|block| {
            captures(block.rule, &redacted(&block.lines, redactor), block.anchor).remove("failed")
        });
        let named =
            ranked.iter().filter(|candidate| candidate.block.role == Role::Test).count() + stream.omitted;
        if let Some(counted) =
            counted.and_then(|count| count.parse::<usize>().ok()).filter(|&counted| counted > named)
        {
            builder.analysis.partial = true;
            builder.analysis.missing_information.push(Note::UndescribedTests { counted, described: named });
        }
    }
    if step.is_skimmed() {
        builder.analysis.missing_information.push(Note::Skimmed);
    }
    let omitted = step.streams.iter().map(|stream| stream.omitted).sum();
    if omitted > 0 {
        builder.analysis.partial = true;
        builder.analysis.missing_information.push(Note::UnexaminedErrors(omitted));
    }
}

fn scored(candidate: &Candidate, redactor: &mut Redactor) -> ScoredLine {
    let block = candidate.block;
    let mut signals: Vec<_> = candidate
        .signals
        .iter()
        .map(|signal| ScoredSignal {
            name: signal.name().into(),
            points: signal.points(),
            reason: signal.reason().into(),
        })
        .collect();
    // Links come last, and bring what the other signals fall short of.
    signals
        .last_mut()
        .into_iter()
        .for_each(|link| link.points += candidate.score - candidate.signals.points());
    ScoredLine {
        line: block.headline,
        text: start_of(redactor.scrub(block.text(block.headline)).trim(), 200),
        rule: [block.condition, block.rule].into_iter().flatten().next().map(|rule| rule.id.clone()),
        stream: (!block.label.is_empty()).then(|| redactor.scrub(&block.label)),
        score: candidate.score,
        signals,
    }
}

fn quoted(block: &Block, redactor: &mut Redactor) -> String {
    start_of(redactor.scrub(block.text(block.anchor)).trim(), 300)
}

/// The cause, then each wrapper that passed it on.
fn events(failure: &Failure) -> Vec<Event> {
    let consequences =
        failure.chain.iter().skip(1).map(|link| (EventRole::Downstream, link.text.clone(), Some(link.line)));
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
