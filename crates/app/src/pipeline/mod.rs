//! The one way from inputs to answers. Every command that reads logs or reports goes through these stages, each of
//! which takes the last one's result:
//!
//! ```text
//! gather     reads each input, and diagnoses the logs           ci.log fails at line 1277
//! join       makes runs of them                                 junit.xml belongs to ci.log
//! describe   adds the CI job, Git, the cluster and a severity   a1b2c3d changed src/cart.py:41
//! judge      gives each failure its verdict, and records it     new: passed in the last 14 runs on main
//! answer     asks a model if one is named, and stores the runs  hound-output/run-3f9c1a7be204-0000
//! ```
//!
//! The gate and `hound insights` take the runs after `describe`, since they judge by their own rules.

mod answer;
mod baseline;
mod captured;
mod describe;
pub(crate) mod draft;
mod enrich;
pub(crate) mod gather;
mod join;
mod judge;
pub(crate) mod read;
mod request;
pub mod results;
mod setup;

use std::time::Instant;

use hound_context::config::Config;
use tracing::debug;

pub use answer::Analyzed;
pub use baseline::BaselineError;
pub(crate) use baseline::read_input as read_baseline;
pub use describe::DraftRun;
pub use gather::{Gathered, Progress};
pub use request::Request;

use setup::{Goal, Pipeline};

/// Analyzes the inputs and stores a run for each. An error means that the request itself is wrong.
pub fn analyze(request: &Request, config: &Config, progress: &Progress) -> anyhow::Result<Analyzed> {
    run(Goal::Store, request, config, progress)
}

/// Like [`analyze`], and also gives what was read, so that a gate need not read it again.
pub fn analyze_for_gate(request: &Request, config: &Config) -> anyhow::Result<(Analyzed, Gathered)> {
    let (mut pipeline, progress) = (Pipeline::new(Goal::Store, request, config)?, Progress::default());
    // The gate reads the history even if the analysis does not.
    pipeline.settings.is_traced = true;
    let gathered = timed("gather", || pipeline.gather(&progress));
    let for_gate = gathered.copy_for_gate();
    Ok((pipeline.finish(gathered, &progress), for_gate))
}

/// Like [`analyze`], for a caller that keeps the runs in its own way.
pub fn answer(request: &Request, config: &Config) -> anyhow::Result<Analyzed> {
    run(Goal::Answer, request, config, &Progress::default())
}

/// Only records the inputs in the history.
pub fn remember(request: &Request, config: &Config) -> anyhow::Result<Analyzed> {
    run(Goal::Record, request, config, &Progress::default())
}

fn run(goal: Goal, request: &Request, config: &Config, progress: &Progress) -> anyhow::Result<Analyzed> {
    let pipeline = timed("set up", || Pipeline::new(goal, request, config))?;
    let gathered = timed("gather", || pipeline.gather(progress));
    Ok(pipeline.finish(gathered, progress))
}

impl Pipeline<'_> {
    fn finish(self, gathered: Gathered, progress: &Progress) -> Analyzed {
        let joined = timed("join", || self.join(gathered));
        let described = timed("describe", || self.describe(joined));
        let judged = timed("judge", || self.judge(described));
        timed("answer", || self.answer(judged, progress))
    }
}

fn timed<T>(stage: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    debug!("{stage} took {:.1?}", start.elapsed());
    result
}
