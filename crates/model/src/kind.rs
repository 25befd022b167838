//! What sort of failure it was, and where in the pipeline it happened.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Declares an enum whose variants have one fixed spelling, in JSON and for people.
macro_rules! vocabulary {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

vocabulary! {
    /// The sort of failure.
    #[derive(Default)]
    Kind {
        None = "none",
        #[default]
        Unknown = "unknown",
        TestFailure = "test_failure",
        Flaky = "flaky",
        CompilationError = "compilation_error",
        TypeError = "type_error",
        LintFailure = "lint_failure",
        FormatFailure = "format_failure",
        BuildFailure = "build_failure",
        StaleGeneratedFiles = "stale_generated_files",
        BrokenLink = "broken_link",
        CoverageFailure = "coverage_failure",
        SecurityFinding = "security_finding",
        RuntimeError = "runtime_error",
        Crash = "crash",
        ImportError = "import_error",
        DependencyResolution = "dependency_resolution",
        CommandNotFound = "command_not_found",
        FileNotFound = "file_not_found",
        ConfigMissing = "config_missing",
        ConfigInvalid = "config_invalid",
        PermissionError = "permission_error",
        AuthFailure = "auth_failure",
        GitFailure = "git_failure",
        CiFailure = "ci_failure",
        Timeout = "timeout",
        Cancelled = "cancelled",
        RunnerLost = "runner_lost",
        OomKilled = "oom_killed",
        DiskFull = "disk_full",
        NetworkFailure = "network_failure",
        TlsCertificateError = "tls_certificate_error",
        ApiRateLimited = "api_rate_limited",
        QuotaExceeded = "quota_exceeded",
        ImagePullError = "image_pull_error",
        RegistryAuthFailure = "registry_auth_failure",
        DeploymentFailed = "deployment_failed",
        Rollback = "rollback",
        HealthCheckFailed = "health_check_failed",
        MigrationFailed = "migration_failed",
        ReadinessTimeout = "readiness_timeout",
        CrashLoop = "crash_loop",
        LivenessProbeFailed = "liveness_probe_failed",
        ReadinessProbeFailed = "readiness_probe_failed",
        SchedulingFailed = "scheduling_failed",
    }
}

vocabulary! {
    /// The part of the pipeline that failed.
    #[derive(Default)]
    Stage {
        Ci = "ci",
        Build = "build",
        Test = "test",
        Deploy = "deploy",
        #[default]
        Unknown = "unknown",
    }
}

vocabulary! {
    /// How urgent a failure is, most urgent first.
    Severity {
        Critical = "critical",
        High = "high",
        Medium = "medium",
        Low = "low",
    }
}

vocabulary! {
    /// How far the answer can be trusted, most certain first.
    #[derive(Default)]
    Confidence {
        High = "high",
        Medium = "medium",
        #[default]
        Low = "low",
    }
}
