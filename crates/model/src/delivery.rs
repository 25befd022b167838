//! Where an incident is sent, and how far it got.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

vocabulary! {
    Destination {
        GitHub = "github",
        GitLab = "gitlab",
        Jira = "jira",
        Slack = "slack",
    }
}

vocabulary! {
    DeliveryState {
        /// About to be sent, or on its way.
        Pending = "pending",
        Confirmed = "confirmed",
        /// Known not to have arrived.
        Failed = "failed",
        /// It may have arrived.
        Unknown = "unknown",
    }
}
