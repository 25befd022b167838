//! A run that has fewer tests than the base branch's.

use std::fmt;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MissingTests {
    pub ran: u64,
    /// As many as the base branch ran, less those that the change removes.
    pub expected: u64,
    /// The run on the base branch, as it is cited.
    pub base_run: String,
    /// The last test that ran failed.
    pub ends_on_failure: bool,
}

impl MissingTests {
    /// So many are missing, or at such a point, that the run cannot count as having finished.
    pub fn is_grave(&self) -> bool {
        self.ends_on_failure || self.ran.saturating_mul(2) < self.expected
    }
}

impl fmt::Display for MissingTests {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ran, expected, base_run, .. } = self;
        write!(
            formatter,
            "only {ran} of {expected} tests ran, going by {base_run} on the base branch and the diff"
        )?;
        if self.ends_on_failure {
            write!(formatter, ", and the last of them failed")?;
        }
        Ok(())
    }
}
