//! Why an exchange failed, and above all whether the other side may have acted on it.

use std::io::ErrorKind;

use ureq::{Error, Timeout};

use super::Url;

/// Names the host only, since a path or a query can be a secret.
#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    /// Nothing was sent, so sending again cannot do anything twice.
    #[error("cannot reach {host}: {cause}")]
    NotSent { host: String, cause: String },
    #[error("{host} did not answer in time")]
    TimedOut { host: String },
    #[error("the exchange with {host} broke off: {cause}")]
    Broken { host: String, cause: String },
    #[error("the reply from {host} is larger than {limit} bytes")]
    TooLarge { host: String, limit: u64 },
}

impl HttpError {
    pub(super) fn of(url: &Url, error: Error) -> Self {
        let host = url.host();
        let not_sent = |cause: String| Self::NotSent { host: url.host(), cause };
        match error {
            Error::Http(_) | Error::BadUri(_) => not_sent("a header or the URL is not valid".to_owned()),
            Error::Timeout(Timeout::Resolve | Timeout::Connect)
            | Error::HostNotFound
            | Error::ConnectionFailed
            | Error::InvalidProxyUrl
            | Error::ConnectProxyFailed(_)
            | Error::Tls(_)
            | Error::Pem(_)
            | Error::Rustls(_) => not_sent(error.to_string()),
            Error::Io(cause) if precedes_sending(&cause) => not_sent(cause.to_string()),
            Error::Timeout(_) => Self::TimedOut { host },
            Error::Io(cause) => Self::Broken { host, cause: cause.to_string() },
            _ => Self::Broken { host, cause: error.to_string() },
        }
    }

    pub fn may_have_arrived(&self) -> bool {
        !matches!(self, Self::NotSent { .. })
    }
}

/// The resolver and the TLS handshake report through `io::Error`, with no kind of their own.
fn precedes_sending(error: &std::io::Error) -> bool {
    let text = error.to_string();
    error.kind() == ErrorKind::ConnectionRefused
        || text.starts_with("failed to lookup address")
        || text.starts_with("invalid peer certificate")
}
