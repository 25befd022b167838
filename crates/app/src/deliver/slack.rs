//! An incoming webhook of Slack's.

use std::time::Duration;

use hound_context::config::Config;
use hound_context::forge::ForgeError;
use hound_context::http::Url;
use hound_redact::Policy;
use serde_json::Value;

use super::error::Result;
use super::service::{Caller, Setting};

const WEBHOOK: Setting = Setting("slack.webhook_url", &["SLACK_WEBHOOK_URL"]);
const SHORTEST_SECRET: usize = 12;

/// The end of the webhook's address, which is what makes it a secret. A shorter one is a word such as `hook`.
pub fn secret(config: &Config) -> Option<String> {
    let address = WEBHOOK.read(config)?;
    let end = address.trim_end_matches('/').rsplit('/').next().filter(|end| end.len() >= SHORTEST_SECRET);
    Some(end.unwrap_or(&address).to_owned())
}

pub struct Slack {
    webhook: Option<Url>,
    caller: Caller,
}

impl Slack {
    pub fn new(config: &Config, timeout: Duration) -> Result<Self> {
        let (webhook, policy) = (WEBHOOK.url(config)?, Policy::of_environment().with_values(secret(config)));
        Ok(Self { webhook, caller: Caller { timeout, authorization: None, policy } })
    }

    pub fn webhook(&self) -> Result<&Url> {
        self.webhook.as_ref().ok_or_else(|| WEBHOOK.missing())
    }

    pub fn post(&self, webhook: &Url, message: &Value) -> Result<(), ForgeError> {
        // A proxy's sign-in page has the status 200 too.
        if self.caller.call("POST", webhook, Some(message))?.text().trim() == "ok" {
            return Ok(());
        }
        Err(ForgeError::Unusable { host: webhook.host(), fault: "is not Slack's `ok`".to_owned() })
    }
}
