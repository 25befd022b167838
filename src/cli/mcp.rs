//! `hound mcp`, and `hound-mcp`, which is the same.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;

use super::{Exit, Internal, console};
use crate::mcp::{self, Workspace};

const ENVIRONMENT: &str = "Environment:
  HOUND_MCP_ROOTS                       The folders that tools may use, listed like PATH [default: this one]
  HOUND_MCP_ENABLE_COMMAND_EXECUTION=1  Let hound_log_command run commands";

#[derive(clap::Args)]
#[command(after_help = ENVIRONMENT)]
pub struct Args {}

/// Serves a coding agent over the Model Context Protocol, on standard input and output.
#[derive(Parser)]
#[command(name = "hound-mcp", version, max_term_width = 110, after_help = ENVIRONMENT)]
struct Standalone {
    #[command(flatten)]
    args: Args,
}

pub fn run(_: Args) -> anyhow::Result<Exit> {
    let workspace = Workspace::enter()?;
    if io::stdin().is_terminal() {
        console::warn("this waits for a coding agent's messages; `hound integrations install` connects one");
    }
    mcp::serve(workspace).context(Internal("cannot serve".to_owned()))?;
    Ok(Exit::Success)
}

/// Runs `hound-mcp` with the arguments of this process.
pub fn main() -> ExitCode {
    super::conclude(|| run(super::exit::parse_arguments::<Standalone>()?.args))
}
