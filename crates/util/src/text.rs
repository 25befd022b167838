//! Small operations on text that several modules need.

/// The first `chars` characters, and a mark if there were more.
pub fn start_of(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
