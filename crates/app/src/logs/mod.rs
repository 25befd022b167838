//! Goes back to the logs that reports name, for those who want to read more than the excerpt.

pub mod artifacts;
pub mod log_range;
pub mod log_text;
mod named_log;
pub mod surroundings;
