//! How far the input is trusted, and so whether redaction may be turned off.

use std::env;

use anyhow::anyhow;
use hound_context::ci::CiJob;
use hound_context::config::{Config, own_variable};
use hound_model::SourceClass;
use hound_redact::{PatternError, Policy};

pub struct TrustPolicy {
    pub source_class: SourceClass,
    pub policy: Policy,
    /// Says that redaction is off, or that it stays on against the user's wish.
    pub warning: Option<String>,
}

impl TrustPolicy {
    /// A flag beats a file, and a file beats the environment; but `fork_pr` from anywhere beats them all.
    pub fn resolve(
        source_class: Option<SourceClass>,
        allow_unredacted: bool,
        config: &Config,
        job: &CiJob,
    ) -> anyhow::Result<Self> {
        let given: Vec<_> =
            source_class.into_iter().chain(config.source_classes()).chain(class_from_env()?).collect();
        let from_fork = job.from_fork || given.contains(&SourceClass::ForkPr);
        let source_class =
            if from_fork { SourceClass::ForkPr } else { given.first().copied().unwrap_or_default() };

        let by_env = || env::var_os("HOUND_ALLOW_UNREDACTED").is_some_and(|value| value == "1");
        let unredacted = allow_unredacted || config.redact().map_or_else(by_env, |redact| !redact);
        let (policy, warning) = match (unredacted, from_fork) {
            (false, _) => (config.redaction_policy()?, None),
            (true, true) => {
                (config.redaction_policy()?, Some("redaction stays on, since the input comes from a fork"))
            }
            (true, false) => (Policy::pass_through(), Some("redaction is off, so reports may hold secrets")),
        };
        Ok(Self { source_class, policy, warning: warning.map(str::to_owned) })
    }

    /// For work that the store or another machine gets too. It always redacts, and is reversible where
    /// redaction is off.
    pub fn working_policy(&self, config: &Config) -> Result<Policy, PatternError> {
        match self.policy.is_enabled() {
            true => Ok(self.policy.clone()),
            false => config.redaction_policy().map(Policy::reversible),
        }
    }
}

fn class_from_env() -> anyhow::Result<Option<SourceClass>> {
    let parse = |(name, value): (String, String)| {
        serde_json::from_value(value.into())
            .map_err(|_| anyhow!("{name} must be local_artifact, trusted_branch or fork_pr"))
    };
    own_variable("SOURCE_CLASS").map(parse).transpose()
}
