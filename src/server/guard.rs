//! What every request goes through: its id, the token, the rate limit, the error's body, the log and the metrics.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::{
    AUTHORIZATION, CACHE_CONTROL, CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use hound_app::render;
use hound_util::sync::lock;
use serde_json::json;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::error::{ApiError, Code};
use super::{Level, Server, new_id, routes};

const REQUEST_ID: &str = "x-request-id";
const PROBES: [&str; 2] = ["/health", "/ready"];
const WINDOW: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct RequestId(pub String);

pub async fn guard(State(server): State<Arc<Server>>, mut request: Request, next: Next) -> Response {
    let start = Instant::now();
    let id = given_id(request.headers()).map_or_else(new_id, |id| server.log.redact(id));
    // Neither comes from the client as it is, so they are few, and hold no secret.
    let route = routes::pattern(request.uri().path());
    let method =
        ["GET", "HEAD", "POST", "DELETE"].into_iter().find(|it| request.method() == *it).unwrap_or("other");
    request.extensions_mut().insert(RequestId(id.clone()));
    let (request, is_unread) = watch_body(request);
    let mut response = match admit(&server, request.headers(), route) {
        Ok(()) => next.run(request).await,
        Err(error) => error.into_response(),
    };
    let error = response.extensions_mut().remove::<ApiError>();
    error.iter().for_each(|error| describe(error, &id, &server, &mut response));
    let headers = response.headers_mut();
    HeaderValue::from_str(&id).into_iter().for_each(|id| _ = headers.insert(REQUEST_ID, id));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // The rest of the body is in the way of the next request, and a client that is not told would send one.
    if is_unread.load(Ordering::Relaxed) {
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
    }

    let status = response.status().as_u16();
    server.metrics.count_request(method, route, status);
    let level = match status {
        500.. => Level::Error,
        401 | 429 => Level::Warning,
        200 if PROBES.contains(&route) || route == "/metrics" => Level::Debug,
        _ => Level::Info,
    };
    let fields = json!({
        "request_id": id, "method": method, "route": route, "status": status,
        "code": error.map(|error| error.code), "duration_ms": start.elapsed().as_millis() as u64,
    });
    server.log.write(level, "request", fields);
    response
}

/// The flag is set until the body has been read to its end.
fn watch_body(request: Request) -> (Request, Arc<AtomicBool>) {
    let is_unread = Arc::new(AtomicBool::new(!request.body().is_end_stream()));
    let flag = Arc::clone(&is_unread);
    let end = stream::poll_fn(move |_| {
        flag.store(false, Ordering::Relaxed);
        Poll::Ready(None)
    });
    (request.map(|body| Body::from_stream(body.into_data_stream().chain(end))), is_unread)
}

/// A proxy's id, so that its log and this one can be joined.
fn given_id(headers: &HeaderMap) -> Option<&str> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    headers
        .get(REQUEST_ID)?
        .to_str()
        .ok()
        .filter(|id| (1..=128).contains(&id.len()) && id.bytes().all(is_plain))
}

fn admit(server: &Server, headers: &HeaderMap, route: &str) -> Result<(), ApiError> {
    if PROBES.contains(&route) {
        return Ok(());
    }
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token =
        given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |given| given.1.trim());
    // Hashed first, so that the time taken does not tell the token's length either.
    if !bool::from(Sha256::digest(token)[..].ct_eq(&Sha256::digest(&server.settings.token)[..])) {
        return Err(Code::Unauthorized.because("this needs `Authorization: Bearer` with the server's token"));
    }
    // An overloaded server is the one whose metrics are wanted.
    if route == "/metrics" { Ok(()) } else { count_against_rate(server) }
}

fn count_against_rate(server: &Server) -> Result<(), ApiError> {
    let (mut recent, limit) = (lock(&server.recent), server.settings.rate_limit);
    while recent.pop_front_if(|time| time.elapsed() >= WINDOW).is_some() {}
    if let Some(oldest) = recent.front().filter(|_| recent.len() >= limit as usize) {
        let error =
            Code::RateLimited.because(format!("the server takes {limit} requests a minute (--rate-limit)"));
        return Err(ApiError {
            retry_after: Some(WINDOW.saturating_sub(oldest.elapsed()).as_secs() + 1),
            ..error
        });
    }
    recent.push_back(Instant::now());
    Ok(())
}

fn describe(error: &ApiError, id: &str, server: &Server, response: &mut Response) {
    let body = json!({
        "error": server.log.redact(&error.message), "code": error.code,
        "request_id": id, "retryable": error.retry_after.is_some(),
    });
    *response.body_mut() = render::json(&body).into();
    let headers = response.headers_mut();
    headers.remove(CONTENT_LENGTH);
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.extend(error.retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
    if error.code == Code::Unauthorized {
        headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
}
