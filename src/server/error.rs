//! Why a request is refused.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hound_history::store::{Fault, StoreError};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidRequest,
    InvalidInput,
    InvalidIdempotencyKey,
    UnsupportedQuery,
    Unauthorized,
    NotFound,
    LogNotFound,
    JobNotFound,
    ReportNotFound,
    MethodNotAllowed,
    RequestTimeout,
    IdempotencyKeyReused,
    JobNotCancelable,
    ReportNotReady,
    ArtifactTooLarge,
    QueueFull,
    RateLimited,
    InternalError,
    PersistenceUnavailable,
    StorageError,
    ServerShuttingDown,
}

#[derive(Debug, Clone)]
pub struct ApiError {
    pub code: Code,
    pub message: String,
    /// In seconds; `None` if the same request would fail again.
    pub retry_after: Option<u64>,
}

impl Code {
    pub fn because(self, message: impl ToString) -> ApiError {
        let passes = matches!(self.status().as_u16(), 408 | 429 | 503) || self == Self::ReportNotReady;
        ApiError { code: self, message: message.to_string(), retry_after: passes.then_some(1) }
    }

    fn status(self) -> StatusCode {
        use Code::*;
        match self {
            InvalidRequest | InvalidInput | InvalidIdempotencyKey | UnsupportedQuery => {
                StatusCode::BAD_REQUEST
            }
            Unauthorized => StatusCode::UNAUTHORIZED,
            NotFound | LogNotFound | JobNotFound | ReportNotFound => StatusCode::NOT_FOUND,
            MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            RequestTimeout => StatusCode::REQUEST_TIMEOUT,
            IdempotencyKeyReused | JobNotCancelable | ReportNotReady => StatusCode::CONFLICT,
            ArtifactTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            QueueFull | RateLimited => StatusCode::TOO_MANY_REQUESTS,
            InternalError => StatusCode::INTERNAL_SERVER_ERROR,
            PersistenceUnavailable | StorageError | ServerShuttingDown => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

/// The guard writes the body, since it knows the request's id.
impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.code.status(), axum::Extension(self)).into_response()
    }
}

/// The details are for the server's log.
impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        match error.fault {
            Fault::Locked | Fault::Unreachable(_) => {
                Code::PersistenceUnavailable.because("the store does not answer")
            }
            _ => Code::StorageError.because("the store refused; the server's log says why"),
        }
    }
}

impl From<tokio::task::JoinError> for ApiError {
    fn from(_: tokio::task::JoinError) -> Self {
        Code::InternalError.because("this request hit a bug in Hound; please report it")
    }
}
