//! Why a delivery did not end well.

use hound_context::forge::{ForgeError, SettingsError};
use hound_history::store::StoreError;

pub(super) type Result<T, E = DeliveryError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum DeliveryError {
    /// Never quotes a value, which may be a misplaced secret.
    #[error("{0}")]
    Settings(String),
    #[error(transparent)]
    Service(#[from] ForgeError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{cause}; it may have arrived, so {next}")]
    Lost { cause: ForgeError, next: &'static str },
    #[error("an earlier attempt may have arrived, so {next}")]
    StillUnknown { next: &'static str },
    #[error("{id} has no transition to {wanted}")]
    NoTransition { id: String, wanted: &'static str },
    #[error("not tried, after {0} errors in a row")]
    NotTried(usize),
}

impl From<SettingsError> for DeliveryError {
    fn from(error: SettingsError) -> Self {
        Self::Settings(error.to_string())
    }
}
