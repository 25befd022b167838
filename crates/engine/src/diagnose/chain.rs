//! The way from a cause out to the job: each program's notice that something under it failed.

use hound_model::{ExcerptLine, Kind};

use super::candidate::{Candidate, kind};
use crate::rules::{Role, Shape, Strength};
use crate::scan::{Block, Step};

const MAX_LINKS: usize = 8;

/// The cause's line, then the notices from the innermost on. Unredacted. `steps` are all those of the log.
pub fn of(cause: &Candidate, steps: &[Step]) -> Vec<ExcerptLine> {
    let block = cause.block;
    let is_under_heading = block.role != Role::Test
        && block.rule.is_some_and(|rule| rule.heading && !rule.generic && rule.block != Shape::Traceback);
    let heading = block.line(block.anchor).filter(|_| is_under_heading);
    let explained = cause.explains.and_then(|notice| notice.line(notice.headline));
    let mut chain: Vec<_> = block.line(block.headline).into_iter().chain(heading).chain(explained).collect();

    let outer = cause.step.streams.iter().rev().filter(|stream| stream.encloses(cause.stream));
    for stream in [cause.stream].into_iter().chain(outer) {
        let later = stream.blocks.iter().filter(|later| later.anchor > block.anchor);
        chain.extend(notices(later).filter_map(|notice| notice.line(notice.anchor)));
    }
    let other_jobs = steps.iter().filter(|step| step.job != cause.step.job && kind(block) != Kind::Cancelled);
    let cancelled = other_jobs.flat_map(Step::blocks).find(|block| kind(block) == Kind::Cancelled);
    chain.extend(cancelled.and_then(|notice| notice.line(notice.anchor)));

    let mut links: Vec<ExcerptLine> = Vec::new();
    for line in chain {
        let text = line.text.trim();
        if links.iter().all(|link| link.text != text) {
            links.push(ExcerptLine { line: line.line, text: text.to_owned() });
        }
    }
    // The outermost says how the job ended.
    links.drain((MAX_LINKS - 1).min(links.len().saturating_sub(1))..links.len().saturating_sub(1));
    links
}

/// Once a notice has been given, a new failure begins another chain, and only the last notice is shared with it.
fn notices<'a, 'r: 'a>(blocks: impl Iterator<Item = &'a Block<'r>>) -> impl Iterator<Item = &'a Block<'r>> {
    let (mut found, mut last, mut is_other) = (Vec::new(), None, false);
    for block in blocks {
        match block.role {
            role if role.reports_failure() && is_other => last = Some(block),
            role if role.reports_failure() => found.push(block),
            Role::Test | Role::Cause => is_other |= !found.is_empty() && block.strength == Strength::Certain,
            _ => {}
        }
    }
    // One tool's notice may run over several lines.
    let together =
        found.chunk_by(|one: &&Block, next| one.rule == next.rule && next.span.start <= one.span.end + 2);
    together.map(|lines| lines[0]).chain(last).collect::<Vec<_>>().into_iter()
}
