//! A rule as it is written. `docs/rules.md` explains each field. Shared with the build script.

use serde::{Deserialize, Serialize};

use super::Kind;

#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct RuleSpec {
    pub id: String,
    pub pattern: String,
    /// Must match the next line that is not blank.
    pub then: Option<String>,
    /// Must not match the line.
    pub unless: Option<String>,
    #[serde(default)]
    pub role: Role,
    #[serde(default)]
    pub kind: Kind,
    #[serde(default)]
    pub strength: Strength,
    #[serde(default)]
    pub block: Shape,
    /// The block runs up to the line that matches.
    pub until: Option<String>,
    /// Matches the headings above a test that name its file, project or suites.
    pub under: Option<String>,
    /// Lines above the match that belong to its block.
    #[serde(default)]
    pub before: u8,
    /// The line only announces the cause, which stands further down in the block.
    #[serde(default)]
    pub heading: bool,
    /// A plain rerun is likely to pass.
    #[serde(default)]
    pub retry: bool,
    /// No change to the project can cause it.
    #[serde(default)]
    pub infrastructure: bool,
    /// Of a passing verdict: the tool's whole run is over, and not only one of its stages.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub closes: bool,
    /// A shape that many tools share, as opposed to one tool's wording.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub generic: bool,
    /// Of a shape with which a runner that has no rules shows that one of its items failed.
    pub item: Option<Item>,
    pub printed_by: Option<Printer>,
    /// Of a progress rule: what happened, and to which tool.
    pub event: Option<Event>,
    pub tool: Option<String>,
    pub explain: Option<String>,
    pub fix: Option<String>,
    pub rerun: Option<String>,
    #[serde(default)]
    pub matches: Vec<String>,
    #[serde(default)]
    pub rejects: Vec<String>,
}

impl RuleSpec {
    /// In the order of `Field`.
    pub(super) fn patterns(&self) -> [Option<&str>; 5] {
        [
            Some(&self.pattern),
            self.then.as_deref(),
            self.unless.as_deref(),
            self.until.as_deref(),
            self.under.as_deref(),
        ]
    }

    /// It is sure of a failure, or says that a whole suite passed: worth finding anywhere in a huge step.
    pub fn is_landmark(&self) -> bool {
        match self.role {
            Role::Passed => self.strength >= Strength::Likely,
            role => (role.is_candidate() || role.reports_failure()) && self.strength == Strength::Certain,
        }
    }

    /// As a log's last word, it is evidence that the run passed.
    pub fn closes_a_run(&self) -> bool {
        self.closes || (self.role == Role::Passed && self.strength == Strength::Certain)
    }

    /// A tick or a prompt speaks first, since any words may follow it. But a tool knows its own passing verdict,
    /// and what it prints under its command.
    pub fn yields_to(&self, later: &Self) -> bool {
        self.role == Role::Passed
            && self.strength == Strength::Possible
            && self.generic
            && !later.generic
            && (later.role == Role::Passed || later.then.is_some())
    }

    /// Of several rules that match one line, the one with the greatest value speaks for it.
    pub fn precedence(&self) -> (u8, Strength, usize) {
        let tier = match (self.role, self.generic) {
            (Role::Noise, _) if self.strength == Strength::Certain => 7,
            (Role::Passed, _) if self.strength == Strength::Possible => 7,
            (Role::Condition | Role::Progress, _) => 0,
            (Role::Recovered | Role::Advice | Role::Noise, false) => 6,
            (_, false) => 5,
            (Role::Recovered | Role::Advice | Role::Noise, true) => 3,
            (Role::Wrapper | Role::Summary, true) => 2,
            (Role::Passed | Role::Cause | Role::Test, true) => 1,
        };
        // Among equals, the pattern that spells out more text is the more specific.
        (tier, self.strength, self.pattern.bytes().filter(|&byte| byte == b' ').count())
    }
}

/// What a line means for the search for the cause.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Says why something failed.
    #[default]
    Cause,
    /// A state of the machine or of a service, which any tool may quote in its own error.
    Condition,
    /// Names a failed test.
    Test,
    /// Says that a command failed, but not why.
    Wrapper,
    /// A tool's closing count of failures.
    Summary,
    /// Something passed, so the output before it did no harm.
    Passed,
    /// An attempt failed and another follows.
    Recovered,
    /// Tells the reader what to do.
    Advice,
    /// Looks like a failure and is none.
    Noise,
    /// Marks how far a tool has come, whatever else the line says.
    Progress,
}

/// How a shape shows that an item failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Item {
    /// A cross, or a difference from what was expected.
    Mark,
    /// The item's name and a word such as `FAILED`, with the reason somewhere else.
    Verdict,
}

/// Who prints a line, where the engine needs to know.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Printer {
    /// The CI service's runner, whatever tools the job uses.
    Runner,
    /// kubectl, Helm or the cluster, so the state of its pods may explain the failure.
    Kubernetes,
    /// `go test`, which names a test's package only in the verdict below it.
    Go,
}

/// What a progress rule says of its tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// A run began. Each needs an end of its own.
    Started,
    /// A run is under way. However often this is printed, one end is enough.
    Running,
    /// A test has failed, and the tool will say why only at its end.
    Failing,
    /// A run is over, with any totals that the line has.
    Ended,
    /// Totals that end no run.
    Counted,
    /// It gave up, and left some of its work undone.
    Stopped,
    /// It had gone on after all.
    Resumed,
}

impl Role {
    pub fn is_candidate(self) -> bool {
        matches!(self, Self::Cause | Self::Condition | Self::Test)
    }

    pub fn reports_failure(self) -> bool {
        matches!(self, Self::Wrapper | Self::Summary)
    }
}

/// How reliably the line means what its role says.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strength {
    /// Seldom: a warning.
    Faint,
    /// Often not: passing runs print it too.
    Possible,
    /// Usually, though programs also log it and carry on.
    Likely,
    /// The tool always fails when it prints this.
    #[default]
    Certain,
}

impl Strength {
    pub fn weaker(self) -> Self {
        match self {
            Self::Certain => Self::Likely,
            Self::Likely => Self::Possible,
            Self::Possible | Self::Faint => Self::Faint,
        }
    }
}

/// Which lines belong with the matched one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    /// Deeper indentation, snippets, frames, notes and chained causes.
    #[default]
    Auto,
    Line,
    /// Up to the next blank line.
    Paragraph,
    /// A Python traceback with those chained to it.
    Traceback,
    /// A unified diff.
    Diff,
    /// A test whose title steps down over several lines, as Mocha prints it.
    NestedTitle,
    /// A Go test, whose output stands above its verdict under `-v`.
    GoTest,
}
