//! The address of a run's or a job's page, as a browser shows it.

use std::path::Path;

use super::{Client, Forge, SettingsError, Target};
use crate::config::Config;
use crate::http::{Url, UrlError};

/// Quotes no more than the host, since a URL may hold a secret.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("the URL {0}")]
    Malformed(#[from] UrlError),
    #[error(
        "the URL on {0} names no run or job; one ends in /actions/runs/ID or /actions/runs/ID/job/ID on GitHub, \
         and in /-/pipelines/ID or /-/jobs/ID on GitLab"
    )]
    Unknown(String),
    #[error("{host} is not the configured {forge} server, {configured}; to use it, set {setting}")]
    OtherHost { host: String, forge: Forge, configured: String, setting: &'static str },
    #[error(transparent)]
    Settings(#[from] SettingsError),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Link {
    pub(super) forge: Forge,
    host: String,
    /// On GitLab, with the folder that the server may be installed in.
    pub(super) repository: String,
    pub target: Target,
}

pub fn is_url(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.starts_with("https://") || text.starts_with("http://"))
}

impl Link {
    pub fn parse(text: &str) -> Result<Self, LinkError> {
        let url = Url::parse(text)?;
        let parts: Vec<_> = url.uri().path().split('/').filter(|part| !part.is_empty()).collect();
        let found = match parts.iter().position(|part| *part == "-") {
            Some(at) => gitlab(&parts[at + 1..]).map(|target| (Forge::GitLab, at, target)),
            None => parts.get(2..).and_then(github).map(|target| (Forge::GitHub, 2, target)),
        };
        let (forge, length, target) = found.ok_or_else(|| LinkError::Unknown(url.host()))?;
        Ok(Self { forge, host: url.host(), repository: parts[..length].join("/"), target })
    }

    /// A client for the link's repository. The link's host is only compared, and never contacted.
    pub fn client(&self, config: &Config) -> Result<Client, LinkError> {
        let client = Client::new(self.forge, config)?;
        let repository = self.repository_at(&client.settings.api)?;
        Ok(client.with_repository(repository))
    }

    fn repository_at(&self, api: &Url) -> Result<&str, LinkError> {
        let (public, setting) = match self.forge {
            Forge::GitHub => ("github.com", "github.api_base or GH_API_BASE"),
            Forge::GitLab => ("gitlab.com", "gitlab.url or GITLAB_URL"),
        };
        let (host, configured) = (self.host.clone(), api.host());
        // An API on loopback is a proxy for the public one.
        if configured != host && configured != format!("api.{host}") && !(api.is_loopback() && host == public)
        {
            return Err(LinkError::OtherHost { host, forge: self.forge, configured, setting });
        }
        let folder = api.uri().path().trim_end_matches('/').strip_suffix("api/v4").unwrap_or_default();
        Ok(self.repository.strip_prefix(folder.trim_start_matches('/')).unwrap_or(&self.repository))
    }
}

fn github(parts: &[&str]) -> Option<Target> {
    Some(match parts {
        ["actions", "runs", _, "job", job, ..] | ["runs", job] => Target::Job(job.parse().ok()?),
        ["actions", "runs", run, "attempts", attempt, ..] => {
            Target::Run { id: run.parse().ok()?, attempt: Some(attempt.parse().ok()?) }
        }
        ["actions", "runs", run, ..] => Target::Run { id: run.parse().ok()?, attempt: None },
        _ => return None,
    })
}

fn gitlab(parts: &[&str]) -> Option<Target> {
    Some(match parts {
        ["jobs", job, ..] => Target::Job(job.parse().ok()?),
        ["pipelines", pipeline, ..] => Target::Run { id: pipeline.parse().ok()?, attempt: None },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_belongs_to_the_server_of_its_host_alone() {
        let repository = |page: &str, api: &str| {
            let link = Link::parse(&format!("https://{page}")).unwrap();
            link.repository_at(&Url::parse(&format!("https://{api}")).unwrap()).ok().map(str::to_owned)
        };
        for (page, api, expected) in [
            ("GitHub.com/shop/cart/actions/runs/1/job/2?pr=3#step:4:5", "api.github.com", Some("shop/cart")),
            ("git.example.com/shop/cart/runs/2", "git.example.com/api/v3", Some("shop/cart")),
            ("gitlab.com/shop/web/cart/-/jobs/2/raw", "gitlab.com/api/v4", Some("shop/web/cart")),
            ("example.com/git/shop/cart/-/pipelines/1", "example.com/git/api/v4", Some("shop/cart")),
            ("github.com.example.com/shop/cart/actions/runs/1", "api.github.com", None),
            ("github.com/shop/cart/actions/runs/1", "git.example.com/api/v3", None),
            ("gitlab.com:8443/shop/cart/-/jobs/2", "gitlab.com/api/v4", None),
        ] {
            assert_eq!(repository(page, api).as_deref(), expected, "{page}");
        }
    }
}
