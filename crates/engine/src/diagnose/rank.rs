//! Gives each candidate its signals, and puts them in order.

use hound_model::Kind;
use hound_util::sort::Order;

use super::candidate::{Candidate, kind, situate};
use super::links;
use super::signals::Signal;
use crate::rules::{Role, Strength};
use crate::scan::{Block, Emphasis, Step, Stream};

/// A stream that the step outlived by more lines than this was not what stopped it.
const OUTLIVED: u64 = 25;

/// Every candidate of the steps, best first; of equals, the earliest.
/// `stops` says that this runner ends a job at the first step that fails, unless it was allowed to.
pub fn rank<'a>(steps: &'a [Step<'a>], stops: bool) -> Vec<Candidate<'a>> {
    let mut all = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let of_step = step_signal(steps, index, stops);
        let failures: Vec<_> =
            step.streams.iter().filter_map(|stream| Some((stream, failure_of(stream)?))).collect();
        for stream in &step.streams {
            let of_stream = stream_signal(stream, &failures);
            let children = failures
                .iter()
                .filter(|(child, _)| stream.encloses(child) && child.blocks.iter().any(explains));
            let child_failed = children.map(|(_, notice)| notice.anchor).min();
            for mut candidate in in_sequence(step, stream) {
                let block = candidate.block;
                let is_outer =
                    child_failed.is_some_and(|line| line < block.anchor) && block.role != Role::Test;
                let own = [message_signals(&candidate), place_signals(&candidate)].concat();
                let others = [
                    harm_signal(&candidate),
                    of_step,
                    of_stream,
                    is_outer.then_some(Signal::AfterFailedChild),
                ];
                candidate.signals.extend(own.into_iter().chain(others).flatten());
                candidate.score = candidate.signals.points();
                all.push(candidate);
            }
        }
    }
    all.order_by_key(|candidate| (-candidate.score, candidate.block.anchor));
    links::follow(&mut all);
    all
}

fn explains(block: &Block) -> bool {
    block.is_candidate() && block.strength >= Strength::Likely
}

fn is_pass(block: &Block) -> bool {
    block.role == Role::Passed && block.strength >= Strength::Likely
}

/// The notice with which a stream ends as failed.
pub fn failure_of<'a>(stream: &'a Stream<'a>) -> Option<&'a Block<'a>> {
    let since_pass = stream.blocks.iter().rev().take_while(|block| !is_pass(block));
    since_pass.filter(|block| block.role.reports_failure()).last()
}

/// `failures` are the step's streams that failed.
fn stream_signal(stream: &Stream, failures: &[(&Stream, &Block)]) -> Option<Signal> {
    if stream.path.is_empty() {
        return None;
    }
    let mut failed = failures.iter().map(|(failed, _)| *failed);
    if failed.clone().any(|failed| std::ptr::eq(failed, stream) || stream.encloses(failed)) {
        return Some(Signal::StreamFailed);
    }
    let says_something =
        |block: &&Block| is_pass(block) || (block.is_candidate() && block.strength > Strength::Faint);
    let has_passed = stream.blocks.iter().rfind(says_something).is_some_and(is_pass);
    let is_sure =
        stream.blocks.iter().any(|block| block.is_candidate() && block.strength == Strength::Certain);
    let is_quiet = has_passed
        || failed.any(|failed| !failed.encloses(stream))
        || (stream.outlived_by > OUTLIVED && !is_sure);
    let is_part_of_failed =
        failures.iter().any(|(outer, _)| !outer.path.is_empty() && outer.encloses(stream));
    if is_quiet { Some(Signal::QuietStream) } else { is_part_of_failed.then_some(Signal::StreamFailed) }
}

/// What speaks against the step being the one that made the run red.
fn step_signal(steps: &[Step], index: usize, stops: bool) -> Option<Signal> {
    let step = &steps[index];
    let is_decisive = |step: &Step| step.failed && !step.cleanup;
    let is_cancelled = |step: &Step| step.blocks().any(|block| kind(block) == Kind::Cancelled);
    let carried_on = |index: usize| {
        let later =
            steps[index + 1..].iter().find(|later| is_decisive(later) && later.job == steps[index].job);
        stops && later.is_some_and(|later| later.passed_before > steps[index].passed_before)
    };
    let is_own_failure =
        |index: usize| is_decisive(&steps[index]) && !carried_on(index) && !is_cancelled(&steps[index]);
    let sibling_failed =
        || (0..steps.len()).any(|other| steps[other].job != step.job && is_own_failure(other));
    match (step.failed, step.cleanup) {
        (true, false) if is_cancelled(step) && sibling_failed() => Some(Signal::CancelledForSibling),
        (true, false) if carried_on(index) => Some(Signal::StepAllowedToFail),
        (true, false) => (0..index).any(is_own_failure).then_some(Signal::LaterStep),
        (true, true) => Some(Signal::CleanUp),
        (false, _) if steps.iter().any(is_decisive) => Some(Signal::StepPassed),
        (false, _) => match steps.len() - index {
            1 => None,
            2 => Some(Signal::StageBeforeLast),
            _ => Some(Signal::EarlyStage),
        },
    }
}

/// The stream's candidates, with the signals that depend on what came before them.
fn in_sequence<'a>(step: &'a Step<'a>, stream: &'a Stream<'a>) -> Vec<Candidate<'a>> {
    let last_pass = stream.blocks.iter().rfind(|block| is_pass(block));
    // The first sure announcement that something accounts for, and the first that a likely cause does.
    let (mut announced, mut explained) = (None::<&Block>, None::<&Block>);
    let mut candidates = situate(step, stream);
    for candidate in &mut candidates {
        let is_weak = candidate.strength() <= Strength::Possible;
        let trails = (if is_weak { announced } else { explained })
            .is_some_and(|closer| closer.span.start <= candidate.block.span.start);
        // Configure scripts and fall-backs let a command fail and go on.
        let survived = last_pass.zip(candidate.closer).is_some_and(|(pass, closer)| {
            closer.role == Role::Wrapper && closer.anchor < pass.anchor && !candidate.verdict_agrees()
        });
        candidate.signals.extend(if survived {
            Some(Signal::Survived)
        } else {
            trails.then_some(Signal::Aftermath)
        });
        let closer = candidate.closer.filter(|closer| closer.strength == Strength::Certain);
        if candidate.is_confirmed() && !survived {
            announced = announced.or(closer);
            explained = explained.or(closer.filter(|_| candidate.block.strength >= Strength::Likely));
        }
    }
    candidates
}

fn message_signals(candidate: &Candidate) -> [Option<Signal>; 3] {
    let block = candidate.block;
    let is_sure_summary = |block: &Block| block.role == Role::Summary && block.strength == Strength::Certain;
    let strength = match candidate.strength() {
        Strength::Certain => Signal::Certain,
        Strength::Likely if candidate.is_sure() => Signal::FailedTest,
        Strength::Likely => Signal::Likely,
        Strength::Possible => Signal::Possible,
        Strength::Faint if block.is_lead && candidate.closer.is_some_and(is_sure_summary) => {
            Signal::AboveVerdict
        }
        Strength::Faint if block.is_lead => Signal::LastOutput,
        Strength::Faint => Signal::Faint,
    };
    let is_known = block.rule.is_some_and(|rule| !rule.generic) && block.role.is_candidate();
    let is_machines = block.condition.is_some_and(|rule| rule.strength == Strength::Certain);
    [Some(strength), is_known.then_some(Signal::KnownTool), is_machines.then_some(Signal::BrokenMachine)]
}

/// A sure sign counts wherever it stands. Anything else counts by how it looks, and how soon the failure follows.
fn place_signals(candidate: &Candidate) -> [Option<Signal>; 3] {
    let block = candidate.block;
    if candidate.is_sure() {
        return [candidate.is_confirmed().then_some(Signal::Confirmed), None, None];
    }
    let nearness = match candidate.distance {
        0..=1 => Some(Signal::LastWords),
        2..=4 => Some(Signal::Within4),
        5..=10 => Some(Signal::Within10),
        11..=25 => Some(Signal::Within25),
        26..=80 => None,
        81..=400 => Some(Signal::Beyond80),
        _ => Some(Signal::Beyond400),
    };
    let look = match block.emphasis {
        Emphasis::Flagged => Some(Signal::Flagged),
        _ if block.strength == Strength::Likely && block.has_stack() => Some(Signal::Stack),
        Emphasis::Red if block.rule.is_some() => Some(Signal::Red),
        _ => None,
    };
    [
        nearness,
        look,
        (candidate.verdict_agrees() && !candidate.is_forgiven()).then_some(Signal::VerdictAgrees),
    ]
}

fn harm_signal(candidate: &Candidate) -> Option<Signal> {
    let block = candidate.block;
    let mut next = candidate.stream.blocks[candidate.index + 1..]
        .iter()
        .take_while(|next| next.span.start <= block.span.end + 2);
    let is_tolerated = block.role != Role::Test && next.any(|next| next.role == Role::Recovered);
    match candidate.pass.map(|pass| pass.strength) {
        _ if candidate.is_familiar() => Some(Signal::InPassingRun),
        Some(Strength::Certain) => Some(Signal::SuitePassed),
        Some(_) if candidate.is_forgiven() => Some(Signal::PassFollows),
        _ if is_tolerated => Some(Signal::Tolerated),
        Some(_) if !candidate.is_sure() => Some(Signal::WorkWentOn),
        _ => None,
    }
}
