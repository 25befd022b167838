//! Where a forge is, which repository is meant, and the token.

use std::fmt;

use crate::ci::{CiJob, GITHUB, GITLAB};
use crate::config::Config;
use crate::http::{Url, UrlError, encode};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Forge {
    GitHub,
    GitLab,
}

/// Never quotes a value, which may be a misplaced secret.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{name} {cause}")]
    Url { name: &'static str, cause: UrlError },
    #[error("{0} holds a character that no token has")]
    Token(&'static str),
    #[error("no {0} token: set {variables}", variables = .0.token_variables())]
    NoToken(Forge),
    #[error("no {0} repository: set {settings}", settings = .0.repository_settings())]
    NoRepository(Forge),
    #[error("the {0} repository must be written like shop/cart")]
    Repository(Forge),
}

/// Not `Debug`: it holds the token.
#[derive(Clone)]
pub(super) struct Settings {
    pub forge: Forge,
    pub api: Url,
    pub token: Option<String>,
    /// GitLab takes such a token only as a bearer's.
    pub is_oauth: bool,
    pub repository: Option<String>,
}

impl Forge {
    /// The forge whose CI runs the job.
    pub fn of(job: &CiJob) -> Option<Self> {
        match job.run.provider.as_str() {
            GITHUB => Some(Self::GitHub),
            GITLAB => Some(Self::GitLab),
            _ => None,
        }
    }

    pub fn token_variables(self) -> &'static str {
        match self {
            Self::GitHub => "GH_TOKEN or GITHUB_TOKEN",
            Self::GitLab => "GITLAB_TOKEN",
        }
    }

    fn repository_settings(self) -> &'static str {
        match self {
            Self::GitHub => "github.repo or GH_REPO",
            Self::GitLab => "gitlab.project or GITLAB_PROJECT",
        }
    }
}

impl fmt::Display for Forge {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::GitHub => "GitHub",
            Self::GitLab => "GitLab",
        })
    }
}

impl Settings {
    /// A key wins over its variable, and both over what the CI job says of itself.
    pub fn read(forge: Forge, config: &Config) -> Result<Self, SettingsError> {
        let (address, token, repository) = match forge {
            Forge::GitHub => (
                config
                    .first_of(&["github.api_base", "GH_API_BASE", "GITHUB_API_URL"])
                    .unwrap_or(("github.api_base", "https://api.github.com".to_owned())),
                config.first_of(&["HOUND_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"]),
                config.first_of(&["github.repo", "GH_REPO", "GITHUB_REPOSITORY"]),
            ),
            Forge::GitLab => (
                config
                    .first_of(&["gitlab.url", "GITLAB_URL", "CI_SERVER_URL"])
                    .unwrap_or(("gitlab.url", "https://gitlab.com".to_owned())),
                config.first_of(&["gitlab.token", "GITLAB_TOKEN"]),
                config.first_of(&["gitlab.project", "GITLAB_PROJECT", "CI_PROJECT_PATH", "CI_PROJECT_ID"]),
            ),
        };
        if let Some((name, _)) =
            token.as_ref().filter(|(_, it)| !it.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            return Err(SettingsError::Token(name));
        }
        let api =
            api_root(forge, &address.1).map_err(|cause| SettingsError::Url { name: address.0, cause })?;
        Ok(Self {
            forge,
            api,
            token: token.map(|token| token.1),
            is_oauth: false,
            repository: repository.map(|repository| repository.1),
        })
    }

    /// `/repos/OWNER/NAME` or `/projects/ID`.
    pub fn repository_path(&self) -> Result<String, SettingsError> {
        let name = self.repository.as_deref().ok_or(SettingsError::NoRepository(self.forge))?;
        let parts: Vec<_> = name.split('/').collect();
        let sound = parts.iter().all(|part| !matches!(*part, "" | "." | ".."));
        match (self.forge, parts.as_slice()) {
            (Forge::GitHub, [owner, name]) if sound => {
                Ok(format!("/repos/{}/{}", encode(owner), encode(name)))
            }
            (Forge::GitLab, _) if sound => Ok(format!("/projects/{}", encode(name))),
            _ => Err(SettingsError::Repository(self.forge)),
        }
    }
}

pub(super) fn api_root(forge: Forge, address: &str) -> Result<Url, UrlError> {
    let url = Url::parse(address)?;
    let is_api = forge == Forge::GitHub || address.trim_end_matches('/').ends_with("/api/v4");
    if is_api { Ok(url) } else { url.join("/api/v4") }
}
