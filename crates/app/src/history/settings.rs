//! Which store is used, and how the user describes the run.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{anyhow, ensure};
use hound_context::base_branch::BaseBranch;
use hound_context::ci::CiJob;
use hound_context::config::{Config, variable};
use hound_history::store::{Access, Fault, Location, Retention, Store, StoreError};
use hound_model::{Context, SourceClass};
use hound_redact::Policy;

use crate::runs::run_directories;
use crate::trust::TrustPolicy;

const WAIT_SECONDS: f64 = 20.0;

#[derive(Debug, Clone)]
pub struct State {
    pub location: Location,
    pub wait: Duration,
    pub retention: Retention,
    /// Redacts what the store takes. Nothing turns it off, since a store outlives the run and is passed on.
    pub policy: Policy,
    /// The output directory that holds the store by default.
    pub(super) home: PathBuf,
}

impl State {
    /// A flag beats a file, and a file beats the environment.
    pub fn resolve(flag: Option<&str>, output_dir: &Path, config: &Config) -> anyhow::Result<Self> {
        let given = [
            ("--state", flag.map(str::to_owned)),
            ("state.location", config.state_location()),
            ("HOUND_STATE", variable("HOUND_STATE")),
        ];
        let parse = |(name, text): (&str, Option<String>)| {
            Some(Location::parse(&text?).map_err(|why| anyhow!("{name} {why}")))
        };
        let (number, usual) =
            (|keys: &[&'static str]| keys.iter().find_map(|key| config.number(key)), Retention::default());
        Ok(Self {
            location: given.into_iter().find_map(parse).unwrap_or_else(|| Ok(Location::under(output_dir)))?,
            wait: Duration::from_secs_f64(number(&["state.wait_seconds"]).unwrap_or(WAIT_SECONDS)),
            retention: Retention {
                days: number(&["state.retention_days", "dedup.retention_days"])
                    .map_or(usual.days, |it| it.ceil() as u32),
                runs: number(&["state.max_runs", "dedup.max_entries"]).map_or(usual.runs, |it| it as u64),
            },
            policy: config.redaction_policy()?,
            home: output_dir.to_owned(),
        })
    }

    pub fn open(&self, access: Access) -> Result<Store, StoreError> {
        if access == Access::Write && self.location == Location::under(&self.home) {
            // Or SQLite would make the directory, and it would never be marked or hidden from Git.
            run_directories::prepare_root(&self.home).map_err(|error| StoreError {
                store: self.location.to_string(),
                fault: Fault::Unusable(error.to_string()),
            })?;
        }
        Store::open(&self.location, access, self.wait)
    }

    /// Like [`Self::open`], for a change that someone asks for outright.
    pub fn open_guarded(&self, access: Access, config: &Config) -> anyhow::Result<Store> {
        if access == Access::Write {
            let trust = TrustPolicy::resolve(None, false, config, &CiJob::detect())?;
            ensure!(
                trust.source_class != SourceClass::ForkPr,
                "a job that a fork started may not write to the store"
            );
        }
        Ok(self.open(access)?)
    }
}

/// What flags say of the run. They beat the context file, the CI job and Git.
#[derive(Debug, Clone, Default)]
pub struct RunLabels {
    pub run_id: Option<String>,
    pub attempt: Option<u64>,
    pub job_name: Option<String>,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub environment: Option<String>,
    pub base_branch: Option<String>,
}

impl RunLabels {
    pub fn apply(&self, context: &mut Context) {
        let run = &mut context.run;
        // Another run must not borrow this one's link and attempt.
        if self.run_id.as_ref().is_some_and(|id| !run.run_id.is_empty() && *id != run.run_id) {
            (run.run_url, run.job_id, run.attempt) = Default::default();
        }
        if self.commit.as_ref().is_some_and(|commit| *commit != run.commit_sha) {
            run.head_sha.clear();
        }
        run.attempt = self.attempt.or(run.attempt);
        for (flag, field) in [
            (&self.run_id, &mut run.run_id),
            (&self.job_name, &mut run.job_name),
            (&self.commit, &mut run.commit_sha),
            (&self.branch, &mut run.branch),
            (&self.environment, &mut context.deployment.environment),
        ] {
            flag.iter().for_each(|value| field.clone_from(value));
        }
    }

    pub fn base(&self, config: &Config) -> BaseBranch {
        BaseBranch { flag: self.base_branch.clone(), setting: config.base_branch() }
    }
}
