//! A rule's sentences: `{name}` takes a value, and `[[ … ]]` is left out when one of its values is missing.

use std::collections::BTreeMap;

/// Names that the engine fills in, whether or not the pattern captures them.
pub const BUILT_IN: [&str; 6] = ["message", "file", "line", "where", "test", "suite"];

pub type Values = BTreeMap<String, String>;

/// The text, or nothing if a value outside `[[ … ]]` is missing.
pub fn render(template: &str, values: &Values) -> Option<String> {
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once("[[")
        && let Some((optional, after)) = after.split_once("]]")
    {
        text += &fill(before, values)?;
        text += &fill(optional, values).unwrap_or_default();
        rest = after;
    }
    Some(text + &fill(rest, values)?)
}

/// Like [`render`], with each word that holds a value quoted for the shell, and kept from becoming a flag.
pub fn render_command(template: &str, values: &Values) -> Option<String> {
    // Control characters, which no cleaned line holds, fence the values and stand in for their spaces.
    let fenced = values
        .iter()
        .map(|(name, value)| (name.clone(), format!("\0{}\0", value.replace('\0', "").replace(' ', "\u{1}"))))
        .collect();
    let quote = |word: &str| {
        let word = word.replace('\u{1}', " ");
        let parts = word.split('\0').enumerate();
        if parts.clone().step_by(2).any(|(_, own)| own.contains(['"', '\''])) {
            parts
                .map(|(index, part)| if index % 2 == 1 { shell_word(part) } else { part.to_owned() })
                .collect()
        } else if let Some(from_log) = word.strip_prefix('\0') {
            shell_word(&from_log.trim_start_matches('-').replace('\0', ""))
        } else if word.contains('\0') {
            shell_word(&word.replace('\0', ""))
        } else {
            word
        }
    };
    Some(render(template, &fenced)?.split(' ').map(quote).collect::<Vec<_>>().join(" "))
}

pub fn names(template: &str) -> impl Iterator<Item = &str> {
    template.match_indices('{').filter_map(|(at, _)| name_at(&template[at..]))
}

fn fill(template: &str, values: &Values) -> Option<String> {
    let mut text = String::new();
    let mut rest = template;
    while let Some(at) = rest.find('{') {
        text += &rest[..at];
        match name_at(&rest[at..]) {
            Some(name) => {
                text += values.get(name)?;
                rest = &rest[at + name.len() + 2..];
            }
            None => {
                text.push('{');
                rest = &rest[at + 1..];
            }
        }
    }
    Some(text + rest)
}

fn name_at(text: &str) -> Option<&str> {
    let (name, _) = text.strip_prefix('{')?.split_once('}')?;
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    is_name.then_some(name)
}

/// A log is untrusted, so what it names must not run in the reader's shell.
fn shell_word(value: &str) -> String {
    let plain = |char: char| char.is_ascii_alphanumeric() || "_-./:@+,=".contains(char);
    if !value.is_empty() && value.chars().all(plain) {
        value.to_owned()
    } else {
        format!("'{}'", value.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(pairs: &[(&str, &str)]) -> Values {
        pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
    }

    #[test]
    fn optional_parts_vanish_and_required_ones_fail() {
        let values = values(&[("module", "yaml")]);
        assert_eq!(render("no {module}[[ in {file}]]", &values).unwrap(), "no yaml");
        assert_eq!(render("no {file}", &values), None);
        assert_eq!(render("${{ secrets.X }} {module}", &values).unwrap(), "${{ secrets.X }} yaml");
    }

    #[test]
    fn commands_quote_what_the_log_supplied() {
        let values = values(&[("test", "it's $(id)"), ("file", "--delete")]);
        assert_eq!(render_command("t {file} {test}", &values).unwrap(), r"t delete 'it'\''s $(id)'");
        assert_eq!(render_command("t a::{test}", &values).unwrap(), r"t 'a::it'\''s $(id)'");
        assert_eq!(render_command("t \"only \"{test}", &values).unwrap(), r#"t "only "'it'\''s $(id)'"#);
    }
}
