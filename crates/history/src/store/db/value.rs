//! The three types of column that the schema uses.

use serde::de::value::StringDeserializer;
use serde::de::{DeserializeOwned, value};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
    /// Read from a column that holds anything else.
    Other,
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<&str> for Value {
    /// PostgreSQL's text cannot hold a NUL.
    fn from(text: &str) -> Self {
        Self::Text(if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text.to_owned() })
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

/// Each method takes the next column.
pub struct Row(std::vec::IntoIter<Value>);

impl From<Vec<Value>> for Row {
    fn from(values: Vec<Value>) -> Self {
        Self(values.into_iter())
    }
}

impl Row {
    pub fn int(&mut self) -> Option<i64> {
        if let Value::Int(number) = self.0.next()? { Some(number) } else { None }
    }

    pub fn text(&mut self) -> Option<String> {
        if let Value::Text(text) = self.0.next()? { Some(text) } else { None }
    }

    pub fn bytes(&mut self) -> Option<Vec<u8>> {
        if let Value::Bytes(bytes) = self.0.next()? { Some(bytes) } else { None }
    }

    /// An enum, by its spelling.
    pub fn word<T: DeserializeOwned>(&mut self) -> Option<T> {
        T::deserialize(StringDeserializer::<value::Error>::new(self.text()?)).ok()
    }
}

/// `count` parameters that follow `before` others: `?3,?4,?5`.
pub fn marks(before: usize, count: usize) -> String {
    (before + 1..=before + count).map(|number| format!("?{number}")).collect::<Vec<_>>().join(",")
}

/// The inside of an `IN (…)`, for numbers that are never negative.
pub fn numbers(numbers: impl IntoIterator<Item = i64>) -> String {
    let list = numbers.into_iter().map(|number| number.to_string()).collect::<Vec<_>>().join(",");
    if list.is_empty() { "-1".to_owned() } else { list }
}
