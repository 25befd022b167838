//! Runs a command, passes its output on without the secrets, and keeps a log of it.
//! See `docs/wrapping-commands.md`.
//!
//! [`Runner`] is all that is needed to run a command safely. [`Wrapper`] adds the files of `hound log`.

pub mod capture_folders;
mod command_line;
pub mod commands;
pub mod detect;
mod folder;
mod fresh_reports;
mod log_file;
mod process;
mod relay;
mod runner;
mod shorten;
mod sidecar;
mod store;
mod wrapper;

pub use command_line::CommandLine;
pub use folder::{Destination, stored_in};
pub use process::{end_as_interrupted, signal_name};
pub use relay::{Echo, Output, relay_late_output};
pub use runner::{Ending, Finished, Limits, Runner};
pub use shorten::Cap;
pub use wrapper::{Attachment, Captured, Wrapper};
