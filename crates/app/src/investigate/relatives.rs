//! What no call and no change leads to: other tests of the same code, settings, dependencies and the rest of its files.

use std::cmp::Reverse;
use std::collections::HashMap;

use hound_context::checkout::imports::{Language, imports};
use hound_context::checkout::is_prose;
use hound_context::checkout::manifests::{declared, is_manifest};
use hound_context::checkout::outline::{Definition, words};
use hound_context::checkout::snapshot::{Text, directory, extension};
use hound_engine::is_test_file;
use hound_model::Failure;
use hound_model::inquiry::NodeKind;
use hound_util::sort::Order;

use super::changes::packages;
use super::library::SourceTree;
use super::pieces::{Cut, Hop, Piece, Route, Stop, telling_words, weight};

/// Test files, and as many settings files, nearest first.
pub const MAX_SEARCHED_FILES: usize = 300;
const MAX_FOUND: usize = 6;
const MAX_SETTINGS_BYTES: usize = 64 * 1024;
const SETTINGS: [&str; 10] =
    ["json", "yml", "yaml", "toml", "ini", "cfg", "conf", "properties", "env", "xml"];
/// Of a file on the route that is no longer than this, the rest is offered too.
const SMALL_FILE_LINES: u32 = 60;

/// Also says whether there were more files than are searched.
pub fn relatives(failure: &Failure, route: &Route, library: &SourceTree) -> (Vec<Piece>, bool) {
    let Some(first) = route.stops.first() else { return (Vec::new(), false) };
    let mut is_cut_short = false;
    let mut nearest = |wanted: &dyn Fn(&str) -> bool| {
        let mut files: Vec<_> = library.snapshot.files().filter(|path| wanted(path)).collect();
        let shared = |path: &str| {
            directory(path).split('/').zip(first.path.split('/')).take_while(|(a, b)| a == b).count()
        };
        files.order_by_key(|path| Reverse(shared(path)));
        is_cut_short |= files.len() > MAX_SEARCHED_FILES;
        files.truncate(MAX_SEARCHED_FILES);
        files
    };
    let failing_tests: Vec<_> = route.files().into_iter().filter(|path| is_test_file(path)).collect();
    let is_kin = |path: &str| {
        is_test_file(path) && failing_tests.iter().any(|test| Language::of(test) == Language::of(path))
    };
    let tests = nearest(&is_kin).into_iter().flat_map(|path| other_tests(path, route, library));
    let mut pieces: Vec<_> = tests.collect();
    pieces.order_by_key(|piece| Reverse(piece.weight));
    pieces.truncate(MAX_FOUND);
    let files = nearest(&|path| SETTINGS.contains(&extension(path)) && !path.contains("lock"));
    pieces.extend(files.into_iter().flat_map(|path| settings(path, route, library)).take(MAX_FOUND));
    let (files, packages) =
        (nearest(&|path| is_manifest(path) && !path.contains("lock")), packages(failure, route, library));
    pieces.extend(files.into_iter().flat_map(|path| dependencies(path, &packages, library)).take(MAX_FOUND));
    pieces.extend(route.files().into_iter().filter_map(|path| rest_of_file(path, route, library)));
    (pieces, is_cut_short)
}

/// Tests that call into a module of the route which keeps state, by a function that the route does not call.
fn other_tests(path: &str, route: &Route, library: &SourceTree) -> Vec<Piece> {
    let text = library.snapshot.text(path).unwrap_or_default();
    let modules = imports(&library.snapshot, path);
    let mut pieces = Vec::new();
    for stop in
        route.stops.iter().filter(|stop| modules.contains(&stop.path.as_str()) && !is_test_file(&stop.path))
    {
        let module = library.snapshot.text(&stop.path).unwrap_or_default();
        let Some(state) = module.definition(&stop.name).filter(|it| is_variable(it, &module)) else {
            continue;
        };
        let is_on_route =
            |path: &str, name: &str| route.stops.iter().any(|stop| stop.path == path && stop.name == name);
        let touches = |it: &&Definition| {
            !it.is_type && body(&module, it).any(|(_, line)| words(line).any(|word| word == state.name))
        };
        let handles = module
            .definitions()
            .iter()
            .filter(touches)
            .filter(|it| *it == state || !is_on_route(&stop.path, &it.name));
        let handles: Vec<_> = handles.map(|it| it.name.as_str()).collect();
        for test in text.definitions().iter().filter(|it| !it.is_type && !is_on_route(path, &it.name)) {
            let found =
                body(&text, test).skip(1).find(|(_, line)| words(line).any(|word| handles.contains(&word)));
            pieces.extend(found.map(|(line, _)| Piece {
                weight: weight::SHARED_STATE,
                cut: Cut::Lines { path: path.to_owned(), lines: library.lines_around(path, line) },
                line,
                from: Some(stop.node.clone()),
                hops: vec![Hop::new(Hop::RUNS_AFTER, NodeKind::Test, path, &test.name)],
                note: format!("`{}` also reaches `{}` of {}", test.name, state.name, stop.path),
            }));
        }
    }
    pieces
}

fn body<'a>(text: &'a Text, definition: &Definition) -> impl Iterator<Item = (u32, &'a str)> + use<'a> {
    let (first, last) = definition.lines.clone().into_inner();
    (first..).zip(text.lines(first..last + 1))
}

fn is_variable(definition: &Definition, text: &Text) -> bool {
    let line = text.line(*definition.lines.start()).unwrap_or_default();
    let assigns = line.find('=').is_some_and(|at| !line[..at].contains('('));
    assigns && !definition.is_type && !line.contains("=>") && !line.contains("function")
}

/// Lines whose key the failing code names.
fn settings(path: &str, route: &Route, library: &SourceTree) -> Vec<Piece> {
    let text =
        library.snapshot.text(path).filter(|it| it.content.len() <= MAX_SETTINGS_BYTES).unwrap_or_default();
    let setting = |(line, content): (u32, &str)| {
        let (key, value) = content.split_once([':', '='])?;
        let parts: Vec<_> = telling_words([key].into_iter()).collect();
        let stop: &Stop = route.stop_naming(parts.last()?).filter(|it| it.path != path)?;
        let is_named = parts.iter().all(|part| route.stop_naming(part).is_some());
        (is_named && value.contains(char::is_alphanumeric)).then(|| Piece {
            weight: weight::SETTING,
            cut: Cut::Lines { path: path.to_owned(), lines: line.saturating_sub(1)..=line + 1 },
            line,
            from: Some(stop.node.clone()),
            hops: vec![Hop::file("may depend on", path)],
            note: format!("{} names a setting of {path}", stop.title()),
        })
    };
    (1..).zip(text.content.lines()).filter_map(setting).collect()
}

/// The lines of a manifest that declare what the failing code imports.
fn dependencies(path: &str, packages: &HashMap<String, Option<&Stop>>, library: &SourceTree) -> Vec<Piece> {
    let text =
        library.snapshot.text(path).filter(|it| it.content.len() <= MAX_SETTINGS_BYTES).unwrap_or_default();
    let dependency = |line: u32| {
        let (name, stop) = declared(&text, line)
            .into_iter()
            .find_map(|name| (*packages.get(&name)?).map(|stop| (name, stop)))?;
        Some(Piece {
            weight: weight::NEARBY,
            cut: Cut::Lines { path: path.to_owned(), lines: line..=line },
            line,
            from: Some(stop.node.clone()),
            hops: vec![Hop::new("depends on", NodeKind::Dependency, "", &name)],
            note: format!("{} imports `{name}`", stop.path),
        })
    };
    let with_version =
        (1..).zip(text.content.lines()).filter(|(_, line)| line.contains(|c: char| c.is_ascii_digit()));
    with_version.filter_map(|(line, _)| dependency(line)).collect()
}

/// Imports, attributes and implementations, which an outline does not tie to a name.
fn rest_of_file(path: &str, route: &Route, library: &SourceTree) -> Option<Piece> {
    let length = library.snapshot.text(path)?.content.lines().count() as u32;
    let stop = route.stop_in(path).filter(|_| length <= SMALL_FILE_LINES && !is_prose(path))?;
    Some(Piece {
        weight: weight::REST_OF_FILE,
        cut: Cut::Lines { path: path.to_owned(), lines: 1..=length },
        line: 1,
        from: Some(stop.node.clone()),
        hops: vec![Hop::file("defined in", path)],
        note: format!("{} is defined in {path}", stop.title()),
    })
}
