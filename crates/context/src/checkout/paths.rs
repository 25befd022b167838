//! Decides which tracked file a path in a log means. Where several could be meant, it names none.

use hound_model::runner_checkout;

use super::outline::words;
use super::snapshot::{Snapshot, Text, extension, file_name};

/// Where images and build scripts usually put a project, or one folder of it.
const WORK_DIRECTORIES: [&str; 17] = [
    "app",
    "src",
    "code",
    "work",
    "workdir",
    "workspace",
    "github/workspace",
    "build",
    "project",
    "repo",
    "srv",
    "srv/app",
    "opt/app",
    "usr/src/app",
    "var/task",
    "var/www/html",
    "drone/src",
];
/// Files that are opened to tell namesakes apart.
const MAX_NAMESAKES: usize = 64;

/// What a log says about one place.
#[derive(Default, Clone, Copy)]
pub struct Mention<'a> {
    pub file: &'a str,
    pub line: Option<u32>,
    /// A frame's function or a test's name.
    pub function: Option<&'a str>,
    /// The source line as the tool printed it.
    pub code: Option<&'a str>,
}

/// A printed path, in parts.
struct Printed<'a> {
    parts: Vec<&'a str>,
    is_absolute: bool,
    is_windows: bool,
}

impl<'a> Printed<'a> {
    fn parse(path: &'a str) -> Self {
        let path = path.trim().strip_prefix("file://").unwrap_or(path.trim());
        let mut parts = Vec::new();
        for part in path.split(['/', '\\']).filter(|part| !["", ".", "?"].contains(part)) {
            if part == ".." {
                parts.pop();
            } else {
                parts.push(part);
            }
        }
        let has_drive = parts.first().is_some_and(|first| first.len() == 2 && first.ends_with(':'));
        parts.drain(..usize::from(has_drive));
        Self {
            parts,
            is_absolute: has_drive || path.starts_with(['/', '\\', '~']),
            is_windows: has_drive || path.contains('\\'),
        }
    }

    /// How many last parts it shares with a tracked path.
    fn shared(&self, tracked: &str) -> usize {
        let same = |(own, other): &(&&str, &str)| {
            **own == *other || (self.is_windows && own.eq_ignore_ascii_case(other))
        };
        self.parts.iter().rev().zip(tracked.rsplit('/')).take_while(same).count()
    }
}

/// Whether a project's top is usually found at `parts`.
fn is_work_directory(parts: &[&str]) -> bool {
    WORK_DIRECTORIES.contains(&parts.join("/").as_str())
        || matches!(
            parts,
            ["builds", _, _]
                | [.., "workspace" | "workspaces", _]
                | ["home", _, "project" | "app"]
                | ["root", "project"]
        )
}

pub struct Mapper<'a> {
    pub snapshot: &'a Snapshot,
    /// The directory that Hound was pointed at, from the repository's root.
    pub start: &'a str,
    /// The failure's own text, which may name the folder that the tool ran in.
    pub surroundings: &'a str,
    /// The task, package or service that printed it, such as `@shop/cart:test`. Empty if none is named.
    pub stream: &'a str,
}

impl<'a> Mapper<'a> {
    pub fn map(&self, mention: Mention) -> Option<&'a str> {
        let printed = Printed::parse(mention.file);
        let mut candidates = self.candidates(&printed, mention);
        if candidates.len() <= MAX_NAMESAKES {
            candidates.retain(|path| self.snapshot.text(path).is_none_or(|text| fits(path, &text, mention)));
            let name = mention.function.and_then(|function| words(function.split(['[', '/']).next()?).last());
            narrow(&mut candidates, |path| {
                self.snapshot.text(path).zip(name).is_some_and(|(text, name)| text.definition(name).is_some())
            });
        }
        let folder = |path: &'a str| path.rsplitn(printed.shared(path) + 1, '/').nth(printed.shared(path));
        for fits in
            [Self::is_streams_package, Self::is_named_like_stream].iter().filter(|_| !self.stream.is_empty())
        {
            narrow(&mut candidates, |path| folder(path).is_some_and(|folder| fits(self, folder)));
        }
        narrow(&mut candidates, |path| folder(path).is_some_and(|folder| self.names_folder(folder)));
        // A bare name is relative to wherever the tool was, but a path with folders rarely is by chance.
        if printed.parts.len() > 1 || printed.is_absolute || !self.start.is_empty() {
            narrow(&mut candidates, |path| folder(path).unwrap_or_default() == self.start);
        }
        (candidates.len() == 1).then(|| candidates[0])
    }

    /// A dependency's frame is the project's own when the project was installed to be tested.
    pub fn map_installed(&self, mention: Mention) -> Option<&'a str> {
        let (_, inside) = mention.file.rsplit_once("site-packages")?;
        let inside = inside.get(1..).filter(|inside| inside.contains(['/', '\\']))?;
        let depth = Printed::parse(inside).parts.len();
        self.map(Mention { file: inside, ..mention }).filter(|path| path.split('/').count() >= depth)
    }

    fn candidates(&self, printed: &Printed, mention: Mention) -> Vec<&'a str> {
        let (parts, Some(name)) = (&printed.parts, printed.parts.last()) else { return Vec::new() };
        let root = self.snapshot.repository.root().to_string_lossy();
        let root = Printed::parse(&root).parts;
        let own = parts.starts_with(&root).then_some(root.len());
        let checkout = own.or_else(|| runner_checkout(parts)).filter(|_| printed.is_absolute);
        let is_possible = |&(path, shared): &(&str, usize)| {
            let (whole, before) = (shared == path.split('/').count(), &parts[..parts.len() - shared]);
            let is_top = || is_work_directory(before) || before.last() == root.last();
            match checkout {
                _ if shared == 0 => false,
                // A workflow may check the repository out into a folder of the workspace.
                Some(length) if own.is_none() && before.len() == length + 1 => whole && shared > 1,
                Some(length) => whole && before.len() == length,
                None if before.is_empty() => whole || !printed.is_absolute,
                None if whole => shared > 1 || mention.code.is_some() || is_top(),
                None => printed.is_absolute && is_work_directory(before),
            }
        };
        let namesakes = self.snapshot.with_stem(name).map(|path| (path, printed.shared(path)));
        let possible: Vec<_> = namesakes.filter(is_possible).collect();
        let most = possible.iter().map(|&(_, shared)| shared).max();
        possible.into_iter().filter(|&(_, shared)| Some(shared) == most).map(|(path, _)| path).collect()
    }

    /// Task runners label a line with the package's folder or its name.
    fn is_streams_package(&self, folder: &str) -> bool {
        let (name, manifest) = (self.stream_name(), self.snapshot.text(&format!("{folder}/package.json")));
        let manifest =
            manifest.and_then(|text| serde_json::from_str::<serde_json::Value>(&text.content).ok());
        folder == name || manifest.is_some_and(|manifest| manifest["name"] == name)
    }

    /// Compose puts a number after the name of a service.
    fn is_named_like_stream(&self, folder: &str) -> bool {
        let name = file_name(self.stream_name());
        let service = name.trim_end_matches(|char: char| char.is_ascii_digit()).strip_suffix(['-', '_']);
        [Some(name), service].contains(&Some(file_name(folder)))
    }

    fn stream_name(&self) -> &str {
        self.stream.split([':', '#', ' ']).next().unwrap_or_default()
    }

    fn names_folder(&self, folder: &str) -> bool {
        let is_in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let text = self.surroundings;
        text.match_indices(folder).any(|(at, _)| {
            let (before, after) = (&text[..at], &text[at + folder.len()..]);
            // One word alone may be prose.
            let is_path = folder.contains('/') || before.ends_with('/') || before.ends_with("cd ");
            is_path && !before.ends_with(is_in_name) && !after.starts_with(is_in_name)
        })
    }
}

/// Keeps the candidates that pass, unless none does.
fn narrow<'a>(candidates: &mut Vec<&'a str>, passes: impl Fn(&'a str) -> bool) {
    if candidates.len() > 1 && candidates.iter().any(|path| passes(path)) {
        candidates.retain(|path| passes(path));
    }
}

fn fits(path: &str, text: &Text, mention: Mention) -> bool {
    let has_line = match mention.code {
        Some(code) => text.content.lines().any(|line| is_same_code(line, code)),
        // An error at the end of the input is reported one line past it.
        None => mention.line.is_none_or(|line| line as usize <= text.content.lines().count() + 1),
    };
    let is_bare_jvm = file_name(mention.file) == mention.file && is_jvm(path);
    has_line && mention.function.filter(|_| is_bare_jvm).is_none_or(|function| is_in_package(text, function))
}

fn is_jvm(path: &str) -> bool {
    ["java", "kt", "scala", "groovy"].contains(&extension(path))
}

/// Whether `shop.billing.Tax.rate` lies in the package that the file declares.
fn is_in_package(text: &Text, function: &str) -> bool {
    let mut named: Vec<_> = function.split('.').collect();
    named.pop();
    let Some(class) = named.iter().position(|part| part.starts_with(char::is_uppercase)) else { return true };
    let declared = text.content.lines().filter_map(|line| line.trim().strip_prefix("package "));
    declared
        .flat_map(|rest| words(rest.split([';', '/']).next().unwrap_or(rest)))
        .eq(named[..class].iter().copied())
}

/// Tools indent a line anew, and some draw in front of it.
pub fn is_same_code(line: &str, printed: &str) -> bool {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let (line, printed) = (squeeze(line), squeeze(printed));
    !line.is_empty() && line.trim_start_matches(['/', '|']) == printed.trim_start_matches(['/', '|'])
}
