//! What came back.

use std::io::{self, Read};
use std::time::Duration;

use jiff::Timestamp;
use ureq::BodyReader;
use ureq::http::{HeaderMap, Response};

use super::{HttpError, Url};

pub struct Reply<Body = Vec<u8>> {
    pub status: u16,
    headers: HeaderMap,
    pub body: Body,
}

/// A reply whose body is still to be read.
pub type Download = Reply<BoundedBody>;

/// Fails, rather than ends, at the limit. Its errors hold an [`HttpError`].
pub struct BoundedBody {
    url: Url,
    reader: BodyReader<'static>,
    read: u64,
    limit: u64,
}

impl<Body> Reply<Body> {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// How long the server asks us to wait: `retry-after-ms`, or `Retry-After` as seconds or a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let seconds =
            |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
        let until = |text: &str| {
            let time = jiff::fmt::rfc2822::parse(text).ok()?.timestamp();
            Some(Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default())
        };
        let in_milliseconds = self.header("retry-after-ms").and_then(|text| seconds(text, 0.001));
        in_milliseconds
            .or_else(|| self.header("retry-after").and_then(|it| seconds(it, 1.0).or_else(|| until(it))))
    }
}

impl Reply {
    pub fn json<T: serde::de::DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(&self.body)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

impl Download {
    pub(super) fn new(url: Url, response: Response<ureq::Body>, limit: u64) -> Self {
        let (head, body) = response.into_parts();
        let body = BoundedBody { url, reader: body.into_reader(), read: 0, limit };
        Self { status: head.status.as_u16(), headers: head.headers, body }
    }

    pub fn into_reply(mut self) -> Result<Reply, HttpError> {
        let mut body = Vec::new();
        self.body.read_to_end(&mut body).map_err(|error| {
            error.downcast().unwrap_or_else(|error| HttpError::of(&self.body.url, error.into()))
        })?;
        Ok(Reply { status: self.status, headers: self.headers, body })
    }
}

impl Read for BoundedBody {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => io::Error::other(HttpError::of(&self.url, error.into())),
        })?;
        self.read += count as u64;
        if self.read > self.limit {
            return Err(io::Error::other(HttpError::TooLarge { host: self.url.host(), limit: self.limit }));
        }
        Ok(count)
    }
}
