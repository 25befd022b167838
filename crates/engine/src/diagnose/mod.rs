//! From what the scanner kept to an answer: whether the run failed, why, and how sure that is. No I/O.

mod advice;
mod case;
mod case_text;
mod cause;
mod comparison;
mod confidence;
mod described;
mod excerpt;
mod failed_tests;
mod failures;
mod findings;
pub mod fingerprint;
mod generated_ids;
mod gist;
mod hypotheses;
mod identity;
mod independent;
mod join;
mod log;
mod outage;
mod outcome;
mod outline;
mod pairing;
#[cfg(test)]
mod properties;
mod randomness;
mod rank;
mod report;
mod rerun;
mod silence;
mod stated;
mod test_name;
mod wording;

pub use gist::plain_message;
pub use identity::Identity;
pub use join::{alone, with_log};
pub use log::diagnose;
pub use outage::outage;
pub use outcome::test_totals;
pub use outline::Outline;
pub use pairing::{Log, log_of};
pub use report::{NamedReport, Reported};
pub use stated::{StatedFailure, with_stated};
pub use test_name::{TestIndex, TestName, is_test_file};
