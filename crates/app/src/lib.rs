//! Everything that Hound does for a user, without the means of asking for it. The command line, the console, the
//! server and the MCP tools each build a request, call a function here, and show the result.
//!
//! Most of them call [`pipeline::analyze`], which takes paths to stored reports:
//!
//! ```no_run
//! use hound_app::pipeline::{self, Request};
//!
//! let request = Request { paths: vec!["ci.log".into()], output_dir: "hound-output".into(), ..Request::default() };
//! let analyzed = pipeline::analyze(&request, &Default::default(), &Default::default()).unwrap();
//! print!("{}", hound_app::render::terminal(&analyzed.runs, None));
//! ```

pub mod backfill;
pub mod capture;
pub mod consult;
pub mod deliver;
pub mod doctor;
pub mod eval;
pub mod feedback;
pub mod gate;
pub mod history;
pub mod insights;
#[cfg(feature = "integrations")]
pub mod integrations;
pub mod investigate;
pub mod llm;
pub mod logs;
pub mod pipeline;
pub mod publish;
pub mod quarantine;
mod remote;
pub mod render;
mod rerun;
pub mod runs;
pub mod trust;
pub mod verify;
pub mod why;
