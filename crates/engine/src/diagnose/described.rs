//! Tools name a failure in one line, as it happens or in a recap, and describe it somewhere else. No rule joins the two.

use hound_model::Kind;
use hound_util::sort::Order;

use super::candidate::{Candidate, kind};
use crate::rules::{Field, Item, Role, Strength};
use crate::scan::{Block, Row};

/// A shorter name could stand anywhere by chance.
const SHORTEST_NAME: usize = 8;

/// Where among `ranked` the failure is described that `best` only names.
pub fn description(ranked: &[Candidate], best: &Candidate) -> Option<usize> {
    let mut in_stream: Vec<_> = (0..ranked.len())
        .filter(|&at| ranked[at].shares_stream(best) && ranked[at].index != best.index)
        .collect();
    in_stream.order_by_key(|&at| ranked[at].index);
    by_name(ranked, &in_stream, best).or_else(|| by_position(ranked, &in_stream, best))
}

/// For a tool without rules: the first telling block under the same name.
fn by_name(ranked: &[Candidate], in_stream: &[usize], best: &Candidate) -> Option<usize> {
    let mention = best.block;
    let is_bare = mention.headline == mention.anchor && mention.condition.is_none();
    mention.rule.filter(|rule| is_bare && rule.generic && !is_raised_here(mention))?;
    let name = name_in(mention.text(mention.anchor))?;
    in_stream.iter().copied().find(|&at| {
        let other = ranked[at].block;
        let tells = other.rule != mention.rule || other.headline != other.anchor;
        let lines = other.surroundings.iter().chain(&other.lines);
        let mut above = lines.filter(|it| it.line <= other.headline && it.line != mention.anchor);
        tells
            && other.strength >= Strength::Likely
            && is_raised(other)
            && above.any(|it| it.text.contains(name))
    })
}

/// The longest identifier in the line, or else the last part of a title in words.
fn name_in(line: &str) -> Option<&str> {
    let is_identifier = |word: &&str| {
        let humped =
            word.as_bytes().windows(2).any(|it| it[0].is_ascii_lowercase() && it[1].is_ascii_uppercase());
        word.contains('_') || humped
    };
    let words = line.split(|char: char| !char.is_alphanumeric() && char != '_');
    let identifier =
        words.filter(is_identifier).filter(|it| it.len() >= SHORTEST_NAME).max_by_key(|it| it.len());
    identifier.or_else(|| {
        let title = str::from_utf8(Row::new(line.as_bytes()).body).ok()?.rsplit(['>', '›', '#']).next()?;
        let title = title.trim_start_matches(|char: char| !char.is_alphabetic());
        let title = title.split(|char: char| char == '(' || char.is_ascii_digit()).next()?.trim_end();
        Some(title).filter(|it| it.len() >= SHORTEST_NAME)
    })
}

/// The first assertion or exception between a failed test's bare name and the verdict.
fn by_position(ranked: &[Candidate], in_stream: &[usize], best: &Candidate) -> Option<usize> {
    let test = best.block;
    let is_marked = test.lines.len() == 1 && test.rule.is_some_and(|rule| rule.item == Some(Item::Verdict));
    let is_bare =
        (test.role == Role::Test || is_marked) && test.headline == test.anchor && test.condition.is_none();
    let says_why = test.rule.is_some_and(|rule| rule.can_capture(Field::Pattern, "message"));
    let later = || in_stream.iter().copied().filter(|&at| ranked[at].index > best.index);
    let described = |at: usize| {
        let block = ranked[at].block;
        block.role == Role::Test && block.headline != block.anchor && block.strength == Strength::Certain
    };
    if !is_bare || says_why || later().any(described) {
        return None;
    }
    let verdict = best.verdict.filter(|_| best.verdict_agrees())?;
    later().find(|&at| {
        let block = ranked[at].block;
        block.role == Role::Cause
            && is_raised(block)
            && block.strength >= Strength::Likely
            && block.anchor < verdict.anchor
            && ranked[at].pass.is_none()
    })
}

fn is_raised_here(block: &Block) -> bool {
    block.role != Role::Test && is_raised(block)
}

fn is_raised(block: &Block) -> bool {
    matches!(kind(block), Kind::TestFailure | Kind::RuntimeError | Kind::Crash) || block.has_stack()
}
