//! The runs on disk: where their directories are, and writing, reading and removing them.

pub mod folders;
pub mod run_directories;
pub mod stored_runs;
