//! Makes a redacted report of a reading.

use std::path::Path;

use jiff::Timestamp;

use super::draft;
use super::enrich::Enricher;
use super::memory::{self, Memory, RunLabels};
use super::read::Reading;
use super::remote::Remote;
use super::trust::Posture;
use crate::config::Config;
use crate::context::checkout::Checkout;
use crate::context::ci::CiJob;
use crate::context::sidecar::Sidecar;
use crate::model::{Meta, Report, SCHEMA_VERSION};
use crate::redact::Redacted;
use crate::render;
use crate::rules::RuleSet;
use crate::triage::{Components, Docket, Transience};

pub struct Assembler<'a> {
    pub config: &'a Config,
    pub posture: &'a Posture,
    pub job: &'a CiJob,
    pub components: Components,
    pub checkout: Checkout<'a>,
    pub labels: &'a RunLabels,
    pub rules: &'a RuleSet,
    /// From `--context`.
    pub given: Option<Sidecar>,
    pub remote: &'a Remote,
    pub enricher: Enricher,
}

impl Assembler<'_> {
    /// Without the forge's passes, a base branch that was mended would go on excusing its old failure.
    pub fn note_passes(&self, memory: &Memory) {
        for pass in self.remote.passes().filter(|_| self.labels.job_name.is_none()) {
            let mut context = pass.into_context(self.job);
            self.labels.apply(&mut context);
            memory.note_pass(&Report { context, ..Report::default() });
        }
    }

    pub fn report(
        &self,
        mut reading: Reading,
        sidecar: Option<&Path>,
        memory: Option<&Memory>,
    ) -> Redacted<Report> {
        let described = self.given.clone().or_else(|| self.remote.describe(&reading.sources[0].path));
        let sidecar = described.or_else(|| draft::own_sidecar(sidecar?, &mut reading));
        let Reading { sources, mut diagnosis, mut redactor, changes } = reading;
        let mut context = sidecar.unwrap_or_default().into_context(self.job);
        self.labels.apply(&mut context);
        if context.run.step_name.is_empty() {
            context.run.step_name = diagnosis.failure.step.clone().unwrap_or_default();
        }
        let enrichment =
            self.enricher.describe(&sources[0].path, &mut diagnosis, &mut context, &mut redactor);
        let test_impact = self.checkout.describe(&mut diagnosis, &mut context, &mut redactor);
        if let Some(changes) = changes {
            changes.describe(&mut diagnosis, &mut context);
        }
        let severity = self.config.severity_override(&context.deployment.environment, diagnosis.failure.kind);
        let transience = Transience::of(&diagnosis);
        let drafted = draft::report(diagnosis, context, sources, &self.components, severity);
        let mut report = Report {
            schema_version: SCHEMA_VERSION.to_owned(),
            meta: Meta {
                generated_at: format!("{:.6}", Timestamp::now()),
                hound_version: env!("CARGO_PKG_VERSION").to_owned(),
                redacted: true,
                trust: self.posture.source_class.into(),
                ..drafted.meta
            },
            test_impact,
            ..drafted
        };
        if let Some(enrichment) = enrichment {
            enrichment.complete(&mut report, severity.is_some());
        }
        let docket = Docket::new(&report, &transience, self.rules);
        match memory {
            Some(memory) => memory.consult(&mut report, docket),
            None => memory::judge_alone(&mut report, &docket),
        }
        render::with_ticket(&redactor.seal(report))
    }
}
