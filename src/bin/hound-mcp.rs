//! `hound mcp`, under the name that agents' configurations use.

mod alias;

fn main() -> std::process::ExitCode {
    alias::hound(&["mcp"])
}
