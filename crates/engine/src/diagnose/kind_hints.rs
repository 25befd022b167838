//! The kind of a failure whose message no rule knows, from the words of the message or of what ran.
//!
//! A hint only names the kind. It changes no rank, fingerprint or verdict.

use hound_model::{Failure, Kind};

use crate::rules::pattern::Lazy;

/// What a message can say, the most specific first.
const IN_MESSAGE: [(Kind, &str); 17] = [
    (
        Kind::CommandNotFound,
        r"command not found|^\S+: (?:line )?(?:\d+: )?\S+: not found$|not recognized as an? |executable.* not found",
    ),
    (
        Kind::AuthFailure,
        r"authenticat|unauthori[sz]ed|not authori[sz]ed|credentials?\b|(?:invalid|expired|bad) (?:\w+ )?(?:token|api.?key)|log ?in (?:failed|required)|\b401\b",
    ),
    (Kind::PermissionError, r"permission|access (?:is )?denied|forbidden|not permitted|\b403\b"),
    (Kind::Timeout, r"timed? ?out\b|deadline exceeded"),
    (
        Kind::NetworkFailure,
        r"connection (?:was )?(?:refused|reset|closed|failed|error)|(?:cannot|could not|unable to|failed to) connect|unreachable|fetch failed|network error|bad gateway|service unavailable",
    ),
    (
        Kind::QuotaExceeded,
        r"quota|size limit|too (?:large|big)|exceeds? (?:the )?(?:\w+ )?(?:limit|maximum|budget)|up to \d+ ?[kmg]i?b",
    ),
    (Kind::CoverageFailure, r"coverage\b.*(?:below|under|less than|threshold|minimum|%)"),
    (Kind::SecurityFinding, r"vulnerabilit|\bCVE-\d|secrets? (?:found|detected)|leaks? found"),
    (Kind::MigrationFailed, r"\bmigrations?\b"),
    (
        Kind::ImportError,
        r"(?:cannot|could not|unable to|failed to) (?:find|load|import|resolve) (?:\w+ )?(?:module|import)|module not found",
    ),
    (
        Kind::DependencyResolution,
        r"dependenc(?:y|ies)|lock ?file|no matching version|(?:package|gem|crate) \S+ (?:was |is )?not (?:found|available|installed)|not installed",
    ),
    (
        Kind::ConfigMissing,
        r"\b(?:is|are) (?:not set|required|not configured)|must be (?:set|provided|specified)|(?:missing|no) (?:\w+ ){0,2}(?:variable|secret|key|token|config\w*|input|argument|parameter)s?\b|environment variable",
    ),
    (
        Kind::FileNotFound,
        r"no such file|no (?:matching|\w+) files|(?:file|directory|folder|path|artifact)\b.*(?:not (?:be )?found|does ?n[o']t exist|is missing)|(?:cannot|could not|unable to) (?:find|open|read|stat) (?:\w+ ){0,2}(?:file|directory|folder|path)|ENOENT",
    ),
    (Kind::GitFailure, r"\bgit\b|\brebas(?:e|ing)\b|merge conflict|uncommitted|refs/"),
    (Kind::StaleGeneratedFiles, r"out of (?:date|sync)|not up.to.date|outdated|regenerat"),
    (Kind::FormatFailure, r"formatt(?:ed|ing|er)|reformat"),
    (
        Kind::ConfigInvalid,
        r"(?:unknown|invalid|unrecogni[sz]ed|unexpected|illegal) (?:\w+ )?(?:option|argument|flag|command|key|field|property|value|parameter|version)|not (?:\w+ )?support|unsupported|\bconfig(?:uration)?\b|schema|\.ya?ml\b|is reserved",
    ),
];

/// What a step, or a notice of its failure, can call the work.
const IN_WORK: [(Kind, &str); 9] = [
    (Kind::FormatFailure, r"\b(?:fmt|format|formatting|prettier)\b"),
    (Kind::TypeError, r"type.?check|\b(?:tsc|mypy|pyright)\b"),
    (Kind::LintFailure, r"lint|clippy|\banaly[sz]e\b|spell|\bpr title|\bstyle\b"),
    (Kind::SecurityFinding, r"\b(?:audit|security|trivy|codeql)\b"),
    (Kind::CoverageFailure, r"\bcoverage\b"),
    (Kind::TestFailure, r"tests?\b|\b(?:specs?|e2e|jest|tox)\b"),
    (Kind::DeploymentFailed, r"\b(?:deploy\w*|publish|release|terraform apply|helm)\b"),
    (Kind::DependencyResolution, r"\b(?:install|npm ci|restore|dependencies)\b"),
    (Kind::BuildFailure, r"\b(?:build|compile|make|package|bundle|assemble)\b"),
];

pub fn apply(failure: &mut Failure) {
    static FOR_MESSAGES: [Lazy; IN_MESSAGE.len()] = [const { Lazy::new() }; IN_MESSAGE.len()];
    static FOR_WORK: [Lazy; IN_WORK.len()] = [const { Lazy::new() }; IN_WORK.len()];
    if failure.kind != Kind::Unknown || failure.message.is_empty() {
        return;
    }
    let find = |hints: &[(Kind, &str)], compiled: &[Lazy], text: &str| {
        let mut hints = hints.iter().zip(compiled);
        hints
            .find(|((_, words), regex)| regex.is_match(&format!("(?i){words}"), text.as_bytes()))
            .map(|(hint, _)| hint.0)
    };
    let notices = failure.chain.iter().skip(1).map(|link| &link.text);
    let mut work = failure.stream.iter().chain(notices).chain(&failure.step);
    let hinted = find(&IN_MESSAGE, &FOR_MESSAGES, &failure.summary)
        .or_else(|| work.find_map(|text| find(&IN_WORK, &FOR_WORK, text)));
    (failure.kind, failure.is_kind_hinted) = (hinted.unwrap_or_default(), hinted.is_some());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_message_speaks_before_the_step() {
        for (message, step, kind) in [
            ("password authentication failed for user shop", "Deploy", Kind::AuthFailure),
            ("Output directory \"dist\" not found.", "Build", Kind::FileNotFound),
            ("the title must start with a ticket", "Lint the title", Kind::LintFailure),
            ("the parcel is 3 g over", "./weigh", Kind::Unknown),
        ] {
            let (summary, step) = (message.to_owned(), Some(step.to_owned()));
            let mut failure = Failure { message: summary.clone(), summary, step, ..Failure::default() };
            apply(&mut failure);
            assert_eq!((failure.kind, failure.is_unrecognised()), (kind, true), "{message}");
        }
    }
}
