//! Requests with the token, repeated only where that cannot do anything twice.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use hound_redact::{Policy, Redactor};
use hound_util::text::start_of;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::pages::Pages;
use super::settings::Settings;
use super::{Effect, Forge, ForgeError, SettingsError, error};
use crate::ci::var;
use crate::config::Config;
use crate::http::{Download, Reply, Request};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// Before the second and the third attempt.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];
/// For one request, over all of its rate limits.
const MAX_WAIT: Duration = Duration::from_secs(90);
const MAX_WAITS: usize = 5;
/// GitHub's advice for a limit that names no time.
const UNNAMED_WAIT: Duration = Duration::from_secs(60);
const MAX_MESSAGE_CHARS: usize = 300;

/// One repository of one forge. Paths are relative to the API's root, with variable parts encoded.
#[derive(Clone)]
pub struct Client {
    pub(super) settings: Settings,
    timeout: Duration,
    patience: Duration,
    on_wait: Option<fn(Duration)>,
    /// The names of GitHub's workflows, by their ids.
    pub(super) workflows: Arc<Mutex<HashMap<u64, Option<String>>>>,
}

impl Client {
    /// Sends nothing. Neither a token nor a repository is needed yet.
    pub fn new(forge: Forge, config: &Config) -> Result<Self, SettingsError> {
        Settings::read(forge, config).map(Self::with_settings)
    }

    pub(super) fn with_settings(settings: Settings) -> Self {
        Self {
            settings,
            timeout: DEFAULT_TIMEOUT,
            patience: MAX_WAIT,
            on_wait: None,
            workflows: Arc::default(),
        }
    }

    /// Lets a read wait this long for a rate limit to end. `on_wait` hears of each wait.
    pub fn with_patience(self, patience: Duration, on_wait: fn(Duration)) -> Self {
        Self { patience, on_wait: Some(on_wait), ..self }
    }

    /// [`persist`], with this client's patience.
    pub(super) fn persist<T>(
        &self,
        repeatable: impl Fn(&ForgeError) -> bool,
        mut attempt: impl FnMut() -> Result<T, ForgeError>,
    ) -> Result<T, ForgeError> {
        let tell = |error: &ForgeError| match (error, self.on_wait) {
            (ForgeError::RateLimited { wait, .. }, Some(on_wait)) if *wait <= self.patience => on_wait(*wait),
            _ => {}
        };
        persist_for(self.patience, repeatable, || attempt().inspect_err(tell))
    }

    /// To be masked wherever it appears.
    pub fn token(&self) -> Option<&str> {
        self.settings.token.as_deref()
    }

    /// For the repository that the first of these variables names, whatever repository takes the tickets.
    pub fn of_job(forge: Forge, config: &Config, variables: &[&str]) -> Result<Self, SettingsError> {
        let mut client = Self::new(forge, config)?;
        let own = variables.iter().map(|name| var(name)).find(|name| !name.is_empty());
        client.settings.repository = own.or(client.settings.repository);
        Ok(client)
    }

    /// For the repository whose CI runs the job.
    pub fn of_own_run(forge: Forge, config: &Config) -> Result<Self, SettingsError> {
        let variables = match forge {
            Forge::GitHub => ["GITHUB_REPOSITORY"].as_slice(),
            Forge::GitLab => &["CI_PROJECT_ID", "CI_PROJECT_PATH"],
        };
        Self::of_job(forge, config, variables)
    }

    /// `shop/cart`, or a GitLab project's number.
    pub fn with_repository(mut self, name: &str) -> Self {
        self.settings.repository = Some(name.to_owned());
        self
    }

    /// For each attempt at a request.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    pub fn forge(&self) -> Forge {
        self.settings.forge
    }

    pub fn host(&self) -> String {
        self.settings.api.host()
    }

    pub fn require_token(&self) -> Result<(), SettingsError> {
        self.settings.token.as_ref().map(drop).ok_or(SettingsError::NoToken(self.forge()))
    }

    /// `rest`, such as `/issues`, below `/repos/OWNER/NAME` or `/projects/ID`.
    pub fn in_repository(&self, rest: &str) -> Result<String, SettingsError> {
        Ok(self.settings.repository_path()? + rest)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ForgeError> {
        self.parse(&self.read(path)?)
    }

    /// The items of a paged array, fetched as they are needed. Ends after an error.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Pages<'_, T> {
        Pages::new(self, path)
    }

    /// `POST`, `PATCH` or `PUT`. Sent again only if it was not sent, or met a rate limit.
    pub fn write<T: DeserializeOwned>(
        &self,
        method: &'static str,
        path: &str,
        body: &Value,
    ) -> Result<T, ForgeError> {
        let is_unsent = |error: &ForgeError| error.is_passing() && error.effect() == Effect::NotSent;
        self.parse(&persist(is_unsent, || self.write_once(method, path, body))?)
    }

    pub(super) fn write_once(
        &self,
        method: &'static str,
        path: &str,
        body: &Value,
    ) -> Result<Reply, ForgeError> {
        self.require_token()?;
        self.exchange(&self.request(method, path, self.timeout)?.json(body))
    }

    pub(super) fn read(&self, path: &str) -> Result<Reply, ForgeError> {
        self.repeatable("GET", path)
    }

    /// For a request that does no harm twice.
    pub(super) fn repeatable(&self, method: &'static str, path: &str) -> Result<Reply, ForgeError> {
        let request = self.request(method, path, self.timeout)?;
        self.persist(ForgeError::is_passing, || self.exchange(&request))
    }

    pub(super) fn request(
        &self,
        method: &'static str,
        path: &str,
        timeout: Duration,
    ) -> Result<Request, SettingsError> {
        let url =
            self.settings.api.join(path).map_err(|cause| SettingsError::Url { name: "a path", cause })?;
        let mut request = Request::new(method, url, timeout);
        if self.forge() == Forge::GitHub {
            request = request
                .header("Accept", "application/vnd.github+json")
                .header("X-GitHub-Api-Version", "2022-11-28");
        }
        Ok(match (&self.settings.token, self.forge()) {
            (Some(token), Forge::GitLab) if !self.settings.is_oauth => request.header("PRIVATE-TOKEN", token),
            (Some(token), _) => request.header("Authorization", format!("Bearer {token}")),
            (None, _) => request,
        })
    }

    fn exchange(&self, request: &Request) -> Result<Reply, ForgeError> {
        Ok(self.accept(self.host(), request.open()?)?.into_reply()?)
    }

    /// Turns any status but success into an error.
    pub(super) fn accept(&self, host: String, answer: Download) -> Result<Download, ForgeError> {
        if answer.is_success() {
            return Ok(answer);
        }
        let status = answer.status;
        let reply = answer.into_reply().ok();
        if let Some(wait) = reply.as_ref().and_then(rate_limit) {
            return Err(ForgeError::RateLimited { host, wait });
        }
        let said = match status {
            301 | 307 | 308 => Some("moved; use the repository's present name and address".to_owned()),
            _ => reply.as_ref().and_then(error::message),
        };
        // A server or a proxy may repeat the request's headers.
        let mut redactor = Redactor::new(&Policy::of_environment().with_values(&self.settings.token));
        let said = redactor.text(&said.map(|said| format!(": {said}")).unwrap_or_default());
        let said = said.map(|said| start_of(&said.replace(char::is_control, " "), MAX_MESSAGE_CHARS));
        Err(ForgeError::Status { host, status, said })
    }

    pub(super) fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T, ForgeError> {
        reply.json().map_err(|_| self.unusable("is not the JSON that was expected"))
    }

    pub(super) fn unusable(&self, fault: &str) -> ForgeError {
        ForgeError::Unusable { host: self.host(), fault: fault.to_owned() }
    }
}

/// Waits out short rate limits, and tries again after the errors that `repeatable` allows.
pub fn persist<T>(
    repeatable: impl Fn(&ForgeError) -> bool,
    attempt: impl FnMut() -> Result<T, ForgeError>,
) -> Result<T, ForgeError> {
    persist_for(MAX_WAIT, repeatable, attempt)
}

fn persist_for<T>(
    mut patience: Duration,
    repeatable: impl Fn(&ForgeError) -> bool,
    mut attempt: impl FnMut() -> Result<T, ForgeError>,
) -> Result<T, ForgeError> {
    let (mut pauses, mut waits) = (PAUSES.into_iter(), 0..MAX_WAITS);
    loop {
        let error = match attempt() {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let pause = match &error {
            ForgeError::RateLimited { wait, .. } if *wait <= patience => {
                patience -= *wait;
                waits.next().map(|_| *wait)
            }
            error if repeatable(error) => pauses.next(),
            _ => None,
        };
        thread::sleep(pause.ok_or(error)?);
    }
}

/// How long to wait, if this is a rate limit. GitHub also says 403 for a missing permission.
fn rate_limit(reply: &Reply) -> Option<Duration> {
    let header = |names: [&str; 2]| names.into_iter().find_map(|name| reply.header(name));
    let spent = header(["x-ratelimit-remaining", "ratelimit-remaining"]) == Some("0");
    let says_so = || error::message(reply).is_some_and(|said| said.to_lowercase().contains("rate limit"));
    let limited =
        reply.status == 429 || reply.status == 403 && (spent || reply.retry_after().is_some() || says_so());
    let until_reset = || {
        // With requests remaining, GitHub's reset time is that of another limit.
        let reset =
            reply.header("ratelimit-reset").or(reply.header("x-ratelimit-reset").filter(|_| spent))?;
        let seconds = reset.parse::<i64>().ok()?.saturating_sub(Timestamp::now().as_second());
        Some(Duration::from_secs(seconds.max(1).unsigned_abs()))
    };
    limited.then(|| reply.retry_after().or_else(until_reset).unwrap_or(UNNAMED_WAIT))
}
