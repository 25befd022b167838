//! Paths as a log prints them, from the root of a runner's disk.

use percent_encoding::percent_decode_str;

/// `C:/my shop/a.js` of `file:///C:/my%20shop/a.js`. Any other text stays as it is.
pub fn path_of_url(text: &str) -> String {
    let Some(path) = text.strip_prefix("file:").filter(|path| path.starts_with('/')) else {
        return text.to_owned();
    };
    let path = path.strip_prefix("//localhost").or(path.strip_prefix("//")).unwrap_or(path);
    let path = percent_decode_str(path).decode_utf8().unwrap_or(path.into());
    let has_drive = matches!(path.as_bytes(), [b'/', drive, b':', ..] if drive.is_ascii_alphabetic());
    path[usize::from(has_drive)..].to_owned()
}

/// How many leading parts name a CI runner's checkout.
pub fn runner_checkout(parts: &[&str]) -> Option<usize> {
    (1..parts.len()).find(|&length| match parts[..length] {
        [.., "work" | "_work" | "__w" | "a", name, again] if name == again => true,
        [.., "work" | "_work" | "__w" | "a", number, "s"] => number.parse::<u32>().is_ok(),
        [.., "home" | "Users", "travis", "build", _, _]
        | [.., "opt", "atlassian", "pipelines", "agent", "build"] => true,
        _ => false,
    })
}

/// Drops `./`, and the folders in which a runner checks out.
pub fn in_checkout(file: &str) -> String {
    let parts: Vec<_> = file.split(['/', '\\']).filter(|part| *part != ".").collect();
    parts[runner_checkout(&parts).unwrap_or(0)..].join("/")
}
