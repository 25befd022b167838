//! A model provider on loopback. It refuses what the real one is documented to refuse, and a script plays the model.

use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::mock::{Answer, Mock, Received};

/// Each provider, and the prefix of its variables.
pub const PROVIDERS: [(&str, &str); 10] = [
    ("openai", "OPENAI"),
    ("anthropic", "ANTHROPIC"),
    ("gemini", "GEMINI"),
    ("groq", "GROQ"),
    ("deepseek", "DEEPSEEK"),
    ("xai", "XAI"),
    ("azure", "AZURE_OPENAI"),
    ("ollama", "OLLAMA"),
    ("9router", "NINE_ROUTER"),
    ("custom", "CUSTOM"),
];

/// A request that the provider accepted.
#[derive(Debug, Clone)]
pub struct Asked {
    pub model: String,
    pub system: String,
    pub user: String,
    /// Null where the schema is only in the system text.
    pub schema: Value,
}

/// What the model does.
pub enum Turn {
    Json(Value),
    Text(String),
    Refusal,
    /// Writes until its tokens run out.
    Truncated,
    /// An error in the provider's own envelope: the status, and a word such as `insufficient_quota`.
    Error(u16, &'static str),
    /// 429, with this many milliseconds to wait.
    Busy(u64),
    /// Such as a stall or a hang-up.
    Raw(Answer),
}

pub struct Provider {
    name: &'static str,
    pub mock: Mock,
    ledger: Arc<Mutex<Ledger>>,
}

#[derive(Default)]
struct Ledger {
    asked: Vec<Asked>,
    tokens: (u64, u64),
}

pub fn key(provider: &str) -> String {
    format!("mock-{}-{}", provider.chars().rev().collect::<String>(), "q7".repeat(8))
}

impl Provider {
    pub fn start(name: &'static str, script: impl Fn(&Asked) -> Turn + Send + Sync + 'static) -> Self {
        let ledger = Arc::<Mutex<Ledger>>::default();
        let books = ledger.clone();
        let mock = Mock::start(move |request| match admit(name, request) {
            Err(answer) => answer,
            Ok((asked, most_tokens)) => {
                books.lock().unwrap().asked.push(asked.clone());
                let prompt = (asked.system.len() + asked.user.len()) as u64 / 3;
                let (answer, (prompt, completion)) = play(name, script(&asked), prompt, most_tokens);
                let tokens = &mut books.lock().unwrap().tokens;
                *tokens = (tokens.0 + prompt, tokens.1 + completion);
                answer
            }
        });
        Self { name, mock, ledger }
    }

    pub fn url(&self) -> String {
        self.mock.url() + if ["anthropic", "azure"].contains(&self.name) { "" } else { "/v1" }
    }

    /// Sets the provider's own variables for its address and key. That does not choose it: `--model NAME:x` does.
    pub fn serve(&self, command: &mut Command) {
        let (_, prefix) = PROVIDERS.iter().find(|it| it.0 == self.name).unwrap();
        command
            .env(format!("{prefix}_BASE_URL"), self.url())
            .env(format!("{prefix}_API_KEY"), key(self.name));
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.ledger.lock().unwrap().asked.clone()
    }

    /// The tokens of prompts and of answers that it would bill.
    pub fn billed(&self) -> (u64, u64) {
        self.ledger.lock().unwrap().tokens
    }
}

fn error(provider: &str, status: u16, words: &str) -> Answer {
    let body = match provider {
        "anthropic" => json!({"type": "error", "error": {"type": words, "message": words}}),
        "gemini" => json!([{"error": {"code": status, "message": words, "status": "FAILED"}}]),
        _ => json!({"error": {"message": words, "type": words, "code": null}}),
    };
    Answer::json(status, &body)
}

/// The question and the cap on its answer, or else the reply.
fn admit(provider: &str, request: &Received) -> Result<(Asked, u64), Answer> {
    let (header, expected) = match provider {
        "anthropic" => ("x-api-key", key(provider)),
        "azure" => ("api-key", key(provider)),
        _ => ("authorization", format!("Bearer {}", key(provider))),
    };
    if provider != "ollama" && request.header(header) != Some(&expected) {
        let given = request.header(header).unwrap_or_default().trim_start_matches("Bearer ");
        return Err(error(provider, 401, &format!("Incorrect API key provided, {given}")));
    }
    if request.method == "GET" && request.path.ends_with("/models") {
        let folder = if provider == "gemini" { "models/" } else { "" };
        let models = ["small", "large"].map(|name| json!({"id": format!("{folder}{name}")}));
        return Err(Answer::json(200, &json!({"data": models})));
    }
    let body = request.json();
    let model = body["model"].as_str().unwrap().to_owned();
    let path = match provider {
        "anthropic" => "/v1/messages".to_owned(),
        "azure" => format!("/openai/deployments/{model}/chat/completions"),
        _ => "/v1/chat/completions".to_owned(),
    };
    if request.path != path || (provider == "azure" && !request.query.contains_key("api-version")) {
        return Err(error(provider, 404, "no such route"));
    }
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let (system, user, schema) = if provider == "anthropic" {
        (&body["system"], &body["messages"][0], &body["output_config"]["format"]["schema"])
    } else {
        (
            &body["messages"][0]["content"],
            &body["messages"][1],
            &body["response_format"]["json_schema"]["schema"],
        )
    };
    let asked = Asked { model, system: text(system), user: text(&user["content"]), schema: schema.clone() };
    if let Some(complaint) = complaint(provider, request, &body, &asked) {
        return Err(error(provider, 400, complaint));
    }
    Ok((asked, body["max_tokens"].as_u64().or(body["max_completion_tokens"].as_u64()).unwrap()))
}

/// A model called `reasoner` takes no temperature and no `max_tokens`; one called `legacy` takes no schema.
fn complaint(provider: &str, request: &Received, body: &Value, asked: &Asked) -> Option<&'static str> {
    let has = |field: &str| body.get(field).is_some();
    let (reasons, is_anthropic) = (asked.model == "reasoner", provider == "anthropic");
    let checks = [
        (is_anthropic && request.header("anthropic-version").is_none(), "anthropic-version is required"),
        (is_anthropic && has("response_format"), "extra inputs are not permitted"),
        (["anthropic", "ollama", "deepseek"].contains(&provider) && !has("max_tokens"), "no cap was given"),
        (reasons && has("temperature"), "'temperature' is not supported with this model"),
        (reasons && !is_anthropic && has("max_tokens"), "Use 'max_completion_tokens' instead"),
        (
            (provider == "deepseek" || asked.model == "legacy") && !asked.schema.is_null(),
            "this model does not support json_schema",
        ),
        (asked.schema.is_null() && !asked.system.contains("json"), "the prompt must contain the word"),
        (!is_portable(&asked.schema), "the shape is not strict"),
        (provider == "ollama" && asked.system.len() + asked.user.len() > 3 * 3072, "this would be cut"),
    ];
    checks.into_iter().find_map(|(applies, complaint)| applies.then_some(complaint))
}

fn is_portable(schema: &Value) -> bool {
    let Some(keywords) = schema.as_object() else { return true };
    let known =
        ["type", "enum", "anyOf", "properties", "required", "additionalProperties", "items", "description"];
    let properties = schema["properties"].as_object();
    let is_closed = properties.is_none_or(|it| {
        schema["additionalProperties"] == false && schema["required"] == json!(it.keys().collect::<Vec<_>>())
    });
    let mut inner = properties.into_iter().flat_map(|property| property.values()).chain([&schema["items"]]);
    keywords.keys().all(|it| known.contains(&it.as_str())) && is_closed && inner.all(is_portable)
}

/// The reply, and the tokens that it is billed.
fn play(provider: &str, turn: Turn, prompt: u64, most_tokens: u64) -> (Answer, (u64, u64)) {
    let (content, stop, anthropic_stop) = match turn {
        Turn::Json(json) => (Some(json.to_string()), "stop", "end_turn"),
        Turn::Text(text) => (Some(text), "stop", "end_turn"),
        Turn::Refusal => (None, "stop", "refusal"),
        Turn::Truncated => (Some("{\"".to_owned()), "length", "max_tokens"),
        Turn::Error(status, words) => {
            return (error(provider, status, words).header("Retry-After", 0), (0, 0));
        }
        Turn::Busy(wait) => {
            return (error(provider, 429, "slow down").header("retry-after-ms", wait), (0, 0));
        }
        // The work was done, and the answer was lost.
        Turn::Raw(answer) => return (answer, (prompt, most_tokens)),
    };
    let written = content.as_ref().map_or(1, |content| content.len() as u64 / 3).min(most_tokens);
    let completion = if stop == "length" { most_tokens } else { written };
    let body = if provider == "anthropic" {
        let usage =
            json!({"input_tokens": prompt - 5, "cache_read_input_tokens": 5, "output_tokens": completion});
        let blocks: Vec<_> = content.iter().map(|text| json!({"type": "text", "text": text})).collect();
        json!({"type": "message", "content": blocks, "stop_reason": anthropic_stop, "usage": usage})
    } else {
        // These count reasoning only in the total.
        let shown = if ["xai", "gemini"].contains(&provider) { completion / 2 } else { completion };
        let message = json!({"content": content, "refusal": content.is_none().then_some("I cannot help")});
        let usage =
            json!({"prompt_tokens": prompt, "completion_tokens": shown, "total_tokens": prompt + completion});
        json!({"choices": [{"message": message, "finish_reason": stop}], "usage": usage})
    };
    let keep_alive = if provider == "deepseek" { "\n\n" } else { "" };
    (Answer::bytes(200, format!("{keep_alive}{body}")), (prompt, completion))
}
