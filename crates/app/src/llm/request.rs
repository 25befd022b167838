//! What each provider is sent.

use hound_context::config::variable;
use hound_context::http::{self, Url, encode};
use serde_json::{Value, json};

use super::provider::{Api, MAX_COMPLETION_TOKENS, MAX_TOKENS};
use super::settings::Endpoint;
use super::{Failure, Model, Question, Reason};

const ANTHROPIC_VERSION: &str = "2023-06-01";
const AZURE_VERSION: &str = "2024-10-21";
const MAX_REPLY_BYTES: u64 = 4 << 20;

/// The parts of a request that some models of a provider refuse.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Form {
    length_field: &'static str,
    takes_schema: bool,
    temperature: Option<f64>,
}

impl Form {
    pub fn of(model: &Model) -> Self {
        let quirks = model.endpoint.provider.quirks;
        Self {
            length_field: quirks.length_field,
            takes_schema: quirks.takes_schema,
            temperature: model.temperature,
        }
    }

    /// The form without the part that a 400 complains of. Each step is one way, so they come to an end.
    pub fn adapted_to(self, complaint: &str) -> Option<Self> {
        let names = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        if self.temperature.is_some() && names(&["temperature"]) {
            Some(Self { temperature: None, ..self })
        } else if self.length_field == MAX_TOKENS && names(&[MAX_COMPLETION_TOKENS]) {
            Some(Self { length_field: MAX_COMPLETION_TOKENS, ..self })
        } else if self.takes_schema
            && names(&["json_schema", "response_format", "output_config", "output format"])
        {
            Some(Self { takes_schema: false, ..self })
        } else {
            None
        }
    }
}

pub fn body(model: &Model, form: Form, question: &Question) -> Value {
    let Question { name, system, user, schema } = *question;
    let system = if form.takes_schema {
        system.to_owned()
    } else {
        // DeepSeek wants the word in lower case.
        format!("{system}\nReply with one json object of this schema, and nothing else:\n{schema}")
    };
    let mut body = json!({"model": model.name, form.length_field: model.max_tokens});
    if let Some(temperature) = form.temperature {
        body["temperature"] = json!(temperature);
    }
    let user = json!({"role": "user", "content": user});
    if model.endpoint.provider.quirks.api == Api::Anthropic {
        (body["system"], body["messages"]) = (json!(system), json!([user]));
        if form.takes_schema {
            body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
        }
    } else {
        body["messages"] = json!([{"role": "system", "content": system}, user]);
        body["response_format"] = if form.takes_schema {
            json!({"type": "json_schema", "json_schema": {"name": name, "strict": true, "schema": schema}})
        } else {
            json!({"type": "json_object"})
        };
    }
    body
}

impl Endpoint {
    pub(super) fn chat_url(&self, model: &str) -> Result<Url, Failure> {
        match self.provider.quirks.api {
            Api::Anthropic => self.at("messages"),
            Api::Azure if !self.path().ends_with("/v1") && !self.path().contains("/deployments/") => {
                self.at(&format!("deployments/{}/chat/completions", encode(model)))
            }
            _ => self.at("chat/completions"),
        }
    }

    pub(super) fn models_url(&self) -> Result<Url, Failure> {
        self.at(if self.provider.quirks.api == Api::Anthropic { "models?limit=1000" } else { "models" })
    }

    fn path(&self) -> &str {
        self.url.uri().path().trim_end_matches('/')
    }

    /// People give Anthropic's and Azure's base URLs with their last parts and without.
    fn at(&self, route: &str) -> Result<Url, Failure> {
        let route = match self.provider.quirks.api {
            _ if self.path().ends_with("/v1") => route.to_owned(),
            Api::OpenAi => route.to_owned(),
            Api::Anthropic => format!("v1/{route}"),
            Api::Azure => {
                let root = if self.path().contains("/openai") { "" } else { "openai/" };
                let version = variable("AZURE_API_VERSION").unwrap_or_else(|| AZURE_VERSION.to_owned());
                format!("{root}{route}?api-version={}", encode(&version))
            }
        };
        self.url.join(&route).map_err(|error| Failure::new(Reason::ProviderError, format!("the URL {error}")))
    }

    /// Only a server on this machine is tried without a key.
    pub fn check_key(&self) -> Result<(), Failure> {
        if self.url.is_loopback() || self.key.secret().is_some() {
            return Ok(());
        }
        let (variable, name) = (self.provider.key_variable(), &self.provider.name);
        let detail = format!("no API key: set {variable}, or run `hound providers set-key {name}`");
        Err(Failure::new(Reason::Authentication, detail))
    }

    pub(super) fn request(&self, method: &'static str, url: Url) -> Result<http::Request, Failure> {
        self.check_key()?;
        let api = self.provider.quirks.api;
        let mut request = http::Request::new(method, url, self.timeout).reply_bytes(MAX_REPLY_BYTES);
        if api == Api::Anthropic {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        Ok(match (self.key.secret(), api) {
            (None, _) => request,
            (Some(key), Api::OpenAi) => request.header("Authorization", format!("Bearer {key}")),
            (Some(key), Api::Azure) => request.header("api-key", key),
            (Some(key), Api::Anthropic) => request.header("x-api-key", key),
        })
    }
}
