//! Turns ranked candidates into the failure of a run: the winner, its tests, and what else failed.

use hound_model::{Failure, Frame, Kind};
use hound_redact::Redactor;
use hound_util::sort::Order;
use hound_util::text::start_of;

use super::candidate::Candidate;
use super::cause::{Cause, captures, redacted};
use super::excerpt::{context, excerpt, shortened, siblings};
use super::{advice, chain, failed_tests, independent, kind_hints};
use crate::rules::{Role, Strength, template};
use crate::scan::Step;

const MAX_FRAMES: usize = 100;
const MAX_SUMMARY_CHARS: usize = 300;
pub const MAX_MESSAGE_CHARS: usize = 1000;

/// One cause, with every block that shows it.
pub struct CauseGroup<'a> {
    pub candidate: Candidate<'a>,
    pub key: String,
    /// The first is the one to show.
    pub causes: Vec<Cause<'a>>,
}

/// The winner first, then the failures that are independent of it, in the order of the log.
pub fn incidents<'a>(ranked: &[Candidate<'a>], redactor: &mut Redactor) -> Vec<CauseGroup<'a>> {
    let Some(winner) = ranked.first() else { return Vec::new() };
    let mut chosen = independent::of(ranked);
    chosen.order_by_key(|candidate| candidate.block.anchor);
    chosen.insert(0, *winner);
    let mut read: Vec<_> =
        chosen.into_iter().map(|candidate| (candidate, Cause::read(candidate.block, redactor))).collect();
    if let Some(mention) = winner.explains.filter(|mention| mention.role == Role::Test) {
        read[0].1.adopt_test(Cause::read(mention, redactor));
    }

    let mut incidents: Vec<CauseGroup> = Vec::new();
    for (candidate, cause) in failed_tests::merge_mentions(read, redactor) {
        let key = cause.incident();
        match incidents.iter_mut().find(|incident| incident.key == key) {
            Some(incident) => incident.causes.push(cause),
            None => incidents.push(CauseGroup { candidate, key, causes: vec![cause] }),
        }
    }
    incidents
}

/// `runners_up` are other candidates, best first, to show beside a cause that is in doubt. `steps` are the log's.
pub fn describe(
    incident: &CauseGroup,
    runners_up: &[Candidate],
    steps: &[Step],
    redactor: &mut Redactor,
) -> Failure {
    let CauseGroup { candidate, causes, key } = incident;
    let cause = &causes[0];
    let step = step_name(candidate.step, redactor);
    let listed = siblings(candidate).map(|block| &block.lines[..]);
    let further: Vec<_> =
        listed.chain(context(candidate, runners_up)).map(|lines| redacted(lines, redactor)).collect();
    let mut failure = Failure {
        kind: cause.kind,
        summary: cause.statement(),
        message: start_of(cause.message(), MAX_MESSAGE_CHARS),
        line: Some(cause.block.headline),
        excerpt: excerpt(cause, further.iter().map(Vec::as_slice)),
        rerun: cause.rerun(),
        location: cause.location.clone(),
        rule: cause.speaker.map(|rule| rule.id.clone()),
        fix: cause.fix().unwrap_or_default(),
        fingerprint: key.clone(),
        former_fingerprint: cause.former_incident(),
        count: count(causes),
        stacktrace: stacktrace(cause),
        comparison: super::comparison::of(cause),
        failed_tests: causes.iter().filter_map(failed_tests::describe).collect(),
        step,
        command: command(candidate.step, redactor),
        stream: (!cause.block.label.is_empty()).then(|| redactor.scrub(&cause.block.label)),
        exit_code: candidate.step.exit_code,
        chain: shortened(redacted(&chain::of(candidate, steps), redactor)),
        ..Failure::default()
    };
    if cause.speaker.is_none_or(|rule| rule.generic) && cause.test.is_none() {
        borrow_from_verdict(&mut failure, candidate, cause, redactor);
    }
    if cause.block.strength <= Strength::Possible && cause.block.condition.is_none() {
        blame_exit_code(&mut failure, candidate.step);
    }
    let mut failure = finish(failure, cause.test.is_some());
    kind_hints::apply(&mut failure);
    failure
}

pub fn finish(mut failure: Failure, in_test: bool) -> Failure {
    let step = failure.step.as_deref();
    failure.stage = advice::stage(failure.kind, in_test, step.unwrap_or_default());
    if failure.fix.is_empty() && failure.location.is_none() && !in_test {
        failure.fix = advice::fix(failure.kind, step).unwrap_or_default();
    }
    // A report may break a line anywhere: in the name of a test, a suite, a file or a rule.
    let lines = failure.summary.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    failure.summary = start_of(&lines.collect::<Vec<_>>().join(" "), MAX_SUMMARY_CHARS);
    failure
}

pub fn step_name(step: &Step, redactor: &mut Redactor) -> Option<String> {
    (!step.name.is_empty()).then(|| start_of(&redactor.scrub(&step.name), 120))
}

pub fn command(step: &Step, redactor: &mut Redactor) -> Option<String> {
    let lines: Vec<_> = redacted(&step.script, redactor).into_iter().map(|line| line.text).collect();
    Some(start_of(lines.join("\n").trim(), MAX_MESSAGE_CHARS)).filter(|command| !command.is_empty())
}

/// Tools repeat a diagnostic in their summary, so places and tests are counted, not mentions.
fn count(causes: &[Cause]) -> u64 {
    let mut seen: Vec<_> = causes
        .iter()
        .map(|cause| (cause.test.as_ref().map(|_| cause.fingerprint()), cause.values.get("where")))
        .collect();
    seen.sort();
    seen.dedup();
    seen.len() as u64
}

pub fn stacktrace(cause: &Cause) -> Vec<Frame> {
    let place = cause.location.iter().filter(|_| cause.frames.is_empty()).map(|place| Frame {
        file: place.file.clone(),
        line: place.line.unwrap_or(0),
        library: crate::scan::frames::is_library_path(&place.file),
        ..Frame::default()
    });
    place.chain(cause.frames.iter().cloned()).take(MAX_FRAMES).collect()
}

/// A tool's closing words often say what sort of failure its unrecognised lines were.
fn borrow_from_verdict(failure: &mut Failure, candidate: &Candidate, cause: &Cause, redactor: &mut Redactor) {
    let is_about_it = candidate.distance <= 10 || (cause.kind == Kind::Unknown && candidate.verdict_agrees());
    let Some(verdict) = candidate.verdict.filter(|_| is_about_it && !candidate.is_forgiven()) else {
        return;
    };
    let is_next = candidate.closer.is_some_and(|closer| verdict.span.start <= closer.span.end + 3);
    let Some(rule) = verdict.rule.filter(|_| is_next) else { return };
    if cause.kind != Kind::Unknown && (rule.generic || !crate::scan::is_about_source(cause.kind)) {
        return;
    }
    let mut values = cause.values.clone();
    values.extend(captures(Some(rule), &redacted(&verdict.lines, redactor), verdict.anchor));
    let render = |text: &Option<String>| template::render(text.as_ref()?, &values);
    failure.kind = rule.kind;
    failure.fix = render(&rule.fix).unwrap_or(std::mem::take(&mut failure.fix));
    failure.rerun = rule.rerun.as_ref().and_then(|text| template::render_command(text, &values));
    if let Some(said) = render(&rule.explain).filter(|_| cause.block.strength == Strength::Faint) {
        failure.summary = format!("{said}: {}", failure.summary);
    }
}

pub fn blame_exit_code(failure: &mut Failure, step: &Step) {
    let Some(code) = step.exit_code.filter(|_| failure.kind == Kind::Unknown) else { return };
    if let Some((kind, happened, fix)) = advice::exit_code(code) {
        let subject =
            failure.step.as_ref().map_or("The command".to_owned(), |name| format!("The step \"{name}\""));
        (failure.kind, failure.fix) = (kind, fix.to_owned());
        failure.summary = format!("{subject} {happened} (exit code {code})");
    }
}
