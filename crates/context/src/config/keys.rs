//! Every configuration key: what it holds, who may set it, and whether anything reads it.

use hound_model::{Severity, SourceClass};
use hound_redact::Policy;
use hound_util::yaml;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The version of the file's format.
pub const VERSION: u64 = 1;

#[derive(Debug)]
pub struct Key {
    /// Dotted; `*` stands for a name of the user's choosing.
    pub path: &'static str,
    pub shape: Shape,
    pub reach: Reach,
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

const fn key(path: &'static str, shape: Shape, reach: Reach) -> Key {
    Key { path, shape, reach }
}

use Reach::{Anyone, Tighten, TrustedOnly};
use Shape::{Flag, List, Number, Secret, Text};

const KEYS: &[Key] = &[
    key("version", Shape::Version, Anyone),
    key("redact.enabled", Flag, Tighten),
    key("redact.patterns", Shape::Patterns, Anyone),
    key("trust.source_class", Shape::SourceClass, Tighten),
    key("components.*", Text, Anyone),
    key("policy.severity_overrides.*.*", Shape::Severity, Anyone),
    key("policy.recurrence_threshold", Number(2.0, 100.0), Anyone),
    key("state.location", Secret, TrustedOnly),
    key("state.base_branch", Text, TrustedOnly),
    key("state.retention_days", Number(0.0, 1e6), TrustedOnly),
    key("state.max_runs", Number(1.0, 1e12), TrustedOnly),
    key("state.wait_seconds", Number(0.1, 3600.0), TrustedOnly),
    key("verify.install", Text, TrustedOnly),
    key("llm.provider", Text, TrustedOnly),
    key("llm.model", Text, TrustedOnly),
    key("llm.base_url", Text, TrustedOnly),
    key("llm.api_key", Secret, TrustedOnly),
    key("llm.temperature", Number(0.0, 2.0), TrustedOnly),
    key("llm.timeout", Number(0.1, 600.0), TrustedOnly),
    key("llm.max_tokens", Number(1.0, 32768.0), TrustedOnly),
    key("llm.max_retries", Number(0.0, 10.0), TrustedOnly),
    key("llm.max_concurrency", Number(1.0, 64.0), TrustedOnly),
    key("llm.context_tokens", Number(2048.0, 1e8), TrustedOnly),
    key("llm.max_daily_calls", Number(0.0, 1e9), TrustedOnly),
    key("llm.max_daily_cost_usd", Number(0.0, 1e6), TrustedOnly),
    key("llm.routing", Text, TrustedOnly),
    key("llm.skip_kinds", List, TrustedOnly),
    key("llm.require", Flag, TrustedOnly),
    key("llm.pricing.*.prompt_per_mtok", Number(0.0, 1e6), TrustedOnly),
    key("llm.pricing.*.completion_per_mtok", Number(0.0, 1e6), TrustedOnly),
    key("dedup.state_file", Text, TrustedOnly),
    key("dedup.path", Text, TrustedOnly),
    key("dedup.max_entries", Number(1.0, 1e12), TrustedOnly),
    key("dedup.retention_days", Number(0.0, 1e6), TrustedOnly),
    key("dedup.reuse", Flag, Tighten),
    key("github.repo", Text, TrustedOnly),
    key("github.api_base", Text, TrustedOnly),
    key("jira.url", Text, TrustedOnly),
    key("jira.project", Text, TrustedOnly),
    key("jira.issue_type", Text, TrustedOnly),
    key("jira.email", Text, TrustedOnly),
    key("jira.token", Secret, TrustedOnly),
    key("gitlab.url", Text, TrustedOnly),
    key("gitlab.project", Text, TrustedOnly),
    key("gitlab.token", Secret, TrustedOnly),
    key("slack.webhook_url", Secret, TrustedOnly),
    key("delivery.timeout_seconds", Number(0.1, 60.0), TrustedOnly),
    key("observability.prometheus_url", Text, TrustedOnly),
    key("observability.prometheus_token", Secret, TrustedOnly),
    key("observability.prometheus_tenant", Text, TrustedOnly),
    key("observability.tempo_tenant", Text, TrustedOnly),
    key("observability.tempo_url", Text, TrustedOnly),
    key("observability.tempo_token", Secret, TrustedOnly),
    key("observability.window_minutes", Number(1.0, 120.0), TrustedOnly),
    key("observability.timeout_seconds", Number(0.1, 120.0), TrustedOnly),
    key("observability.queries.*", Text, TrustedOnly),
    key("kubernetes.context", Text, TrustedOnly),
    key("kubernetes.namespaces", List, TrustedOnly),
    key("runbooks.*", Text, TrustedOnly),
    key("source.send_to_llm", Flag, TrustedOnly),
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
    let names = siblings.filter_map(|key| key.path.split('.').nth(section.len()));
    let scored = names.map(|name| (strsim::normalized_damerau_levenshtein(typed, name), name));
    scored
        .max_by(|one, other| one.0.total_cmp(&other.0))
        .filter(|(score, _)| *score >= 0.6)
        .map(|(_, name)| name)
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
