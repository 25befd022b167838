//! The models that a provider offers, as last fetched.

use std::io;
use std::path::PathBuf;

use hound_context::config::user_directory;
use hound_ingest::read_text;
use hound_util::atomic;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reply::{self, Setback};
use super::settings::Endpoint;
use super::{Failure, Reason};

const VERSION: u64 = 1;
const MAX_FILE_MIB: u64 = 8;

#[derive(Serialize, Deserialize)]
pub struct Catalog {
    version: u64,
    /// The list says nothing about another server.
    host: String,
    /// RFC 3339, in UTC.
    pub fetched_at: String,
    /// In the provider's order.
    pub models: Vec<String>,
}

fn path(endpoint: &Endpoint) -> Option<PathBuf> {
    Some(user_directory()?.join("models").join(format!("{}.json", endpoint.provider.name)))
}

/// A damaged file counts as none, since a refresh replaces it.
pub fn cached(endpoint: &Endpoint) -> Option<Catalog> {
    let catalog: Catalog = serde_json::from_str(&read_text(&path(endpoint)?, MAX_FILE_MIB).ok()?).ok()?;
    (catalog.version == VERSION && catalog.host == endpoint.url.host()).then_some(catalog)
}

pub fn fetch(endpoint: &Endpoint) -> Result<Catalog, Failure> {
    let request = endpoint.request("GET", endpoint.models_url()?)?;
    let reply = request.send().map_err(|error| Setback::from(error).failure)?;
    let text = reply::text(endpoint, &reply);
    if !reply.is_success() {
        return Err(reply::setback(reply.status, &text).failure);
    }
    let body: Value = serde_json::from_str(&text).unwrap_or_default();
    // Ollama without models says null.
    let listed =
        body.get("data").ok_or_else(|| Failure::new(Reason::InvalidResponse, "it is no list of models"))?;
    let ids = listed.as_array().into_iter().flatten().filter_map(|model| model["id"].as_str());
    let is_gemini = endpoint.provider.name == "gemini";
    Ok(Catalog {
        version: VERSION,
        host: endpoint.url.host(),
        fetched_at: format!("{:.0}", Timestamp::now()),
        models: ids
            .map(|id| id.strip_prefix("models/").filter(|_| is_gemini).unwrap_or(id).to_owned())
            .collect(),
    })
}

pub fn save(endpoint: &Endpoint, catalog: &Catalog) -> io::Result<()> {
    let path = path(endpoint).ok_or_else(|| io::Error::other("there is no home directory"))?;
    atomic::write(&path, &serde_json::to_vec_pretty(catalog)?)
}
