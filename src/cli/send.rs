//! The flags that deliver an analysis, and the step that does it.

use std::io::Write;

use hound_app::deliver::{self, DeliveryError, Outlet};
use hound_app::history::State;
use hound_app::pipeline::{Analyzed, Request};
use hound_app::render;
use hound_context::config::Config;
use hound_history::store::{Access, Store};
use hound_model::{Destination, Report};
use hound_redact::{Policy, Redacted, Redactor};

use super::{Exit, console};

#[derive(clap::Args)]
#[command(next_help_heading = "Delivery, once for each incident")]
#[command(group(clap::ArgGroup::new("destination").multiple(true)))]
pub struct SendArgs {
    /// File a GitHub issue, or update or reopen the one that was filed
    #[arg(long, group = "destination")]
    gh: bool,

    /// The same in GitLab
    #[arg(long, group = "destination")]
    gitlab: bool,

    /// The same in Jira
    #[arg(long, group = "destination")]
    jira: bool,

    /// Post to the Slack webhook in $SLACK_WEBHOOK_URL or slack.webhook_url
    #[arg(long, group = "destination")]
    slack_webhook: bool,

    /// Print each payload on standard error, and deliver nothing
    #[arg(long, requires = "destination")]
    dry_run: bool,
}

impl SendArgs {
    /// Delivers the runs' incidents, and says on standard error what came of it.
    pub fn deliver(&self, analyzed: &Analyzed, request: &Request, config: &Config) -> Exit {
        let (runs, destinations) = (analyzed.redacted_runs(), self.destinations());
        if destinations.is_empty() {
            return Exit::Success;
        }
        if runs.iter().any(|run| !run.report.meta.trust.delivery) {
            console::warn("nothing is delivered, since the input comes from a fork");
            return Exit::Success;
        }
        let delivered = config.redaction_policy().map_err(Into::into).and_then(|policy| {
            let policy = deliver::policy(policy.with_values(&request.secrets), config);
            self.send(&destinations, &deliver::drafts(runs, &policy), request.state.as_ref(), config, &policy)
        });
        delivered.unwrap_or_else(|error| {
            console::error(format_args!("delivery stopped: {error:#}"));
            Exit::Internal
        })
    }

    fn destinations(&self) -> Vec<Destination> {
        let flags = [
            (self.gh, Destination::GitHub),
            (self.gitlab, Destination::GitLab),
            (self.jira, Destination::Jira),
            (self.slack_webhook, Destination::Slack),
        ];
        flags.into_iter().filter_map(|(chosen, destination)| chosen.then_some(destination)).collect()
    }

    /// One destination's trouble does not keep the others waiting.
    fn send(
        &self,
        destinations: &[Destination],
        drafts: &[Redacted<Report>],
        state: Option<&State>,
        config: &Config,
        policy: &Policy,
    ) -> anyhow::Result<Exit> {
        let (mut outlets, mut exit) = (Vec::new(), Exit::Success);
        for &destination in destinations {
            match self.outlet(destination, config) {
                Ok(outlet) => outlets.push(outlet),
                // A green run stays green, and still shows what the first red one would meet.
                Err(error) if drafts.is_empty() => console::warn(format_args!("{destination}: {error}")),
                Err(error) => {
                    console::error(format_args!("{destination}: {error}"));
                    exit = exit.max(exit_of(&error));
                }
            }
        }
        if self.dry_run {
            outlets.iter().for_each(|outlet| drafts.iter().for_each(|draft| preview(outlet, draft)));
        } else if !drafts.is_empty() && !outlets.is_empty() {
            let store = state.map_or_else(Store::transient, |state| state.open(Access::Write))?;
            deliver::send(&outlets, drafts, &store, policy, |outlet, report, sent| {
                let name = name(outlet, report);
                let redact = |error: &DeliveryError| Redactor::new(policy).text(&error.to_string());
                match &sent {
                    Ok(sent) => {
                        tell(&render::escape::line(&format!("{name}: {sent}")));
                        let doubt =
                            |error| format!("{name}: could not check for duplicates: {}", redact(error));
                        sent.unchecked.iter().map(doubt).for_each(console::warn);
                    }
                    Err(error) => console::error(format_args!("{name}: {}", redact(error))),
                }
                exit = exit.max(sent.as_ref().err().map_or(Exit::Success, exit_of));
            })?;
        }
        Ok(exit)
    }

    fn outlet(&self, destination: Destination, config: &Config) -> Result<Outlet, DeliveryError> {
        let outlet = Outlet::new(destination, config)?;
        if !self.dry_run {
            outlet.require_credential()?;
        }
        Ok(outlet)
    }
}

/// Trying again does not mend a setting.
fn exit_of(error: &DeliveryError) -> Exit {
    if matches!(error, DeliveryError::Settings(_)) { Exit::BadInput } else { Exit::Internal }
}

fn preview(outlet: &Outlet, draft: &Redacted<Report>) {
    let heading = format!("{}: would send this {}", name(outlet, draft), place(outlet));
    tell(render::escape::line(&heading).trim_end());
    tell(render::json(&outlet.payload(draft)).trim_end());
}

fn place(outlet: &Outlet) -> String {
    if outlet.target().is_empty() { String::new() } else { format!("to {}", outlet.target()) }
}

fn name(outlet: &Outlet, report: &Report) -> String {
    format!("{} {}", outlet.destination, super::incidents::short_key(&report.triage.dedup_key))
}

/// Standard output belongs to the analysis, which may be JSON.
fn tell(escaped: &str) {
    let _ = writeln!(std::io::stderr(), "{escaped}");
}
