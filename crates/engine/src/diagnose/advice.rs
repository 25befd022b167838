//! What can be said of a failure from its kind, where no rule says more.

use hound_model::{Kind, Stage};

pub fn stage(kind: Kind, in_test: bool, step: &str) -> Stage {
    use Kind::*;
    match kind {
        _ if in_test => Stage::Test,
        TestFailure | Flaky | CoverageFailure => Stage::Test,
        CompilationError | TypeError | LintFailure | FormatFailure | BuildFailure | StaleGeneratedFiles
        | BrokenLink | SecurityFinding | DependencyResolution => Stage::Build,
        DeploymentFailed | Rollback | HealthCheckFailed | MigrationFailed | ReadinessTimeout | CrashLoop
        | LivenessProbeFailed | ReadinessProbeFailed => Stage::Deploy,
        CiFailure | Cancelled | RunnerLost | GitFailure => Stage::Ci,
        _ => stage_of_step(step),
    }
}

fn stage_of_step(step: &str) -> Stage {
    let step = step.to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| step.contains(word));
    if mentions(&["deploy", "kubectl", "helm", "terraform", "publish", "release"]) {
        Stage::Deploy
    } else if mentions(&["test", "spec", "tox", "jest", "verify"]) {
        Stage::Test
    } else if mentions(&["build", "make", "compile", "install", "lint", "package"]) {
        Stage::Build
    } else if mentions(&["checkout", "preparing ", "setup", "getting source"]) {
        Stage::Ci
    } else {
        Stage::Unknown
    }
}

/// For a failure whose rule has no advice. Most errors say all that there is to say, and get none.
pub fn fix(kind: Kind, step: Option<&str>) -> Option<String> {
    let action = step.filter(|step| is_action(step))?.split('@').next()?;
    matches!(kind, Kind::Unknown | Kind::RuntimeError).then(|| {
        format!("The action {action} reports this. Meet what it asks, or check its inputs in the workflow.")
    })
}

/// `owner/repository@ref`
fn is_action(step: &str) -> bool {
    !step.contains(' ') && step.split_once('@').is_some_and(|(name, _)| name.contains('/'))
}

/// What a shell or a runner means by an exit code, where it means more than "failed".
pub fn exit_code(code: i32) -> Option<(Kind, &'static str, &'static str)> {
    Some(match code {
        124 => (
            Kind::Timeout,
            "ran out of time",
            "Find what it was waiting for in the last lines, or raise the timeout.",
        ),
        126 => (
            Kind::PermissionError,
            "could not be executed",
            "Make it executable: git update-index --chmod=+x FILE.",
        ),
        127 => (
            Kind::CommandNotFound,
            "calls a command that is not installed",
            "Install it in an earlier step, or mend PATH.",
        ),
        130 | 143 => (Kind::Cancelled, "was told to stop", "Rerun the job, unless a newer run replaced it."),
        132 | 134 | 135 | 136 | 139 | -1_073_741_819 | -1_073_740_791 => {
            (Kind::Crash, "crashed", "Run it under a debugger or a sanitizer to get a stack.")
        }
        137 => (
            Kind::OomKilled,
            "was killed, most likely for lack of memory",
            "Lower its parallelism or give the runner more memory. A rerun may pass.",
        ),
        _ => return None,
    })
}
