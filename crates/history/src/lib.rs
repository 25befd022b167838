//! What earlier runs say about this one: the store, verdicts, each test's figures, and the gate's policy.
//!
//! Only [`store`] does I/O. It records runs, and answers what they show of a failure. [`triage`] makes a verdict
//! of that answer, and [`gate`] a decision of the verdicts:
//!
//! ```text
//! store    test_total failed this way in run 41, and passed in its second attempt
//! triage   flaky, unless this change touches the code under it
//! gate     the policy says `flaky: warn`, so the change goes through
//! ```

pub mod gate;
pub mod insights;
pub mod store;
pub mod triage;
