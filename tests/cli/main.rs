//! End-to-end tests: each runs the real binary in a directory of its own.

#[cfg(target_os = "linux")]
mod action;
mod baseline;
mod batch;
mod ci;
mod config;
mod context;
mod coverage_paths;
mod deliver;
mod engine;
#[cfg(unix)]
mod enrich;
mod excuses;
mod frozen;
mod gate;
mod git;
#[cfg(unix)]
mod guide;
mod history;
mod input;
mod insights;
#[cfg(feature = "mcp")]
mod integrations;
mod investigate;
mod join;
mod llm;
mod log;
#[cfg(feature = "mcp")]
mod mcp;
mod memory;
mod mock;
mod namesakes;
mod output;
mod owners;
#[cfg(unix)]
mod page;
mod places;
#[cfg(all(unix, feature = "postgres"))]
mod postgres;
#[cfg(unix)]
mod prove;
mod provider;
mod quarantine;
mod redact;
mod report_status;
mod reports;
mod repository;
#[cfg(unix)]
mod rerun;
mod rules;
mod runners;
mod runs;
#[cfg(all(unix, feature = "mcp", feature = "server", feature = "tui"))]
mod secrets;
#[cfg(all(unix, feature = "server"))]
mod server;
mod shapes;
mod state;
mod status;
mod support;
#[cfg(all(unix, feature = "tui"))]
mod tui;
mod usage;
#[cfg(unix)]
mod verify;
#[cfg(unix)]
mod why;
#[cfg(unix)]
mod writing;
