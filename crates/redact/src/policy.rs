//! What to redact.

use std::sync::{Arc, LazyLock};
use std::{env, fmt};

use regex::bytes::Regex;

use super::environment::secret_values;
use super::find::{self, Span, kind};
use super::known::KnownValues;

/// One of the user's patterns is not a regular expression.
#[derive(Debug, thiserror::Error)]
#[error("the redaction pattern `{pattern}` is not valid")]
pub struct PatternError {
    pattern: String,
    source: regex::Error,
}

/// The built-in rules, plus the user's patterns and known values. Cheap to make and to clone.
#[derive(Clone)]
pub struct Policy {
    enabled: bool,
    reversible: bool,
    keeps_addresses: bool,
    patterns: Vec<Regex>,
    values: Arc<KnownValues>,
}

/// A policy on its way to another process of Hound's. It holds secrets, and must not be stored.
#[cfg(unix)]
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Recipe {
    enabled: bool,
    patterns: Vec<String>,
    values: Vec<String>,
}

#[cfg(unix)]
impl Recipe {
    pub fn of(policy: &Policy) -> Self {
        let patterns = policy.patterns.iter().map(Regex::to_string).collect();
        Self { enabled: policy.enabled, patterns, values: policy.values.given().to_vec() }
    }

    pub fn policy(self) -> Result<Policy, PatternError> {
        Policy { enabled: self.enabled, ..Policy::standard() }
            .with_values(self.values)
            .with_patterns(self.patterns)
    }
}

impl Policy {
    pub fn standard() -> Self {
        Self {
            enabled: true,
            reversible: false,
            keeps_addresses: false,
            patterns: Vec::new(),
            values: Arc::default(),
        }
    }

    /// The built-in rules, and the secrets in this process's variables. A runner masks those in the log
    /// that it shows, but not in a file.
    pub fn of_environment() -> Self {
        static POLICY: LazyLock<Policy> =
            LazyLock::new(|| Policy::standard().with_values(secret_values(env::vars_os())));
        POLICY.clone()
    }

    /// Its redactors remember what they replace, for [`super::Redactor::reveal`].
    pub fn reversible(self) -> Self {
        Self { reversible: true, ..self }
    }

    /// Leaves e-mail and IP addresses as they are: for output that is passed on, and not stored.
    pub fn secrets_only(self) -> Self {
        Self { keeps_addresses: true, ..self }
    }

    pub fn is_reversible(&self) -> bool {
        self.reversible
    }

    /// Changes nothing, whatever is added to it: for `--allow-unredacted`.
    pub fn pass_through() -> Self {
        Self { enabled: false, ..Self::standard() }
    }

    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// Also masks what these expressions match within a line, or only their group named `secret`.
    pub fn with_patterns<S: AsRef<str>>(
        mut self,
        patterns: impl IntoIterator<Item = S>,
    ) -> Result<Self, PatternError> {
        for pattern in patterns {
            let pattern = pattern.as_ref();
            let compiled = Regex::new(pattern);
            self.patterns.push(compiled.map_err(|source| PatternError { pattern: pattern.into(), source })?);
        }
        Ok(self)
    }

    /// Also masks these values wherever they appear, plain or encoded. See [`super::secret_values`].
    pub fn with_values<S: AsRef<str>>(mut self, values: impl IntoIterator<Item = S>) -> Self {
        for value in values {
            Arc::make_mut(&mut self.values).insert(value.as_ref().as_bytes());
        }
        self
    }

    pub(super) fn values(&self) -> &KnownValues {
        &self.values
    }

    pub(super) fn masks(&self, kind: &str) -> bool {
        !(self.keeps_addresses && kind::is_address(kind))
    }

    /// Adds what may need a mask in `text`, which has no colour codes, whatever came before it.
    pub(super) fn find(&self, text: &[u8], spans: &mut Vec<Span>) {
        find::built_in(text, spans);
        self.values.find(text, 0..text.len(), spans);
        for pattern in &self.patterns {
            find_pattern(pattern, text, spans);
        }
    }
}

/// Leaves out the known values.
impl fmt::Debug for Policy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Policy").field("enabled", &self.enabled).finish_non_exhaustive()
    }
}

fn find_pattern(pattern: &Regex, text: &[u8], spans: &mut Vec<Span>) {
    for (start, line) in find::lines(text).filter(|(_, line)| pattern.is_match(line)) {
        for captures in pattern.captures_iter(line) {
            let found = captures.name("secret").unwrap_or_else(|| captures.get_match());
            spans.push(Span::new(start + found.start()..start + found.end(), kind::CUSTOM));
        }
    }
}
