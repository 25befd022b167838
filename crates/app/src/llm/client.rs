//! Asks one model, within a budget.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use hound_context::http;
use hound_redact::Redacted;
use hound_util::sync::lock;
use serde_json::{Value, json};

use super::reply::{self, Setback};
use super::request::{self, Form};
use super::{Budget, Failure, Model, Reason, SettingsError, Spent, Usd, schema};

/// What a provider may add to a prompt: a chat template, and its own words on the schema.
const ADDED_TOKENS: u64 = 1000;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// A provider that asks for a longer wait is given up on.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// After this many questions in a row that could not reach the model, no more are sent.
const OUTAGES: u32 = 5;

#[derive(Clone, Copy)]
pub struct Question<'a> {
    /// Names the schema: letters, digits and `_`.
    pub name: &'a str,
    /// Hound's own words, with no text from an input.
    pub system: &'a str,
    pub user: &'a Redacted,
    /// An object. See [`schema`].
    pub schema: &'a Value,
}

pub struct Answer {
    /// Fits the schema. It is untrusted text: redact it before it is shown or stored.
    pub json: Value,
    pub spent: Spent,
}

/// Safe to share between threads. It stops asking after a fault that would only repeat, such as a bad key,
/// so make one for each piece of work.
pub struct Client {
    model: Model,
    budget: Arc<Budget>,
    standing: Mutex<Standing>,
}

/// What earlier requests have taught.
struct Standing {
    form: Form,
    /// From `Retry-After`, which holds for every thread.
    not_before: Instant,
    outages: u32,
    given_up: Option<Failure>,
}

/// What to do after a request that gave no answer.
enum Next {
    Stop(Failure),
    Retry(Failure, Option<Duration>),
    /// The form has changed.
    Resend,
}

impl Client {
    pub fn new(model: Model, budget: Arc<Budget>) -> Result<Self, SettingsError> {
        if model.price.is_none() && budget.limits().cost.or(budget.limits().daily_cost).is_some() {
            return Err(SettingsError::NoPrice(model.id()));
        }
        let standing =
            Standing { form: Form::of(&model), not_before: Instant::now(), outages: 0, given_up: None };
        Ok(Self { model, budget, standing: standing.into() })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Blocks until there is an answer or a failure. Each retry counts against the budget.
    pub fn ask(&self, question: &Question) -> Result<Answer, Failure> {
        let mut spent = Spent::default();
        let answer = self.persist(question, &mut spent);
        if spent.calls > 0 {
            self.learn(answer.as_ref().err());
        }
        answer.map(|json| Answer { json, spent }).map_err(|failure| Failure { spent, ..failure })
    }

    fn persist(&self, question: &Question, spent: &mut Spent) -> Result<Value, Failure> {
        let bytes = question.system.len() + question.user.len();
        if let Some(most) = self.model.prompt_bytes().filter(|&most| bytes > most) {
            let detail =
                format!("the prompt has {bytes} bytes, and llm.context_tokens leaves room for {most}");
            return Err(Failure::new(Reason::PromptTooLong, detail));
        }
        let endpoint = &self.model.endpoint;
        let request = endpoint.request("POST", endpoint.chat_url(&self.model.name)?)?;
        let mut retries = 0;
        loop {
            match self.attempt(&request, question, spent) {
                Ok(mut json) => {
                    let checked = schema::check(&mut json, question.schema, "the answer");
                    return checked.map(|()| json).map_err(|why| Failure::new(Reason::InvalidResponse, why));
                }
                Err(Next::Resend) => {}
                Err(Next::Retry(_, asked)) if retries < self.model.max_retries => {
                    thread::sleep(asked.unwrap_or_else(|| backoff(retries)));
                    retries += 1;
                }
                Err(Next::Retry(failure, _) | Next::Stop(failure)) => return Err(failure),
            }
        }
    }

    fn attempt(
        &self,
        request: &http::Request,
        question: &Question,
        spent: &mut Spent,
    ) -> Result<Value, Next> {
        let form = self.wait_for_turn().map_err(Next::Stop)?;
        let body = request::body(&self.model, form, question).to_string().into_bytes();
        // No token is shorter than a byte.
        let cost = |prompt, completion| self.model.price.map(|price| price.of(prompt, completion));
        let worst = cost(body.len() as u64 + ADDED_TOKENS, self.model.max_tokens).unwrap_or_default();
        let mut permit = self.budget.permit(worst).map_err(Next::Stop)?;
        // The wait for a slot may have been long.
        let outcome = match self.wait_for_turn() {
            Ok(_) => self.exchange(&request.clone().body("application/json", body), form, &mut permit.spent),
            Err(failure) => {
                permit.spent = Spent::default();
                Err(Next::Stop(failure))
            }
        };
        *spent += permit.spent;
        outcome
    }

    /// Corrects `spent`, which holds the worst case, by what the reply shows.
    fn exchange(&self, request: &http::Request, form: Form, spent: &mut Spent) -> Result<Value, Next> {
        let (setback, wait, adapted) = match request.send() {
            Err(error) => (Setback::from(error), None, None),
            Ok(reply) => {
                let text = reply::text(&self.model.endpoint, &reply);
                if reply.is_success() {
                    return self.read(&text, spent).map_err(Next::Stop);
                }
                let setback = reply::setback(reply.status, &text);
                let is_complaint = setback.failure.reason == Reason::ProviderError && reply.status >= 400;
                (setback, reply.retry_after(), form.adapted_to(&text).filter(|_| is_complaint))
            }
        };
        if !setback.may_be_billed {
            *spent = Spent { calls: 1, ..Spent::default() };
        }
        let mut standing = self.standing();
        if let Some(adapted) = adapted {
            if standing.form == form {
                standing.form = adapted;
            }
            return Err(Next::Resend);
        }
        let reason = setback.failure.reason;
        let too_long = setback.is_passing && wait.is_some_and(|wait| wait > LONGEST_WAIT);
        if too_long
            || matches!(reason, Reason::Authentication | Reason::QuotaExhausted | Reason::ModelNotFound)
        {
            standing.given_up = Some(setback.failure.clone());
        }
        if too_long || !setback.is_passing {
            return Err(Next::Stop(setback.failure));
        }
        standing.not_before = standing.not_before.max(Instant::now() + wait.unwrap_or_default());
        Err(Next::Retry(setback.failure, wait))
    }

    fn read(&self, text: &str, spent: &mut Spent) -> Result<Value, Failure> {
        let api = self.model.endpoint.provider.quirks.api;
        let body: Value = serde_json::from_str(text).map_err(|_| {
            Failure::new(Reason::InvalidResponse, "the reply is not JSON; is the base URL right?")
        })?;
        if let Some((prompt_tokens, completion_tokens)) = reply::tokens(api, &body) {
            let known = self.model.price.map(|price| price.of(prompt_tokens, completion_tokens));
            let (cost, unknown_cost_calls): (Usd, _) = (known.unwrap_or_default(), known.is_none().into());
            *spent = Spent {
                calls: 1,
                prompt_tokens,
                completion_tokens,
                cost,
                known_cost: cost,
                unknown_cost_calls,
            };
        }
        reply::answer(api, &body)
    }

    fn wait_for_turn(&self) -> Result<Form, Failure> {
        loop {
            let standing = self.standing();
            let wait = standing.not_before.saturating_duration_since(Instant::now());
            match &standing.given_up {
                Some(failure) => return Err(failure.clone()),
                None if wait.is_zero() => return Ok(standing.form),
                None => drop(standing),
            }
            thread::sleep(wait);
        }
    }

    fn learn(&self, failure: Option<&Failure>) {
        let mut standing = self.standing();
        let outage =
            failure.filter(|failure| matches!(failure.reason, Reason::ProviderUnavailable | Reason::Timeout));
        standing.outages = if outage.is_some() { standing.outages + 1 } else { 0 };
        if standing.outages == OUTAGES {
            standing.given_up = outage.cloned();
        }
    }

    fn standing(&self) -> MutexGuard<'_, Standing> {
        lock(&self.standing)
    }
}

/// The URL and the body that the client would send first; the key is in neither. Without one, just the messages.
pub fn preview(client: Option<&Client>, question: &Question) -> Value {
    let Some(Client { model, .. }) = client else {
        let messages = json!([{"role": "system", "content": question.system}, {"role": "user", "content": question.user}]);
        return json!({"url": null, "body": {"messages": messages}});
    };
    let url = model.endpoint.chat_url(&model.name).ok().map(|url| url.uri().to_string());
    json!({"url": url, "body": request::body(model, Form::of(model), question)})
}

/// Doubles each time, less up to half at random, so that jobs that failed together do not retry together.
fn backoff(retries: u32) -> Duration {
    let jitter = (RandomState::new().hash_one(retries) % 500) as f64 / 1000.0;
    (FIRST_BACKOFF * 2u32.pow(retries)).min(LONGEST_BACKOFF).mul_f64(1.0 - jitter)
}
