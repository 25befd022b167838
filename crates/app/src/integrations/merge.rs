//! Adds one server to a configuration file's text, and changes nothing else in it.

use hound_context::config::put_in_yaml;
use hound_util::yaml;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::{Value, json};
use toml_edit::{DocumentMut, InlineTable};

use super::{Edit, Refusal};

pub const NAME: &str = "hound";
const BOM: &str = "\u{feff}";

/// Comments and trailing commas are common. What goes further is a mistake, which no harness would read.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Clone, Copy)]
pub enum Syntax {
    Json,
    Toml,
    Yaml,
}

/// Puts `entry` at `key.hound`, unless something is there.
pub(super) fn add(file: &str, syntax: Syntax, key: &str, entry: &Value) -> Result<Edit, Refusal> {
    let (bom, text) = file.strip_prefix(BOM).map_or(("", file), |text| (BOM, text));
    let mut expected = parse(text, syntax)?;
    let servers = &expected[key];
    if !servers.is_object() && !servers.is_null() {
        return Err(Refusal::NotAMapping(key.to_owned()));
    }
    if let Some(present) = servers.get(NAME) {
        let is_same = ["command", "args"].iter().all(|field| present[field] == entry[field]);
        return Ok(if is_same { Edit::Unchanged } else { Edit::Keep });
    }
    expected[key][NAME] = entry.clone();
    let attempts = match syntax {
        Syntax::Json => vec![in_json(text, key, entry)],
        Syntax::Toml => vec![after_toml(text, key, entry), in_inline_toml(text, key, entry)],
        Syntax::Yaml => vec![Some(in_yaml(text, key, entry))],
    };
    // Repeated keys, anchors and flow style can mislead an editor, so the parser has the last word.
    let edited = attempts.into_iter().flatten().find(|it| parse(it, syntax).is_ok_and(|it| it == expected));
    edited.map(|edited| Edit::Write(format!("{bom}{edited}"))).ok_or(Refusal::Layout)
}

/// No error quotes the file, which may hold keys.
fn parse(text: &str, syntax: Syntax) -> Result<Value, Refusal> {
    let parsed = match syntax {
        Syntax::Json => CstRootNode::parse(text, &JSONC)
            .map(|root| root.to_serde_value().unwrap_or_default())
            .map_err(|error| Refusal::Syntax("JSON", error.to_string())),
        Syntax::Toml => toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            Refusal::Syntax(
                "TOML",
                format!("{} on line {}", error.message(), before.matches('\n').count() + 1),
            )
        }),
        Syntax::Yaml => yaml::parse(text).map_err(|why| Refusal::Syntax("YAML", why)),
    };
    match parsed? {
        Value::Null => Ok(json!({})),
        mapping @ Value::Object(_) => Ok(mapping),
        _ => Err(Refusal::NotAMapping("its content".to_owned())),
    }
}

fn in_json(text: &str, key: &str, entry: &Value) -> Option<String> {
    let root = CstRootNode::parse(text, &JSONC).ok()?;
    root.object_value_or_set().object_value_or_set(key).append(NAME, json_input(entry));
    Some(root.to_string())
}

fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(name, it)| (name.clone(), json_input(it))).collect())
        }
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_input).collect()),
        text => text.as_str().unwrap_or_default().into(),
    }
}

/// A table at the end leaves every byte before it alone.
fn after_toml(text: &str, key: &str, entry: &Value) -> Option<String> {
    let table = format!("[{key}.{NAME}]\n{}", toml::to_string(entry).ok()?);
    let gap = match text {
        "" => "",
        _ if text.ends_with('\n') => "\n",
        _ => "\n\n",
    };
    Some(format!("{text}{}", format!("{gap}{table}").replace('\n', newline(text))))
}

/// For `key = { … }`, which no later table may extend.
fn in_inline_toml(text: &str, key: &str, entry: &Value) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let entry: InlineTable =
        toml::to_string(entry).ok()?.parse::<DocumentMut>().ok()?.as_table().clone().into_inline_table();
    document.get_mut(key)?.as_inline_table_mut()?.insert(NAME, entry.into());
    Some(document.to_string().replace("\r\n", "\n").replace('\n', newline(text)))
}

fn in_yaml(text: &str, key: &str, entry: &Value) -> String {
    let bare = format!("{key}:");
    let is_null =
        |line: &str| line.strip_prefix(&bare).is_some_and(|rest| ["null", "~"].contains(&rest.trim()));
    let mut lines: Vec<_> =
        text.lines().map(|line| if is_null(line) { &bare } else { line }.to_owned()).collect();
    for (field, value) in entry.as_object().into_iter().flatten() {
        put_in_yaml(&mut lines, &[key, NAME, field].map(str::to_owned), value);
    }
    lines.join(newline(text)) + newline(text)
}

fn newline(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}
