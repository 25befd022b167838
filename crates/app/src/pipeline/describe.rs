//! The stage that makes a report of each run, with all that is known beyond its inputs and short of the history.

use std::path::Path;

use hound_context::checkout::{self, Checkout};
use hound_context::drift::Changes;
use hound_engine::Reading;
use hound_history::triage::{FailureList, Transience};
use hound_model::{Kind, Meta, Report, ReportFile, SCHEMA_VERSION, Trust};
use hound_redact::Redactor;
use jiff::Timestamp;
use tracing::debug;

use super::draft;
use super::join::{Batch, JoinedRun};
use super::setup::{Goal, Pipeline};
use crate::rerun;

/// A run that has no verdict yet, and is redacted only as far as its diagnosis is.
pub struct DraftRun {
    pub report: Report,
    pub failure_list: FailureList,
    /// Its reports, by path.
    pub files: Vec<(String, ReportFile)>,
    pub(crate) redactor: Redactor,
}

impl Pipeline<'_> {
    pub(super) fn describe(&self, joined: Batch<JoinedRun>) -> Batch<DraftRun> {
        let Batch { runs, other_reports, has_unseen_failure, recorder, mut problems } = joined;
        let wanted = &self.request.checkout;
        let source_context = wanted.source_context && Trust::from(self.trust.source_class).source_context;
        if wanted.source_context && !source_context {
            problems.warnings.push("source context stays off, since the input comes from a fork".to_owned());
        }
        let options = checkout::Options { source_context, ..wanted.clone() };
        let base = self.request.labels.base(self.config);
        let checkout = (self.goal != Goal::Assess).then(|| Checkout::new(options, &self.job, base));
        let runs = runs.into_iter().map(|run| self.draft(run, checkout.as_ref())).collect();
        Batch { runs, other_reports, has_unseen_failure, recorder, problems }
    }

    fn draft(&self, JoinedRun { mut reading, sidecar }: JoinedRun, checkout: Option<&Checkout>) -> DraftRun {
        let described = self.given_context.clone().or_else(|| self.remote.describe(&reading.sources[0].path));
        let sidecar = described.or_else(|| draft::own_sidecar(&sidecar?, &mut reading));
        if self.goal == Goal::Assess {
            self.engine.list_every_failure(&mut reading);
        }
        let Reading { sources, mut diagnosis, mut redactor, reports, versions } = reading;
        if diagnosis.failure.kind != Kind::None && self.goal != Goal::Assess {
            let wrapped = sidecar.as_ref().and_then(|sidecar| sidecar.command.as_deref());
            let wanted = &self.request.checkout;
            let folder = wanted.repo_dir.as_deref().unwrap_or(Path::new("."));
            rerun::suggest(&mut diagnosis.failure, wrapped, (!wanted.is_off_limits).then_some(folder));
        }
        let mut context = sidecar.unwrap_or_default().into_context(&self.job);
        self.request.labels.apply(&mut context);
        if context.run.step_name.is_empty() {
            context.run.step_name = diagnosis.failure.step.clone().unwrap_or_default();
        }

        let (log, rules) = (&sources[0].path, &self.engine.rules);
        let enrichment = self.enricher.describe(log, rules, &mut diagnosis, &mut context, &mut redactor);
        let test_impact =
            checkout.and_then(|checkout| checkout.describe(&mut diagnosis, &mut context, &mut redactor));
        if let Some(versions) = versions {
            Changes::between(&versions.baseline_log, &versions.before, &versions.after)
                .describe(&mut diagnosis, &mut context);
        }
        let base = context.git.as_ref().map(|git| &git.base_sha);
        debug!(
            log,
            commit = context.run.commit_sha,
            base,
            suspects = context.suspects.len(),
            drift = context.drift.len(),
            "described"
        );

        let severity = self.config.severity_override(&context.deployment.environment, diagnosis.failure.kind);
        let transience = Transience::of(&diagnosis);
        let drafted = draft::report(diagnosis, context, sources, &self.components, severity);
        let meta = Meta {
            generated_at: format!("{:.6}", Timestamp::now()),
            hound_version: env!("CARGO_PKG_VERSION").to_owned(),
            redacted: true,
            trust: self.trust.source_class.into(),
            ..drafted.meta
        };
        let mut report = Report { schema_version: SCHEMA_VERSION.to_owned(), meta, test_impact, ..drafted };
        if let Some(enrichment) = enrichment {
            enrichment.complete(&mut report, severity.is_some());
        }
        DraftRun {
            failure_list: FailureList::new(&report, &transience, rules),
            report,
            files: reports,
            redactor,
        }
    }
}
