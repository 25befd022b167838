//! Checks a request, and prepares what its stages share. Nothing after this can fail as a whole.

use anyhow::Context;
use hound_context::ci::CiJob;
use hound_context::config::{Config, rule_files};
use hound_context::sidecar::Sidecar;
use hound_engine::rules::RuleSet;
use hound_engine::{Baseline, Engine};
use hound_history::triage::Components;
use tracing::debug;

use super::enrich::Enricher;
use super::{Request, baseline};
use crate::consult::SecondOpinions;
use crate::remote::Remote;
use crate::trust::TrustPolicy;

/// What the runs are wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Every failure is to be held against the history, and nobody reads the reports.
    Assess,
    Record,
    Answer,
    /// An answer, and a directory for each run.
    Store,
}

/// All that decides how an input is read, apart from the input.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct ReadingSettings {
    rules: Vec<String>,
    secret_patterns: Vec<String>,
    has_baseline: bool,
    /// What the store needs of each input is kept.
    pub is_traced: bool,
}

pub struct Pipeline<'a> {
    pub goal: Goal,
    pub request: &'a Request,
    pub config: &'a Config,
    pub job: CiJob,
    pub trust: TrustPolicy,
    pub remote: Remote,
    pub engine: Engine,
    pub baseline: Option<Baseline>,
    pub settings: ReadingSettings,
    /// From `--context`.
    pub given_context: Option<Sidecar>,
    pub components: Components,
    pub enricher: Enricher,
    pub second_opinions: Option<SecondOpinions>,
    pub warnings: Vec<String>,
}

impl<'a> Pipeline<'a> {
    pub fn new(goal: Goal, request: &'a Request, config: &'a Config) -> anyhow::Result<Self> {
        let mut job = CiJob::detect();
        let remote = Remote::find(request, config, &mut job)?;
        let mut trust = TrustPolicy::resolve(request.source_class, request.allow_unredacted, config, &job)?;
        // An assessment is for the store or is compared with it, so redaction cannot be off.
        let policy =
            if goal == Goal::Assess { config.redaction_policy()? } else { trust.working_policy(config)? };
        trust.policy = policy.with_values(&request.secrets);
        let mut warnings = Vec::from_iter(trust.warning.take().filter(|_| goal != Goal::Assess));

        // Each of these two adds its own credentials to the policy.
        let enricher = Enricher::new(request, config, &mut trust, &mut warnings)?;
        let second_opinions = match goal {
            Goal::Answer | Goal::Store => SecondOpinions::new(request, config, &mut trust, &mut warnings)?,
            Goal::Assess | Goal::Record => None,
        };

        let rule_files = rule_files::read(&request.rules)?;
        let engine = Engine { policy: trust.policy.clone(), rules: RuleSet::with_own(&rule_files)? };
        let baseline = request.baseline_log.as_ref().map(|path| baseline::read(path, &engine, &mut warnings));
        let baseline = baseline.transpose()?.flatten();
        let settings = ReadingSettings {
            rules: rule_files.into_iter().flatten().map(|file| file.text).collect(),
            secret_patterns: config.patterns().map(str::to_owned).collect(),
            has_baseline: baseline.is_some(),
            is_traced: request.state.is_some(),
        };
        let load_context =
            |path: &std::path::PathBuf| Sidecar::load(path).with_context(|| path.display().to_string());
        debug!(ci = job.run.provider, trust = %trust.source_class, rule_files = settings.rules.len(), asks_model = second_opinions.is_some(), "set up");
        Ok(Self {
            given_context: request.context.as_ref().map(load_context).transpose()?,
            components: Components::new(config.components())?,
            goal,
            request,
            config,
            job,
            trust,
            remote,
            engine,
            baseline,
            settings,
            enricher,
            second_opinions,
            warnings,
        })
    }
}
