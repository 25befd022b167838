//! The part of JSON Schema that every provider takes: builders for it, and its check.

use serde_json::{Map, Value, json};

/// Every property is required and no other is allowed, as strict modes demand. A model writes them in this order.
pub fn object<const N: usize>(properties: [(&str, Value); N]) -> Value {
    let properties: Map<_, _> = properties.into_iter().map(|(name, it)| (name.to_owned(), it)).collect();
    let required: Vec<_> = properties.keys().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

pub fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

pub fn text() -> Value {
    json!({"type": "string"})
}

pub fn one_of<'a>(words: impl IntoIterator<Item = &'a str>) -> Value {
    json!({"type": "string", "enum": words.into_iter().collect::<Vec<_>>()})
}

/// Knows `type`, `enum`, `anyOf`, `properties`, `required` and `items`. Properties that the schema does not
/// name are removed. The error says where the value is wrong, and does not quote it.
pub(super) fn check(value: &mut Value, schema: &Value, at: &str) -> Result<(), String> {
    if let Some(choices) = schema["anyOf"].as_array() {
        let mut trials = choices.iter().map(|choice| (choice, value.clone()));
        let fitting = trials.find_map(|(choice, mut copy)| check(&mut copy, choice, at).ok().map(|()| copy));
        *value = fitting.ok_or_else(|| format!("{at} has none of the allowed forms"))?;
    }
    let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    if !types.iter().any(|name| name.as_str().is_none_or(|name| has_type(value, name))) {
        return Err(format!("{at} is not of type {}", schema["type"]));
    }
    if schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
        return Err(format!("{at} is not one of the allowed values"));
    }
    match value {
        Value::Array(items) => (items.iter_mut().enumerate())
            .try_for_each(|(index, item)| check(item, &schema["items"], &format!("{at}[{index}]"))),
        Value::Object(fields) => {
            let Some(properties) = schema["properties"].as_object() else { return Ok(()) };
            let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            if let Some(name) = required.find(|name| !fields.contains_key(*name)) {
                return Err(format!("{at} lacks `{name}`"));
            }
            fields.retain(|name, _| properties.contains_key(name));
            fields.iter_mut().try_for_each(|(name, it)| check(it, &properties[name], &format!("{at}.{name}")))
        }
        _ => Ok(()),
    }
}

fn has_type(value: &Value, name: &str) -> bool {
    match name {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        _ => value.is_null(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_fits_or_the_error_says_where() {
        let line = json!({"type": ["integer", "null"]});
        let schema = object([("notes", list(object([("tone", one_of(["calm"])), ("line", line)])))]);
        let mut good = json!({"notes": [{"tone": "calm", "line": null, "extra": 1}]});
        assert_eq!(check(&mut good, &schema, "it"), Ok(()));
        assert_eq!(good, json!({"notes": [{"tone": "calm", "line": null}]}));
        for (mut bad, complaint) in [
            (json!([]), "it is not of type \"object\""),
            (json!({}), "it lacks `notes`"),
            (json!({"notes": [{"tone": "loud", "line": 1}]}), "it.notes[0].tone is not one of"),
            (json!({"notes": [{"tone": "calm", "line": 1.5}]}), "it.notes[0].line is not of type"),
        ] {
            assert!(check(&mut bad, &schema, "it").unwrap_err().starts_with(complaint), "{complaint}");
        }
    }
}
