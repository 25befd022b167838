//! The output of one program in a step, apart from that of the programs that ran beside it.

use hound_model::ExcerptLine;

use super::block::Block;
use super::progress::Progress;

/// A step's first stream is its own. Where tasks, packages or services label their lines, each has another.
#[derive(Debug, Default)]
pub struct Stream<'r> {
    /// The labels that tell it from its siblings, outermost first. Unredacted.
    pub path: Vec<String>,
    pub blocks: Vec<Block<'r>>,
    /// Failures that were recognised and not kept.
    pub omitted: usize,
    /// It is so long and noisy that its middle was searched for sure signs and stack traces only.
    pub skimmed: bool,
    pub progress: Progress<'r>,
    /// The end of its output.
    pub tail: Vec<ExcerptLine>,
    /// How many of its lines, and of those of the streams within it, are not blank.
    pub length: u64,
    /// How many such lines the step printed after it.
    pub outlived_by: u64,
}

impl Stream<'_> {
    /// `inner` is of a program that this one ran, directly or not.
    pub fn encloses(&self, inner: &Stream) -> bool {
        inner.path.len() > self.path.len() && inner.path.starts_with(&self.path)
    }
}
