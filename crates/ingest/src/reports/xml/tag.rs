//! A start tag, as a format's reader sees it.

use std::borrow::Cow;
use std::time::Duration;

use quick_xml::events::attributes::Attributes;

use super::escapes::unescape;
use crate::reports::text::{self, Bounded};

const NANOSECONDS_OF_PLACE: [u32; 10] =
    [1_000_000_000, 100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];

pub struct Tag<'a> {
    /// Without its namespace prefix.
    pub name: &'a str,
    pub parent: &'a str,
    pub attributes: &'a [(&'a str, Value<'a>)],
}

/// An attribute's value.
#[derive(Clone, Copy, Default)]
pub struct Value<'a> {
    pub(super) escaped: &'a str,
    /// It is known to need neither decoding nor cleaning, as most names do.
    pub(super) is_plain: bool,
}

impl Value<'_> {
    /// Like [`Self::text`], keeping the memory of `text`.
    #[inline]
    pub fn write_to(&self, text: &mut String) {
        if self.is_plain {
            text.clear();
            text.push_str(self.escaped);
        } else {
            *text = self.text();
        }
    }

    pub fn text(&self) -> String {
        if !self.escaped.contains('&') {
            return text::bounded(self.escaped);
        }
        let mut decoded = Bounded::default();
        unescape(self.escaped.as_bytes(), &mut decoded);
        decoded.finish()
    }

    pub fn number(&self) -> Option<f64> {
        text::decimal(self.escaped)
    }

    #[inline]
    pub fn seconds(&self) -> Option<Duration> {
        // Every case has a time, nearly always like `0.012`, for which floating point is a detour.
        match *self.escaped.as_bytes() {
            [whole @ b'0'..=b'9', b'.', ref fraction @ ..]
                if fraction.len() <= 9 && fraction.iter().all(u8::is_ascii_digit) =>
            {
                let digits = fraction.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
                Some(Duration::new((whole - b'0').into(), digits * NANOSECONDS_OF_PLACE[fraction.len()]))
            }
            _ => text::seconds(self.number()),
        }
    }
}

impl<'a> Tag<'a> {
    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.attributes.iter().map(|&(key, _)| key)
    }

    fn get(&self, name: &str) -> Option<Value<'a>> {
        self.attributes.iter().find(|(key, _)| *key == name).map(|&(_, value)| value)
    }

    /// Empty when the attribute is absent.
    pub fn text(&self, name: &str) -> String {
        self.get(name).map(|value| value.text()).unwrap_or_default()
    }

    /// The first of these attributes that has a value.
    pub fn any_text(&self, names: &[&str]) -> String {
        names.iter().map(|name| self.text(name)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.get(name)?.number()
    }

    pub fn count(&self, name: &str) -> Option<u64> {
        self.get(name)?.escaped.trim().parse().ok()
    }

    /// The sum of those of these attributes that are present.
    pub fn sum(&self, names: &[&str]) -> Option<u64> {
        names.iter().filter_map(|name| self.count(name)).reduce(u64::saturating_add)
    }
}

/// The attributes in what is `written` after a tag's name. Those that are damaged are left out.
pub(super) fn parse(written: &str) -> impl Iterator<Item = (&str, Value<'_>)> {
    let mut parser = Attributes::html(written, 0);
    parser.with_checks(false);
    parser.flatten().filter_map(|attribute| match attribute.value {
        Cow::Borrowed(escaped) => Some((attribute.key.0, Value { escaped, is_plain: false })),
        Cow::Owned(_) => None,
    })
}
