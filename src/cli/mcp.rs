//! `hound mcp`, and `hound-mcp`, which is the same.

use std::io::{self, IsTerminal};

use anyhow::Context;

use super::{Exit, Internal, console};
use crate::mcp::{self, Workspace};

const ENVIRONMENT: &str = "Environment:
  HOUND_MCP_ROOTS                       The folders that tools may use, listed like PATH [default: this one]
  HOUND_MCP_ENABLE_COMMAND_EXECUTION=1  Let hound_log_command run commands";

#[derive(clap::Args)]
#[command(version, after_help = ENVIRONMENT)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<Exit> {
    let workspace = Workspace::enter()?;
    if io::stdin().is_terminal() {
        console::warn("this waits for a coding agent's messages; `hound integrations install` connects one");
    }
    mcp::serve(workspace).context(Internal("cannot serve".to_owned()))?;
    Ok(Exit::Success)
}
