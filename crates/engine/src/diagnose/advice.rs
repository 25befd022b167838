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

/// `place` is a file and line, `step` the failing step's name.
pub fn fix(kind: Kind, place: Option<&str>, test: Option<&str>, step: Option<&str>) -> String {
    let rerun = match step {
        Some(step) if is_action(step) => "rerun the job".to_owned(),
        Some(step) if is_script_fragment(step) => "run the step's script locally".to_owned(),
        Some(step) => format!("run the step \"{step}\" locally"),
        None => "run the command locally".to_owned(),
    };
    let action = step.filter(|step| is_action(step)).and_then(|step| step.split('@').next());
    match (kind, place, test) {
        (_, Some(place), Some(_)) => {
            format!("Start at {place}: mend the code, or the test if the new behaviour is intended.")
        }
        (_, None, Some(test)) => format!("Run {test} by itself, and mend the code or the test."),
        (Kind::RuntimeError | Kind::Crash, Some(place), _) => {
            format!("Start at {place}, the project's innermost frame.")
        }
        (_, Some(place), _) => format!("Mend what is reported at {place}, then {rerun} to check."),
        (Kind::Unknown | Kind::RuntimeError, ..) if let Some(action) = action => {
            format!(
                "The action {action} reports this. Meet what it asks, or check its inputs in the workflow."
            )
        }
        (Kind::Unknown, ..) => {
            format!("No rule knows this message. Read the lines shown, and {rerun} to see more.")
        }
        _ => format!("Mend what the lines shown report, then {rerun} to check."),
    }
}

/// `owner/repository@ref`
fn is_action(step: &str) -> bool {
    !step.contains(' ') && step.split_once('@').is_some_and(|(name, _)| name.contains('/'))
}

/// A step without a name goes by the first line of its script, which may not be what it runs.
fn is_script_fragment(step: &str) -> bool {
    let first = step.split_whitespace().next().unwrap_or_default();
    let prepares = ["if", "for", "while", "set", "echo", "export", "cd", "cat", "mkdir", "source"];
    prepares.contains(&first) || first.starts_with('#') || step.ends_with(['\\', '…'])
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
