//! The second opinion on a report: the prompt, the checks on the answer, and its place in the report.

mod check;
mod evidence;
mod mentions;
mod merge;
mod prompt;

pub use check::{Checked, Reply, check};
pub use merge::merge;
pub use prompt::Prompt;
