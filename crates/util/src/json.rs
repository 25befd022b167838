//! Reads JSON into Hound's large types.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Goes through a [`Value`], as redaction does for the same types. Serde would otherwise compile a second and a third
/// reader for each, which comes to half a megabyte.
pub fn parse<T: DeserializeOwned>(text: impl AsRef<[u8]>) -> serde_json::Result<T> {
    T::deserialize(&serde_json::from_slice::<Value>(text.as_ref())?)
}
