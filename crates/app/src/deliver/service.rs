//! Settings and requests for Jira and Slack, under the same rules of repeating as for a forge.

use std::time::Duration;

use hound_context::config::Config;
use hound_context::forge::{Effect, ForgeError, persist};
use hound_context::http::{Reply, Request, Url};
use hound_redact::{Policy, Redactor};
use serde_json::Value;

use super::error::{DeliveryError, Result};
use crate::render::escape;

/// For a rate limit that names no time.
const UNNAMED_WAIT: Duration = Duration::from_secs(5);
const MAX_MESSAGE_CHARS: usize = 300;

/// A key of the configuration, which wins over its variables.
pub struct Setting(pub &'static str, pub &'static [&'static str]);

impl Setting {
    pub fn read(&self, config: &Config) -> Option<String> {
        config.first_of(&[&[self.0], self.1].concat()).map(|(_, value)| value)
    }

    pub fn url(&self, config: &Config) -> Result<Option<Url>> {
        self.read(config).map(|text| Url::parse(&text).map_err(|cause| self.wrong(cause))).transpose()
    }

    pub fn missing(&self) -> DeliveryError {
        self.wrong("must be set")
    }

    pub fn wrong(&self, fault: impl std::fmt::Display) -> DeliveryError {
        DeliveryError::Settings(format!("{} or {} {fault}", self.0, self.1[0]))
    }
}

pub struct Caller {
    pub timeout: Duration,
    pub authorization: Option<String>,
    /// Masks the credentials in what a server or a proxy repeats.
    pub policy: Policy,
}

impl Caller {
    /// Any status but success is an error. With a `body`, it is sent again only if it cannot have been acted on.
    pub fn call(&self, method: &'static str, url: &Url, body: Option<&Value>) -> Result<Reply, ForgeError> {
        let mut request =
            Request::new(method, url.clone(), self.timeout).header("Accept", "application/json");
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let repeatable = |error: &ForgeError| {
            if body.is_some() { error.effect() == Effect::NotSent } else { error.is_passing() }
        };
        persist(repeatable, || {
            let (reply, host) = (request.send()?, url.host());
            match reply.status {
                200..300 => Ok(reply),
                429 => {
                    Err(ForgeError::RateLimited { host, wait: reply.retry_after().unwrap_or(UNNAMED_WAIT) })
                }
                status => {
                    let said = Redactor::new(&self.policy).text(&complaint(&reply));
                    let said =
                        said.map(|said| escape::clip(&escape::line(said), MAX_MESSAGE_CHARS).into_owned());
                    Err(ForgeError::Status { host, status, said })
                }
            }
        })
    }
}

/// Jira's `errorMessages` and `errors`, or Slack's one word. A proxy's page says nothing of use.
fn complaint(reply: &Reply) -> String {
    let said = match reply.json::<Value>() {
        Ok(body) => {
            let messages = body["errorMessages"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let fields = body["errors"].as_object().into_iter().flatten();
            let fields = fields.filter_map(|(name, text)| Some(format!("{name}: {}", text.as_str()?)));
            messages.map(str::to_owned).chain(fields).collect::<Vec<_>>().join("; ")
        }
        Err(_) => Some(reply.text()).filter(|text| !text.trim_start().starts_with('<')).unwrap_or_default(),
    };
    if said.trim().is_empty() { String::new() } else { format!(": {}", said.trim()) }
}
