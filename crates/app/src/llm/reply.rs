//! What each provider's replies mean.

use hound_context::http::{HttpError, Reply};
use serde_json::Value;

use super::provider::Api;
use super::settings::Endpoint;
use super::{Failure, Reason};

/// More is a broken server, not a bill.
const MOST_TOKENS: u64 = 100_000_000;

/// A request that gave no answer.
pub struct Setback {
    pub failure: Failure,
    /// The same request may well succeed later.
    pub is_passing: bool,
    pub may_be_billed: bool,
}

impl From<HttpError> for Setback {
    fn from(error: HttpError) -> Self {
        // Waiting out a second timeout would hold up CI for minutes.
        let (reason, is_passing) = match error {
            HttpError::NotSent { .. } | HttpError::Broken { .. } => (Reason::ProviderUnavailable, true),
            HttpError::TimedOut { .. } => (Reason::Timeout, false),
            HttpError::TooLarge { .. } => (Reason::InvalidResponse, false),
        };
        let failure = Failure::new(reason, error.to_string());
        Self { failure, is_passing, may_be_billed: error.may_have_arrived() }
    }
}

/// The reply as text. Some servers repeat the key in their errors.
pub fn text(endpoint: &Endpoint, reply: &Reply) -> String {
    match endpoint.key.to_mask() {
        Some(key) => reply.text().replace(key, "[key]"),
        None => reply.text(),
    }
}

/// Reads a reply that is not a success.
pub fn setback(status: u16, text: &str) -> Setback {
    let body: Value = serde_json::from_str(text).unwrap_or_default();
    // Gemini wraps its error in an array.
    let body = body.get(0).unwrap_or(&body);
    let message =
        [&body["error"]["message"], &body["error"], &body["message"]].into_iter().find_map(Value::as_str);
    let words = text.to_lowercase();
    let says = |any: &[&str]| any.iter().any(|word| words.contains(word));
    let no_credit = ["insufficient_quota", "credit_balance", "credit balance", "usage limit", "spend limit"];
    let too_long =
        ["context_length", "context length", "context_size", "context window", "prompt is too long"];
    let reason = match status {
        402 => Reason::QuotaExhausted,
        400 | 403 | 429 if says(&no_credit) => Reason::QuotaExhausted,
        401 | 403 => Reason::Authentication,
        400 if says(&["api key", "api_key"]) => Reason::Authentication,
        404 => Reason::ModelNotFound,
        400 if says(&["model_not_found", "model not exist", "model_decommissioned"]) => Reason::ModelNotFound,
        413 => Reason::PromptTooLong,
        400 if says(&too_long) => Reason::PromptTooLong,
        400 if says(&["content_filter"]) => Reason::Refused,
        400 if says(&["json_validate_failed"]) => Reason::InvalidResponse,
        429 => Reason::RateLimited,
        408 | 409 | 500.. => Reason::ProviderUnavailable,
        _ => Reason::ProviderError,
    };
    Setback {
        failure: Failure::new(reason, format!("HTTP {status}: {}", message.unwrap_or(text.trim()))),
        is_passing: matches!(reason, Reason::RateLimited | Reason::ProviderUnavailable),
        // A gateway can fail after the model has done its work.
        may_be_billed: reason == Reason::InvalidResponse
            || matches!(status, 408 | 500..=502 | 504..=528 | 530..),
    }
}

/// The tokens of the prompt and of the answer, if the reply counts them.
pub fn tokens(api: Api, body: &Value) -> Option<(u64, u64)> {
    let count = |name: &str| body["usage"][name].as_u64().filter(|&count| count <= MOST_TOKENS);
    let (prompt, completion) = if api == Api::Anthropic {
        let cached = ["cache_creation_input_tokens", "cache_read_input_tokens"].map(count);
        (count("input_tokens")? + cached.into_iter().flatten().sum::<u64>(), count("output_tokens")?)
    } else {
        // Some count reasoning only in the total.
        let prompt = count("prompt_tokens")?;
        (prompt, count("completion_tokens")?.max(count("total_tokens").unwrap_or(0).saturating_sub(prompt)))
    };
    // Proxies that do not count say 0.
    (prompt > 0).then_some((prompt, completion))
}

/// The JSON that the model wrote.
pub fn answer(api: Api, body: &Value) -> Result<Value, Failure> {
    let (message, stop) = match api {
        Api::Anthropic => (body, &body["stop_reason"]),
        _ => (&body["choices"][0]["message"], &body["choices"][0]["finish_reason"]),
    };
    let refused = message["refusal"].as_str().is_some_and(|it| !it.is_empty());
    let fail = |reason, detail: &str| Err(Failure::new(reason, detail));
    let stop = stop.as_str().unwrap_or_default();
    if refused || ["refusal", "content_filter"].contains(&stop) {
        return fail(Reason::Refused, "the model declined to answer");
    }
    match (stop, body["error"]["message"].as_str()) {
        ("length" | "max_tokens", _) => {
            return fail(Reason::Truncated, "the answer was cut at llm.max_tokens");
        }
        ("model_context_window_exceeded", _) => {
            return fail(Reason::Truncated, "the model's context is full");
        }
        (_, Some(error)) => return fail(Reason::ProviderError, error),
        _ => {}
    }
    let content = match &message["content"] {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    if content.trim().is_empty() {
        return fail(Reason::InvalidResponse, "the reply holds no answer");
    }
    embedded_json(&content).map_or_else(|| fail(Reason::InvalidResponse, "the answer is not JSON"), Ok)
}

/// A model that no schema holds may think aloud first, or put a code fence around its answer.
fn embedded_json(content: &str) -> Option<Value> {
    serde_json::from_str(content).ok().or_else(|| {
        let after_thinking = content.split_once("</think>").map_or(content, |(_, rest)| rest);
        let start = after_thinking.find('{')?;
        serde_json::Deserializer::from_str(&after_thinking[start..]).into_iter().next()?.ok()
    })
}
