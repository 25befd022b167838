//! `hound run`

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use hound_app::capture::detect::{Detected, Purpose, detect};
use hound_app::render::{self, escape};
use serde_json::json;

use super::log::{self, WrapArgs};
use super::{Exit, console};

#[derive(clap::Args)]
#[command(after_help = log::EXIT_CODES)]
pub struct Args {
    /// test, build, lint, an id that --detect lists, or any command [default: test]
    #[arg(value_name = "WHAT")]
    what: Vec<OsString>,

    /// Further arguments for it, or without WHAT a whole command
    #[arg(value_name = "ARGS", last = true)]
    rest: Vec<OsString>,

    /// List the project's commands, and run nothing
    #[arg(long, conflicts_with_all = ["what", "rest"])]
    detect: bool,

    /// Print the list as JSON
    #[arg(long, requires = "detect")]
    json: bool,

    /// Work as if started in this directory
    #[arg(short = 'C', long, value_name = "DIR")]
    directory: Option<PathBuf>,

    /// Stop the command after this long: 90, 90s, 15m or 2h
    #[arg(long, value_name = "TIME", value_parser = log::duration)]
    timeout: Option<Duration>,

    #[command(flatten)]
    wrap: WrapArgs,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    if let Some(directory) = &args.directory {
        env::set_current_dir(directory)
            .with_context(|| format!("{}: bad --directory", directory.display()))?;
    }
    if args.detect {
        return list(&detect(Path::new("."))?, args.json);
    }
    let command = match args.what.split_first() {
        None if args.rest.is_empty() => project_command("test", &[])?,
        Some((first, more)) if first.to_str().is_some_and(names_a_project_command) => {
            project_command(&first.to_string_lossy(), &[more, &args.rest].concat())?
        }
        // In `hound run cargo test -- --nocapture`, the dashes are Cargo's.
        Some(_) if !args.rest.is_empty() => [args.what, vec!["--".into()], args.rest].concat(),
        _ => [args.what, args.rest].concat(),
    };
    log::wrap(&command, args.timeout, args.wrap)
}

fn names_a_project_command(word: &str) -> bool {
    word.rsplit(':').next().and_then(Purpose::named).is_some()
}

fn project_command(wanted: &str, arguments: &[OsString]) -> anyhow::Result<Vec<OsString>> {
    let found = detect(Path::new("."))?;
    let serves = |it: &&Detected| Purpose::named(wanted) == Some(it.purpose);
    let Some(chosen) = found.iter().find(|it| it.id == wanted || (it.default && serves(it))) else {
        let rivals: Vec<_> = found.iter().filter(serves).map(|it| it.id.as_str()).collect();
        if rivals.is_empty() {
            bail!("found no {wanted} command here; see `hound run --detect`, or use `hound run -- COMMAND`");
        }
        bail!("there are several {wanted} commands here; name one of {}", rivals.join(", "));
    };
    if io::stderr().is_terminal() {
        let _ = writeln!(io::stderr(), "$ {}", escape::line(&chosen.command.to_string()));
    }
    // npm would take the script's flags for its own.
    let separator =
        (chosen.id.starts_with("npm:") || chosen.id.starts_with("composer:")) && !arguments.is_empty();
    let words = chosen.command.0.iter().map(String::as_str).chain(separator.then_some("--"));
    Ok(words.map(OsString::from).chain(arguments.iter().cloned()).collect())
}

fn list(found: &[Detected], as_json: bool) -> anyhow::Result<Exit> {
    if as_json {
        console::print(&render::json(&json!({ "schema_version": "1.0", "commands": found })))?;
    } else if found.is_empty() {
        console::say("found no test, build or lint command here")?;
    } else {
        let id_width = found.iter().map(|it| it.id.len()).max().unwrap_or(0);
        let width = found.iter().map(|it| it.command.to_string().len()).max().unwrap_or(0);
        for Detected { id, purpose, command, manifest, default } in found {
            let (name, command) =
                (if *default { purpose.to_string() } else { String::new() }, command.to_string());
            console::say(format_args!("{name:5}  {id:id_width$}  {command:width$}  {manifest}"))?;
        }
    }
    Ok(Exit::Success)
}
