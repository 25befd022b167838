//! What `hound ci` does beyond the analysis: how its own job went, the gate's base, and the pull request's comment.

mod base;
mod comment;
mod own_job;
mod update;

pub use base::gate_base;
pub use comment::{Commented, comment};
pub use own_job::{Told, statement};
