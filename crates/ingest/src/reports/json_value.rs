//! One small piece of a JSON report, such as a test, read without assuming its shape.
//!
//! Unlike `serde_json::Value` it bounds its strings and its size, and does not hash its keys.

use std::cell::Cell;
use std::fmt;
use std::ops::Index;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::limits::{ITEM_VALUES, TEXT_END_BYTES};
use super::text;

#[derive(Debug, Default, PartialEq)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Index<&str> for Json {
    type Output = Json;

    /// Null when the field is absent, or this is no object.
    fn index(&self, key: &str) -> &Json {
        self.fields().iter().find(|(name, _)| name == key).map_or(&Json::Null, |(_, value)| value)
    }
}

impl Json {
    /// Parses one line of a stream, if it is an object.
    pub fn from_line(line: &str) -> Option<Self> {
        if !line.starts_with('{') {
            return None;
        }
        let mut parser = serde_json::Deserializer::from_str(line);
        let value =
            Item { unused: &[], values: &Cell::new(0), unbroken: &Cell::new(0) }.deserialize(&mut parser);
        value.ok().filter(|_| parser.end().is_ok())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn is_false(&self) -> bool {
        matches!(self, Self::Bool(false))
    }

    pub fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.is_null() { other } else { self }
    }

    /// The string as it is, for comparing; empty for any other value.
    pub fn str(&self) -> &str {
        if let Self::String(text) = self { text } else { "" }
    }

    /// The string, cleaned for keeping.
    pub fn text(&self) -> String {
        text::bounded(self.str())
    }

    /// The strings of an array, or a lone string.
    pub fn joined(&self, separator: &str) -> String {
        let Self::Array(items) = self else { return self.text() };
        let parts: Vec<_> = items.iter().map(Self::str).filter(|part| !part.is_empty()).collect();
        text::bounded(&parts.join(separator))
    }

    /// Any value as text, for showing an expected or actual one.
    pub fn shown(&self) -> Option<String> {
        match self {
            Self::Null => None,
            Self::String(_) => Some(self.text()),
            _ => Some(text::bounded(&self.to_string())),
        }
    }

    /// A number, even one written as a string.
    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { text::decimal(self.str()) }
    }

    pub fn count(&self) -> Option<u64> {
        self.number().filter(|number| *number >= 0.0).map(|number| number as u64)
    }

    pub fn position(&self) -> Option<u32> {
        text::position(self.number())
    }

    pub fn items(&self) -> &[Json] {
        if let Self::Array(items) = self { items } else { &[] }
    }

    pub fn first(&self) -> &Json {
        self.items().first().unwrap_or(&Json::Null)
    }

    pub fn fields(&self) -> &[(String, Json)] {
        if let Self::Object(fields) = self { fields } else { &[] }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |parts: Vec<String>| parts.join(", ");
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Number(value) => write!(f, "{value}"),
            Self::String(value) => write!(f, "{value:?}"),
            Self::Array(items) => write!(f, "[{}]", list(items.iter().map(Self::to_string).collect())),
            Self::Object(fields) => {
                write!(
                    f,
                    "{{{}}}",
                    list(fields.iter().map(|(key, value)| format!("{key:?}: {value}")).collect())
                )
            }
        }
    }
}

/// Builds a [`Json`].
#[derive(Clone, Copy)]
pub struct Item<'a> {
    /// Fields that are skipped at any depth.
    pub unused: &'a [&'a str],
    /// Values built so far.
    pub values: &'a Cell<usize>,
    /// Bytes read since the last value began.
    pub unbroken: &'a Cell<isize>,
}

/// Skips a value. That takes no memory, so the limit on a string's length is lifted meanwhile.
pub struct Skip<'a>(pub &'a Cell<isize>);

impl<'de> DeserializeSeed<'de> for Skip<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        self.0.set(isize::MIN);
        parser.deserialize_ignored_any(IgnoredAny)?;
        self.0.set(0);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Item<'_> {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Json, D::Error> {
        self.unbroken.set(0);
        if self.values.replace(self.values.get() + 1) > ITEM_VALUES {
            return Err(D::Error::custom(format!("one entry holds more than {ITEM_VALUES} values")));
        }
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Item<'_> {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json, E> {
        Ok(Json::Number(value as f64))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json, E> {
        Ok(Json::Number(value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json, E> {
        Ok(Json::Number(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Json, E> {
        Ok(Json::String(if value.len() > 2 * TEXT_END_BYTES {
            text::bounded(value)
        } else {
            value.to_owned()
        }))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Json, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = seq.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Json::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json, A::Error> {
        let mut fields = Vec::with_capacity(8);
        while let Some(key) = map.next_key::<String>()? {
            if self.unused.contains(&key.as_str()) {
                map.next_value_seed(Skip(self.unbroken))?;
            } else {
                fields.push((key, map.next_value_seed(self)?));
            }
        }
        Ok(Json::Object(fields))
    }
}
