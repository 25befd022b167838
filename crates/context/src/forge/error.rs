//! Why a request to a forge failed, and whether it may have changed anything.

use std::time::Duration;

use hound_redact::Redacted;
use serde_json::Value;

use super::SettingsError;
use crate::http::{HttpError, Reply};

#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Http(#[from] HttpError),
    /// Any status but success and a rate limit.
    #[error("{host} answered {status}{said}")]
    Status { host: String, status: u16, said: Redacted },
    #[error("{host} limits the rate of requests; try again in {} s", wait.as_secs())]
    RateLimited { host: String, wait: Duration },
    /// A success that cannot be used.
    #[error("the reply from {host} {fault}")]
    Unusable { host: String, fault: String },
}

/// What a failed request did at the other end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It never left.
    NotSent,
    /// It arrived, and was not carried out.
    Refused,
    /// Look before sending it again.
    MayHaveHappened,
}

impl ForgeError {
    pub fn effect(&self) -> Effect {
        match self {
            Self::Settings(_) => Effect::NotSent,
            Self::Http(error) if !error.may_have_arrived() => Effect::NotSent,
            Self::Status { status: 300..=407 | 409..=498, .. } | Self::RateLimited { .. } => Effect::Refused,
            Self::Http(_) | Self::Status { .. } | Self::Unusable { .. } => Effect::MayHaveHappened,
        }
    }

    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Status { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// Whether the same request may well succeed in a moment.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Http(error) => !matches!(error, HttpError::TooLarge { .. }),
            Self::Status { status, .. } => matches!(status, 408 | 500 | 502..=504),
            _ => false,
        }
    }
}

/// The service's own words in an error's body. GitLab gives an object for a failed validation.
pub(super) fn message(reply: &Reply) -> Option<String> {
    let body: Value = reply.json().ok()?;
    let said = ["message", "error_description", "error"].into_iter().find_map(|name| body.get(name))?;
    let said = said.as_str().map_or_else(|| said.to_string(), str::to_owned);
    Some(body.get("errors").map_or_else(|| said.clone(), |details| format!("{said} {details}")))
}
