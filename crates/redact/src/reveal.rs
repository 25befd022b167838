//! Undoes redaction, for `--allow-unredacted`.
//!
//! Redacting a finished report would come too late: its long lines are cut, and its advice quotes words out
//! of the lines that gave them away. So the work is done on redacted text, which is what the store, models
//! and trackers get, and only what the user asked to see has its secrets put back.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::placeholder::{Numbering, placeholders};
use super::{Redacted, Redactor};

/// Fields with commands that a reader may paste into a shell.
const SUGGESTIONS: [&str; 4] = ["rerun", "fix", "fix_suggestion", "recommended_checks"];

impl Redactor {
    /// Puts back what this redactor and its clones have replaced, if their policy is reversible.
    ///
    /// # Panics
    /// If `T` cannot read its own JSON.
    pub fn reveal<T: Serialize + DeserializeOwned>(&self, value: &Redacted<T>) -> Redacted<T> {
        let mut tree = serde_json::to_value(value).expect("a sealed type serialises to JSON");
        restore(&mut tree, false, &self.numbering());
        Redacted(T::deserialize(&tree).expect("a sealed type reads its own JSON"))
    }
}

fn restore(node: &mut Value, is_suggestion: bool, numbering: &Numbering) {
    match node {
        Value::String(text) => {
            let found: Vec<_> = placeholders(text.as_bytes()).collect();
            for (range, _) in found.into_iter().rev() {
                let original = numbering.original(&text[range.clone()]);
                // It was the placeholder that was quoted for the shell.
                if let Some(original) =
                    original.filter(|original| !is_suggestion || is_one_plain_word(original))
                {
                    text.replace_range(range, original);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| restore(item, is_suggestion, numbering)),
        Value::Object(fields) => {
            for (name, item) in fields {
                restore(item, SUGGESTIONS.contains(&name.as_str()), numbering);
            }
        }
        _ => {}
    }
}

fn is_one_plain_word(text: &str) -> bool {
    text.chars().all(|char| char.is_alphanumeric() || "_-./:@+=".contains(char))
}
