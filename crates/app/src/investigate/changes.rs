//! Weighs each hunk of the change by what links it to the code that failed.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use hound_context::checkout::history::Edit;
use hound_context::checkout::imports::Language;
use hound_context::checkout::manifests::{declared, is_manifest, names};
use hound_context::checkout::outline::{enclosing, is_comment};
use hound_context::checkout::snapshot::{Text, stem};
use hound_context::checkout::{TEST_SUPPORT, is_prose};
use hound_context::git::{Commit, FileChange, Hunk};
use hound_model::Failure;
use hound_model::inquiry::NodeKind;

use super::library::{SourceTree, is_attribute};
use super::pieces::{Cut, Hop, Piece, Route, Stop, telling_words, weight};
use crate::render::commit_name;

/// A longer hunk is weighed in parts.
const MAX_HUNK_LINES: u32 = 24;
/// A name that more changed files have is no link.
const MOST_FILES_WITH_NAME: usize = 3;
/// Further hunks of one edit count as unlinked, or a lockfile would fill the cards.
const LOOSE_HUNKS_PER_EDIT: usize = 4;
/// Parts of a path that starts with `/` and ends with a line break.
const BUILD_FILES: [&str; 14] = [
    "/Makefile",
    ".mk\n",
    "/CMakeLists.txt",
    ".cmake\n",
    "/meson.build",
    ".bazel",
    "/Dockerfile",
    "/.github/workflows/",
    "/.gitlab-ci.yml",
    "/tox.ini",
    "/pytest.ini",
    "/tsconfig",
    "/rust-toolchain",
    "-version\n",
];

struct Part<'a> {
    commit: &'a Rc<Commit>,
    change: &'a FileChange,
    edit: &'a Edit,
    hunk: Hunk,
}

struct Link<'a> {
    weight: u32,
    stop: Option<&'a Stop>,
    /// Between the stop and the commit.
    via: Option<Hop>,
    note: String,
}

struct ChangeRanker<'a> {
    route: &'a Route,
    packages: HashMap<String, Option<&'a Stop>>,
    files_with_word: HashMap<&'a str, HashSet<&'a str>>,
}

pub fn changes(failure: &Failure, route: &Route, library: &SourceTree) -> Vec<Piece> {
    let parts = parts(library);
    let mut weigher =
        ChangeRanker { route, packages: packages(failure, route, library), files_with_word: HashMap::new() };
    for part in &parts {
        for word in telling_words(part.lines()).filter(|word| route.stop_naming(word).is_some()) {
            weigher.files_with_word.entry(word).or_default().insert(&part.change.path);
        }
    }
    let mut loose: HashMap<_, usize> = HashMap::new();
    let piece = |part: &Part| {
        let mut link = weigher.link(part);
        let count = loose.entry((part.commit.id.clone(), part.change.path.clone())).or_default();
        *count += usize::from(link.weight < weight::CHANGE_BY_NAME);
        if (link.weight < weight::CHANGE_BY_NAME && *count > LOOSE_HUNKS_PER_EDIT) || part.is_undone(library)
        {
            link.weight = weight::UNLINKED_CHANGE;
        }
        let label = commit_name(&part.commit.id, &part.commit.summary);
        Piece {
            weight: link.weight,
            cut: Cut::Change {
                commit: part.commit.clone(),
                change: part.change.clone(),
                hunk: part.hunk.clone(),
            },
            line: part.hunk.new.start,
            from: link.stop.map(|stop| stop.node.clone()),
            hops: link
                .via
                .into_iter()
                .chain([Hop::new("changed by", NodeKind::Commit, &part.commit.id, &label)])
                .collect(),
            note: link.note,
        }
    };
    parts.iter().map(piece).collect()
}

fn parts(library: &SourceTree) -> Vec<Part<'_>> {
    let (history, mut parts) = (&library.history, Vec::new());
    for step in &history.steps {
        let Some(commit) = step.commit.as_ref().filter(|commit| !history.ignored.contains(commit)) else {
            continue;
        };
        for file in step.files.iter().filter(|file| !is_prose(&file.change.path)) {
            let Some(edit) = history.edit(&library.snapshot, file) else { continue };
            let hunks = edit.hunks().iter().flat_map(split);
            parts.extend(hunks.map(|hunk| Part { commit, change: &file.change, edit, hunk }));
        }
    }
    parts.retain(|part| !part.lines().all(is_comment));
    parts
}

fn split(hunk: &Hunk) -> impl Iterator<Item = Hunk> {
    let part = |lines: &std::ops::Range<u32>, skipped: u32| {
        (lines.start + skipped).min(lines.end)..(lines.start + skipped + MAX_HUNK_LINES).min(lines.end)
    };
    let starts = (0..hunk.old.len().max(hunk.new.len()) as u32).step_by(MAX_HUNK_LINES as usize);
    starts.map(move |skipped| Hunk { old: part(&hunk.old, skipped), new: part(&hunk.new, skipped) })
}

/// The packages that the failing code or its error names, with the code's stop.
pub fn packages<'a>(
    failure: &Failure,
    route: &'a Route,
    library: &SourceTree,
) -> HashMap<String, Option<&'a Stop>> {
    let mut packages: HashMap<_, _> = names(&failure.message).into_iter().map(|name| (name, None)).collect();
    for path in route.files() {
        let text = library.snapshot.text(path).unwrap_or_default();
        let is_import =
            |line: &&str| ["import", "require", "use ", "using ", "from "].iter().any(|it| line.contains(it));
        for name in text.content.lines().filter(is_import).flat_map(names) {
            let top = name.split(['.', '/']).next().unwrap_or_default().to_owned();
            packages.extend([top, name].map(|name| (name, route.stop_in(path))));
        }
    }
    packages
}

impl<'a> Part<'a> {
    fn lines(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.edit.new.lines(self.hunk.new.clone()).chain(self.edit.old.lines(self.hunk.old.clone()))
    }

    /// Whether later commits have replaced all that it wrote.
    fn is_undone(&self, library: &SourceTree) -> bool {
        let Some(now) = library.snapshot.text(&self.change.path) else { return false };
        let mut added =
            self.edit.new.lines(self.hunk.new.clone()).map(str::trim).filter(|it| !it.is_empty()).peekable();
        added.peek().is_some()
            && now.content != self.edit.new.content
            && added.all(|line| !now.content.contains(line))
    }

    /// The definitions that it touches. An attribute belongs to the definition below it.
    fn definitions(&self) -> Vec<&'a str> {
        let of = |text: &'a Text, line: u32| {
            let below = (line..).find(|&line| !text.line(line).is_some_and(is_attribute))?;
            enclosing(text.definitions(), below).map(|it| it.name.as_str())
        };
        let new = self.hunk.new.clone().filter_map(|line| of(&self.edit.new, line));
        new.chain(self.hunk.old.clone().filter_map(|line| of(&self.edit.old, line))).collect()
    }
}

impl<'a> ChangeRanker<'a> {
    fn link(&self, part: &Part) -> Link<'a> {
        let (path, route) = (part.change.path.as_str(), self.route);
        let definitions = part.definitions();
        let is_touched = |stop: &&Stop| match stop.name.as_str() {
            "" => stop.lines.contains(&part.hunk.new.start),
            name => definitions.contains(&name),
        };
        if let Some(stop) = route.stops.iter().filter(|stop| stop.path == path).find(is_touched) {
            let note = format!("changed {}, which the failing code uses", stop.title());
            return Link { weight: weight::CHANGE_ON_PATH, stop: Some(stop), via: None, note };
        }
        if let Some(link) = self.of_package(part) {
            return link;
        }
        let in_file = |weight, stop: Option<&'a Stop>, note: String| {
            let relation =
                if stop.is_some_and(|stop| stop.path == path) { "defined in" } else { "may depend on" };
            Link { weight, stop, via: Some(Hop::file(relation, path)), note }
        };
        let own = route.stop_in(path);
        let is_rare =
            |word: &&str| self.files_with_word.get(word).is_some_and(|it| it.len() <= MOST_FILES_WITH_NAME);
        // Neighbours in one file share their local names.
        let shared = telling_words(part.lines()).filter(|_| own.is_none()).find(is_rare);
        if let Some((word, stop)) = shared.and_then(|word| Some((word, route.stop_naming(word)?))) {
            let note = format!("changed a line of {path} with `{word}`, which {} names", stop.title());
            return in_file(weight::CHANGE_BY_NAME, Some(stop), note);
        }
        let is_loaded = own.is_some() || route.imported.iter().any(|it| it == path);
        if is_manifest(path) || BUILD_FILES.iter().any(|part| format!("/{path}\n").contains(part)) {
            in_file(weight::CHANGE_OF_SETUP, own, format!("changed {path}, which sets the build up"))
        } else if Language::of(path).is_none() {
            in_file(weight::CHANGE_OF_DATA, own, format!("changed {path}, which the run may read"))
        } else if TEST_SUPPORT.iter().chain(&["setup", "fixtures"]).any(|name| *name == stem(path)) {
            in_file(weight::CHANGE_OF_SETUP, own, format!("changed {path}, which sets tests up"))
        } else if is_loaded && definitions.is_empty() {
            in_file(
                weight::CHANGE_OF_SETUP,
                own,
                format!("changed the top level of {path}, which the failing code loads"),
            )
        } else if is_loaded {
            in_file(weight::NEARBY, own, format!("changed another part of {path}"))
        } else {
            in_file(weight::UNLINKED_CHANGE, None, format!("changed {path}"))
        }
    }

    fn of_package(&self, part: &Part) -> Option<Link<'a>> {
        let new = part.hunk.new.clone().flat_map(|line| declared(&part.edit.new, line));
        let old = part.hunk.old.clone().flat_map(|line| declared(&part.edit.old, line));
        let mut all = is_manifest(&part.change.path).then(|| new.chain(old))?;
        let (name, stop) = all.find_map(|name| self.packages.get_key_value(&name))?;
        let user = stop.map_or_else(|| "the error names".to_owned(), |stop| format!("{} imports", stop.path));
        Some(Link {
            weight: weight::IMPORTED_PACKAGE,
            stop: *stop,
            via: Some(Hop::new("depends on", NodeKind::Dependency, "", name)),
            note: format!("changed the dependency `{name}`, which {user}"),
        })
    }
}
