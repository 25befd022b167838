//! Why a model gave no answer.

use hound_redact::{Policy, Redacted, Redactor};

use super::Spent;
use crate::render::escape;

const DETAIL_CHARS: usize = 300;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    BudgetExhausted,
    /// The daily cap cannot be checked, so nothing is sent.
    StateUnavailable,
    Authentication,
    /// The account has no credit left.
    QuotaExhausted,
    ModelNotFound,
    RateLimited,
    ProviderUnavailable,
    Timeout,
    PromptTooLong,
    Refused,
    Truncated,
    /// Not JSON, or not of the schema.
    InvalidResponse,
    /// Well formed, but the evidence bears out none of it.
    UnsupportedClaims,
    ProviderError,
}

impl Reason {
    /// A report's `fallback_reason`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::BudgetExhausted => "budget_exhausted",
            Self::StateUnavailable => "state_unavailable",
            Self::Authentication => "authentication",
            Self::QuotaExhausted => "quota_exhausted",
            Self::ModelNotFound => "model_not_found",
            Self::RateLimited => "rate_limited",
            Self::ProviderUnavailable => "provider_unavailable",
            Self::Timeout => "timeout",
            Self::PromptTooLong => "prompt_too_long",
            Self::Refused => "refused",
            Self::Truncated => "truncated",
            Self::InvalidResponse => "invalid_response",
            Self::UnsupportedClaims => "unsupported_claims",
            Self::ProviderError => "provider_error",
        }
    }
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{}: {detail}", reason.as_str())]
pub struct Failure {
    pub reason: Reason,
    /// One short line. It may quote the provider.
    pub detail: Redacted,
    /// A failure can cost as much as an answer.
    pub spent: Spent,
}

impl Failure {
    pub fn new(reason: Reason, detail: impl AsRef<str>) -> Self {
        let detail = Redactor::new(&Policy::of_environment()).text(detail.as_ref());
        let detail = detail.map(|text| escape::clip(&escape::line(text), DETAIL_CHARS).into_owned());
        Self { reason, detail, spent: Spent::default() }
    }
}
