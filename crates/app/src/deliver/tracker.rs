//! What delivery needs of an issue tracker.

use hound_context::forge::ForgeError;
use hound_model::Report;
use hound_redact::Redacted;
use serde_json::Value;

use super::error::Result;

#[derive(Clone)]
pub struct Ticket {
    /// As the tracker's API names it: `12` or `SHOP-12`.
    pub id: String,
    /// Lower for an older ticket.
    pub number: u64,
    pub url: String,
    pub status: Status,
    /// Whether it carries the marker of the incident that was asked about.
    pub marked: bool,
    pub body: Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Open,
    Closed,
    /// Closed as a duplicate, or as something that will not be done.
    Dismissed,
}

pub trait Tracker {
    fn target(&self) -> &str;
    fn require_credential(&self) -> Result<()>;
    fn payload(&self, draft: &Redacted<Report>) -> Value;

    /// Every ticket with the incident's marker, open or closed. One that cannot tell gives an error.
    fn find(&self, incident_key: &str) -> Result<Vec<Ticket>>;
    /// `None` if it is gone.
    fn fetch(&self, id: &str, incident_key: &str) -> Result<Option<Ticket>>;
    /// The only call that must not be repeated.
    fn create(&self, draft: &Redacted<Report>) -> Result<Ticket, ForgeError>;
    /// Rewrites Hound's part of the text, and says whether that changed anything.
    fn refresh(&self, ticket: &Ticket, draft: &Redacted<Report>) -> Result<bool>;
    fn reopen(&self, ticket: &Ticket) -> Result<()>;
    /// Closes a duplicate and takes its marker off.
    fn retire(&self, duplicate: &Ticket, kept: &Ticket, incident_key: &str) -> Result<()>;
}
