//! `sslmode` and `sslrootcert`, with the meanings that libpq gives them.
//!
//! Only the default differs. libpq's is `prefer`, which lets anyone on the way read the password and rewrite the
//! history. Hound's is `verify-full`, except for a server on this machine.

use std::env;
use std::fmt::Display;
use std::net::IpAddr;
use std::sync::Arc;

use postgres::Config;
use postgres::config::{Host, SslMode};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::store::Fault;

const SYSTEM: &str = "system";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// What the URL or the environment asks for.
pub struct Parameters {
    mode: Option<String>,
    roots: Option<String>,
}

pub struct Tls {
    mode: Mode,
    /// A PEM file, or `system`.
    roots: Option<String>,
    /// Nobody asked for this mode.
    is_default: bool,
}

impl Parameters {
    /// The URL without the two parameters, which the client does not know, and what they ask for.
    pub fn take_from(url: &str) -> (String, Self) {
        let (server, query) =
            url.rsplit_once('?').filter(|(_, query)| query.contains('=')).unwrap_or((url, ""));
        let (ours, others): (Vec<_>, Vec<_>) = query
            .split('&')
            .filter(|pair| !pair.is_empty())
            .partition(|pair| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert="));
        let setting = |name: &str, variable: &str| {
            let given = ours.iter().rev().find_map(|pair| pair.strip_prefix(name)).map(unescape);
            given.or_else(|| env::var(variable).ok()).filter(|value| !value.is_empty())
        };
        let url =
            if others.is_empty() { server.to_owned() } else { format!("{server}?{}", others.join("&")) };
        (
            url,
            Self { mode: setting("sslmode=", "PGSSLMODE"), roots: setting("sslrootcert=", "PGSSLROOTCERT") },
        )
    }

    pub fn resolve(self, server: &Config) -> Result<Tls, Fault> {
        let mode = match (self.mode.as_deref(), self.roots.as_deref()) {
            (None | Some("verify-full"), Some(SYSTEM)) | (Some("verify-full"), _) => Mode::VerifyFull,
            (_, Some(SYSTEM)) => return Err(unusable("sslrootcert=system needs sslmode=verify-full")),
            (None, _) if !is_on_this_machine(server) => Mode::VerifyFull,
            (Some("disable"), _) => Mode::Disable,
            (None | Some("allow" | "prefer"), _) => Mode::Prefer,
            (Some("require"), _) => Mode::Require,
            (Some("verify-ca"), _) => Mode::VerifyCa,
            _ => {
                return Err(unusable(
                    "sslmode must be disable, allow, prefer, require, verify-ca or verify-full",
                ));
            }
        };
        Ok(Tls { mode, roots: self.roots, is_default: self.mode.is_none() })
    }
}

/// A URL may list several hosts, and `hostaddr` may send a host's connection elsewhere.
fn is_on_this_machine(server: &Config) -> bool {
    let is_loopback = |address: &IpAddr| address.to_canonical().is_loopback();
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|address| is_loopback(&address))
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    server.get_hosts().iter().all(is_local) && server.get_hostaddrs().iter().all(is_loopback)
}

impl Tls {
    /// What to add to the message of a failed connection, for a user who did not choose the mode.
    pub fn advice(&self, error: &postgres::Error) -> &'static str {
        // The client has no type for this kind of error.
        let is_about_tls = error.to_string().contains("TLS");
        if self.is_default && self.mode == Mode::VerifyFull && is_about_tls {
            "; a server on another machine needs verified TLS: name its authority's certificate with \
             `sslrootcert=FILE` in the URL, or choose another `sslmode`"
        } else {
            ""
        }
    }

    pub fn mode(&self) -> SslMode {
        match self.mode {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        }
    }

    pub fn connector(&self) -> Result<MakeRustlsConnect, Fault> {
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let (issuers, check_name) = (self.issuers(&provider)?, self.mode == Mode::VerifyFull);
        let verifier = Arc::new(Verifier { issuers, check_name, provider: provider.clone() });
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(unusable)?.dangerous().with_custom_certificate_verifier(verifier);
        Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
    }

    /// Whom the server's certificate must come from; `None` takes any.
    fn issuers(&self, provider: &Arc<CryptoProvider>) -> Result<Option<Arc<dyn ServerCertVerifier>>, Fault> {
        let usual = || {
            let file = env::home_dir()?.join(".postgresql").join("root.crt");
            file.is_file().then(|| file.display().to_string())
        };
        match (self.mode, self.roots.clone().or_else(usual).filter(|roots| roots != SYSTEM)) {
            (Mode::Disable, _) | (Mode::Prefer | Mode::Require, None) => Ok(None),
            // Anyone can get a certificate from a public authority, so only its name would prove anything.
            (Mode::VerifyCa, None) => Err(unusable("sslmode=verify-ca needs sslrootcert")),
            (Mode::VerifyFull, None) => Ok(Some(Arc::new(
                rustls_platform_verifier::Verifier::new(provider.clone()).map_err(unusable)?,
            ))),
            (_, Some(file)) => {
                let bad = |error: &dyn Display| unusable(format_args!("sslrootcert {file}: {error}"));
                let mut roots = RootCertStore::empty();
                for certificate in CertificateDer::pem_file_iter(&file).map_err(|error| bad(&error))? {
                    roots.add(certificate.map_err(|error| bad(&error))?).map_err(|error| bad(&error))?;
                }
                let builder = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
                Ok(Some(builder.build().map_err(|error| bad(&error))?))
            }
        }
    }
}

fn unusable(why: impl Display) -> Fault {
    Fault::Unusable(why.to_string())
}

fn unescape(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[derive(Debug)]
struct Verifier {
    issuers: Option<Arc<dyn ServerCertVerifier>>,
    check_name: bool,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(issuers) = &self.issuers else { return Ok(ServerCertVerified::assertion()) };
        match issuers.verify_server_cert(certificate, chain, name, ocsp, now) {
            // The name is checked last, after the chain.
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if !self.check_name => Ok(ServerCertVerified::assertion()),
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signed,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signed,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
