//! What the policy and the quarantine file share: YAML or JSON, with a version.

use hound_util::yaml;
use serde_json::Value;

const VERSION: u64 = 1;
const LIKE_ENOUGH: f64 = 0.6;

/// What is wrong with a file. The caller puts its name in front.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub(super) String);

/// Keys count in any letter case, and come back in lower case unless they name an environment.
/// JSON is read as the YAML that it also is, so a repeated key is an error in both.
pub fn parse(text: &str) -> Result<Value, Invalid> {
    let mut root = yaml::parse(text).map_err(Invalid)?;
    let spell = |above: &[String], key: &str| match above {
        [section] if section == "environments" => key.to_owned(),
        _ => key.to_ascii_lowercase(),
    };
    yaml::respell_keys(&mut root, &spell).map_err(Invalid)?;
    yaml::check_version(&root, VERSION).map_err(Invalid)?;
    Ok(root)
}

pub fn require_version(version: Option<&Value>) -> Result<(), Invalid> {
    let missing = || Invalid("version is missing; add `version: \"1.0\"`".to_owned());
    version.filter(|version| !version.is_null()).map(drop).ok_or_else(missing)
}

pub fn unknown_key(place: &str, key: &str, known: &[&str]) -> Invalid {
    let scored = known.iter().map(|name| (strsim::normalized_damerau_levenshtein(key, name), name));
    let hint = match scored.max_by(|one, other| one.0.total_cmp(&other.0)) {
        Some((score, name)) if score >= LIKE_ENOUGH => format!("did you mean {name}?"),
        _ => format!("the keys are {}", known.join(", ")),
    };
    let dot = if place.is_empty() { "" } else { "." };
    Invalid(format!("{place}{dot}{key} is not a known key; {hint}"))
}
