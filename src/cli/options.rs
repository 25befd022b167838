//! Flags that several subcommands share.

use std::fmt::Display;
use std::num::{IntErrorKind, ParseIntError};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, anyhow, bail, ensure};
use hound_app::runs::folders;
use hound_context::checkout;
use hound_context::config::{Config, Project};
use hound_redact::Redactor;
use serde::de::DeserializeOwned;

pub use hound_app::runs::folders::DEFAULT_OUTPUT_DIR;

use super::console;

#[derive(clap::Args)]
pub struct ConfigArgs {
    /// Read this configuration file, with full trust, instead of looking for .hound.yml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Look for the Git repository, .hound.yml and .hound/rules from here instead of the current directory
    #[arg(long, value_name = "DIR")]
    pub repo_dir: Option<PathBuf>,
}

impl ConfigArgs {
    pub fn project(&self) -> anyhow::Result<Project> {
        if let Some(directory) = &self.repo_dir {
            ensure!(directory.is_dir(), "{}: --repo-dir is not a directory", directory.display());
        }
        Ok(Project::around(self.repo_dir.as_deref()))
    }

    /// Loads the configuration and prints its warnings.
    pub fn load(&self) -> anyhow::Result<(Config, Project)> {
        let (config, project) = self.load_quietly()?;
        config.warnings().iter().for_each(console::warn);
        Ok((config, project))
    }

    pub fn load_quietly(&self) -> anyhow::Result<(Config, Project)> {
        let project = self.project()?;
        let config = Config::load(self.config.as_deref(), &project)?;
        // A bad pattern is reported by whatever has to redact with it.
        if let Ok(policy) = config.redaction_policy() {
            Redactor::use_for_complaints(policy);
        }
        Ok((config, project))
    }
}

#[derive(clap::Args)]
pub struct CheckoutArgs {
    /// Look for suspects in the commits since this branch, tag or commit [default: from CI, or the default branch]
    #[arg(long, value_name = "REF")]
    baseline_ref: Option<String>,

    /// Add the source lines of the failure, their blame and the tests that they affect
    #[arg(long)]
    source_context: bool,
}

impl CheckoutArgs {
    pub fn options(self, config: &ConfigArgs) -> checkout::Options {
        let Self { baseline_ref, source_context } = self;
        checkout::Options {
            repo_dir: config.repo_dir.clone(),
            baseline_ref,
            source_context,
            ..Default::default()
        }
    }
}

#[derive(clap::Args)]
pub struct StoreArgs {
    /// The directory that holds the runs [default: hound-output and .hound/results]
    #[arg(long, value_name = "DIR")]
    pub output_dir: Option<PathBuf>,
}

impl StoreArgs {
    pub fn run_roots(&self) -> Vec<PathBuf> {
        folders::with_runs(self.output_dir.as_deref())
    }

    pub fn store_home(&self) -> &Path {
        folders::with_store(self.output_dir.as_deref())
    }
}

#[derive(clap::Args)]
pub struct RuleArgs {
    /// Also read the rules in this file or directory; may be repeated
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
}

impl RuleArgs {
    /// The project's own rules, then those that were named.
    pub fn paths(&self, project: &Project) -> anyhow::Result<Vec<PathBuf>> {
        for path in &self.rules {
            ensure!(path.exists(), "{}: --rules names nothing that exists", path.display());
        }
        Ok([project.rule_directories(), self.rules.clone()].concat())
    }
}

/// Reads a flag's value as its JSON spells it.
pub fn word<T: DeserializeOwned>(text: &str) -> anyhow::Result<T> {
    serde_json::from_value(text.into()).map_err(|error| {
        let said = error.to_string();
        let choices = said.rsplit_once(", expected ").map_or(&*said, |(_, choices)| choices);
        anyhow!("must be {}", choices.replace('`', ""))
    })
}

/// Reads a whole number from `least` to `most`.
pub fn between<T>(least: T, most: T) -> impl Fn(&str) -> anyhow::Result<T> + Clone
where
    T: Copy + Display + FromStr + PartialOrd,
{
    move |text: &str| {
        let number = text.parse().ok().filter(|number| (least..=most).contains(number));
        number.with_context(|| format!("must be a whole number from {least} to {most}"))
    }
}

/// Reads a whole number that only its type bounds from above.
pub fn at_least<T>(least: T) -> impl Fn(&str) -> anyhow::Result<T> + Clone
where
    T: Copy + Display + FromStr<Err = ParseIntError> + PartialOrd,
{
    move |text: &str| match text.parse::<T>() {
        Ok(number) if number >= least => Ok(number),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => bail!("is too large"),
        _ => bail!("must be a whole number, at least {least}"),
    }
}

pub fn refuse_input_as_output<'a>(
    output: Option<&Path>,
    mut inputs: impl Iterator<Item = &'a PathBuf>,
) -> anyhow::Result<()> {
    let Some(output) = output.and_then(|path| path.canonicalize().ok()) else { return Ok(()) };
    let is_input = inputs.any(|path| path.canonicalize().is_ok_and(|path| path == output));
    ensure!(!is_input, "{}: --output would overwrite an input", output.display());
    Ok(())
}
