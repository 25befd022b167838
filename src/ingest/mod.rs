//! Finds the inputs and opens each as a stream of UTF-8-like bytes.

mod archive;
mod discover;
mod github;
mod input;
mod open;
pub mod reports;
mod select;
mod stream;
mod text;
#[cfg(feature = "server")]
pub mod unpack;

pub use discover::{OWNED_MARKER, Rejected, children, discover, discover_within};
pub use input::{Input, InputError, Skip};
pub use open::Opened;
pub use select::{is_file_name, is_pruned};
pub use text::{binary_format, is_compressed, read_text};
