//! Finds the failures of a step that are independent of its main one.
//!
//! An excuse must cover everything that failed, so each failure has to be listed, even one that no rule knows.
//! One command often runs several tools, and each that fails is followed by a notice of its own:
//!
//! ```text
//! FAILED test_app.py::test_a - assert 500 == 200     the main failure
//! make: *** [Makefile:3: test] Error 1
//! prices.csv is out of date                          another: `make -k` went on, and names a second target
//! make: *** [Makefile:7: prices] Error 1
//! npm error Lifecycle script `ci` failed             none: an outer tool passes the two on
//! ```
//!
//! The difficulty is that tools also repeat one failure in their summaries. Listing a repetition costs a line of
//! the answer, and leaving out a failure lets a break through the gate, so doubt is settled by listing.

use hound_model::Kind;

use super::candidate::{self, Candidate, same_family};
use super::cause::captures;
use super::rank::failure_of;
use crate::rules::{Role, Strength};
use crate::scan::Block;

/// In no order. `ranked` starts with the winner.
pub fn of<'a>(ranked: &[Candidate<'a>]) -> Vec<Candidate<'a>> {
    let Some((winner, rest)) = ranked.split_first() else { return Vec::new() };
    let mut steps_seen = vec![winner.step];
    let mut listed = vec![*winner];
    for candidate in rest {
        let best_of_step =
            candidate.step.failed && !steps_seen.iter().any(|&step| std::ptr::eq(step, candidate.step));
        if best_of_step {
            steps_seen.push(candidate.step);
        }
        if best_of_step || stands_alone(candidate, winner) {
            listed.push(*candidate);
        }
    }
    for stream in steps_seen.into_iter().flat_map(|step| &step.streams) {
        let of_stream = |candidate: &&Candidate| std::ptr::eq(candidate.stream, stream);
        let candidates: Vec<_> = ranked.iter().filter(of_stream).copied().collect();
        let mut known: Vec<_> = listed.iter().filter(of_stream).copied().collect();
        let already = known.len();
        // A task that failed beside the main one is a failure, whatever it printed.
        let is_unlisted = |best: &&Candidate| {
            let is_within = |other: &Candidate| other.shares_stream(best) || stream.encloses(other.stream);
            !stream.path.is_empty() && failure_of(stream).is_some() && !listed.iter().any(is_within)
        };
        known.extend(candidates.first().filter(is_unlisted));
        add_unlisted(&candidates, &mut known);
        listed.extend(known.split_off(already));
    }
    let is_explained = |block: &Block| {
        block.is_messenger() && winner.explains.is_some_and(|notice| notice.anchor == block.anchor)
    };
    listed.retain(|candidate| !is_explained(candidate.block));
    listed.split_off(1)
}

/// A failure in its own right: a failed test, or a diagnostic that surely fails its tool.
fn stands_alone(candidate: &Candidate, winner: &Candidate) -> bool {
    let block = candidate.block;
    let in_failed_step = candidate.step.failed || candidate.shares_step(winner);
    let is_failed_test = block.role == Role::Test && block.strength >= Strength::Likely;
    // A linter's findings may be warnings, but one beside the main failure is as much of a failure as that.
    let is_listed_beside = block.strength >= winner.block.strength.max(Strength::Likely)
        && crate::scan::is_about_source(candidate::kind(block))
        && candidate.is_confirmed();
    let is_sure = (block.strength == Strength::Certain || is_listed_beside) && block.role == Role::Cause;
    let is_finding = block.rule == winner.block.rule
        || (candidate.is_confirmed() && candidate::kind(block) != Kind::Unknown);
    // What follows the announcement of a failure mostly repeats it.
    let repeats = block.rule != winner.block.rule
        && (candidate.shares_stream(winner)
            || !candidate.shares_step(winner)
            || candidate.stream.encloses(winner.stream))
        && winner.closer.is_some_and(|closer| closer.anchor < block.anchor)
        && !(crate::scan::is_about_source(candidate::kind(block)) && is_news(block, &[*winner]));
    in_failed_step && !candidate.is_forgiven() && (is_failed_test || (is_sure && is_finding && !repeats))
}

/// Goes through one stream's output from notice to notice, and adds a failure for each stretch that has one
/// of its own and none in `listed`. `candidates` are best first.
fn add_unlisted<'a>(candidates: &[Candidate<'a>], listed: &mut Vec<Candidate<'a>>) {
    let Some(&first) = listed.first() else { return };
    let blocks = &first.stream.blocks;
    let last_pass =
        blocks.iter().rposition(|block| block.role == Role::Passed && block.strength >= Strength::Likely);
    let notices = blocks.iter().enumerate().filter(|(_, block)| block.role.reports_failure());
    let mut start = 0;
    let mut children = Vec::new();
    for (end, notice) in notices.map(|(index, block)| (index, Some(block))).chain([(blocks.len(), None)]) {
        let stretch = std::mem::replace(&mut start, end + 1)..=end;
        let within = |candidate: &&Candidate| stretch.contains(&candidate.index);
        let is_accounted_for = listed.iter().any(|candidate| within(&candidate));
        // Scripts let a command fail and go on. Once the main failure has happened, they were told to.
        let is_survived = end < first.index && last_pass.is_some_and(|pass| pass > end);
        let child = notice.and_then(|notice| Child::of(notice, end));
        if !is_accounted_for && !is_survived {
            let best = candidates.iter().filter(within).find(|candidate| !candidate.is_forgiven());
            let is_own = notice.is_some_and(|notice| is_of_another_tool(notice, listed))
                || child
                    .as_ref()
                    .is_some_and(|child| child.is_unexplained(&children, listed, best.is_none()));
            let found = match (best, notice) {
                (Some(best), _) if is_own || is_stated(best, first.index, listed) => Some(*best),
                (None, Some(_)) if is_own => Some(Candidate::alone(first.step, first.stream, end)),
                _ => None,
            };
            listed.extend(found);
        }
        children.extend(child);
    }
}

/// An error that its tool ended on, after the main failure, and that says something new.
fn is_stated(candidate: &Candidate, main: usize, listed: &[Candidate]) -> bool {
    let block = candidate.block;
    candidate.index > main
        && block.role.is_candidate()
        && candidate.strength() >= Strength::Likely
        && candidate.is_confirmed()
        && is_news(block, listed)
}

/// A tool's closing count of failures, of a sort that no listed one has.
fn is_of_another_tool(notice: &Block, listed: &[Candidate]) -> bool {
    let kind = candidate::kind(notice);
    let could_be_about = |candidate: &Candidate| {
        let own = candidate::kind(candidate.block);
        own == Kind::Unknown
            || same_family(kind, own)
            || candidate.verdict.is_some_and(|verdict| same_family(kind, candidate::kind(verdict)))
    };
    notice.role == Role::Summary
        && notice.strength == Strength::Certain
        && kind != Kind::Unknown
        && !listed.iter().any(could_be_about)
}

/// A child of a task runner, as its notice names it: `lint` at depth 1 in `make[1]: *** [lint] Error 1`.
struct Child {
    name: String,
    depth: Option<String>,
    /// The notice's place in the stream.
    index: usize,
}

impl Child {
    fn of(notice: &Block, index: usize) -> Option<Self> {
        let mut values = captures(notice.rule, &notice.lines, notice.anchor);
        Some(Self { name: values.remove("child")?, depth: values.remove("depth"), index })
    }

    /// It has a sibling that failed, so its notice is not a parent's that passes that failure on, and nothing
    /// that is listed can be its own. `is_silent` says that it printed nothing of its own before the notice.
    fn is_unexplained(&self, earlier: &[Self], listed: &[Candidate], is_silent: bool) -> bool {
        let siblings: Vec<_> = earlier.iter().filter(|other| other.depth == self.depth).collect();
        let Some(last) = siblings.last() else { return false };
        // Children that run side by side print their errors first, and get their notices together.
        let diagnostics = listed.iter().filter(|candidate| candidate.block.role != Role::Test).count();
        let causes = diagnostics + usize::from(diagnostics < listed.len());
        siblings.iter().all(|other| other.name != self.name)
            && !listed.iter().any(|candidate| (last.index + 1..self.index).contains(&candidate.index))
            && !(is_silent && causes > siblings.len())
    }
}

/// Its headline is in none of the listed blocks, and quotes none of theirs.
fn is_news(block: &Block, listed: &[Candidate]) -> bool {
    let headline = block.text(block.headline).trim();
    listed.iter().all(|candidate| {
        let known = candidate.block;
        !headline.contains(known.text(known.headline).trim())
            && !known.lines.iter().any(|line| line.text.contains(headline))
    })
}
