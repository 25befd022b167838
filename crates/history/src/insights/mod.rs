//! What test history shows: rates, rankings, and how a new run stands to the old. No I/O. See `docs/history.md#test-insights`.

mod assessment;
mod durations;
mod names;
mod stats;

pub use assessment::{Assessment, Gap, Judged, SlowTest, TestClass, classify};
pub use durations::{BASELINE_SAMPLES, MIN_SAMPLES, Slowdown, could_be_slow, duration_text, milliseconds};
pub use names::{Found, Query, full_title, title};
pub use stats::{Order, Overview, Point, ResultRow, Tallies, TestHistory, TestList, TestStats};
