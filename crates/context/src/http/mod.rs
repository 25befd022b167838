//! The one way out to the network: HTTPS (or loopback), timeouts, bounded replies, proxies, the system's
//! trust roots. It never follows a redirect, so a credential goes only where its caller sent it.

mod error;
mod reply;
mod url;

use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

pub use error::HttpError;
pub use reply::{Download, Reply};
pub use url::{Url, UrlError, encode};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const DEFAULT_REPLY_BYTES: u64 = 16 << 20;

/// Not `Debug`: its headers and its URL may hold credentials.
#[derive(Clone)]
pub struct Request {
    method: &'static str,
    url: Url,
    headers: Vec<(&'static str, String)>,
    body: Option<Vec<u8>>,
    timeout: Duration,
    reply_bytes: u64,
}

impl Request {
    /// `timeout` bounds the whole exchange.
    pub fn new(method: &'static str, url: Url, timeout: Duration) -> Self {
        Self { method, url, headers: Vec::new(), body: None, timeout, reply_bytes: DEFAULT_REPLY_BYTES }
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn json(self, body: &serde_json::Value) -> Self {
        self.body("application/json", body.to_string().into_bytes())
    }

    pub fn body(mut self, content_type: &str, body: Vec<u8>) -> Self {
        self.body = Some(body);
        self.header("Content-Type", content_type)
    }

    /// A longer reply, measured after decompression, is an error.
    pub fn reply_bytes(mut self, most: u64) -> Self {
        self.reply_bytes = most;
        self
    }

    /// Any status is a reply, not an error.
    pub fn send(&self) -> Result<Reply, HttpError> {
        self.open()?.into_reply()
    }

    /// Like [`Self::send`], for a body that should not be held in memory.
    pub fn open(&self) -> Result<Download, HttpError> {
        let mut request = ureq::http::Request::builder().method(self.method).uri(self.url.uri().clone());
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let agent = self.agent();
        let response = match &self.body {
            Some(body) => request.body(body.as_slice()).map(|request| agent.run(request)),
            None => request.body(()).map(|request| agent.run(request)),
        };
        let response = response.map_err(ureq::Error::Http).flatten();
        let response = response.map_err(|error| HttpError::of(&self.url, error))?;
        Ok(Download::new(self.url.clone(), response, self.reply_bytes))
    }

    /// One for each request: on a reused connection, a failure cannot be placed before the sending.
    fn agent(&self) -> Agent {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(self.timeout))
            .timeout_connect(Some(CONNECT_TIMEOUT.min(self.timeout / 2)))
            .user_agent(concat!("hound/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .proxy(if self.url.is_loopback() { None } else { Proxy::try_from_env() });
        config.build().new_agent()
    }
}
