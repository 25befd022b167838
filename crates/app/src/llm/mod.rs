//! Language models: which to ask, within what budget, and whether to believe them. See `docs/models.md`.
//!
//! | To | Call |
//! |---|---|
//! | find the models | [`Settings::resolve`], then [`Settings::models`] or [`Settings::model`] |
//! | cap the spending | [`Limits::resolve`], [`Budget::new`]; share it in an `Arc` |
//! | ask | [`Client::new`] for each model, then [`Client::ask`] from any thread |
//! | describe the answer | [`schema::object`] and its kin |
//!
//! Whether the input may go to a model at all (`fork_pr`) is for the caller to decide.

mod budget;
pub mod catalog;
mod client;
mod failure;
pub mod key;
pub mod opinion;
pub mod provider;
mod reply;
mod request;
pub mod schema;
mod settings;

pub use budget::{Budget, Limits, Spent, Usd};
pub use client::{Answer, Client, Question, preview};
pub use failure::{Failure, Reason};
pub use settings::{Choice, Model, Settings, SettingsError, is_required, lacks_provider};
