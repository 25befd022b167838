//! Where the connectors may read. Every key here is one that only trusted configuration can set.

use std::time::Duration;

use hound_model::{Deployment, Runbook};
use jiff::SignedDuration;

use super::target::Name;
use crate::config::Config;
use crate::http::{Url, UrlError};

const WINDOW_MINUTES: f64 = 15.0;
const TIMEOUT_SECONDS: f64 = 10.0;

#[derive(Debug, thiserror::Error)]
#[error("{setting} {cause}")]
pub struct SettingsError {
    setting: &'static str,
    cause: UrlError,
}

pub(super) struct Server {
    pub url: Url,
    pub token: Option<String>,
    /// For `X-Scope-OrgID`, which a multi-tenant Tempo or Mimir needs.
    pub tenant: Option<String>,
}

pub struct Settings {
    /// Without it no cluster is read: the current context may be any cluster at all.
    pub(super) context: Option<String>,
    /// `None` allows any.
    pub(super) namespaces: Option<Vec<String>>,
    pub(super) prometheus: Option<Server>,
    /// By metric.
    pub(super) queries: Vec<(String, String)>,
    pub(super) tempo: Option<Server>,
    pub(super) timeout: Duration,
    pub span: SignedDuration,
    runbooks: Vec<(String, String)>,
}

impl Settings {
    pub fn read(config: &Config) -> Result<Self, SettingsError> {
        let server = |url: [&'static str; 2], token: [&'static str; 2], tenant: [&'static str; 2]| {
            let Some((setting, text)) = config.first_of(&url) else { return Ok(None) };
            let url = Url::parse_internal(&text).map_err(|cause| SettingsError { setting, cause })?;
            let [token, tenant] =
                [token, tenant].map(|names| config.first_of(&names).map(|(_, value)| value));
            Ok(Some(Server { url, token, tenant }))
        };
        let minutes = config.number("observability.window_minutes").unwrap_or(WINDOW_MINUTES);
        Ok(Self {
            context: config.text("kubernetes.context").filter(|it| !it.is_empty()),
            namespaces: config.list("kubernetes.namespaces"),
            prometheus: server(
                ["observability.prometheus_url", "PROMETHEUS_URL"],
                ["observability.prometheus_token", "PROMETHEUS_TOKEN"],
                ["observability.prometheus_tenant", "PROMETHEUS_TENANT"],
            )?,
            queries: config.entries("observability.queries.*"),
            tempo: server(
                ["observability.tempo_url", "TEMPO_URL"],
                ["observability.tempo_token", "TEMPO_TOKEN"],
                ["observability.tempo_tenant", "TEMPO_TENANT"],
            )?,
            timeout: Duration::from_secs_f64(
                config.number("observability.timeout_seconds").unwrap_or(TIMEOUT_SECONDS),
            ),
            span: SignedDuration::from_secs_f64(minutes * 60.0),
            runbooks: config.entries("runbooks.*"),
        })
    }

    /// The names of those that are configured.
    pub fn connectors(&self) -> impl Iterator<Item = &'static str> {
        let all = [
            ("kubernetes", self.context.is_some()),
            ("prometheus", self.prometheus.is_some()),
            ("tempo", self.tempo.is_some()),
        ];
        all.into_iter().filter_map(|(name, is_set)| is_set.then_some(name))
    }

    /// To be masked, should a server repeat one.
    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        self.prometheus.iter().chain(&self.tempo).filter_map(|server| server.token.as_deref())
    }

    pub(super) fn runbook(&self, deployment: &Deployment, service: Option<&Name>) -> Runbook {
        let service = service.map_or(deployment.service.as_str(), Name::as_str);
        let own = &deployment.runbook_url;
        let (url, source) = match self.runbooks.iter().find(|(name, _)| name == service) {
            Some((_, url)) => (url.as_str(), "config"),
            None if own.starts_with("https://") && Url::parse(own).is_ok() => (own.as_str(), "deployment"),
            None => ("", "missing"),
        };
        Runbook { service: service.into(), url: url.into(), source: source.into() }
    }
}
