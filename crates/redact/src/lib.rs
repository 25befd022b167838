//! Finds secrets and personal data, and replaces them with placeholders. See `docs/security.md#redaction`.
//!
//! A [`Policy`] says what is secret, and a [`Redactor`] applies it and numbers the values that it meets. Only this
//! crate can build a [`Redacted`], and stores, prompts and renderers take nothing else. So text that skipped
//! redaction does not compile.
//!
//! ```
//! use hound_redact::{Policy, Redactor};
//!
//! let mut redactor = Redactor::new(&Policy::standard());
//! assert_eq!(*redactor.text("postgres://app:hunter2@db"), "postgres://app:[REDACTED:password:1]@db");
//! ```

mod complaint;
mod context;
mod copy;
pub mod document;
mod environment;
mod find;
mod known;
mod masks;
mod placeholder;
mod plain;
mod policy;
mod redactor;
mod reveal;
mod seal;
mod search;
mod stream;
#[cfg(test)]
mod tests;
mod tracker;

use std::fmt;
use std::ops::Deref;

use serde::Serialize;

pub use context::Context;
pub use copy::CopyError;
pub use environment::{SHORTEST_CREDENTIAL, secret_values};
pub use find::names::is_name_of_secret;
pub use masks::names_a_mask;
pub use placeholder::{has_placeholder, without_placeholders};
#[cfg(unix)]
pub use policy::Recipe;
pub use policy::{PatternError, Policy};
pub use redactor::Redactor;
pub use search::Chunk;
pub use stream::Stream;
pub use tracker::{Masks, SecretTracker};

/// A value that has been through a [`Redactor`]. Whatever shows, stores or sends text takes this type.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Redacted<T = String>(T);

impl<T> Redacted<T> {
    /// Derives a value, such as a rendering, from this one. `derive` must add no text from an input.
    pub fn map<'a, U>(&'a self, derive: impl FnOnce(&'a T) -> U) -> Redacted<U> {
        Redacted(derive(&self.0))
    }

    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: fmt::Display> fmt::Display for Redacted<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Values that are each redacted make a redacted list.
impl<T> FromIterator<Redacted<T>> for Redacted<Vec<T>> {
    fn from_iter<I: IntoIterator<Item = Redacted<T>>>(items: I) -> Self {
        Redacted(items.into_iter().map(Redacted::into_inner).collect())
    }
}
