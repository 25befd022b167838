//! Whether a failure names a package, as opposed to merely holding a word that is also a package's name.

use hound_model::{Failure, Frame};

/// What precedes these in a library's path belongs to the machine or the project.
const PACKAGE_FOLDERS: [&str; 7] =
    ["site-packages/", "dist-packages/", "node-modules/", "/gems/", "vendor/", "/pkg/mod/", "/registry/src/"];
const QUOTES: [char; 5] = ['\'', '"', '`', '‘', '’'];

/// Most telling first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mention {
    Message,
    /// The error arose in its code.
    Thrower,
    Excerpt,
    /// As a plain word, as the project's own name, or in the frames around the project's.
    InPassing,
    Nowhere,
}

impl Mention {
    pub fn is_telling(self) -> bool {
        self < Self::InPassing
    }
}

/// The parts of a failure, in one spelling.
pub struct Wording {
    message: String,
    excerpt: String,
    throwers: String,
    libraries: String,
    own_files: String,
}

impl Wording {
    pub fn of(failure: &Failure) -> Self {
        let frames = &failure.stacktrace;
        // A path says where the code is, which the frames tell better.
        let without_files = |text: &str| {
            let files =
                frames.iter().map(|frame| &frame.file).chain(failure.location.iter().map(|it| &it.file));
            spelled(
                &files.filter(|it| !it.is_empty()).fold(text.to_owned(), |text, it| text.replace(it, " ")),
            )
        };
        let inner = frames.iter().position(|frame| !frame.library).unwrap_or(frames.len().min(1));
        Self {
            message: without_files(&failure.message),
            excerpt: lines(failure.excerpt.iter().map(|line| without_files(&line.text))),
            throwers: lines(frames[..inner].iter().map(library)),
            libraries: lines(frames.iter().filter(|frame| frame.library).map(library)),
            own_files: lines(frames.iter().filter(|frame| !frame.library).map(|frame| spelled(&frame.file))),
        }
    }

    pub fn of_package(&self, name: &str) -> Mention {
        let name = spelled(name);
        let has = |text: &String| occurrences(text, &name).next().is_some();
        let is_no_word = !name.chars().all(char::is_alphabetic);
        let names =
            |text| occurrences(text, &name).any(|(before, after)| is_no_word || is_code(before, after));
        // A project that installs itself has a new version at every commit.
        let is_own = occurrences(&self.own_files, &name).any(|(_, after)| after.starts_with('/'));
        if !is_own && names(&self.message) {
            Mention::Message
        } else if !is_own && has(&self.throwers) {
            Mention::Thrower
        } else if !is_own && names(&self.excerpt) {
            Mention::Excerpt
        } else if [&self.message, &self.excerpt, &self.libraries].into_iter().any(has) {
            Mention::InPassing
        } else {
            Mention::Nowhere
        }
    }

    /// `java`, `npm` and `go` are in most errors of their ecosystems, so the version must be there too.
    pub fn of_platform(&self, name: &str, version: &str) -> Mention {
        let release = version.split('.').take(2).collect::<Vec<_>>().join(".");
        let words = || self.message.split_whitespace().filter(|word| !word.starts_with(['/', '(']));
        let name = spelled(name);
        let is_named = words().any(|word| occurrences(word, &name).next().is_some());
        if is_named && words().any(|word| word.contains(&release)) {
            Mention::Message
        } else {
            Mention::Nowhere
        }
    }
}

fn spelled(text: &str) -> String {
    text.to_lowercase().replace('_', "-").replace('\\', "/")
}

fn lines(texts: impl Iterator<Item = String>) -> String {
    texts.collect::<Vec<_>>().join("\n")
}

/// The part of a frame that can name its package. On the JVM, only the function does.
fn library(frame: &Frame) -> String {
    let file = spelled(&frame.file);
    let start = PACKAGE_FOLDERS.iter().filter_map(|folder| Some(file.rfind(folder)? + folder.len())).max();
    match start {
        Some(start) => {
            file[start..].rsplit_once('/').map_or(&file[start..], |(folders, _)| folders).to_owned()
        }
        None => spelled(
            frame
                .function
                .as_deref()
                .and_then(|function| function.rsplit_once(['.', ':']))
                .map_or("", |it| it.0),
        ),
    }
}

/// The text before and after each place where `name` is a whole word. A version may follow its dash.
fn occurrences<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let joins = |char: char| char.is_alphanumeric() || char == '-';
    let around = text.match_indices(name).map(|(at, _)| (&text[..at], &text[at + name.len()..]));
    around.filter(move |(before, after)| {
        !before.ends_with(joins) && (!after.starts_with(joins) || is_version(after))
    })
}

fn is_version(after: &str) -> bool {
    let rest = after.trim_start_matches([' ', '-', '@', '=', '<', '>', '~', '^', 'v']);
    let number = rest.trim_start_matches(|char: char| char.is_ascii_digit());
    rest.len() < after.len() && number.len() < rest.len() && number.starts_with('.')
}

/// Quoted, imported, qualifying a name, a package's folder, or with a version.
fn is_code(before: &str, after: &str) -> bool {
    let member = after.strip_prefix('.').or(after.strip_prefix("::")).or(after.strip_prefix('/'));
    let qualifies = member.is_some_and(|member| member.starts_with(char::is_alphabetic));
    (qualifies && !before.ends_with(['.', '/']))
        || (before.ends_with(QUOTES) && after.starts_with(QUOTES))
        || PACKAGE_FOLDERS.iter().any(|folder| before.ends_with(folder))
        || before.ends_with("import ")
        || after.starts_with(" import ")
        || is_version(after)
}

#[cfg(test)]
mod tests {
    use super::Mention::*;
    use super::*;

    fn saying(message: &str, frames: &[(&str, bool)]) -> Wording {
        let frame =
            |&(file, library): &(&str, bool)| Frame { file: file.into(), library, ..Frame::default() };
        Wording::of(&Failure {
            message: message.into(),
            stacktrace: frames.iter().map(frame).collect(),
            ..Failure::default()
        })
    }

    #[test]
    fn a_plain_word_is_no_package() {
        for (name, message, expected) in [
            ("requests", "requests.exceptions.InvalidHeader: no", Message),
            ("requests", "module 'requests' has no attribute 'x'", Message),
            ("requests", "needs requests>=2.31", Message),
            ("requests", "429 Too many requests.", InPassing),
            ("requests", "No module named 'requests_mock'", Nowhere),
            ("serde_json", "could not compile serde-json", Message),
            ("urllib3", "urllib3 only supports OpenSSL 1.1.1", Message),
            ("urllib", "urllib3 only supports OpenSSL 1.1.1", Nowhere),
            ("log", "cannot open build/log/out", InPassing),
        ] {
            assert_eq!(saying(message, &[]).of_package(name), expected, "{name} in {message}");
        }
    }

    #[test]
    fn only_frames_inside_the_projects_tell() {
        let frames = [
            ("/ci/click/venv/site-packages/yaml/six.py", true),
            ("/ci/click/shop/cart.py", false),
            ("/ci/click/venv/site-packages/pluggy/_hooks.py", true),
        ];
        let wording = saying("shop.CartError: no", &frames);
        let found = ["yaml", "pluggy", "shop", "click", "six"].map(|name| wording.of_package(name));
        assert_eq!(found, [Thrower, InPassing, InPassing, Nowhere, Nowhere]);
    }

    #[test]
    fn a_tool_chain_is_named_with_its_version() {
        let named = |message| saying(message, &[]).of_platform("python", "3.13.1");
        assert_eq!(named("Package 'x' requires a different Python: 3.13.1 not in '<3.13'"), Message);
        assert_eq!(named("cannot import name 'x' (/opt/Python/3.13.1/x.py)"), Nowhere);
    }
}
