//! Every configuration key: what it holds, who may set it, and whether anything reads it.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::yaml;
use crate::model::{Severity, SourceClass};
use crate::redact::Policy;

/// The version of the file's format.
pub const VERSION: u64 = 1;

#[derive(Debug)]
pub struct Key {
    /// Dotted; `*` stands for a name of the user's choosing.
    pub path: &'static str,
    pub shape: Shape,
    pub reach: Reach,
    /// False for a key of Hound Tracer's that is accepted, but that no feature reads.
    pub in_use: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    Version,
    Flag,
    Text,
    /// Text that is never printed.
    Secret,
    Number(f64, f64),
    List,
    Patterns,
    Severity,
    SourceClass,
}

/// What a discovered `.hound.yml`, which a pull request can edit, may do with a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Anyone,
    /// It may choose the strictest value only.
    Tighten,
    TrustedOnly,
}

const fn used(path: &'static str, shape: Shape, reach: Reach) -> Key {
    Key { path, shape, reach, in_use: true }
}

const fn unused(path: &'static str, shape: Shape, reach: Reach) -> Key {
    Key { path, shape, reach, in_use: false }
}

use Reach::{Anyone, Tighten, TrustedOnly};
use Shape::{Flag, List, Number, Secret, Text};

const KEYS: &[Key] = &[
    used("version", Shape::Version, Anyone),
    used("redact.enabled", Flag, Tighten),
    used("redact.patterns", Shape::Patterns, Anyone),
    used("trust.source_class", Shape::SourceClass, Tighten),
    used("components.*", Text, Anyone),
    used("policy.severity_overrides.*.*", Shape::Severity, Anyone),
    used("policy.recurrence_threshold", Number(2.0, 100.0), Anyone),
    used("state.location", Secret, TrustedOnly),
    used("state.base_branch", Text, TrustedOnly),
    used("state.retention_days", Number(0.0, 1e6), TrustedOnly),
    used("state.max_runs", Number(1.0, 1e12), TrustedOnly),
    used("state.wait_seconds", Number(0.1, 3600.0), TrustedOnly),
    used("llm.provider", Text, TrustedOnly),
    used("llm.model", Text, TrustedOnly),
    used("llm.base_url", Text, TrustedOnly),
    used("llm.api_key", Secret, TrustedOnly),
    used("llm.temperature", Number(0.0, 2.0), TrustedOnly),
    used("llm.timeout", Number(0.1, 600.0), TrustedOnly),
    used("llm.max_tokens", Number(1.0, 32768.0), TrustedOnly),
    used("llm.max_retries", Number(0.0, 10.0), TrustedOnly),
    used("llm.max_concurrency", Number(1.0, 64.0), TrustedOnly),
    used("llm.context_tokens", Number(2048.0, 1e8), TrustedOnly),
    used("llm.max_daily_calls", Number(0.0, 1e9), TrustedOnly),
    used("llm.max_daily_cost_usd", Number(0.0, 1e6), TrustedOnly),
    used("llm.routing", Text, TrustedOnly),
    used("llm.skip_kinds", List, TrustedOnly),
    used("llm.require", Flag, TrustedOnly),
    used("llm.pricing.*.prompt_per_mtok", Number(0.0, 1e6), TrustedOnly),
    used("llm.pricing.*.completion_per_mtok", Number(0.0, 1e6), TrustedOnly),
    unused("dedup.backend", Text, TrustedOnly),
    used("dedup.state_file", Text, TrustedOnly),
    used("dedup.path", Text, TrustedOnly),
    unused("dedup.url", Text, TrustedOnly),
    unused("dedup.token", Secret, TrustedOnly),
    used("dedup.max_entries", Number(1.0, 1e12), TrustedOnly),
    used("dedup.retention_days", Number(0.0, 1e6), TrustedOnly),
    used("dedup.reuse", Flag, Tighten),
    unused("dedup.reuse_after_occurrences", Number(2.0, 1000.0), Anyone),
    used("github.repo", Text, TrustedOnly),
    used("github.api_base", Text, TrustedOnly),
    used("jira.url", Text, TrustedOnly),
    used("jira.project", Text, TrustedOnly),
    used("jira.issue_type", Text, TrustedOnly),
    used("jira.email", Text, TrustedOnly),
    used("jira.token", Secret, TrustedOnly),
    used("gitlab.url", Text, TrustedOnly),
    used("gitlab.project", Text, TrustedOnly),
    used("gitlab.token", Secret, TrustedOnly),
    used("slack.webhook_url", Secret, TrustedOnly),
    used("delivery.timeout_seconds", Number(0.1, 60.0), TrustedOnly),
    used("observability.prometheus_url", Text, TrustedOnly),
    used("observability.prometheus_token", Secret, TrustedOnly),
    used("observability.tempo_url", Text, TrustedOnly),
    used("observability.tempo_token", Secret, TrustedOnly),
    used("observability.window_minutes", Number(1.0, 120.0), TrustedOnly),
    used("observability.timeout_seconds", Number(0.1, 120.0), TrustedOnly),
    used("observability.queries.*", Text, TrustedOnly),
    used("kubernetes.context", Text, TrustedOnly),
    used("kubernetes.namespaces", List, TrustedOnly),
    used("runbooks.*", Text, TrustedOnly),
    used("source.send_to_llm", Flag, TrustedOnly),
];

/// What a path in the document is.
pub enum Lookup {
    Key(&'static Key),
    Section,
    Unknown,
}

pub fn lookup(path: &[String]) -> Lookup {
    match KEYS.iter().find(|key| key.starts_with(path)) {
        Some(key) if key.depth() == path.len() => Lookup::Key(key),
        Some(_) => Lookup::Section,
        None => Lookup::Unknown,
    }
}

/// Hound's own words count in any letter case. A name of the user's choosing stays as it is.
pub fn spelling(section: &[String], name: &str) -> String {
    let siblings = KEYS.iter().filter(|key| key.starts_with(section));
    let mut words = siblings.filter_map(|key| key.path.split('.').nth(section.len()));
    let names_kind = section.len() == 3 && section[1] == "severity_overrides";
    if names_kind || words.any(|word| word.eq_ignore_ascii_case(name)) {
        name.to_ascii_lowercase()
    } else {
        name.to_owned()
    }
}

/// Splits a dotted name into its path. The last part may hold dots, as a path glob does.
pub fn split(dotted: &str) -> Vec<String> {
    let parts = |depth| {
        let mut path = Vec::new();
        for part in dotted.splitn(depth, '.') {
            path.push(spelling(&path, part));
        }
        path
    };
    let fits = KEYS.iter().map(|key| (key, parts(key.depth()))).find(|(key, path)| key.starts_with(path));
    fits.map_or_else(|| parts(usize::MAX), |(_, path)| path)
}

/// The known name that the last part of an unknown path most resembles.
pub fn nearest(path: &[String]) -> Option<&'static str> {
    let (typed, section) = path.split_last()?;
    let siblings = KEYS.iter().filter(|key| key.starts_with(section));
    let names: Vec<_> = siblings.filter_map(|key| key.path.split('.').nth(section.len())).collect();
    similar::get_close_matches(typed.as_str(), &names, 1, 0.7).pop()
}

impl Key {
    /// Puts a value that consists of fixed words in lower case.
    pub fn respell(&self, value: &mut Value) {
        let is_fixed = matches!(self.shape, Shape::Severity | Shape::SourceClass)
            || ["llm.routing", "llm.skip_kinds"].contains(&self.path);
        match value {
            Value::String(word) if is_fixed => word.make_ascii_lowercase(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.respell(item)),
            _ => {}
        }
    }

    fn depth(&self) -> usize {
        self.path.split('.').count()
    }

    fn starts_with(&self, path: &[String]) -> bool {
        path.len() <= self.depth()
            && self.path.split('.').zip(path).all(|(own, part)| own == "*" || own == part)
    }
}

impl Shape {
    /// Says what the value should have been, if it is not that. Never quotes it: it may be a secret.
    pub fn check(self, value: &Value) -> Result<(), String> {
        let texts =
            || value.as_array().and_then(|items| items.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
        let (valid, wanted) = match self {
            Self::Version => (yaml::is_version(value, VERSION), VERSION.to_string()),
            Flag => (value.is_boolean(), "true or false".to_owned()),
            Text | Secret => (value.is_string() || value.is_number(), "text".to_owned()),
            Number(least, most) => (
                value.as_f64().is_some_and(|number| (least..=most).contains(&number)),
                format!("a number from {least} to {most}"),
            ),
            List => (texts().is_some(), "a list of text".to_owned()),
            Self::Patterns => match texts().map(|patterns| Policy::standard().with_patterns(patterns)) {
                Some(Err(error)) => return Err(format!("is wrong: {:#}", anyhow::Error::from(error))),
                compiled => (compiled.is_some(), "a list of regular expressions".to_owned()),
            },
            Self::Severity => (parses::<Severity>(value), "critical, high, medium or low".to_owned()),
            Self::SourceClass => {
                (parses::<SourceClass>(value), "local_artifact, trusted_branch or fork_pr".to_owned())
            }
        };
        if valid { Ok(()) } else { Err(format!("must be {wanted}")) }
    }
}

fn parses<T: DeserializeOwned>(value: &Value) -> bool {
    T::deserialize(value).is_ok()
}
