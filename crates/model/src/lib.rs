//! The vocabulary that every other crate shares: failures, tests, verdicts and the report. Plain data, no I/O.
//!
//! [`Report`] is `report.json`, so its fields are a promise to users. Each has a default, which lets a report of
//! any earlier release open. What a field leaves unsaid counts for the cautious reading:
//!
//! ```
//! use hound_model::{Report, RunStatus};
//!
//! let report: Report = serde_json::from_str(r#"{"failure": {"kind": "none"}}"#).unwrap();
//! assert_eq!(report.status(), RunStatus::NoFailureSeen);
//! ```

#[macro_use]
mod kind;

mod analysis;
mod checkout;
mod context;
mod coverage;
mod delivery;
mod devops;
mod failure;
mod finding;
mod history;
pub mod inquiry;
pub mod inquiry_journal;
mod leg;
mod note;
mod opinion;
mod printed_path;
mod report;
mod report_file;
mod rollout;
mod run_status;
mod shortfall;
mod source;
mod subject;
mod test_case;
mod timeline;
mod verification;

pub use analysis::*;
pub use checkout::*;
pub use context::*;
pub use coverage::*;
pub use delivery::*;
pub use devops::*;
pub use failure::*;
pub use finding::*;
pub use history::*;
pub use kind::*;
pub use leg::*;
pub use note::*;
pub use opinion::*;
pub use printed_path::*;
pub use report::*;
pub use report_file::*;
pub use rollout::*;
pub use run_status::*;
pub use shortfall::*;
pub use source::*;
pub use subject::*;
pub use test_case::*;
pub use timeline::*;
pub use verification::*;
