//! Gets a second opinion on each incident: reviewed feedback comes first, then the cache, then the model.

mod cache;
mod routing;

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;

use anyhow::{bail, ensure};
use hound_context::config::Config;
use hound_model::{LlmCall, LlmStatus, Report, SCHEMA_VERSION, Trust};
use hound_redact::{Policy, Redacted, Redactor};
use serde_json::{Value, json};

use crate::llm::opinion::{self, Checked, Prompt, Reply};
use crate::llm::{self, Choice, Client, Failure, Reason, Settings, SettingsError, Spent};
use crate::pipeline::Request;
use crate::pipeline::gather::in_parallel;
use crate::render::{self, Run, count};
use crate::runs::run_directories;
use crate::trust::TrustPolicy;
use cache::Cache;
use routing::Routing;

/// The `fallback_reason` of a run whose request was only written down.
const PREVIEW: &str = "preview";

pub struct SecondOpinions {
    /// Why no model can be asked, if none can.
    client: Result<Client, Failure>,
    cache: Option<Cache>,
    routing: Routing,
    /// For answers, and the reports that take them in. Nothing turns it off.
    strict: Policy,
    concurrency: usize,
    sends_source: bool,
    required: bool,
    previews: bool,
}

#[derive(Default)]
pub struct OpinionResults {
    pub spent: Spent,
    /// The text of `llm-preview.json`, by the run's id.
    pub previews: HashMap<String, String>,
    pub warnings: Vec<String>,
    /// The failures, when a model was required.
    pub errors: Vec<String>,
}

impl OpinionResults {
    /// Names each preview that was stored with its run, or says that there is none.
    pub fn previewed(&self, runs: &[Run]) -> Vec<String> {
        if self.previews.is_empty() {
            return vec!["there is no request to preview, since no model would be asked".to_owned()];
        }
        let previewed = runs.iter().filter(|run| self.previews.contains_key(&run.id));
        let files = previewed.filter_map(|run| run.file(run_directories::PREVIEW));
        files.map(|file| format!("the request to the model is in {file}, and was not sent")).collect()
    }
}

/// How one incident fared.
enum Finding {
    Excused(&'static str),
    Previewed(Value),
    /// `spent` is empty for an answer from the cache.
    Answered {
        reply: Redacted<Reply>,
        checked: Checked,
        spent: Spent,
    },
    Failed(Failure),
}

impl SecondOpinions {
    /// `None` when no model is to be asked. Adds the model's key to what `trust` masks.
    pub fn new(
        request: &Request,
        config: &Config,
        trust: &mut TrustPolicy,
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<Option<Self>> {
        let (previews, offline) = (request.llm_preview, request.llm.offline && !request.llm_preview);
        let choice = Choice { offline, ..request.llm.clone() };
        let settings = Settings::resolve(&choice, config);
        if !Trust::from(trust.source_class).llm {
            let was_wanted = previews || !matches!(settings, Ok(None));
            warnings.extend(
                was_wanted.then(|| "no model is asked, since the input comes from a fork".to_owned()),
            );
            return Ok(None);
        }
        if !previews && llm::lacks_provider(&choice, config) {
            warnings.push(
                "no model is asked, since no provider is named: set llm.provider or HOUND_API_PROVIDER"
                    .to_owned(),
            );
        }
        let required = !offline && !previews && (request.require_llm || llm::is_required(config));
        let model = match settings?.map(|settings| settings.models()) {
            None if required => bail!("a model is required, but no provider is named: add --provider NAME"),
            None if !previews => return Ok(None),
            None => Err(SettingsError::NoProvider("a whole request")),
            Some(Err(error @ SettingsError::NoModel(_))) => Err(error),
            Some(models) => {
                let mut models = models?;
                ensure!(models.len() == 1, "--model: a second opinion takes one model");
                Ok(models.remove(0))
            }
        };
        if let Some(error) = model.as_ref().err().filter(|_| previews) {
            warnings.push(format!("the preview has only the messages: {error}"));
        }
        let key = model.iter().filter_map(|model| model.endpoint.key.to_mask());
        let secrets: Vec<_> = key.chain(request.secrets.iter().map(String::as_str)).collect();
        trust.policy = trust.policy.clone().with_values(&secrets);
        let strict = config.redaction_policy()?.with_values(&secrets);
        let state = request.state.clone().filter(|_| config.flag("dedup.reuse") != Some(false));
        let repo_dir = request.checkout.repo_dir.as_deref();
        let budget = request.budget(config)?;
        Ok(Some(Self {
            cache: state.zip(model.as_ref().ok()).map(|(state, model)| Cache::new(state, model, repo_dir)),
            concurrency: budget.limits().concurrency,
            client: match model {
                Ok(model) => Ok(Client::new(model, budget)?),
                Err(error) => Err(Failure::new(Reason::ModelNotFound, error.to_string())),
            },
            routing: Routing::new(config),
            sends_source: config.flag("source.send_to_llm") == Some(true),
            strict,
            required,
            previews,
        }))
    }

    pub fn strict_policy(&self) -> &Policy {
        &self.strict
    }

    /// Asks once for each incident, the most urgent first, and writes what came of it into its runs, which
    /// must be redacted.
    pub fn consult(self, runs: &mut [Run]) -> OpinionResults {
        let places: HashMap<_, _> = runs.iter().enumerate().map(|(at, run)| (run.id.as_str(), at)).collect();
        let incidents: Vec<Vec<usize>> = (render::incidents(runs).iter())
            .map(|incident| incident.runs.iter().map(|run| places[run.id.as_str()]).collect())
            .collect();
        let leaders = incidents.iter().map(|members| &runs[members[0]].report).collect();
        let findings = in_parallel(leaders, NonZeroUsize::new(self.concurrency), |report| self.find(report));

        let (mut opinions, mut failures) = (OpinionResults::default(), BTreeMap::new());
        for (members, finding) in incidents.iter().zip(&findings) {
            for (rank, &at) in members.iter().enumerate() {
                runs[at].report = self.record(&runs[at].report, finding, rank == 0);
                if let Finding::Previewed(preview) = finding {
                    opinions.previews.insert(runs[at].id.clone(), render::json(preview));
                }
            }
            opinions.spent += finding.spent();
            if let Finding::Failed(failure) = finding {
                failures.entry(failure.reason.as_str()).or_insert((0, failure)).0 += 1;
            }
        }
        let complaints = failures.into_values().map(|(incidents, failure)| {
            format!(
                "no second opinion on {}, so the rules answer alone: {failure}",
                count(incidents, "incident")
            )
        });
        (if self.required { &mut opinions.errors } else { &mut opinions.warnings }).extend(complaints);
        let cache_error = self.cache.and_then(Cache::error);
        opinions.warnings.extend(cache_error.map(|error| format!("answers are not cached: {error}")));
        opinions
    }

    fn find(&self, report: &Redacted<Report>) -> Finding {
        if let Some(excuse) = self.routing.excuse(report) {
            return Finding::Excused(excuse);
        }
        let prompt = self.prompt(report);
        if self.previews {
            let mut preview = llm::preview(self.client.as_ref().ok(), &prompt.question());
            preview["schema_version"] = json!(SCHEMA_VERSION);
            return Finding::Previewed(preview);
        }
        let cached = self.cache.as_ref().map(|cache| (cache, cache.id(report, &prompt)));
        let known = cached.as_ref().and_then(|(cache, id)| cache.get(id));
        // It is checked again, since this log may differ in what the key leaves out.
        if let Some(Ok(finding)) = known.map(|reply| self.judge(reply, &prompt, Spent::default())) {
            return finding;
        }
        let finding = self.ask(&prompt).unwrap_or_else(Finding::Failed);
        if let (Finding::Answered { reply, .. }, Some((cache, id))) = (&finding, cached) {
            cache.put(&id, report, reply);
        }
        finding
    }

    fn prompt(&self, report: &Redacted<Report>) -> Prompt {
        let report = report.map(|report| self.with_source_marked(report));
        Prompt::new(&report, self.client.as_ref().ok().and_then(|client| client.model().prompt_bytes()))
    }

    fn with_source_marked(&self, report: &Report) -> Report {
        let mut report = report.clone();
        report.context.source_evidence.iter_mut().for_each(|source| source.send_to_llm = self.sends_source);
        report
    }

    fn ask(&self, prompt: &Prompt) -> Result<Finding, Failure> {
        let llm::Answer { json, spent } =
            self.client.as_ref().map_err(Failure::clone)?.ask(&prompt.question())?;
        let reply = serde::Deserialize::deserialize(&json);
        let reply =
            reply.map_err(|_| Failure::new(Reason::InvalidResponse, "the answer has the wrong shape"));
        reply
            .and_then(|reply| self.judge(reply, prompt, spent))
            .map_err(|failure| Failure { spent, ..failure })
    }

    fn judge(&self, reply: Reply, prompt: &Prompt, spent: Spent) -> Result<Finding, Failure> {
        let reply = Redactor::new(&self.strict).seal(reply);
        opinion::check(&reply, prompt).map(|checked| Finding::Answered { reply, checked, spent })
    }

    /// The run that was asked about bears the cost, and the incident's other runs reuse its answer.
    fn record(&self, original: &Redacted<Report>, finding: &Finding, was_asked: bool) -> Redacted<Report> {
        let spent = if was_asked { finding.spent() } else { Spent::default() };
        let mut report = self.with_source_marked(original);
        let fallback =
            |reason: &str| LlmCall { fallback_reason: Some(reason.to_owned()), ..LlmCall::default() };
        report.meta.llm = match finding {
            Finding::Excused(reason) => fallback(reason),
            Finding::Previewed(_) => fallback(PREVIEW),
            Finding::Failed(failure) => {
                let budget_skipped = failure.reason == Reason::BudgetExhausted;
                let was_tried = !budget_skipped || failure.spent.calls > 0;
                let status = if was_tried { LlmStatus::Failed } else { LlmStatus::NotRequested };
                let detail = Some(failure.detail.to_string());
                LlmCall { status, budget_skipped, detail, ..fallback(failure.reason.as_str()) }
            }
            Finding::Answered { reply, checked, .. } => {
                // Another job's log has the same lines under other numbers.
                let own = (!was_asked).then(|| opinion::check(reply, &self.prompt(original)).ok()).flatten();
                opinion::merge(&mut report, own.as_ref().unwrap_or(checked));
                report.meta.reused = spent.calls == 0;
                report.meta.reused_from_key = report.meta.reused.then(|| report.triage.dedup_key.clone());
                let status = if report.meta.reused { LlmStatus::Reused } else { LlmStatus::Succeeded };
                LlmCall { status, ..LlmCall::default() }
            }
        };
        let model = self.client.as_ref().ok().map(Client::model);
        report.meta.model =
            model.filter(|_| report.meta.llm.status != LlmStatus::NotRequested).map(llm::Model::id);
        report.meta.llm.cost_usd = (spent.calls > 0).then(|| spent.estimate()).flatten();
        if spent.total_tokens() > 0 {
            report.meta.usage = spent.tokens();
        }
        render::with_ticket(&Redactor::new(&self.strict).seal(report))
    }
}

impl Finding {
    fn spent(&self) -> Spent {
        match self {
            Self::Answered { spent, .. } => *spent,
            Self::Failed(failure) => failure.spent,
            Self::Excused(_) | Self::Previewed(_) => Spent::default(),
        }
    }
}
