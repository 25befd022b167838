//! Reads and checks one configuration file.

use std::io;
use std::path::{Path, PathBuf};

use hound_ingest::read_text;
use hound_model::{Kind, SourceClass};
use hound_util::yaml;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::keys::{self, Key, Lookup, Reach};

const MAX_MIB: u64 = 2;
const ROUTINGS: [&str; 3] = ["all", "exclude-kinds", "low-confidence"];

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", file.display())]
pub struct ConfigError {
    pub file: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("is not valid YAML: {0}")]
    Syntax(String),
    #[error("must hold keys with values, such as `version: 1`")]
    NotAMapping,
    #[error("`{key}` {complaint}")]
    Value { key: String, complaint: String },
    #[error("cannot be changed without losing its comments; edit it by hand")]
    Layout,
    #[error("{0}")]
    Version(String),
}

impl Problem {
    pub(super) fn value(path: &[String], complaint: impl Into<String>) -> Self {
        Self::Value { key: path.join("."), complaint: complaint.into() }
    }

    pub fn at(self, file: &Path) -> ConfigError {
        ConfigError { file: file.to_owned(), problem: self }
    }
}

/// How a file came to be read, which decides what it may set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    User,
    Discovered,
    Explicit,
}

#[derive(Debug, Clone)]
pub struct Setting {
    pub path: Vec<String>,
    pub value: Value,
    pub key: &'static Key,
}

#[derive(Debug)]
pub struct ConfigFile {
    pub path: PathBuf,
    pub origin: Origin,
    pub(super) settings: Vec<Setting>,
    /// Keys that Hound does not know, each as a sentence.
    pub unknown: Vec<String>,
    /// Keys that a discovered file may not set.
    pub ignored: Vec<String>,
}

impl ConfigFile {
    pub fn load(path: &Path, origin: Origin) -> Result<Self, ConfigError> {
        let mut file = Self {
            path: path.to_owned(),
            origin,
            settings: Vec::new(),
            unknown: Vec::new(),
            ignored: Vec::new(),
        };
        let collected = read(path).and_then(|text| parse(&text)).and_then(|document| {
            yaml::check_version(&document, keys::VERSION).map_err(Problem::Version)?;
            file.collect(&mut Vec::new(), with_redact_section(document))
        });
        collected.map_err(|error| error.at(path))?;
        Ok(file)
    }

    /// What this file alone says.
    pub fn text(&self, key: &str) -> Option<String> {
        self.settings.iter().find(|setting| setting.key.path == key).map(Setting::text)
    }

    /// What is valid but will not do what it says, as sentences that name the file.
    pub fn notes(&self) -> Vec<String> {
        let ignored = format!(
            "{}: ignored {}: a pull request can edit this file, so these count only with --config or in your own configuration",
            self.path.display(),
            self.ignored.join(", ")
        );
        Vec::from_iter((!self.ignored.is_empty()).then_some(ignored))
    }

    fn collect(&mut self, path: &mut Vec<String>, value: Value) -> Result<(), Problem> {
        match (keys::lookup(path), value) {
            (Lookup::Unknown, _) => {
                self.unknown.push(format!("{}: {}", self.path.display(), unknown_key(path)))
            }
            (_, Value::Null) => {}
            (Lookup::Key(key), mut value) => {
                key.respell(&mut value);
                self.accept(Setting { path: path.clone(), value, key })?
            }
            (Lookup::Section, Value::Object(entries)) => {
                for (name, value) in entries {
                    path.push(name);
                    self.collect(path, value)?;
                    path.pop();
                }
            }
            (Lookup::Section, _) => return Err(Problem::value(path, "must hold keys with values")),
        }
        Ok(())
    }

    fn accept(&mut self, setting: Setting) -> Result<(), Problem> {
        setting.check()?;
        if self.origin != Origin::Discovered || setting.is_safe_from_anyone() {
            self.settings.push(setting);
        } else if setting.value != SourceClass::default().as_str() {
            self.ignored.push(setting.path.join("."));
        }
        Ok(())
    }
}

impl Setting {
    pub(super) fn check(&self) -> Result<(), Problem> {
        let complain = |complaint| Problem::value(&self.path, complaint);
        self.key.shape.check(&self.value).map_err(complain)?;
        match self.path.as_slice() {
            [section, glob] if section == "components" => globset::Glob::new(glob)
                .map(drop)
                .map_err(|error| complain(format!("is not a glob: {}", error.kind()))),
            [section, _, _, kind]
                if section == "policy" && serde_json::from_value::<Kind>(json!(kind)).is_err() =>
            {
                Err(complain("does not name a kind of failure; `hound schema` lists them".to_owned()))
            }
            _ if self.key.path == "llm.routing" && !ROUTINGS.contains(&self.text().as_str()) => {
                Err(complain(format!("must be one of {}", ROUTINGS.join(", "))))
            }
            _ if self.key.path == "llm.skip_kinds" && Vec::<Kind>::deserialize(&self.value).is_err() => {
                Err(complain("must list kinds of failure; `hound schema` has them".to_owned()))
            }
            _ => Ok(()),
        }
    }

    pub fn is_safe_from_anyone(&self) -> bool {
        match self.key.reach {
            Reach::Anyone => true,
            Reach::Tighten => self.value == true || self.value == SourceClass::ForkPr.as_str(),
            Reach::TrustedOnly => false,
        }
    }

    /// The value of a key that holds text, which YAML may have taken for a number.
    pub fn text(&self) -> String {
        self.value.as_str().map_or_else(|| self.value.to_string(), str::to_owned)
    }
}

pub(super) fn unknown_key(path: &[String]) -> String {
    let guess = keys::nearest(path).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
    format!("unknown key `{}`{guess}", path.join("."))
}

pub(super) fn read(path: &Path) -> Result<String, Problem> {
    read_text(path, MAX_MIB).map_err(Problem::Unreadable)
}

/// Gives a mapping; an empty file is an empty one.
pub(super) fn parse(text: &str) -> Result<Value, Problem> {
    match yaml::parse(text).map_err(Problem::Syntax)? {
        Value::Null => Ok(json!({})),
        mut mapping @ Value::Object(_) => {
            yaml::respell_keys(&mut mapping, &keys::spelling).map(|()| mapping).map_err(Problem::Syntax)
        }
        _ => Err(Problem::NotAMapping),
    }
}

/// `redact: false` is short for `redact: {enabled: false}`.
pub(super) fn with_redact_section(mut document: Value) -> Value {
    if let Some(redact) = document.get_mut("redact").filter(|it| !it.is_object()) {
        *redact = json!({ "enabled": redact });
    }
    document
}
