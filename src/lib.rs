//! Hound's adapters: the command line, the console, the server and the MCP tools. Each parses a request, calls
//! `hound_app`, and shows the result. See `docs/architecture.md`.

mod cli;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "server")]
mod server;
#[cfg(feature = "tui")]
mod tui;

pub use cli::main;
