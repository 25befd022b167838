//! A block that could be the cause, with what follows it in its stream.

use hound_model::Kind;

use super::signals::Signals;
use crate::rules::{Role, Strength};
use crate::scan::{Block, Emphasis, Step, Stream};

/// Blocks this close together are one burst of errors.
pub const BURST_GAP: u64 = 3;
/// A failure announced this soon after a burst is about that burst.
const CLOSE: u64 = 4;

#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub step: &'a Step<'a>,
    pub stream: &'a Stream<'a>,
    pub block: &'a Block<'a>,
    /// The block's place in its stream.
    pub index: usize,
    /// The next announcement of a failure.
    pub closer: Option<&'a Block<'a>>,
    /// The next announcement that says what sort of failure it was.
    pub verdict: Option<&'a Block<'a>>,
    /// The strongest sign that things went well after it, before any failure was announced.
    pub pass: Option<&'a Block<'a>>,
    /// Lines from its burst to the closer, or to the end of the stream.
    pub distance: u64,
    pub signals: Signals,
    /// The sum of its signals, or more if a link has led here.
    pub score: i32,
    /// The block that names a failure, or passes it on, and that this one explains.
    pub explains: Option<&'a Block<'a>>,
}

impl<'a> Candidate<'a> {
    /// The block at `index` of the stream, as if nothing followed it.
    pub fn alone(step: &'a Step<'a>, stream: &'a Stream<'a>, index: usize) -> Self {
        let (closer, verdict, pass, explains) = (None, None, None, None);
        let (block, signals) = (&stream.blocks[index], Signals::default());
        Self { step, stream, block, index, closer, verdict, pass, distance: 0, signals, score: 0, explains }
    }

    pub fn shares_stream(&self, other: &Self) -> bool {
        std::ptr::eq(self.stream, other.stream)
    }

    pub fn shares_step(&self, other: &Self) -> bool {
        std::ptr::eq(self.step, other.step)
    }

    /// A tool's own verdict backs it, or the command ended on it.
    pub fn is_confirmed(&self) -> bool {
        !self.is_forgiven() && (self.verdict_agrees() || self.is_announced())
    }

    /// A failure is announced, or the stream ends, right after it.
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

/// The stream's candidates in order, each with what follows it.
pub fn situate<'a>(step: &'a Step<'a>, stream: &'a Stream<'a>) -> Vec<Candidate<'a>> {
    let mut candidates: Vec<Candidate> = Vec::new();
    let (mut closer, mut verdict, mut pass) = (None::<&Block>, None, None::<&Block>);
    for (index, block) in stream.blocks.iter().enumerate().rev() {
        if block.is_candidate() {
            let end = closer.map_or(stream.length, |closer| closer.span.start);
            let own = end.saturating_sub(block.span.end);
            let joins = |next: &&Candidate| {
                next.block.span.start.saturating_sub(block.span.end) <= BURST_GAP
                    && (next.block.strength > Strength::Faint || block.strength == Strength::Faint)
                    && !next.block.is_lead
            };
            let distance = candidates.last().filter(joins).map_or(own, |next| own.min(next.distance));
            candidates.push(Candidate {
                closer,
                verdict,
                pass,
                distance,
                ..Candidate::alone(step, stream, index)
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
