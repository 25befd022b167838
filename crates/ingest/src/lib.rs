//! Finds the inputs, and reads each as a stream in bounded memory.
//!
//! [`discover`] turns the paths that a user names into [`Input`]s, looking into folders and archives. Opening one
//! undoes compression and UTF-16, and tells from its first bytes whether it is a log or one of the [`reports`].
//!
//! ```
//! use hound_ingest::{Input, reports};
//!
//! let xml = r#"<testsuite><testcase name="total"><failure/></testcase></testsuite>"#;
//! let mut opened = Input::of_stream("results".into(), xml.as_bytes()).open(&Default::default()).unwrap();
//! let file = reports::read(opened.format.unwrap(), &mut opened.reader, &mut |_| {});
//! assert_eq!(file.tests.unwrap().totals.failed, 1);
//! ```

mod archive;
pub mod controls;
mod discover;
mod github;
mod input;
mod open;
pub mod reports;
mod select;
mod stream;
mod text;
pub mod unpack;

pub use discover::{OWNED_MARKER, Rejected, children, discover, discover_stream, discover_within};
pub use input::{Input, InputError, Skip};
pub use open::Opened;
pub use select::{is_file_name, is_pruned};
pub use text::{binary_format, is_compressed, read_text};
