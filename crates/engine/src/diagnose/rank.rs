//! Ranks the blocks of the failing steps by how well each explains the failure.
//!
//! The points are set by hand from what each signal means. Weights fitted to logs do not carry over
//! to other projects.

use hound_model::Kind;

use super::described::description;
use crate::rules::{Role, Strength};
use crate::scan::{Block, Emphasis, Step};

/// Blocks this close together are one burst of errors.
const BURST_GAP: u64 = 3;
/// A failure announced this soon after a burst is about that burst.
const CLOSE: u64 = 4;

#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub step: &'a Step<'a>,
    pub block: &'a Block<'a>,
    /// The block's place in its step.
    pub index: usize,
    /// The next announcement of a failure.
    pub closer: Option<&'a Block<'a>>,
    /// The next announcement that says what sort of failure it was.
    pub verdict: Option<&'a Block<'a>>,
    /// The strongest sign that things went well after it, before any failure was announced.
    pub pass: Option<&'a Block<'a>>,
    /// Lines from its burst to the closer, or to the end of the step.
    pub distance: u64,
    pub score: i32,
    /// The bare mention of the failed test that this block explains.
    pub explains: Option<&'a Block<'a>>,
}

impl<'a> Candidate<'a> {
    /// A notice that nothing explains, as a failure of its own. `index` is its place in the step.
    pub fn alone(step: &'a Step<'a>, block: &'a Block<'a>, index: usize) -> Self {
        Self {
            step,
            block,
            index,
            closer: None,
            verdict: None,
            pass: None,
            distance: 0,
            score: 0,
            explains: None,
        }
    }

    /// A tool's own verdict backs it, or the command ended on it.
    pub fn is_confirmed(&self) -> bool {
        !self.is_forgiven() && (self.verdict_agrees() || self.is_announced())
    }

    /// A failure is announced, or the step ends, right after it.
    pub fn is_announced(&self) -> bool {
        self.distance <= CLOSE
    }

    /// A passing run has it too, or a whole suite passed after it and no verdict says that it failed all the same.
    pub fn is_forgiven(&self) -> bool {
        match self.pass.map(|pass| pass.strength) {
            _ if self.is_familiar() => true,
            Some(Strength::Certain) => true,
            Some(Strength::Likely) => !(self.verdict_agrees() && self.is_sure()),
            _ => false,
        }
    }

    /// Numbers do not count towards being familiar, so a failed test never is.
    pub fn is_familiar(&self) -> bool {
        self.block.emphasis == Emphasis::Familiar && self.block.role != Role::Test
    }

    pub fn verdict_agrees(&self) -> bool {
        let is_marked = self.block.rule.is_some_and(|rule| rule.item.is_some());
        let own = if is_marked { Kind::TestFailure } else { kind(self.block) };
        self.verdict.is_some_and(|verdict| same_family(kind(verdict), own))
    }

    /// It means a failure wherever it stands, not only near the end.
    pub fn is_sure(&self) -> bool {
        let about_a_test = self.block.role == Role::Test
            || (self.verdict_agrees()
                && self.verdict.is_some_and(|verdict| kind(verdict) == Kind::TestFailure));
        self.strength() == Strength::Certain || (about_a_test && self.strength() == Strength::Likely)
    }

    /// A wrapper is only as good as the condition that it quotes, and a retry is less.
    pub fn strength(&self) -> Strength {
        match self.block.role {
            role if role.is_candidate() => self.block.strength,
            Role::Recovered => Strength::Faint,
            _ => self.block.condition.map_or(Strength::Faint, |rule| rule.strength),
        }
    }
}

/// Every candidate of the steps, best first; of equals, the earliest.
/// `stops` says that this runner ends a job at the first step that fails, unless it was allowed to.
pub fn rank<'a>(steps: &[&'a Step<'a>], stops: bool) -> Vec<Candidate<'a>> {
    let mut all = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let standing = standing(steps, index, stops);
        let last_pass = step
            .blocks
            .iter()
            .rfind(|block| block.role == Role::Passed && block.strength >= Strength::Likely);
        // The first sure announcement that something accounts for, and the first that a likely cause does.
        let (mut announced, mut explained) = (None::<&Block>, None::<&Block>);
        for mut candidate in situate(step) {
            let is_weak = candidate.strength() <= Strength::Possible;
            let trails = (if is_weak { announced } else { explained })
                .is_some_and(|closer| closer.span.start <= candidate.block.span.start);
            // Configure scripts and fall-backs let a command fail and go on.
            let survived = last_pass.zip(candidate.closer).is_some_and(|(pass, closer)| {
                closer.role == Role::Wrapper && closer.anchor < pass.anchor && !candidate.verdict_agrees()
            });
            candidate.score = standing + merit(&candidate) - if trails || survived { 16 } else { 0 };
            let closer = candidate.closer.filter(|closer| closer.strength == Strength::Certain);
            if candidate.is_confirmed() && !survived {
                announced = announced.or(closer);
                explained = explained.or(closer.filter(|_| candidate.block.strength >= Strength::Likely));
            }
            all.push(candidate);
        }
    }
    all.sort_by_key(|candidate| -candidate.score);
    if let Some(first) = all.first().and_then(|best| first_of_its_sort(&all, best)) {
        all[..=first].rotate_right(1);
    }
    if let Some(outage) = all.first().and_then(|best| outage_before(&all, best)) {
        all[..=outage].rotate_right(1);
    }
    if let Some(details) = all.first().and_then(|best| description(&all, best)) {
        all[details].explains =
            Some(all[0].block).filter(|it| it.role == Role::Test && all[details].block.role != Role::Test);
        all[..=details].rotate_right(1);
    }
    all
}

/// The kind that a block's own rule gives it.
pub fn kind(block: &Block) -> Kind {
    let kind = block.rule.map_or(Kind::Unknown, |rule| rule.kind);
    if block.role == Role::Test { Kind::TestFailure } else { kind }
}

pub fn same_family(verdict: Kind, block: Kind) -> bool {
    let family = |kind| match kind {
        Kind::TypeError => Kind::CompilationError,
        Kind::FormatFailure => Kind::LintFailure,
        other => other,
    };
    family(verdict) == family(block)
}

/// How likely the step is to be the one that made the job red.
fn standing(steps: &[&Step], index: usize, stops: bool) -> i32 {
    let step = steps[index];
    let decisive = |step: &&&Step| step.failed && !step.cleanup;
    let carried_on = |index: usize| {
        let later = steps[index + 1..].iter().find(decisive);
        stops && later.is_some_and(|later| later.passed_before > steps[index].passed_before)
    };
    let after_failure = (0..index).any(|earlier| decisive(&&steps[earlier]) && !carried_on(earlier));
    match (step.failed, step.cleanup) {
        (true, false) if carried_on(index) => -45,
        (true, false) if after_failure => -30,
        (true, false) => 0,
        (true, true) => -80,
        (false, _) if steps.iter().any(|step| decisive(&step)) => -60,
        (false, _) => -10 * (steps.len() - 1 - index).min(3) as i32,
    }
}

/// The step's candidates in order, each with what follows it.
pub fn situate<'a>(step: &'a Step<'a>) -> Vec<Candidate<'a>> {
    let mut candidates: Vec<Candidate> = Vec::new();
    let (mut closer, mut verdict, mut pass) = (None::<&Block>, None, None::<&Block>);
    for (index, block) in step.blocks.iter().enumerate().rev() {
        if block.is_candidate() {
            let end = closer.map_or(step.length, |closer| closer.span.start);
            let own = end.saturating_sub(block.span.end);
            let joins = |next: &&Candidate| {
                next.block.span.start.saturating_sub(block.span.end) <= BURST_GAP
                    && (next.block.strength > Strength::Faint || block.strength == Strength::Faint)
                    && !next.block.is_lead
            };
            let distance = candidates.last().filter(joins).map_or(own, |next| own.min(next.distance));
            candidates.push(Candidate {
                step,
                block,
                index,
                closer,
                verdict,
                pass,
                distance,
                score: 0,
                explains: None,
            });
        }
        let doubtful = block.role == Role::Wrapper && block.strength < Strength::Certain;
        let stands = !doubtful || pass.is_none_or(|pass| pass.strength < Strength::Likely);
        if block.role.reports_failure() && stands {
            (closer, pass) = (Some(block), None);
            verdict = Some(block).filter(|block| kind(block) != Kind::Unknown).or(verdict);
        } else if block.role == Role::Passed && pass.is_none_or(|pass| pass.strength < block.strength) {
            pass = Some(block);
        }
    }
    candidates.reverse();
    candidates
}

fn merit(candidate: &Candidate) -> i32 {
    let (block, sure) = (candidate.block, candidate.is_sure());
    let base = match candidate.strength() {
        Strength::Certain => 100,
        Strength::Likely if sure => 80,
        Strength::Likely => 66,
        Strength::Possible => 42,
        // What a tool prints just above its own verdict is what it found.
        Strength::Faint if block.is_lead && candidate.closer.is_some_and(is_sure_summary) => 36,
        Strength::Faint if block.is_lead => 22,
        Strength::Faint => 25,
    };
    let support = match (sure, candidate.is_confirmed()) {
        (true, true) => 15,
        (true, false) => 0,
        (false, _) => {
            let emphasis = match block.emphasis {
                Emphasis::Flagged => 8,
                Emphasis::Red if block.rule.is_some() => 4,
                _ => 0,
            };
            let agreed = candidate.verdict_agrees() && !candidate.is_forgiven();
            nearness(candidate.distance) + emphasis + if agreed { 6 } else { 0 }
        }
    };
    let forgiven = match candidate.pass.map(|pass| pass.strength) {
        _ if candidate.is_familiar() => -60,
        Some(Strength::Certain) => -45,
        Some(_) if candidate.is_forgiven() => -30,
        Some(_) if !sure => -10,
        _ => 0,
    };
    // A full disk or a dead runner breaks whatever runs on it, in that tool's own words.
    let machine = block.condition.is_some_and(|rule| rule.strength == Strength::Certain);
    let known = block.rule.is_some_and(|rule| !rule.generic) && block.role.is_candidate();
    base + support + forgiven + if machine { 20 } else { 0 } + if known { 3 } else { 0 }
}

fn is_sure_summary(block: &Block) -> bool {
    block.role == Role::Summary && block.strength == Strength::Certain
}

fn nearness(distance: u64) -> i32 {
    match distance {
        0..=1 => 24,
        2..=4 => 20,
        5..=10 => 14,
        11..=25 => 8,
        26..=80 => 0,
        81..=400 => -6,
        _ => -12,
    }
}

/// A tool reports its first error first, so the best block yields to an earlier one of the same sort.
fn first_of_its_sort(ranked: &[Candidate], best: &Candidate) -> Option<usize> {
    let mut earlier: Vec<usize> = (0..ranked.len())
        .filter(|&at| std::ptr::eq(ranked[at].step, best.step) && ranked[at].index < best.index)
        .filter(|&at| {
            let other = ranked[at].block;
            other.rule == best.block.rule
                && other.strength >= best.block.strength
                && !ranked[at].is_forgiven()
        })
        .filter(|&at| {
            !best.block.is_lead && (best.block.condition.is_none() || ranked[at].block.condition.is_some())
        })
        .collect();
    earlier.sort_by_key(|&at| std::cmp::Reverse(ranked[at].index));
    let mut start = best.block.span.start;
    let adjoins = |&at: &usize| {
        let span = &ranked[at].block.span;
        let near = std::mem::replace(&mut start, span.start).saturating_sub(span.end) <= BURST_GAP;
        (near && (best.is_sure() || ranked[at].pass.is_none()))
            || (best.block.rule.is_some() && repeats(best.block, ranked[at].block))
            || (best.is_sure()
                && (ranked[at].is_confirmed()
                    || ranked[at].closer.map(|closer| closer.anchor)
                        == best.closer.map(|closer| closer.anchor)))
    };
    earlier.into_iter().take_while(adjoins).last()
}

/// The two say the same, give or take a prefix.
fn repeats(one: &Block, other: &Block) -> bool {
    let (one, other) = (one.text(one.headline).trim(), other.text(other.headline).trim());
    one.ends_with(other) || other.ends_with(one)
}

/// A package manager that cannot reach its index goes on to say that the package does not exist.
fn outage_before(ranked: &[Candidate], best: &Candidate) -> Option<usize> {
    let just_before = |other: &Candidate| {
        let gap = best.block.span.start.checked_sub(other.block.span.end);
        std::ptr::eq(other.step, best.step) && gap.is_some_and(|gap| gap <= 12) && other.pass.is_none()
    };
    let is_outage = |other: &Candidate| {
        other.strength() >= Strength::Likely
            && other.block.condition.is_some_and(|rule| rule.kind == Kind::NetworkFailure)
    };
    let unresolved = kind(best.block) == Kind::DependencyResolution && best.block.condition.is_none();
    ranked.iter().position(|other| unresolved && just_before(other) && is_outage(other))
}
