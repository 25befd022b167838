//! GitHub's and GitLab's REST APIs. A token goes to the configured API alone: no redirect, `Link` header or
//! URL on the command line can send it elsewhere.

mod artifacts;
mod checks;
mod client;
mod download;
mod error;
mod github;
mod gitlab;
mod link;
mod login;
mod pages;
mod project;
mod proposal;
mod run;
mod run_list;
mod settings;
mod thread;

pub use artifacts::{Artifact, MAX_ARTIFACT_MIB};
pub use checks::Check;
pub use client::{Client, persist};
pub use error::{Effect, ForgeError};
pub use link::{Link, is_url};
pub use project::{Project, ProjectError, Subject};
pub use proposal::Proposal;
pub use run::{CiRun, Job, JobState, Reason, Target};
pub use run_list::RunQuery;
pub use settings::{Forge, SettingsError};
pub use thread::{ACTIONS_BOT, Comment, Thread};
