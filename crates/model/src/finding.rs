//! What a linter or scanner found.

use super::Location;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingLevel {
    /// Not a problem: a check that passed, did not apply, or is for information.
    None,
    Note,
    #[default]
    Warning,
    Error,
}

/// How a finding compares with the scanner's own baseline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BaselineState {
    New,
    Unchanged,
    Updated,
    /// In the baseline, and since fixed.
    Absent,
}

/// One result of a scan. Its text is not yet redacted.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Finding {
    pub tool: String,
    pub rule: String,
    pub level: FindingLevel,
    /// 0 to 10, as in CVSS.
    pub security_severity: Option<f32>,
    pub message: String,
    pub location: Option<Location>,
    pub help_uri: String,
    pub suppressed: bool,
    pub baseline: Option<BaselineState>,
}

impl Finding {
    /// A problem that is present and that nobody has waived.
    pub fn is_active(&self) -> bool {
        self.level != FindingLevel::None && !self.suppressed && self.baseline != Some(BaselineState::Absent)
    }

    pub fn is_blocking(&self) -> bool {
        self.is_active() && self.level == FindingLevel::Error
    }
}

/// What is kept of a scan: every count, and the first findings.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Findings {
    pub total: u64,
    /// Active findings at the error level.
    pub blocking: u64,
    /// In the report's order. Blocking findings have room of their own, so notes cannot crowd them out.
    pub kept: Vec<Finding>,
    /// What a scanner said when it could not do its job.
    pub tool_errors: Vec<String>,
}
