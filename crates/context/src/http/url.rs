//! An address that Hound may send to.

use std::net::IpAddr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::Uri;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// HTTPS, or HTTP on loopback or for an internal service. Not `Display`: a webhook's path is a secret.
#[derive(Clone, PartialEq, Eq)]
pub struct Url(Uri);

/// Never quotes the URL.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    #[error("is not a URL such as https://example.com")]
    Malformed,
    #[error("must start with https://, unless it is on loopback")]
    Insecure,
    #[error("must not hold a user name or a password")]
    Credentials,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self, UrlError> {
        Self::parse_with(text, Self::is_loopback)
    }

    /// For a service that the user runs: inside a cluster or a private network, it may speak plain HTTP.
    pub fn parse_internal(text: &str) -> Result<Self, UrlError> {
        Self::parse_with(text, |url| url.is_loopback() || url.is_internal())
    }

    fn parse_with(text: &str, may_be_plain: fn(&Self) -> bool) -> Result<Self, UrlError> {
        let uri: Uri = text.trim().parse().map_err(|_| UrlError::Malformed)?;
        if uri.authority().ok_or(UrlError::Malformed)?.as_str().contains('@') {
            return Err(UrlError::Credentials);
        }
        let url = Self(uri);
        match url.0.scheme_str() {
            Some("https") => Ok(url),
            Some("http") if may_be_plain(&url) => Ok(url),
            Some(_) => Err(UrlError::Insecure),
            None => Err(UrlError::Malformed),
        }
    }

    /// Appends `/path?query`, whose variable parts have been through [`encode`]. The host cannot change.
    pub fn join(&self, path: &str) -> Result<Self, UrlError> {
        let (scheme, base) = (self.0.scheme_str().unwrap_or_default(), self.0.path().trim_end_matches('/'));
        Self::parse_with(
            &format!("{scheme}://{}{base}/{}", self.host(), path.trim_start_matches('/')),
            |_| true,
        )
    }

    /// With the port, if the URL names one.
    pub fn host(&self) -> String {
        self.0.authority().map(|authority| authority.as_str().to_ascii_lowercase()).unwrap_or_default()
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.0.host().unwrap_or_default();
        host.eq_ignore_ascii_case("localhost")
            || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    /// `tempo`, `tempo.monitoring:3200`, `tempo.monitoring.svc`, or a private address.
    fn is_internal(&self) -> bool {
        let host = self
            .0
            .host()
            .unwrap_or_default()
            .trim_matches(['[', ']'])
            .trim_end_matches('.')
            .to_ascii_lowercase();
        match host.parse() {
            Ok(IpAddr::V4(address)) => address.is_private(),
            Ok(IpAddr::V6(address)) => address.is_unique_local(),
            Err(_) => match host.split('.').collect::<Vec<_>>()[..] {
                [_] | [.., "svc" | "local" | "internal"] => true,
                // A service and its namespace. Few namespaces are as short as a public domain's ending.
                [_, namespace] => namespace.len() > 3 && self.0.port().is_some(),
                _ => false,
            },
        }
    }

    pub fn uri(&self) -> &Uri {
        &self.0
    }
}

/// Makes text safe as one path segment or one query value.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_only() {
        for good in ["https://example.com", "http://127.0.0.1:8/x", "http://[::1]:8", "http://LOCALHOST"] {
            assert!(Url::parse(good).is_ok(), "{good}");
        }
        for (bad, error) in [
            ("http://example.com", UrlError::Insecure),
            ("http://localhost.example.com", UrlError::Insecure),
            ("http://127.0.0.1@example.com", UrlError::Credentials),
            ("ftp://localhost", UrlError::Insecure),
            ("example.com", UrlError::Malformed),
            ("", UrlError::Malformed),
        ] {
            assert_eq!(Url::parse(bad).err(), Some(error), "{bad}");
        }
    }

    #[test]
    fn a_service_inside_the_cluster_may_have_plain_http() {
        for host in ["tempo", "tempo.monitoring:3200", "tempo.monitoring.svc.cluster.local", "10.0.3.7:9090"]
        {
            assert!(Url::parse_internal(&format!("http://{host}")).is_ok(), "{host}");
        }
        for host in ["example.com", "example.com:3200", "tempo.svc.example.com", "203.0.113.7"] {
            assert_eq!(
                Url::parse_internal(&format!("http://{host}")).err(),
                Some(UrlError::Insecure),
                "{host}"
            );
        }
    }

    #[test]
    fn joining_keeps_the_host_and_the_base_path() {
        let base = Url::parse("https://example.com/api/v4/").unwrap();
        let url = base.join(&format!("//projects/{}?page=2", encode("shop/cart #1"))).unwrap();
        assert_eq!(url.uri(), "https://example.com/api/v4/projects/shop%2Fcart%20%231?page=2");
    }
}
