//! Sends each incident to trackers and chat, once. See `docs/delivery.md`.

mod error;
mod filing;
mod issues;
mod jira;
pub mod ledger;
mod service;
mod slack;
mod tracker;

use std::time::Duration;

use hound_context::config::Config;
use hound_context::forge::Forge;
use hound_history::store::{Store, StoreError};
use hound_model::{Destination, Kind, Report};
use hound_redact::{Policy, Redacted, Redactor};
use serde_json::Value;

pub use error::DeliveryError;
pub use filing::Sent;

use crate::render::{self, Run};
use issues::Issues;
use jira::Jira;
use ledger::Entry;
use slack::Slack;
use tracker::Tracker;

const TIMEOUT_SECONDS: f64 = 30.0;
/// After this many errors in a row, a destination is left alone.
const MAX_ERRORS: usize = 3;
/// Between the looks for a ticket whose reply was lost, as a share of the timeout.
const PAUSES_IN_TIMEOUT: u32 = 30;

/// A destination with its settings.
pub struct Outlet {
    pub destination: Destination,
    service: Service,
    pause: Duration,
}

enum Service {
    Tracker(Box<dyn Tracker>),
    Slack(Slack),
}

/// Masks what `base` does, and the part of the webhook's address that makes it a secret.
pub fn policy(base: Policy, config: &Config) -> Policy {
    base.with_values(slack::secret(config))
}

/// One report for each incident, the most urgent first. They leave the machine for good, so they are redacted
/// even if the runs were not. A cancelled job is nobody's defect.
pub fn drafts(runs: &[Run], policy: &Policy) -> Vec<Redacted<Report>> {
    let incidents = render::incidents(runs);
    let reports =
        incidents.iter().map(|incident| incident.report()).filter(|it| it.failure.kind != Kind::Cancelled);
    reports.map(|report| render::with_ticket(&Redactor::new(policy).seal(report.clone()))).collect()
}

impl Outlet {
    /// Sends nothing, and needs no credential yet.
    pub fn new(destination: Destination, config: &Config) -> Result<Self, DeliveryError> {
        let timeout =
            Duration::from_secs_f64(config.number("delivery.timeout_seconds").unwrap_or(TIMEOUT_SECONDS));
        let service = match destination {
            Destination::GitHub => Service::Tracker(Box::new(Issues::new(Forge::GitHub, config, timeout)?)),
            Destination::GitLab => Service::Tracker(Box::new(Issues::new(Forge::GitLab, config, timeout)?)),
            Destination::Jira => Service::Tracker(Box::new(Jira::new(config, timeout)?)),
            Destination::Slack => Service::Slack(Slack::new(config, timeout)?),
        };
        Ok(Self { destination, service, pause: timeout / PAUSES_IN_TIMEOUT })
    }

    /// The repository or project. Empty for Slack, whose address is a secret.
    pub fn target(&self) -> &str {
        match &self.service {
            Service::Tracker(tracker) => tracker.target(),
            Service::Slack(_) => "",
        }
    }

    pub fn require_credential(&self) -> Result<(), DeliveryError> {
        match &self.service {
            Service::Tracker(tracker) => tracker.require_credential(),
            Service::Slack(slack) => slack.webhook().map(drop),
        }
    }

    /// The body of the request that creates the ticket or the message.
    pub fn payload(&self, draft: &Redacted<Report>) -> Value {
        match &self.service {
            Service::Tracker(tracker) => tracker.payload(draft),
            Service::Slack(_) => render::slack::message(draft),
        }
    }
}

/// Tells `tell` how each draft fared at each outlet. An error of the store ends it all, since nothing may be
/// sent without an entry.
pub fn send(
    outlets: &[Outlet],
    drafts: &[Redacted<Report>],
    store: &Store,
    policy: &Policy,
    mut tell: impl FnMut(&Outlet, &Report, Result<Sent, DeliveryError>),
) -> Result<(), StoreError> {
    let entry = |outlet, draft| Entry::new(store, policy, outlet, draft);
    // First of all, so that a sender that dies leaves a trace of everything that it meant to send.
    for outlet in outlets {
        drafts.iter().try_for_each(|draft| entry(outlet, draft).announce().map(drop))?;
    }
    for outlet in outlets {
        let mut errors = 0;
        for draft in drafts {
            let entry = entry(outlet, draft);
            let sent = match &outlet.service {
                _ if errors == MAX_ERRORS => Err(entry.abandon(DeliveryError::NotTried(MAX_ERRORS))),
                Service::Tracker(tracker) => filing::file(&**tracker, &entry, draft, outlet.pause),
                Service::Slack(slack) => filing::post(slack, &entry, draft),
            };
            match sent {
                Err(DeliveryError::Store(error)) => return Err(error),
                Err(DeliveryError::Service(_) | DeliveryError::Lost { .. }) => errors += 1,
                Ok(_) => errors = 0,
                Err(_) => {}
            }
            tell(outlet, draft, sent);
        }
    }
    Ok(())
}
