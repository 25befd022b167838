//! Finds the forge's project, and what in it the user means, as `gh` and `glab` do.
//!
//! A token from the environment or the configuration goes to the configured server alone. Any other host gets only
//! the login that was stored for that very host.

use std::path::Path;
use std::process::Command;

use hound_util::sort::Order;

use super::link::Link;
use super::settings::{Settings, api_root};
use super::{Client, Forge, SettingsError, Target, login};
use crate::config::{Config, variable};
use crate::git::Git;

/// In a fork's clone, pull requests are `upstream`'s.
const PREFERRED_REMOTES: [&str; 4] = ["upstream", "github", "gitlab", "origin"];

#[derive(Debug, thiserror::Error)]
pub enum ProjectError {
    #[error(
        "no Git remote here leads to GitHub or GitLab; run this in a clone, or give the URL of a pull request or a run"
    )]
    NoRemote,
    #[error(
        "there is no login for {0}; run `gh auth login --hostname {0}` if it is GitHub, or `glab auth login --hostname {0}` \
         if it is GitLab"
    )]
    UnknownHost(String),
    #[error("no branch is checked out; name one, or a pull request's number")]
    Detached,
    #[error("the URL names no pull request, merge request, run or job")]
    Url,
    #[error(transparent)]
    Settings(#[from] SettingsError),
}

pub struct Project {
    pub client: Client,
    /// As the user knows it, such as `github.com`.
    pub host: String,
    /// `shop/cart`
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    Proposal(u64),
    /// `owner` is whose repository has it.
    Branch {
        owner: String,
        name: String,
    },
    Run(Target),
}

impl Project {
    /// `named` is a number, a branch or a URL. Without it, the subject is the branch that `directory` has checked out.
    pub fn find(
        named: Option<&str>,
        directory: &Path,
        config: &Config,
    ) -> Result<(Self, Subject), ProjectError> {
        if let Some(url) = named.filter(|text| super::is_url(Path::new(text))) {
            let (host, path) = address(url).ok_or(ProjectError::Url)?;
            let (forge, name, subject) = in_url(url, &path).ok_or(ProjectError::Url)?;
            return Ok((Self::open(&host, &name, Some(forge), config)?, subject));
        }
        let project = Self::of_checkout(directory, config)?;
        let git = |args: &[&str]| git(directory, args);
        if let Some(number) = named.and_then(|text| text.trim_start_matches(['#', '!']).parse().ok()) {
            return Ok((project, Subject::Proposal(number)));
        }
        let own_owner = owner(&project.name);
        if let Some((owner, name)) = named.and_then(|text| text.split_once(':')) {
            return Ok((project, Subject::Branch { owner: owner.to_owned(), name: name.to_owned() }));
        }
        let local = named
            .map(str::to_owned)
            .or_else(|| git(&["symbolic-ref", "--short", "--quiet", "HEAD"]))
            .ok_or(ProjectError::Detached)?;
        let setting = |key: &str| git(&["config", "--get", &format!("branch.{local}.{key}")]);
        let merge = setting("merge").unwrap_or_default();
        // `gh pr checkout` and `glab mr checkout` leave this for a fork's branch.
        let checked_out = ["refs/pull/", "refs/merge-requests/"]
            .iter()
            .find_map(|prefix| merge.strip_prefix(prefix)?.split('/').next()?.parse().ok());
        let remote = setting("pushRemote")
            .or_else(|| git(&["config", "--get", "remote.pushDefault"]))
            .or_else(|| setting("remote"));
        let remote = remote.unwrap_or_else(|| "origin".to_owned());
        let pushed_to = address(&git(&["remote", "get-url", "--", &remote]).unwrap_or(remote.clone()));
        // A branch that was made from `origin/main` tracks that until it is pushed under its own name.
        let has_own_name =
            git(&["rev-parse", "--quiet", "--verify", &format!("refs/remotes/{remote}/{local}")]).is_some();
        let follows_upstream = git(&["config", "--get", "push.default"])
            .is_some_and(|mode| mode == "upstream" || mode == "tracking");
        let name = merge
            .strip_prefix("refs/heads/")
            .filter(|_| follows_upstream && !has_own_name)
            .map_or(local, str::to_owned);
        let branch = Subject::Branch { owner: pushed_to.map_or(own_owner, |(_, path)| owner(&path)), name };
        Ok((project, checked_out.map_or(branch, Subject::Proposal)))
    }

    pub fn of_checkout(directory: &Path, config: &Config) -> Result<Self, ProjectError> {
        let mut unknown = None;
        for (host, name) in remotes(directory) {
            match Self::open(&host, &name, None, config) {
                Err(error @ ProjectError::UnknownHost(_)) => unknown = unknown.or(Some(error)),
                found => return found,
            }
        }
        for forge in [Forge::GitHub, Forge::GitLab] {
            let settings = Settings::read(forge, config)?;
            if let Some(name) = &settings.repository {
                return Self::open(settings.api.host().trim_start_matches("api."), name, Some(forge), config);
            }
        }
        Err(unknown.unwrap_or(ProjectError::NoRemote))
    }

    /// What to do about a missing login.
    pub fn login_advice(&self) -> String {
        let (program, forge) =
            (if self.client.forge() == Forge::GitHub { "gh" } else { "glab" }, self.client.forge());
        format!("run `{program} auth login --hostname {}`, or set {}", self.host, forge.token_variables())
    }

    fn open(host: &str, name: &str, forge: Option<Forge>, config: &Config) -> Result<Self, ProjectError> {
        let bare = |host: &str| host.split(':').next().unwrap_or_default().to_owned();
        let forges = || {
            [Forge::GitHub, Forge::GitLab].into_iter().filter(|one| forge.is_none_or(|forge| forge == *one))
        };
        let public = |forge| if forge == Forge::GitHub { "github.com" } else { "gitlab.com" };
        let project = |settings: Settings| {
            // GitLab may be installed in a folder.
            let folder = settings
                .api
                .uri()
                .path()
                .trim_end_matches('/')
                .strip_suffix("api/v4")
                .unwrap_or_default()
                .trim_start_matches('/');
            let name = name.strip_prefix(folder).unwrap_or(name).to_owned();
            Self {
                client: Client::with_settings(settings).with_repository(&name),
                host: host.to_owned(),
                name,
            }
        };
        let mut configured =
            forges().map(|forge| Settings::read(forge, config)).collect::<Result<Vec<_>, _>>()?;
        // Where one server is named for both forges, the one with a token is meant.
        configured.order_by_key(|settings| settings.token.is_none());
        for mut settings in configured {
            let (api, forge) = (bare(&settings.api.host()), settings.forge);
            // An API on loopback is a proxy for the public one.
            if [bare(host), format!("api.{host}")].contains(&api)
                || (settings.api.is_loopback() && host == public(forge))
            {
                if let Some(login) =
                    settings.token.is_none().then(|| login::find(forge, host, true)).flatten()
                {
                    (settings.token, settings.is_oauth) = (Some(login.token), login.is_oauth);
                }
                return Ok(project(settings));
            }
        }
        for forge in forges() {
            let [host_variable, token_variable] = if forge == Forge::GitHub {
                ["GH_HOST", "GH_ENTERPRISE_TOKEN"]
            } else {
                ["GITLAB_HOST", "GITLAB_TOKEN"]
            };
            let is_named = variable(host_variable)
                .is_some_and(|named| named.trim_start_matches("https://").trim_end_matches('/') == host);
            let of_variable = variable(token_variable).filter(|_| is_named).map(|token| login::Login {
                token,
                is_oauth: false,
                address: None,
            });
            let login = of_variable.or_else(|| login::find(forge, host, is_named || host == public(forge)));
            if login.is_none() && !is_named && host != public(forge) {
                continue;
            }
            let address =
                login.as_ref().and_then(|login| login.address.clone()).unwrap_or_else(|| match forge {
                    Forge::GitHub if host == public(forge) || host.ends_with(".ghe.com") => {
                        format!("https://api.{host}")
                    }
                    Forge::GitHub => format!("https://{host}/api/v3"),
                    Forge::GitLab => format!("https://{host}"),
                });
            let api = api_root(forge, &address)
                .map_err(|cause| SettingsError::Url { name: "the remote's address", cause })?;
            let is_oauth = login.as_ref().is_some_and(|login| login.is_oauth);
            return Ok(project(Settings {
                forge,
                api,
                token: login.map(|login| login.token),
                is_oauth,
                repository: None,
            }));
        }
        Err(ProjectError::UnknownHost(host.to_owned()))
    }
}

fn owner(repository: &str) -> String {
    repository.split('/').next().unwrap_or_default().to_owned()
}

fn git(directory: &Path, args: &[&str]) -> Option<String> {
    let root = crate::git::checkout_around(directory)?;
    Some(String::from_utf8_lossy(&Git::output(Git::at(&root).command(args)).ok()?).trim().to_owned())
}

/// Each remote's host and repository, the likeliest first.
fn remotes(directory: &Path) -> Vec<(String, String)> {
    let (listed, chosen) = (
        git(directory, &["remote", "-v"]),
        git(directory, &["config", "--get-regexp", r"^remote\..*\.(gh|glab)-resolved(-base)?$"]),
    );
    let (listed, chosen) = (listed.unwrap_or_default(), chosen.unwrap_or_default());
    let remote = |line: &str| {
        let (name, rest) = line.split_once('\t')?;
        let (host, path) = address(rest.split_once(" (fetch)")?.0)?;
        // `gh repo set-default` writes `base`, or another repository's name.
        let choice = chosen
            .lines()
            .find_map(|line| Some(line.strip_prefix(&format!("remote.{name}."))?.split_once(' ')?.1));
        let choice = choice.filter(|choice| !choice.starts_with("head"));
        let path = choice
            .map(|choice| choice.trim_start_matches("base:"))
            .filter(|choice| choice.contains('/'))
            .map_or(path, str::to_owned);
        let rank =
            PREFERRED_REMOTES.iter().position(|known| *known == name).unwrap_or(PREFERRED_REMOTES.len());
        Some(((choice.is_none(), rank), (host, path)))
    };
    let mut remotes: Vec<_> = listed.lines().filter_map(remote).collect();
    remotes.order_by_key(|(rank, _)| *rank);
    remotes.into_iter().map(|(_, remote)| remote).collect()
}

/// The host and the path of `https://HOST/PATH.git`, `ssh://git@HOST:22/PATH` or `git@HOST:PATH`, without any password.
fn address(url: &str) -> Option<(String, String)> {
    let (scheme, (authority, path)) = match url.split_once("://") {
        Some((scheme, rest)) => (scheme, rest.split_once('/')?),
        None => ("ssh", url.split_once(':')?),
    };
    let host = authority.rsplit('@').next()?.to_ascii_lowercase();
    let is_plain = |host: &String| {
        !host.is_empty()
            && !host.starts_with('-')
            && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:".contains(&byte))
    };
    let host = Some(host).filter(is_plain)?;
    let host = if scheme.starts_with("http") { host } else { real_host(host.split(':').next()?) };
    let host = ["www.", "ssh.", "altssh."]
        .iter()
        .find_map(|prefix| {
            host.strip_prefix(prefix).filter(|rest| ["github.com", "gitlab.com"].contains(rest))
        })
        .unwrap_or(&host);
    Some((
        host.to_owned(),
        path.split(['?', '#']).next()?.trim_matches('/').trim_end_matches(".git").to_owned(),
    ))
}

/// A user with two accounts gives the host other names in `~/.ssh/config`. Asking SSH connects to nothing.
fn real_host(name: &str) -> String {
    let ask = || {
        let settings =
            String::from_utf8(Command::new("ssh").args(["-G", "--", name]).output().ok()?.stdout).ok()?;
        settings.lines().find_map(|line| Some(line.strip_prefix("hostname ")?.to_owned()))
    };
    (!name.contains('.') || name.contains(".com-")).then(ask).flatten().unwrap_or_else(|| name.to_owned())
}

fn in_url(url: &str, path: &str) -> Option<(Forge, String, Subject)> {
    if let Ok(Link { forge, repository, target, .. }) = Link::parse(url) {
        return Some((forge, repository, Subject::Run(target)));
    }
    [(Forge::GitLab, "/-/merge_requests/"), (Forge::GitHub, "/pull/")].into_iter().find_map(
        |(forge, mark)| {
            let (name, rest) = path.split_once(mark)?;
            Some((forge, name.to_owned(), Subject::Proposal(rest.split('/').next()?.parse().ok()?)))
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_is_read_in_each_of_gits_forms() {
        for url in [
            "https://github.com/shop/cart.git",
            "https://user:password@GitHub.com/shop/cart/",
            "git@github.com:shop/cart.git",
            "ssh://git@ssh.github.com:443/shop/cart",
        ] {
            assert_eq!(address(url), Some(("github.com".to_owned(), "shop/cart".to_owned())), "{url}");
        }
        assert_eq!(
            address("https://git.example:8443/a/b/c.git"),
            Some(("git.example:8443".to_owned(), "a/b/c".to_owned()))
        );
        assert!(
            ["/srv/cart.git", "file:///srv/cart", "-oProxyCommand=x:a/b"]
                .iter()
                .all(|url| address(url).is_none())
        );
    }
}
