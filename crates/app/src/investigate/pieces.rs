//! The parts of the repository that could bear on a failure, each with its link to it and a weight.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::rc::Rc;

use hound_context::checkout::imports::Language;
use hound_context::checkout::outline::{Definition, enclosing, is_comment, words};
use hound_context::checkout::places::{self, Place, Role};
use hound_context::checkout::reach;
use hound_context::checkout::snapshot::stem;
use hound_context::git::{Commit, FileChange, Hunk};
use hound_engine::is_test_file;
use hound_model::Failure;
use hound_model::inquiry::NodeKind;

use super::library::SourceTree;
use super::relatives::MAX_SEARCHED_FILES;
use super::short_id;

/// Calls that are followed from the failing code.
const MAX_DEPTH: u32 = 8;
const MAX_AUTOLOADED: usize = 60;
const SHORTEST_NAME: usize = 4;
/// Of a file that the error names without a line.
const OPENING_LINES: u32 = 20;
/// Words of most programs, which link nothing to anything.
const COMMON_WORDS: &str = "assert async await bool break case catch class const continue default double else elif \
    except export exports false final float from func function impl import include interface length match module \
    name none null package private public raise require return self static string struct super test this throw \
    true type value void while with yield";

/// The higher, the sooner a piece gets a card.
pub mod weight {
    pub const FAILING_CODE: u32 = 100;
    /// A change to code that ran.
    pub const CHANGE_ON_PATH: u32 = 95;
    pub const IMPORTED_PACKAGE: u32 = 90;
    pub const FRAME: u32 = 85;
    /// A change elsewhere that shares a rare name with code that ran.
    pub const CHANGE_BY_NAME: u32 = 75;
    pub const USED: u32 = 70;
    pub const PER_CALL: u32 = 3;
    /// A change to a build file, to the set-up of tests, or to the top level of a file that ran.
    pub const CHANGE_OF_SETUP: u32 = 65;
    pub const SHARED_STATE: u32 = 58;
    pub const SETTING: u32 = 55;
    /// A change to any other file that is not code.
    pub const CHANGE_OF_DATA: u32 = 52;
    /// From here up, a change is worth a hypothesis.
    pub const LINKED: u32 = 50;
    pub const NEARBY: u32 = 40;
    pub const REST_OF_FILE: u32 = 30;
    pub const UNLINKED_CHANGE: u32 = 10;
}

pub struct Piece {
    pub weight: u32,
    pub cut: Cut,
    /// The line to cite.
    pub line: u32,
    /// The node that leads here; `None` is the failure.
    pub from: Option<String>,
    /// The nodes from there on, each with its edge's relation.
    pub hops: Vec<Hop>,
    /// Says how it is linked, in names only.
    pub note: String,
}

pub enum Cut {
    Lines { path: String, lines: RangeInclusive<u32> },
    Change { commit: Rc<Commit>, change: FileChange, hunk: Hunk },
}

#[derive(Clone)]
pub struct Hop {
    pub relation: &'static str,
    pub id: String,
    pub kind: NodeKind,
    pub label: String,
}

impl Hop {
    pub const USES: &'static str = "uses";
    pub const RUNS_AFTER: &'static str = "may run after";

    /// `within` tells namesakes apart.
    pub fn new(relation: &'static str, kind: NodeKind, within: &str, label: &str) -> Self {
        Self { relation, id: short_id(kind.as_str(), &[within, label]), kind, label: label.to_owned() }
    }

    pub fn file(relation: &'static str, path: &str) -> Self {
        Self::new(relation, NodeKind::File, "", path)
    }
}

/// A definition, or a few lines, that ran before the failure as far as names and imports show.
pub struct Stop {
    pub node: String,
    pub path: String,
    /// Empty outside any definition.
    pub name: String,
    pub lines: RangeInclusive<u32>,
}

/// The code that the failure depends on.
#[derive(Default)]
pub struct Route {
    /// Nearest first.
    pub stops: Vec<Stop>,
    pub pieces: Vec<Piece>,
    pub imported: Vec<String>,
    /// It uses more definitions than are followed.
    pub is_cut_short: bool,
    /// The telling words of that code, each with its deepest stop.
    names: HashMap<String, usize>,
}

impl Route {
    pub fn of(failure: &Failure, library: &SourceTree) -> Self {
        let mut places = places::locate(&mut failure.clone(), &library.snapshot, &library.start);
        if places.iter().all(|place| place.role == Role::Named) {
            places.splice(..0, failure.failed_tests.first().and_then(|test| find_test(&test.name, library)));
        }
        let mut route = Self::default();
        places.iter().for_each(|place| route.add_place(place, library));
        let reach = reach::within(&library.snapshot, &places, true, MAX_DEPTH);
        for used in &reach.uses {
            route.add_use(&used.user, &used.path, &used.definition, used.depth, library);
        }
        route.follow_autoloads(library);
        route.is_cut_short = reach.is_cut_short;
        route.imported = reach.imported.into_iter().map(|(path, _)| path).collect();
        route
    }

    fn add_use(&mut self, user: &str, path: &str, definition: &Definition, depth: u32, library: &SourceTree) {
        let (name, line) = (&definition.name, *definition.lines.start());
        let piece = Piece {
            weight: weight::USED - weight::PER_CALL * depth,
            cut: Cut::Lines { path: path.to_owned(), lines: library.lines_around(path, line) },
            line,
            from: self
                .stops
                .iter()
                .find(|stop| stop.name == user || stop.path == user)
                .map(|stop| stop.node.clone()),
            hops: vec![Hop::new(Hop::USES, NodeKind::Symbol, path, name)],
            note: format!("`{user}` uses `{name}`"),
        };
        self.add(piece, name, library);
    }

    /// Ruby code seldom requires a class: `ShopCart` is simply found in `shop_cart.rb`.
    fn follow_autoloads(&mut self, library: &SourceTree) {
        let is_ruby = |path: &str| Language::of(path) == Some(Language::Ruby);
        if !self.stops.iter().any(|stop| is_ruby(&stop.path)) {
            return;
        }
        let files: Vec<_> =
            library.snapshot.files().filter(|path| is_ruby(path) && !is_test_file(path)).collect();
        for depth in 1..=reach::MAX_DEPTH {
            let classes = self.names.keys().filter(|name| name.starts_with(char::is_uppercase));
            let classes: HashSet<_> = classes.map(|name| name.to_lowercase()).collect();
            let mut found = Vec::new();
            for &path in files.iter().filter(|path| classes.contains(&stem(path).replace('_', ""))) {
                for definition in library.snapshot.text(path).unwrap_or_default().definitions() {
                    let user = self
                        .stop_naming(&definition.name)
                        .map(|it| if it.name.is_empty() { &it.path } else { &it.name });
                    found.extend(user.map(|user| (user.clone(), path, definition.clone())));
                }
            }
            for (user, path, definition) in found.into_iter().take(MAX_AUTOLOADED) {
                self.add_use(&user, path, &definition, depth, library);
            }
        }
    }

    fn add_place(&mut self, place: &Place, library: &SourceTree) {
        let (path, text) = (&place.path, library.snapshot.text(&place.path).unwrap_or_default());
        let name = place.line.and_then(|line| enclosing(text.definitions(), line)).map_or("", |it| &it.name);
        let at = place.line.map_or_else(|| path.clone(), |line| format!("{path}:{line}"));
        let within = if name.is_empty() { String::new() } else { format!(" in `{name}`") };
        let frame = |relation| Hop::new(relation, NodeKind::Frame, "", format!("{at} {name}").trim_end());
        let (weight, hop, note) = match place.role {
            Role::Failing => (weight::FAILING_CODE, frame("fails at"), format!("it fails{within}")),
            Role::Frame => (weight::FRAME, frame("passes through"), format!("the stack passes here{within}")),
            Role::Test => {
                let test =
                    Hop::new("fails in", NodeKind::Test, path, if name.is_empty() { path } else { name });
                (weight::FRAME, test, "the failing test".to_owned())
            }
            Role::Named => (weight::NEARBY, Hop::file("names", path), "the error names this file".to_owned()),
        };
        let lines = place.line.map_or(1..=OPENING_LINES, |line| library.lines_around(path, line));
        let cut = Cut::Lines { path: path.clone(), lines };
        self.add(
            Piece { weight, cut, line: place.line.unwrap_or(1), from: None, hops: vec![hop], note },
            name,
            library,
        );
    }

    fn add(&mut self, piece: Piece, name: &str, library: &SourceTree) {
        let (Cut::Lines { path, lines }, Some(hop)) = (&piece.cut, piece.hops.last()) else { return };
        if self.stops.iter().any(|stop| stop.path == *path && stop.lines == *lines)
            && hop.kind == NodeKind::Symbol
        {
            return;
        }
        let text = library.snapshot.text(path).unwrap_or_default();
        // To use a class is not to use each of its members.
        let is_type = hop.kind == NodeKind::Symbol
            && enclosing(text.definitions(), piece.line).is_some_and(|it| it.is_type);
        let is_own =
            |line: u32| !is_type || enclosing(text.definitions(), line).is_none_or(|it| it.name == name);
        let own = lines.clone().filter(|&line| is_own(line)).filter_map(|line| text.line(line));
        for word in telling_words(own) {
            self.names.insert(word.to_owned(), self.stops.len());
        }
        self.stops.push(Stop {
            node: hop.id.clone(),
            path: path.clone(),
            name: name.to_owned(),
            lines: lines.clone(),
        });
        self.pieces.push(piece);
    }

    pub fn stop_in(&self, path: &str) -> Option<&Stop> {
        self.stops.iter().rev().find(|stop| stop.path == path)
    }

    pub fn stop_naming(&self, word: &str) -> Option<&Stop> {
        self.names.get(word).map(|&at| &self.stops[at])
    }

    /// Each once, nearest first.
    pub fn files(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        self.stops.iter().map(|stop| stop.path.as_str()).filter(|path| seen.insert(*path)).collect()
    }
}

/// A test that the log names without its file, if one test file alone defines it.
fn find_test(name: &str, library: &SourceTree) -> Option<Place> {
    let files = library.snapshot.files().filter(|path| is_test_file(path) && Language::of(path).is_some());
    let mut found = files.take(MAX_SEARCHED_FILES).filter_map(|path| {
        let text = library.snapshot.text(path)?;
        let line = *places::definition_of(name, &text)?.lines.start();
        Some(Place { path: path.to_owned(), line: Some(line), role: Role::Test })
    });
    found.next().filter(|_| found.next().is_none())
}

impl Stop {
    pub fn title(&self) -> String {
        if self.name.is_empty() { self.path.clone() } else { format!("`{}`", self.name) }
    }
}

pub fn telling_words<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let is_common = |word: &str| COMMON_WORDS.split(' ').any(|common| common.eq_ignore_ascii_case(word));
    lines
        .filter(|line| !is_comment(line))
        .flat_map(words)
        .filter(move |it| it.len() >= SHORTEST_NAME && !is_common(it))
}
