//! Finds why a run failed, from the text of its logs and the results in its reports. It does no I/O of its own.
//!
//! [`Engine`] is the only way in. It diagnoses each log as the text streams past, and then decides which logs and
//! reports make one run. `docs/diagnosis.md` explains how.
//!
//! ```
//! use hound_engine::{Engine, Log, rules::RuleSet};
//!
//! let engine = Engine { rules: RuleSet::built_in(), policy: hound_redact::Policy::standard() };
//! let text = "cc -c cart.c\ncart.c:41:12: error: 'discount' undeclared\nmake: *** [all] Error 1\n";
//! let (reading, _) = engine.read_log(Log::named("build.log"), text.as_bytes()).unwrap();
//! assert_eq!(reading.diagnosis.failure.line, Some(2));
//! ```

mod diagnose;
mod engine;
mod runs;

use hound_scan::scan;

pub use diagnose::{
    Identity, Outline, StatedFailure, TestIndex, TestName, fingerprint, is_test_file, outage, plain_message,
};
pub use engine::{Engine, Log, Runs};
pub use hound_scan::rules;
pub use runs::statement::{Statement, status_of};
pub use runs::{Part, Reading, ReportPart, VersionsCompared, reconcile_reports};
pub use scan::{Baseline, Cleaner, CommandExit, MAX_DISTINCT_LINES, Versions, check_examples, frames, range};
