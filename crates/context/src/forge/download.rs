//! A job's log, as a stream.

use std::io::Read;
use std::time::Duration;

use super::{Client, Forge, ForgeError, Job, JobState};
use crate::http::{Download, HttpError, Request, Url};

const TIMEOUT: Duration = Duration::from_secs(300);
const MAX_LOG_BYTES: u64 = 4 << 30;
const MAX_REDIRECTS: usize = 5;
/// With the pauses between them, a minute and a half.
const OWN_LOG_TRIES: u64 = 21;
const MAX_AWAITED_BYTES: u64 = 32 << 20;

impl Client {
    pub fn log(&self, job: &Job) -> Result<impl Read + Send + use<>, ForgeError> {
        let path = self.in_repository(&match self.forge() {
            Forge::GitHub => format!("/actions/jobs/{}/logs", job.id),
            Forge::GitLab => format!("/jobs/{}/trace", job.id),
        })?;
        // GitHub stores a log a moment after its job ends.
        let may_be_late = self.forge() == Forge::GitHub && job.state == JobState::Failed;
        let repeatable = |error: &ForgeError| match error {
            ForgeError::Http(HttpError::TimedOut { .. }) => false,
            _ => error.is_passing() || may_be_late && error.status() == Some(404),
        };
        self.persist(repeatable, || self.follow(&path)).map(|download| download.body)
    }

    /// The log of the GitLab job that Hound runs in, from its `after_script`. The runner uploads about once a minute,
    /// so this waits until the log reaches that far. False if it never did.
    pub fn await_own_log(&self, job: &Job) -> bool {
        let has_arrived = || {
            let mut log = Vec::new();
            let has = |log: &[u8], text: &str| memchr::memmem::find(log, text.as_bytes()).is_some();
            let is_read = self
                .log(job)
                .is_ok_and(|stream| stream.take(MAX_AWAITED_BYTES).read_to_end(&mut log).is_ok());
            !is_read || !has(&log, "section_start:") || has(&log, ":after_script")
        };
        (0..OWN_LOG_TRIES).any(|tried| {
            std::thread::sleep(Duration::from_secs(tried.min(5)));
            has_arrived()
        })
    }

    /// Only the first request has the token. The storage that it leads to needs none.
    pub(super) fn follow(&self, path: &str) -> Result<Download, ForgeError> {
        let (mut request, mut url) = (self.request("GET", path, TIMEOUT)?, self.settings.api.clone());
        for _ in 0..=MAX_REDIRECTS {
            let answer = request.reply_bytes(MAX_LOG_BYTES).open()?;
            let Some(location) = answer.header("location").filter(|_| (300..400).contains(&answer.status))
            else {
                return self.accept(url.host(), answer);
            };
            url = destination(&url, location)
                .ok_or_else(|| self.unusable("redirects to an address that is not safe"))?;
            request = Request::new("GET", url.clone(), TIMEOUT);
        }
        Err(self.unusable("redirects too often"))
    }
}

/// A server elsewhere must not make Hound read from this machine.
fn destination(from: &Url, location: &str) -> Option<Url> {
    let origin = format!("{}://{}", from.uri().scheme_str()?, from.host());
    let url =
        Url::parse(&if location.starts_with('/') { origin + location } else { location.to_owned() }).ok()?;
    (from.is_loopback() || !url.is_loopback()).then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_leads_neither_to_plain_http_nor_to_this_machine() {
        let api = Url::parse("https://git.example.com/api/v3").unwrap();
        let to = |location| destination(&api, location).map(|url| url.uri().to_string());
        assert_eq!(to("/store/1?sig=a").unwrap(), "https://git.example.com/store/1?sig=a");
        assert_eq!(to("https://store.example.com/1").unwrap(), "https://store.example.com/1");
        assert_eq!((to("http://store.example.com/1"), to("http://127.0.0.1:9/1")), (None, None));
    }
}
