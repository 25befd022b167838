//! Redacts every string in a structured value.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::find::{self, Span, kind};
use super::{Context, Redacted, Redactor};

/// A JSON pointer, and the redacted text that belongs there.
type Change = (String, String);

impl Redactor {
    /// Passes every string that `value` serialises through the redactor. Map keys are left as they are.
    ///
    /// # Panics
    /// If `T` cannot read its own JSON. The alternative would be to release it unredacted.
    pub fn seal<T: Serialize + DeserializeOwned>(&mut self, value: T) -> Redacted<T> {
        if !self.policy.is_enabled() {
            return Redacted(value);
        }
        let tree = serde_json::to_value(&value).expect("a sealed type serialises to JSON");
        self.numbering().avoid_numbers_in(tree.to_string().as_bytes());
        let mut changes = Vec::new();
        self.collect_changes(&tree, "", &mut String::new(), &mut changes);
        Redacted(if changes.is_empty() { value } else { rebuild(tree, &changes) })
    }

    fn collect_changes(&mut self, node: &Value, field: &str, path: &mut String, changes: &mut Vec<Change>) {
        let parent = path.len();
        match node {
            Value::String(text) => {
                let spans = self.spans_in_field(field, text.as_bytes(), &mut Context::default());
                if !spans.is_empty() {
                    changes.push((path.clone(), self.replace_in_str(text, &spans)));
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    path.extend(["/", &index.to_string()]);
                    self.collect_changes(item, field, path, changes);
                    path.truncate(parent);
                }
            }
            Value::Object(fields) => {
                for (name, item) in fields {
                    path.extend(["/", &name.replace('~', "~0").replace('/', "~1")]);
                    self.collect_changes(item, name, path, changes);
                    path.truncate(parent);
                }
            }
            _ => {}
        }
    }

    /// Ids and paths are looked up later, so only a credential in one is worth breaking it for.
    pub(super) fn spans_in_field(&self, field: &str, text: &[u8], context: &mut Context) -> Vec<Span> {
        let mut spans = self.spans(text, context);
        match field.rsplit('_').next().unwrap_or(field) {
            "id" | "refs" | "fingerprint" | "commit" | "sha" | "version" | "at" => {
                spans.retain(|span| ![kind::EMAIL, kind::IP, kind::CUSTOM].contains(&span.kind));
            }
            _ if field == "dedup_key" => spans.retain(|span| span.kind != kind::CUSTOM),
            "file" | "files" | "path" | "artifact" => {
                spans.retain(|span| !kind::is_address(span.kind));
            }
            _ if spans.is_empty() && !text.contains(&b'\n') => {
                let kind = find::secret_setting(field.as_bytes(), text);
                spans.extend(kind.map(|kind| Span::new(0..text.len(), kind)));
            }
            _ => {}
        }
        spans
    }
}

/// Applies the changes, except those that the type refuses: such a string is an enum's spelling.
fn rebuild<T: DeserializeOwned>(mut tree: Value, changes: &[Change]) -> T {
    let mut changed = tree.clone();
    changes.iter().for_each(|change| apply(&mut changed, change));
    T::deserialize(&changed).unwrap_or_else(|_| {
        for change in changes {
            let mut trial = tree.clone();
            apply(&mut trial, change);
            if T::deserialize(&trial).is_ok() {
                tree = trial;
            }
        }
        T::deserialize(&tree).expect("a sealed type reads its own JSON")
    })
}

fn apply(tree: &mut Value, (pointer, text): &Change) {
    if let Some(node) = tree.pointer_mut(pointer) {
        *node = text.as_str().into();
    }
}
