//! The steps of one delivery. A sender may die between any two.

use std::time::Duration;
use std::{fmt, thread};

use hound_context::forge::{Effect, ForgeError};
use hound_model::{DeliveryState, Report};
use hound_redact::Redacted;
use hound_util::sort::Order;

use super::error::{DeliveryError, Result};
use super::ledger::{Claim, Entry, Seen};
use super::slack::Slack;
use super::tracker::{Status, Ticket, Tracker};
use crate::render;

/// For a ticket whose reply was lost.
const LOOKS: u32 = 3;
const LOOK_LATER: &str = "later runs look for it, and file it only if it is absent after 10 minutes";
const ASK_A_PERSON: &str = "it is not sent again; look in the channel, then run `hound delivery reconcile` or `hound delivery mark-failed`";

/// What a delivery did, in words for people.
pub struct Sent {
    deed: &'static str,
    url: String,
    /// The ids of the tickets that were closed as duplicates.
    retired: Vec<String>,
    /// The ticket is filed, but the check for duplicates failed.
    pub unchecked: Option<DeliveryError>,
}

impl Sent {
    fn new(deed: &'static str, url: &str) -> Self {
        Self { deed, url: url.to_owned(), retired: Vec::new(), unchecked: None }
    }

    fn by_another() -> Self {
        Self::new("left to another run, which has begun to send it", "")
    }
}

impl fmt::Display for Sent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(format!("{} {}", self.deed, self.url).trim_end())?;
        self.retired.iter().try_for_each(|id| write!(formatter, "; closed its duplicate {id}"))
    }
}

pub fn file(tracker: &dyn Tracker, entry: &Entry, draft: &Redacted<Report>, pause: Duration) -> Result<Sent> {
    let filing = Filing { tracker, entry, draft, key: &draft.triage.dedup_key };
    let seen = entry.announce()?;
    let found = filing.look(&seen).map_err(|error| entry.abandon(error))?;
    if !found.is_empty() {
        return filing.tend(found);
    }
    match seen.entry.state {
        DeliveryState::Unknown if seen.unsettled => {
            return Err(DeliveryError::StillUnknown { next: LOOK_LATER });
        }
        // A ticket that was just filed may not show yet.
        DeliveryState::Confirmed if seen.unsettled => {
            return Ok(Sent::new("already filed as", &seen.entry.external_id));
        }
        _ if seen.unsettled => return Ok(Sent::by_another()),
        _ => {}
    }
    let Some(claim) = entry.claim(&seen)? else { return Ok(Sent::by_another()) };
    match tracker.create(draft).map_err(|error| release(entry, &claim, error, LOOK_LATER)) {
        Ok(ticket) => filing.welcome(ticket),
        Err(lost @ DeliveryError::Lost { .. }) => filing.welcome(filing.recover(pause).ok_or(lost)?),
        Err(error) => Err(error),
    }
}

/// Nothing can be looked up in a channel, so time settles nothing.
pub fn post(slack: &Slack, entry: &Entry, draft: &Redacted<Report>) -> Result<Sent> {
    let seen = entry.announce()?;
    match seen.entry.state {
        DeliveryState::Confirmed => return Ok(Sent::new("posted before", "")),
        DeliveryState::Unknown => return Err(DeliveryError::StillUnknown { next: ASK_A_PERSON }),
        _ if seen.unsettled => return Ok(Sent::by_another()),
        _ => {}
    }
    let webhook = slack.webhook()?;
    let Some(claim) = entry.claim(&seen)? else { return Ok(Sent::by_another()) };
    let posted = slack.post(webhook, &render::slack::message(draft));
    posted.map_err(|error| release(entry, &claim, error, ASK_A_PERSON))?;
    entry.confirm("")?;
    Ok(Sent::new("posted", ""))
}

fn release(entry: &Entry, claim: &Claim, cause: ForgeError, next: &'static str) -> DeliveryError {
    let may_have_arrived = cause.effect() == Effect::MayHaveHappened;
    match entry.release(claim, &cause.to_string(), may_have_arrived) {
        Err(error) => error.into(),
        Ok(()) if may_have_arrived => DeliveryError::Lost { cause, next },
        Ok(()) => cause.into(),
    }
}

struct Filing<'a> {
    tracker: &'a dyn Tracker,
    entry: &'a Entry<'a>,
    draft: &'a Redacted<Report>,
    key: &'a str,
}

impl Filing<'_> {
    /// The tickets with the marker, or else the one without that the ledger names.
    fn look(&self, seen: &Seen) -> Result<Vec<Ticket>> {
        let (mut found, id) = (self.tracker.find(self.key)?, &seen.entry.external_id);
        if !id.is_empty() && found.iter().all(|it| it.id != *id) {
            let alone = found.is_empty();
            found.extend(self.tracker.fetch(id, self.key)?.filter(|it| it.marked || alone));
        }
        Ok(found)
    }

    fn recover(&self, pause: Duration) -> Option<Ticket> {
        (0..LOOKS).find_map(|looked| {
            thread::sleep(pause * looked);
            self.tracker.find(self.key).ok()?.pop()
        })
    }

    /// A runner with another ledger may have filed one at the same moment. The later of the two sees both.
    fn welcome(&self, own: Ticket) -> Result<Sent> {
        self.entry.confirm(&own.id)?;
        let mut sent = Sent::new("filed", &own.url);
        let checked = self.tracker.find(self.key).and_then(|mut found| {
            if found.iter().all(|it| it.id != own.id) {
                found.push(own);
            }
            self.converge(found, &mut sent).map(drop)
        });
        match checked {
            Err(error @ DeliveryError::Store(_)) => Err(error),
            checked => Ok(Sent { unchecked: checked.err(), ..sent }),
        }
    }

    /// The incident has recurred.
    fn tend(&self, found: Vec<Ticket>) -> Result<Sent> {
        let mut sent = Sent::new("", "");
        let deed = self.converge(found, &mut sent).and_then(|kept| match kept.status {
            Status::Dismissed => Ok("left closed, since it was dismissed:"),
            Status::Closed => {
                self.tracker.reopen(&kept).and_then(|()| self.refresh(&kept)).map(|_| "reopened")
            }
            Status::Open => Ok(if self.refresh(&kept)? { "updated" } else { "already filed as" }),
        });
        Ok(Sent { deed: deed.map_err(|error| self.entry.abandon(error))?, ..sent })
    }

    fn refresh(&self, ticket: &Ticket) -> Result<bool> {
        Ok(ticket.marked && self.tracker.refresh(ticket, self.draft)?)
    }

    /// Keeps the oldest open ticket, or else the oldest. A ticket is closed only for an older open one, so
    /// senders that see different lists cannot close them all.
    fn converge(&self, mut found: Vec<Ticket>, sent: &mut Sent) -> Result<Ticket> {
        found.order_by_key(|it| (it.status != Status::Open, it.number));
        let kept = found.remove(0);
        self.entry.confirm(&kept.id)?;
        sent.url.clone_from(&kept.url);
        for duplicate in found.into_iter().filter(|it| it.status == Status::Open) {
            self.tracker.retire(&duplicate, &kept, self.key)?;
            sent.retired.push(duplicate.id);
        }
        Ok(kept)
    }
}
