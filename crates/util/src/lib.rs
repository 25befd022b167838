//! Plumbing that several of Hound's crates need, and that knows nothing of CI: writing a file whole or not at
//! all, locks that outlive a panic, quick searches in bytes, sorting, and the YAML of settings.
//!
//! ```
//! assert_eq!(hound_util::text::start_of("assert 90 == 100", 6), "assert…");
//! ```

pub mod atomic;
pub mod buffer;
pub mod json;
pub mod marks;
pub mod simd;
pub mod sort;
pub mod sync;
pub mod text;
pub mod yaml;
