//! `hound init`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use hound_context::config::{FILE_NAME, TEMPLATE, WORKSPACE};

use super::{Exit, Internal, console};

/// Rules are for committing; artifacts and results are not.
const WORKSPACE_GITIGNORE: &str = "/*\n!/.gitignore\n!/rules/\n!/context.md\n!/gate.*\n!/quarantine.*\n";

#[derive(clap::Args)]
pub struct Args {
    /// The configuration file to create
    #[arg(long, value_name = "FILE", default_value = FILE_NAME)]
    config: PathBuf,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let workspace = args.config.with_file_name(WORKSPACE);
    let (rules, artifacts) = (workspace.join("rules"), workspace.join("artifacts"));
    for folder in [&rules, &artifacts] {
        fs::create_dir_all(folder)
            .with_context(|| Internal(format!("cannot create {}", folder.display())))?;
    }
    create(&args.config, TEMPLATE)?;
    create(&workspace.join(".gitignore"), WORKSPACE_GITIGNORE)?;
    console::say(format_args!(
        "Your own rules go in {}. Without a path, `hound analyze` reads what you put in {}.",
        rules.display(),
        artifacts.display()
    ))?;
    Ok(Exit::Success)
}

fn create(path: &Path, text: &str) -> anyhow::Result<()> {
    if path.symlink_metadata().is_ok() {
        return console::say(format_args!("kept {}, which exists", path.display()));
    }
    console::write_file(path, text)?;
    console::say(format_args!("created {}", path.display()))
}
