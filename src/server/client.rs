//! The other side of the routes, for `hound client`.

use std::thread;
use std::time::{Duration, Instant};

use hound_context::http::{HttpError, Reply, Request, Url, UrlError, encode};
use serde_json::{Value, json};

use super::Submission;

/// Questions in a row that may go unanswered while waiting, as when a server restarts.
const MAX_FAULTS: u32 = 8;
const LONGEST_QUESTION: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(61);
const MAX_REPLY_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{0}")]
    Url(UrlError),
    #[error("{0}")]
    Transport(HttpError),
    #[error("the server answered {status}{said}")]
    Refused { status: u16, said: String, retry_after: Option<Duration> },
    #[error("the answer is not from a Hound server; check --url")]
    NotHound,
    #[error("job {0} has not ended within --wait-timeout")]
    StillOpen(String),
}

impl ClientError {
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Url(_) | Self::Refused { status: 400 | 413, .. })
    }
}

pub struct Client {
    pub url: Url,
    pub token: String,
    pub timeout: Duration,
}

impl Client {
    /// With `content`, an upload.
    pub fn submit(
        &self,
        submission: &Submission,
        content: Option<Vec<u8>>,
        key: Option<&str>,
    ) -> Result<Value, ClientError> {
        let mut fields = json!(submission).as_object().cloned().unwrap_or_default();
        fields.retain(|_, value| !value.is_null());
        let mut request = match content {
            None => self.request("POST", "analyze")?.json(&fields.into()),
            Some(content) => {
                let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), encode);
                let query: Vec<_> =
                    fields.iter().map(|(name, value)| format!("{name}={}", text(value))).collect();
                self.request("POST", &format!("analyze?{}", query.join("&")))?
                    .body("application/octet-stream", content)
            }
        };
        if let Some(key) = key {
            request = request.header("Idempotency-Key", key);
        }
        parsed(&send(&request)?)
    }

    pub fn json(&self, method: &'static str, path: &str) -> Result<Value, ClientError> {
        parsed(&send(&self.request(method, path)?)?)
    }

    pub fn report(&self, id: &str, format: &str, run: Option<u32>) -> Result<String, ClientError> {
        let run = run.map(|run| format!("&run={run}")).unwrap_or_default();
        let request = self.request("GET", &format!("jobs/{id}/report?format={format}{run}"))?;
        persist(|| send(&request), None).map(|reply| reply.text())
    }

    /// The server holds each question until the job ends, so waiting spends little of the rate limit.
    pub fn wait(&self, id: &str, pause: Duration, most: Option<Duration>) -> Result<Value, ClientError> {
        let end = most.map(|most| Instant::now() + most);
        loop {
            let ask = || {
                let wait = (self.timeout / 2).min(LONGEST_QUESTION).min(left(end));
                self.json("GET", &format!("jobs/{id}?wait={:.3}", wait.as_secs_f64()))
            };
            let job = persist(ask, end)?;
            match job["status"].as_str().ok_or(ClientError::NotHound)? {
                "queued" | "running" if left(end).is_zero() => {
                    return Err(ClientError::StillOpen(id.to_owned()));
                }
                "queued" | "running" => thread::sleep(pause.min(left(end))),
                _ => return Ok(job),
            }
        }
    }

    fn request(&self, method: &'static str, path: &str) -> Result<Request, ClientError> {
        let request = Request::new(method, self.url.join(path).map_err(ClientError::Url)?, self.timeout);
        Ok(request.header("Authorization", format!("Bearer {}", self.token)).reply_bytes(MAX_REPLY_BYTES))
    }
}

fn left(end: Option<Instant>) -> Duration {
    end.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()))
}

/// Repeats a read after a passing fault.
fn persist<T>(read: impl Fn() -> Result<T, ClientError>, end: Option<Instant>) -> Result<T, ClientError> {
    for faults in 0..MAX_FAULTS {
        let backoff = Duration::from_millis(50 << faults);
        let pause = match read() {
            Err(ClientError::Transport(_)) if backoff < left(end) => backoff,
            Err(ClientError::Refused { status: 429 | 502..=504, retry_after, .. })
                if !left(end).is_zero() =>
            {
                retry_after.unwrap_or_default().clamp(backoff, LONGEST_PAUSE)
            }
            done => return done,
        };
        thread::sleep(pause.min(left(end)));
    }
    read()
}

fn send(request: &Request) -> Result<Reply, ClientError> {
    let reply = request.send().map_err(ClientError::Transport)?;
    if reply.is_success() {
        return Ok(reply);
    }
    let body: Value = reply.json().unwrap_or_default();
    let said =
        body["code"].as_str().zip(body["error"].as_str()).map(|(code, error)| format!(" {code}: {error}"));
    Err(ClientError::Refused {
        status: reply.status,
        said: said.unwrap_or_default(),
        retry_after: reply.retry_after(),
    })
}

fn parsed(reply: &Reply) -> Result<Value, ClientError> {
    reply.json().ok().filter(Value::is_object).ok_or(ClientError::NotHound)
}
