//! `hound init`

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use hound_context::config::{FILE_NAME, TEMPLATE, WORKSPACE};

use hound_context::git::{Repository, checkout_around};
use hound_util::yaml;

use super::{Exit, Internal, console};

const POLICY: &str = include_str!("init/gate.yml");
const GITHUB_WORKFLOW: &str = include_str!("init/github.yml");
const GITLAB_JOB: &str = include_str!("init/gitlab.yml");
/// Rules are for committing; artifacts and results are not.
const WORKSPACE_GITIGNORE: &str = "/*\n!/.gitignore\n!/rules/\n!/context.md\n!/gate.*\n!/quarantine.*\n";

#[derive(clap::Args)]
pub struct Args {
    /// The configuration file to create
    #[arg(long, value_name = "FILE", default_value = FILE_NAME)]
    config: PathBuf,

    /// Also create a starting policy for the gate, without asking
    #[arg(long)]
    policy: bool,

    /// Also create a workflow for GitHub or a job for GitLab, without asking
    #[arg(long)]
    workflow: bool,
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
    offer("a starting policy for the gate", "--policy", args.policy, &workspace.join("gate.yml"), POLICY)?;
    let here = args.config.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    match ci_file(here) {
        Some((path, text)) => {
            offer("a CI job that comments on red runs", "--workflow", args.workflow, &path, &text)?
        }
        None if args.workflow => {
            console::warn("no workflow is created, since nothing here shows GitHub or GitLab")
        }
        None => {}
    }
    console::say(format_args!(
        "Your own rules go in {}. Without a path, `hound analyze` reads what you put in {}.",
        rules.display(),
        artifacts.display()
    ))?;
    Ok(Exit::Success)
}

fn offer(what: &str, flag: &str, is_wanted: bool, path: &Path, text: &str) -> anyhow::Result<()> {
    if !is_wanted && path.exists() {
        return Ok(());
    } else if !is_wanted && !console::ask(&format!("Create {}, {what}?", path.display()))? {
        return console::say(format_args!("`hound init {flag}` creates {}, {what}", path.display()));
    }
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder).with_context(|| Internal(format!("cannot create {}", folder.display())))?;
    create(path, text)?;
    // Each file opens with what is left to do.
    text.lines()
        .map_while(|line| line.strip_prefix("# "))
        .try_for_each(|step| console::say(format_args!("  {step}")))
}

/// For the forge that the checkout's files or its remote show.
fn ci_file(directory: &Path) -> Option<(PathBuf, String)> {
    let top = checkout_around(directory).filter(|top| directory.canonicalize().is_ok_and(|own| own != *top));
    let top = top.unwrap_or_else(|| directory.strip_prefix(".").unwrap_or(directory).to_owned());
    let remote = checkout_around(directory)
        .and_then(|root| Repository::open(&root).ok()?.origin())
        .unwrap_or_default();
    let workflows = top.join(".github").join("workflows");
    if top.join(".gitlab-ci.yml").is_file() || (remote.contains("gitlab") && !workflows.is_dir()) {
        return Some((top.join(".gitlab").join("hound.yml"), GITLAB_JOB.to_owned()));
    }
    let name = |entry: fs::DirEntry| {
        let file = entry.file_name().into_string().ok().filter(|file| file != "hound.yml")?;
        let workflow: serde_json::Value =
            yaml::parse(&hound_ingest::read_text(&entry.path(), 1).ok()?).ok()?;
        Some(workflow["name"].as_str().map_or(format!(".github/workflows/{file}"), str::to_owned))
    };
    let mut names: Vec<_> =
        fs::read_dir(&workflows).into_iter().flatten().flatten().filter_map(name).collect();
    names.sort();
    let names = if names.is_empty() { serde_json::json!(["CI"]) } else { names.into() };
    (workflows.is_dir() || remote.contains("github"))
        .then(|| (workflows.join("hound.yml"), GITHUB_WORKFLOW.replace("[CI]", &names.to_string())))
}

fn create(path: &Path, text: &str) -> anyhow::Result<()> {
    if path.symlink_metadata().is_ok() {
        return console::say(format_args!("kept {}, which exists", path.display()));
    }
    console::write_file(path, text)?;
    console::say(format_args!("created {}", path.display()))
}
