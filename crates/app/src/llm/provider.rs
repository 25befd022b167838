//! The providers that Hound knows, and the user's own from `providers.yml`.

use std::collections::BTreeMap;
use std::path::Path;

use hound_context::config::{user_directory, variable};
use hound_ingest::read_text;
use hound_util::yaml;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::SettingsError;
use super::key::Key;

const FILE_VERSION: u64 = 1;
const MAX_FILE_MIB: u64 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    OpenAi,
    /// OpenAI's bodies, with a header and paths of its own.
    Azure,
    Anthropic,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quirks {
    pub api: Api,
    /// The field that caps the answer's length.
    pub length_field: &'static str,
    /// It can hold an answer to a schema, and not only to JSON.
    pub takes_schema: bool,
    /// Set where a longer prompt is cut without a word.
    pub context_tokens: Option<u64>,
}

pub const MAX_TOKENS: &str = "max_tokens";
pub const MAX_COMPLETION_TOKENS: &str = "max_completion_tokens";

const PLAIN: Quirks =
    Quirks { api: Api::OpenAi, length_field: MAX_TOKENS, takes_schema: true, context_tokens: None };
const RECENT: Quirks = Quirks { length_field: MAX_COMPLETION_TOKENS, ..PLAIN };

/// The name, the prefix of its variables, the base URL if it has a usual one, and how it differs.
const PRESETS: [(&str, &str, &str, Quirks); 10] = [
    ("openai", "OPENAI", "https://api.openai.com/v1", RECENT),
    ("anthropic", "ANTHROPIC", "https://api.anthropic.com", Quirks { api: Api::Anthropic, ..PLAIN }),
    ("gemini", "GEMINI", "https://generativelanguage.googleapis.com/v1beta/openai", PLAIN),
    ("groq", "GROQ", "https://api.groq.com/openai/v1", RECENT),
    ("deepseek", "DEEPSEEK", "https://api.deepseek.com/v1", Quirks { takes_schema: false, ..PLAIN }),
    ("xai", "XAI", "https://api.x.ai/v1", RECENT),
    ("azure", "AZURE_OPENAI", "", Quirks { api: Api::Azure, ..RECENT }),
    ("ollama", "OLLAMA", "http://localhost:11434/v1", Quirks { context_tokens: Some(4096), ..PLAIN }),
    ("9router", "NINE_ROUTER", "http://127.0.0.1:20128/v1", PLAIN),
    ("custom", "CUSTOM", "", PLAIN),
];

#[derive(Debug, Clone)]
pub struct Provider {
    pub name: String,
    /// Of `_API_KEY`, `_MODEL` and `_BASE_URL`.
    pub prefix: String,
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub quirks: Quirks,
    pub built_in: bool,
}

impl Provider {
    pub fn key_variable(&self) -> String {
        format!("{}_API_KEY", self.prefix)
    }

    /// Its own key, whatever flags and settings say.
    pub fn key(&self) -> Key {
        Key::new(&self.name, variable(&self.key_variable()).map(|key| (self.key_variable(), key)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct UserFile {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    providers: BTreeMap<String, UserPreset>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UserPreset {
    base_url: String,
    #[serde(alias = "default_model")]
    model: Option<String>,
    /// The built-in provider whose dialect it speaks.
    like: Option<String>,
}

/// The built-in ones, then the user's.
pub fn all() -> Result<Vec<Provider>, SettingsError> {
    let mut providers = Vec::from(PRESETS.map(|(name, prefix, base_url, quirks)| Provider {
        name: name.to_owned(),
        prefix: prefix.to_owned(),
        base_url: (!base_url.is_empty()).then(|| base_url.to_owned()),
        model: None,
        quirks,
        built_in: true,
    }));
    if let Some(path) = user_directory().map(|it| it.join("providers.yml")).filter(|it| it.exists()) {
        let own = read_user_file(&path).map_err(|problem| SettingsError::Presets { path, problem })?;
        providers.extend(own);
    }
    Ok(providers)
}

pub fn find<'a>(providers: &'a [Provider], name: &str) -> Result<&'a Provider, SettingsError> {
    providers.iter().find(|provider| provider.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known: Vec<_> = providers.iter().map(|provider| provider.name.as_str()).collect();
        SettingsError::UnknownProvider { name: name.to_owned(), known: known.join(", ") }
    })
}

fn read_user_file(path: &Path) -> Result<Vec<Provider>, String> {
    let text = read_text(path, MAX_FILE_MIB).map_err(|error| error.to_string())?;
    yaml::check_version(&yaml::parse(&text)?, FILE_VERSION)?;
    let file = yaml::parse::<Option<UserFile>>(&text)?.unwrap_or_default();
    file.providers.into_iter().map(|(name, preset)| user_provider(name, preset)).collect()
}

fn user_provider(name: String, preset: UserPreset) -> Result<Provider, String> {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte);
    if name.is_empty() || !name.bytes().all(is_plain) {
        return Err(format!("the name `{name}` may hold only a-z, 0-9, - and _"));
    }
    let prefix = name.to_uppercase().replace('-', "_");
    if PRESETS.iter().any(|it| it.0 == name || it.1 == prefix) {
        return Err(format!("the name `{name}` belongs to a built-in provider"));
    }
    let like = preset.like.as_deref().unwrap_or("custom");
    let (.., quirks) = *PRESETS
        .iter()
        .find(|it| it.0 == like)
        .ok_or_else(|| format!("`{name}.like` must name a built-in provider"))?;
    Ok(Provider {
        name,
        prefix,
        base_url: Some(preset.base_url),
        model: preset.model,
        quirks,
        built_in: false,
    })
}
