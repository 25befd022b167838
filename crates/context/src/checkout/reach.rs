//! The code that a failure depends on, as far as names and imports show it.

use std::collections::{HashMap, HashSet, VecDeque};

use hound_engine::is_test_file;

use super::imports::{imports, scope};
use super::outline::{Definition, enclosing, is_comment, words};
use super::places::{Place, Role};
use super::snapshot::Snapshot;

pub const MAX_DEPTH: u32 = 3;
const MAX_USES: usize = 200;
/// A name with more definitions than this in scope says nothing about which one is used.
const MAX_NAMESAKES: usize = 3;
/// Members that run without being named.
const CONSTRUCTORS: [&str; 3] = ["__init__", "constructor", "initialize"];
const SET_UPS: [&str; 3] = ["setUp", "setup_method", "setUpClass"];

/// A definition that the failing code uses.
pub struct Use {
    pub path: String,
    pub definition: Definition,
    /// The function, or else the file, that names it.
    pub user: String,
    /// 1 when the failing code names it itself.
    pub depth: u32,
}

#[derive(Default)]
pub struct Reach {
    /// Nearest first.
    pub uses: Vec<Use>,
    /// Each imported file, with a file of the failure that imports it.
    pub imported: Vec<(String, String)>,
    pub is_cut_short: bool,
}

/// Code whose names are still to be looked up.
struct Body {
    path: String,
    user: String,
    names: Vec<String>,
    depth: u32,
}

/// With `runs`, calls are followed; a compiler's error depends only on what its line names.
pub fn reach(snapshot: &Snapshot, places: &[Place], runs: bool) -> Reach {
    within(snapshot, places, runs, MAX_DEPTH)
}

/// Like [`reach`], following calls to `depth`.
pub fn within(snapshot: &Snapshot, places: &[Place], runs: bool, depth: u32) -> Reach {
    let mut reach = Reach::default();
    let places = || places.iter().filter(|place| place.role != Role::Named);
    for place in places() {
        for file in imports(snapshot, &place.path) {
            if !reach.imported.iter().any(|(known, _)| known == file) {
                reach.imported.push((file.to_owned(), place.path.clone()));
            }
        }
    }
    let mut pending: VecDeque<_> = places().filter_map(|place| first_body(snapshot, place, runs)).collect();
    let (mut seen, mut scopes) = (HashSet::new(), HashMap::new());
    while let Some(body) = pending.pop_front() {
        let scope = scopes.entry(body.path.clone()).or_insert_with(|| scope(snapshot, &body.path));
        for (path, definition) in used_by(snapshot, &body, scope) {
            if !seen.insert((path.clone(), *definition.lines.start())) {
                continue;
            }
            if reach.uses.len() == MAX_USES {
                return Reach { is_cut_short: true, ..reach };
            }
            let names = if definition.is_type {
                CONSTRUCTORS.map(str::to_owned).to_vec()
            } else {
                names_in(snapshot, &path, *definition.lines.start(), *definition.lines.end())
            };
            let next =
                Body { path: path.clone(), user: definition.name.clone(), names, depth: body.depth + 1 };
            pending.extend((runs && next.depth <= depth).then_some(next));
            reach.uses.push(Use { path, definition, user: body.user.clone(), depth: body.depth });
        }
    }
    reach
}

/// What ran before the failure: the function up to the place's line, or the whole of a test.
fn first_body(snapshot: &Snapshot, place: &Place, runs: bool) -> Option<Body> {
    let (text, line) = (snapshot.text(&place.path)?, place.line?);
    let function = enclosing(text.definitions(), line).filter(|it| !it.is_type);
    let is_test = place.role == Role::Test || is_test_file(&place.path);
    let (first, last) = match function.filter(|_| runs) {
        Some(function) if is_test => (*function.lines.start(), *function.lines.end()),
        Some(function) => (*function.lines.start(), line),
        None => (line, line),
    };
    let mut names = names_in(snapshot, &place.path, first, last);
    names.extend(SET_UPS.iter().filter(|_| runs && is_test).map(|&name| name.to_owned()));
    names.retain(|name| function.is_none_or(|own| own.name != *name));
    let user = function.map_or_else(|| place.path.clone(), |function| function.name.clone());
    Some(Body { path: place.path.clone(), user, names, depth: 1 })
}

fn names_in(snapshot: &Snapshot, path: &str, first: u32, last: u32) -> Vec<String> {
    let text = snapshot.text(path).unwrap_or_default();
    let code = text.lines(first..last.saturating_add(1)).filter(|line| !is_comment(line));
    let mut names: Vec<_> = code.flat_map(words).map(str::to_owned).collect();
    names.sort();
    names.dedup();
    names
}

fn used_by(snapshot: &Snapshot, body: &Body, scope: &[&str]) -> Vec<(String, Definition)> {
    let wanted: HashSet<_> = body.names.iter().collect();
    let mut found = Vec::new();
    for path in [body.path.as_str()].into_iter().chain(scope.iter().copied()) {
        let text = snapshot.text(path).unwrap_or_default();
        let is_used =
            |it: &&Definition| wanted.contains(&it.name) && (path == body.path || !is_implicit(&it.name));
        found.extend(text.definitions().iter().filter(is_used).map(|it| (path.to_owned(), it.clone())));
    }
    let mut namesakes: HashMap<_, usize> = HashMap::new();
    found.iter().for_each(|(_, it)| *namesakes.entry(it.name.clone()).or_default() += 1);
    found.retain(|(_, it)| namesakes[&it.name] <= MAX_NAMESAKES);
    found
}

fn is_implicit(name: &str) -> bool {
    CONSTRUCTORS.contains(&name) || SET_UPS.contains(&name)
}
