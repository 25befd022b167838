//! What tells the runs of one job apart, such as its Linux and its Windows build.

use serde::{Deserialize, Serialize};

/// Each part is empty where it is not known. A log says more about itself than the report of the same run
/// does, so two legs differ only in a part that both know.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Leg {
    /// What the CI job's variables say: its machine, then its matrix values, as in `Linux X64 node=22`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub variables: String,
    /// `linux`, `macos` or `windows`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub system: String,
    /// The job's name with its matrix values, as the log's header has it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// The interpreter that the test runner's header names, as in `Python 3.12`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub runtime: String,
}

impl Leg {
    pub fn differs_from(&self, other: &Self) -> bool {
        let differ = |one: &str, other: &str| !one.is_empty() && !other.is_empty() && one != other;
        // On GitHub, only the steps that are handed the matrix know it.
        let lacks_matrix = |short: &str, long: &str| {
            !short.contains('=') && long.strip_prefix(short).is_some_and(|rest| rest.starts_with(' '))
        };
        let (own, its) = (&self.variables, &other.variables);
        (differ(own, its) && !lacks_matrix(own, its) && !lacks_matrix(its, own))
            || differ(&self.system, &other.system)
            || differ(&self.title, &other.title)
            || differ(&self.runtime, &other.runtime)
    }
}
