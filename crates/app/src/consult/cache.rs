//! The store's answers, for one model in one project.

use std::env;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use hound_context::git::checkout_around;
use hound_history::store::{Access, Store, StoreError};
use hound_model::Report;
use hound_redact::Redacted;
use hound_util::sync::lock;
use sha2::{Digest, Sha256};

use crate::history::State;
use crate::llm::Model;
use crate::llm::opinion::{Prompt, Reply};

pub struct Cache {
    state: State,
    /// The project, the model and its settings.
    scope: String,
    /// Opened at the first use. After one error, it is left alone.
    store: Mutex<Option<Result<Store, StoreError>>>,
}

impl Cache {
    pub fn new(state: State, model: &Model, repo_dir: Option<&Path>) -> Self {
        let (id, host) = (model.id(), model.endpoint.url.host());
        let scope = format!("{}\n{id}\n{host}\n{:?}", project(repo_dir), model.temperature);
        Self { state, scope, store: Mutex::default() }
    }

    /// What redaction and `source.send_to_llm` let through shows in the prompt's essence.
    pub fn id(&self, report: &Report, prompt: &Prompt) -> String {
        let (incident, class) = (&report.triage.dedup_key, report.meta.trust.source_class);
        let text =
            format!("{}\n{incident}\n{class}\n{}\n{}", self.scope, report.triage.verdict, prompt.essence());
        hex::encode(Sha256::digest(text))
    }

    pub fn get(&self, id: &str) -> Option<Reply> {
        hound_util::json::parse(&self.with_store(|store| store.answer(id))??).ok()
    }

    pub fn put(&self, id: &str, report: &Report, reply: &Redacted<Reply>) {
        self.with_store(|store| store.keep_answer(id, &report.triage.dedup_key, reply));
    }

    pub fn error(self) -> Option<StoreError> {
        self.store.into_inner().unwrap_or_else(PoisonError::into_inner)?.err()
    }

    fn with_store<T>(&self, work: impl FnOnce(&Store) -> Result<T, StoreError>) -> Option<T> {
        let mut slot = lock(&self.store);
        let store = slot.get_or_insert_with(|| self.state.open(Access::Write)).as_ref().ok()?;
        work(store).map_err(|error| *slot = Some(Err(error))).ok()
    }
}

/// The repository's name in CI, or else where its checkout is.
fn project(repo_dir: Option<&Path>) -> String {
    let named = ["GITHUB_REPOSITORY", "CI_PROJECT_PATH"].into_iter().find_map(|name| env::var(name).ok());
    named.filter(|name| !name.is_empty()).unwrap_or_else(|| {
        let start = repo_dir.unwrap_or(Path::new(".")).canonicalize().unwrap_or_default();
        checkout_around(&start).unwrap_or(start).display().to_string()
    })
}
