//! Redacts Hound's own messages, which may quote an argument, a file's name or the value that a parser refused.

use std::env;
use std::sync::{Mutex, PoisonError};

use super::find::{self, kind};
use super::{Context, Policy, Redactor, SHORTEST_CREDENTIAL};

/// A message can be printed from anywhere, a panic's too, so this belongs to the process.
static CONFIGURED: Mutex<Option<Policy>> = Mutex::new(None);

impl Redactor {
    /// Addresses stay, since a complaint must say which host or file is meant.
    pub fn complaint(text: &str) -> String {
        let configured = CONFIGURED.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let policy = configured.unwrap_or_else(Policy::of_environment).with_values(secret_arguments());
        let mut redactor = Self::new(&policy.secrets_only());
        let spans = redactor.spans(text.as_bytes(), &mut Context::default());
        redactor.replace_in_str(text, &spans)
    }

    /// Gives later complaints the patterns and credentials of the configuration.
    pub fn use_for_complaints(policy: Policy) {
        *CONFIGURED.lock().unwrap_or_else(PoisonError::into_inner) = Some(policy);
    }
}

/// The secrets on this process's command line. A message may quote one without the flag that gives it away.
fn secret_arguments() -> Vec<String> {
    let arguments: Vec<_> = env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let list = serde_json::Value::from(arguments).to_string();
    let mut spans = Vec::new();
    find::in_plain_text(list.as_bytes(), &mut spans);
    spans.retain(|span| !kind::is_address(span.kind) && span.range.len() >= SHORTEST_CREDENTIAL);
    let unquoted = |text: &str| serde_json::from_str(&format!("\"{text}\"")).ok();
    spans.into_iter().filter_map(|span| unquoted(list.get(span.range)?)).collect()
}
