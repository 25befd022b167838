//! Settings from the environment.

/// A variable that is set to something. Scripts pass an unset one as empty text.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// `HOUND_{name}`. Gives the whole name too.
pub fn own_variable(name: &str) -> Option<(String, String)> {
    let name = format!("HOUND_{name}");
    variable(&name).map(|value| (name, value))
}
