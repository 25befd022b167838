//! What the YAML files of settings share: the parser, and the check of their version.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// The error has no snippet of the line, which could show a secret.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_saphyr::from_str(text).map_err(|error| error.without_snippet().to_string())
}

/// Gives each key the spelling that `spell` has for it, from the keys above it and the key itself.
pub fn respell_keys(value: &mut Value, spell: &dyn Fn(&[String], &str) -> String) -> Result<(), String> {
    respell_under(&mut Vec::new(), value, spell)
}

fn respell_under(
    path: &mut Vec<String>,
    value: &mut Value,
    spell: &dyn Fn(&[String], &str) -> String,
) -> Result<(), String> {
    let Value::Object(fields) = value else { return Ok(()) };
    for (key, mut field) in std::mem::take(fields) {
        let name = spell(path, &key);
        path.push(name.clone());
        respell_under(path, &mut field, spell)?;
        if fields.insert(name, field).is_some() {
            return Err(format!("duplicate key `{}`, in another letter case", path.join(".")));
        }
        path.pop();
    }
    Ok(())
}

/// Comes before any other check, since a newer file's keys would look like mistakes.
pub fn check_version(document: &Value, known: u64) -> Result<(), String> {
    match &document["version"] {
        version if version.is_null() || is_version(version, known) => Ok(()),
        _ => Err(format!("`version` must be {known}; a later version needs a newer Hound")),
    }
}

/// `1`, `1.0` and `"1.0"` are the same.
pub fn is_version(value: &Value, known: u64) -> bool {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()) == Some(known as f64)
}
