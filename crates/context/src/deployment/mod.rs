//! What the cluster, Helm, Prometheus and Tempo know about a failed deployment. See `docs/evidence.md#deployments`.

mod calls;
mod command;
mod explain;
mod helm;
mod kubernetes;
mod objects;
mod prometheus;
mod revision;
mod settings;
mod spans;
mod target;
mod tempo;
mod timeline;
mod trouble;
mod window;

use hound_model::{ConnectorAudit, Deployment, Devops, FailedSpan, Failure, Surge, Trouble};
use hound_redact::Redactor;
use jiff::Timestamp;

pub use calls::Connectors;
pub use explain::{Sighted, awaited, weigh};
pub use settings::Settings;
pub use timeline::{customer_impact, release_changes, timeline};
pub use window::{LogEnd, Window};

use calls::Session;
use target::Target;

/// What the connectors found for one run.
#[derive(Default)]
pub struct Found {
    pub audits: Vec<ConnectorAudit>,
    /// What could not be found out, and why.
    pub missing: Vec<String>,
    /// The likeliest cause first.
    pub troubles: Vec<Trouble>,
    pub failed_span: Option<FailedSpan>,
    pub surge: Option<Surge>,
    /// The parts of it that come from connectors.
    pub devops: Devops,
    revisions: Vec<helm::Revision>,
}

/// The run that evidence is wanted for.
pub struct Subject<'a> {
    pub failure: &'a Failure,
    pub deployment: &'a Deployment,
    /// The object that the log was waiting for, as `kind/name`.
    pub awaited: Option<&'a str>,
    pub window: Option<Window>,
}

impl Connectors {
    /// Never fails: what goes wrong is audited, and listed as missing.
    pub fn collect(&self, subject: &Subject, redactor: &mut Redactor) -> Found {
        let mut session = Session { connectors: self, redactor, found: Found::default() };
        let target = Target::of(subject, &self.settings, &mut session.found.missing);
        session.found.devops.runbook = self.settings.runbook(subject.deployment, target.service.as_ref());
        match subject.window {
            Some(window) => {
                kubernetes::collect(&mut session, &target, window);
                _ = helm::collect(&mut session, &target, window);
                prometheus::collect(&mut session, &target, window);
                tempo::collect(&mut session, &target, window, subject.failure);
            }
            None => {
                let why =
                    "the time of the failure is unknown; give deployment.finished_at in the context file";
                self.settings.connectors().for_each(|connector| session.skip(connector, why));
            }
        }
        session.found
    }
}

/// RFC 3339, in UTC, to the second.
fn stamp(time: Timestamp) -> String {
    format!("{time:.0}")
}
