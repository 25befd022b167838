//! Severity from the kind of failure and from its effect on customers.

use hound_model::{BaseSource, Context, Failure, Kind, Severity};

const CRASH_WORDS: &[&str] = &["segmentation fault", "segfault", "sigsegv", "sigabrt", "core dumped"];
const PRODUCTION_NAMES: &[&str] = &["production", "prod", "live"];

pub fn of(failure: &Failure, context: &Context) -> Severity {
    let deployment = &context.deployment;
    let message = failure.message.to_lowercase();
    let crashed = CRASH_WORDS.iter().any(|word| message.contains(word));
    let own = match failure.kind {
        Kind::TestFailure | Kind::Unknown if crashed => Severity::High,
        Kind::TestFailure if is_in_changed_file(context) => Severity::High,
        kind => of_kind(kind),
    };
    let in_production = PRODUCTION_NAMES.iter().any(|name| deployment.environment.eq_ignore_ascii_case(name));
    match deployment.customer_impact.to_lowercase().as_str() {
        "outage" if in_production => Severity::Critical,
        "degraded" if in_production => own.min(Severity::High),
        _ => own,
    }
}

/// Commits that are merely recent are not the change under test.
fn is_in_changed_file(context: &Context) -> bool {
    let git = context.git.as_ref().filter(|git| git.base_source != Some(BaseSource::RecentCommits));
    git.is_some_and(|git| !git.changed_files.is_empty())
}

fn of_kind(kind: Kind) -> Severity {
    use Kind::*;
    match kind {
        None | Unknown | Flaky | Cancelled | LintFailure | FormatFailure | BrokenLink => Severity::Low,
        TestFailure | Timeout | ApiRateLimited | RunnerLost | CoverageFailure | StaleGeneratedFiles => {
            Severity::Medium
        }
        _ => Severity::High,
    }
}

pub fn priority(severity: Severity) -> u8 {
    match severity {
        Severity::Critical => 1,
        Severity::High => 2,
        Severity::Medium => 3,
        Severity::Low => 4,
    }
}

#[cfg(test)]
mod tests {
    use hound_model::Deployment;

    use super::*;

    #[test]
    fn crashes_and_customers_raise_the_severity() {
        let cases = [
            ("assert 1 == 2", "", "", Severity::Medium),
            ("Segmentation fault (core dumped)", "", "", Severity::High),
            ("assert 1 == 2", "staging", "outage", Severity::Medium),
            ("assert 1 == 2", "Prod", "degraded", Severity::High),
            ("assert 1 == 2", "live", "outage", Severity::Critical),
        ];
        for (message, environment, impact, expected) in cases {
            let failure = Failure { kind: Kind::TestFailure, message: message.into(), ..Failure::default() };
            let deployment = Deployment {
                environment: environment.into(),
                customer_impact: impact.into(),
                ..Deployment::default()
            };
            let context = Context { deployment, ..Context::default() };
            assert_eq!(of(&failure, &context), expected, "{message} {environment} {impact}");
        }
    }
}
