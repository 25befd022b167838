//! Adds what is known about a deployment to a run: always from its context file, and with `--enrich` from
//! the connectors.

use std::path::{Path, PathBuf};

use hound_context::config::Config;
use hound_context::deployment::{self, Connectors, Found, LogEnd, Settings, Sighted, Subject, Window};
use hound_engine::rules::RuleSet;
use hound_history::triage;
use hound_model::{Context, Deployment, Devops, Diagnosis, Kind, Note, Report, Slo, Stage, Trust};
use hound_redact::Redactor;
use jiff::Timestamp;

use super::Request;
use crate::trust::TrustPolicy;

pub struct Enricher {
    /// `None` asks nobody.
    connectors: Option<Connectors>,
    /// Standard input is the only input.
    is_piped: bool,
    /// What the inputs' names leave out.
    root: PathBuf,
}

/// What is left to do once the report is triaged.
pub struct Enrichment {
    found: Found,
    /// The position of the trouble that explains the failure.
    cause: Option<usize>,
}

impl Enricher {
    /// Adds the connectors' tokens to what `trust` masks.
    pub fn new(
        request: &Request,
        config: &Config,
        trust: &mut TrustPolicy,
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<Self> {
        let is_allowed = Trust::from(trust.source_class).enrichment;
        if request.enrich && !is_allowed {
            warnings.push("enrichment stays off, since the input comes from a fork".to_owned());
        }
        let settings = (request.enrich && is_allowed).then(|| Settings::read(config)).transpose()?;
        if let Some(settings) = &settings {
            trust.policy = trust.policy.clone().with_values(settings.tokens());
            warnings.extend(settings.connectors().next().is_none().then(|| {
                "enrichment has nothing to ask: set kubernetes.context, observability.prometheus_url or \
                 observability.tempo_url in --config or your own configuration"
                    .to_owned()
            }));
        }
        Ok(Self {
            connectors: settings.map(Connectors::new),
            is_piped: request.paths == [Path::new("-")],
            root: request.unnamed_root.clone().unwrap_or_default(),
        })
    }

    /// `None` if the run is not about a deployment. The connectors are asked only about a failure.
    pub fn describe(
        &self,
        log: &str,
        rules: &RuleSet,
        diagnosis: &mut Diagnosis,
        context: &mut Context,
        redactor: &mut Redactor,
    ) -> Option<Enrichment> {
        let (failure, deployment) = (&diagnosis.failure, &context.deployment);
        // CI variables give an environment to jobs of every sort.
        let is_described = *deployment
            != Deployment { environment: deployment.environment.clone(), ..Deployment::default() };
        let unasked = || is_described.then(|| Enrichment { found: Found::default(), cause: None });
        let Some(connectors) = self.connectors.as_ref().filter(|_| failure.kind != Kind::None) else {
            return unasked();
        };
        let awaited = deployment::awaited(failure);
        if !is_described && awaited.is_none() && failure.stage != Stage::Deploy {
            return None;
        }
        let end = if self.is_piped {
            Some(LogEnd::Assumed(Timestamp::now()))
        } else {
            LogEnd::of_file(&self.root.join(log))
        };
        let window = Window::of(deployment, end, connectors.settings.span);
        let mut found = connectors
            .collect(&Subject { failure, deployment, awaited: awaited.as_deref(), window }, redactor);
        let sighted = Sighted {
            rule: failure.rule.as_ref().and_then(|id| rules.get(id)),
            troubles: &found.troubles,
            failed_span: found.failed_span.as_ref(),
            surge: found.surge.as_ref(),
            time_is_assumed: window.is_some_and(|window| window.is_assumed),
        };
        let cause = deployment::weigh(diagnosis, &sighted);
        diagnosis.analysis.missing_information.extend(found.missing.drain(..).map(Note::Text));
        context.connector_audits = std::mem::take(&mut found.audits);
        Some(Enrichment { found, cause })
    }
}

impl Enrichment {
    /// Fills `timeline` and `devops`. Unless the configuration fixes the severity, a measured impact raises it.
    pub fn complete(self, report: &mut Report, severity_is_fixed: bool) {
        let (failure, deployment) = (&report.failure, &report.context.deployment);
        let impact = deployment::customer_impact(deployment, failure, &self.found);
        let severity_with = |impact: &str| {
            let deployment = Deployment { customer_impact: impact.into(), ..deployment.clone() };
            triage::severity_of(
                failure,
                &Context { deployment, git: report.context.git.clone(), ..Context::default() },
            )
        };
        let own = severity_with("");
        let mut severity_reasons = vec![format!("{} is {own} by itself", failure.kind)];
        let measured = self
            .found
            .surge
            .filter(|_| impact != "unknown" && !deployment.customer_impact.eq_ignore_ascii_case(impact));
        if severity_is_fixed {
            severity_reasons.push(format!("policy.severity_overrides makes it {}", report.triage.severity));
        } else if report.failed() && severity_with(impact) != own {
            report.triage.severity = severity_with(impact);
            report.triage.priority = triage::priority(report.triage.severity);
            let evidence = measured.map(|surge| format!(": {}", surge.sentence())).unwrap_or_default();
            severity_reasons
                .push(format!("customer impact in {} is {impact}{evidence}", deployment.environment));
        }
        let changes =
            [deployment::release_changes(deployment), self.found.devops.release_changes.clone()].concat();
        report.timeline = Some(deployment::timeline(failure, deployment, &self.found, self.cause, &changes));
        let mut devops = Devops {
            release_changes: changes,
            slo: Slo {
                target: deployment.slo_target.clone(),
                error_budget_remaining: fraction(&deployment.error_budget_remaining),
                customer_impact: impact.into(),
                uncertainty: measured
                    .map_or("", |_| "the impact is read from the error rate, which may have another cause")
                    .into(),
            },
            static_severity: own.to_string(),
            effective_severity: report.triage.severity.to_string(),
            severity_reasons,
            ..self.found.devops
        };
        if devops.runbook.source.is_empty() {
            devops.runbook.source = "missing".into();
        }
        report.devops = Some(devops);
    }
}

/// `0.25` or `25%`
fn fraction(text: &str) -> Option<f64> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    number.trim().parse::<f64>().ok().filter(|it| it.is_finite()).map(|it| it / whole)
}
