//! The quarantine file: failures that somebody owns, and that do not count until a date.

use std::collections::BTreeMap;
use std::fmt;

use hound_model::{Kind, SHARED_DIGITS};
use hound_util::yaml;
use jiff::civil::Date;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::document::{self, Invalid};
use crate::insights::{Judged, Query};

/// The start of a fingerprint stands for it, as with a commit.
pub const SHORT_FINGERPRINT: usize = 12;

#[derive(Debug, Default)]
pub struct Quarantine {
    /// The file, as it is cited.
    pub source: String,
    pub entries: Vec<Entry>,
}

/// The entries as they are written. Read as a `Value`, a fingerprint such as `1234567e8901` would be a number.
#[derive(Default)]
struct Written {
    version: Value,
    entries: Vec<BTreeMap<String, Option<String>>>,
}

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(file: D) -> Result<Self, D::Error> {
        file.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Written {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a mapping with a version and a quarantine")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            match key.to_ascii_lowercase().as_str() {
                "version" => self.version = fields.next_value()?,
                "quarantine" => self.entries = fields.next_value::<Option<_>>()?.unwrap_or_default(),
                _ => return Err(A::Error::unknown_field(&key, &["version", "quarantine"])),
            }
        }
        Ok(self)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub test: String,
    pub fingerprint: String,
    pub owner: String,
    /// The last day, in UTC, on which it counts.
    #[serde(alias = "expiry", deserialize_with = "day")]
    pub expires: Date,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

fn day<'de, D: Deserializer<'de>>(value: D) -> Result<Date, D::Error> {
    let text = String::deserialize(value)?;
    text.parse().map_err(|_| D::Error::custom(format!("expires must be a date like 2027-03-31, not {text}")))
}

/// What the quarantine does for one failure.
pub enum Standing<'a> {
    Unlisted,
    Held(&'a Entry),
    /// Why an entry for the test does not count.
    Refused(String),
}

impl Quarantine {
    pub fn parse(source: String, text: &str) -> Result<Self, Invalid> {
        // A newer version is the better complaint, and may have other keys.
        let Written { version, entries: written } =
            yaml::parse(text).map_err(|problem| document::parse(text).err().unwrap_or(Invalid(problem)))?;
        document::require_version(
            document::parse(&json!({ "version": version }).to_string())?.get("version"),
        )?;
        let mut entries = Vec::new();
        for (number, fields) in (1..).zip(written) {
            let mut fields = json!(fields);
            let entry = yaml::respell_keys(&mut fields, &|_, key| key.to_ascii_lowercase())
                .and_then(|()| Entry::deserialize(fields).map_err(|error| error.to_string()));
            let mut entry = entry.map_err(|problem| Invalid(format!("{problem} in entry {number}")))?;
            entry.fingerprint.make_ascii_lowercase();
            entry.check().map_err(|problem| Invalid(format!("entry {number}: {problem}")))?;
            entries.push(entry);
        }
        Ok(Self { source, entries })
    }

    pub fn standing(&self, failure: &Judged, today: Date) -> Standing<'_> {
        let is_alike = |entry: &&Entry| {
            let start = entry.fingerprint.get(..SHARED_DIGITS).unwrap_or(&entry.fingerprint);
            failure.former_fingerprint.iter().chain([&failure.fingerprint]).any(|own| own.starts_with(start))
        };
        let names_it =
            |entry: &&Entry| Query::new(&entry.test).names(&failure.spellings(), &failure.projects);
        let alike: Vec<_> = self.entries.iter().filter(is_alike).collect();
        let own = alike.iter().copied().filter(names_it).max_by_key(|entry| entry.expires);
        let refusal = match (alike.first(), own, beyond_quarantine(failure)) {
            (None, ..) => {
                let spellings = failure.spellings();
                if !self.entries.iter().any(|entry| spellings.has_end_of(&entry.test) && names_it(&entry)) {
                    return Standing::Unlisted;
                }
                "it is quarantined for another fingerprint".to_owned()
            }
            (_, _, Some(what)) => format!("the quarantine cannot hide {what}"),
            (Some(entry), None, _) => {
                format!("its fingerprint is quarantined for another test, {}", entry.test)
            }
            (_, Some(entry), _) if entry.expires < today => {
                format!("its quarantine expired on {}", entry.expires)
            }
            (_, Some(entry), _) => return Standing::Held(entry),
        };
        Standing::Refused(refusal)
    }
}

impl Entry {
    fn check(&self) -> Result<(), String> {
        let is_hex = self.fingerprint.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !is_hex || self.fingerprint.len() < SHORT_FINGERPRINT {
            return Err(format!("fingerprint must be {SHORT_FINGERPRINT} or more hexadecimal digits"));
        }
        let blank =
            [("test", &self.test), ("owner", &self.owner)].into_iter().find(|it| it.1.trim().is_empty());
        blank.map_or(Ok(()), |(key, _)| Err(format!("{key} is empty")))
    }
}

/// Behind these failures, other tests may not have run at all.
pub fn beyond_quarantine(failure: &Judged) -> Option<&'static str> {
    use Kind::*;
    match failure.kind {
        _ if failure.unfinished => Some("a run that did not finish"),
        Crash | OomKilled | Cancelled | RunnerLost => Some("a run that did not finish"),
        CompilationError | TypeError | BuildFailure | ImportError | DependencyResolution => {
            Some("a build error")
        }
        _ if failure.name.is_empty() => Some("a failure outside the tests"),
        _ => Option::None,
    }
}
