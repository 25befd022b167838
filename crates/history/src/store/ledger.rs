//! The delivery ledger: one entry for each incident and destination. `deliver` decides how entries change.

use hound_model::{DeliveryState, Destination};
use hound_redact::{Policy, Redactor};
use serde::{Deserialize, Serialize};

use super::db::{Database, Row, Value};
use super::error::Result;
use super::incidents::fingerprint;
use super::{INCIDENT_PREFIX, Location, Store, schema};

const COLUMNS: &str =
    "incident_key, destination, target, state, external_id, attempts, created_at, updated_at, sent_at, error";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Delivery {
    pub incident_key: String,
    pub destination: Destination,
    /// The repository or project in which `external_id` names a ticket.
    pub target: String,
    pub state: DeliveryState,
    pub external_id: String,
    /// How often a sender won the right to create.
    pub attempts: i64,
    pub created_at: i64,
    pub updated_at: i64,
    /// When the last attempt began; 0 if it cannot have created anything.
    pub sent_at: i64,
    pub error: String,
}

#[derive(Debug, Clone, Default)]
pub struct DeliveryFilter {
    /// The start of the key, with or without its prefix.
    pub incident_key: String,
    pub destination: Option<Destination>,
    pub state: Option<DeliveryState>,
    pub limit: u32,
}

impl Store {
    /// A store that ends with the process.
    pub fn transient() -> Result<Self> {
        let db = Database::in_memory(&Location::File("in memory".into()))?;
        schema::migrate(&db, 0)?;
        Ok(Self { db, is_version_1: false, horizon: Default::default() })
    }

    /// The last changed first.
    pub fn deliveries(&self, filter: &DeliveryFilter) -> Result<Vec<Delivery>> {
        self.select_deliveries(
            "SUBSTR(incident_key, 1, LENGTH(?1)) = ?1 AND (?2 = '' OR destination = ?2) AND (?3 = '' OR state = ?3)
             ORDER BY updated_at DESC, incident_key, destination LIMIT ?4",
            &[
                (&format!("{INCIDENT_PREFIX}{}", fingerprint(&filter.incident_key))).into(),
                filter.destination.map_or("", Destination::as_str).into(),
                filter.state.map_or("", DeliveryState::as_str).into(),
                i64::from(filter.limit).into(),
            ],
        )
    }

    /// Lets `change` edit or add an entry while other writers wait, and commits it.
    pub fn change_delivery<T>(
        &self,
        (incident_key, destination): (&str, Destination),
        policy: &Policy,
        change: impl FnOnce(&mut Option<Delivery>) -> T,
    ) -> Result<T> {
        self.db.write(|| {
            let name = [incident_key.into(), destination.as_str().into()];
            let before = self.select_deliveries("incident_key = ?1 AND destination = ?2", &name)?.pop();
            let mut after = before.clone();
            let said = change(&mut after);
            if let Some(entry) = after.filter(|after| Some(after) != before.as_ref()) {
                self.db.execute(
                    "DELETE FROM hound_deliveries WHERE incident_key = ?1 AND destination = ?2",
                    &name,
                )?;
                self.db.insert(&format!("hound_deliveries ({COLUMNS})"), [values(&entry, policy)], "")?;
            }
            Ok(said)
        })
    }

    pub(super) fn all_deliveries(&self) -> Result<Vec<Delivery>> {
        let mut all = self.select_deliveries("1 = 1", &[])?;
        all.sort();
        Ok(all)
    }

    /// Keeps the entry that says most against sending again, whichever came first. Says if that is `other`.
    pub(super) fn merge_delivery(&self, other: &Delivery, policy: &Policy) -> Result<bool> {
        let weight = |it: &Delivery| (it.state == DeliveryState::Confirmed, it.sent_at, it.updated_at);
        self.change_delivery((&other.incident_key, other.destination), policy, |entry| {
            let wins = entry.as_ref().is_none_or(|own| weight(own) < weight(other));
            if wins {
                *entry = Some(other.clone());
            }
            wins
        })
    }

    /// Removes the entries that were last changed before `oldest`, and the oldest beyond `most`.
    pub(super) fn prune_deliveries(&self, oldest: i64, most: u64) -> Result<()> {
        let sql = "SELECT updated_at + 1 FROM hound_deliveries ORDER BY updated_at DESC LIMIT 1 OFFSET ?1";
        let oldest = self.db.number(sql, &[i64::try_from(most).unwrap_or(i64::MAX).into()])?.max(oldest);
        let (expired, oldest) = ("FROM hound_deliveries WHERE updated_at < ?1", [oldest.into()]);
        if self.db.number(&format!("SELECT COUNT(*) {expired}"), &oldest)? == 0 {
            return Ok(());
        }
        self.db.write(|| self.db.execute(&format!("DELETE {expired}"), &oldest))
    }

    fn select_deliveries(&self, condition: &str, parameters: &[Value]) -> Result<Vec<Delivery>> {
        self.db.query(&format!("SELECT {COLUMNS} FROM hound_deliveries WHERE {condition}"), parameters, read)
    }
}

fn read(row: &mut Row) -> Option<Delivery> {
    Some(Delivery {
        incident_key: row.text()?,
        destination: row.word()?,
        target: row.text()?,
        state: row.word()?,
        external_id: row.text()?,
        attempts: row.int()?,
        created_at: row.int()?,
        updated_at: row.int()?,
        sent_at: row.int()?,
        error: row.text()?,
    })
}

fn values(entry: &Delivery, policy: &Policy) -> [Value; 10] {
    [
        (&entry.incident_key).into(),
        entry.destination.as_str().into(),
        (&entry.target).into(),
        entry.state.as_str().into(),
        // A user's pattern may fit a ticket's key, which is looked up later.
        (&Redactor::new(&Policy::of_environment()).scrub(&entry.external_id)).into(),
        entry.attempts.into(),
        entry.created_at.into(),
        entry.updated_at.into(),
        entry.sent_at.into(),
        (&Redactor::new(policy).scrub(&entry.error)).into(),
    ]
}
