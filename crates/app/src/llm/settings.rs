//! Which model is meant: from flags, configuration files, variables and presets, in that order.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use hound_context::config::{Config, own_variable, variable};
use hound_context::http::{Url, UrlError};

use super::budget::Price;
use super::key::{self, Key};
use super::provider::{self, Provider};
use super::{Usd, catalog};

const TIMEOUT_SECONDS: f64 = 120.0;
const MAX_TOKENS: u64 = 2048;
const MAX_RETRIES: u32 = 3;

/// None quotes a key or a URL.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("unknown provider `{name}`; the providers are {known}")]
    UnknownProvider { name: String, known: String },
    #[error("{0} needs a provider: add --provider NAME; `hound providers` lists them")]
    NoProvider(&'static str),
    #[error("{provider} has no base URL: give --base-url, llm.base_url or {prefix}_BASE_URL")]
    NoBaseUrl { provider: String, prefix: String },
    #[error("no model of {0} is chosen: give --model, llm.model or HOUND_MODEL")]
    NoModel(String),
    #[error("{name} {error}")]
    BaseUrl { name: String, error: UrlError },
    #[error("{name} must be {wanted}")]
    Value { name: String, wanted: String },
    #[error("{}: {problem}", path.display())]
    Presets { path: PathBuf, problem: String },
    #[error(
        "a cap on cost needs the price of {0}: set prompt_per_mtok and completion_per_mtok under llm.pricing.\"{0}\""
    )]
    NoPrice(String),
    #[error("a daily cap is kept in the store, which --no-dedup turns off")]
    NoStore,
}

/// What the flags say. Not `Debug`, for the key.
#[derive(Clone, Default)]
pub struct Choice {
    /// Beats everything else.
    pub offline: bool,
    pub provider: Option<String>,
    /// Each is `model` or `provider:model`.
    pub models: Vec<String>,
    pub base_url: Option<String>,
    pub api_key: Option<String>,
    pub max_retries: Option<u32>,
    pub max_calls: Option<u64>,
    pub max_cost: Option<Usd>,
}

/// A provider, and how to reach it.
#[derive(Clone)]
pub struct Endpoint {
    pub provider: Provider,
    pub url: Url,
    pub key: Key,
    pub timeout: Duration,
}

#[derive(Clone)]
pub struct Model {
    pub endpoint: Endpoint,
    pub name: String,
    pub price: Option<Price>,
    pub temperature: Option<f64>,
    /// For one answer.
    pub max_tokens: u64,
    pub max_retries: u32,
    /// For a prompt with its answer, where that is known.
    pub context_tokens: Option<u64>,
}

impl Model {
    /// `provider:model`
    pub fn id(&self) -> String {
        format!("{}:{}", self.endpoint.provider.name, self.name)
    }

    /// The most text that leaves room for the answer. Logs take about 2.5 bytes a token.
    pub fn prompt_bytes(&self) -> Option<usize> {
        self.context_tokens.map(|tokens| tokens.saturating_sub(self.max_tokens) as usize * 5 / 2)
    }
}

/// One place's settings, each with its name there. They are for the provider that the place names, so that
/// one provider's key never goes to another.
struct Layer {
    provider: Option<String>,
    model: Option<String>,
    base_url: Option<(String, String)>,
    api_key: Option<(String, String)>,
}

pub struct Settings<'a> {
    choice: &'a Choice,
    config: &'a Config,
    providers: Vec<Provider>,
    layers: Vec<Layer>,
    /// The provider of whatever names none.
    main: String,
}

impl<'a> Settings<'a> {
    /// `None` when offline, and when nothing names a provider.
    pub fn resolve(choice: &'a Choice, config: &'a Config) -> Result<Option<Self>, SettingsError> {
        let mut layers = layers(choice, config);
        if choice.offline || layers.iter().all(|layer| layer.provider.is_none() && layer.model.is_none()) {
            return if choice.offline { Ok(None) } else { without_provider(choice) };
        }
        let providers = provider::all()?;
        for layer in layers.iter_mut().filter(|layer| layer.provider.is_none()) {
            let named = layer.model.as_ref().and_then(|model| split(&providers, model));
            layer.provider = named.map(|(provider, _)| provider.name.clone());
        }
        let Some(main) = layers.iter().find_map(|layer| layer.provider.as_deref()) else {
            return without_provider(choice);
        };
        let main = provider::find(&providers, main)?.name.clone();
        Ok(Some(Self { choice, config, providers, layers, main }))
    }

    /// Those of `--model`, or else the configured one.
    pub fn models(&self) -> Result<Vec<Model>, SettingsError> {
        let main = provider::find(&self.providers, &self.main)?;
        let names_provider = self.choice.provider.as_ref().is_some_and(|name| !name.trim().is_empty());
        match self.choice.models.as_slice() {
            [] => Ok(vec![self.build(main, None)?]),
            // `--provider ollama --model deepseek:7b` must stay on this machine.
            [only] if names_provider => {
                let name = only.strip_prefix(&format!("{}:", main.name)).unwrap_or(only);
                Ok(vec![self.build(main, Some(name))?])
            }
            several => several.iter().map(|text| self.model(text)).collect(),
        }
    }

    /// From `provider:model`, or from a model's name at the main provider.
    pub fn model(&self, text: &str) -> Result<Model, SettingsError> {
        let main = provider::find(&self.providers, &self.main)?;
        let (provider, name) = split(&self.providers, text).unwrap_or((main, text));
        self.build(provider, Some(name).filter(|name| !name.is_empty()))
    }

    /// The main provider's.
    pub fn endpoint(&self) -> Result<Endpoint, SettingsError> {
        self.endpoint_of(provider::find(&self.providers, &self.main)?)
    }

    fn layers_of(&self, provider: &Provider) -> impl Iterator<Item = &Layer> {
        let is_its = |layer: &&Layer| {
            layer.provider.as_ref().unwrap_or(&self.main).eq_ignore_ascii_case(&provider.name)
        };
        self.layers.iter().filter(is_its)
    }

    fn endpoint_of(&self, provider: &Provider) -> Result<Endpoint, SettingsError> {
        let own = |name: String| variable(&name).map(|value| (name, value));
        let (name, url) = (self.layers_of(provider).find_map(|layer| layer.base_url.clone()))
            .or_else(|| own(format!("{}_BASE_URL", provider.prefix)))
            .or_else(|| Some((format!("the base_url of {}", provider.name), provider.base_url.clone()?)))
            .ok_or_else(|| SettingsError::NoBaseUrl {
                provider: provider.name.clone(),
                prefix: provider.prefix.clone(),
            })?;
        let given = self.layers_of(provider).find_map(|layer| layer.api_key.clone());
        let given = given.or_else(|| own(provider.key_variable()));
        if let Some((name, _)) = given.as_ref().filter(|(_, key)| !key::is_well_formed(key)) {
            return Err(SettingsError::Value { name: name.clone(), wanted: "one word of ASCII".to_owned() });
        }
        let seconds = number(self.config, "TIMEOUT", "llm.timeout", 0.1..=600.0)?;
        Ok(Endpoint {
            url: Url::parse(&url).map_err(|error| SettingsError::BaseUrl { name, error })?,
            key: Key::new(&provider.name, given),
            provider: provider.clone(),
            timeout: Duration::from_secs_f64(seconds.unwrap_or(TIMEOUT_SECONDS)),
        })
    }

    fn build(&self, provider: &Provider, name: Option<&str>) -> Result<Model, SettingsError> {
        let (endpoint, config) = (self.endpoint_of(provider)?, self.config);
        let own_prefix = format!("{}:", provider.name);
        // The flags' models come as `name`.
        let configured = self.layers_of(provider).filter_map(|it| it.model.as_deref());
        let configured =
            configured.filter(|configured| !self.choice.models.iter().any(|flag| flag == configured));
        let mut names = (name
            .into_iter()
            .chain(configured.map(|configured| configured.strip_prefix(&own_prefix).unwrap_or(configured))))
        .map(str::to_owned)
        .chain(variable(&format!("{}_MODEL", provider.prefix)))
        .chain(provider.model.clone());
        let name = (names.find(|name| name != "auto" && !name.is_empty()))
            .or_else(|| catalog::cached(&endpoint)?.models.into_iter().next())
            .ok_or_else(|| SettingsError::NoModel(provider.name.clone()))?;

        let context_tokens =
            config.number("llm.context_tokens").map(|it| it as u64).or(provider.quirks.context_tokens);
        let usual_tokens = context_tokens.map_or(MAX_TOKENS, |context| MAX_TOKENS.min(context / 4));
        let max_tokens = number(config, "MAX_TOKENS", "llm.max_tokens", 1.0..=32768.0)?;
        let retries = number(config, "MAX_RETRIES", "llm.max_retries", 0.0..=10.0)?;
        let priced = [own_prefix + &name, provider.name.clone(), "default".to_owned()];
        Ok(Model {
            price: priced.iter().find_map(|key| price(config, key)),
            temperature: number(config, "TEMPERATURE", "llm.temperature", 0.0..=2.0)?,
            max_tokens: max_tokens.map_or(usual_tokens, |it| it as u64),
            max_retries: self.choice.max_retries.or(retries.map(|it| it as u32)).unwrap_or(MAX_RETRIES),
            endpoint,
            name,
            context_tokens,
        })
    }
}

/// Whether the configuration or the environment makes a missing answer an error.
pub fn is_required(config: &Config) -> bool {
    config.flag("llm.require").unwrap_or_else(|| own_variable("REQUIRE_LLM").is_some_and(|(_, it)| it == "1"))
}

/// Whether a model, an address or a key is set although no provider is. Hound Tracer took OpenAI then.
pub fn lacks_provider(choice: &Choice, config: &Config) -> bool {
    let is_filled = |it: &Layer| it.model.is_some() || it.base_url.is_some() || it.api_key.is_some();
    !choice.offline
        && layers(choice, config).iter().any(is_filled)
        && matches!(Settings::resolve(choice, config), Ok(None))
}

fn layers(choice: &Choice, config: &Config) -> Vec<Layer> {
    let filled = |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|it| !it.is_empty());
    let named = |name: &str, text: Option<String>| Some((name.to_owned(), filled(text)?));
    let flags = Layer {
        provider: filled(choice.provider.clone()),
        model: choice.models.first().cloned(),
        base_url: named("--base-url", choice.base_url.clone()),
        api_key: named("--api-key", choice.api_key.clone()),
    };
    let files = config.files.iter().map(|file| Layer {
        provider: filled(file.text("llm.provider")),
        model: filled(file.text("llm.model")),
        base_url: named("llm.base_url", file.text("llm.base_url")),
        api_key: named("llm.api_key", file.text("llm.api_key")),
    });
    let variables = Layer {
        provider: own_variable("API_PROVIDER").map(|(_, value)| value),
        model: own_variable("MODEL").map(|(_, value)| value),
        base_url: own_variable("BASE_URL"),
        api_key: own_variable("API_KEY"),
    };
    [flags].into_iter().chain(files).chain([variables]).collect()
}

/// Flags that would do nothing are a mistake worth telling.
fn without_provider<T>(choice: &Choice) -> Result<Option<T>, SettingsError> {
    let given = [("--model", choice.models.first()), ("--base-url", choice.base_url.as_ref())];
    let stray = given.into_iter().find(|(_, text)| text.is_some_and(|text| !text.is_empty()));
    stray.map_or(Ok(None), |(flag, _)| Err(SettingsError::NoProvider(flag)))
}

/// A model's own name may hold a colon, as `llama3.2:3b` does.
fn split<'p, 't>(providers: &'p [Provider], text: &'t str) -> Option<(&'p Provider, &'t str)> {
    let (name, model) = text.split_once(':')?;
    Some((provider::find(providers, name).ok()?, model))
}

fn price(config: &Config, key: &str) -> Option<Price> {
    let rate = |setting| config.named(setting, key)?.as_f64();
    Some(Price {
        prompt_per_mtok: rate("llm.pricing.*.prompt_per_mtok")?,
        completion_per_mtok: rate("llm.pricing.*.completion_per_mtok")?,
    })
}

/// For numbers the variable beats the file, as in Hound Tracer.
pub(super) fn number(
    config: &Config,
    variable: &str,
    key: &'static str,
    range: RangeInclusive<f64>,
) -> Result<Option<f64>, SettingsError> {
    let Some((name, text)) = own_variable(variable) else { return Ok(config.number(key)) };
    let wanted = format!("a number from {} to {}", range.start(), range.end());
    text.parse()
        .ok()
        .filter(|number| range.contains(number))
        .map(Some)
        .ok_or(SettingsError::Value { name, wanted })
}
