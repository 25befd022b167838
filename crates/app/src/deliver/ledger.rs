//! How an entry of the ledger changes. Each method is one transaction.
//!
//! Any number of senders may look for a ticket at once. To create one, a sender must claim the entry, which
//! works only if nobody else has since it began to look.

use hound_history::store::{self, Delivery, Store, StoreError};
use hound_model::DeliveryState::{Confirmed, Failed, Pending, Unknown};
use hound_model::{DeliveryState, Destination, Report};
use hound_redact::{Policy, Redacted};

use super::{DeliveryError, Outlet};

/// By then a sender has given up, with all its waits for rate limits, and a service has stored what it will.
const SETTLING_MICROSECONDS: i64 = 600_000_000;

pub(super) struct Entry<'a> {
    store: &'a Store,
    policy: &'a Policy,
    outlet: &'a Outlet,
    incident_key: &'a str,
}

/// An entry as it was before the sender looked for its ticket.
pub(super) struct Seen {
    pub entry: Delivery,
    /// Its last attempt may yet bear fruit.
    pub unsettled: bool,
}

/// The right to send once.
pub(super) struct Claim {
    attempt: i64,
}

impl<'a> Entry<'a> {
    pub fn new(
        store: &'a Store,
        policy: &'a Policy,
        outlet: &'a Outlet,
        draft: &'a Redacted<Report>,
    ) -> Self {
        Self { store, policy, outlet, incident_key: &draft.triage.dedup_key }
    }

    /// Records the wish to deliver.
    pub fn announce(&self) -> Result<Seen, StoreError> {
        self.change(|entry| {
            let unsettled = store::now().saturating_sub(entry.sent_at) < SETTLING_MICROSECONDS;
            match entry.state {
                Failed => (entry.state, entry.sent_at) = (Pending, 0),
                Pending if entry.sent_at != 0 && !unsettled => {
                    entry.state = Unknown;
                    "its sender stopped before it had recorded the outcome".clone_into(&mut entry.error);
                }
                _ => {}
            }
            Seen { unsettled: unsettled && entry.sent_at != 0, entry: entry.clone() }
        })
    }

    /// `None` if another sender has claimed the entry or found the ticket in the meantime.
    pub fn claim(&self, Seen { entry: seen, .. }: &Seen) -> Result<Option<Claim>, StoreError> {
        self.change(|entry| {
            if entry.attempts != seen.attempts || entry.external_id != seen.external_id {
                return None;
            }
            (entry.state, entry.sent_at) = (Pending, store::now());
            (entry.external_id, entry.error) = Default::default();
            entry.attempts = entry.attempts.saturating_add(1);
            Some(Claim { attempt: entry.attempts })
        })
    }

    /// Also keeps the entry from expiring while its incident recurs.
    pub fn confirm(&self, external_id: &str) -> Result<(), StoreError> {
        self.change(|entry| {
            (entry.state, entry.updated_at) = (Confirmed, store::now());
            (entry.external_id, entry.error) = (external_id.to_owned(), String::new());
        })
    }

    /// Records that the claimed attempt failed, unless somebody knows better by now.
    pub fn release(&self, claim: &Claim, error: &str, may_have_arrived: bool) -> Result<(), StoreError> {
        self.change(|entry| {
            if entry.attempts == claim.attempt && entry.state != Confirmed {
                (entry.state, entry.sent_at) =
                    if may_have_arrived { (Unknown, entry.sent_at) } else { (Failed, 0) };
                error.clone_into(&mut entry.error);
            }
        })
    }

    /// Records an error that came with no attempt to create, and gives it back, or else the store's.
    pub fn abandon(&self, error: DeliveryError) -> DeliveryError {
        let recorded = self.change(|entry| match entry.state {
            Pending if entry.sent_at == 0 => (entry.state, entry.error) = (Failed, error.to_string()),
            Confirmed => entry.error = error.to_string(),
            _ => {}
        });
        recorded.map_or_else(DeliveryError::from, |()| error)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Delivery) -> T) -> Result<T, StoreError> {
        let (destination, target) = (self.outlet.destination, self.outlet.target());
        self.store.change_delivery((self.incident_key, destination), self.policy, |stored| {
            // In another project, the ticket's number would name a stranger.
            let entry = stored.take().filter(|stored| stored.target == target).unwrap_or_else(|| Delivery {
                incident_key: self.incident_key.to_owned(),
                destination,
                target: target.to_owned(),
                state: Pending,
                external_id: String::new(),
                attempts: 0,
                created_at: store::now(),
                updated_at: store::now(),
                sent_at: 0,
                error: String::new(),
            });
            dated(stored.insert(entry), change)
        })
    }
}

/// What a person says of an entry.
pub enum Ruling {
    /// It arrived, and has this id.
    Arrived(String),
    /// It did not arrive, for this reason.
    Absent(String),
    Retry,
}

/// Gives the entry's state if the ruling does not apply to it.
pub fn rule(
    store: &Store,
    policy: &Policy,
    name: (&str, Destination),
    ruling: Ruling,
) -> Result<Option<DeliveryState>, StoreError> {
    store.change_delivery(name, policy, |stored| {
        dated(stored.as_mut()?, |entry| {
            match (ruling, entry.state) {
                (Ruling::Arrived(id), _) => {
                    (entry.state, entry.external_id, entry.error) = (Confirmed, id, String::new())
                }
                (Ruling::Absent(why), Pending | Unknown) => (entry.state, entry.error) = (Failed, why),
                (Ruling::Retry, Failed) => {
                    (entry.state, entry.sent_at, entry.error) = (Pending, 0, String::new())
                }
                (_, state) => return Some(state),
            }
            None
        })
    })
}

fn dated<T>(entry: &mut Delivery, change: impl FnOnce(&mut Delivery) -> T) -> T {
    let before = entry.clone();
    let said = change(entry);
    if *entry != before {
        // Another runner's clock may be ahead of ours, and an import keeps the later entry.
        entry.updated_at = store::now().max(before.updated_at.saturating_add(1));
    }
    said
}
