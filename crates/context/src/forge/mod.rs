//! GitHub's and GitLab's REST APIs. A token goes to the configured API alone: no redirect, `Link` header or
//! URL on the command line can send it elsewhere.

mod client;
mod download;
mod error;
mod github;
mod gitlab;
mod link;
mod pages;
mod run;
mod settings;
mod thread;

pub use client::{Client, persist};
pub use error::{Effect, ForgeError};
pub use link::{Link, is_url};
pub use run::{CiRun, Job, JobState, Reason, Target};
pub use settings::{Forge, SettingsError};
pub use thread::{ACTIONS_BOT, Comment, Thread};
