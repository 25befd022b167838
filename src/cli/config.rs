//! `hound config`

use std::path::{Path, PathBuf};

use hound_app::render;
use hound_app::trust::TrustPolicy;
use hound_context::ci::CiJob;
use hound_context::config::{self, ConfigFile, FILE_NAME, Origin, Project};
use hound_model::Trust;
use hound_redact::{Policy, Redactor};
use serde_json::json;

use super::options::ConfigArgs;
use super::{Exit, console};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the settings in force, with secrets hidden
    Show {
        #[command(flatten)]
        config: ConfigArgs,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Check the configuration; an unknown key is an error
    Validate {
        #[command(flatten)]
        config: ConfigArgs,
        /// Only warn about unknown keys
        #[arg(long)]
        warn_only: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change one key, keeping the file's comments
    Set {
        /// A dotted key, such as policy.severity_overrides.default.lint_failure
        key: String,
        /// Its new value
        value: String,
        /// The file to change [default: the project's .hound.yml]
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
}

pub fn run(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Show { config, json } => show(&config, json),
        Command::Validate { config, warn_only, json } => validate(&config, warn_only, json),
        Command::Set { key, value, config } => set(config.as_deref(), &key, &value),
    }
}

fn show(args: &ConfigArgs, as_json: bool) -> anyhow::Result<Exit> {
    let (config, _) = args.load()?;
    let trust = TrustPolicy::resolve(None, false, &config, &CiJob::detect())?;
    // A URL can carry a credential.
    let mut shown = Redactor::new(&Policy::of_environment()).seal(config.shown()).into_inner();
    shown["redact"]["enabled"] = trust.policy.is_enabled().into();
    if as_json {
        let files: Vec<_> = config
            .files
            .iter()
            .map(|file| json!({"path": file.path.to_string_lossy(), "origin": file.origin}))
            .collect();
        let redact = shown["redact"].take();
        (shown["redact"], shown["redact_patterns"]) = (redact["enabled"].clone(), redact["patterns"].clone());
        (shown["trust"], shown["files"]) = (json!(Trust::from(trust.source_class)), files.into());
        console::print(&render::json(&shown))?;
    } else {
        shown["trust"] = json!({ "source_class": trust.source_class });
        let sources: String =
            config.files.iter().map(|file| format!("# from {}\n", file.path.display())).collect();
        console::say(sources + &serde_saphyr::to_string(&shown)?)?;
    }
    Ok(Exit::Success)
}

fn validate(args: &ConfigArgs, warn_only: bool, as_json: bool) -> anyhow::Result<Exit> {
    let (mut errors, mut warnings, mut names) = (Vec::new(), Vec::new(), Vec::new());
    match args.load_quietly() {
        Ok((config, _)) => {
            for file in &config.files {
                if warn_only { &mut warnings } else { &mut errors }.extend(file.unknown.iter().cloned());
                warnings.extend(file.notes());
                names.push(file.path.display().to_string());
            }
            errors.extend(
                names.is_empty().then(|| format!("there is no {FILE_NAME} here; `hound init` creates one")),
            );
        }
        Err(error) => errors.push(format!("{error:#}")),
    }
    if as_json {
        let name =
            names.first().cloned().or_else(|| args.config.as_ref().map(|path| path.display().to_string()));
        errors.iter_mut().chain(&mut warnings).for_each(|text| *text = Redactor::complaint(text));
        let result =
            json!({"valid": errors.is_empty(), "config": name, "errors": errors, "warnings": warnings});
        console::print(&render::json(&result))?;
    } else {
        warnings.iter().for_each(console::warn);
        errors.iter().for_each(console::error);
        for name in names.iter().filter(|_| errors.is_empty()) {
            console::say(format_args!("{name} is valid"))?;
        }
    }
    Ok(if errors.is_empty() { Exit::Success } else { Exit::BadInput })
}

fn set(explicit: Option<&Path>, key: &str, value: &str) -> anyhow::Result<Exit> {
    let (path, origin) = match explicit {
        Some(path) => (path.to_owned(), Origin::Explicit),
        None => (Project::around(None).config_file().unwrap_or(FILE_NAME.into()), Origin::Discovered),
    };
    console::write_file(&path, &config::set(&path, key, value)?)?;
    console::say(format_args!("set {key} in {}", path.display()))?;
    match ConfigFile::load(&path, origin) {
        Ok(file) => file.notes().iter().for_each(console::warn),
        Err(error) => console::warn(error),
    }
    Ok(Exit::Success)
}
